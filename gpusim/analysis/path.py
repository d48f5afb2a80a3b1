"""How two series line up."""

import math
from functools import partial
from typing import Any

import numpy as np

from ..kernels import late
from ..metrics.elastic import DTW
from ..metrics.euclidean import Euclidean
from ..metrics.given import Given, require_comparable
from ..metrics.metric import Metric, band_of, count_cells, measure_of, require_metric
from ..metrics.packed import safe_scales, to_distance
from ..runtime.arrays import as_one, require_same_order
from ..runtime.devices import cpu_backend
from ..runtime.tiles import Job, ranges, run
from . import direct
from .tiling import BRIEF_CELLS

_UNBANDED = DTW()


def warping_path(x: Any, y: Any, metric: Metric = _UNBANDED, *, normalize: bool = True) -> tuple[float, np.ndarray]:
    """The distance between two series, and the pairs of samples (i in x, j in y) that give it, in order.

    x, y: shaped (length,) or (channels, length), or tables with time down the rows.
    Under LCSS the pairs are the matches. A series with a gap gives inf and no pairs. It runs on the CPU.
    """
    require_metric(metric)
    plain = None if isinstance(metric, Euclidean) else direct.two_series(x, y, bool(normalize))
    if (sides := (*plain, 1.0) if plain else _scaled(x, y, metric, normalize)) is None:
        return math.inf, np.empty((0, 2), np.int64)
    x, y, scale = sides
    cells, total = _cells(x, y, metric)
    return to_distance(metric, total, min(len(x), len(y)), scale), cells


@np.errstate(under="ignore")
def _scaled(x: Any, y: Any, metric: Metric, normalize: bool) -> tuple[np.ndarray, np.ndarray, float] | None:
    """Both, shaped (time, channels), and what they were multiplied by. None if either has a gap."""
    require_same_order([x, y])
    sides = [Given.of(as_one(series, name)[None], name) for series, name in ((x, "x"), (y, "y"))]
    require_comparable(sides, one_length=isinstance(metric, Euclidean))
    packed = [side.pack(normalize)[1] for side in sides]
    if not all(len(side.sizes) for side in packed):
        return None
    scale = float(safe_scales(metric, np.maximum(packed[0].sizes, packed[1].sizes))[0])
    x, y = (side.values[: side.channels * side.lengths[0]].reshape(side.channels, -1).T * scale for side in packed)
    return x, y, scale


def _cells(x: np.ndarray, y: np.ndarray, metric: Metric) -> tuple[np.ndarray, float]:
    """And their total."""
    compute = partial(late.cpu("single").path, measure_of(metric), x, y, band_of(metric, max(len(x), len(y))))
    if count_cells(metric, len(x), len(y)) < BRIEF_CELLS:
        return compute()
    found: list[tuple[np.ndarray, float]] = []
    room = 64 * (x.size + y.size)
    job = Job("aligning", ranges(1, 1), 1, lambda *_: compute(), lambda _, path: found.append(path), 0, room)
    run(job, cpu_backend())  # on a worker, so that Ctrl-C is heard
    return found[0]
