"""How much a series repeats itself. Each measure is in bits, for one series or for each of many.

A series is cut into `symbols` bins, unless it has no more different values than that. By default, a text, or a series
of at most 64 different whole numbers, is taken as it is. Gaps are left out, and a series of nothing else gives NaN.
"""

import math
from functools import cache
from typing import Any

import numpy as np

from ...errors import InputError
from ...features.batch import as_recordings, each_row
from ...features.symbols import MOST_WHOLE, as_symbol_count, count_symbols, parsing_bytes, symbolize, to_parse
from ...inputs import as_count, as_number

_HISTOGRAM_BINS = 16
_MOST_ORDER = 10
_SHORT, _SHORT_TYPES = 512, {np.dtype(bool), np.dtype(int)}  # for these, making symbols takes longer than parsing


def entropy(x: Any, alpha: float = 1.0, *, symbols: int | None = None) -> Any:
    """Rényi's entropy of the values, which at alpha = 1 is Shannon's. The bins, 16 by default, are of equal width."""
    alpha, symbols = as_number(alpha, "alpha", 0, math.inf), as_symbol_count(symbols)
    return each_row(lambda rows: entropy_of(rows, alpha, symbols), as_recordings(x))


def entropy_of(rows: np.ndarray, alpha: float = 1.0, symbols: int | None = None) -> np.ndarray:
    counts = count_symbols(*symbolize(rows, symbols, _HISTOGRAM_BINS, equal_width=True))
    totals, most = counts.sum(axis=1), np.maximum(counts.max(axis=1), 1)
    totals = np.where(totals, totals, np.nan)
    if abs(alpha - 1) < 1e-8:
        return np.vecdot(counts, np.log2(totals[:, None] / np.maximum(counts, 1))) / totals
    powers = np.maximum(
        np.sum((counts / most[:, None]) ** alpha, axis=1, where=counts > 0), 1
    )  # which cannot underflow
    return np.maximum(np.log2(totals / most) * (1 + 1 / (alpha - 1)) - np.log2(powers) / (alpha - 1), 0)


def permutation_entropy(x: Any, order: int = 3, delay: int = 1, *, relative: bool = False) -> Any:
    """The entropy of the orderings of `order` samples that are `delay` apart. NaN for a series that is too short.

    relative: divide by the greatest possible, log2(order!).
    """
    order, delay = as_count(order, "order", 2), as_count(delay, "delay", 1)
    if order > _MOST_ORDER or delay >= 2**31:
        raise InputError(f"order must be at most {_MOST_ORDER}, and delay below 2^31")
    bits = each_row(lambda rows: _kernels().ordinal_entropy(rows, order, delay), as_recordings(x), 16)
    return bits / math.log2(math.factorial(order)) if relative else bits


def lempel_ziv(x: Any, *, symbols: int | None = None, relative: bool = False) -> Any:
    """The number of phrases in the 1976 parsing. The bins, 4 by default, are equally full.

    relative: divide by what random symbols would have, n / log(n), to the base of their number.
    """
    phrases, _, length, kinds = parsed(x, symbols)
    return phrases * np.log(length) / np.log(np.maximum(kinds, 2)) / length if relative else phrases


def entropy_rate(x: Any, *, symbols: int | None = None) -> Any:
    """Bits for each sample: log2(n) over the mean length of the shortest new stretch. Bins are as in `lempel_ziv`."""
    return rate_of(parsed(x, symbols))


@cache
def _kernels() -> Any:
    from ...kernels.cpu import symbols  # which loads numba

    return symbols


def parsed(x: Any, symbols: int | None) -> Any:
    """The figures of `kernels.cpu.symbols.lempel_ziv`, along the first axis."""
    kernels = _kernels()
    if symbols is None and type(x) is np.ndarray and x.ndim == 1 and x.dtype in _SHORT_TYPES and len(x) < _SHORT:
        found = kernels.short_lempel_ziv(x, MOST_WHOLE, np.empty((len(x) + 1) * (2 * MOST_WHOLE + 8), np.int32))
        if found[0]:
            return found
    symbols = as_symbol_count(symbols)
    found = each_row(
        lambda rows: kernels.lempel_ziv(*to_parse(rows, symbols)), as_recordings(x), parsing_bytes(symbols)
    )
    return found.transpose(-1, *range(found.ndim - 1))


def rate_of(parsing: np.ndarray) -> Any:
    _, mean_new, length, kinds = parsing
    return np.log2(length) / mean_new * (kinds > 1)
