"""The error of regressing each sample of a series on those before it, as it is and after shuffling."""

import math

import numpy as np

from ..layout import Array
from ..lists import GROUP
from .jit import helper, kernel
from .simd import fma, load, spread, total

_DEPENDENT = 1e-11  # a lag with so little of its energy left adds nothing but rounding


def lag_errors(rows: np.ndarray, lags: int, shuffles: int, seed: int) -> np.ndarray:
    """For each row, and then each of its shuffles: the share of the variance that is left, adjusted for the lags.

    Rows are centred and of a moderate size, with NaN for gaps, which stay in place. They are overwritten.
    """
    out, places = np.empty((len(rows), shuffles + 1)), np.empty(rows.shape[1], np.int64)
    _lag_errors(rows, np.uint64(seed), places, np.empty(lags + 1), np.empty((lags + 1, lags + 1)), out)
    return out


@kernel
def _lag_errors(rows: Array, seed: np.uint64, places: Array, sums: Array, products: Array, out: Array) -> None:
    for number in range(len(rows)):
        x, known, state = rows[number], 0, seed  # each row starts afresh, so that its batch does not matter
        for t in range(len(x)):
            places[known] = t
            known += x[t] == x[t]
        for trial in range(out.shape[1]):
            for i in range(known - 1 if trial else 0, 0, -1):
                state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
                a, b = np.uint64(i), (state >> np.uint64(32)) * np.uint64(i + 1) >> np.uint64(32)
                if known < len(x):
                    a, b = np.uint64(places[a]), np.uint64(places[b])
                x[a], x[b] = x[b], x[a]
            out[number, trial] = _error(x, places[:known], sums, products)


@helper
def _error(x: Array, places: Array, sums: Array, products: Array) -> float:
    lags, count, first = len(sums) - 1, 0, 0
    sums[:] = products[:, :] = 0.0
    for i in range(len(places) - 1 if len(places) == len(x) else 0, len(places)):
        if i + 1 == len(places) or places[i + 1] > places[i] + 1:  # a stretch without gaps ends
            if i + 1 - first > lags:
                count += _add_windows(x[places[first] : places[i] + 1], sums, products)
            first = i + 1
    if count < 2 * (lags + 1):
        return math.nan

    for a in range(lags + 1):
        for b in range(a, lags + 1):
            products[a, b] -= sums[a] * sums[b] / count
    whole = products[lags, lags]
    if not whole > _DEPENDENT * sums[lags] ** 2 / count:
        return math.nan
    floor = _DEPENDENT * max(whole, products[0, 0])
    for pivot in range(lags):
        for a in range(pivot + 1, lags + 1 if products[pivot, pivot] > floor else 0):
            factor = products[pivot, a] / products[pivot, pivot]
            for b in range(a, lags + 1):
                products[a, b] -= factor * products[pivot, b]
    return max(products[lags, lags], 0.0) / whole * (count - 1) / (count - 1 - lags)


@helper
def _add_windows(x: Array, sums: Array, products: Array) -> int:
    """Down a diagonal, each sum of products follows from the one before."""
    lags = len(sums) - 1
    count = len(x) - lags
    whole, level = count // GROUP * GROUP, 0.0
    for apart in range(lags + 1):
        lanes, plain = spread(0.0, GROUP), spread(0.0, GROUP)
        for t in range(0, whole, GROUP):
            later = load(x, t + apart, GROUP)
            lanes, plain = fma(load(x, t, GROUP), later, lanes), plain + later
        product, level = total(lanes), total(plain)
        for t in range(whole, count):
            product, level = product + x[t] * x[t + apart], level + x[t + apart]
        sums[apart] += level
        products[0, apart] += product
        for a in range(lags - apart):
            product += x[count + a] * x[count + a + apart] - x[a] * x[a + apart]
            products[a + 1, a + 1 + apart] += product
    return count
