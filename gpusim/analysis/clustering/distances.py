"""Clusterers that need only the distances between series."""

from dataclasses import KW_ONLY
from typing import Any

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform
from sklearn.utils import check_random_state

from ...errors import InputError
from ...features.representation import parameters
from ...inputs import as_count, as_number
from ...kernels.layout import Array
from ...metrics.elastic import DTW, LCSS
from ...metrics.metric import AnyMetric, named
from ...runtime.devices import Device
from ...runtime.tiles import require_memory
from ..matrices import as_distances, require_finite
from ..pairwise import pairwise
from .base import Clusterer, Predicting

_LINKAGES = "average", "complete", "single", "weighted", "ward"


class _ByDistance(Clusterer):
    metric: AnyMetric | str
    normalize: bool
    device: Device

    @property
    def _takes_any_length(self) -> bool:
        return isinstance(named(self.metric), DTW | LCSS)

    @property
    def _precomputed(self) -> bool:
        return isinstance(self.metric, str) and self.metric == "precomputed"

    def _whole(self, X: Any, reset: bool) -> tuple[Array, np.ndarray]:
        if not self._precomputed:
            return super()._whole(X, reset)
        distances, whole = as_distances(X, square=reset)
        return distances[np.ix_(whole, whole)] if reset and not whole.all() else distances[whole], whole

    def _distances(self, series: Array) -> np.ndarray:
        require_memory(16 * len(series) ** 2, "cluster a sample of the series, or use KMeans")
        if not self._precomputed:
            series = pairwise(series, None, named(self.metric), normalize=self.normalize, device=self.device)
        return require_finite(series, self.metric)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self._precomputed
        return tags


@parameters
class KMedoids(_ByDistance, Predicting):
    """Clusters around some of the series themselves, such that no swap of one lessens the total distance, `inertia_`.

    metric: any of gpusim's, "euclidean", "dtw", or "precomputed" for a matrix from `pairwise`.
    n_init: random starts, of which the best is kept.
    `medoid_indices_` are the positions of those series, and `cluster_centers_` the series as they were given.
    """

    n_clusters: int = 8
    _: KW_ONLY
    metric: AnyMetric | str = "euclidean"
    normalize: bool = True
    n_init: int = 4
    random_state: Any = 0
    device: Device = "auto"

    def _cluster(self, series: Array) -> np.ndarray:
        from ...kernels.cpu.medoids import swap_medoids

        distances, random = np.ascontiguousarray(self._distances(series)), check_random_state(self.random_state)
        starts = [random.choice(len(series), self.n_clusters, False) for _ in range(as_count(self.n_init, "n_init", 1))]
        if self.n_clusters == 1:
            starts = [distances.sum(axis=1, dtype=float).argmin(keepdims=True)]
        for medoids in starts:
            while len(medoids) > 1 and swap_medoids(distances, medoids):
                pass
        costs = [distances[medoids].min(axis=0).sum(dtype=float) for medoids in starts]
        self.medoid_indices_, self.inertia_ = np.sort(starts[np.argmin(costs)]), float(min(costs))
        return distances[self.medoid_indices_].argmin(axis=0)

    def _keep(self, series: Array, order: np.ndarray, positions: np.ndarray) -> None:
        medoids = self.medoid_indices_[order]
        self.medoid_indices_, self.cluster_centers_ = positions[medoids], None
        if not self._precomputed:
            centres = series[medoids]
            self.cluster_centers_ = (
                centres if isinstance(centres, np.ndarray) else list(map(centres.series, range(len(order))))
            )

    def _nearest(self, series: Array) -> np.ndarray:
        order = np.argsort(self.medoid_indices_)  # so that ties fall as they did in the fit
        if not self._precomputed:
            apart = pairwise(
                series, self.cluster_centers_, named(self.metric), normalize=self.normalize, device=self.device
            )
        elif series.shape[1] == len(self.labels_):
            apart = series[:, self.medoid_indices_]
        else:
            raise InputError(
                f"X has shape {series.shape}, but needs a column for each of the {len(self.labels_):,} series"
            )
        return order[apart[:, order].argmin(axis=1)]


@parameters
class Hierarchical(_ByDistance):
    """Joins the nearest clusters again and again. `linkage_` is SciPy's record of that, for the series without gaps.

    metric: as in `KMedoids`.
    linkage: "average", "complete", "single", "weighted", or "ward", which is meant for Euclidean distance.
    distance_threshold: with n_clusters=None, join no clusters that are farther apart.
    """

    n_clusters: int | None = 2
    _: KW_ONLY
    metric: AnyMetric | str = "euclidean"
    linkage: str = "average"
    distance_threshold: float | None = None
    normalize: bool = True
    device: Device = "auto"

    def _cluster(self, series: Array) -> np.ndarray:
        if self.linkage not in _LINKAGES:
            raise InputError(f"linkage must be one of {', '.join(map(repr, _LINKAGES))}, not {self.linkage!r}")
        if (self.n_clusters is None) == (self.distance_threshold is None):
            raise InputError("give either n_clusters, or n_clusters=None and a distance_threshold")
        height = as_number(self.distance_threshold or 0, "distance_threshold", 0, np.inf)
        self.linkage_ = linked(squareform(self._distances(series), checks=False), self.linkage)
        return cut(self.linkage_, self.n_clusters, height)


def linked(condensed: np.ndarray, linkage: str) -> np.ndarray:
    return hierarchy.linkage(condensed, linkage) if len(condensed) else np.empty((0, 4))


def cut(tree: np.ndarray, count: int | None, height: float) -> np.ndarray:
    """Into so many clusters, even where joins tie; or else above this height. Copies are never parted."""
    if len(tree) == 0:
        return np.zeros(1, np.int64)
    joins = max(int((tree[:, 2] <= height).sum()), 0 if count is None else len(tree) + 1 - count)
    return hierarchy.fcluster(tree, joins - 0.5, "monocrit", monocrit=np.arange(len(tree), dtype=float))
