"""`gpusim.read`: the reader for each kind of file."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..series.archive import Archive
from ..series.clock import Clock
from ..series.recording import Recording, even_clock
from .containers import read_hdf5, read_mat
from .npy import read_fvecs, read_npy, read_npz, read_raw
from .options import Column, Options, option
from .signals import read_edf, read_wav, read_wfdb

KEYWORDS = [field.name for field in fields(Options) if field.name not in ("columns", "or_only")]
_RAW_TYPES = {".f32": "<f4", ".f64": "<f8", ".i16": "<i2"}


def read(path: Any, column: Column | Sequence[Column] | None = None, **options: Any) -> Any:
    """A `Recording` from a file, or an `Archive` if it holds many series. It also takes a pandas or polars table.

    It reads CSV, TSV and text (also gzipped), Parquet, .npy, .npz, raw numbers, .fvecs, HDF5, MATLAB, EDF, WFDB, WAV,
    and the UCR archive's .tsv and .ts. Missing values and jumps in time become NaN. What is ambiguous is refused,
    with the keyword that settles it.

    column: the name or position of a column, channel or variable; a list of them; or "all".
    kind: "recording" or "archive". By default, whatever the file seems to be.
    series: the id or number of the one series to take from an archive.
    series_in: "rows" or "columns", for an archive in a wide table or an array.
    id, label, time: the columns that hold them, or False for none. By default they are known by name or content.
    time_unit: of a time column of plain numbers: "D", "h", "min", "s", "ms", "us" or "ns".
    date_format: "day-first", "month-first", or a format such as "%d.%m.%Y %H:%M".
    jumps: "ignore" takes rows as consecutive where time jumps, as over the nights of a stock exchange.
    rate, start: samples a second, and the time of the first. They replace the file's own.
    header: the line with the names, counted from 1, or False.
    separator, decimal, encoding: of a text table. " " is any run of spaces and tabs.
    dtype, width: of raw numbers, and how many are in a row: the channels, or the length of a series.
    """
    if unknown := options.keys() - set(KEYWORDS):
        raise InputError(f"read has no keyword {min(unknown)!r}; it has {', '.join(KEYWORDS)}")
    columns: Any = [column] if isinstance(column, str) or not np.iterable(column) else list(column)
    return read_with(path, Options(None if column is None or not columns else columns, **options))


def read_with(source: Any, options: Options) -> Any:
    if isinstance(source, str | os.PathLike):
        source = Path(os.path.expanduser(source))
        found = _read_file(source, options)
    elif hasattr(source, "columns") or hasattr(source, "to_frame"):
        found, source = _read_table(source, options), "the table"
    else:
        raise InputError(f"read takes a path, or a pandas or polars table, not {type(source).__name__}")

    if isinstance(found, Recording) and options.wants_archive:
        found = _channels_as_series(found)
    if isinstance(found, Archive):
        if options.series is None and (options.kind != "recording" or len(found) > 1):
            if options.kind == "recording":
                raise InputError(
                    f"{source} holds {len(found):,} series; choose one with {option('series', 'ID')}: {found.choices()}"
                )
            retimed = options.rate is not None or options.start is not None
            return replace(found, clocks=_retimed(None, options)) if retimed else found
        found = found[0 if options.series is None else options.series]
    if len(found) == 0:
        raise InputError(f"{source} is empty; pass a series that holds samples")
    return found.timed(_retimed(found.clock, options))


def _channels_as_series(recording: Recording) -> Archive:
    return Archive(np.atleast_2d(recording.values), np.array(recording.channels, object), clocks=recording.clock)


def _retimed(clock: Clock | None, options: Options) -> Clock | None:
    if options.rate is None and options.start is None:
        return clock
    first = clock.at([0])[0] if clock and options.start is None else None
    start = first if hasattr(first, "date") else options.start
    return even_clock(options.rate if options.rate is not None else clock and clock.rate, start)


def _read_file(path: Path, options: Options) -> Recording | Archive:
    suffix = path.suffix.lower()
    header = Path(f"{path.with_suffix('') if suffix in ('.hea', '.dat', '.mat') else path}.hea")
    if options.dtype is None and (suffix in (".hea", ".dat", ".mat") or not path.is_file()) and header.is_file():
        return read_wfdb(header, options)
    if not path.is_file():
        raise InputError(f"{path} is not a file; check the path")
    if options.dtype is not None or suffix in _RAW_TYPES:
        return read_raw(path, replace(options, dtype=options.dtype or _RAW_TYPES[suffix]))
    if suffix in (".xlsx", ".xls", ".ods", ".zip"):
        raise InputError(f"{path} is a workbook or a zip file; save or unpack the table as CSV")
    if path.name.lower().removesuffix(".gz").endswith(".ts"):
        from .ts import read_ts

        return read_ts(path, options)
    return _READERS.get(suffix, _read_table)(path, options)


def _read_table(source: Any, options: Options) -> Recording | Archive:
    from .frames import ParquetTable, frame_table  # which load pandas
    from .shapes import from_table
    from .text import TextTable

    if not isinstance(source, Path):
        return from_table(frame_table(source), options)
    if source.suffix.lower() in (".parquet", ".pq"):
        return from_table(ParquetTable(source, options), options)
    ucr = bool(re.search(r"_(TRAIN|TEST)(?i:(\.tsv|\.txt)?(\.gz)?)$", source.name))
    table = TextTable(source, options, ragged=options.wants_archive or (ucr and not options.columns))
    return from_table(table, options, ucr and len(table.names) > 2)


_READERS: dict[str, Callable[[Path, Options], Recording | Archive]] = {
    ".npy": read_npy,
    ".npz": read_npz,
    ".fvecs": read_fvecs,
    ".mat": read_mat,
    **dict.fromkeys([".h5", ".hdf5", ".hdf", ".he5"], read_hdf5),
    **dict.fromkeys([".edf", ".bdf"], read_edf),
    **dict.fromkeys([".wav", ".flac"], read_wav),
}
