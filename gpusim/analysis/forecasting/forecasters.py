"""Forecasters. Each is called with the past of one series or of many, and how many samples to foretell."""

import warnings
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...errors import InputError
from ...features.batch import as_recordings, each_row, of_one_length, standardized
from ...features.periods import phase_means
from ...features.symbols import as_symbol_count, count_symbols, parsing_bytes, to_parse
from ...inputs import as_count
from ...io.libraries import extra
from ...metrics.metric import EUCLIDEAN, Metric
from ...profile.find import find
from ...runtime.devices import Device
from ...runtime.tiles import require_memory
from ...series.clock import Clock, Length, as_samples
from ..describing.rhythm import significant_periods
from ..describing.tables import require_length, shared_clock


class Forecaster:
    def __call__(self, past: Any, horizon: Length) -> np.ndarray:
        """Shaped like `past`, with `horizon` samples. NaN where gaps leave nothing to go by."""
        values = of_one_length(as_recordings(past, "past"), "past", "a forecast")
        return self.by_clock(values, horizon, shared_clock(past, "past"))

    def by_clock(self, values: np.ndarray, horizon: Length, clock: Clock | None) -> np.ndarray:
        horizon, count = as_samples(horizon, clock, "horizon", 1), values.size // values.shape[-1]
        require_memory(32 * (values.size + count * horizon))
        rows = np.array(values.reshape(count, -1), float)
        rows[np.isinf(rows)] = np.nan
        return self._forecast(rows, horizon, clock).reshape(*values.shape[:-1], horizon)

    def _forecast(self, rows: np.ndarray, horizon: int, clock: Clock | None) -> np.ndarray:
        raise NotImplementedError


@dataclass(frozen=True)
class Analog(Forecaster):
    """The median of what followed the k past windows that are nearest to the latest one, as `find` gives them.

    normalize: match shapes, and bring what followed to the level and size of the latest window.
    Of many series, each takes its analogs from the pasts of all.
    """

    window: Length
    k: int = 5
    metric: Metric = EUCLIDEAN
    _: KW_ONLY
    normalize: bool = True
    device: Device = "auto"

    def _forecast(self, rows: np.ndarray, horizon: int, clock: Clock | None) -> np.ndarray:
        window = as_samples(self.window, clock, "window", 3 if self.normalize else 1)
        require_length(rows, window + horizon, "this window and horizon")
        # An analog's sequel must lie in the past too.
        pasts, latest = list(rows[:, :-horizon]), rows[:, -window:]
        _, starts, sources = find(latest, pasts, self.k, self.metric, normalize=self.normalize, device=self.device)
        found = sliding_window_view(rows, window + horizon, axis=1)[sources, starts]
        analogs, sequels = np.split(np.where(starts[..., None] < 0, np.nan, found), [window], axis=2)
        if self.normalize:
            (level, size), (own_level, own_size) = _level_and_size(analogs), _level_and_size(latest[:, None])
            sequels = own_level + (sequels - level) * np.divide(own_size, size, out=np.ones(size.shape), where=size > 0)
        return np.ma.median(np.ma.masked_invalid(sequels), axis=1).filled(np.nan)


def _level_and_size(windows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    moved = windows - windows[..., :1]  # so that a flat one has no size at all
    peaks = np.maximum(abs(moved).max(axis=-1, keepdims=True), 1e-300)
    return windows[..., :1] + moved.mean(axis=-1, keepdims=True), (moved / peaks).std(axis=-1, keepdims=True) * peaks


@dataclass(frozen=True)
class SeasonalMean(Forecaster):
    """The mean of the samples at the same place in earlier cycles.

    period: by default each series' longest from `gpusim.measures.periods`, or 1 if it has none.
    cycles: take only so many of the latest. With 1, it repeats the last cycle.
    """

    period: Length | None = None
    cycles: int | None = None

    def _forecast(self, rows: np.ndarray, horizon: int, clock: Clock | None) -> np.ndarray:
        cycles = rows.shape[1] if self.cycles is None else as_count(self.cycles, "cycles", 1)
        if self.period is None:
            periods = np.nan_to_num(significant_periods(rows)[:, 0], nan=1).max(axis=1).astype(int)
        else:
            periods = np.full(len(rows), as_samples(self.period, clock, "period", 1))
        require_length(rows, periods.max(), "this period")
        out = np.empty((len(rows), horizon))
        for period in np.unique(periods).tolist():
            recent = rows[periods == period, -cycles * period :]
            out[periods == period] = phase_means(recent, period)[0][:, (recent.shape[1] + np.arange(horizon)) % period]
        return out


class _OnSymbols(Forecaster):
    """It foretells symbols one after the other, and gives the mean past value of each."""

    symbols: int | None

    def _forecast(self, rows: np.ndarray, horizon: int, clock: Clock | None) -> np.ndarray:
        def of_rows(rows: np.ndarray) -> np.ndarray:
            symbols, alphabet = to_parse(rows, as_symbol_count(self.symbols), 8)
            counts = np.maximum(count_symbols(symbols, alphabet), 1)
            means = np.pad(count_symbols(symbols, alphabet, rows) / counts, [(0, 0), (0, 1)], constant_values=np.nan)
            return np.take_along_axis(means, self._continue(symbols, alphabet, horizon), 1)

        return each_row(of_rows, rows, parsing_bytes(self.symbols))

    def _continue(self, symbols: np.ndarray, alphabet: int, horizon: int) -> np.ndarray:
        raise NotImplementedError


@dataclass(frozen=True)
class Markov(_OnSymbols):
    """The symbol that most often followed the latest `order` ones, or as many of them as have occurred before.

    symbols: as in `gpusim.measures.lempel_ziv`, but 8 bins by default.
    """

    order: int = 2
    symbols: int | None = None

    def _continue(self, symbols: np.ndarray, alphabet: int, horizon: int) -> np.ndarray:
        order, out = min(as_count(self.order, "order", 0), symbols.shape[1]), []
        matched, known = np.zeros(symbols.shape, np.int32), symbols >= 0  # how many symbols before each are the latest

        def add(latest: np.ndarray) -> None:
            matched[:, 1:] = np.minimum(matched[:, :-1] + 1, order) * ((symbols == latest[:, None]) & known)[:, :-1]

        for latest in symbols.T[symbols.shape[1] - order :]:
            add(latest)
        for _ in range(horizon):
            votes = count_symbols(symbols, alphabet, matched == (matched * known).max(axis=1, keepdims=True))
            out.append(np.where(votes.any(axis=1), votes.argmax(axis=1), -1))
            add(out[-1])
        return np.column_stack(out)


@dataclass(frozen=True)
class LempelZiv(_OnSymbols):
    """As `Markov`, with as long a memory as the phrases of the past's 1978 parsing support."""

    symbols: int | None = None

    def _continue(self, symbols: np.ndarray, alphabet: int, horizon: int) -> np.ndarray:
        from ...kernels.cpu.symbols import continue_phrases

        return continue_phrases(symbols, alphabet, horizon)


@dataclass(frozen=True)
class Lagged(Forecaster):
    """A scikit-learn regressor that learns each sample from the window before it, and is fed its own forecasts.

    regressor: by default a ridge regression. A copy is fitted at each call, to the standardised past.
    Many series share one fit. Windows with a gap are left out.
    """

    window: Length
    regressor: Any = None

    def _forecast(self, rows: np.ndarray, horizon: int, clock: Clock | None) -> np.ndarray:
        from sklearn import base, linear_model

        window = as_samples(self.window, clock, "window", 1)
        require_length(rows, window + 1, "this window")
        require_memory(32 * rows.size * window, "use a shorter window")
        out, ready = np.full((len(rows), horizon), np.nan), np.isfinite(rows[:, -window:]).all(axis=1)
        scaled, level, size = _scaled(rows)
        examples = sliding_window_view(scaled, window + 1, axis=1).reshape(-1, window + 1)
        if len(examples := examples[np.isfinite(examples).all(axis=1)]):
            model = linear_model.Ridge() if self.regressor is None else base.clone(self.regressor)
            model.fit(examples[:, :-1], examples[:, -1])
            path = np.pad(np.nan_to_num(scaled[:, -window:]), [(0, 0), (0, horizon)])
            for step in range(horizon):
                path[:, window + step] = np.ravel(model.predict(path[:, step : step + window]))
            out[ready] = (level + size * path[:, window:])[ready]
        return out


@dataclass(frozen=True)
class ARIMA(Forecaster):
    """statsmodels' ARIMA, fitted to each standardised series on its own. It needs the extra `arima`."""

    order: tuple[int, int, int] = (2, 1, 2)
    seasonal_order: tuple[int, int, int, int] = (0, 0, 0, 0)

    def _forecast(self, rows: np.ndarray, horizon: int, clock: Clock | None) -> np.ndarray:
        model, out = extra("statsmodels.tsa.arima.model", "arima", "ARIMA").ARIMA, np.full((len(rows), horizon), np.nan)
        rows, level, size = _scaled(rows)  # its optimiser stops early on small values
        for number in np.flatnonzero(np.isfinite(rows).any(axis=1)):
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # of its starting values; the back-test shows how good the fit is
                try:
                    out[number] = model(rows[number], None, self.order, self.seasonal_order).fit().forecast(horizon)
                except (ValueError, IndexError, TypeError) as error:
                    raise InputError(f"{self} cannot be fitted to {rows.shape[1]:,} samples: {error}") from None
        return level + size * out


def _scaled(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Standardised, with the level and the size that undo it."""
    scaled = standardized(rows)
    (low, own_low), (high, own_high) = (
        [end.reduce(one, 1, keepdims=True) for one in (rows, scaled)] for end in (np.fmin, np.fmax)
    )
    size = (high - low) / np.where(own_high > own_low, own_high - own_low, 1)
    return scaled, low - size * own_low, size
