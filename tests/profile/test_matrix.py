"""Seeded properties of matrix profiles: no plan, thread count or device changes the answer."""

import pickle
import tracemalloc

import numpy as np
import pytest

import gpusim
from gpusim.profile import plan, sweep
from gpusim.profile.join import BYTES_PER_SAMPLE
from tests import oracle, signals

both_measures = pytest.mark.parametrize("normalize", [True, False])


@both_measures
@pytest.mark.parametrize("kind", signals.KINDS)
def test_random_plans_agree_with_the_oracle(device, force, kind, normalize):
    random = np.random.default_rng([*kind.encode(), normalize])
    for round_ in range(8 if device == "cpu" else 2):
        m = int(random.choice([3, 4, 7, 16, 33, 50, 100, 200]))
        x = signals.make(kind, m + random.integers(30, 700 if device == "cpu" else 300), round_)
        other = signals.make(kind, m + random.integers(30, 300), 99) if round_ % 2 else None
        exclusion = int(random.integers(2 * m)) if round_ % 4 == 2 else None
        force(device, stride=2 ** int(random.integers(7)), tile=int(random.choice([64, 192, 1024])), float64=round_ > 4)
        with gpusim.settings(threads=int(random.integers(1, 4))):
            profile = gpusim.matrix_profile(x, m, other, normalize=normalize, exclusion=exclusion, device=device)
        oracle.check_profile(profile, x, m, other, normalize, exclusion)


@both_measures
@pytest.mark.parametrize("stride", [1, 2, 4, 8, 16, 32, 64])
def test_every_stride_over_several_strips_and_bands(device, force, stride, normalize):
    force(device, stride=stride)
    m = max(3 * stride, 16)
    x = signals.make("walk", m + 1500 + 130 * stride * (device == "cpu"), stride)
    profile = gpusim.matrix_profile(x, m, normalize=normalize, device=device)
    oracle.check_profile(profile, x, m, normalize=normalize, rows=None if stride < 8 else range(0, len(x) - m, 97))


@both_measures
@pytest.mark.parametrize("kind", signals.KINDS)
def test_long_series_with_the_default_plan(real_device, kind, normalize):
    x = signals.make(kind, 20_000)
    other = signals.make(kind, 12_000, seed=1) if len(kind) % 2 else None
    profile = gpusim.matrix_profile(x, 90, other, normalize=normalize, device=real_device)
    oracle.check_profile(profile, x, 90, other, normalize, rows=range(0, len(x) - 89, 1810))


@both_measures
def test_a_window_of_ten_thousand(real_device, normalize):
    x = signals.make("walk", 14_000)
    profile = gpusim.matrix_profile(x, 10_000, normalize=normalize, device=real_device)
    oracle.check_profile(profile, x, 10_000, normalize=normalize, rows=[3, 4000])


def test_a_join_of_unlike_series(device):
    x, other = signals.make("walk", 300) * 1e-19, signals.make("walk", 200, seed=1) * 1e9 + 1e15
    for normalize in True, False:
        profile = gpusim.matrix_profile(x, 20, other, normalize=normalize, device=device)
        oracle.check_profile(profile, x, 20, other, normalize)


def test_joining_a_series_to_itself_excludes_nothing(device):
    x = signals.make("walk", 200)
    profile = gpusim.matrix_profile(x, 20, x, device=device)
    assert profile.indices.tolist() == list(range(181))
    assert not profile.distances.any()


def test_ties_fall_the_same_way_on_every_run(device, force):
    force(device, tile=128)
    x = signals.make("few values", 4000 if device == "cpu" else 500)
    with gpusim.settings(threads=4):
        first, *others = (gpusim.matrix_profile(x, 12, device=device) for _ in range(3))
    for profile in others:
        np.testing.assert_array_equal(profile.indices, first.indices)
        np.testing.assert_array_equal(profile.distances, first.distances)


def test_a_tile_is_self_contained(monkeypatch, force):
    search = sweep.search_tile

    def run_again_from_a_pickle(backend, tile, stop):
        search(backend, tile, stop)
        return search(backend, pickle.loads(pickle.dumps(tile)), stop)

    monkeypatch.setattr(sweep, "search_tile", run_again_from_a_pickle)
    force("cpu", tile=256)
    x = signals.make("walk", 900)
    oracle.check_profile(gpusim.matrix_profile(x, 40, device="cpu"), x, 40)


def test_a_profile_outlives_its_input_and_pickles():
    x = signals.make("walk", 500)
    profile = gpusim.matrix_profile(x, 20)
    expected = profile.motifs()
    x[:] = 0
    assert pickle.loads(pickle.dumps(profile)).motifs().equals(expected)


@pytest.mark.parametrize(("kind", "least", "most"), [("noise", 1, 1), ("walk", 8, 64)])
def test_the_planner_fits_the_stride_to_the_data(monkeypatch, kind, least, most):
    strides, choose = [], plan.choose_stride

    def recording(backend, pairs, sides, window, normalize):
        stride = choose(backend, pairs, sides, window, normalize)
        strides.extend([stride] * (window == 1024))
        return stride

    monkeypatch.setattr(plan, "choose_stride", recording)
    gpusim.matrix_profile(signals.make(kind, 60_000), 1024, device="cpu")
    assert least <= np.median(strides) <= most


def test_tiles_cover_each_pair_once():
    for rows, first, columns in (50, 3, 50), (20, 0, 70), (70, 1, 20), (5, 9, 5):
        whole = plan.Area(range(rows), range(first, columns), range(columns))
        seen = np.zeros((rows, columns), int)
        for area in plan.cut(whole, 8, 13):
            pairs = [(i, i + d) for i in area.rows for d in area.diagonals if i + d in area.columns]
            assert len(pairs) == area.pairs
            np.add.at(seen, tuple(zip(*pairs, strict=True)), 1)
        np.testing.assert_array_equal(seen, np.triu(np.ones_like(seen), first))
        assert seen.sum() == whole.pairs


def test_memory_per_sample_is_what_the_budget_assumes(force):
    force("cpu", tile=4096)

    def peak(n):
        x = signals.make("gaps", n)
        tracemalloc.start()
        gpusim.matrix_profile(x, 256, device="cpu")
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used

    with gpusim.settings(threads=1):
        peak(20_000)  # loads the kernels
        assert (peak(120_000) - peak(40_000)) / 80_000 < BYTES_PER_SAMPLE < 150
