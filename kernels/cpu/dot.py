"""The direct sliding dot product. Each lane sums one window."""

import math

from ..layout import Array
from .jit import kernel
from .simd import at, fma, load, spread, store, total

LANES = 32


@kernel
def dot(query: Array, samples: Array, out: Array) -> None:
    if len(out) < LANES:
        for i in range(len(out)):
            out[i] = 0.0
            for k in range(len(query)):
                out[i] += query[k] * samples[i + k]
        return
    for start in range(0, len(out), LANES):
        i = min(start, len(out) - LANES)  # the last vector overlaps the one before
        sums = spread(0.0, LANES)
        for k in range(len(query)):
            sums = fma(at(query, k), load(samples, i + k, LANES), sums)
        store(out, i, sums)


@kernel
def is_sound(query: Array, dots: Array) -> bool:
    """Whether these dot products met no gap or overflow, and no underflow that matters."""
    sums, peak, whole = spread(0.0, LANES), 0.0, len(dots) // LANES * LANES
    for i in range(0, whole, LANES):
        sums += load(dots, i, LANES)
    size = total(sums)
    for i in range(whole, len(dots)):
        size += dots[i]
    for value in query:
        peak = max(peak, abs(value))
    return 1e-200 < abs(size) < math.inf and 1e-50 < peak < 1e50
