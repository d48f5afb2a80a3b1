"""`gpusim search`."""

import sys
from argparse import Namespace

import numpy as np

from .. import Index
from ..errors import InputError
from ..io.npy import open_npy
from ..runtime.arrays import has_padding
from .given import metric_of, without_padding
from .rows import as_json, as_text, note_unanswered


def run(options: Namespace) -> None:
    if options.approximate and options.radius is not None:
        raise InputError("--approximate applies to -k; a search by --radius is always exact")
    metric, queries = metric_of(options), None if options.queries is None else open_npy(options.queries)
    index = _open(options)
    if queries is not None and options.metric != "euclidean":
        queries = without_padding(queries, options.queries, len(index.shape) - 1)
    if options.explain:
        index.explain(queries, options.k, metric, radius=options.radius, approximate=options.approximate)
        return

    if options.radius is None:
        distances, ids = index.search(
            queries, min(options.k, max(len(index), 1)), metric, approximate=options.approximate
        )
        counts, found = np.count_nonzero(np.atleast_2d(ids) >= 0, axis=1), ids >= 0
        distances, ids = distances[found], ids[found]
    else:
        parts = [
            [part] if isinstance(part, np.ndarray) else part
            for part in index.range_search(queries, options.radius, metric)
        ]
        counts = np.array([len(part) for part in parts[1]], int)
        distances, ids = (np.concatenate([np.empty(0, np.int64), *part]) for part in parts)

    note_unanswered(counts)
    columns = {"query": np.repeat(index.ids if queries is None else np.arange(len(counts)), counts)}
    columns.update(id=ids, distance=distances)
    if np.not_equal(names := index.names(ids), np.array(None)).any():
        columns["name"] = names
    sys.stdout.writelines(as_json(columns) if options.json else as_text(columns))


def _open(options: Namespace) -> Index:
    if options.index.is_file() and options.index.suffix.lower() == ".npy":
        padded = options.metric != "euclidean" and has_padding(open_npy(options.index))
        return Index(options.index, options.normalize is not False, any_length=padded, device=options.device)
    index = Index.open(options.index, device=options.device)
    if options.normalize not in (None, index.normalize):
        raise InputError(
            f"{options.index} was built {'to' if index.normalize else 'not to'} normalise, and cannot change"
        )
    return index
