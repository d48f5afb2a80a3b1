"""Turning series that users pass into arrays that kernels can read, on the host or on their GPU."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from ..errors import InputError
from ..frames import has_time_index, time_columns
from ..inputs import as_numbers, gpu_of
from ..kernels.layout import Array
from ..kernels.lists import STORED_TYPES
from ..kernels.ragged import Ragged
from ..series.archive import Archive
from .devices import home_of
from .tiles import require_memory

MOST_VALUES = 2**20  # in one series: 64 stages of the longest kind


def as_array(values: Any, name: str, on_host: bool) -> Array:
    """An array on the host or, unless `on_host`, a contiguous one of a stored type on the GPU that it came from.

    A list of series that differ in length gives a `Ragged`.
    """
    if isinstance(values, Ragged):
        return values
    if type(values) is np.ndarray and values.dtype.kind != "O":
        return as_numbers(values, name)
    values = values.values if isinstance(values, Archive) else values
    if (listed := as_list(values)) is not None:
        if isinstance(listed[0], list | tuple) and len(set(map(_length, listed))) == 1:
            with suppress(InputError):  # converting them all at once is faster, but cannot name the series at fault
                return as_numbers(listed, name)
        require_same_order(listed)
        return _joined([as_one(one, f"series {n} of {name}") for n, one in enumerate(listed)], name)
    require_series_in_rows(values, name)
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


def require_series_in_rows(values: Any, name: str) -> None:
    if hasattr(values, "columns") and (has_time_index(values) or time_columns(values)):
        raise InputError(
            f"{name} is a table with times down its rows; pass gpusim.read(table, kind='archive') if each column "
            "is a series or a column has their ids, or table.to_numpy() if each row is a series"
        )


def as_list(values: Any) -> Sequence[Any] | None:
    """Its items, if this is a list, a tuple, or an array or a column that holds series."""
    if type(values) is np.ndarray and values.dtype.kind != "O":
        return None
    if isinstance(values, Archive):
        return list(values.values)
    dtype = getattr(values, "dtype", None)
    if (str(dtype) == "object" or hasattr(dtype, "inner")) and len(values.shape) == 1:  # polars nests with `inner`
        values = list(values)
    if not (isinstance(values, Sequence) and len(values)) or isinstance(values[0], str | bytes):
        return None
    return values if hasattr(values[0], "__len__") and getattr(values[0], "shape", None) != () else None


def _length(series: Any) -> int | None:
    return len(series) if isinstance(series, list | tuple) else None


def require_same_order(series: Iterable[Any]) -> None:
    """Channels are paired by position, which is surely wrong for tables with the same columns in another order."""
    orders: dict[frozenset[Any], list[Any]] = {}
    for names in (list(one.columns) for one in series if hasattr(one, "columns")):
        if names != (first := orders.setdefault(frozenset(names), names)):
            raise InputError(f"one table has the columns {first} and another {names}; put them in the same order")


def require_time_last(batch: Array, name: str) -> None:
    """Where lengths may differ, a column would pass for many series, or channels, of one sample."""
    if batch.shape[-1] == 1 and batch.size > 1:
        raise InputError(
            f"the series of {name} have length 1; time must run along the last axis, "
            "so pass (length,), (series, length) or (series, channels, length)"
        )


def as_one(series: Any, name: str) -> np.ndarray:
    """One series on the host, shaped (length,) or (channels, length). Time runs down a table."""
    array = as_numbers(series, name, "the channels of a series must have one length")
    if array.ndim > 2 or array.size == 0:
        raise InputError(f"{name} has shape {array.shape}, but must be (length,) or (channels, length)")
    return array.T if hasattr(series, "columns") else array


def _joined(arrays: list[np.ndarray], name: str) -> Array:
    if all(array.shape == arrays[0].shape for array in arrays):
        return np.array(arrays)
    for number, array in enumerate(arrays):
        if array.shape[:-1] != arrays[0].shape[:-1]:
            raise InputError(
                f"series {number} of {name} has shape {array.shape} and series 0 has {arrays[0].shape}; "
                "only their lengths may differ, and time must run along the last axis"
            )
    dtype = stored_type(np.result_type(*{array.dtype for array in arrays}))
    flat = np.concatenate([array.ravel() for array in arrays], dtype=dtype, casting="unsafe")
    return Ragged.of(flat, np.array([array.shape[-1] for array in arrays]), arrays[0].shape[:-1])


def stored_type(dtype: np.dtype) -> np.dtype:
    """The smallest that holds every value, or else float64."""
    if dtype in STORED_TYPES:
        return dtype
    exact = [kind for kind in STORED_TYPES if np.can_cast(dtype, kind)]
    return min(exact, key=lambda kind: kind.itemsize, default=np.dtype(np.float64))


def readable(array: Array) -> Array:
    """As kernels read it."""
    dtype = stored_type(array.dtype)
    if not isinstance(array, np.ndarray) or (array.dtype == dtype and array.flags.c_contiguous and array.flags.aligned):
        return array
    require_memory(array.size * dtype.itemsize, "pass fewer series at a time")
    return np.array(array, dtype, order="C")


def require_size(batch: Array, name: str) -> None:
    """Of each series in a batch."""
    length = batch.longest if isinstance(batch, Ragged) else batch.shape[-1]
    values = length * (batch.shape[1] if len(batch.shape) == 3 else 1)
    if values > MOST_VALUES:
        raise InputError(f"a series of {name} has {values:,} values and the limit is {MOST_VALUES:,}")
    if values == 0:
        raise InputError(f"{name} has shape {tuple(batch.shape)}, so its series are empty")


def has_padding(batch: np.ndarray) -> bool:
    """Whether some series of a stack ends in NaN."""
    return batch.dtype.kind == "f" and batch.ndim > 1 and bool(np.isnan(batch[..., -1:]).any())


def as_ragged(batch: np.ndarray, padded: bool) -> Ragged:
    """If the series are `padded`, each ends where only NaN is left in all its channels."""
    batch = readable(batch)
    count, length = len(batch), batch.shape[-1]
    if not (padded and has_padding(batch)):
        return Ragged.of(batch.reshape(-1), np.full(count, length), batch.shape[1:-1])
    channels = batch.reshape(count, -1, length)
    lengths = length - np.isnan(channels).all(axis=1)[:, ::-1].argmin(axis=1)
    inside = np.broadcast_to(np.arange(length) < lengths[:, None, None], channels.shape)
    return Ragged.of(channels[inside], lengths, batch.shape[1:-1])
