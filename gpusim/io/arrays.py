"""What an array holds, and which array of a file is meant."""

import math
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError
from ..inputs import as_numbers
from ..kernels.layout import MAX_CHANNELS
from ..series.archive import Archive
from ..series.recording import Recording, even_clock, take_channels
from .columns import choose_columns, plain_name
from .options import Options, option

_RATE_NAME = re.compile(r"fs|sfreq|s?rate|sampl(e|ing) ?(rate|freq(uency)?)( hz)?")
_LABELS_NAME, _IDS_NAME = re.compile(r"labels?|y"), re.compile(r"ids?|names")


class Variable(NamedTuple):
    name: str
    shape: tuple[int, ...]
    numeric: bool
    load: Callable[[], np.ndarray]
    timing: Callable[[], tuple[float | None, Any]] = lambda: (None, None)  # its own rate and start

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_vector(self) -> bool:
        return self.size in self.shape


def is_rate_name(name: str) -> bool:
    return bool(_RATE_NAME.fullmatch(plain_name(name.rpartition("/")[2])))


def from_array(source: object, array: np.ndarray, options: Options, name: str | None = None) -> Recording | Archive:
    """In a recording, time is the longer axis. In an archive, it is the last."""
    if array.size == 0:
        raise InputError(f"{source} is empty; pass a series that holds samples")
    array = as_numbers(array, str(source))
    squeezed = np.atleast_1d(array.squeeze())
    many = squeezed.ndim > 2 or (squeezed.ndim == 2 and min(squeezed.shape) > MAX_CHANNELS and not options.columns)
    if options.wants_archive or many:
        if array.ndim > 3:
            raise InputError(f"{source} has shape {array.shape}, but must be (series, channels, length) at most")
        array = np.atleast_2d(squeezed) if squeezed.ndim == 1 or array.shape[-1] == 1 else array
        return Archive(array.T if options.series_in == "columns" and array.ndim == 2 else array)
    channels = np.atleast_2d(squeezed if squeezed.ndim == 1 or len(squeezed) <= squeezed.shape[1] else squeezed.T)
    names = [name or "0"] if len(channels) == 1 else [f"{name}/{n}" if name else str(n) for n in range(len(channels))]
    if len(channels) > 1 and options.columns is None and options.kind is None:
        raise InputError(
            f"{source} has shape {array.shape}; choose one with --column (column=) from 0 to {len(channels) - 1}, "
            f"or 'all', or read a series from each row with {option('series_in', 'rows')}"
        )
    places = choose_columns(source, options, names, range(len(channels)), named=False, noun="channel")
    return Recording(take_channels(channels, places), channels=[names[place] for place in places])


def from_variables(source: object, variables: list[Variable], options: Options) -> Recording | Archive:
    """A column is a variable, or one channel of it, as in "signals/0". Where there is but one, its number will do."""
    usable = [one for one in variables if one.numeric and one.size > 1]
    if options.wants_archive and not options.columns:
        usable = [one for one in usable if not one.is_vector] or usable
    names = [one.name for one in usable]
    picks: list[tuple[Variable, Any]] = []
    for column in options.columns or [None]:
        parent, _, number = str(column).rpartition("/")
        if number.isdecimal() and str(column) not in names and (parent in names or (not parent and len(usable) == 1)):
            picks.append((usable[names.index(parent) if parent else 0], int(number)))
        else:
            own = replace(options, columns=[column])
            places = choose_columns(source, own, names, range(len(names)), False, "variable")
            picks += [(usable[place], None) for place in places]

    arrays = {name: one.load() for name, one in {one.name: one for one, _ in picks}.items()}
    parts = []
    for one, channel in picks:
        whole = options.columns and not options.wants_archive and min(n for n in one.shape if n > 1) <= MAX_CHANNELS
        channels = ["all"] if channel is None and whole else None if channel is None else [channel]
        parts.append(
            from_array(f"{source}: {one.name!r}", arrays[one.name], replace(options, columns=channels), one.name)
        )
    timings = [one.timing() for one, _ in picks]
    clock = even_clock(
        rate := timings[0][0] or _rate_beside(variables, picks[0][0].name), timings[0][1] if rate else None
    )
    if isinstance(parts[0], Archive) and len(parts) == 1:
        ids, labels = (_beside(variables, pattern, len(parts[0])) for pattern in (_IDS_NAME, _LABELS_NAME))
        ids = None if ids is None else ids.astype(str).astype(object)
        return Archive(parts[0].values, ids, labels, clocks=clock)
    if any(isinstance(part, Archive) for part in parts) or len(set(map(len, parts))) > 1 or len(set(timings)) > 1:
        raise InputError(f"{source}: variables that are read together must be channels of one length and rate")
    values = parts[0].values if len(parts) == 1 else np.vstack([part.values for part in parts])
    return Recording(values, channels=[name for part in parts for name in part.channels or ()]).timed(clock)


def _rate_beside(variables: list[Variable], name: str) -> float | None:
    """A number that is named for this variable, as fs_ecg is, or else the nearest in its own groups."""
    group, _, own = name.rpartition("/")
    for parent in dict.fromkeys([group, *map(str, PurePosixPath(group).parents)]):
        near = [
            one
            for one in variables
            if one.numeric and one.size == 1 and one.name.rpartition("/")[0] == parent.strip(".")
        ]
        for_it = [
            one
            for one in near
            if own in one.name.rpartition("/")[2] and is_rate_name(one.name.rpartition("/")[2].replace(own, ""))
        ]
        if rates := {float(one.load().item()) for one in for_it or near if for_it or is_rate_name(one.name)}:
            return rates.pop() if len(rates) == 1 and 0 < min(rates) < np.inf else None
    return None


def _beside(variables: list[Variable], pattern: re.Pattern[str], count: int) -> np.ndarray | None:
    """The variable of such a name that has a value for each series."""
    for one in variables:
        if one.size == count and one.is_vector and pattern.fullmatch(plain_name(one.name)):
            values = one.load().ravel()
            return np.array([cell.decode() for cell in values]) if isinstance(values[0], bytes) else values
    return None
