"""Nothing but multiply-adds, to measure how many a core can do."""

from functools import cache
from typing import Any

import numpy as np

from ..layout import Array
from .jit import has_wide_vectors, kernel
from .simd import fma, load, store


def multiply_add(values: Array, rounds: int, factor: float, term: float) -> None:
    _kernel((256 if has_wide_vectors() else 128) // values.itemsize)(
        values, rounds, *np.array([factor, term], values.dtype)
    )


@cache
def _kernel(lanes: int) -> Any:
    """Three vectors of four registers each hide the latency of two units, and leave registers for the operands."""

    def repeat(values: Array, rounds: int, factor: float, term: float) -> None:
        for i in range(0, len(values), 3 * lanes):
            a, b, c = load(values, i, lanes), load(values, i + lanes, lanes), load(values, i + 2 * lanes, lanes)
            for _ in range(rounds):
                a, b, c = fma(a, factor, term), fma(b, factor, term), fma(c, factor, term)
            store(values, i, a)
            store(values, i + lanes, b)
            store(values, i + 2 * lanes, c)

    return kernel(repeat)
