"""The public index."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from threading import get_ident
from typing import TYPE_CHECKING, Any, TextIO

import numpy as np

from ..errors import InputError, StoreError, warn
from ..inputs import as_count, as_radius, gpu_of
from ..kernels.backend import Backend
from ..kernels.lists import NEAR_LISTS, Rows
from ..metrics.derived import Correlation, Derived
from ..metrics.elastic import DTW, LCSS
from ..metrics.euclidean import Euclidean
from ..metrics.metric import EUCLIDEAN, AnyMetric, require_searchable
from ..runtime.arrays import as_array, readable
from ..runtime.checkpoint import Checkpoint, checkpointed, identify, is_saving
from ..runtime.devices import Device, choose_backend, gpu_number, home_of, is_team, may_be_cpu
from ..runtime.forks import ProcessLock
from ..runtime.settings import current
from . import direct, edit, placement, sources
from .derived import derived_state
from .explain import describe, explanation
from .folder import Folder
from .means import Paa, build_paa, paa_bytes
from .memory import MemoryStore
from .plan import Choice
from .state import State
from .store import FolderStore

if TYPE_CHECKING:
    from .elastic import ElasticSearcher
    from .search import Searcher

_WORTH_SAVING = 2**20  # bytes of PAA features; fewer are made again in milliseconds


class Index:
    """Exact nearest-neighbour search in an archive of series, by Euclidean distance, DTW, LCSS and more.

    archive: an array of shape (series, length) or (series, channels, length), a memmap, a file or what
        `gpusim.read` made of one, a list of files, or an iterator of chunks. Its series get the ids 0, 1, 2, ...
        With no `path`, a large .npy file is mapped instead of copied, and must then stay as it is.
    normalize: compare shapes, with each channel at mean 0 and standard deviation 1.
    path: a new folder to save the index in, with its own copy of the series.
    names: a text for each series. By default, the file's own ids or labels.
    any_length: take series of unequal lengths, as it does if the archive is a list of such, and strip the NaN that
        pad series in files. Such an index is searched by DTW or LCSS.
    features: "auto", "dft", "paa", "wavelet", "pca" or "scan". It changes the speed, never the answers.
    feature_count: how many features to keep. By default the planner decides.
    device: where searches run unless they name another: "auto", "cpu", "cuda", "cuda:1", "cuda:all" or a
        Dask client.
    """

    def __init__(
        self, archive: Any, normalize: bool = True, path: str | os.PathLike[str] | None = None, *,
        names: Any = None, features: str = "auto", feature_count: int | None = None, any_length: bool = False,
        device: Device = "auto",
    ) -> None:  # fmt: skip
        if not isinstance(normalize, bool | np.bool_):
            raise InputError(f"normalize must be True or False, not {normalize!r}; give a path as path=")
        store = MemoryStore() if path is None else _folder_store(path)
        state = State(bool(normalize), Choice(features, feature_count).checked(), any_length=bool(any_length))
        self._attach(store, state, device)
        self._add(archive, "archive", names)

    @classmethod
    def open(cls, path: str | os.PathLike[str], *, device: Device = "auto") -> "Index":
        """Map a saved index, as it is now. Changes by others show after opening it again, or changing it."""
        index, store = cls.__new__(cls), _folder_store(path)
        index._attach(store, store.load(), device)
        return index

    def _attach(self, store: edit.Store, state: State, device: Device) -> None:
        if gpu_number(device) is not None:
            choose_backend(device)  # fails now, rather than after the build
        self._store, self._latest, self._lock, self.device = store, state, ProcessLock(), device
        self._editor: int | None = None  # the thread that holds the lock

    @property
    def _state(self) -> State:
        for segment in (state := self._latest).segments:
            segment.check_sizes()
        return state

    @contextmanager
    def _editing(self, wait: bool = True) -> Iterator[State]:
        if self._editor == get_ident():
            raise InputError("an index cannot be changed by the iterator that it is adding")
        if not self._lock.acquire(wait):
            raise StoreError("the index is being changed")
        try:
            self._editor = get_ident()
            with self._store.editing(self._state, wait) as state:
                yield state
        finally:
            self._editor = None
            self._lock.release()

    def __getstate__(self) -> tuple[Any, ...]:
        return self._store, None if self.path else self._state, self.device

    def __setstate__(self, saved: tuple[Any, ...]) -> None:
        store, state, device = saved
        for segment in state.segments if state else ():
            if gpu_of(segment.values) is not None:
                with (backend := home_of(segment.values)).stream():
                    backend.adopt(segment.values)  # waits for its copy
        self._attach(store, state or store.load(), device)

    def __len__(self) -> int:
        return self._state.count

    def __repr__(self) -> str:
        return f"<Index of {describe(self._state)}{f', at {self.path}' if self.path else ''}>"

    @property
    def path(self) -> Path | None:
        return self._store.folder.path if isinstance(self._store, FolderStore) else None

    @property
    def normalize(self) -> bool:
        return self._state.normalize

    @property
    def shape(self) -> tuple[Any, ...]:
        """(series, length) or (series, channels, length). The length is None in an index of any length."""
        state = self._state
        return state.count, *(size or None for size in state.shape or ())

    @property
    def ids(self) -> np.ndarray:
        """The ids in use, rising."""
        return np.concatenate([np.empty(0, np.int64), *(part.ids[part.live_rows()] for part in self._state.segments)])

    @property
    def gaps(self) -> int:
        """How many series hold NaN or inf, and so are never neighbours."""
        return sum(segment.gaps for segment in self._state.segments)

    def names(self, ids: Any) -> Any:
        """The name of an id, or an array of names shaped like the ids. None for -1 and for a series with no name."""
        numbers = sources.as_ids(ids)
        given = numbers != -1
        names, found = np.full(numbers.shape, None), np.full(np.count_nonzero(given), None)
        for segment, held, rows in self._state.locate(numbers[given]):
            if segment.names and len(rows):
                found[held] = segment.names.array[rows]
        names[given] = found
        return names[0] if sources.is_one_id(ids) else names

    def series(self, ids: Any) -> Any:
        """The values that were added under an id or an array of ids, as float64. NaN for -1.

        In an index of any length, many ids give an array of objects, with None for -1.
        """
        numbers, state = sources.as_ids(ids), self._state
        values = (
            np.full(numbers.size, None) if state.any_length else np.full((numbers.size, *(state.shape or ())), np.nan)
        )
        given = np.flatnonzero(numbers != -1)
        for segment, held, rows in state.locate(numbers.ravel()[given]):
            taken = segment.take(rows)
            if state.any_length:
                taken = np.fromiter((taken.series(n).astype(float) for n in range(len(rows))), object, len(rows))
            values[given[held]] = taken
        return values[0] if sources.is_one_id(ids) else values.reshape(numbers.shape + values.shape[1:])

    def add(self, series: Any, names: Any = None) -> np.ndarray:
        """Add one series, or many in any form that the archive may take. Returns their ids, which are never reused."""
        return self._add(series, "series", names)

    def _add(self, source: Any, label: str, names: Any) -> np.ndarray:
        source = sources.opened(source)
        names = sources.own_names(source) if names is None else sources.as_names(names)
        with self._editing() as before:
            after, gaps = edit.add(self._store, before, sources.one_table(source, before.shape), label, names)
            self._latest = self._store.commit(after)
        if gaps:
            count = after.next_id - before.next_id
            message = f"{gaps:,} of {count:,} series hold NaN or inf, and will never be neighbours"
            if sources.names_files(source) and not after.any_length:
                message += "; if NaN pads shorter series, build with any_length=True (--any-length)"
            elif after.any_length and not sources.names_files(source):
                message += "; if NaN pads shorter series, pass a list of them without it"
            warn(message)
        return np.arange(before.next_id, after.next_id)

    def remove(self, ids: Any) -> None:
        """Remove series. If any id is not in the index, none is removed."""
        numbers = sources.as_ids(ids).ravel()
        with self._editing() as before:
            self._latest = self._store.commit(edit.remove(self._store, before, numbers))

    def verify(self) -> None:
        """Check every mapped file and series. Searches check only the series that they read."""
        for segment in self._state.segments:
            segment.check_files()
            segment.check_rows(np.arange(len(segment.ids)))

    def search(
        self, queries: Any = None, k: int = 10, metric: AnyMetric = EUCLIDEAN, *,
        approximate: bool | int = False, device: Device = None, checkpoint: Checkpoint = None,
    ) -> tuple[np.ndarray, np.ndarray]:  # fmt: skip
        """The distances and ids of each query's k nearest series, nearest first; inf and -1 where there are too few.

        queries: one series or many. With none, each series of the index is a query, in the order of `ids`,
            and is left out of its own neighbours. Under DTW and LCSS they may have any lengths.
        approximate: True, or a number of lists, searches only the lists nearest to a query, and may miss neighbours.
            It is for Euclidean distance.
        checkpoint: as in `matrix_profile`.
        """
        k, device = as_count(k, "k", 1), self.device if device is None else device
        plain = type(metric) is Euclidean and approximate is False and may_be_cpu(device) and checkpoint is None
        if plain and (found := direct.nearest(self._state, queries, k)):
            return found
        with checkpointed(checkpoint):
            identify("nearest", k)
            searcher, single = self._searcher(queries, metric, approximate, device)
            distances, ids = searcher.nearest(k)
        if isinstance(metric, Derived):
            distances = metric.from_euclidean(distances, self._size)
        return (distances[0], ids[0]) if single else (distances, ids)

    def range_search(
        self, queries: Any, radius: float, metric: AnyMetric = EUCLIDEAN, *, device: Device = None,
        checkpoint: Checkpoint = None,
    ) -> tuple[Any, Any]:  # fmt: skip
        """The distances and ids of all series at most `radius` away, nearest first: an array of each for each query.

        `queries` is as in `search`, and may be None.
        """
        if (limit := as_radius(radius)) is None:
            raise InputError("radius must be a distance of 0 or more, not None")
        with checkpointed(checkpoint):
            identify("within", self._euclidean(limit, metric))
            searcher, single = self._searcher(queries, metric, False, device)
            distances, ids = searcher.within(self._euclidean(limit, metric))
        if isinstance(metric, Derived):
            distances = [metric.from_euclidean(some, self._size) for some in distances]
            # A power can magnify the allowance for rounding.
            counts = [np.count_nonzero(some <= limit * (1 + 1e-9) + 1e-12) for some in distances]
            distances, ids = (
                [some[:count] for some, count in zip(side, counts, strict=True)] for side in (distances, ids)
            )
        return (distances[0], ids[0]) if single else (distances, ids)

    def explain(
        self, queries: Any = None, k: int = 10, metric: AnyMetric = EUCLIDEAN, *, radius: float | None = None,
        approximate: bool | int = False, device: Device = None, file: TextIO | None = None,
    ) -> None:  # fmt: skip
        """Print the plan, its reason and its memory. With queries, search and print what each stage removed."""
        if queries is None:
            print(*explanation(self._state, 0, {}), sep="\n", file=file)
            return
        searcher, _ = self._searcher(queries, metric, approximate, device)
        limit = as_radius(radius)
        searcher.nearest(as_count(k, "k", 1)) if limit is None else searcher.within(self._euclidean(limit, metric))
        print(*explanation(searcher.state, searcher.count, searcher.tallies), sep="\n", file=file)
        wanted = f"k = {k:,}" if limit is None else f"radius {limit:g}"
        print(f"\nQueries: {searcher.count:,}, with {wanted}, on {searcher.backend.name}", file=file)

    @property
    def _size(self) -> int:
        return math.prod(self._state.shape or ())

    def _euclidean(self, radius: float, metric: AnyMetric) -> float:
        return metric.to_euclidean(radius, self._size) if isinstance(metric, Derived) else radius

    def _searcher(
        self, queries: Any, metric: AnyMetric, approximate: bool | int, device: Device
    ) -> tuple["Searcher | ElasticSearcher", bool]:
        """And whether the queries are a single series."""
        from .elastic import ElasticSearcher  # which loads numba
        from .search import Batch, Searcher

        state, device, single = self._state, self.device if device is None else device, False
        near_lists, elastic, one_query = _near_lists(state, metric, approximate), isinstance(metric, DTW | LCSS), False
        if isinstance(metric, Derived):
            if not (isinstance(metric, Correlation) and state.normalize):  # whose features are the series themselves
                if queries is not None:
                    array, one_query = sources.as_queries(queries, state.shape, False, True)
                    queries = metric.features(array, state.normalize) if len(array) else []
                state = derived_state(state, metric)
            metric = EUCLIDEAN
        weight, more_bytes = placement.elastic_load(state, metric) if elastic else (1, 0)
        on_host = elastic or is_team(device) or is_saving() or device == "cpu"
        if queries is None:
            backend = placement.choose(state, device, weight * state.count, None, more_bytes)
        else:
            array, single = sources.as_queries(queries, state.shape, elastic, on_host)
            backend = placement.choose(state, device, weight * len(array), gpu_of(queries), more_bytes)
            if home_of(array).name not in ("cpu", backend.name):
                array = as_array(array, "queries", on_host=True)
        parts = placement.place(state, backend, more_bytes)
        placement.expect_reads(state, of_everything=queries is None or elastic)
        if isinstance(metric, DTW):
            state = self._with_paa(state, parts, backend)
            parts = placement.place(state, backend)

        if queries is None:
            home = "cpu" if on_host else backend.name
            batches = [Batch(s.rows(state.normalize, home), s.live_rows(), s) for s in state.segments]
        else:
            batches = [Batch(Rows.of(readable(array), state.normalize), np.arange(len(array)))] if len(array) else []
        if is_saving():
            asked = [batch.rows for batch in batches if not batch.segment]
            held = [segment.fingerprint(near_lists is not None) for segment in state.segments]
            identify(held, state.normalize, asked, metric, near_lists)
        if isinstance(metric, Euclidean):
            return Searcher(backend, state, parts, batches, near_lists), single or one_query
        return ElasticSearcher(backend, state, parts, batches, metric), single

    def _with_paa(self, state: State, parts: list[placement.Placed], backend: Backend) -> State:
        """Give each segment its PAA features, if they and the unsaved ones fit in a quarter of the budget."""
        held = sum(s.paa.blocks.nbytes for s in state.segments if s.paa and "paa" not in s.files)
        room = current().memory // 4 - held
        for number, part in enumerate(parts):
            segment, needed = part.segment, paa_bytes(part.rows, len(part.ids))
            if segment.paa is None and 0 < needed <= room:
                paa = build_paa(backend, part.rows, len(part.ids), segment.frame(state.normalize), segment.check_rows)
                if needed < _WORTH_SAVING or (saved := self._save_paa(state, number, paa)) is None:
                    segment.derived["paa"], room = paa, room - needed
                else:
                    state = saved
        return state

    def _save_paa(self, state: State, number: int, paa: Paa) -> State | None:
        """A search neither waits for a writer, nor fails where it cannot write, nor moves on to a later state."""
        if isinstance(self._store, FolderStore) and self._editor != get_ident():
            with suppress(StoreError), self._editing(wait=False) as latest:
                if latest is state:
                    segments = list(state.segments)
                    segments[number] = self._store.save_paa(segments[number], paa)
                    self._latest = self._store.commit(replace(state, segments=tuple(segments)))
                    return self._latest
        return None


def _near_lists(state: State, metric: AnyMetric, approximate: bool | int) -> int | None:
    require_searchable(metric)
    if not isinstance(metric, DTW | LCSS) and state.any_length:
        raise InputError("the index holds series of any length, so search it with the metric DTW or LCSS")
    if isinstance(approximate, bool | np.bool_):
        near_lists = NEAR_LISTS if approximate else None
    else:
        near_lists = as_count(approximate, "approximate, if it is not True or False,", 1)
    if near_lists and isinstance(metric, DTW | LCSS):
        raise InputError("approximate applies to Euclidean distance; a search by DTW or LCSS is always exact")
    return near_lists


def _folder_store(path: str | os.PathLike[str]) -> FolderStore:
    if not isinstance(path, str | os.PathLike) or not os.fspath(path):
        raise InputError(f"path must name a folder, not {path!r}")
    return FolderStore(Folder(Path(os.path.expanduser(path)).absolute()))
