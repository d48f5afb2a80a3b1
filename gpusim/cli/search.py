"""`gpusim search`."""

import json
import sys
from argparse import Namespace
from collections.abc import Iterator
from typing import Any

import numpy as np

from .. import Index
from ..errors import InputError
from ..io.npy import open_npy

_ROWS_AT_ONCE = 2**16


def run(options: Namespace) -> None:
    if options.approximate and options.radius is not None:
        raise InputError("--approximate applies to -k; a search by --radius is always exact")
    queries = None if options.queries is None else open_npy(options.queries)
    index = _open(options)
    if options.explain:
        index.explain(queries, options.k, radius=options.radius, approximate=options.approximate)
        return

    if options.radius is None:
        distances, ids = index.search(queries, min(options.k, max(len(index), 1)), approximate=options.approximate)
        counts, found = np.count_nonzero(np.atleast_2d(ids) >= 0, axis=1), ids >= 0
        distances, ids = distances[found], ids[found]
    else:
        parts = [
            [part] if isinstance(part, np.ndarray) else part for part in index.range_search(queries, options.radius)
        ]
        counts = np.array([len(part) for part in parts[1]], int)
        distances, ids = (np.concatenate([np.empty(0, np.int64), *part]) for part in parts)

    if missing := np.count_nonzero(counts == 0):
        print(f"gpusim: nothing was found for {missing:,} of {len(counts):,} queries", file=sys.stderr)
    columns = {"query": np.repeat(index.ids if queries is None else np.arange(len(counts)), counts)}
    columns.update(id=ids, distance=distances)
    if np.not_equal(names := index.names(ids), np.array(None)).any():
        columns["name"] = names
    sys.stdout.writelines(_as_json(columns) if options.json else as_text(columns))


def _open(options: Namespace) -> Index:
    if options.index.is_file() and options.index.suffix.lower() == ".npy":
        return Index(options.index, options.normalize is not False, device=options.device)
    index = Index.open(options.index, device=options.device)
    if options.normalize not in (None, index.normalize):
        raise InputError(
            f"{options.index} was built {'to' if index.normalize else 'not to'} normalise, and cannot change"
        )
    return index


def _batches(columns: dict[str, np.ndarray]) -> Iterator[Iterator[tuple[Any, ...]]]:
    for start in range(0, len(columns["id"]), _ROWS_AT_ONCE):
        yield zip(*(column[start : start + _ROWS_AT_ONCE].tolist() for column in columns.values()), strict=True)


def _as_json(columns: dict[str, np.ndarray]) -> Iterator[str]:
    yield "["
    for number, rows in enumerate(_batches(columns)):
        yield ", " * (number > 0) + json.dumps([dict(zip(columns, row, strict=True)) for row in rows])[1:-1]
    yield "]\n"


def as_text(columns: dict[str, np.ndarray]) -> Iterator[str]:
    if len(columns["id"]):
        yield f"{'query':>9} {'id':>11} {'distance':>13}" + "  name" * ("name" in columns) + "\n"
    for rows in _batches(columns):
        yield "".join(f"{row[0]:9} {row[1]:11} {row[2]:13.7g}{_shown(*row[3:])}\n" for row in rows)


def _shown(name: str | None = None) -> str:
    """A name must not break the line or drive the terminal."""
    return "" if name is None else f"  {name if name.isprintable() else repr(name)}"
