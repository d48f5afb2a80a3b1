"""The time of each row of a table."""

import re
import warnings
from typing import Any

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from ..errors import InputError, warn
from ..series.spacing import spacing_of
from .cells import DATE, TIME_OF_DAY
from .columns import find_column, plain_name
from .options import Options, option
from .table import Table

_UNITS = {
    "D": "days?",
    "h": "h|hours?",
    "min": "min|minutes?",
    "s": "s|secs?|seconds?",
    "ms": "ms|msec|millis(?:econds?)?",
}
_UNITS |= {"us": "[uμ]s|micros(?:econds?)?", "ns": "ns|nanos(?:econds?)?"}
_ANY_UNIT = "|".join(_UNITS.values())
_TIME_NAME = re.compile(
    rf"(t|ts|ds|timer|date|(date|unix|epoch|elapsed)? ?time( ?stamps?)?|epoch|elapsed)( utc)?( in)?\W*({_ANY_UNIT})?\W*"
    r"|seconds|milliseconds|millis"
)
_IGNORE = f"or take the rows as they are with {option('time', 'none')}"
_PEEKED = 200


def time_columns(table: Table, options: Options, taken: list[int]) -> list[int]:
    """The one that orders the rows, or a date and a time of day, or none."""
    if options.time is False:
        return []
    if options.time is not None:
        return [find_column(table.source, options.time, table.names)]
    free = [place for place in range(min(len(table.names), 100)) if place not in taken]
    named = [place for place in free if table.named and _TIME_NAME.fullmatch(plain_name(table.names[place]))]
    stamped = [place for place in free if table.kinds[place] == "stamp"]
    numeric = [place for place in named if table.kinds[place] == "number" and _runs_one_way(table.numbers(place))]
    if not stamped and table.kinds.count("number") < 2:
        numeric = []  # the only numbers are the samples, whatever their name
    if len(found := stamped + numeric) < 2:
        unread = [place for place in named if table.kinds[place] == "text"]
        if not found and unread and re.search(r"\d", str(table.cells(unread[0]).iloc[0])):
            warn(
                f"{table.source}: column {table.names[unread[0]]!r} is not read as times, so jumps go unnoticed; "
                f"to read it, pass {option('time', 'COLUMN')} and {option('date_format', 'FORMAT')}"
            )
        return found
    firsts = {place: [str(cell).strip() for cell in table.cells(place).iloc[:2]] for place in stamped}
    dates = [
        place for place in stamped if all(DATE.fullmatch(cell.removesuffix(" 00:00:00")) for cell in firsts[place])
    ]
    clocks = [place for place in stamped if TIME_OF_DAY.fullmatch(firsts[place][0])]
    if dates and clocks:
        return [dates[0], clocks[0]]
    return [max(found, key=lambda place: (table.cells(place).iloc[:_PEEKED].nunique(), place in named))]


def _runs_one_way(numbers: np.ndarray) -> bool:
    steps = np.diff(numbers[:_PEEKED].astype(float))
    return bool(len(steps) and ((steps >= 0).mean() > 0.75 or (steps <= 0).all()) and (steps != 0).any())


def read_stamps(table: Table, places: list[int], options: Options) -> "pd.Index[Any]":
    """Times, durations, or numbers in an unknown unit. An empty cell is missing."""
    stamps = _stamps(table, places[0], options)
    if len(places) > 1:
        return stamps + _times_of_day(table, places[1], _texts(table, places[1]))
    return stamps


def _stamps(table: Table, place: int, options: Options) -> Any:
    cells = table.cells(place)
    if cells.dtype.kind in "mM":
        return pd.DatetimeIndex(cells) if cells.dtype.kind == "M" else pd.TimedeltaIndex(cells)
    if table.kinds[place] in ("number", "missing") and "%" not in (options.date_format or ""):
        return _from_numbers(table, place, options)
    texts = _texts(table, place)
    if options.date_format is None and TIME_OF_DAY.fullmatch(_first(texts)):
        times = _times_of_day(table, place, texts)
        midnights = np.diff(times.to_numpy(), prepend=times[:1].to_numpy()) < -np.timedelta64(12, "h")
        return times + pd.to_timedelta(np.cumsum(midnights), unit="D")
    return _from_dates(table, place, texts, options.date_format)


def _texts(table: Table, place: int) -> "pd.Series[Any]":
    cells = table.cells(place)
    if not isinstance(cells.dtype, pd.StringDtype):
        cells = table.texts(place)
        cells = cells.astype(str).where(cells.notna())
    if re.search(r":\d\d,\d", _first(cells)):
        cells = cells.str.replace(r"(?<=:\d\d),", ".", regex=True)
    return cells


def _first(texts: "pd.Series[Any]") -> str:
    return next((text.strip() for text in texts.array[:_PEEKED] if isinstance(text, str) and text.strip()), "")


def _from_numbers(table: Table, place: int, options: Options) -> Any:
    numbers, name = table.numbers(place), plain_name(table.names[place])
    numbers = numbers.astype(np.int64 if numbers.dtype.kind in "iu" else float)
    if len(endless := np.flatnonzero(np.isinf(numbers))):
        raise table.fault(int(endless[0]), place, f"is no time; mend it, {_IGNORE}")
    known = numbers[:_PEEKED][np.isfinite(numbers[:_PEEKED])]
    first = abs(float(known[0])) if len(known) else 0.0
    unit = options.time_unit or next(
        (
            unit
            for unit, words in _UNITS.items()
            if re.search(rf"(\b|(?<=time))({words})\W*$", name) and not name.endswith("stamps")
        ),
        None,
    )
    try:
        if unit is None and re.fullmatch(r"(19|20)\d\d(0\d|1[012])[0-3]\d(\d{4}|\d{6})?", digits := f"{first:.0f}"):
            spelled = pd.Series(numbers).astype("Int64").astype(str).where(~np.isnan(numbers))
            stamps = pd.DatetimeIndex(
                pd.to_datetime(spelled, format="%Y%m%d%H%M%S"[: len(digits) - 2], errors="coerce")
            )
            if np.array_equal(stamps.isna(), np.isnan(numbers)):
                return stamps
        for epoch_unit, ticks in ("s", 1), ("ms", 1e3), ("us", 1e6), ("ns", 1e9):
            if unit in (None, epoch_unit) and 3e8 <= first / ticks < 5e9:  # from 1979 to 2128
                return _durations(numbers, epoch_unit) + pd.Timestamp(0, tz="UTC").as_unit("us")
        step = float(np.median(abs(np.diff(known)))) if len(known) > 1 else 0.0
        if unit is None and 15_000 < first < 80_000 and ("date" in name or _is_whole_minutes(step)):
            # days, as spreadsheets count them
            return _durations(numbers, "D").round("ms" if step < 1e-5 else "s") + pd.Timestamp("1899-12-30")
        if unit is None and first < 1000 and 0 < step < 1 and options.rate is None:
            unit, advice = "s", f"{option('time_unit', 'UNIT')} settles it"
            warn(f"{table.source}: column {table.names[place]!r} is taken as seconds; {advice}")
        return pd.Index(numbers) if unit is None else _durations(numbers, unit)
    except (OverflowError, ValueError):
        raise table.fault(
            int(np.nanargmax(abs(numbers))), place, f"is too large for a time; mend it, {_IGNORE}"
        ) from None


def _is_whole_minutes(days: float) -> bool:
    """And no round decimal, which could as well be seconds."""
    return round(1440 * days) > 0 and abs(1440 * days - round(1440 * days)) < 0.02 and round(days, 3) != round(days, 5)


def _durations(numbers: np.ndarray, unit: str) -> "pd.TimedeltaIndex":
    """To the microsecond where the numbers hold no more, as float64 does for the seconds since 1970."""
    nanoseconds, largest = pd.Timedelta(f"1{unit}").value, float(np.fmax.reduce(abs(numbers), initial=0))
    if largest * nanoseconds >= 2**63:
        raise OverflowError
    if numbers.dtype.kind == "i":
        return pd.TimedeltaIndex((numbers * nanoseconds).view("m8[ns]"))
    size, tick = (1000, "us") if largest * nanoseconds > 2**52 else (1, "ns")
    return pd.TimedeltaIndex(np.rint(numbers * (nanoseconds / size)).astype(f"m8[{tick}]"))


def _times_of_day(table: Table, place: int, texts: "pd.Series[Any]") -> "pd.TimedeltaIndex":
    codes, distinct = pd.factorize(texts)
    parts = pd.Series(distinct, dtype=object).str.extract(
        r"^\s*(\d+):([0-5]\d)(?::([0-5]\d))?(\.\d+)? ?([aApP])?[mM]?\s*$"
    )
    hours, minutes, seconds, fraction = (parts[number].astype(float).to_numpy() for number in range(4))
    if len(wrong := np.flatnonzero(np.isnan(hours) & (pd.Series(distinct).str.strip() != "").to_numpy())):
        raise table.fault(int(np.argmax(codes == wrong[0])), place, f"is no time of day; mend it, {_IGNORE}")
    hours = np.where(parts[4].isna(), hours, hours % 12 + 12 * parts[4].isin(["p", "P"]))
    total = np.where(
        np.isnan(seconds) & ~np.isnan(fraction).all(),  # 05:30.2 is minutes and seconds
        60 * hours + minutes, 3600 * hours + 60 * minutes + np.nan_to_num(seconds),
    )  # fmt: skip
    return _durations(np.append(total + np.nan_to_num(fraction), np.nan)[codes], "s")


def _from_dates(table: Table, place: int, texts: "pd.Series[Any]", given: str | None) -> Any:
    first = _first(texts)
    zone = re.search(r":\d\d(?:\.\d+)? ?(Z|UTC|GMT|[-+]\d\d(:?\d\d)?)$", first)
    formats = _formats(first, given)

    def parse(cells: "pd.Series[Any]", layout: str, errors: Any) -> Any:
        try:
            return pd.DatetimeIndex(pd.to_datetime(cells, format=layout, utc=bool(zone), errors=errors, cache=False))
        except (ValueError, re.error):
            return None

    readings = [stamps for layout in formats if (stamps := parse(texts, layout, "raise")) is not None]
    if not readings:
        texts = texts.str.strip().replace("", None)
        tried = [stamps for layout in formats if (stamps := parse(texts, layout, "coerce")) is not None]
        wrong = min((np.flatnonzero(stamps.isna() & texts.notna()) for stamps in tried), key=len, default=[0])
        if len(wrong):
            advice = f"mend it, give {option('date_format', 'FORMAT')}, {_IGNORE}"
            raise table.fault(
                int(wrong[0]),
                place,
                f"is no time like {first!r}; {advice}"
                if wrong[0]
                else f"is no time in a known spelling, or the column mixes time zones; {advice}",
            )
        readings = [stamps for stamps in tried if stamps.isna().sum() == texts.isna().sum()]
    if len(readings) > 1 and not readings[0].equals(readings[1]):
        even = [
            stamps
            for stamps in readings
            if (spacing := spacing_of(stamps.dropna().unique().sort_values())) and not len(spacing.after)
        ]
        if len(even) != 1:
            advice = f"{option('date_format', 'day-first')} or {option('date_format', 'month-first')}"
            raise table.fault(
                int(np.argmax(readings[0] != readings[1])), place, f"may start with the day or the month; pass {advice}"
            )
        readings = even
    return readings[0].tz_convert(pd.Timestamp("2000-01-01 00:00 " + zone[1]).tz) if zone else readings[0]


def _formats(sample: str, given: str | None) -> list[str]:
    """Those that the dates may have, from the first of them."""
    if given not in (None, "day-first", "month-first"):
        if "%" not in str(given):
            raise InputError(f"date_format must be day-first, month-first or such as '%d.%m.%Y %H:%M', not {given!r}")
        return [str(given)]
    if re.match(r"\d{4}", sample) and not re.search(r"(?i)(m|utc|gmt)$", sample):
        return ["ISO8601"]
    # pandas guesses no format that has a short year or AM and PM.
    plain, short_year = re.subn(r"^(\d\d?[-/. ]\w+[-/. ])\d\d\b", r"\g<1>2000", sample)
    half_day = re.search(r"(?i) ?[ap]m$", plain)
    plain = plain[: half_day.start()] if half_day else plain
    orders = {"day-first": [True], "month-first": [False], None: [True, False]}[given]
    orders = (
        [False] if re.match(r"\d{4}", plain) else [True] if given is None and re.match(r"\d\d?\.", plain) else orders
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # that the order was not the one asked for
        guesses = [guess for order in orders if (guess := guess_datetime_format(plain, dayfirst=order))]
    formats = []
    for guess in guesses:
        guess = re.sub(r"^[A-Z][a-z]{2}\b", "%a", guess.replace("%Y", "%y") if short_year else guess)
        guess = guess.replace("%H", "%I") + half_day[0][:-2] + "%p" if half_day else guess
        formats += [guess.replace("%B", "%b"), guess.replace("%b", "%B")]  # May is both
    return list(dict.fromkeys(formats))
