"""Tables for people and as JSON. They may be very long, so they come in parts."""

import datetime
import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..series.clock import describe_times
from .result import Columns, count_rows

_ROWS_AT_ONCE = 2**16
_ITEMS_SHOWN = 6


def parts_of(table: Columns, rows: int = _ROWS_AT_ONCE) -> Iterator[Columns]:
    for start in range(0, count_rows(table), rows):
        yield {name: column[start : start + rows] for name, column in table.items()}


def plain_cells(column: Any) -> list[Any]:
    """As JSON holds them: clock times in ISO 8601, and durations in seconds."""
    numbers = column.dtype.kind in "iuf" and (column == column).all()
    return column.tolist() if numbers else list(map(_plain, column.tolist()))


def _plain(cell: Any) -> Any:
    if cell != cell:  # NaN, or a missing time
        return None
    if isinstance(cell, list):
        return list(map(_plain, cell))
    if isinstance(cell, datetime.timedelta):
        return cell / datetime.timedelta(seconds=1)
    if isinstance(cell, datetime.datetime):
        return cell.isoformat()
    return cell


def as_json(table: Columns) -> Iterator[str]:
    yield "["
    for number, part in enumerate(parts_of(table)):
        rows = zip(*map(plain_cells, part.values()), strict=True)
        yield ", " * (number > 0) + json.dumps([dict(zip(part, row, strict=True)) for row in rows])[1:-1]
    yield "]\n"


def shown_cells(table: Columns) -> dict[str, list[str]]:
    """Each column as people read it. Times come before the lists and names, which are ragged."""
    names = [name for name in table if name != "occurrence_times"]
    names.sort(key=lambda name: 1 if name.endswith("time") else 2 * is_ragged(table[name]))
    return {name: _shown(name, table[name]) for name in names}


def is_ragged(column: Any) -> bool:
    return column.dtype.kind not in "iufmM"


def _shown(name: str, column: Any) -> list[str]:
    if column.dtype.kind in "mM":
        known = iter(describe_times(column.dropna()))
        return ["nan" if missing else next(known) for missing in column.isna()]
    if column.dtype.kind == "f":
        return list(map(("{:.1f}" if name == "score" else "{:.7g}").format, column.tolist()))
    return list(map(_shown_cell if is_ragged(column) else str, column.tolist()))


def _shown_cell(cell: Any) -> str:
    if isinstance(cell, str):
        return cell if cell.isprintable() else repr(cell)  # it must not break the line or drive the terminal
    if not (isinstance(cell, list) and cell):
        return "" if cell is None or cell == [] else str(cell)
    shown = (", " if isinstance(cell[0], str) else " ").join(map(_shown_cell, cell[:_ITEMS_SHOWN]))
    return shown if len(cell) <= _ITEMS_SHOWN else f"{shown} ... ({len(cell):,} in all)"


def turned(table: Columns) -> Columns:
    """With a row for each column, for people to read."""
    rows = {name: _shown(name, column) for name, column in table.items()}
    cells = {" " * (number + 1): column for number, column in enumerate(zip(*rows.values(), strict=True))}
    return {name: np.array(column, object) for name, column in ({"measure": list(rows)} | cells).items()}


def as_text(table: Columns) -> Iterator[str]:
    widths: dict[str, int] = {}
    for number, part in enumerate(parts_of(table)):
        columns = shown_cells(part)
        widths = {name: max(widths.get(name, 0), len(name), *map(len, cells)) for name, cells in columns.items()}
        line = "  ".join(f"{{:{'<' if is_ragged(part[name]) else '>'}{width}}}" for name, width in widths.items())
        rows = [tuple(columns)] * (number == 0) + list(zip(*columns.values(), strict=True))
        yield "".join([line.format(*row).rstrip() + "\n" for row in rows])
