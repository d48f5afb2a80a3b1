"""Applying a function of rows to one series or to many, on the tile loop."""

from collections.abc import Callable
from threading import Event
from typing import Any

import numpy as np

from ..errors import InputError
from ..inputs import MAX_SAMPLES
from ..kernels.backend import Backend
from ..kernels.layout import Array
from ..kernels.lists import Rows
from ..kernels.ragged import Ragged
from ..runtime.arrays import as_array, as_one, require_time_last
from ..runtime.blas import one_blas_thread
from ..runtime.devices import cpu_backend
from ..runtime.tiles import Job, ranges, require_memory, run

_TILE_BYTES = 2**23
_LARGEST = 1e140  # its square can be summed over any length


def as_batch(x: Any, name: str = "x") -> Array:
    """Shaped (length,), (series, length) or (series, channels, length); or a `Ragged`."""
    values = as_array(x, name, True)
    if len(values.shape) > 3 or values.size == 0:
        raise InputError(f"{name} has shape {values.shape}, but must be one series, or a stack of them, with samples")
    if values.shape[-1] > MAX_SAMPLES // 2:
        raise InputError(f"{name} has {values.shape[-1]:,} samples and the limit is {MAX_SAMPLES // 2:,}")
    if len(values.shape) > 1:
        require_time_last(values, name)
    return values


def as_recordings(x: Any, name: str = "x") -> Array:
    """As `as_batch`, but time runs down a table, and a text is a series of its characters."""
    if isinstance(x, str):
        x = np.frombuffer(x.encode("utf-32-le"), "<u4")
    return as_batch(as_one(x, name) if hasattr(x, "columns") else x, name)


def of_one_length(values: Array, name: str, purpose: str) -> np.ndarray:
    if isinstance(values, Ragged):
        raise InputError(f"the series of {name} differ in length, but {purpose} needs one length; resample or cut them")
    return values


def each_row(function: Callable[[np.ndarray], np.ndarray], values: Array, weight: float = 64) -> Any:
    """The result for each series, in place of its time axis.

    function: from contiguous float64 rows, which it must leave unchanged, to a result for each.
    weight: the bytes that it needs for each sample.
    """
    if isinstance(values, Ragged):
        return _each_length(function, values, weight)
    rows = values.reshape(-1, values.shape[-1])
    out = in_tiles(lambda part: function(np.ascontiguousarray(rows[part], float)), len(rows), weight * rows.shape[1])
    return out[0] if values.ndim == 1 else out.reshape(values.shape[:-1] + out.shape[1:])


def in_tiles(function: Callable[[slice], np.ndarray], count: int, bytes_each: float) -> np.ndarray:
    """The results for slices of so many items, joined."""
    if count * bytes_each <= _TILE_BYTES:
        return function(slice(0, count))
    step = max(int(_TILE_BYTES / bytes_each), 1)
    require_memory(tile_bytes := int(step * bytes_each))
    first = function(slice(0, step))
    if count <= step:
        return first
    require_memory(held_bytes := count * first[0:1].nbytes, "pass fewer series at a time")
    out = np.empty((count, *first.shape[1:]), first.dtype)
    out[:step] = first

    def compute(backend: Backend, tile: range, stop: Event) -> None:
        part = slice(step + tile.start, step + tile.stop)
        out[part] = function(part)

    job = Job(
        "transforming", ranges(count - step, step), count - step, compute, lambda *_: None, held_bytes, tile_bytes
    )
    with one_blas_thread():
        run(job, cpu_backend())
    return out


def _each_length(function: Callable[[np.ndarray], np.ndarray], values: Ragged, weight: float) -> np.ndarray:
    order = np.argsort(values.lengths, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(values.lengths[order])) + 1)
    stacks = (values[group].flat.reshape(len(group), *values.shape[1:-1], -1) for group in groups)
    return np.concatenate([each_row(function, stack, weight) for stack in stacks])[np.argsort(order)]


def without_gaps(values: np.ndarray, normalize: bool) -> tuple[np.ndarray, np.ndarray]:
    """A copy of contiguous float64 series, with zeros for those that have gaps; and which do."""
    from ..kernels.cpu.rows import collect

    rows = Rows.of(values, normalize)
    flat, _, sizes = collect(rows, np.arange(len(values)), np.zeros(rows.channels), 1.0, np.float64)
    if (sizes > _LARGEST).any():
        raise InputError(f"a series holds values too large to square; scale it to below {_LARGEST:g}, or make them NaN")
    return flat[: values.size].reshape(values.shape), np.isnan(sizes)


def standardized(rows: np.ndarray) -> np.ndarray:
    """At mean 0 and deviation 1 over the samples that are known, with NaN for the others. A flat row becomes 0."""
    known = np.isfinite(rows)
    gappy = np.flatnonzero(~known.all(axis=1))
    if len(gappy):  # the first known sample stands in for the others, as a mean could overflow
        stand_ins = np.take_along_axis(rows, known.argmax(axis=1)[:, None], 1)
        rows = np.where(known, rows, stand_ins)
    out = without_gaps(rows, True)[0]
    if len(gappy):
        part, inside = out[gappy], known[gappy]
        counts = np.maximum(inside.sum(axis=1, keepdims=True), 1)
        part -= (part * inside).sum(axis=1, keepdims=True) / counts
        deviations = np.sqrt((np.square(part) * inside).sum(axis=1, keepdims=True) / counts)
        out[gappy] = np.where(inside, part / np.where(deviations > 0, deviations, 1), np.nan)
    return out
