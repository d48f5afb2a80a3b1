import numpy as np
import pytest

import gpusim
from gpusim.kernels import sliding
from gpusim.runtime.devices import choose_backend
from tests import oracle, signals


@pytest.fixture(params=["direct", "fft"])
def method(request, device, force, monkeypatch):
    force(device, tile=1500)
    monkeypatch.setattr(choose_backend(device), "longest_direct_query", 10**6 if request.param == "direct" else 0)


@pytest.mark.usefixtures("method")
@pytest.mark.parametrize("normalize", [True, False])
@pytest.mark.parametrize("kind", signals.KINDS)
def test_distance_profile(device, kind, normalize):
    x = signals.make(kind, 2500)
    for start, m in (0, 3), (1000, 37), (2200, 300):
        query = x[start : start + m]
        distances = gpusim.distance_profile(query, x, normalize=normalize, device=device)
        oracle.check_distance_profile(distances, query, x, normalize)


@pytest.mark.parametrize("normalize", [True, False])
@pytest.mark.parametrize("query", [[2.0] * 4, [1, np.nan, 3, 4], [0, 1e-30, 0, 0], [1e30, 0, 2e30, 0]])
def test_unusual_queries(device, query, normalize):
    x = [1, 2, 2, 2, 2, 5, 3, np.inf, 1, 0, 4, 4]
    oracle.check_distance_profile(
        gpusim.distance_profile(query, x, normalize=normalize, device=device), query, x, normalize
    )


@pytest.mark.usefixtures("method")
@pytest.mark.parametrize(("n", "m"), [(1, 1), (5, 5), (33, 2), (1300, 17), (4000, 300), (700, 700)])
@pytest.mark.parametrize("kind", ["noise", "offset"])
def test_sliding_dot_product(device, kind, n, m):
    x, query = signals.make(kind, n), signals.make("noise", m, seed=1)
    atol = 1e-12 * np.linalg.norm(x) * np.linalg.norm(query)
    np.testing.assert_allclose(gpusim.sliding_dot_product(query, x, device=device), np.correlate(x, query), 0, atol)


@pytest.mark.parametrize(
    ("one", "another"), [(1e-300, 1e300), (1e150, 1e150), (1e-150, 1e-150), (1e-300, 1), (1, 1e300)]
)
def test_dot_products_of_extreme_scales(one, another):
    dots = gpusim.sliding_dot_product(np.array([1, 2]) * one, np.array([3, 4, 5]) * another)
    np.testing.assert_allclose(dots, np.array([11, 14]) * (one * another), rtol=1e-14)


@pytest.mark.usefixtures("method")
def test_a_gap_spoils_only_its_own_dot_products(device):
    dots = gpusim.sliding_dot_product([1, 2], [1, 1, np.nan, 2, 3, np.inf], device=device)
    np.testing.assert_allclose(dots, [3, np.nan, np.nan, 8, np.nan])


def test_normalized_dot_products(device):
    x = signals.make("dropouts", 200)
    x[3] = np.nan
    query = signals.make("walk", 10)
    expected = oracle.windows(x, 10, True) @ oracle.windows(query, 10, True)[0]
    np.testing.assert_allclose(gpusim.sliding_dot_product(query, x, normalize=True, device=device), expected, atol=1e-9)


@pytest.mark.parametrize("normalize", [True, False])
def test_the_error_bound_of_the_dot_products_is_needed(monkeypatch, normalize):
    x = signals.make("noise", 2000)
    x[100] = 1e15
    query = x[1000:1300] + 0.1 * signals.make("noise", 300, seed=1)
    oracle.check_distance_profile(gpusim.distance_profile(query, x, normalize=normalize), query, x, normalize)
    monkeypatch.setattr(sliding, "dot_error", lambda length: 0.0)
    with pytest.raises(AssertionError):
        oracle.check_distance_profile(gpusim.distance_profile(query, x, normalize=normalize), query, x, normalize)


def test_a_long_query_fits_a_budget_that_holds_no_whole_transform():
    x = np.random.default_rng(0).standard_normal(200_000)
    with gpusim.settings(memory="24MB"):
        assert gpusim.distance_profile(x[500:33_500], x, device="cpu").argmin() == 500
