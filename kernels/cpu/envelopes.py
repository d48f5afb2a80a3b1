"""Envelopes, and the bounds that compare series with them. Lanes run along time."""

import math
from functools import cache
from typing import Any

import numpy as np

from ..layout import Array
from ..lists import GROUP
from ..pairs import IMPROVED, KEOGH, Collection, Envelope, Envelopes
from .jit import helper, kernel
from .simd import Vector, aligned_empty, fma, load, load_first, maximum, minimum, spread, store, total, where


def envelope(series: Collection, least: int, most: int, length: int) -> Envelope:
    shape, dtype = (len(series.starts), series.channels, length), series.values.dtype
    size, room = math.prod(shape), length + most - least + 2 * GROUP
    lower, upper, lows, highs = (aligned_empty((n,), dtype) for n in (size + GROUP, size + GROUP, room, room))
    _envelope(series, least, most, length, lows, highs, lower, upper, dtype.type(math.inf))
    return Envelope(lower[:size].reshape(shape), upper[:size].reshape(shape))


@kernel
def _envelope(
    series: Collection, least: int, most: int, length: int, lows: Array, highs: Array, lower: Array, upper: Array,
    inf: float,
) -> None:  # fmt: skip
    """Each pass doubles the samples that a place covers. Whole vectors are stored, so the outputs have padding."""
    width = most - least + 1
    for row in range(len(series.starts) * series.channels):
        number, c = divmod(row, series.channels)
        own = series.lengths[number]
        for i in range(0, -least, GROUP):
            store(lows, i, spread(inf, GROUP))
            store(highs, i, spread(-inf, GROUP))
        for i in range(0, length + most, GROUP):
            place = series.starts[number] + c * own + i
            store(lows, i - least, load_first(series.values, place, own - i, inf, GROUP))
            store(highs, i - least, load_first(series.values, place, own - i, -inf, GROUP))
        covered = 1
        while 2 * covered < width:
            for i in range(0, length + width - 2 * covered, GROUP):
                store(lows, i, minimum(load(lows, i, GROUP), load(lows, i + covered, GROUP)))
                store(highs, i, maximum(load(highs, i, GROUP), load(highs, i + covered, GROUP)))
            covered *= 2
        for i in range(0, length, GROUP):
            store(lower, row * length + i, minimum(load(lows, i, GROUP), load(lows, i + width - covered, GROUP)))
            store(upper, row * length + i, maximum(load(highs, i, GROUP), load(highs, i + width - covered, GROUP)))


def bound_totals(
    bound: int, epsilon: float, rows: Collection, columns: Collection, envelopes: Envelopes, pairs: np.ndarray
) -> np.ndarray:
    out = np.empty(len(pairs), columns.values.dtype)
    _bounds(bound, out.dtype.type)(rows, columns, envelopes, pairs, out.dtype.type(epsilon), out)
    return out


@helper
def _beyond(values: Vector, lower: Vector, upper: Vector) -> Vector:
    return values - minimum(maximum(values, lower), upper)


@cache
def _bounds(bound: int, real: Any) -> Any:
    zero, inf = real(0), real(math.inf)

    @helper
    def part(array: Array, index: int, left: int, fill: float) -> Vector:
        return load(array, index, GROUP) if left >= GROUP else load_first(array, index, left, fill, GROUP)

    @helper
    def outside(columns: Collection, column: int, around: Envelope, row: int, c: int, j: int, fill: float) -> Vector:
        """How far samples of a column are from a row's envelope; `fill` past its end."""
        length, place = columns.lengths[column], (row * columns.channels + c) * around.lower.shape[2] + j
        values = part(columns.values, columns.starts[column] + c * length + j, length - j, fill)
        return _beyond(values, part(around.lower, place, length - j, zero), part(around.upper, place, length - j, zero))

    @helper
    def keogh(columns: Collection, column: int, around: Envelope, row: int) -> Vector:
        squares = spread(zero, GROUP)
        for c in range(columns.channels):
            for j in range(0, columns.lengths[column], GROUP):
                gap = outside(columns, column, around, row, c, j, zero)
                squares = fma(gap, gap, squares)
        return squares

    @helper
    def improved(rows: Collection, row: int, column: int, envelopes: Envelopes, squares: Vector) -> float:
        length, around, inner, turned = rows.lengths[row], envelopes.of_columns, envelopes.inner, spread(zero, GROUP)
        for c in range(rows.channels):
            start = rows.starts[row] + c * length
            mine = (row * rows.channels + c) * inner.lower.shape[2]
            theirs = (column * rows.channels + c) * around.lower.shape[2]
            for i in range(0, length, GROUP):
                values, left = part(rows.values, start + i, length - i, zero), length - i
                lower, upper = part(around.lower, theirs + i, left, zero), part(around.upper, theirs + i, left, zero)
                gap = _beyond(values, lower, upper)
                turned = fma(gap, gap, turned)
                lower = minimum(lower, part(inner.lower, mine + i, left, zero))
                gap = _beyond(values, lower, maximum(upper, part(inner.upper, mine + i, left, zero)))
                squares = fma(gap, gap, squares)
        return max(total(squares), total(turned))

    @helper
    def reachable(columns: Collection, column: int, around: Envelope, row: int, epsilon: float) -> float:
        counts = spread(zero, GROUP)
        for j in range(0, columns.lengths[column], GROUP):
            widest = spread(zero, GROUP)
            for c in range(columns.channels):
                gap = outside(columns, column, around, row, c, j, inf)
                widest = maximum(maximum(gap, gap * -1), widest)
            counts = where(widest <= epsilon, counts - 1, counts)
        return total(counts)

    def totals(
        rows: Collection, columns: Collection, envelopes: Envelopes, pairs: Array, epsilon: float, out: Array
    ) -> None:
        for n in range(len(pairs)):
            row, column = np.int64(pairs[n, 0]), np.int64(pairs[n, 1])
            if bound == KEOGH:
                out[n] = total(keogh(columns, column, envelopes.of_rows, row))
            elif bound == IMPROVED:
                out[n] = improved(rows, row, column, envelopes, keogh(columns, column, envelopes.of_rows, row))
            else:
                out[n] = reachable(columns, column, envelopes.of_rows, row, epsilon)

    totals.__qualname__ = f"bound_totals_{bound}_{np.dtype(real)}"
    return kernel(totals)
