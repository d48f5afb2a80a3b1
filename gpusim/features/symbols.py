"""Turning series into symbols, for the measures and forecasters that count patterns."""

from typing import Any

import numpy as np

from ..errors import InputError
from ..inputs import as_count
from ..runtime.tiles import require_memory

MOST_SYMBOLS = 256
QUANTILE_BINS = 4
MOST_WHOLE = 64  # a series of so few different whole numbers is taken to be symbols already


def as_symbol_count(symbols: Any, name: str = "symbols") -> int | None:
    if symbols is not None and as_count(symbols, name, 2) > MOST_SYMBOLS:
        raise InputError(f"{name} must be at most {MOST_SYMBOLS}, not {symbols}")
    return None if symbols is None else int(symbols)


def symbolize(
    rows: np.ndarray, symbols: int | None, default: int = QUANTILE_BINS, equal_width: bool = False
) -> tuple[np.ndarray, int]:  # fmt: skip
    """Each sample's bin in its own row, or -1 for a gap; and a number above them all.

    A row with no more different values than there are bins keeps them all apart.
    """
    from ..kernels.cpu import symbols as kernels

    return kernels.symbolize(rows, symbols or default, 0 if symbols else MOST_WHOLE, equal_width)


def to_parse(rows: np.ndarray, symbols: int | None, default: int = QUANTILE_BINS) -> tuple[np.ndarray, int]:
    """The same, for a parser, whose tables grow with the alphabet."""
    found, alphabet = symbolize(rows, symbols, default)
    require_memory(rows.shape[1] * parsing_bytes(alphabet), "use fewer symbols")
    return found, alphabet


def parsing_bytes(symbols: int | None) -> int:
    """For each sample."""
    return 48 + 8 * (symbols or QUANTILE_BINS)


def count_symbols(symbols: np.ndarray, alphabet: int, weights: np.ndarray | None = None) -> np.ndarray:
    """How often each is in each row, or the sum of its weights there."""
    places = symbols + (1 + (alphabet + 1) * np.arange(len(symbols))[:, None])
    totals = np.bincount(places.ravel(), None if weights is None else weights.ravel(), len(symbols) * (alphabet + 1))
    return totals.reshape(len(symbols), -1)[:, 1:]
