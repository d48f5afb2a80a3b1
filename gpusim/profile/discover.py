"""From a recording to its motifs or discords in one call, by the cheapest route that the arguments leave."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import InputError
from ..inputs import as_count, as_numbers, as_radius, as_series, require_fit
from ..runtime.tiles import require_memory
from . import few
from .annotation import EXAMPLE, allowed_by, as_annotation
from .channel_search import ChannelRequest, as_channels
from .findings import Discords, Layer, Motifs
from .join import held_bytes
from .lengths import suggest
from .nearest import Search
from .request import Request, as_windows

if TYPE_CHECKING:
    import pandas as pd

_BYTES_PER_LAYER_SAMPLE = 64


def motifs(
    x: Any, window: int | Iterable[int] | None = None, k: int = 3, *, annotation: Any = None, other: Any = None,
    radius: float | None = None, channels: int | None = None, normalize: bool = True, exclusion: int | None = None,
    include_flat: bool = False, device: str = "auto",
) -> "pd.DataFrame":  # fmt: skip
    """The top k repeated patterns of x. See `matrix_profile` and `MatrixProfile.motifs`.

    x: one channel, or several as for `multichannel_profile`; see `MultichannelProfile.motifs` for `channels`.
    window: a length, or several, or None for those of `suggest_windows`. Lengths compete by a `score` that is added
        to the table: how many median deviations a distance lies from the median of its own profile.
    annotation: with several lengths, a function that gives the annotation for a length.
    """
    k, radius = as_count(k, "k", 1), as_radius(radius)
    task = _Task.of(
        x, window, annotation, other, channels, include_flat, normalize=normalize, exclusion=exclusion, device=device
    )
    found = Motifs(k, task.samples, task.windows, task.scored, radius, None if other is None else len(task.other))
    if task.scored or task.several_channels:
        return found.pick(task.layers(discords=False)).table()
    request, search, weights = task.open(task.windows[0])
    if few.is_worthwhile_for_motifs(search, weights):
        few.pick_motifs(found, request, search)
    else:
        found.pick([_whole_layer(request, search, weights, discords=False)])
    return found.table()


def discords(
    x: Any, window: int | Iterable[int] | None = None, k: int = 3, *, annotation: Any = None, other: Any = None,
    neighbors: int = 1, direction: str = "both", channels: int | None = None, normalize: bool = True,
    exclusion: int | None = None, include_flat: bool = False, device: str = "auto",
) -> "pd.DataFrame":  # fmt: skip
    """The k most unusual windows of x. See `motifs`, `matrix_profile` and `MatrixProfile.discords`.

    neighbors: judge a window by the last of so many separate neighbours. With 2, an anomaly cannot hide behind one
        repeat of itself.
    """
    k, options = as_count(k, "k", 1), {"normalize": normalize, "exclusion": exclusion, "device": device}
    if as_count(neighbors, "neighbors", 1) > 1:
        options |= {"k": neighbors, "separate": True}
    if direction != "both":
        options["direction"] = direction
    task = _Task.of(x, window, annotation, other, channels, include_flat, **options)
    found = Discords(k, task.samples, task.windows, task.scored)
    if task.scored or task.several_channels:
        return found.pick(task.layers(discords=True)).table()
    request, search, weights = task.open(task.windows[0])
    if few.is_worthwhile(search):
        return found.pick([few.discord_layer(k, request, search, weights)]).table()
    return found.pick([_whole_layer(request, search, weights, discords=True)]).table()


@dataclass(frozen=True)
class _Task:
    x: Any  # one checked series, or several channels as they were given, with their names
    other: Any
    samples: int
    several_channels: bool
    windows: list[int]
    scored: bool
    annotation: Any
    channels: int | None
    include_flat: bool
    options: dict[str, Any]  # of a request

    @classmethod
    def of(
        cls, x: Any, window: Any, annotation: Any, other: Any, channels: int | None, include_flat: bool, **options: Any
    ) -> "_Task":
        array = as_numbers(x, "x", "the channels of a series must have one length")
        several = array.ndim > 1
        values = as_channels(x) if several else as_series(array, "x")[None]
        if several and (other is not None or options.keys() & {"k", "direction"}):
            raise InputError("other, neighbors and direction apply only to one channel; pass one, such as x[0]")
        if channels is not None and not several:
            raise InputError("channels says how many of several channels a finding has, but x has only one")
        other = None if other is None else as_series(other, "other")

        windows = [rung.window for rung in suggest(values)] if window is None else as_windows(window)
        if window is None and other is not None:
            windows = [length for length in windows if length <= len(other)] or windows
        require_fit(windows[-1], "window", values[0], "x")
        if other is not None:
            require_fit(windows[-1], "window", other, "other")
        ladder = window is None or np.iterable(window)
        if (window is None or len(windows) > 1) and not (annotation is None or callable(annotation)):
            raise InputError(f"an array of annotations fits only one window length; pass the window, or {EXAMPLE}")
        if ladder:
            needed = values.size * _BYTES_PER_LAYER_SAMPLE * len(windows) + held_bytes(values.size, 0, 1)
            require_memory(needed, "pass fewer window lengths, or use gpusim.pan_profile")
        scored = ladder or (several and channels is None)
        x = x if several else values[0]
        return cls(x, other, values.shape[1], several, windows, scored, annotation, channels, include_flat, options)

    def open(self, window: int) -> tuple[Request, Search, np.ndarray | None]:
        request = Request.of(self.x, window, self.other, **self.options)
        annotation = as_annotation(self.annotation, request.count, window)
        return request, request.open(self.include_flat, allowed_by(annotation)), annotation

    def layers(self, discords: bool) -> list[Layer]:
        if not self.several_channels:
            return [_whole_layer(*self.open(window), discords) for window in self.windows]
        layers = []
        for window in self.windows:
            request = ChannelRequest.of(self.x, window, farthest=discords, **self.options)
            levels, annotation = request.levels(self.channels), as_annotation(self.annotation, request.count, window)
            layers += request.compute(self.include_flat, allowed_by(annotation), forgiving=discords).layers(
                levels, annotation
            )
        return layers


def _whole_layer(request: Request, search: Search, annotation: np.ndarray | None, discords: bool) -> Layer:
    return request.layer(search.nearest(), search.barred(search.join.own), annotation, discords)
