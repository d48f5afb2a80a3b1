"""What several commands are given: a metric, files and padded queries."""

from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..inputs import as_numbers
from ..io.npy import is_npy
from ..io.options import Options
from ..io.read import KEYWORDS, read_with
from ..kernels.layout import Array
from ..metrics import derived
from ..metrics.elastic import DTW, LCSS
from ..metrics.metric import EUCLIDEAN
from ..runtime.arrays import as_ragged, has_padding
from ..series.archive import Archive
from ..series.recording import Recording
from .notes import note

_SAMPLES_AT_ONCE = 2**20
_PLAIN_METRICS = {
    "euclidean": EUCLIDEAN,
    "correlation": derived.Correlation(),
    "slopes": derived.Slopes(),
    "periodic": derived.Periodic(),
    "autocorrelation": derived.Autocorrelation(),
    "complexity": derived.ComplexityInvariant(),
    "burst": derived.Burst(),
}


def metric_of(options: Namespace) -> Any:
    if (options.epsilon is None) == (options.metric == "lcss"):
        raise InputError("--metric lcss needs --epsilon, and no other metric takes it")
    if options.metric in _PLAIN_METRICS:
        if options.band is not None:
            raise InputError("--band applies to --metric dtw and --metric lcss")
        return _PLAIN_METRICS[options.metric]
    text = "none" if options.band is None else options.band.strip().lower()
    band = None if text == "none" else int(text) if text.isdecimal() else text
    return DTW(band) if options.metric == "dtw" else LCSS(options.epsilon, band)


def read_file(path: Path, options: Namespace, kind: str | None, **instead: Any) -> Any:
    """With the command's options for reading."""
    given: dict[str, Any] = {name: getattr(options, name, None) for name in KEYWORDS}
    given |= {"columns": options.column, "kind": kind}
    return read_with(path, Options(**given | instead))


def read_series(path: Path, options: Namespace) -> Any:
    """An `Archive`, or the path of a plain .npy file, which an index maps for itself."""
    plain = is_npy(path) and options.series_in is None
    return path if plain else read_file(path, options, "archive")


def in_range(recording: Recording, ends: tuple[Any, Any] | None, option: str, path: Path) -> Recording:
    part = recording if ends is None else recording[ends[0] : ends[1]]
    if len(part) == 0:
        raise InputError(f"{option} leaves no samples; {path} has only {recording.describe()}")
    return part


def note_gaps(recording: Recording, path: Path) -> Recording:
    count, first, channels = 0, 0, np.atleast_2d(recording.values)
    for start in range(0, channels.shape[1] * (channels.dtype.kind == "f"), _SAMPLES_AT_ONCE):
        if len(missing := np.flatnonzero(~np.isfinite(channels[:, start : start + _SAMPLES_AT_ONCE]).all(axis=0))):
            count, first = count + len(missing), first if count else start + missing[0]
    if count:
        note(
            f"{path} has {count:,} empty or missing values, the first at sample {first}; "
            "windows that hold one are left out"
        )
    return recording


def stripped(archive: Archive) -> Archive:
    """Without the NaN that pad its shorter series."""
    if not (isinstance(archive.values, np.ndarray) and has_padding(archive.values)):
        return archive
    ragged = as_ragged(archive.values, padded=True)
    return replace(archive, values=list(map(ragged.series, range(len(ragged)))))


def without_padding(series: np.ndarray, path: Path, dimensions: int) -> Array:
    """One series with so many dimensions, or a stack of them, as a stack without their trailing NaN."""
    series = as_numbers(series, str(path))
    stack = series[None] if series.ndim == dimensions else series
    if stack.ndim not in (2, 3) or stack.size == 0:
        return series  # to be refused by whatever it is given to
    ragged = as_ragged(stack, padded=True)
    return stack if ragged.size == stack.size else ragged
