import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from sklearn.base import clone
from sklearn.cluster import AgglomerativeClustering
from sklearn.utils.estimator_checks import check_estimator

import gpusim
from gpusim import estimators as est
from gpusim import representations as rep
from tests import curves

RANDOM, TRUTH = np.random.default_rng(0), np.repeat([0, 1, 2], [14, 10, 6])
X = np.sin(np.arange(50) * np.array([0.15, 0.5, 1.4])[TRUTH, None]) + 0.1 * RANDOM.standard_normal((30, 50))
MODELS = [
    est.KMeans(3), est.WaveletKMeans(3), est.KMedoids(3, metric=gpusim.DTW(3)), est.WaveletEnergyClustering(3),
    est.Hierarchical(3, metric=gpusim.Periodic()), est.KMedoids(3, metric=gpusim.ComplexityInvariant()),
    *(est.KMeans(3, representation=one) for one in (rep.DFT(24), rep.SAX(25), rep.APCA(20), rep.ImportantPoints(24))),
]  # fmt: skip


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_clear_clusters_are_found_largest_first(model):
    np.testing.assert_array_equal(clone(model).fit_predict(X), TRUTH)
    channels = np.stack([X, X[:, ::-1]], axis=1)
    channels[0, 1, 7] = np.nan
    with pytest.warns(UserWarning, match="1 of 30 series have gaps"):
        model = clone(model).fit(channels)
    assert model.labels_.tolist() == [-1, *TRUTH[1:]]
    if hasattr(model, "predict"):
        assert (model.predict(channels) == model.labels_).all() and model.cluster_centers_.shape == (3, 2, 50)


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_flat_series_and_too_few(model):
    with pytest.warns(UserWarning, match="only 1 of the 3"):
        assert not clone(model).fit_predict(np.ones((8, 50))).any()
    with pytest.raises(gpusim.InputError, match="need as many series"):
        clone(model).fit(X[:2])


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("kind", [est.KMeans, est.WaveletKMeans, est.KMedoids, est.Hierarchical])
def test_scikit_learns_checks(kind):
    results = check_estimator(kind(2, normalize=False), on_fail=None)
    assert [(one["check_name"], one["exception"]) for one in results if one["status"] == "failed"] == []


def test_no_swap_improves_the_medoids():
    for seed, count in itertools.product(range(6), (1, 2, 5)):
        series = np.round(np.random.default_rng(seed).standard_normal((25, 4)))
        model, apart = est.KMedoids(count, n_init=1).fit(series), gpusim.pairwise(series)
        medoids = model.medoid_indices_
        assert model.inertia_ == pytest.approx(apart[medoids[model.labels_], np.arange(25)].sum())
        for place, other in itertools.product(range(count), range(25)):
            assert apart[[*np.delete(medoids, place), other]].min(axis=0).sum() >= model.inertia_ - 1e-7


@pytest.mark.parametrize("linkage", ["average", "complete", "single"])
def test_hierarchical_agrees_with_scikit_learn(linkage, device):
    apart = gpusim.pairwise(series := RANDOM.standard_normal((30, 12)), None, gpusim.DTW(2))
    for options in {"n_clusters": 5}, {"n_clusters": None, "distance_threshold": 2.4}:
        theirs = AgglomerativeClustering(metric="precomputed", linkage=linkage, **options).fit_predict(apart)
        ours = est.Hierarchical(metric=gpusim.DTW(2), linkage=linkage, device=device, **options).fit_predict(series)
        assert curves.misplaced(ours, theirs) == 0 and ours.max() == theirs.max()
        assert (est.Hierarchical(metric="precomputed", linkage=linkage, **options).fit_predict(apart) == ours).all()
    assert est.Hierarchical(4, normalize=False).fit(np.eye(9)).n_clusters_ == 4


def test_unequal_lengths_and_precomputed_distances():
    series = [one[: 44 + n % 7] for n, one in enumerate(X)]
    model = est.KMedoids(3, metric="dtw").fit(series)
    assert (model.labels_ == TRUTH).all() and (model.predict(X) == TRUTH).all()
    apart = gpusim.pairwise(series, None, gpusim.DTW())
    assert (est.KMedoids(3, metric="precomputed").fit(apart).predict(apart[::3]) == TRUTH[::3]).all()
    for call, message in [
        (lambda: est.KMeans(3).fit(series), "differ in length"),
        (lambda: est.KMedoids(3, metric="precomputed").fit(abs(X)), "square and symmetric"),
        (lambda: est.KMedoids(3, metric=gpusim.ComplexityInvariant()).fit([*X, 0 * X[0]]), "no finite distance"),
    ]:
        with pytest.raises(gpusim.InputError, match=message):
            call()


def test_wavelet_k_means_stops_once_nothing_moves():
    series = np.repeat(RANDOM.standard_normal((3, 4)), 64, axis=1)[TRUTH] + 0.1 * RANDOM.standard_normal((30, 256))
    assert est.WaveletKMeans(3).fit(series).history_ == {4: 30, 8: 0}
    assert list(est.WaveletKMeans(3, time_budget=1e-9).fit(X).history_) == [4]


def test_autoregressive_clustering_parts_processes_and_no_more():
    filters, random = [[1, -0.8], [1, 0.5], [1, -0.5, 0.6]], np.random.default_rng(1)
    series = [lfilter([1], filters[kind], random.standard_normal(400 + n)) * (n + 1) for n, kind in enumerate(TRUTH)]
    model = est.AutoregressiveClustering().fit(series)
    assert (model.labels_ == TRUTH).all()
    np.testing.assert_allclose(model.coefficients_[-6:, :2].mean(axis=0), [0.5, -0.6], atol=0.06)
    alike = est.AutoregressiveClustering(order=2).fit(lfilter([1], filters[2], random.standard_normal((150, 500))))
    assert alike.n_clusters_ == 1 and 0.02 < (alike.p_values_ < 0.05).mean() < 0.08
    with pytest.raises(gpusim.InputError, match="8 or more samples"):
        model.fit(X[:, :7])


def test_the_three_models():
    errors = []
    for seed in range(20):
        series, truth = curves.three_models(seed)
        labels = est.WaveletEnergyClustering(3).fit_predict(series)
        assert ((labels == labels[0]) == (truth == 0)).all()
        errors.append(curves.misplaced(labels, truth))
    assert np.mean(errors) < 24


@pytest.mark.parametrize("count", [1, 2, 4])
def test_the_number_of_clusters_is_found(count):
    random, truth = np.random.default_rng(count), np.arange(120) % count
    series = np.sin(np.arange(128) * 2.4 / 2.0 ** truth[:, None]) + 0.1 * random.standard_normal((120, 128))
    labels = est.WaveletEnergyClustering().fit_predict(series)
    assert labels.max() == count - 1 and curves.misplaced(labels, truth) == 0


@pytest.mark.parametrize("model", [est.WaveletEnergyClustering(8), est.KMeans(8)], ids=repr)
def test_days_of_demand_part_into_weekdays_and_weekends(model, data):
    days = gpusim.split(gpusim.read(data.FOLDER / "recordings/vic_electricity.csv.gz", "Demand"), "1D")
    dates = pd.DatetimeIndex(data.table("vic_electricity.csv.gz")["Date"][24::48])
    assert curves.purity(model.fit_predict(days), (dates.day_of_week >= 5).astype(int)) > 0.9
    assert (gpusim.plot.clusters.dates_of(days) == dates).all()


@pytest.mark.parametrize("count", [20, 400])
def test_a_map_of_points_in_a_plane_keeps_their_distances(count):
    series = RANDOM.standard_normal((count, 2)) @ RANDOM.standard_normal((2, 9))
    series[3, 0] = np.nan
    points, apart = gpusim.mds(series, normalize=False), gpusim.pairwise(series, normalize=False)
    np.testing.assert_allclose(gpusim.pairwise(points, normalize=False), apart, atol=1e-9)
    np.testing.assert_allclose(gpusim.mds(apart, "precomputed"), points)
    assert not gpusim.mds(np.ones((3, 4))).any()


def test_splitting_a_recording():
    x = gpusim.Recording(np.arange(100), 1 / 3600, "2024-03-01 09:00")
    for origin, first in (None, 0), (5, 5), ("2024-03-01", 15), ("2024-03-03", 39), ("2020-01-01 09:00", 0), ("2h", 2):
        days = gpusim.split(x, "1D", origin)
        assert days.values[:, 0].tolist() == [*range(first, 77, 24)] and days[1].start == x.times([first + 24])[0]
    assert gpusim.split(x, "2.5h").values[::2, 0].tolist() == [*range(0, 96, 5)]
    assert gpusim.split(np.ones((2, 30)), 7).values.shape == (4, 2, 7)
    with pytest.raises(gpusim.InputError, match="no whole period"):
        gpusim.split(x, "1W")


def test_days_follow_daylight_saving():
    times = pd.date_range("2024-03-25", "2024-11-03", freq="h", tz="Europe/Berlin", inclusive="left")
    for origin in None, "2024-01-01":
        days = gpusim.split(pd.Series(times.hour, times), "1D", origin)
        assert len(days) == 223 and not days.values[:, 0].any()
    assert not gpusim.split(pd.Series(times.hour, times)[480:], "1D", "2024-01-01").values[:, 0].any()


def test_medoids_of_near_copies_settle():
    assert est.KMedoids(3).fit_predict(np.r_[X[:3], 3 * X[:3] + 1]).tolist() == [0, 1, 2] * 2


def test_a_table_of_times_and_tiny_values_are_refused():
    with pytest.raises(gpusim.InputError, match="times down its rows"):
        est.KMeans(2).fit(pd.DataFrame(X, pd.date_range("2024", periods=30)))
    with pytest.raises(gpusim.InputError, match="too small"):
        est.KMeans(2, normalize=False).fit(X * 1e-200)


def test_pictures():
    days = gpusim.split(gpusim.Recording(X.ravel(), 50 / 86_400, "2023-12-20"), "1D")
    model = est.Hierarchical(3).fit(days)
    titles = [axes.get_title("left") for axes in gpusim.plot.members(days, model).axes]
    assert titles == ["Cluster 0: 14 series", "Cluster 1: 10 series", "Cluster 2: 6 series"]
    leaves = gpusim.plot.dendrogram(model, days.ids).axes[0].get_xticklabels()
    assert sorted(leaf.get_text() for leaf in leaves) == days.ids.tolist()
    cells = gpusim.plot.calendar(days, model).axes[1].collections[0].get_array()  # 2024 starts on a Monday
    assert (cells[0, 0] == cells[1, 0]).all() and (cells[1, 0] != cells[2, 0]).any() and (cells[4, 2] == 1).all()
    assert len(gpusim.plot.mds(gpusim.mds(X), model, days.ids).axes[0].texts) == 30
    assert len(gpusim.plot.calendar(["2024-01-01", "2025-01-03"], [0, 1]).axes) == 2
    with pytest.raises(gpusim.InputError, match="a series for each day"):
        gpusim.plot.calendar(gpusim.split(X.ravel(), 50), model)
