"""The most that a device's memory and arithmetic give. Each is the best of several runs, as it is a ceiling."""

import operator
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from ..errors import DeviceError
from ..kernels.backend import Backend
from ..kernels.layout import PEAK_GROUP
from ..runtime.tiles import count_workers
from .workloads import in_parts

_RUNS = 5
_COPIED_VALUES = 2**25  # far more than a cache holds
_CPU_VALUES, _GPU_VALUES, _ROUNDS = 3 * 2**15, 2**22, 2**14


def ceilings(backend: Backend, scale: float = 1) -> dict[str, float]:
    """Bytes a second that are read and written, and multiply-adds a second in each type."""
    workers, xp = count_workers(backend), backend.xp
    size = max(int(_COPIED_VALUES * scale) // workers, 1)
    with backend.stream():
        parts = [xp.ones(size) for _ in range(workers)]
    found = {"bandwidth": 16 * size * workers / _least_seconds(backend, lambda part: operator.imul(part, 1.0), parts)}

    size, rounds = _CPU_VALUES if backend.name == "cpu" else _GPU_VALUES, max(int(_ROUNDS * scale), 1)
    size = max(int(size * scale) // PEAK_GROUP, 1) * PEAK_GROUP
    for dtype in "float32", "float64":
        with backend.stream():
            parts = [xp.zeros(size, dtype) for _ in range(workers)]
        seconds = _least_seconds(backend, lambda part: backend.multiply_add(part, rounds, 1.0, 1.0), parts)
        with backend.stream():
            if not all(np.all(backend.download(part) == _RUNS * rounds) for part in parts):
                raise DeviceError(f"{backend.name} gave a WRONG answer in plain arithmetic; please report this")
        found[dtype] = size * workers * rounds / seconds
    return found


def _least_seconds(backend: Backend, function: Callable[[Any], Any], parts: list[Any]) -> float:
    seconds = []
    for _ in range(_RUNS):
        started = time.perf_counter()
        in_parts(backend, function, parts)
        seconds.append(time.perf_counter() - started)
    return min(seconds)
