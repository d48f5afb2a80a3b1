"""Searches agree with the oracle on every back end."""

import numpy as np
import pytest

import gpusim
from gpusim.runtime.devices import choose_backend
from tests import oracle, signals

pytestmark = pytest.mark.filterwarnings("ignore:.*never be neighbours")


def split(kind, n, m, queries=6, seed=0):
    """An archive, and queries of which two are its members."""
    series = signals.archive(kind, n + queries - 2, m, seed)
    return series[:n], series[n - 2 :]


@pytest.mark.parametrize("normalize", [True, False])
@pytest.mark.parametrize("kind", signals.ARCHIVES)
def test_hostile_archives(device, many_lists, kind, normalize):
    archive, queries = split(kind, 900, 53)
    oracle.check_search(gpusim.Index(archive, normalize), queries, archive, 5, device=device)


@pytest.mark.parametrize("normalize", [True, False])
@pytest.mark.parametrize("kind", signals.ARCHIVES)
def test_hostile_archives_at_the_planners_own_size(real_device, kind, normalize):
    archive, queries = split(kind, 20_000, 70, queries=12)
    oracle.check_search(gpusim.Index(archive, normalize), queries, archive, 20, device=real_device)


@pytest.mark.parametrize("normalize", [True, False])
@pytest.mark.parametrize("kind", signals.ARCHIVES)
def test_queries_unlike_the_archive(device, many_lists, kind, normalize):
    archive = signals.archive("smooth", 400, 40)
    index = gpusim.Index(archive, normalize, features="dft", feature_count=20)
    oracle.check_search(index, signals.archive(kind, 4, 40, seed=1), archive, 3, device=device)


@pytest.mark.parametrize("features", ["auto", "dft", "paa", "wavelet", "pca", "scan"])
@pytest.mark.parametrize("shape", [(1,), (2,), (7,), (16,), (97,), (3, 21), (20, 2), (600,)])
def test_every_kind_of_features_at_any_length(device, many_lists, features, shape):
    series = signals.archive("walks", 204, np.prod(shape)).reshape(-1, *shape)
    index = gpusim.Index(series[:200], shape != (1,), features=features)
    oracle.check_search(index, series[200:], series[:200], 3, device=device)


@pytest.mark.parametrize("seed", range(40))
def test_random_settings(real_device, many_lists, seed):
    random = np.random.default_rng(seed)
    kind, features = random.choice(list(signals.ARCHIVES)), random.choice(["dft", "paa", "wavelet", "pca"])
    archive, queries = split(kind, random.integers(2, 3000), random.integers(3, 150), 40, seed)
    index = gpusim.Index(archive, bool(seed % 2), features=features, feature_count=random.integers(1, 150))
    oracle.check_search(index, queries, archive, random.choice([1, 4, 70, 1500]), device=real_device)


def test_series_longer_than_a_stage(device):
    archive, queries = split("noise", 9, 2**14 + 77, queries=3)
    oracle.check_search(gpusim.Index(archive), queries, archive, 2, device=device)


@pytest.mark.parametrize("normalize", [True, False])
def test_data_added_later_that_is_unlike_the_first(device, many_lists, normalize):
    parts = [signals.archive(kind, n, 32) for kind, n in [("smooth", 9000), ("noise", 300), ("offset", 90)]]
    index = gpusim.Index(parts[0], normalize)
    for part in parts[1:]:
        index.add(part)
    queries = np.array([part[0] + 0.1 * part[1] for part in parts])
    oracle.check_search(index, queries, np.concatenate(parts), 4, device=device)


@pytest.mark.parametrize("kind", ["walks", "copies", "gaps"])
def test_a_self_search_leaves_each_series_out(device, many_lists, monkeypatch, kind):
    monkeypatch.setattr("gpusim.index.edit._ALWAYS_MERGED", 0)
    archive = signals.archive(kind, 110, 20)
    index = gpusim.Index(archive[:90])
    index.add(archive[90:])
    index.remove([0, 17, 95])
    oracle.check_search(index, None, archive, 2, device=device)


@pytest.mark.parametrize("normalize", [True, False])
@pytest.mark.parametrize("kind", ["walks", "copies", "gaps", "tiny"])
def test_range_search(device, many_lists, kind, normalize):
    archive, queries = split(kind, 500, 24)
    index, truth = gpusim.Index(archive, normalize), oracle.archive_distances(queries, archive, normalize)
    for radius in 0, *np.quantile(truth[np.isfinite(truth)], [0.02, 0.5], method="lower"), np.inf:
        distances, ids = index.range_search(queries, radius, device=device)
        for found, numbers, row in zip(distances, ids, truth, strict=True):
            assert len(numbers) == np.count_nonzero(np.isfinite(row) & (row <= radius * (1 + 1e-13)))
            oracle.check_neighbors(found[None], numbers[None], row[None], atol=1e-12 * normalize)


@pytest.mark.parametrize("count", [1, 1000])
def test_a_large_level_does_not_hide_small_differences(real_device, count):
    archive = np.full((3, 256), 10_000, np.float32)
    archive[0, :2] += 100
    archive[1, :2] += [3, 4]
    distances, ids = gpusim.Index(archive, False).search(np.tile(archive[2], (count, 1)), 3, device=real_device)
    assert (ids == [2, 1, 0]).all()
    assert (distances == [0, 5, np.sqrt(20_000)]).all()


def test_a_radius_includes_its_boundary(device):
    index = gpusim.Index([[0, 0], [3, 4], [0, 0], [3, 4.000001]], normalize=False, device=device)
    assert index.range_search([0, 0], 0)[1].tolist() == [0, 2]
    assert index.range_search([0, 0], 5)[1].tolist() == [0, 2, 1]
    assert [ids.tolist() for ids in index.range_search(None, 0)[1]] == [[2], [], [0], []]
    shape = signals.make("walk", 50)
    assert gpusim.Index([7 * shape + 3, -shape]).range_search(shape, 0, device=device)[1].tolist() == [0]


@pytest.mark.parametrize("archive", [[], np.empty((0, 8)), np.full((3, 8), np.nan)])
def test_nothing_to_find(device, archive):
    index = gpusim.Index(archive, device=device)
    distances, ids = index.search(np.ones((2, 8)), 3)
    assert distances.tolist() == [[np.inf] * 3] * 2 and ids.tolist() == [[-1] * 3] * 2
    assert [len(found) for found in index.range_search(np.ones((2, 8)), 9)[1]] == [0, 0]
    assert index.search(k=2)[1].shape == (len(archive), 2)


def test_no_queries(device):
    index = gpusim.Index(np.eye(4), device=device)
    assert index.search(np.empty((0, 4)), 2)[1].shape == (0, 2)
    assert index.range_search([], 1) == ([], [])


@pytest.mark.parametrize("n", [30, 6000])
def test_any_k(device, many_lists, n):
    archive, queries = split("walks", n, 16, queries=2)
    oracle.check_search(gpusim.Index(archive), queries, archive, 5000, device=device)


def test_flat_series(device):
    index = gpusim.Index([[5, 5, 5, 5], [1, 2, 4, 8], [0, 0, 0, 0]], device=device)
    distances, ids = index.search([2, 2, 2, 2], 3)
    assert ids.tolist() == [0, 2, 1]
    assert distances == pytest.approx([0, 0, 2])


def test_a_flat_query_among_partly_flat_series(device, many_lists):
    archive = signals.archive("flats", 900, 10).reshape(300, 3, 10)
    archive[archive.std(axis=2).max(axis=1) == 0, 0, 0] = 1
    archive[77] = 2
    oracle.check_search(gpusim.Index(archive), np.ones((1, 3, 10)), archive, 150, device=device)


def test_a_distance_that_underflows_beside_a_lists_size(device):
    archive = np.array([[i, 0] for i in range(10)] + [[1e163, 0], [1e163, 1]])
    assert gpusim.Index(archive, False).search([1e163, 725], 1, device=device)[1] == 11
    assert len(gpusim.Index(np.zeros((3, 2)), False).range_search([4e-162, 0], 4.2e-162, device=device)[1]) == 3


def test_float32_denormals_are_data(device):
    archive = (signals.archive("walks", 40, 12) * 1e-41).astype(np.float32)
    oracle.check_search(gpusim.Index(archive), archive[:3], archive, 3, device=device)


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_threads_and_memory_change_no_answer(real_device, threads):
    archive, queries = split("walks", 30_000, 64, queries=300)
    expected = gpusim.Index(archive).search(queries, device=real_device)
    with gpusim.settings(threads=threads, memory="40MB"):
        found = gpusim.Index(archive).search(queries, device=real_device)
    np.testing.assert_array_equal(found, expected)


def test_ties_are_settled_the_same_way_every_time(real_device):
    archive, queries = split("few values", 20_000, 24, queries=200)
    first, second = (gpusim.Index(archive).search(queries, 30, device=real_device) for _ in range(2))
    np.testing.assert_array_equal(first, second)


def test_a_scan_that_is_paused_goes_on_where_it_stopped(many_lists, monkeypatch):
    monkeypatch.setattr(choose_backend("cpu"), "scan_work", 1)
    archive, queries = split("noise", 3000, 32)
    for features in "scan", "pca":
        oracle.check_search(gpusim.Index(archive, features=features), queries, archive, 7, device="cpu")


def test_an_approximate_search(device, many_lists):
    archive, queries = split("noise", 2000, 16, queries=8)
    index, truth = gpusim.Index(archive, features="pca", device=device), oracle.archive_distances(queries, archive)
    exact = index.search(queries)[1]
    recalls = []
    for lists in 1, True, 1000:
        distances, ids = index.search(queries, approximate=lists)
        np.testing.assert_allclose(distances, np.take_along_axis(truth, ids, 1), atol=1e-12)
        recalls.append(np.mean([np.isin(found, best) for found, best in zip(ids, exact, strict=True)]))
    assert 0 < recalls[0] < recalls[1] < recalls[2] == 1
    assert (index.search(queries[0], 500, approximate=1)[1] >= 0).all()  # more than a list holds


@pytest.mark.parametrize(
    ("name", "error"),
    [
        ("GunPoint", 0.0867),
        ("ItalyPowerDemand", 0.0447),
        ("Coffee", 0),
        ("Trace", 0.24),
        ("ECG200", 0.12),
        ("ECG5000", 0.0751),
    ],
)
def test_published_ucr_errors(real_device, data, name, error):
    (known_labels, known), (labels, series) = data.ucr(name, "TRAIN"), data.ucr(name, "TEST")
    _, ids = gpusim.Index(known, normalize=False).search(series, 1, device=real_device)
    assert round(np.mean(known_labels[ids[:, 0]] != labels), 4) == error


@pytest.mark.parametrize("normalize", [True, False])
@pytest.mark.parametrize("name", ["ecg", "seismic", "power", "ligo"])
def test_windows_of_recordings(real_device, data, name, normalize):
    x = data.ecg(208) if name == "ecg" else getattr(data, name)()
    windows = np.lib.stride_tricks.sliding_window_view(x, 200)
    archive = windows[:90_000:3]
    oracle.check_search(
        gpusim.Index(archive, normalize), windows[100_000:110_000:1000], archive, 10, device=real_device
    )
