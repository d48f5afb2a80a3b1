"""An archive from a table that has a series in each row."""

from typing import Any

import numpy as np

from ..errors import InputError, warn
from ..series.archive import Archive, listed, stacked
from .columns import choose_columns
from .options import Options, option
from .roles import ID_NAME, LABEL_NAME, are_whole, labels_in, named_columns, sample_columns
from .table import Table


def wide_archive(table: Table, options: Options, ucr: bool) -> Archive:
    ids, label = named_columns(table, options.id, ID_NAME)[:1], named_columns(table, options.label, LABEL_NAME)[:1]
    if not table.named and options.label is None and ids != [0] and (ucr or _starts_with_labels(table)):
        label = [0]
    if not ids and options.id is None:
        ids = [place for place, kind in enumerate(table.kinds) if kind in ("text", "stamp") and [place] != label][:1]
    if lists := [place for place, kind in enumerate(table.kinds) if kind == "list"]:
        cells = table.cells(choose_columns(table.source, options, table.names, lists)[0])
        values = stacked([np.asarray([np.nan] if cell is None else cell, float) for cell in cells])
    else:
        numeric = sample_columns(table, [*ids, *label])
        if options.columns:
            places = choose_columns(table.source, options, table.names, numeric)
        elif numeric:  # with all that lie between, so that a damaged one is reported and not dropped
            places = [place for place in range(numeric[0], numeric[-1] + 1) if place not in ids + label]
        else:
            raise InputError(f"{table.source} has no columns of numbers among {listed(table.names)}")
        values = table.matrix(places).T
        if (
            not table.named
            and np.isnan(values[:, 0]).any()
            and len(bare := np.flatnonzero(np.isnan(values).all(axis=1)))
        ):
            raise InputError(f"{table.source}, {table.where(int(bare[0]))}: the series has no samples")
        values = _without_padding(values) if not table.named else np.ascontiguousarray(values)
    names = np.array([str(one).strip() for one in table.texts(ids[0]).tolist()], object) if ids else None
    return Archive(values, names, labels_in(table, label[0], slice(None)) if label else None)


def _starts_with_labels(table: Table) -> bool:
    """Whether a few whole numbers stand before fractions, or a few words before numbers."""
    cells = table.cells(0)
    if len(table.names) < 3 or not 2 * cells.nunique() <= len(table):
        return False
    if table.kinds[0] == "text":
        return True
    if cells.nunique() < 2 or not are_whole(table.numbers(0)) or are_whole(np.nan_to_num(table.matrix([1, 2]))):
        return False
    warn(f"{table.source}: the first column is taken as labels; if it holds samples, pass {option('label', 'none')}")
    return True


def _without_padding(values: np.ndarray) -> Any:
    if not np.isnan(values[:, -1]).any():
        return np.ascontiguousarray(values)
    lengths = values.shape[1] - np.isnan(values[:, ::-1]).argmin(axis=1)
    return stacked([row[:length].copy() for row, length in zip(values, lengths.tolist(), strict=True)])
