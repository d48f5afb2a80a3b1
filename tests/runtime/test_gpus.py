"""Several emulated GPUs, each of which refuses the others' arrays."""

import itertools
import shutil
import time
from collections import Counter
from dataclasses import replace

import pytest

import gpusim
from gpusim.runtime import devices, tiles
from gpusim.runtime.shared import Shared
from tests import emulator, oracle
from tests.emulator import cupy_like
from tests.long_jobs import X, assert_same

pytestmark = pytest.mark.skipif(not shutil.which("g++"), reason="the CUDA emulator needs g++")


@pytest.fixture(autouse=True)
def gpus(monkeypatch, small_tiles):
    backends = [small_tiles(emulator.backend(number)) for number in range(2)]
    for backend in backends:
        backend.tile_growth = 1
    monkeypatch.setattr(devices, "cuda_problem", lambda number: None)
    monkeypatch.setattr(devices, "cuda_backend", backends.__getitem__)
    with gpusim.settings(threads=2):
        yield backends


def test_all_gpus_give_the_same_answer(call, computed):
    found = call(device="cuda:all")
    assert set(computed) >= {"cuda:0", "cuda:1"}
    assert_same(found, call(device="cpu"), exactly=False)


def test_a_faster_gpu_takes_more_and_changes_nothing():
    names, seen, merged = [], [], []

    def source():
        for number in range(60):
            seen.append(len(merged))
            yield 1, number

    def compute(backend, tile, stop):
        names.append(backend.name)
        time.sleep(0.02 if backend.name == "cuda:0" else 0.002)
        return tile

    job = tiles.Job("testing", source(), 60, compute, lambda tile, result: merged.append(result), 0, 1, portable=True)
    tiles.run(job, devices.choose_backend("cuda:all"))
    assert merged == list(range(60)) and seen == [max(number - 7, 0) for number in range(60)]
    assert Counter(names)["cuda:1"] > 2 * Counter(names)["cuda:0"] > 0


def test_shared_data_is_made_once_on_each(gpus):
    made = []
    shared = Shared(lambda backend, x: made.append(backend.name) or backend.upload(x), X)
    assert [shared.on(gpu).number for gpu in 2 * gpus] == [0, 1, 0, 1] and made == ["cuda:0", "cuda:1"]


def test_tiles_shrink_when_memory_runs_out(call, monkeypatch, tmp_path):
    """A third of the tiles, and of their parts, fail at their very end."""
    choose, failures = tiles._crew, []

    def short_of_memory(job, backend, brief):
        def compute(backend, tile, stop):
            result = job.compute(backend, tile, stop)
            if backend.name != "cpu" and job.split and len(job.split(tile)) > 1 and next(turns) % 6 < 2:
                failures.append(job.label)
                raise MemoryError("Out of memory allocating 1 bytes")
            return result

        turns = itertools.count()
        return choose(replace(job, compute=compute), backend, brief)

    with monkeypatch.context() as patch:
        patch.setattr(tiles, "_crew", short_of_memory)
        found = call(device="cuda", checkpoint=tmp_path / "job")
    assert failures
    assert_same(found, call(device="cpu"), exactly=False)
    assert_same(call(device="cuda", checkpoint=tmp_path / "job"), found)


@pytest.mark.parametrize(("largest", "fits"), [(30_000, True), (1000, False)])
def test_a_gpu_that_refuses_large_allocations(gpus, monkeypatch, largest, fits):
    refused = []

    def allocate(number, size):
        if number == 1 and size > largest:
            raise MemoryError(refused.append(size))

    monkeypatch.setattr(cupy_like, "allocate", allocate)
    series = X[:2400].reshape(-1, 4)
    if fits:
        assert gpusim.pairwise(series, device="cuda:1") == pytest.approx(
            oracle.elastic_matrix(series, series, gpusim.DTW(0)), abs=1e-6
        )
    else:
        with pytest.raises(gpusim.DeviceError, match="cuda:1 is out of memory, even for the smallest tile"):
            gpusim.pairwise(series, device="cuda:1")
    assert refused
