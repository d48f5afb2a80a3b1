import numpy as np
import pandas as pd
import pytest

import gpusim
from gpusim import DTW, LCSS, Euclidean
from gpusim.analysis.tiling import Side, Tiling
from gpusim.kernels.cpu import rows
from gpusim.runtime.devices import choose_backend
from gpusim.series.band import band_at
from tests import oracle, signals
from tests.emulator.cupy_like import RawKernel

TABLE = pd.DataFrame({"a": [1, 2, 4], "b": [3, 1, 1]})


@pytest.mark.parametrize("seed", range(48))
def test_any_lengths_bands_and_channels(device, seed):
    random = np.random.default_rng(seed)
    band, channels = [0, 1, 3, 17, "20%", None][seed % 6], [1, 3][seed // 6 % 2]
    metric, lengths = [DTW(band), LCSS(0.5, band)][seed // 12 % 2], [(1, 50), (37, 38)][seed // 24]
    X, Y, normalize = (
        signals.ragged(random, 3, channels, lengths),
        signals.ragged(random, 35, channels, lengths),
        random.random() < 0.5,
    )
    found = gpusim.pairwise(X, Y, metric, normalize=normalize, device=device)
    assert found.dtype == np.float64
    np.testing.assert_allclose(found, oracle.elastic_matrix(X, Y, metric, normalize), rtol=1e-12, atol=1e-12)
    np.testing.assert_array_equal(gpusim.pairwise(Y, X, metric, normalize=normalize, device=device), found.T)


@pytest.mark.parametrize("normalize", [True, False])
@pytest.mark.parametrize("metric", [Euclidean(), DTW(4)])
@pytest.mark.parametrize("kind", [kind for kind in signals.ARCHIVES if kind != "tiny and huge"])
def test_hostile_series(device, kind, metric, normalize):
    X = signals.archive(kind, 9, 21)
    found = gpusim.pairwise(X, None, metric, normalize=normalize, device=device)
    np.testing.assert_allclose(
        found, oracle.elastic_matrix(X, X, metric, normalize), rtol=1e-11, atol=1e-12 * normalize
    )


@pytest.mark.parametrize("normalize", [True, False])
@pytest.mark.parametrize("metric", [Euclidean(), DTW(4), LCSS(0.5)])
@pytest.mark.parametrize("sizes", [1, 1e-35, 1e30, np.logspace(-30, 30, 7)[:, None]])
def test_float32_in_and_out(device, metric, sizes, normalize):
    X = (signals.archive("walks", 7, 30) * sizes).astype(np.float32)
    found = gpusim.pairwise(X, None, metric, normalize=normalize, device=device)
    assert found.dtype == np.float32
    np.testing.assert_allclose(found, oracle.elastic_matrix(X, X, metric, normalize), rtol=1e-5, atol=1e-5 * normalize)


@pytest.mark.parametrize("metric", [Euclidean(), DTW(1)])
@pytest.mark.parametrize("length", [100, 300, 511, 1024, 100_000])
def test_a_long_float32_sum_keeps_the_tolerance(real_device, metric, length):
    X = np.linspace(0.1, 0.999, 40, dtype=np.float32)[:, None].repeat(length, axis=1)
    X[::-2, 0] = 4096  # after which float32 rounds every term away
    found = gpusim.pairwise(X, 0 * X[0], metric, normalize=False, device=real_device)
    np.testing.assert_allclose(found, np.linalg.norm(X.astype(float), axis=1), rtol=1e-5)


def test_float32_never_flips_a_match(device):
    x, y = np.float32([1, 1]), np.float32([-1e-9, 0])
    assert gpusim.pairwise(x, y, LCSS(1, 0), normalize=False, device=device) == 0.5
    assert gpusim.pairwise(x[None], y[None], LCSS(1, 0), normalize=False, device=device).tolist() == [[0.5]]


@pytest.mark.parametrize(
    ("x", "y", "metric", "distance"),
    [
        ([1, 1, 1], [0, 0, 0], DTW(), 1.73205),
        (3 * np.eye(10)[2], 3 * np.eye(10)[4], DTW(2), 0),
        (3 * np.eye(10)[2], 3 * np.eye(10)[4], DTW(1), 4.24264),
        ([0, 3, 1, 1, 1, 1], [0, 0, 3, 1], DTW(0), 3.60555),
        ([0, 0, 3, 1], [0, 3, 1, 1, 1, 1], DTW(0), 3.60555),
        ([0, 0, 0, 9, 0], [0] * 5, LCSS(0.5, 0), 0.2),
    ],
)
def test_cases_that_break_other_tools(device, x, y, metric, distance):
    assert gpusim.pairwise(x, y, metric, normalize=False, device=device) == pytest.approx(distance, abs=1e-5)


def test_a_share_is_rounded_down_exactly():
    assert [band_at(band, 100) for band in ("29%", "57%", " 2.5 %", "500%", None)] == [29, 57, 2, 100, 100]


@pytest.mark.parametrize("metric", [DTW(2), LCSS(0.4, "30%")])
def test_symmetry_and_small_tiles_change_nothing(device, monkeypatch, metric):
    X = signals.ragged(np.random.default_rng(0), 70, 1, (3, 12))
    X[5][0, 1] = np.nan
    expected = gpusim.pairwise(X, list(X), metric, device=device)
    monkeypatch.setattr(choose_backend(device), "wave_cells", 20_000)
    monkeypatch.setattr(choose_backend(device), "table_bytes", 4000, raising=False)
    np.testing.assert_array_equal(gpusim.pairwise(X, metric=metric, device=device), expected)
    assert np.isinf(expected[5]).all() and np.isinf(expected).sum() == 139


@pytest.mark.parametrize("metric", [DTW(2), LCSS(0.4)])
def test_long_tables_take_several_launches(cuda_device, monkeypatch, metric):
    monkeypatch.setattr(choose_backend(cuda_device), "thread_cells", 1)
    monkeypatch.setattr(choose_backend(cuda_device), "fewest_table_rows", 16)
    X = signals.ragged(np.random.default_rng(0), 9, 1, (3, 70))
    np.testing.assert_allclose(
        gpusim.pairwise(X, X, metric, device=cuda_device), gpusim.pairwise(X, X, metric, device="cpu")
    )


def test_no_races_or_overruns(emulated, monkeypatch):
    monkeypatch.setattr(RawKernel, "checked", True)
    X = signals.ragged(np.random.default_rng(0), 6, 2, (1, 40))
    np.testing.assert_allclose(
        gpusim.pairwise(X, metric=DTW(20), device=emulated), oracle.elastic_matrix(X, X, DTW(20)), atol=1e-12
    )


def test_tables_and_arrays_of_series():
    X = signals.ragged(np.random.default_rng(0), 4, 2, (5, 30))
    for given in [pd.DataFrame(x.T) for x in X], pd.Series(X):
        np.testing.assert_array_equal(gpusim.pairwise(given, metric=DTW()), gpusim.pairwise(X, metric=DTW()))


def test_a_polars_column_of_lists():
    X = [[1.0, 2, 4], [3.0, 1]]
    np.testing.assert_array_equal(
        gpusim.pairwise(pytest.importorskip("polars").Series(X), metric=DTW()), gpusim.pairwise(X, metric=DTW())
    )


def test_one_long_series_does_not_shrink_every_tile():
    def count(lengths):
        tiling = Tiling(side := Side(np.array(lengths), np.array(lengths)), side, 1, symmetric=True)
        return len(list(tiling.cut(choose_backend("cpu"), tiling.typical_cells(), 0)[0]))

    assert count([50] * 2000 + [5000]) < 10 * count([50] * 2000)


def test_old_memory_raises_no_warning(monkeypatch):
    signalling_nan = np.uint64(0x7FF0000000000001)
    monkeypatch.setattr(rows, "aligned_empty", lambda shape, dtype: np.full(shape, signalling_nan).view(np.float64))
    assert gpusim.pairwise(np.float32([[0, 3], [4, 0]]), normalize=False, device="cpu")[0, 1] == 5


def test_shapes():
    X = signals.archive("walks", 4, 9)
    shapes = [np.shape(gpusim.pairwise(x, y)) for x, y in [(X, X[:3]), (X[0], X), (X, X[0]), (X[0], X[1]), ([], X)]]
    assert shapes == [(4, 3), (4,), (4,), (), (0, 4)]


@pytest.mark.parametrize(
    ("name", "band", "error"),
    [
        ("GunPoint", None, 0.0933),
        ("ItalyPowerDemand", None, 0.0496),
        ("Coffee", None, 0),
        ("Trace", None, 0),
        ("Trace", "3%", 0.01),
        ("ECG200", None, 0.23),
        ("ECG5000", None, 0.0756),
        ("ECG5000", "1%", 0.0749),
    ],
)
def test_published_ucr_errors(real_device, data, name, band, error):
    (known_labels, known), (labels, series) = data.ucr(name, "TRAIN"), data.ucr(name, "TEST")
    nearest = gpusim.pairwise(series, known, DTW(band), normalize=False, device=real_device).argmin(axis=1)
    assert round(np.mean(known_labels[nearest] != labels), 4) == error


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: DTW(0.1), "such as '10%'"),
        (lambda: DTW(-1), "band must be"),
        (lambda: DTW("10"), "band must be"),
        (lambda: LCSS(np.nan), "epsilon must be"),
        (lambda: gpusim.pairwise([[1, 2]], metric="dtw"), "metric must be"),
        (lambda: gpusim.pairwise([[1, 2], [1, 2, 3]]), "length 2 and some 3"),
        (lambda: gpusim.pairwise([[1, 2], []], metric=DTW()), "series 1 of X has shape"),
        (lambda: gpusim.pairwise(np.ones((2, 3, 4)), np.ones((2, 4)), DTW()), "channel"),
        (lambda: gpusim.pairwise([[1, 2], [1, 1e300]]), "series 1 of X holds a value over"),
        (lambda: gpusim.pairwise([[1e-200, 2e-200], [1, 1e200]], normalize=False), "times"),
        (lambda: gpusim.pairwise(np.ones((3, 50, 1)), metric=DTW()), "have length 1; time must"),
        (lambda: gpusim.pairwise(np.ones((9, 1)), np.ones((7, 1)), DTW()), "have length 1; time must"),
        (lambda: gpusim.pairwise([TABLE, TABLE[["b", "a"]]]), "same order"),
        (lambda: gpusim.warping_path(TABLE, TABLE[["b", "a"]]), "same order"),
        (lambda: gpusim.find(TABLE, [TABLE, TABLE[["b", "a"]]]), "same order"),
        (lambda: gpusim.pairwise([], device="tpu"), "device must be"),
        (lambda: gpusim.pairwise(["ab", "cd"]), "holds text"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(gpusim.InputError, match=message):
        call()


def test_a_matrix_that_cannot_fit_is_refused_at_once():
    with pytest.raises(gpusim.MemoryBudgetError, match="fewer series"):
        gpusim.pairwise(np.broadcast_to(1.0, (10**7, 5)))


@pytest.mark.parametrize("normalize", [True, False])
@pytest.mark.parametrize("kind", [kind for kind in signals.ARCHIVES if kind != "tiny and huge"])
def test_one_pair_is_the_same_as_in_a_matrix(kind, normalize):
    X = signals.archive(kind, 12, 37)
    for metric in DTW(3), DTW(), LCSS(0.5, "10%"):
        alone = [gpusim.pairwise(x, y[:30], metric, normalize=normalize) for x, y in zip(X, X[::-1], strict=True)]
        np.testing.assert_array_equal(alone, gpusim.pairwise(X, X[::-1, :30], metric, normalize=normalize).diagonal())


@pytest.mark.parametrize("lengths", [(40, 41), (20, 60)])
@pytest.mark.filterwarnings("ignore")
def test_agreement_with_tslearn(lengths):
    from tslearn import metrics

    X = signals.ragged(np.random.default_rng(0), 4, 2, lengths)
    for band in 3, None:
        options = {"global_constraint": "sakoe_chiba", "sakoe_chiba_radius": band} if band else {}
        theirs = [[metrics.dtw(x.T, y.T, **options) for y in X] for x in X]
        np.testing.assert_allclose(gpusim.pairwise(X, None, DTW(band), normalize=False), theirs, atol=1e-12)
        theirs = [[1 - metrics.lcss(x[0], y[0], 0.5, **options) for y in X] for x in X]
        ours = gpusim.pairwise([x[0] for x in X], None, LCSS(0.5, band), normalize=False)
        np.testing.assert_allclose(ours, theirs, atol=1e-12)


@pytest.mark.parametrize("normalize", [True, False])
@pytest.mark.parametrize("metric", [Euclidean(), gpusim.Correlation(), gpusim.Correlation(2)])
@pytest.mark.parametrize("kind", [kind for kind in signals.ARCHIVES if kind != "tiny and huge"])
def test_a_few_plain_series_give_the_same_as_lists_of_them(kind, metric, normalize):
    for length, dtype in (2, float), (16, float), (47, np.float32):
        with np.errstate(all="ignore"):
            X = signals.archive(kind, 9, length).astype(dtype)
        found, listed = (gpusim.pairwise(one[:4], one, metric, normalize=normalize) for one in (X, list(X)))
        assert found.dtype == listed.dtype
        close = found < 1e6 if getattr(metric, "beta", None) else slice(None)  # Golay's form has a pole
        np.testing.assert_allclose(found[close], listed[close], *(1e-5, 1e-5) if dtype is np.float32 else (0, 0))


@pytest.mark.parametrize("metric", [DTW(), DTW(2), LCSS(0.5, 4)])
@pytest.mark.parametrize("normalize", [True, False])
def test_a_path_between_plain_series_is_the_same_as_between_lists(metric, normalize):
    for a, b in (1, 1), (16, 16), (15, 33), (40, 7):
        x, y = signals.make("walk", a + b)[:a], signals.make("walk", a + b)[a:]
        distance, cells = gpusim.warping_path(x, y, metric, normalize=normalize)
        listed = gpusim.warping_path(list(x), list(y), metric, normalize=normalize)
        assert (distance, cells.tolist()) == (listed[0], listed[1].tolist())
