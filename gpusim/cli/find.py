"""`gpusim find`."""

import sys
from argparse import Namespace
from pathlib import Path

import numpy as np

from .. import find
from ..errors import InputError
from ..io.npy import open_npy
from ..io.read import read_channels
from ..kernels.ragged import Ragged
from .given import metric_of, note_gaps, without_padding
from .rows import as_json, as_text, note_unanswered


def run(options: Namespace) -> None:
    metric, columns = metric_of(options), options.column or [None]
    queries = _read_queries(options.query, columns)
    recordings = [note_gaps(read_channels(path, columns, or_only=True), path) for path in options.files]
    room = sum(recording.shape[1] for recording in recordings) // min(query.shape[1] for query in queries)
    k = options.k and min(options.k, max(room, 1))
    shared = {name: getattr(options, name) for name in ("radius", "normalize", "device")}
    distances, starts, files = find(queries, recordings, k, metric, **shared)

    counts = np.array([np.count_nonzero(own >= 0) for own in starts])
    note_unanswered(counts)
    found = np.concatenate(starts) >= 0
    table = {"query": np.repeat(np.arange(len(counts)), counts), "start": np.concatenate(starts)[found]}
    table["distance"] = np.concatenate(distances)[found]
    if len(recordings) > 1:
        table["file"] = np.array(list(map(str, options.files)), object)[np.concatenate(files)[found]]
    sys.stdout.writelines(as_json(table) if options.json else as_text(table))


def _read_queries(path: Path, columns: list[str | None]) -> list[np.ndarray]:
    """Each shaped (channels, length)."""
    if path.suffix.lower() != ".npy":
        stack = read_channels(path, columns, or_only=True)[None]
    else:
        stack = open_npy(path)
        stack = stack.T if stack.shape[1:] == (1,) else stack  # a column is one query, as it is one recording
        if stack.size == 0 or stack.ndim not in (1, 2, 3):
            raise InputError(f"{path} has shape {stack.shape}; save one query, or one in each row")
        if stack.ndim < 3:
            stack = stack[None] if len(columns) > 1 and stack.ndim == 2 else np.atleast_2d(stack)[:, None]
    stack = without_padding(stack, path, 2)
    queries = list(map(stack.series, range(len(stack))) if isinstance(stack, Ragged) else stack)
    if gaps := [number for number, query in enumerate(queries) if not np.isfinite(query).all()]:
        print(
            f"gpusim: query {gaps[0]} of {path} has an empty or missing value, so nothing matches it", file=sys.stderr
        )
    return queries
