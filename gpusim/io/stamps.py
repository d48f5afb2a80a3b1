"""The time of each row of a table."""

import re
from typing import Any

import numpy as np
import pandas as pd

from ..errors import warn
from .cells import DATE, TIME_OF_DAY
from .columns import find_column, plain_name
from .dates import first_text, from_dates, times_of_day
from .options import Options, option
from .roles import ID_NAME, named_columns
from .table import Table
from .ticks import UNIT_WORDS, from_numbers

_TIME_NAME = re.compile(
    r"(t|ts|ds|timer|date|(date|unix|epoch|elapsed)? ?time( ?stamps?)?|epoch|elapsed)( utc)?( in)?"
    rf"\W*({'|'.join(UNIT_WORDS.values())})?\W*|seconds|milliseconds|millis"
)
_PEEKED = 200


def time_columns(table: Table, options: Options, taken: list[int]) -> list[int]:
    """The one that orders the rows, or a date and a time of day, or none."""
    if options.time is not None:
        return [] if options.time is False else [find_column(table.source, options.time, table.names)]
    free = [place for place in range(min(len(table.names), 100)) if place not in taken]
    named = [place for place in free if table.named and _is_time_name(table.names[place])]
    stamped = [place for place in free if table.kinds[place] == "stamp"]
    if len(stamped) > 1:
        firsts = {
            place: [str(cell).strip().removesuffix(" 00:00:00") for cell in table.cells(place).iloc[:2]]
            for place in stamped
        }
        dates = [place for place in stamped if all(map(DATE.fullmatch, firsts[place]))]
        clocks = [place for place in stamped if TIME_OF_DAY.fullmatch(firsts[place][0])]
        if dates and clocks:
            return [dates[0], clocks[0]]

    is_long = bool(named_columns(table, options.id, ID_NAME))
    found = [place for place in stamped if len(table) < 3 or _varies(table.cells(place))]
    if stamped or table.kinds.count("number") > 1:  # or else the only numbers are the samples, whatever their name
        numeric = [place for place in named if table.kinds[place] == "number" and _varies(table.cells(place))]
        found += [place for place in numeric if is_long or _runs_one_way(table.numbers(place))]
    unread = [place for place in named if table.kinds[place] == "text"]
    if not found and unread and re.search(r"\d", str(table.cells(unread[0]).iloc[0])):
        warn(
            f"{table.source}: column {table.names[unread[0]]!r} is not read as times, so jumps go unnoticed; "
            f"to read it, pass {option('time', 'COLUMN')} and {option('date_format', 'FORMAT')}"
        )
    if len(found) > 1:
        return [max(found, key=lambda place: (table.cells(place).iloc[:_PEEKED].nunique(), place in named))]
    return found


def _is_time_name(name: str) -> bool:
    return name != "T" and bool(_TIME_NAME.fullmatch(plain_name(name)))  # that is a temperature


def _varies(cells: "pd.Series[Any]") -> bool:
    return str(cells.iloc[0]) != str(cells.iloc[len(cells) // 2]) or cells.nunique() > 1


def _runs_one_way(numbers: np.ndarray) -> bool:
    """Unlike a measured time. Counts since 1970 are times in any order."""
    steps = np.diff(numbers[:_PEEKED].astype(float))
    return bool((steps >= 0).mean() > 0.75 or (steps <= 0).all() or numbers[0] > 1e9)


def read_stamps(table: Table, places: list[int], options: Options) -> Any:
    """A pandas index of times, durations, or numbers in an unknown unit. An empty cell is missing."""
    stamps = _stamps(table, places[0], options)
    return stamps if len(places) == 1 else stamps + times_of_day(table, places[1], _texts(table, places[1]), "min")


def _stamps(table: Table, place: int, options: Options) -> Any:
    cells = table.cells(place)
    if cells.dtype.kind in "mM":
        return pd.DatetimeIndex(cells) if cells.dtype.kind == "M" else pd.TimedeltaIndex(cells)
    if table.kinds[place] in ("number", "missing") and "%" not in (options.date_format or ""):
        return from_numbers(table, place, options)
    texts = _texts(table, place)
    if options.date_format is None and TIME_OF_DAY.fullmatch(first_text(texts)):
        times = times_of_day(table, place, texts, options.time_unit)
        midnights = np.diff(times.to_numpy(), prepend=times[:1].to_numpy()) < -np.timedelta64(12, "h")
        return times + pd.to_timedelta(np.cumsum(midnights), unit="D")
    return from_dates(table, place, texts, options.date_format)


def _texts(table: Table, place: int) -> "pd.Series[Any]":
    cells = table.cells(place)
    if not isinstance(cells.dtype, pd.StringDtype):
        cells = table.texts(place)
        cells = cells.astype(str).where(cells.notna())
    if re.search(r":\d\d,\d", first_text(cells)):
        cells = cells.str.replace(r"(?<=:\d\d),", ".", regex=True)
    return cells
