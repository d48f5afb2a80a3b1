"""The periods of series, their spectra over time, and their bursts."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ...errors import InputError
from ...features import periods as detection
from ...features.batch import as_recordings, each_row, of_one_length, standardized
from ...features.bursts import burst_heights, check_bursts
from ...features.transforms import zero_padded
from ...kernels.layout import Array
from ...kernels.ragged import Ragged
from ...series.clock import Length, as_samples
from ...series.timed import with_times
from .tables import as_described, durations, require_length, shared_clock, table_of

if TYPE_CHECKING:
    import pandas as pd

_FEWEST_SAMPLES = 12
_LONGEST_TRIED = 512
_SIGNIFICANCE, _BEYOND_DOUBT = 0.05, 0.85
_FAINT_SIGNIFICANCE = 1e-4  # for the one peak that is picked from all frequencies


class Fisher(NamedTuple):
    period: Any
    g: Any
    p_value: Any


class Spectra(NamedTuple):
    frequencies: np.ndarray
    starts: np.ndarray
    power: np.ndarray


def periods(x: Any) -> "pd.DataFrame":
    """Up to three for each series, the shortest first: period, strength, p_value, and with a known rate, duration.

    A period fits four times into its series, and is a peak of the autocorrelation, with the `strength` of
    `suggest_windows`. The periodogram must confirm it, with a p-value up to 0.05 in Fisher's g test, unless its
    strength is 0.85 or more: a few sharp pulses repeat beyond doubt, yet spread their power over many frequencies.
    A series with no such period gets the periodogram's clearest peak, if its p-value is at most 0.0001.
    """
    values, clock = as_described(x)
    found = significant_periods(values)
    places, slots = np.nonzero(found[:, 0] > 0)
    lags, strengths, p_values = found[places, :, slots].T
    columns = {"period": lags.astype(np.int64), "strength": strengths, "p_value": p_values} | durations(lags, clock)
    return table_of(x, values, places, columns)


def significant_periods(values: Array) -> np.ndarray:
    """For each channel of each series: the periods, their strengths and their p-values, filled up with NaN."""

    def of_rows(rows: np.ndarray) -> np.ndarray:
        if rows.shape[1] < _FEWEST_SAMPLES:
            return np.full((len(rows), 3, detection.MOST_PERIODS), np.nan)
        (rows, known), samples = detection.tamed(rows), rows.shape[1]
        differences, power = detection.lag_differences(rows, known), detection.power_without_trend(rows, known)
        lags, strengths = detection.find_periods(differences, samples)
        p_values = detection.p_values(power, lags, samples)
        kept = p_values <= _SIGNIFICANCE
        kept |= (strengths >= _BEYOND_DOUBT) & ~kept[:, :1]
        found = np.where(kept[:, None], np.stack([lags, strengths, p_values], axis=1), np.nan)

        none = np.flatnonzero(~kept.any(axis=1))
        lags, strengths = detection.faint_periods(differences[none], power[none], samples)
        p_values = detection.p_values(power[none], lags, samples)
        found[none, :, 0] = np.where(p_values <= _FAINT_SIGNIFICANCE, np.hstack([lags, strengths, p_values]), np.nan)
        return np.take_along_axis(found, np.argsort(found[:, :1], axis=2), 2)

    return each_row(of_rows, values, detection.BYTES_PER_SAMPLE).reshape(-1, 3, detection.MOST_PERIODS)


def fisher_test(x: Any) -> Fisher:
    """The period of the periodogram's highest peak, its share of the power, and the chance of that in white noise.

    Gaps count as the mean. A flat series, or one of under 5 samples, gives NaN.
    """

    def of_rows(rows: np.ndarray) -> np.ndarray:
        if rows.shape[1] < 5:
            return np.full((len(rows), 3), np.nan)
        power = detection.periodogram(np.nan_to_num(standardized(rows)))
        totals = power.sum(axis=1)
        share = power.max(axis=1) / np.maximum(totals, 1e-300)
        found = [rows.shape[1] / (1 + power.argmax(axis=1)), share, detection.fisher_p(share, power.shape[1])]
        return np.where(totals > 1e-12, found, np.nan).T

    return Fisher(*np.moveaxis(each_row(of_rows, as_recordings(x), 128), -1, 0))


def spectra(x: Any, window: Length, step: Length | None = None) -> Spectra:
    """The power spectral density of each window, less its mean and under a Hann taper, shaped (..., frequency, start).

    step: by default half the window. Frequencies are in hertz if x has a rate, or else in cycles a sample.
    A window with a gap gives NaN.
    """
    from scipy import signal

    values, clock = of_one_length(as_recordings(x), "x", "spectra"), shared_clock(x)
    window, rate = as_samples(window, clock, "window", 2), (clock and clock.rate) or 1.0
    step = window // 2 if step is None else as_samples(step, clock, "step", 1)
    require_length(values, window, "this window")

    def of_rows(rows: np.ndarray) -> np.ndarray:
        with np.errstate(invalid="ignore"):
            return signal.spectrogram(rows, rate, "hann", window, window - step)[2]

    power = each_row(of_rows, values, 16 + 48 * window / step)
    return Spectra(np.fft.rfftfreq(window, 1 / rate), np.arange(power.shape[-1]) * step, power)


def periodic_part(x: Any, period: Length) -> np.ndarray:
    """The nearest series that repeats exactly with this period: the mean cycle, over and over. It fills gaps."""
    values, period = of_one_length(as_recordings(x), "x", "this"), as_samples(period, shared_clock(x), "period", 1)
    require_length(values, period, "this period")
    return each_row(lambda rows: detection.phase_means(rows, period)[0][:, np.arange(rows.shape[1]) % period], values)


def periodicity_transform(x: Any, longest: Length | None = None) -> np.ndarray:
    """The share of the variance that `periodic_part` has, for each period from 1. Noise gives about period / length.

    longest: by default 512 samples, or half of a shorter series.
    """
    values = of_one_length(as_recordings(x), "x", "this")
    usual = max(min(_LONGEST_TRIED, values.shape[-1] // 2), 1)
    longest = usual if longest is None else as_samples(longest, shared_clock(x), "longest", 1)
    require_length(values, longest, "this period")

    def of_rows(rows: np.ndarray) -> np.ndarray:
        rows = standardized(rows)
        parts = (detection.phase_means(rows, period) for period in range(1, longest + 1))
        energies = np.column_stack([np.nansum(means**2 * counts, axis=1) for means, counts in parts])
        return energies / np.maximum(np.isfinite(rows).sum(axis=1, keepdims=True), 1)

    return each_row(of_rows, values)


def bursts(x: Any, window: Length | None = None, deviations: float = 2.0) -> "pd.DataFrame":
    """Where a centred moving average exceeds its mean by so many of its deviations: start, stop, height and time.

    window: of the average; by default half the root of the length.
    `height` is the greatest excess, in deviations. Gaps are left out, as are windows that are mostly gaps.
    """
    values, clock = as_described(x)
    window = None if window is None else as_samples(window, clock, "window", 1)
    check_bursts(window, deviations)
    length = values.longest if isinstance(values, Ragged) else values.shape[-1]
    if window and window >= length:
        raise InputError(f"the window of {window:,} samples must be shorter than the series, of {length:,}")

    def of_rows(rows: np.ndarray) -> np.ndarray:
        return zero_padded(burst_heights(rows, window, deviations), length + 1)

    heights = each_row(of_rows, values, 128)
    starts, stops = np.flatnonzero(np.diff(heights.ravel() > 0, prepend=False)).reshape(-1, 2).T
    places, firsts = np.divmod(starts, heights.shape[-1])
    columns = {"start": firsts, "stop": firsts + stops - starts, "height": np.maximum.reduceat(heights.ravel(), starts)}
    return with_times(table_of(x, values, places, columns), clock)
