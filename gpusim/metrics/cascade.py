"""Ruling out pairs of queries and candidates by a cascade of bounds, and measuring those that are left."""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache
from threading import Event
from typing import NamedTuple

import numpy as np

from ..kernels.backend import Backend
from ..kernels.layout import Array
from ..kernels.lists import BLOCK, Rows, read_only
from ..kernels.pairs import Corridor, Means, SlidingMeans
from ..kernels.rounding import SCREEN_UNIT
from ..runtime.settings import current
from ..runtime.tiles import count_workers
from .elastic import LCSS
from .limits import Frame, Slack
from .metric import Metric, measure_of
from .packed import Packed, listed_distances
from .stages import Probe, Side, Span, Stage, stages_for

MEANS, EXACT = "PAA envelope", "refined in float64"

_MOST_QUERIES = 256  # in a tile
_BATCH_VALUES, _BYTES_PER_VALUE, _BYTES_PER_PAIR = 2**20, 48, 96
_WAVES = 32  # a batch may take so many of the back end's waves if nothing is ruled out
_PAIR_CELLS = 2000  # that take as long as handling a pair
_BRIEF_CELLS = 2**24
_WORTH_A_TRIAL = 2**27  # cells
_WORTH_A_BOUND = 2**20
_TRIAL_PAIRS = 64, 512


class Candidates(NamedTuple):
    """Those of one tile. The two functions take positions in it."""

    means: Means | SlidingMeans
    rough: Callable[[np.ndarray], Side]
    exact: Callable[[np.ndarray], Packed]
    trusted: bool = True  # if their rough values are not, every pair is measured


def no_means(backend: Backend, series: int) -> Means:
    return Means(backend.upload(read_only(np.empty((1, 0, BLOCK), np.float32))), series)


def is_brief(pairs: int, cells: int) -> bool:
    """Whether measuring every pair takes less time than seeds or threads would save."""
    return pairs * (cells + _PAIR_CELLS) < _BRIEF_CELLS


@dataclass
class Tally:
    """The pairs that entered each stage and that it removed, and where it stood."""

    entered: Counter[str] = field(default_factory=Counter)
    removed: Counter[str] = field(default_factory=Counter)
    places: Counter[str] = field(default_factory=Counter)  # summed over the pairs that entered

    def count(self, name: str, place: int, before: int, after: int) -> None:
        self.entered[name] += before
        self.removed[name] += before - after
        self.places[name] += before * place

    def add(self, other: "Tally") -> None:
        for name in "entered", "removed", "places":
            getattr(self, name).update(getattr(other, name))

    def in_order(self) -> list[str]:
        return sorted(+self.entered, key=lambda name: self.places[name] / self.entered[name])


class Sifted(NamedTuple):
    """The pairs that are under their bars."""

    queries: np.ndarray
    positions: np.ndarray
    distances: np.ndarray
    tally: Tally


class Appetite(NamedTuple):
    """How much to take on at a time."""

    queries: int  # in a tile
    batch: int  # candidates that go through the stages together
    pairs: int  # in a tile
    bytes: int  # that a worker then needs

    @classmethod
    def of(cls, backend: Backend, queries: int, values: int, cells: int) -> "Appetite":
        """For pairs whose longer series has so many values, and whose table has so many cells."""
        share, pairs = current().memory // (4 * count_workers(backend)), max(_WAVES * backend.wave_cells // cells, 32)
        batch = max(min(_BATCH_VALUES * backend.tile_growth, share // (2 * _BYTES_PER_VALUE)) // values, 1)
        queries = max(min(queries, _MOST_QUERIES * backend.tile_growth, pairs // 256, batch), 1)
        batch = max(min(batch, pairs // queries), 1)
        in_tile = max(min(2**20 * backend.tile_growth, share // (2 * _BYTES_PER_PAIR)), 64 * queries)
        tables = 128 * 5 * values * (backend.name == "cpu")
        return cls(
            queries,
            batch,
            in_tile,
            (batch + min(batch, BLOCK) + queries) * values * _BYTES_PER_VALUE + in_tile * _BYTES_PER_PAIR + tables,
        )


class Cascade:
    """For some queries, and candidates of similar lengths. Once it is made, any worker may use it."""

    def __init__(
        self, backend: Backend, metric: Metric, rows: Rows, positions: np.ndarray, exact: Packed, frame: Frame,
        span: Span, segment: int | None, batch: int, unit: float = SCREEN_UNIT[4],
    ) -> None:  # fmt: skip
        """`exact` holds these rows. `segment` is the size of those that the candidates have means of, if any."""
        from ..kernels.cpu.rows import collect

        self.backend, self.metric, self.exact, self.batch = backend, metric, exact, batch
        values, starts, sizes = collect(rows, positions, *frame, np.float32)
        epsilon = float(metric.epsilon) if isinstance(metric, LCSS) else None
        self.slack = Slack.of(frame.scale, sizes, exact, span, unit, epsilon)
        for query in np.flatnonzero(np.isinf(self.slack.sizes)):  # all its pairs pass, unless a total is NaN
            values[starts[query] : starts[query] + exact.channels * exact.lengths[query]] = 0
        with backend.stream():
            queries = Side.of(backend, metric, backend.upload(values), starts, exact.lengths, exact.channels)
            self.probe = Probe(queries, span, measure_of(metric)._replace(epsilon=self.slack.rough_epsilon()))
            self.stages, self.full = stages_for(self.probe)
            self.segment, self.corridor = segment, self._corridor(segment)

    def _corridor(self, segment: int | None) -> Corridor:
        backend, count = self.backend, len(self.exact.lengths)
        if segment is None:
            return Corridor(*(backend.xp.empty((count, 0), dtype) for dtype in (np.float32, np.float32, np.int32)))
        lower, upper = (backend.download(edge).reshape(count, -1) for edge in self.probe.mean_envelope(segment))
        # Segments where the corridor is far from typical values rule out most.
        nearness = np.minimum(-lower, upper).reshape(count, self.exact.channels, -1)
        order = nearness.argsort(kind="stable") + np.arange(self.exact.channels)[:, None] * nearness.shape[2]
        order, queries = order.reshape(count, -1).astype(np.int32), np.arange(count)[:, None]
        return Corridor(*map(backend.upload, (lower[queries, order], upper[queries, order], order)))

    def sift(self, candidates: Candidates, bars: np.ndarray, stop: Event) -> Sifted:
        backend, tally, limits = self.backend, Tally(), self.slack.limits(bars)
        means, corridor, segment = candidates.means, self.corridor, self.segment
        if not candidates.trusted:
            limits[limits > -math.inf] = math.inf
            means, corridor, segment = no_means(backend, means.series), self._corridor(None), None
        # With no means, this lists every pair of a query that still wants any.
        first_limits = limits / segment if segment else np.where(limits > -math.inf, 0, limits)
        pairs = backend.screen_means(means, corridor, backend.upload(first_limits))
        if segment:
            tally.count(MEANS, -1, len(bars) * candidates.means.series, len(pairs))
        positions = backend.renumber(pairs, candidates.means.series)
        loose = ~np.isfinite(limits) if self.slack.epsilon is None else ~(limits < 0)
        plan = [] if loose.all() or not len(pairs) else self._plan(candidates, pairs, positions, limits)

        found = [(np.empty(0, np.int32), np.empty(0, np.int64), np.empty(0))]
        for listed, some in self._batches(pairs, positions):
            side = candidates.rough(some) if plan else None
            for place, stage in enumerate(plan):
                if side and len(listed) and not stop.is_set():
                    before, totals = len(listed), stage.totals(self.probe, side, listed)
                    listed = backend.keep(listed, totals, backend.upload(limits / stage.weight))
                    tally.count(stage.name, len(self.stages) if stage is self.full else place, before, len(listed))
            if stop.is_set():
                break
            if len(listed):
                tally.count(EXACT, len(self.stages) + 1, len(listed), len(listed))
                some = some[backend.renumber(listed, len(some))]
                listed = backend.download(listed)
                distances = listed_distances(backend, self.metric, self.exact, candidates.exact(some), listed)
                under = distances < bars[listed[:, 0]]
                found.append((listed[under, 0], some[listed[under, 1]], distances[under]))
        return Sifted._make([*map(np.concatenate, zip(*found, strict=True)), tally])

    def _batches(self, pairs: Array, positions: np.ndarray) -> Iterator[tuple[Array, np.ndarray]]:
        """Lists of pairs, each with its own candidates."""
        if self.batch < BLOCK:
            pairs, firsts = self.backend.download(pairs), np.arange(0, len(positions), self.batch)
            pairs = self.backend.upload(pairs[pairs[:, 1].argsort(kind="stable")])
        else:  # pairs come by blocks, so they can be cut between any two
            firsts = np.unique(positions.searchsorted(positions[:: self.batch] // BLOCK * BLOCK))
        ends = _first_of(self.backend.download(pairs)[:, 1], firsts[1:]) if len(firsts) > 1 else []
        for first, start, stop, end in zip(
            firsts.tolist(), [0, *ends], [*ends, None], [*firsts[1:], None], strict=False
        ):
            listed = pairs[start:stop]
            if first:
                listed[:, 1] = listed[:, 1] - first
            yield listed, positions[first:end]

    def _plan(self, candidates: Candidates, pairs: Array, positions: np.ndarray, limits: np.ndarray) -> list[Stage]:
        """The stages, in the order that is cheapest on an even sample of the pairs."""
        backend, work = self.backend, len(pairs) * self.full.pair_cost
        if work < _WORTH_A_TRIAL or self.batch < _TRIAL_PAIRS[0] // 2:
            return [] if work < _WORTH_A_BOUND / 4 else [*self.stages[:2][-1:] * (work > _WORTH_A_BOUND), self.full]
        wanted = min(max(len(pairs) // 256, _TRIAL_PAIRS[0]), _TRIAL_PAIRS[1], self.batch)
        sample = pairs[:: -(-len(pairs) // wanted)].copy()
        side = candidates.rough(positions[backend.renumber(sample, len(positions))])
        own_limits = limits[backend.download(sample)[:, 0]]
        passing = [
            backend.download(stage.totals(self.probe, side, sample)) <= own_limits / stage.weight
            for stage in self.stages
        ]
        return [*cheapest_order(self.stages, passing, len(positions) / len(pairs), self.full.pair_cost), self.full]


def _first_of(columns: np.ndarray, numbers: np.ndarray) -> list[int]:
    """Where each number splits the columns in those below it and the rest."""
    return [bisect_left(columns, number) for number in numbers.tolist()]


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


def seeded_bar(distance: np.ndarray) -> np.ndarray:
    """Just over a distance that enough candidates are known to reach, so that they are found again."""
    return np.nextafter(distance * (1 + 1e-12), math.inf)


def radius_floor(metric: Metric, values: int, normalize: bool) -> float:
    """The size that a distance near 0 is rounded against."""
    return 1 if isinstance(metric, LCSS) else math.sqrt(values) * normalize


def radius_bar(radius: float, floor: float) -> float:
    """A distance that equals the radius is under it, however the caller's own sum of it was rounded."""
    return math.nextafter(radius + 1e-12 * (radius + floor), math.inf)
