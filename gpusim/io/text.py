"""Text tables. pandas parses them, with the arguments that `layout.py` finds."""

import csv
import io
import mmap
import re
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError, warn
from .cells import EITHER, MISSING, decimal_marks
from .header import Row
from .layout import layout_of
from .loading import load_text, not_text
from .options import Options
from .separator import SPACES, split
from .table import Table
from .totals import require_no_totals

MOST_COLUMNS = 100_000
_MOST_PADDING = 16  # pandas pads every line to the longest
_HEAD_LINES, _HEAD_CHARACTERS = 120, 2**16
_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?Z?)?")
# Before 3.1, pandas drops digits unless it is told not to.
_EVERY_DIGIT: dict[str, Any] = (
    {"float_precision": "round_trip"} if tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1) else {}
)


class TextTable(Table):
    def __init__(self, path: Path, options: Options, ragged: bool) -> None:
        """ragged: in a file with no header, lines may differ in length."""
        self.source, self._path, self._data = path, path, load_text(path, options.encoding)
        try:
            self._read(self._lay_out(options, ragged), options.time is not False and options.date_format is None)
        except UnicodeError:
            raise not_text(path, self._data) from None
        except (csv.Error, pd.errors.ParserError) as error:
            raise InputError(f"{path} is not a plain table: {str(error).split('C error:')[-1].strip()}") from None

    def _lay_out(self, options: Options, ragged: bool) -> bool:
        """And whether the lines do differ in length."""
        layout = layout_of(self.source, head := self._head(), options)
        if len(head) == 1 and layout.width > 2 and not (layout.names or ragged):  # one series, along a line
            self._data = "\n".join(f'"{cell}"' for cell in layout.rows[0].cells).encode()
            layout = layout_of(self.source, self._head(), replace(options, header=False, separator=";"))
        self._layout, self.named, self.decimal = layout, layout.names is not None, layout.decimal
        self.units = layout.units
        # In one column, an empty line is how a missing value is saved, unless all lines are spaced out.
        spaced = len(layout.rows) > 3 and all(b.number > a.number + 1 for a, b in pairwise(layout.rows))
        self._blank_is_missing = layout.width == 1 and not spaced
        ragged &= not self.named and len({len(row.cells) for row in layout.rows}) > 1
        lengths = [len(row.cells) for row in (self._rows() if ragged else layout.rows)]
        if (width := max(layout.width, *lengths)) * len(lengths) > max(_MOST_PADDING * sum(lengths), 2**22):
            raise InputError(
                f"{self.source}: its longest line is over {_MOST_PADDING} times the mean; save a long table"
            )
        if width > MOST_COLUMNS:
            raise InputError(f"{self.source} has {width:,} columns and the limit is {MOST_COLUMNS:,}; save it as .npy")
        self.names = [*layout.names, *[""] * width][:width] if layout.names else list(map(str, range(width)))
        return ragged

    def _read(self, ragged: bool, timed: bool) -> None:
        if not ragged:
            self._require_width(self._layout.rows)
        # These are far quicker to parse in passing. A column with a fault in it stays text.
        dates = [place for place, cell in enumerate(self._layout.rows[0].cells[:4]) if timed and _ISO.fullmatch(cell)]
        numbers: dict[str, Any] = {"na_values": list(MISSING), "keep_default_na": False, "decimal": self.decimal or "."}
        try:
            frame = self._parse(parse_dates=dates, date_format="ISO8601", **numbers)
        except pd.errors.ParserError:
            self._require_width(self._rows())
            raise
        self._frame = frame.iloc[: len(frame) - self._empty_rows_below()]
        if not ragged:
            self._require_whole_lines()
        require_no_totals(self)
        if (
            self._blank_is_missing
            and self.cells(0).hasnans
            and re.search(rb"\d[ \t\r]*\n[ \t\r]*\n\s*[-+.\d]", self._data)
        ):
            warn(f"{self.source} has one column, so its empty lines count as missing values")

    def _head(self) -> list[str]:
        lines, characters = [], 0
        for line in self._lines():
            lines.append(line)
            characters += len(line)
            if line.strip() and (len(lines) >= _HEAD_LINES or (characters > _HEAD_CHARACTERS and len(lines) > 5)):
                break
        return lines

    def _stream(self) -> Any:
        return self._path.open("rb") if isinstance(self._data, mmap.mmap) else io.BytesIO(self._data)

    def _lines(self) -> Iterator[str]:
        with io.TextIOWrapper(self._stream(), "utf-8-sig", newline="") as file:
            yield from file

    def _rows(self) -> Iterator[Row]:
        """The rows that pandas gives, with their lines. It is slow, and is for finding a fault."""
        reader = split(self._lines(), self._layout.separator)
        for number, cells in enumerate(reader):
            blank = len(cells) < 2 and not "".join(cells).strip()
            if number >= self._layout.first and (not blank or self._blank_is_missing):
                yield Row(number, reader.line_num, cells)

    def _parse(self, **more: Any) -> pd.DataFrame:
        separator = r"\s+" if self._layout.separator == SPACES else self._layout.separator
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)  # such a column is read again, as text
            # pandas shares a file between threads only if it has the path.
            return pd.read_csv(
                self._path.absolute() if isinstance(self._data, mmap.mmap) else self._stream(), sep=separator,
                header=None, names=range(len(self.names)), skiprows=self._layout.first, compression=None,
                skipinitialspace=True, skip_blank_lines=not self._blank_is_missing, **_EVERY_DIGIT, **more,
            )  # fmt: skip

    def _require_width(self, rows: Iterable[Row], least: int = 0) -> None:
        separator, width = self._layout.separator, self._layout.width
        for row in rows:
            too_long = any(row.cells[width:]) or len(row.cells) > len(self.names)
            if too_long or (row.filled and len(row.cells) < least):
                hint = "; decimal commas need semicolons between the values" * (too_long and separator == ",")
                raise InputError(
                    f"{self.source}, line {row.line}: {separator.join(row.cells)[:60]!r} has {len(row.cells)} "
                    f"value(s), but the table has {width} column(s){hint}"
                )

    def _require_whole_lines(self) -> None:
        """pandas pads a short line on the right, which may leave its numbers in the wrong columns."""
        if not all(map(self.is_empty, range(self._layout.width, len(self.names)))):
            self._require_width(self._rows())
        numeric = (place for place in reversed(range(len(self.names))) if self.kinds[place] == "number")
        last = next((place for place in numeric if not self.is_empty(place)), 0)
        if last and self.cells(last).hasnans and not self._has_every_separator():
            self._require_width(self._rows(), last + 1)

    def _has_every_separator(self) -> bool:
        separator, data = self._layout.separator, np.frombuffer(self._data, np.uint8)
        count = sum(np.count_nonzero(data[at : at + 2**20] == ord(separator)) for at in range(0, len(data), 2**20))
        above = sum(line.count(separator) for line in self._head()[: self._layout.rows[0].line - 1])
        return separator != SPACES and count - above == len(self) * (len(self.names) - 1)

    def _empty_rows_below(self) -> int:
        """Spreadsheets save them. Unlike a row that says NaN, they are no samples."""
        size, filler = 2**10, b' \t\r\n"' + self._layout.separator.encode()
        while not (tail := self._data[-size:]).rstrip(filler) and size < len(self._data):
            size *= 8
        lines = tail[len(tail.rstrip(filler)) :].splitlines()[1:]
        blank = b" " if self._layout.separator == "\t" else b" \t"
        return len(lines) if self._blank_is_missing else sum(bool(line.strip(blank)) for line in lines)

    def numbers(self, place: int) -> np.ndarray:
        if self.decimal is None and self._layout.separator in ";\t" and self.cells(place).dtype.kind == "f":
            self._require_decimal_points(place)
        return super().numbers(place)

    def _require_decimal_points(self, place: int) -> None:
        """Where commas are free to be decimal marks, 1.234 may be over a thousand. With tabs, that takes a 987 too."""
        head = [row.cells[place].strip() for row in self._layout.rows if place < len(row.cells)]
        if decimal_marks(head) or (self._layout.separator == "\t" and not any(map(str.isdecimal, head))):
            return
        texts = self.texts(place).str.strip()
        doubtful = texts.str.fullmatch(EITHER.pattern).to_numpy(bool)
        if doubtful.any() and not texts[~doubtful].str.contains(r"\d\.\d").any():
            raise self.ambiguous(int(doubtful.argmax()), place)

    def texts(self, place: int) -> "pd.Series[Any]":
        cells = self.cells(place)
        if cells.dtype.kind in "iu":
            intact = not any(re.match(r"\s*[0+]\d", "".join(row.cells[place : place + 1])) for row in self._layout.rows)
        else:
            intact = pd.api.types.is_string_dtype(cells) and not cells.hasnans
        return cells if intact else self._parse(usecols=[place], dtype=str, na_filter=False)[place].iloc[: len(self)]

    def where(self, row: int) -> str:
        return f"line {next(islice(self._rows(), row, None)).line}"
