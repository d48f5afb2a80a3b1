"""`gpusim bench compare`, on a file of format 1 that every release must open."""

import json
from pathlib import Path

import pytest

from gpusim.cli.main import main

SAVED = Path(__file__).with_name("format-1.json")


@pytest.fixture
def compare(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def compare(content, *options):
        Path("b.json").write_text(content if isinstance(content, str) else json.dumps(content), "utf-8-sig")
        return main(["bench", "compare", str(SAVED), "b.json", *options]), *capsys.readouterr()

    return compare


def faster():
    content = json.loads(SAVED.read_text())
    content["devices"][0]["hardware"] = "<b>$\\x$"
    for row in content["devices"][0]["workloads"]:
        row["compute"] = {name: seconds / 2 for name, seconds in row["compute"].items()}
    return content


def test_a_table_and_a_chart(compare):
    rows = json.loads(compare(faster(), "--json")[1])
    assert [row["speed"] for row in rows] == [1, 2] * 10 and rows[0]["workload"] == rows[1]["workload"]
    assert [line.count("#") for line in compare(faster())[1].splitlines() if "#" in line] == [15, 30] * 10
    assert compare(faster(), "-o", "chart.png", "-o", "page.html")[0] == 0
    assert Path("chart.png").stat().st_size and "<b>" not in Path("page.html").read_text()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"workload_version": 2}, "another version of the workloads"),
        ({"set": "full"}, "another set"),
        ({"format": 2}, "later gpusim"),
        ({"devices": []}, "damaged"),
        ({"kind": "other"}, "not a file of results"),
        ("[1, 2", "damaged"),
    ],
)
def test_refusals(compare, content, message):
    code, out, messages = compare(content if isinstance(content, str) else faster() | content)
    assert (code, out) == (2, "") and message in messages
