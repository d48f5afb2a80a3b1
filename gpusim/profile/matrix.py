"""The matrix profile of one channel."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import InputError, warn
from ..inputs import as_count, as_radius
from ..kernels.caching import cached_property
from ..runtime.checkpoint import Checkpoint, checkpointed
from ..runtime.crews import title_of
from ..runtime.deadline import within
from ..runtime.devices import Device
from ..series.clock import Length, describe_window
from ..series.recording import Recording
from .annotation import allowed_by, as_annotation
from .findings import Discords, Layer, Motifs
from .nearest import Neighbors, Search
from .regimes import Regimes, check_regimes, regimes_of
from .request import Request
from .series import count_in_windows

if TYPE_CHECKING:
    import pandas as pd


@dataclass(eq=False, repr=False)
class MatrixProfile:
    """The nearest neighbours of every window of a series. Made by `matrix_profile`."""

    distances: np.ndarray  # float64, (windows,) or (windows, k); inf where a window has a gap or too few neighbours
    indices: np.ndarray  # int64 starts of those neighbours; -1 where there is none
    window: int
    normalize: bool
    device: str  # where it was computed
    _request: Request = field(repr=False)
    _has_flats: bool = field(repr=False)
    coverage: float = 1.0  # the share of the search that was done within the time budget

    @property
    def partial(self) -> bool:
        """If so, each distance is true for its index, but a nearer neighbour may exist."""
        return self.coverage < 1

    @classmethod
    def of(cls, request: Request, search: Search, found: Neighbors) -> "MatrixProfile":
        distances, indices = (array[0] if request.k == 1 else np.ascontiguousarray(array.T) for array in found)
        device, has_flats = title_of(search.backend), search.join.has_flats
        return cls(distances, indices, request.window, request.normalize, device, request, has_flats)

    @property
    def recording(self) -> Recording:
        """A copy of the series, with its times."""
        return Recording(self._request.x.copy()).timed(self._request.clock)

    def to_pandas(self) -> "pd.DataFrame":
        """A row for each window, indexed by its time where x has times: distance, neighbor, and neighbor_time."""
        import pandas as pd

        request, columns = self._request, dict[str, Any]()
        for number, (distances, indices) in enumerate(zip(*self._found(), strict=True), 1):
            suffix = f"_{number}" * (request.k > 1)
            columns |= {f"distance{suffix}": distances, f"neighbor{suffix}": indices}
            if request.neighbors_clock:
                columns[f"neighbor_time{suffix}"] = request.neighbors_clock.at(indices)
        if self.partial:
            columns["partial"] = True
        starts = pd.RangeIndex(request.count, name="start")
        return pd.DataFrame(columns, request.clock.at(starts).rename("time") if request.clock else starts)

    def __repr__(self) -> str:
        known = self.distances[np.isfinite(self.distances)]
        span = f"distances from {known.min():.4g} to {known.max():.4g}" if len(known) else "no neighbours"
        window = describe_window(self.window, self._request.clock)
        span += f", partial ({self.coverage:.1%} searched)" * self.partial
        return f"<MatrixProfile of {len(self.distances):,} windows of {window}, {span}, on {self.device}>"

    def motifs(
        self, k: int = 3, annotation: Any = None, *, radius: float | None = None, include_flat: bool = False
    ) -> "pd.DataFrame":
        """Up to k closest pairs of windows, best first: start, neighbor, distance, window, occurrences.

        annotation: a value from 0 to 1 for each window; see `gpusim.annotate`. Windows rank by
            distance + (1 - annotation) * the largest distance, and those at 0 count as gaps.
        radius: `occurrences` lists the windows of x this near to the one at `start`, nearest first and at least a
            window apart. The default is twice the pair's distance. No later motif overlaps them.
        include_flat: let flat windows take part; they otherwise count as gaps.
        """
        request = self._request
        others = None if request.other is None else len(request.other)
        motifs = Motifs(as_count(k, "k", 1), len(request.x), [self.window], False, as_radius(radius), others)
        return motifs.pick([self._layer(annotation, include_flat)]).table(
            request.clock, request.neighbors_clock, self.coverage
        )

    def discords(
        self, k: int = 3, annotation: Any = None, *, neighbors: int | None = None, include_flat: bool = False
    ) -> "pd.DataFrame":
        """Up to k windows farthest from their neighbour, a window apart: start, neighbor, distance, window.

        Windows rank by distance * annotation. With a direction, those that have under ten window lengths, and under a
        quarter of x, on that side are left out. The other arguments are those of `motifs`.

        neighbors: judge a window by the last of so many separate neighbours, which may take another search. By
            default, by the last of this profile's.
        """
        profile, request = self, self._request
        discords = Discords(as_count(k, "k", 1), len(request.x), [self.window])
        if neighbors is not None:
            neighbors = as_count(neighbors, "neighbors", 1)
            if neighbors != request.k or not (request.separate or neighbors == 1):
                profile = _computed(replace(request, k=neighbors, separate=True))
        layer = profile._layer(annotation, include_flat, discords=True)
        return discords.pick([layer]).table(request.clock, request.neighbors_clock, self.coverage)

    def regimes(self, k: int = 2, *, margin: Length | None = None) -> Regimes:
        """See `gpusim.regimes`."""
        if self._request.other is not None or self._request.direction != "both" or self.partial:
            raise InputError("regimes need a whole profile of one series, with neighbours in both directions")
        k, margin = check_regimes(k, margin, self._request)
        layer = self._layer(None, include_flat=False)
        return regimes_of(
            layer.indices, layer.barred[0] & (self._found().indices[0] >= 0), k, margin, self._request.clock
        )

    def _layer(self, annotation: Any, include_flat: bool, discords: bool = False) -> Layer:
        request = self._request
        annotation = as_annotation(annotation, request.count, self.window)
        if (allowed := allowed_by(annotation)) is not None:
            found, barred = self._among(allowed, include_flat)
        elif include_flat or not self._has_flats:
            found, barred = self._found(), count_in_windows(~np.isfinite(request.x), self.window) > 0
        else:
            found, barred = self._without_flats
        return request.layer(found, barred, annotation, discords)

    def _found(self) -> Neighbors:
        return Neighbors(*(array.reshape(len(array), -1).T for array in (self.distances, self.indices)))

    @cached_property
    def _without_flats(self) -> tuple[Neighbors, np.ndarray]:
        return self._among(None, include_flat=False)

    def _among(self, allowed: np.ndarray | None, include_flat: bool) -> tuple[Neighbors, np.ndarray]:
        """The profile without some windows, and which those are. Only those that lose a neighbour search again."""
        search, held = self._request.open(include_flat, allowed), self._found()
        barred, others_barred = search.barred(search.join.own), search.barred(search.join.other)
        changed = barred | (others_barred[held.indices] & (held.indices >= 0)).any(axis=0)
        found = search.nearest(changed & ~barred)
        return Neighbors(*(np.where(changed, new, old) for new, old in zip(found, held, strict=True))), barred


def matrix_profile(
    x: Any, window: Length, other: Any = None, *, k: int = 1, normalize: bool = True, exclusion: Length | None = None,
    direction: str = "both", separate: bool = False, device: Device = "auto", checkpoint: Checkpoint = None,
    time_budget: float | str | None = None,
) -> MatrixProfile:  # fmt: skip
    """Find the exact nearest neighbours of every window of x, in x itself or in `other`.

    window: in samples, or a duration such as "800ms" if x has times.
    k: how many neighbours. With more than one, the profile's arrays have a column for each, nearest first.
    normalize: compare shapes, with each window at mean 0 and standard deviation 1.
    exclusion: within x, windows that start this close are not compared. The default is ceil(window / 4).
    direction: within x, "left" takes only earlier windows as neighbours, and "right" only later ones.
    separate: each of the k neighbours must start at least a window away from the nearer ones. Otherwise they are
        often one match, shifted by a sample or two.
    device: "auto", "cpu", "cuda", "cuda:N", "cuda:all" or a Dask client.
    checkpoint: a file in which the work is saved as it is done. The same call then goes on from there.
    time_budget: seconds, or a duration such as "10min". After that, the profile so far is returned as `partial`.
    """
    request = Request.of(
        x, window, other, k=k, normalize=normalize, exclusion=exclusion, direction=direction, separate=separate,
        device=device,
    )  # fmt: skip
    with within(time_budget) as deadline, checkpointed(checkpoint):
        profile = _computed(request)
    profile.coverage = deadline.coverage
    if profile.partial:
        warn(f"this profile is partial: time ran out with {profile.coverage:.1%} of the search done")
    return profile


def _computed(request: Request) -> MatrixProfile:
    search = request.open(include_flat=True)
    return MatrixProfile.of(request, search, search.nearest())
