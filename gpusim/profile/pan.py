"""The profile over a range of window lengths, in bounded memory."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..inputs import as_count, as_series, require_fit
from ..runtime.checkpoint import Checkpoint, checkpointed, identify
from ..runtime.devices import Device
from ..runtime.tiles import require_memory
from ..series.clock import Length
from ..series.timed import clock_of
from .join import held_bytes
from .request import Request, as_windows


@dataclass(eq=False)
class PanProfile:
    """Made by `pan_profile`. A row is a window length, and a column is a stretch of starts.

    Values are distances over the root of the length, so that rows compare; inf where no window has a neighbour.
    """

    windows: np.ndarray  # the length of each row
    starts: np.ndarray  # the first start of each column
    lowest: np.ndarray  # float64 (rows, columns)
    highest: np.ndarray
    lowest_at: np.ndarray  # int64: the start that has the lowest value, or -1
    highest_at: np.ndarray
    times: Any = None  # of the starts, if the series has times


def pan_profile(
    x: Any, windows: Iterable[Length], columns: int = 4096, *, normalize: bool = True, include_flat: bool = False,
    device: Device = "auto", checkpoint: Checkpoint = None,
) -> PanProfile:  # fmt: skip
    """The exact matrix profile at each length, kept as its extremes in at most so many columns.

    Only one whole profile is held at a time. With `columns=len(x)`, every window has a column of its own.
    include_flat: let flat windows take part; they otherwise count as gaps, as in `motifs`.
    """
    clock = clock_of(x, "x")
    x, lengths, columns = as_series(x, "x"), as_windows(windows, clock), as_count(columns, "columns", 1)
    require_fit(lengths[-1], "window", x, "x")
    count = len(x) - lengths[0] + 1
    size = -(-count // columns)
    starts = np.arange(0, count, size)
    require_memory(32 * len(lengths) * len(starts) + held_bytes(len(x), 0, 1), "pass fewer lengths or columns")
    extremes = np.empty((2, len(lengths), len(starts)))
    places = np.empty(extremes.shape, np.int64)

    with checkpointed(checkpoint):
        identify(lengths)
        for row, window in enumerate(lengths):
            found = Request.of(x, window, normalize=normalize, device=device).open(include_flat).nearest()
            values = np.full(len(starts) * size, np.inf)
            values[: len(x) - window + 1] = found.distances[0] / math.sqrt(window)
            binned = values.reshape(-1, size)
            picks = starts + np.array([binned.argmin(axis=1), np.where(np.isinf(binned), -1, binned).argmax(axis=1)])
            extremes[:, row], places[:, row] = values[picks], np.where(np.isinf(values[picks]), -1, picks)
    return PanProfile(
        np.array(lengths), starts, extremes[0], extremes[1], places[0], places[1], clock and clock.at(starts)
    )
