import numpy as np
import pytest
from sklearn import manifold, model_selection, neighbors, pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import gpusim
from gpusim import DTW, LCSS, Euclidean
from gpusim.estimators import KNeighborsClassifier, KNeighborsRegressor, KNeighborsTransformer
from tests import oracle, signals

METRICS = [Euclidean(), DTW("10%"), LCSS(0.5, 2)]
SERIES = signals.archive("walks", 90, 20).astype(float)
TRAIN, TEST, LABELS = SERIES[:60], SERIES[60:], np.array(list("abc"))[np.arange(60) % 3]


@parametrize_with_checks(
    [
        kind(**options)
        for kind in (KNeighborsClassifier, KNeighborsRegressor, KNeighborsTransformer)
        for options in ({"n_neighbors": 3, "normalize": False}, *({"metric": metric} for metric in METRICS))
    ]
)
def test_the_checks_of_scikit_learn(estimator, check):
    check(estimator)


@pytest.mark.parametrize("weights", ["uniform", "distance"])
@pytest.mark.parametrize("metric", METRICS[:2])
def test_votes_are_those_of_a_full_matrix(metric, weights):
    truth, targets = oracle.elastic_matrix(TEST, TRAIN, metric), TRAIN[:, :2]
    theirs = {"n_neighbors": 5, "weights": weights, "metric": "precomputed"}
    ours, square = theirs | {"metric": metric}, np.zeros((60, 60))
    expected = neighbors.KNeighborsClassifier(**theirs).fit(square, LABELS).predict_proba(truth)
    np.testing.assert_allclose(KNeighborsClassifier(**ours).fit(TRAIN, LABELS).predict_proba(TEST), expected)
    expected = neighbors.KNeighborsRegressor(**theirs).fit(square, targets).predict(truth)
    np.testing.assert_allclose(KNeighborsRegressor(**ours).fit(TRAIN, targets).predict(TEST), expected)


@pytest.mark.parametrize("metric", METRICS)
def test_ties_go_to_the_earlier_series(metric, many_lists, every_stage):
    train = TRAIN[np.random.default_rng(0).integers(8, size=400)]
    model = KNeighborsTransformer(3, metric=metric).fit(train)
    truth = oracle.elastic_matrix(TEST, train, metric).round(9)
    np.testing.assert_array_equal(model.kneighbors(TEST)[1], np.argsort(truth, kind="stable")[:, :3])
    truth = oracle.elastic_matrix(train, train, metric).round(9) + np.diag(np.full(400, np.inf))
    np.testing.assert_array_equal(model.kneighbors()[1], np.argsort(truth, kind="stable")[:, :3])


def test_channels_and_unequal_lengths():
    channels = [np.array([x, x[::-1]])[:, : 12 + number % 8] for number, x in enumerate(SERIES)]
    nearest = oracle.elastic_matrix(channels[60:], channels[:60], DTW(3)).argmin(axis=1)
    model = KNeighborsClassifier(metric=DTW(3)).fit(channels[:60], LABELS)
    assert model.predict(channels[60:]).tolist() == LABELS[nearest].tolist()
    assert model.predict(channels[61:62]).tolist() == [LABELS[nearest[1]]]
    with pytest.raises(gpusim.InputError, match="differ in length"):
        KNeighborsClassifier().fit(channels[:60], LABELS)


def test_searches_and_pipelines():
    labels = TRAIN[:, -1] > TRAIN[:, 0]
    grid = {"metric": [DTW(0), DTW(3)], "n_neighbors": [1, 3]}
    assert model_selection.GridSearchCV(KNeighborsClassifier(), grid, cv=3).fit(TRAIN, labels).best_score_ > 0.8
    steps = KNeighborsTransformer(8, metric="dtw"), manifold.Isomap(n_neighbors=8, metric="precomputed")
    assert pipeline.make_pipeline(*steps).fit_transform(TRAIN).shape == (60, 2)


def test_a_model_keeps_its_own_copy():
    model = KNeighborsClassifier().fit(train := TRAIN.copy(), LABELS)
    train[:] = 0
    assert model.predict(TRAIN).tolist() == LABELS.tolist()


@pytest.mark.parametrize(
    ("name", "metric", "error"),
    [("GunPoint", "euclidean", 0.0867), ("ECG200", "dtw", 0.23), ("Trace", DTW("3%"), 0.01)],
)
def test_published_errors(data, name, metric, error):
    train, test = (gpusim.read(data.FOLDER / f"archives/{name}_{part}.tsv") for part in ("TRAIN", "TEST"))
    model = KNeighborsClassifier(metric=metric, normalize=False).fit(train, train.labels)
    assert 1 - model.score(test, test.labels) == pytest.approx(error, abs=1e-4)


def test_channels_last_are_refused():
    with pytest.raises(gpusim.InputError, match="time must run along the last axis"):
        KNeighborsClassifier().fit(TRAIN[:, :, None], LABELS)
