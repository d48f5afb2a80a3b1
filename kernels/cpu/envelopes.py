"""Envelopes, and the bounds that compare series with them. Lanes run along time."""

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ..layout import Array
from ..lists import BLOCK, GROUP, padded
from ..pairs import IMPROVED, KEOGH, Collection, Envelope, Envelopes
from .jit import helper, kernel
from .simd import Vector, aligned_empty, fma, load, load_part, maximum, minimum, overwrite, spread, store, total, where


class _Work(NamedTuple):
    """For the envelopes over the samples from i + least to i + most, for each i below `length`."""

    least: int
    most: int
    length: int
    inf: Any
    lows: Array
    highs: Array
    lower: Array  # whole vectors are stored, so these have padding
    upper: Array

    @classmethod
    def empty(cls, least: int, most: int, length: int, values: int, dtype: np.dtype) -> "_Work":
        lows, highs = aligned_empty((2, padded(length + most - least + 2 * GROUP)), dtype)
        lower, upper = aligned_empty((2, padded(values + GROUP)), dtype)
        return cls(least, most, length, dtype.type(math.inf), lows, highs, lower, upper)


def envelope(series: Collection, least: int, most: int, length: int) -> Envelope:
    count, channels = len(series.starts), series.channels
    work = _Work.empty(least, most, length, count * channels * length, series.values.dtype)
    _envelopes(series, work)
    return Envelope._make(edge[: count * channels * length].reshape(count, channels, length) for edge in work[-2:])


@kernel
def _envelopes(series: Collection, work: _Work) -> None:
    for number in range(len(series.starts)):
        _enclose(series, number, work, number * series.channels * work.length)


@helper
def _enclose(series: Collection, number: int, work: _Work, place: int) -> None:
    """Each pass doubles the samples that a value covers."""
    least, most, length, inf, lows, highs, lower, upper = work
    width, own = most - least + 1, series.lengths[number]
    for c in range(series.channels):
        for i in range(0, length + width - 1, GROUP):
            first, stop, start = -least - i, own - least - i, series.starts[number] + c * own + least + i
            store(lows, i, load_part(series.values, start, first, stop, inf, GROUP))
            store(highs, i, load_part(series.values, start, first, stop, -inf, GROUP))
        covered, out = 1, place + c * length
        while 2 * covered < width:
            for i in range(0, length + width - 2 * covered, GROUP):
                overwrite(lows, i, minimum(load(lows, i, GROUP), load(lows, i + covered, GROUP)))
                overwrite(highs, i, maximum(load(highs, i, GROUP), load(highs, i + covered, GROUP)))
            covered *= 2
        for i in range(0, length, GROUP):
            store(lower, out + i, minimum(load(lows, i, GROUP), load(lows, i + width - covered, GROUP)))
            store(upper, out + i, maximum(load(highs, i, GROUP), load(highs, i + width - covered, GROUP)))


def bound_totals(
    bound: int, epsilon: float, rows: Collection, columns: Collection, envelopes: Envelopes, pairs: np.ndarray
) -> np.ndarray:
    out = np.empty(len(pairs), columns.values.dtype)
    length = envelopes.inner.lower.shape[2]
    work = _Work.empty(*envelopes.reach, length, BLOCK * padded(columns.channels * length + GROUP), out.dtype)
    _bounds(bound, out.dtype.type)(
        rows, columns, envelopes, pairs, out.dtype.type(epsilon), work, np.full(BLOCK, -1), out
    )
    return out


@helper
def _beyond(values: Vector, lower: Vector, upper: Vector) -> Vector:
    return values - minimum(maximum(values, lower), upper)


@cache
def _bounds(bound: int, real: Any) -> Any:
    zero, inf = real(0), real(math.inf)

    @helper
    def last(array: Array, index: int, left: int, fill: float) -> Vector:
        return load_part(array, index, 0, left, fill, GROUP)

    @helper
    def outside(columns: Collection, column: int, around: Envelope, row: int, c: int, j: int, fill: float) -> Vector:
        """How far samples of a column are from a row's envelope; `fill` past its end."""
        length, place = columns.lengths[column], (row * columns.channels + c) * around.lower.shape[2] + j
        start, left = columns.starts[column] + c * length + j, length - j
        if left >= GROUP:
            lower, upper = load(around.lower, place, GROUP), load(around.upper, place, GROUP)
            return _beyond(load(columns.values, start, GROUP), lower, upper)
        lower, upper = last(around.lower, place, left, zero), last(around.upper, place, left, zero)
        return _beyond(last(columns.values, start, left, fill), lower, upper)

    @helper
    def keogh(columns: Collection, column: int, around: Envelope, row: int) -> Vector:
        squares = spread(zero, GROUP)
        for c in range(columns.channels):
            for j in range(0, columns.lengths[column], GROUP):
                gap = outside(columns, column, around, row, c, j, zero)
                squares = fma(gap, gap, squares)
        return squares

    @helper
    def improved(rows: Collection, row: int, inner: Envelope, around: _Work, place: int, squares: Vector) -> float:
        length, turned = rows.lengths[row], spread(zero, GROUP)
        for c in range(rows.channels):
            start = rows.starts[row] + c * length
            mine, theirs = (row * rows.channels + c) * around.length, place + c * around.length
            for i in range(0, length, GROUP):
                values, left = last(rows.values, start + i, length - i, zero), length - i
                lower, upper = last(around.lower, theirs + i, left, zero), last(around.upper, theirs + i, left, zero)
                gap = _beyond(values, lower, upper)
                turned = fma(gap, gap, turned)
                lower = minimum(lower, last(inner.lower, mine + i, left, zero))
                gap = _beyond(values, lower, maximum(upper, last(inner.upper, mine + i, left, zero)))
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
        rows: Collection, columns: Collection, envelopes: Envelopes, pairs: Array, epsilon: float, work: _Work,
        held: Array, out: Array,
    ) -> None:  # fmt: skip
        """The envelopes of a block of columns stay in the cache, and `held` says whose they are."""
        for n in range(len(pairs)):
            row, column = np.int64(pairs[n, 0]), np.int64(pairs[n, 1])
            if bound == KEOGH:
                out[n] = total(keogh(columns, column, envelopes.of_rows, row))
            elif bound == IMPROVED:
                slot = column % BLOCK if len(rows.starts) > 1 else 0
                place = slot * (len(work.lower) // BLOCK // GROUP * GROUP)
                if held[slot] != column:
                    held[slot] = column
                    _enclose(columns, column, work, place)
                squares = keogh(columns, column, envelopes.of_rows, row)
                out[n] = improved(rows, row, envelopes.inner, work, place, squares)
            else:
                out[n] = reachable(columns, column, envelopes.of_rows, row, epsilon)

    return kernel(totals)
