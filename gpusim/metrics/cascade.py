"""Ruling out pairs of queries and candidates by a cascade of bounds, and measuring those that are left."""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from threading import Event
from typing import NamedTuple

import numpy as np

from ..kernels.backend import Backend
from ..kernels.layout import Array
from ..kernels.lists import BLOCK, Rows, read_only
from ..kernels.pairs import Corridor, Means, SlidingMeans
from ..kernels.rounding import SCREEN_UNIT
from .elastic import LCSS
from .limits import Frame, Slack
from .metric import Metric, measure_of
from .packed import Packed, listed_distances
from .plan import choose_stages
from .stages import Probe, Side, Span, Stage, stages_for

MEANS, EXACT = "PAA envelope", "refined in float64"


class Candidates(NamedTuple):
    """Those of one tile. The two functions take positions in it."""

    means: Means | SlidingMeans
    rough: Callable[[np.ndarray], Side]
    exact: Callable[[np.ndarray], Packed]
    trusted: bool = True  # if their rough values are not, every pair is measured


def no_means(backend: Backend, series: int) -> Means:
    return Means(backend.upload(read_only(np.empty((1, 0, BLOCK), np.float32))), series)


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
        if not candidates.trusted:
            limits[limits > -math.inf] = math.inf
        pairs = self._screen(candidates, limits, tally)
        positions = backend.renumber(pairs, candidates.means.series)
        plan: list[Stage] = []
        if len(pairs) and self.slack.can_rule_out(limits):
            trial = partial(self._trial, candidates, pairs, positions, limits)
            plan = choose_stages(self.stages, self.full, len(pairs), len(positions), self.batch, trial)

        found = [(np.empty(0, np.int32), np.empty(0, np.int64), np.empty(0))]
        for listed, some in self._batches(pairs, positions):
            if plan:
                listed = self._thin(plan, candidates.rough(some), listed, limits, tally)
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

    def _screen(self, candidates: Candidates, limits: np.ndarray, tally: Tally) -> Array:
        backend, means = self.backend, candidates.means
        if self.segment and candidates.trusted:
            pairs = backend.screen_means(means, self.corridor, backend.upload(limits / self.segment))
            tally.count(MEANS, -1, len(limits) * means.series, len(pairs))
            return pairs
        # With no segments to compare, this lists every pair of each query that still wants any.
        means = means if candidates.trusted else no_means(backend, means.series)
        return backend.screen_means(
            means, self._corridor(None), backend.upload(np.where(limits > -math.inf, 0, limits))
        )

    def _trial(
        self, candidates: Candidates, pairs: Array, positions: np.ndarray, limits: np.ndarray, count: int
    ) -> list[np.ndarray]:
        backend, sample = self.backend, pairs[:: -(-len(pairs) // count)].copy()
        side = candidates.rough(positions[backend.renumber(sample, len(positions))])
        limits = limits[backend.download(sample)[:, 0]]
        return [backend.download(s.totals(self.probe, side, sample)) <= limits / s.weight for s in self.stages]

    def _batches(self, pairs: Array, positions: np.ndarray) -> Iterator[tuple[Array, np.ndarray]]:
        """Lists of pairs, each with its own candidates."""
        if len(positions) <= self.batch:
            yield pairs, positions
            return
        listed, firsts = self.backend.download(pairs), np.arange(0, len(positions), self.batch)
        if self.batch < BLOCK:
            pairs = self.backend.upload(listed := listed[listed[:, 1].argsort(kind="stable")])
        else:  # pairs come by blocks, so they can be cut between any two
            firsts = np.unique(positions.searchsorted(positions[firsts] // BLOCK * BLOCK))
        cuts = [(first, bisect_left(listed[:, 1], first)) for first in [*firsts.tolist(), len(positions)]]
        for (first, start), (end, stop) in pairwise(cuts):
            pairs[start:stop, 1] = pairs[start:stop, 1] - first
            yield pairs[start:stop], positions[first:end]

    def _thin(self, plan: list[Stage], side: Side, pairs: Array, limits: np.ndarray, tally: Tally) -> Array:
        for place, stage in enumerate(plan):
            if before := len(pairs):
                totals = stage.totals(self.probe, side, pairs)
                pairs = self.backend.keep(pairs, totals, self.backend.upload(limits / stage.weight))
                tally.count(stage.name, len(self.stages) if stage is self.full else place, before, len(pairs))
        return pairs
