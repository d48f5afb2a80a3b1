"""The one traversal of a band, for each measure of kernels/pairs.py. Each lane holds another pair.

Series are *lined up*: sample i of channel c is the vector at (i * channels + c) * lanes. Four rows of the table
advance together, so that a cell's wait for its left neighbour is hidden and the row above is loaded once for four.
"""

import math
from functools import cache
from typing import Any, NamedTuple

from ..layout import Array
from ..pairs import LCSS, RANGES
from .jit import helper, subroutine
from .simd import Vector, absolute, at, fma, load, maximum, minimum, spread, store, where

ROWS = 4
Reach = tuple[int, int]  # the least and the greatest j - i


class Table(NamedTuple):
    own: Array  # the series of the rows
    other: Array
    above: Array  # a vector for each column, and one before the first
    fence: Array  # a vector for each diagonal of the widest band, and ROWS more on each side
    channels: int
    epsilon: Any
    halted: Array


class Traversal(NamedTuple):
    set_fence: Any
    walk: Any


def room(a: int, b: int, channels: int) -> tuple[int, ...]:
    """The vectors in each array of a `Table`."""
    return a * channels, b * channels, b + 1, a + b + 2 * ROWS


@helper
def clipped(least: int, most: int, a: int, b: int) -> Reach:
    return max(least, 1 - a), min(most, b - 1)


@helper
def pair_reach(band: int, a: int, b: int) -> Reach:
    return clipped(-band - max(a - b, 0), band + max(b - a, 0), a, b)


@cache
def traversal(kind: int, real: Any, lanes: int, one_channel: bool) -> Traversal:
    outside, unfenced, zero = real(0 if kind == LCSS else math.inf), real(-math.inf), real(0)
    parts = 2 if kind == RANGES else 1

    @helper
    def apart(table: Table, mine: int, theirs: int) -> Vector:
        own, other = load(table.own, mine * lanes, lanes), load(table.other, theirs * lanes, lanes)
        if kind != RANGES:
            return other - own
        over = other - load(table.own, (mine + 1) * lanes, lanes)
        return maximum(maximum(over, own - load(table.other, (theirs + 1) * lanes, lanes)), zero)

    @helper
    def cell(table: Table, i: int, j: int, up: Vector, left: Vector, diagonal: Vector) -> Vector:
        channels = parts if one_channel else table.channels
        gap = apart(table, i * channels, j * channels)
        if kind == LCSS:
            widest = absolute(gap)
            for c in range(1, channels):
                widest = maximum(absolute(apart(table, i * channels + c, j * channels + c)), widest)
            return minimum(minimum(where(widest <= table.epsilon, diagonal - 1, diagonal), left), up)
        best = minimum(minimum(diagonal, left), up)
        if one_channel:
            return fma(gap, gap, best)
        squares = gap * gap
        for c in range(parts, channels, parts):
            gap = apart(table, i * channels + c, j * channels + c)
            squares = fma(gap, gap, squares)
        return squares + best

    @helper
    def set_fence(fence: Array, widest: Reach, narrowest: Reach) -> None:
        """It lifts a cell to `outside` where it is not -inf, which for now is only in every lane's band."""
        for post in range(widest[1] - widest[0] + 2 * ROWS):
            inside = narrowest[0] <= post - ROWS + widest[0] <= narrowest[1]
            store(fence, post * lanes, spread(unfenced if inside else outside, lanes))

    @subroutine
    def walk(table: Table, a: int, b: int, widest: Reach, narrowest: Reach) -> None:
        """Leave the last row of each lane's table in `above`, from place 1 on. Only its band is meaningful."""
        above, fence = table.above, table.fence
        for j in range(b + 1):
            store(above, j * lanes, spread(outside, lanes))
        for i in range(0, a, ROWS):
            if at(table.halted, 0):
                return
            start, stop = max(i + widest[0], 0), min(i + ROWS + widest[1], b)
            last = a - 1 - i  # rows after this one hand on what is above them
            free_start = i + ROWS - 1 + narrowest[0]
            free_stop = min(i + narrowest[1] + 1, stop) if last >= ROWS - 1 else 0
            p = q = r = s = spread(outside, lanes)
            corner = load(above, start * lanes, lanes) if i else spread(zero, lanes)
            j = start
            while j < stop:
                if free_start <= j < free_stop:  # inside the band for every row and lane
                    for column in range(j, free_stop):
                        up = load(above, (column + 1) * lanes, lanes)
                        new_p = cell(table, i, column, up, p, corner)
                        new_q = cell(table, i + 1, column, new_p, q, p)
                        new_r = cell(table, i + 2, column, new_q, r, q)
                        s = cell(table, i + 3, column, new_r, s, r)
                        corner, p, q, r = up, new_p, new_q, new_r
                        store(above, (column + 1) * lanes, s)
                    j = free_stop
                    continue
                up, post = load(above, (j + 1) * lanes, lanes), (j - i - widest[0] + ROWS) * lanes
                new_p = new_q = new_r = new_s = maximum(cell(table, i, j, up, p, corner), load(fence, post, lanes))
                if last >= 1:
                    new_q = maximum(cell(table, i + 1, j, new_p, q, p), load(fence, post - lanes, lanes))
                    new_r = new_s = new_q
                if last >= 2:
                    new_r = new_s = maximum(cell(table, i + 2, j, new_q, r, q), load(fence, post - 2 * lanes, lanes))
                if last >= 3:
                    new_s = maximum(cell(table, i + 3, j, new_r, s, r), load(fence, post - 3 * lanes, lanes))
                corner, p, q, r, s = up, new_p, new_q, new_r, new_s
                store(above, (j + 1) * lanes, s)
                j += 1

    return Traversal(set_fence, walk)
