"""What all the clusterers share: their input, series with gaps, and the order of the clusters."""

import warnings
from functools import cache
from typing import Any, Self

import numpy as np
from sklearn import base, cluster, exceptions
from sklearn.utils.validation import check_is_fitted
from threadpoolctl import ThreadpoolController

from ...errors import InputError, warn
from ...features.batch import each_row, without_gaps
from ...inputs import as_count
from ...kernels.layout import Array
from ...kernels.ragged import Ragged
from ...runtime.arrays import require_series_in_rows
from ...runtime.blas import one_blas_thread
from ...runtime.settings import current
from ...runtime.tiles import require_memory
from ..checked import checked

_WORTH_THREADS = 2**16  # values
_SMALLEST = 1e-70  # so that their energies can be squared too


class Clusterer(base.ClusterMixin, base.BaseEstimator):
    """`labels_` numbers the clusters from the largest. A series with a gap gets -1, and is otherwise left out."""

    n_clusters: Any

    def fit(self, X: Any, y: Any = None) -> Self:
        series, whole = self._whole(X, reset=True)
        if not whole.all():
            warn(f"{np.count_nonzero(~whole):,} of {len(whole):,} series have gaps, and are left out with the label -1")
        wanted = getattr(self, "n_clusters", None)
        if len(series) < (least := 1 if wanted is None else as_count(wanted, "n_clusters", 1)):
            raise InputError(f"{least:,} cluster(s) need as many series without gaps, but n_samples={len(series):,}")
        labels = self._cluster(series)
        found, firsts, sizes = np.unique(labels, return_index=True, return_counts=True)
        order, ranks = found[np.lexsort([firsts, -sizes])], np.empty(found[-1] + 1, np.int64)
        ranks[order], self.n_clusters_ = np.arange(len(order)), len(order)
        if len(order) < least:
            warn(f"the series are so alike that they form only {len(order):,} of the {least:,} clusters")
        self.labels_ = _filled(ranks[labels], whole)
        self._keep(series, order, np.flatnonzero(whole))
        return self

    def _cluster(self, series: Array) -> np.ndarray:
        raise NotImplementedError

    def _keep(self, series: Array, order: np.ndarray, positions: np.ndarray) -> None:
        """order: `_cluster`'s own label for each cluster. positions: of the series in X."""

    def _whole(self, X: Any, reset: bool) -> tuple[Array, np.ndarray]:
        """The series that have no gaps, and which they are."""
        require_series_in_rows(X, "X")
        series = checked(self, X, reset, self._takes_any_length, gaps=True)
        if isinstance(series, Ragged) and not self._takes_any_length:
            raise InputError(
                "the series differ in length; for those, use k-medoids or hierarchical clustering with DTW"
            )
        whole = each_row(lambda rows: np.isfinite(rows).all(axis=1), series, 16).reshape(len(series), -1).all(axis=1)
        return series if whole.all() else series[np.flatnonzero(whole)], whole

    @property
    def _takes_any_length(self) -> bool:
        return False

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = tags.input_tags.allow_nan = True
        return tags


class Predicting(Clusterer):
    def predict(self, X: Any) -> np.ndarray:
        """The cluster with the nearest centre, for each series."""
        check_is_fitted(self)
        series, whole = self._whole(X, reset=False)
        return _filled(self._nearest(series) if len(series) else np.empty(0, np.int64), whole)

    def _nearest(self, series: Array) -> np.ndarray:
        raise NotImplementedError


def _filled(labels: np.ndarray, whole: np.ndarray) -> np.ndarray:
    out = np.full(len(whole), -1)
    out[whole] = labels
    return out


def prepared(series: np.ndarray, normalize: bool) -> np.ndarray:
    require_memory(32 * series.size, "pass fewer series")
    values = without_gaps(np.ascontiguousarray(series, float), bool(normalize))[0]
    if not normalize and 0 < abs(values).max() < _SMALLEST:
        raise InputError(f"the values are too small to square; scale them to above {_SMALLEST:g}, or normalise")
    return values


def k_means(points: np.ndarray, count: int, **options: Any) -> Any:
    """scikit-learn's, fitted."""
    threads = current().threads if points.size > _WORTH_THREADS else 1
    with warnings.catch_warnings(), _openmp().limit(limits=threads), one_blas_thread():
        warnings.simplefilter("ignore", exceptions.ConvergenceWarning)  # of too few clusters, which `fit` reports
        return cluster.KMeans(count, **options).fit(points.reshape(len(points), -1))


@cache
def _openmp() -> Any:
    return ThreadpoolController().select(user_api="openmp")
