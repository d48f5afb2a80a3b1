"""A table from any source, and its cells as numbers."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from ..kernels.caching import cached_property
from .cells import EITHER, MISSING, decimal_mark, kind_of
from .options import option

_PEEKED = 12
_DECORATED = re.compile(r"-?[$€£¥] ?-?[\d.,]+|-?[\d.,]+( ?[$€£¥%]| °?[A-Za-z]{1,3})")
_SAME_CHARACTERS = str.maketrans({"\u2212": "-", "\u00a0": " ", "\u202f": " ", "'": " "})


class Table:
    """Columns are known by their place. A source overrides what it can do better."""

    named = True
    decimal: str | None = None
    units: Mapping[int, str] = {}

    def __init__(self, source: object, names: list[str], frame: pd.DataFrame) -> None:
        self.source, self.names, self._frame = source, names, frame

    def __len__(self) -> int:
        return len(self._frame)

    @cached_property
    def kinds(self) -> list[str]:
        """For each column: number, stamp, text, list of numbers, missing, or other."""
        return [self._kind(place, dtype) for place, dtype in enumerate(self._frame.dtypes.tolist())]

    def load(self, places: Sequence[int]) -> pd.DataFrame:
        adjacent = list(places) == list(range(places[0], places[-1] + 1))
        return self._frame.iloc[:, places[0] : places[-1] + 1] if adjacent else self._frame.take(places, axis=1)

    def cells(self, place: int) -> "pd.Series[Any]":
        return self._frame[place]

    def texts(self, place: int) -> "pd.Series[Any]":
        """The cells as they were written, where reading them as numbers would lose something."""
        return self.cells(place)

    def is_empty(self, place: int) -> bool:
        cells = self.cells(place)
        return bool(pd.isna(cells.array[0]) and cells.isna().all())

    def where(self, row: int) -> str:
        return f"row {row} (counted from 0)"

    def fault(self, row: int, place: int, problem: str) -> InputError:
        text = "".join(map(str, self.texts(place).iloc[row : row + 1].dropna()))
        shown = repr(text[:60]) if text else "an empty cell"
        return InputError(f"{self.source}, {self.where(row)}: {shown} in column {self.names[place]!r} {problem}")

    def matrix(self, places: Sequence[int]) -> np.ndarray:
        """Shaped (columns, rows), in memory of its own."""
        if len(places) > 8:
            frame = self.load(places)
            if all(map(_is_plain, frame.dtypes.unique())):
                return frame.to_numpy(float, copy=True).T
        return np.array([self.numbers(place) for place in places], float)

    def numbers(self, place: int) -> np.ndarray:
        cells = self.cells(place)
        if _is_plain(cells.dtype):
            return cells.to_numpy()
        if cells.dtype.kind in "biuf":
            return cells.to_numpy(float, na_value=np.nan)
        if cells.dtype.kind in "mM":
            raise InputError(f"{self.source}: column {self.names[place]!r} holds times; choose one of numbers")
        codes, distinct = pd.factorize(self.texts(place))
        texts = pd.Series(distinct.astype(str), dtype=object).str.strip()
        texts = texts.mask(texts.isin(MISSING), "nan")
        numbers = _respelled(texts, self._decimal_of(place, texts, codes))
        try:
            return np.append(numbers.to_numpy().astype(float), np.nan)[codes]
        except ValueError:
            wrong = (pd.to_numeric(numbers, errors="coerce").isna() & (numbers != "nan")).to_numpy()
            problem = "is not a number; a missing value must be empty, NaN or n/a"
            raise self.fault(int(np.append(wrong, False)[codes].argmax()), place, problem) from None

    def _decimal_of(self, place: int, texts: "pd.Series[Any]", codes: np.ndarray) -> str:
        """That of the column's first number to show one, or else that of the table."""
        for text in texts.tolist():
            if (mark := decimal_mark(text)) and _kind_with_spaces(text) == "number":
                return mark
        if self.decimal is None and (doubtful := texts.str.fullmatch(EITHER) & texts.str.contains(",")).any():
            raise self.ambiguous(int(np.argmax(codes == doubtful.argmax())), place)
        return self.decimal or "."

    def ambiguous(self, row: int, place: int) -> InputError:
        advice = f"pass {option('decimal', '.')} or {option('decimal', ',')}"
        return self.fault(row, place, f"may have a decimal mark, or one between thousands; {advice}")

    def _kind(self, place: int, dtype: Any) -> str:
        if dtype.kind in "biufmM":
            return "stamp" if dtype.kind in "mM" else "other" if dtype.kind == "b" else "number"
        cells = self.cells(place)
        peeked = cells.array[:_PEEKED].tolist() if cells.iloc[:1].notna().all() else cells.dropna()[:_PEEKED].tolist()
        if peeked and isinstance(peeked[0], list | np.ndarray):
            return "list" if np.asarray(peeked[0][:1]).dtype.kind in "iuf" else "other"
        # A column such as $20.12 must be among the choices, so that another is not taken in its place.
        kinds = ["number" if _DECORATED.fullmatch(str(cell)) else _kind_with_spaces(str(cell)) for cell in peeked]
        kinds = [kind for kind in kinds if kind != "missing"]
        return max(("number", "stamp", "text"), key=kinds.count) if kinds else "missing"


def _is_plain(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "biuf"


def _kind_with_spaces(cell: str) -> str:
    """Within a cell, a space may stand between thousands."""
    return kind if (kind := kind_of(cell)) != "text" else kind_of(re.sub(r" (?=\d{3}\b)", "", cell))


def _respelled(texts: "pd.Series[Any]", decimal: str) -> "pd.Series[Any]":
    """As Python spells numbers. A mark between thousands is dropped only where it stands between thousands."""
    texts = texts.str.translate(_SAME_CHARACTERS)
    between = "[ ,]" if decimal == "." else "[ .]"
    grouped = texts.str.fullmatch(rf"[-+]?[1-9]\d{{0,2}}({between}\d{{3}})+([{decimal}]\d*)?")
    texts = texts.mask(grouped, texts[grouped].str.replace(between, "", regex=True))
    # Swapping the marks leaves a number in the other spelling unreadable, as it should be.
    return texts.str.translate(str.maketrans(",._", ".,!" if decimal == "," else ",.!"))
