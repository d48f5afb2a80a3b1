"""A few plain queries in a small index, where planning and filtering would take longer than measuring every series."""

import math
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from ..kernels import late
from ..kernels.lists import GROUP, padded
from ..runtime.devices import cpu_backend, home_of
from . import placement
from .state import State

_MOST_VALUES = 2**21  # in all pairs together
_MOST_NEIGHBORS = 128  # they are sorted by insertion

_Part = tuple[np.ndarray, np.ndarray, np.ndarray]  # standard series, ids and marks of removal
_parts: WeakKeyDictionary[State, tuple[int, list[_Part]]] = WeakKeyDictionary()


def nearest(state: State, queries: Any, k: int) -> tuple[np.ndarray, np.ndarray] | None:
    """None for anything else, which is left to the general way and its messages."""
    shape = state.shape
    if type(queries) is not np.ndarray or queries.dtype.kind not in "fiu" or k > _MOST_NEIGHBORS or not shape:
        return None
    if not (single := queries.shape == shape) and queries.shape[1:] != shape:
        return None
    values, parts = _parts.get(state) or _parts.setdefault(state, _parts_of(state))
    if not 0 < (count := 1 if single else len(queries)) * values <= _MOST_VALUES:
        return None

    size, kernels = math.prod(shape), late.cpu("direct")
    rows = np.zeros((count, padded(size) + GROUP))
    rows[:, :size] = queries.reshape(count, size)
    if not kernels.standardize(rows, size // shape[-1], shape[-1], state.normalize):
        return None
    distances, ids = np.empty((count, k)), np.empty((count, k), np.int64)
    distances.fill(math.inf)
    ids.fill(-1)
    for part in parts:
        kernels.keep_nearest(rows, *part, distances, ids)
    return (distances[0], ids[0]) if single else (distances, ids)


def _parts_of(state: State) -> tuple[int, list[_Part]]:
    """And the values in all of them; or 0 and none, if the index is not of this kind."""
    segments, width = state.segments, padded(math.prod(state.shape or ()))
    values = width * sum(len(segment.ids) for segment in segments)
    if state.any_length or values > placement.MOST_STANDARD or any(home_of(s.values).name != "cpu" for s in segments):
        return 0, []
    return values, [
        (part.measured.data.view(np.float64).reshape(-1, width), part.ids, part.segment.removed)
        for part in placement.place(state, cpu_backend())
    ]
