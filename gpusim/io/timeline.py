"""One recording from a table that has time down its rows."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError, warn
from ..series.recording import Recording
from ..series.spacing import spacing_of, ticks_of, with_gaps
from ..series.timed import stamped_clock
from .options import NO_TIMES, Options, option
from .roles import ID_NAME, channels_and_label, named_columns
from .table import Table

Rows = range | np.ndarray  # the row of the table that each sample came from; NaN for one that fills a gap


def recording_in(table: Table, options: Options, times: list[int], stamps: Any) -> Recording:
    places, label = channels_and_label(table, options, [*times, *named_columns(table, options.id, ID_NAME)])
    values, clock = table.matrix(places), None
    rows: Rows = range(len(table))
    if stamps is not None:
        values, stamps, rows = without_blank_rows(table, times[0], values, stamps)
        if len(stamps) > 1 and stamps[0] > stamps[-1] and stamps.is_monotonic_decreasing:
            warn(f"{table.source} runs from its newest row to its oldest, and is read in reverse")
            values, stamps, rows = values[:, ::-1], stamps[::-1], rows[::-1]
        if (spacing := spacing_of(stamps)) is None:
            raise disorder(table, times, stamps, rows, int(np.argmax(np.diff(ticks_of(stamps)) <= 0)))
        if len(spacing.after) and options.jumps != "ignore":
            note_jumps(table, len(spacing.after), str(stamps[spacing.after[0]]))
            rows = with_gaps(np.asarray(rows), stamps, spacing)[0]
            values, stamps = with_gaps(values, stamps, spacing)
        clock = stamped_clock(stamps, spacing)
    recording = Recording(values[0] if len(values) == 1 else values, channels=[table.names[place] for place in places])
    recording.units = {table.names[place]: table.units[place] for place in places if place in table.units}
    return recording.timed(clock).labelled(partial(_changes, table.cells(label[0]), rows) if label else None)


def _changes(labels: "pd.Series[Any]", rows: Rows) -> tuple[np.ndarray, list[Any]]:
    """Where a column of labels takes a new value."""
    positions = np.flatnonzero(~np.isnan(rows))
    own = labels.iloc[np.asarray(rows)[positions].astype(np.int64)]
    new = (own.notna() & (own != own.shift())).to_numpy()
    return positions[new], own[new].tolist()


def without_blank_rows(table: Table, place: int, values: np.ndarray, stamps: Any) -> tuple[np.ndarray, Any, Rows]:
    """And the rows that are left."""
    if not stamps.hasnans:
        return values, stamps, range(len(stamps))
    blank = stamps.isna()
    if len(timeless := np.flatnonzero(blank & ~np.isnan(values).all(axis=0))):
        advice = f"fill it in, {NO_TIMES}"
        raise table.fault(int(timeless[0]), place, f"leaves a sample with no time; {advice}")
    return values[:, ~blank], stamps[~blank], np.flatnonzero(~blank)


def disorder(table: Table, times: list[int], stamps: Any, rows: Rows, before: int) -> InputError:
    relation = "repeats the time on" if stamps[before] == stamps[before + 1] else "is earlier than the time on"
    return table.fault(
        int(rows[before + 1]), times[-1],
        f"{relation} {table.where(int(rows[before]))}; sort the rows and drop repeats, name the column that tells "
        f"series apart with {option('id', 'COLUMN')}, {NO_TIMES}",
    )  # fmt: skip


def note_jumps(table: Table, count: int, first: str) -> None:
    warn(
        f"{table.source}: time jumps {count:,} time(s), first after {first}; the missing samples are gaps, "
        f"unless you pass {option('jumps', 'ignore')}"
    )
