"""Launchers for distances between whole series, and for their bounds. They are methods of the back end."""

from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np

from ..cpu import rows as on_host
from ..layout import Array
from ..lists import Rows, padded
from ..pairs import EUCLIDEAN, IMPROVED, RANGES, Collection, Corridor, Envelope, Envelopes, Means, Measure, SlidingMeans
from .sources import THREADS, WARPS, Variant

if TYPE_CHECKING:
    from .backend import CudaBackend


def collect(
    backend: "CudaBackend", rows: Rows, positions: np.ndarray, origin: np.ndarray, scale: float
) -> tuple[Array, np.ndarray]:
    if len(rows.starts):
        values, starts, _ = on_host.collect(rows, positions, origin, scale, np.float32)
        return backend.upload(values), starts
    centre = np.zeros(rows.width)
    centre[: rows.channels * rows.length] = origin.repeat(rows.length)
    values, _ = backend.standardize(rows, positions, backend.upload(centre), scale, np.float32)
    return values.reshape(-1), np.arange(len(positions)) * rows.width


def matrix_totals(
    backend: "CudaBackend", measure: Measure, rows: Collection, columns: Collection, row_span: range, span: range,
    longest: tuple[int, int],
) -> Array:  # fmt: skip
    out, unlisted = backend.xp.empty((len(row_span), len(span)), columns.values.dtype), backend.xp.empty(1, np.int32)
    fitting, launch = _tables(backend, measure, rows, columns, longest, out.size)
    width, height = min(len(span), fitting), max(fitting // len(span), 1)
    for top, left in product(range(0, len(row_span), height), range(0, len(span), width)):
        part = out[top : top + height, left : left + width]  # whole rows, or a part of one
        launch(part, unlisted, row_span[top], span[left], part.shape[1])
    return out


def listed_totals(
    backend: "CudaBackend", measure: Measure, rows: Collection, columns: Collection, pairs: Array,
    longest: tuple[int, int],
) -> Array:  # fmt: skip
    out = backend.xp.empty(len(pairs), columns.values.dtype)
    fitting, launch = _tables(backend, measure, rows, columns, longest, len(pairs))
    for first in range(0, len(pairs), fitting):
        launch(out[first : first + fitting], pairs[first:], 0, 0, 0)
    return out


def _tables(
    backend: "CudaBackend",
    measure: Measure,
    rows: Collection,
    columns: Collection,
    longest: tuple[int, int],
    count: int,
) -> tuple[int, Any]:
    """How many pairs a launch has scratch for, and a function that fills an array with their totals."""
    dtype, channels = columns.values.dtype, columns.channels
    room = 1 if measure.kind == EUCLIDEAN else longest[1] + 1
    fitting = max(min(backend.table_bytes // (room * dtype.itemsize), count), 1)
    scratch = backend.xp.empty(1 if measure.kind == EUCLIDEAN else fitting * room, dtype)
    one_channel = channels == (2 if measure.kind == RANGES else 1)
    variant = Variant("pair_totals", measure=measure.kind, double=dtype == np.float64, one_channel=one_channel)

    height = padded(max(backend.thread_cells // (room * channels), 1), backend.fewest_table_rows)

    def launch(out: Array, *which: Any) -> None:
        blocks, epsilon = -(-out.size // THREADS), dtype.type(measure.epsilon)
        for top in range(0, 1 if measure.kind == EUCLIDEAN else longest[0], height):
            backend.launch(
                variant, blocks, *rows[:4], *columns, *which, out.size, epsilon, top, top + height, scratch, out
            )

    return fitting, launch


def envelope(backend: "CudaBackend", series: Collection, least: int, most: int, length: int) -> Envelope:
    count, channels, dtype = len(series.starts), series.channels, series.values.dtype
    lower, upper = (backend.xp.empty((count, channels, length), dtype) for _ in range(2))
    room = 4 * channels * (length + most - least)
    step = max(min(backend.table_bytes // (room * dtype.itemsize), count), 1)
    scratch = backend.xp.empty(step * room, dtype)
    for first in range(0, count, step):
        backend.launch(
            Variant("envelopes", double=dtype == np.float64), min(step, count - first) * channels, series.values,
            series.starts[first:], series.lengths[first:], channels, least, most, length, scratch, lower[first:],
            upper[first:],
        )  # fmt: skip
    return Envelope(lower, upper)


def bound_totals(
    backend: "CudaBackend", bound: int, epsilon: float, rows: Collection, columns: Collection, envelopes: Envelopes,
    pairs: Array,
) -> Array:  # fmt: skip
    out = backend.xp.empty(len(pairs), columns.values.dtype)
    down = envelopes.inner.lower.shape[2]
    of_columns = envelope(backend, columns, *envelopes.reach, down) if bound == IMPROVED else envelopes.inner
    variant = Variant("bound_totals", double=out.dtype == np.float64, one_channel=columns.channels == 1, bound=bound)
    backend.launch(
        variant, -(-len(pairs) // WARPS), out.dtype.type(epsilon), *rows[:3], *columns[:3], columns.channels,
        *envelopes.of_rows, *envelopes.inner, *of_columns, envelopes.of_rows.lower.shape[2], down, pairs, len(pairs),
        out,
    )  # fmt: skip
    return out


def screen_means(backend: "CudaBackend", means: Means | SlidingMeans, corridor: Corridor, limits: Array) -> Array:
    xp = backend.xp
    passes = xp.empty((means.series, len(limits)), np.uint8)
    name, own = "screen_series", [means[0]]
    if isinstance(means, SlidingMeans):
        name, own = "screen_windows", [*means, *means.sums.shape, means.series]
    backend.launch(
        Variant(name), -(-passes.size // THREADS), *own, *corridor, corridor.order.shape[1], limits,
        len(limits), passes.size, passes,
    )  # fmt: skip
    return xp.ascontiguousarray(xp.argwhere(passes)[:, ::-1], np.int32)


def keep(backend: "CudaBackend", pairs: Array, totals: Array, limits: Array) -> Array:
    return pairs[totals <= limits[pairs[:, 0]]]


def renumber(backend: "CudaBackend", pairs: Array, columns: int) -> np.ndarray:
    xp = backend.xp
    present = xp.zeros(columns, np.int32)
    present[pairs[:, 1]] = 1
    pairs[:, 1] = xp.cumsum(present, dtype=np.int32)[pairs[:, 1]] - 1
    return backend.download(xp.flatnonzero(present))
