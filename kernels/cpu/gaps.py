"""Filling the gaps of a series. Runs on the host for every device."""

import math

from ..layout import Array
from .jit import kernel


@kernel
def fill_gaps(values: Array, window: int, gappy: Array) -> float:
    """Mark the windows that hold a gap, and return the largest magnitude.

    A gap holds the value before it, or at the start the one after. So it adds no jump, which would cost the running
    sums their precision.
    """
    held, peak, marked = 0.0, 0.0, 0
    for value in values:
        if math.isfinite(value):
            held = value
            break
    for t in range(len(values)):
        if math.isfinite(values[t]):
            held = values[t]
            if abs(held) > peak:
                peak = abs(held)
            continue
        values[t] = held
        for start in range(max(t - window + 1, marked), min(t + 1, len(gappy))):
            gappy[start] = True
        marked = t + 1
    return peak
