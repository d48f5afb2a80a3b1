import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import gpusim
from gpusim import DTW, LCSS, Euclidean
from gpusim.profile.matches import Matches, worth_keeping
from tests import oracle, signals
from tests.emulator.cupy_like import RawKernel

pytestmark = pytest.mark.usefixtures("general_way")

METRICS = [Euclidean(), DTW(4), LCSS(0.4, 3)]


def profile(query, x, metric, normalize=True):
    windows = sliding_window_view(np.atleast_2d(x), np.shape(query)[-1], axis=1).swapaxes(0, 1)
    return oracle.elastic_matrix([query], windows, metric, normalize)[0]


def check(found, query, truth, metric, normalize=True, **wanted):
    tolerance = {"atol": 1e-12 * normalize}
    if isinstance(metric, Euclidean):
        tolerance = {"atol": oracle.absolute_tolerance(np.ravel(query), normalize), "rtol": 1e-6}
    oracle.check_matches(*found, truth, np.shape(query)[-1], **wanted, **tolerance)


@pytest.mark.parametrize("normalize", [True, False])
@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("kind", signals.KINDS)
def test_hostile_recordings(device, every_stage, kind, metric, normalize):
    x, other = signals.make(kind, 700), signals.make(kind, 700, seed=1)
    queries = np.array([x[340:373], other[100:133]])
    for query, *found in zip(
        queries, *gpusim.find(queries, x, 3, metric, normalize=normalize, device=device), strict=True
    ):
        check(found, np.nan_to_num(query), profile(query, x, metric, normalize), metric, normalize, k=3)


@pytest.mark.parametrize("scale", [1e-300, 1e-160, 1e200, np.logspace(-200, 200, 500)])
@pytest.mark.parametrize("normalize", [True, False])
def test_values_that_cannot_be_squared(device, every_stage, scale, normalize):
    x = signals.make("walk", 500) * scale
    query = x[100:132] * 1.01
    found = gpusim.find(query, x, 3, DTW(4), normalize=normalize, device=device)
    check(found, query, profile(query, x, DTW(4), normalize), DTW(4), normalize, k=3)


@pytest.mark.parametrize("seed", range(24))
def test_any_lengths_channels_counts_and_radii(device, every_stage, seed):
    random = np.random.default_rng(seed)
    metric, channels = [Euclidean(), DTW("10%"), DTW(), LCSS(0.7)][seed % 4], 1 + seed // 4 % 2
    (x,), (query,), normalize = *(signals.ragged(random, 1, channels, n) for n in ((300, 500), (3, 70))), seed % 3 > 0
    truth, options = profile(query, x, metric, normalize), {"normalize": normalize, "device": device}
    radius = np.sort(truth)[len(truth) // 9]
    for wanted in {"k": 2}, {"k": 400}, {"radius": radius}, {"k": 2, "radius": radius}:
        check(gpusim.find(query, x, metric=metric, **wanted, **options), query, truth, metric, normalize, **wanted)


@pytest.mark.parametrize("metric", METRICS)
def test_many_queries_in_many_recordings(device, every_stage, metric):
    random = np.random.default_rng(0)
    recordings = [random.standard_normal(n).cumsum() for n in (200, 5, 20, 301, 40)]
    queries = [recordings[2], recordings[3][-11:], recordings[0][:20] + random.random(20)]
    distances, starts, numbers = gpusim.find(queries, recordings, 4, metric, device=device)
    assert (numbers[0, 0], starts[0, 0], distances[0, 0]) == (2, 0, 0)
    joined, firsts = np.concatenate([[*x, np.nan] for x in recordings]), np.array([0, 201, 207, 228, 530])
    for query, *found in zip(queries, distances, starts + firsts[numbers], strict=True):
        check(found, query, profile(query, joined, metric), metric, k=4)


@pytest.mark.parametrize("metric", METRICS)
def test_a_radius_includes_its_boundary(device, metric):
    x = np.tile(signals.make("walk", 30), 4)
    assert gpusim.find(x[:30], x, metric=metric, radius=0, device=device)[1].tolist() == [0, 30, 60, 90]
    query = signals.make("walk", 30, seed=1)
    distances, starts = gpusim.find(query, x, 1, metric, device=device)
    assert gpusim.find(query, x, 1, metric, radius=distances[0], device=device)[1] == starts


@pytest.mark.parametrize("metric", [Euclidean(), DTW("5%"), DTW(), LCSS(0.2, 6)])
def test_a_long_recording_agrees_with_every_pair(real_device, metric):
    x, queries = signals.make("dropouts", 150_000), signals.archive("walks", 2, 90)
    truths = gpusim.pairwise(queries, sliding_window_view(x, 90), metric, device="cpu")
    for query, truth, *found in zip(
        queries, truths, *gpusim.find(queries, x, 7, metric, device=real_device), strict=True
    ):
        check(found, query, truth, metric, k=7)


@pytest.mark.parametrize("metric", METRICS)
def test_a_memmap_is_streamed(tmp_path, metric):
    x = np.lib.format.open_memmap(tmp_path / "x.npy", "w+", np.int16, (4_000_000,))
    x[:] = 900 * np.sin(np.arange(len(x)) / 50)
    x[3_000_000:3_000_064] = query = signals.make("walk", 64).round()
    gpusim.find(query, x[:200_000], 1, metric)  # compiles
    tracemalloc.start()
    with gpusim.settings(memory="16MB"):
        distances, starts = gpusim.find(query, x, 1, metric)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (distances[0], starts[0]) == (0, 3_000_000) and peak < 16e6


def test_a_better_match_may_block_two_earlier_ones():
    matches = Matches(window=10, k=2, bar=np.inf)
    matches.add(np.array([0, 5, 10]), np.array([2.0, 1, 3]))
    matches.add(np.array([50]), np.array([4.0]))
    assert matches.best()[1].tolist() == [5, 50]
    seeds = Matches(window=10, k=2, bar=np.inf)
    seeds.add(np.array([0, 18, 50]), np.array([2.0, 3, 4]))  # a window at 9 would block the first two
    assert seeds.reached() == 4


def test_one_match_may_be_the_best_of_two_stretches():
    distances = np.full(200, 9.0)
    distances[[19, 20, 100]] = 1, 2, 3
    assert worth_keeping(distances, window=10, k=2, bar=np.inf).tolist() == [19, 20, 100]


def test_a_distance_profile_cannot_push_a_match_out_of_its_radius():
    smooth, walk = signals.make("smooth", 3000), signals.make("walk", 3000)
    near_copies = walk[:1200].reshape(30, 40) + 1e-3 * signals.archive("noise", 30, 40)  # whose profiles cancel most
    for x, query in [(smooth, q) for q in signals.archive("smooth", 30, 40)] + [(walk, q) for q in near_copies]:
        distances, starts = gpusim.find(query, x, 1)
        assert gpusim.find(query, x, radius=distances[0])[1].tolist() == starts.tolist()


def test_shapes():
    x = signals.archive("walks", 2, 100)

    def shapes(*arguments):
        return [np.shape(result) for result in gpusim.find(*arguments, 3)]

    assert shapes(x[0, :9], x[0]) == shapes(x[:, :9], x) == shapes(list(x[0, :9]), pd.Series(x[0])) == [(3,)] * 2
    assert shapes(pd.DataFrame(x[:, :9].T), pd.DataFrame(x.T)) == shapes(x[0, :9], pd.DataFrame(x[0])) == [(3,)] * 2
    assert shapes(x[:, :9], x[0]) == shapes([x[:, :9], x[:, :5]], x) == [(2, 3)] * 2
    assert shapes(x[0, :9], x) == shapes(x[0, :9], list(x)) == shapes(x[:, :9], x[None]) == [(3,)] * 3
    assert shapes([x[0, :9], x[0, :5]], pd.DataFrame(x[0])) == [(2, 3)] * 2
    assert gpusim.find(x[0, :9], x[0])[0].shape == (10,)


def test_no_races_or_overruns(emulated, every_stage, monkeypatch):
    monkeypatch.setattr(RawKernel, "checked", True)
    x = signals.archive("walks", 2, 300)
    query = x[:, 50:83] + 0.1
    check(gpusim.find(query, x, 2, DTW(5), device=emulated), query, profile(query, x, DTW(5)), DTW(5), k=2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((np.ones(9), np.ones(8)), "query of 9 samples is longer than x, which has 8"),
        ((np.ones(9), np.ones((50, 2))), "longer than x, which has 2; time must run"),
        (([[[1, 2, 3], [1, 2]]], np.ones((2, 8))), "channels of a series must have one length"),
        ((np.ones(2), np.ones(8)), "at least 3"),
        ((np.ones((3, 4)), np.ones((2, 8))), "3 channel.* x has 2"),
        ((np.ones(4), []), "x has shape"),
        ((np.ones(4), np.ones(8), 0), "k must be at least 1"),
        ((np.ones(4), np.ones(8), 1, "dtw"), "metric must be"),
        ((np.ones(4), np.full(8, 1e300), 1, DTW()), "x holds a value over"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(gpusim.InputError, match=message):
        gpusim.find(*arguments)
