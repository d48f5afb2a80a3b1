"""Which column of a file is meant."""

from pathlib import Path

from ..errors import InputError


def choose_column(path: Path, column: str | None, names: list[str], numeric: list[int]) -> int:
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
