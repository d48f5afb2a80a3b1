"""Rows of totals below a table, which would pass for samples."""

import re
from functools import partial

import numpy as np
import pandas as pd

from .cells import kind_of
from .table import Table

_LAST_ROWS, _ROWS_BEFORE = 5, 50
_TOTAL = re.compile(r"(?i)\W*(grand |sub)?(totals?|totale|sum|summe|somme|suma|gesamt\w*|average|mean|count|min|max)\b")


def require_no_totals(table: Table) -> None:
    """They are known by their first cell: a word among numbers, such a word as Total, or none at all before a sum."""
    if len(table) < 3 or len(table.names) < 2 or table.cells(0).dtype.kind in "iu":
        return
    cells, first = table.cells(0), max(len(table) - _LAST_ROWS, 1)
    for row, cell in enumerate(cells.iloc[first:].tolist(), first):
        if isinstance(cell, str):
            before = cells.iloc[max(row - _ROWS_BEFORE, 0) : row]
            odd = kind_of(cell) == "text" and row > 2 and all(kind_of(str(one)) == "number" for one in before)
            is_total = odd or bool(_TOTAL.match(cell) and not cells.iloc[:first].astype(str).str.match(_TOTAL).any())
        else:
            is_total = pd.isna(cell) and row == len(table) - 1 and any(map(partial(_ends_in_its_sum, table), (1, -1)))
        if is_total:
            raise table.fault(row, 0, "seems to start a row of totals, which is no sample; mend or delete that line")


def _ends_in_its_sum(table: Table, place: int) -> bool:
    if table.cells(place := place % len(table.names)).dtype.kind not in "iuf":
        return False
    numbers = table.numbers(place)
    with np.errstate(all="ignore"):
        return bool(len(numbers) > 5 and abs(np.nansum(numbers[:-1]) - numbers[-1]) < 1e-4 * abs(numbers[-1]))
