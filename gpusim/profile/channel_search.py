"""The search behind a profile of several channels, from checked arguments to measured distances."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ..errors import InputError
from ..inputs import MAX_SAMPLES, as_count, require_fit
from ..kernels.layout import MAX_CHANNELS, Ranking
from ..runtime.arrays import as_one
from ..runtime.crews import title_of
from ..runtime.devices import Device, choose_backend
from ..runtime.tiles import require_memory
from ..series.clock import Clock, Length
from ..series.timed import channel_names, clock_of
from .channel_sweep import sweep_channels
from .distance import distance_profile
from .findings import Layer
from .join import Join, held_bytes, load_sides
from .nearest import Search
from .request import as_exclusion, as_window, fair_count

_CELL_COST = 16  # of a pair in one channel, in pairs of a screened profile
_MEASURED_AT_ONCE = 2**17


@dataclass(frozen=True)
class ChannelRequest:
    x: np.ndarray  # (channels, time), a copy
    names: list[Any]
    window: int
    normalize: bool
    exclusion: int
    device: Device
    include: list[int]
    farthest: bool
    clock: Clock | None

    @classmethod
    def of(
        cls, x: Any, window: Length, *, include: Any = None, farthest: bool = False, normalize: bool = True,
        exclusion: Length | None = None, device: Device = "auto",
    ) -> "ChannelRequest":  # fmt: skip
        clock = clock_of(x, "x")
        values, window = as_channels(x), as_window(window, clock)
        channels, samples = values.shape
        require_fit(window, "window", values[0], "x")
        require_memory(channels * held_bytes(samples, 0, 1), "pass a shorter series or fewer channels")
        names = channel_names(x) or list(range(channels))
        exclusion = as_exclusion(exclusion, window, clock)
        options = bool(normalize), exclusion, device, _numbers(include, names), bool(farthest), clock
        return cls(np.array(values, np.float64, order="C"), names, window, *options)

    @property
    def count(self) -> int:
        """Of the windows."""
        return self.x.shape[1] - self.window + 1

    @property
    def order(self) -> list[int]:
        return self.include + [channel for channel in range(len(self.x)) if channel not in self.include]

    def levels(self, channels: Any) -> list[int]:
        """The rows of the profile in which findings are looked for."""
        if channels is None:
            return list(range(max(len(self.include) - 1, 0), len(self.x)))
        if as_count(channels, "channels", max(len(self.include), 1)) > len(self.x):
            raise InputError(f"channels must be at most {len(self.x)}, the number that x has, not {channels}")
        return [channels - 1]

    def compute(
        self, include_flat: bool, allowed: np.ndarray | None = None, forgiving: bool = False
    ) -> "ChannelResult":
        """forgiving: judge a window by the channels in which it has no gap. That is for discords."""
        x, window, normalize, order = self.x, self.window, self.normalize, self.order
        backend = choose_backend(self.device, _CELL_COST * x.size * x.shape[1] / 2, x.size)
        sides, scale = load_sides(backend, list(x), window, normalize, not include_flat, [allowed] * len(x))
        if forgiving:  # a channel that is hardly ever live would leave its few windows with no fair partner
            live = [np.count_nonzero(~side.absent) for side in sides]
            for side, count in zip(sides, live, strict=True):
                side.absent[:] |= count < fair_count(window, int(max(live)))
        ordered = [sides[channel] for channel in order]
        searches = [Search(backend, Join(side, side, window, normalize, self.exclusion), scale) for side in ordered]
        ranking = Ranking(len(self.include), -1.0 if self.farthest else 1.0)
        indices = sweep_channels(backend, [search.join for search in searches], ranking, forgiving).astype(np.int64)
        barred = np.array([side.absent for side in sides])
        distances = _measure(searches, barred[order], indices, ranking, forgiving)
        return ChannelResult(
            self, distances, indices, barred, any(side.flat.any() for side in sides), title_of(backend)
        )


def _measure(
    searches: list[Search], barred: np.ndarray, indices: np.ndarray, ranking: Ranking, forgiving: bool
) -> np.ndarray:
    """The profile's distances, from those of each channel to each row's neighbours."""
    distances, ranked = np.empty(indices.shape), np.empty(indices.shape)
    fresh = np.diff(indices, axis=0, prepend=-2) != 0  # rows often share a neighbour
    step = max(_MEASURED_AT_ONCE // indices.size, 1)
    for first in range(0, len(indices), step):
        neighbors = np.where(fresh[first : first + step], indices[first : first + step], -1)
        apart = np.array(
            [
                one.distances(np.where(out | out[neighbors], -1, neighbors))
                for one, out in zip(searches, barred, strict=True)
            ]
        )
        if forgiving:
            np.copyto(apart, 0, where=barred[:, None] & (neighbors >= 0))
        apart[ranking.fixed :] = ranking.sign * np.sort(ranking.sign * apart[ranking.fixed :], axis=0)
        for level in range(first, first + len(neighbors)):
            np.copyto(ranked, apart[:, level - first], where=fresh[level])
            distances[level] = (ranked[: level + 1] / (level + 1)).sum(axis=0)
    if forgiving:
        distances[np.arange(len(indices))[:, None] >= (~barred).sum(axis=0)] = np.inf
    return distances


@dataclass(frozen=True)
class ChannelResult:
    request: ChannelRequest
    distances: np.ndarray
    indices: np.ndarray
    barred: np.ndarray  # for each channel
    has_flats: bool
    device: str

    def layers(self, levels: list[int], annotation: np.ndarray | None) -> list[Layer]:
        request = self.request
        shared = request.x, request.window, request.normalize, request.device, self.barred
        return [
            Layer(*shared, self.distances[level], self.indices[level], annotation, partial(self._channels_of, level))
            for level in levels
        ]

    def _channels_of(self, level: int, start: int) -> dict[int, Any]:
        request, neighbor = self.request, self.indices[level, start]

        def rank(channel: int) -> float:
            pair = (request.x[channel, first : first + request.window] for first in (start, neighbor))
            if self.barred[channel, [start, neighbor]].any():
                return math.inf
            distance = distance_profile(*pair, normalize=request.normalize, device="cpu")[0]
            return -distance if request.farthest else distance

        ranked = request.include + sorted(request.order[len(request.include) :], key=rank)
        return {channel: request.names[channel] for channel in sorted(ranked[: level + 1])}


def as_channels(x: Any) -> np.ndarray:
    """Shaped (channels, time)."""
    values = np.atleast_2d(as_one(x, "x"))
    channels, samples = values.shape
    if channels > MAX_CHANNELS or samples == 1:
        raise InputError(
            f"x has {channels:,} channels of {samples:,} samples, and the limit is {MAX_CHANNELS} channels; "
            "an array must be shaped (channels, time), so pass x.T if time runs down its rows"
        )
    if samples > MAX_SAMPLES:
        raise InputError(f"x has {samples:,} samples and the limit is {MAX_SAMPLES:,}; pass it in parts")
    return values


def _numbers(include: Any, names: list[Any]) -> list[int]:
    numbers = []
    listed: Any = [] if include is None else [include] if np.isscalar(include) else include
    for channel in listed:
        if channel not in names and channel not in range(-len(names), len(names)):
            raise InputError(f"include names the channel {channel!r}, but those of x are {names}")
        numbers.append(names.index(channel) if channel in names else int(channel) % len(names))
    return list(dict.fromkeys(numbers))
