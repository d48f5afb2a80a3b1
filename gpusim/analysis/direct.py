"""Small plain arrays, for which checking, packing and tiling would take longer than the distances.

Each function gives None for anything else, and leaves it to the general way and its messages.
"""

import math
from typing import Any

import numpy as np

from ..inputs import are_plain
from ..kernels import late
from ..kernels.lists import padded
from ..metrics.derived import Correlation
from ..metrics.elastic import DTW, LCSS
from ..metrics.euclidean import Euclidean
from ..metrics.metric import measure_of
from ..metrics.packed import to_distance
from ..runtime.arrays import MOST_VALUES
from ..series.band import band_at

_UNINTERRUPTED_CELLS = 2**28
_FEW_VALUES = 2**20  # in all pairs together, beyond which the tiled kernel repays its start
_FEWEST_COUNTED = 32  # values of a pair, however short


def distances(x: Any, y: Any, metric: Any, normalize: bool) -> Any:
    if type(metric) in (DTW, LCSS) and are_plain(x, y, 1):
        return _one_pair(x, y, metric, normalize)
    if type(metric) in (Euclidean, Correlation) and are_plain(x, y, 2):
        return _few_pairs(x, y, metric, normalize)
    return None


def two_series(x: Any, y: Any, normalize: bool) -> tuple[np.ndarray, np.ndarray] | None:
    """In float64, shaped (time, 1)."""
    if not (are_plain(x, y, 1) and max(len(x), len(y)) <= MOST_VALUES):
        return None
    rows = late.cpu("direct").stacked(x[None], y[None], normalize)
    return None if rows is None else (rows[0, : len(x), None], rows[1, : len(y), None])


def _few_pairs(x: np.ndarray, y: np.ndarray, metric: Euclidean | Correlation, normalize: bool) -> np.ndarray | None:
    length = x.shape[1]
    if not 1 < length == y.shape[1] or len(x) * padded(len(y)) * max(length, _FEWEST_COUNTED) > _FEW_VALUES:
        return None
    if (rows := late.cpu("direct").stacked(x, y, normalize or isinstance(metric, Correlation))) is None:
        return None
    out = late.cpu("direct").euclidean(rows, len(x), length)
    found = metric.from_euclidean(out, length) if isinstance(metric, Correlation) else out
    if x.dtype.char == y.dtype.char == "f":
        with np.errstate(over="ignore", under="ignore"):
            return found.astype(np.float32)
    return found


def _one_pair(x: np.ndarray, y: np.ndarray, metric: DTW | LCSS, normalize: bool) -> Any:
    shorter, longer = (len(x), len(y)) if len(x) < len(y) else (len(y), len(x))
    band = band_at(metric.band, longer)
    if longer > MOST_VALUES or shorter * (band + longer - shorter) > _UNINTERRUPTED_CELLS:
        return None
    distance = to_distance(metric, late.cpu("single").total(*measure_of(metric), x, y, band, normalize), shorter)
    narrow = x.dtype.char == y.dtype.char == "f"
    if not distance < (1e38 if narrow else math.inf):
        return None
    return np.float32(distance) if narrow else np.float64(distance)
