import json
from pathlib import Path

import numpy as np
import pytest

import gpusim
from tests import signals

SERIES = signals.archive("walks", 60, 20)
NAMES = ["=1+1", "<b>é", "a,b\x1b[2J", *(f"n{number}" for number in range(3, 50))]


@pytest.fixture(autouse=True)
def built(command):
    for name, part in {"a": SERIES[:30], "b": SERIES[30:50], "queries": SERIES[50:], "one": SERIES[2]}.items():
        np.save(f"{name}.npy", part)
    np.save("short.npy", SERIES[:, :19])
    Path("names.txt").write_text(" \r\n".join(NAMES) + "\r\n \r\n", encoding="utf-8-sig", newline="")
    Path("latin.txt").write_text("é", encoding="latin-1")
    code, out, err = command("index build saved a.npy b.npy --names names.txt")
    assert (code, err) == (0, "") and out.startswith("50 series of length 20, normalised\n")


def rows(command, line):
    code, out, _ = command(f"search {line} --json")
    assert code == 0
    return json.loads(out)


def test_search_gives_what_python_does(command):
    distances, ids = gpusim.Index(SERIES[:50]).search(SERIES[50:], 2)
    assert rows(command, "saved -k 2 queries.npy") == [
        {"query": query, "id": number, "distance": distance, "name": NAMES[number]}
        for query in range(10)
        for distance, number in zip(distances[query], ids[query], strict=True)
    ]


def test_a_file_is_searched_without_saving_an_index(command):
    distances, ids = gpusim.Index(SERIES[:30], normalize=False).range_search(SERIES[2], 12)
    expected = [{"query": 0, "id": n, "distance": d} for d, n in zip(distances, ids, strict=True)]
    assert rows(command, "a.npy one.npy --radius 12 --no-normalize") == expected and len(expected) > 1


def test_editing_and_a_self_search(command):
    assert command("index add saved one.npy")[1] == "Added 1 series, with ids 50 to 50; the index holds 51\n"
    assert command("index remove saved 0 1")[1] == "Removed 2 series; the index holds 49\n"
    pairs = [(row["query"], row["id"], row["name"]) for row in rows(command, "saved --radius 0")]
    assert pairs == [(2, 50, None), (50, 2, NAMES[2])]
    info = json.loads(command("index info saved --json --verify")[1])
    assert info == {"series": 49, "shape": [20], "normalize": True, "gaps": 0}


def test_text_output(command):
    lines = command("search saved one.npy -k 99999999999")[1].splitlines()
    assert [line.split() for line in lines[:2]] == [
        ["query", "id", "distance", "name"],
        ["0", "2", "0", repr(NAMES[2])],
    ]
    assert len(lines) == 51
    assert "refined in float64" in command("search saved queries.npy --explain")[1]
    assert command("search saved queries.npy --radius 0") == (0, "", "gpusim: nothing was found for 10 of 10 queries\n")


def test_gaps_are_reported(command):
    np.save("gaps.npy", np.where(SERIES[7, 7] == SERIES, np.nan, SERIES))
    code, _, err = command("index build other gaps.npy")
    assert (code, err) == (
        0,
        "gpusim: 1 of 60 series hold NaN or inf, and will never be neighbours; "
        "if NaN pads shorter series, build with any_length=True (--any-length)\n",
    )


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("search saved short.npy", "length of queries is 19, but the series in the index have length 20"),
        ("search saved names.txt", "names.txt, line 3"),
        ("search saved one.npy --no-normalize", "was built to normalise"),
        ("search saved one.npy -k 0", "k must be at least 1"),
        ("search saved one.npy -k 1 --radius 1", "not allowed with"),
        ("search saved one.npy --radius 1 --approximate", "always exact"),
        ("search nowhere one.npy", "no such folder"),
        ("search . one.npy", "has no manifest.json"),
        ("index build saved a.npy", "already an index"),
        ("index build a.npy b.npy", "holds other data"),
        ("index build new a.npy short.npy", "length of short.npy is 19"),
        ("index build new a.npy --names names.txt", "50 names for 30 series"),
        ("index build new a.npy --names latin.txt", "not UTF-8"),
        ("index build new a.npy --features sax", "features must be one of"),
        ("index add saved absent.npy", "absent.npy is not a file"),
        ("index remove saved 3 50", "no series with id 50"),
        ("index remove saved 99999999999999999999999", "ids must be whole numbers"),
        (f"index info {'a' * 300}", "too long"),
        ("index info a.npy", "not a folder"),
        ("index", "required"),
    ],
)
def test_bad_input_exits_2_with_one_line(command, line, message):
    code, out, err = command(line)
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert message in err
    assert len(gpusim.Index.open("saved")) == 50
