"""The distance between every two series."""

import math
from functools import partial
from itertools import product
from threading import Event
from typing import Any

import numpy as np

from ..features.batch import in_tiles
from ..kernels import pairs
from ..kernels.backend import Backend
from ..metrics.derived import Derived
from ..metrics.elastic import DTW, LCSS
from ..metrics.euclidean import Euclidean
from ..metrics.given import Given, common_scale, require_comparable, size_range
from ..metrics.metric import (
    EUCLIDEAN,
    GPU_WORK_BYTES,
    AnyMetric,
    Metric,
    bands_of,
    gpu_cells,
    matrix_measure_of,
    require_metric,
)
from ..metrics.packed import Packed, to_distances
from ..runtime.checkpoint import Checkpoint, checkpointed, identify
from ..runtime.devices import Device, choose_backend, gpu_number, may_be_cpu
from ..runtime.shared import Shared
from ..runtime.tiles import Job, halves, require_memory, run
from . import direct
from .tiling import BRIEF_CELLS, LANES, Side, Tile, Tiling

_FLOAT32_TOLERANCE = 1e-5
_WIDEST_FLOAT32_RANGE = 2.0**30  # between the sizes of series; the squares of smaller ones could underflow
_FEWEST_GPU_PAIRS = 4096  # a GPU gives each pair one thread


def pairwise(
    X: Any, Y: Any = None, metric: AnyMetric = EUCLIDEAN, *, normalize: bool = True, device: Device = "auto",
    checkpoint: Checkpoint = None,
) -> Any:  # fmt: skip
    """A matrix with a row for each series of X, and a column for each series of Y, or of X again.

    X, Y: arrays of shape (series, length) or (series, channels, length), or lists of series, which for DTW
        and LCSS may differ in length. One series of shape (length,) drops its axis from the result.
    The result is float32 if all input is, and otherwise float64. A series with a gap is inf from every series.
    """
    plain = type(X) is np.ndarray and may_be_cpu(device) and checkpoint is None
    if plain and (found := direct.distances(X, X if Y is None else Y, metric, bool(normalize))) is not None:
        return found

    if not isinstance(metric, Derived):
        require_metric(metric)
    gpu_number(device)
    sides = [Given.of(X, "X")] + ([] if Y is None else [Given.of(Y, "Y")])
    require_comparable(sides, one_length=not isinstance(metric, DTW | LCSS))
    narrow = all(side.values.dtype.kind == "f" and side.values.dtype.itemsize == 4 for side in sides)
    shape, dtype = (sides[0].series, sides[-1].series), np.dtype(np.float32 if narrow else np.float64)
    held_bytes = math.prod(shape) * dtype.itemsize + sum(side.packed_bytes for side in sides)
    require_memory(held_bytes, "pass fewer series at a time")

    out = np.empty(shape, dtype)
    if out.size and isinstance(metric, Derived):
        out = _from_features(sides, metric, bool(normalize), device, checkpoint).astype(dtype, copy=False)
    elif out.size and not isinstance(metric, Derived):
        with np.errstate(under="ignore", over="ignore"), checkpointed(checkpoint):
            packed = [side.pack(normalize) for side in sides]
            identify(packed, metric, narrow)
            turned = shape[1] < min(shape[0], LANES)  # too few columns would leave lanes idle
            _fill(out.T if turned else out, packed[::-1] if turned else packed, metric, device, held_bytes)
    return out[0 if sides[0].single else slice(None), 0 if sides[-1].single else slice(None)]


def _from_features(
    sides: list[Given], metric: Derived, normalize: bool, device: Device, checkpoint: Checkpoint
) -> np.ndarray:  # fmt: skip
    features = [metric.features(side.values, normalize) for side in sides]
    out = pairwise(
        features[0], features[1] if sides[1:] else None, normalize=False, device=device, checkpoint=checkpoint
    )
    marks = [] if metric.searchable else [metric.marks(one, sides[0].channels) for one in features]

    def convert(part: slice) -> np.ndarray:
        with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
            found = metric.from_euclidean(out[part], sides[0].values[0].size)
            found = metric.combine(found, marks[0][part, None], marks[-1]) if marks else found
        out[part] = np.where(np.isnan(found), np.inf, found)
        return np.empty(len(found))

    in_tiles(convert, len(out), 40 * out.shape[1])
    return out


def _fill(
    out: np.ndarray, sides: list[tuple[np.ndarray, Packed]], metric: Metric, device: Device, held_bytes: int
) -> None:
    (row_positions, rows), (positions, columns), symmetric = sides[0], sides[-1], len(sides) == 1
    if (len(row_positions), len(positions)) != out.shape:
        out.fill(np.inf)
    if not (len(row_positions) and len(positions)):
        return
    a, b = int(rows.lengths[-1]), int(columns.lengths[-1])
    own, other = (Side(side.lengths, bands_of(metric, side.lengths)) for side in (rows, columns))
    tiling = Tiling(own, other, rows.channels, symmetric)
    cells = tiling.typical_cells()
    worth = gpu_cells(cells) * out.size if out.size >= _FEWEST_GPU_PAIRS else 0
    backend = choose_backend(device, worth, held_bytes=held_bytes - out.nbytes + GPU_WORK_BYTES)
    measure = matrix_measure_of(metric)
    dtype, scale = _arithmetic([packed for _, packed in sides], metric, out.dtype)
    shared = [Shared(_placed, packed, metric, scale, dtype) for _, packed in sides]
    compute = partial(_distances, shared, metric, measure, scale)

    def merge(tile: Tile, distances: np.ndarray) -> None:
        down, across = _places(row_positions, tile[0]), _places(positions, tile[1])
        scattered = not (isinstance(down, slice) or isinstance(across, slice))
        out[(down[:, None] if scattered else down), across] = distances  # type: ignore[index]
        if symmetric:
            out[(across[:, None] if scattered else across), down] = distances.T  # type: ignore[index]

    tiles, total, most = tiling.cut(backend, cells, held_bytes)
    vectors = b * rows.channels if isinstance(metric, Euclidean) else (a + b) * (rows.channels + 2)
    tile_bytes = 24 * most + 128 * vectors * (backend.name == "cpu")
    job = Job(
        "distances", tiles, total, compute, merge, held_bytes, tile_bytes, _split, saved=True, portable=True, together=4
    )
    run(job, backend, brief=cells * out.size < BRIEF_CELLS)


def _placed(backend: Backend, packed: Packed, metric: Metric, scale: float, dtype: np.dtype) -> tuple[np.ndarray, Any]:
    return packed.lengths, packed.placed(backend, metric, scale, dtype)


def _distances(
    sides: list[Shared[tuple[np.ndarray, Any]]], metric: Metric, measure: pairs.Measure, scale: float, backend: Backend,
    tile: Tile, stop: Event,
) -> np.ndarray:  # fmt: skip
    (down, rows), (across, columns) = sides[0].on(backend), sides[-1].on(backend)
    down, across = down[tile[0].start : tile[0].stop], across[tile[1].start : tile[1].stop]
    totals = backend.matrix_totals(measure, rows, columns, *tile, (int(down[-1]), int(across[-1])))
    shorter = np.minimum.outer(down, across) if isinstance(metric, LCSS) else 0
    return to_distances(metric, backend.download(totals), shorter, scale)


def _split(tile: Tile) -> list[Tile]:
    return list(product(halves(tile[0]), halves(tile[1], LANES)))


def _arithmetic(sides: list[Packed], metric: Metric, wanted: np.dtype) -> tuple[np.dtype, float]:
    """The type to compute in, and a scale for the values."""
    if isinstance(metric, LCSS):  # a match is all or nothing, so float32 must not decide it
        return np.dtype(np.float64), 1.0
    smallest, largest = size_range(sides)
    narrow = wanted == np.float32 and largest <= _WIDEST_FLOAT32_RANGE * smallest
    dtype = np.dtype(np.float32 if narrow and _float32_suffices(sides, metric, largest) else np.float64)
    return dtype, common_scale(smallest, largest, dtype)


def _float32_suffices(sides: list[Packed], metric: Metric, largest: float) -> bool:
    """Whether the result keeps its tolerance even if every addition rounds the wrong way by half a unit."""
    (a, b), channels = (int(side.lengths[-1]) for side in (sides[0], sides[-1])), sides[0].channels
    shortest = min(int(side.lengths[0]) for side in sides)
    terms = a + b + channels if isinstance(metric, DTW) else a * channels
    # With equal lengths, no distance exceeds the sum of the norms. Errors weigh most just above a power of two.
    root = 2 ** (math.frexp(3.996 * largest**2)[1] / 2 - 0.5) if shortest == max(a, b) else 1e30
    return (terms + 4) * 2.0**-25 * root <= 0.96 * _FLOAT32_TOLERANCE * (root + math.sqrt(shortest))


def _places(positions: np.ndarray, span: range) -> slice | np.ndarray:
    positions = positions[span.start : span.stop]
    return slice(positions[0], positions[-1] + 1) if (np.diff(positions) == 1).all() else positions
