"""How two series line up."""

import math
from threading import Event
from typing import Any

import numpy as np

from ..kernels.backend import Backend
from ..metrics.elastic import DTW, LCSS
from ..metrics.euclidean import Euclidean
from ..metrics.given import Given, require_comparable
from ..metrics.metric import Metric, band_of, count_cells, measure_of, require_metric
from ..metrics.packed import safe_scales, to_distances
from ..runtime.arrays import as_one, require_same_order
from ..runtime.devices import cpu_backend
from ..runtime.tiles import Job, ranges, run
from .tiling import BRIEF_CELLS

_UNBANDED = DTW()


def warping_path(x: Any, y: Any, metric: Metric = _UNBANDED, *, normalize: bool = True) -> tuple[float, np.ndarray]:
    """The distance between two series, and the pairs of samples (i in x, j in y) that give it, in order.

    x, y: shaped (length,) or (channels, length), or tables with time down the rows.
    Under LCSS the pairs are the matches. A series with a gap gives inf and no pairs. It runs on the CPU.
    """
    from ..kernels.cpu.single import path

    require_metric(metric)
    require_same_order([x, y])
    sides = [Given.of(as_one(series, name)[None], name) for series, name in ((x, "x"), (y, "y"))]
    require_comparable(sides, one_length=isinstance(metric, Euclidean))
    packed = [side.pack(normalize)[1] for side in sides]
    if not all(len(side.sizes) for side in packed):
        return math.inf, np.empty((0, 2), np.int64)

    scale = float(safe_scales(metric, np.maximum(packed[0].sizes, packed[1].sizes))[0])
    measure, (a, b) = measure_of(metric), (int(side.lengths[0]) for side in packed)
    found: list[np.ndarray] = []
    with np.errstate(under="ignore"):
        x, y = (side.values[: side.channels * side.lengths[0]].reshape(side.channels, -1).T * scale for side in packed)

        def compute(backend: Backend, tile: range, stop: Event) -> np.ndarray:
            return path(measure, x, y, band_of(metric, max(a, b)))

        job = Job("aligning", ranges(1, 1), 1, compute, lambda _, cells: found.append(cells), 0, 64 * (x.size + y.size))
        run(job, cpu_backend(), brief=count_cells(metric, a, b) < BRIEF_CELLS)
        (cells,) = found
        total = -len(cells) if isinstance(metric, LCSS) else np.square(x[cells[:, 0]] - y[cells[:, 1]]).sum()
        return float(to_distances(metric, np.array([total], float), min(a, b), scale)[0]), cells
