"""What a device must be able to do. Everything else is written once, on top of this."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import Any, Protocol

import numpy as np

from .layout import Array, Best, Channels, Cores, Grid, Levels, Ranking, Windows, Zone
from .lists import Encoded, Found, Lists, Queries, Route, Rows, Search
from .pairs import Collection, Corridor, Envelope, Envelopes, Means, Measure, SlidingMeans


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
    screen_setup: int  # pairs that could be refined in the time that it takes to set up a screen
    screens_in_float64: bool  # where float32 cannot tell the pairs apart
    longest_direct_query: int  # longer queries are faster by FFT
    multiplies_in_float32: bool  # whether a float32 matrix product is sure to keep all of its 24 bits
    tile_growth: int  # how many times as many series or queries as a CPU core it needs to keep busy

    def stream(self) -> AbstractContextManager[object]:
        """Enclose all use of the device by one thread. The work is complete on leaving."""

    def free_bytes(self) -> float:
        """Of the device's own memory; inf where it uses the host's, which has a budget instead."""

    def upload(self, array: np.ndarray) -> Array: ...

    def adopt(self, array: Any) -> Array:
        """Another library's array on this device, without a copy, once all work on it is complete."""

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
        window: int, normalize: bool, zone: Zone,
    ) -> None:  # fmt: skip
        """Offer each pair of the runs to both of its windows, unless the column lies in the row's zone.

        A run may be overshot along its diagonal, and a pair may come more than once.
        """

    def join_channels(
        self, rows: Channels, columns: Channels, row_best: Best, column_best: Best, strips: np.ndarray,
        window: int, normalize: bool, ranking: Ranking,
    ) -> None:  # fmt: skip
        """Offer every pair of the strips that start at these diagonals to both of its windows.

        Row c of a `Best` is a search of its own, by the total of the first c + 1 roots of the channels' scores.
        """

    def scores(self, rows: Windows, columns: Windows, pairs: Array, window: int, normalize: bool) -> Array:
        """Sum the score of each int32 (row, column) afresh. A flat window is normalised to zero."""

    def dot(self, query: Array, samples: Array) -> Array:
        """The dot product of the query with each window, summed directly."""

    def multiply_add(self, values: Array, rounds: int, factor: float, term: float) -> None:
        """Replace each value by value * factor + term, so many times. Their number is a multiple of PEAK_GROUP."""

    def standardize(
        self, rows: Rows, positions: np.ndarray, centre: Array, scale: float, dtype: Any
    ) -> tuple[Array, Array]:
        """(x - centre) * scale for these series x, normalised if the rows are, and the unscaled norm of each.

        A series with a gap gives zeros and a norm of NaN. One with a value that is too large gives zeros and inf.
        """

    def encode(self, features: Array, sizes: Array, ends: np.ndarray) -> Encoded:
        """Round float32 features to blocks. `sizes` holds the norms of the series that they are features of."""

    def place(self, lists: Lists, rows: Rows, with_rows: bool) -> tuple[Lists, Rows]:
        """Copy lists from the host to where `search` reads them. Rows that stay on the host are read from there."""

    def route(self, lists: Lists, queries: Queries, drift: float, ranked: int, out: Route) -> None:
        """Bound every list for each query, and rank so many nearest. Features err by `drift` times a query's size."""

    def search(self, search: Search, on_host: Lists, found: Found) -> Iterator[None]:
        """Offer `found` every series that is a neighbour, or under the bar of a range. Yields when it can stop."""

    def collect(self, rows: Rows, positions: np.ndarray, origin: np.ndarray, scale: float) -> tuple[Array, np.ndarray]:
        """(x - origin[channel]) * scale in float32 for these series x, normalised if the rows are, and their starts."""

    def matrix_totals(
        self, measure: Measure, rows: Collection, columns: Collection, row_span: range, span: range,
        longest: tuple[int, int],
    ) -> Array:  # fmt: skip
        """The total of each row with each column, none of which is over `longest`. EUCLIDEAN sums the squares."""

    def listed_totals(
        self, measure: Measure, rows: Collection, columns: Collection, pairs: Array, longest: tuple[int, int]
    ) -> Array:
        """The same for a list."""

    def envelope(self, series: Collection, least: int, most: int, length: int) -> Envelope:
        """For each i below `length`, the extremes of the samples from i + least to i + most, which holds i."""

    def bound_totals(
        self, bound: int, epsilon: float, rows: Collection, columns: Collection, envelopes: Envelopes, pairs: Array
    ) -> Array:
        """For a list, in which the columns of a block should be adjacent."""

    def screen_means(self, means: Means | SlidingMeans, corridor: Corridor, limits: Array) -> Array:
        """The (query, series) whose squared gaps from the corridor sum to at most the query's limit.

        They come a block of series at a time, and each query's series rise.
        """

    def keep(self, pairs: Array, totals: Array, limits: Array) -> Array:
        """The pairs whose total is at most their row's limit. It may overwrite `pairs`."""

    def renumber(self, pairs: Array, columns: int) -> np.ndarray:
        """Number the columns that are in use from 0, in place, and return their old numbers."""
