"""Inputs that break other tools."""

import math
from unittest.mock import patch

import numpy as np
import pytest

import gpusim
from gpusim.runtime.devices import choose_backend
from tests import oracle, signals
from tests.emulator import cupy_like

both_measures = pytest.mark.parametrize("normalize", [True, False])


def checked(x, m, device, other=None, normalize=True):
    """With a screen, and also without one where the series is too short to get it."""
    for setup in {0, choose_backend(device).screen_setup}:
        with patch.object(choose_backend(device), "screen_setup", setup):
            profile = gpusim.matrix_profile(x, m, other, normalize=normalize, device=device)
        oracle.check_profile(profile, x, m, other, normalize)
    return profile


@both_measures
@pytest.mark.parametrize("spike", [1e9, 1e20, 9.96921e36, 1e120])
def test_rows_after_a_spike(device, normalize, spike):
    x = signals.make("noise", 64)
    x[20] = spike
    checked(x, 8, device, normalize=normalize)


@both_measures
@pytest.mark.parametrize(("level", "scale"), [(1e8, 1), (0, 1e-8), (0, 1e20), (0, 1e-140), (0, 1e140)])
def test_level_and_scale(device, normalize, level, scale):
    x = signals.make("walk", 300) * scale + level
    checked(x, 20, device, normalize=normalize)
    distances = gpusim.distance_profile(x[50:70], x, normalize=normalize, device=device)
    oracle.check_distance_profile(distances, x[50:70], x, normalize)
    assert distances[50] == 0


@pytest.mark.parametrize("scale", [1e-300, 1e300])
def test_scales_whose_squares_do_not_fit(device, scale):
    x = signals.make("walk", 200)
    checked(x * scale, 20, device)
    raw = [gpusim.matrix_profile(values, 20, normalize=False, device=device).distances for values in (x, x * scale)]
    np.testing.assert_allclose(raw[1] / scale, raw[0], rtol=1e-9)


def test_tails_that_fade_into_underflow(device):
    t = np.arange(500.0)
    checked(np.exp(-((t - 100) ** 2) / 8) + np.exp(-((t - 350.3) ** 2) / 9), 6, device)


def test_one_shape_at_two_scales(device):
    x, shape = signals.make("noise", 400), signals.make("walk", 32, seed=1)
    x[50:82], x[300:332] = shape * 1e-3, shape * 1e3
    profile = checked(x, 32, device)
    assert profile.indices[50] == 300
    assert profile.distances[50] < 1e-6 * math.sqrt(32)


def test_known_rows(device):
    profile = checked([2, 7, 1, 8, 2, 8, 1, 8, 2, 8, 4, 5, 9, 0], 4, device)
    assert profile.distances[[7, 9]] == pytest.approx([0.33418, 2.47648], abs=1e-5)
    assert profile.indices[[7, 9]].tolist() == [5, 7]


def test_flat_windows_that_exclude_each_other(device):
    profile = checked([3, 5, 8, 8, 3, 5, 8, 8, 1, 1, 1, 1], 3, device)
    assert profile.indices[[0, 4]].tolist() == [4, 0]
    assert profile.distances[[0, 4, 8, 9]] == pytest.approx([0, 0, 1.73205, 1.73205], abs=1e-5)


def test_flat_windows_in_a_join(device):
    profile = checked([4, 4, 4, 4, 4, 9], 5, device, other=[1] * 12 + [3] * 4)
    assert profile.distances == pytest.approx([0, 0], abs=1e-12)
    assert profile.indices[1] == 8


@pytest.mark.filterwarnings("error")
def test_leading_gap(device):
    profile = checked([np.nan] * 3 + [1, 5, 2, 8, 3, 3, 9], 3, device)
    assert profile.distances[:3].tolist() == [np.inf] * 3
    assert profile.indices[:3].tolist() == [-1] * 3
    assert profile.discords().start.min() >= 3


@both_measures
def test_nothing_to_compare(device, normalize):
    for x in np.full(30, np.nan), np.arange(8.0), np.arange(10.0):
        profile = checked(x, 8, device, normalize=normalize)
        assert (profile.indices == -1).all()
        assert profile.motifs().empty and profile.discords().empty


def test_raw_plateau(device):
    x = signals.make("walk", 300)
    x[100:160] = 1234.5678
    assert (checked(x, 20, device, normalize=False).distances[100:141] == 0).all()


@both_measures
@pytest.mark.parametrize("wave", ["sine", "square", "zeros"])
def test_nearly_every_pair_ties(device, normalize, wave, monkeypatch):
    backend = choose_backend(device)
    n = 1500 if backend.xp is cupy_like else 2**17
    t = np.arange(n)
    x = {"sine": np.sin(t * np.pi / 50), "square": t // 50 % 2 * 1.0, "zeros": np.zeros(n)}[wave]
    refined, refine = [], backend.refine

    def counting(*arguments):
        refined.append(backend.download(arguments[4])[:, 2].sum())
        refine(*arguments)

    monkeypatch.setattr(backend, "refine", counting)
    profile = gpusim.matrix_profile(x, 64, normalize=normalize, device=device)
    oracle.check_profile(profile, x, 64, normalize=normalize, rows=[0, 777, n - 64])
    assert profile.distances.max() < 1e-5
    assert sum(refined) < 0.1 * n * n / 2  # far less float64 work than a dense sweep


def test_array_layouts(device):
    x = np.random.default_rng(0).integers(-3000, 3000, 200) * 1.0
    read_only = x.copy()
    read_only.flags.writeable = False
    unaligned = np.frombuffer(b"0" + x.tobytes(), offset=1)
    columns = np.stack([x, -x], axis=1)
    layouts = [np.asfortranarray(columns.T)[0], columns[:, 0], x[::-1].copy()[::-1], read_only, unaligned]
    expected = checked(x, 12, device)
    for layout in [*layouts, x.astype(">f8"), x.astype(np.int16), x.astype(">i4"), x.astype(np.float32)]:
        profile = gpusim.matrix_profile(layout, 12, device=device)
        np.testing.assert_array_equal(profile.distances, expected.distances)
        np.testing.assert_array_equal(profile.indices, expected.indices)
        for function in gpusim.distance_profile, gpusim.sliding_dot_product:
            np.testing.assert_array_equal(
                function(layout[:12], layout, device=device), function(x[:12], x, device=device)
            )
        np.testing.assert_array_equal(layout, x)


def test_a_lull_in_a_trend_finds_its_loud_copy(real_device):
    x = signals.make("lull in a trend", 8000)  # the trend sends a CPU to its float64 screen
    profile = gpusim.matrix_profile(x, 16, device=real_device)
    assert profile.indices[3667:4317].tolist() == list(range(6000, 6650))


def test_windows_whose_covariances_underflow(device):
    x = signals.make("walk", 400) * 1e-300
    x[-1] = 1
    checked(x, 20, device)
