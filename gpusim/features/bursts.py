"""Where the moving average of a series is unusually high."""

import math
from typing import Any

import numpy as np

from ..inputs import as_count, as_number
from .batch import standardized


def check_bursts(window: Any, deviations: Any) -> None:
    as_count(1 if window is None else window, "window", 1)
    as_number(deviations, "deviations", 0, 1000)


def burst_heights(rows: np.ndarray, window: int | None, deviations: float) -> np.ndarray:
    """At the middle of each window of a burst, by how many of its own deviations the average exceeds its mean; else 0.

    Gaps are left out, as are windows that are mostly gaps.
    """
    length, out = rows.shape[1], np.zeros(rows.shape)
    window = window or max(math.isqrt(length) // 2, 1)
    if window < length:
        rows = standardized(rows)
        running = np.cumsum(np.pad([np.nan_to_num(rows), np.isfinite(rows)], [(0, 0), (0, 0), (1, 0)]), axis=2)
        sums, counts = running[..., window:] - running[..., :-window]
        means = sums / np.where(2 * counts >= window, counts, np.nan)
        heights = standardized(means)
        varied = np.fmax.reduce(means, axis=1) - np.fmin.reduce(means, axis=1) > 1e-7  # by more than rounding
        out[:, window // 2 :][:, : heights.shape[1]] = np.where((heights > deviations) & varied[:, None], heights, 0)
    return out
