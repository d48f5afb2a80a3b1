"""Matrix profiles, and the public ways to motifs and discords."""

import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..errors import InputError
from ..inputs import as_count, as_radius, as_series, require_fit
from ..runtime.devices import choose_backend
from ..runtime.tiles import require_memory
from . import findings
from .distance import distance_profile, to_distances
from .flats import admit_flats
from .join import BYTES_PER_SAMPLE, Join, Side
from .nearest import find_neighbors, measure
from .series import prepare

if TYPE_CHECKING:
    import pandas as pd


class _Neighbors(NamedTuple):
    distances: np.ndarray
    indices: np.ndarray


@dataclass(frozen=True)
class _Request:
    """Checked arguments. The series are copies, so that later changes by the caller cannot reach a profile."""

    x: np.ndarray
    other: np.ndarray | None
    window: int
    normalize: bool
    exclusion: int
    device: str


@dataclass(eq=False)
class MatrixProfile:
    """The nearest neighbour of every window of a series. Made by `matrix_profile`."""

    distances: np.ndarray  # float64; inf where a window has a gap or no neighbour
    indices: np.ndarray  # int64 start of that neighbour; -1 where there is none
    window: int
    normalize: bool
    device: str  # where it was computed
    _request: _Request = field(repr=False)
    _flat: np.ndarray = field(repr=False)
    _without_flats: _Neighbors | None = field(repr=False)

    def motifs(self, k: int = 3, *, radius: float | None = None, include_flat: bool = False) -> "pd.DataFrame":
        """Up to k closest pairs of windows, best first: start, neighbor, distance, window, occurrences.

        `occurrences` lists the windows of x within `radius` of the one at `start`, nearest first and
        at least a window apart. The default radius is twice the pair's distance. No later motif
        overlaps them. Flat windows count as gaps unless `include_flat` is set.
        """
        k, radius, request = as_count(k, "k", 1), as_radius(radius), self._request

        def distances_from(start: int) -> np.ndarray:
            query = request.x[start : start + self.window]
            distances = distance_profile(query, request.x, normalize=self.normalize, device=request.device)
            if not include_flat:
                distances[self._flat] = np.inf
            return distances

        def tolerance_at(start: int) -> float:
            if self.normalize:
                return 1e-6 * math.sqrt(self.window)
            values = request.x[start : start + self.window] - request.x[start]
            return 1e-6 * math.hypot(*(values - (values / self.window).sum()))  # no sum or square can overflow

        neighbors = self._neighbors(include_flat)
        is_self = request.other is None
        return findings.top_motifs(*neighbors, self.window, k, radius, is_self, distances_from, tolerance_at)

    def discords(self, k: int = 3, *, include_flat: bool = False) -> "pd.DataFrame":
        """Up to k windows farthest from their nearest neighbour, a window apart: start, neighbor, distance, window.

        Flat windows count as gaps unless `include_flat` is set.
        """
        return findings.top_discords(*self._neighbors(include_flat), self.window, as_count(k, "k", 1))

    def _neighbors(self, include_flat: bool) -> _Neighbors:
        if include_flat:
            return _Neighbors(self.distances, self.indices)
        if self._without_flats is None:
            self._without_flats = _compute(self._request, include_flat=False)._neighbors(False)
        return self._without_flats


def matrix_profile(
    x: Any,
    window: int,
    other: Any = None,
    *,
    normalize: bool = True,
    exclusion: int | None = None,
    device: str = "auto",
) -> MatrixProfile:
    """Find the exact nearest neighbour of every window of x, in x itself or in `other`.

    normalize: compare shapes, with each window at mean 0 and standard deviation 1.
    exclusion: within x, windows that start this close are not compared. The default is ceil(window / 4).
    device: "auto", "cpu", "cuda" or "cuda:N".
    """
    return _compute(_check(x, window, other, normalize, exclusion, device), include_flat=True)


def motifs(
    x: Any,
    window: int,
    k: int = 3,
    *,
    other: Any = None,
    radius: float | None = None,
    normalize: bool = True,
    exclusion: int | None = None,
    include_flat: bool = False,
    device: str = "auto",
) -> "pd.DataFrame":
    """The top k repeated patterns of x. See `matrix_profile` and `MatrixProfile.motifs`."""
    k, radius = as_count(k, "k", 1), as_radius(radius)
    profile = _compute(_check(x, window, other, normalize, exclusion, device), include_flat)
    return profile.motifs(k, radius=radius, include_flat=include_flat)


def discords(
    x: Any,
    window: int,
    k: int = 3,
    *,
    other: Any = None,
    normalize: bool = True,
    exclusion: int | None = None,
    include_flat: bool = False,
    device: str = "auto",
) -> "pd.DataFrame":
    """The k most unusual windows of x. See `matrix_profile` and `MatrixProfile.discords`."""
    k = as_count(k, "k", 1)
    profile = _compute(_check(x, window, other, normalize, exclusion, device), include_flat)
    return profile.discords(k, include_flat=include_flat)


def _check(x: Any, window: int, other: Any, normalize: bool, exclusion: int | None, device: str) -> _Request:
    x = as_series(x, "x")
    window = as_count(window, "window", 3)
    require_fit(window, "window", x, "x")
    if other is not None:
        other = as_series(other, "other")
        require_fit(window, "window", other, "other")
        if exclusion is not None:
            raise InputError("exclusion applies only within one series; leave it out when you pass other")
    exclusion = -(-window // 4) if exclusion is None else min(as_count(exclusion, "exclusion", 0), len(x))
    require_memory(BYTES_PER_SAMPLE * (len(x) + (0 if other is None else len(other))))
    return _Request(x.copy(), None if other is None else other.copy(), window, bool(normalize), exclusion, device)


def _compute(request: _Request, include_flat: bool) -> MatrixProfile:
    window, normalize = request.window, request.normalize
    inputs = [request.x] if request.other is None else [request.x, request.other]
    backend = choose_backend(request.device, len(inputs[0]) * len(inputs[-1]) * len(inputs) / 2, sum(map(len, inputs)))
    series = [prepare(window, values)[0] for values in inputs] if normalize else prepare(window, *inputs)
    skip_flat = normalize or not include_flat
    sides = [Side.load(backend, one, window, skip_flat) for one in series]
    join = Join(sides[0], sides[-1], window, normalize, request.exclusion)

    indices = find_neighbors(backend, join)
    distances = to_distances(measure(backend, join, indices), window, normalize, series[0].scale)
    without_flats: _Neighbors | None = _Neighbors(distances, indices)
    if normalize and include_flat:
        distances, indices = admit_flats(join, distances, indices)
    elif not skip_flat and (join.own.flat.any() or join.other.flat.any()):
        without_flats = _mask_flats(join, distances, indices)
    return MatrixProfile(distances, indices, window, normalize, backend.name, request, join.own.flat, without_flats)


def _mask_flats(join: Join, distances: np.ndarray, indices: np.ndarray) -> _Neighbors | None:
    """A raw profile with its flat windows as gaps, or None if that takes another search."""
    flat = join.own.flat
    if join.other.flat[indices[~flat & (indices >= 0)]].any():
        return None
    return _Neighbors(np.where(flat, np.inf, distances), np.where(flat, -1, indices))
