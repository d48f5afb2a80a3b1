"""A pair or a few, in float64: distances with the least delay, and a path in linear memory."""

import math
from functools import cache
from typing import Any

import numpy as np

from .. import halt
from ..layout import Array
from ..lists import GROUP, padded
from ..pairs import LCSS, Measure
from ..rounding import TINY
from .band import ROWS, Reach, Table, clipped, pair_reach, room, traversal
from .elastic import add_square
from .jit import helper, kernel
from .rows import normalize_channel
from .simd import load, spread, store

_DEEPEST = 64  # halvings of the rows


@helper
def _is_ordinary(values: Array) -> bool:
    """Whether they have no gap, and can safely be squared."""
    size = 0.0
    for value in values:
        size += abs(value)
    return TINY**0.5 < size < 1 / TINY


def stacked(x: np.ndarray, y: np.ndarray, normalize: bool) -> np.ndarray | None:
    """The rows of both in float64, padded with zeros. None unless each is ordinary."""
    (count, a), b = x.shape, y.shape[1]
    rows = np.zeros((count + len(y), padded(max(a, b) + 1)))
    rows[:count, :a], rows[count:, :b] = x, y
    return rows if _standardize(rows, count, a, b, normalize) else None


@kernel
def _standardize(rows: Array, count: int, a: int, b: int, normalize: bool) -> bool:
    for i in range(len(rows)):
        if not _is_ordinary(rows[i]):
            return False
        if normalize:
            normalize_channel(rows[i], 0, a if i < count else b)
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


def total(kind: int, epsilon: float, x: np.ndarray, y: np.ndarray, band: int, normalize: bool) -> float:
    """For one channel. NaN unless they are ordinary."""
    a, b = len(x), len(y)
    scratch = np.empty(2 * a + 3 * b + 2 * ROWS + GROUP)
    scratch[:a], scratch[a : a + b] = x, y
    return _total(kind)(scratch, a, b, band, epsilon, normalize, halt.flag.get())


@cache
def _total(kind: int) -> Any:
    set_fence, walk = traversal(kind, np.float64, 1, True)

    def single_total(
        scratch: Array, a: int, b: int, band: int, epsilon: float, normalize: bool, halted: Array
    ) -> float:
        if not _is_ordinary(scratch[: a + b]):
            return math.nan
        if normalize:
            normalize_channel(scratch, 0, a)
            normalize_channel(scratch, a, b)
        table = Table(scratch, scratch[a:], scratch[a + b :], scratch[a + 2 * b + 1 :], 1, epsilon, halted)
        reach = pair_reach(band, a, b)
        set_fence(table.fence, reach, reach)
        walk(table, a, b, reach, reach)
        return table.above[b]

    return kernel(single_total)


def path(measure: Measure, x: np.ndarray, y: np.ndarray, band: int) -> np.ndarray:
    """The cells (i, j) of a cheapest path, or for LCSS its matches. The series are shaped (time, channels)."""
    (a, channels), b = x.shape, len(y)
    fence = np.empty(room(a, b, channels)[-1])
    forward, backward = (
        Table(
            x[::step].flatten(), y[::step].flatten(), np.empty(b + 1), fence, channels, measure.epsilon, halt.flag.get()
        )
        for step in (1, -1)
    )
    cells, blocks = np.empty((a + b, 2), np.int64), np.empty((_DEEPEST, 4), np.int64)
    return cells[: _path(measure.kind, channels == 1)(forward, backward, a, b, band, blocks, cells)].copy()


@cache
def _path(kind: int, one_channel: bool) -> Any:
    set_fence, walk = traversal(kind, np.float64, 1, one_channel)

    @helper
    def last_row(table: Table, i: int, j: int, a: int, b: int, reach: Reach) -> None:
        """Walk the block of `a` by `b` cells from (i, j)."""
        own, other = table.own[i * table.channels :], table.other[j * table.channels :]
        inside = clipped(reach[0] + i - j, reach[1] + i - j, a, b)
        set_fence(table.fence, inside, inside)
        walk(
            Table(own, other, table.above, table.fence, table.channels, table.epsilon, table.halted),
            a,
            b,
            inside,
            inside,
        )

    def cheapest_path(forward: Table, backward: Table, a: int, b: int, band: int, blocks: Array, cells: Array) -> int:
        """Hirschberg's method: find where the path crosses the middle of a block, which leaves two blocks."""
        reach, waiting, count = pair_reach(band, a, b), 1, 0  # turning both series round leaves the band as it is
        before, after = forward.above, backward.above
        blocks[0, 0], blocks[0, 1], blocks[0, 2], blocks[0, 3] = 0, a, 0, b
        while waiting and not forward.halted[0]:
            waiting -= 1
            top, bottom, left, right = blocks[waiting, 0], blocks[waiting, 1], blocks[waiting, 2], blocks[waiting, 3]
            if left == right:
                continue
            middle = (top + bottom + 1) // 2
            last_row(forward, top, left, middle - top, right - left, reach)
            if middle == bottom:
                for j in range(left, right):
                    if kind != LCSS or before[j - left + 1] < before[j - left]:
                        cells[count, 0], cells[count, 1] = top, j
                        count += 1
                continue

            last_row(backward, a - bottom, b - right, bottom - middle, right - left, reach)
            straight = left + (right - left) * (middle - top) / (bottom - top)  # which settles ties
            best, split = (math.inf, math.inf), (left, left)
            for end in range(max(left, middle + reach[0]), min(right, middle + reach[1]) + 1):
                for down in range(1 if kind == LCSS or end == left or end == middle + reach[0] else 2):
                    cost = before[end - left] + after[right - end + down], abs(end - straight) + down
                    if cost < best:
                        best, split = cost, (end, end - down)
            for block in (middle, bottom, split[1], right), (top, middle, left, split[0]):
                blocks[waiting, 0], blocks[waiting, 1], blocks[waiting, 2], blocks[waiting, 3] = block
                waiting += 1
        return count

    return kernel(cheapest_path)
