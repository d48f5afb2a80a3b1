from dataclasses import replace

import pytest

from gpusim.analysis import pairwise, tiling
from gpusim.index import edit, search
from gpusim.runtime import devices, tiles
from tests import long_jobs


@pytest.fixture(params=long_jobs.CALLS)
def call(request):
    return long_jobs.CALLS[request.param]


@pytest.fixture
def small_tiles(monkeypatch, every_stage):
    def shrink(backend):
        monkeypatch.setattr(backend, "min_tile", 256)
        monkeypatch.setattr(backend, "max_tile", 512)
        return backend

    shrink(devices.cpu_backend())
    monkeypatch.setattr(search, "_BRIEF_WORK", 0)
    monkeypatch.setattr(search, "_MOST_QUERIES", 8)
    monkeypatch.setattr(edit, "_fit", lambda *segments: False)  # so that they are never merged
    for module in pairwise, tiling:
        monkeypatch.setattr(module, "BRIEF_CELLS", 1)
    return shrink


@pytest.fixture
def computed(monkeypatch):
    """The device of each tile that is computed here and not read from a checkpoint, in jobs that are saved."""
    names, choose = [], tiles._crew

    def counting(job, backend, brief):
        def compute(backend, tile, stop):
            names.extend([backend.name] * job.saved)
            return job.compute(backend, tile, stop)

        return choose(replace(job, compute=compute), backend, brief)

    monkeypatch.setattr(tiles, "_crew", counting)
    return names
