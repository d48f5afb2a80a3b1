"""Tables for people and as JSON. They may be very long, so they come in parts."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ..series.clock import describe_times

_ROWS_AT_ONCE = 2**16
_ITEMS_SHOWN = 6


def _parts(table: pd.DataFrame) -> Iterator[pd.DataFrame]:
    return (table.iloc[start : start + _ROWS_AT_ONCE] for start in range(0, len(table), _ROWS_AT_ONCE))


def plain_cells(column: "pd.Series[Any]") -> list[Any]:
    """As JSON holds them: clock times in ISO 8601, durations in seconds, and None for what is missing."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iuf":
        return column.tolist()
    return [cell if type(cell) is str else _plain(cell) for cell in column.tolist()]


def _plain(cell: Any) -> Any:
    if isinstance(cell, list):
        return list(map(_plain, cell))
    if cell is None or pd.isna(cell):
        return None
    return (
        cell.isoformat()
        if isinstance(cell, pd.Timestamp)
        else cell / pd.Timedelta(1, "s")
        if isinstance(cell, pd.Timedelta)
        else cell
    )


def as_json(table: pd.DataFrame) -> Iterator[str]:
    yield "["
    for number, part in enumerate(_parts(table)):
        names, rows = list(part), zip(*(plain_cells(column) for _, column in part.items()), strict=True)
        yield ", " * (number > 0) + json.dumps([dict(zip(names, row, strict=True)) for row in rows])[1:-1]
    yield "]\n"


def shown_cells(table: pd.DataFrame) -> dict[str, list[str]]:
    """Each column as people read it. Times come before the lists and names, which are ragged."""
    columns = {str(name): column for name, column in table.items() if name != "occurrence_times"}
    names = sorted(columns, key=lambda name: 1 if name.endswith("time") else 2 * is_ragged(columns[name]))
    return {name: _shown(columns[name]) for name in names}


def is_ragged(column: "pd.Series[Any]") -> bool:
    return column.dtype.kind not in "iufmM"


def _shown(column: "pd.Series[Any]") -> list[str]:
    if column.dtype.kind in "mM":
        return describe_times(pd.Index(column))
    if column.dtype.kind in "iuf":
        return list(
            map(
                str if column.dtype.kind != "f" else "{:.1f}".format if column.name == "score" else "{:.7g}".format,
                column.tolist(),
            )
        )
    return list(map(_shown_cell, column.tolist()))


def _shown_cell(cell: Any) -> str:
    if isinstance(cell, str):
        return cell if cell.isprintable() else repr(cell)  # it must not break the line or drive the terminal
    if not isinstance(cell, list):
        return "" if pd.isna(cell) else str(cell)
    shown = (", " if isinstance(cell[0], str) else " ").join(map(_shown_cell, cell[:_ITEMS_SHOWN]))
    return shown if len(cell) <= _ITEMS_SHOWN else f"{shown} ... ({len(cell):,} in all)"


def as_text(table: pd.DataFrame) -> Iterator[str]:
    widths: dict[str, int] = {}
    for number, part in enumerate(_parts(table)):
        columns = shown_cells(part)
        widths = {name: max(widths.get(name, 0), len(name), *map(len, cells)) for name, cells in columns.items()}
        line = "  ".join(f"{{:{'<' if is_ragged(part[name]) else '>'}{width}}}" for name, width in widths.items())
        rows = [tuple(columns)] * (number == 0) + list(zip(*columns.values(), strict=True))
        yield "".join([line.format(*row).rstrip() + "\n" for row in rows])
