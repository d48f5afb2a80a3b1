"""`gpusim bench`, on workloads that are scaled down."""

import json
from pathlib import Path

import numpy as np
import pytest
import xxhash

from gpusim.benchmark import reference, workloads
from gpusim.cli.main import main
from gpusim.runtime.devices import cpu_backend
from tests import oracle


@pytest.fixture(autouse=True)
def tiny(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(workloads.SETS, "quick", 0.005)
    monkeypatch.setattr("gpusim.benchmark.timing._RUNS", 2)


def test_every_workload_is_timed_and_saved(device, capsys):
    assert main(["bench", "--device", device]) == 0
    (path,) = Path().glob("gpusim-bench-*.json")
    content = json.loads(path.read_text(), parse_constant=pytest.fail)
    (timed,) = content["devices"]
    assert timed["device"].startswith(device) and min(timed["ceilings"].values()) > 0 and "numba" in content["versions"]
    assert len(timed["workloads"]) == 10 and "k-NN, DTW" in capsys.readouterr().out
    for row in timed["workloads"]:
        assert 0 < row["compute"]["least"] <= row["compute"]["median"] <= row["compute"]["most"]
        assert (row["share"] is None) == row["pruned"]


@pytest.mark.parametrize("number", range(10))
def test_one_wrong_entry_is_noticed(number):
    workload, backend = list(workloads.workloads(0.005))[number], cpu_backend()
    results = workload.fetch(backend, workload.compute(backend, workload.load(backend)))
    assert workload.is_right(results)
    results[0].flat[-2] += 0.1
    assert not workload.is_right(results)


def test_a_wrong_answer_gives_no_figures(monkeypatch, capsys):
    monkeypatch.setattr(cpu_backend(), "dot", lambda query, x: np.zeros(len(x) - len(query) + 1))
    assert main(["bench", "-o", "a.json"]) == 2 and "WRONG" in capsys.readouterr().err and not Path("a.json").exists()


def test_the_workloads_are_those_of_their_version():
    hasher = xxhash.xxh3_64()
    for workload in workloads.workloads(0.005):
        arrays = [vars(workload).get(name) for name in ("x", "query", "series", "archive", "queries")]
        sums = [f"{np.sum(np.square(array, dtype=float)):.6g}" for array in arrays if array is not None]
        hasher.update(repr((workload.name, workload.work, workload.operations, sums)).encode())
    assert (workloads.VERSION, hasher.hexdigest()) == (1, "f910d5a135b52d46")


def test_the_reference_agrees_with_the_oracle():
    x, y = workloads.walks(0, 2, 30)
    for band in 0, 4:
        assert reference.squared_dtw(x[None], y[None], band) ** 0.5 == pytest.approx(
            oracle.elastic(x, y, band, None, False)
        )


@pytest.mark.parametrize("line", ["--device auto", "-o a.png", "-o nowhere/a.json", "--memory 1KB"])
def test_refusals_come_before_any_work(line, capsys):
    assert main(["bench", *line.split()]) == 2 and "timing" not in capsys.readouterr().err
