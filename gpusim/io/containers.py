"""Files of named arrays: HDF5 and MATLAB."""

import datetime
import math
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..series.archive import Archive
from ..series.recording import Recording
from .arrays import Variable, from_variables, is_rate_name
from .libraries import extra, reading, require_room
from .options import Options

_MATLAB_NUMBERS = "double", "single", "logical", *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64))


def read_hdf5(path: Path, options: Options) -> Recording | Archive:
    h5py = extra("h5py", "hdf5", "HDF5, and MATLAB's format 7.3,")

    def load(dataset: Any, by_columns: bool) -> np.ndarray:
        require_room(path, dataset.nbytes)
        values = _unpacked(np.asarray(dataset[()]), dataset.attrs)
        return values.T if by_columns else values

    def note(name: str, item: Any) -> None:
        if isinstance(item, h5py.Dataset) and item.shape is not None and not name.startswith("#"):
            matlab = item.attrs.get("MATLAB_class") if is_matlab else None  # which stores its axes in reverse
            numeric = item.dtype.kind in "biuf" and (matlab is None or matlab.decode() in _MATLAB_NUMBERS)
            numeric = numeric and not (is_matlab and "MATLAB_empty" in item.attrs)
            shape = item.shape[::-1] if is_matlab else item.shape
            variables.append(Variable(name, shape, numeric, partial(load, item, is_matlab), partial(_timing, item)))

    variables: list[Variable] = []
    is_matlab = path.suffix.lower() == ".mat"
    with reading(path, "HDF5"), h5py.File(path) as file:
        file.visititems(note)
        return from_variables(path, variables, options)


def _unpacked(values: np.ndarray, attributes: Any) -> np.ndarray:
    """By the attributes that netCDF brought in, for missing and for scaled values."""
    if "_FillValue" in attributes:
        values = np.where(values == attributes["_FillValue"], np.nan, values)
    if "scale_factor" in attributes:
        values = values * np.float64(attributes["scale_factor"]) + attributes.get("add_offset", 0)
    return values


def _timing(dataset: Any) -> tuple[float | None, Any]:
    """The rate and the start, from the attributes of a data set or of what holds it. GWOSC has names of its own."""
    rate = start = None
    for attributes in dataset.file.attrs, dataset.parent.attrs, dataset.attrs:
        for name in attributes:
            with suppress(TypeError, ValueError, ZeroDivisionError):
                if is_rate_name(name):
                    rate = float(np.asarray(attributes[name]).item())
                elif name == "Xspacing":
                    rate = 1 / float(attributes[name])
                    start = (
                        _as_time(dataset.file["meta/UTCstart"][()], "Z") if "meta/UTCstart" in dataset.file else None
                    )
                elif name.lower() in ("start", "start_time", "starttime"):
                    start = _as_time(attributes[name])
    return rate if rate and 0 < rate < np.inf else None, start


def _as_time(text: Any, zone: str = "") -> datetime.datetime:
    return datetime.datetime.fromisoformat((text.decode() if isinstance(text, bytes) else text) + zone)


def read_mat(path: Path, options: Options) -> Recording | Archive:
    from scipy.io import loadmat, matlab, whosmat

    def load(name: str) -> Any:
        return loadmat(path, variable_names=[name], struct_as_record=False)[name]

    def load_matrix(name: str, size: int) -> np.ndarray:
        require_room(path, 16 * size)
        return load(name)

    def fields(name: str, value: Any) -> Iterator[Variable]:
        if isinstance(value, np.ndarray) and value.size == 1 and isinstance(value.flat[0], matlab.mat_struct):
            for field in value.flat[0]._fieldnames:
                yield from fields(f"{name}/{field}", getattr(value.flat[0], field))
        elif isinstance(value, np.ndarray):
            yield Variable(name, value.shape, value.dtype.kind in "biuf", lambda: value)

    with reading(path, "a MATLAB file"):
        if matlab.matfile_version(path)[0] == 2:
            return read_hdf5(path, options)
        variables: list[Variable] = []
        for name, shape, kind in whosmat(path):
            if kind == "struct":
                require_room(path, 4 * path.stat().st_size)
                variables += fields(name, load(name))
            elif kind in _MATLAB_NUMBERS:
                variables.append(Variable(name, shape, True, partial(load_matrix, name, math.prod(shape))))
        return from_variables(path, variables, options)
