"""STUMPY's signatures and output layouts over gpusim: `import gpusim.stumpy as stumpy`.

An option that cannot be honoured raises `gpusim.InputError`, which is a `ValueError`.
"""

import math
import warnings
from collections.abc import Callable
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from .errors import InputError
from .inputs import as_count, as_number, as_numbers, as_series
from .kernels.layout import PAD
from .profile.best import keep_better
from .profile.channels import multichannel_profile
from .profile.claims import Claims
from .profile.distance import distance_profile
from .profile.request import Request, as_exclusion
from .profile.series import moving_moments
from .runtime.arrays import as_one

__all__ = ["gpu_stump", "mass", "match", "motifs", "mstump", "stump"]

MaxDistance = float | Callable[[np.ndarray], float] | None


class ProfileArray(np.ndarray):
    """Objects, with a row for each window: k distances, k indices, and the nearest index to the left and the right."""

    @property
    def P_(self) -> np.ndarray:
        return self._part(0, np.float64)

    @property
    def I_(self) -> np.ndarray:
        return self._part(1, np.int64)

    @property
    def left_I_(self) -> np.ndarray:
        return np.array(self[:, -2], np.int64)

    @property
    def right_I_(self) -> np.ndarray:
        return np.array(self[:, -1], np.int64)

    def _part(self, number: int, dtype: Any) -> np.ndarray:
        k = self.shape[1] // 2 - 1
        return np.array(self[:, number] if k == 1 else self[:, number * k : number * k + k], dtype)


class ProfilePair(NamedTuple):
    P_: np.ndarray
    I_: np.ndarray


def stump(
    T_A: Any, m: int, T_B: Any = None, ignore_trivial: bool = True, normalize: bool = True, p: float = 2.0, k: int = 1,
    T_A_subseq_isconstant: Any = None, T_B_subseq_isconstant: Any = None,
) -> ProfileArray:  # fmt: skip
    """The matrix profile, on the device that "auto" picks."""
    _refuse(normalize, p, T_A_subseq_isconstant=T_A_subseq_isconstant, T_B_subseq_isconstant=T_B_subseq_isconstant)
    return _stump(T_A, m, T_B, ignore_trivial, normalize, k, "auto")


def gpu_stump(
    T_A: Any, m: int, T_B: Any = None, ignore_trivial: bool = True, device_id: int | list[int] = 0,
    normalize: bool = True, p: float = 2.0, k: int = 1, T_A_subseq_isconstant: Any = None,
    T_B_subseq_isconstant: Any = None,
) -> ProfileArray:  # fmt: skip
    """The matrix profile, on one GPU."""
    _refuse(normalize, p, T_A_subseq_isconstant=T_A_subseq_isconstant, T_B_subseq_isconstant=T_B_subseq_isconstant)
    numbers = np.ravel(device_id)
    if len(numbers) != 1:
        raise InputError(f"device_id must name one GPU, not {device_id!r}")
    return _stump(T_A, m, T_B, ignore_trivial, normalize, k, f"cuda:{as_count(numbers[0], 'device_id', 0)}")


def mstump(
    T: Any, m: int, include: Any = None, discords: bool = False, normalize: bool = True, p: float = 2.0,
    T_subseq_isconstant: Any = None,
) -> ProfilePair:  # fmt: skip
    """The multidimensional matrix profile and its indices."""
    _refuse(normalize, p, T_subseq_isconstant=T_subseq_isconstant)
    profile = multichannel_profile(as_one(T, "T"), m, include=include, farthest=discords, normalize=normalize)
    return ProfilePair(profile.distances, profile.indices)


def mass(
    Q: Any, T: Any, M_T: Any = None, Σ_T: Any = None, normalize: bool = True, p: float = 2.0,
    T_subseq_isfinite: Any = None, T_subseq_isconstant: Any = None, Q_subseq_isconstant: Any = None,
    query_idx: int | None = None,
) -> np.ndarray:  # fmt: skip
    """The distance profile."""
    _refuse(normalize, p, T_subseq_isconstant=T_subseq_isconstant, Q_subseq_isconstant=Q_subseq_isconstant)
    query, x = (as_series(_flattened(as_numbers(values, name)), name) for values, name in ((Q, "Q"), (T, "T")))
    distances = distance_profile(query, x, normalize=normalize)
    if normalize and M_T is not None and Σ_T is not None:
        distances[_check_statistics(x, len(query), M_T, Σ_T)] = np.inf
    if query_idx is not None:
        if as_count(query_idx, "query_idx", 0) >= len(distances):
            raise InputError(f"query_idx must be the start of a window of T, not {query_idx}")
        if not np.allclose(query, x[query_idx : query_idx + len(query)], equal_nan=True):
            warnings.warn("Q differs from the window of T at query_idx", stacklevel=2)
        distances[query_idx] = 0 if np.isfinite(query).all() else np.inf
    if not normalize and T_subseq_isfinite is not None:
        distances[~_each_window(T_subseq_isfinite, "T_subseq_isfinite", len(distances)).astype(bool)] = np.inf
    return distances


def match(
    Q: Any, T: Any, M_T: Any = None, Σ_T: Any = None, max_distance: MaxDistance = None, max_matches: int | None = None,
    atol: float = 1e-8, query_idx: int | None = None, normalize: bool = True, p: float = 2.0,
    T_subseq_isfinite: Any = None, T_subseq_isconstant: Any = None, Q_subseq_isconstant: Any = None,
) -> np.ndarray:  # fmt: skip
    """Rows of (distance, start), best first and more than a quarter of Q apart. Channels' distances are averaged."""
    _refuse(normalize, p, T_subseq_isconstant=T_subseq_isconstant, Q_subseq_isconstant=Q_subseq_isconstant)
    queries, channels = np.atleast_2d(as_one(Q, "Q"), as_one(T, "T"))
    if len(queries) != len(channels):
        raise InputError(f"Q has {len(queries)} channels and T has {len(channels)}; they must have the same")
    if not np.isfinite(queries).all():
        raise InputError("Q holds NaN or inf, so nothing would match it")

    def of_channel(channel: int) -> np.ndarray:
        means, deviations, finite = (
            None if one is None else np.atleast_2d(one)[channel] for one in (M_T, Σ_T, T_subseq_isfinite)
        )
        return mass(queries[channel], channels[channel], means, deviations, normalize, p, finite, query_idx=query_idx)

    distances = of_channel(0) if len(channels) == 1 else np.mean([of_channel(c) for c in range(len(channels))], axis=0)
    reach = (
        _low_end(distances)
        if max_distance is None
        else max_distance(distances.copy())
        if callable(max_distance)
        else max_distance
    )
    reach = as_number(reach, "max_distance", -math.inf, math.inf)
    starts = np.flatnonzero((distances <= reach + atol) & np.isfinite(distances))
    ranks = distances[starts] if query_idx is None else np.where(starts == query_idx, -1, distances[starts])
    limit = None if max_matches is None or max_matches >= len(starts) else max(math.ceil(max_matches), 0)
    picks = islice(_claims(len(distances), queries.shape[1]).take(starts, ranks), limit)
    return np.array([[distances.item(start), start] for start in picks], object)


def motifs(
    T: Any, P: Any, min_neighbors: int = 1, max_distance: MaxDistance = None, cutoff: float | None = None,
    max_matches: int | None = 10, max_motifs: int = 1, atol: float = 1e-8, normalize: bool = True, p: float = 2.0,
    T_subseq_isconstant: Any = None,
) -> tuple[np.ndarray, np.ndarray]:  # fmt: skip
    """The distances and the starts of each motif's matches, in rows that NaN and -1 fill up."""
    _refuse(normalize, p, T_subseq_isconstant=T_subseq_isconstant)
    x, profile = as_series(T, "T"), as_series(P, "P")
    window = as_count(len(x) - len(profile) + 1, "the window, which is len(T) - len(P) + 1,", 3)
    cutoff = _low_end(profile) if cutoff is None else cutoff
    reach = math.inf if max_distance is None or callable(max_distance) else max_distance
    starts, claims = (
        np.flatnonzero((profile <= min(cutoff, reach)) & np.isfinite(profile)),
        _claims(len(profile), window),
    )

    found: list[np.ndarray] = []
    for start in claims.free(starts, profile[starts]):
        limit = max_matches if normalize else None  # STUMPY's raw motifs also claim the matches that are not listed
        matches = match(x[start : start + window], x, None, None, max_distance, limit, atol, start, normalize)
        for _, place in matches:
            claims.claim(place, claims.window)
        if len(matches) > max(min_neighbors, 0):
            found.append(matches[:max_matches])
        if len(found) >= max(max_motifs, 1):
            break
    if not found:
        warnings.warn("no motifs were found; a larger cutoff or max_distance may find some", stacklevel=2)
        return np.empty((1, 0)), np.empty((1, 0))
    shape = len(found), max(map(len, found))
    distances, indices = np.full(shape, np.nan), np.full(shape, -1)
    for row, matches in enumerate(found):
        distances[row, : len(matches)], indices[row, : len(matches)] = matches.T
    return distances, indices


def _stump(x: Any, window: int, other: Any, ignore_trivial: bool, normalize: bool, k: int, device: str) -> ProfileArray:
    x, other = as_series(x, "T_A"), None if other is None else as_series(other, "T_B")
    is_self = other is None or (ignore_trivial and np.array_equal(x, other, equal_nan=True))
    if is_self != bool(ignore_trivial):
        warnings.warn(f"ignore_trivial is taken as {is_self}, as it must be for this join", stacklevel=3)
    other, direction = (None, "right") if is_self else (other, "both")
    request = Request.of(x, window, other, k=k, normalize=normalize, direction=direction, device=device)
    search, out = request.open(include_flat=True), np.full((request.count, 2 * k + 2), -1, object)
    if is_self:
        right, left = search.both_ways()
        out[:, -2], out[:, -1] = left.neighbors[-1, :-PAD], right.neighbors[-1, :-PAD]
        keep_better(right, 0, left, window)
        found = search.measure(right.neighbors[:, :-PAD])
    else:
        found = search.nearest()
    out[:, :k], out[:, k:-2] = found.distances.T, found.indices.T
    return out.view(ProfileArray)


def _refuse(normalize: bool, p: float, **overrides: Any) -> None:
    if not normalize and p != 2:
        raise InputError(f"p must be 2, as gpusim's profiles are Euclidean, not {p!r}")
    for name, value in overrides.items():
        if value is not None:
            raise InputError(f"{name} must be None: in gpusim a window is constant just when all its samples are equal")


def _check_statistics(x: np.ndarray, window: int, means: Any, deviations: Any) -> np.ndarray:
    """They may only repeat what gpusim computes itself. Returns the windows that they mark as gaps."""
    true_means, norms = moving_moments(x, window)
    means, deviations = _each_window(means, "M_T", len(norms)), _each_window(deviations, "Σ_T", len(norms))
    known = np.isfinite(means) & ~np.isnan(norms)
    errors = np.maximum(
        abs(means[known] - true_means[known]), abs(deviations[known] - norms[known] / math.sqrt(window))
    )
    if (errors > 1e-4 * (norms[known] / math.sqrt(window) + abs(true_means[known])) + 1e-6).any():
        raise InputError("M_T and Σ_T must be the means and standard deviations of the windows of T; leave them out")
    return ~known


def _each_window(values: Any, name: str, count: int) -> np.ndarray:
    if len(array := as_series(values, name)) != count:
        raise InputError(f"{name} has {len(array):,} values, but T has {count:,} windows")
    return array


def _flattened(array: np.ndarray) -> np.ndarray:
    return array[:, 0] if array.shape[1:] == (1,) else array


def _claims(count: int, window: int) -> Claims:
    return Claims(count, as_exclusion(None, window) + 1)


def _low_end(distances: np.ndarray) -> float:
    """Two standard deviations under the mean, or else the least."""
    finite = distances[np.isfinite(distances)]
    return max(finite.mean() - 2 * finite.std(), finite.min()) if len(finite) else 0.0
