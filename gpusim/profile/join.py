"""The two sides of a join, as its tiles see them."""

from dataclasses import dataclass

import numpy as np

from ..kernels.backend import Backend
from ..kernels.layout import PAD, SETTLED, UNMATCHED, Windows
from ..kernels.sliding import describe
from .series import Series

# Host memory for the whole of a join, per sample, and for a worker, per window or sample of its tile.
BYTES_PER_SAMPLE = 110
BYTES_PER_TILE_WINDOW = 200


@dataclass(frozen=True)
class Side:
    """A series on a device. Nothing here changes while tiles run."""

    samples: np.ndarray  # on the host, for planning
    windows: Windows
    flat: np.ndarray  # for each window; never true of one with a gap
    absent: np.ndarray  # windows that take no part

    @classmethod
    def load(cls, backend: Backend, series: Series, window: int, skip_flat: bool) -> "Side":
        with backend.stream():
            windows = describe(backend, backend.upload(series.samples), window)
            flat = backend.download(windows.norm[: len(series.gaps)] == 0) & ~series.gaps
        return cls(series.samples, windows, flat, series.gaps | flat if skip_flat else series.gaps)

    def __len__(self) -> int:
        return len(self.absent)

    def first_bars(self, searching: bool) -> np.ndarray:
        """Bars before any pair is seen. A side that is not searching only offers neighbours."""
        return with_padding(np.where(self.absent, np.nan, UNMATCHED if searching else SETTLED))


@dataclass(frozen=True)
class Join:
    """The search for each window of `own` among those of `other`, which may be the same object."""

    own: Side
    other: Side
    window: int
    normalize: bool
    exclusion: int  # in a self-join, windows this close are not compared

    @property
    def is_self(self) -> bool:
        return self.own is self.other

    @property
    def held_bytes(self) -> int:
        return BYTES_PER_SAMPLE * (len(self.own.samples) + (0 if self.is_self else len(self.other.samples)))


def with_padding(bars: np.ndarray) -> np.ndarray:
    """A copy in the layout of `Best.bar`."""
    copy = np.empty(len(bars) + PAD)
    copy[:-PAD] = bars
    copy[-PAD:] = np.nan
    return copy
