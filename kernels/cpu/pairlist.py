"""Lists of pairs: making one from the means of segments, and thinning it."""

import numpy as np

from ..layout import Array
from ..lists import BLOCK
from ..pairs import Corridor, Means, SlidingMeans
from .jit import helper, kernel
from .simd import at, bits, fma, load, load_part, lowest_bit, maximum, minimum, spread

_WINDOWS = 32  # that are screened together
_BETWEEN_LOOKS = 4  # segments, after which a block may be dropped


def screen_means(means: Means | SlidingMeans, corridor: Corridor, limits: np.ndarray) -> np.ndarray:
    pairs = np.empty((len(limits) * means.series, 2), np.int32)  # pages are only taken when written
    return pairs[: (_screen_series if isinstance(means, Means) else _screen_windows)(means, corridor, limits, pairs)]


@helper
def _append(pairs: Array, count: int, query: int, first: int, passing: int, left: int) -> int:
    if left < 64:
        passing &= (1 << left) - 1
    while passing:
        pairs[np.uint64(count), 0], pairs[np.uint64(count), 1] = query, first + lowest_bit(passing)
        passing, count = passing & (passing - 1), count + 1
    return count


@kernel
def _screen_series(means: Means, corridor: Corridor, limits: Array, pairs: Array) -> int:
    count, features = 0, corridor.order.shape[1]
    for first in range(0, means.series, BLOCK):
        for query, limit in enumerate(limits):
            lower, upper, order = corridor.lower[query], corridor.upper[query], corridor.order[query]
            squares = spread(np.float32(0), BLOCK)
            for f in range(features):
                values = load(means.blocks, first * features + at(order, f) * BLOCK, BLOCK)
                gap = values - minimum(maximum(values, at(lower, f)), at(upper, f))
                squares = fma(gap, gap, squares)
                if f % _BETWEEN_LOOKS == _BETWEEN_LOOKS - 1 and not bits(squares <= limit):
                    break
            count = _append(pairs, count, query, first, bits(squares <= limit), means.series - first)
    return count


@kernel
def _screen_windows(means: SlidingMeans, corridor: Corridor, limits: Array, pairs: Array) -> int:
    (channels, windows), count = means.levels.shape, 0
    segments = corridor.order.shape[1] // channels
    for first in range(0, windows, _WINDOWS):
        for query, limit in enumerate(limits):
            squares, doubtful, left = spread(0.0, _WINDOWS), 0, windows - first
            for c in range(channels):
                levels = load_part(means.levels, c * windows + first, 0, left, 0.0, _WINDOWS)
                gains = load_part(means.gains, c * windows + first, 0, left, 0.0, _WINDOWS)
                squares, doubtful = fma(levels, 0.0, squares), doubtful | bits(gains < 0)
                start = c * (means.sums.shape[1] - segments * means.size) + first
                for f in range((query * channels + c) * segments, (query * channels + c + 1) * segments):
                    sums = load_part(means.sums, start + at(corridor.order, f) * means.size, 0, left, 0.0, _WINDOWS)
                    values = (sums - levels) * gains
                    gap = values - minimum(maximum(values, at(corridor.lower, f)), at(corridor.upper, f))
                    squares = fma(gap, gap, squares)
                    if f % _BETWEEN_LOOKS == _BETWEEN_LOOKS - 1 and not bits(squares <= limit):
                        break
            count = _append(pairs, count, query, first, bits(squares <= limit) | doubtful, left)
    return count


@kernel
def keep(pairs: Array, totals: Array, limits: Array) -> int:
    """Move the pairs that are within their row's limit to the front, and count them."""
    count = 0
    for n in range(len(pairs)):
        row, column = pairs[n, 0], pairs[n, 1]
        pairs[np.uint64(count), 0], pairs[np.uint64(count), 1] = row, column
        count += totals[n] <= at(limits, row)
    return count


@kernel
def renumber(pairs: Array, numbers: Array, used: Array) -> int:
    """Number the columns that are in use from 0, list their old numbers, and count them. `numbers` starts as zeros."""
    for n in range(len(pairs)):
        numbers[np.uint32(pairs[n, 1])] = 1
    count = 0
    for column in range(len(numbers)):
        used[np.uint64(count)], present, numbers[column] = column, numbers[column], count
        count += present
    for n in range(len(pairs)):
        pairs[n, 1] = at(numbers, pairs[n, 1])
    return count
