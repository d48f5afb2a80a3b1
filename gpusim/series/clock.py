"""When each sample of a recording was taken: durations into samples, and positions into times."""

import datetime
import math
import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..errors import InputError
from ..inputs import as_count
from .spacing import ticks_of, ticks_per_second

Length = int | str | datetime.timedelta | np.timedelta64  # samples, or a duration such as "800ms"


@dataclass(frozen=True, eq=False)
class Clock:
    """Even steps from a start, or a timestamp for each sample."""

    rate: float | None  # samples a second
    start: datetime.datetime | None = None  # before any slicing; without it, times are durations
    skipped: int = 0  # samples that were sliced off the front
    stamps: Any = None  # a pandas index of times, durations, or numbers in an unknown unit

    def sliced(self, start: int, stop: int) -> "Clock":
        if self.stamps is None:
            return replace(self, skipped=self.skipped + start)
        first = self.start or (self.stamps[0] if self.stamps.dtype.kind == "M" and len(self.stamps) else None)
        return replace(self, start=first, stamps=self.stamps[start:stop])

    def at(self, positions: Any) -> Any:
        """A pandas index of the times at these positions. That of -1 is missing."""
        import pandas as pd

        positions = np.asarray(positions, np.int64).ravel()
        if self.stamps is not None:
            times = self.stamps.take(positions).rename(None)
        else:
            assert self.rate is not None
            unit, ticks = ("us", 1e6) if self.rate <= 1e5 else ("ns", 1e9)
            times = pd.Index(np.rint((positions + self.skipped) * (ticks / self.rate)).astype(f"m8[{unit}]"))
            times = times if self.start is None else times + pd.Timestamp(self.start)
        return times.where(positions >= 0) if (positions < 0).any() else times

    def position(self, moment: Any, name: str) -> int:
        """Of the first sample at or after a time. A duration counts from the start, before any slicing."""
        import pandas as pd

        offset = self.offset(moment, name)
        if self.stamps is None:
            assert self.rate is not None  # the allowance is for times that were rounded to a microsecond
            return max(math.ceil(offset / pd.Timedelta(seconds=1) * self.rate - min(1e-6 * self.rate, 0.1)), 0)
        ticks = ticks_of(self.stamps)
        return int(np.searchsorted(ticks - ticks[0], offset / pd.Timedelta(1, self.stamps.unit)))

    def offset(self, moment: Any, name: str) -> Any:
        """How long after the first sample it is."""
        import pandas as pd

        first = self.at([0])[0]
        if not isinstance(first, pd.Timestamp | pd.Timedelta):
            raise _no_rate(moment, name)
        if (seconds := seconds_of(moment)) is not None:
            elapsed = first if isinstance(first, pd.Timedelta) else first - (self.start or first)
            return pd.Timedelta(seconds=seconds) - elapsed
        if not isinstance(first, pd.Timestamp):
            raise InputError(
                f"{name} is {moment!r}, but the recording has no start time; give a duration such as '90s'"
            )
        return _as_time(moment, first.tz, name) - first


def as_samples(length: Any, clock: Clock | None, name: str, least: int) -> int:
    """From a number of samples, or from a duration, to the nearest sample."""
    if (seconds := seconds_of(length)) is None:
        if isinstance(length, str):
            raise InputError(
                f"{name} must be a whole number of samples (an int) or a duration such as '800ms', not {length!r}"
            )
        return as_count(length, name, least)
    if clock is None or clock.rate is None:
        raise _no_rate(length, name)
    if (samples := math.floor(seconds * clock.rate + 0.5)) < least:
        raise InputError(
            f"{name} must be at least {least} samples, but {length!r} is {samples} at {describe_rate(clock.rate)}"
        )
    return samples


def is_moment(value: Any) -> bool:
    return isinstance(value, str | datetime.date | datetime.timedelta | np.datetime64 | np.timedelta64)


def as_position(moment: Any, clock: Clock | None, name: str) -> int:
    """From a position, a clock time or an elapsed time."""
    if not is_moment(moment):
        return as_count(moment, name, 0)
    if clock is None:
        raise _no_rate(moment, name)
    return clock.position(moment, name)


def seconds_of(value: Any) -> float | None:
    """None for what is not a duration. A bare number is none, and nor is "1M", which may mean a month or a minute."""
    if not isinstance(value, str | datetime.timedelta | np.timedelta64):
        return None
    if isinstance(value, str):
        if not re.fullmatch(r"\s*(\d*\.?\d+\s*(?!M\b)[^\W\d_]+\s*)+|\d+:\d\d:\d\d(\.\d+)?", value):
            return None
        value = re.sub(r"(?<=[\d ])[dw](?![a-z])", lambda unit: unit[0].upper(), value.lower())
    import pandas as pd

    try:
        seconds = pd.Timedelta(value) / pd.Timedelta(seconds=1)
    except (ValueError, OverflowError):
        return None
    return seconds if math.isfinite(seconds) else None


def unit_for(seconds: float) -> tuple[str, float]:
    """The largest unit that fits, and its seconds."""
    units = ("d", 86_400), ("h", 3600), ("min", 60), ("s", 1), ("ms", 1e-3), ("µs", 1e-6)
    return next((pair for pair in units if seconds >= 0.9995 * pair[1]), ("ns", 1e-9))


def describe_duration(seconds: float) -> str:
    unit, size = unit_for(seconds)
    return f"{seconds / size:{',.0f' if seconds >= 100 * size else '.3g'}} {unit}"


def describe_times(times: Any) -> list[str]:
    """A pandas index of times, to the millisecond where any has a part of a second. Durations read as 1:02:03.500."""
    if times.dtype.kind not in "mM":
        return [f"{time:.10g}" for time in times]
    times = times.round("ms") if getattr(times, "tz", None) is None else times
    ticks, second = ticks_of(times), int(ticks_per_second(times) or 1)
    if times.dtype.kind == "M":
        precision = (
            "milliseconds" if (ticks % second).any() else "seconds" if (ticks % (60 * second)).any() else "minutes"
        )
        texts = [time.isoformat(" ", precision) for time in times]
        return [text[:10] for text in texts] if all(text.endswith(" 00:00") for text in texts) else texts
    seconds, layout = ticks / second, "06.3f" if (ticks % second).any() else "02.0f"
    return [
        f"{'-' * (time < 0)}{abs(time) // 3600:.0f}:{abs(time) // 60 % 60:02.0f}:{abs(time) % 60:{layout}}"
        for time in seconds.tolist()
    ]


def describe_rate(rate: float) -> str:
    return f"{rate:,.6g} Hz" if rate >= 1 else f"one sample every {describe_duration(1 / rate)}"


def describe_window(window: int, clock: Clock | None) -> str:
    return f"{window:,} samples" + (f" ({describe_duration(window / clock.rate)})" if clock and clock.rate else "")


def _as_time(moment: Any, zone: Any, name: str) -> Any:
    import pandas as pd

    try:
        time = pd.Timestamp(pd.to_datetime(moment, format="ISO8601"))
        if time is not pd.NaT and (time.tz is None or zone is not None):
            return time if time.tz else time.tz_localize(zone, ambiguous=True, nonexistent="shift_forward")
    except ValueError:
        pass
    hint = "" if zone else ", with no time zone"
    raise InputError(
        f"{name} must be a duration such as '90s' or a time such as '2024-03-01 14:30'{hint}, not {moment!r}"
    )


def _no_rate(value: Any, name: str) -> InputError:
    return InputError(
        f"{name} is {value!r}, but the sampling rate is not known; give it in samples, or give the rate with "
        "gpusim.Recording(x, rate=...) or --rate, or the unit of a time column with --time-unit"
    )
