"""What any metric is, and what follows from it for pairs of given lengths."""

from typing import Any

import numpy as np

from ..errors import InputError
from ..kernels import pairs
from ..series.band import band_at
from .derived import Derived
from .elastic import DTW, LCSS
from .euclidean import Euclidean

Metric = Euclidean | DTW | LCSS
AnyMetric = Metric | Derived
EUCLIDEAN = Euclidean()

GPU_WORK_BYTES = 2 * 10**9  # for the tables and the batches of all workers
_MOST_GPU_CELLS = 2**22


def require_metric(metric: Any) -> None:
    """One that pairs samples."""
    if not isinstance(metric, Metric):
        raise InputError(
            f"this takes Euclidean(), DTW or LCSS, not {metric!r}, which works in pairwise"
            + " and in an Index" * metric.searchable
            if isinstance(metric, Derived)
            else f"metric must be gpusim.Euclidean(), gpusim.DTW(...) or another of gpusim's metrics, not {metric!r}"
        )


def require_searchable(metric: Any) -> None:
    if not (isinstance(metric, Derived) and metric.searchable):
        require_metric(metric)


def named(metric: Any) -> Any:
    """Estimators also take the names that scikit-learn's users expect."""
    return {"euclidean": EUCLIDEAN, "dtw": DTW()}.get(metric, metric) if isinstance(metric, str) else metric


def measure_of(metric: Metric) -> pairs.Measure:
    """Euclidean distance is DTW with no room to warp."""
    return pairs.Measure(pairs.LCSS, float(metric.epsilon)) if isinstance(metric, LCSS) else pairs.Measure(pairs.DTW)


def matrix_measure_of(metric: Metric) -> pairs.Measure:
    """A whole matrix has a faster kernel for Euclidean distance."""
    return pairs.Measure(pairs.EUCLIDEAN) if isinstance(metric, Euclidean) else measure_of(metric)


def band_of(metric: Metric, length: int) -> int:
    return 0 if isinstance(metric, Euclidean) else band_at(metric.band, length)


def bands_of(metric: Metric, lengths: np.ndarray) -> np.ndarray:
    if len(lengths) and lengths.min() == lengths.max():
        return np.full(len(lengths), band_of(metric, int(lengths[0])))
    known, which = np.unique(lengths, return_inverse=True)
    return np.array([band_of(metric, length) for length in known.tolist()], np.int64)[which]


def count_cells(metric: Metric, a: int, b: int) -> int:
    """About how many a pair has, for each channel."""
    band = band_of(metric, max(a, b))
    return max(a * min(2 * band + 1 + abs(a - b), b) - min(band, a // 2, b // 2) ** 2, a)


def gpu_cells(cells: float) -> float:
    """What a pair counts for in choosing a device. A GPU gives it one thread, so too few large ones fit in a launch."""
    return cells if cells <= _MOST_GPU_CELLS else 0
