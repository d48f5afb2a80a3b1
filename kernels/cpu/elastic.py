"""The totals of many pairs: of a matrix, or of a list. They are taken in groups, with a pair in each lane."""

import math
from functools import cache
from typing import Any

import numpy as np

from .. import halt
from ..layout import Array
from ..pairs import EUCLIDEAN, RANGES, Collection, Measure
from .band import ROWS, Reach, Table, pair_reach, room, traversal
from .jit import has_wide_vectors, helper, kernel
from .simd import Vector, aligned_empty, at, fma, load, spread, store, transpose

_REGISTER = 64 if has_wide_vectors() else 32  # bytes; a group fills two


def matrix_totals(
    measure: Measure, rows: Collection, columns: Collection, row_span: range, span: range, longest: tuple[int, int]
) -> np.ndarray:
    out = np.empty((len(row_span), len(span)), columns.values.dtype)
    compiled, table, group = _set_up(measure, columns, longest, listed=False)
    compiled(rows, columns, row_span.start, span.start, table, group, out)
    return out


def listed_totals(
    measure: Measure, rows: Collection, columns: Collection, pairs: np.ndarray, longest: tuple[int, int]
) -> np.ndarray:
    out = np.empty(len(pairs), columns.values.dtype)
    compiled, table, group = _set_up(measure, columns, longest, listed=True)
    if rows.lengths.min(initial=longest[0]) == longest[0]:
        compiled(rows, columns, pairs, table, group, out)
    else:
        order, ordered = rows.lengths[pairs[:, 0]].argsort(), np.empty_like(out)
        compiled(rows, columns, pairs[order], table, group, ordered)
        out[order] = ordered
    return out


def _set_up(measure: Measure, columns: Collection, longest: tuple[int, int], listed: bool) -> tuple[Any, Table, Array]:
    dtype, channels = columns.values.dtype, columns.channels
    lanes = 2 * _REGISTER // dtype.itemsize
    sizes = (0, longest[1] * channels, 1, 0) if measure.kind == EUCLIDEAN else room(*longest, channels)
    scratch, arrays = aligned_empty((sum(sizes) * lanes,), dtype), []
    for size in sizes:
        arrays.append(scratch[: size * lanes])
        scratch = scratch[size * lanes :]
    one_channel = channels == (2 if measure.kind == RANGES else 1)
    compiled = _compiled(measure.kind, dtype.type, lanes, one_channel)[listed]
    return (
        compiled,
        Table._make([*arrays, channels, dtype.type(measure.epsilon), halt.flag.get()]),
        np.empty((3, lanes), np.int64),
    )


@helper
def add_square(totals: Vector, other: Vector, values: Array, place: int) -> Vector:
    """One row at a time: the sixteen registers of AVX2 cannot hold the differences of four."""
    apart = other - at(values, place)
    return fma(apart, apart, totals)


@cache
def _compiled(kind: int, real: Any, lanes: int, one_channel: bool) -> tuple[Any, Any]:
    """A `group` holds each lane's row, its column, and a spare number. Idle lanes repeat the last pair."""
    set_fence, walk = traversal(kind, real, lanes, one_channel)
    zero, side = real(0), lanes // 2

    @helper
    def line_up(series: Collection, numbers: Array, offsets: Array, out: Array) -> int:
        """Returns the longest length. Shorter series end in zeros."""
        channels, shortest, longest, same = series.channels, series.lengths[numbers[0]], 0, True
        for number in numbers:
            shortest, longest = min(shortest, series.lengths[number]), max(longest, series.lengths[number])
            same &= number == numbers[0]
        for c in range(channels):
            for lane, number in enumerate(numbers):
                offsets[lane] = series.starts[number] + c * series.lengths[number]
            if same:
                for i in range(longest):
                    store(out, (i * channels + c) * lanes, spread(at(series.values, offsets[0] + i), lanes))
                continue
            for half in 0, side:
                for i in range(0, shortest if shortest >= side else 0, side):
                    first = min(i, shortest - side)
                    place = (first * channels + c) * lanes + half
                    transpose(series.values, offsets[half:], first, out, place, channels * lanes, side)
            for lane, number in enumerate(numbers):
                for i in range(shortest if shortest >= side else 0, longest):
                    value = at(series.values, offsets[lane] + i) if i < series.lengths[number] else zero
                    out[np.uint64((i * channels + c) * lanes + lane)] = value
        return longest

    @helper
    def lane_reach(rows: Collection, columns: Collection, group: Array, lane: int) -> Reach:
        row, column = group[0, lane], group[1, lane]
        return pair_reach(max(rows.bands[row], columns.bands[column]), rows.lengths[row], columns.lengths[column])

    @helper
    def fence_in(rows: Collection, columns: Collection, group: Array, fence: Array) -> tuple[Reach, Reach]:
        widest = narrowest = lane_reach(rows, columns, group, 0)
        for lane in range(lanes):
            least, most = lane_reach(rows, columns, group, lane)
            widest = min(widest[0], least), max(widest[1], most)
            narrowest = max(narrowest[0], least), min(narrowest[1], most)
        set_fence(fence, widest, narrowest)
        for lane in range(lanes if widest != narrowest else 0):
            least, most = lane_reach(rows, columns, group, lane)
            for offset in range(least, narrowest[0]):
                fence[(offset - widest[0] + ROWS) * lanes + lane] = -math.inf
            for offset in range(narrowest[1] + 1, most + 1):
                fence[(offset - widest[0] + ROWS) * lanes + lane] = -math.inf
        return widest, narrowest

    @helper
    def read_off(columns: Collection, group: Array, above: Array, out: Array) -> None:
        for lane in range(len(out)):
            out[lane] = at(above, at(columns.lengths, group[1, lane]) * lanes + lane)

    @helper
    def euclidean(rows: Collection, first_row: int, table: Table, out: Array) -> None:
        values, last = rows.values, first_row + len(out) - 1
        for place in range(0, len(out), 4):
            row, length = first_row + place, rows.lengths[first_row]
            p, q = rows.starts[row], rows.starts[min(row + 1, last)]
            r, s = rows.starts[min(row + 2, last)], rows.starts[min(row + 3, last)]
            to_p = to_q = to_r = to_s = spread(zero, lanes)
            for c in range(rows.channels):
                for i in range(length):
                    other, own = load(table.other, (i * rows.channels + c) * lanes, lanes), c * length + i
                    to_p = add_square(to_p, other, values, p + own)
                    to_q = add_square(to_q, other, values, q + own)
                    to_r = add_square(to_r, other, values, r + own)
                    to_s = add_square(to_s, other, values, s + own)
            for step, totals in enumerate((to_p, to_q, to_r, to_s)):
                store(table.above, 0, totals)
                for lane in range(out.shape[1] if row + step <= last else 0):
                    out[place + step, lane] = table.above[lane]

    def matrix(
        rows: Collection, columns: Collection, first_row: int, first: int, table: Table, group: Array, out: Array
    ) -> None:
        for start in range(0, out.shape[1], lanes):
            part = out[:, start : start + lanes]
            for lane in range(lanes):
                group[1, lane] = first + start + min(lane, part.shape[1] - 1)
            b = line_up(columns, group[1], group[2], table.other)
            if kind == EUCLIDEAN:
                euclidean(rows, first_row, table, part)
                continue
            fenced_for, widest, narrowest = 0, (0, 0), (0, 0)
            for place in range(len(part)):
                for lane in range(lanes):
                    group[0, lane] = first_row + place
                a = line_up(rows, group[0], group[2], table.own)
                if a != fenced_for:  # a band follows from the length
                    fenced_for, (widest, narrowest) = a, fence_in(rows, columns, group, table.fence)
                walk(table, a, b, widest, narrowest)
                read_off(columns, group, table.above, part[place])

    def listed(rows: Collection, columns: Collection, pairs: Array, table: Table, group: Array, out: Array) -> None:
        first = 0
        while first < len(pairs):
            a, count = rows.lengths[pairs[first, 0]], 0
            for lane in range(lanes):  # the rows of a group must have one length
                count += count == lane and first + lane < len(pairs) and rows.lengths[pairs[first + lane, 0]] == a
                group[0, lane], group[1, lane] = pairs[first + count - 1, 0], pairs[first + count - 1, 1]
            line_up(rows, group[0], group[2], table.own)
            b = line_up(columns, group[1], group[2], table.other)
            widest, narrowest = fence_in(rows, columns, group, table.fence)
            walk(table, a, b, widest, narrowest)
            read_off(columns, group, table.above, out[first : first + count])
            first += count

    return kernel(matrix), kernel(listed)
