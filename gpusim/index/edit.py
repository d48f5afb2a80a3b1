"""Adding and removing series. New series form segments, each with its own plan, and small segments are merged."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, groupby
from typing import Any

import numpy as np

from ..errors import InputError
from ..inputs import gpu_of
from ..kernels.layout import Array
from ..kernels.lists import padded
from ..runtime.devices import home_of
from ..runtime.settings import current
from . import sources
from .build import WORK_BYTES, build_features
from .memory import MemoryStore
from .sources import Shape
from .state import EUCLIDEAN, Names, Segment, State
from .store import FolderStore

Store = MemoryStore | FolderStore

MOST_ROWS = 2**22  # in a segment
_ALWAYS_MERGED = 2**18  # values; so small a segment is rebuilt in a few milliseconds


def add(store: Store, state: State, source: Any, name: str, names: list[str] | None) -> tuple[State, int]:
    """The state with these series too, and how many of them have gaps."""
    if sources.is_cheap_to_look_at(source):  # so that a fault in the last file is found before any work is done
        _count_names(names, sum(map(len, _batches(source, name, state.shape, True))))
    batches, first_id, gaps = _batches(source, name, state.shape, store.on_host), state.next_id, 0
    if (first := next(batches, None)) is not None:
        state = replace(state, shape=tuple(first.shape[1:]))
        cut = _cut(chain([first], batches), first.shape[1:], not store.on_host)
        for (_, dtype), chunks in groupby(cut, key=lambda item: item[0]):
            segment = store.keep((chunk for _, chunk in chunks), dtype)
            ids = state.next_id + np.arange(len(segment.values))
            own_names = (names or [])[ids[0] - first_id : ids[-1] + 1 - first_id]
            if names is not None and len(own_names) < len(ids):
                raise InputError(f"there are {len(names):,} names but more series; give one for each")
            segment = replace(segment, ids=ids, names=Names.of(own_names))
            state = _append(store, replace(state, next_id=int(ids[-1]) + 1), segment)
            newest = state.segments[-1]
            gaps += int(np.count_nonzero(newest.ids[newest.features[EUCLIDEAN].arrays["gaps"]] >= ids[0]))
    _count_names(names, state.next_id - first_id)
    return state, gaps


def _batches(source: Any, name: str, shape: Shape | None, on_host: bool) -> Iterator[Array]:
    for label, array in sources.pieces(source, name, on_host):
        if tuple(array.shape) != (0,):
            shape = shape or sources.series_shape(array, label)
            yield sources.as_batch(array, label, shape)


def _count_names(names: list[str] | None, series: int) -> None:
    if names is not None and len(names) != series:
        raise InputError(f"there are {len(names):,} names for {series:,} series; give one for each")


def remove(store: Store, state: State, ids: np.ndarray) -> State:
    segments = []
    for segment, _, rows in state.locate(ids):
        if len(rows):
            removed = segment.removed.copy() if len(segment.removed) else np.zeros(len(segment.ids), bool)
            removed[rows] = True
            files = {role: entry for role, entry in segment.files.items() if role != "removed"}
            segment = replace(segment, removed=removed, files=files)
            if segment.count == 0:
                continue
            if 2 * segment.count < len(segment.ids) and not segment.borrowed and _fit(segment):
                segment = _with_features(store, state, _merge(store, [segment]))
            segment = store.save(segment)
        segments.append(segment)
    return replace(state, segments=tuple(segments))


def _capacity(shape: Shape, dtype: np.dtype) -> int:
    """Rows in a segment. Its raw series should stay in the page cache, and its features in half the budget."""
    size = math.prod(shape)
    return max(min(MOST_ROWS, current().memory // max(size * dtype.itemsize, 2 * (_code_bytes(size) + WORK_BYTES))), 1)


def _code_bytes(size: int) -> int:
    """The most that a series' features take."""
    return padded(size) + 32


def _cut(batches: Iterator[Array], shape: Shape, borrows: bool) -> Iterator[tuple[tuple[int, np.dtype], Array]]:
    """Chunks, each with the number of its segment and the type to keep it in. A borrowed chunk stands alone."""
    number, room, kind, kept_as = 0, 0, None, np.dtype(np.float64)
    for batch in batches:
        dtype, alone = sources.stored_type(batch.dtype), borrows and sources.is_worth_mapping(batch)
        start = 0
        while start < len(batch):
            if room == 0 or alone or kind != (alone, _place(batch)) or not np.can_cast(dtype, kept_as):
                number, room, kind, kept_as = number + 1, _capacity(shape, dtype), (alone, _place(batch)), dtype
            chunk = batch[start : start + room]
            start, room = start + len(chunk), room - len(chunk)
            yield (number, kept_as), chunk


def _place(values: Array) -> object:
    """Equal for values that may share a segment. A GPU would lose float32 denormals in converting them."""
    return None if gpu_of(values) is None else (gpu_of(values), values.dtype)


def _append(store: Store, state: State, segment: Segment) -> State:
    """Merge with the segments before it while they are not much larger, so that each row is rewritten seldom."""
    kept, merged = list(state.segments), [segment]
    while kept and not (kept[-1].borrowed or segment.borrowed) and _place(kept[-1].values) == _place(segment.values):
        small = kept[-1].count * segment.values[0].size <= _ALWAYS_MERGED
        if not (small or kept[-1].count <= 2 * sum(part.count for part in merged)) or not _fit(kept[-1], *merged):
            break
        merged.insert(0, kept.pop())
    segment = _with_features(store, state, _merge(store, merged) if len(merged) > 1 else segment)
    return replace(state, segments=(*kept, store.save(segment)))


def _common_type(segments: Iterable[Segment]) -> np.dtype:
    return np.result_type(*(segment.values.dtype for segment in segments))


def _fit(*segments: Segment) -> bool:
    return sum(part.count for part in segments) <= _capacity(segments[0].values.shape[1:], _common_type(segments))


def _merge(store: Store, segments: list[Segment]) -> Segment:
    """One segment of the rows that are not removed."""

    def chunks() -> Iterator[Array]:
        for segment in segments:
            backend, live = home_of(segment.values), segment.live_rows()
            step = sources.rows_at_once(segment.values.shape[1:])
            for start in range(0, len(live), step):
                segment.check_rows(rows := live[start : start + step])  # or damage would get a new checksum
                with backend.stream():
                    chunk = segment.values[backend.upload(rows)]
                yield chunk

    for segment in segments:
        segment.check_files()
    ids = np.concatenate([part.ids[part.live_rows()] for part in segments])
    names = [part.names.array[part.live_rows()] if part.names else np.full(part.count, None) for part in segments]
    return replace(store.keep(chunks(), _common_type(segments)), ids=ids, names=Names.of(list(np.concatenate(names))))


def _with_features(store: Store, state: State, segment: Segment) -> Segment:
    """They are computed where the series are."""
    backend = home_of(segment.values)
    rows = segment.rows(state.normalize, backend.name)
    held_bytes = store.held_bytes
    store.make_room(len(segment.ids) * _code_bytes(rows.width))
    return replace(segment, features={EUCLIDEAN: build_features(backend, rows, segment.ids, state.choice, held_bytes)})
