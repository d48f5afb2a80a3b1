"""Inputs so small that every pair is measured in float64, with no bound. Their checks are compiled too."""

import math

import numpy as np

from ..layout import Array
from ..lists import GROUP, padded
from ..rounding import TINY
from .elastic import add_square
from .found import is_after
from .jit import helper, kernel
from .rows import distance, normalize_channel
from .simd import load, spread, store


@helper
def is_ordinary(values: Array) -> bool:
    """Whether they have no gap, and can safely be squared."""
    size = 0.0
    for value in values:
        size += abs(value)
    return TINY**0.5 < size < 1 / TINY


@kernel
def is_moderate(values: Array) -> bool:
    """Whether even the least difference of two such values can be squared."""
    moderate = True
    for value in values:
        moderate &= (value == 0) | ((abs(value) > TINY**0.5) & (abs(value) < TINY**-0.5))
    return moderate


def stacked(x: np.ndarray, y: np.ndarray, normalize: bool) -> np.ndarray | None:
    """The rows of both in float64, padded with zeros. None unless each is ordinary."""
    (count, a), b = x.shape, y.shape[1]
    rows = np.zeros((count + len(y), padded(max(a, b) + 1)))
    rows[:count, :a], rows[count:, :b] = x, y
    return rows if standardize(rows[:count], 1, a, normalize) and standardize(rows[count:], 1, b, normalize) else None


@kernel
def standardize(rows: Array, channels: int, length: int, normalize: bool) -> bool:
    """In place, if all are ordinary. A row is padded with zeros, as far as `normalize_channel` reads."""
    for i in range(len(rows)):
        if not is_ordinary(rows[i]):
            return False
        for c in range(channels * normalize):
            normalize_channel(rows[i], c * length, length)
    return True


def euclidean(rows: np.ndarray, count: int, length: int) -> np.ndarray:
    """From each of the first rows of a stack to each of the others."""
    others = len(rows) - count
    columns, out = np.zeros((length, padded(others))), np.empty((count, padded(others)))
    columns[:, :others] = rows[count:, :length].T
    _euclidean(rows, columns, out)
    return np.sqrt(out[:, :others])


@kernel
def _euclidean(rows: Array, columns: Array, out: Array) -> None:
    """It adds in the order of the tiled kernel, so that both give the same bits."""
    for i in range(len(out)):
        for j in range(0, out.shape[1], GROUP):
            squares = spread(0.0, GROUP)
            for t in range(len(columns)):
                squares = add_square(squares, load(columns[t], j, GROUP), rows[i], t)
            store(out[i], j, squares)


@kernel
def normalized_windows(samples: Array, length: int, out: Array) -> None:
    """A row for each, padded past its length. The samples end in GROUP more."""
    for i in range(len(out)):
        for t in range(0, length + 1, GROUP):
            store(out[i], t, load(samples, i + t, GROUP))
        normalize_channel(out[i], 0, length)


@kernel
def nearest(queries: Array, series: Array, ids: Array, distances: Array, found: Array) -> None:
    """Fill each query's row of neighbours, nearest first and then by id."""
    last = distances.shape[1] - 1
    for query in range(len(queries)):
        own, numbers = distances[query], found[query]
        for place in range(last + 1):
            own[place], numbers[place] = math.inf, -1
        for row in range(len(series)):
            apart, place = distance(queries[query], series[row]), last
            if is_after(own[last], numbers[last], apart, ids[row]):
                while place and is_after(own[place - 1], numbers[place - 1], apart, ids[row]):
                    own[place], numbers[place] = own[place - 1], numbers[place - 1]
                    place -= 1
                own[place], numbers[place] = apart, ids[row]


@kernel
def pick_spaced(distances: Array, spacing: int, bar: float, picked: Array, starts: Array) -> None:
    """The least distances under the bar that are so far apart, as `claims.spaced` chooses. It overwrites them."""
    for place in range(len(picked)):
        least, start = bar, -1
        for i in range(len(distances)):
            if distances[i] < least:
                least, start = distances[i], i
        picked[place], starts[place] = least if start >= 0 else math.inf, start
        for i in range(max(start - spacing + 1, 0), min(start + spacing, len(distances)) if start >= 0 else 0):
            distances[i] = math.inf
