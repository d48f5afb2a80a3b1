"""A few plain queries in a small index, where planning and filtering would take longer than measuring every series."""

import math
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ..errors import StoreError
from ..kernels import late
from ..kernels.lists import GROUP, padded
from ..runtime.devices import cpu_backend, home_of
from ..runtime.settings import current
from .state import State

# Work is counted in values read. A series costs some more, and sorting k neighbours by insertion some for each k².
_MOST_WORK, _SERIES_WORK, _SORTING_WORK = 2**21, 32, 16
_MOST_COPIED = 2**23  # bytes, and at most a sixteenth of the budget


class _Copy(NamedTuple):
    """The series in use, in float64 and normalised if the index is. Shuffled, so that few displace a neighbour."""

    values: np.ndarray  # NaN for one with a gap
    ids: np.ndarray


_copies: WeakKeyDictionary[State, _Copy | None] = WeakKeyDictionary()


def nearest(state: State, queries: Any, k: int) -> tuple[np.ndarray, np.ndarray] | None:
    """None for anything else, which is left to the general way and its messages."""
    if type(queries) is not np.ndarray or queries.dtype.kind not in "fiu" or not (shape := state.shape):
        return None
    if state.any_length or not ((single := queries.shape == shape) or queries.shape[1:] == shape):
        return None
    count, size = 1 if single else len(queries), math.prod(shape)
    width = padded(size)
    work = count * (state.count * (width + _SERIES_WORK) + _SORTING_WORK * k * k)
    if not (0 < work <= _MOST_WORK and 0 < 8 * width * state.count <= min(_MOST_COPIED, current().memory // 16)):
        return None
    if not (copy := _copies[state] if state in _copies else _copies.setdefault(state, _copy_of(state, width))):
        return None

    kernels, rows = late.cpu("direct"), np.zeros((count, width + GROUP))
    rows[:, :size] = queries.reshape(count, size)
    if not kernels.standardize(rows, size // shape[-1], shape[-1], state.normalize):
        return None
    distances, ids = np.empty((count, k)), np.empty((count, k), np.int64)
    kernels.nearest(rows, *copy, distances, ids)
    return (distances[0], ids[0]) if single else (distances, ids)


def _copy_of(state: State, width: int) -> _Copy | None:
    """None if the series are on a GPU, or if one is damaged, which must fail only the searches that need it."""
    if any(home_of(segment.values).name != "cpu" for segment in state.segments):
        return None
    parts = []
    for segment in state.segments:
        try:
            rows, live = segment.on_host(segment.live_rows(), state.normalize)
        except StoreError:
            return None
        values, norms = cpu_backend().standardize(rows, live, np.zeros(width), 1.0, np.float64)
        values[np.isnan(norms)] = np.nan
        parts.append((values, segment.ids[live]))
    order = np.random.default_rng(0).permutation(state.count)
    return _Copy(*(np.concatenate(column)[order] for column in zip(*parts, strict=True)))
