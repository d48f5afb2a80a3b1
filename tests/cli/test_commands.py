import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import gpusim
from gpusim.cli import demo, findings
from tests import signals

X = signals.make("walk", 900)


@pytest.fixture(autouse=True)
def files(command):
    np.save("x.npy", X)
    np.save("other.npy", X[::-1])
    pd.DataFrame({"noise": signals.make("noise", 900), "walk": X}).to_csv("x.csv", index=False)


@pytest.mark.parametrize("find", [gpusim.motifs, gpusim.discords])
@pytest.mark.parametrize(
    ("options", "arguments"),
    [
        ("x.npy", {}),
        ("x.csv --column walk -k 5 --threads 1 --memory 1GB --device cpu", {"k": 5}),
        ("x.npy --no-normalize --exclusion 100", {"normalize": False, "exclusion": 100}),
        ("x.npy --other other.npy", {"other": X[::-1]}),
    ],
)
def test_json_holds_the_table(command, find, options, arguments):
    code, out, err = command(f"{find.__name__} {options} --window 30 --json")
    assert (code, err) == (0, "")
    assert json.loads(out) == find(X, 30, **arguments).to_dict("records")


def test_text_shortens_long_lists(command):
    _, out, _ = command("motifs x.npy -w 30 -k 1 --radius 100")
    top = gpusim.motifs(X, 30, 1, radius=100).iloc[0]
    assert out.split()[:7] == [
        "start",
        "neighbor",
        "distance",
        "window",
        "occurrences",
        str(top.start),
        str(top.neighbor),
    ]
    assert f"({len(top.occurrences)} in all)" in out


def test_gaps_and_empty_results_are_explained(command):
    np.save("gaps.npy", [1, 2, np.nan] * 9)
    code, out, err = command("discords gaps.npy -w 5 --json")
    assert (code, out) == (0, "[]\n")
    assert "9 empty or missing values, the first at sample 2" in err
    assert "no two windows" in err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "required"),
        ("motifs x.npy -w ten", "not a number of samples"),
        ("motifs x.npy -w 2", "at least 3"),
        ("discords x.npy -w 901", "longer than"),
        ("motifs absent.csv -w 9", "absent.csv is not a file"),
        ("motifs x.csv -w 9", "'noise', 'walk'"),
        ("motifs x.npy -w 9 --device cuda:99", "cannot be used"),
        ("motifs x.npy -w 9 --memory 1kB", "memory budget"),
        ("demo --threads 0", "threads must be"),
    ],
)
def test_bad_input_exits_2_with_one_line(command, line, message):
    code, out, err = command(line)
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert message in err


def test_ctrl_c_exits_130(command, monkeypatch):
    def interrupt(options):
        raise KeyboardInterrupt

    monkeypatch.setattr(findings, "run", interrupt)
    assert command("motifs x.npy -w 9") == (130, "", "gpusim: interrupted\n")


def test_the_demo_finds_what_it_planted(command):
    code, out, _ = command("demo --device cpu")
    lines = out.splitlines()
    motif, discord = (lines[lines.index(title) + 2].split() for title in ("Top motif", "Top discord"))
    assert code == 0
    assert sorted(map(int, motif[4:])) == list(demo.MOTIF_STARTS)
    assert abs(int(discord[0]) - demo.ANOMALY_START) < demo.WINDOW / 2
    assert "Synthetic" in lines[0]
    assert " s on cpu\n" in out
    source = lines[lines.index("Nearest series") + 2].split()[1]
    assert f"the first was id {source}\n" in out
    assert lines[-1].endswith("1,000 queries found their source first")


def test_doctor(command):
    code, out, _ = command("doctor")
    assert code == 0
    assert "a test search works" in out
    assert "WRONG" not in out
    assert "cuda:0" in out or "nvidia-smi" in out


def test_importing_loads_nothing_heavy():
    heavy = {"cupy", "faiss", "matplotlib", "numba", "pandas", "pywt", "scipy", "sklearn"}
    script = f"import sys, gpusim.cli.main; print(*{heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""
    script = "import sys, gpusim.cli.search, gpusim.cli.find; print('pandas' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"
