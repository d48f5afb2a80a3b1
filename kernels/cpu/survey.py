"""Estimate how much of a tile would pass the screen. Only speed depends on it, so it has no slack.

Arrays hold one probe in each column, so that loops over probes vectorise.
"""

import math

import numpy as np

from ..layout import SETTLED, Array
from .jit import helper, kernel
from .simd import at, bits, fma, load, maximum, minimum, spread

PROBES = 128  # blocks on each side; every pair of them is tried
PLACES = np.random.default_rng(0).random((2, PROBES))  # as shares of each side's length
_LANES = 64


@kernel
def _prefix_sums(samples: Array, starts: Array, window: int, scale: float, sums: Array, squares: Array) -> None:
    """Sum each window, less its first sample, to the end of every segment at stride 2; and its centred squares."""
    for probe in range(PROBES):
        start, first = starts[probe], at(samples, starts[probe])
        total = square = 0.0
        sums[0, probe] = 0
        for k in range(1, len(sums)):
            one = (at(samples, start + 2 * k - 1) - first) * scale
            two = (at(samples, start + 2 * k) - first) * scale
            total += one + two
            square += one * one + two * two
            sums[k, probe] = total
        squares[probe] = square - total * total / window


@helper
def _highest_bar(bar: Array, start: int, stride: int) -> float:
    worst = math.nan
    for i in range(start, min(start + stride, len(bar))):
        if bar[i] > worst or worst != worst:
            worst = bar[i]
    return worst


@kernel
def _cores(
    ends: Array,
    levels: Array,
    squares: Array,
    bar: Array,
    starts: Array,
    stride: int,
    normalize: bool,
    scale: float,
    cores: Array,
    limits: Array,
    scratch: Array,
) -> None:
    """Fill `cores`, of unit length when normalising, and the squared distance under which each one passes."""
    shift, length = scratch[0], scratch[1]
    for probe in range(PROBES):
        shift[probe] = (ends[0, probe] - ends[-1, probe]) / len(cores) if normalize else levels[probe] * stride
        length[probe] = 0
    for k in range(len(cores)):
        for probe in range(PROBES):
            cores[k, probe] = ends[k + 1, probe] - ends[k, probe] + shift[probe]
            length[probe] += cores[k, probe] ** 2

    for probe in range(PROBES):
        best = _highest_bar(bar, starts[probe], stride)
        left = 1 - best * (2 - best) * squares[probe] * stride / length[probe]
        if not normalize:
            limits[probe] = best * scale * scale * stride
        elif best == SETTLED:
            limits[probe] = -math.inf
        else:
            limits[probe] = math.inf if best >= 1 or left <= 0 else 2 - 2 * math.sqrt(left)
        length[probe] = 1 / math.sqrt(length[probe]) if normalize and length[probe] else 1
    for k in range(len(cores)):
        for probe in range(PROBES):
            cores[k, probe] *= length[probe]


@kernel
def _count_passes(rows: Array, columns: Array, row_limits: Array, column_limits: Array) -> int:
    passes = 0
    for start in range(0, PROBES, _LANES):
        for row in range(PROBES):
            limit = row_limits[row]
            apart = spread(np.float32(0), _LANES)
            for k in range(0, rows.size if limit < math.inf else 0, PROBES):
                difference = load(columns, k + start, _LANES) - at(rows, k + row)
                apart = fma(difference, difference, apart)
            word = bits(minimum(apart, 1e38) < maximum(limit, load(column_limits, start, _LANES)))
            while word and limit == limit:
                word &= word - 1
                passes += 1
    return passes


class Probes:
    """A sample of the blocks on one side of a tile. All arrays are on the host."""

    def __init__(self, samples: Array, bar: Array, starts: Array, window: int, level: float, scale: float) -> None:
        self._bar, self._starts, self._window, self._scale = bar, starts, window, scale
        self._levels = (samples[starts] - level) * scale
        self._sums, self._squares = np.empty(((window + 1) // 2, PROBES), np.float32), np.empty(PROBES)
        _prefix_sums(samples, starts, window, scale, self._sums, self._squares)

    def cores(self, stride: int, normalize: bool) -> tuple[Array, Array]:
        ends = np.ascontiguousarray(self._sums[stride // 2 - 1 :: stride // 2])
        cores, limits = np.empty((len(ends) - 1, PROBES), np.float32), np.empty(PROBES, np.float32)
        scratch = np.empty((2, PROBES), np.float32)
        _cores(
            ends,
            self._levels,
            self._squares,
            self._bar,
            self._starts,
            stride,
            normalize,
            self._scale,
            cores,
            limits,
            scratch,
        )
        return cores, limits


def pass_rate(rows: Probes, columns: Probes, stride: int, normalize: bool) -> float:
    """The share of blocks that would pass at a stride of 2 or more."""
    row_cores, row_limits = rows.cores(stride, normalize)
    column_cores, column_limits = columns.cores(stride, normalize)
    return _count_passes(row_cores, column_cores, row_limits, column_limits) / PROBES**2
