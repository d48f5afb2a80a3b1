"""From a recording to its motifs or discords in one call, by the cheapest route that the arguments leave."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import InputError
from ..frames import time_columns
from ..inputs import as_count, as_numbers, as_radius, as_series, require_fit
from ..runtime.checkpoint import Checkpoint, checkpointed, identify, recall
from ..runtime.deadline import within
from ..runtime.devices import Device
from ..runtime.tiles import require_memory
from ..series.clock import Clock, Length
from ..series.timed import channel_names, clocks_of
from . import few
from .annotation import EXAMPLE, allowed_by, as_annotation
from .channel_search import ChannelRequest, as_channels
from .findings import Discords, Layer, Motifs
from .join import held_bytes
from .lengths import suggest
from .nearest import Search
from .request import Request, as_exclusion, as_windows, is_several

if TYPE_CHECKING:
    import pandas as pd

_BYTES_PER_LAYER_SAMPLE = 64


def motifs(
    x: Any, window: Length | Iterable[Length] | None = None, k: int = 3, *, annotation: Any = None,
    other: Any = None, radius: float | None = None, channels: int | None = None, normalize: bool = True,
    exclusion: Length | None = None, include_flat: bool = False, device: Device = "auto",
    checkpoint: Checkpoint = None, time_budget: float | str | None = None,
) -> "pd.DataFrame":  # fmt: skip
    """The top k repeated patterns of x. See `matrix_profile` and `MatrixProfile.motifs`.

    x: one channel, or several as for `multichannel_profile`; see `MultichannelProfile.motifs` for `channels`.
    window: a length in samples or a duration such as "800ms", or several, or None for those of `suggest_windows`.
        Lengths compete by a `score` that is added to the table: how many median deviations a distance lies from the
        median of its own profile.
    annotation: with several lengths, a function that gives the annotation for a length.
    """
    options = {"normalize": normalize, "exclusion": exclusion, "device": device}
    task = Task.of(x, window, annotation, other, channels, include_flat, **options)
    with within(time_budget) as deadline, checkpointed(checkpoint):
        return task.motifs(k, radius, whole=time_budget is not None).table(*task.clocks, deadline.coverage)


def discords(
    x: Any, window: Length | Iterable[Length] | None = None, k: int = 3, *, annotation: Any = None,
    other: Any = None, neighbors: int = 1, direction: str = "both", channels: int | None = None,
    normalize: bool = True, exclusion: Length | None = None, include_flat: bool = False, device: Device = "auto",
    checkpoint: Checkpoint = None, time_budget: float | str | None = None,
) -> "pd.DataFrame":  # fmt: skip
    """The k most unusual windows of x. See `motifs`, `matrix_profile` and `MatrixProfile.discords`.

    neighbors: judge a window by the last of so many separate neighbours. With 2, an anomaly cannot hide behind one
        repeat of itself.
    """
    options = {"normalize": normalize, "exclusion": exclusion, "device": device} | judged_by(neighbors, direction)
    task = Task.of(x, window, annotation, other, channels, include_flat, **options)
    with within(time_budget) as deadline, checkpointed(checkpoint):
        return task.discords(k, whole=time_budget is not None).table(*task.clocks, deadline.coverage)


def judged_by(neighbors: int, direction: str) -> dict[str, Any]:
    """The options of a request for discords, where they are not the defaults."""
    options: dict[str, Any] = {"k": neighbors, "separate": True} if as_count(neighbors, "neighbors", 1) > 1 else {}
    return options if direction == "both" else options | {"direction": direction}


@dataclass(frozen=True)
class Task:
    x: np.ndarray  # one checked series, or several channels
    names: list[Any] | None
    clocks: tuple[Clock | None, Clock | None]  # of x, and of the neighbours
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
    ) -> "Task":
        array = as_numbers(x, "x", "the channels of a series must have one length")
        clocks, several = clocks_of(x, other), array.ndim > 1 and not (array.shape[1] == 1 and time_columns(x))
        values = as_channels(x) if several else as_series(array.ravel(), "x")[None]
        if several and (other is not None or options.keys() & {"k", "direction"}):
            raise InputError("other, neighbors and direction apply only to one channel; pass one, such as x[0]")
        if channels is not None and not several:
            raise InputError("channels says how many of several channels a finding has, but x has only one")
        other = None if other is None else as_series(other, "other")

        windows = [rung.window for rung in suggest(values)] if window is None else as_windows(window, clocks[0])
        if window is None and other is not None:
            windows = [length for length in windows if length <= len(other)] or windows
        require_fit(windows[-1], "window", values[0], "x")
        if other is not None:
            require_fit(windows[-1], "window", other, "other")
        ladder = window is None or is_several(window)
        if (window is None or len(windows) > 1) and not (annotation is None or callable(annotation)):
            raise InputError(f"an array of annotations fits only one window length; pass the window, or {EXAMPLE}")
        if ladder:
            needed = values.size * _BYTES_PER_LAYER_SAMPLE * len(windows) + held_bytes(values.size, 0, 1)
            require_memory(needed, "pass fewer window lengths, or use gpusim.pan_profile")
        scored = ladder or (several and channels is None)
        if options["exclusion"] is not None:
            options["exclusion"] = as_exclusion(options["exclusion"], 0, clocks[0])
        given = values if several else values[0], channel_names(x), clocks, other, values.shape[1], several
        return cls(*given, windows, scored, annotation, channels, include_flat, options)

    def motifs(self, k: int, radius: float | None, whole: bool = False) -> Motifs:
        """whole: compute all of each profile, for a picture or so that it can be cut short."""
        others = None if self.other is None else len(self.other)
        found = Motifs(as_count(k, "k", 1), self.samples, self.windows, self.scored, as_radius(radius), others)
        if recall("whole", whole) or whole or self.scored or self.several_channels:
            return found.pick(self.layers(discords=False))
        identify("motifs", found.k, radius)
        request, search, weights = self.open(self.windows[0])
        if not few.is_worthwhile_for_motifs(search, weights):
            return found.pick([_whole_layer(request, search, weights, discords=False)])
        few.pick_motifs(found, request, search)
        return found

    def discords(self, k: int, whole: bool = False) -> Discords:
        found = Discords(as_count(k, "k", 1), self.samples, self.windows, self.scored)
        if recall("whole", whole) or whole or self.scored or self.several_channels:
            return found.pick(self.layers(discords=True))
        request, search, weights = self.open(self.windows[0])
        identify("discords", found.k, weights)
        if few.is_worthwhile(search):
            return found.pick([few.discord_layer(found.k, request, search, weights)])
        return found.pick([_whole_layer(request, search, weights, discords=True)])

    def open(self, window: int) -> tuple[Request, Search, np.ndarray | None]:
        request = Request.of(self.x, window, self.other, **self.options)
        annotation = as_annotation(self.annotation, request.count, window)
        return request, request.open(self.include_flat, allowed_by(annotation)), annotation

    def layers(self, discords: bool) -> list[Layer]:
        identify(self.windows)
        if not self.several_channels:
            return [_whole_layer(*self.open(window), discords) for window in self.windows]
        layers = []
        for window in self.windows:
            request = ChannelRequest.of(self.x, window, farthest=discords, **self.options)
            request = replace(request, names=self.names or request.names)
            levels, annotation = request.levels(self.channels), as_annotation(self.annotation, request.count, window)
            layers += request.compute(self.include_flat, allowed_by(annotation), forgiving=discords).layers(
                levels, annotation
            )
        return layers


def _whole_layer(request: Request, search: Search, annotation: np.ndarray | None, discords: bool) -> Layer:
    return request.layer(search.nearest(), search.barred(search.join.own), annotation, discords)
