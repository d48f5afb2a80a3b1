"""The windows of a part of a recording, as candidates for a cascade of bounds."""

import math
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..kernels import elements, sliding
from ..kernels.backend import Backend
from ..kernels.layout import Array
from ..kernels.lists import Rows, read_only
from ..kernels.pairs import SlidingMeans
from ..kernels.rounding import FARTHEST_LEVEL, LARGEST_VALUE, SCREEN_UNIT, UNIT64
from ..metrics.cascade import Candidates
from ..metrics.limits import Frame
from ..metrics.metric import Metric
from ..metrics.packed import Packed, too_large
from ..metrics.stages import Side

BYTES_PER_SAMPLE = 80
_FEWEST_SEGMENTS = 48


def segment_size(length: int) -> int:
    """A power of two that cuts a window into 48 to 96 segments, if it is long enough."""
    return 1 << max((length // _FEWEST_SEGMENTS).bit_length() - 1, 1)


def rough_unit(length: int) -> float:
    """Bound the relative error of a window's rough values."""
    return SCREEN_UNIT[4] + 4 * length**2 * UNIT64


class _Terms(NamedTuple):
    """Of the windows of each channel."""

    samples: Array
    means: SlidingMeans
    for_values: list[tuple[Array, Array]]  # offsets and gains; or an origin and a scale
    trusted: bool


def as_candidates(backend: Backend, metric: Metric, part: np.ndarray, length: int, frame: Frame | None) -> Candidates:
    """With no frame, each window is normalised."""
    channels = len(part)
    terms = None if frame else _terms(backend, part, length, None)
    if not (terms and terms.trusted):
        terms = _terms(backend, _squarable(part, rescale=frame is None), length, frame)
    samples, means, for_values, trusted = terms

    def rough(positions: np.ndarray) -> Side:
        step, size = elements.raw_window_values if frame else elements.window_values, channels * length
        starts, out = backend.upload(positions), backend.xp.empty(len(positions) * size, np.float32)
        for c in range(channels):
            backend.each(step, len(positions), samples[c], *for_values[c], starts, length, size, c * length, out)
        return Side.of(
            backend, metric, out, np.arange(len(positions)) * size, np.full(len(positions), length), channels
        )

    def exact(positions: np.ndarray) -> Packed:
        windows = np.ascontiguousarray(sliding_window_view(part, length, axis=1).transpose(1, 0, 2)[positions])
        return Packed.of(Rows.of(windows, frame is None), np.arange(len(positions)), "x")

    return Candidates(means, rough, exact, trusted)


def _terms(backend: Backend, part: np.ndarray, length: int, frame: Frame | None) -> _Terms:
    xp, size, samples = backend.xp, segment_size(length), backend.upload(read_only(part))
    channels, count = len(part), part.shape[1] - length + 1
    # One allocation, as the system takes back the pages of several and must then clear them again.
    room, widths = xp.empty((5, part.size)), [count] * 4 + [count + length - size]
    offsets, gains, levels, sum_gains, sums = (
        room[n, : channels * w].reshape(channels, w) for n, w in enumerate(widths)
    )
    for_values, trusted = [], True
    for c in range(channels):
        if frame:
            origin = float(frame.origin[c])
            levels[c] = origin * size
            sum_gains[c] = -1.0 if abs(origin) * frame.scale > FARTHEST_LEVEL else frame.scale / size
            for_values.append((origin, frame.scale))
        else:
            risky, own = xp.empty(-(-count // length), np.int32), (offsets[c], gains[c], levels[c], sum_gains[c])
            backend.each(elements.window_terms, len(risky), samples[c], length, size, *own, risky)
            trusted &= not backend.download(risky).any()
            for_values.append(own[:2])
        with np.errstate(over="ignore", invalid="ignore"):
            halves = sliding.fold(xp.add, samples[c], size // 2)
            xp.add(halves[: -size // 2], halves[size // 2 :], sums[c])
    return _Terms(samples, SlidingMeans(sums, levels, sum_gains, size), for_values, trusted)


def _squarable(part: np.ndarray, rescale: bool) -> np.ndarray:
    """With NaN for every gap, and if it may be rescaled without loss, with its largest value near 1."""
    peak = max(float(np.fmax.reduce(part, None)), -float(np.fmin.reduce(part, None)))
    if math.isinf(peak):
        return _squarable(np.where(np.isinf(part), np.nan, part), rescale)
    if peak > LARGEST_VALUE:
        raise too_large("x")
    bits = math.frexp(peak)[1]
    lossless = rescale and (bits < 0 or not ((part != 0) & (abs(part) < peak * 2.0**-900)).any())
    return np.ldexp(part, -bits) if lossless else part
