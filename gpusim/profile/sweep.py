"""Visit every pair of a join, tile by tile: screen in float32, refine what passes in float64."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from threading import Event
from typing import Any

import numpy as np

from ..kernels.backend import Backend
from ..kernels.bounds import Bound, Frame, make_grid
from ..kernels.layout import PAD, UNMATCHED, Array, Best, Grid, Windows, Zone
from ..runtime import tiles
from ..runtime.checkpoint import recall
from ..runtime.shared import Shared
from . import plan
from .best import Changes, changes_in, is_searching, keep_better, part_of, with_changes
from .join import Join, Side, tile_bytes_each


@dataclass(frozen=True)
class Span:
    """Consecutive windows of one side, with their neighbours when the tile started."""

    origin: int
    count: int
    series: Shared[tuple[np.ndarray, Windows]]
    best: Best

    def part(self, windows: range) -> "Span":
        return Span(
            self.origin + windows.start,
            len(windows),
            self.series,
            part_of(self.best, slice(windows.start, windows.stop)),
        )

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker can do without half of the bytes: places that count up, and neighbours that are only replaced."""
        bars, neighbors, taken, places = self.best
        plain = (np.diff(places[: self.count]) == 1).all()
        kept = neighbors if len(bars) > 1 else None, places[:1] if plain else places
        return _span_of, (self.origin, self.count, self.series, bars, taken, *kept)

    def on(self, backend: Backend, window: int) -> tuple[np.ndarray, Windows]:
        (samples, windows), stop = self.series.on(backend), self.origin + self.count
        return samples[self.origin : stop + window - 1], windows.part(self.origin, stop, window)


def _span_of(
    origin: int, count: int, series: Any, bars: np.ndarray, taken: np.ndarray, neighbors: Any, places: np.ndarray
) -> Span:  # fmt: skip
    places = places if len(places) > 1 else np.pad(places + np.arange(count, dtype=np.int32), (0, PAD))
    neighbors = np.full(bars.shape, -1, np.int32) if neighbors is None else neighbors
    return Span(origin, count, series, Best(bars, neighbors, taken, places))


@dataclass(frozen=True)
class Tile:
    """All that a worker needs. Where rows and columns overlap, one span holds both."""

    spans: list[Span]  # the rows' first, the columns' last
    height: int
    diagonals: range  # column minus row, each counted from its span's origin
    pairs: int
    window: int
    normalize: bool
    zone: Zone
    swapped: bool  # the rows are the other side


def sweep(
    backend: Backend,
    join: Join,
    own_best: Best,
    other_best: Best,
    label: str,
    tiles_each: int = plan.TILES_EACH,
    after_tile: Callable[[], None] = lambda: None,
) -> None:
    """Offer every pair to both of its windows. In a self-join with no direction, the two `Best` must be one."""
    # The pairs below the main diagonal are those above it with the sides swapped.
    ways = {False: (join, own_best, other_best), True: (join.swapped(), other_best, own_best)}
    wholes = {}
    for swapped in [join.direction == "left"] if join.is_self else ways:
        rows, columns = len(ways[swapped][0].own), len(ways[swapped][0].other)
        first = join.exclusion + 1 if join.is_self else int(swapped)
        wholes[swapped] = plan.Area(range(rows), range(first, columns), range(columns))
    pairs, bytes_each = sum(whole.pairs for whole in wholes.values()), tile_bytes_each(own_best, other_best)
    largest = tiles.affordable(backend, join.held_bytes, bytes_each) // 3  # a tile spans three edges
    share = pairs // (tiles_each * tiles.count_workers(backend))
    shape = plan.tile_shape(backend, share, len(join.own), join.window, backend.min_tile, largest)
    height, width = recall("shape", shape)

    def span(side: Side, best: Best, start: int, stop: int) -> Span:
        return Span(start, stop - start, side.shared, part_of(best, slice(start, stop)))

    def make_tiles() -> Iterator[tuple[int, Tile]]:
        for swapped, whole in wholes.items():
            way, row_best, column_best = ways[swapped]
            for area in plan.cut(whole, height, width):
                if row_best is column_best and area.columns.start <= area.rows.stop:
                    spans = [span(way.own, row_best, area.rows.start, area.columns.stop)]
                    diagonals = area.diagonals
                else:
                    spans = [
                        span(way.own, row_best, area.rows.start, area.rows.stop),
                        span(way.other, column_best, area.columns.start, area.columns.stop),
                    ]
                    diagonals = range(len(area.diagonals))
                tile = Tile(spans, len(area.rows), diagonals, area.pairs, way.window, way.normalize, way.zone, swapped)
                yield area.pairs, tile

    def merge(tile: Tile, found: list[Changes | None]) -> None:
        for best, span, changes in zip(ways[tile.swapped][1:], tile.spans, found, strict=False):
            if changes and len(changes[0]):
                keep_better(best, span.origin, with_changes(span.best, changes), join.window)
        after_tile()

    windows = min(2 * height + width, len(join.own) + len(join.other)) + 8 * join.window
    job = tiles.Job(
        label, make_tiles(), pairs, search_tile, merge, join.held_bytes, bytes_each * windows, split_tile, saved=True,
        portable=True, optional=True,
    )  # fmt: skip
    tiles.run(job, backend, brief=pairs <= backend.min_tile**2 // 2)


def split_tile(tile: Tile) -> list[Tile]:
    rows, columns = tile.spans[0], tile.spans[-1]
    return [
        replace(
            tile, spans=[rows.part(area.rows), columns.part(area.columns)], height=len(area.rows),
            diagonals=range(len(area.diagonals)), pairs=area.pairs,
        )
        for area in plan.quarters(plan.Area(range(tile.height), tile.diagonals, range(columns.count)))
    ]  # fmt: skip


def search_tile(backend: Backend, tile: Tile, stop: Event) -> list[Changes | None]:
    """The new neighbours of each span that is searching."""
    spans = tile.spans
    searching = [is_searching(span.best).any() for span in spans]
    if not any(searching):
        return []
    bests, series = (
        [start_from(backend, span.best) for span in spans],
        [span.on(backend, tile.window) for span in spans],
    )

    def refine(runs: Array) -> None:
        backend.refine(series[0][1], series[-1][1], bests[0], bests[-1], runs, tile.window, tile.normalize, tile.zone)

    if plan.is_worth_a_screen(backend, tile.pairs, tile.diagonals, tile.window):
        _screen(backend, tile, series, bests, refine, stop)
        if stop.is_set():
            return []
    else:
        refine(backend.upload(plan.whole_runs(tile.height, tile.diagonals, spans[-1].count)))
    found = zip(bests, spans, searching, strict=True)
    return [fetch(backend, best, span.best) if wanted else None for best, span, wanted in found]


def _screen(
    backend: Backend, tile: Tile, series: list[tuple[np.ndarray, Windows]], bests: list[Best],
    refine: Callable[[Array], None], stop: Event,
) -> None:  # fmt: skip
    spans, window, normalize = tile.spans, tile.window, tile.normalize
    # Raw distances compare levels across the two sides, so those must share a frame.
    frames = [Frame.fit(samples if normalize else series[0][0]) for samples, _ in series]
    sides = [(series[side][0], spans[side].best.bar, frames[side]) for side in (0, -1)]
    stride = plan.choose_stride(backend, tile.pairs, sides, window, normalize)

    seeded = not any(UNMATCHED in span.best.bar for span in spans)
    if not seeded:
        refine(backend.upload(plan.scattered_runs(tile.height, tile.diagonals, spans[-1].count)))

    def prepare(precision: np.dtype) -> tuple[Grid, list[Bound]]:
        grid = make_grid(tile.height, spans[-1].count, window, stride, precision)
        framed = zip(series, frames, strict=True)
        return grid, [Bound(backend, one[1], window, grid, frame, normalize, precision) for one, frame in framed]

    grid, bounds = prepare(np.dtype(np.float32))
    may_widen = backend.screens_in_float64 and tile.pairs >= plan.FEWEST_FLOAT64_PAIRS
    # New limits cost about as much as refining this many runs, so they wait until more were refined.
    unseen_runs = patience = 32 * sum(span.count for span in spans) // (window + 200)
    for wave, strips in enumerate(plan.waves(backend, tile.diagonals, tile.height, seeded)):
        if unseen_runs >= patience:
            limits, unseen_runs = [bound.limits(best.bar) for bound, best in zip(bounds, bests, strict=True)], 0
        refined = 0
        for runs in backend.screen(bounds[0].cores, bounds[-1].cores, limits[0], limits[-1], grid, strips):
            if stop.is_set():
                return
            refine(runs)
            unseen_runs += len(runs)
            refined += int(runs[:, 2].sum()) if may_widen else 0
        share = refined / (tile.pairs * len(strips) * backend.strip / len(tile.diagonals))
        if may_widen and plan.wants_float64(wave, share, stride):
            grid, bounds = prepare(np.dtype(np.float64))
            may_widen, unseen_runs = False, patience


def start_from(backend: Backend, best: Best) -> Best:
    """Put a copy on the device. The tile stays as it was, so it can be run again."""
    return Best(*map(backend.upload, (best.bars.copy(), best.neighbors.copy(), best.taken, best.places)))


def fetch(backend: Backend, found: Best, started: Best) -> Changes:
    on_host = started._replace(bars=backend.download(found.bars), neighbors=backend.download(found.neighbors))
    return changes_in(on_host, started)
