"""A recording from a .npy file or a comma-separated table."""

import zlib
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..inputs import as_numbers
from .columns import choose_column
from .npy import open_npy


def read_channels(path: Path, columns: list[str | None], or_only: bool = False) -> np.ndarray:
    """Shaped (channels, time). Where it can be, a .npy file is mapped and not loaded.

    A column is a name, or a position from 0. It may be None where there is no choice.
    or_only: if one column is asked for and the file has but one, with no name, take that.
    """
    if not path.is_file():
        raise InputError(f"{path} is not a file; check the path")
    or_only &= len(columns) == 1
    try:
        if path.suffix.lower() == ".npy":
            values = _read_npy(path, columns, or_only)
        else:
            from .table import read_csv  # which loads pandas

            values = read_csv(path, columns, or_only)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path} cannot be read: {error}") from None
    if values.size == 0:
        raise InputError(f"{path} is empty; pass a series that holds samples")
    return as_numbers(values, str(path))


def _read_npy(path: Path, columns: list[str | None], or_only: bool) -> np.ndarray:
    array = np.atleast_2d(open_npy(path).squeeze())
    if array.ndim > 2 or len(array) > max(array.shape[1], 1):
        raise InputError(f"{path} has shape {array.shape}; save it as (time,) or (channels, time)")
    names = [str(number) for number in range(len(array))]
    columns = [None] if or_only and len(array) == 1 else columns
    places = [choose_column(path, column, names, numeric=list(range(len(array)))) for column in columns]
    adjacent = places == list(range(places[0], places[-1] + 1))
    return array[places[0] : places[-1] + 1] if adjacent else array[places]
