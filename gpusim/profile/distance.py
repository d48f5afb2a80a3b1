"""One query against every window of a series."""

import math
from collections.abc import Callable, Iterator
from functools import reduce
from threading import Event
from typing import Any

import numpy as np

from ..inputs import as_count, as_flat, as_series, require_fit
from ..kernels import elements, late, sliding
from ..kernels.backend import Backend
from ..kernels.layout import Windows
from ..kernels.rounding import norm_error
from ..runtime import tiles
from ..runtime.devices import Device, choose_backend, may_be_cpu
from . import direct
from .series import Series, prepare

BYTES_PER_TILE_SAMPLE = 120
_LONGEST_SUMMED = 64  # raw queries, for which that is faster than the windows' statistics
_FEW_PRODUCTS = 64  # for a window; with fewer, a usual part takes no longer than handing it to a thread

_Fill = Callable[[Backend, np.ndarray, np.ndarray, np.ndarray], None]  # from a query and a part of x, its results


def sliding_dot_product(query: Any, x: Any, *, normalize: bool = False, device: Device = "auto") -> np.ndarray:
    """The dot product of the query with each window of x; NaN where either holds NaN or inf.

    normalize: first bring the query and each window to mean 0 and standard deviation 1.
    """
    if not normalize and may_be_cpu(device) and (dots := direct.dots(query, x)) is not None:
        return dots
    query, x = as_series(query, "query"), as_flat(x, "x")
    if normalize:
        return _by_parts(_normalized_dots, query, x, device)
    return _by_parts(_dots, query, x, device, growth=4 if len(query) < _FEW_PRODUCTS else 1)


def distance_profile(query: Any, x: Any, *, normalize: bool = True, device: Device = "auto") -> np.ndarray:
    """The Euclidean distance from the query to each window of x; inf where either holds NaN or inf."""
    query, x = as_series(query, "query"), as_flat(x, "x")
    as_count(len(query), "the length of the query", 3)

    def distances(backend: Backend, query: np.ndarray, part: np.ndarray, out: np.ndarray) -> None:
        out[:] = next(_channel_distances(backend, query[None], part, normalize))

    return _by_parts(distances, query, x, device)


def distances_along(backend: Backend, queries: np.ndarray, part: np.ndarray, normalize: bool) -> Iterator[np.ndarray]:
    """The distance profile of each query, for queries (queries, channels, length) and a part (channels, time)."""
    channels = (_channel_distances(backend, queries[:, c], part[c], normalize) for c in range(len(part)))
    return (reduce(np.hypot, distances) for distances in zip(*channels, strict=True))


def _channel_distances(
    backend: Backend, queries: np.ndarray, part: np.ndarray, normalize: bool
) -> Iterator[np.ndarray]:
    window = queries.shape[1]
    series, *patterns = _prepare_apart(window, part, *queries) if normalize else prepare(window, part, *queries)
    if not normalize and window <= _LONGEST_SUMMED:
        found = _summed_scores(backend, patterns, series, window)
    else:
        found = (scores for scores, _ in _scores(backend, patterns, series, window, normalize))
    for pattern, scores in zip(patterns, found, strict=True):
        scores[series.gaps | pattern.gaps[0]] = np.inf
        yield to_distances(scores, window, normalize, series.scale)


def _summed_scores(backend: Backend, patterns: list[Series], series: Series, window: int) -> Iterator[np.ndarray]:
    samples, count = backend.upload(series.samples), len(series.gaps)
    for pattern in patterns:
        scores, query = backend.xp.empty(count), backend.upload(pattern.samples[:window])
        backend.each(elements.summed_scores, -(-count // elements.SUMMED_TOGETHER), query, samples, scores)
        yield backend.download(scores)


def to_distances(scores: np.ndarray, window: int, normalize: bool, scale: float) -> np.ndarray:
    """Turn the scores of series that were prepared with `scale` into distances, in place."""
    if normalize:
        scores[scores < norm_error(window) ** 2] = 0  # only the rounding of the norms, so a copy is at exactly 0
    np.sqrt(scores, out=scores)
    scores *= math.sqrt(2 * window) if normalize else 1 / scale
    return scores


def to_score(distance: float, window: int, normalize: bool, scale: float) -> float:
    return distance**2 / (2 * window) if normalize else (distance * scale) ** 2


def _by_parts(fill: _Fill, query: np.ndarray, x: np.ndarray, device: Device, growth: int = 1) -> np.ndarray:
    """Parts stay in cache, and each has its own level and scale, so a spike slows only its own part."""
    require_fit(len(query), "query", x, "x")
    backend = choose_backend(device)  # "auto" is the CPU, which is done before the data would reach a GPU
    count = len(x) - len(query) + 1
    out = np.empty(count)
    most = tiles.affordable(backend, out.nbytes, BYTES_PER_TILE_SAMPLE)
    size = max(min(growth * backend.max_tile, most), 4 * len(query))
    if len(query) > backend.longest_direct_query:  # whole transforms, and enough of them to repay the query's own
        kept = sliding.transform_size(len(query), len(x)) - len(query) + 1
        size = min(max(size, 4 * kept), most) // kept * kept or size

    def compute_part(backend: Backend, part: range, stop: Event) -> None:
        fill(backend, query, as_series(x[part.start : part.stop + len(query) - 1], "x"), out[part.start : part.stop])

    tile_bytes = BYTES_PER_TILE_SAMPLE * (min(size, count) + len(query))
    job = tiles.Job(
        "sliding", tiles.ranges(count, size), count, compute_part, lambda *_: None, out.nbytes, tile_bytes, tiles.halves
    )
    tiles.run(job, backend, brief=count <= size)
    return out


def _prepare_apart(window: int, *series: np.ndarray) -> list[Series]:
    return [prepare(window, one)[0] for one in series]


def _dots(backend: Backend, query: np.ndarray, part: np.ndarray, out: np.ndarray) -> None:
    kernels = late.cpu("dot")
    if backend.name == "cpu" and len(query) <= backend.longest_direct_query:
        kernels.dot(query, part, out)  # a copy would take as long as the products of a short query
    else:
        with np.errstate(all="ignore"):
            out[:] = backend.download(sliding.dot(backend, backend.upload(query), backend.upload(part)))
    if kernels.is_sound(query, out):
        return
    pattern, series = _prepare_apart(len(query), query, part)
    operands = backend.upload(pattern.samples[: len(query)]), backend.upload(series.samples[: len(part)])
    dots = backend.download(sliding.dot(backend, *operands))
    np.ldexp(dots, -round(math.log2(pattern.scale) + math.log2(series.scale)), out=out)  # scales cannot be multiplied
    out[series.gaps | pattern.gaps[0]] = np.nan


def _normalized_dots(backend: Backend, query: np.ndarray, part: np.ndarray, out: np.ndarray) -> None:
    pattern, series = _prepare_apart(len(query), query, part)
    scores, flat = next(_scores(backend, [pattern], series, len(query), normalize=True))
    out[:] = np.where(flat, 0.0, len(query) * (1 - scores))
    out[series.gaps | pattern.gaps[0]] = np.nan


def _scores(
    backend: Backend, patterns: list[Series], series: Series, window: int, normalize: bool
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each query: the score of each window, and whether it or the query is flat.

    Scores come from dot products. The few that rounding could have spoilt are then summed directly.
    """
    count = len(series.gaps)
    windows, samples = _windows(backend, series, count, window), series.samples[: count + window - 1]
    flat, low, high = backend.download(windows.norm == 0), float(samples.min()), float(samples.max())
    centred = windows.samples[: len(samples)] - (low + high) / 2
    errors = sliding.dot_error(window) * (high - low) * math.sqrt(len(samples)), 2 * norm_error(window)

    for pattern in patterns:
        query, first = _windows(backend, pattern, 1, window), float(pattern.samples[0])
        offset, norm = float(backend.download(query.offset)[0]), float(backend.download(query.norm)[0])
        if normalize and norm == 0:
            yield np.where(flat, 0.0, 0.5), np.ones(count, bool)
            continue
        dots = sliding.dot(backend, backend.upload((pattern.samples[:window] - first - offset) / (norm or 1)), centred)
        if normalize:
            backend.each(elements.normalized_scores, count, dots, windows.norm, *errors, dots)
        else:
            backend.each(elements.raw_scores, count, dots, *windows[:3], first, offset, norm, window, *errors, dots)

        scores = backend.download(dots)
        doubtful = np.flatnonzero(scores < 0)
        pairs = np.zeros((len(doubtful), 2), np.int32)
        pairs[:, 1] = doubtful
        scores[doubtful] = backend.download(backend.scores(query, windows, backend.upload(pairs), window, normalize))
        yield scores, flat


def _windows(backend: Backend, series: Series, count: int, window: int) -> Windows:
    """Windows without their step terms, which only a walk along a diagonal needs."""
    samples = backend.upload(series.samples)
    offset, norm = sliding.moments(backend, samples[: count + window - 1], window)
    return Windows(samples, offset, norm, norm[:0], norm[:0])
