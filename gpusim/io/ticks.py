"""Times that are saved as plain numbers."""

import re
from typing import Any

import numpy as np
import pandas as pd

from ..errors import warn
from .columns import plain_name
from .options import NO_TIMES, Options, option
from .table import Table

UNIT_WORDS = {
    "D": "days?",
    "h": "h|hours?",
    "min": "min|minutes?",
    "s": "s|secs?|seconds?",
    "ms": "ms|msec|millis(?:econds?)?",
    "us": "[uμ]s|micros(?:econds?)?",
    "ns": "ns|nanos(?:econds?)?",
}
_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}
_PACKED = re.compile(r"(19|20)\d\d(0[1-9]|1[012])([0-3]\d(\d\d){0,3})?")
_PEEKED = 200


def from_numbers(table: Table, place: int, options: Options) -> Any:
    """Times, durations, or the numbers themselves where nothing tells their unit."""
    numbers = table.numbers(place)
    numbers = numbers.astype(np.int64 if numbers.dtype.kind in "iu" else float)
    name = plain_name(f"{table.names[place]} {table.units.get(place, '')}")
    stated = (unit for unit, words in UNIT_WORDS.items() if re.search(rf"(\b|time)({words})\W*$", name))
    unit = options.time_unit or next(stated, None)
    try:
        if np.isinf(numbers).any():
            raise OverflowError
        stamps, guess = _read(numbers, unit, name)
    except (OverflowError, ValueError):
        row = int(np.nanargmax(abs(numbers)))
        raise table.fault(row, place, f"is too large for a time; mend it, {NO_TIMES}") from None
    if guess and options.rate is None:
        advice = f"{option('time_unit', 'UNIT')} settles it"
        warn(f"{table.source}: column {table.names[place]!r} is taken as {guess}; {advice}")
    return stamps


def _read(numbers: np.ndarray, unit: str | None, name: str) -> tuple[Any, str]:
    """And what they were taken as, if that is in doubt."""
    known = numbers[:_PEEKED][np.isfinite(numbers[:_PEEKED])]
    first, step = abs(float(known[:1].sum())), float(np.median(abs(np.diff(known)))) if len(known) > 1 else 0.0
    if unit is None and _PACKED.fullmatch(digits := f"{first:.0f}") and (known == np.rint(known)).all():
        spelled = pd.Series(numbers).astype("Int64").astype(str).where(~np.isnan(numbers))
        stamps = pd.DatetimeIndex(pd.to_datetime(spelled, format="%Y%m%d%H%M%S"[: len(digits) - 2], errors="coerce"))
        if np.array_equal(stamps.isna(), np.isnan(numbers)):
            return stamps, ""
    for own, ticks in _PER_SECOND.items():
        if unit in (None, own) and 3e8 <= first / ticks < 5e9:  # from 1979 to 2128
            usual = unit or (ticks <= 1e3 and 1e9 <= first / ticks < 2.2e9)  # and not the ticks since a device started
            return durations(numbers, own) + pd.Timestamp(0, tz="UTC").as_unit(
                "us"
            ), "" if usual else f"{own} since 1970"
    if 15_000 < first < 80_000 and (unit == "D" or (unit is None and ("date" in name or _is_whole_minutes(step)))):
        stamps = durations(numbers, "D").round("ms" if step < 1e-5 else "s") + pd.Timestamp("1899-12-30")
        return stamps, "" if unit or (
            "date" in name and 30_000 < first < 55_000
        ) else "days, as spreadsheets count them"
    if unit is None and first < 1000 and 0 < step < 1:
        return durations(numbers, "s"), "seconds"
    return pd.Index(numbers) if unit is None else durations(numbers, unit), ""


def _is_whole_minutes(days: float) -> bool:
    """That fit an hour or are whole hours, and no round decimal, which could as well be seconds."""
    minutes = max(round(1440 * days), 1)
    return abs(1440 * days - minutes) < 0.02 and 0 in (60 % minutes, minutes % 60) and round(days, 3) != round(days, 5)


def durations(numbers: np.ndarray, unit: str) -> "pd.TimedeltaIndex":
    """To the microsecond where the numbers hold no more, as float64 does for the seconds since 1970."""
    nanoseconds, largest = pd.Timedelta(f"1{unit}").value, float(np.fmax.reduce(abs(numbers), initial=0))
    if largest * nanoseconds >= 2**63:
        raise OverflowError
    if numbers.dtype.kind == "i":
        return pd.TimedeltaIndex((numbers * nanoseconds).view("m8[ns]"))
    size, tick = (1000, "us") if largest * nanoseconds > 2**52 else (1, "ns")
    return pd.TimedeltaIndex(np.rint(numbers * (nanoseconds / size)).astype(f"m8[{tick}]"))
