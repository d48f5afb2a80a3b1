"""What only archive search on a GPU can get wrong."""

import numpy as np
import pytest

import gpusim
from gpusim.index import grouping, placement
from gpusim.runtime.devices import choose_backend
from tests import oracle, signals
from tests.emulator import cupy_like

pytestmark = pytest.mark.filterwarnings("ignore:.*never be neighbours")


def on_gpu(array):
    with (backend := choose_backend("cuda")).stream():
        return backend.upload(array)


@pytest.mark.parametrize("normalize", [True, False])
@pytest.mark.parametrize("kind", signals.ARCHIVES)
def test_an_index_is_built_where_its_series_are(cuda_device, many_lists, kind, normalize):
    series = signals.archive(kind, 304, 40)
    index = gpusim.Index(on_gpu(series[4:]), normalize)
    for device in "auto", "cpu":
        found = index.search(on_gpu(series[:6]), 3, device=device)
        oracle.check_neighbors(*found, oracle.archive_distances(series[:6], series[4:], normalize), 1e-12 * normalize)


def test_series_on_a_gpu_do_not_visit_the_host(cuda_device, monkeypatch):
    backend, sizes = choose_backend(cuda_device), []
    download = backend.download
    monkeypatch.setattr(backend, "download", lambda array: sizes.append(array.nbytes) or download(array))
    monkeypatch.setattr(cupy_like.DeviceArray, "get", None)
    series = signals.archive("walks", 1000, 128)
    index = gpusim.Index(on_gpu(series))
    assert sum(sizes) < 0.3 * series.nbytes  # features, and samples for the plan
    sizes.clear()
    assert index.search(on_gpu(series[:3]), 1)[1].tolist() == [[0], [1], [2]]
    assert max(sizes) > 0 and 3 * 128 * 8 not in sizes[:2]


@pytest.mark.parametrize("dtype", ["f2", "f4", "i2", "u1", "i8"])
def test_edits_on_a_gpu(cuda_device, tmp_path, dtype):
    series = abs(9 * signals.archive("walks", 90, 30)).astype(dtype).reshape(90, 2, 15)
    for path in None, tmp_path:
        index = gpusim.Index(iter([on_gpu(series[:30]), on_gpu(series[30:50])]), path=path, device=cuda_device)
        index.add(on_gpu(series[50:80]))
        index.add(series[80:])
        index.remove(range(45))
        oracle.check_search(index, None, series, 2)
        np.testing.assert_array_equal(index.series(index.ids), series[45:])


@pytest.mark.gpu
def test_torch_tensors():
    torch = pytest.importorskip("torch")
    tensor = torch.randn(9000, 64, device="cuda").cumsum(1).bfloat16().requires_grad_()
    series = tensor.detach().float().cpu().numpy()
    found = gpusim.Index(tensor).search(tensor[:20:2], 3)
    oracle.check_neighbors(*found, oracle.archive_distances(series[:20:2], series))


def test_series_that_do_not_fit_are_streamed_and_checked(cuda_device, many_lists, tmp_path, monkeypatch):
    monkeypatch.setattr(placement, "_RAW_SHARE", 0)
    monkeypatch.setattr(choose_backend(cuda_device), "pinned_bytes", 5000)
    series = signals.archive("walks", 500, 33)
    index = gpusim.Index(series, path=tmp_path, device=cuda_device)
    oracle.check_search(index, series[:30], series, 4)
    np.load(next(tmp_path.glob("*.values.npy")), mmap_mode="r+")[7, 7] += 1
    with pytest.raises(gpusim.StoreError, match="damaged"):
        index.search(series[7])


def test_features_that_do_not_fit_are_refused(cuda_device, monkeypatch):
    index = gpusim.Index(np.eye(20))
    monkeypatch.setattr(choose_backend(cuda_device), "free_bytes", lambda: 10**8)
    with pytest.raises(gpusim.DeviceError, match="MB is free"):
        index.search(k=1, device=cuda_device)


def test_a_full_gpu_is_named_and_its_index_can_still_be_read(cuda_device, monkeypatch):
    series = on_gpu(np.eye(20))
    index = gpusim.Index(series)
    monkeypatch.setattr(choose_backend(cuda_device), "free_bytes", lambda: 1000)
    assert index.search(np.eye(20)[3], 1, device="cpu")[1] == index.search(series[3], 1)[1] == 3
    with pytest.raises(gpusim.DeviceError, match="no room"):
        gpusim.Index(series)


@pytest.mark.parametrize(("limit", "value"), [("queue", 1), ("sift_work", 1), ("sift_work", 20_000)])
def test_work_over_a_limit_is_split(cuda_device, monkeypatch, limit, value):
    monkeypatch.setattr(choose_backend(cuda_device), limit, value)
    series = signals.archive("noise", 700, 20)
    index = gpusim.Index(series, device=cuda_device)
    oracle.check_search(index, series[:3], series, 100)
    assert sorted(index.range_search(series[0], 99)[1]) == list(range(700))


@pytest.mark.parametrize(("normalize", "features", "n"), [(True, "dft", 150), (False, "scan", 2200)])
def test_no_races_or_overruns(emulated, many_lists, monkeypatch, normalize, features, n):
    monkeypatch.setattr(cupy_like.RawKernel, "checked", True)
    series = signals.archive("gaps", n, 2 * 19).reshape(n, 2, 19)
    oracle.check_search(gpusim.Index(on_gpu(series), normalize, features=features), series[:13], series, 3)


@pytest.mark.parametrize("k", [256, 257, 500])
def test_more_neighbours_than_a_shortlist_holds(cuda_device, many_lists, k):
    series = signals.archive("smooth", 400, 20)
    oracle.check_search(gpusim.Index(series, features="dft", device=cuda_device), series[:3], series, k)


def test_a_wave_is_cut_by_lists_then_queries_then_blocks(cuda_device, many_lists, monkeypatch):
    monkeypatch.setattr(choose_backend(cuda_device), "sift_work", 1)
    monkeypatch.setattr(grouping, "LIST_SIZE", 200)
    series = signals.archive("smooth", 700, 20)
    oracle.check_search(gpusim.Index(series, features="dft", device=cuda_device), series[:3], series, 5)
