"""Reading raw series: checksums, normalising, and direct float64 distances.

A *row* here is a float64 scratch array of `Rows.width` + GROUP numbers, zero past the series.
"""

import math
from typing import Any

import numpy as np

from ..layout import Array
from ..lists import GROUP, Rows
from ..rounding import LARGEST_VALUE, RESCUE, TINY
from .jit import helper, kernel
from .simd import (
    absolute,
    aligned_empty,
    array_at,
    at,
    convert,
    first_lanes,
    fma,
    largest,
    load,
    maximum,
    prefetch,
    spread,
    store,
    total,
    where,
)


def scratch_row(rows: Rows) -> np.ndarray:
    row = aligned_empty((rows.width + GROUP,), np.float64)
    row.fill(0)
    return row


@helper
def _item_bytes(rows: Rows) -> int:
    return (4, 8, 2)[rows.kind]


@helper
def _widen(source: Array, row: Array) -> None:
    whole = len(source) // GROUP * GROUP
    for i in range(0, whole, GROUP):
        store(row, i, convert(load(source, i, GROUP), np.float64))
    for i in range(whole, len(source)):
        row[i] = source[i]


@helper
def read(rows: Rows, position: int, row: Array) -> None:
    count = rows.channels * rows.length
    start = np.int64(rows.data.ctypes.data) + position * count * _item_bytes(rows)
    if rows.kind == 0:
        _widen(array_at(start, count, np.float32), row)
    elif rows.kind == 1:
        _widen(array_at(start, count, np.float64), row)
    else:
        _widen(array_at(start, count, np.int16), row)


@helper
def read_ahead(rows: Rows, position: int) -> None:
    size = rows.channels * rows.length * _item_bytes(rows)
    for offset in range(0, min(size, 1024) + 63, 64):  # the CPU follows on by itself
        prefetch(rows.data, position * size + offset)


@helper
def checksum(rows: Rows, row: Array) -> np.uint64:
    """Of a row that was just read. This is part of the stored format."""
    half, mixed, key = np.uint64(32), np.uint64(0), np.uint64(0)
    for i in range(rows.channels * rows.length):
        # Each value is scrambled together with its position, so that changes to several cancel only by chance.
        key += np.uint64(0x9E3779B97F4A7C15)
        word = np.float64(at(row, i)).view(np.uint64) + key
        word = (word ^ word >> half) * np.uint64(0xBF58476D1CE4E5B9)
        mixed += word ^ word >> half
    return (mixed ^ mixed >> half) & np.uint64(0xFFFFFFFF)


@helper
def _safe_scale(peak: float) -> float:
    return RESCUE if peak < TINY else 1 / RESCUE if peak > 1 / TINY else 1.0


@helper
def normalize_channel(row: Array, start: int, length: int) -> None:
    """Its first sample is subtracted first, so that a large level costs no digits."""
    first, whole = at(row, start), start + length // GROUP * GROUP
    inside = first_lanes(length % GROUP, GROUP)
    last = load(row, whole, GROUP)
    sums = rest = where(inside, last - first, 0.0)
    peaks = absolute(rest)
    for i in range(start, whole, GROUP):
        apart = load(row, i, GROUP) - first
        sums += apart
        peaks = maximum(absolute(apart), peaks)
    scale = _safe_scale(largest(peaks))
    below = -total(sums) * scale / length

    rest = where(inside, fma(rest, scale, below), 0.0)
    squares = rest * rest
    for i in range(start, whole, GROUP):
        centred = fma(load(row, i, GROUP) - first, scale, below)
        squares = fma(centred, centred, squares)
        store(row, i, centred)
    norm = total(squares)
    factor = 0.0 if norm == 0 else math.sqrt(length / norm)
    for i in range(start, whole, GROUP):
        store(row, i, load(row, i, GROUP) * factor)
    store(row, whole, where(inside, rest * factor, last))


@helper
def normalize(rows: Rows, row: Array) -> None:
    if rows.normalize:
        for first in range(2):  # a channel's last store overlaps the next one, whose loads would wait for it
            for channel in range(first, rows.channels, 2):
                normalize_channel(row, channel * rows.length, rows.length)


@helper
def squared_distance(a: Array, b: Array, scale: float) -> float:
    """Over the length of b."""
    squares = spread(0.0, GROUP)
    for i in range(0, len(b), GROUP):
        apart = (load(a, i, GROUP) - load(b, i, GROUP)) * scale
        squares = fma(apart, apart, squares)
    return total(squares)


@helper
def distance(a: Array, b: Array) -> float:
    found = math.sqrt(squared_distance(a, b, 1.0))
    scale = _safe_scale(found)
    return found if scale == 1 else math.sqrt(squared_distance(a, b, scale)) / scale


@helper
def _flaw(row: Array) -> float:
    """NaN if the row has a gap, or else inf if it has a value that is too large, or else 0."""
    peaks = zeros = spread(0.0, GROUP)
    for i in range(0, len(row), GROUP):
        values = load(row, i, GROUP)
        zeros += values - values
        peaks = maximum(absolute(values), peaks)
    return total(zeros) + (math.inf if largest(peaks) > LARGEST_VALUE else 0.0)


@helper
def _alone(rows: Rows, position: int) -> Rows:
    """One series, of whatever length, as the first of its own rows."""
    start, length = position * rows.length, rows.length
    if len(rows.starts):
        start, length = rows.starts[position], rows.starts[position + 1] - rows.starts[position]
    data = rows.data[start * rows.channels * _item_bytes(rows) :]
    return Rows(data, rows.kind, rows.channels, length, rows.normalize, rows.checksums, rows.starts)


@kernel
def _checksums(rows: Rows, positions: Array, row: Array, out: Array) -> None:
    for i in range(len(positions)):
        one = _alone(rows, positions[i])
        read(one, 0, row)
        out[i] = checksum(one, row)


def checksums(rows: Rows, positions: np.ndarray) -> np.ndarray:
    out = np.empty(len(positions), np.uint32)
    _checksums(rows, positions, scratch_row(rows), out)
    return out


def count_damaged(rows: Rows, positions: np.ndarray) -> int:
    return int((checksums(rows, positions) != rows.checksums[positions]).sum()) if len(rows.checksums) else 0


@kernel
def standardize(
    rows: Rows, positions: Array, centre: Array, scale: float, row: Array, out: Array, sizes: Array
) -> None:
    for i in range(len(positions)):
        read_ahead(rows, positions[min(i + 2, len(positions) - 1)])
        read(rows, positions[i], row)
        flaw = _flaw(row)
        normalize(rows, row)
        sizes[i] = distance(row, centre) if flaw == 0 else flaw
        for j in range(0, len(centre), GROUP):
            apart = (load(row, j, GROUP) - load(centre, j, GROUP)) * scale if flaw == 0 else spread(0.0, GROUP)
            store(out, i * len(centre) + j, convert(apart, out.dtype))


def collect(
    rows: Rows, positions: np.ndarray, origin: np.ndarray, scale: float, dtype: Any
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Like `standardize`, for series of any lengths: their values end to end, their starts, and their scaled sizes.

    A size is the norm, or more where squares would leave the range of float64.
    """
    counts = rows.lengths(positions) * rows.channels
    ends, sizes = np.cumsum(counts), np.empty(len(positions))
    out = aligned_empty((int(ends[-1]) + GROUP if len(ends) else 0,), dtype)
    out[-GROUP:] = 0  # or NumPy may warn of what the padding held, when the values are scaled
    _collect(rows, positions, origin, scale, scratch_row(rows), out, sizes)
    return out, ends - counts, sizes


@kernel
def _collect(rows: Rows, positions: Array, origin: Array, scale: float, row: Array, out: Array, sizes: Array) -> None:
    """Whole vectors are stored, so `out` has padding."""
    place = 0
    for i in range(len(positions)):
        read_ahead(_alone(rows, positions[min(i + 2, len(positions) - 1)]), 0)
        one = _alone(rows, positions[i])
        read(one, 0, row)
        size = one.channels * one.length
        store(row, size, spread(0.0, GROUP))
        flaw, peaks, squares = _flaw(row[:size]), spread(0.0, GROUP), spread(0.0, GROUP)
        normalize(one, row)
        for c in range(one.channels):
            for j in range(0, one.length, GROUP):
                inside = first_lanes(one.length - j if flaw == 0 else 0, GROUP)
                values = where(inside, (load(row, c * one.length + j, GROUP) - origin[c]) * scale, 0.0)
                store(out, place + j, convert(values, out.dtype))
                peaks, squares = maximum(absolute(values), peaks), fma(values, values, squares)
            place += one.length
        peak = largest(peaks)
        sizes[i] = (math.sqrt(total(squares)) if _safe_scale(peak) == 1 else peak * math.sqrt(size)) + flaw
