"""`gpusim find`."""

from argparse import Namespace
from functools import partial
from pathlib import Path

import numpy as np

from .. import Archive, Recording, find
from ..errors import InputError
from ..io.npy import is_npy, open_npy
from ..kernels.ragged import Ragged
from ..output.result import Columns, Panel, Result
from ..series.timed import compare_rates
from .given import in_range, metric_of, note_gaps, read_file, without_padding
from .notes import note
from .results import check_destinations, deliver, describe_measure, note_unanswered
from .running import print_estimate

_MOST_DRAWN = 3


def run(options: Namespace) -> None:
    check_destinations(options)
    metric, recordings, sources = metric_of(options), list[Recording](), list[tuple[str, str | None]]()
    for path in options.files:
        found = read_file(path, options, "recording" if is_npy(path) else None, or_only=True)
        if isinstance(found, Archive):
            recordings += found
            sources += [(str(path), str(name)) for name in (range(len(found)) if found.ids is None else found.ids)]
        else:
            recordings.append(note_gaps(found, path))
            sources.append((str(path), None))
    queries = _read_queries(options, recordings[0])
    room = sum(map(len, recordings)) // min(query.shape[1] for query in queries)
    k = options.k and min(options.k, max(room, 1))
    shared = {name: getattr(options, name) for name in ("radius", "normalize", "device")}
    stacks = [Recording(np.atleast_2d(one.values)).timed(one.clock) for one in recordings]
    if options.dry_run:
        return print_estimate(options, find, queries, stacks, k, metric, **shared)
    matches = find(queries, stacks, k, metric, checkpoint=options.checkpoint, **shared).columns()

    note_unanswered(np.bincount(matches["query"], minlength=len(queries)))
    table = dict(matches)
    files, series = np.array(sources, object)[table.pop("recording")].T
    if len(options.files) > 1:
        table["file"] = files
    if any(name is not None for _, name in sources):
        table["series"] = series
    facts = {"Searched": ", ".join(path.name for path in options.files), "Queries": f"{len(queries):,}"}
    facts["Distance"] = describe_measure(metric, options.normalize)
    panels = partial(_panels, queries, recordings, sources, matches, options.normalize)
    deliver(Result(f"Matches of {options.query.name}", facts, table, panels), options)


def _read_queries(options: Namespace, searched: Recording) -> list[np.ndarray]:
    """Each shaped (channels, length)."""
    path = options.query
    if is_npy(path) and options.query_rows is None and options.query_series is None:
        stack = open_npy(path)
        stack = stack.T if stack.shape[1:] == (1,) else stack  # a column is one query, as it is one recording
        if stack.size == 0 or stack.ndim not in (1, 2, 3):
            raise InputError(f"{path} has shape {stack.shape}; save one query, or one in each row")
        if stack.ndim < 3:
            stack = stack[None] if len(searched.channels) > 1 and stack.ndim == 2 else np.atleast_2d(stack)[:, None]
    else:
        kind = "recording" if options.query_rows else None
        found = read_file(path, options, kind, series=options.query_series, or_only=True)
        if isinstance(found, Archive):
            return [np.atleast_2d(one) for one in found.values]
        compare_rates(found.clock, searched.clock)
        stack = np.atleast_2d(in_range(found, options.query_rows, "--query-rows", path).values)[None]
    stack = without_padding(stack, path, 2)
    queries = list(map(stack.series, range(len(stack))) if isinstance(stack, Ragged) else stack)
    if gaps := [number for number, query in enumerate(queries) if not np.isfinite(query).all()]:
        note(f"query {gaps[0]} of {path} has an empty or missing value, so nothing matches it")
    return queries


def _panels(
    queries: list[np.ndarray], recordings: list[Recording], sources: list[tuple[str, str | None]], table: Columns,
    normalize: bool,
) -> list[Panel]:  # fmt: skip
    """For the first few pairs of a query and a recording, in the order of their best matches."""
    from ..plot import canvas, comparisons

    def paint(query: int, number: int, figure: object) -> None:
        own = (table["query"] == query) & (table["recording"] == number)
        found = table["start"][own], table["distance"][own]
        drawn = comparisons.matches(queries[query], recordings[number], *found, normalize=normalize, figure=figure)
        where = ", ".join(filter(None, [Path(sources[number][0]).name, sources[number][1]]))
        drawn.axes[0].set_title(f"Query {query} in {canvas.literal(where, 80)}", loc="left", fontsize=10)

    pairs = list(dict.fromkeys(zip(table["query"], table["recording"], strict=True)))[:_MOST_DRAWN] or [(0, 0)]
    return [(comparisons.MATCHES_HEIGHT, partial(paint, *pair)) for pair in pairs]
