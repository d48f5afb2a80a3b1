"""What a table holds: one recording, or an archive in long or wide form."""

import re
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError, warn
from ..kernels.layout import MAX_CHANNELS
from ..series.archive import Archive, listed, stacked
from ..series.clock import Clock
from ..series.recording import Recording
from ..series.spacing import JUMP, spacing_of, ticks_of, with_gaps
from ..series.timed import stamped_clock
from .columns import choose_columns, find_column, plain_name
from .options import Options, option
from .stamps import read_stamps, time_columns
from .table import Table

_ID_NAME = re.compile(r"(.+ )?id|series( ?(id|name))?|name|ticker|symbol")
_MOST_LABELS = 32
_LABEL_NAME = re.compile(r"label|class|target|category")


def from_table(table: Table, options: Options, ucr: bool = False) -> Recording | Archive:
    """ucr: by its name, the file may be from the UCR archive, where a label starts each line."""
    if len(table) == 0:
        raise InputError(f"{table.source} is empty; it should hold a sample in each row")
    if "list" in table.kinds:
        return _rows(table, options, False)
    wanted = [
        find_column(table.source, column, table.names)
        for column in options.columns or ()
        if column not in (None, "all") and (table.named or not options.or_only)
    ]
    wide = len(table.names) > MAX_CHANNELS and not wanted
    if options.series_in == "rows" or (
        not table.named and "stamp" not in table.kinds and (ucr or wide) and (options.wants_archive or not wanted)
    ):
        return _rows(table, options, ucr)

    times = time_columns(table, options, wanted)
    stamps = read_stamps(table, times, options) if times else None
    id_place = _id_column(table, options, stamps, wanted + times)
    if id_place is not None and (stamps is not None or not wide or options.id is not None):
        if stamps is not None or options.kind != "recording" or options.wants_archive or options.id is not None:
            return _long(table, options, id_place, times, stamps)
        warn(
            f"{table.source}: column {table.names[id_place]!r} seems to tell series apart, "
            f"but they are read as one; choose one with {option('series', 'ID')}"
        )
    if options.wants_archive:
        if stamps is None and options.series_in is None and _has_series_in_rows(table):
            return _rows(table, options, ucr)
        options = replace(options, columns=options.columns or ["all"])  # each column is a series
    if wide and stamps is None and options.kind is None and options.columns is None:
        return _rows(table, options, ucr)
    return _recording(table, options, times, stamps)


def _samples_in(table: Table, others: list[int | None]) -> list[int]:
    """The columns that may hold samples. One with no name is the row numbers that pandas saves."""
    places = [place for place, kind in enumerate(table.kinds) if kind == "number" and place not in others]
    places = [
        place for place in places if table.names[place] and not table.names[place].startswith("__index_level_")
    ] or places
    return [place for place in places if len(places) > MAX_CHANNELS or not table.is_empty(place)]


def _named(table: Table, given: Any, pattern: re.Pattern[str]) -> list[int]:
    if given is not None:
        return [] if given is False else [find_column(table.source, given, table.names)]
    return [
        place
        for place, name in enumerate(table.names)
        if table.named and len(name) > 1 and pattern.fullmatch(plain_name(name))
    ]


def _id_column(table: Table, options: Options, stamps: Any, taken: list[int]) -> int | None:
    """That of a long table, in which each series has several rows."""
    places = [place for place in _named(table, options.id, _ID_NAME) if place not in taken]
    if (
        options.id is None
        and places
        and stamps is not None
        and not options.wants_archive
        and spacing_of(stamps.dropna())
    ):
        return None  # time runs on, so the ids only mark parts of one recording
    for place in places:
        cells = table.cells(place)
        if options.id is not None and stamps is not None:
            return place
        if (options.wants_archive or (cells != cells.iloc[0]).any()) and 2 * cells.nunique() <= len(table):
            return place
    return None


def _has_series_in_rows(table: Table) -> bool:
    """Samples are numbered or have no names, whereas series have real ones."""
    names = [table.names[place] for place in _samples_in(table, [])]
    return not table.named or "text" in table.kinds or 2 * sum(name[-1:].isdecimal() for name in names) > len(names)


def _channels_and_label(table: Table, options: Options, taken: list[int]) -> tuple[list[int], list[int]]:
    """Whatever its name, a column of many different numbers holds samples."""
    label = _named(table, options.label, _LABEL_NAME)[:1]
    if label and options.label is None and table.kinds[label[0]] == "number":
        label *= table.cells(label[0]).nunique() <= _MOST_LABELS and _are_whole(np.nan_to_num(table.numbers(label[0])))
    usable = _samples_in(table, [*taken, *label]) or _samples_in(table, [*taken])
    places = choose_columns(table.source, options, table.names, usable, table.named)
    return places, [place for place in label if place not in places]


def _recording(table: Table, options: Options, times: list[int], stamps: Any) -> Recording:
    places, label = _channels_and_label(table, options, [*times, *_named(table, options.id, _ID_NAME)])
    values, clock, rows = table.matrix(places), None, np.arange(len(table))
    if stamps is not None:
        values, stamps, rows = _without_blank_rows(table, times[0], values, stamps)
        if len(stamps) > 1 and stamps[0] > stamps[-1] and stamps.is_monotonic_decreasing:
            warn(f"{table.source} runs from its newest row to its oldest, and is read in reverse")
            values, stamps, rows = values[:, ::-1], stamps[::-1], rows[::-1]
        if (spacing := spacing_of(stamps)) is None:
            raise _disorder(table, times, stamps, rows, int(np.argmax(np.diff(ticks_of(stamps)) <= 0)))
        if len(spacing.after) and options.jumps != "ignore":
            _note_jumps(table, len(spacing.after), str(stamps[spacing.after[0]]))
            rows = with_gaps(rows, stamps, spacing)[0]
            values, stamps = with_gaps(values, stamps, spacing)
        clock = stamped_clock(stamps, spacing)
    recording = Recording(values[0] if len(values) == 1 else values, channels=[table.names[place] for place in places])
    return recording.timed(clock).labelled(partial(_changes, table.cells(label[0]), rows) if label else None)


def _changes(labels: "pd.Series[Any]", rows: np.ndarray) -> tuple[np.ndarray, list[Any]]:
    """Where a column of labels takes a new value. `rows` has the row of each sample."""
    positions = np.flatnonzero(~np.isnan(rows))
    own = labels.iloc[rows[positions].astype(np.int64)]
    new = (own.notna() & (own != own.shift())).to_numpy()
    return positions[new], own[new].tolist()


def _without_blank_rows(
    table: Table, place: int, values: np.ndarray, stamps: Any
) -> tuple[np.ndarray, Any, np.ndarray]:
    """And the rows that are left."""
    if not stamps.hasnans:
        return values, stamps, np.arange(len(stamps))
    blank = stamps.isna()
    if len(timeless := np.flatnonzero(blank & ~np.isnan(values).all(axis=0))):
        advice = f"fill it in, or take the rows as they are with {option('time', 'none')}"
        raise table.fault(int(timeless[0]), place, f"leaves a sample with no time; {advice}")
    return values[:, ~blank], stamps[~blank], np.flatnonzero(~blank)


def _disorder(table: Table, times: list[int], stamps: Any, rows: np.ndarray, before: int) -> InputError:
    relation = "repeats the time on" if stamps[before] == stamps[before + 1] else "is earlier than the time on"
    return table.fault(
        int(rows[before + 1]), times[-1],
        f"{relation} {table.where(int(rows[before]))}; sort the rows and drop repeats, name the column that tells "
        f"series apart with {option('id', 'COLUMN')}, or take the rows as they are with {option('time', 'none')}",
    )  # fmt: skip


def _note_jumps(table: Table, count: int, first: str) -> None:
    warn(
        f"{table.source}: time jumps {count:,} time(s), first after {first}; the missing samples are gaps, "
        f"unless you pass {option('jumps', 'ignore')}"
    )


def _long(table: Table, options: Options, id_place: int, times: list[int], stamps: Any) -> Archive:
    places, label = _channels_and_label(table, options, [id_place, *times])
    values, rows = table.matrix(places), np.arange(len(table))
    if stamps is not None:
        values, stamps, rows = _without_blank_rows(table, times[0], values, stamps)
    codes, distinct = pd.factorize(table.texts(id_place))
    ids, codes = (
        np.array([str(one).strip() for one in distinct.tolist()], object),
        codes[rows] if len(rows) < len(table) else codes,
    )
    if len(nameless := np.flatnonzero((codes < 0) | (ids == "")[codes])):
        raise table.fault(int(rows[nameless[0]]), id_place, "leaves a sample with no series")

    ticks = rows if stamps is None else ticks_of(stamps)
    between = np.diff(codes)
    if (between < 0).any() or ((np.diff(ticks) < 0) & (between == 0)).any():
        order = np.lexsort([ticks, codes])
        codes, values, rows, ticks = codes[order], values[:, order], rows[order], ticks[order]
        stamps, between = None if stamps is None else stamps[order], np.diff(codes)
        if len(back := np.flatnonzero((np.diff(rows) < 0) & (between == 0))):
            where = table.where(int(rows[back[0]]))
            warn(f"{table.source}: rows are not in order of time, as on {where}, and are sorted")
    edges = np.concatenate([[0], np.flatnonzero(between) + 1, [len(codes)]])
    values = values[0] if len(values) == 1 else values
    series = [values[..., start:stop] for start, stop in pairwise(edges.tolist())]
    mended: dict[int, Clock] = {}
    if stamps is not None:
        steps = np.append(np.where(between, np.nan, np.diff(ticks)), np.nan)
        if len(repeats := np.flatnonzero(steps == 0)):
            raise _disorder(table, times, stamps, rows, int(repeats[0]))
        uneven = np.fmax.reduceat(steps, edges[:-1]) > JUMP * np.fmin.reduceat(steps, edges[:-1])
        jumps, first = 0, ""
        for number in np.flatnonzero(uneven).tolist() if options.jumps != "ignore" else ():
            own = stamps[edges[number] : edges[number + 1]]
            if (spacing := spacing_of(own)) and len(spacing.after):
                jumps, first = (
                    jumps + len(spacing.after),
                    first or f"{own[spacing.after[0]]} in {ids[codes[edges[number]]]!r}",
                )
                series[number], own = with_gaps(series[number], own, spacing, len(series))
                mended[number] = stamped_clock(own, spacing)
        if jumps:
            _note_jumps(table, jumps, first)

    def clock_of(number: int) -> Clock | None:
        if stamps is None or number in mended:
            return mended.get(number)
        return stamped_clock(own := stamps[edges[number] : edges[number + 1]], spacing_of(own))

    labels = _labels(table, label[0], rows[edges[:-1]]) if label else None
    return Archive(stacked(series), ids[codes[edges[:-1]]], labels, [table.names[place] for place in places], clock_of)


def _labels(table: Table, place: int, rows: Any) -> np.ndarray:
    """Whole numbers where they all are."""
    if table.cells(place).dtype.kind not in "iuf":
        return np.array(table.texts(place).iloc[rows].tolist(), object)
    labels = table.numbers(place)[rows]
    return labels.astype(np.int64) if _are_whole(labels) else labels


def _are_whole(numbers: np.ndarray) -> bool:
    return bool((abs(numbers) < 2**53).all() and (numbers == np.rint(numbers)).all())


def _rows(table: Table, options: Options, ucr: bool) -> Archive:
    """A series in each row."""
    ids, label = _named(table, options.id, _ID_NAME)[:1], _named(table, options.label, _LABEL_NAME)[:1]
    if not table.named and options.label is None and ids != [0] and (ucr or _starts_with_labels(table)):
        label = [0]
    if not ids and options.id is None:
        ids = [place for place, kind in enumerate(table.kinds) if kind in ("text", "stamp") and [place] != label][:1]
    if lists := [place for place, kind in enumerate(table.kinds) if kind == "list"]:
        cells = table.cells(choose_columns(table.source, options, table.names, lists)[0])
        values = stacked([np.asarray([np.nan] if cell is None else cell, float) for cell in cells])
    else:
        numeric = _samples_in(table, [*ids, *label])
        if options.columns:
            places = choose_columns(table.source, options, table.names, numeric)
        elif numeric:  # with all that lie between, so that a damaged one is reported and not dropped
            places = [place for place in range(numeric[0], numeric[-1] + 1) if place not in ids + label]
        else:
            raise InputError(f"{table.source} has no columns of numbers among {listed(table.names)}")
        values = table.matrix(places).T
        if not table.named and len(bare := np.flatnonzero(np.isnan(values[:, 0]) & np.isnan(values).all(axis=1))):
            raise InputError(f"{table.source}, {table.where(int(bare[0]))}: the series has no samples")
        values = _without_padding(values) if not table.named else np.ascontiguousarray(values)
    names = np.array([str(one).strip() for one in table.texts(ids[0]).tolist()], object) if ids else None
    return Archive(values, names, _labels(table, label[0], slice(None)) if label else None)


def _starts_with_labels(table: Table) -> bool:
    """Whether a few whole numbers stand before fractions, or a few words before numbers."""
    cells = table.cells(0)
    if len(table.names) < 3 or not 2 * cells.nunique() <= len(table):
        return False
    if table.kinds[0] == "text":
        return True
    if (
        labels := cells.nunique() > 1
        and _are_whole(table.numbers(0))
        and not _are_whole(np.nan_to_num(table.matrix([1, 2])))
    ):
        warn(
            f"{table.source}: the first column is taken as labels; if it holds samples, pass {option('label', 'none')}"
        )
    return labels


def _without_padding(values: np.ndarray) -> Any:
    if not np.isnan(values[:, -1]).any():
        return np.ascontiguousarray(values)
    lengths = values.shape[1] - np.isnan(values[:, ::-1]).argmin(axis=1)
    return stacked([row[:length].copy() for row, length in zip(values, lengths.tolist(), strict=True)])
