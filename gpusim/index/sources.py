"""Turning what users pass as series into arrays, a piece at a time."""

import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..inputs import as_numbers, gpu_of
from ..io.npy import is_npy, open_npy
from ..io.options import Options
from ..io.read import read_with
from ..kernels.layout import Array
from ..kernels.lists import STORED_TYPES, read_only
from ..kernels.ragged import ANY_LENGTH, Ragged
from ..runtime.arrays import as_array, as_one, require_size, require_time_last
from ..runtime.settings import current
from ..series.archive import Archive
from ..series.recording import Recording
from .mapped import mapping_of

_WORTH_MAPPING = 2**24  # bytes; smaller files are copied, so that they can share their features

Shape = tuple[int, ...]  # of one series: (length,) or (channels, length), where the length may be ANY_LENGTH


def pieces(source: Any, name: str, on_host: bool, lasting: bool = True) -> Iterator[tuple[str, Array, bool]]:
    """Arrays of real numbers, each with a name for messages, and whether it is a file. They may be the caller's memory.

    One that is read-only will not be refilled, as an iterator's chunk may be.
    """
    _require_order(source, name)
    if isinstance(source, Archive):
        yield name, as_array(source, name, True), True
    elif _is_path(source):
        yield str(source), as_numbers(open_npy(Path(source)), str(source)), True
    elif _is_stream(source):
        for number, part in enumerate(source):
            yield from pieces(part, f"chunk {number} of {name}", on_host, isinstance(source, Sequence))
    elif _is_plain(source):
        array = as_numbers(source, name)
        yield name, read_only(array) if lasting else array, False
    elif gpu_of(source) is not None or len(getattr(source, "shape", ())) < 2 or hasattr(source, "toarray"):
        yield name, as_array(source, name, on_host), False
    else:  # such as an HDF5 dataset, which would be read whole
        step = rows_at_once(source)
        for start in range(0, max(source.shape[0], 1), step):
            yield name, as_array(source[start : start + step], name, True), False


def opened(source: Any) -> Any:
    """With an `Archive` for each file that is not .npy."""
    if _is_path(source):
        return source if is_npy(Path(source)) else read_with(source, Options(kind="archive"))
    return list(map(opened, source)) if isinstance(source, Sequence) and names_files(source) else source


def own_names(source: Any) -> list[str] | None:
    """The ids or labels of archives, if all have them."""
    archives = source if isinstance(source, Sequence) and names_files(source) else [source]
    names = [one.names if isinstance(one, Archive) else None for one in archives]
    return None if None in names else [name for some in names for name in some or ()]


def is_cheap_to_look_at(source: Any) -> bool:
    return _is_plain(source) or _is_path(source) or (isinstance(source, Sequence) and _is_stream(source))


def one_table(source: Any, shape: Shape | None) -> Any:
    """A table holds one series where series have channels, and otherwise a series in each row."""
    return as_one(source, "the table") if hasattr(source, "columns") and len(shape or ()) == 2 else source


def names_files(source: Any) -> bool:
    first = source[0] if isinstance(source, Sequence) and len(source) > 0 and not _is_path(source) else source
    return _is_path(first) or isinstance(first, Archive)


def _is_plain(source: Any) -> bool:
    return isinstance(source, np.ndarray) and source.dtype.kind != "O" and not hasattr(source, "recordmask")


def _is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def _is_stream(source: Any) -> bool:
    if isinstance(source, Sequence):  # of shards; any other list is an array
        return len(source) > 0 and (names_files(source) or (isinstance(source[0], np.memmap) and source[0].ndim > 1))
    return isinstance(source, Iterable) and not hasattr(source, "shape") and not isinstance(source, Recording)


def _require_order(values: Any, name: str) -> None:
    if isinstance(values, Mapping | set | frozenset):
        raise InputError(f"{name} is a {type(values).__name__}, but ids follow an order; pass a list or an array")


def series_size(batch: Array) -> int:
    """The values in a series, or in an average one."""
    return -(-batch.size // max(len(batch), 1)) if isinstance(batch, Ragged) else math.prod(batch.shape[1:])


def rows_at_once(batch: Array) -> int:
    """How many series to copy or convert at a time."""
    return max(min(2**22, current().memory // 128) // max(series_size(batch), 1), 1)


def is_worth_mapping(array: Array) -> bool:
    """Whether kernels can read this array from its own file, and it is too large to copy lightly."""
    usable = (
        mapping_of(array) is not None and not array.flags.writeable and array.flags.c_contiguous and array.flags.aligned
    )
    return usable and array.dtype in STORED_TYPES and array.nbytes >= min(_WORTH_MAPPING, current().memory // 16)


def series_shape(array: Array, name: str, any_length: bool) -> Shape:
    """For the first series that an index is given."""
    shape, ragged = tuple(array.shape), isinstance(array, Ragged)
    if any_length and len(shape) == 1:
        return (ANY_LENGTH,)
    if len(shape) not in (2, 3) or 0 in shape[1 : -1 if ragged else None]:
        hint = "; to search inside one recording, use find" if len(shape) == 1 else ""
        raise InputError(f"{name} has shape {shape}, but must be (series, length) or (series, channels, length){hint}")
    return (*shape[1:-1], ANY_LENGTH) if any_length else shape[1:]


def as_batch(array: Array, name: str, shape: Shape, advice: str = "") -> Array:
    """One series or many, as many. The `advice` is for series of other lengths."""
    given = tuple(array.shape)
    if given == (0,):
        return array.reshape(0, *shape)
    batch = array[None] if len(given) == len(shape) and not isinstance(array, Ragged) else array
    if len(batch.shape) == len(shape) + 1 and shape[-1] not in (ANY_LENGTH, given[-1]):
        problem = (
            f"{name} has series of unequal length"
            if isinstance(array, Ragged)
            else f"the length of {name} is {given[-1]:,}"
        )
        raise InputError(
            f"{problem}, but the series in the index have length {shape[-1]:,}; "
            f"time must run along the last axis{advice}"
        )
    if len(batch.shape) != len(shape) + 1 or tuple(batch.shape[1:-1]) != shape[:-1]:
        wanted = str(shape).replace("(0,)", "(length,)").replace(" 0)", " length)")
        raise InputError(f"{name} has shape {given}, but must be {wanted} for one series, or a stack of such")
    require_size(batch, name)
    if shape[-1] == ANY_LENGTH:
        require_time_last(batch, name)
    return batch


def as_queries(queries: Any, shape: Shape | None, any_length: bool, on_host: bool) -> tuple[Array, bool]:
    """And whether they are a single series."""
    array = as_array(one_table(queries, shape), "queries", on_host)
    shape = shape or series_shape(array, "queries", any_length=True)
    single = len(array.shape) == len(shape) and len(array) > 0
    return as_batch(array, "queries", (*shape[:-1], ANY_LENGTH) if any_length else shape), single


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
