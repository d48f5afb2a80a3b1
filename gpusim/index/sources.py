"""Turning what users pass as series into arrays, a piece at a time."""

import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..inputs import as_numbers, gpu_of
from ..io.npy import open_npy
from ..kernels.layout import Array
from ..kernels.lists import STORED_TYPES, read_only
from ..runtime.devices import home_of
from ..runtime.settings import current
from .mapped import mapping_of

MOST_VALUES = 2**20  # in one series: 64 stages of the longest kind
_WORTH_MAPPING = 2**24  # bytes; smaller files are copied, so that they can share their features
_TIME_INDEXES = "DatetimeIndex", "PeriodIndex", "TimedeltaIndex"

Shape = tuple[int, ...]  # of one series: (length,) or (channels, length)


def pieces(source: Any, name: str, on_host: bool, lasting: bool = True) -> Iterator[tuple[str, Array]]:
    """Arrays of real numbers, each with a name for messages. They may be the caller's own memory.

    One that is read-only will not be refilled, as an iterator's chunk may be.
    """
    _require_order(source, name)
    if _is_path(source):
        yield str(source), as_numbers(open_npy(Path(source)), str(source))
    elif _is_stream(source):
        for number, part in enumerate(source):
            yield from pieces(part, f"chunk {number} of {name}", on_host, isinstance(source, Sequence))
    elif _is_plain(source):
        array = as_numbers(source, name)
        yield name, read_only(array) if lasting else array
    elif gpu_of(source) is not None or len(getattr(source, "shape", ())) < 2 or hasattr(source, "toarray"):
        yield name, as_array(source, name, on_host)
    else:  # such as an HDF5 dataset, which would be read whole
        step = rows_at_once(source.shape[1:])
        for start in range(0, max(source.shape[0], 1), step):
            yield name, as_array(source[start : start + step], name, True)


def is_cheap_to_look_at(source: Any) -> bool:
    return _is_plain(source) or _is_path(source) or (isinstance(source, Sequence) and _is_stream(source))


def _is_plain(source: Any) -> bool:
    return isinstance(source, np.ndarray) and source.dtype.kind != "O" and not hasattr(source, "recordmask")


def _is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def _is_stream(source: Any) -> bool:
    if isinstance(source, Sequence):  # of shards; any other list is an array
        return len(source) > 0 and (_is_path(source[0]) or (isinstance(source[0], np.memmap) and source[0].ndim > 1))
    return isinstance(source, Iterable) and not hasattr(source, "shape")


def _require_order(values: Any, name: str) -> None:
    if isinstance(values, Mapping | set | frozenset):
        raise InputError(f"{name} is a {type(values).__name__}, but ids follow an order; pass a list or an array")


def rows_at_once(shape: Shape) -> int:
    """How many series to copy or convert at a time."""
    return max(min(2**22, current().memory // 128) // max(math.prod(shape), 1), 1)


def as_array(values: Any, name: str, on_host: bool) -> Array:
    """An array on the host or, unless `on_host`, a contiguous one of a stored type on the GPU that it came from."""
    if hasattr(values, "columns") and type(getattr(values, "index", None)).__name__ in _TIME_INDEXES:
        raise InputError(
            f"{name} is a table with times down its rows; pass table.T if each column is a series, "
            "or table.to_numpy() if each row is"
        )
    if gpu_of(values) is None or on_host:
        return as_numbers(values, name)
    backend = home_of(values)
    if hasattr(values, "detach"):  # torch; CuPy has no bfloat16
        values = values.detach()
        values = values.float() if values.is_floating_point() and values.element_size() < 4 else values
    with backend.stream():
        array = backend.adopt(values)
        as_numbers(np.empty(1, array.dtype), name)
        return backend.xp.ascontiguousarray(array, stored_type(array.dtype))


def stored_type(dtype: np.dtype) -> np.dtype:
    """The smallest that holds every value, or else float64."""
    exact = [kind for kind in STORED_TYPES if np.can_cast(dtype, kind)]
    return min(exact, key=lambda kind: kind.itemsize, default=np.dtype(np.float64))


def is_worth_mapping(array: Array) -> bool:
    """Whether kernels can read this array from its own file, and it is too large to copy lightly."""
    usable = (
        mapping_of(array) is not None and not array.flags.writeable and array.flags.c_contiguous and array.flags.aligned
    )
    return usable and array.dtype in STORED_TYPES and array.nbytes >= min(_WORTH_MAPPING, current().memory // 16)


def series_shape(array: Array, name: str) -> Shape:
    """For the first series that an index is given."""
    if array.ndim not in (2, 3) or 0 in array.shape[1:]:
        hint = "; to search inside one recording, use distance_profile" if array.ndim == 1 else ""
        raise InputError(
            f"{name} has shape {tuple(array.shape)}, but must be (series, length) or (series, channels, length){hint}"
        )
    if (values := math.prod(array.shape[1:])) > MOST_VALUES:
        raise InputError(f"each series of {name} has {values:,} values and the limit is {MOST_VALUES:,}")
    return tuple(array.shape[1:])


def as_batch(array: Array, name: str, shape: Shape) -> Array:
    """One series or many, as many."""
    given = tuple(array.shape)
    if given == shape:
        return array[None]
    if given[1:] == shape:
        return array
    if given == (0,):
        return array.reshape(0, *shape)
    if given[-1] != shape[-1] and len(given) - len(shape) in (0, 1):
        raise InputError(
            f"the length of {name} is {given[-1]:,}, but the series in the index have length {shape[-1]:,}; "
            "time must run along the last axis"
        )
    raise InputError(f"{name} has shape {given}, but must be {shape} for one series, or a stack of such")


def as_names(names: Any) -> list[str]:
    _require_order(names, "names")
    listed = [names] if isinstance(names, str) or not isinstance(names, Iterable) else list(names)
    for name in listed:
        if not isinstance(name, str | os.PathLike):
            raise InputError(f"names must be text, not {name!r}; convert them first, such as with map(str, names)")
    return [str(name) for name in listed]


def as_ids(ids: Any) -> np.ndarray:
    if isinstance(ids, Mapping):
        raise InputError("ids must be whole numbers, not a mapping")
    array = as_numbers([ids] if is_one_id(ids) else list(ids) if _is_stream(ids) else ids, "ids")
    if array.size and (array.dtype.kind not in "iu" or array.max() >= 2**63):
        hint = "; for a mask, pass index.ids[mask]" if array.dtype.kind == "b" else ""
        raise InputError(f"ids must be whole numbers that fit in int64{hint}")
    return array.astype(np.int64)


def is_one_id(ids: Any) -> bool:
    return np.isscalar(ids) or getattr(ids, "shape", None) == ()
