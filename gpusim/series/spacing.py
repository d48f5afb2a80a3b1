"""The usual step between timestamps, and where they jump."""

from typing import Any, NamedTuple

import numpy as np

JUMP = 1.6  # steps; a missing sample makes 2, and a late one less than this
_DAY = 86_400
_MOST_FILLED = 2**20  # missing samples, or as many as there are rows


class Spacing(NamedTuple):
    step: float  # in ticks; 0 for a single stamp
    after: np.ndarray  # the rows that a jump follows
    missing: np.ndarray  # samples, in each jump
    weekdays: bool = False  # the calendar has no weekends


def ticks_of(stamps: Any) -> np.ndarray:
    """The numbers behind a pandas index of times, durations or plain numbers."""
    return stamps.asi8 if stamps.dtype.kind in "mM" else stamps.to_numpy()


def ticks_per_second(stamps: Any) -> float | None:
    return float(np.timedelta64(1, "s") / np.timedelta64(1, stamps.unit)) if stamps.dtype.kind in "mM" else None


def spacing_of(stamps: Any) -> Spacing | None:
    """None unless the stamps rise throughout."""
    steps, none = np.diff(ticks := ticks_of(stamps)), np.empty(0, np.int64)
    if len(steps) == 0:
        return Spacing(0, none, none)
    if stamps.hasnans or not (least := steps.min()) > 0:
        return None
    even = Spacing((float(ticks[-1] - ticks[0])) / len(steps), none, none)
    if steps.max() <= JUMP * least:
        return even

    usual, weekdays = np.quantile(steps, 0.5, method="lower"), False
    if stamps.dtype.kind == "M" and usual == _DAY * (ticks_per_second(stamps) or 0) and len(steps) > 5:
        local = stamps.tz_localize(None).to_numpy()  # summer time may move a midnight into the day before
        days = local[0].astype("M8[D]") + np.rint((local - local[0]) / np.timedelta64(1, "D")).astype(int)
        if weekdays := bool(np.is_busday(days).all()):
            steps = np.maximum(np.busday_count(days[:-1], days[1:]), 1) * usual
    jumps = steps > JUMP * usual
    # Stamps that were rounded, such as to steps of 1 and 2 ms, stay close to an even grid.
    reach = 2 if len(steps) > 50 else 0.95
    if (
        not weekdays
        and jumps.mean() > 0.1
        and np.ptp(ticks - ticks[0] - even.step * np.arange(len(ticks))) < reach * even.step
    ):
        return even
    step, after = float(steps[~jumps].mean()), np.flatnonzero(jumps)
    missing = np.clip(np.rint(steps[after] / step) - 1, 1, 2**62 // len(ticks)).astype(np.int64)
    return Spacing(step, after, missing, weekdays)


def with_gaps(values: np.ndarray, stamps: Any, spacing: Spacing, series: int = 1) -> tuple[np.ndarray, Any]:
    """With NaN for each missing sample, or only for each jump where that would swell a file of so many series."""
    missing = spacing.missing if spacing.missing.sum() <= max(len(stamps), _MOST_FILLED // series) else 1
    counts = np.ones(len(stamps), np.int64)
    counts[spacing.after] += missing
    rows = np.repeat(np.arange(len(stamps)), counts)
    later = np.arange(len(rows)) - (np.cumsum(counts) - counts)[rows]
    offsets = later * spacing.step
    if stamps.dtype.kind != "f":
        offsets = np.rint(offsets).astype(f"m8[{stamps.unit}]" if stamps.dtype.kind in "mM" else np.int64)
    return np.where(later == 0, values[..., rows], np.nan), stamps[rows] + offsets
