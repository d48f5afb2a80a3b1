"""Annotations: their builders, and the findings that they guide."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import gpusim
from gpusim import annotate
from tests import oracle, profile_oracle, signals

X, M = signals.make("walk", 300), 20


def both_routes(find, x, m, k, annotation, **options):
    table = find(x, m, k, annotation=annotation, **options)
    assert table.equals(getattr(gpusim.matrix_profile(x, m, **options), find.__name__)(k, annotation))
    return table


@pytest.mark.parametrize("normalize", [True, False])
@pytest.mark.parametrize("kind", ["walk", "gaps", "dropouts"])
def test_guided_findings_agree_with_the_oracle(device, kind, normalize):
    x, random = signals.make(kind, 500), np.random.default_rng(1)
    annotation = np.repeat(random.choice([0, 0.3, 0.9, 1], 50), 10)[: len(x) - M + 1]
    truth = profile_oracle.matrix(x, M, normalize=normalize, allowed=annotation > 0, include_flat=False)
    nearest = truth.min(axis=1)

    motifs = both_routes(gpusim.motifs, x, M, 3, annotation, normalize=normalize, device=device)
    corrected = nearest + (1 - annotation) * nearest[np.isfinite(nearest)].max()
    assert corrected[motifs.start[0]] == pytest.approx(corrected.min())
    assert (np.diff(corrected[motifs.start]) >= 0).all()
    discords = both_routes(gpusim.discords, x, M, 5, annotation, normalize=normalize, device=device)
    assert discords.start.tolist() == profile_oracle.discords(nearest, M, 5, annotation)
    for table in motifs, discords:
        np.testing.assert_allclose(table.distance, nearest[table.start])
        np.testing.assert_allclose(table.distance, truth[table.start, table.neighbor])
    assert annotation[motifs.occurrences.sum()].all()


def test_a_window_whose_neighbour_is_ruled_out_searches_again(device):
    x, shape = signals.make("noise", 600), signals.make("noise", 40, seed=1)
    x[50:90], x[250:290], x[450:490] = shape, shape, shape + 0.1 * signals.make("noise", 40, seed=2)
    top = both_routes(gpusim.motifs, x, 40, 1, annotate.avoid(x, 40, (260, 261)), device=device).iloc[0]
    assert top.occurrences == [50, 450]


def test_with_everything_ruled_out_there_is_nothing():
    for find in gpusim.motifs, gpusim.discords:
        assert both_routes(find, X, M, 3, np.zeros(281)).empty


@pytest.mark.parametrize(
    ("annotation", "message"),
    [
        (np.ones(300), "has 300 values, but needs one for each window: 281"),
        (np.full(281, 1.5), "from 0 to 1, but has 1.5 at window 0"),
        (np.r_[np.ones(280), np.nan], "has nan at window 280"),
        (np.full(281, -0.1), "from 0 to 1"),
        (np.ones((2, 281)), "one dimension"),
    ],
)
def test_a_wrong_annotation(annotation, message):
    with pytest.raises(gpusim.InputError, match=message):
        gpusim.discords(X, M, annotation=annotation)
    with pytest.raises(gpusim.InputError, match=message):
        gpusim.matrix_profile(X, M).motifs(annotation=annotation)


def test_motion():
    companion = signals.make("noise", 300) * np.linspace(0.5, 2, 300) + 1e12
    companion[100] = np.nan
    variances = sliding_window_view(companion - 1e12, M).var(axis=1, ddof=1)
    np.testing.assert_array_equal(annotate.motion(companion, M, 1.5), variances < 1.5)
    np.testing.assert_array_equal(annotate.motion([companion, companion], M, 3), variances < 1.5)
    np.testing.assert_array_equal(annotate.motion(companion, M), variances**0.5 <= np.nanmean(variances**0.5))
    assert annotate.motion(np.zeros(300), M).all()


def test_clipping():
    low, high = np.quantile(X, [0.1, 0.8])
    x = X.clip(low, high)
    counts = sliding_window_view((x == low) | (x == high), M).sum(axis=1)
    for annotation in annotate.clipping(x, M), annotate.clipping(X, M, low, high):
        np.testing.assert_allclose(annotation, 1 - (counts - counts.min()) / counts.max())
    assert (annotate.clipping(np.r_[X, np.nan, np.inf], M) == 1).all()  # a lone peak is not clipping


@pytest.mark.parametrize("normalize", [True, False])
@pytest.mark.parametrize("kind", ["walk", "gaps", "dropouts", "spikes", "offset"])
def test_complexity(kind, normalize):
    x = signals.make(kind, 300)
    sizes = np.nan_to_num(np.linalg.norm(np.diff(oracle.windows(x, M, normalize)), axis=1))
    np.testing.assert_allclose(annotate.complexity(x, M, normalize=normalize), sizes / sizes.max())


@pytest.mark.parametrize("normalize", [True, False])
def test_stop_pattern(device, normalize):
    x, pattern = signals.make("noise", 300), 5 * signals.make("noise", 30, seed=1)
    x[100:130] = x[220:250] = pattern
    for radius in None, 0:
        annotation = annotate.stop_pattern(x, M, pattern, radius, normalize=normalize, device=device)
        assert np.flatnonzero(annotation == 0).tolist() == [*range(81, 130), *range(201, 250)]


def test_ranges():
    np.testing.assert_array_equal(annotate.avoid(X, np.uint8(M), (0, 5)), annotate.avoid(X, M, (0, 5)))
    assert np.flatnonzero(annotate.avoid(X, M, [(0, 5), (100, 9999)])).tolist() == list(range(5, 81))
    assert np.flatnonzero(annotate.prefer(X, M, (40, 70), elsewhere=0)).tolist() == list(range(40, 51))
    assert set(annotate.prefer(X, M, np.array([[40, 70]]))) == {0.5, 1}
    assert np.flatnonzero(annotate.prefer(X, M, (40, 55), elsewhere=0)).tolist() == list(range(35, 41))
    assert annotate.avoid(X, M, []).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: annotate.avoid(X, M, [(9, 3)]), "0 <= start < stop"),
        (lambda: annotate.avoid(X, M, [(1.5, 3)]), "in samples"),
        (lambda: annotate.avoid(X, M, [(300, 400)]), "after the end"),
        (lambda: annotate.prefer(X, M, (0, 50), elsewhere=2), "from 0 to 1"),
        (lambda: annotate.clipping(X, M, 5, 1), "below high"),
        (lambda: gpusim.motifs(X, M, annotation=annotate.clipping), "only the window length"),
        (lambda: annotate.motion(X, M, -1), "limit must be"),
        (lambda: annotate.motion(X[:9], M), "longer than companion"),
        (lambda: annotate.stop_pattern(X, M, [1, np.nan, 3]), "missing value"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(gpusim.InputError, match=message):
        call()
