"""The best matches of queries inside recordings."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from threading import Event
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError
from ..inputs import as_count, as_radius
from ..kernels.backend import Backend
from ..kernels.lists import Rows
from ..kernels.rounding import TOLERANCE
from ..metrics.cascade import Cascade
from ..metrics.elastic import LCSS
from ..metrics.euclidean import Euclidean
from ..metrics.limits import Frame, radius_bar, radius_floor, seeded_bar
from ..metrics.metric import EUCLIDEAN, GPU_WORK_BYTES, Metric, count_cells, gpu_cells, require_metric
from ..metrics.packed import Packed, listed_distances
from ..metrics.plan import Appetite, is_brief
from ..runtime.checkpoint import Checkpoint, checkpointed, identify
from ..runtime.devices import Device, choose_backend, cpu_backend, may_be_cpu
from ..runtime.settings import current
from ..runtime.shared import Shared
from ..runtime.tiles import Job, affordable, count_workers, halves, ranges, require_memory, run
from . import direct, windows
from .distance import BYTES_PER_TILE_SAMPLE, distances_along
from .found import Found
from .matches import Matches, worth_keeping
from .recordings import Source, Stream, Task

_DEFAULT_K = 10
_BYTES_PER_MATCH = 64
_SEED_SAMPLES = 16  # of a query, at least, in the coarse search for seeds
_TILE_GROWTH = 4  # over a profile's tile, as most windows cost far less here
_WORTH_A_THREAD = 2**27  # cells, of which bounds rule out most

Offers = list[np.ndarray]  # the queries, starts and distances of some windows, in order of query and start


class Tile(NamedTuple):
    windows: range
    length: int
    stream: Shared[Stream] | Stream  # that holds them
    bars: np.ndarray  # for each query

    def read(self, backend: Backend) -> np.ndarray:
        stream = self.stream.on(backend) if isinstance(self.stream, Shared) else self.stream
        return stream.read(self.windows.start, self.windows.stop + self.length - 1)


def find(
    query: Any, x: Any, k: int | None = None, metric: Metric = EUCLIDEAN, *, radius: float | None = None,
    normalize: bool = True, device: Device = "auto", checkpoint: Checkpoint = None,
) -> Found:  # fmt: skip
    """The distances and starts of the query's best matches in x, best first. They start at least its length apart.

    query: one series, or an array or a list of many, which gives a row of results for each.
    x: a recording, shaped (time,) or (channels, time). A list of recordings adds a third result: the number of each
        match's recording. Memmaps, and Dask and Zarr arrays, are read a stretch at a time.
    k: how many to find; inf and -1 fill up for those that do not exist. The default is 10, or with a radius, all.
    radius: the largest distance of a match. With no k, the results are as long as there are matches.
    normalize: bring the query, and each window on its own, to mean 0 and standard deviation 1.
    checkpoint: as in `matrix_profile`.

    The result is a tuple. Its `to_pandas()` gives a row for each match, with its time if x has times.
    """
    require_metric(metric)
    radius = as_radius(radius)
    k = as_count(_DEFAULT_K if k is None else k, "k", 1) if k is not None or radius is None else None
    plain = may_be_cpu(device) and checkpoint is None
    if k and plain and (few := direct.matches(query, x, k, metric, radius, bool(normalize))):
        return Found.of(few, False, [None])

    task = Task.of(query, x)
    require_memory(24 * len(task.queries) * (k or 0), "ask for fewer matches")
    with checkpointed(checkpoint):
        found = _find(task, k, metric, radius, bool(normalize), device)
    columns = [list(column) for column in zip(*(found[number] for number in range(len(found))), strict=True)]
    results = [column if k is None else _filled(column, k) for column in columns]
    return Found.of(results, task.many_queries, task.clocks)


def _find(
    task: Task, k: int | None, metric: Metric, radius: float | None, normalize: bool, device: Device
) -> dict[int, tuple[np.ndarray, ...]]:  # fmt: skip
    """The results of each query, by its number."""
    identify(task.queries, task.stream.recordings, k, metric, radius, normalize)
    by_length: dict[int, list[int]] = {}
    for number, one in enumerate(task.queries):
        by_length.setdefault(one.shape[1], []).append(number)
    found, source = dict[int, tuple[np.ndarray, ...]](), Source(task.stream)
    for length, numbers in by_length.items():
        values, count = length * task.stream.channels, task.stream.windows(length)
        cells = count_cells(metric, length, length) * task.stream.channels
        # A GPU repays the transfer only if many queries share it.
        worth = count * len(numbers) * min(gpu_cells(cells) / 256, len(numbers))
        backend = choose_backend(device, worth, held_bytes=GPU_WORK_BYTES)
        step = Appetite.of(backend, len(numbers), values, cells).queries
        for some in (numbers[first : first + step] for first in range(0, len(numbers), step)):
            queries = np.array([task.queries[number] for number in some], np.float64)
            with np.errstate(under="ignore"):
                search = _Search(backend, metric, queries, source, normalize, k)
                for number, (distances, positions) in zip(some, search.within(radius), strict=True):
                    found[number] = distances, *task.stream.locate(positions)[: 1 + task.many_recordings]
    return found


def _filled(rows: list[np.ndarray], k: int) -> np.ndarray:
    out = np.full((len(rows), k), np.inf if rows[0].dtype.kind == "f" else -1)
    for place, row in zip(out, rows, strict=True):
        place[: len(row)] = row
    return out


@dataclass
class _Search:
    backend: Backend
    metric: Metric
    queries: np.ndarray  # (queries, channels, length)
    source: Source
    normalize: bool
    k: int | None
    label: str = "finding"

    def __post_init__(self) -> None:
        self.rows, self.everyone = Rows.of(self.queries, self.normalize), np.arange(len(self.queries))
        self.exact = Packed.of(self.rows, self.everyone, "a query")
        self.length, self.values = self.queries.shape[2], self.queries[0].size
        self.stream = self.source.stream
        self.count = self.stream.windows(self.length)

    def within(self, radius: float | None) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Each query's distances and positions in the stream."""
        floor = radius_floor(self.metric, self.values, self.normalize)
        bar = math.inf if radius is None else radius_bar(radius, floor)
        if not isinstance(self.metric, Euclidean):
            yield from (matches.best() for matches in self._by_cascade(bar))
            return
        for query, matches in enumerate(self._by_profiles(bar * (1 + TOLERANCE) + TOLERANCE * floor)):
            positions = np.sort(matches.best()[1])
            distances = self._measure(query, positions)
            order = np.argsort(distances, kind="stable")[: np.count_nonzero(distances < bar)]
            yield distances[order], positions[order]

    def _by_profiles(self, bar: float) -> list[Matches]:
        offers = partial(_offers_by_profiles, self.queries, self.normalize, self.k)
        each = BYTES_PER_TILE_SAMPLE * self.stream.channels + 32 * len(self.queries)
        size = min(self.backend.max_tile, affordable(self.backend, 0, 4 * each))
        return self._run(offers, np.full(len(self.queries), bar), max(size, 4 * self.length), each, 0)

    def _by_cascade(self, bar: float) -> list[Matches]:
        backend, length, queries = self.backend, self.length, len(self.queries)
        cells = count_cells(self.metric, length, length) * self.stream.channels
        appetite, frame = Appetite.of(backend, queries, self.values, cells), Frame.fit(self.rows, self.everyone)
        segment = None if isinstance(self.metric, LCSS) else windows.segment_size(length)
        cascade = Shared(_cascade, self.metric, self.queries, self.normalize, frame, segment, appetite.batch)
        offers = partial(_offers_by_cascade, cascade, None if self.normalize else frame)
        bars = np.full(queries, bar)
        if self.k is not None and not is_brief(self.count * queries, cells):
            with suppress(InputError):  # values too far apart in size for a distance profile
                bars = np.minimum(bars, self._seeded_bars(self.k))
        each = windows.BYTES_PER_SAMPLE * self.stream.channels
        share = max(-(-self.count // (2 * count_workers(backend))), _WORTH_A_THREAD // (queries * cells))
        size = min(appetite.pairs // queries, _TILE_GROWTH * backend.max_tile, affordable(backend, 0, 4 * each), share)
        return self._run(offers, bars, max(size, min(length, appetite.pairs // queries), 1), each, appetite.bytes)

    def _seeded_bars(self, k: int) -> np.ndarray:
        """From the Euclidean matches among every few samples, which are seldom much worse than the true ones."""
        step = max(self.length // _SEED_SAMPLES, 1)
        queries = np.ascontiguousarray(self.queries[..., ::step])
        backend = self.backend if self.backend.name == "cpu" else cpu_backend()
        coarse = _Search(backend, EUCLIDEAN, queries, self.source.every(step), self.normalize, 3 * k + 8, "seeding")
        reached = np.empty(len(queries))
        for query, found in enumerate(coarse._by_profiles(math.inf)):
            starts, numbers = coarse.stream.locate(found.best()[1])
            starts = starts[:, None] * step + np.array([-step // 3, 0, step // 3])
            firsts, ends = self.stream.firsts[numbers, None], self.stream.firsts[numbers + 1, None] - self.length
            positions = np.unique((firsts + starts)[(starts >= 0) & (firsts + starts < ends)])
            seeds = Matches(self.length, k, math.inf)
            seeds.add(positions, self._measure(query, positions))
            reached[query] = seeds.reached()
        return seeded_bar(reached)

    def _measure(self, query: int, positions: np.ndarray) -> np.ndarray:
        out, step = np.empty(len(positions)), max(min(2**20, current().memory // 128) // self.values, 1)
        for _, span in ranges(len(positions), step):
            some = self.stream.take(positions[span.start : span.stop], self.length)
            columns = Packed.of(Rows.of(some, self.normalize), np.arange(len(some)), "x")
            pairs = np.column_stack([np.full(len(some), query), np.arange(len(some))]).astype(np.int32)
            with self.backend.stream():
                out[span.start : span.stop] = listed_distances(self.backend, self.metric, self.exact, columns, pairs)
        return out

    def _run(
        self, offers: Callable[[Backend, Tile, Event], Offers], bars: np.ndarray, size: int, bytes_each: int,
        more_bytes: int,
    ) -> list[Matches]:  # fmt: skip
        everyone = [Matches(self.length, self.k, bar) for bar in bars.tolist()]

        def merge(tile: Tile, found: Offers) -> None:
            owners, starts, distances = found
            for first, stop in pairwise(np.flatnonzero(np.diff(owners, prepend=-1, append=-1)).tolist()):
                query = owners[first]
                everyone[query].add(starts[first:stop] + tile.windows.start, distances[first:stop])
                bars[query] = everyone[query].bar
            require_memory(_BYTES_PER_MATCH * sum(matches.count for matches in everyone), "use a smaller k or radius")

        def tiles() -> Iterator[tuple[int, Tile]]:
            for count, span in ranges(self.count, size):
                part = self.source.part(span.start, span.stop + self.length - 1)
                yield count, Tile(span, self.length, part, bars.copy())

        tile_bytes = bytes_each * (min(size, self.count) + self.length) + more_bytes
        job = Job(
            self.label, tiles(), self.count, offers, merge, 0, tile_bytes, _split, saved=True, portable=True,
            together=min(max(self.backend.max_tile // size, 1), 32),
        )  # fmt: skip
        run(job, self.backend, brief=self.count <= size)
        return everyone


def _split(tile: Tile) -> list[Tile]:
    return [tile._replace(windows=half) for half in halves(tile.windows, tile.length)]


def _offers_by_profiles(
    queries: np.ndarray, normalize: bool, k: int | None, backend: Backend, tile: Tile, stop: Event
) -> Offers:  # fmt: skip
    found = [(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))]
    for query, distances in enumerate(distances_along(backend, queries, tile.read(backend), normalize)):
        if stop.is_set():
            break
        if len(kept := worth_keeping(distances, tile.length, k, tile.bars[query])):
            found.append((np.full(len(kept), query), kept, distances[kept]))
    return [np.concatenate(column) for column in zip(*found, strict=True)]


def _cascade(
    backend: Backend, metric: Metric, queries: np.ndarray, normalize: bool, frame: Frame, segment: int | None,
    batch: int,
) -> Cascade:  # fmt: skip
    rows, everyone, length = Rows.of(queries, normalize), np.arange(len(queries)), queries.shape[2]
    exact, unit = Packed.of(rows, everyone, "a query"), windows.rough_unit(length)
    return Cascade(backend, metric, rows, everyone, exact, frame, (length, length), segment, batch, unit)


def _offers_by_cascade(
    shared: Shared[Cascade], frame: Frame | None, backend: Backend, tile: Tile, stop: Event
) -> Offers:
    cascade = shared.on(backend)
    candidates = windows.as_candidates(backend, cascade.metric, tile.read(backend), tile.length, frame)
    owners, positions, distances, _ = cascade.sift(candidates, tile.bars, stop)
    order = np.argsort(owners, kind="stable")
    return [owners[order], positions[order], distances[order]]
