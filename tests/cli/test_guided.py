"""The options of `motifs` and `discords` that say where and how to look."""

import json

import numpy as np
import pandas as pd
import pytest

import gpusim
from gpusim import annotate
from gpusim.cli.main import main
from tests import signals

X, SHAKE = signals.make("walk", 900).clip(-20, 3), signals.make("noise", 900) * np.linspace(0, 2, 900)
OWN = np.linspace(0, 1, 871)


@pytest.fixture(autouse=True)
def files(command):
    pd.DataFrame({"shake": SHAKE, "x": X}).to_csv("x.csv", index=False)
    np.save("stop.npy", X[200:250])
    np.savetxt("own.csv", OWN)


@pytest.mark.parametrize("find", [gpusim.motifs, gpusim.discords])
@pytest.mark.parametrize(
    ("options", "annotation"),
    [
        ("--motion shake", annotate.motion(SHAKE, 30)),
        ("--motion shake --motion-limit 2 --clipping", annotate.motion(SHAKE, 30, 2) * annotate.clipping(X, 30)),
        ("--complexity --annotation own.csv", annotate.complexity(X, 30) * OWN),
        ("--stop-pattern stop.npy --stop-radius 4", annotate.stop_pattern(X, 30, X[200:250], 4)),
        ("--avoid :300 --avoid 800:", annotate.avoid(X, 30, [(0, 300), (800, 900)])),
        ("--prefer 100:400", annotate.prefer(X, 30, (100, 400))),
    ],
)
def test_annotations(command, find, options, annotation):
    code, out, err = command(f"{find.__name__} x.csv -c x -w 30 --json {options}")
    assert (code, err) == (0, "")
    assert json.loads(out) == find(X, 30, annotation=annotation).to_dict("records")


def test_lengths_rows_neighbours_and_channels(command):
    _, out, err = command("discords x.csv -c x --rows 100:800 --avoid 0:50 --json")
    expected = gpusim.discords(X[100:800], annotation=lambda window: annotate.avoid(X[100:800], window, (0, 50)))
    assert json.loads(out) == expected.to_dict("records")
    assert "trying a window of 64 samples: no period" in err
    _, out, _ = command("discords x.csv -c x -w 20,40 --neighbors 2 --direction left --json")
    assert json.loads(out) == gpusim.discords(X, [20, 40], neighbors=2, direction="left").to_dict("records")
    _, out, _ = command("motifs x.csv -c x -c shake -w 30 -k 1 --channels 1")
    assert out.split()[-1] == "x" and out.split()[5] == "channels"


def test_known_guided_motifs(data, capsys):
    hemoglobin = ["hemoglobin.csv", "-c", "Hemoglobin Concentration", "--rows", "6000:14000", "-w", "600"]
    hemoglobin += ["--motion", "Sensor Acceleration", "--motion-limit", "10000"]
    eog = ["eog.csv", "-w", "450", "--clipping"]
    for (name, *options), expected in (hemoglobin, [1779, 2471, 6.07399]), (eog, [6922, 8867, 7.61155]):
        assert main(["motifs", str(data.FOLDER / "recordings" / name), *options, "--json"]) == 0
        assert list(json.loads(capsys.readouterr().out)[0].values())[:3] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-w 31 --annotation own.csv", "has 871 values, but needs one for each window: 870"),
        ("--annotation own.csv", "give that with --window"),
        ("-w 30 --motion-limit 3", "--motion-limit applies only with --motion"),
        ("-w 30 --motion absent", "no column 'absent'"),
        ("-w 30 --avoid 9:3", "not a range"),
        ("-w 30 --avoid 900:", "after the end"),
        ("-w 30 --rows 900:", "only 900 samples"),
        ("-w 30 -c shake --other x.csv", "only to one channel"),
    ],
)
def test_bad_input_exits_2_with_one_line(command, options, message):
    code, out, err = command(f"motifs x.csv -c x {options}")
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert message in err
