"""The profile of several channels: for each count of channels, every window's nearest neighbour on its best ones."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ..inputs import as_count, as_radius
from ..runtime.checkpoint import Checkpoint, checkpointed
from ..runtime.devices import Device
from ..series.clock import Clock, Length
from ..series.recording import Recording
from .annotation import allowed_by, as_annotation
from .channel_search import ChannelRequest, ChannelResult
from .findings import Discords, Layer, Motifs

if TYPE_CHECKING:
    import pandas as pd


@dataclass(eq=False)
class MultichannelProfile:
    """Made by `multichannel_profile`. Row c is for the best c + 1 channels of each pair of windows."""

    distances: np.ndarray  # float64 (channels, windows): the mean of those channels' distances; inf where none
    indices: np.ndarray  # int64 start of that neighbour; -1 where there is none
    window: int
    normalize: bool
    device: str  # where it was computed
    _result: ChannelResult = field(repr=False)

    def motifs(
        self, k: int = 3, annotation: Any = None, *, channels: int | None = None, radius: float | None = None,
        include_flat: bool = False,
    ) -> "pd.DataFrame":  # fmt: skip
        """Like `MatrixProfile.motifs`, with a column that names each motif's channels.

        channels: how many a motif has. By default all counts compete, by the `score` that is added to the table.
        """
        request = self._result.request
        motifs = Motifs(as_count(k, "k", 1), request.x.shape[1], [self.window], channels is None, as_radius(radius))
        return motifs.pick(self._layers(annotation, channels, include_flat, farthest=False)).table(*self._clocks)

    def discords(
        self, k: int = 3, annotation: Any = None, *, channels: int | None = None, include_flat: bool = False
    ) -> "pd.DataFrame":
        """Like `motifs`, by the channels in which a pair is farthest apart. That takes a profile with `farthest`.

        A window with a gap in some channels is judged by the others.
        """
        discords = Discords(as_count(k, "k", 1), self._result.request.x.shape[1], [self.window], channels is None)
        return discords.pick(self._layers(annotation, channels, include_flat, farthest=True)).table(*self._clocks)

    @property
    def recording(self) -> Recording:
        """A copy of the series, with its names and times."""
        request = self._result.request
        return Recording(request.x.copy(), channels=request.names).timed(request.clock)

    @property
    def _clocks(self) -> tuple[Clock | None, Clock | None]:
        return self._result.request.clock, self._result.request.clock

    def _layers(self, annotation: Any, channels: int | None, include_flat: bool, farthest: bool) -> list[Layer]:
        result, request = self._result, self._result.request
        levels, annotation = request.levels(channels), as_annotation(annotation, request.count, self.window)
        allowed = allowed_by(annotation)
        differs = (result.has_flats and not include_flat) or (farthest and result.barred.any())
        if differs or allowed is not None or farthest != request.farthest:
            result = replace(request, farthest=farthest).compute(include_flat, allowed, forgiving=farthest)
        return result.layers(levels, annotation)


def multichannel_profile(
    x: Any, window: Length, *, include: Sequence[Any] | None = None, farthest: bool = False, normalize: bool = True,
    exclusion: Length | None = None, device: Device = "auto", checkpoint: Checkpoint = None,
) -> MultichannelProfile:  # fmt: skip
    """The multidimensional matrix profile of an array (channels, time), or of a table with time down its rows.

    For each pair of windows the channels' distances are sorted. Row c of the profile holds each window's lowest
    mean of the first c + 1. A gap puts only its own channel at an infinite distance.

    include: channels that come first in every pair, in this order: names of a table's columns, or numbers.
    farthest: sort the farthest channels first, which suits discords.
    The other arguments are those of `matrix_profile`.
    """
    options: dict[str, Any] = {"include": include, "farthest": farthest, "normalize": normalize, "exclusion": exclusion}
    with checkpointed(checkpoint):
        result = ChannelRequest.of(x, window, device=device, **options).compute(include_flat=True)
    request = result.request
    return MultichannelProfile(
        result.distances, result.indices, request.window, request.normalize, result.device, result
    )
