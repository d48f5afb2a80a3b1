"""Comparing representations on a user's own series, at equal storage."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import clone

from ..errors import InputError
from ..features.bases import DCT, DFT, PCA, BestCoefficients, Chebyshev, Wavelet
from ..features.batch import as_batch, of_one_length, without_gaps
from ..features.representation import Representation
from ..features.segments import APCA, PAA, PLA, SAX, BoundingBoxes, ImportantPoints
from ..inputs import as_count
from ..metrics.elastic import DTW
from ..metrics.metric import EUCLIDEAN
from ..runtime.tiles import require_memory
from .pairwise import pairwise

if TYPE_CHECKING:
    import pandas as pd

_USUAL = {
    "DFT": DFT(),
    "DCT": DCT(),
    "Chebyshev": Chebyshev(),
    "Haar": Wavelet(),
    "PCA": PCA(),
    "best Fourier": BestCoefficients(),
    "best Haar": BestCoefficients(basis="haar"),
    "PAA": PAA(),
    "APCA": APCA(),
    "fixed PLA": PLA(adaptive=False),
    "PLA": PLA(),
    "SAX": SAX(alphabet=256, quantiles="data"),
    "important points": ImportantPoints(),
    "boxes": BoundingBoxes(),
}
_LEARNED_FROM = 2000  # series


def compare(
    X: Any, storage: int | Iterable[int] = (4, 8, 16, 32), representations: Mapping[str, Representation] | None = None,
    *, normalize: bool = True, sample: int = 200, seed: int = 0,
) -> "pd.DataFrame":  # fmt: skip
    """A table of representation, storage, size, tightness and retained_energy; the tightest first at each storage.

    storage: 32-bit numbers for each channel of a series. Each representation gets the largest size that fits.
    representations: by name. Their own `size` and `normalize` are replaced. By default, all that compress.
    sample: the series that are judged. Tightness is the mean, over their pairs, of the bound over the true distance.
        What learns from data is fitted to other series, so that it gains nothing from having seen these.
    """
    import pandas as pd

    values = of_one_length(as_batch(X, "X"), "X", "a representation")
    budgets = [as_count(one, "storage", 1) for one in (storage if isinstance(storage, Iterable) else [storage])]
    chosen = np.random.default_rng(seed).permutation(len(values))[: as_count(sample, "sample", 2) + _LEARNED_FROM]
    require_memory(48 * len(chosen) * values[0].size, "pass fewer series")
    series, gaps = without_gaps(np.ascontiguousarray(np.atleast_2d(values[chosen]), float), bool(normalize))
    if np.count_nonzero(~gaps) < 4:
        raise InputError("X must hold at least 4 series without gaps; to cut a recording, use gpusim.split")
    judged, others = np.split(series[~gaps], [min(sample, int((~gaps).sum()) // 2)])

    rows, distances = [], dict[Any, np.ndarray]()
    for name, given in (_USUAL if representations is None else representations).items():
        if not isinstance(given, Representation):
            raise InputError(f"{name!r} must be a representation, such as PAA(), not {given!r}")
        metric = DTW(given.band) if isinstance(given, BoundingBoxes) and given.band != 0 else EUCLIDEAN
        if metric not in distances:
            distances[metric] = pairwise(judged, None, metric, normalize=False)
        apart = distances[metric] > 1e-6 * distances[metric].max()
        for budget in budgets:
            if (own := _fitted(given, budget, others)) is not None:
                bounded = own.has_bound and apart.any()
                ratios = (
                    own.lower_bound(judged, own.transform(judged))[apart] / distances[metric][apart]
                    if bounded
                    else np.nan
                )
                rows.append((name, budget, own.size, np.mean(ratios), own.retained_energy(judged).mean()))
    table = pd.DataFrame(rows, columns=["representation", "storage", "size", "tightness", "retained_energy"])
    return table.sort_values(["storage", "tightness"], ascending=[True, False], kind="stable", ignore_index=True)


def _fitted(given: Representation, budget: int, series: np.ndarray) -> Representation | None:
    """None if even the least size takes more."""
    own, length = clone(given).set_params(normalize=False, size=1), series.shape[-1]
    own.n_features_in_ = length
    low, high = 0, length
    while low < high:
        own.size = (low + high + 1) // 2
        low, high = (own.size, high) if own.storage <= budget else (low, own.size - 1)
    return own.set_params(size=low).fit(series) if low >= own._least_size else None
