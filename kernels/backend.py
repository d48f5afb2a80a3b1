"""What a device must be able to do. Everything else is written once, on top of this."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import Any, Protocol

import numpy as np

from .layout import Array, Best, Cores, Grid, Levels, Windows


class Backend(Protocol):
    name: str
    xp: Any  # NumPy or CuPy
    max_workers: int  # tiles that are worth having in flight
    strip: int  # adjacent diagonals that are screened together
    min_tile: int  # bounds on the edge of a tile, in windows
    max_tile: int
    wave_cells: int  # pairs to screen between two looks at the interrupt flag
    first_wave: int  # strips that keep the device busy
    refine_cost: float  # of refining a pair, in screened blocks
    screens_in_float64: bool  # where float32 cannot tell the pairs apart
    longest_direct_query: int  # longer queries are faster by FFT

    def stream(self) -> AbstractContextManager[object]:
        """Enclose all use of the device by one thread. The work is complete on leaving."""

    def free_bytes(self) -> float:
        """Of the device's own memory; inf where it uses the host's, which has a budget instead."""

    def upload(self, array: np.ndarray) -> Array: ...

    def download(self, array: Array) -> np.ndarray: ...

    def each(self, step: Callable[..., None], count: int, *arguments: Any) -> None:
        """Call `step(i, *arguments)`, a function of `elements`, for each i below `count`."""

    def screen(
        self, rows: Cores | Levels, columns: Cores | Levels, row_limits: Array, column_limits: Array,
        grid: Grid, strips: np.ndarray,
    ) -> Iterator[Array]:  # fmt: skip
        """Yield batches of runs that cover every passing block of the strips that start at these diagonals.

        A run is an int32 (row, column, length). A batch is valid until the next is asked for.
        """

    def refine(
        self, rows: Windows, columns: Windows, row_best: Best, column_best: Best, runs: Array,
        window: int, normalize: bool,
    ) -> None:  # fmt: skip
        """Offer every pair of the runs to both of its windows. A run may be overshot along its diagonal."""

    def scores(self, rows: Windows, columns: Windows, pairs: Array, window: int, normalize: bool) -> Array:
        """Sum the score of each int32 (row, column) afresh. When normalising, neither may be flat."""

    def dot(self, query: Array, samples: Array) -> Array:
        """The dot product of the query with each window, summed directly."""
