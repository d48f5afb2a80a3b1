"""A recording from a .npy file or a comma-separated table."""

import zlib
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from ..inputs import as_numbers
from .npy import open_npy

_PEEKED_ROWS = 1000


def read_channels(path: Path, columns: list[str | None], or_only: bool = False) -> np.ndarray:
    """Shaped (channels, time). Where it can be, a .npy file is mapped and not loaded.

    A column is a name, or a position from 0. It may be None where there is no choice.
    or_only: if one column is asked for and the file has but one, with no name, take that.
    """
    if not path.is_file():
        raise InputError(f"{path} is not a file; check the path")
    or_only &= len(columns) == 1
    try:
        if path.suffix.lower() == ".npy":
            values = _read_npy(path, columns, or_only)
        else:
            values = np.array([_read_csv(path, column, or_only) for column in columns])
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path} cannot be read: {error}") from None
    if values.size == 0:
        raise InputError(f"{path} is empty; pass a series that holds samples")
    return as_numbers(values, str(path))


def _read_npy(path: Path, columns: list[str | None], or_only: bool) -> np.ndarray:
    array = np.atleast_2d(open_npy(path).squeeze())
    if array.ndim > 2 or len(array) > max(array.shape[1], 1):
        raise InputError(f"{path} has shape {array.shape}; save it as (time,) or (channels, time)")
    names = [str(number) for number in range(len(array))]
    columns = [None] if or_only and len(array) == 1 else columns
    places = [_choose(path, column, names, numeric=list(range(len(array)))) for column in columns]
    adjacent = places == list(range(places[0], places[-1] + 1))
    return array[places[0] : places[-1] + 1] if adjacent else array[places]


def _read_csv(path: Path, column: str | None, or_only: bool) -> np.ndarray:
    first_row = _parse(path, header=None, dtype=str, nrows=1).iloc[0].fillna("").str.strip().tolist()
    for mark, name in (";", "semicolons"), ("\t", "tabs"):
        if any(mark in cell for cell in first_row):
            raise InputError(f"{path} is separated by {name}; save it with commas between values and decimal points")

    top = _parse(path, header=None, dtype=str, nrows=_PEEKED_ROWS)
    text = top.apply(_is_text)
    # A comma that ends every line makes a column with nothing in it.
    used = [place for place in range(len(first_row)) if top[place].count()]
    numeric = [place for place in used if 2 * text[place][1:].sum() < max(top[place][1:].count(), 1)]
    pandas_header = first_row == ["", *map(str, range(len(first_row) - 1))] and len(first_row) > 1
    has_header = pandas_header or any(text[place][0] for place in numeric or text)
    names = first_row if has_header else [str(place) for place in top]
    place = _choose(path, None if or_only and len(used) == 1 and not has_header else column, names, numeric)

    # In a table of one column, an empty line is how a missing value is saved.
    table = _parse(path, header=None, names=range(len(names)), skip_blank_lines=len(names) > 1, dtype={place: str})
    filled = table.notna().any(axis=1).to_numpy()
    start = int(filled.argmax()) + 1 if has_header else 0
    cells = table[place].iloc[start : len(filled) - int(filled[::-1].argmax())]
    try:
        return cells.to_numpy(object, na_value=np.nan).astype(float)
    except ValueError:
        cells = cells.str.strip().replace("", None)
        if (wrong := _is_text(cells).to_numpy()).any():
            raise InputError(
                f"{path}: {cells.iloc[wrong.argmax()]!r}, in data row {wrong.argmax() + 1} of column {names[place]!r}, "
                "is not a number; the table must start with its header, and a missing value must be empty or NaN"
            ) from None
        return pd.to_numeric(cells).to_numpy(float)


def _parse(path: Path, **options: Any) -> pd.DataFrame:
    try:
        return pd.read_csv(path, skipinitialspace=True, low_memory=False, **options)
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as CSV UTF-8, or as .npy") from None
    except pd.errors.EmptyDataError:
        raise InputError(f"{path} is empty; it should hold one sample on each line") from None
    except pd.errors.ParserError as error:
        cause = str(error).split("C error:")[-1].strip()
        raise InputError(
            f"{path} is not a plain CSV table ({cause}); it must have no title above its header, "
            "commas between values, and decimal points"
        ) from None


def _is_text(cells: "pd.Series[Any]") -> "pd.Series[bool]":
    return cells.notna() & pd.to_numeric(cells, errors="coerce").isna()


def _choose(path: Path, column: str | None, names: list[str], numeric: list[int]) -> int:
    choices = ", ".join(repr(names[place]) for place in (numeric or range(len(names)))[:20])
    if column is None:
        if len(names) == 1 or len(numeric) == 1:
            return numeric[0] if numeric else 0
        problem = "several columns" if numeric else "no column"
        raise InputError(f"{path} has {problem} of numbers; choose one with --column: {choices}")
    if names.count(column) > 1:
        raise InputError(f"{path} has several columns named {column!r}; give --column a position, counted from 0")
    if column in names:
        return names.index(column)
    if column.isdecimal() and int(column) < len(names):
        return int(column)
    raise InputError(f"{path} has no column {column!r}; the choices are {choices}")
