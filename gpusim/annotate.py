"""Builders of annotations, which guide `motifs` and `discords`.

Each gives a value for every window: 1 where it is welcome, down to 0 where it must not be reported.
Multiply annotations to combine them.
"""

import math
import numbers
from typing import Any

import numpy as np

from .errors import InputError
from .inputs import MAX_SAMPLES, as_number, as_radius, as_series, require_fit
from .kernels.rounding import TOLERANCE
from .kernels.sliding import moments
from .profile.distance import distance_profile
from .profile.request import as_window, is_several
from .profile.series import count_in_windows, covered, moving_moments, norm_of, prepare
from .runtime.arrays import as_one
from .runtime.devices import Device, cpu_backend
from .runtime.tiles import require_memory
from .series.clock import Clock, Length, as_position, is_moment
from .series.timed import clock_of

__all__ = ["avoid", "clipping", "complexity", "motion", "prefer", "stop_pattern"]

_BYTES_PER_SAMPLE = 80


def motion(companion: Any, window: Length, limit: float | None = None) -> np.ndarray:
    """1 where a companion channel, such as an accelerometer, is still; 0 where it moves or has a gap.

    companion: sampled like the recording. The variances of several channels add up.
    limit: a window is still if its sample variance is below this. By default, if its standard deviation is at most
        the mean one.
    """
    window = as_window(window, clock_of(companion))
    channels = [_checked(one, window, "companion") for one in np.atleast_2d(as_one(companion, "companion"))]
    spread = np.hypot.reduce([moving_moments(one, window)[1] for one in channels]) / math.sqrt(window - 1)
    if limit is not None:
        return (spread < math.sqrt(as_number(limit, "limit", 0, math.inf))) * 1.0
    known = spread[~np.isnan(spread)]
    return (spread <= (known / len(known)).sum() * (1 + 1e-9)) * 1.0


def clipping(x: Any, window: Length, low: float | None = None, high: float | None = None) -> np.ndarray:
    """1 - (c - min c) / max c, where c counts a window's samples that are at a limit of the sensor.

    low, high: the limits. The defaults are the least and the greatest sample, where that value is reached again.
    """
    window = as_window(window, clock_of(x))
    x = _checked(x, window, "x")
    clipped = np.zeros(len(x), bool)
    for name, limit, values in ("low", low, -x), ("high", high, x):
        if limit is None:
            at_limit = values == values.max(initial=-np.inf, where=np.isfinite(values))
            clipped |= at_limit & (np.count_nonzero(at_limit) > 1)
        else:
            clipped |= values >= as_number(limit, name, -math.inf, math.inf) * (1 if name == "high" else -1)
    if low is not None and high is not None and low >= high:
        raise InputError(f"low must be below high, not {low} and {high}")
    counts = count_in_windows(clipped, window)
    return 1 - (counts - counts.min()) / max(counts.max(), 1)


def complexity(x: Any, window: Length, *, normalize: bool = True) -> np.ndarray:
    """Each window's complexity over the greatest. It counters the lead that ramps and steps have as motifs.

    Complexity is the norm of the differences of adjacent samples; with `normalize`, those of the normalised window.
    """
    window = as_window(window, clock_of(x))
    x = _checked(x, window, "x")
    (series,) = prepare(window, x)
    sizes = np.sqrt(_sliding_sums(np.diff(series.samples[: len(x)]) ** 2, window - 1))
    if normalize:
        norms = moments(cpu_backend(), series.samples[: len(x)], window)[1]
        sizes = np.divide(sizes, norms, out=np.zeros(len(sizes)), where=norms > 0)
    sizes[series.gaps] = 0
    return sizes / (sizes.max() or 1)


def stop_pattern(
    x: Any,
    window: Length,
    pattern: Any,
    radius: float | None = None,
    *,
    normalize: bool = True,
    device: Device = "auto",
) -> np.ndarray:
    """0 for each window that overlaps a match of an unwanted pattern, such as a calibration pulse; otherwise 1.

    pattern: of any length from 3.
    radius: the largest distance of a match. The default is half the root of the pattern's length, which is a
        correlation of 0.875. Without `normalize`, it is half the norm of the centred pattern.
    """
    window = as_window(window, clock_of(x))
    x, pattern, radius = _checked(x, window, "x"), as_series(pattern, "pattern"), as_radius(radius)
    if not np.isfinite(pattern).all():
        raise InputError("pattern has a missing value, so nothing would match it; cut it out or fill it in")
    distances = distance_profile(pattern, x, normalize=normalize, device=device)
    size = norm_of(pattern, normalize)
    reach = size / 2 if radius is None else radius * (1 + TOLERANCE) + TOLERANCE * size
    return (count_in_windows(covered(np.isfinite(distances) & (distances <= reach), len(pattern)), window) == 0) * 1.0


def avoid(x: Any, window: Length, ranges: Any) -> np.ndarray:
    """0 for each window that overlaps one of the ranges; otherwise 1.

    A range is (start, stop), like a slice of x, or in times if x has those.
    """
    window = as_window(window, clock_of(x))
    annotation, pairs = _ranged(x, window, ranges, 1.0)
    for start, stop in pairs:
        annotation[max(start - window + 1, 0) : stop] = 0
    return annotation


def prefer(x: Any, window: Length, ranges: Any, elsewhere: float = 0.5) -> np.ndarray:
    """1 for each window that lies within a range, or holds a shorter one whole; `elsewhere` for the others."""
    window = as_window(window, clock_of(x))
    annotation, pairs = _ranged(x, window, ranges, as_number(elsewhere, "elsewhere", 0, 1))
    for start, stop in pairs:
        first, last = sorted((start, stop - window))
        annotation[max(first, 0) : last + 1] = 1
    return annotation


def _checked(values: Any, window: int, name: str) -> np.ndarray:
    series = as_series(values, name)
    require_fit(window, "window", series, name)
    require_memory(_BYTES_PER_SAMPLE * len(series))
    return series


def _sliding_sums(values: np.ndarray, length: int) -> np.ndarray:
    """From sums that only grow, forwards and backwards within each stretch, so that a spike spoils no other window."""
    stretches = np.pad(values, (0, length - len(values) % length)).reshape(-1, length)
    backwards = stretches[:, ::-1].cumsum(axis=1)[:, ::-1].ravel()
    before = np.pad(stretches[:, :-1].cumsum(axis=1), ((0, 0), (1, 0))).ravel()
    return backwards[: len(values) - length + 1] + before[length : len(values) + 1]


def _ranged(x: Any, window: int, ranges: Any, value: float) -> tuple[np.ndarray, list[tuple[int, int]]]:
    """The value for each window, and the checked ranges, which end within x."""
    series, clock, pairs = np.atleast_2d(as_one(x, "x"))[0], clock_of(x), []
    require_fit(window, "window", series, "x")
    ranges = list(ranges) if is_several(ranges) else [ranges]
    for pair in [ranges] if ranges and not is_several(ranges[0]) else ranges:
        ends = [MAX_SAMPLES if end is None else _as_end(end, clock) for end in pair] if is_several(pair) else []
        if ends[1:] == [0] and is_moment(list(pair)[1]):
            raise InputError(f"the range {pair!r} ends before the first sample of x")
        if len(ends) != 2 or not 0 <= ends[0] < ends[1]:
            raise InputError(f"a range must be (start, stop) in samples or times, with 0 <= start < stop, not {pair!r}")
        if ends[0] >= len(series):
            raise InputError(f"a range starts at {ends[0]:,}, after the end of x, which has {len(series):,} samples")
        pairs.append((ends[0], min(ends[1], len(series))))
    return np.full(len(series) - window + 1, value), pairs


def _as_end(end: Any, clock: Clock | None) -> int:
    """-1 for what is neither a position nor a time."""
    if is_moment(end):
        return as_position(end, clock, "the end of a range")
    return int(end) if isinstance(end, numbers.Integral) else -1
