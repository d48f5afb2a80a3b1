"""Calls from threads, from forked and spawned processes, and inside a container's limits."""

import multiprocessing
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

import gpusim
from gpusim.index import placement
from gpusim.kernels.caching import cached_property
from gpusim.runtime import blas, machine
from tests.long_jobs import CALLS, SERIES, X, assert_same


def test_many_threads_at_once(small_tiles):
    expected, index = {name: call() for name, call in CALLS.items()}, gpusim.Index(SERIES)
    with ThreadPoolExecutor(6) as pool:
        shared = [pool.submit(index.search, SERIES[:20], 3, gpusim.DTW(2)) for _ in range(6)]
        for name, future in [(name, pool.submit(call)) for name, call in 2 * list(CALLS.items())]:
            assert_same(future.result(120), expected[name])
    for future in shared:
        assert_same(future.result(), index.search(SERIES[:20], 3, gpusim.DTW(2)))


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize(
    "method", [name for name in ("fork", "spawn") if name in multiprocessing.get_all_start_methods()]
)
def test_a_child_works_whatever_other_threads_held(method, many_lists):
    index, holding, done = gpusim.Index(SERIES), threading.Event(), threading.Event()

    def hold():
        with blas.one_blas_thread(), blas._lock, placement._placing:
            holding.set()
            done.wait(120)

    calls = [(gpusim.motifs, X, 32), (index.search, SERIES[:9]), (gpusim.pairwise, SERIES), (gpusim.find, X[:40], X)]
    expected = [function(*arguments) for function, *arguments in calls]
    threading.Thread(target=hold).start()
    holding.wait()
    try:
        with multiprocessing.get_context(method).Pool(1) as pool:
            found = [pool.apply_async(function, arguments).get(120) for function, *arguments in calls]
            assert len(pool.apply_async(gpusim.Index, [SERIES]).get(120)) == len(SERIES)
    finally:
        done.set()
    assert_same(found, expected)


@pytest.mark.parametrize(
    ("own", "files", "cpus", "memory"),
    [
        ("0::/", {"cpu.max": "150000 100000", "memory.max": "500000000"}, 2, 5e8),
        (
            "0::/pod/box",
            {"pod/cpu.max": "300000 100000", "pod/box/cpu.max": "max 100000", "pod/memory.max": "7000"},
            3,
            7000,
        ),
        (
            "4:memory:/docker/1\n1:cpu,cpuacct:/docker/1",
            {
                "cpu/cpu.cfs_quota_us": "50000",
                "cpu/cpu.cfs_period_us": "100000",
                "memory/memory.limit_in_bytes": "9000",
            },
            1,
            9000,
        ),
        (
            "1:cpu:/\n0::/",
            {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000", "memory.max": "max"},
            64,
            None,
        ),
    ],
)
def test_limits_of_a_container(tmp_path, monkeypatch, own, files, cpus, memory):
    for name, content in (files | {"own": own}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content + "\n")
    monkeypatch.setattr(machine, "OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(machine, "GROUPS", tmp_path)
    monkeypatch.setattr(machine.os, "sched_getaffinity", lambda process: range(64), raising=False)
    assert (machine.count_cpus(), machine.total_memory()) == (cpus, memory or psutil.virtual_memory().total)


def test_a_cached_property_holds_no_lock_that_a_child_could_inherit():
    inside, done = threading.Event(), threading.Event()

    class Slow:
        @cached_property
        def value(self):
            if not inside.is_set():
                inside.set()
                return done.wait(5)
            return "not held up"

    first, second = Slow(), Slow()
    (thread := threading.Thread(target=lambda: first.value)).start()
    inside.wait()
    assert second.value == "not held up"
    done.set()
    thread.join()
    assert first.value is True
