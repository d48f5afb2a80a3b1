"""What goes into an index, and how it changes."""

import copy
import io
import pickle
import re
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import gpusim
from gpusim.index import edit, grouping, sources
from tests import oracle, signals

SERIES = np.rint(100 * signals.archive("walks", 64, 22))


@pytest.fixture(params=["in memory", "saved"])
def path(request, tmp_path):
    return tmp_path / "index" if request.param == "saved" else None


def shards(folder):
    for number, part in enumerate(np.split(SERIES, [1, 1, 40])):
        np.save(folder / f"{number}.npy", part.astype(["f4", "f8", "i2", ">f8"][number]))
    return sorted(folder.glob("*.npy"))


def one_buffer(buffer):
    for part in np.split(SERIES, 8):
        buffer[:] = part
        yield buffer


def dataset(folder):
    return h5py.File(folder / "series.h5", "w").create_dataset("series", data=SERIES)


def mapped(folder):
    np.save(folder / "all.npy", SERIES)
    return np.load(folder / "all.npy", mmap_mode="r")


FORMS = {
    "fortran": lambda folder: np.asfortranarray(SERIES),
    "strided": lambda folder: np.repeat(SERIES, 2, axis=1)[:, ::2],
    "big-endian": lambda folder: SERIES.astype(">f4"),
    "int16": lambda folder: SERIES.astype(np.int16),
    "int64": lambda folder: SERIES.astype(np.int64),
    "read-only": lambda folder: np.broadcast_to(SERIES, SERIES.shape),
    "unaligned": lambda folder: np.frombuffer(b"." + SERIES.tobytes(), offset=1).reshape(SERIES.shape),
    "lists": lambda folder: SERIES.tolist(),
    "pandas": lambda folder: pd.DataFrame(SERIES).convert_dtypes(),
    "polars": lambda folder: pytest.importorskip("polars").DataFrame(SERIES),
    "hdf5": dataset,
    "memmap": mapped,
}
STREAMS = {
    "shards": shards,
    "memmaps": lambda folder: [np.load(path, mmap_mode="r") for path in shards(folder)],
    "one buffer": lambda folder: one_buffer(np.empty((8, 22))),
    "single rows": lambda folder: iter([SERIES[:1], *SERIES[1:]]),
}


@pytest.mark.parametrize("form", FORMS | STREAMS)
def test_every_form_of_input_gives_the_same(path, tmp_path, form):
    archive = (FORMS | STREAMS)[form](tmp_path)
    index = gpusim.Index(archive, path=path)
    found = index.search(archive if form in FORMS else SERIES, 3)
    np.testing.assert_array_equal(found, gpusim.Index(SERIES).search(SERIES, 3))
    np.testing.assert_array_equal(index.series(index.ids), SERIES)


def test_the_callers_array_may_change_afterwards():
    archive = SERIES.copy()
    index = gpusim.Index(archive)
    archive[:] = 0
    oracle.check_search(index, SERIES[:3], SERIES, 3)


def test_a_large_file_is_mapped_and_a_change_to_it_is_noticed(device, tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "_WORTH_MAPPING", 0)
    index = gpusim.Index(mapped(tmp_path))
    index.add(SERIES[:2] + 1)
    np.load(tmp_path / "all.npy", mmap_mode="r+")[5] *= -1
    with pytest.raises(gpusim.StoreError, match=r"all\.npy has changed"):
        index.search(SERIES[5], device=device)
    np.save(tmp_path / "all.npy", SERIES[:1])
    with pytest.raises(gpusim.StoreError, match="truncated"):
        index.search(SERIES[60], device=device)


def test_a_mapped_buffer_that_an_iterator_refills_is_copied(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "_WORTH_MAPPING", 0)
    buffer = np.memmap(tmp_path / "buffer", float, "w+", shape=(8, 22))
    assert gpusim.Index(buffer)._state.segments[0].borrowed
    oracle.check_search(gpusim.Index(one_buffer(buffer)), SERIES[:9], SERIES, 3)


def test_chunks_of_mixed_types_are_not_rebuilt_again_and_again(monkeypatch):
    built, build = [], edit.build_features
    monkeypatch.setattr(edit, "build_features", lambda *arguments: built.append(1) or build(*arguments))
    index = gpusim.Index(SERIES[[row]].astype(["f4", "f8"][row % 2]) for row in range(64))
    assert len(built) == 2 and (index.series(index.ids) == SERIES).all()


def test_a_bad_last_file_is_found_before_any_work(tmp_path, monkeypatch):
    monkeypatch.setattr(edit, "build_features", None)
    with pytest.raises(gpusim.InputError, match="absent is not a file"):
        gpusim.Index([*shards(tmp_path), "absent"])


@pytest.mark.parametrize("form", [np.ma.asarray, list])
def test_masked_and_missing_values_are_gaps(form):
    with pytest.warns(UserWarning, match="2 of 3 series hold NaN"):
        index = gpusim.Index(form(np.ma.masked_equal([[1, 2, 9], [1, 2, 3], [9, 2, 1]], 9)))
    with pytest.warns(UserWarning, match="1 of 1 series hold NaN"):
        index.add([1, None, 3])
    index.remove(0)
    assert (len(index), index.gaps) == (3, 2)
    assert index.search([1, 2, 9], 2)[1].tolist() == [1, -1]


@pytest.mark.parametrize("seed", range(4))
def test_ids_and_names_keep_their_meaning_through_any_edits(path, many_lists, monkeypatch, seed):
    monkeypatch.setattr(edit, "MOST_ROWS", 150)
    monkeypatch.setattr(edit, "_ALWAYS_MERGED", 100)
    random, archive, live = np.random.default_rng(seed), np.empty((0, 12)), {}
    index = gpusim.Index([], bool(seed % 2), path)
    for step in range(25):
        if live and random.random() < 0.4:
            gone = random.choice(list(live), random.integers(len(live)) + 1, replace=False)
            index.remove(gone)
            live = {number: name for number, name in live.items() if number not in gone}
        else:
            more = signals.archive("walks", random.choice([1, 9, 200]), 12, step).astype(random.choice(["f4", "f8"]))
            names = [f"{step}/{row}\n\ud800" for row in range(len(more))] if step % 2 else None
            ids = index.add(more, names)
            assert ids.tolist() == list(range(len(archive), len(archive) + len(more)))
            archive = np.concatenate([archive, more])
            live.update(zip(ids.tolist(), names or [None] * len(ids), strict=True))
        index = gpusim.Index.open(path) if path else index
        assert index.ids.tolist() == list(live) and len(index) == len(live)
        assert index.names(index.ids).tolist() == list(live.values())
        np.testing.assert_array_equal(index.series(index.ids), archive[index.ids])
        oracle.check_search(index, archive[-3:], archive, 4)


def test_many_small_additions_leave_few_segments():
    index = gpusim.Index([])
    for part in np.split(signals.archive("noise", 6400, 512), 64):
        index.add(part)
    assert len(index._state.segments) <= 4


def test_a_failed_edit_changes_nothing(path):
    index = gpusim.Index(SERIES, path=path)
    files = path and sorted(path.iterdir())
    for change in (
        lambda: index.add(iter([SERIES, SERIES.astype("f4"), SERIES[:, 1:]])),
        lambda: index.add(SERIES, names=["one"]),
        lambda: index.add(SERIES * 1e300),
        lambda: index.remove([3, 64]),
    ):
        with pytest.raises(gpusim.InputError):
            change()
        assert index.ids.tolist() == list(range(64))
        assert files == (path and sorted(path.iterdir()))
    assert index.add(SERIES[0]).tolist() == [64]


def test_names_and_series_follow_the_shape_of_the_ids():
    index = gpusim.Index(SERIES[:2], names=np.array(["a", "b"]))
    _, ids = index.search(SERIES[:2], 3)
    assert index.names(ids).tolist() == [["a", "b", None], ["b", "a", None]]
    assert index.names(ids[0, 1]) == "b"
    assert index.series(ids).shape == (2, 3, 22) and np.isnan(index.series(-1)).all()


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda index: pickle.loads(pickle.dumps(index))])
def test_an_index_can_be_sent_to_another_process(path, duplicate):
    index = gpusim.Index(SERIES, path=path)
    index.search(SERIES[0])
    twin, addresses = duplicate(index), index._state.segments[0].features["euclidean"].lists.words
    assert (twin._state.segments[0].features["euclidean"].lists.words != addresses).all()
    del index
    oracle.check_search(twin, SERIES[:5], SERIES, 3)


def test_threads_may_share_an_index(path):
    index = gpusim.Index(SERIES[:8], normalize=False, path=path)

    def add_and_find(series):
        return index.add(series)[0] == index.search(series, 1)[1][0]

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(add_and_find, SERIES[8:]))
    assert len(index) == 64


def test_the_budget_holds_while_a_larger_archive_is_built_and_searched(tmp_path):
    def chunks():
        return (signals.archive("noise", 2000, 128, seed) for seed in range(60))  # 123 MB

    gpusim.Index(next(chunks()), features="pca").search(k=1)  # loads the libraries
    with gpusim.settings(memory="24MB"):
        tracemalloc.start()
        index = gpusim.Index(chunks(), path=tmp_path / "index")
        found = index.search(next(chunks()), 1)[1]
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        with pytest.raises(gpusim.MemoryBudgetError, match="path="):
            gpusim.Index(chunks())
        with pytest.raises(gpusim.MemoryBudgetError, match="smaller radius"):
            index.range_search(next(chunks()), 100)
        with pytest.raises(gpusim.MemoryBudgetError, match="fewer queries"):
            index.search(next(chunks()), 10**12)
    assert peak < 24e6
    assert found.ravel().tolist() == list(range(2000))


def explained(index, *arguments):
    index.explain(*arguments, file=(text := io.StringIO()))
    return text.getvalue()


def test_the_planner_filters_smooth_series_and_scans_noise():
    smooth, noise = (gpusim.Index(signals.archive(kind, 20_000, 128).astype("f4")) for kind in ("smooth", "noise"))
    assert re.search(r"filter on (16|32) \w+ features", explained(smooth))
    assert "a blocked scan" in explained(noise) and "bounds would not pay" in explained(noise)
    assert "filter on 40 paa features" in explained(gpusim.Index(np.eye(100), features="paa", feature_count=40))


@pytest.mark.parametrize(
    ("kind", "normalize"),
    [
        ("walks", True),
        ("noise", True),
        ("flats", True),
        ("cycles", True),
        ("copies", True),
        ("offset", False),
        ("levels", False),
        ("spikes", False),
        ("huge", False),
    ],
)
def test_explain_accounts_for_every_pair_and_few_are_refined(device, monkeypatch, kind, normalize):
    monkeypatch.setattr(grouping, "LIST_SIZE", 256)
    series = signals.archive(kind, 20_004, 64)
    if kind == "spikes":  # the queries have none, and must not suffer from those of others
        series[:4] = signals.archive("walks", 4, 64, seed=1)
    text = explained(gpusim.Index(series[4:], normalize, device=device), series[:4], 5)
    stages = re.findall(r"  ([\d,]+) +([\d,]+) +[\d.]+%", text)
    refined = int(re.search(r"refined in float64 +([\d,]+)", text)[1].replace(",", ""))
    assert sum(int(removed.replace(",", "")) for _, removed in stages) + refined == 4 * 20_000
    assert 4 * 5 <= refined < 4 * 400


def test_a_flat_query_does_not_refine_every_series_that_it_ties_with(device):
    index = gpusim.Index(signals.archive("walks", 20_000, 64), device=device)
    assert re.search(r"refined in float64 +\d{1,3}\n", explained(index, np.ones(64)))
    assert index.search(np.ones(64), 3)[0] == pytest.approx([8, 8, 8])


@pytest.mark.parametrize("kind", ["tiny", "tiny and huge", "spikes"])
def test_numpy_may_be_set_to_raise(kind):
    series = signals.archive(kind, 400, 40)
    with np.errstate(all="raise"):
        assert gpusim.Index(series, False, features="pca").search(series[7], 1)[1] == 7


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda index: index.search(np.ones(21)), "length of queries is 21, but .* length 22"),
        (lambda index: index.search(np.ones((22, 3))), "length of queries is 3, but .* length 22"),
        (lambda index: index.search(np.ones((1, 2, 22))), r"must be \(22,\)"),
        (lambda index: index.search(np.full(22, 1e300)), "query 0 holds a value over"),
        (lambda index: index.search(SERIES, 0), "k must be at least 1"),
        (lambda index: index.search(SERIES, metric="cosine"), "metric must be"),
        (lambda index: index.search(SERIES, approximate=0.5), "approximate"),
        (lambda index: index.search(SERIES, device="tpu"), "device must be"),
        (lambda index: index.range_search(SERIES, -1), "radius must be"),
        (lambda index: index.range_search(SERIES, np.nan), "radius must be"),
        (lambda index: index.add([[1, 2], [3]]), "unequal length"),
        (lambda index: index.add(SERIES * 1j), "complex"),
        (lambda index: index.add(SERIES[0], names=[7]), "names must be text"),
        (lambda index: index.add(SERIES[:2], names={"a", "b"}), "names is a set"),
        (lambda index: index.add({"a": SERIES[0]}), "series is a dict"),
        (lambda index: index.add(pd.DataFrame(SERIES, pd.date_range("2020", periods=64))), "kind=.archive."),
        (lambda index: index.add(scipy.sparse.coo_array(SERIES)), "single coo_array"),
        (lambda index: index.add(index.remove(0) for _ in "a"), "by the iterator"),
        (lambda index: index.remove({1: False}), "not a mapping"),
        (lambda index: index.remove([1.5]), "whole numbers"),
        (lambda index: index.remove(SERIES[:, 0] > 0), r"index.ids\[mask\]"),
        (lambda index: index.names(64), "no series with id 64"),
        (lambda index: gpusim.Index(SERIES[0]), r"must be \(series, length\)"),
        (lambda index: gpusim.Index(np.ones((3, 0))), r"must be \(series, length\)"),
        (lambda index: gpusim.Index(np.broadcast_to(1.0, (1, 2**20 + 1))), "the limit is 1,048,576"),
        (lambda index: gpusim.Index(SERIES, "folder"), "path="),
        (lambda index: gpusim.Index(SERIES, feature_count=5000), "the limit is 1,024"),
        (lambda index: gpusim.Index(SERIES, features="scan", feature_count=5), "no feature_count"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(gpusim.InputError, match=message):
        call(gpusim.Index(SERIES, normalize=False))
