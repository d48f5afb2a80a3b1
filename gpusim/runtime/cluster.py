"""Tiles on a Dask cluster. Dask places them, and runs them again if a worker dies."""

import ctypes
import io
import pickle
import platform
import warnings
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import cache, partial
from threading import Event
from typing import Any
from weakref import WeakKeyDictionary, WeakSet

import numpy as np

from ..errors import DeviceError
from ..kernels.backend import Backend
from .blas import one_blas_thread
from .crews import Crew, Start, Team, Wait, Work
from .devices import cpu_backend, cuda_backend, cuda_problem
from .shared import Shared

_PATIENCE = 30  # seconds, for a first worker
_ATTEMPTS = 4  # to send data to workers that then die with it
_IN_FLIGHT = 3  # tasks for each worker, so that the next is always there
_GROWTH = {"min_tile": 2, "max_tile": 2, "tile_growth": 1, "wave_cells": 2}  # of tiles for a CPU, to repay their trip
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_sent: WeakKeyDictionary[object, dict[Any, Any]] = WeakKeyDictionary()  # futures, by client and version


def cluster_team(client: Any) -> Team:
    from .. import __version__

    _require_workers(client)
    try:
        workers = [
            one for one in client.run(_describe_worker, on_error="return").values() if not isinstance(one, OSError)
        ]
    except ImportError as error:
        workers = [error]
    for worker in workers:
        if isinstance(worker, Exception) or worker["version"] != __version__:
            found = worker if isinstance(worker, Exception) else f"it has {worker['version']}"
            raise DeviceError(f"a worker of the cluster cannot be used ({found}); install gpusim {__version__} there")
    size = max(sum(client.nthreads().values()), 1)
    team = Team(cpu_backend(), "dask", size, partial(_crew, client, size))
    for name, growth in _GROWTH.items() if workers else ():  # tiles must suit the weakest
        setattr(team, name, min(worker[name] * (growth if worker["cpu"] else 1) for worker in workers))
    return team


def _require_workers(client: Any) -> None:
    if client.status != "running":
        raise DeviceError(f"the Dask client is {client.status}; connect a new one")
    try:
        client.wait_for_workers(1, timeout=_PATIENCE)
    except TimeoutError:
        raise DeviceError(f"the cluster has had no worker for {_PATIENCE} s; start one with `dask worker`") from None


def _worker_backend() -> Backend:
    return cpu_backend() if cuda_problem(0) else cuda_backend(0)


def _describe_worker() -> dict[str, Any]:
    from .. import __version__

    backend = _worker_backend()
    return {"version": __version__, "cpu": backend.name == "cpu"} | {name: getattr(backend, name) for name in _GROWTH}


@cache
def _keep_freed_memory() -> None:
    """Dask has glibc return every freed array to the system, which costs a profile a third of its time.

    These are the limits that glibc otherwise reaches by itself.
    """
    if platform.libc_ver()[0] == "glibc":
        for name, size in (_M_MMAP_THRESHOLD, 2**25), (_M_TRIM_THRESHOLD, 2**26):
            ctypes.CDLL(None).mallopt(name, size)


class _Batch:
    """Tiles that travel as one task, as each task costs Dask some milliseconds."""

    def __init__(self, client: Any, work: Work) -> None:
        self._client, self._work, self.tiles = client, work, list[Any]()
        self.futures: list[Any] = []
        self._results: list[Any] | None = None

    def submit(self) -> None:
        parcel, shared = _pack((self._work, self.tiles, np.geterr()))
        sent = [_send(self._client, one) for one in shared]
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")  # a tile's own bars cannot be sent ahead
            self.futures.append(self._client.submit(gpusim_tiles, parcel, *sent, pure=False))

    def result(self, number: int, timeout: float | None) -> Any:
        if not self.futures:
            self.submit()
        while self._results is None:
            try:
                self._results = self.futures[-1].result(timeout)
            except CancelledError as error:  # Dask cannot make again what was sent to a worker that has died
                if len(self.futures) == _ATTEMPTS or self._client.status != "running":
                    raise DeviceError(f"the cluster has lost a tile: {error}") from None
                self.submit()
        return self._results[number]


def _crew(client: Any, workers: int, work: Work, together: int) -> Crew:
    return _batches(client, workers, work, together), _IN_FLIGHT * together * workers


@contextmanager
def _batches(client: Any, workers: int, work: Work, together: int) -> Iterator[Start]:
    from distributed import KilledWorker

    batch, batches, count = _Batch(client, work), WeakSet[_Batch](), 0

    def start(tile: Any) -> Wait:
        nonlocal batch, count
        if batch.futures:
            batch = _Batch(client, work)
        batches.add(batch)
        batch.tiles.append(tile)
        count += 1
        if len(batch.tiles) >= min(1 + count // (4 * workers), together):  # a short job needs all workers
            batch.submit()
        return partial(batch.result, len(batch.tiles) - 1)

    try:
        yield start
    except KilledWorker as error:
        raise DeviceError(f"a tile has killed several workers, perhaps for lack of memory: {error}") from None
    finally:
        for future in (future for one in batches for future in one.futures):
            future.release()


def _send(client: Any, shared: Shared[Any]) -> Any:
    futures, key = _sent.setdefault(shared.owner, {}), (client.id, shared.version)
    for attempts_left in reversed(range(_ATTEMPTS)):
        if key in futures and futures[key].status in ("finished", "pending"):
            break
        _require_workers(client)
        try:
            (futures[key],) = client.scatter([shared], broadcast=not shared.shard, hash=False)
        except (OSError, KeyError) as error:  # a worker died meanwhile
            if not attempts_left:
                raise DeviceError(f"data cannot be sent to the cluster: {error}") from None
    return futures[key]


def _pack(content: Any) -> tuple[bytes, list[Shared[Any]]]:
    """A pickle that only points to what is shared."""
    shared: dict[Shared[Any], int] = {}

    class Packer(pickle.Pickler):
        def persistent_id(self, value: Any) -> int | None:
            return shared.setdefault(value, len(shared)) if isinstance(value, Shared) else None

    Packer(file := io.BytesIO(), protocol=4).dump(content)  # in which arrays arrive writable, as kernels expect
    return file.getvalue(), list(shared)


def gpusim_tiles(parcel: bytes, *shared: Shared[Any]) -> list[Any]:
    """The task that Dask runs, and shows under this name."""

    class Unpacker(pickle.Unpickler):
        def persistent_load(self, number: int) -> Shared[Any]:
            return shared[number]

    _keep_freed_memory()
    work, tiles, errors = Unpacker(io.BytesIO(parcel)).load()
    with one_blas_thread(), np.errstate(**errors):
        return [work(_worker_backend(), tile, Event()) for tile in tiles]
