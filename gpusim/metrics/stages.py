"""The bounds on DTW and LCSS, as stages that give each listed pair a total. docs/exactness.md proves them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from ..kernels import elements, pairs
from ..kernels.backend import Backend
from ..kernels.caching import cached_property
from ..kernels.layout import Array
from ..kernels.pairs import Collection, Envelope, Envelopes, Measure
from .elastic import LCSS
from .metric import Metric, band_of, bands_of, count_cells

Span = tuple[int, int]  # the shortest length and the longest


def span_of(lengths: np.ndarray) -> Span:
    return int(lengths.min()), int(lengths.max())


@dataclass
class Side:
    """Series on a back end, and their coarse forms, which are made when they are first needed."""

    backend: Backend
    metric: Metric
    series: Collection
    lengths: np.ndarray  # on the host
    _ranges: dict[tuple[int, int], Collection] = field(default_factory=dict)

    @classmethod
    def of(
        cls, backend: Backend, metric: Metric, values: Array, starts: np.ndarray, lengths: np.ndarray, channels: int
    ) -> "Side":
        placed = map(backend.upload, (starts, lengths, bands_of(metric, lengths)))
        return cls(backend, metric, Collection._make([values, *placed, channels]), lengths)

    @cached_property
    def span(self) -> Span:
        return span_of(self.lengths)

    def ranges(self, size: int, unequal: int) -> Collection:
        """The extremes of each segment, with a band that holds every path of pairs whose lengths differ by so much."""
        if (size, unequal) not in self._ranges:
            backend, series, counts = self.backend, self.series, self.lengths // size
            sizes = 2 * series.channels * counts
            out, starts = (
                backend.xp.empty(int(sizes.sum()), series.values.dtype),
                backend.upload(sizes.cumsum() - sizes),
            )
            count = len(counts) * series.channels
            backend.each(elements.segment_ranges, count, *series[:3], series.channels, size, starts, out)
            bands = -(-(bands_of(self.metric, self.lengths) + min(unequal, size - 1)) // size)
            placed = Collection(out, starts, backend.upload(counts), backend.upload(bands), 2 * series.channels)
            self._ranges[size, unequal] = placed
        return self._ranges[size, unequal]

    def means(self, size: int) -> Array:
        """Of the whole segments of series of one length, shaped (series, channels, segments)."""
        series, length = self.series, self.span[0]
        out = self.backend.xp.empty((len(self.lengths), series.channels, length // size), series.values.dtype)
        arguments = series.values, series.starts, series.channels, length, size, out.reshape(-1)
        self.backend.each(elements.segment_means, len(self.lengths) * series.channels, *arguments)
        return out

    def like(self, array: Array) -> "Side":
        """Other series, from an array of shape (series, channels, length)."""
        count, channels, length = array.shape
        starts, lengths = np.arange(count) * channels * length, np.full(count, length)
        return Side.of(self.backend, self.metric, array.reshape(-1), starts, lengths, channels)


@dataclass
class Probe:
    """Queries, with their envelopes for candidates of these lengths."""

    queries: Side
    span: Span
    measure: Measure

    @cached_property
    def reach(self) -> tuple[int, int]:
        own = self.queries.span
        return pairs.reach(band_of(self.queries.metric, max(own[1], self.span[1])), own, self.span)

    @cached_property
    def unequal(self) -> int:
        return max(self.queries.span[1] - self.span[0], self.span[1] - self.queries.span[0])

    @cached_property
    def envelope(self) -> Envelope:
        return self.queries.backend.envelope(self.queries.series, -self.reach[1], -self.reach[0], self.span[1])

    @cached_property
    def inner(self) -> Envelope:
        backend, edges = self.queries.backend, map(self.queries.like, self.envelope)
        lower, upper = (backend.envelope(edge.series, *self.reach, self.queries.span[1]) for edge in edges)
        return Envelope(upper.lower, lower.upper)

    def mean_envelope(self, size: int) -> Envelope:
        return Envelope._make(self.queries.like(edge).means(size) for edge in self.envelope)


class Stage(NamedTuple):
    name: str
    totals: Callable[[Probe, Side, Array], Array]
    weight: int  # by which its totals must be multiplied
    pair_cost: float  # in cells of a float32 table
    candidate_cost: float
    usual: bool = False  # it is taken where a trial would cost too much


def envelope_totals(bound: int, probe: Probe, candidates: Side, listed: Array) -> Array:
    envelopes = Envelopes(probe.envelope, probe.inner if bound == pairs.IMPROVED else probe.envelope, probe.reach)
    sides = probe.queries.series, candidates.series
    return candidates.backend.bound_totals(bound, probe.measure.epsilon, *sides, envelopes, listed)


def mean_totals(size: int, probe: Probe, candidates: Side, listed: Array) -> Array:
    """For candidates of one length."""
    means, envelope = candidates.like(candidates.means(size)).series, probe.mean_envelope(size)
    envelopes = Envelopes(envelope, envelope, probe.reach)
    return candidates.backend.bound_totals(pairs.KEOGH, 0.0, probe.queries.series, means, envelopes, listed)


def range_totals(size: int, probe: Probe, candidates: Side, listed: Array) -> Array:
    """No series may be shorter than `size`."""
    rows, columns = (side.ranges(size, probe.unequal) for side in (probe.queries, candidates))
    longest = probe.queries.span[1] // size, probe.span[1] // size
    return candidates.backend.listed_totals(Measure(pairs.RANGES), rows, columns, listed, longest)


def full_totals(probe: Probe, candidates: Side, listed: Array) -> Array:
    longest = probe.queries.span[1], probe.span[1]
    return candidates.backend.listed_totals(probe.measure, probe.queries.series, candidates.series, listed, longest)


def stages_for(probe: Probe) -> tuple[list[Stage], Stage]:
    """The bounds that a search may choose from, and the measure itself. What they need of the queries is made now."""
    queries, channels = probe.queries, probe.queries.series.channels
    a, b = queries.span[1] * channels, probe.span[1] * channels
    cells = channels * count_cells(queries.metric, queries.span[1], probe.span[1])
    name = type(queries.metric).__name__
    full = Stage(f"{name} in float32", full_totals, 1, cells + 3 * (a + b) + 200, 0)
    if isinstance(queries.metric, LCSS):
        _ = probe.envelope
        return [Stage("samples in reach", partial(envelope_totals, pairs.REACHABLE), 1, 1.5 * b + 80, 0, True)], full

    _ = probe.inner
    stages = [
        Stage("LB_Keogh", partial(envelope_totals, pairs.KEOGH), 1, 1.2 * b + 80, 0),
        Stage("LB_Improved", partial(envelope_totals, pairs.IMPROVED), 1, 1.2 * b + 2.2 * a + 120, 8 * b, True),
    ]
    shortest = min(queries.span[0], probe.span[0])
    coarsest = 1 << max((min(shortest // 32, band_of(queries.metric, probe.span[1]) // 2)).bit_length() - 1, 0)
    for size in sorted({coarsest, min(coarsest, max(coarsest // 4, 4)), min(coarsest, 2)} - {1}, reverse=True):
        queries.ranges(size, probe.unequal)
        cost = 2 * cells / size**2 + 12 * (a + b) / size + 200
        stages.append(Stage(f"warped ranges of {size}", partial(range_totals, size), size, cost, 12 * b))
    return stages, full
