"""Suggesting window lengths, from how much samples differ at each lag."""

import math
from functools import reduce
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..errors import InputError
from ..runtime.tiles import require_memory
from ..series.timed import clock_of
from .channel_search import as_channels
from .request import LEAST_WINDOW

if TYPE_CHECKING:
    import pandas as pd

_LEAST_STRENGTH = 0.15
_LEAST_GAIN = 0.07  # in strength, by which a longer period must beat a shorter one
_NEAR = 1.4  # lags within this ratio belong to one peak, which noise may ripple
_SHORTEST_CYCLE = 16  # a shorter period is taken several times over
_SHORTEST_SPAN = 64  # of a moving mean that takes out drift; less would bring out every faint hum
_MOST_PERIODS, _RUNGS = 3, 6
_BYTES_PER_SAMPLE = 240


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
    require_memory(_BYTES_PER_SAMPLE * samples)
    return reduce(np.add, (_differences(values.astype(float), samples // 2 + 1) for values in channels))


def ladder_of(differences: np.ndarray, samples: int) -> list[Suggestion]:
    rungs: dict[int, Suggestion] = {}
    for period, strength in _periods(differences, samples):
        cycles = -(-_SHORTEST_CYCLE // period)
        for times in cycles, cycles / 2, 2 * cycles:
            window, share = round(times * period), {0.5: "half of ", 1: ""}.get(times, f"{times:g} times ")
            if window <= samples // 4 and not any(_are_near(window, other, 1.2) for other in rungs):
                rungs[window] = Suggestion(window, period, strength, f"{share}a period of {period:,}")
    return sorted(rungs.values()) or _doublings(differences, samples)


def _differences(values: np.ndarray, lags: int) -> np.ndarray:
    """The mean squared difference of samples 1, 2, ... apart, in units of their variance. Gaps are left out."""
    known = np.isfinite(values)
    if not known.any():
        return np.zeros(lags)
    low, high = np.quantile(values[known], [0.005, 0.995], method="nearest")  # so that spikes do not decide
    if low == high:
        low, high = values[known].min(), values[known].max()
    values = (np.clip(np.where(known, values, low), low, high) / 2 - low / 2) / (high / 2 - low / 2 or 1)
    values = (values - values[known].mean()) * known

    size = 1 << (len(values) + lags).bit_length()
    present, plain, squared = (np.fft.rfft(one, size) for one in (known, values, values**2))
    totals = np.fft.irfft(2 * ((squared * present.conj()).real - abs(plain) ** 2), size)[1 : lags + 1]
    pairs = np.fft.irfft(abs(present) ** 2, size)[1 : lags + 1]
    return np.where(pairs > 0.5, np.maximum(totals, 0) / np.maximum(pairs, 1) / (values[known].var() or 1), 2.0)


def _periods(differences: np.ndarray, samples: int) -> list[tuple[int, float]]:
    """The shortest clear one and the strongest others, each with its strength."""
    spans = sorted({min(_SHORTEST_SPAN << power, samples // 4) for power in range(samples.bit_length())})
    found = [
        peak for span in spans for peak in _peaks(differences, span, samples) if span == spans[0] or 2 * peak[0] >= span
    ]
    periods: list[tuple[int, float]] = []
    for lag, strength in sorted(found, key=lambda peak: -peak[1]):
        if not any(_are_near(lag, other, _NEAR) for other, _ in periods):
            periods.append((lag, strength))
    clear = [period for period in periods if period[1] >= 0.4 * periods[0][1]]
    return sorted(clear, key=lambda period: period != min(clear))[:_MOST_PERIODS]


def _are_near(one: int, another: int, ratio: float) -> bool:
    return max(one, another) <= ratio * min(one, another)


def _peaks(differences: np.ndarray, span: int, samples: int) -> list[tuple[int, float]]:
    """Lags up to the span at which samples differ far less than at shorter lags and than unrelated samples do."""
    (curve, unrelated), lags = _without_drift(differences, span), np.arange(1, span + 2)
    usual = np.minimum(np.cumsum(curve) / lags, unrelated)
    strengths = 1 - np.divide(curve, usual, out=np.ones(len(lags)), where=usual > 1e-9 * differences[span] + 1e-12)
    # Chance makes peaks too, and higher ones where there are few cycles or few samples.
    needed = np.maximum(np.maximum(1.6 * np.sqrt(lags / samples), 4 / math.sqrt(samples)), _LEAST_STRENGTH)
    # A multiple of a period is none itself, unless it is clearly stronger.
    needed = np.maximum(needed, np.maximum.accumulate(strengths)[(lags / _NEAR).astype(int) - (lags > 1)] + _LEAST_GAIN)
    rising = np.diff(strengths) > 0
    peaks = 1 + np.flatnonzero(rising[:-1] & ~rising[1:] & (strengths > needed)[1:-1])
    return [(int(lags[peak]), min(float(strengths[peak]), 1.0)) for peak in peaks]


def _without_drift(differences: np.ndarray, span: int) -> tuple[np.ndarray, float]:
    """For the series less its moving mean: the differences to a lag of span + 1, and that of unrelated samples."""
    half = span // 2
    curve = differences[: span + 1 + 2 * half]
    curve = np.concatenate([curve[2 * half - 1 :: -1], [0], curve])
    for _ in range(2):  # the filter acts on both samples of a pair
        sums = np.concatenate([[0], np.cumsum(curve)])
        curve = curve[half:-half] - (sums[2 * half + 1 :] - sums[: -2 * half - 1]) / (2 * half + 1)
    return curve[1:] - curve[0], -curve[0]


def _doublings(differences: np.ndarray, samples: int) -> list[Suggestion]:
    smooth = 1  # while a series is smooth, twice the lag gives nearly four times the squared difference
    while 2 * smooth <= len(differences) and differences[2 * smooth - 1] > 3 * differences[smooth - 1]:
        smooth *= 2
    longest = min(max(8 * smooth, _SHORTEST_CYCLE) << _RUNGS - 1, 1 << (max(samples // 8, 4).bit_length() - 1))
    evidence = "no period" + f"; smooth over {smooth:,} samples" * (smooth > 1)
    windows = [longest >> halvings for halvings in reversed(range(_RUNGS))]
    return [Suggestion(window, 0, 0.0, evidence) for window in windows if window >= min(_SHORTEST_CYCLE, longest)]
