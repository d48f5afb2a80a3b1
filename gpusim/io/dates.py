"""Dates and times of day, from their text."""

import re
import warnings
from typing import Any

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from ..errors import InputError
from ..series.spacing import spacing_of
from .options import NO_TIMES, option
from .table import Table
from .ticks import durations


def first_text(texts: "pd.Series[Any]") -> str:
    """The first of the longest kind, as a midnight may lack its time."""
    peeked = [text.strip() for text in texts.array[:3] if isinstance(text, str)]
    return max(peeked, key=lambda text: text.count(":")) if any(peeked) else "".join(texts.dropna()[:1]).strip()


def times_of_day(table: Table, place: int, texts: "pd.Series[Any]", unit: str | None) -> "pd.TimedeltaIndex":
    """unit: "s" makes 05:30 minutes and seconds."""
    codes, uniques = pd.factorize(texts)
    distinct = pd.Series(uniques, dtype=object).str.strip()
    parts = distinct.str.extract(r"^(\d+):([0-5]\d)(?::([0-5]\d))?(\.\d+)?\s?([aApP])?[mM]?$")
    hours, minutes, seconds, fraction = (parts[number].astype(float).to_numpy() for number in range(4))
    if len(wrong := np.flatnonzero(np.isnan(hours) & (distinct != "").to_numpy())):
        raise table.fault(int(np.argmax(codes == wrong[0])), place, f"is no time of day; mend it, {NO_TIMES}")
    short = np.isnan(seconds) & (unit == "s" or not np.isnan(fraction).all())
    if unit is None and len(late := np.flatnonzero(np.isnan(seconds) & ~short & (hours > 24))):
        advice = f"pass {option('time_unit', 's')} or {option('time_unit', 'min')}"
        raise table.fault(int(np.argmax(codes == late[0])), place, f"may end in seconds or in minutes; {advice}")
    hours = np.where(parts[4].isna(), hours, hours % 12 + 12 * parts[4].isin(["p", "P"]))
    total = np.where(short, 60 * hours + minutes, 3600 * hours + 60 * minutes + np.nan_to_num(seconds))
    return durations(np.append(total + np.nan_to_num(fraction), np.nan)[codes], "s")


def from_dates(table: Table, place: int, texts: "pd.Series[Any]", given: str | None) -> Any:
    sample = first_text(texts)
    zone = re.search(r":\d\d(?:\.\d+)? ?(Z|UTC|GMT|[-+]\d\d(:?\d\d)?)$", sample)
    formats = _formats(sample, given)
    readings = [stamps for form in formats if (stamps := _parse(texts, form, bool(zone), "raise")) is not None]
    if not readings:
        texts = texts.str.strip().replace("", None)
        tried = [stamps for form in formats if (stamps := _parse_untidy(texts, form, bool(zone))) is not None]
        faults = [np.flatnonzero(stamps.isna() & texts.notna()) for stamps in tried]
        if not (readings := [stamps for stamps, rows in zip(tried, faults, strict=True) if not len(rows)]):
            row = int(min(faults, key=len, default=[0])[0])
            problem = (
                f"is no time like {sample!r}" if row else "is in no known spelling, or the column mixes time zones"
            )
            raise table.fault(row, place, f"{problem}; mend it, give {option('date_format', 'FORMAT')}, {NO_TIMES}")
    stamps = _likeliest(table, place, readings)
    return stamps.tz_convert(pd.Timestamp("2000-01-01 00:00 " + zone[1]).tz) if zone else stamps


def _parse(texts: "pd.Series[Any]", form: str, utc: bool, errors: Any) -> Any:
    try:
        return pd.DatetimeIndex(pd.to_datetime(texts, format=form, utc=utc, errors=errors, cache=False))
    except (ValueError, re.error):
        return None


def _parse_untidy(texts: "pd.Series[Any]", form: str, utc: bool) -> Any:
    """With midnight as 24:00, or as a bare date. What is no time is missing."""
    midnight = r"(?<=[ T])24(?=:00(?::00)?$)"
    if (stamps := _parse(texts.str.replace(midnight, "00", regex=True), form, utc, "coerce")) is None:
        return None
    if (days := _parse(texts.where(stamps.isna()), re.sub(r"\W*%[HI].*", "", form), utc, "coerce")) is not None:
        stamps = stamps.where(stamps.notna(), days)
    return stamps + pd.to_timedelta(texts.str.contains(midnight, na=False).to_numpy(int), unit="D")


def _likeliest(table: Table, place: int, readings: list[Any]) -> Any:
    """The only one that is evenly spaced, or if none is, one that spans far less time than the others."""
    if len(others := [stamps for stamps in readings[1:] if not stamps.equals(readings[0])]) == 0:
        return readings[0]
    readings = [readings[0], *others]
    spacings = [spacing_of(stamps.dropna().unique().sort_values()) for stamps in readings]
    likely = [stamps for stamps, spacing in zip(readings, spacings, strict=True) if spacing and not len(spacing.after)]
    spans = [stamps.max() - stamps.min() for stamps in readings]
    likely = likely or [stamps for stamps, span in zip(readings, spans, strict=True) if span <= 5 * min(spans)]
    if len(likely) == 1:
        return likely[0]
    advice = f"{option('date_format', 'day-first')}, month-first or year-first"
    row = int(np.argmax(readings[0] != readings[1]))
    raise table.fault(row, place, f"does not show which is the day or the month; pass {advice}")


def _formats(sample: str, given: str | None) -> list[str]:
    """Those that the dates may have."""
    if given not in (None, "day-first", "month-first", "year-first"):
        if "%" not in str(given):
            raise InputError(f"date_format must be day-first, month-first or such as '%d.%m.%Y %H:%M', not {given!r}")
        return [str(given)]
    if re.match(r"\d{4}", sample):
        return _guessed(sample, False) if re.search(r"(?i)(m|utc|gmt)$", sample) else ["ISO8601"]
    if re.fullmatch(r"[A-Za-z]+ \d{4}", sample):
        return ["%b %Y", "%B %Y"]
    # pandas guesses no format that has a short year.
    long, is_short = re.subn(r"^(\d\d?[-/. ]\w+[-/. ])\d\d\b", r"\g<1>2000", sample)
    orders = {"day-first": _guessed(long, True), "month-first": _guessed(long, False)}
    orders["year-first"] = _guessed(f"20{sample}", False) if is_short else []
    if given is None:  # dots go with the day in front, and never with a short year there
        orders["month-first"] *= not re.match(r"\d+\.", sample)
        orders["year-first"] *= bool(re.match(r"\d\d[-/]\d\d[-/]", sample))
    formats = [form for name, forms in orders.items() if given in (None, name) for form in forms]
    return list(dict.fromkeys(form.replace("%Y", "%y") if is_short else form for form in formats))


def _guessed(sample: str, day_first: bool) -> list[str]:
    half_day = re.search(r"(?i)\s?[ap]m$", sample)  # which pandas does not guess either
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # that the order was not the one asked for
        form = guess_datetime_format(sample[: half_day.start()] if half_day else sample, dayfirst=day_first)
    if form is None:
        return []
    form = re.sub(r"^[A-Z][a-z]{2}\b", "%a", form)
    form = form.replace("%H", "%I") + half_day[0][:-2] + "%p" if half_day else form
    return [form.replace("%B", "%b"), form.replace("%b", "%B")]  # May is both
