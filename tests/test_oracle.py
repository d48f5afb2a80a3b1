"""The checker must accept every right answer and refuse every wrong one."""

import math
from types import SimpleNamespace

import numpy as np
import pytest

from tests import oracle, signals

M = 8


def answer(x):
    matrix = oracle.distance_matrix(x, M)
    distances = matrix.min(axis=1)
    return matrix, SimpleNamespace(
        distances=distances, indices=np.where(np.isinf(distances), -1, matrix.argmin(axis=1))
    )


def test_distances_worked_by_hand():
    x = [1, 2, 3, 3, 3, 2, 1, np.nan]
    expected = [
        0,
        math.sqrt(6 - 3 * math.sqrt(3)),
        math.sqrt(3),
        math.sqrt(6 + 3 * math.sqrt(3)),
        math.sqrt(12),
        np.inf,
    ]
    np.testing.assert_allclose(oracle.distance_profile([10, 20, 30], x), expected, atol=1e-15)
    assert oracle.distance_profile([0, 0, 0], [3, 4, 0, 0], normalize=False).tolist() == [5, 4]


def test_exclusion_zone():
    row = oracle.distance_matrix(signals.make("noise", 40), 9)[10]
    assert np.flatnonzero(np.isinf(row)).tolist() == list(range(7, 14))


def test_accepts_any_tied_neighbor():
    x = np.tile(signals.make("noise", 10), 5)
    _, profile = answer(x)
    for neighbor in 10, 20, 30:
        profile.indices[0] = neighbor
        oracle.check_profile(profile, x, M)


@pytest.mark.parametrize("rows", [None, [5, 40]])
@pytest.mark.parametrize(
    ("fault", "complaint"),
    [
        ("second best", "is nearer"),
        ("distance", "is not the distance"),
        ("nan", "is not the distance"),
        ("trivial match", "not allowed"),
        ("gap as neighbor", "not allowed"),
        ("missing", "out of range"),
        ("neighbor for a gap", "expected no neighbour"),
    ],
)
def test_refuses(fault, complaint, rows):
    x = signals.make("noise", 60)
    x[42] = np.nan
    matrix, profile = answer(x)
    oracle.check_profile(profile, x, M, rows=rows)
    second = np.argsort(matrix[5])[1]
    row, distance, index = {
        "second best": (5, matrix[5, second], second),
        "distance": (5, profile.distances[5] * (1 + 1e-9), profile.indices[5]),
        "nan": (5, np.nan, profile.indices[5]),
        "trivial match": (5, 0.0, 5),
        "gap as neighbor": (5, np.inf, 40),
        "missing": (5, np.inf, -1),
        "neighbor for a gap": (40, 1.0, 3),
    }[fault]
    profile.distances[row], profile.indices[row] = distance, index
    with pytest.raises(AssertionError, match=complaint):
        oracle.check_profile(profile, x, M, rows=rows)
