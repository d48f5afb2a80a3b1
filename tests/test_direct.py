"""Small plain arrays skip the planner, and get the answers and the messages that it would give."""

import gc
import pickle
import tracemalloc

import numpy as np
import pytest

import gpusim
from gpusim import DTW, LCSS, Euclidean
from gpusim.index import direct as index_direct
from gpusim.profile import direct
from tests import oracle, signals
from tests.profile.test_find import check, profile

pytestmark = pytest.mark.filterwarnings("ignore:.*never be neighbours")


@pytest.mark.parametrize("normalize", [True, False])
@pytest.mark.parametrize("metric", [Euclidean(), DTW(4), DTW(), LCSS(0.4, 3)])
@pytest.mark.parametrize("kind", signals.KINDS)
def test_find_in_hostile_recordings(kind, metric, normalize):
    x = signals.make(kind, 300)
    for query in x[140:156], signals.make(kind, 300, seed=1)[100:107]:
        truth = profile(query, x, metric, normalize)
        found = gpusim.find(query, x, 30, metric, normalize=normalize)
        check(found, np.nan_to_num(query), truth, metric, normalize, k=30)


@pytest.mark.parametrize("normalize", [True, False])
@pytest.mark.parametrize("metric", [Euclidean(), DTW("10%"), LCSS(0.4, 3)])
@pytest.mark.parametrize("dtype", ["f8", "f4", "i2", ">f8"])
def test_find_gives_the_same_bits_either_way(metric, normalize, dtype):
    x, query = (100 * signals.make("walk", 1500)).astype(dtype)[::-2], 100 * signals.make("walk", 33, seed=1)
    assert direct.matches(query, x, 5, metric, None, normalize)
    general = gpusim.find(list(query), x, 5, metric, normalize=normalize)
    for radius in None, general[0][2]:
        wanted = gpusim.find(list(query), x, 5, metric, radius=radius, normalize=normalize)
        found = gpusim.find(query, x, 5, metric, radius=radius, normalize=normalize)
        assert found.to_pandas().equals(wanted.to_pandas())
        np.testing.assert_array_equal(found, wanted)


@pytest.mark.parametrize("scale", [1e-300, 1e-160, 1e-50, 1e100, 1e200])
@pytest.mark.parametrize("normalize", [True, False])
def test_values_that_cannot_be_squared(scale, normalize):
    x = signals.make("walk", 200)
    query, archive = 1.01 * x[100:120], x.reshape(10, 20)
    for own_scale in scale, 1:
        distances, _ = gpusim.find(query * own_scale, x * scale, 1, DTW(2), normalize=normalize)
        truth = profile(query * own_scale, x * scale, DTW(2), normalize)
        np.testing.assert_allclose(distances, truth.min(), rtol=1e-9, atol=1e-12 * normalize)
        oracle.check_search(gpusim.Index(archive * scale, normalize), query[None] * own_scale, archive * scale, 3)


@pytest.mark.parametrize("kind", signals.KINDS)
@pytest.mark.parametrize("length", [1, 8, 290, 300])
def test_sliding_dot_product(kind, length):
    x, query = signals.make(kind, 300), signals.make("noise", length)
    found = gpusim.sliding_dot_product(query, x)
    np.testing.assert_array_equal(found, gpusim.sliding_dot_product(list(query), x))
    assert np.array_equal(np.isnan(found), np.convolve(~np.isfinite(x), np.ones(length), "valid") > 0)


@pytest.mark.parametrize("normalize", [True, False])
@pytest.mark.parametrize("kind", signals.ARCHIVES)
def test_search_in_hostile_archives(kind, normalize):
    series = signals.archive(kind, 204, 53)
    oracle.check_search(gpusim.Index(series[:200], normalize), series[198:], series[:200], 5)


@pytest.mark.parametrize("normalize", [True, False])
@pytest.mark.parametrize("shape", [(16,), (47,), (3, 16), (5, 7)])
def test_search_gives_the_same_bits_either_way(shape, normalize):
    random = np.random.default_rng(0)
    archive, queries = random.standard_normal((90, *shape)).astype(np.float32), random.integers(-9, 9, (4, *shape))
    index = gpusim.Index(archive[:80], normalize)
    index.search(queries)
    index.add(archive[80:])
    index.remove([3, 85])
    found = index_direct.nearest(index._state, queries, 100)
    np.testing.assert_array_equal(found, index.search(list(queries), 100))
    np.testing.assert_array_equal(np.array(found)[:, 1], index.search(queries[1], 100))
    np.testing.assert_array_equal(found, pickle.loads(pickle.dumps(index)).search(queries, 100))


def test_ties_are_in_order_of_id():
    index = gpusim.Index(np.resize(signals.archive("noise", 3, 20), (30, 20)))
    assert index.search(index.series(1), 4)[1].tolist() == [1, 4, 7, 10]


def test_a_damaged_series_fails_only_the_searches_that_need_it(tmp_path):
    archive = signals.archive("noise", 30, 20)
    gpusim.Index(archive, path=tmp_path / "index")
    np.load(next(tmp_path.rglob("*.values.npy")), mmap_mode="r+")[5, 3] = 7
    index = gpusim.Index.open(tmp_path / "index")
    assert index.search(archive[7], 1)[1].tolist() == [7]
    with pytest.raises(gpusim.StoreError, match="checksum"):
        index.search(archive[5], 1)
    index.remove(5)
    assert 5 not in index.search(archive[5], 29)[1]


def test_copies_keep_to_the_memory_budget():
    x, index = signals.make("walk", 2000), gpusim.Index(signals.archive("noise", 4000, 128))
    gpusim.find(list(x[:400]), x, 1), index.search(list(x[:128]))  # which compiles
    with gpusim.settings(memory="2MB"):
        tracemalloc.start()
        gpusim.find(x[:400], x, 1), index.search(x[:128])
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 2e6


def test_the_copy_goes_with_its_index():
    index = gpusim.Index(signals.archive("noise", 30, 20))
    index.search(np.arange(20.0))
    held = len(index_direct._copies)
    del index
    gc.collect()
    assert len(index_direct._copies) < held


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: gpusim.find(x, x[:9]), "longer than x"),
        (lambda x: gpusim.find(x[:2], x), "at least 3"),
        (lambda x: gpusim.find(x[:9], np.r_[x, 1e300], 1, DTW()), "which is the limit"),
        (lambda x: gpusim.find(x[:3], np.r_[x, 1e-200, 1e80], normalize=False), "times the smallest"),
        (lambda x: gpusim.find(x[:3], x, device=x), "device must be"),
        (lambda x: gpusim.sliding_dot_product(x, x[:9]), "longer than x"),
        (lambda x: gpusim.Index(x.reshape(2, -1)).search(x), "length"),
        (lambda x: gpusim.Index(x.reshape(2, -1)).search(x[:10] * 1e300), "which is the limit"),
    ],
)
def test_bad_input_gets_its_message(call, message):
    with pytest.raises(gpusim.InputError, match=message):
        call(np.arange(20.0))
