import sys
from types import SimpleNamespace

import pytest

import gpusim
from gpusim.runtime import devices


def no_driver():
    raise RuntimeError("cudaErrorInsufficientDriver")


def cupy_with(count_devices):
    return SimpleNamespace(cuda=SimpleNamespace(runtime=SimpleNamespace(getDeviceCount=count_devices)))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("cupy", "message"),
    [
        (None, r"CuPy is missing.*pip install '\.\[cuda13\]'"),
        (cupy_with(no_driver), "cudaErrorInsufficientDriver.*nvidia-smi"),
        (cupy_with(lambda: 0), "has 0 GPU"),
        (cupy_with(lambda: 1), "CUDA kernels do not run.*pip install"),
    ],
)
def test_cuda_never_falls_back_and_auto_does_so_quietly(monkeypatch, capsys, cupy, message):
    monkeypatch.setitem(sys.modules, "cupy", cupy)
    for cached in "cuda_problem", "cuda_backend":
        monkeypatch.setattr(devices, cached, getattr(devices, cached).__wrapped__)
    with pytest.raises(gpusim.DeviceError, match=message):
        gpusim.matrix_profile(range(20), 4, device="cuda")
    assert devices.choose_backend("auto", pairs=1e15).name == "cpu"
    assert capsys.readouterr() == ("", "")


def test_auto_takes_a_gpu_only_for_a_large_job(emulated):
    assert devices.choose_backend("auto", pairs=1e6).name == "cpu"
    assert devices.choose_backend("auto", pairs=1e12).name == "cuda:0"
    assert gpusim.matrix_profile(range(20), 4, device="cuda:0").device == "cuda:0"


def test_a_job_that_does_not_fit_on_the_card(emulated):
    assert devices.choose_backend("auto", pairs=1e16, samples=10**8).name == "cpu"
    with pytest.raises(gpusim.DeviceError, match="8,000 MB is free"):
        devices.choose_backend("cuda", pairs=1e16, samples=10**8)
