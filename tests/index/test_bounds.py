"""No bound rules out a series that is exactly as far away as the bar, on data where bounds are tight."""

import numpy as np
import pytest

import gpusim
from gpusim.index import grouping
from tests import oracle, signals

pytestmark = pytest.mark.usefixtures("general_way")


def on_a_line(random, n, m):
    """Rounding errors point along the line, so the triangle inequality has nothing to spare."""
    series = np.zeros((n + 20, m))
    series[:, 0] = random.uniform(-1, 1, n + 20)
    return series[:n], series[n:]


def exact_bytes(random, n, m):
    """Nothing is lost in rounding to bytes, so only the float32 sums err."""
    half = random.integers(-127, 128, (n // 2, m))
    half[:, 0] = 127
    series = np.concatenate([half, -half]) * 0.75
    return series, series[random.choice(n, 20)] + 0.75 * (random.random((20, m)) < 0.05) * (np.arange(m) > 0)


def far_queries(random, n, m):
    archive, queries = on_a_line(random, n, m)
    return archive, queries * 10 ** random.uniform(0, 15, (20, 1))


def unread_tails(random, n, m):
    """Series differ only where the features do not look."""
    return np.split(np.outer(random.uniform(0, 1, n + 20) * np.repeat([1, 3], [n, 20]), (-1) ** np.arange(m)), [n])


def far_from_the_origin(random, n, m):
    """In a tight cluster, the float64 features of a query have few digits to tell its members apart."""
    far = 150 * random.standard_normal(m) + 2e-14 * np.outer(random.standard_normal(n // 3 + 20), np.ones(m))
    return np.concatenate([random.standard_normal((n - n // 3, m)), far[20:]]), far[:20]


@pytest.mark.parametrize("features", ["scan", "paa", "pca"])
@pytest.mark.parametrize("make", [on_a_line, exact_bytes, far_queries, unread_tails, far_from_the_origin])
def test_a_series_at_the_bar_passes(device, monkeypatch, make, features):
    monkeypatch.setattr(grouping, "LIST_SIZE", 16)
    random = np.random.default_rng(0)
    archive, queries = make(random, 64, 96)
    index = gpusim.Index(archive, False, features=features, feature_count={"paa": 16, "pca": 96}.get(features))
    for query, row in zip(queries, oracle.archive_distances(queries, archive, False), strict=True):
        for radius in np.sort(row)[[0, 1, 5, 30, 63]]:
            assert set(np.flatnonzero(row <= radius)) <= set(index.range_search(query, radius, device=device)[1])


@pytest.mark.parametrize("seed", range(20))
def test_stored_bounds_hold_for_every_series(seed):
    series = signals.archive("walks", 3, 2 * 40, seed).reshape(3, 2, 40)
    arrays = gpusim.Index(series, features="dft", feature_count=50)._state.segments[0].features["euclidean"].arrays
    apart = (oracle.standardized(series.reshape(6, 40), True).reshape(3, 80) - arrays["centres"]) / arrays["units"]
    read = np.square(apart @ arrays["basis"]).cumsum(axis=1)[:, arrays["ends"] - 1]
    assert (np.square(apart).sum(axis=1, keepdims=True) - read <= arrays["tails"] ** 2).all()
    assert arrays["from_flats"] == pytest.approx([np.sqrt(80)]) and arrays["from_flats"] < np.sqrt(80)
