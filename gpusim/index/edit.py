"""Adding and removing series. New series form segments, each with its own plan, and small segments are merged."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from fractions import Fraction
from itertools import chain, groupby
from typing import Any

import numpy as np

from ..errors import InputError
from ..inputs import gpu_of
from ..kernels.layout import Array
from ..kernels.lists import Rows, padded
from ..kernels.ragged import Ragged
from ..metrics.packed import Packed
from ..runtime.arrays import as_array, as_ragged, stored_type
from ..runtime.devices import home_of
from ..runtime.settings import current
from . import sources
from .build import WORK_BYTES, build_features
from .memory import MemoryStore
from .plan import Choice
from .state import EUCLIDEAN, Names, Segment, State
from .store import FolderStore

Store = MemoryStore | FolderStore

MOST_ROWS = 2**22  # in a segment
_ALWAYS_MERGED = 2**18  # values; so small a segment is rebuilt in a few milliseconds
_OTHER_LENGTHS = ", and only an index that was built with any_length=True (--any-length) takes other lengths"


def add(store: Store, state: State, source: Any, name: str, names: list[str] | None) -> tuple[State, int]:
    """The state with these series too, and how many of them have gaps."""
    if sources.is_cheap_to_look_at(source):  # so that a fault in the last file is found before any work is done
        _count_names(names, sum(len(batch) for batch, _ in _batches(source, name, state, True)))
    batches, first_id, gaps = _batches(source, name, state, store.on_host or state.any_length), state.next_id, 0
    if (first := next(batches, None)) is not None:
        any_length = state.any_length or isinstance(first[0], Ragged)
        if any_length and state.choice != Choice("auto", None):
            raise InputError("an index of any length has no features; leave out features and feature_count")
        state = replace(
            state, shape=state.shape or sources.series_shape(first[0], name, any_length), any_length=any_length
        )
        cut = _cut(_in_layout(chain([first], batches), any_length), not store.on_host)
        for (_, dtype), chunks in groupby(cut, key=lambda item: item[0]):
            segment = store.keep((chunk for _, chunk in chunks), dtype)
            ids = state.next_id + np.arange(len(segment.values))
            own_names = (names or [])[ids[0] - first_id : ids[-1] + 1 - first_id]
            if names is not None and len(own_names) < len(ids):
                raise InputError(f"there are {len(names):,} names but more series; give one for each")
            segment = replace(segment, ids=ids, names=Names.of(own_names))
            state = _append(store, replace(state, next_id=int(ids[-1]) + 1), segment)
            newest = state.segments[-1]
            gaps += int(np.count_nonzero(newest.ids[newest.gap_rows] >= ids[0]))
    _count_names(names, state.next_id - first_id)
    return state, gaps


def _batches(source: Any, name: str, state: State, on_host: bool) -> Iterator[tuple[Array, bool]]:
    """Each with whether it is a file."""
    shape = state.shape
    for label, array, is_file in sources.pieces(source, name, on_host):
        if tuple(array.shape) != (0,):
            shape = shape or sources.series_shape(array, label, state.any_length)
            yield sources.as_batch(array, label, shape, _OTHER_LENGTHS), is_file


def _in_layout(batches: Iterator[tuple[Array, bool]], any_length: bool) -> Iterator[Array]:
    for batch, is_file in batches:
        if any_length and not isinstance(batch, Ragged):
            step = sources.rows_at_once(batch)
            parts = (batch[start : start + step] for start in range(0, len(batch), step))
            yield from (as_ragged(as_array(part, "series", True), padded=is_file) for part in parts)
        else:
            yield batch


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
                segment = with_features(store, state, _merge(store, [segment]))
            segment = store.save(segment)
        segments.append(segment)
    return replace(state, segments=tuple(segments))


def _capacity(size: int, dtype: np.dtype) -> int:
    """Rows in a segment. Its raw series should stay in the page cache, and its features in half the budget."""
    return max(min(MOST_ROWS, current().memory // max(size * dtype.itemsize, 2 * (_code_bytes(size) + WORK_BYTES))), 1)


def _code_bytes(size: int) -> int:
    """The most that a series' features take."""
    return padded(size) + 32


def _cut(batches: Iterator[Array], borrows: bool) -> Iterator[tuple[tuple[int, np.dtype], Array]]:
    """Chunks, each with the number of its segment and the type to keep it in. A borrowed chunk stands alone."""
    number, room, kind, kept_as = 0, Fraction(0), None, np.dtype(np.float64)  # `room` is a share of the segment
    for batch in batches:
        dtype, alone = stored_type(batch.dtype), borrows and sources.is_worth_mapping(batch)
        start = 0
        while start < len(batch):
            if room == 0 or alone or kind != (alone, _place(batch)) or not np.can_cast(dtype, kept_as):
                number, room, kind, kept_as = number + 1, Fraction(1), (alone, _place(batch)), dtype
            capacity = _capacity(sources.series_size(batch), kept_as)
            chunk = batch[start : start + math.ceil(room * capacity)]
            start, room = start + len(chunk), max(room - Fraction(len(chunk), capacity), Fraction(0))
            yield (number, kept_as), chunk


def _place(values: Array) -> object:
    """Equal for values that may share a segment. A GPU would lose float32 denormals in converting them."""
    return None if gpu_of(values) is None else (gpu_of(values), values.dtype)


def _append(store: Store, state: State, segment: Segment) -> State:
    """Merge with the segments before it while they are not much larger, so that each row is rewritten seldom."""
    kept, merged = list(state.segments), [segment]
    while kept and not (kept[-1].borrowed or segment.borrowed) and _place(kept[-1].values) == _place(segment.values):
        if _live_values(kept[-1]) > max(_ALWAYS_MERGED, 2 * _live_values(*merged)) or not _fit(kept[-1], *merged):
            break
        merged.insert(0, kept.pop())
    segment = with_features(store, state, _merge(store, merged) if len(merged) > 1 else segment)
    return replace(state, segments=(*kept, store.save(segment)))


def _common_type(segments: Iterable[Segment]) -> np.dtype:
    return np.result_type(*(segment.values.dtype for segment in segments))


def _live_values(*segments: Segment) -> int:
    return sum(part.count * sources.series_size(part.values) for part in segments)


def _fit(*segments: Segment) -> bool:
    count = sum(part.count for part in segments)
    return count <= _capacity(_live_values(*segments) // count, _common_type(segments))


def _merge(store: Store, segments: list[Segment]) -> Segment:
    """One segment of the rows that are not removed."""

    def chunks() -> Iterator[Array]:
        for segment in segments:
            backend, live = home_of(segment.values), segment.live_rows()
            step = sources.rows_at_once(segment.values)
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


def with_features(store: Store, state: State, segment: Segment) -> Segment:
    """They are computed where the series are."""
    backend = home_of(segment.values)
    rows = segment.rows(state.normalize, backend.name)
    if state.any_length:
        return replace(segment, ragged_gaps=_find_gaps(segment, rows))
    held_bytes = store.held_bytes
    store.make_room(len(segment.ids) * _code_bytes(rows.width))
    return replace(segment, features={EUCLIDEAN: build_features(backend, rows, segment.ids, state.choice, held_bytes)})


def _find_gaps(segment: Segment, rows: Rows) -> np.ndarray:
    parts = np.array_split(np.arange(len(segment.ids)), -(-len(segment.ids) // sources.rows_at_once(segment.values)))
    return np.concatenate(
        [part[np.isnan(Packed.of(rows, part, "series {}", segment.ids[part]).sizes)] for part in parts]
    )
