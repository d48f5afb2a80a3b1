"""The direct sliding dot product. Each lane sums one window."""

from ..layout import Array
from .jit import kernel
from .simd import at, fma, load, spread, store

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
