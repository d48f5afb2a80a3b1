"""What a table holds: one recording, or an archive in long or wide form."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError, warn
from ..kernels.layout import MAX_CHANNELS
from ..series.archive import Archive, listed
from ..series.recording import Recording
from ..series.spacing import spacing_of
from .cells import kind_of
from .columns import find_column
from .long import long_archive
from .options import Options, option
from .roles import ID_NAME, LABEL_NAME, named_columns, sample_columns
from .stamps import read_stamps, time_columns
from .table import Table
from .timeline import recording_in
from .wide import wide_archive

_SAMPLE_NAME = re.compile(r"(?i)(t|x|v|att|step|lag|time|sample|hour|day|col|column|feature)[ _.]?\d+")
_PEEKED = 10_000


def from_table(table: Table, options: Options, ucr: bool = False) -> Recording | Archive:
    """ucr: by its name, the file may be from the UCR archive, where a label starts each line."""
    if len(table) == 0:
        raise InputError(f"{table.source} is empty; it should hold a sample in each row")
    named = [column for column in options.columns or () if column is not None and column != "all"]
    wanted = [find_column(table.source, column, table.names) for column in named if table.named or not options.or_only]
    unasked = options.kind is None and options.columns is None
    wide = len(table.names) > MAX_CHANNELS and (unasked or options.wants_archive)
    bare = not table.named and "stamp" not in table.kinds and (wide or (ucr and (options.wants_archive or not named)))
    if options.series_in == "rows" or (
        options.series_in is None and (bare or "list" in ([table.kinds[place] for place in wanted] or table.kinds))
    ):
        return wide_archive(table, options, ucr)

    times = time_columns(table, options, wanted)
    stamps = read_stamps(table, times, options) if times else None
    id_place = _id_column(table, options, stamps, wanted + times)
    many = options.wants_archive or options.kind is None
    if id_place is not None and (stamps is not None or options.id is not None or (many and not wide)):
        return long_archive(table, options, id_place, times, stamps)
    if (
        stamps is None
        and options.series_in is None
        and (options.wants_archive or wide)
        and _has_series_in_rows(table, options)
    ):
        return wide_archive(table, options, ucr)
    if id_place is not None:
        warn(
            f"{table.source}: column {table.names[id_place]!r} seems to tell series apart, "
            f"but they are read as one; choose one with {option('series', 'ID')}"
        )
    # For an archive, each column is a series.
    return recording_in(
        table, replace(options, columns=options.columns or ["all"] * options.wants_archive), times, stamps
    )


def _has_series_in_rows(table: Table, options: Options) -> bool:
    """Samples are numbered or dated, whereas series have real names."""
    names = [table.names[place] for place in sample_columns(table, named_columns(table, options.label, LABEL_NAME))]
    if 2 * sum(kind_of(name) != "text" or bool(_SAMPLE_NAME.fullmatch(name)) for name in names) > len(names):
        return True
    numbered = len(names) > 1 and len({name.rstrip("0123456789") for name in names}) == 1
    if options.wants_archive and (numbered or "text" in table.kinds) and len(names) > 1:
        advice = f"pass {option('series_in', 'rows')} or {option('series_in', 'columns')}"
        raise InputError(f"{table.source} may have a series in each row, or in each of {listed(names, 3)}; {advice}")
    return False


def _id_column(table: Table, options: Options, stamps: Any, taken: list[int]) -> int | None:
    """That of a long table, in which each series has several rows."""
    places = [place for place in named_columns(table, options.id, ID_NAME) if place not in taken]
    if places and stamps is not None and options.id is not None:
        return places[0]
    timed = len(table) > 1 and places and stamps is not None and not options.wants_archive
    if timed and all(spacing_of(some.dropna()) for some in (stamps[:_PEEKED], stamps)):
        # Time runs on, so ids only mark parts of one recording, unless they take turns.
        places = [
            place
            for place in places
            if np.diff(pd.factorize(table.cells(place)[:_PEEKED])[0]).astype(bool).mean() > 0.25
        ]
    for place in places:
        cells = table.cells(place)
        if not (options.wants_archive or cells.iloc[:_PEEKED].nunique() > 1 or cells.nunique() > 1):
            continue
        if any(2 * some.nunique() <= len(some) for some in (cells.iloc[:_PEEKED], cells)):
            return place
    return None
