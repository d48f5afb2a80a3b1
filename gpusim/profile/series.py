"""Making a series safe for kernels: finite, padded, and far from overflow and underflow."""

import math
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..kernels import late
from ..kernels.layout import PAD
from ..kernels.sliding import moments
from ..runtime.devices import cpu_backend

# The largest sample is scaled to about 2**400: sums of its squares fit, with most room left below.
_TOP_EXPONENT = 400
_WIDEST_RANGE = 1e250


class Series(NamedTuple):
    samples: np.ndarray  # times `scale`, with gaps filled and PAD + 1 more samples at the end
    gaps: np.ndarray  # for each window: whether it holds NaN or inf
    scale: float  # a power of two, so that scaling is exact


def prepare(window: int, *series: np.ndarray) -> list[Series]:
    """Prepare several series on one scale."""
    filled = [_fill_gaps(values, window) for values in series]
    largest = max(peak for _, _, peak in filled)
    scale = 2.0 ** min(_TOP_EXPONENT - math.frexp(largest)[1], 1000)
    # With a scale this small, the finest steps of a float64 could underflow or have no inverse.
    if scale < 2.0**174 and any(
        ((values != 0) & (abs(values) < largest / _WIDEST_RANGE)).any() for values, _, _ in filled
    ):
        raise InputError(
            f"the largest value, {largest:.3g}, is over {_WIDEST_RANGE:.0e} times the smallest, which float64 cannot "
            "compare; if it stands for a missing sample, replace it with NaN"
        )
    return [Series(padded(values, scale), gaps, scale) for values, gaps, _ in filled]


def padded(values: np.ndarray, scale: float = 1.0) -> np.ndarray:
    samples = np.empty(len(values) + PAD + 1)
    np.multiply(values, scale, out=samples[: len(values)])
    samples[len(values) :] = samples[len(values) - 1]
    return samples


def moving_moments(values: np.ndarray, window: int) -> tuple[np.ndarray, np.ndarray]:
    """The mean of each window, and the norm of the centred window, which is NaN where it has a gap."""
    (series,) = prepare(window, values)
    offset, norm = moments(cpu_backend(), series.samples[: len(values)], window)
    return (series.samples[: len(norm)] + offset) / series.scale, np.where(series.gaps, np.nan, norm / series.scale)


def norm_of(window: np.ndarray, normalize: bool) -> float:
    """Of one window once it is centred, and perhaps normalised. Absolute tolerances are shares of it."""
    if normalize:
        return math.sqrt(len(window))
    values = window - window[0]  # no sum or square below can overflow
    return math.hypot(*(values - (values / len(values)).sum()))


def count_in_windows(marks: np.ndarray, window: int) -> np.ndarray:
    """How many marked samples each window holds."""
    seen = np.concatenate([[0], np.cumsum(marks)])
    return seen[window:] - seen[:-window]


def covered(marks: np.ndarray, window: int) -> np.ndarray:
    """For each sample, whether a marked window holds it."""
    return count_in_windows(np.pad(marks, window - 1), window) > 0


def _fill_gaps(values: np.ndarray, window: int) -> tuple[np.ndarray, np.ndarray, float]:
    """The series with each gap holding the value before it; the windows with gaps; the largest magnitude."""
    peak = max(float(values.max()), -float(values.min()))
    if math.isfinite(peak):
        return values, np.zeros(len(values) - window + 1, bool), peak

    held, gaps = np.array(values, np.float64), np.zeros(len(values) - window + 1, bool)
    return held, gaps, late.cpu("gaps").fill_gaps(held, window, gaps)
