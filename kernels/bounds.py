"""The inputs of the strided screen: float32 cores, and the limits that their pairs must pass.

The `stride` windows of a block share a core: the sums of `segments` stretches of `stride` samples,
from the last window's first sample on. docs/exactness.md shows why cores bound their windows.
"""

import math
from typing import NamedTuple

import numpy as np

from . import elements
from .backend import Backend
from .layout import MAX_STRIDE, PAD, Array, Cores, Grid, Levels, Windows
from .rounding import DRIFT_STEPS, MAX_STEPS, UNIT32
from .sliding import describe, fold


class Frame(NamedTuple):
    """Samples enter float32 as (sample - level) * scale. Any frame is safe; a fitting one is fast."""

    level: float
    scale: float

    @classmethod
    def fit(cls, samples: np.ndarray) -> "Frame":
        probe = sorted(samples[:: len(samples) // 32 | 1].tolist())
        level = probe[len(probe) // 2]
        spreads = sorted(abs(value - level) for value in probe if value != level)
        spread = spreads[len(spreads) // 2] if spreads else float(np.ptp(samples))
        return cls(level, 1 / max(spread, 2.0**-500) if spread else 1.0)  # scaled samples stay finite


def make_grid(rows: int, columns: int, window: int, stride: int) -> Grid:
    segments = (window - stride + 1) // stride
    # Opening a band costs `segments` cheap steps, and its rounding slack grows with every step.
    steps = min(max(8 * segments, 128), MAX_STEPS) // DRIFT_STEPS * DRIFT_STEPS
    # Opening a run costs about as much as walking a quarter of a window.
    return Grid(rows, columns, stride, segments, steps, bridge=(32 + window // 4) // stride)


class Bound:
    """One side of a tile as the screen sees it."""

    def __init__(
        self, backend: Backend, windows: Windows, window: int, grid: Grid, frame: Frame, normalize: bool
    ) -> None:
        self._backend, self._windows, self._stride = backend, windows, grid.stride
        self._blocks = len(windows.norm) - PAD + MAX_STRIDE
        self._unit = frame.scale * math.sqrt(grid.stride)  # of a core's length per window's length

        xp = backend.xp
        self._reach = xp.empty(len(windows.norm))
        backend.each(
            elements.distance_to_level, len(self._reach), *windows[:3], frame.level, math.sqrt(window), self._reach
        )
        sums = fold(xp.add, windows.samples[grid.stride - 1 :] - frame.level, grid.stride)
        sums = sums[: self._blocks + grid.segments * grid.stride]
        self.cores = self._cores(sums, grid, frame.scale) if normalize else self._levels(sums, frame.scale)

    def limits(self, score: Array) -> Array:
        """What each block must pass to improve on one of its windows' scores; NaN if none takes part."""
        backend, count = self._backend, self._blocks + self._stride - 1
        room = backend.xp.empty(count, np.float32)
        if isinstance(self.cores, Levels):
            backend.each(elements.raw_room, count, score, self._reach, self._unit, room)
            return fold(backend.xp.fmax, room, self._stride)
        backend.each(elements.normalized_room, count, score, self._windows.norm, self._unit, room)
        limits = backend.xp.empty(self._blocks, np.float32)
        room = fold(backend.xp.fmax, room, self._stride)
        backend.each(elements.cosine_limits, self._blocks, room, self.cores.norm, limits)
        return limits

    def _levels(self, sums: Array, scale: float) -> Levels:
        level = self._backend.xp.empty(len(sums), np.float32)
        self._backend.each(elements.levels, len(sums), sums, scale, level)
        return Levels(level)

    def _cores(self, sums: Array, grid: Grid, scale: float) -> Cores:
        backend, xp, stride = self._backend, self._backend.xp, grid.stride
        exact = describe(backend, sums, grid.segments, stride)
        first, opening, df, dg, norm = (xp.empty(self._blocks, np.float32) for _ in range(5))
        weight = xp.zeros(self._blocks + (DRIFT_STEPS - 1) * stride, np.float32)
        rounding = 8 * (grid.segments + 2) * UNIT32
        opening_error = math.sqrt(rounding * (1 + rounding))
        backend.each(
            elements.core_terms, self._blocks, *exact[1:], self._reach, scale, math.sqrt(stride), opening_error,
            first, opening, df, dg, norm, weight,
        )  # fmt: skip
        rise = xp.empty(len(sums) - stride, np.float32)
        backend.each(elements.rises, len(rise), sums, sums[stride:], scale, rise)
        drift = xp.sqrt(fold(xp.add, weight, DRIFT_STEPS, stride))
        return Cores(first, rise, opening, df, dg, drift, norm)
