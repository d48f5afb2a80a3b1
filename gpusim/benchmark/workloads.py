"""What is timed. Any change to a workload's data, sizes or counts needs a new VERSION."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..analysis.pairwise import pairwise
from ..index import placement
from ..index.index import Index
from ..kernels import pairs
from ..kernels.backend import Backend
from ..kernels.lists import Rows
from ..metrics.elastic import DTW
from ..metrics.metric import EUCLIDEAN, Metric, count_cells
from ..metrics.packed import Packed
from ..metrics.stages import Probe, Side, envelope_totals
from ..profile.request import Request
from ..runtime.tiles import Job, count_workers, ranges, run
from . import reference

VERSION = 1
SETS = {"quick": 1, "full": 4}  # the length of each side, so that most work grows sixteenfold

LENGTH, BAND, K = 256, 25, 10
_DISTINCT = 31, 37  # series on the two sides of a matrix. They repeat, so that every entry is cheap to check.
_PROVEN = 16  # answers of a pruned search for which every candidate is measured


def noise(seed: int, *shape: int) -> np.ndarray:
    """NumPy promises that this generator's numbers never change."""
    return np.random.RandomState(seed).standard_normal(shape)


def walks(seed: int, *shape: int) -> np.ndarray:
    return noise(seed, *shape).cumsum(axis=-1)


class Workload:
    """Its data is made once. `load` and `fetch` are the transfers, and `compute` is the work between them."""

    name: str
    unit: str  # of `work`
    work: float
    # The least arithmetic for a unit, with a multiply-add as one; None where pruning skips most units.
    operations: int | None = None
    dtype: str = "float32"
    traffic: float = 0  # bytes that must pass through memory

    def load(self, backend: Backend) -> Any:
        raise NotImplementedError

    def compute(self, backend: Backend, loaded: Any) -> list[Any]:
        raise NotImplementedError

    def fetch(self, backend: Backend, results: list[Any]) -> list[np.ndarray]:
        return results

    def is_right(self, results: list[np.ndarray]) -> bool:
        raise NotImplementedError


def in_parts(backend: Backend, function: Callable[[Any], Any], parts: list[Any]) -> list[Any]:
    """On all of the device's workers. The results stay there."""
    results: list[Any] = []
    tiles = ((1, part) for part in parts)
    job = Job(
        "timing", tiles, len(parts), lambda _, part, stop: function(part), lambda _, one: results.append(one), 0, 1
    )
    run(job, backend)
    return results


class _OnDevice(Workload):
    def fetch(self, backend: Backend, results: list[Any]) -> list[np.ndarray]:
        return list(map(backend.download, results))


class SlidingDot(_OnDevice):
    unit, operations, dtype = "products", 1, "float64"

    def __init__(self, samples: int, window: int) -> None:
        self.query, self.x, self.count = noise(1, window), noise(2, samples), samples - window + 1
        self.work, self.traffic = self.count * window, 16 * samples

    def load(self, backend: Backend) -> Any:
        return backend.upload(self.query), backend.upload(self.x)

    def compute(self, backend: Backend, loaded: Any) -> list[Any]:
        (query, x), size = loaded, max(backend.max_tile * backend.tile_growth, 2**18)
        parts = [part for _, part in ranges(self.count, size)]
        return in_parts(backend, lambda part: backend.dot(query, x[part.start : part.stop + len(query) - 1]), parts)

    def is_right(self, results: list[np.ndarray]) -> bool:
        from scipy.signal import oaconvolve

        return np.allclose(np.concatenate(results), oaconvolve(self.x, self.query[::-1], "valid"), 0, 1e-10)


class Matrix(_OnDevice):
    """The squared distance of every pair."""

    unit = "cells"

    def __init__(self, count: int, metric: Metric, dtype: str) -> None:
        self.count, self.metric, self.dtype = count, metric, dtype
        self.distinct = [reference.normalized(walks(3 + side, size, LENGTH)) for side, size in enumerate(_DISTINCT)]
        self.series = [np.resize(some, (count, LENGTH)) for some in self.distinct]
        self.packed = [Packed.of(Rows.of(some, False), np.arange(count), "") for some in self.series]
        self.packed = [side._replace(values=side.values.astype(dtype)) for side in self.packed]
        self.work, self.operations = count**2 * count_cells(metric, LENGTH, LENGTH), 2 if metric == EUCLIDEAN else 4

    def load(self, backend: Backend) -> Any:
        return [side.placed(backend, self.metric) for side in self.packed]

    def compute(self, backend: Backend, loaded: Any) -> list[Any]:
        edge = 64 if count_workers(backend) > 16 else 128 * backend.tile_growth  # enough tiles for every core
        self.tiles = list(product([part for _, part in ranges(self.count, edge)], repeat=2))
        return in_parts(backend, partial(self._totals, backend, loaded), self.tiles)

    def _totals(self, backend: Backend, loaded: Any, tile: tuple[range, range]) -> Any:
        measure = pairs.Measure(pairs.EUCLIDEAN if self.metric == EUCLIDEAN else pairs.DTW)
        return backend.matrix_totals(measure, loaded[0], loaded[1], *tile, (LENGTH, LENGTH))

    def _truth(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return reference.squared_dtw(rows[:, None], columns[None], 0 if self.metric == EUCLIDEAN else BAND)

    def is_right(self, results: list[np.ndarray]) -> bool:
        truth = self._truth(*self.distinct)[np.ix_(*(np.arange(self.count) % size for size in _DISTINCT))]
        tolerance = 1e-4 if self.dtype == "float32" else 1e-11
        expected = (truth[rows.start : rows.stop, columns.start : columns.stop] for rows, columns in self.tiles)
        return all(np.allclose(*pair, tolerance, tolerance) for pair in zip(results, expected, strict=True))


class Keogh(Matrix):
    """The envelopes are worked out for each tile, as a search does."""

    def __init__(self, count: int) -> None:
        super().__init__(count, DTW(BAND), "float32")
        self.work = count**2 * LENGTH

    def _totals(self, backend: Backend, loaded: Any, tile: tuple[range, range]) -> Any:
        own, other = (
            Side.of(backend, self.metric, placed.values, side.starts[some], side.lengths[some], 1)
            for placed, side, some in zip(loaded, self.packed, map(np.array, tile), strict=True)
        )
        listed, probe = (
            backend.upload(pairs.every_pair(*map(len, tile))),
            Probe(own, other.span, pairs.Measure(pairs.DTW)),
        )
        return envelope_totals(pairs.KEOGH, probe, other, listed).reshape(-1, len(tile[0]))

    def fetch(self, backend: Backend, results: list[Any]) -> list[np.ndarray]:
        return [totals.T for totals in super().fetch(backend, results)]

    def _truth(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return reference.squared_keogh(rows, columns, BAND)


class Profile(Workload):
    """On noise no stride pays, so the screen visits every pair."""

    unit = "pairs"

    def __init__(self, samples: int, pruned: bool) -> None:
        self.x = (walks if pruned else noise)(5, samples)
        self.work, self.operations = (samples - LENGTH + 1) ** 2 / 2, None if pruned else 3

    def load(self, backend: Backend) -> Any:
        return Request.of(self.x, LENGTH, device=backend.name).open(include_flat=True)

    def compute(self, backend: Backend, loaded: Any) -> list[Any]:
        return [found[0] for found in loaded.nearest()]

    def is_right(self, results: list[np.ndarray]) -> bool:
        (distances, indices), windows = results, sliding_window_view(self.x, LENGTH)
        proven = np.linspace(0, len(windows) - 1, _PROVEN).astype(int)
        chosen, least = reference.normalized(windows[proven]), np.full(_PROVEN, np.inf)
        for _, part in ranges(len(windows), 4096):
            rows = np.array(part)
            own = reference.normalized(windows[rows])
            apart = np.linalg.norm(own - reference.normalized(windows[indices[rows]]), axis=1)
            if not _agree(distances[rows], apart) or (abs(indices[rows] - rows) <= LENGTH // 4).any():
                return False
            allowed = abs(proven[:, None] - rows) > LENGTH // 4
            least = np.minimum(
                least, reference.squared_distances(chosen, own).min(axis=1, where=allowed, initial=np.inf)
            )
        return _agree(distances[proven], np.sqrt(least))


class Nearest(Workload):
    """In an index that has been built."""

    unit = "pairs"

    def __init__(self, series: int, queries: int, metric: Metric) -> None:
        self.archive, self.queries = walks(6, series, LENGTH).astype(np.float32), walks(7, queries, LENGTH)
        self.index, self.metric, self.work = Index(self.archive, device="cpu"), metric, series * queries

    def load(self, backend: Backend) -> Any:
        placement.forget(self.index._state)
        placement.place(self.index._state, backend)

    def compute(self, backend: Backend, loaded: Any) -> list[Any]:
        return list(self.index.search(self.queries, K, self.metric, device=backend.name))

    def is_right(self, results: list[np.ndarray]) -> bool:
        (distances, ids), band = results, 0 if self.metric == EUCLIDEAN else BAND
        queries, found = reference.normalized(self.queries), reference.normalized(self.archive[ids])
        everything = pairwise(self.queries[:_PROVEN], self.archive, self.metric, device="cpu")  # which prunes nothing
        direct = np.sqrt(reference.squared_dtw(queries[:, None], found, band))
        return _agree(distances, direct) and _agree(distances[:_PROVEN], np.sort(everything)[:, :K])


def _agree(found: np.ndarray, expected: np.ndarray) -> bool:
    return np.allclose(found, expected, 1e-6, 1e-6 * LENGTH**0.5)


def workloads(scale: float) -> Iterator[Workload]:
    """One at a time, as each holds its data. scale: from SETS."""

    def times(count: int) -> int:
        return math.ceil(count * scale)

    makers: dict[str, Callable[[], Workload]] = {
        "sliding dot product, 8": lambda: SlidingDot(times(2**24), 8),
        "sliding dot product, 1,024": lambda: SlidingDot(times(2**22), 1024),
        "matrix profile, noise": lambda: Profile(times(2**17), pruned=False),
        "Euclidean, all pairs": lambda: Matrix(times(4096), EUCLIDEAN, "float32"),
        "LB_Keogh, all pairs": lambda: Keogh(times(2048)),
        "DTW, all pairs": lambda: Matrix(times(1024), DTW(BAND), "float32"),
        "DTW, all pairs, float64": lambda: Matrix(times(1024), DTW(BAND), "float64"),
        "matrix profile, walk": lambda: Profile(times(2**17), pruned=True),
        "k-NN": lambda: Nearest(times(100_000), times(4000), EUCLIDEAN),
        "k-NN, DTW": lambda: Nearest(times(25_000), times(200), DTW(BAND)),
    }
    for name, make in makers.items():
        workload = make()
        workload.name = name
        yield workload
