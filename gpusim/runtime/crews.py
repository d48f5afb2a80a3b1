"""Who computes a job's tiles: the calling thread, threads on one device, or several GPUs."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from contextvars import copy_context
from queue import SimpleQueue
from threading import Event
from typing import Any

import numpy as np

from ..kernels import halt
from ..kernels.backend import Backend

Work = Callable[[Backend, Any, Event], Any]  # of a tile
Wait = Callable[[float | None], Any]  # for its result, up to so many seconds, and then TimeoutError
Start = Callable[[Any], Wait]
Crew = tuple[AbstractContextManager[Start], int]  # and how many tiles it should have in flight


class Team:
    """Several devices. To a planner it is one back end, `home`, which also runs the jobs that cannot travel."""

    def __init__(self, home: Backend, title: str, size: int, crew: Callable[[Work, int], Crew]) -> None:
        """crew: from the work, and how many tiles repay a trip."""
        self.home, self.title, self.size, self.crew = home, title, size, crew

    def __getattr__(self, name: str) -> Any:
        return getattr(self.home, name)


def home_backend(backend: Backend | Team) -> Backend:
    return backend.home if isinstance(backend, Team) else backend


def title_of(backend: Backend | Team) -> str:
    return backend.title if isinstance(backend, Team) else backend.name


@contextmanager
def calling_thread(backend: Backend, work: Work) -> Iterator[Start]:
    stop = Event()
    yield lambda tile: lambda timeout: work(backend, tile, stop)


@contextmanager
def threads(backends: list[Backend], work: Work) -> Iterator[Start]:
    """One for each entry. A tile goes to whichever is free, so a faster device takes more. Leaving stops them all."""
    stop, halted, idle = Event(), np.zeros(1, np.int64), SimpleQueue[Backend]()
    for backend in backends:
        idle.put(backend)

    def compute(tile: Any) -> Any:
        halt.flag.set(halted)
        backend = idle.get()
        try:
            return work(backend, tile, stop)
        finally:
            idle.put(backend)

    with ThreadPoolExecutor(len(backends), "gpusim") as pool:
        try:
            yield lambda tile: pool.submit(copy_context().run, compute, tile).result
        finally:
            stop.set()
            halted[0] = 1
            pool.shutdown(cancel_futures=True)
