"""Grouping series by the process that made them (Maharaj)."""

from dataclasses import KW_ONLY

import numpy as np
from scipy import stats
from scipy.spatial.distance import squareform

from ...errors import InputError
from ...features.batch import each_row, in_tiles, standardized
from ...features.representation import parameters
from ...features.transforms import autocorrelations
from ...inputs import as_count, as_number
from ...kernels.layout import Array
from ...kernels.ragged import Ragged
from ...runtime.tiles import require_memory
from .base import Clusterer
from .distances import cut, linked

_MOST_CHOSEN, _MOST_ORDER = 10, 64


@parameters
class AutoregressiveClustering(Clusterer):
    """Groups independent series whose autoregression coefficients a chi-squared test cannot tell apart.

    significance: the chance of splitting series that all come from one process. It is shared among all the pairs.
    order: by default, the largest that the Bayesian information criterion gives any series, up to 10.
    Series may differ in length. `order_`, `coefficients_`, `p_values_` and `linkage_` are for those without gaps.
    """

    significance: float = 0.05
    _: KW_ONLY
    order: int | None = None

    @property
    def _takes_any_length(self) -> bool:
        return True

    def _cluster(self, series: Array) -> np.ndarray:
        level, count = as_number(self.significance, "significance", 1e-300, 1), len(series)
        lengths = series.lengths if isinstance(series, Ragged) else np.full(count, series.shape[-1])
        most = min(_MOST_CHOSEN, lengths.min() // 8) if self.order is None else as_count(self.order, "order", 1)
        if len(series.shape) > 2:
            raise InputError(f"autoregressive clustering takes series of one channel, but these have {series.shape[1]}")
        if not 0 < most <= min(lengths.min() // 8, _MOST_ORDER):
            raise InputError(
                f"an autoregression needs 8 or more samples for each lag, and has at most {_MOST_ORDER} lags"
            )
        require_memory(32 * count**2 + 24 * count * most**2, "cluster a sample of the series")
        correlations = each_row(lambda rows: autocorrelations(standardized(rows), most), series)

        orders = np.arange(1, most + 1)
        if self.order is None:
            noises = np.array([_fit(correlations[:, :order])[1] for order in orders]).T
            most = orders[(lengths[:, None] * np.log(noises) + orders * np.log(lengths)[:, None]).argmin(axis=1)].max()
        self.coefficients_, noises, matrices = _fit(correlations[:, :most])
        self.order_, covariances = int(most), np.linalg.inv(matrices) * (noises / lengths)[:, None, None]
        first, second = np.triu_indices(count, 1)

        def statistics(part: slice) -> np.ndarray:
            apart = self.coefficients_[first[part]] - self.coefficients_[second[part]]
            joint = covariances[first[part]] + covariances[second[part]]
            return np.vecdot(apart, np.linalg.solve(joint, apart[..., None])[..., 0])

        found = in_tiles(statistics, len(first), 32 * most * (most + 2))
        self.p_values_, self.linkage_ = (
            squareform(stats.chi2.sf(found, most)) + np.eye(count),
            linked(found, "complete"),
        )
        return cut(self.linkage_, None, stats.chi2.isf(level / max(len(found), 1), most))


def _fit(correlations: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """By Yule and Walker's equations: the coefficients, the share of the variance that is noise, and their matrix."""
    lags = np.arange(correlations.shape[1])
    matrices = np.pad(correlations, [(0, 0), (1, 0)], constant_values=1)[:, abs(lags - lags[:, None])]
    coefficients = np.linalg.solve(matrices, correlations[..., None])[..., 0]
    return coefficients, np.maximum(1 - np.vecdot(coefficients, correlations), 1e-12), matrices
