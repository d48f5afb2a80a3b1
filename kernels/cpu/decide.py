"""Refining the series that passed the sieve, most promising first, as their distances rule out the rest."""

import math
from typing import NamedTuple

import numpy as np

from ..layout import Array
from ..lists import BLOCK, DAMAGED, REFINED, Found, Rows, Search
from .aim import Aims, set_limits, threshold
from .found import is_barred, offer
from .jit import helper, subroutine
from .rows import checksum, distance, normalize, read, read_ahead, scratch_row
from .simd import (
    aligned_empty,
    array_at,
    bit_count,
    bits,
    largest,
    load,
    lowest_bit,
    maximum,
    minimum,
    overwrite,
    spread,
    store,
    where,
)

_AHEAD = 4  # rows that are fetched before they are needed
_NONE = np.float32(math.inf)


def waiting_blocks(k: int) -> int:
    """How many a visit may gather before they are refined. The more there are to choose from, the fewer must be."""
    return min(max(3 * k, 16), 256)


class Waiting(NamedTuple):
    counts: Array  # int64 (visits,): blocks in which some series passed
    blocks: Array  # int64 (visits, depth): their numbers in the list
    sums: Array  # float32 (visits, depth * BLOCK): inf for a series that is done with
    least: Array  # float32 (BLOCK,)
    chosen: Array  # int64 (depth * BLOCK,)
    row: Array

    @classmethod
    def empty(cls, visits: int, depth: int, rows: Rows) -> "Waiting":
        return cls(
            np.zeros(visits, np.int64), np.empty((visits, depth), np.int64),
            aligned_empty((visits, depth * BLOCK), np.float32), np.empty(BLOCK, np.float32),
            np.empty(depth * BLOCK, np.int64), scratch_row(rows),
        )  # fmt: skip


@helper
def _bisect(sums: Array, wanted: int) -> np.float32:
    """A finite value that `wanted` of the sums do not exceed, and few more than that, if so many are finite."""
    lows = highs = spread(-_NONE, BLOCK)
    for i in range(0, len(sums), BLOCK):
        values = load(sums, i, BLOCK)
        lows, highs = maximum(values * -1, lows), maximum(where(values < _NONE, values, -_NONE), highs)
    low, high = -largest(lows), largest(highs)
    for _ in range(16):
        middle, under = np.float32(low + (high - low) / 2), 0
        for i in range(0, len(sums), BLOCK):
            under += bit_count(bits(load(sums, i, BLOCK) <= middle))
        if under < wanted:
            low = middle
        else:
            high = middle
            if under <= wanted + wanted // 8:
                break
    return high


@helper
def _cut(sums: Array, wanted: int, least: Array) -> np.float32:
    if 4 * wanted > BLOCK:
        return _bisect(sums, wanted)
    # So few of the smallest seldom share a lane.
    lanes = spread(_NONE, BLOCK)
    for i in range(0, len(sums), BLOCK):
        lanes = minimum(load(sums, i, BLOCK), lanes)
    store(least, 0, lanes)
    return _bisect(least, wanted)


@helper
def _refine(search: Search, found: Found, query: int, positions: Array, floor: float, row: Array) -> None:
    rows = search.rows
    for i in range(-_AHEAD, len(positions)):
        if i + _AHEAD < len(positions):
            read_ahead(rows, positions[i + _AHEAD])
        if i >= 0 and floor < found.bars[query]:
            found.tally[REFINED] += 1
            read(rows, positions[i], row)
            if len(rows.checksums) and checksum(rows, row) != rows.checksums[positions[i]]:
                found.tally[DAMAGED] += 1
            normalize(rows, row)
            apart = distance(row, search.queries.values[query])
            if apart < found.bars[query]:
                offer(found, query, apart, positions[i])


@subroutine
def decide(search: Search, number: int, found: Found, aims: Aims, waiting: Waiting, visit: int) -> None:
    """Settle all the blocks that a visit to a list has waiting."""
    lists, query, chosen = search.lists, aims.queries[visit], waiting.chosen
    blocks = waiting.blocks[visit, : waiting.counts[visit]]
    sums = waiting.sums[visit, : len(blocks) * BLOCK]
    positions = array_at(lists.positions[number], lists.sizes[number], np.int64)
    errors, last = lists.errors[lists.first_blocks[number] :], len(lists.ends) - 1
    wanted = found.starts[query + 1] - found.starts[query] if found.nearest else len(sums)
    waiting.counts[visit] = 0

    while aims.floors[visit] < found.bars[query]:
        count = 0
        for i, block in enumerate(blocks):
            values = load(sums, i * BLOCK, BLOCK)
            passing = values < threshold(aims, visit * (last + 1) + last, errors[block, last])
            overwrite(sums, i * BLOCK, where(passing, values, _NONE))
            count += bit_count(bits(passing))
        if count == 0:
            break

        cut = _cut(sums, wanted, waiting.least) if count > wanted + 2 else np.finfo(np.float32).max
        taken = 0
        for i, block in enumerate(blocks):
            values = load(sums, i * BLOCK, BLOCK)
            mask = bits(values <= cut)
            overwrite(sums, i * BLOCK, where(values <= cut, _NONE, values))
            while mask:
                position = positions[block * BLOCK + lowest_bit(mask)]
                mask &= mask - 1
                if not is_barred(search.barred, query, position):
                    chosen[taken] = position
                    taken += 1
        _refine(search, found, query, chosen[:taken], aims.floors[visit], waiting.row)
        set_limits(aims, visit, found.bars[query] / lists.units[number])
        wanted = min(2 * wanted, len(sums))
