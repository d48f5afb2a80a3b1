"""From the first lines of a text table to the arguments for its parser."""

from typing import NamedTuple

from ..errors import InputError
from .cells import decimal_marks, kind_of
from .header import SAMPLED_COLUMNS, Row, commonest, find_header
from .options import Options
from .separator import SAMPLED_ROWS, SPACES, find_separator, split


class Layout(NamedTuple):
    separator: str
    decimal: str | None  # None: the first lines do not tell
    names: list[str] | None
    units: dict[int, str]
    first: int  # the number of the first row of data
    width: int
    rows: list[Row]  # the first rows of data


def layout_of(source: object, lines: list[str], options: Options) -> Layout:
    separator = options.separator or find_separator(source, lines, options.decimal)
    reader = split(lines, separator)
    everything = [Row(number, reader.line_num, cells) for number, cells in enumerate(reader)]
    rows = [row for row in everything if "".join(row.cells).strip()]
    if not rows:
        raise InputError(f"{source} is empty")
    header, first, units = find_header(source, rows, separator, options.header)
    data = [row for row in rows if row.number >= first]
    if not data:
        raise InputError(f"{source} is empty below line {rows[-1].line}; it should hold a sample on each line")

    width, names = commonest(len(row.cells) for row in data), None
    if header:
        names = [name.strip() for name in header.cells]
        names[0] = names[0].lstrip("#% ") if header.is_comment else names[0]
        names = names[1:] if separator == SPACES and header.is_comment and not names[0] else names
        width = max(width, len(names))
    elif first == rows[0].number:  # bare separators at the very top are missing values
        first = next((row.number for row in everything[:first] if len(row.cells) > 1), first)
    sampled = [cell.strip() for row in data[:: len(data) // SAMPLED_ROWS + 1] for cell in row.cells[:SAMPLED_COLUMNS]]
    marks = decimal_marks(cell for cell in sampled if kind_of(cell) == "number")
    decimal = options.decimal or (marks.pop() if len(marks) == 1 else None)
    stated = {place: unit for place, cell in enumerate(units.cells if units else ()) if (unit := cell.strip(" ()[]-"))}
    return Layout(separator, decimal, names, stated, first, width, data)
