"""Saving a result, in the format that the file's name asks for."""

import json
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any

from ..errors import InputError
from ..io.libraries import extra
from ..runtime.files import written_whole
from .result import Columns, Result
from .text import as_json, plain_cells

TABLES, PICTURES = (".csv", ".json", ".parquet"), (".png", ".svg", ".html")
_FORMULA = re.compile(r"(?![-+][\d.]+$)(\s*[-=+@\uff1d\uff0b\uff0d\uff20]|[\t\r])")


def check_outputs(outputs: Sequence[Path], inputs: Sequence[Path]) -> None:
    """Before any work is done. An input may be the folder of an index."""
    for path in outputs:
        if path.suffix.lower() not in TABLES + PICTURES:
            raise InputError(f"the name of --output {path} must end in one of {', '.join(TABLES + PICTURES)}")
        target = Path(os.path.realpath(path))
        for given in filter(Path.exists, inputs):
            if any(place.exists() and place.samefile(given) for place in (target, *target.parents)):
                raise InputError(f"--output {path} would change the input {given}; choose another name")
        if not target.parent.is_dir() or (target.exists() and not target.is_file()):
            raise InputError(f"--output {path} must be a file in a folder that exists")
        if not os.access(target.parent, os.W_OK) or (target.exists() and not os.access(target, os.W_OK)):
            raise InputError(f"--output {path} may not be written; choose another place")
        if path.suffix.lower() == ".parquet":
            extra("pyarrow", "parquet", "Parquet")


def save(result: Result, outputs: Sequence[Path]) -> None:
    for path in outputs:
        try:
            with written_whole(path) as file:
                _write(result, file, path.suffix.lower())
        except OSError as error:
            raise InputError(f"{path} cannot be written: {error.strerror or error}") from None


def _write(result: Result, file: IO[bytes], suffix: str) -> None:
    match suffix:
        case ".csv":
            _write_csv(result.table, file)
        case ".json":
            file.writelines(part.encode() for part in as_json(result.table))
        case ".parquet":
            _frame(result.table).to_parquet(file, index=False)
        case picture:
            from .report import write_picture  # which loads matplotlib

            write_picture(result, file, picture[1:])


def _frame(table: Columns) -> Any:
    import pandas as pd

    return pd.DataFrame(table, copy=False)


def _write_csv(table: Columns, file: IO[bytes]) -> None:
    columns = {
        name: [_as_cell(cell) for cell in plain_cells(column)]
        for name, column in table.items()
        if column.dtype.kind not in "iuf"
    }
    # Without the mark at its start, spreadsheets take the file for another encoding.
    plain = all(cell.isascii() for cells in columns.values() for cell in cells if isinstance(cell, str))
    _frame(table | columns).to_csv(
        file, index=False, encoding="utf-8" if plain else "utf-8-sig", errors="replace", lineterminator="\r\n"
    )


def _as_cell(cell: Any) -> Any:
    """A spreadsheet would run a text that looks like a formula, unless an apostrophe starts it."""
    if isinstance(cell, list):
        return json.dumps(cell, ensure_ascii=False)
    return "'" + cell if isinstance(cell, str) and _FORMULA.match(cell) else cell
