"""Every representation, through the one interface."""

import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

import gpusim
from gpusim import representations as rep
from gpusim.estimators import KNeighborsClassifier
from gpusim.features import batch

BOUNDED = [
    rep.DFT(), rep.DCT(), rep.Chebyshev(), rep.Wavelet(), rep.Wavelet(wavelet="db4"), rep.Wavelet(wavelet="coif2"),
    rep.PCA(), rep.StreamingPCA(), rep.BestCoefficients(), rep.BestCoefficients(basis="sym5"), rep.PAA(), rep.SAX(),
    rep.SAX(quantiles="data", normalize=False), rep.APCA(), rep.APCA(levels=2), rep.PLA(), rep.PLA(adaptive=False),
    rep.BoundingBoxes(), rep.BoundingBoxes(band=3), rep.BoundingBoxes(band=None), rep.DFT(normalize=True),
]  # fmt: skip
ALL = [*BOUNDED, rep.ImportantPoints(), rep.SingularSpectrum()]


def sized(given, size):
    return clone(given).set_params(size=size)


def walks(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape).cumsum(axis=-1)


def awkward(random, shape):
    """Walks, noise, steps, spikes and flats, with near copies, at some level and scale."""
    noise = random.standard_normal(shape)
    kinds = [noise.cumsum(axis=-1), noise, np.round(noise.cumsum(axis=-1) / 3), noise * (noise > 1.8) * 1e3, 0 * noise]
    series = np.array([kinds[random.integers(5)][n] for n in range(shape[0])])
    series[1], series[2] = series[0], series[3] + 1e-7 * noise[2]
    return (series + random.choice([0, 1e4])) * random.choice([1, 1e-9, 1e20])


@pytest.mark.parametrize("given", BOUNDED, ids=repr)
def test_a_bound_never_exceeds_the_distance(given):
    random, metric = np.random.default_rng(1), gpusim.DTW(getattr(given, "band", 0))
    for _ in range(25):
        length = int(random.choice([2, 3, 7, 16, 33, 100, 257]))
        series = awkward(random, (12, *[3] * (random.random() < 0.3), length))
        own = sized(given, int(random.integers(2, length + 1))).fit(series)
        bounds = own.lower_bound(series, own.transform(series))
        norm = np.sqrt(series[0].size) * (1 if own.normalize else abs(series).max())
        assert (bounds <= gpusim.pairwise(series, None, metric, normalize=own.normalize) + 1e-11 * norm).all()


@pytest.mark.parametrize(
    "given", [one for one in BOUNDED if not isinstance(one, rep.SAX | rep.BoundingBoxes)], ids=repr
)
def test_keeping_everything_gives_the_series_and_their_distances(given):
    for length in (32, 45) if "Wavelet" not in repr(given) and "sym5" not in repr(given) else (32,):
        series, own = walks(50, length), sized(given, length).set_params(normalize=False)
        if getattr(own, "levels", None):
            own.levels = length
        codes = own.fit_transform(series)
        np.testing.assert_allclose(own.reconstruct(codes), series, atol=1e-9)
        np.testing.assert_allclose(own.lower_bound(series, codes), gpusim.pairwise(series, normalize=False), 1e-9, 1e-8)


@pytest.mark.parametrize("given", ALL, ids=repr)
def test_batches_gaps_flats_and_types(given, monkeypatch):
    series = np.round(100 * walks(30, 2, 51))
    series[3] = 7
    own = pickle.loads(pickle.dumps(sized(given, 5).fit(series)))
    codes, before = own.transform(series), series.copy()
    assert np.isfinite(codes).all() and own.reconstruct(codes).shape == series.shape and (series == before).all()
    np.testing.assert_array_equal(own.transform(np.asfortranarray(series.astype(">i2"))), codes)
    monkeypatch.setattr(batch, "_TILE_BYTES", 1)
    np.testing.assert_allclose(own.transform(series), codes, atol=1e-9)

    series[4, 1, 9] = np.inf
    gappy, whole = own.transform(series), np.arange(30) != 4
    assert np.isnan(own.reconstruct(gappy)[4]).all() and np.isnan(own.coordinates(gappy)[4]).all()
    energy = own.retained_energy(series)
    assert np.isnan(energy[4]) and (energy[whole] <= 1).all() and np.median(energy[whole]) > 0.5
    if own.has_bound:
        assert (np.isinf(own.lower_bound(series, gappy)) == ~np.outer(whole, whole)).all()
    else:
        with pytest.raises(gpusim.InputError, match="no lower bound"):
            own.lower_bound(series, codes)


@pytest.mark.parametrize("given", ALL, ids=repr)
def test_one_series_and_refusals(given):
    x, own = walks(40), sized(given, 4)
    code = own.fit_transform(x)
    assert code.ndim == 1 and own.reconstruct(code).shape == (40,) and np.ndim(own.retained_energy(x)) == 0
    for call, message in [
        (lambda: own.transform(x[1:]), "length 40"),
        (lambda: own.reconstruct(code[1:]), "not from this"),
        (lambda: sized(given, 99).fit(x), "at most"),
        (lambda: sized(given, 0).fit(x), "at least"),
        (lambda: own.fit([x, x[1:]]), "differ in length"),
        (lambda: clone(own).set_params(normalize=False).fit_transform(x * 1e200), "too large"),
    ]:
        with pytest.raises(gpusim.InputError, match=message):
            call()


def test_paa_and_sax_agree_with_tslearn():
    from tslearn import piecewise

    np.testing.assert_array_equal(rep.PAA(4).fit_transform(range(1, 9)), [1.5, 3.5, 5.5, 7.5])
    np.testing.assert_array_equal(rep.PAA(3).fit_transform(range(1, 9)), [1.5, 4, 7])
    series = walks(40, 96)
    series = (series - series.mean(axis=1, keepdims=True)) / series.std(axis=1, keepdims=True)
    for ours, theirs in [
        (rep.PAA(12), piecewise.PiecewiseAggregateApproximation(12)),
        (rep.SAX(12, 7), piecewise.SymbolicAggregateApproximation(12, 7)),
    ]:
        codes, expected = ours.fit_transform(series), theirs.fit_transform(series)
        np.testing.assert_allclose(codes, expected[..., 0])
        np.testing.assert_allclose(ours.reconstruct(codes), theirs.inverse_transform(expected)[..., 0])


def test_sax_words_and_data_quantiles():
    sax = rep.SAX(4, 4)
    assert sax.words(sax.fit_transform([range(8), [np.nan] * 8])).tolist() == ["abcd", "????"]
    skewed = rep.SAX(8, 4, "data", normalize=False).fit_transform(np.exp(walks(200, 16)))
    assert np.bincount(skewed.ravel()).tolist() == [400] * 4


@pytest.mark.parametrize("given", [rep.DFT(200), rep.DCT(200), rep.Wavelet(200, "db2", 3)], ids=repr)
def test_the_whole_transform_and_the_product_agree(given):
    series = walks(5, 301)
    np.testing.assert_allclose(given.fit_transform(series)[:, :9], sized(given, 9).fit_transform(series), atol=1e-9)
    assert given.basis_ is None and (given.retained_energy(series) > 0.98).all()


def test_best_coefficients_are_tighter_than_the_first_on_periodic_data():
    random = np.random.default_rng(0)
    series = np.sin(np.arange(256) * random.uniform(0.3, 1, (60, 1))) + 0.2 * random.standard_normal((60, 256))
    table = rep.compare(series, 17, {"first": rep.DFT(), "best": rep.BestCoefficients()})
    assert table["representation"].tolist() == ["best", "first"] and table["size"].tolist() == [8, 17]
    assert table["tightness"][0] > 0.8 > 0.4 > table["tightness"][1]


def test_comparing_at_equal_storage():
    table = rep.compare(walks(80, 64), [1, 12])
    sizes = table[table["storage"] == 12].set_index("representation")["size"]
    assert sizes[["PAA", "APCA", "PLA", "best Haar", "SAX"]].tolist() == [12, 6, 4, 5, 48] and len(sizes) == 14
    assert table["tightness"].dropna().between(0, 1).all() and "APCA" not in set(
        table.query("storage == 1").representation
    )
    assert len(gpusim.plot.tightness(table).axes) == 2
    with pytest.raises(gpusim.InputError, match="at least 4 series"):
        rep.compare(walks(64))


def test_apca_is_no_worse_than_paa_and_finds_steps():
    random = np.random.default_rng(2)
    for _ in range(30):
        series = awkward(random, (12, length := int(random.integers(5, 90))))
        size = int(random.integers(1, length))
        ours, plain = (
            np.square(one.reconstruct(one.fit_transform(series)) - series).sum(axis=1)
            for one in (rep.APCA(size), rep.PAA(size))
        )
        assert (ours <= plain * (1 + 1e-9) + 1e-24 * np.square(series).sum(axis=1)).all()
    steps = np.repeat([0, 5, 0.2, 5.2, 9], [3, 11, 3, 11, 1])
    np.testing.assert_allclose(rep.APCA(5).fit_transform(steps), [0, 5, 0.2, 5.2, 9, 3, 14, 17, 28, 29])
    np.testing.assert_allclose(rep.APCA(5, levels=3).fit_transform(steps)[:5], [0.1, 5.1, 0.1, 5.1, 9])


def test_lines_and_points_find_corners():
    x = np.interp(np.arange(61), [0, 13, 40, 60], [0, 9, -4, 3])
    lines = rep.PLA(3).fit(x)
    np.testing.assert_allclose(lines.reconstruct(lines.transform(x)), x, atol=1e-9)
    np.testing.assert_allclose(rep.ImportantPoints(4).fit_transform(x), [0, 9, -4, 3, 0, 13, 40, 60])
    y, kept = walks(200), [0, 199]
    for _ in range(20):
        kept = sorted([*kept, abs(y - np.interp(np.arange(200), kept, y[kept])).argmax()])
    assert rep.ImportantPoints(22).fit_transform(y)[22:].tolist() == kept


def test_boxes_hold_the_trajectory():
    series = walks(5, 3, 70)
    lows, highs, ends = np.split(rep.BoundingBoxes(6).fit_transform(series), 3, axis=-1)
    box = (np.arange(70)[:, None] >= ends[:, :, None]).sum(axis=-1)
    assert (ends == ends[:, :1]).all()
    assert (np.take_along_axis(lows, box, -1) <= series).all() and (series <= np.take_along_axis(highs, box, -1)).all()


def test_a_sinusoid_needs_two_components():
    x = np.sin(np.arange(300) / 3.3)
    one, two = (rep.SingularSpectrum(size).fit(x) for size in (1, 2))
    assert one.retained_energy(x) < 0.8 and two.retained_energy(x) == pytest.approx(1, abs=1e-12)
    whole = rep.SingularSpectrum(9, 9)
    np.testing.assert_allclose(whole.components(whole.fit_transform(y := walks(2, 50))).sum(axis=1), y, atol=1e-9)


@pytest.mark.parametrize("length", [40, 1100])
def test_pca_has_the_leading_singular_vectors(length):
    series = walks(100, length)
    np.testing.assert_allclose(
        abs(rep.PCA(3).fit(series).basis_ @ np.linalg.svd(series, False).Vh[:3].T), np.eye(3), atol=1e-6
    )


def test_the_streaming_subspace_converges_and_follows_a_change():
    random = np.random.default_rng(0)
    first, second = (
        random.normal(0, [5, 3, 2], (4000, 3)) @ random.standard_normal((3, 30)) + random.standard_normal((4000, 30))
        for _ in "ab"
    )

    def miss(own, series):
        return 1 - np.linalg.svd(own.basis_ @ rep.PCA(3).fit(series).basis_.T, compute_uv=False).min()

    stream = rep.StreamingPCA(3).partial_fit(first[:49]).partial_fit(first[49])
    early = miss(stream, first)
    assert miss(stream.partial_fit(first[50:]), first) < min(1e-3, early / 10)
    np.testing.assert_array_equal(stream.basis_, rep.StreamingPCA(3).fit(first).basis_)
    assert miss(rep.StreamingPCA(3, 0.99).fit(first).partial_fit(second), second) < 0.01


def test_in_a_pipeline():
    series = walks(40, 64)
    model = make_pipeline(rep.PAA(8), KNeighborsClassifier()).fit(series, labels := np.arange(40) % 3)
    assert clone(model).fit(series, labels).score(series, labels) == 1
