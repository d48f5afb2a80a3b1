"""Cutting a recording into its periods."""

import math
from functools import partial
from typing import Any

import numpy as np

from ..errors import InputError
from ..runtime.arrays import as_one
from ..runtime.tiles import require_memory
from ..series.archive import Archive
from ..series.clock import Clock, Length, as_position, as_samples, describe_times, is_moment, seconds_of
from ..series.timed import channel_names, clock_of

_DAY = 86_400


def split(x: Any, period: Length, origin: Any = None) -> Archive:
    """A series for each whole period of a recording, such as each day. Its id is its start: a time, or a position.

    origin: the position or time at which a period starts; by default the first sample. Earlier samples are left out.
        It may lie before the recording, as the midnight of its first day does.
    In a named time zone, periods of whole days start at the same time of day across daylight saving.
    """
    values, clock = as_one(x, "x"), clock_of(x, "x")
    starts, length = period_starts(values.shape[-1], clock, period, origin)
    require_memory(len(starts) * length * values[..., 0].size * values.itemsize)
    series = np.moveaxis(np.lib.stride_tricks.sliding_window_view(values, length, axis=-1), -2, 0)[starts]
    ids = np.array(describe_times(clock.at(starts)) if clock else starts.astype(str), object)
    clocks = partial(_clock_of_one, clock, starts, length) if clock else None
    series = series[:, 0] if series.shape[1:-1] == (1,) else series
    return Archive(series, ids, channels=channel_names(x), clocks=clocks)


def period_starts(samples: int, clock: Clock | None, period: Length, origin: Any) -> tuple[np.ndarray, int]:
    """And their length. A duration need not be whole samples: each start is the nearest, so that they do not drift."""
    length = step = float(as_samples(period, clock, "period", 2))
    first = float(0 if origin is None else as_position(origin, clock, "origin"))
    seconds = seconds_of(period)
    if clock and clock.rate:
        step = length if seconds is None else seconds * clock.rate
        if is_moment(origin) and (before := clock.offset(origin, "origin").total_seconds() * clock.rate) < -0.5:
            first = (before + 0.5) % step - 0.5
    starts = first + step * np.arange(max(math.ceil((samples - first) / step), 0) + 1)
    if clock and clock.rate and seconds and seconds % _DAY == 0:
        starts -= _clock_changes(clock, np.minimum(np.rint(starts), samples - 1), origin) * clock.rate
    starts = np.floor(starts + 0.5).astype(np.int64)
    if not len(starts := starts[(starts >= 0) & (starts + length <= samples)]):
        raise InputError(
            f"no whole period of {length:,.0f} samples fits in the {samples:,} of x, from sample {first:,.0f}"
        )
    return starts, int(length)


def _clock_changes(clock: Clock, positions: np.ndarray, origin: Any) -> Any:
    """The seconds by which the time zone has moved its clocks between the origin and each position."""
    if getattr(times := clock.at(positions), "tz", None) is None:
        return 0
    start = clock.at([0])[0] + clock.offset(origin, "origin") if is_moment(origin) else times[0]
    return (times.tz_localize(None) - times.tz_convert(None) - start.utcoffset()).total_seconds().to_numpy()


def _clock_of_one(clock: Clock, starts: np.ndarray, length: int, number: int) -> Clock:
    return clock.sliced(start := int(starts[number]), start + length)
