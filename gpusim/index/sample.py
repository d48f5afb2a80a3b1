"""A seeded sample of some series, with its middle and its scale."""

import math
from typing import NamedTuple

import numpy as np

from ..kernels.backend import Backend
from ..kernels.lists import Rows
from ..runtime.settings import current

MOST_SERIES, _MOST_VALUES = 8192, 2**22


class Sample(NamedTuple):
    origin: np.ndarray  # (width,)
    unit: float  # a power of two: about the distance of a typical series from the origin
    values: np.ndarray  # (series, width), measured from the origin in that unit, with outliers drawn in

    @classmethod
    def draw(cls, backend: Backend, rows: Rows, positions: np.ndarray, wanted: int) -> "Sample":
        affordable = max(min(_MOST_VALUES, current().memory // 100) // rows.width, 4)
        chosen = np.random.default_rng(0).choice(
            positions, min(len(positions), max(wanted, 64), MOST_SERIES, affordable), False
        )
        with backend.stream():
            zero = backend.xp.zeros(rows.width)
            values, sizes = map(backend.download, backend.standardize(rows, chosen, zero, 1.0, np.float64))
        values = values[np.isfinite(sizes)] if np.isfinite(sizes).any() else values[:1]
        origin = np.median(values[:255], axis=0)
        values -= origin
        peaks = np.maximum(values.max(axis=1), -values.min(axis=1))
        typical = max(float(np.median(peaks[peaks > 0])), 2.0**-900) if peaks.any() else 1.0
        unit = 2.0 ** round(math.log2(typical * math.sqrt(rows.width) / 2))
        limit = max(min(float(np.quantile(peaks, 0.95)), 256 * typical), typical)
        values /= (np.maximum(peaks, limit) * (unit / limit))[:, None]
        return cls(origin, unit, values)
