"""The greatest correlation between monotone maps of two binned variables."""

import math

import numpy as np

from ..layout import Array
from .jit import helper, kernel

_MOST_ROUNDS, _SETTLED = 200, 1e-10


def monotone_correlations(tables: np.ndarray, values: np.ndarray) -> np.ndarray:
    """tables: square ones of joint probabilities. values: of the first variable, in each bin of each table."""
    bins, out = tables.shape[1], np.empty(len(tables))
    both = np.stack([tables, tables.swapaxes(1, 2)], axis=1)
    _climb(both, both.sum(axis=3), values, np.empty((2, bins)), np.empty((3, bins)), out)
    return out


@kernel
def _climb(tables: Array, margins: Array, values: Array, maps: Array, pools: Array, out: Array) -> None:
    """Make each map in turn the best for the other, which never lowers the correlation.

    That may end at a local maximum, so it starts from the values themselves and from every step, in both directions.
    """
    bins = maps.shape[1]
    for number in range(len(tables)):
        out[number] = 0.0
        for start in range(2 * bins):
            sign, step, before = 1.0 - 2 * (start % 2), start // 2, 0.0
            for i in range(bins):
                maps[0, i] = 1.0 * (i >= step) if step else values[number, i]
            for turn in range(1, 2 * _MOST_ROUNDS if _standardize(maps[0], margins[number, 0]) else 0):
                side = turn % 2
                _respond(tables[number, side], margins[number, side], maps[1 - side], sign, pools, maps[side])
                correlation = _standardize(maps[side], margins[number, side])
                out[number] = max(out[number], correlation)
                if correlation <= before + _SETTLED:
                    break
                before = correlation


@helper
def _standardize(scores: Array, weights: Array) -> float:
    """It gives their deviation before; 0 where only rounding tells them apart."""
    mean = variance = 0.0
    for i in range(len(scores)):
        mean += weights[i] * scores[i]
    for i in range(len(scores)):
        variance += weights[i] * (scores[i] - mean) ** 2
    if variance <= 1e-24 * mean * mean + 1e-28:
        return 0.0
    for i in range(len(scores)):
        scores[i] = (scores[i] - mean) / math.sqrt(variance)
    return math.sqrt(variance)


@helper
def _respond(table: Array, weights: Array, other: Array, sign: float, pools: Array, out: Array) -> None:
    """The rising scores nearest to the mean of the other's in each bin, by pooling neighbours that fall."""
    sums, masses, ends, count = pools[0], pools[1], pools[2], 0
    for i in range(len(out)):
        if weights[i] > 0:
            summed, mass = 0.0, weights[i]
            for j in range(len(other)):
                summed += sign * table[i, j] * other[j]
            while count and sums[count - 1] * mass > summed * masses[count - 1]:
                count -= 1
                summed, mass = summed + sums[count], mass + masses[count]
            sums[count], masses[count], ends[count] = summed, mass, i
            count += 1
    pool = 0
    for i in range(len(out)):
        pool += pool + 1 < count and i > ends[pool]
        out[i] = sums[pool] / masses[pool]
