"""Searching the segments of an index under DTW or LCSS, in tiles of queries and series of similar lengths."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from threading import Event
from typing import Any, NamedTuple

import numpy as np

from ..kernels.backend import Backend
from ..kernels.cpu import found as heaps
from ..kernels.lists import BLOCK, padded
from ..metrics.cascade import Candidates, Cascade, Sifted, Tally, no_means
from ..metrics.elastic import DTW, LCSS
from ..metrics.limits import radius_bar, radius_floor, seeded_bar
from ..metrics.metric import count_cells
from ..metrics.packed import Packed, listed_distances
from ..metrics.plan import Appetite, is_brief
from ..metrics.stages import Side, span_of
from ..runtime.settings import current
from ..runtime.shared import Shared
from ..runtime.tiles import Job, count_workers, halves, require_memory, run
from .means import Paa
from .placement import Placed
from .search import Batch, Searcher, empty_best, filled
from .shards import by_shards, share
from .state import Segment, State

_LENGTH_RATIO = 1.25  # between series that share a tile; bounds loosen as it grows
_BYTES_FOUND = 64


class _Queries(NamedTuple):
    """Those of one tile."""

    numbers: np.ndarray  # among all queries
    batch: Batch


class _Tile(NamedTuple):
    segment: Shared[Placed | Segment]
    number: int  # of the segment
    rows: np.ndarray
    queries: _Queries
    cascade: Shared[Cascade]
    bars: np.ndarray


@dataclass
class ElasticSearcher:
    backend: Backend
    state: State
    parts: list[Placed]  # none if lengths differ
    batches: list[Batch]  # on the host
    metric: DTW | LCSS
    tallies: dict[Segment, Tally] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.count = sum(len(batch.positions) for batch in self.batches)
        self._longest = max((b.segment.longest if b.segment else b.rows.length for b in self.batches), default=1)

    def nearest(self, k: int) -> tuple[np.ndarray, np.ndarray]:
        best, room, held_bytes = empty_best(self.count, k, self.state.count)

        def keep(queries: np.ndarray, ids: np.ndarray, distances: np.ndarray) -> None:
            heaps.offer_all(best, np.column_stack([queries, ids]), distances)

        self._run(best.bars, keep, held_bytes, self._seed(best.bars, room, held_bytes))
        heaps.sort(best)
        return filled(best, room, k)

    def within(self, radius: float) -> tuple[list[np.ndarray], list[np.ndarray]]:
        floor = radius_floor(self.metric, self._longest, self.state.normalize)
        kept, total = [(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))], 0

        def keep(queries: np.ndarray, ids: np.ndarray, distances: np.ndarray) -> None:
            nonlocal total
            require_memory(_BYTES_FOUND * (total := total + len(ids)), "use a smaller radius")
            kept.append((queries, ids, distances))

        self._run(np.full(self.count, radius_bar(radius, floor)), keep, 0, seeded=True)
        queries, ids, distances = map(np.concatenate, zip(*kept, strict=True))
        order, ends = np.lexsort((ids, distances, queries)), np.bincount(queries, minlength=self.count).cumsum()
        return np.split(distances[order], ends)[:-1], np.split(ids[order], ends)[:-1]

    def _cells(self, a: int, b: int) -> int:
        return count_cells(self.metric, a, b) * self.batches[0].rows.channels

    def _brief(self) -> bool:
        cells = max(self._cells(self._longest, segment.longest) for segment in self.state.segments)
        return is_brief(self.count * self.state.count, cells)

    def _query_tiles(self, size_for: Callable[[int], int]) -> Iterator[_Queries]:
        """`size_for` gives the most queries in a tile from the length of its longest."""
        first = 0
        for batch in self.batches:
            for group in _similar(lengths := batch.rows.lengths(batch.positions)):
                step = -(-len(group) // -(-len(group) // size_for(int(lengths[group[-1]]))))
                for some in (group[start : start + step] for start in range(0, len(group), step)):
                    yield _Queries(first + some, batch._replace(positions=batch.positions[some]))
            first += len(batch.positions)

    def _pack(self, queries: _Queries) -> Packed:
        rows, positions, segment = queries.batch
        if segment:
            segment.check_rows(positions)
        return Packed.of(rows, positions, "query {}", queries.numbers)

    def _seed(self, bars: np.ndarray, k: int, held_bytes: int) -> bool:
        """Set bars from the queries' Euclidean neighbours, where they have any and it pays."""
        length, wanted = (self.state.shape or (0,))[-1], k + min(max(k, 64), self.state.count // 64)
        alike = all(batch.rows.length == length and not len(batch.rows.starts) for batch in self.batches)
        if not (self.count and self.parts and alike) or self._brief() or 8 * wanted > self.state.count:
            return False
        values = math.prod(self.state.shape or ())
        appetite = Appetite.of(self.backend, self.count, values, self._cells(length, length))
        if wanted > appetite.batch or 16 * self.count * wanted + held_bytes > current().memory // 4:
            return False
        ids = Searcher(self.backend, self.state, self.parts, self.batches, label="seeding").nearest(wanted)[1]

        def compute(backend: Backend, queries: _Queries, stop: Event) -> np.ndarray:
            own, exact = ids[queries.numbers], self._pack(queries)
            distances, (rows, places) = np.full(own.shape, np.inf), np.nonzero(own >= 0)
            for segment, held, positions in self.state.locate(own[rows, places]):
                pairs = np.column_stack([rows[held], np.arange(len(positions))]).astype(np.int32)
                found = listed_distances(
                    backend, self.metric, exact, _exact(segment, positions, self.state.normalize), pairs
                )
                distances[rows[held], places[held]] = found
            return np.partition(distances, k - 1)[:, k - 1]

        def merge(queries: _Queries, reached: np.ndarray) -> None:
            bars[queries.numbers] = seeded_bar(reached)

        step = min(appetite.batch // wanted, max(-(-self.count // count_workers(self.backend)), 4))
        tiles = ((len(queries.numbers), queries) for queries in self._query_tiles(lambda _: step))
        job = Job("seeding", tiles, self.count, compute, merge, held_bytes + ids.nbytes, appetite.bytes)
        run(job, self.backend, brief=self.count <= step)
        return True

    def _run(self, bars: np.ndarray, keep: Callable[..., None], held_bytes: int, seeded: bool) -> None:
        if not (self.count and self.state.segments):
            return

        def merge(tile: _Tile, result: list[Any]) -> None:
            sifted = Sifted._make([*result[:3], Tally(**result[3])])
            segment, rows, batch = self.state.segments[tile.number], tile.rows[sifted.positions], tile.queries.batch
            allowed = ~segment.removed[rows] if len(segment.removed) else np.ones(len(rows), bool)
            if batch.segment is segment:
                allowed &= rows != batch.positions[sifted.queries]
            keep(tile.queries.numbers[sifted.queries[allowed]], segment.ids[rows[allowed]], sifted.distances[allowed])
            self.tallies.setdefault(segment, Tally()).add(sifted.tally)

        brief, longest = self._brief(), self._longest
        tiles = (self._tiles(number, bars, seeded or brief, brief) for number in range(len(self.state.segments)))
        tile_bytes = max(self._appetite(self.count, longest, s.longest).bytes for s in self.state.segments)
        work = self.count * sum(len(s.ids) if self._paa(s) else s.count for s in self.state.segments)
        job = Job(
            "searching", by_shards(tiles, self.backend), work, partial(_sift, self.state.normalize), merge, held_bytes,
            tile_bytes, _split, saved=True, portable=True, together=4,
        )  # fmt: skip
        run(job, self.backend, brief)

    def _paa(self, segment: Segment) -> Paa | None:
        return segment.paa if isinstance(self.metric, DTW) else None

    def _appetite(self, queries: int, a: int, b: int) -> Appetite:
        return Appetite.of(self.backend, queries, max(a, b) * self.batches[0].rows.channels, self._cells(a, b))

    def _tiles(self, number: int, bars: np.ndarray, seeded: bool, brief: bool) -> Iterator[tuple[int, _Tile]]:
        segment = self.state.segments[number]
        paa, lengths, shared = self._paa(segment), segment.lengths, share(self.state, segment)
        held = np.arange(len(lengths)) if paa else segment.live_rows()
        groups, frame = [held[group] for group in _similar(lengths[held])], segment.frame(self.state.normalize)
        for queries in self._query_tiles(lambda length: self._appetite(self.count, length, segment.longest).queries):
            exact, count, seen = self._pack(queries), len(queries.numbers), 0
            longest = int(exact.lengths[-1])
            for group in sorted(groups, key=lambda group: abs(math.log(lengths[group[-1]] / longest))):
                span = span_of(lengths[group[[0, -1]]])
                appetite = self._appetite(count, longest, span[1])
                cascade = Shared(
                    _cascade, self.metric, queries.batch, exact, frame, span, paa and paa.size, appetite.batch
                )
                fair = len(group) if brief else -(-len(group) * self.count // (count * count_workers(self.backend)))
                most, start = min(appetite.pairs // count, fair, 32 * appetite.batch), 0
                while start < len(group):
                    # Bars fall only between tiles, so those that start with none are small.
                    rows = group[start : start + padded(most if seeded else min(most, seen // 3 + 1), BLOCK)]
                    yield count * len(rows), _Tile(shared, number, rows, queries, cascade, bars[queries.numbers])
                    start, seen = start + len(rows), seen + len(rows)


def _cascade(backend: Backend, metric: DTW | LCSS, batch: Batch, *arguments: Any) -> Cascade:
    return Cascade(backend, metric, batch.rows, batch.positions, *arguments)


def _split(tile: _Tile) -> list[_Tile]:
    return [tile._replace(rows=tile.rows[half.start : half.stop]) for half in halves(range(len(tile.rows)), BLOCK)]


def _sift(normalize: bool, backend: Backend, tile: _Tile, stop: Event) -> list[Any]:
    cascade, part = tile.cascade.on(backend), tile.segment.on(backend)
    segment, rows = (part, part.rows(normalize)) if isinstance(part, Segment) else (part.segment, part.rows)
    means = no_means(backend, len(tile.rows))
    if cascade.segment is not None and segment.paa:  # the rows are then adjacent, from the start of a block
        means = means._replace(blocks=segment.paa.placed(backend)[int(tile.rows[0]) // BLOCK :])

    def rough(positions: np.ndarray) -> Side:
        if rows.on_host:
            segment.check_rows(tile.rows[positions])
        values, starts = backend.collect(rows, tile.rows[positions], *segment.frame(normalize))
        return Side.of(backend, cascade.metric, values, starts, rows.lengths(tile.rows[positions]), rows.channels)

    candidates = Candidates(means, rough, lambda positions: _exact(segment, tile.rows[positions], normalize))
    *found, tally = cascade.sift(candidates, tile.bars, stop)
    return [*found, vars(tally)]


def _exact(segment: Segment, rows: np.ndarray, normalize: bool) -> Packed:
    return Packed.of(*segment.on_host(rows, normalize), "series {}", segment.ids[rows])


def _similar(lengths: np.ndarray) -> list[np.ndarray]:
    """Positions, in groups of similar lengths, each shortest first."""
    if len(lengths) == 0 or lengths.min() == lengths.max():
        return [np.arange(len(lengths))] if len(lengths) else []
    order = np.argsort(lengths, kind="stable")
    classes = (np.log(lengths[order] / lengths[order[0]]) / math.log(_LENGTH_RATIO)).astype(int)
    return np.split(order, np.flatnonzero(np.diff(classes)) + 1)
