"""Where an index with no path keeps its series: in memory, on their GPU, or in the user's own mapped file."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from itertools import chain
from threading import Event

import numpy as np

from ..errors import DeviceError
from ..inputs import gpu_of
from ..kernels.backend import Backend
from ..kernels.layout import Array
from ..kernels.lists import Rows
from ..kernels.ragged import Ragged
from ..runtime.devices import cpu_backend, home_of
from ..runtime.tiles import Job, ranges, require_memory, run
from .mapped import Mapped
from .sources import is_worth_mapping, rows_at_once
from .state import Segment, State

_ADVICE = "give the index a path=, which keeps it on disk"


@dataclass
class MemoryStore:
    on_host = False  # series that arrive on a GPU stay there
    held_bytes: int = 0  # taken by the edit that is under way

    def editing(self, state: State, wait: bool = True) -> AbstractContextManager[State]:
        self.held_bytes = 0
        return nullcontext(state)

    def keep(self, chunks: Iterator[Array], dtype: np.dtype) -> Segment:
        """A segment of these values. Each chunk is copied before the next is asked for, as it may be reused."""
        first = next(chunks)
        if is_worth_mapping(first):
            return Segment(first, {"values": Mapped(_file_of(first), first, borrowed=True)}, _checksums(first))
        if gpu_of(first) is not None:
            return Segment(_join_on_gpu(home_of(first), chain([first], chunks), dtype))

        copies: list[Array] = []
        for chunk in chain([first], chunks):
            self._take(chunk.size * dtype.itemsize)
            copies.append(Ragged.join([chunk], dtype) if isinstance(chunk, Ragged) else _copy(chunk, dtype))
        if len(copies) == 1:
            return Segment(copies[0])
        if isinstance(first, Ragged):
            self._take(sum(copy.nbytes for copy in copies))
            return Segment(Ragged.join(copies, dtype))
        # Pages are only taken when written, and each copy is freed in turn.
        values, stop = np.empty((sum(map(len, copies)), *first.shape[1:]), dtype), None
        while copies:
            start = (stop or len(values)) - len(copies[-1])
            values[start:stop], stop = copies.pop(), start
        return Segment(values)

    def make_room(self, feature_bytes: int) -> None:
        self._take(feature_bytes)

    def save(self, segment: Segment) -> Segment:
        return segment

    def commit(self, state: State) -> State:
        return state

    def _take(self, size: int) -> None:
        self.held_bytes += size
        require_memory(self.held_bytes, _ADVICE)


def _file_of(array: np.ndarray) -> str:
    while not isinstance(array, np.memmap) and isinstance(array.base, np.ndarray):
        array = array.base
    return str(getattr(array, "filename", "the archive's mapped file"))


def _copy(chunk: np.ndarray, dtype: np.dtype) -> np.ndarray:
    out = np.empty(chunk.shape, dtype)
    _fill("copying", out, chunk, lambda part: part)
    return out


def _checksums(values: np.ndarray) -> np.ndarray:
    from ..kernels.cpu.rows import checksums

    out = np.empty(len(values), np.uint32)
    _fill("reading", out, values, lambda part: checksums(Rows.of(part, False), np.arange(len(part))))
    return out


def _fill(label: str, out: np.ndarray, values: np.ndarray, change: Callable[[np.ndarray], np.ndarray]) -> None:
    def compute(backend: Backend, tile: range, stop: Event) -> None:
        out[tile.start : tile.stop] = change(values[tile.start : tile.stop])

    step = rows_at_once(values)
    job = Job(label, ranges(len(values), step), len(values), compute, lambda tile, result: None, 0, 1)
    run(job, cpu_backend(), brief=len(values) <= step)


def _join_on_gpu(backend: Backend, chunks: Iterator[Array], dtype: np.dtype) -> Array:
    copies: list[Array] = []
    for chunk in chunks:
        # Joining several holds them all twice.
        needed = (chunk.size + (sum(copy.size for copy in copies) + chunk.size) * bool(copies)) * dtype.itemsize
        if needed > backend.free_bytes():
            raise DeviceError(f"{backend.name} has no room for the index's own copy of the series; {_ADVICE}")
        with backend.stream():
            copies.append(chunk.astype(dtype))
    with backend.stream():
        return copies[0] if len(copies) == 1 else backend.xp.concatenate(copies)
