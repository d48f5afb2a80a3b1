"""Envelopes, and bounds on DTW and LCSS, for many series at once.

Each bound takes `queries` and `series` as `pairwise` takes X and Y, and gives a float64 matrix with a row for each
query. No entry exceeds the distance that `pairwise` gives in float64 with the same band, even by rounding.
"""

from collections.abc import Callable
from functools import partial
from threading import Event
from typing import Any

import numpy as np

from .errors import InputError
from .inputs import as_count
from .kernels import pairs
from .kernels.backend import Backend
from .kernels.layout import Array
from .kernels.ragged import Ragged
from .kernels.rounding import UNIT64, path_errors
from .metrics.elastic import DTW, LCSS
from .metrics.given import Given, common_scale, require_comparable, size_range
from .metrics.metric import GPU_WORK_BYTES, band_of, measure_of
from .metrics.packed import Packed, to_distances
from .metrics.plan import Appetite
from .metrics.stages import Probe, Side, envelope_totals, mean_totals, range_totals
from .runtime.devices import Device, choose_backend, gpu_number
from .runtime.tiles import Job, require_memory, run
from .series.band import Band

__all__ = ["envelope", "lb_improved", "lb_keogh", "lb_kim", "lb_lcss", "lb_paa", "lb_warp"]

_BRIEF_VALUES = 2**23


def envelope(series: Any, band: Band, *, normalize: bool = True, device: Device = "auto") -> tuple[Any, Any]:
    """The least and the greatest value within `band` of each sample, each shaped like `series`.

    A series with a gap gives NaN.
    """
    metric, given = DTW(band), Given.of(series, "series")
    backend = choose_backend(device, held_bytes=given.packed_bytes)
    require_memory(given.packed_bytes, "pass fewer series at a time")
    layout = Ragged.of(np.empty(0), given.lengths, given.values.shape[1:-1])
    edges = np.full((2, given.values.size), np.nan)
    if given.series:
        positions, packed = given.pack(normalize)
        for group in _of_one_length(packed):
            length = int(packed.lengths[group[0]])
            places = layout.starts[positions[group], None] * packed.channels + np.arange(packed.channels * length)
            places = slice(None) if len(group) == given.series else places.ravel()
            with backend.stream():
                reach = min(band_of(metric, length), length - 1)
                found = backend.envelope(packed.only(group).placed(backend, metric), -reach, reach, length)
                edges[0, places], edges[1, places] = (backend.download(edge).ravel() for edge in found)
    if isinstance(given.values, Ragged):
        parts = (Ragged(edge, layout.starts, layout.channel_shape) for edge in edges)
        lower, upper = ([part.series(number) for number in range(len(part))] for part in parts)
    else:
        lower, upper = edges.reshape(2, *given.values.shape[given.single :])
    return lower, upper


def lb_kim(queries: Any, series: Any, *, normalize: bool = True, device: Device = "auto") -> Any:
    """From the first, last, least and greatest samples. It holds for every band."""
    return _matrix(_kim_totals, queries, series, DTW(), normalize, device)


def lb_keogh(queries: Any, series: Any, band: Band, *, normalize: bool = True, device: Device = "auto") -> Any:
    """How far each series strays from the query's envelope."""
    return _matrix(partial(envelope_totals, pairs.KEOGH), queries, series, DTW(band), normalize, device)


def lb_improved(queries: Any, series: Any, band: Band, *, normalize: bool = True, device: Device = "auto") -> Any:
    """Lemire's two-pass bound, or LB_Keogh the other way round where that is larger. At least `lb_keogh`."""
    return _matrix(partial(envelope_totals, pairs.IMPROVED), queries, series, DTW(band), normalize, device)


def lb_paa(
    queries: Any, series: Any, band: Band, segment: int = 8, *, normalize: bool = True, device: Device = "auto"
) -> Any:
    """Zhu and Shasha's bound: LB_Keogh between the means of segments of so many samples. At most `lb_keogh`."""
    size = as_count(segment, "segment", 1)
    return _matrix(mean_totals, queries, series, DTW(band), normalize, device, size)


def lb_warp(
    queries: Any, series: Any, band: Band, segment: int = 8, *, normalize: bool = True, device: Device = "auto"
) -> Any:
    """DTW between the ranges of segments of so many samples. Unlike the others, it stays tight as the band widens."""
    size = as_count(segment, "segment", 1)
    return _matrix(range_totals, queries, series, DTW(band), normalize, device, size)


def lb_lcss(
    queries: Any, series: Any, epsilon: float, band: Band, *, normalize: bool = True, device: Device = "auto"
) -> Any:
    """The LCSS distance if every sample within epsilon of the query's envelope had a match, which is the most."""
    return _matrix(partial(envelope_totals, pairs.REACHABLE), queries, series, LCSS(epsilon, band), normalize, device)


def _kim_totals(probe: Probe, candidates: Side, listed: Array) -> Array:
    """For series of one length on each side."""
    backend, marks = candidates.backend, []
    for side in probe.queries, candidates:
        series, length = side.series, side.span[0]
        extremes = backend.download(side.ranges(length, 0).values).reshape(-1, series.channels, 2).T
        firsts = backend.download(series.starts) + np.arange(series.channels)[:, None] * length
        ends = (backend.download(series.values[backend.upload(firsts + i)]) for i in (0, length - 1))
        marks.append([*ends, *extremes])
    first, last, low, high = (np.square(own[:, :, None] - other[:, None]) for own, other in zip(*marks, strict=True))
    at_ends = first + last if probe.queries.span[0] + probe.span[0] > 2 else first
    return backend.upload(np.maximum(np.maximum(low, high), at_ends).sum(axis=0).T.ravel())


def _of_one_length(packed: Packed) -> list[np.ndarray]:
    count = len(packed.lengths)
    return np.split(np.arange(count), np.flatnonzero(np.diff(packed.lengths)) + 1) if count else []


def _matrix(
    totals_of: Callable[..., Array], queries: Any, series: Any, metric: DTW | LCSS, normalize: bool, device: Device,
    segment: int | None = None,
) -> Any:  # fmt: skip
    gpu_number(device)
    sides = [Given.of(queries, "queries"), Given.of(series, "series")]
    require_comparable(sides, one_length=False)
    if segment and segment > (shortest := min(int(side.lengths.min(initial=segment)) for side in sides)):
        raise InputError(f"segment is {segment:,} samples, but a series has only {shortest:,}; use a smaller segment")
    held_bytes = 8 * sides[0].series * sides[1].series + sum(side.packed_bytes for side in sides)
    require_memory(held_bytes, "pass fewer series at a time")
    out = np.full((sides[0].series, sides[1].series), np.inf)
    packed = [side.pack(normalize) for side in sides] if out.size else []
    if packed and all(len(positions) for positions, _ in packed):
        with np.errstate(under="ignore"):
            backend = choose_backend(device, held_bytes=held_bytes - out.nbytes + GPU_WORK_BYTES)
            totals_of = partial(totals_of, segment) if segment else totals_of
            _fill(out, packed, totals_of, metric, backend, segment or 1, held_bytes)
    return out[0 if sides[0].single else slice(None), 0 if sides[1].single else slice(None)]


def _fill(
    out: np.ndarray, sides: list[tuple[np.ndarray, Packed]], totals_of: Callable[[Probe, Side, Array], Array],
    metric: DTW | LCSS, backend: Backend, weight: int, held_bytes: int,
) -> None:  # fmt: skip
    (row_positions, rows), (positions, columns) = sides
    scale = 1.0 if isinstance(metric, LCSS) else common_scale(*size_range([rows, columns]), out.dtype)
    values = rows.channels * int(max(rows.lengths[-1], columns.lengths[-1]))
    appetite = Appetite.of(backend, len(row_positions), values, max(values, (values // weight) ** 2 * (weight > 1)))
    with backend.stream():
        placed = [side.placed(backend, metric, scale).values for side in (rows, columns)]

    def compute(backend: Backend, tile: tuple[np.ndarray, np.ndarray], stop: Event) -> np.ndarray:
        own, other = (
            Side.of(backend, metric, array, side.starts[some], side.lengths[some], side.channels)
            for array, side, some in zip(placed, (rows, columns), tile, strict=True)
        )
        listed = backend.upload(pairs.every_pair(len(tile[0]), len(tile[1])))
        totals = backend.download(totals_of(Probe(own, other.span, measure_of(metric)), other, listed))
        found = to_distances(
            metric, weight * totals.reshape(-1, len(tile[0])).T, min(own.span[0], other.span[0]), scale
        )
        if isinstance(metric, DTW):
            relative, each = path_errors(rows.channels * (own.span[0] + other.span[0]), UNIT64)
            found *= 1 - 2 * relative
            if weight > 1:  # means are rounded
                found -= each * weight * (rows.sizes[tile[0], None] + columns.sizes[tile[1]])
        return np.maximum(found, 0, out=found)

    def merge(tile: tuple[np.ndarray, np.ndarray], found: np.ndarray) -> None:
        out[row_positions[tile[0], None], positions[tile[1]]] = found

    width = max(min(appetite.batch, appetite.pairs // (appetite.queries * rows.channels)), 1)
    down, across = (
        [group[first : first + size] for group in _of_one_length(side) for first in range(0, len(group), size)]
        for side, size in ((rows, appetite.queries), (columns, width))
    )
    tiles = ((len(some) * len(others), (some, others)) for some in down for others in across)
    job = Job("bounds", tiles, len(row_positions) * len(positions), compute, merge, held_bytes, appetite.bytes)
    run(job, backend, brief=out.size * values < _BRIEF_VALUES)
