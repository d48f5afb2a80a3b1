"""One pair, in float64: its distance with the least delay, and its path in linear memory."""

import math
from functools import cache
from typing import Any

import numpy as np

from .. import halt
from ..layout import Array
from ..lists import GROUP
from ..pairs import LCSS, Measure
from .band import ROWS, Reach, Table, clipped, pair_reach, room, traversal
from .direct import is_ordinary
from .jit import helper, kernel
from .rows import normalize_channel

_DEEPEST = 64  # halvings of the rows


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
        if not is_ordinary(scratch[: a + b]):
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


def path(measure: Measure, x: np.ndarray, y: np.ndarray, band: int) -> tuple[np.ndarray, float]:
    """The cells (i, j) of a cheapest path, or for LCSS its matches, and their total. Series are (time, channels)."""
    (a, channels), b = x.shape, len(y)
    values = np.concatenate([x, y, x[::-1], y[::-1]], None)
    scratch, cells = np.empty(2 * b + 2 + room(a, b, channels)[-1]), np.empty((a + b, 2), np.int64)
    compiled = _path(measure.kind, channels == 1)
    blocks = np.empty((_DEEPEST, 4), np.int64)
    count, found = compiled(values, a, b, channels, band, measure.epsilon, halt.flag.get(), scratch, blocks, cells)
    return cells[:count].copy(), found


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

    @helper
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

    def single_path(
        values: Array, a: int, b: int, channels: int, band: int, epsilon: float, halted: Array, scratch: Array,
        blocks: Array, cells: Array,
    ) -> tuple[int, float]:  # fmt: skip
        x, y, turned, fence = values, values[a * channels :], values[(a + b) * channels :], scratch[2 * b + 2 :]
        forward = Table(x, y, scratch, fence, channels, epsilon, halted)
        backward = Table(turned, turned[a * channels :], scratch[b + 1 :], fence, channels, epsilon, halted)
        count, squares = cheapest_path(forward, backward, a, b, band, blocks, cells), 0.0
        for cell in range(count if kind != LCSS else 0):
            for c in range(channels):
                squares += (x[cells[cell, 0] * channels + c] - y[cells[cell, 1] * channels + c]) ** 2
        return count, -count if kind == LCSS else squares

    return kernel(single_path)
