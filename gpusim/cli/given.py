"""What several commands are given: a metric, recordings and padded queries."""

import sys
from argparse import Namespace
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..inputs import as_numbers
from ..kernels.layout import Array
from ..metrics.elastic import DTW, LCSS
from ..metrics.metric import EUCLIDEAN, Metric
from ..runtime.arrays import as_ragged

_SAMPLES_AT_ONCE = 2**20


def metric_of(options: Namespace) -> Metric:
    if (options.epsilon is None) == (options.metric == "lcss"):
        raise InputError("--metric lcss needs --epsilon, and no other metric takes it")
    if options.metric == "euclidean":
        if options.band is not None:
            raise InputError("--band applies to --metric dtw and --metric lcss")
        return EUCLIDEAN
    text = "none" if options.band is None else options.band.strip().lower()
    band = None if text == "none" else int(text) if text.isdecimal() else text
    return DTW(band) if options.metric == "dtw" else LCSS(options.epsilon, band)


def note_gaps(channels: np.ndarray, path: Path) -> np.ndarray:
    count, first = 0, 0
    for start in range(0, channels.shape[1] * (channels.dtype.kind == "f"), _SAMPLES_AT_ONCE):
        if len(missing := np.flatnonzero(~np.isfinite(channels[:, start : start + _SAMPLES_AT_ONCE]).all(axis=0))):
            count, first = count + len(missing), first if count else start + missing[0]
    if count:
        print(
            f"gpusim: {path} has {count:,} empty or missing values, the first at sample {first}; "
            "windows that hold one are left out",
            file=sys.stderr,
        )
    return channels


def without_padding(series: np.ndarray, path: Path, dimensions: int) -> Array:
    """One series with so many dimensions, or a stack of them, as a stack without their trailing NaN."""
    series = as_numbers(series, str(path))
    stack = series[None] if series.ndim == dimensions else series
    if stack.ndim not in (2, 3) or stack.size == 0:
        return series  # to be refused by whatever it is given to
    ragged = as_ragged(stack, padded=True)
    return stack if ragged.size == stack.size else ragged
