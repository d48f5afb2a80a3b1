"""Matrices of distances that users pass, and the map that classical scaling makes of one."""

from typing import Any

import numpy as np

from ..errors import InputError
from ..inputs import as_count, as_numbers
from ..metrics.metric import EUCLIDEAN, AnyMetric, named
from ..runtime.devices import Device
from ..runtime.tiles import require_memory
from .pairwise import pairwise

_MOST_DECOMPOSED = 300  # series; for more, only the leading eigenvectors are sought


def as_distances(X: Any, square: bool = True) -> tuple[np.ndarray, np.ndarray]:
    """And which rows have a finite one, as the row of a series with a gap has none."""
    distances = as_numbers(X, "X")
    distances = distances if distances.dtype in (np.float32, np.float64) else distances.astype(float)
    if distances.ndim != 2 or distances.size == 0 or (distances < 0).any():
        raise InputError("with metric='precomputed', X must be a matrix of distances of 0 or more")
    if square and (
        len(distances) != distances.shape[1]
        or not np.allclose(distances, distances.T, 1e-4, 0, equal_nan=True)
        or np.nan_to_num(distances.diagonal(), posinf=0).max() > 1e-4 * np.nan_to_num(distances, posinf=0).max()
    ):
        raise InputError("with metric='precomputed', X must be square and symmetric, with zeros on its diagonal")
    return distances, np.isfinite(distances).any(axis=1)


def require_finite(distances: np.ndarray, metric: Any) -> np.ndarray:
    if not np.isfinite(distances.max()):
        raise InputError(
            f"some series are no finite distance apart by {metric!r}, as a flat one is by ComplexityInvariant(); "
            "leave those out, or use another metric"
        )
    return distances


def mds(
    X: Any, metric: AnyMetric | str = EUCLIDEAN, dimensions: int = 2, *, normalize: bool = True, device: Device = "auto"
) -> np.ndarray:  # fmt: skip
    """A point for each series, such that their distances are near those of the series (classical scaling).

    metric: any of gpusim's, or "precomputed" if X is a matrix from `pairwise`. A series with a gap gives NaN.
    """
    from scipy.sparse.linalg import eigsh

    dimensions, given = as_count(dimensions, "dimensions", 1), isinstance(metric, str) and metric == "precomputed"
    distances = X if given else pairwise(X, None, named(metric), normalize=normalize, device=device)
    if not given and np.ndim(distances) < 2:
        raise InputError("X must hold several series")
    distances, whole = as_distances(distances, square=given)
    require_memory(24 * distances.size, "map a sample of the series")
    points, count = np.where(whole[:, None], np.zeros(dimensions), np.nan), np.count_nonzero(whole)
    if count < 2 or (scale := require_finite(distances := distances[np.ix_(whole, whole)], metric).max()) == 0:
        return points

    products = -np.square(distances / scale, dtype=float) / 2
    products -= products.mean(axis=0)
    products -= products.mean(axis=1, keepdims=True)
    if count <= max(_MOST_DECOMPOSED, 10 * dimensions):
        values, vectors = np.linalg.eigh(products)
    else:
        values, vectors = eigsh(products, dimensions, which="LA", v0=np.random.default_rng(0).random(count))
    found = (vectors * np.sqrt(np.maximum(values, 0)) * scale)[:, ::-1][:, :dimensions]
    signs = np.sign(np.take_along_axis(found, abs(found).argmax(axis=0)[None], 0))  # the solver's own are arbitrary
    points[whole, : found.shape[1]] = found * signs
    return points
