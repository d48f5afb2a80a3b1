"""The one tile loop. It owns workers, the memory budget, checkpoints, the time budget, progress and Ctrl-C."""

import sys
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from threading import Event
from typing import Any, Generic, TypeVar

from ..errors import DeviceError, MemoryBudgetError
from ..kernels.backend import Backend
from . import checkpoint
from .crews import Crew, Team, Wait, calling_thread, home_backend, threads
from .deadline import Deadline, current_deadline
from .journal import END
from .settings import actual, current

Tile = TypeVar("Tile")
Result = TypeVar("Result")

PROGRESS_DELAY = 0.5  # seconds before a bar appears
_IN_FLIGHT = 2  # tiles for each thread
_NEVER = Event()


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
    split: Callable[[Tile], list[Tile]] | None = None  # into smaller ones, for a GPU that runs out of memory
    saved: bool = False  # in a checkpoint, so its results are lists of arrays and plain values
    portable: bool = False  # `compute` and the tiles can be pickled, and reach device memory only through `Shared`
    optional: bool = False  # any first tiles give a result, so a time budget may cut it short
    together: int = 1  # tiles that repay a trip to a cluster


# Is shown each job before it starts, and says whether to run it.
inspector: ContextVar[Callable[[Job[Any, Any], Backend], bool] | None] = ContextVar("gpusim inspector", default=None)


def count_workers(backend: Backend) -> int:
    return backend.size if isinstance(backend, Team) else min(current().threads, backend.max_workers)


def affordable(backend: Backend, held_bytes: int, bytes_each: int) -> int:
    """How many items a tile may hold so that every worker fits in the budget; never a uselessly small number."""
    return max((current().memory - held_bytes) // count_workers(backend) // bytes_each, 1024)


def require_memory(needed: int, advice: str = "pass a shorter series") -> None:
    if needed > (budget := actual().memory):
        raise MemoryBudgetError(
            f"this job needs about {needed / 1e6:,.0f} MB and the memory budget is {budget / 1e6:,.0f} MB; "
            f"raise it with gpusim.settings(memory=...) or --memory, or {advice}"
        )


def run(job: Job[Tile, Result], backend: Backend, brief: bool = False) -> None:
    """Compute and merge every tile. A brief job stays on the calling thread, as threads would only slow it.

    Results are merged in the order of the tiles, and a tile starts after a fixed number of earlier
    ones have been merged. What a tile sees therefore never depends on timing, or on who computes it.
    """
    require_memory(job.held_bytes + job.tile_bytes)
    if (inspect := inspector.get()) and not inspect(job, backend):
        return
    deadline, done = current_deadline() if job.optional else Deadline(), 0
    if brief and not checkpoint.is_saving() and deadline.seconds_left is None:  # the rest would add a fifth to it
        for _, tile in job.tiles:
            _merge(job, tile, _compute(job.compute, job.split, home_backend(backend), tile, _NEVER))
        return
    crew, depth = _crew(job, backend, brief)
    depth = checkpoint.begin_job([job.label, int(job.size), backend.tile_growth], depth) if job.saved else depth
    started: deque[tuple[int, Tile, Wait | None, Any]] = deque()

    with crew as start, _progress(job.label, job.size, not brief) as advance, suppress(_OutOfTime):

        def merge_oldest() -> None:
            nonlocal done
            size, tile, wait, outcome = started.popleft()
            if wait:
                outcome = _await(wait, deadline)
                if job.saved:
                    checkpoint.save("tile", outcome, size)
            _merge(job, tile, outcome)
            advance(size)
            done += size

        for size, tile in job.tiles:
            outcome = checkpoint.replayed("tile", size) if job.saved else END
            started.append((size, tile, start(tile) if outcome is END else None, outcome))
            if len(started) == depth:
                merge_oldest()
        while started:
            merge_oldest()
        done = job.size  # of which some tiles may have been left out
    deadline.done, deadline.total = deadline.done + done, deadline.total + job.size


class _OutOfTime(Exception):
    pass


def _await(wait: Wait, deadline: Deadline) -> Any:
    if (seconds := deadline.seconds_left) is None:
        return wait(None)
    with suppress(TimeoutError):
        if seconds:
            return wait(seconds)
    checkpoint.stop_saving()
    raise _OutOfTime


def _crew(job: Job[Any, Any], backend: Backend, brief: bool) -> Crew:
    work, home = partial(_compute, job.compute, job.split), home_backend(backend)
    if brief:
        return calling_thread(home, work), 1
    if isinstance(backend, Team) and job.portable:
        return backend.crew(work, job.together)
    planned, workers = (
        max(min(own.threads, home.max_workers, (own.memory - job.held_bytes) // job.tile_bytes), 1)
        for own in (current(), actual())
    )
    return threads([home] * workers, work), _IN_FLIGHT * planned


def _compute(compute: Any, split: Any, backend: Backend, tile: Any, stop: Event) -> dict[str, Any]:
    """The result of the whole tile, or the outcomes of its parts."""
    try:
        with backend.stream():
            return {"whole": compute(backend, tile, stop)}
    except MemoryError as error:
        if backend.name == "cpu" or isinstance(error, MemoryBudgetError):
            raise
        problem = str(error)  # its traceback holds the tile's memory, so the parts must wait until it is gone
    if split is None or len(parts := split(tile)) < 2:
        raise DeviceError(f"{backend.name} is out of memory, even for the smallest tile ({problem}); use device 'cpu'")
    return {"parts": [_compute(compute, split, backend, part, stop) for part in parts]}


def _merge(job: Job[Any, Any], tile: Any, outcome: dict[str, Any]) -> None:
    if "whole" in outcome:
        job.merge(tile, outcome["whole"])
    elif job.split:
        for part, own in zip(job.split(tile), outcome["parts"], strict=True):
            _merge(job, part, own)


@contextmanager
def _progress(label: str, size: int, worthwhile: bool) -> Iterator[Callable[[int], object]]:
    wanted = worthwhile and current().progress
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


def halves(span: range, multiple: int = 1) -> list[range]:
    """Cut at a multiple of so many from its start; or whole, if it is too short for that."""
    middle = -(-len(span) // (2 * multiple)) * multiple
    return [part for part in (span[:middle], span[middle:]) if part]
