"""The two sides of a join, as its tiles see them."""

from dataclasses import dataclass, replace

import numpy as np

from ..kernels.backend import Backend
from ..kernels.layout import PAD, UNMATCHED, Best, Windows, Zone
from ..kernels.sliding import describe
from ..runtime.checkpoint import identify
from ..runtime.shared import Shared
from .series import Series, padded, prepare

# Host memory for the whole of a join, per sample, and for a worker, per window or sample of its tile.
BYTES_PER_SAMPLE = 110
_BYTES_PER_TILE_WINDOW = 200
_BYTES_PER_NEIGHBOR = 64  # after the first, in either

OPPOSITE = {"both": "both", "left": "right", "right": "left"}
_EVERYWHERE = 2**31 - 1


@dataclass(frozen=True)
class Side:
    """A series on a device. Nothing here changes while tiles run."""

    samples: np.ndarray  # on the host, for planning
    windows: Windows
    shared: Shared[tuple[np.ndarray, Windows]]  # both, for any device
    flat: np.ndarray  # for each window; never true of one with a gap
    absent: np.ndarray  # windows that take no part
    places: np.ndarray  # as in `Best`

    @classmethod
    def load(cls, backend: Backend, series: Series, window: int, skip_flat: bool) -> "Side":
        shared = Shared(_described, series.samples, window)
        with backend.stream():
            windows = shared.on(backend)[1]
            flat = backend.download(windows.norm[: len(series.gaps)] == 0) & ~series.gaps
        absent = series.gaps | flat if skip_flat else series.gaps
        return cls(series.samples, windows, shared, flat, absent, np.arange(len(absent) + PAD, dtype=np.int32))

    def __len__(self) -> int:
        return len(self.absent)

    def mask(self, starts: np.ndarray | list[int]) -> np.ndarray:
        """For each window, whether it is one of these."""
        marks = np.zeros(len(self), bool)
        marks[starts] = True
        return marks

    def unsearched(self, bar: float | np.ndarray = UNMATCHED, k: int = 1) -> Best:
        """Before any pair is seen. Only neighbours under the bar will be found."""
        width = len(self.places)
        bars = np.full((k, width), np.nan)
        np.copyto(bars[:, :-PAD], bar, where=~self.absent)
        return Best(bars, np.full((k, width), -1, np.int32), np.empty((0, width), np.int32), self.places)

    def gather(self, backend: Backend, picks: np.ndarray, wanted: np.ndarray, window: int) -> "Side":
        """The samples at `picks` as a series of their own, in which only the wanted windows take part."""
        starts = np.minimum(picks[: len(picks) - window + 1], len(self) - 1)
        absent = (picks[window - 1 :] - starts != window - 1) | ~wanted[starts]
        side = Side.load(backend, Series(padded(self.samples[picks]), absent, 1.0), window, skip_flat=False)
        return replace(side, places=np.concatenate([starts, np.zeros(PAD, np.int32)], dtype=np.int32))


def _described(backend: Backend, samples: np.ndarray, window: int) -> tuple[np.ndarray, Windows]:
    return samples, describe(backend, backend.upload(samples), window)


@dataclass(frozen=True)
class Join:
    """The search for each window of `own` among those of `other`, which may be the same object."""

    own: Side
    other: Side
    window: int
    normalize: bool
    exclusion: int  # windows whose places are this close are not compared; -1 between different series
    direction: str = "both"  # in which the neighbours of `own` must lie
    k: int = 1  # neighbours for each window

    @property
    def is_self(self) -> bool:
        return self.own is self.other

    @property
    def has_flats(self) -> bool:
        return bool(self.own.flat.any() or self.other.flat.any())

    @property
    def zone(self) -> Zone:
        before, after = (_EVERYWHERE if self.direction == way else self.exclusion for way in ("right", "left"))
        return Zone(before, after)

    def swapped(self) -> "Join":
        """The search for the windows of `other`."""
        return replace(self, own=self.other, other=self.own, direction=OPPOSITE[self.direction])

    @property
    def held_bytes(self) -> int:
        return held_bytes(len(self.own.samples), 0 if self.is_self else len(self.other.samples), self.k)


def load_sides(
    backend: Backend, inputs: list[np.ndarray], window: int, normalize: bool, skip_flat: bool,
    allowed: list[np.ndarray | None] | None = None,
) -> tuple[list[Side], float]:  # fmt: skip
    """Series that can be joined with each other, and their scale if they are raw. Windows not allowed are gaps."""
    series = [prepare(window, values)[0] for values in inputs] if normalize else prepare(window, *inputs)
    for one, mask in zip(series, allowed or [], strict=False):
        if mask is not None:
            one.gaps[~mask] = True
    identify([(one.samples, one.gaps) for one in series], window, normalize, skip_flat)
    return [Side.load(backend, one, window, skip_flat) for one in series], series[0].scale


def held_bytes(own_samples: int, other_samples: int, k: int) -> int:
    return BYTES_PER_SAMPLE * (own_samples + other_samples) + _BYTES_PER_NEIGHBOR * (k - 1) * own_samples


def tile_bytes_each(*bests: Best) -> int:
    return _BYTES_PER_TILE_WINDOW + _BYTES_PER_NEIGHBOR * max(len(best.bars) + len(best.taken) - 1 for best in bests)
