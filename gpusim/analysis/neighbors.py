"""Nearest-neighbour estimators. An index finds the neighbours, and scikit-learn does the voting."""

import math
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn import base, neighbors
from sklearn.utils import validation

from ..errors import InputError
from ..index.index import Index
from ..inputs import as_count
from ..kernels.ragged import Ragged
from ..kernels.rounding import TOLERANCE
from ..metrics.elastic import DTW, LCSS
from ..metrics.metric import EUCLIDEAN, AnyMetric, named, require_searchable
from ..runtime.arrays import as_array
from ..runtime.devices import Device
from .checked import checked

_NEIGHBORS_AT_ONCE = 2**22


class _Neighbors(base.BaseEstimator):
    n_neighbors: int
    metric: AnyMetric | str
    normalize: bool
    device: Device

    def _fit(self, X: Any) -> None:
        as_count(self.n_neighbors, "n_neighbors", 1)
        self.metric_ = named(self.metric)
        require_searchable(self.metric_)
        series = checked(self, X, reset=True)
        if isinstance(series, Ragged) and not isinstance(self.metric_, DTW | LCSS):
            raise InputError("the series of X differ in length; for those, use gpusim.DTW or gpusim.LCSS")
        self.index_ = Index(
            series if isinstance(series, Ragged) else np.array(series), self.normalize, device=self.device
        )
        self.n_samples_fit_ = len(self.index_)

    def kneighbors(self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True) -> Any:
        """Distances and positions in the training set, nearest first, and the earlier first where they tie.

        With no X, those of each training series, without itself.
        """
        validation.check_is_fitted(self)
        k = as_count(self.n_neighbors if n_neighbors is None else n_neighbors, "n_neighbors", 1)
        if k > self.n_samples_fit_ - (X is None):
            raise InputError(f"n_neighbors is {k}, which is too many for n_samples_fit = {self.n_samples_fit_}")
        if X is not None:
            distances, ids = self._nearest(checked(self, X, False, isinstance(self.metric_, DTW | LCSS)), k)
        else:
            distances, ids = self._nearest(as_array(self.index_.series(self.index_.ids), "X", True), k + 1)
            others = ids != np.arange(len(ids))[:, None]
            others[others.all(axis=1), -1] = False  # earlier copies of the series took its place
            distances, ids = distances[others].reshape(-1, k), ids[others].reshape(-1, k)
        return (distances, ids) if return_distance else ids

    def _nearest(self, queries: Any, k: int) -> tuple[np.ndarray, np.ndarray]:
        """An index returns any of tied neighbours, so ask for more until the tie at the last place has ended."""
        distances, ids = np.empty((len(queries), k)), np.empty((len(queries), k), np.int64)
        left, asked = np.arange(len(queries)), k + 1
        floor = TOLERANCE * math.sqrt(queries.size / len(queries)) * self.normalize
        while len(left):
            asked, tied = min(asked, self.n_samples_fit_), []
            for rows in np.array_split(left, min(-(-len(left) * asked // _NEIGHBORS_AT_ONCE), len(left))):
                apart, found = self.index_.search(
                    queries if len(rows) == len(queries) else queries[rows], asked, self.metric_
                )
                order = np.lexsort([found, apart])[:, :k]
                distances[rows], ids[rows] = (np.take_along_axis(one, order, 1) for one in (apart, found))
                tied.append(rows[apart[:, -1] <= apart[:, k - 1] * (1 + TOLERANCE) + floor])
            left, asked = np.concatenate(tied) if asked < self.n_samples_fit_ else left[:0], 8 * asked
        return distances, ids

    def kneighbors_graph(self, X: Any = None, n_neighbors: int | None = None, mode: str = "connectivity") -> Any:
        """A sparse matrix with a row for each series of X, and a 1 or the distance at each of its neighbours."""
        if mode not in ("connectivity", "distance"):
            raise InputError(f"mode must be 'connectivity' or 'distance', not {mode!r}")
        distances, ids = self.kneighbors(X, n_neighbors)
        values = distances.ravel() if mode == "distance" else np.ones(ids.size)
        rows = np.arange(0, ids.size + 1, ids.shape[1])
        return sparse.csr_matrix((values, ids.ravel(), rows), (len(ids), self.n_samples_fit_))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags


class _Voter(_Neighbors):
    _voting: Any

    def __init__(
        self, n_neighbors: int = 1, *, metric: AnyMetric | str = "euclidean", weights: Any = "uniform",
        normalize: bool = True, device: Device = "auto",
    ) -> None:  # fmt: skip
        self.n_neighbors, self.metric, self.weights = n_neighbors, metric, weights
        self.normalize, self.device = normalize, device

    def fit(self, X: Any, y: Any) -> Self:
        """X: (series, length), (series, channels, length), or under DTW and LCSS a list of series of any lengths."""
        self._fit(X)
        voter = self._voting(self.n_neighbors, weights=self.weights, metric="precomputed")
        self.voter_ = voter.fit(sparse.identity(self.n_samples_fit_, format="csr"), y)  # it reads only the shape
        return self

    def predict(self, X: Any) -> np.ndarray:
        graph = self._graph(X)
        return self.voter_.predict(graph)

    def _graph(self, X: Any) -> Any:
        graph = self.kneighbors_graph(X, mode="distance")
        self.voter_.set_params(n_neighbors=self.n_neighbors, weights=self.weights)
        return graph

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    @property
    def _suits_points(self) -> bool:
        """scikit-learn's checks score on points with a few features, which have no shape to normalise or to warp."""
        return not self.normalize and self.metric in (EUCLIDEAN, "euclidean")


class KNeighborsClassifier(base.ClassifierMixin, _Voter):
    """Gives a series the commonest label among its exact nearest neighbours.

    metric: any that an index takes, such as gpusim.DTW("10%"); or "euclidean" or "dtw".
    weights: "uniform", "distance" or a function, as in scikit-learn.
    normalize: compare shapes. With False, the values are compared as they are, as other libraries do.
    """

    _voting = neighbors.KNeighborsClassifier

    def fit(self, X: Any, y: Any) -> Self:
        self.classes_ = super().fit(X, y).voter_.classes_
        return self

    def predict_proba(self, X: Any) -> Any:
        graph = self._graph(X)
        return self.voter_.predict_proba(graph)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label, tags.classifier_tags.poor_score = True, not self._suits_points
        return tags


class KNeighborsRegressor(base.RegressorMixin, _Voter):
    """Gives a series the mean target of its exact nearest neighbours. See `KNeighborsClassifier`."""

    _voting = neighbors.KNeighborsRegressor

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = not self._suits_points
        return tags


class KNeighborsTransformer(base.ClassNamePrefixFeaturesOutMixin, base.TransformerMixin, _Neighbors):
    """Turns series into a sparse graph of their neighbours, for any estimator that takes metric="precomputed".

    mode: "distance", which as in scikit-learn holds one neighbour more, for the series itself; or "connectivity".
    The other arguments are those of `KNeighborsClassifier`.
    """

    def __init__(
        self, n_neighbors: int = 5, *, mode: str = "distance", metric: AnyMetric | str = "euclidean",
        normalize: bool = True, device: Device = "auto",
    ) -> None:  # fmt: skip
        self.n_neighbors, self.mode, self.metric = n_neighbors, mode, metric
        self.normalize, self.device = normalize, device

    def fit(self, X: Any, y: Any = None) -> Self:
        self._fit(X)
        self._n_features_out = self.n_samples_fit_
        return self

    def transform(self, X: Any) -> Any:
        return self.kneighbors_graph(X, self.n_neighbors + (self.mode == "distance"), self.mode)
