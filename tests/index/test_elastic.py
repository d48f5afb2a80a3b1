import io
import pickle

import numpy as np
import pandas as pd
import pytest
from filelock import FileLock

import gpusim
from gpusim import DTW, LCSS
from gpusim.index import index as index_module
from gpusim.runtime.devices import choose_backend
from tests import oracle, signals
from tests.emulator.cupy_like import RawKernel

pytestmark = pytest.mark.filterwarnings("ignore:.*never be neighbours")


def check(index, queries, archive, k, metric, **options):
    """Both kinds of search. `archive` has a series for each id that was ever given out."""
    truth = oracle.elastic_matrix(archive if queries is None else queries, archive, metric, index.normalize)
    if queries is None:
        np.fill_diagonal(truth, np.inf)
        truth = truth[index.ids]
    truth[:, np.setdiff1d(np.arange(len(archive)), index.ids)] = np.inf
    oracle.check_neighbors(*index.search(queries, k, metric, **options), truth, atol=1e-12 * index.normalize)
    radius = np.sort(truth, axis=None)[3 * len(truth)]
    for row, distances, ids in zip(truth, *index.range_search(queries, radius, metric, **options), strict=True):
        assert np.count_nonzero(row <= radius) <= len(ids) <= np.count_nonzero(row <= radius * (1 + 1e-11) + 1e-11)
        oracle.check_neighbors(distances[None], ids[None], row[None], atol=1e-12 * index.normalize)


@pytest.mark.parametrize("normalize", [True, False])
@pytest.mark.parametrize("metric", [DTW(4), LCSS(0.5, 2)])
@pytest.mark.parametrize("kind", signals.ARCHIVES)
def test_hostile_archives(device, every_stage, kind, metric, normalize):
    series = signals.archive(kind, 200, 66)
    check(gpusim.Index(series[3:], normalize, device=device), series[:5], series[3:], 3, metric)


@pytest.mark.parametrize("seed", range(24))
def test_any_lengths_bands_and_channels(device, every_stage, seed):
    random = np.random.default_rng(seed)
    band, channels = [0, 5, "20%", None][seed % 4], 1 + seed // 4 % 2
    metric, lengths = DTW(band) if seed % 3 else LCSS(0.6, band), [(2, 20), (64, 70), (67, 68)][seed // 8]
    archive, queries = (
        signals.ragged(random, 140, channels, lengths),
        signals.ragged(random, 3, channels, (lengths[0], lengths[1] + 9)),
    )
    check(gpusim.Index(archive, bool(seed % 5), device=device), queries, archive, 2, metric)


@pytest.mark.parametrize("saved", [False, True])
@pytest.mark.parametrize("lengths", [(9, 14), (12, 13)])
def test_changes_and_a_search_of_itself(device, every_stage, tmp_path, lengths, saved):
    series = [x[0] for x in signals.ragged(np.random.default_rng(0), 60, 1, lengths)]
    series[5][3], series[40] = np.nan, series[40].round().astype(np.int16)
    index = gpusim.Index(series[:30], path=tmp_path / "index" if saved else None, names=list(map(str, range(30))))
    index.add(series[30])
    index.remove(range(10, 28))
    assert index.add(iter([series[31:40], series[40], series[41:]])).tolist() == list(range(31, 60))
    index.remove([0, 50])
    index = pickle.loads(pickle.dumps(index))
    index.verify()
    assert (index.shape, index.gaps, index.names(29)) == ((40, 12 if lengths[0] == 12 else None), 1, "29")
    for number, values in zip(index.ids, index.series(index.ids), strict=True):
        np.testing.assert_array_equal(values, series[number])
    check(index, None, series, 45, DTW(2), device=device)
    check(index, None, series, 2, LCSS(0.5), device=device)


@pytest.mark.parametrize("metric", [DTW("10%"), DTW(), LCSS(0.3, 5)])
@pytest.mark.parametrize("kind", ["walks", "overlapping", "noise", "copies"])
def test_a_large_archive_agrees_with_every_pair(real_device, kind, metric):
    queries, archive = np.split(signals.archive(kind, 12_020, 100), [20])
    found = gpusim.Index(archive, device=real_device).search(queries, 5, metric)
    oracle.check_neighbors(*found, gpusim.pairwise(queries, archive, metric, device="cpu"))


def test_a_tight_budget_gives_the_same_neighbours(tmp_path):
    queries, archive = np.split(signals.archive("walks", 20_030, 64).astype(np.float32), [30])
    index = gpusim.Index(archive, path=tmp_path)
    with gpusim.settings(memory="4MB"):
        found = index.search(queries, 3, DTW(4))
    np.testing.assert_array_equal(found, index.search(queries, 3, DTW(4)))


def test_series_on_a_gpu(cuda_device, every_stage, monkeypatch):
    monkeypatch.setattr(RawKernel, "checked", True)
    series = signals.archive("walks", 130, 70)
    with (backend := choose_backend(cuda_device)).stream():
        placed = backend.upload(series)
    index = gpusim.Index(placed)
    truth = oracle.elastic_matrix(series[:2], series, DTW(5))
    oracle.check_neighbors(*index.search(placed[:2], 3, DTW(5)), truth)


def explained(index, *arguments):
    index.explain(*arguments, file=(text := io.StringIO()))
    return text.getvalue()


def test_the_cascade_follows_the_data_and_the_band():
    queries, archive = np.split(signals.archive("walks", 10_020, 256), [20])
    index = gpusim.Index(archive, device="cpu")
    assert "for DTW" not in explained(index)
    narrow, wide = (explained(index, queries, 5, DTW(band)) for band in (12, None))
    assert "32 PAA features of 8 samples" in narrow and "warped ranges" in wide
    assert narrow.index("PAA envelope") < narrow.index("LB_Improved") < narrow.index("DTW in float32")
    for text in narrow, wide:
        *stages, refined = (
            line[26:].replace(",", "").split() for line in text[text.index("  PAA env") :].split("\n")[:-3]
        )
        assert sum(int(stage[1]) for stage in stages) + int(refined[0]) == int(stages[0][0]) == 200_000
        assert int(refined[0]) < 2000
    noise = signals.archive("noise", 3000, 256)
    assert "warped" not in explained(gpusim.Index(noise), -noise[:20], 5, DTW(25))


def test_paa_features_are_saved_when_nobody_is_writing(tmp_path, monkeypatch):
    monkeypatch.setattr(index_module, "_WORTH_SAVING", 0)
    series = signals.archive("levels", 100, 40)
    index, stale = gpusim.Index(series, False, tmp_path), gpusim.Index.open(tmp_path)
    with FileLock(tmp_path / "gpusim.lock"):
        check(gpusim.Index.open(tmp_path), series[:2], series, 2, DTW(3))
    index.remove(0)
    check(stale, series[:2], series, 2, DTW(3))
    assert len(stale) == 100 and not list(tmp_path.glob("*.paa.npy"))

    check(index, series[:2], series, 2, DTW(3))
    gpusim.Index.open(tmp_path).remove(1)
    index = gpusim.Index.open(tmp_path)
    assert "for DTW" in explained(index)
    check(index, series[:2], series, 2, DTW(3))
    (file,) = tmp_path.glob("*.paa.npy")
    file.write_bytes(file.read_bytes()[:-1] + b"?")
    with pytest.raises(gpusim.StoreError, match=r"paa\.npy is damaged"):
        gpusim.Index.open(tmp_path)


def test_a_damaged_series_is_never_searched(tmp_path):
    series = signals.ragged(np.random.default_rng(0), 20, 1, (9, 30))
    gpusim.Index(series, path=tmp_path)
    (file,) = tmp_path.glob("*.values.npy")
    file.write_bytes(file.read_bytes()[:-1] + b"\1")
    with pytest.raises(gpusim.StoreError, match="fails its checksum"):
        gpusim.Index.open(tmp_path).search(series[0], 1, DTW())


def test_a_table_is_one_series_where_series_have_channels():
    series = signals.archive("walks", 12, 20).reshape(4, 3, 20)
    tables = [pd.DataFrame(x.T) for x in series]
    index = gpusim.Index(tables[:3])
    index.add(tables[3])
    np.testing.assert_array_equal(index.series(index.ids), series)
    assert index.search(tables[3], 1, DTW())[1].tolist() == [3]


def test_one_long_series_costs_only_itself():
    series = [x[0] for x in signals.ragged(np.random.default_rng(0), 200, 1, (40, 60))]
    index = gpusim.Index(iter([*series, signals.make("walk", 100_000)]), any_length=True)
    with gpusim.settings(memory="150MB"):
        assert index.search(series[7], 1, DTW(3))[1].tolist() == [7]
    index.remove(200)
    with gpusim.settings(memory="10MB"):
        assert index.search(series[7], 1, DTW(3))[1].tolist() == [7]


def test_only_files_are_padded(tmp_path):
    series = signals.archive("walks", 4, 9)
    series[0, 6:] = series[1, 3] = series[2] = np.nan
    np.save(tmp_path / "padded.npy", series)
    index = gpusim.Index(tmp_path / "padded.npy", any_length=True)
    assert (index.gaps, len(index.series(0))) == (2, 6)
    assert gpusim.Index(series, any_length=True).gaps == 3
    with pytest.warns(UserWarning, match="any_length=True"):
        gpusim.Index(tmp_path / "padded.npy")


@pytest.mark.parametrize(("name", "error"), [("Trace", 0.01), ("ECG5000", 0.0749)])
def test_published_ucr_errors(real_device, data, name, error):
    (known_labels, known), (labels, series) = data.ucr(name, "TRAIN"), data.ucr(name, "TEST")
    nearest = gpusim.Index(known, False, device=real_device).search(series, 1, DTW("3%" if name == "Trace" else "1%"))[
        1
    ]
    assert round(np.mean(known_labels[nearest[:, 0]] != labels), 4) == error


def test_nothing_to_search_or_to_search_for():
    assert gpusim.Index([], any_length=True).search([1, 2, 3], 2, DTW())[1].tolist() == [-1, -1]
    index = gpusim.Index([[1, 2], [1, 2, 3]])
    assert index.search([], 2, DTW())[1].shape == (0, 2) and index.range_search([], 1, DTW()) == ([], [])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda index: index.search([1, 2]), "search it with the metric DTW or LCSS"),
        (lambda index: index.search([1, 2], 1, DTW(), approximate=True), "always exact"),
        (lambda index: index.search(np.ones((1, 2, 3)), 1, DTW()), r"must be \(length,\)"),
        (lambda index: index.search([[1, 2], [1, 2, 1e300]], 1, DTW()), "query 1 holds a value over"),
        (lambda index: index.add([[1, 1e300]]), "series 2 holds a value over"),
        (lambda index: index.add(np.ones((9, 1))), "have length 1; time must"),
        (lambda index: gpusim.Index([[1, 2]]).search(np.ones((2, 1)), 1, DTW()), "have length 1; time must"),
        (lambda index: gpusim.Index([[1, 2]], features="pca", any_length=True), "has no features"),
        (lambda index: index.add([[1, 2], []]), "series 1 of series has shape"),
        (lambda index: gpusim.Index([np.ones((2, 5)), np.ones((3, 5))]), "only their lengths may differ"),
        (lambda index: gpusim.Index([[1, 2]]).add([1, 2, 3]), "any_length=True"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(gpusim.InputError, match=message):
        call(gpusim.Index([[1, 2], [1, 2, 3]]))
