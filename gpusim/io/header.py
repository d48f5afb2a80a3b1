"""Which of a text table's first rows has the names, and where its data starts."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise
from typing import Any, NamedTuple

from ..errors import InputError, warn
from .cells import kind_of
from .options import option
from .separator import SAMPLED_ROWS, SPACES

SAMPLED_COLUMNS = 12
_FRACTION = re.compile(r"(?<!\w)\d+[.,\uff0e]\d+$")
_CORNER = re.compile(r"(?i)(.+[ _])?(id|name|label|class|time|timestamp|date)")
_UNIT = re.compile(
    r"[\[(].*[\])]|-|%|(°|deg ?)?[CFK]|[nuµmkMG]?(s|V|A|W|Wh|Hz|g|m|Pa|N|T|bar)|sec|min|h|deg"
    r"|bpm|rpm|ppm|mmHg|\w{1,3}/\w{1,3}"
)


class Row(NamedTuple):
    number: int  # among all rows, from 0
    line: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count("")

    @property
    def is_comment(self) -> bool:
        return bool(re.match(r"#|%(\W|$)", self.cells[0])) and kind_of(self.cells[0]) == "text"

    @property
    def are_units(self) -> bool:
        return all(_UNIT.fullmatch(cell.strip() or "-") for cell in self.cells)

    @property
    def is_missing(self) -> bool:
        return all(kind_of(cell) == "missing" for cell in self.cells)

    def is_damaged_data(self, alone: bool) -> bool:
        """Whether it is mostly fractions. A first line needs several, as one may be a name such as "PM 2.5"."""
        fractions = sum(bool(_FRACTION.search(cell)) for cell in self.cells)
        if alone or len(self.cells) > 1:
            return 2 * fractions > len(self.cells) > 3 and kind_of(self.cells[0]) == "number"
        return fractions > 0 and not self.is_comment


class Header(NamedTuple):
    names: Row | None
    first: int  # the number of the first row of data
    units: Row | None = None


def find_header(source: object, rows: list[Row], separator: str, line: int | None) -> Header:
    """rows: those that are not empty. line: that of the names if the user gave it, or False for none."""
    if line is False:
        return Header(None, rows[0].number)
    columns = _Columns.of(rows)
    if line is not None:
        return _given(source, rows, columns, line)
    start = columns.first_data(rows)
    if not (above := rows[:start]):
        if rows[0].cells == list(map(str, range(len(rows[0].cells)))) and _is_apart(rows[:4]):
            warn(f"{source}: line {rows[0].line} is taken as data; if it is a header, pass {option('header', 'LINE')}")
        return Header(None, rows[0].number)
    names, first = above[-1], above[-1].number + 1
    stacked = len(above) > 1 and columns.are_named_by(above[-2]) and not above[-2].is_comment
    if stacked and names.are_units:
        return Header(above[-2], first, names)
    if start == len(rows):
        return Header(names, first)

    count = len(names.cells) - (separator == SPACES and names.cells[0] in "#%")
    needed = max((place + 1 for place, cell in enumerate(rows[start].cells) if cell), default=0)
    numbered = [row.cells[0] for row in rows[start : start + 2]] == ["1", "2"]
    if count == needed - 1 and separator != "," and numbered and all(map(str.isidentifier, names.cells[:1])):
        return Header(names._replace(cells=["", *names.cells]), first)  # R gives its row numbers no name
    if count < needed and names.filled > 1 and separator != SPACES and not names.is_comment:
        raise InputError(
            f"{source}: line {names.line} names {count} columns, but line {rows[start].line} has {needed} values; "
            f"decimal commas need semicolons between the values. If there are no names, pass {option('header', 'none')}"
        )
    is_title = count < needed or (separator == SPACES and count > columns.width)
    if is_title or (names.filled == 1 < len(columns.kinds) and names.cells[0]):
        return Header(None, rows[start].number)
    if stacked and above[-2].line + 1 == names.line:
        warn(f"{source}: line {names.line} is taken as the header; if it is not, pass {option('header', 'LINE')}")
    return Header(names, first)


def _given(source: object, rows: list[Row], columns: "_Columns", line: int) -> Header:
    """Rows of nothing but words below it are units and the like."""
    places = [place for place, row in enumerate(rows) if row.line == line]
    if not places:
        raise InputError(f"{source} has no header on line {line!r}; lines count from 1")
    last = places[0]
    while last + 2 < len(rows) and columns.width > 1 and columns.holds_only_words(rows[last + 1]):
        last += 1
    return Header(rows[places[0]], rows[last].number + 1, rows[places[0] + 1] if last > places[0] else None)


class _Columns(NamedTuple):
    """What the last rows look like, which are taken to be data."""

    width: int
    kinds: dict[int, str]  # of the first few columns that hold numbers or stamps

    @classmethod
    def of(cls, rows: list[Row]) -> "_Columns":
        sample = rows[max(len(rows) - SAMPLED_ROWS, min(1, len(rows) - 1)) :][::-1]
        width, kinds = commonest(len(row.cells) for row in sample), {}
        for place in range(min(width, SAMPLED_COLUMNS)):
            seen = [kind_of(row.cells[place]) for row in sample if place < len(row.cells)]
            if (kind := commonest([kind for kind in seen if kind != "missing"] or ["text"])) != "text":
                kinds[place] = kind
        return cls(width, kinds)

    def _seen(self, row: Row) -> dict[int, str]:
        return {place: kind_of(row.cells[place]) for place in self.kinds if place < len(row.cells)}

    def fit(self, row: Row) -> bool:
        seen = self._seen(row)
        known = {place: kind for place, kind in seen.items() if kind != "missing"}
        whole = (len(seen) == len(self.kinds) or len(known) == len(row.cells) > 1) and not row.is_comment
        return whole and known.items() <= self.kinds.items() and (bool(known) or self.width == 1)

    def holds_only_words(self, row: Row) -> bool:
        return set(self._seen(row).values()) in ({"text"}, {"text", "missing"})

    def are_named_by(self, row: Row) -> bool:
        return len(row.cells) >= self.width and 2 * row.filled > len(self.kinds) and self.holds_only_words(row)

    def first_data(self, rows: list[Row]) -> int:
        if not self.kinds:
            return int(any(kind_of(cell) == "text" for cell in rows[0].cells))
        start = next((place for place, row in enumerate(rows) if self.fit(row)), len(rows))
        if start + 1 < len(rows) and _is_numbering(rows[start], rows[start + 1]):
            return start + 1
        # A damaged or empty first row is data all the same, and must not pass for the header.
        while start and (rows[start - 1].is_missing or rows[start - 1].is_damaged_data(alone=start == 1)):
            start -= 1
        for place in reversed(range(start)):
            if self.are_named_by(rows[place]) and len(rows[min(place + 1, start - 1)].cells) >= self.width:
                start = place + 1
                break
        dashes = [place for place, row in enumerate(rows) if "-" in row.cells]  # for "no unit", or for "missing"
        return start + (start > 0 and dashes == [start] and set(rows[start].cells) <= {"-", ""})


def commonest(values: Iterable[Any]) -> Any:
    return Counter(values).most_common(1)[0][0]


def _is_numbering(row: Row, following: Row) -> bool:
    """Whether a row of numbers is a header, such as years, wavelengths, or what pandas writes for an array."""
    if _CORNER.fullmatch(row.cells[0]) and not _CORNER.fullmatch(following.cells[0]):
        return True
    skip = next((place for place, cell in enumerate(row.cells) if kind_of(cell) == "number"), 0)
    cells, below = row.cells[skip:], following.cells[skip:]
    if row.cells[:2] == ["", "0"] and len(cells) == 1:
        return True
    if not _has_even_steps(cells) or _has_even_steps(below):
        return False
    fractional = any(not cell.strip().lstrip("-").isdecimal() for cell in below)
    expected = skip > 0 or cells[:2] in (["0", "1"], ["1", "2"])
    return row.cells[:2] == ["", "0"] or (len(cells) > 2 and expected and (fractional or len(cells) > 8))


def _is_apart(rows: list[Row]) -> bool:
    """Whether the first row does not run on into the others, as a count of rows would."""
    return len(rows) > 1 and not _has_even_steps([row.cells[0] for row in rows])


def _has_even_steps(cells: list[str]) -> bool:
    whole = len(cells) > 1 and all(cell.isdecimal() for cell in cells)
    steps = {int(b) - int(a) for a, b in pairwise(cells)} if whole else set()
    return len(steps) == 1 and min(steps) > 0
