import os
import signal
import threading
import time
import tracemalloc

import numpy as np
import pytest

import gpusim
from gpusim.profile import sweep
from gpusim.runtime import tiles
from gpusim.runtime.devices import cpu_backend
from tests import signals


def run(compute, merge=lambda tile, result: None, count=20, source=None, held_bytes=0, tile_bytes=1):
    job = tiles.Job("testing", source or tiles.ranges(count, 1), count, compute, merge, held_bytes, tile_bytes)
    tiles.run(job, cpu_backend())


def test_what_a_tile_sees_does_not_depend_on_timing():
    merged, seen = [], []

    def source():
        for number in range(20):
            seen.append(len(merged))
            yield 1, number

    def compute(backend, number, stop):
        time.sleep(0.004 * (number * 7 % 3))
        return number

    with gpusim.settings(threads=3):
        run(compute, lambda tile, result: merged.append(result), source=source())
    assert merged == list(range(20))
    assert seen == [max(number - 5, 0) for number in range(20)]


@pytest.mark.parametrize(("memory", "workers"), [("1GB", 4), ("3.5kB", 2), (2000, 1)])
def test_threads_and_memory_limit_the_workers(memory, workers):
    threads, together = set(), threading.Barrier(workers, timeout=60)

    def compute(backend, tile, stop):
        threads.add(threading.get_ident())
        together.wait()

    with gpusim.settings(threads=4, memory=memory):
        run(compute, held_bytes=1000, tile_bytes=1000)
    assert len(threads) == workers


def test_a_job_over_the_budget_is_refused_with_the_figures():
    with gpusim.settings(memory="20MB"), pytest.raises(gpusim.MemoryBudgetError, match=r"about \d+ MB .* is 20 MB"):
        gpusim.matrix_profile(signals.make("walk", 10**6), 100)


def test_a_failing_tile_stops_the_others():
    started = []

    def compute(backend, tile, stop):
        started.append(tile.start)
        if tile.start == 0:
            raise ZeroDivisionError
        assert stop.wait(60)

    with gpusim.settings(threads=2), pytest.raises(ZeroDivisionError):
        run(compute)
    assert len(started) <= 4


def test_ctrl_c_abandons_tiles_in_the_middle(monkeypatch):
    results, search, once = [], sweep.search_tile, threading.Lock()

    def interrupted(backend, tile, stop):
        if once.acquire(blocking=False):
            time.sleep(0.2)  # until the caller waits for this tile
            os.kill(os.getpid(), signal.SIGINT)
        stop.wait(60)
        results.append(search(backend, tile, stop))

    monkeypatch.setattr(sweep, "search_tile", interrupted)
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts out ignoring it
    with gpusim.settings(threads=2), pytest.raises(KeyboardInterrupt):
        gpusim.matrix_profile(signals.make("noise", 300_000), 16, device="cpu")
    signal.signal(signal.SIGINT, handler)
    assert results == [[], []]
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("gpusim")]


@pytest.mark.parametrize("progress", [True, False, None])
def test_progress_goes_to_standard_error_when_wanted(capsys, monkeypatch, progress):
    monkeypatch.setattr(tiles, "PROGRESS_DELAY", 0)
    with gpusim.settings(threads=1, progress=progress):
        run(lambda backend, tile, stop: time.sleep(0.06), count=5)
    out, err = capsys.readouterr()
    assert out == ""
    assert ("testing" in err and "00:00 left" in err) if progress else err == ""


@pytest.mark.parametrize(
    "call", [lambda x: gpusim.matrix_profile(x, 64).distances, lambda x: gpusim.distance_profile(x[:64], x)]
)
def test_a_tight_budget_shrinks_the_tiles_and_is_kept(call):
    x = signals.make("walk", 40_000)
    expected = call(x)
    with gpusim.settings(memory="6MB", threads=2):
        tracemalloc.start()
        found = call(x)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 6e6
    np.testing.assert_allclose(found, expected, rtol=1e-6, atol=8e-6)
