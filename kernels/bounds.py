"""The inputs of the strided screen: rounded cores, and the limits that their pairs must pass.

The `stride` windows of a block share a core: the sums of `segments` stretches of `stride` samples,
from the last window's first sample on. docs/exactness.md shows why cores bound their windows.
"""

import math
from typing import NamedTuple

import numpy as np

from . import elements
from .backend import Backend
from .layout import MAX_STRIDE, PAD, Array, Cores, Grid, Levels, Windows
from .rounding import DRIFT_STEPS, MAX_STEPS, SCREEN_UNIT, norm_error
from .sliding import describe, fold


class Frame(NamedTuple):
    """Samples enter the screen as (sample - level) * scale. Any frame is safe; a fitting one is fast."""

    level: float
    scale: float

    @classmethod
    def fit(cls, samples: np.ndarray) -> "Frame":
        probe = sorted(samples[:: len(samples) // 32 | 1].tolist())
        level = probe[len(probe) // 2]
        spreads = sorted(abs(value - level) for value in probe if value != level)
        spread = spreads[len(spreads) // 2] if spreads else float(np.ptp(samples))
        return cls(level, 1 / max(spread, 2.0**-500) if spread else 1.0)  # scaled samples stay finite


def make_grid(rows: int, columns: int, window: int, stride: int, precision: np.dtype) -> Grid:
    segments = (window - stride + 1) // stride
    assert segments >= 2 and MAX_STRIDE % stride == 0, "the padding suits no other stride"
    # Opening a band costs `segments` cheap steps. Slack grows with every step, and leaps at a spike:
    # data that needs float64 may well have spikes, so its bands are shorter.
    steps = max(segments * (8 if precision == np.float32 else 2), 128)
    steps = min(steps, MAX_STEPS) // DRIFT_STEPS * DRIFT_STEPS
    bridge = (32 + window // 4) // stride  # opening a run costs about as much as walking that far
    keep = max(0.0, 1 - 4 * (segments + 4) * SCREEN_UNIT[precision.itemsize])
    return Grid(rows, columns, stride, segments, steps, bridge, keep)


class Bound:
    """One side of a tile as the screen sees it."""

    def __init__(
        self,
        backend: Backend,
        windows: Windows,
        window: int,
        grid: Grid,
        frame: Frame,
        normalize: bool,
        precision: np.dtype,
    ) -> None:
        self._backend, self._windows, self._stride = backend, windows, grid.stride
        self._precision, self._unit = precision, SCREEN_UNIT[precision.itemsize]
        self._blocks = len(windows.norm) - PAD + MAX_STRIDE
        self._scale = frame.scale * math.sqrt(grid.stride)  # from a window's length to its core's

        self.cores: Cores | Levels
        if normalize and grid.stride == 1:  # each window is its own core, and no sum is rounded
            self._reach = backend.xp.zeros(self._blocks)
            self.cores = self._cores(windows, window, frame.scale)
            return

        self._reach = backend.xp.empty(len(windows.norm))
        backend.each(
            elements.distance_to_level, len(self._reach), *windows[:3], frame.level, math.sqrt(window), self._reach
        )
        sums = fold(backend.xp.add, windows.samples[grid.stride - 1 :] - frame.level, grid.stride)
        sums = sums[: self._blocks + grid.segments * grid.stride]
        if normalize:
            self.cores = self._cores(describe(backend, sums, grid.segments, grid.stride), grid.segments, frame.scale)
        else:
            self.cores = self._levels(sums, frame.scale)

    def limits(self, bar: Array) -> Array:
        """What each block must pass to get under one of its windows' bars; NaN if none takes part."""
        backend, room = self._backend, self._empty(self._blocks + self._stride - 1)
        if isinstance(self.cores, Levels):
            backend.each(elements.raw_room, len(room), bar, self._reach, self._scale, self._unit, room)
            return fold(backend.xp.fmax, room, self._stride)
        backend.each(elements.normalized_room, len(room), bar, self._windows.norm, self._scale, room)
        room, limits = fold(backend.xp.fmax, room, self._stride), self._empty(self._blocks)
        backend.each(elements.cosine_limits, self._blocks, room, self.cores.norm, self._unit, limits)
        return limits

    def _empty(self, count: int) -> Array:
        return self._backend.xp.empty(count, self._precision)

    def _levels(self, sums: Array, scale: float) -> Levels:
        level = self._empty(len(sums))
        self._backend.each(elements.levels, len(sums), sums, scale, level)
        return Levels(level)

    def _cores(self, exact: Windows, segments: int, scale: float) -> Cores:
        backend, xp, stride, unit = self._backend, self._backend.xp, self._stride, self._unit
        first, opening, df, dg, norm = (self._empty(self._blocks) for _ in range(5))
        weight = xp.zeros(self._blocks + (DRIFT_STEPS - 1) * stride, self._precision)
        shrink, rounding = 1 - 8 * unit - norm_error(segments), 8 * (segments + 2) * unit
        backend.each(
            elements.core_terms, self._blocks, *exact[1:], self._reach, scale, math.sqrt(stride), unit, shrink,
            math.sqrt(rounding * (1 + rounding)), first, opening, df, dg, norm, weight,
        )  # fmt: skip
        sums = exact.samples
        rise = self._empty(len(sums) - stride)
        backend.each(elements.rises, len(rise), sums, sums[stride:], scale, rise)
        drift = xp.sqrt(fold(xp.add, weight, DRIFT_STEPS, stride))
        return Cores(first, rise, opening, df, dg, drift, norm)
