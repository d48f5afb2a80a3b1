"""The one tile loop. It owns threads, the memory budget, progress and Ctrl-C."""

import sys
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from dataclasses import dataclass
from threading import Event
from typing import Generic, TypeVar

import numpy as np

from ..errors import MemoryBudgetError
from ..kernels import halt
from ..kernels.backend import Backend
from .settings import current

Tile = TypeVar("Tile")
Result = TypeVar("Result")

PROGRESS_DELAY = 0.5  # seconds before a bar appears


@dataclass(frozen=True)
class Job(Generic[Tile, Result]):
    """Work that is cut into tiles.

    `tiles` yields (size, tile) and is advanced only when the tile is about to start, so a tile can
    carry a copy of what has been merged so far. `compute` may read only its tile and data that never
    changes, and should return early once the event is set. It sees the caller's settings.
    `merge` runs on the calling thread.
    """

    label: str
    tiles: Iterator[tuple[int, Tile]]
    size: int  # of all tiles together
    compute: Callable[[Backend, Tile, Event], Result]
    merge: Callable[[Tile, Result], None]
    held_bytes: int  # by the whole call, throughout
    tile_bytes: int  # by each worker


def count_workers(backend: Backend) -> int:
    return min(current().threads, backend.max_workers)


def affordable(backend: Backend, held_bytes: int, bytes_each: int) -> int:
    """How many items a tile may hold so that every worker fits in the budget; never a uselessly small number."""
    return max((current().memory - held_bytes) // count_workers(backend) // bytes_each, 1024)


def require_memory(needed: int, advice: str = "pass a shorter series") -> None:
    if needed > current().memory:
        raise MemoryBudgetError(
            f"this job needs about {needed / 1e6:,.0f} MB and the memory budget is {current().memory / 1e6:,.0f} MB; "
            f"raise it with gpusim.settings(memory=...) or --memory, or {advice}"
        )


def run(job: Job[Tile, Result], backend: Backend, brief: bool = False) -> None:
    """Compute and merge every tile. A brief job stays on the calling thread, as threads would only slow it.

    Results are merged in the order of the tiles, and a tile starts after a fixed number of earlier
    ones have been merged. What a tile sees therefore never depends on timing.
    """
    require_memory(job.held_bytes + job.tile_bytes)
    workers = min(count_workers(backend), (current().memory - job.held_bytes) // job.tile_bytes)
    stop = Event()

    def compute(tile: Tile) -> Result:
        with backend.stream():
            return job.compute(backend, tile, stop)

    if brief:
        for _, tile in job.tiles:
            job.merge(tile, compute(tile))
        return

    started: deque[tuple[int, Tile, Future[Result]]] = deque()
    halted = np.zeros(1, np.int64)

    def compute_until_halted(tile: Tile) -> Result:
        halt.flag.set(halted)
        return compute(tile)

    with ThreadPoolExecutor(workers, "gpusim") as pool, _progress(job.label, job.size) as advance:

        def merge_oldest() -> None:
            size, tile, future = started.popleft()
            job.merge(tile, future.result())
            advance(size)

        try:
            for size, tile in job.tiles:
                started.append((size, tile, pool.submit(copy_context().run, compute_until_halted, tile)))
                if len(started) == 2 * workers:
                    merge_oldest()
            while started:
                merge_oldest()
        finally:
            stop.set()
            halted[0] = 1
            pool.shutdown(cancel_futures=True)


@contextmanager
def _progress(label: str, size: int) -> Iterator[Callable[[int], object]]:
    wanted = current().progress
    if not (sys.stderr is not None and sys.stderr.isatty() if wanted is None else wanted):
        yield lambda done: None
        return

    from tqdm import tqdm

    layout = "{desc}: {percentage:3.0f}%|{bar}| {elapsed} gone, {remaining} left"
    with tqdm(desc=label, total=size, bar_format=layout, delay=PROGRESS_DELAY, smoothing=0.05, leave=False) as bar:
        yield bar.update


def ranges(count: int, size: int) -> Iterator[tuple[int, range]]:
    """Tiles that are plain ranges of 0 to `count`."""
    for start in range(0, count, size):
        tile = range(start, min(start + size, count))
        yield len(tile), tile
