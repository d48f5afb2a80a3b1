import shutil

import pytest

from gpusim.index import direct as index_direct
from gpusim.index import grouping
from gpusim.index import plan as index_plan
from gpusim.metrics import plan as cascade_plan
from gpusim.profile import direct as profile_direct
from gpusim.profile import find, plan
from gpusim.runtime import devices
from tests import emulator, recordings


def pytest_collection_modifyitems(items):
    on_gpu = [item for item in items if item.get_closest_marker("gpu")]
    if on_gpu and devices.cuda_problem(0):
        for item in on_gpu:
            item.add_marker(pytest.mark.skip("needs a GPU; `gpusim doctor` says what is missing"))


def _no_shortcut(monkeypatch):
    monkeypatch.setattr(index_direct, "_MOST_WORK", 0)
    monkeypatch.setattr(profile_direct, "_MOST_CELLS", 0)
    monkeypatch.setattr(profile_direct, "_MOST_PRODUCTS", 0)


def _use(name, monkeypatch):
    """The `device=` argument that leads to this back end."""
    if name == "cpu":
        _no_shortcut(monkeypatch)
        return "cpu"
    if name == "cuda":
        return "cuda"
    if not shutil.which("g++"):
        pytest.skip("the CUDA emulator needs g++")
    backend = emulator.backend()
    monkeypatch.setattr(devices, "cuda_problem", lambda number: None)
    monkeypatch.setattr(devices, "cuda_backend", lambda number: backend)
    return "cuda"


_ON_GPU = pytest.param("cuda", marks=pytest.mark.gpu)


@pytest.fixture(params=["cpu", "emulated", _ON_GPU])
def device(request, monkeypatch):
    return _use(request.param, monkeypatch)


@pytest.fixture(params=["cpu", _ON_GPU])
def real_device(request, monkeypatch):
    """For inputs that are too large to emulate."""
    return _use(request.param, monkeypatch)


@pytest.fixture(params=["emulated", _ON_GPU])
def cuda_device(request, monkeypatch):
    return _use(request.param, monkeypatch)


@pytest.fixture
def emulated(monkeypatch):
    return _use("emulated", monkeypatch)


@pytest.fixture
def backend(device):
    return devices.choose_backend(device)


@pytest.fixture
def force(monkeypatch):
    """Override the planner."""

    def force(device, stride=None, tile=None, float64=False):
        monkeypatch.setattr(devices.choose_backend(device), "screen_setup", 0)
        if stride:
            monkeypatch.setattr(plan, "choose_stride", lambda backend, pairs, sides, m, normalize: _fit(stride, m))
        if tile:
            monkeypatch.setattr(devices.choose_backend(device), "min_tile", tile)
            monkeypatch.setattr(devices.choose_backend(device), "max_tile", tile)
        if float64:
            monkeypatch.setattr(plan, "FEWEST_FLOAT64_PAIRS", 0)
            monkeypatch.setattr(plan, "wants_float64", lambda *arguments: True)

    return force


@pytest.fixture
def general_way(monkeypatch):
    """Take small inputs through the planner and the bounds, as the device fixtures do."""
    _no_shortcut(monkeypatch)


@pytest.fixture
def many_lists(monkeypatch, general_way):
    """Plan a small archive as if it were a large one."""
    monkeypatch.setattr(index_plan, "SCAN_BELOW", 0)
    monkeypatch.setattr(grouping, "LIST_SIZE", 64)


@pytest.fixture
def every_stage(monkeypatch, general_way):
    """Take a small elastic search through seeds, several tiles and batches, a trial, and then every bound."""
    for name in "_WORTH_FLOAT32", "_WORTH_A_BOUND", "_WORTH_SEEDS", "_WORTH_A_TRIAL":
        monkeypatch.setattr(cascade_plan, name, 0)
    monkeypatch.setattr(find, "_WORTH_A_THREAD", 0)
    monkeypatch.setattr(cascade_plan, "_BATCH_VALUES", 2**13)
    monkeypatch.setattr(cascade_plan, "cheapest_order", lambda stages, *_: stages[::-1])


def _fit(stride, window):
    while 3 * stride > window:
        stride //= 2
    return stride


@pytest.fixture
def data():
    if not recordings.FOLDER.is_dir():
        pytest.skip("needs the public recordings; set GPUSIM_DATA to their folder (see docs/development.md)")
    return recordings
