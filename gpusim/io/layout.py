"""From the first lines of a text table to the arguments for its parser: separator, header and decimal mark."""

import csv
import re
from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

from ..errors import InputError, warn
from .cells import decimal_marks, kind_of
from .options import Options, option

SPACES = " "  # as a separator: any run of spaces and tabs
_SEPARATORS = "\t", ";", "|", ",", SPACES  # the first wins a tie
_SAMPLED_ROWS, _SAMPLED_COLUMNS = 9, 12
_COMMA_NUMBER = re.compile(r"[-+]?\d+,\d+([eE][-+]?\d+)?")
_FRACTION = re.compile(r"(?<!\w)\d+[.,\uff0e]\d+$")
_CORNER = re.compile(r"(?i)(.+[ _])?(id|name|label|class|time|timestamp|date)")
_UNIT = re.compile(r"[\[(].*[\])]|-|%|°?[CF]|[nuµmkMG]?(s|V|A|W|Wh|Hz|g|m|Pa|N|T)|sec|min|h|deg|bpm|rpm|mmHg|\w+/s.?")


class Row(NamedTuple):
    number: int  # among all rows, from 0
    line: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count("")

    @property
    def is_comment(self) -> bool:
        return self.cells[0].startswith(("#", "%")) and kind_of(self.cells[0]) == "text"

    def is_damaged_data(self, alone: bool) -> bool:
        """Whether it is mostly fractions. A first line needs several, as one may be a name such as "PM 2.5"."""
        fractions = sum(bool(_FRACTION.search(cell)) for cell in self.cells)
        if alone or len(self.cells) > 1:
            return 2 * fractions > len(self.cells) > 3 and kind_of(self.cells[0]) == "number"
        return fractions > 0 and not self.is_comment


class Layout(NamedTuple):
    separator: str
    decimal: str | None  # None: the first lines do not tell
    names: list[str] | None
    first: int  # the number of the first row of data
    width: int
    rows: list[Row]  # the first rows of data


def split(lines: Iterable[str], separator: str) -> Any:
    if separator == SPACES:
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def layout_of(source: object, lines: list[str], options: Options) -> Layout:
    separator = options.separator or _find_separator(source, lines, options.decimal)
    reader = split(lines, separator)
    everything = [Row(number, reader.line_num, cells) for number, cells in enumerate(reader)]
    rows = [row for row in everything if "".join(row.cells).strip()]
    if not rows:
        raise InputError(f"{source} is empty")

    given = options.header
    header, first = _find_header(source, rows, separator) if given is None else _given_header(source, rows, given)
    data = [row for row in rows if row.number >= first]
    if not data:
        raise InputError(f"{source} is empty below line {rows[-1].line}; it should hold a sample on each line")
    width = _commonest(len(row.cells) for row in data)
    names = None
    if header:
        names = [name.strip() for name in header.cells]
        names[0] = names[0].lstrip("#% ") if header.is_comment else names[0]
        names = names[1:] if separator == SPACES and header.is_comment and not names[0] else names
        width = max(width, len(names))
    sampled = [cell.strip() for row in data[:: len(data) // _SAMPLED_ROWS + 1] for cell in row.cells[:_SAMPLED_COLUMNS]]
    marks = decimal_marks(cell for cell in sampled if kind_of(cell) == "number")
    return Layout(separator, options.decimal or (marks.pop() if len(marks) == 1 else None), names, first, width, data)


def _find_separator(source: object, lines: list[str], decimal: str | None) -> str:
    """The one that leaves the most characters of the last lines in numbers and stamps."""
    sample = [line[:200] for line in lines[-4 * _SAMPLED_ROWS :] if line.strip(" \t\r\n,;")][-_SAMPLED_ROWS:]

    def understood(separator: str) -> int:
        rows = [cells for line in sample if separator in line for cells in split([line], separator) if len(cells) > 1]
        known = (len(cell.strip()) for cells in rows for cell in cells if kind_of(cell) != "text")
        return sum(known) if 2 * len(rows) >= len(sample) else 0

    scores = {mark: understood(mark) for mark in _SEPARATORS if any(mark in line for line in sample)}
    if not scores.get(SPACES) or (any(scores.get(mark) for mark in "\t;|,") and _has_words(sample)):
        scores.pop(SPACES, None)  # they may well stand within a name, as in "Room 101,5"
    best = max(scores, key=scores.__getitem__, default=",")
    if best == "," and decimal != "." and _is_one_column(source, lines, sample, decimal):
        return ";"
    return best


def _has_words(lines: list[str]) -> bool:
    """In most of them, and not only at the end, where a long line was cut."""
    return 2 * sum(any(kind_of(word) == "text" for word in line.split()[:-1]) for line in lines) > len(lines)


def _is_one_column(source: object, lines: list[str], sample: list[str], decimal: str | None) -> bool:
    """Lines such as 12,5 may be one column with decimal commas, or two of whole numbers."""
    if 2 * sum(bool(_COMMA_NUMBER.fullmatch(line.strip())) for line in sample) < len(sample):
        return False
    texts = [line.strip() for line in lines if line.strip()]
    start = next((place for place, text in enumerate(texts) if kind_of(text) != "text"), len(texts))
    above, numbers = texts[:start], [text for text in texts[start:] if kind_of(text) == "number"]
    if "," in "".join(above[-1:]) or any("." in number for number in numbers):
        return False
    if decimal or any(re.search(r"-0,|,0\d|^[^,]*$", number) for number in numbers):
        return True
    if above:
        advice = f"pass {option('decimal', ',')} or {option('separator', ',')}"
        raise InputError(f"{source}: {numbers[0]!r}, below one name, may be one number or two; {advice}")
    return False


def _find_header(source: object, rows: list[Row], separator: str) -> tuple[Row | None, int]:
    """The row of names, and the number of the first row of data."""
    columns = _Columns.of(rows)
    start = columns.first_data(rows)
    if not (above := rows[:start]):
        return None, rows[0].number
    header, first = above[-1], above[-1].number + 1
    stacked = len(above) > 1 and columns.are_named_by(above[-2]) and not above[-2].is_comment
    if stacked and all(_UNIT.fullmatch(cell.strip() or "-") for cell in header.cells):
        return above[-2], first
    if start == len(rows):
        return header, first

    count = len(header.cells) - (separator == SPACES and header.cells[0] in "#%")
    needed = max(place + 1 for place, cell in enumerate(rows[start].cells) if cell)
    if count < needed and header.filled > 1 and separator != SPACES and not header.is_comment:
        raise InputError(
            f"{source}: line {header.line} names {count} columns, but line {rows[start].line} has {needed} values; "
            f"decimal commas need semicolons between the values. If there are no names, pass {option('header', 'none')}"
        )
    is_title = count < needed or (separator == SPACES and count > columns.width)
    if is_title or (header.filled == 1 < len(columns.kinds) and header.cells[0]):
        return None, rows[start].number
    if stacked and above[-2].line + 1 == header.line:
        warn(f"{source}: line {header.line} is taken as the header; if it is not, pass {option('header', 'LINE')}")
    return header, first


def _given_header(source: object, rows: list[Row], line: int) -> tuple[Row | None, int]:
    if line is False:
        return None, rows[0].number
    for row in rows:
        if row.line == line:
            return row, row.number + 1
    raise InputError(f"{source} has no header on line {line!r}; lines count from 1")


class _Columns(NamedTuple):
    """What the last rows look like, which are taken to be data."""

    width: int
    kinds: dict[int, str]  # of the first few columns that hold numbers or stamps

    @classmethod
    def of(cls, rows: list[Row]) -> "_Columns":
        sample = rows[max(len(rows) - _SAMPLED_ROWS, min(1, len(rows) - 1)) :][::-1]
        width, kinds = _commonest(len(row.cells) for row in sample), {}
        for place in range(min(width, _SAMPLED_COLUMNS)):
            seen = [kind_of(row.cells[place]) for row in sample if place < len(row.cells)]
            if (kind := _commonest([kind for kind in seen if kind != "missing"] or ["text"])) != "text":
                kinds[place] = kind
        return cls(width, kinds)

    def _seen(self, row: Row) -> dict[int, str]:
        return {place: kind_of(row.cells[place]) for place in self.kinds if place < len(row.cells)}

    def fit(self, row: Row) -> bool:
        seen = self._seen(row)
        known = {place: kind for place, kind in seen.items() if kind != "missing"}
        whole = (len(seen) == len(self.kinds) or len(known) == len(row.cells) > 1) and not row.is_comment
        return whole and known.items() <= self.kinds.items() and (bool(known) or self.width == 1)

    def are_named_by(self, row: Row) -> bool:
        seen = self._seen(row)
        full = len(row.cells) >= self.width and 2 * row.filled > len(self.kinds)
        return full and "text" in seen.values() and set(seen.values()) <= {"text", "missing"}

    def first_data(self, rows: list[Row]) -> int:
        if not self.kinds:
            return int(any(kind_of(cell) == "text" for cell in rows[0].cells))
        start = next((place for place, row in enumerate(rows) if self.fit(row)), len(rows))
        if start + 1 < len(rows) and _is_numbering(rows[start], rows[start + 1]):
            return start + 1
        # A damaged or empty first row is data all the same, and must not pass for the header.
        while start and rows[start - 1].is_damaged_data(alone=start == 1):
            start -= 1
        for place in reversed(range(start)):
            if self.are_named_by(rows[place]) and len(rows[min(place + 1, start - 1)].cells) >= self.width:
                start = place + 1
                break
        dashes = [place for place, row in enumerate(rows) if "-" in row.cells]  # for "no unit", or for "missing"
        return start + (start > 0 and dashes == [start] and set(rows[start].cells) <= {"-", ""})


def _commonest(values: Iterable[Any]) -> Any:
    return Counter(values).most_common(1)[0][0]


def _is_numbering(row: Row, following: Row) -> bool:
    """Whether a row of numbers is a header, such as pandas writes for an array."""
    skip = int(kind_of(row.cells[0]) != "number")
    cells, below = row.cells[skip:], following.cells[skip:]
    if _CORNER.fullmatch(row.cells[0]) and not _CORNER.fullmatch(following.cells[0]):
        return True
    if not _counts_up(cells) or (len(cells) > 1 and _counts_up(below)):
        return False
    if not row.cells[0]:
        return cells[0] == "0"
    fractional = any(not cell.strip().lstrip("-").isdecimal() for cell in below)
    return len(cells) > 2 and (skip > 0 or cells[0] in "01") and (fractional or len(cells) > 8)


def _counts_up(cells: list[str]) -> bool:
    return bool(cells) and cells[0].isdecimal() and all(cell == str(n) for n, cell in enumerate(cells, int(cells[0])))
