"""The checked arguments of a profile."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import InputError
from ..inputs import MAX_SAMPLES, as_count, as_series, require_fit
from ..runtime.checkpoint import identify
from ..runtime.devices import Device, choose_backend
from ..runtime.tiles import require_memory
from ..series.clock import Clock, Length, as_samples
from ..series.timed import clocks_of
from .findings import Layer
from .join import OPPOSITE, Join, held_bytes, load_sides
from .nearest import Neighbors, Search

LEAST_WINDOW = 3
_WARM_UP = 10  # window lengths


@dataclass(frozen=True)
class Request:
    """The series are copies, so that later changes by the caller cannot reach a profile."""

    x: np.ndarray
    other: np.ndarray | None
    window: int
    normalize: bool
    exclusion: int
    device: Device
    direction: str = "both"
    k: int = 1
    separate: bool = False
    clock: Clock | None = None
    neighbors_clock: Clock | None = None

    @classmethod
    def of(
        cls, x: Any, window: Length, other: Any = None, *, normalize: bool = True, exclusion: Length | None = None,
        device: Device = "auto", direction: str = "both", k: int = 1, separate: bool = False,
    ) -> "Request":  # fmt: skip
        clocks = clocks_of(x, other)
        x, window, k = as_series(x, "x"), as_window(window, clocks[0]), as_count(k, "k", 1)
        require_fit(window, "window", x, "x")
        if not (isinstance(direction, str) and direction in OPPOSITE):
            raise InputError(f"direction must be 'both', 'left' or 'right', not {direction!r}")
        if other is None:
            exclusion = as_exclusion(exclusion, window, clocks[0])
        else:
            other = as_series(other, "other")
            require_fit(window, "window", other, "other")
            if exclusion is not None or direction != "both":
                name = "direction" if exclusion is None else "exclusion"
                raise InputError(f"{name} applies only within one series; leave it out when you pass other")
            exclusion = -1
        advice = "pass a shorter series" + " or ask for fewer neighbours" * (k > 1)
        require_memory(held_bytes(len(x), 0 if other is None else len(other), k), advice)
        other = None if other is None else other.copy()
        return cls(x.copy(), other, window, bool(normalize), exclusion, device, direction, k, bool(separate), *clocks)

    @property
    def count(self) -> int:
        """Of the windows of x."""
        return len(self.x) - self.window + 1

    def open(self, include_flat: bool, allowed: np.ndarray | None = None, rows: int | None = None) -> Search:
        """Put the series on a device, to search for all windows of x or about so many. Those not allowed are gaps."""
        inputs, normalize = [self.x] if self.other is None else [self.x, self.other], self.normalize
        pairs = min(rows or math.inf, len(self.x) * len(inputs) / 2) * len(inputs[-1])
        backend = choose_backend(self.device, pairs, sum(map(len, inputs)), k=self.k)
        identify(self.exclusion, self.direction, self.k, self.separate, include_flat)
        sides, scale = load_sides(backend, inputs, self.window, normalize, normalize or not include_flat, [allowed])
        join = Join(sides[0], sides[-1], self.window, normalize, self.exclusion, self.direction, self.k)
        return Search(backend, join, scale, self.separate, admits_flats=normalize and include_flat)

    def warming_up(self, barred: np.ndarray) -> np.ndarray:
        """The windows with so few others in their direction that they would pass for discords."""
        if self.direction == "both":
            return np.zeros(self.count, bool)
        step = 1 if self.direction == "left" else -1
        seen = np.cumsum(~barred[::step])
        return (seen <= fair_count(self.window, seen[-1]))[::step]

    def layer(
        self, found: Neighbors, barred: np.ndarray, annotation: np.ndarray | None, discords: bool = False
    ) -> Layer:
        """For motifs by the nearest neighbour, or for discords by the farthest."""
        distances, indices = (array[-1 if discords else 0] for array in found)
        if discords:
            distances = np.where(self.warming_up(barred), np.inf, distances)
        return Layer(
            self.x[None], self.window, self.normalize, self.device, barred[None], distances, indices, annotation
        )


def fair_count(window: int, count: int) -> int:
    """How many of `count` windows a window must be compared with before it can be called a discord."""
    return min(_WARM_UP * window, count // 4)


def as_window(window: Any, clock: Clock | None = None) -> int:
    return as_samples(window, clock, "window", LEAST_WINDOW)


def is_several(windows: Any) -> bool:
    return np.iterable(windows) and not isinstance(windows, str | bytes)


def as_windows(windows: Any, clock: Clock | None) -> list[int]:
    """Rising lengths, from one or from several."""
    if not (
        lengths := sorted({as_window(window, clock) for window in (windows if is_several(windows) else [windows])})
    ):
        raise InputError("there are no window lengths; pass at least one")
    return lengths


def as_exclusion(exclusion: Any, window: int, clock: Clock | None = None) -> int:
    return -(-window // 4) if exclusion is None else min(as_samples(exclusion, clock, "exclusion", 0), MAX_SAMPLES)
