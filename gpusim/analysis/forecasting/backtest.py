"""Comparing forecasters on the past."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ...errors import InputError, warn
from ...features.batch import as_recordings, of_one_length
from ...inputs import as_count
from ...runtime.tiles import require_memory
from ...series.clock import Length, as_samples
from ..describing.tables import shared_clock
from .forecasters import Forecaster

if TYPE_CHECKING:
    import pandas as pd

Method = Callable[[Any, int], Any]


@dataclass(frozen=True, eq=False, repr=False)
class Backtest:
    """Made by `backtest`. Arrays are shaped (origins, ..., horizon)."""

    scores: "pd.DataFrame"  # for each forecaster, best first: mae, rmse, relative_mae, missing and seconds
    origins: np.ndarray  # the position of each forecast's first sample
    actual: np.ndarray
    forecasts: dict[str, np.ndarray]

    def __repr__(self) -> str:
        return f"Back-test from {len(self.origins):,} origins, {self.actual.shape[-1]:,} samples ahead\n{self.scores}"


def backtest(
    x: Any, forecasters: Mapping[str, Method] | Sequence[Method], horizon: Length, origins: int = 10,
    step: Length | None = None,
) -> Backtest:  # fmt: skip
    """Forecast from each of the last few origins in x, and score that against what came.

    forecasters: by name, or a list. Any function of (past, horizon) will do. It is given its own copy of the samples
        before the origin, as an array shaped like x, and returns `horizon` samples for each series.
    step: between origins; by default the horizon.
    `relative_mae` is the error over that of repeating the last known value. All are scored on the same samples: those
    that are known and that every forecaster gave. `missing` counts the known ones that it did not.
    """
    import pandas as pd

    values, clock = of_one_length(as_recordings(x), "x", "a back-test"), shared_clock(x)
    horizon, count = as_samples(horizon, clock, "horizon", 1), as_count(origins, "origins", 1)
    step = horizon if step is None else as_samples(step, clock, "step", 1)
    if (first := values.shape[-1] - horizon - step * (count - 1)) < 2:
        raise InputError(
            f"x has {values.shape[-1]:,} samples, too few for {count:,} origins; use fewer, or a shorter horizon"
        )
    methods = _by_name(forecasters)
    require_memory(32 * values.size // values.shape[-1] * (values.shape[-1] + count * horizon * (len(methods) + 1)))
    starts, values = first + step * np.arange(count), np.where(np.isfinite(values), values, np.nan).astype(float)

    def forecast(name: str, start: int) -> np.ndarray:
        past, method = values[..., :start].copy(), methods[name]  # a view would lead to the future
        found = method.by_clock(past, horizon, clock) if isinstance(method, Forecaster) else method(past, horizon)
        found, shape = np.asarray(found, float), (*values.shape[:-1], horizon)
        if found.squeeze().shape != np.empty(shape).squeeze().shape:
            raise InputError(f"the forecaster {name!r} gave shape {found.shape}, but {shape} was asked for")
        return found.reshape(shape)

    forecasts, seconds = {}, {}
    for name in methods:
        started = time.perf_counter()
        forecasts[name] = np.array([forecast(name, start) for start in starts.tolist()])
        seconds[name] = time.perf_counter() - started

    actual = np.array([values[..., start : start + horizon] for start in starts])
    latest = np.maximum.accumulate(np.arange(values.shape[-1]) * ~np.isnan(values), axis=-1)[..., starts - 1]
    repeated = np.moveaxis(np.take_along_axis(values, latest, -1), -1, 0)[..., None]
    scored = np.isfinite([actual - repeated, *forecasts.values()]).all(axis=0)
    if not scored.any():
        warn("no sample is known and was forecast by all, so there are no scores; see the column `missing`")
    errors = pd.DataFrame({name: (found - actual)[scored] for name, found in forecasts.items()})
    peaks = errors.abs().max().clip(1e-300)
    scores = pd.DataFrame({"mae": errors.abs().mean(), "rmse": (errors / peaks).pow(2).mean() ** 0.5 * peaks})
    scores["relative_mae"] = scores["mae"] / pd.Series(abs(actual - repeated)[scored]).mean()
    scores["missing"] = [np.count_nonzero(np.isfinite(actual) & ~np.isfinite(found)) for found in forecasts.values()]
    scores["seconds"] = pd.Series(seconds)
    return Backtest(scores.rename_axis("forecaster").sort_values("mae", kind="stable"), starts, actual, forecasts)


def _by_name(forecasters: Any) -> dict[str, Method]:
    if not isinstance(forecasters, Mapping):
        listed = list(forecasters) if isinstance(forecasters, Sequence) else [forecasters]
        names = [getattr(one, "__name__", type(one).__name__) for one in listed]
        names = [
            f"{name} {names[: n + 1].count(name)}" if names.count(name) > 1 else name for n, name in enumerate(names)
        ]
        forecasters = dict(zip(names, listed, strict=True))
    if not forecasters or not all(callable(one) and not isinstance(one, type) for one in forecasters.values()):
        raise InputError("forecasters must be one or more functions of (past, horizon), such as SeasonalMean(48)")
    return dict(forecasters)
