"""Running the workloads on each device, and checking every run."""

import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from ..errors import DeviceError, InputError
from ..kernels.backend import Backend
from ..runtime import hardware
from ..runtime.devices import choose_backend
from ..runtime.settings import settings
from ..runtime.tiles import require_memory
from . import results
from .ceilings import ceilings
from .workloads import SETS, VERSION, Workload, workloads

_RUNS = 7
_BYTES = 10**9  # that the quick set holds, at most


def measure(devices: list[str] | None, size: str, announce: Callable[[str], object]) -> dict[str, Any]:
    """The content of a file of results. devices: by default, the CPU and each GPU that works."""
    names = ["cpu", *hardware.gpus()] if devices is None else devices
    if {"auto", "cuda:all"} & set(names):
        raise InputError("each device is timed on its own; name it as cpu, cuda or cuda:N")
    backends, scale = list({one.name: one for one in map(choose_backend, names)}.values()), SETS[size]
    require_memory(int(_BYTES * scale), "run the quick set")
    with settings(progress=False):
        announce("the ceilings of memory and arithmetic")
        found: list[dict[str, Any]] = [
            {"device": one.name, "hardware": hardware.describe(one.name), "ceilings": ceilings(one, min(scale, 1))}
            | {"workloads": []}
            for one in backends
        ]
        for workload in workloads(scale):
            announce(workload.name)
            for backend, device in zip(backends, found, strict=True):
                row = timed(workload, backend)
                device["workloads"].append(row | _share(workload, row["compute"]["median"], device["ceilings"]))
    about = {"date": time.strftime("%Y-%m-%d"), "system": hardware.system(), "versions": hardware.versions()}
    return results.HEADER | {"workload_version": VERSION, "set": size} | about | {"devices": found}


def timed(workload: Workload, backend: Backend) -> dict[str, Any]:
    """The first run is checked against a reference, and each later one must repeat it."""
    first, *cold = _run(workload, backend)
    right, runs = workload.is_right(first), []
    for _ in range(_RUNS):
        again, *seconds = _run(workload, backend)
        right = right and all(map(np.array_equal, first, again))
        runs.append(seconds)
    if not right:
        raise DeviceError(f"{backend.name} gave a WRONG answer in the workload {workload.name!r}; please report this")

    transfer, compute = (_summary(column) for column in zip(*runs, strict=True))
    row = {
        "workload": workload.name,
        "pruned": workload.operations is None,
        "work": workload.work,
        "unit": workload.unit,
    }
    row |= {
        "compile": max(sum(cold) - transfer["median"] - compute["median"], 0),
        "transfer": transfer,
        "compute": compute,
    }
    return row


def _share(workload: Workload, seconds: float, limits: dict[str, float]) -> dict[str, Any]:
    """Of the ceiling that allows the least speed."""
    if workload.operations is None:
        return {"ceiling": None, "share": None}
    least = {
        workload.dtype: workload.work * workload.operations / limits[workload.dtype],
        "bandwidth": workload.traffic / limits["bandwidth"],
    }
    return {"ceiling": max(least, key=least.__getitem__), "share": max(least.values()) / seconds}


def _run(workload: Workload, backend: Backend) -> tuple[list[np.ndarray], float, float]:
    """The results, and the seconds of transfer and of computing. Leaving a stream waits for the device."""
    started = time.perf_counter()
    with backend.stream():
        loaded = workload.load(backend)
    ready = time.perf_counter()
    computed = workload.compute(backend, loaded)
    done = time.perf_counter()
    with backend.stream():
        fetched = workload.fetch(backend, computed)
    return fetched, time.perf_counter() - done + ready - started, done - ready


def _summary(seconds: tuple[float, ...]) -> dict[str, float]:
    return {"median": statistics.median(seconds), "least": min(seconds), "most": max(seconds)}
