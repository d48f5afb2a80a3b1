"""Clustering curves by how their energy is spread over wavelet scales (Antoniadis, Brossat, Cugliari and Poggi)."""

from dataclasses import KW_ONLY
from typing import Any

import numpy as np
from scipy import special
from scipy.interpolate import CubicSpline

from ...errors import InputError
from ...features.batch import each_row
from ...features.representation import parameters
from ...features.transforms import orthogonal_wavelet, wavelet_bands
from ...inputs import as_count
from .base import k_means, prepared
from .means import Averaging

_LEAST_SHARE = 1e-12  # of the energy, so that an empty scale has a logit
_MOST_CHOOSING = 5000  # series that the features and the number of clusters are chosen by
_NORMAL_TRIALS = 1000
_LEAST_FALL = 0.02  # in the share of the variance accounted for; ratios of smaller ones are noise


@parameters
class WaveletEnergyClustering(Averaging):
    """k-means on the energy of each wavelet scale, which ignores when in a curve things happen.

    n_clusters: by default, the number up to `max_clusters` at which the distortion jumps (Sugar and James).
    relative: take the logit of each scale's share of the energy. Otherwise the energies themselves, of raw series.
    select_features: keep only the scales that show clusters, if any clearly does (Steinley and Brusco).
    `features_` has a column for each scale from the coarsest, and `selected_` the columns that were clustered.
    """

    n_clusters: int | None = None
    _: KW_ONLY
    wavelet: str = "sym6"
    relative: bool = True
    select_features: bool = True
    max_clusters: int = 10
    n_init: int = 10
    random_state: Any = 0

    @property
    def normalize(self) -> bool:  # type: ignore[override]
        return self.relative

    def _cluster(self, series: np.ndarray) -> np.ndarray:
        self.features_ = self._energies(prepared(series, self.normalize))
        some = self.features_[:: -(-len(series) // _MOST_CHOOSING)]
        screened = _clusterable(some) if self.select_features else None
        self.selected_ = np.arange(some.shape[1]) if screened is None else screened
        count = self.n_clusters or self._count(some[:, self.selected_])
        if screened is not None:
            self.selected_ = screened[self._best_subset(some[:, screened], min(count, len(some)))]
        self.scales_ = 1 if screened is None else np.ptp(some[:, self.selected_], axis=0)  # as they were chosen
        found = self._k_means(self.features_[:, self.selected_] / self.scales_, count)
        self.centres_ = found.cluster_centers_
        return found.labels_

    def _points(self, series: np.ndarray) -> np.ndarray:
        return self._energies(series)[:, self.selected_] / self.scales_

    def _k_means(self, points: np.ndarray, count: int) -> Any:
        return k_means(points, count, n_init=self.n_init, random_state=self.random_state)

    def _energies(self, series: np.ndarray) -> np.ndarray:
        length, filters = series.shape[-1], orthogonal_wavelet(self.wavelet)
        if length < 3:
            raise InputError(f"series of length {length} have too few scales; n_features = {length} must be 3 or more")
        levels = (length - 1).bit_length()

        def energies(rows: np.ndarray) -> np.ndarray:
            if length < 2**levels:
                rows = CubicSpline(np.arange(length), rows, 1, "natural")(np.linspace(0, length - 1, 2**levels))
            found = np.column_stack([np.vecdot(band, band) for band in wavelet_bands(rows, filters, levels)[1:]])
            if not self.relative:
                return found
            shares = found / np.maximum(found.sum(axis=1, keepdims=True), 1e-300)
            return special.logit(np.clip(shares, _LEAST_SHARE, 1 - _LEAST_SHARE))

        return each_row(energies, series, 160).reshape(len(series), -1)

    def _count(self, points: np.ndarray) -> int:
        """Where the distortion to the power of minus half the dimension rises most.

        Scales are correlated, so the dimension is the one that the distortion falls by beyond the most clusters.
        """
        most = min(as_count(self.max_clusters, "max_clusters", 1), len(points) // 4)
        if most < 2:
            return 1
        found = np.array([self._k_means(points, count).inertia_ for count in (*range(1, most + 1), 2 * most)])
        *distortions, beyond = np.maximum(found, 1e-12 * found[0] + 1e-300)
        power = 1 / max(np.log2(distortions[-1] / beyond), 2 / points.shape[1])
        return 1 + int(np.diff((min(distortions) / np.array(distortions)) ** power, prepend=0).argmax())

    def _best_subset(self, features: np.ndarray, count: int) -> np.ndarray:
        """Add the feature with which k-means accounts for most variance, and stop before the sharpest fall."""
        if features.shape[1] < 4 or count == 1:
            return np.arange(features.shape[1])
        scaled = (features - features.mean(axis=0)) / np.ptp(features, axis=0)
        chosen, shares, left = list[int](), [], list(range(features.shape[1]))
        while left:
            trials = [scaled[:, [*chosen, one]] for one in left]
            accounted = [1 - self._k_means(one, count).inertia_ / np.square(one).sum() for one in trials]
            chosen.append(left.pop(int(np.argmax(accounted))))
            shares.append(max(accounted))
        falls = np.maximum(-np.diff(shares), _LEAST_FALL)
        sharpness = falls[1:] / falls[:-1]
        return np.sort(chosen[: 2 + int(sharpness.argmax())] if sharpness.max() > 1 else chosen)


def _clusterable(features: np.ndarray) -> np.ndarray | None:
    """Those with more variance for their squared range than one normal cluster; None if chance explains them all."""
    if not len(varied := np.flatnonzero(np.ptp(features, axis=0) > 1e-9 * abs(features).max(axis=0))):
        return None
    normal = np.random.default_rng(0).standard_normal((len(features), _NORMAL_TRIALS))
    own, usual = (one.var(axis=0) / np.ptp(one, axis=0) ** 2 for one in (features[:, varied], normal))
    return varied[own > usual.mean()] if own.max() > np.quantile(usual, 1 - 0.05 / len(varied)) else None
