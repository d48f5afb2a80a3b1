import json

import numpy as np
import pytest

import gpusim
from gpusim.analysis import estimating
from gpusim.cli.main import main
from tests import signals

X, SERIES = signals.make("walk", 40_000), signals.archive("walks", 600, 16)


@pytest.mark.parametrize("power", [1, 1.9])
def test_fixed_costs_and_compiling_are_not_multiplied(monkeypatch, power):
    now, shares = [0.0], []

    def function(share):
        now[0] += 0.2 + 5000 * share**power + 30 * (not shares)
        shares.append(share)

    monkeypatch.setattr(estimating, "time", type("Clock", (), {"perf_counter": lambda: now[0]}))
    seconds, share = estimating._time(function, estimating._Sampler(lambda share: {"share": share}, 1e-6, power))
    assert seconds == pytest.approx(5000.2) and share == shares[-1] and now[0] < 40


@pytest.mark.parametrize(
    ("function", "arguments", "keywords"),
    [
        (gpusim.matrix_profile, (gpusim.Recording(X, 100), "500ms", X[:20_000]), {"time_budget": 1e-9}),
        (gpusim.motifs, (X, 50), {"annotation": np.linspace(0, 1, 39_951)}),
        (gpusim.discords, (X[:20_000],), {}),
        (gpusim.multichannel_profile, (X.reshape(2, -1), 20), {"include": [1]}),
        (gpusim.find, (X[:50], [X, X[:60]]), {"metric": gpusim.DTW(2)}),
        (gpusim.find, (SERIES[:40], X), {}),
        (gpusim.pairwise, (SERIES, list(SERIES[:99])), {}),
        (gpusim.Index(SERIES).search, (), {"metric": gpusim.DTW(2)}),
        (gpusim.Index(SERIES).range_search, (SERIES, 1), {}),
    ],
)
def test_only_a_sample_is_run(monkeypatch, tmp_path, function, arguments, keywords):
    monkeypatch.setattr(estimating, "_SAMPLE_SECONDS", 1e-9)
    found = gpusim.estimate(function, *arguments, checkpoint=tmp_path / "job", device="cpu", **keywords)
    assert 0 < found.sampled < 0.9 and found.seconds > 0 and found.tiles >= 1
    assert 0 < found.memory <= found.budget and found.device == "cpu" and not list(tmp_path.iterdir())


def test_what_cannot_run_is_refused():
    with gpusim.settings(memory="2MB"), pytest.raises(gpusim.MemoryBudgetError, match=r"about 4 MB .* is 2 MB"):
        gpusim.estimate(gpusim.matrix_profile, X, 50)
    with pytest.raises(gpusim.InputError, match="cannot sample"):
        gpusim.estimate(gpusim.chains, X, 50)


@pytest.mark.parametrize("line", ["motifs x.npy -w 50 --clipping", "find q.npy x.npy", "search series.npy q.npy"])
def test_a_dry_run_prints_and_saves_nothing_else(line, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name, array in {"x": X[:5000], "q": SERIES[0], "series": SERIES}.items():
        np.save(f"{name}.npy", array)
    assert main([*line.split(), "--dry-run", "-o", "a.csv"]) == 0
    assert [row.split()[0] for row in capsys.readouterr().out.splitlines()] == ["plan", "memory", "time"]
    assert main([*line.split(), "--dry-run", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["sampled"] == 1 and not (tmp_path / "a.csv").exists()
