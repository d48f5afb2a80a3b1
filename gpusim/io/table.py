"""Columns of a comma-separated table."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from .columns import choose_column

_PEEKED_ROWS = 1000


def read_csv(path: Path, columns: list[str | None], or_only: bool) -> np.ndarray:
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
    columns = [None] if or_only and len(used) == 1 and not has_header else columns
    places = [choose_column(path, column, names, numeric) for column in columns]

    # In a table of one column, an empty line is how a missing value is saved.
    table = _parse(
        path, header=None, names=range(len(names)), skip_blank_lines=len(names) > 1, dtype=dict.fromkeys(places, str)
    )
    filled = table.notna().any(axis=1).to_numpy()
    start = int(filled.argmax()) + 1 if has_header else 0
    table = table.iloc[start : len(filled) - int(filled[::-1].argmax())]
    return np.array([_as_numbers(path, table[place], names[place]) for place in places])


def _as_numbers(path: Path, cells: "pd.Series[Any]", name: str) -> np.ndarray:
    try:
        return cells.to_numpy(object, na_value=np.nan).astype(float)
    except ValueError:
        cells = cells.str.strip().replace("", None)
        if (wrong := _is_text(cells).to_numpy()).any():
            raise InputError(
                f"{path}: {cells.iloc[wrong.argmax()]!r}, in data row {wrong.argmax() + 1} of column {name!r}, "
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
