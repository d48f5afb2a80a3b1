"""The CUDA back end: launchers for the .cu files."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from queue import Empty, SimpleQueue
from typing import Any

import numpy as np

from ..layout import PEAK_GROUP, Array, Best, Channels, Cores, Grid, Levels, Ranking, Windows, Zone
from ..lists import Encoded, Lists, Rows
from ..rounding import DRIFT_STEPS, norm_error, sum_error
from ..sliding import moments
from . import archive, elastic, search
from .sources import HELD, THREADS, WARPS, Variant

_NO_KEY = 2**64 - 1
_FEWEST_BLOCKS = 256  # that keep a card busy


@dataclass
class CudaBackend:
    xp: Any  # CuPy
    launch_each: Callable[[int, Callable[..., None], int, tuple[Any, ...]], None]
    number: int
    name: str
    max_workers: int = 3  # each with its own stream, so one's launches fill the others' waits for the host
    strip: int = THREADS * HELD
    min_tile: int = 2**18
    max_tile: int = 2**20
    wave_cells: int = 2**36
    first_wave: int = 32
    refine_cost: float = 30.0
    screen_setup: int = 0
    screens_in_float64: bool = False  # most cards run it at a 64th of float32
    longest_direct_query: int = 2048
    multiplies_in_float32: bool = False  # an environment variable lets cuBLAS round to 11 bits
    tile_growth: int = 8
    queue: int = 2**21  # runs, or candidates, in a batch
    sift_work: int = 2**38  # products of bytes in a launch
    table_bytes: int = 2**28  # of scratch for the pairs of series in a launch
    thread_cells: int = 2**24  # of one table in a launch
    fewest_table_rows: int = 256  # in a launch; a multiple of the rows that a thread holds
    pinned_bytes: int = 2**25  # of raw series that cross the bus at a time
    refine_pairs: int = 2**29  # in a batch: keeps a launch short on a card with slow float64
    _kernels: dict[Variant, Any] = field(default_factory=dict, repr=False)
    # CuPy keeps freed memory apart for each stream, so streams are reused rather than made anew.
    _idle_streams: SimpleQueue[Any] = field(default_factory=SimpleQueue, repr=False)

    @classmethod
    def open(cls, number: int) -> "CudaBackend":
        """The back end for a GPU, once both compilers have been seen to work on it."""
        import cupy

        from .each import launch

        backend = cls(cupy, launch, number, f"cuda:{number}")
        with backend.stream():
            samples = backend.upload(np.arange(8.0))
            backend.dot(samples[:4], moments(backend, samples, 4)[1])
        return backend

    @contextmanager
    def stream(self) -> Iterator[None]:
        with self.xp.cuda.Device(self.number):
            try:
                stream = self._idle_streams.get_nowait()
            except Empty:
                stream = self.xp.cuda.Stream(non_blocking=True)
            try:
                with stream:
                    yield
            finally:
                stream.synchronize()
                self._idle_streams.put(stream)

    def free_bytes(self) -> float:
        with self.xp.cuda.Device(self.number) as device:
            return device.mem_info[0] + self.xp.get_default_memory_pool().free_bytes()

    def upload(self, array: np.ndarray) -> Array:
        return self.xp.asarray(array, order="C")

    def adopt(self, array: Any) -> Array:
        self.xp.cuda.Device(self.number).synchronize()  # our streams do not wait for the caller's
        return self.xp.asarray(array)

    def download(self, array: Array) -> np.ndarray:
        return self.xp.asnumpy(array)

    def each(self, step: Callable[..., None], count: int, *arguments: Any) -> None:
        self.launch_each(self.xp.cuda.get_current_stream().ptr, step, count, arguments)

    def screen(
        self, rows: Cores | Levels, columns: Cores | Levels, row_limits: Array, column_limits: Array,
        grid: Grid, strips: np.ndarray,
    ) -> Iterator[Array]:  # fmt: skip
        normalize = isinstance(rows, Cores)
        terms = (
            *rows,
            row_limits,
            *columns,
            column_limits,
            *([] if normalize else [np.float32(grid.keep)]),
        )
        shape = grid.rows, grid.columns, grid.segments, grid.steps, grid.bridge
        starts = self.upload(strips.astype(np.int32))
        # One strip of one band always fits, so splitting the work that overflows must end.
        capacity = max(self.queue, self.strip * grid.steps // DRIFT_STEPS)
        runs = self.xp.empty((capacity, 3), np.int32)

        waiting = [range(grid.bands * len(strips))]
        while waiting:
            pieces = waiting.pop()
            counter = self.xp.zeros(1, np.uint64)
            self.launch(
                Variant("screen_strips", normalize, grid.stride), len(pieces),
                *terms, *shape, starts, len(strips), pieces.start, runs, counter, capacity,
            )  # fmt: skip
            sixty_fours, count = divmod(int(self.download(counter)[0]), 2**32)
            load = max(count / capacity, 64 * sixty_fours / self.refine_pairs)
            if load > 1 and len(pieces) > 1:
                size = max(int(len(pieces) / (1.5 * load)), 1)
                waiting += [pieces[start : start + size] for start in range(0, len(pieces), size)]
            else:
                yield runs[:count]

    def refine(
        self, rows: Windows, columns: Windows, row_best: Best, column_best: Best, runs: Array,
        window: int, normalize: bool, zone: Zone,
    ) -> None:  # fmt: skip
        if len(runs) == 0:
            return
        with (
            self._offers(row_best, len(row_best.bars), normalize) as row_keys,
            self._offers(column_best, len(column_best.bars), normalize) as column_keys,
        ):
            row_terms, column_terms = (
                (best.bars, keys, best.taken, best.places, len(best.places), len(best.bars), len(best.taken))
                for best, keys in ((row_best, row_keys), (column_best, column_keys))
            )
            self.launch(
                Variant("refine_runs", normalize), -(-len(runs) // WARPS), *rows, *columns, *row_terms, *column_terms,
                runs, len(runs), window, *zone, norm_error(window), sum_error(window),
            )  # fmt: skip

    def join_channels(
        self, rows: Channels, columns: Channels, row_best: Best, column_best: Best, strips: np.ndarray,
        window: int, normalize: bool, ranking: Ranking,
    ) -> None:  # fmt: skip
        diagonals = self.upload((strips[:, None] + np.arange(0, self.strip, THREADS)).ravel().astype(np.int32))
        band, variant = max(4 * window, 1024), Variant("join_channels", normalize, channels=len(row_best.bars))
        pieces = -(-rows.length // band) * len(diagonals)
        step = max(self.refine_pairs // (band * THREADS * variant.channels), _FEWEST_BLOCKS)
        with self._offers(row_best, 1, normalize) as row_keys, self._offers(column_best, 1, normalize) as column_keys:
            row_terms, column_terms = (
                (*side.windows, *side[1:], best.bars, keys, best.places, len(best.places))
                for side, best, keys in ((rows, row_best, row_keys), (columns, column_best, column_keys))
            )
            for first in range(0, pieces, step):
                self.launch(
                    variant, min(step, pieces - first), *row_terms, *column_terms, diagonals, len(diagonals), first,
                    band, window, *ranking, norm_error(window), sum_error(window),
                )  # fmt: skip
        self.xp.cuda.get_current_stream().synchronize()  # or the host would queue a whole tile before Ctrl-C

    @contextmanager
    def _offers(self, best: Best, kept: int, normalize: bool) -> Iterator[Array]:
        """Keys for a launch to leave its offers in, `kept` for each search. They are accepted on leaving."""
        width = best.bars.size // kept
        keys = self.xp.full((kept, width), _NO_KEY, np.uint64)
        yield keys
        self.launch(Variant("accept_offers", normalize), -(-width // THREADS), keys, *best[:2], width, kept)

    def scores(self, rows: Windows, columns: Windows, pairs: Array, window: int, normalize: bool) -> Array:
        out, blocks = self.xp.empty(len(pairs)), -(-len(pairs) // WARPS)
        self.launch(Variant("score_pairs", normalize), blocks, *rows, *columns, pairs, len(pairs), window, out)
        return out

    def dot(self, query: Array, samples: Array) -> Array:
        out = self.xp.empty(len(samples) - len(query) + 1)
        self.launch(Variant("sliding_dot"), -(-len(out) // self.strip), query, len(query), samples, out, len(out))
        return out

    def multiply_add(self, values: Array, rounds: int, factor: float, term: float) -> None:
        variant, real = Variant("multiply_add", double=values.dtype == np.float64), values.dtype.type
        self.launch(variant, len(values) // PEAK_GROUP, values, rounds, real(factor), real(term))

    def standardize(
        self, rows: Rows, positions: np.ndarray, centre: Array, scale: float, dtype: Any
    ) -> tuple[Array, Array]:
        pairs = np.column_stack([0 * positions, positions]).astype(np.int32)
        out, sizes = archive.measure(self, rows, pairs if rows.on_host else self.upload(pairs), centre, scale)
        return out.astype(dtype, copy=False), sizes

    def encode(self, features: Array, sizes: Array, ends: np.ndarray) -> Encoded:
        return archive.encode(self, features, sizes, ends)

    def place(self, lists: Lists, rows: Rows, with_rows: bool) -> tuple[Lists, Rows]:
        return archive.place(self, lists, rows, with_rows)

    route = search.route
    search = search.search
    collect = elastic.collect
    matrix_totals = elastic.matrix_totals
    listed_totals = elastic.listed_totals
    envelope = elastic.envelope
    bound_totals = elastic.bound_totals
    screen_means = elastic.screen_means
    keep = elastic.keep
    renumber = elastic.renumber

    def launch(self, variant: Variant, blocks: int, *arguments: Any) -> None:
        if blocks == 0:
            return
        if variant not in self._kernels:
            self._kernels[variant] = self.xp.RawKernel(variant.code, variant.name, variant.options)
        # CuPy would pass a Python int as a long long, and checks nothing.
        arguments = tuple(np.int32(value) if isinstance(value, int) else value for value in arguments)
        self._kernels[variant]((blocks,), (THREADS,), arguments)
