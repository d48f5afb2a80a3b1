"""k-means on series or their codes, and level by level on their wavelets."""

import math
import time
from dataclasses import KW_ONLY
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.base import clone

from ...errors import InputError
from ...features.representation import Representation, parameters
from ...features.transforms import wavelet_transform
from ...inputs import as_count
from ...runtime.deadline import within
from .base import Predicting, k_means, prepared


class Averaging(Predicting):
    """It clusters a point for each series. `cluster_centers_` are the mean series of the clusters."""

    normalize: bool
    centres_: np.ndarray  # among the points

    def _points(self, series: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _keep(self, series: np.ndarray, order: np.ndarray, positions: np.ndarray) -> None:
        values, labels = prepared(series, self.normalize), self.labels_[positions]
        self.centres_ = self.centres_[order]
        self.cluster_centers_ = np.array([values[labels == label].mean(axis=0) for label in range(len(order))])

    def _nearest(self, series: np.ndarray) -> np.ndarray:
        if series.shape[1:] != self.cluster_centers_.shape[1:]:
            raise InputError(f"X has shape {series.shape}, but each series must be {self.cluster_centers_.shape[1:]}")
        points = self._points(prepared(series, self.normalize)).reshape(len(series), -1)
        return cdist(points, self.centres_, "sqeuclidean").argmin(axis=1)


@parameters
class KMeans(Averaging):
    """k-means on series, or on the codes of any representation.

    representation: such as gpusim.representations.PAA(8). A copy is fitted, after any normalising.
    n_init, random_state: as in scikit-learn, but seeded by default.
    """

    n_clusters: int = 8
    _: KW_ONLY
    representation: Representation | None = None
    normalize: bool = True
    n_init: int = 10
    random_state: Any = 0

    def _cluster(self, series: np.ndarray) -> np.ndarray:
        if not (self.representation is None or isinstance(self.representation, Representation)):
            raise InputError(f"representation must be one of gpusim.representations, not {self.representation!r}")
        values = prepared(series, self.normalize)
        self.representation_ = self.representation and clone(self.representation).fit(values)
        found = k_means(self._points(values), self.n_clusters, n_init=self.n_init, random_state=self.random_state)
        self.centres_, self.inertia_ = found.cluster_centers_, found.inertia_
        return found.labels_

    def _points(self, series: np.ndarray) -> np.ndarray:
        own = self.representation_
        return series if own is None else own.coordinates(own.transform(series))


@parameters
class WaveletKMeans(Averaging):
    """Anytime k-means (Vlachos et al.): cluster the coarsest Haar level, and carry the centres to each finer one.

    It stops once no series moves. `history_` maps the coefficients of each level to how many series moved there.
    time_budget: seconds, or a duration, after which it starts no further level.
    """

    n_clusters: int = 8
    _: KW_ONLY
    normalize: bool = True
    time_budget: float | str | None = None
    n_init: int = 10
    random_state: Any = 0

    def _cluster(self, series: np.ndarray) -> np.ndarray:
        with within(self.time_budget) as deadline:
            coefficients = _haar(prepared(series, self.normalize))
        # The first level is the coarsest with room for the clusters; with fewer numbers they would lie on a line.
        self.size_ = min(2 ** max(math.ceil(math.log2(self.n_clusters)), 2), coefficients.shape[1])
        options = {"n_init": as_count(self.n_init, "n_init", 1), "random_state": self.random_state}
        found = k_means(coefficients[:, : self.size_], self.n_clusters, **options)
        self.history_ = {self.size_: len(series)}
        while self.size_ < coefficients.shape[1] and self.history_[self.size_] and time.monotonic() < deadline.at:
            self.size_, before = 2 * self.size_, found.labels_
            points = coefficients[:, : self.size_].reshape(len(series), -1)
            start = np.pad(found.cluster_centers_, [(0, 0), (0, points.shape[1] // 2)])
            found = k_means(points, self.n_clusters, init=start, n_init=1)
            self.history_[self.size_] = int(np.count_nonzero(found.labels_ != before))
        self.centres_ = found.cluster_centers_
        return found.labels_

    def _points(self, series: np.ndarray) -> np.ndarray:
        return _haar(series)[:, : self.size_]


def _haar(series: np.ndarray) -> np.ndarray:
    """Shaped (series, coefficients, channels)."""
    stack = series.reshape(len(series), -1, series.shape[-1])
    return wavelet_transform(stack, "haar", (series.shape[-1] - 1).bit_length()).swapaxes(1, 2)
