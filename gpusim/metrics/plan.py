"""Planning a cascade of bounds: how much to take on at a time, and which stages to use. Costs are in cells."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from ..kernels.backend import Backend
from ..kernels.lists import BLOCK
from ..runtime.settings import current
from ..runtime.tiles import count_workers
from .stages import Stage

_MOST_QUERIES, _MOST_PAIRS, _BATCH_VALUES = 256, 2**20, 2**20  # for a CPU core
_BYTES_PER_VALUE, _BYTES_PER_PAIR, _TABLE_BYTES_PER_VALUE = 48, 96, 640
_WAVES = 32  # a batch may take so many of the back end's waves if nothing is ruled out
_PAIR_COST = 2000  # of handling a pair, apart from its table
_WORTH_FLOAT32, _WORTH_A_BOUND, _WORTH_SEEDS, _WORTH_A_TRIAL = 2**18, 2**20, 2**24, 2**27
_FEWEST_TRIED, _MOST_TRIED = 64, 512


class Appetite(NamedTuple):
    queries: int  # in a tile
    batch: int  # candidates that go through the stages together
    pairs: int  # in a tile
    bytes: int  # that a worker then needs

    @classmethod
    def of(cls, backend: Backend, queries: int, values: int, cells: int) -> "Appetite":
        """For pairs whose longer series has so many values, and whose table has so many cells."""
        share, growth = current().memory // (8 * count_workers(backend)), backend.tile_growth
        in_batch = max(_WAVES * backend.wave_cells // cells, 32)
        batch = max(min(_BATCH_VALUES * growth, share // _BYTES_PER_VALUE) // values, 1)
        queries = max(min(queries, _MOST_QUERIES * growth, in_batch // 256, batch), 1)
        batch = max(min(batch, in_batch // queries), 1)
        in_tile = max(min(_MOST_PAIRS * growth, share // _BYTES_PER_PAIR), BLOCK * queries)
        each_value = (batch + min(batch, BLOCK) + queries) * _BYTES_PER_VALUE
        each_value += _TABLE_BYTES_PER_VALUE * (backend.name == "cpu")
        return cls(queries, batch, in_tile, values * each_value + in_tile * _BYTES_PER_PAIR)


def is_brief(pairs: int, cells: int) -> bool:
    """Whether measuring every pair takes less time than seeds or threads would save."""
    return pairs * (cells + _PAIR_COST) < _WORTH_SEEDS


def choose_stages(
    bounds: list[Stage], full: Stage, pairs: int, candidates: int, batch: int, trial: Callable[[int], list[np.ndarray]]
) -> list[Stage]:
    """`trial(n)` gives each bound's verdicts on an even sample of at most n of the pairs."""
    work, tried = pairs * full.pair_cost, min(max(pairs // 256, _FEWEST_TRIED), _MOST_TRIED, batch)
    if work < _WORTH_A_BOUND:
        return [] if work < _WORTH_FLOAT32 else [full]
    if work < _WORTH_A_TRIAL or 2 * tried < _FEWEST_TRIED:
        return [stage for stage in bounds if stage.usual] + [full]
    return [*cheapest_order(bounds, trial(tried), candidates / pairs, full.pair_cost), full]


def cheapest_order(stages: list[Stage], passing: list[np.ndarray], candidates: float, last_cost: float) -> list[Stage]:
    """`passing` has each stage's verdicts on a sample of pairs, and there are so many `candidates` for each pair."""
    sets, count = [int.from_bytes(np.packbits(verdicts)) for verdicts in passing], len(passing[0])

    @cache
    def best(alive: int) -> tuple[float, tuple[int, ...]]:
        options: list[tuple[float, tuple[int, ...]]] = [(alive.bit_count() * last_cost, ())]
        for number, stage in enumerate(stages):
            if alive & ~sets[number]:
                cost, rest = best(alive & sets[number])
                cost += alive.bit_count() * stage.pair_cost + count * candidates * stage.candidate_cost
                options.append((cost, (number, *rest)))
        return min(options)

    return [stages[number] for number in best(int.from_bytes(np.packbits(np.ones(count, bool))))[1]]
