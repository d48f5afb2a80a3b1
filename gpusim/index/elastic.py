"""Searching the segments of an index under DTW or LCSS, in tiles of queries and series of similar lengths."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from threading import Event
from typing import NamedTuple

import numpy as np

from ..kernels.backend import Backend
from ..kernels.cpu import found as heaps
from ..kernels.layout import Array
from ..kernels.lists import BLOCK, Barred, padded
from ..metrics.cascade import Candidates, Cascade, Sifted, Tally, no_means
from ..metrics.elastic import DTW, LCSS
from ..metrics.limits import radius_bar, radius_floor, seeded_bar
from ..metrics.metric import count_cells
from ..metrics.packed import Packed, listed_distances
from ..metrics.plan import Appetite, is_brief
from ..metrics.stages import Side, span_of
from ..runtime.settings import current
from ..runtime.tiles import Job, count_workers, require_memory, run
from .means import Paa
from .placement import Placed
from .search import Batch, Searcher, empty_best, filled
from .state import Segment, State

_LENGTH_RATIO = 1.25  # between series that share a tile; bounds loosen as it grows
_BYTES_FOUND = 64


class _Queries(NamedTuple):
    """Those of one tile."""

    numbers: np.ndarray  # among all queries
    batch: Batch


class _Tile(NamedTuple):
    segment: Segment
    rows: np.ndarray
    queries: _Queries
    cascade: Cascade
    blocks: Array | None  # of the segment's PAA features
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
        self._rows = {part.segment: part.rows for part in self.parts}

    def nearest(self, k: int) -> tuple[np.ndarray, np.ndarray]:
        best, room, held_bytes = empty_best(self.count, k, self.state.count)
        anyone, no_bars = Barred(np.empty(0, bool), np.full(self.count, -1)), np.full(self.count, np.inf)

        def keep(queries: np.ndarray, ids: np.ndarray, distances: np.ndarray) -> None:
            heaps.offer_all(best, anyone, np.column_stack([queries, ids]), distances, no_bars)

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
        ids = Searcher(self.backend, self.state, self.parts, self.batches).nearest(wanted)[1]

        def compute(backend: Backend, queries: _Queries, stop: Event) -> np.ndarray:
            own, exact = ids[queries.numbers], self._pack(queries)
            distances, (rows, places) = np.full(own.shape, np.inf), np.nonzero(own >= 0)
            for segment, held, positions in self.state.locate(own[rows, places]):
                pairs = np.column_stack([rows[held], np.arange(len(positions))]).astype(np.int32)
                found = listed_distances(backend, self.metric, exact, self._exact(segment, positions), pairs)
                distances[rows[held], places[held]] = found
            return np.partition(distances, k - 1)[:, k - 1]

        def merge(queries: _Queries, reached: np.ndarray) -> None:
            bars[queries.numbers] = seeded_bar(reached)

        step = min(appetite.batch // wanted, max(-(-self.count // count_workers(self.backend)), 4))
        tiles = ((len(queries.numbers), queries) for queries in self._query_tiles(lambda _: step))
        job = Job("seeding", tiles, self.count, compute, merge, held_bytes + ids.nbytes, appetite.bytes)
        run(job, self.backend, brief=self.count <= step)
        return True

    def _exact(self, segment: Segment, rows: np.ndarray) -> Packed:
        return Packed.of(*segment.on_host(rows, self.state.normalize), "series {}", segment.ids[rows])

    def _run(self, bars: np.ndarray, keep: Callable[..., None], held_bytes: int, seeded: bool) -> None:
        if not (self.count and self.state.segments):
            return

        def compute(backend: Backend, tile: _Tile, stop: Event) -> Sifted:
            return tile.cascade.sift(self._candidates(tile), tile.bars, stop)

        def merge(tile: _Tile, sifted: Sifted) -> None:
            segment, rows, batch = tile.segment, tile.rows[sifted.positions], tile.queries.batch
            allowed = ~segment.removed[rows] if len(segment.removed) else np.ones(len(rows), bool)
            if batch.segment is segment:
                allowed &= rows != batch.positions[sifted.queries]
            keep(tile.queries.numbers[sifted.queries[allowed]], segment.ids[rows[allowed]], sifted.distances[allowed])
            self.tallies.setdefault(segment, Tally()).add(sifted.tally)

        brief, longest = self._brief(), self._longest
        tiles = (tile for segment in self.state.segments for tile in self._tiles(segment, bars, seeded or brief, brief))
        tile_bytes = max(self._appetite(self.count, longest, s.longest).bytes for s in self.state.segments)
        work = self.count * sum(len(s.ids) if self._paa(s) else s.count for s in self.state.segments)
        run(Job("searching", tiles, work, compute, merge, held_bytes, tile_bytes), self.backend, brief)

    def _paa(self, segment: Segment) -> Paa | None:
        return segment.paa if isinstance(self.metric, DTW) else None

    def _appetite(self, queries: int, a: int, b: int) -> Appetite:
        return Appetite.of(self.backend, queries, max(a, b) * self.batches[0].rows.channels, self._cells(a, b))

    def _tiles(self, segment: Segment, bars: np.ndarray, seeded: bool, brief: bool) -> Iterator[tuple[int, _Tile]]:
        paa, lengths = self._paa(segment), segment.lengths
        size, blocks = (paa.size, paa.placed(self.backend)) if paa else (None, None)
        held = np.arange(len(lengths)) if paa else segment.live_rows()
        groups, frame = [held[group] for group in _similar(lengths[held])], segment.frame(self.state.normalize)
        for queries in self._query_tiles(lambda length: self._appetite(self.count, length, segment.longest).queries):
            exact, count, seen = self._pack(queries), len(queries.numbers), 0
            longest = int(exact.lengths[-1])
            for group in sorted(groups, key=lambda group: abs(math.log(lengths[group[-1]] / longest))):
                span = span_of(lengths[group[[0, -1]]])
                appetite = self._appetite(count, longest, span[1])
                cascade = Cascade(
                    self.backend, self.metric, *queries.batch[:2], exact, frame, span, size, appetite.batch
                )
                share = len(group) if brief else -(-len(group) * self.count // (count * count_workers(self.backend)))
                most, start = min(appetite.pairs // count, share, 32 * appetite.batch), 0
                while start < len(group):
                    # Bars fall only between tiles, so those that start with none are small.
                    rows = group[start : start + padded(most if seeded else min(most, seen // 3 + 1), BLOCK)]
                    yield count * len(rows), _Tile(segment, rows, queries, cascade, blocks, bars[queries.numbers])
                    start, seen = start + len(rows), seen + len(rows)

    def _candidates(self, tile: _Tile) -> Candidates:
        backend, segment, normalize = self.backend, tile.segment, self.state.normalize
        rows = self._rows.get(segment) or segment.rows(normalize)
        means = no_means(backend, len(tile.rows))
        if tile.blocks is not None:  # the rows are then adjacent, from the start of a block
            means = means._replace(blocks=tile.blocks[int(tile.rows[0]) // BLOCK :])

        def rough(positions: np.ndarray) -> Side:
            if rows.on_host:
                segment.check_rows(tile.rows[positions])
            values, starts = backend.collect(rows, tile.rows[positions], *segment.frame(normalize))
            return Side.of(backend, self.metric, values, starts, rows.lengths(tile.rows[positions]), rows.channels)

        return Candidates(means, rough, lambda positions: self._exact(segment, tile.rows[positions]))


def _similar(lengths: np.ndarray) -> list[np.ndarray]:
    """Positions, in groups of similar lengths, each shortest first."""
    if len(lengths) == 0 or lengths.min() == lengths.max():
        return [np.arange(len(lengths))] if len(lengths) else []
    order = np.argsort(lengths, kind="stable")
    classes = (np.log(lengths[order] / lengths[order[0]]) / math.log(_LENGTH_RATIO)).astype(int)
    return np.split(order, np.flatnonzero(np.diff(classes)) + 1)
