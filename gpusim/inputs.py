"""Checks and conversions of what users pass in."""

import numbers
import os
from decimal import Decimal
from typing import Any

import numpy as np

from .errors import InputError
from .frames import without_time

MAX_SAMPLES = 2**31 - 2**21  # kernels hold positions, with their padding, in 32 bits


def as_series(values: Any, name: str) -> np.ndarray:
    """A contiguous float64 series in which missing values are NaN. It may be the caller's own memory."""
    array = as_flat(values, name)
    return np.ascontiguousarray(array, np.float64) if array.flags.aligned else array.astype(np.float64)


def as_flat(values: Any, name: str) -> np.ndarray:
    """The same in its own type and layout."""
    array = as_numbers(values, name, "pass one flat sequence of numbers")
    if hasattr(values, "columns") and array.shape[1:] == (1,):
        array = array[:, 0]
    if array.ndim != 1:
        raise InputError(
            f"{name} has shape {array.shape}, but must have one dimension; "
            "pass one channel, such as array[0], array[:, 0] or table['name']"
        )
    if array.size == 0:
        raise InputError(f"{name} is empty; pass a series that holds samples")
    if array.size > MAX_SAMPLES:
        raise InputError(f"{name} has {array.size:,} samples and the limit is {MAX_SAMPLES:,}; pass it in parts")
    return array


def as_numbers(values: Any, name: str, if_ragged: str = "all series must have one length") -> np.ndarray:
    """An array of real numbers on the host, in which missing values are NaN. It may be the caller's own memory."""
    if type(values) is np.ndarray and values.ndim and values.dtype.kind in "biuf":
        return values
    if hasattr(values, "detach"):  # torch; NumPy has no bfloat16
        values = values.detach().cpu()
        values = values.float() if values.is_floating_point() and values.element_size() < 4 else values
    elif _is_cupy(values):
        values = values.get()
    values = without_time(values)
    try:
        masked_rows = isinstance(values, list | tuple) and len(values) > 0 and hasattr(values[0], "recordmask")
        array = np.asarray(values := np.ma.asarray(values) if masked_rows else values)
    except ValueError:
        raise InputError(f"{name} has rows of unequal length; {if_ragged}") from None

    if array.ndim == 0 and isinstance(values, str | os.PathLike):
        raise InputError(f"{name} is a single {type(values).__name__}; if it names a file, pass gpusim.read({name})")
    if array.ndim == 0:
        raise InputError(f"{name} is a single {type(values).__name__}; pass an array or a list of numbers")
    if array.dtype.kind == "O":
        hint = f"pick the columns of numbers, or pass gpusim.read({name})" if hasattr(values, "columns") else ""
        array = np.array([_as_sample(value, name, hint) for value in array.flat]).reshape(array.shape)
    if array.dtype.kind == "c":
        raise InputError(f"{name} holds complex numbers; pass its real part or its magnitude, such as abs({name})")
    if array.dtype.kind not in "biuf":
        held = "text" if array.dtype.kind in "SUT" else f"{array.dtype} values"
        raise InputError(f"{name} holds {held}; convert it to numbers first, such as with {name}.astype(float)")
    return np.where(values.mask, np.nan, array) if hasattr(values, "recordmask") else array  # a masked array


def are_plain(x: Any, y: Any, dimensions: int) -> bool:
    """Whether both are NumPy arrays of real numbers, with no times, masks or labels to heed."""
    if not (type(x) is type(y) is np.ndarray and x.ndim == y.ndim == dimensions):
        return False
    return x.dtype.kind in "fiu" and y.dtype.kind in "fiu" and x.size > 0 and y.size > 0


def gpu_of(values: Any) -> int | None:
    """The number of the GPU that a torch or CuPy array is on."""
    if hasattr(values, "detach"):
        return values.device.index if values.is_cuda else None
    return values.device.id if _is_cupy(values) else None


def _is_cupy(values: Any) -> bool:
    return hasattr(values, "__cuda_array_interface__") and hasattr(values, "get")


def _as_sample(value: Any, name: str, hint: str) -> float:
    if isinstance(value, numbers.Real | Decimal | np.bool_):
        return float(value)
    if value is None or type(value).__name__ == "NAType":  # pandas.NA, without importing pandas
        return np.nan
    held = "text" if isinstance(value, str) else "a value that is not a real number"
    raise InputError(f"{name} holds {held} ({value!r}); {hint or 'convert it to a number, or to NaN if it is missing'}")


def as_count(value: Any, name: str, least: int) -> int:
    if type(value) is not int and (isinstance(value, bool) or not isinstance(value, numbers.Integral)):
        raise InputError(f"{name} must be a whole number (an int), not {value!r}")
    if int(value) < least:
        raise InputError(f"{name} must be at least {least}, not {value}")
    return int(value)


def as_number(value: Any, name: str, least: float, most: float) -> float:
    if not (isinstance(value, numbers.Real) and least <= float(value) <= most):
        raise InputError(f"{name} must be a number from {least} to {most}, not {value!r}")
    return float(value)


def as_radius(value: Any) -> float | None:
    if value is not None and not (isinstance(value, numbers.Real) and float(value) >= 0):
        raise InputError(f"radius must be a distance of 0 or more, not {value!r}")
    return None if value is None else float(value)


def require_fit(length: int, what: str, series: np.ndarray, name: str) -> None:
    if length > len(series):
        raise InputError(
            f"the {what} of {length:,} samples is longer than {name}, which has {len(series):,}; "
            f"use a shorter {what} or a longer series"
        )
