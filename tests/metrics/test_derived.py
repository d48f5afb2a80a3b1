"""The metrics that follow from features, beside their definitions."""

import pickle

import numpy as np
import pytest

import gpusim
from gpusim.estimators import KNeighborsClassifier

RANDOM = np.random.default_rng(0)
X, TIMES = (
    RANDOM.standard_normal((60, 41)).cumsum(axis=1) * RANDOM.uniform(1, 9, (60, 1)),
    RANDOM.uniform(1, 3, 41).cumsum(),
)
norm = np.linalg.norm


def _rho(a, b):
    return np.corrcoef(a, b)[0, 1]


def _strongest(x):
    magnitudes = abs(np.fft.rfft(x, norm="ortho"))[1:] * np.sqrt(2)
    return magnitudes * (magnitudes >= np.sort(magnitudes)[-3])


def _acf(x):
    return np.correlate(x := x - x.mean(), x, "full")[len(x) : len(x) + 6] / (x @ x)


def _complexity_invariant(a, b):
    low, high = sorted(norm(np.diff(one)) for one in (a, b))
    return norm(a - b) * high / low


def _burst(a, b):
    a, b = (mean > mean.mean() + mean.std() for mean in (np.convolve(one, np.ones(4), "valid") for one in (a, b)))
    return 1 - (a & b).sum() / (a | b).sum() if (a | b).any() else 0


DEFINITIONS = {
    gpusim.Correlation(): lambda a, b: 1 - _rho(a, b),
    gpusim.Correlation(2): lambda a, b: ((1 - _rho(a, b)) / (1 + _rho(a, b))) ** 2,
    gpusim.Slopes(): lambda a, b: norm(np.diff(a - b)),
    gpusim.Slopes(TIMES): lambda a, b: norm(np.diff(a - b) / np.diff(TIMES)),
    gpusim.Periodic(3): lambda a, b: norm(_strongest(a) - _strongest(b)),
    gpusim.Autocorrelation(6): lambda a, b: norm(_acf(a) - _acf(b)),
    gpusim.ComplexityInvariant(): _complexity_invariant,
    gpusim.Burst(4, 1): _burst,
}
SEARCHABLE = [metric for metric in DEFINITIONS if metric.searchable]


def _name(metric):
    return repr(metric)[:24]


@pytest.mark.parametrize("normalize", [True, False])
@pytest.mark.parametrize("metric", DEFINITIONS, ids=_name)
def test_pairwise_follows_the_definition(metric, normalize, device):
    seen = (X - X.mean(axis=1, keepdims=True)) / X.std(axis=1, keepdims=True) if normalize else X
    expected = [[DEFINITIONS[metric](a, b) for b in seen[:12]] for a in seen[:5]]
    found = gpusim.pairwise(X[:5], X[:12], metric, normalize=normalize, device=device)
    np.testing.assert_allclose(found, expected, 1e-9, 1e-12)
    assert gpusim.pairwise(X[0], X[1], metric, normalize=normalize) == pytest.approx(found[0, 1])


@pytest.mark.parametrize("metric", DEFINITIONS, ids=_name)
def test_gaps_flats_channels_and_float32(metric):
    series = X[:12].reshape(6, 2, 41).astype(np.float32)
    series[0, 1, 3], series[1], series[2] = np.nan, 4, 4
    found = gpusim.pairwise(series, None, metric)
    assert found.dtype == np.float32 and np.isinf(found[0]).all() and np.isinf(found[:, 0]).all() and found[1, 2] == 0
    assert np.isfinite(found[3:, 3:]).all() and np.isfinite(found[1, 3]) != (metric == gpusim.ComplexityInvariant())
    with pytest.raises(gpusim.InputError, match="length"):
        gpusim.pairwise([X[0], X[1, 1:]], None, metric)


@pytest.mark.parametrize("normalize", [True, False])
@pytest.mark.parametrize("metric", SEARCHABLE, ids=_name)
def test_an_index_agrees_with_pairwise_through_changes(metric, normalize, device, tmp_path):
    index, queries = gpusim.Index(X[:40], normalize, tmp_path / "index", device=device), X[55:]

    def check(index):
        truth = gpusim.pairwise(queries, X[index.ids], metric, normalize=normalize)
        distances, ids = index.search(queries, 4, metric)
        np.testing.assert_allclose(distances, np.sort(truth)[:, :4], 1e-9)
        assert (ids == index.ids[np.argsort(truth)[:, :4]]).all()
        assert index.range_search(queries[0], np.sort(truth[0])[3], metric)[1].tolist() == ids[0].tolist()
        return ids

    index.remove(np.unique(check(index)[:, 0]))
    check(index)
    index.add(X[40:55])
    check(index)
    check(gpusim.Index.open(tmp_path / "index"))
    own = gpusim.pairwise(X[index.ids], None, metric, normalize=normalize)
    np.testing.assert_allclose(index.search(None, 1, metric)[0][:, 0], np.sort(own)[:, 1], 1e-9)


def test_a_single_feature_and_a_magnified_radius():
    assert gpusim.pairwise(X, None, gpusim.Autocorrelation(1))[0, 1] == pytest.approx(abs(_acf(X[0]) - _acf(X[1]))[0])
    index = gpusim.Index([X[0], X[0] + 1e-8 * X[1]])
    assert index.range_search(X[0], 0, gpusim.Correlation(0.1))[1].tolist() == [0]


def test_one_index_under_several_metrics(tmp_path):
    index = gpusim.Index(X)
    for metric in [*SEARCHABLE, gpusim.Euclidean(), *SEARCHABLE]:
        distances, ids = pickle.loads(pickle.dumps(index)).search(X[7], 61, metric)
        assert (ids[0], ids[-1], distances[-1]) == (7, -1, np.inf) and index.search(X[7], 1, metric)[1] == [7]
    index.search(X, 1, gpusim.Periodic(), checkpoint=tmp_path / "job")
    with pytest.raises(gpusim.StoreError, match="another job"):
        index.search(X, 1, gpusim.Periodic(2), checkpoint=tmp_path / "job")
    assert KNeighborsClassifier(metric=gpusim.Periodic()).fit(X, range(60)).predict(np.roll(X, 9, 1)).tolist() == [
        *range(60)
    ]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: gpusim.Index(X).search(X, 1, gpusim.Burst()), "works in pairwise$"),
        (lambda: gpusim.find(X[0], X.ravel(), 1, gpusim.Slopes()), "works in pairwise and in an Index"),
        (lambda: gpusim.Index([X[0], X[1, 1:]]).search(X, 1, gpusim.Slopes()), "any length"),
        (lambda: gpusim.pairwise(X, None, gpusim.Slopes([1, 2])), "a time for each"),
        (lambda: gpusim.pairwise(X, None, gpusim.Autocorrelation(41)), "longer series"),
        (lambda: gpusim.pairwise(X, None, gpusim.Burst(41)), "shorter than"),
        (lambda: gpusim.Slopes([1, 1]), "rise"),
        (lambda: gpusim.Correlation(0), "beta"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(gpusim.InputError, match=message):
        call()
