"""Queries and recordings as users pass them to `find`, and the recordings read as one stream."""

from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError
from ..inputs import as_numbers
from ..kernels.backend import Backend
from ..runtime.arrays import MOST_VALUES, as_list, as_one, require_same_order, require_time_last
from ..runtime.lazy import LazyRecording, is_lazy
from ..runtime.settings import current
from ..runtime.shared import Shared
from ..series.archive import Archive
from ..series.clock import Clock
from ..series.timed import channel_names, clock_of, compare_rates


class Stream(NamedTuple):
    """Recordings end to end, with a gap after each, so that no window spans two. They are never copied whole."""

    recordings: list[Any]  # each (channels, time)
    firsts: np.ndarray  # the position of each one's first sample, and of the end

    @classmethod
    def of(cls, recordings: list[np.ndarray]) -> "Stream":
        return cls(recordings, np.cumsum([0, *(recording.shape[1] + 1 for recording in recordings)]))

    @property
    def channels(self) -> int:
        return len(self.recordings[0])

    @property
    def nbytes(self) -> int:
        return sum(recording.size * recording.dtype.itemsize for recording in self.recordings)

    def windows(self, length: int) -> int:
        return max(int(self.firsts[-1]) - length, 0)

    def part(self, start: int, stop: int) -> "Stream":
        """Only what `read` needs for these positions, which stay as they are."""
        first, last = (self.firsts.searchsorted([start, stop - 1], "right") - 1).tolist()
        begins = self.firsts[first : last + 1]
        pieces = [
            one[:, max(start - at, 0) : stop - at]
            for one, at in zip(self.recordings[first : last + 1], begins, strict=True)
        ]
        return Stream(pieces, np.append(np.maximum(begins, start), max(begins[-1], start) + pieces[-1].shape[1] + 1))

    def read(self, start: int, stop: int) -> np.ndarray:
        """In float64, with each channel contiguous. It may be the caller's own memory."""
        first, last = (self.firsts.searchsorted([start, stop - 1], "right") - 1).tolist()
        if first == last and stop < self.firsts[first + 1]:
            part = self.recordings[first][:, start - self.firsts[first] : stop - self.firsts[first]]
            return np.require(part, np.float64, ["C_CONTIGUOUS", "ALIGNED"])
        out = np.full((self.channels, stop - start), np.nan)
        for recording, begins in zip(self.recordings[first : last + 1], self.firsts[first : last + 1], strict=True):
            piece, place = recording[:, max(start - begins, 0) : stop - begins], max(begins - start, 0)
            out[:, place : place + piece.shape[1]] = piece
        return out

    def locate(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The start of each in its recording, and the number of that."""
        numbers = self.firsts.searchsorted(positions, "right") - 1
        return positions - self.firsts[numbers], numbers

    def take(self, positions: np.ndarray, length: int) -> np.ndarray:
        """Windows, shaped (windows, channels, length)."""
        out = np.empty((len(positions), self.channels, length))
        for window, start, number in zip(out, *(part.tolist() for part in self.locate(positions)), strict=True):
            window[...] = self.recordings[number][:, start : start + length]
        return out


class Source:
    """A stream as tiles carry it. A cluster is sent one that fits well in memory once, and any other in parts."""

    def __init__(self, stream: Stream) -> None:
        self.stream, self._coarse = stream, dict[int, Source]()
        lazy = any(isinstance(recording, LazyRecording) for recording in stream.recordings)
        self._shared = None if lazy or stream.nbytes > current().memory // 16 else Shared(_as_it_is, stream)

    def part(self, start: int, stop: int) -> Shared[Stream] | Stream:
        return self._shared or self.stream.part(start, stop)

    def every(self, step: int) -> "Source":
        """Of every so many samples."""
        if step not in self._coarse:
            self._coarse[step] = Source(Stream.of([recording[:, ::step] for recording in self.stream.recordings]))
        return self._coarse[step]


def _as_it_is(backend: Backend, stream: Stream) -> Stream:
    return stream


class Task(NamedTuple):
    queries: list[np.ndarray]  # each (channels, length)
    stream: Stream
    many_queries: bool
    many_recordings: bool
    clocks: list[Clock | None]  # of the recordings

    @classmethod
    def of(cls, query: Any, x: Any) -> "Task":
        require_same_order(one for given in (query, x) for one in as_list(given) or [given])
        recordings, many_recordings = _recordings(x)
        clocks = [clock_of(one, "x") for one in (list(x) if isinstance(x, Archive) else as_list(x) or [x])]
        compare_rates(clock_of(query), *clocks)
        queries, many_queries = _queries(query, recordings[0].ndim)
        if not many_recordings and recordings[0].ndim > queries[0].ndim and not (channel_names(x) or is_lazy(x)):
            _require_fit([np.atleast_2d(one) for one in queries], [recordings[0][:1]])  # before a column makes millions
            recordings, many_recordings = list(recordings[0]), True  # rows cannot be channels for such a query
        queries = [np.atleast_2d(one) for one in queries]
        recordings = [LazyRecording.of(one, "x") if is_lazy(one) else np.atleast_2d(one) for one in recordings]
        _require_fit(queries, recordings)
        return cls(queries, Stream.of(recordings), many_queries, many_recordings, clocks)


def _one(series: Any, name: str) -> np.ndarray:
    array = as_one(series, name)
    return array[0] if hasattr(series, "columns") and len(array) == 1 else array


def _recordings(x: Any) -> tuple[list[Any], bool]:
    """And whether there are many."""
    if is_lazy(x):
        return [x], False
    if (listed := x if isinstance(x, list | tuple) and x and is_lazy(x[0]) else as_list(x)) is not None:
        return [one if is_lazy(one) else _one(one, f"recording {number}") for number, one in enumerate(listed)], True
    return _unstacked(x, "x", 2)


def _queries(query: Any, dimensions: int) -> tuple[list[np.ndarray], bool]:
    """One has at most so many dimensions, so a list may be of its channels."""
    listed = [_one(one, f"query {number}") for number, one in enumerate(as_list(query) or ())]
    return (listed, True) if listed and listed[0].ndim >= dimensions else _unstacked(query, "query", dimensions)


def _unstacked(values: Any, name: str, dimensions: int) -> tuple[list[np.ndarray], bool]:
    array = _one(values, name) if hasattr(values, "columns") else as_numbers(values, name)
    if array.ndim > dimensions and len(array) and not hasattr(values, "columns"):
        require_time_last(array, name)
        return [as_one(one, f"each series of {name}") for one in array], True
    return [as_one(array, name)], False


def _require_fit(queries: list[np.ndarray], recordings: list[np.ndarray]) -> None:
    counts = [sorted({len(one) for one in some}) for some in (queries, recordings)]
    if len({*counts[0], *counts[1]}) > 1:
        query, x = (" or ".join(f"{count:,}" for count in some) for some in counts)
        raise InputError(
            f"the query has {query} channel(s) and x has {x}; an array must be (channels, time), "
            "a table has time down its rows, and several recordings go in a list"
        )
    shortest, longest = (end(query.shape[1] for query in queries) for end in (min, max))
    if shortest < 3:
        raise InputError(f"the length of a query must be at least 3, not {shortest}; time must run along the last axis")
    if longest * counts[0][0] > MOST_VALUES:
        raise InputError(f"a query has {longest * counts[0][0]:,} values and the limit is {MOST_VALUES:,}")
    if longest > (room := max(recording.shape[1] for recording in recordings)):
        raise InputError(
            f"the query of {longest:,} samples is longer than {'x' if len(recordings) == 1 else 'every recording'}, "
            f"which has {'' if len(recordings) == 1 else 'at most '}{room:,}; time must run along the last axis"
        )
