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


def elastic(x, y, band, epsilon=None, normalize=True):
    """DTW or, given an epsilon, LCSS. `band` is in samples, or None."""
    return _elastic_stack(np.atleast_2d(x), np.atleast_2d(y)[None], band, epsilon, normalize)[0]


def _elastic_stack(x, stack, band, epsilon, normalize):
    """From one series to each of a stack of one shape."""
    x, stack = (
        standardized(x, normalize),
        standardized(stack.reshape(-1, stack.shape[2]), normalize).reshape(stack.shape),
    )
    apart = x.T[:, None, None] - stack.transpose(2, 0, 1)  # (i, j, series, channel)
    apart = apart if len(apart) >= apart.shape[1] else apart.swapaxes(0, 1)
    (n, m, count, _), gaps = apart.shape, np.isnan(apart).any(axis=(0, 1, 3))
    apart[:, :, gaps] = 0
    lag = np.subtract.outer(np.arange(n), np.arange(m))
    allowed = np.ones((n, m), bool) if band is None else (-band <= lag) & (lag <= band + n - m)
    if epsilon is not None:
        matches, table = allowed[..., None] & (abs(apart) <= epsilon).all(axis=3), np.zeros((n + 1, m + 1, count))
        for i in range(n):
            longest = np.where(matches[i], table[i, :-1] + 1, table[i, 1:])
            table[i + 1, 1:] = np.maximum.accumulate(longest)
        return np.where(gaps, np.inf, 1 - table[n, m] / m)
    peaks = abs(apart).max(axis=(0, 1, 3))
    costs = np.square(apart / np.where(peaks > 0, peaks, 1)[:, None]).sum(axis=3)
    table = np.full((n + 1, m + 1, count), np.inf)
    table[0, 0] = 0
    for i, j in zip(*np.nonzero(allowed), strict=True):
        table[i + 1, j + 1] = costs[i, j] + np.minimum(np.minimum(table[i, j], table[i, j + 1]), table[i + 1, j])
    return np.where(gaps, np.inf, peaks * np.sqrt(table[n, m]))


def band_in_samples(metric, longer):
    band = getattr(metric, "band", 0)
    return int(band[:-1]) * longer // 100 if isinstance(band, str) else band


def elastic_matrix(X, Y, metric, normalize=True):
    """For any object with a `band` or an `epsilon`; one with neither is Euclidean."""
    X, Y = ([np.atleast_2d(series) for series in side] for side in (X, Y))
    out, lengths, epsilon = (
        np.empty((len(X), len(Y))),
        np.array([y.shape[1] for y in Y]),
        getattr(metric, "epsilon", None),
    )
    for length in np.unique(lengths):
        places = np.flatnonzero(lengths == length)
        stack = np.array([Y[place] for place in places])
        for row, x in zip(out, X, strict=True):
            row[places] = _elastic_stack(x, stack, band_in_samples(metric, max(length, x.shape[1])), epsilon, normalize)
    return out


def check_matches(distances, starts, truth, m, k=None, radius=np.inf, atol=1e-12, rtol=1e-8):
    """`truth` has every window's distance. Each match must be a best one among the windows that are still free."""
    free, count = np.where(truth <= radius, truth, np.inf), np.count_nonzero(starts >= 0)
    assert (starts[count:] == -1).all() and np.isposinf(distances[count:]).all() and k in (None, len(starts))
    np.testing.assert_allclose(distances[:count], truth[starts[:count]], rtol=1e-11, atol=min(atol, 1e-12))
    assert (np.diff(distances[:count]) >= 0).all()
    for start in starts[:count]:
        assert np.isfinite(free[start]) and free[start] <= free.min() * (1 + rtol) + atol, (start, free.argmin())
        free[max(start - m + 1, 0) : start + m] = np.inf
    assert count == k or np.isinf(free).all(), f"{free.argmin()} was missed"
