"""Metrics that are worked out from the Euclidean distance between features of the series."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from ..errors import InputError
from ..features.batch import each_row, standardized, without_gaps
from ..features.bursts import burst_heights, check_bursts
from ..features.transforms import autocorrelations, fourier
from ..inputs import as_count, as_number, as_numbers

_USUAL_LAGS = 100


class Derived:
    """A subclass is a frozen dataclass. The features of several channels are joined."""

    # Whether the distance only ever rises with that of the features, so that an index can search by it.
    searchable: ClassVar[bool] = True

    def features(self, series: np.ndarray, normalize: bool) -> np.ndarray:
        """From (series, length) or (series, channels, length), to (series, features). NaN for a series with a gap."""
        channels = math.prod(series.shape[1:-1])

        def some(rows: np.ndarray) -> np.ndarray:
            rows, gaps = without_gaps(rows.reshape(len(rows), channels, -1), normalize)
            out = self._features(rows.reshape(-1, rows.shape[-1])).reshape(len(rows), -1)
            out = out if out.shape[1] > 1 else np.pad(out, [(0, 0), (0, 1)])  # a column would pass for a mistake
            out[gaps] = np.nan
            return out

        return each_row(some, series.reshape(len(series), -1), 96)

    def _features(self, rows: np.ndarray) -> np.ndarray:
        return rows

    def from_euclidean(self, distances: np.ndarray, size: int) -> np.ndarray:
        """size: the values in a series."""
        return distances

    def to_euclidean(self, distance: float, size: int) -> float:
        return distance

    def marks(self, features: np.ndarray, channels: int) -> np.ndarray:
        """For a metric that is not searchable: a number for each series, which `combine` is given."""
        raise NotImplementedError

    def combine(self, distances: np.ndarray, own: np.ndarray, other: np.ndarray) -> np.ndarray:
        raise NotImplementedError


@dataclass(frozen=True)
class Correlation(Derived):
    """1 - r, for Pearson's r, or its mean over the channels. It is the same whether or not series are normalised.

    beta: take Golay's form instead, ((1 - r) / (1 + r)) ** beta.
    """

    beta: float | None = None

    def __post_init__(self) -> None:
        if self.beta is not None:
            as_number(self.beta, "beta", 0.01, 10)

    def features(self, series: np.ndarray, normalize: bool) -> np.ndarray:
        return super().features(series, True)

    def from_euclidean(self, distances: np.ndarray, size: int) -> np.ndarray:
        plain = np.minimum(np.square(distances) / (2 * size), 2)
        with np.errstate(divide="ignore", under="ignore", over="ignore"):
            return np.where(
                np.isinf(distances), np.inf, plain if self.beta is None else (plain / (2 - plain)) ** self.beta
            )

    def to_euclidean(self, distance: float, size: int) -> float:
        if self.beta is not None:
            with np.errstate(divide="ignore", under="ignore", over="ignore"):
                distance = 2 / (1 + np.float64(distance) ** (-1 / self.beta))
        return math.sqrt(2 * size * (distance + 1e-14))  # however the caller's own 1 - r was rounded


@dataclass(frozen=True)
class Slopes(Derived):
    """The short time series distance: Euclidean distance between the slopes from each sample to the next.

    times: of the samples, if they are uneven; the same for all series.
    """

    times: Sequence[float] | None = None

    def __post_init__(self) -> None:
        if self.times is not None:
            times = as_numbers(self.times, "times").astype(float)
            if times.ndim != 1 or not (np.isfinite(times).all() and (np.diff(times) > 0).all()):
                raise InputError("times must be a flat sequence of numbers that rise")
            object.__setattr__(self, "times", tuple(times.tolist()))

    def _features(self, rows: np.ndarray) -> np.ndarray:
        if rows.shape[1] < 2 or (self.times is not None and len(self.times) != rows.shape[1]):
            raise InputError(f"the series have length {rows.shape[1]:,}; Slopes needs 2 or more, and a time for each")
        return np.diff(rows) if self.times is None else np.diff(rows) / np.diff(self.times)


@dataclass(frozen=True)
class Periodic(Derived):
    """Euclidean distance between Fourier magnitudes, of which each series keeps its `count` strongest.

    It ignores phase and the mean, so a series is 0 from its own rotations.
    """

    count: int = 8

    def __post_init__(self) -> None:
        as_count(self.count, "count", 1)

    def _features(self, rows: np.ndarray) -> np.ndarray:
        squares = np.pad(np.square(fourier(rows - rows[:, :1])[:, 1:]), [(0, 0), (0, 1 + (rows.shape[1] == 1))])
        magnitudes = np.sqrt(squares[:, :-1:2] + squares[:, 1::2])
        if self.count < magnitudes.shape[1]:
            # All that tie for the last place are kept, or rounding would choose among them.
            magnitudes *= magnitudes >= np.partition(magnitudes, -self.count)[:, [-self.count]] * (1 - 1e-9)
        return magnitudes


@dataclass(frozen=True)
class Autocorrelation(Derived):
    """Euclidean distance between the autocorrelations at lags from 1 to `lags`. Those of a flat series are 0.

    lags: by default a quarter of the length, and at most 100.
    """

    lags: int | None = None

    def __post_init__(self) -> None:
        as_count(1 if self.lags is None else self.lags, "lags", 1)

    def _features(self, rows: np.ndarray) -> np.ndarray:
        lags = self.lags or min(max(rows.shape[1] // 4, 1), _USUAL_LAGS)
        if lags >= rows.shape[1]:
            raise InputError(f"{lags:,} lag(s) need longer series than these, of length {rows.shape[1]:,}")
        return autocorrelations(standardized(rows), lags)


@dataclass(frozen=True)
class ComplexityInvariant(Derived):
    """Euclidean distance times the larger complexity over the smaller; that is the norm of the first differences.

    A flat series is therefore inf from any that is not.
    """

    searchable = False

    def marks(self, features: np.ndarray, channels: int) -> np.ndarray:
        steps = np.diff(features.reshape(len(features), channels, -1))
        peaks = np.maximum(abs(steps).max(axis=(1, 2), initial=0, keepdims=True), 1e-300)
        return np.sqrt(np.square(steps / peaks).sum(axis=(1, 2))) * peaks.ravel()

    def combine(self, distances: np.ndarray, own: np.ndarray, other: np.ndarray) -> np.ndarray:
        return distances * np.where(own == other, 1, np.maximum(own, other) / np.minimum(own, other))


@dataclass(frozen=True)
class Burst(Derived):
    """1 less the overlap of the two series' bursts: the time that both are in one, over the time that either is.

    It is 0 if neither has any. The arguments are those of `gpusim.measures.bursts`, in samples.
    """

    window: int | None = None
    deviations: float = 2.0

    searchable = False

    def __post_init__(self) -> None:
        check_bursts(self.window, self.deviations)

    def _features(self, rows: np.ndarray) -> np.ndarray:
        if (self.window or 0) >= rows.shape[1]:
            raise InputError(f"the window of {self.window:,} must be shorter than the series, of {rows.shape[1]:,}")
        return np.sign(burst_heights(rows, self.window, self.deviations))

    def marks(self, features: np.ndarray, channels: int) -> np.ndarray:
        return features.sum(axis=1)

    def combine(self, distances: np.ndarray, own: np.ndarray, other: np.ndarray) -> Any:
        in_one = np.rint(np.square(distances))
        return 2 * in_one / np.maximum(own + other + in_one, 1)
