"""Finding periods in rows, from how much samples differ at each lag. Window suggestion and `periods` both use it."""

import math

import numpy as np

BYTES_PER_SAMPLE = 240
MOST_PERIODS = 3

_LEAST_STRENGTH = 0.15
_LEAST_GAIN = 0.07  # in strength, by which a longer period must beat a shorter one
_CLEAR = 0.4  # of the strongest period's strength
_NEAR = 1.4  # lags within this ratio belong to one peak, which noise may ripple
_SHORTEST_SPAN = 64  # of a moving mean that takes out drift; less would bring out every faint hum
_MORE_FREQUENCIES = 24  # to test a peak against, where there are few cycles
_LEEWAY, _MULTIPLES = 0.06, 6  # in refining a period


def tamed(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Centred, at most 1 in size, clipped so that spikes do not decide, and 0 in gaps; and where they are known."""
    known = np.isfinite(rows)
    counts = np.maximum(known.sum(axis=1, keepdims=True), 1)
    places = np.rint((counts - 1) * np.array([0, 0.005, 0.995, 1])).astype(np.int64)
    marks = np.nan_to_num(np.take_along_axis(np.sort(np.where(known, rows, np.nan)), places, 1))
    low, high = np.hsplit(np.where(marks[:, 1:2] == marks[:, 2:3], marks[:, ::3], marks[:, 1:3]), 2)
    rows = np.clip(np.where(known, rows, low), low, high) / 2 - low / 2
    rows /= np.where(high > low, high / 2 - low / 2, 1)
    return (rows - rows.sum(axis=1, keepdims=True) / counts) * known, known


def lag_differences(rows: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The mean squared difference of tamed samples from 1 to half the length apart, in variances. Gaps are left out."""
    from scipy import fft

    samples, squares = rows.shape[1], np.square(rows)
    lags = samples // 2 + 1
    size = fft.next_fast_len(samples + lags + 1, real=True)
    plain, energy = np.square(abs(fft.rfft(rows, size))), squares.sum(axis=1, keepdims=True)
    if known.all():
        ends = np.cumsum(squares[:, :lags] + squares[:, ::-1][:, :lags], axis=1)
        totals = 2 * (energy - fft.irfft(plain, size)[:, 1 : lags + 1]) - ends
        pairs = samples - np.arange(1.0, lags + 1)
    else:
        present = fft.rfft(known.astype(float), size)
        totals = fft.irfft(2 * ((fft.rfft(squares, size) * present.conj()).real - plain), size)[:, 1 : lags + 1]
        pairs = fft.irfft(np.square(abs(present)), size)[:, 1 : lags + 1]
    variances = np.where(energy > 0, energy / np.maximum(known.sum(axis=1, keepdims=True), 1), np.inf)
    return np.where(pairs > 0.5, np.maximum(totals, 0) / np.maximum(pairs, 1) / variances, 2.0 * (energy > 0))


def find_periods(differences: np.ndarray, samples: int) -> tuple[np.ndarray, np.ndarray]:
    """Each row's shortest clear period and then its strongest others, and their strengths. Zeros fill up."""
    spans = sorted({min(_SHORTEST_SPAN << power, samples // 4) for power in range(samples.bit_length())})
    strengths = np.zeros((len(differences), spans[-1] + 1))
    for span in spans:
        own = np.s_[:, 0 if span == spans[0] else (span - 1) // 2 : span + 1]
        strengths[own] = np.maximum(strengths[own], _peaks(differences, span, samples)[own])

    # From the strongest down, each peak taking its neighbours with it.
    lags = 1 + np.flatnonzero(strengths.any(axis=0) | (np.arange(strengths.shape[1]) == 0))
    strengths = strengths[:, lags - 1]
    strengths *= strengths >= _CLEAR * strengths.max(axis=1, keepdims=True)
    picks: list[tuple[np.ndarray, np.ndarray]] = []
    while len(picks) < MOST_PERIODS or strengths.any():
        lag, strength = lags[strengths.argmax(axis=1), None], strengths.max(axis=1, keepdims=True)
        strengths *= np.maximum(lags, lag) > _NEAR * np.minimum(lags, lag)
        picks.append((lag * (strength > 0), strength))
    periods, strengths = (np.hstack(column) for column in zip(*picks, strict=True))
    shortest = np.where(periods > 0, periods, samples).min(axis=1, keepdims=True)
    order = np.argsort(periods != shortest, axis=1, kind="stable")[:, :MOST_PERIODS]
    return refined(differences, np.take_along_axis(periods, order, 1)), np.take_along_axis(strengths, order, 1)


def refined(differences: np.ndarray, periods: np.ndarray) -> np.ndarray:
    """Noise moves one dip by a few samples, but hardly the dips at several multiples together."""
    periods = periods.copy()
    for slot in range(periods.shape[1]):
        rows = np.flatnonzero(periods[:, slot] > 3)
        period = periods[rows, slot, None]
        reach = np.ceil(_LEEWAY * period).astype(np.int64)
        steps = np.arange(1, 2 * reach.max(initial=0) + 2)
        lags = period + np.clip(steps // 2 * (-1) ** steps, -reach, reach)  # the nearest first, for ties
        best = depths(differences, rows, lags, period).argmax(axis=1, keepdims=True)
        periods[rows, slot] = np.take_along_axis(lags, best, 1)[:, 0]
    return periods


def depths(differences: np.ndarray, rows: np.ndarray, lags: np.ndarray, period: np.ndarray) -> np.ndarray:
    """Of the dips at the first multiples of lags near a period, below the differences half a period to either side."""
    total, last = np.zeros(lags.shape), differences.shape[1] - 1
    counts = np.clip((last - period // 2) // np.ceil((1 + _LEEWAY) * period), 1, _MULTIPLES)
    for multiple in range(1, _MULTIPLES + 1):
        before, dip, after = (
            differences[rows[:, None], np.minimum(multiple * lags - 1 + side * (period // 2), last)]
            for side in (-1, 0, 1)
        )
        total += ((before + after) / 2 - dip) * (multiple <= counts)
    return total / counts


def faint_periods(differences: np.ndarray, power: np.ndarray, samples: int) -> tuple[np.ndarray, np.ndarray]:
    """The periodogram's clearest peak in each row, if the differences dip there at all, and its strength."""
    from scipy.ndimage import uniform_filter1d

    clarity = power / (
        uniform_filter1d(power, 2 * _MORE_FREQUENCIES + 1) + 1e-9 * power.max(axis=1, keepdims=True) + 1e-300
    )
    periods = refined(
        differences, np.rint(samples / (4 + clarity[:, 4:].argmax(axis=1, keepdims=True))).astype(np.int64)
    )
    depth = depths(differences, np.arange(len(power)), periods, periods)
    level = np.take_along_axis(differences, periods - 1, 1) + depth / 2
    strengths = np.clip(depth / 2 / np.maximum(level, 1e-300), 0, 1)
    return periods * (strengths > 0), strengths


def _peaks(differences: np.ndarray, span: int, samples: int) -> np.ndarray:
    """Strengths at the lags where samples differ far less than at shorter lags and than unrelated ones do; else 0."""
    (curve, unrelated), lags = _without_drift(differences, span), np.arange(1, span + 2)
    usual = np.minimum(np.cumsum(curve, axis=1) / lags, unrelated)
    strengths = 1 - np.divide(
        curve, usual, out=np.ones(curve.shape), where=usual > 1e-9 * differences[:, [span]] + 1e-12
    )
    # Chance makes peaks too, and higher ones where there are few cycles or few samples.
    needed = np.maximum(np.maximum(1.6 * np.sqrt(lags / samples), 4 / math.sqrt(samples)), _LEAST_STRENGTH)
    # A multiple of a period is none itself, unless it is clearly stronger.
    shorter = np.maximum.accumulate(strengths, axis=1)[:, (lags / _NEAR).astype(int) - (lags > 1)]
    rising, peaks = np.diff(strengths) > 0, strengths > np.maximum(needed, shorter + _LEAST_GAIN)
    peaks[:, 1:-1] &= rising[:, :-1] & ~rising[:, 1:]
    peaks[:, [0, -1]] = False
    return np.minimum(strengths, 1) * peaks


def _without_drift(differences: np.ndarray, span: int) -> tuple[np.ndarray, np.ndarray]:
    """For the series less its moving mean: the differences to a lag of span + 1, and that of unrelated samples."""
    half, zeros = span // 2, np.zeros((len(differences), 1))
    curve = differences[:, : span + 1 + 2 * half]
    curve = np.hstack([curve[:, 2 * half - 1 :: -1], zeros, curve])
    for _ in range(2):  # the filter acts on both samples of a pair
        sums = np.hstack([zeros, np.cumsum(curve, axis=1)])
        curve = curve[:, half:-half] - (sums[:, 2 * half + 1 :] - sums[:, : -2 * half - 1]) / (2 * half + 1)
    return curve[:, 1:] - curve[:, :1], -curve[:, :1]


def periodogram(rows: np.ndarray) -> np.ndarray:
    """At 1, 2, ... cycles over the length, up to the last below half the sampling rate."""
    from scipy import fft

    return np.square(abs(fft.rfft(rows)[:, 1 : (rows.shape[1] + 1) // 2]))


def fisher_p(share: np.ndarray, count: np.ndarray | int) -> np.ndarray:
    """The chance that white noise puts such a share of its power in one of so many frequencies."""
    from scipy.special import gammaln

    share, count = (np.asarray(one, float)[..., None] for one in np.broadcast_arrays(share, count))
    j = np.arange(1, 64)
    possible = (j <= count) & (j * share < 1)
    rest, others = np.where(possible, 1 - j * share, 1), np.where(possible, count - j, 0)
    with np.errstate(under="ignore", over="ignore", invalid="ignore"):
        terms = possible * np.exp(
            gammaln(count + 1) - gammaln(j + 1) - gammaln(others + 1) + (count - 1) * np.log(rest)
        )
        # The terms alternate, and cancel ever worse as the chance nears 1 - exp(-the first).
        p = np.where(terms[..., 0] < 7, np.nan_to_num(terms) @ (-1.0) ** (j - 1), -np.expm1(-terms[..., 0]))
    return np.where(count[..., 0] > 1, np.clip(p, 0, 1), 1.0)


def power_without_trend(rows: np.ndarray, known: np.ndarray) -> np.ndarray:
    """At 0, 1, 2, ... cycles over the length. A trend would leak into them all."""
    times = np.arange(rows.shape[1]) * known
    times = (times - times.sum(axis=1, keepdims=True) / np.maximum(known.sum(axis=1, keepdims=True), 1)) * known
    rows = rows - times * (np.vecdot(rows, times) / np.maximum(np.vecdot(times, times), 1))[:, None]
    power = [np.zeros((len(rows), 1)), periodogram(rows)]
    if rows.shape[1] % 2 == 0:  # only a period of 2 needs it; it has half the degrees of freedom, so it counts half
        power.append(np.square(rows[:, ::2].sum(axis=1) - rows[:, 1::2].sum(axis=1))[:, None] / 2)
    return np.hstack(power)


def p_values(power: np.ndarray, periods: np.ndarray, samples: int) -> np.ndarray:
    """Fisher's g test of the periodogram's peak at each period, among the frequencies around it.

    It is the larger of two: against white noise, and against a random walk, which has peaks by chance far more often.
    """
    cycles, out = np.arange(power.shape[1]), np.full(periods.shape, np.nan)
    whitening = np.sin(np.pi * cycles / samples) ** 2
    for slot, column in enumerate(periods.T):
        which = np.flatnonzero(column)
        own, period = power[which], column[which, None]
        near = (cycles >= samples / (1.05 * period + 0.5) - 1) & (cycles <= samples / (0.95 * period - 0.5) + 1)
        peak = samples / period
        harmonic = (cycles > 1.5 * peak) & ((cycles + 1) % peak < 2)
        around = (cycles >= peak // 2) & (cycles <= 2 * peak + _MORE_FREQUENCIES) & ~harmonic
        own *= around
        shares = [(one * near).max(axis=1) / np.maximum(one.sum(axis=1), 1e-300) for one in (own, own * whitening)]
        out[which, slot] = fisher_p(np.minimum(*shares), around.sum(axis=1))
    return out


def phase_means(rows: np.ndarray, period: int) -> tuple[np.ndarray, np.ndarray]:
    """The mean of the known samples at each place in the cycle, or NaN; and how many there are."""
    cycles = np.pad(rows, [(0, 0), (0, -rows.shape[1] % period)], constant_values=np.nan).reshape(len(rows), -1, period)
    known = np.isfinite(cycles)
    counts = known.sum(axis=1)
    return np.where(known, cycles, 0).sum(axis=1) / np.where(counts, counts, np.nan), counts
