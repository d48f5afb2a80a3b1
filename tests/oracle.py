"""Slow, obvious float64 answers, and a checker that accepts any tied neighbour. No gpusim code."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

RTOL = ATOL = 1e-6


def windows(x, m, normalize):
    """One row per window; a row of NaN where the window has a gap."""
    return standardized(sliding_window_view(np.asarray(x, float), m), normalize)


def standardized(rows, normalize):
    rows = np.array(rows, float)
    rows[~np.isfinite(rows).all(axis=1)] = np.nan
    if not normalize:
        return rows
    rows -= rows[:, :1].copy()  # exact for a large level, unlike subtracting the mean
    peak = abs(rows).max(axis=1, keepdims=True)
    rows /= np.where(peak == 0, 1, peak)
    rows -= rows.mean(axis=1, keepdims=True)
    return rows / np.where(peak == 0, 1, rows.std(axis=1, keepdims=True))


def distances_to(query, rows):
    apart = rows - query
    distances = np.sqrt(np.einsum("ij,ij->i", apart, apart))
    return np.where(np.isnan(distances), np.inf, distances)


def distance_profile(query, x, normalize=True):
    m, piece = len(query), 2**14
    query = windows(query, m, normalize)[0]
    starts = range(0, len(x) - m + 1, piece)
    return np.concatenate([distances_to(query, windows(x[i : i + piece + m - 1], m, normalize)) for i in starts])


def flat_windows(x, m):
    rows = sliding_window_view(np.asarray(x, float), m)
    return rows.max(axis=1) == rows.min(axis=1)


def distance_matrix(x, m, other=None, normalize=True, exclusion=None):
    columns = windows(x if other is None else other, m, normalize)
    matrix = np.array([distances_to(row, columns) for row in windows(x, m, normalize)])
    if other is None:
        for i, row in enumerate(matrix):
            _exclude(row, i, m, exclusion)
    return matrix


def _exclude(row, i, m, exclusion):
    zone = math.ceil(m / 4) if exclusion is None else exclusion
    row[max(i - zone, 0) : i + zone + 1] = np.inf


def absolute_tolerance(window, normalize):
    window = np.asarray(window, float)
    return ATOL * math.sqrt(len(window)) * (1 if normalize else np.std(window - window[0]))


def check_row(distance, index, truth, atol):
    """`truth` holds the distance to every window, with inf for those that are not allowed."""
    if np.isinf(truth.min()):
        assert (distance, index) == (np.inf, -1), f"expected no neighbour, got {index} at {distance}"
        return
    assert 0 <= index < len(truth), f"index {index} is out of range"
    assert np.isfinite(truth[index]), f"neighbour {index} is not allowed"
    # The distance is summed directly, so it gets a far smaller allowance than the choice of neighbour.
    assert abs(distance - truth[index]) <= 1e-11 * truth[index] + 1e-5 * atol, (
        f"{distance} is not the distance to {index}, {truth[index]}"
    )
    assert truth[index] <= truth.min() * (1 + RTOL) + atol, (
        f"{truth.argmin()} at {truth.min()} is nearer than {index} at {truth[index]}"
    )


def check_profile(profile, x, m, other=None, normalize=True, exclusion=None, rows=None):
    """Check all rows of a profile, or for a long series the given ones."""
    count = len(x) - m + 1
    assert profile.distances.shape == profile.indices.shape == (count,)
    assert (profile.distances.dtype, profile.indices.dtype) == (np.float64, np.int64)
    matrix = distance_matrix(x, m, other, normalize, exclusion) if rows is None else None
    for i in range(count) if rows is None else rows:
        if matrix is None:
            truth = distance_profile(x[i : i + m], x if other is None else other, normalize)
            if other is None:
                _exclude(truth, i, m, exclusion)
        else:
            truth = matrix[i]
        atol = absolute_tolerance(x[i : i + m], normalize) if np.isfinite(truth.min()) else 0
        try:
            check_row(profile.distances[i], profile.indices[i], truth, atol)
        except AssertionError as error:
            raise AssertionError(f"row {i}: {error}") from None


def check_distance_profile(distances, query, x, normalize=True):
    atol = absolute_tolerance(query, normalize) if np.isfinite(query).all() else 0
    np.testing.assert_allclose(distances, distance_profile(query, x, normalize), rtol=RTOL, atol=atol)


def archive_distances(queries, archive, normalize=True):
    """A row for each query. Series may have channels, and values whose squares do not fit in float64."""

    def flat(series):
        series = np.asarray(series, float)
        return standardized(series.reshape(-1, series.shape[-1]), normalize).reshape(len(series), -1)

    archive, matrix = flat(archive), []
    for query in flat(queries):
        apart = archive - query
        peaks = abs(apart).max(axis=1)
        scaled = apart / np.where(peaks > 0, peaks, 1)[:, None]
        matrix.append(peaks * np.sqrt(np.einsum("ij,ij->i", scaled, scaled)))
    return np.where(np.isnan(matrix), np.inf, matrix)


def check_neighbors(distances, ids, truth, atol=1e-12):
    """`truth` has a column for each id, with inf where that id is not allowed. Far stricter than the promise."""
    assert (distances.dtype, ids.dtype) == (np.float64, np.int64) and distances.shape == ids.shape
    k = ids.shape[1]
    for query, (found, numbers, row) in enumerate(zip(distances, ids, truth, strict=True)):
        best = np.sort(row[np.isfinite(row)])[:k]
        count, note = len(best), f"query {query}"
        assert (numbers[count:] == -1).all() and np.isposinf(found[count:]).all(), note
        found, numbers = found[:count], numbers[:count]
        assert (numbers >= 0).all() and len(set(numbers)) == count, note
        np.testing.assert_allclose(found, row[numbers], rtol=1e-11, atol=atol, err_msg=note)
        np.testing.assert_allclose(found, best, rtol=1e-8, atol=atol, err_msg=note)
        assert (np.lexsort((numbers, found)) == np.arange(count)).all(), f"{note} is not in order"


def check_search(index, queries, archive, k, **options):
    """`archive` has a row for each id that was ever given out."""
    truth = archive_distances(archive if queries is None else queries, archive, index.normalize)
    if queries is None:
        np.fill_diagonal(truth, np.inf)
        truth = truth[index.ids]
    truth[:, np.setdiff1d(np.arange(len(archive)), index.ids)] = np.inf
    distances, ids = index.search(queries, k, **options)
    assert ids.shape == (len(truth), k)
    check_neighbors(distances, ids, truth, atol=1e-12 * index.normalize)
