"""An archive from a long table, in which a column says which series each row belongs to."""

from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from ..errors import warn
from ..series.archive import Archive, stacked
from ..series.clock import Clock
from ..series.spacing import JUMP, spacing_of, ticks_of, with_gaps
from ..series.timed import stamped_clock
from .options import Options
from .roles import channels_and_label, labels_in
from .table import Table
from .timeline import Rows, disorder, note_jumps, without_blank_rows


def long_archive(table: Table, options: Options, id_place: int, times: list[int], stamps: Any) -> Archive:
    """Series come in the order of their first rows."""
    places, label = channels_and_label(table, options, [id_place, *times])
    values, (codes, ids) = table.matrix(places), _ids_in(table, id_place)
    rows: Rows = range(len(table))
    if stamps is not None:
        values, stamps, rows = without_blank_rows(table, times[0], values, stamps)
        codes = codes if isinstance(rows, range) else codes[rows]
    edges = _edges(codes)
    if len(nameless := np.flatnonzero(ids[codes[edges[:-1]]] == "")):
        raise table.fault(int(rows[edges[nameless[0]]]), id_place, "leaves a sample with no series")

    least, greatest = _steps_within(stamps, edges)
    if len(np.unique(codes[edges[:-1]])) < len(edges) - 1 or (least < 0).any():
        groups = pd.factorize(codes)[0]
        order = np.argsort(groups, kind="stable")
        edges = _edges(groups[order])
        least, greatest = _steps_within(None if stamps is None else stamps[order], edges)
        if (least < 0).any():
            name = ids[codes[order[edges[np.argmax(least < 0)]]]]
            warn(f"{table.source}: rows are not in order of time, as those of {name!r}, and are sorted")
            order = np.lexsort([ticks_of(stamps), groups])
            least, greatest = _steps_within(stamps[order], edges)
        codes, values, rows = codes[order], values[:, order], np.asarray(rows)[order]
        stamps = None if stamps is None else stamps[order]
    if (least == 0).any():
        first = edges[np.argmax(least == 0)]
        raise disorder(table, times, stamps, rows, first + int(np.argmax(np.diff(ticks_of(stamps[first:])) == 0)))

    ids, values = ids[codes[edges[:-1]]], values[0] if len(values) == 1 else values
    series = [values[..., start:stop] for start, stop in pairwise(edges.tolist())]
    clocks, jumps = _Clocks(stamps, edges), list[tuple[int, Any]]()
    for number in np.flatnonzero(greatest > JUMP * least).tolist() if options.jumps != "ignore" else ():
        own = stamps[edges[number] : edges[number + 1]]
        if (spacing := spacing_of(own)) and len(spacing.after):
            jumps.append((len(spacing.after), f"{own[spacing.after[0]]} in {ids[number]!r}"))
            series[number], own = with_gaps(series[number], own, spacing, len(series))
            clocks.mended[number] = stamped_clock(own, spacing)
    if jumps:
        note_jumps(table, sum(count for count, _ in jumps), jumps[0][1])
    labels = labels_in(table, label[0], [rows[first] for first in edges[:-1]]) if label else None
    if not jumps and np.ptp(np.diff(edges)) == 0:
        values = np.moveaxis(values.reshape(*values.shape[:-1], len(series), -1), -2, 0)
    else:
        values = stacked(series)
    return Archive(values, ids, labels, [table.names[place] for place in places], clocks)


class _Clocks:
    """That of a series is made when it is asked for."""

    def __init__(self, stamps: Any, edges: np.ndarray) -> None:
        self._stamps, self._edges, self.mended = stamps, edges, dict[int, Clock]()

    def __call__(self, number: int) -> Clock | None:
        if self._stamps is None or number in self.mended:
            return self.mended.get(number)
        own = self._stamps[self._edges[number] : self._edges[number + 1]]
        return stamped_clock(own, spacing_of(own))


def _ids_in(table: Table, place: int) -> tuple[np.ndarray, np.ndarray]:
    """For each row a number, and for each number its id, which is empty where there is none."""
    cells = table.texts(place)
    is_coded = isinstance(cells.dtype, pd.CategoricalDtype)
    codes, distinct = (cells.cat.codes.to_numpy(), cells.cat.categories) if is_coded else pd.factorize(cells)
    ids = np.array([*(str(one).strip() for one in distinct.tolist()), ""], object)
    merged, unique = pd.factorize(ids)
    return (codes, ids) if len(unique) == len(ids) else (merged[codes], unique)


def _edges(codes: np.ndarray) -> np.ndarray:
    """Of the runs of equal codes."""
    return np.concatenate([[0], np.flatnonzero(codes[1:] != codes[:-1]) + 1, [len(codes)]])


def _steps_within(stamps: Any, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The least and the greatest step of each run; 1 where it has none."""
    several = np.diff(edges) > 1
    if stamps is None or not several.any():
        return np.ones(len(several)), np.ones(len(several))
    ticks = ticks_of(stamps)
    steps = np.empty_like(ticks)
    np.subtract(ticks[1:], ticks[:-1], out=steps[:-1])
    steps[edges[1:] - 1] = np.where(several, steps[edges[:-1]], 1)  # in place of the step into the next run
    return np.minimum.reduceat(steps, edges[:-1]), np.maximum.reduceat(steps, edges[:-1])
