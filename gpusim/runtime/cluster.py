"""Tiles on a Dask cluster. Dask places them, and runs them again if a worker dies."""

import io
import pickle
import warnings
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial
from threading import Event
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from ..errors import DeviceError
from ..kernels.backend import Backend
from .blas import one_blas_thread
from .crews import Start, Team, Work
from .devices import cpu_backend, cuda_backend, cuda_problem
from .shared import Shared

_PATIENCE = 30  # seconds, for a first worker
_ATTEMPTS = 4  # to send data to workers that then die with it
_PLANNED = "min_tile", "max_tile", "tile_growth", "wave_cells"
_sent: WeakKeyDictionary[object, dict[str, Any]] = WeakKeyDictionary()  # a future for each owner and client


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
    team = Team(cpu_backend(), "dask", max(sum(client.nthreads().values()), 1), partial(_crew, client))
    for name in _PLANNED * bool(workers):  # tiles must suit the weakest
        setattr(team, name, min(worker[name] for worker in workers))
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

    return {"version": __version__} | {name: getattr(_worker_backend(), name) for name in _PLANNED}


@contextmanager
def _crew(client: Any, work: Work) -> Iterator[Start]:
    running: set[Any] = set()

    def submit(tile: Any) -> Any:
        parcel, shared = _pack((work, tile, np.geterr()))
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")  # a tile's own bars cannot be sent ahead
            running.add(future := client.submit(gpusim_tile, parcel, *map(partial(_send, client), shared), pure=False))
        return future

    def wait(tile: Any, futures: list[Any], timeout: float | None) -> Any:
        while True:
            try:
                result = futures[-1].result(timeout)
                running.difference_update(futures)
                return result
            except CancelledError as error:  # Dask cannot make again what was sent to a worker that has died
                if len(futures) == _ATTEMPTS or client.status != "running":
                    raise DeviceError(f"the cluster has lost a tile: {error}") from None
                futures.append(submit(tile))

    from distributed import KilledWorker

    try:
        yield lambda tile: partial(wait, tile, [submit(tile)])
    except KilledWorker as error:
        raise DeviceError(f"a tile has killed several workers, perhaps for lack of memory: {error}") from None
    finally:
        for future in running:
            future.release()


def _send(client: Any, shared: Shared[Any]) -> Any:
    futures = _sent.setdefault(shared.owner, {})
    for attempts_left in reversed(range(_ATTEMPTS)):
        if client.id in futures and futures[client.id].status in ("finished", "pending"):
            break
        _require_workers(client)
        try:
            (futures[client.id],) = client.scatter([shared], broadcast=not shared.shard, hash=False)
        except (OSError, KeyError) as error:  # a worker died meanwhile
            if not attempts_left:
                raise DeviceError(f"data cannot be sent to the cluster: {error}") from None
    return futures[client.id]


def _pack(content: Any) -> tuple[bytes, list[Shared[Any]]]:
    """A pickle that only points to what is shared."""
    shared: dict[Shared[Any], int] = {}

    class Packer(pickle.Pickler):
        def persistent_id(self, value: Any) -> int | None:
            return shared.setdefault(value, len(shared)) if isinstance(value, Shared) else None

    Packer(file := io.BytesIO(), protocol=4).dump(content)  # in which arrays arrive writable, as kernels expect
    return file.getvalue(), list(shared)


def gpusim_tile(parcel: bytes, *shared: Shared[Any]) -> Any:
    """The task that Dask runs, and shows under this name."""

    class Unpacker(pickle.Unpickler):
        def persistent_load(self, number: int) -> Shared[Any]:
            return shared[number]

    work, tile, errors = Unpacker(io.BytesIO(parcel)).load()
    with one_blas_thread(), np.errstate(**errors):
        return work(_worker_backend(), tile, Event())
