"""Suggesting window lengths, from how much samples differ at each lag."""

from functools import reduce
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..errors import InputError
from ..features import periods
from ..runtime.tiles import require_memory
from ..series.timed import clock_of
from .channel_search import as_channels
from .request import LEAST_WINDOW

if TYPE_CHECKING:
    import pandas as pd

_SHORTEST_CYCLE = 16  # a shorter period is taken several times over
_RUNGS = 6


class Suggestion(NamedTuple):
    window: int
    period: int  # 0 if there is none
    strength: float
    evidence: str


def suggest_windows(x: Any) -> "pd.DataFrame":
    """A short ladder of window lengths for a recording of one or more channels: window, period, strength, evidence.

    `strength` is how much less samples differ at a lag of `period` than at the shorter lags, once slower drift is
    taken out: 1 for an exact repeat, and near 0 for noise. Each of up to three periods gives half of itself, itself
    and its double. With no period (0), lengths double from the scale over which the recording is smooth.
    """
    import pandas as pd

    table = pd.DataFrame(suggest(as_channels(x)), columns=Suggestion._fields)
    if (clock := clock_of(x)) and clock.rate:
        table["duration"] = pd.to_timedelta(table["window"] / clock.rate, unit="s").dt.round("us")
    return table


def suggest(channels: np.ndarray) -> list[Suggestion]:
    return ladder_of(lag_differences(channels), channels.shape[1])


def lag_differences(channels: np.ndarray) -> np.ndarray:
    """The evidence: for lags from 1 to half the length, summed over the channels."""
    samples = channels.shape[1]
    if samples < 4 * LEAST_WINDOW:
        raise InputError(f"x has {samples} samples, too few to choose a window from; pass the window")
    require_memory(periods.BYTES_PER_SAMPLE * samples)
    return reduce(np.add, (periods.lag_differences(*periods.tamed(one[None].astype(float)))[0] for one in channels))


def ladder_of(differences: np.ndarray, samples: int) -> list[Suggestion]:
    rungs: dict[int, Suggestion] = {}
    lags, strengths = periods.find_periods(differences[None], samples)
    for period, strength in zip(lags[lags > 0].tolist(), strengths[lags > 0].tolist(), strict=True):
        cycles = -(-_SHORTEST_CYCLE // period)
        for times in cycles, cycles / 2, 2 * cycles:
            window, share = round(times * period), {0.5: "half of ", 1: ""}.get(times, f"{times:g} times ")
            if window <= samples // 4 and not any(max(window, other) <= 1.2 * min(window, other) for other in rungs):
                rungs[window] = Suggestion(window, period, strength, f"{share}a period of {period:,}")
    return sorted(rungs.values()) or _doublings(differences, samples)


def _doublings(differences: np.ndarray, samples: int) -> list[Suggestion]:
    smooth = 1  # while a series is smooth, twice the lag gives nearly four times the squared difference
    while 2 * smooth <= len(differences) and differences[2 * smooth - 1] > 3 * differences[smooth - 1]:
        smooth *= 2
    longest = min(max(8 * smooth, _SHORTEST_CYCLE) << _RUNGS - 1, 1 << (max(samples // 8, 4).bit_length() - 1))
    evidence = "no period" + f"; smooth over {smooth:,} samples" * (smooth > 1)
    windows = [longest >> halvings for halvings in reversed(range(_RUNGS))]
    return [Suggestion(window, 0, 0.0, evidence) for window in windows if window >= min(_SHORTEST_CYCLE, longest)]
