"""Bars on distances, and the limits that they put on the totals of rough copies, so that no neighbour is lost."""

import math
from typing import NamedTuple

import numpy as np

from ..kernels.lists import Rows
from ..kernels.rounding import FARTHEST_QUERY, UNIT64, path_errors
from .elastic import LCSS
from .metric import Metric
from .packed import Packed
from .stages import Span

_SAMPLED_SERIES, _SAMPLED_VALUES = 64, 2**18


class Frame(NamedTuple):
    """A rough value is (sample - origin[channel]) * scale, so that typical ones are about 1 in size."""

    origin: np.ndarray
    scale: float

    @classmethod
    def fit(cls, rows: Rows, positions: np.ndarray) -> "Frame":
        from ..kernels.cpu.rows import collect

        plain = cls(np.zeros(rows.channels), 1.0)
        if rows.normalize:
            return plain
        wanted = max(min(_SAMPLED_SERIES, _SAMPLED_VALUES // rows.width), 1)
        chosen = positions[:: -(-len(positions) // wanted)].copy()
        values, starts, sizes = collect(rows, chosen, *plain, np.float64)
        pieces = np.split(values, starts + rows.channels * rows.lengths(chosen))
        series = [pieces[n].reshape(rows.channels, -1) for n in np.flatnonzero(np.isfinite(sizes))]
        if not series:
            return plain
        origin = np.median(values := np.hstack(series), axis=1)
        apart = abs(values - origin[:, None])
        typical = np.median(apart[apart > 0]) if apart.any() else 1.0
        return cls(origin, math.ldexp(1, min(-math.frexp(typical)[1], 1000)))


class Slack(NamedTuple):
    """What rounding can do to the totals of some queries.

    Only candidates under a bar matter, and their values are within the bar, or within epsilon, of the query's.
    So the queries' sizes bound every error, whatever else the candidates hold.
    """

    scale: float
    sizes: np.ndarray  # of the rough queries; inf for one that is too large for float32, NaN for one with a gap
    shorter: np.ndarray  # the least length of each query's pairs' shorter series
    terms: int  # the most along a path
    unit: float
    epsilon: float | None  # of LCSS

    @classmethod
    def of(
        cls, scale: float, sizes: np.ndarray, queries: Packed, span: Span, unit: float, epsilon: float | None
    ) -> "Slack":
        sizes = np.where(sizes > FARTHEST_QUERY, math.inf, sizes)
        terms = queries.channels * (int(queries.lengths.max()) + span[1])
        return cls(scale, sizes, np.minimum(queries.lengths, span[0]), terms, unit, epsilon)

    def rough_epsilon(self) -> float:
        """Every true match is one under this too."""
        epsilon, largest = (self.epsilon or 0) * self.scale, float(self.sizes[np.isfinite(self.sizes)].max(initial=0))
        epsilon += path_errors(1, self.unit)[1] * (largest + epsilon + 1)
        return epsilon if epsilon < FARTHEST_QUERY else math.inf

    def can_rule_out(self, limits: np.ndarray) -> bool:
        return bool((np.isfinite(limits) & (self.epsilon is None or limits < 0)).any())

    def limits(self, bars: np.ndarray) -> np.ndarray:
        """The largest total that a pair under its query's bar can have."""
        with np.errstate(over="ignore", under="ignore", invalid="ignore"):
            if self.epsilon is not None:
                limits = -np.ceil(np.maximum(1 - bars - 8 * UNIT64, 0) * self.shorter)
            else:
                relative, each = path_errors(self.terms, self.unit)
                scaled = bars * self.scale
                limits = ((scaled + each * (self.sizes + scaled + 1)) * (1 + relative)) ** 2
                limits[scaled > FARTHEST_QUERY] = math.inf
            limits[np.isinf(self.sizes)] = math.inf
            limits[np.isnan(self.sizes) | (bars == 0)] = -math.inf
            return limits.astype(np.float32)


def seeded_bar(distance: np.ndarray) -> np.ndarray:
    """Just over a distance that enough candidates are known to reach, so that they are found again."""
    return np.nextafter(distance * (1 + 1e-12), math.inf)


def radius_floor(metric: Metric, values: int, normalize: bool) -> float:
    """The size that a distance near 0 is rounded against."""
    return 1 if isinstance(metric, LCSS) else math.sqrt(values) * normalize


def radius_bar(radius: float, floor: float) -> float:
    """A distance that equals the radius is under it, however the caller's own sum of it was rounded."""
    return math.nextafter(radius + 1e-12 * (radius + floor), math.inf)
