"""Printing columns of results, which may be very long."""

import json
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

_ROWS_AT_ONCE = 2**16


def note_unanswered(counts: np.ndarray) -> None:
    """From the number of results for each query."""
    if missing := np.count_nonzero(counts == 0):
        print(f"gpusim: nothing was found for {missing:,} of {len(counts):,} queries", file=sys.stderr)


def _batches(columns: dict[str, np.ndarray]) -> Iterator[Iterator[tuple[Any, ...]]]:
    for start in range(0, len(columns["distance"]), _ROWS_AT_ONCE):
        yield zip(*(column[start : start + _ROWS_AT_ONCE].tolist() for column in columns.values()), strict=True)


def as_json(columns: dict[str, np.ndarray]) -> Iterator[str]:
    yield "["
    for number, rows in enumerate(_batches(columns)):
        yield ", " * (number > 0) + json.dumps([dict(zip(columns, row, strict=True)) for row in rows])[1:-1]
    yield "]\n"


def as_text(columns: dict[str, np.ndarray]) -> Iterator[str]:
    """Two columns of whole numbers, the distances, and perhaps a column of texts."""
    if len(columns["distance"]):
        first, second, third, *text = columns
        yield f"{first:>9} {second:>11} {third:>13}{_shown(*text)}\n"
    for rows in _batches(columns):
        yield "".join(f"{row[0]:9} {row[1]:11} {row[2]:13.7g}{_shown(*row[3:])}\n" for row in rows)


def _shown(text: str | None = None) -> str:
    """It must not break the line or drive the terminal."""
    return "" if text is None else f"  {text if text.isprintable() else repr(text)}"
