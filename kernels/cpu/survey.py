"""Estimate how much of a tile would pass the screen. Only speed depends on it, so it has no slack."""

import math

import numpy as np

from ..layout import SETTLED, Array
from .jit import helper, kernel
from .simd import at, bits, fma, load, maximum, minimum, spread

PROBES = 128  # windows on each side; every pair of them is tried
_LANES = 64


@kernel
def _prefix_sums(samples: Array, starts: Array, sums: Array, squares: Array) -> None:
    """Fill sums[k, probe] with the sum of a window's first k samples, each less the very first."""
    window = len(sums) - 1
    for k in range(window):
        for probe in range(PROBES):
            value = at(samples, starts[probe] + k) - at(samples, starts[probe])
            sums[k + 1, probe] = sums[k, probe] + value
            squares[probe] += value * value
    for probe in range(PROBES):
        squares[probe] -= sums[window, probe] ** 2 / window


@helper
def _worst_score(score: Array, start: int, stride: int) -> float:
    worst = math.nan
    for i in range(start, min(start + stride, len(score))):
        if score[i] > worst or worst != worst:
            worst = score[i]
    return worst


@kernel
def _cores(
    samples: Array, score: Array, starts: Array, sums: Array, squares: Array, stride: int, normalize: bool,
    level: float, scale: float, cores: Array, limits: Array,
) -> None:  # fmt: skip
    """Fill one column of `cores` per probe. When normalising, they have unit length."""
    segments = len(cores)
    for probe in range(PROBES):
        best = _worst_score(score, starts[probe], stride)
        if normalize:
            shift = (sums[stride - 1, probe] - sums[(segments + 1) * stride - 1, probe]) / segments
        else:
            shift = (samples[starts[probe]] - level) * stride
        length = 0.0
        for k in range(segments):
            entry = (sums[(k + 2) * stride - 1, probe] - sums[(k + 1) * stride - 1, probe] + shift) * scale
            cores[k, probe] = entry
            length += entry * entry
        if not normalize:
            limits[probe] = best * scale * scale * stride
            continue
        for k in range(segments):
            cores[k, probe] *= 1 / math.sqrt(length) if length else 0.0
        left = 1 - best * (2 - best) * squares[probe] * scale * scale * stride / length
        limit = -math.inf if best >= 1 or left <= 0 else math.sqrt(left)
        limits[probe] = 2 - 2 * limit if best != SETTLED else -math.inf  # as a squared distance


@kernel
def _count_passes(rows: Array, columns: Array, row_limits: Array, column_limits: Array) -> int:
    passes = 0
    for row in range(PROBES):
        limit = row_limits[row]
        for start in range(0, PROBES if limit == limit else 0, _LANES):
            apart = spread(np.float32(0), _LANES)
            for k in range(0, len(rows) if limit < math.inf else 0, PROBES):
                difference = load(columns, k + start, _LANES) - at(rows, k + row)
                apart = fma(difference, difference, apart)
            word = bits(minimum(apart, 1e38) < maximum(limit, load(column_limits, start, _LANES)))
            while word:
                word &= word - 1
                passes += 1
    return passes


class Probes:
    """A sample of the blocks on one side of a tile. All arrays are on the host."""

    def __init__(self, samples: Array, score: Array, starts: Array, window: int, level: float, scale: float) -> None:
        self._inputs = samples, score, starts, np.zeros((window + 1, PROBES)), np.zeros(PROBES)
        self._frame, self._window = (level, scale), window
        _prefix_sums(samples, *self._inputs[2:])

    def cores(self, stride: int, normalize: bool) -> tuple[Array, Array]:
        cores = np.empty(((self._window - stride + 1) // stride, PROBES), np.float32)
        limits = np.empty(PROBES, np.float32)
        _cores(*self._inputs, stride, normalize, *self._frame, cores, limits)
        return cores.ravel(), limits


def pass_rate(rows: Probes, columns: Probes, stride: int, normalize: bool) -> float:
    row_cores, row_limits = rows.cores(stride, normalize)
    column_cores, column_limits = columns.cores(stride, normalize)
    return _count_passes(row_cores, column_cores, row_limits, column_limits) / PROBES**2
