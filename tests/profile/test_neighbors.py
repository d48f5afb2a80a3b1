"""Several neighbours for each window, and neighbours to one side."""

import tracemalloc

import numpy as np
import pytest

import gpusim
from gpusim.profile.join import held_bytes
from tests import oracle, profile_oracle, signals

both_measures = pytest.mark.parametrize("normalize", [True, False])


@both_measures
@pytest.mark.parametrize("kind", signals.KINDS)
def test_random_plans_agree_with_the_oracle(device, force, kind, normalize):
    random = np.random.default_rng([*kind.encode(), normalize, 5])
    for round_ in range(6 if device == "cpu" else 1):
        m, k = int(random.choice([3, 7, 16, 33, 50])), int(random.choice([1, 2, 3, 5, 12]))
        x = signals.make(kind, m + random.integers(30, 400 if device == "cpu" else 200), round_)
        direction = str(random.choice(["both", "left", "right", "other"]))
        options = {"other": signals.make(kind, m + 150, 99)} if direction == "other" else {"direction": direction}
        force(device, stride=2 ** int(random.integers(5)), tile=int(random.choice([64, 192, 1024])))
        profile = gpusim.matrix_profile(x, m, k=k, normalize=normalize, device=device, **options)
        assert profile.distances.shape[1:] == (k,) * (k > 1)
        truth = profile_oracle.matrix(x, m, normalize=normalize, **options)
        profile_oracle.check_rows(profile.distances, profile.indices, truth, x, m, normalize)


@both_measures
@pytest.mark.parametrize(
    ("kind", "direction"), [("walk", "both"), ("gaps", "left"), ("smooth", "right"), ("dropouts", "both")]
)
def test_separate_neighbours(device, force, kind, direction, normalize):
    force(device, tile=128)
    x, options = signals.make(kind, 400), {"normalize": normalize, "direction": direction}
    profile = gpusim.matrix_profile(x, 32, k=3, separate=True, device=device, **options)
    truth = profile_oracle.matrix(x, 32, **options)
    profile_oracle.check_rows(profile.distances, profile.indices, truth, x, 32, normalize, separate=True)


@pytest.mark.parametrize("separate", [False, True])
def test_more_neighbours_than_exist(device, separate):
    x = signals.make("dropouts", 60)
    profile = gpusim.matrix_profile(x, 8, k=70, separate=separate, device=device)
    profile_oracle.check_rows(profile.distances, profile.indices, profile_oracle.matrix(x, 8), x, 8, True, separate)


@pytest.mark.parametrize("direction", ["both", "left", "right"])
def test_a_long_series_with_the_default_plan(real_device, direction):
    x, m = signals.make("walk", 30_000), 90
    profile = gpusim.matrix_profile(x, m, k=4, direction=direction, device=real_device)
    for row in range(50, len(x) - m, 4300):
        truth = oracle.distance_profile(x[row : row + m], x)
        truth[0 if direction == "right" else max(row - 23, 0) : None if direction == "left" else row + 24] = np.inf
        np.testing.assert_allclose(profile.distances[row], np.sort(truth)[:4], rtol=1e-6)


@pytest.mark.parametrize("include_flat", [False, True])
def test_a_repeated_anomaly_cannot_hide(device, include_flat):
    x = np.sin(np.arange(900) * np.pi / 15) + 0.05 * signals.make("noise", 900)
    x[210:240] += 2 * np.hanning(30)
    x[630:660] += 2 * np.hanning(30)
    x[400:430] *= 0.75
    options = {"normalize": False, "include_flat": include_flat, "device": device}
    assert abs(gpusim.discords(x, 30, 1, **options).start[0] - 400) < 15
    table = gpusim.discords(x, 30, 2, neighbors=2, **options)
    np.testing.assert_allclose(sorted(table.start), [210, 630], atol=15)
    profile = gpusim.matrix_profile(x, 30, k=2, separate=True, normalize=False, device=device)
    assert table.equals(profile.discords(2))
    assert table.equals(gpusim.matrix_profile(x, 30, normalize=False, device=device).discords(2, neighbors=2))
    assert table.distance[0] == profile.distances[:, 1].max()


@pytest.mark.parametrize("direction", ["left", "right"])
def test_an_end_with_nothing_to_compare_is_no_discord(force, direction):
    force("cpu", tile=128)
    x = np.sin(np.arange(3000) * np.pi / 20) + 0.05 * signals.make("noise", 3000)
    x[1500:1530] += np.hanning(30)
    x[:500] = x[-500:] = np.nan
    table = gpusim.discords(x, 40, direction=direction)
    assert abs(table.start[0] - 1500) < 40
    assert table.equals(gpusim.matrix_profile(x, 40, direction=direction).discords())


def test_findings_from_several_neighbours_leave_out_flats():
    x = signals.make("noise", 300)
    x[100:160] = 0
    profile, truth = gpusim.matrix_profile(x, 20, k=3), profile_oracle.matrix(x, 20, include_flat=False)
    assert profile.discords(4).start.tolist() == profile_oracle.discords(np.sort(truth)[:, 2], 20, 4)
    assert profile.motifs().equals(gpusim.motifs(x, 20))


def test_memory_for_each_neighbour_is_what_the_budget_assumes(force):
    force("cpu", tile=4096)

    def peak(n):
        x = signals.make("dropouts", n)
        tracemalloc.start()
        gpusim.matrix_profile(x, 256, k=8, device="cpu")
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used

    with gpusim.settings(threads=1):
        peak(20_000)
        assert peak(60_000) - peak(20_000) < held_bytes(40_000, 0, 8)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"k": 0}, "k must be at least 1"),
        ({"k": 10**12}, "fewer neighbours"),
        ({"direction": "up"}, "direction must be"),
        ({"direction": "left", "other": np.arange(20)}, "direction applies only within one series"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(gpusim.GpusimError, match=message):
        gpusim.matrix_profile(np.arange(50), 8, **arguments)
