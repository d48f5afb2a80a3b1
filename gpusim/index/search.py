"""Searching the segments of an index, in tiles of queries. Each tile starts from the bars that earlier ones set."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from threading import Event
from typing import Any, NamedTuple

import numpy as np

from ..kernels.backend import Backend
from ..kernels.cpu import found as heaps
from ..kernels.cpu.decide import waiting_blocks
from ..kernels.layout import Array
from ..kernels.lists import (
    DAMAGED,
    NEAR_LISTS,
    STORED_TYPES,
    Barred,
    Found,
    Queries,
    Route,
    Rows,
    Search,
    padded,
    read_only,
)
from ..kernels.ragged import Ragged
from ..kernels.rounding import UNIT64, feature_error
from ..metrics.limits import radius_bar, radius_floor
from ..metrics.metric import EUCLIDEAN
from ..metrics.packed import too_large
from ..runtime.blas import one_blas_thread
from ..runtime.checkpoint import recall
from ..runtime.settings import current
from ..runtime.shared import Shared
from ..runtime.tiles import Job, count_workers, halves, ranges, require_memory, run
from .placement import Placed
from .shards import by_shards, share
from .state import Segment, State

_MOST_QUERIES = 512  # in a tile; more no longer fit in a core's cache
_BRIEF_WORK = 2**25  # bytes to read, under which threads cost more than they save
_FIRST_ROOM = 128  # for a query's matches in a range search; those with more are searched again
_BYTES_FOUND = 16
_SAME = read_only(np.empty(0, np.int64))  # as ids: rows keep their numbers
_ADVICE = "search with fewer queries at a time"


class Batch(NamedTuple):
    """Queries: some rows of an array, which in a self-search is a segment."""

    rows: Rows
    positions: np.ndarray
    segment: Segment | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker is sent only these rows."""
        rows, flat = self.rows, self.rows.data.view(STORED_TYPES[self.rows.kind])
        if self.segment:
            self.segment.check_rows(self.positions)
        values = (
            Ragged(flat, rows.starts, (rows.channels,))
            if len(rows.starts)
            else flat.reshape(-1, rows.channels, rows.length)
        )
        return _batch_of, (values[self.positions], rows.normalize)


def _batch_of(values: Array, normalize: bool) -> Batch:
    return Batch(Rows.of(values, normalize), np.arange(len(values)))


class _Tile(NamedTuple):
    part: Shared[Placed]
    number: int  # of the part
    first: int  # query
    batch: Batch
    own: np.ndarray  # as in `Barred`
    bars: np.ndarray


Scan = Callable[[Callable[..., Found], Placed, np.ndarray], Found]  # from a scan, what it scans, and the bars


def empty_best(queries: int, k: int, series: int) -> tuple[Found, int, int]:
    """Somewhere to keep the neighbours, the room in it for each query, and the memory that the result takes."""
    room = max(min(k, series), 1)
    require_memory(held_bytes := _BYTES_FOUND * queries * (k + room * (room < k)), _ADVICE)
    return Found.empty(np.full(queries, np.inf), room, nearest=True), room, held_bytes


def filled(best: Found, room: int, k: int) -> tuple[np.ndarray, np.ndarray]:
    """A row of k distances and of k ids for each query."""
    distances, ids = best.distances.reshape(-1, room), best.numbers.reshape(-1, room)
    if room == k:
        return distances, ids
    missing = [(0, 0), (0, k - room)]
    return np.pad(distances, missing, constant_values=np.inf), np.pad(ids, missing, constant_values=-1)


@dataclass
class Searcher:
    backend: Backend
    state: State
    parts: list[Placed]
    batches: list[Batch]
    near_lists: int | None = None  # to visit in an approximate search
    label: str = "searching"
    tallies: dict[Segment, np.ndarray] = field(default_factory=dict)

    @property
    def count(self) -> int:
        return sum(len(batch.positions) for batch in self.batches)

    def nearest(self, k: int) -> tuple[np.ndarray, np.ndarray]:
        best, room, held_bytes = empty_best(self.count, k, self.state.count)

        def merge(tile: _Tile, found: Found) -> None:
            heaps.merge(best, tile.first, found, self.parts[tile.number].ids)

        self._run(best.bars, partial(_nearest, room), merge, held_bytes, room)
        return filled(best, room, k)

    def within(self, radius: float) -> tuple[list[np.ndarray], list[np.ndarray]]:
        bar = radius_bar(radius, radius_floor(EUCLIDEAN, math.prod(self.state.shape or ()), self.state.normalize))
        kept: list[tuple[int, Found, np.ndarray]] = []
        counts, total = np.zeros(self.count, np.int64), 0

        def merge(tile: _Tile, found: Found) -> None:
            nonlocal total
            total += len(found.distances)
            require_memory(2 * _BYTES_FOUND * total, "use a smaller radius")
            counts[tile.first : tile.first + len(found.counts)] += found.counts
            kept.append((tile.first, found, self.parts[tile.number].ids))

        self._run(np.full(self.count, bar), _within, merge, 0, _FIRST_ROOM)
        matches = Found.empty(np.full(self.count, bar), counts, nearest=False)
        for first, found, ids in kept:
            heaps.merge(matches, first, found, ids)
        spans = list(map(slice, matches.starts[:-1].tolist(), matches.starts[1:].tolist()))
        return [matches.distances[span] for span in spans], [matches.numbers[span] for span in spans]

    def _run(
        self, bars: np.ndarray, scan: Scan, keep: Callable[[_Tile, Found], None], held_bytes: int, room: int
    ) -> None:  # fmt: skip
        if not (self.parts and self.count):
            return
        size, query_bytes, brief = self._tiling(held_bytes, room)

        def tiles(number: int) -> Iterator[tuple[int, _Tile]]:
            part, first = self.parts[number], 0
            shared = share(self.state, part.segment)
            for batch in self.batches:
                for count, span in ranges(len(batch.positions), size):
                    some = batch._replace(positions=batch.positions[span.start : span.stop])
                    own = some.positions if batch.segment is part.segment else np.full(count, -1)
                    yield (
                        count * len(part.ids),
                        _Tile(shared, number, first, some, own, bars[first : first + count].copy()),
                    )
                    first += count

        def merge(tile: _Tile, result: Any) -> None:
            segment, found = self.parts[tile.number].segment, Found(*result)
            self.tallies[segment] = self.tallies.get(segment, 0) + found.tally
            keep(tile, found)

        job = Job(
            self.label, by_shards(map(tiles, range(len(self.parts))), self.backend),
            self.count * sum(len(part.ids) for part in self.parts), partial(_search_tile, scan, self.near_lists), merge,
            held_bytes, size * query_bytes, _split, saved=True, portable=True, together=8,
        )  # fmt: skip
        with one_blas_thread(), np.errstate(under="ignore"):
            run(job, self.backend, brief)

    def _tiling(self, held_bytes: int, room: int) -> tuple[int, int, bool]:
        """The queries in a tile, the host memory for each, and whether to stay on the calling thread."""
        backend, width = self.backend, padded(math.prod(self.state.shape or ()))
        lists, workers = max(len(part.features.lists.sizes) for part in self.parts), count_workers(backend)
        query_bytes = 1000 + 26 * width + 28 * lists + 3 * _BYTES_FOUND * room + 264 * waiting_blocks(room)
        on_host, on_device = (
            (current().memory - held_bytes) // query_bytes,
            recall("free", backend.free_bytes()) / (64 * width + 20 * lists),
        )
        most = max(int(min(_MOST_QUERIES * backend.tile_growth, min(on_host, on_device) / workers)), 1)
        shares = -(-self.count // most)
        brief = self.count * (self.state.count + 2048) * min(width, 32) * len(self.parts) < _BRIEF_WORK
        if backend.name == "cpu" and not brief:  # a GPU is faster with all the queries at once
            shares = min(padded(shares, workers), self.count)
        return -(-self.count // shares), query_bytes, brief or shares == len(self.parts) == 1


def _split(tile: _Tile) -> list[_Tile]:
    parts = (slice(half.start, half.stop) for half in halves(range(len(tile.bars))))
    return [
        tile._replace(
            first=tile.first + some.start, batch=tile.batch._replace(positions=tile.batch.positions[some]),
            own=tile.own[some], bars=tile.bars[some],
        )
        for some in parts
    ]  # fmt: skip


def _search_tile(scan: Scan, near_lists: int | None, backend: Backend, tile: _Tile, stop: Event) -> Found:
    part = tile.part.on(backend)
    return scan(partial(_scan, backend, _prepare(backend, part, tile, near_lists), part, stop), part, tile.bars)


def _nearest(room: int, scan: Callable[..., Found], part: Placed, bars: np.ndarray) -> Found:
    return scan(bars, min(room, len(part.ids)), True)


def _within(scan: Callable[..., Found], part: Placed, bars: np.ndarray) -> Found:
    found = scan(bars, _FIRST_ROOM, False)
    require_memory(2 * _BYTES_FOUND * int(found.counts.sum()), "use a smaller radius")
    crowded = found.counts > _FIRST_ROOM
    whole = scan(np.where(crowded, bars, 0.0), found.counts, False)
    heaps.merge(whole, 0, found._replace(counts=np.where(crowded, 0, found.counts)), _SAME)
    return whole._replace(tally=found.tally)


def _prepare(backend: Backend, part: Placed, tile: _Tile, near_lists: int | None) -> Search:
    rows, positions, segment = tile.batch
    if segment:
        segment.check_rows(positions)
    values, norms = backend.standardize(rows, positions, backend.xp.zeros(rows.width), 1.0, np.float64)
    centred, sizes = backend.standardize(rows, positions, part.origin, 1.0, np.float64)
    features = centred if part.basis is None else centred @ part.basis
    queries, lists, xp = Queries(values, features, sizes), part.features.lists, backend.xp
    drift = 2 * feature_error(rows.width, features.shape[1], UNIT64)
    near = min(near_lists or NEAR_LISTS, len(lists.sizes))
    shape = len(lists.sizes), len(positions)
    waves = np.array(sorted({0, min(near, 1), near, near + 1}))
    visits = Route(xp.empty(shape), xp.empty(shape, np.int32), waves, near_lists is not None)
    backend.route(part.lists, queries, drift, near, visits)

    if (large := np.isinf(backend.download(sizes))).any():
        raise too_large(f"query {tile.first + large.argmax()}")
    if (flat := backend.download(norms) == 0).any():  # it ties with nearly every series, which bytes cannot show
        flat, from_flats = backend.upload(flat), backend.upload(part.features.arrays["from_flats"])
        visits.bounds[:, flat] = xp.fmax(visits.bounds[:, flat], from_flats[:, None])
    return Search(part.lists, part.rows, queries, visits, Barred(part.segment.removed, tile.own), drift)


def _scan(
    backend: Backend, search: Search, part: Placed, stop: Event, bars: np.ndarray, room: int | np.ndarray, nearest: bool
) -> Found:
    lists = part.features.lists
    found = Found.empty(bars.copy(), room, nearest, len(lists.ends))  # the tile may have to run again
    for _ in backend.search(search, lists, found) if bars.any() else ():
        if stop.is_set():
            break
    if found.tally[DAMAGED]:
        raise part.segment.damage()
    heaps.sort(found)
    return found
