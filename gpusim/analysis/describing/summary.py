"""All the measures of a series in one row."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ...features.batch import each_row
from ...features.bursts import burst_heights
from .dependence import KINDS, correlations
from .entropy import entropy, parsed, permutation_entropy, rate_of
from .predictability import fano_of, kaboudan_of, lag_errors
from .rhythm import significant_periods
from .tables import as_described, durations, table_of

if TYPE_CHECKING:
    import pandas as pd

_LAGS, _SHUFFLES = 8, 99
_MOST_SHUFFLED = 2**18  # samples


def describe(x: Any) -> "pd.DataFrame":
    """A row for each series and channel, from the functions of `gpusim.measures` with their defaults.

    x: one series, a recording, a table with time down its rows, or many series, which may differ in length.
    The columns are samples, gaps, periods (all of them), period (the shortest), period_strength, period_p, bursts
    (how many), lempel_ziv, entropy, permutation_entropy, entropy_rate, fano_limit, lag_r2, kaboudan, kaboudan_p, and
    the correlations at lag 1: linear, monotone and maximal. With a known rate, duration is that of the period.
    What a short or flat series does not have is NaN. Kaboudan's test takes at most the first 262,144 known samples.
    """
    values, clock = as_described(x)
    samples, gaps, bursts = each_row(_counts, values, 128).reshape(-1, 3).T
    found, parsing = significant_periods(values), parsed(values, None).reshape(4, -1)
    test = kaboudan_of(each_row(_shuffled_errors, values, 48).reshape(len(samples), -1))
    by_lag = each_row(lambda rows: correlations(rows, rows, [1]), values, 96).reshape(-1, 3)
    lists = np.fromiter(([int(lag) for lag in row if lag > 0] for row in found[:, 0].tolist()), object)
    columns = {"samples": samples, "gaps": gaps, "periods": lists, "period": found[:, 0, 0]}
    columns |= durations(found[:, 0, 0], clock) | {
        "period_strength": found[:, 1, 0],
        "period_p": found[:, 2, 0],
        "bursts": bursts,
        "lempel_ziv": parsing[0],
        "entropy": entropy(values).ravel(),
        "permutation_entropy": permutation_entropy(values).ravel(),
        "entropy_rate": rate_of(parsing),
        "fano_limit": fano_of(parsing),
        "lag_r2": 1 - lag_errors(values, _LAGS, 0, 0).ravel(),
        "kaboudan": test.score,
        "kaboudan_p": test.p_value,
    }
    return table_of(x, values, np.arange(len(samples)), columns | dict(zip(KINDS, by_lag.T, strict=True)))


def _counts(rows: np.ndarray) -> np.ndarray:
    starts = np.diff(np.sign(burst_heights(rows, None, 2.0)), prepend=0) > 0
    return np.column_stack([np.full(len(rows), rows.shape[1]), (~np.isfinite(rows)).sum(axis=1), starts.sum(axis=1)])


def _shuffled_errors(rows: np.ndarray) -> np.ndarray:
    if rows.shape[1] > _MOST_SHUFFLED:  # a tile then holds one series
        rows = rows[:, : np.searchsorted(np.cumsum(np.isfinite(rows).all(axis=0)), _MOST_SHUFFLED) + 1]
    return lag_errors(rows if rows.shape[1] > 1 else rows.repeat(2, axis=1), _LAGS, _SHUFFLES, 0)
