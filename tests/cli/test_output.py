"""Files in, and files out."""

import csv
import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import edfio
import numpy as np
import pandas as pd
import pytest
from matplotlib import image
from selenium import webdriver

import gpusim
from gpusim.cli.examples import EXAMPLES
from gpusim.cli.main import main
from gpusim.output import files
from tests import signals

X, SERIES = signals.make("walk", 900), signals.archive("walks", 8, 20)
TIMES = pd.date_range("2024-01-01", periods=900, freq="h")
MARKUP = "<img src=x onerror=document.title='broken'>"
NAMES = ["=1+1", "@SUM(A1)", "-2+3", "-1", MARKUP, "</td><script>document.title='broken'</script>", r"$\oops$", "é電"]


@pytest.fixture(autouse=True)
def saved(command):
    pd.DataFrame({"time": TIMES, "kW": X}).to_csv("demand.csv", index=False, sep=";", decimal=",")
    pd.DataFrame(SERIES).add_prefix("t").assign(id=NAMES).to_csv("named.csv", index=False)


def test_each_table_holds_the_result(command):
    assert command("motifs demand.csv -w 1D -o a.csv -o a.json -o a.PARQUET") == (0, "", "")
    expected = gpusim.motifs(pd.Series(X, TIMES), 24)
    rows = json.loads(Path("a.json").read_text())
    assert rows == json.loads(command("motifs demand.csv -w 24 --json")[1])
    assert rows[0]["occurrence_times"] == [time.isoformat() for time in expected["occurrence_times"][0]]
    for table in (
        pd.DataFrame(rows),
        pd.read_csv("a.csv", converters={"occurrences": json.loads}),
        pd.read_parquet("a.PARQUET"),
    ):
        assert table["distance"].tolist() == pytest.approx(expected["distance"].tolist(), rel=1e-15)
        assert pd.to_datetime(table["time"]).tolist() == expected["time"].tolist()
        assert list(map(list, table["occurrences"])) == expected["occurrences"].tolist()


def test_times_in_options_and_in_text(command):
    np.save("x.npy", X)
    _, out, _ = command("discords x.npy --rate 100 -w 300ms --rows 1s:8s --avoid 1s:2s -k 1")
    top = gpusim.discords(X[100:800], 30, 1, annotation=gpusim.annotate.avoid(X[100:800], 30, (0, 100))).iloc[0]
    assert out.split()[6] == f"{top.start:.0f}" and out.split()[-2].startswith(f"0:00:{1 + top.start / 100:05.2f}")
    _, out, _ = command("find demand.csv demand.csv --query-rows 2024-01-03..2024-01-04T06:00 -k 1")
    assert out.split() == ["query", "start", "distance", "time", "0", "48", "0", "2024-01-03"]


@pytest.mark.parametrize(
    "line",
    [
        "motifs demand.csv",
        "discords demand.csv -w 1D --other demand.csv",
        "discords demand.csv -w 800",
        "find demand.csv demand.csv --query-rows :50",
        "search named.csv -k 2 --metric dtw",
        "search named.csv --radius 0",
    ],
)
def test_pictures(command, line):
    printed = command(line)[1]
    assert command(f"{line} -o a.png -o a.svg")[:2] == (0, printed)
    assert image.imread("a.png")[..., :3].std() > 0.05
    assert line.split()[1] in "".join(ElementTree.parse("a.svg").getroot().itertext())


def test_names_stay_text_in_a_spreadsheet(command):
    command("search named.csv named.csv -k 1 -o a.csv -o a.json")
    with open("a.csv", encoding="utf-8-sig", newline="") as file:
        assert [row["name"] for row in csv.DictReader(file)] == [f"'{name}" for name in NAMES[:3]] + NAMES[3:]
    assert Path("a.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    assert [row["query_name"] for row in json.loads(Path("a.json").read_text())] == NAMES


@pytest.fixture
def browser():
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and driver):
        pytest.skip("needs chromium and chromedriver on the PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    flags = "--headless --disable-gpu --disable-quic --disable-background-networking --disable-component-update"
    for flag in flags.split() + ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
        yield browser


def test_a_report_in_a_browser(browser):
    shutil.copy("named.csv", source := f"{MARKUP}.csv")
    Path("alone").mkdir()
    assert main(["search", source, source, "-k", "1", "-o", "alone/a.html"]) == 0
    browser.get(Path("alone/a.html").absolute().as_uri())
    assert browser.title == browser.find_element("tag name", "h1").text == f"Nearest series in {source}"
    assert [cell.text for cell in browser.find_elements("css selector", "td:nth-child(4)")] == NAMES
    (picture,) = browser.find_elements("css selector", "img, script")
    assert picture.get_property("naturalWidth") > 500 and picture.size["height"] > 300
    assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0
    assert browser.get_log("browser") == []


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("motifs demand.csv -o demand.csv", "would change the input"),
        ("motifs demand.csv -o link.csv", "would change the input"),
        ("motifs link.csv -o ./twin.csv", "would change the input"),
        ("motifs named.csv --stop-pattern twin.csv -o demand.csv", "would change the input"),
        ("search saved -o saved/manifest.json", "would change the input"),
        ("motifs demand.csv -o a.pdf", "must end in one of"),
        ("motifs demand.csv -o absent/a.png", "a folder that exists"),
        ("search saved --explain -o a.csv", "nothing for --output"),
        ("motifs demand.csv -w 1,5h", "write 1.5s"),
        ("motifs demand.csv -w 1D --rows 2025-01-01..", "leaves no samples"),
        ("motifs demand.csv -w 1D --avoid soon:later", "must be a duration"),
        ("motifs demand.csv -w 1D --time none", "rate is not known"),
    ],
)
def test_mistakes_change_nothing(command, line, message):
    os.symlink("demand.csv", "link.csv")
    os.link("demand.csv", "twin.csv")
    gpusim.Index("named.csv", path="saved")
    before = {path: path.read_bytes() for path in Path().rglob("*.*")}
    code, out, err = command(line)
    assert (code, out, err.count("\n")) == (2, "", 1) and message in err
    assert {path: path.read_bytes() for path in Path().rglob("*.*")} == before


@pytest.mark.parametrize(("fault", "code"), [(OSError(28, "No space left on device"), 2), (KeyboardInterrupt, 130)])
def test_a_file_is_whole_or_untouched(command, monkeypatch, fault, code):
    def half(table):
        yield "[{"
        raise fault

    monkeypatch.setattr(files, "as_json", half)
    Path("a.json").write_text("earlier")
    before = set(os.listdir())
    assert command("motifs demand.csv -w 24 -o a.json")[0] == code
    assert Path("a.json").read_text() == "earlier" and set(os.listdir()) == before


def test_a_pipe_that_closes_early_is_quiet():
    np.save("many.npy", signals.archive("walks", 9000, 8))
    with subprocess.Popen([sys.executable, "-m", "gpusim", "search", "many.npy"], stdout=-1, stderr=-1) as process:
        assert process.stdout.readline().split() == [b"query", b"id", b"distance"]
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_every_help_has_examples_that_run(command):
    edfio.Edf([edfio.EdfSignal(signals.make("walk", 4000), 50)]).write("ecg.edf")
    pd.DataFrame({"flow": X, "shake": signals.make("noise", 900)}).to_csv("sensors.csv")
    pd.DataFrame({"meter": np.repeat(list("abc"), 300), "kwh": X}).to_parquet("readings.parquet")
    for name, array in {
        "beat.csv": X[:40],
        "beats.tsv": X.reshape(30, 30),
        "queries.tsv": X[5:65].reshape(2, 30),
    }.items():
        np.savetxt(name, array, delimiter="\t")
    for prog, examples in EXAMPLES.items():
        assert command(f"{prog.removeprefix('gpusim')} --help")[1].endswith(
            "\n  ".join(["examples:", *examples]) + "\n"
        )
        for example in examples * (prog.split()[1:2] not in (["demo"], ["doctor"], ["bench"])):
            assert main(shlex.split(example)[1:]) == 0, example


def test_one_series_of_a_file_against_the_others(command):
    pd.DataFrame({"id": np.repeat(list("abc"), 300), "v": X}).to_csv("long.csv", index=False)
    rows = json.loads(command("find long.csv long.csv --query-series b --query-rows 5:45 --json")[1])
    assert (rows[0]["series"], rows[0]["start"]) == ("b", 5) and len({row["series"] for row in rows}) == 3
    rows = json.loads(command("discords long.csv --series a --other long.csv --other-series c -w 30 --json")[1])
    assert rows == gpusim.discords(X[:300], 30, other=X[600:]).to_dict("records")
