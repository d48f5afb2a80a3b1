"""Linear, monotone and maximal correlation, on the same binned values."""

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from ...errors import InputError
from ...features.batch import in_tiles, of_one_length, standardized
from ...features.symbols import as_symbol_count, count_symbols, symbolize
from ...series.clock import Clock, as_samples
from ...series.timed import compare_rates
from .tables import as_described, table_of

if TYPE_CHECKING:
    import pandas as pd

KINDS = "linear", "monotone", "maximal"
_MOST_BINS = 16


def dependence(x: Any, y: Any = None, lags: Any = None, *, bins: int | None = None) -> "pd.DataFrame":
    """How x[t] and y[t + lag] are correlated: a table of lag, linear, monotone and maximal.

    `monotone` is the greatest correlation between rising or falling maps of the two, and `maximal` that between any
    maps. All three are on the same equally full bins, so abs(linear) <= monotone <= maximal. Pairs with a gap are left
    out, and a flat series gives NaN.
    y: shaped like x, or one series for all; by default x itself.
    lags: one or several, in samples or as durations, which may be negative. By default 0, or with no y, 1.
    bins: by default up to 16, as the length allows. Chance alone gives a `maximal` of about 2 sqrt(bins / length).
    """
    values, clock = as_described(x)
    others, other_clock = (values, None) if y is None else as_described(y, "y")
    compare_rates(clock, other_clock)
    starts = [one.at([0])[0] for one in (clock, other_clock) if one]
    if len(starts) == 2 and type(starts[0]) is type(starts[1]) and starts[0] != starts[1]:
        raise InputError(f"x starts at {starts[0]} and y at {starts[1]}; cut them to the same times, or pass arrays")
    of_one_length(values, "x", "dependence")
    if of_one_length(others, "y", "dependence").shape not in (values.shape, (1, values.shape[-1])):
        raise InputError(f"x has shape {values.shape} and y has {others.shape}; they must be of one length")
    lags = (
        [int(y is None)]
        if lags is None
        else lags
        if isinstance(lags, Iterable) and not isinstance(lags, str)
        else [lags]
    )
    shifts = [_as_lag(lag, clock, values.shape[-1]) for lag in lags]
    if not shifts:
        raise InputError("lags is empty; pass at least one")
    bins, own = as_symbol_count(bins, "bins"), values.reshape(-1, values.shape[-1])
    other = np.broadcast_to(others, values.shape).reshape(own.shape)

    def some(part: slice) -> np.ndarray:
        rows = np.ascontiguousarray(own[part], float)
        return correlations(rows, rows if y is None else np.ascontiguousarray(other[part], float), shifts, bins)

    found = in_tiles(some, len(own), 96 * own.shape[1] + 96 * (bins or _MOST_BINS) ** 2 + 48 * len(shifts)).reshape(
        -1, 3
    )
    columns = {"lag": np.tile(shifts, len(own))} | dict(zip(KINDS, found.T, strict=True))
    return table_of(x, values, np.arange(len(own)).repeat(len(shifts)), columns)


def _as_lag(lag: Any, clock: Clock | None, length: int) -> int:
    if isinstance(lag, str) and lag.startswith("-"):
        return -_as_lag(lag[1:], clock, length)
    if abs(shift := as_samples(lag, clock, "a lag", -(2**62))) > length - 2:
        raise InputError(f"a lag of {shift:,} leaves too little of series of length {length:,}")
    return shift


def correlations(x: np.ndarray, y: np.ndarray, lags: list[int], bins: int | None = None) -> np.ndarray:
    """Shaped (rows, lags, 3)."""
    from ...kernels.cpu.monotone import monotone_correlations

    length = x.shape[1]
    bins = bins or min(max(math.isqrt(length // 16), 3), _MOST_BINS)
    own = _binned(x, bins)
    (first, first_values), (second, second_values), out = own, own if y is x else _binned(y, bins), []
    for lag in lags:
        a, b = first[:, max(-lag, 0) : length - max(lag, 0)], second[:, max(lag, 0) : length - max(-lag, 0)]
        counts = count_symbols(np.where((a < 0) | (b < 0), -1, a.astype(np.int32) * bins + b), bins**2)
        tables = (counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)).reshape(-1, bins, bins)
        rows, columns = tables.sum(axis=2), tables.sum(axis=1)
        varied = (np.count_nonzero(rows, axis=1) > 1) & (np.count_nonzero(columns, axis=1) > 1)
        linear = np.einsum("ni,nij,nj->n", _scores(first_values, rows), tables, _scores(second_values, columns))
        apart = rows[:, :, None] * columns[:, None]
        maximal = np.linalg.svd(tables / np.sqrt(np.where(apart > 0, apart, 1)), compute_uv=False)[:, 1].clip(0, 1)
        # Only rounding could put them out of order.
        linear = np.clip(linear, -maximal, maximal)
        monotone = np.clip(monotone_correlations(tables, first_values), abs(linear), maximal)
        out.append(np.where(varied, [linear, monotone, maximal], np.nan).T)
    return np.stack(out, axis=1)


def _binned(rows: np.ndarray, bins: int) -> tuple[np.ndarray, np.ndarray]:
    """The symbols, and the mean of each bin."""
    symbols = symbolize(rows, bins)[0]
    return symbols, count_symbols(symbols, bins, standardized(rows)) / np.maximum(count_symbols(symbols, bins), 1)


def _scores(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    centred = values - np.vecdot(values, weights)[:, None]
    return centred / np.maximum(np.sqrt(np.vecdot(centred**2, weights)), 1e-150)[:, None]
