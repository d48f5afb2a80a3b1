"""The windows of a part of a recording, as candidates for a cascade of bounds."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..errors import InputError
from ..kernels import elements, sliding
from ..kernels.backend import Backend
from ..kernels.layout import Array
from ..kernels.lists import Rows, read_only
from ..kernels.pairs import SlidingMeans
from ..kernels.rounding import FARTHEST_LEVEL, LARGEST_VALUE, SCREEN_UNIT, UNIT64
from ..metrics.cascade import Candidates
from ..metrics.limits import Frame
from ..metrics.metric import Metric
from ..metrics.packed import Packed
from ..metrics.stages import Side

BYTES_PER_SAMPLE = 80
_SAFE_BITS, _FEWEST_SEGMENTS = 300, 16


def segment_size(length: int) -> int:
    """A power of two that cuts a window into 16 to 32 segments, if it is long enough."""
    return 1 << max((length // _FEWEST_SEGMENTS).bit_length() - 1, 1)


def rough_unit(length: int) -> float:
    """Bound the relative error of a window's rough values."""
    return SCREEN_UNIT[4] + 4 * length**2 * UNIT64


def as_candidates(
    backend: Backend, metric: Metric, part: np.ndarray, length: int, frame: Frame | None
) -> tuple[Candidates, bool]:
    """And whether their rough values can be trusted. With no frame, each window is normalised."""
    xp, channels, count, size = backend.xp, len(part), part.shape[1] - length + 1, segment_size(length)
    samples = backend.upload(read_only(_squarable(part, rescale=frame is None)))
    # One allocation, as the system takes back the pages of several and must then clear them again.
    levels, sum_gains, offsets, gains, sums = xp.empty((5, channels * part.shape[1]))
    levels, sum_gains, offsets, gains = (
        a[: channels * count].reshape(channels, count) for a in (levels, sum_gains, offsets, gains)
    )
    sums, trusted = sums[: channels * (part.shape[1] - size + 1)].reshape(channels, -1), True
    terms: list[tuple[Array, ...]] = []
    for c in range(channels):
        halves = sliding.fold(xp.add, samples[c], size // 2)
        xp.add(halves[: -size // 2], halves[size // 2 :], sums[c])
        if frame is None:
            backend.each(elements.rough_moments, -(-count // length), samples[c], length, offsets[c], gains[c])
            trusted &= not backend.download(xp.any(gains[c] < 0))
            backend.each(elements.window_terms, count, samples[c], offsets[c], gains[c], size, levels[c], sum_gains[c])
            terms.append((offsets[c], gains[c]))
        else:
            origin = float(frame.origin[c])
            levels[c] = origin * size
            sum_gains[c] = -1.0 if abs(origin) * frame.scale > FARTHEST_LEVEL else frame.scale / size
            terms.append((origin, frame.scale))

    def rough(positions: np.ndarray) -> Side:
        step, starts = (
            elements.window_values if frame is None else elements.raw_window_values,
            backend.upload(positions),
        )
        out = xp.empty(len(positions) * channels * length, np.float32)
        for c in range(channels):
            backend.each(
                step, len(positions), samples[c], *terms[c], starts, length, channels * length, c * length, out
            )
        firsts = np.arange(len(positions)) * channels * length
        return Side.of(backend, metric, out, firsts, np.full(len(positions), length), channels)

    def exact(positions: np.ndarray) -> Packed:
        windows = np.ascontiguousarray(sliding_window_view(part, length, axis=1).transpose(1, 0, 2)[positions])
        return Packed.of(Rows.of(windows, frame is None), np.arange(len(positions)), "x")

    return Candidates(SlidingMeans(sums, levels, sum_gains, size), rough, exact), trusted


def _squarable(part: np.ndarray, rescale: bool) -> np.ndarray:
    """With NaN for every gap."""
    peak = max(float(np.fmax.reduce(part, None)), -float(np.fmin.reduce(part, None)))
    if math.isinf(peak):
        return _squarable(np.where(np.isinf(part), np.nan, part), rescale)
    if peak > LARGEST_VALUE:
        raise InputError(
            f"x holds a value over {LARGEST_VALUE:g}, which is the limit; "
            "if it stands for a missing sample, make it NaN"
        )
    bits = math.frexp(peak)[1]
    # Only scaling up is exact.
    return np.ldexp(part, -bits) if rescale and bits < -_SAFE_BITS else part
