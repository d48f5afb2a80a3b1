"""Archive search on a CPU. It goes list by list with all queries, so that each list is read once in a wave."""

from typing import NamedTuple

import numpy as np

from ..layout import Array
from ..lists import BLOCK, REFINED, Found, Search
from .aim import Aims, aim
from .decide import Waiting, decide, waiting_blocks
from .jit import helper, kernel
from .route import is_due
from .sift import Sieve, sift
from .simd import array_at, load, store

_REFINE_WORK = 256  # of refining a value, in bytes summed


class Scratch(NamedTuple):
    aims: Aims
    sieve: Sieve
    waiting: Waiting
    visits: Array  # int64: those that the list may still matter to

    @classmethod
    def empty(cls, search: Search, found: Found) -> "Scratch":
        count, longest = len(found.bars), int(search.lists.sizes.max(initial=1))
        depth = min(waiting_blocks(int(found.starts[1]) * found.nearest), -(-longest // BLOCK))
        aims = Aims.empty(count + 1, search.lists)
        aims.limits[-1], aims.slopes[-1], aims.factors[-1] = -np.inf, 0, 0
        return cls(aims, Sieve.empty(count), Waiting.empty(count, depth, search.rows), np.empty(count, np.int64))


@helper
def _gather(sieve: Sieve, alive: int, block: int, waiting: Waiting) -> bool:
    """Put a block on the waiting lists of the visits that it passed for. True if one of those is now full."""
    full = False
    for visit in sieve.alive[:alive]:
        count = waiting.counts[visit]
        waiting.blocks[visit, count], waiting.counts[visit] = block, count + 1
        store(waiting.sums[visit], count * BLOCK, load(sieve.sums, visit * BLOCK, BLOCK))
        full |= count + 1 == waiting.blocks.shape[1]
    return full


@kernel
def scan(search: Search, found: Found, scratch: Scratch, step: int, first_block: int, work: int) -> tuple[int, int]:
    """Search for about `work` products, and return the step and block to go on from. A step is a list in a wave."""
    lists, _, queries, route, _, drift = search
    aims, sieve, waiting, visits = scratch
    list_count, waves = len(lists.sizes), len(route.waves) - 1
    block_words = BLOCK * (lists.ends[-1] // 4 + len(lists.ends))
    refine_work = _REFINE_WORK * queries.values.shape[1]
    work += refine_work * found.tally[REFINED]

    while step < waves * list_count and work > refine_work * found.tally[REFINED]:
        wave, number = divmod(step, list_count)
        count = 0
        for query, bar in enumerate(found.bars):
            if is_due(route, wave, number, query, bar) and aim(lists, number, queries, query, bar, drift, aims, count):
                visits[count], aims.floors[count] = count, max(aims.floors[count], route.bounds[number, query])
                count += 1

        size, offset = lists.sizes[number], lists.first_blocks[number]
        blocks = lists.first_blocks[number + 1] - offset
        block = first_block
        while count > 0 and block < blocks:
            members = min(size - block * BLOCK, BLOCK)
            words = array_at(lists.words[number] + 4 * block * block_words, block_words, np.int32)
            alive = sift(lists, offset + block, words, members, aims, sieve, visits[:count], found.tally)
            full = _gather(sieve, alive, block, waiting)
            block += 1
            work -= count * 4 * block_words
            tired = work <= refine_work * found.tally[REFINED]
            if full or tired or block == blocks:
                kept = 0
                for visit in visits[:count]:
                    if waiting.counts[visit] >= (1 if tired or block == blocks else waiting.blocks.shape[1]):
                        decide(search, number, found, aims, waiting, visit)
                    visits[kept] = visit
                    kept += aims.floors[visit] < found.bars[aims.queries[visit]]
                count = kept
            if tired and block < blocks:
                return step, block
        step, first_block = step + 1, 0
    return step, 0
