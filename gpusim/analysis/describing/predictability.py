"""How well a series can be foretold from its past, for one series or for each of many."""

from typing import Any, NamedTuple

import numpy as np

from ...errors import InputError
from ...features.batch import as_recordings, each_row, standardized
from ...inputs import as_count
from .entropy import parsed, rate_of

_MOST_LAGS = 1024


class Kaboudan(NamedTuple):
    score: Any
    p_value: Any


def fano_limit(x: Any, *, symbols: int | None = None) -> Any:
    """The largest share of the symbols that any predictor can get right, by Fano's inequality and `entropy_rate`."""
    return fano_of(parsed(x, symbols))


def fano_of(parsing: np.ndarray) -> Any:
    from scipy.special import entr

    nats, kinds = rate_of(parsing) * np.log(2), parsing[3]
    low, high, others = 1 / kinds, np.ones_like(nats), np.log(np.maximum(kinds - 1, 1))
    for _ in range(44):  # between these ends, the entropy only falls
        middle = (low + high) / 2
        above = entr(middle) + entr(1 - middle) + (1 - middle) * others > nats
        low, high = np.where(above, middle, low), np.where(above, high, middle)
    return (low + high) / 2


def lag_r2(x: Any, lags: int = 8) -> Any:
    """The adjusted R² of regressing each sample on so many before it. Windows with a gap are left out.

    NaN for a flat series, or one with fewer than 2 (lags + 1) windows.
    """
    return 1 - lag_errors(x, lags, 0, 0)[..., 0][()]


def kaboudan(x: Any, lags: int = 8, shuffles: int = 99, *, seed: int = 0) -> Kaboudan:
    """1 less the error of the regression of `lag_r2` over its mean error after shuffling the series, and a p-value.

    The p-value is the share of shuffles that are foretold as well, counting the series itself as one.
    """
    return kaboudan_of(lag_errors(x, lags, as_count(shuffles, "shuffles", 1), as_count(seed, "seed", 0)))


def kaboudan_of(errors: np.ndarray) -> Kaboudan:
    own, shuffled = errors[..., 0], errors[..., 1:]
    counted = np.isfinite(shuffled).sum(axis=-1)  # a shuffle may leave its windows flat
    usual = np.nansum(shuffled, axis=-1) / np.maximum(counted, 1)
    score = 1 - own / np.where(usual > 0, usual, np.nan)
    return Kaboudan(score, (1 + (shuffled <= errors[..., :1]).sum(axis=-1)) / (1 + counted) + 0 * score)


def lag_errors(x: Any, lags: int, shuffles: int, seed: int) -> np.ndarray:
    from ...kernels.cpu import regression

    if as_count(lags, "lags", 1) > _MOST_LAGS:
        raise InputError(f"lags must be at most {_MOST_LAGS:,}, not {lags:,}")
    return each_row(
        lambda rows: regression.lag_errors(standardized(rows), lags, shuffles, seed % 2**64), as_recordings(x), 40
    )
