"""Archive search on a CPU. It goes list by list with all queries, so that each list is read once in a wave."""

import math
from typing import NamedTuple

import numpy as np

from ..layout import Array
from ..lists import BLOCK, DAMAGED, GROUP, REFINED, Found, Lists, Rows, Search
from .aim import Aims, aim, set_limits
from .found import is_barred, offer
from .jit import helper, kernel, subroutine
from .rows import checksum, distance, normalize, read, read_ahead, scratch_row
from .sift import Sieve, sift, threshold
from .simd import array_at, bit_count, bits, largest, load, lowest_bit, maximum, spread

WAITING = 1024  # candidates that a visit may gather before they are refined
_AHEAD = 4  # rows that are fetched before they are needed
_REFINE_WORK = 256  # of refining a value, in bytes summed


class Scratch(NamedTuple):
    aims: Aims
    sieve: Sieve
    visits: Array  # int64: those that the list may still matter to
    counts: Array  # int64 (visits,): of waiting candidates
    slots: Array  # int32 (visits, WAITING): their places in the list
    sums: Array  # float32, likewise
    chosen: Array  # int64 (WAITING,)
    row: Array

    @classmethod
    def empty(cls, visits: int, lists: Lists, rows: Rows) -> "Scratch":
        aims = Aims.empty(visits + 1, lists)
        aims.limits[-1], aims.slopes[-1], aims.factors[-1] = -np.inf, 0, 0
        slots, sums = (np.empty((visits, WAITING + GROUP), dtype) for dtype in (np.int32, np.float32))
        numbers = np.empty(visits, np.int64), np.zeros(visits, np.int64)
        return cls(aims, Sieve.empty(visits), *numbers, slots, sums, np.empty(WAITING, np.int64), scratch_row(rows))


@helper
def _cut(sums: Array, count: int, wanted: int) -> np.float32:
    """A value that at least `wanted` of the sums do not exceed, and few more than that."""
    sums[count : count + GROUP] = sums[0]
    lows = highs = spread(np.float32(-math.inf), GROUP)
    for i in range(0, count, GROUP):
        lows, highs = maximum(load(sums, i, GROUP) * -1, lows), maximum(load(sums, i, GROUP), highs)
    low, high = -largest(lows), largest(highs)
    sums[count : count + GROUP] = math.inf
    for _ in range(16):
        middle, under = np.float32(low + (high - low) / 2), 0
        for i in range(0, count, GROUP):
            under += bit_count(bits(load(sums, i, GROUP) <= middle))
        if under < wanted:
            low = middle
        else:
            high = middle
            if under <= wanted + wanted // 8 + 1:
                break
    return high


@subroutine
def _refine(search: Search, number: int, found: Found, scratch: Scratch, visit: int) -> None:
    """Decide a visit's waiting candidates. The most promising go first, as their distances rule out the rest."""
    lists, rows, queries, _, barred, _ = search
    aims, slots, sums, chosen = scratch.aims, scratch.slots[visit], scratch.sums[visit], scratch.chosen
    query, count, last = aims.queries[visit], scratch.counts[visit], len(lists.ends) - 1
    positions = array_at(lists.positions[number], lists.sizes[number], np.int64)
    errors = lists.errors[lists.first_blocks[number] :]
    wanted = found.starts[query + 1] - found.starts[query] if found.nearest else count
    scratch.counts[visit] = 0

    while count > 0 and aims.floors[visit] < found.bars[query]:
        cut = _cut(sums, count, wanted) if count > wanted + 2 else np.float32(math.inf)
        taken = 0
        for i in range(0, count, GROUP):
            mask = bits(load(sums, i, GROUP) <= cut) & (1 << min(count - i, GROUP)) - 1
            while mask:
                place = i + lowest_bit(mask)
                mask &= mask - 1
                chosen[taken], sums[place] = positions[slots[place]], math.inf
                taken += not is_barred(barred, query, chosen[taken])

        for i in range(-_AHEAD, taken):
            if i + _AHEAD < taken:
                read_ahead(rows, chosen[i + _AHEAD])
            if i >= 0 and aims.floors[visit] < found.bars[query]:
                found.tally[REFINED] += 1
                read(rows, chosen[i], scratch.row)
                if len(rows.checksums) and checksum(rows, scratch.row) != rows.checksums[chosen[i]]:
                    found.tally[DAMAGED] += 1
                normalize(rows, scratch.row)
                apart = distance(scratch.row, queries.values[query])
                if apart < found.bars[query]:
                    offer(found, query, apart, chosen[i])

        set_limits(aims, visit, found.bars[query] / lists.units[number])
        kept = 0
        for i in range(count):
            slot, value = slots[i], sums[i]
            slots[kept], sums[kept] = slot, value
            kept += value < threshold(aims, visit * (last + 1) + last, errors[slot // BLOCK, last])
        count, wanted = kept, 2 * wanted


@helper
def _gather(scratch: Scratch, alive: int, first_slot: int) -> bool:
    """Add the survivors of a block to the waiting candidates. True if some visit has no room for another block's."""
    sieve, full = scratch.sieve, False
    for i in range(alive):
        visit, mask = sieve.alive[i], sieve.masks[i]
        slots, sums, own, count = scratch.slots[visit], scratch.sums[visit], sieve.sums[visit], scratch.counts[visit]
        while mask:
            lane = np.uint64(lowest_bit(mask))
            mask &= mask - 1
            slots[np.uint64(count)], sums[np.uint64(count)] = first_slot + np.int64(lane), own[lane]
            count += 1
        scratch.counts[visit] = count
        full |= count > WAITING - BLOCK
    return full


@kernel
def scan(search: Search, found: Found, scratch: Scratch, step: int, first_block: int, work: int) -> tuple[int, int]:
    """Search for about `work` products, and return the step and block to go on from. A step is a list in a wave."""
    lists, _, queries, route, _, drift = search
    aims, visits = scratch.aims, scratch.visits
    list_count, waves = len(lists.sizes), len(route.waves) - 1
    block_words = BLOCK * (lists.ends[-1] // 4 + len(lists.ends))
    refine_work = _REFINE_WORK * queries.values.shape[1]
    work += refine_work * found.tally[REFINED]

    while step < waves * list_count and work > refine_work * found.tally[REFINED]:
        wave, number = divmod(step, list_count)
        optional = route.approximate and wave == waves - 1
        count = 0
        for query in range(len(found.bars)):
            bar = found.bars[query]
            due = route.waves[wave] <= route.ranks[number, query] < route.waves[wave + 1]
            if due and route.bounds[number, query] < bar and not (optional and bar < math.inf):
                visits[count] = count
                count += aim(lists, number, queries, query, bar, drift, aims, count)

        size, offset = lists.sizes[number], lists.first_blocks[number]
        blocks = lists.first_blocks[number + 1] - offset
        block = first_block
        while count > 0 and block < blocks:
            members = min(size - block * BLOCK, BLOCK)
            words = array_at(lists.words[number] + 4 * block * block_words, block_words, np.int32)
            alive = sift(lists, offset + block, words, members, aims, scratch.sieve, visits[:count], found.tally)
            full = _gather(scratch, alive, block * BLOCK)
            block += 1
            work -= count * 4 * block_words
            tired = work <= refine_work * found.tally[REFINED]
            if full or tired or block == blocks:
                kept = 0
                for visit in visits[:count]:
                    if scratch.counts[visit] > (0 if tired or block == blocks else WAITING - BLOCK):
                        _refine(search, number, found, scratch, visit)
                    visits[kept] = visit
                    kept += aims.floors[visit] < found.bars[aims.queries[visit]]
                count = kept
            if tired and block < blocks:
                return step, block
        step, first_block = step + 1, 0
    return step, 0
