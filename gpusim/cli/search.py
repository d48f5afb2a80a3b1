"""`gpusim search`."""

from argparse import Namespace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from .. import Index
from ..errors import InputError
from ..io.npy import open_npy
from ..kernels.ragged import Ragged
from ..output.result import Columns, Panel, Result
from ..runtime.arrays import as_array, has_padding
from .given import metric_of, read_series, without_padding
from .results import check_destinations, deliver, describe_measure, note_unanswered
from .running import print_estimate

_MOST_DRAWN = 4
_ELASTIC = "dtw", "lcss"


def run(options: Namespace) -> None:
    if options.approximate and options.radius is not None:
        raise InputError("--approximate applies to -k; a search by --radius is always exact")
    if options.explain and options.output:
        raise InputError("--explain prints a plan, and has nothing for --output")
    check_destinations(options)
    metric, given = metric_of(options), options.queries and read_series(options.queries, options)
    index = _open(options)
    queries = (
        None if given is None else as_array(open_npy(given) if isinstance(given, Path) else given, "queries", True)
    )
    if isinstance(queries, np.ndarray) and options.metric in _ELASTIC:
        queries = without_padding(queries, options.queries, len(index.shape) - 1)
    if options.explain:
        index.explain(queries, options.k, metric, radius=options.radius, approximate=options.approximate)
        return

    search: Any = index.search if options.radius is None else index.range_search
    wanted = {"k": min(options.k, max(len(index), 1)), "approximate": options.approximate}
    wanted = (wanted if options.radius is None else {"radius": options.radius}) | {"metric": metric}
    if options.dry_run:
        return print_estimate(options, search, queries, **wanted)
    results = search(queries, checkpoint=options.checkpoint, **wanted)
    if options.radius is None:
        distances, ids = results
        counts, found = np.count_nonzero(np.atleast_2d(ids) >= 0, axis=1), ids >= 0
        distances, ids = distances[found], ids[found]
    else:
        parts = [[part] if isinstance(part, np.ndarray) else part for part in results]
        counts = np.array([len(part) for part in parts[1]], int)
        distances, ids = (np.concatenate([np.empty(0, np.int64), *part]) for part in parts)

    note_unanswered(counts)
    numbers = index.ids if queries is None else np.arange(len(counts))
    table = {"query": np.repeat(numbers, counts), "id": ids, "distance": distances}
    query_names = index.names(numbers) if queries is None else np.array(getattr(given, "names", None) or [None], object)
    if np.not_equal(names := index.names(ids), np.array(None)).any():
        table["name"] = names
    if np.not_equal(query_names, np.array(None)).any():
        table["query_name"] = np.repeat(query_names, counts)
    facts = {"Archive": f"{len(index):,} series", "Queries": f"{len(counts):,}"}
    facts["Distance"] = describe_measure(metric, index.normalize) + "; approximate" * options.approximate
    panels = partial(_panels, index, queries, numbers, table)
    deliver(Result(f"Nearest series in {options.index.name}", facts, table, panels), options)


def _panels(index: Index, queries: Any, numbers: np.ndarray, table: Columns) -> list[Panel]:
    from ..plot import canvas, comparisons

    def paint(number: int, figure: object) -> None:
        own = table["query"] == number
        if queries is None or isinstance(queries, Ragged):
            query = (index if queries is None else queries).series(number)
        else:
            query = queries[number] if queries.ndim == len(index.shape) else queries
        drawn = comparisons.neighbors(query, index, table["id"][own], table["distance"][own], figure=figure)
        names = table["query_name"][own][:1] if "query_name" in table else []
        name = "".join(f" ({canvas.literal(name)})" for name in names if name is not None)
        drawn.axes[0].set_title(f"Query {number}{name}", loc="left", fontsize=10)

    panels: list[Panel] = [(comparisons.NEIGHBORS_HEIGHT, partial(paint, n)) for n in numbers[:_MOST_DRAWN].tolist()]
    return panels or [(1, lambda figure: None)]


def _open(options: Namespace) -> Index:
    if options.index.is_file():
        archive = read_series(options.index, options)
        values = open_npy(archive) if isinstance(archive, Path) else archive.values
        padded = options.metric in _ELASTIC and isinstance(values, np.ndarray) and has_padding(values)
        return Index(archive, options.normalize is not False, any_length=padded, device=options.device)
    index = Index.open(options.index, device=options.device)
    if options.normalize not in (None, index.normalize):
        raise InputError(
            f"{options.index} was built {'to' if index.normalize else 'not to'} normalise, and cannot change"
        )
    return index
