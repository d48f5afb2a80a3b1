"""`gpusim cluster` and `gpusim describe`."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gpusim

TIMES = pd.date_range("2024-01-01 06:00", periods=24 * 42, freq="h")
NOISE = np.random.default_rng(0).standard_normal(len(TIMES))
DEMAND = np.sin(2 * np.pi * TIMES.hour.to_numpy() / np.where(TIMES.day_of_week < 5, 24, 6)) + 0.05 * NOISE
DAYS = DEMAND[18:-6].reshape(-1, 24)
WEEKEND = (np.arange(1, 42) % 7 >= 5).astype(int).tolist()


@pytest.fixture(autouse=True)
def saved(command):
    pd.DataFrame({"time": TIMES, "kW": DEMAND, "later": np.roll(DEMAND, 2) ** 2}).to_csv("demand.csv", index=False)
    pd.DataFrame(DAYS).add_prefix("t").assign(id=[f"=d{n}" for n in range(41)]).to_csv("days.csv", index=False)


def rows_of(command, line):
    code, out, messages = command(f"{line} --json")
    assert code == 0, messages
    return pd.DataFrame(json.loads(out, parse_constant=pytest.fail))


@pytest.mark.parametrize(
    "options",
    ["", "--method wavelet", "--method energy", "--metric dtw --band 2", "--method hierarchical --metric periodic"],
)
def test_days_are_clustered_from_a_recording_or_an_archive(command, options):
    cut = rows_of(command, f"cluster demand.csv -c kW --period 1D --origin 2024-01-01 -k 2 {options}")
    assert cut["cluster"].tolist() == WEEKEND and (cut["start"][0], cut["time"][0]) == (18, "2024-01-02T00:00:00")
    listed = rows_of(command, f"cluster days.csv -k 2 {options}")
    assert listed["cluster"].tolist() == WEEKEND and listed["name"][3] == "=d3"


def test_periods_start_at_the_first_row_and_gaps_are_left_out(command):
    pd.read_csv("demand.csv").drop(30).to_csv("demand.csv", index=False)
    table = rows_of(command, "cluster demand.csv -c kW --period 24")
    assert table["start"].tolist() == [*range(0, 1008, 24)] and np.flatnonzero(table["cluster"] < 0).tolist() == [1]


@pytest.mark.parametrize(
    "line",
    [
        "cluster demand.csv -c kW --period 1D -k 2",
        "cluster days.csv -k 2",
        "cluster days.csv --method autoregressive",
        "describe demand.csv -c all",
        "describe days.csv --series-in rows",
        "describe demand.csv -c kW --lags 6h",
    ],
)
def test_results_are_saved(command, line):
    assert command(f"{line} -o a.html -o a.csv")[:2] == (0, "")
    assert len(pd.read_csv("a.csv")) == len(rows_of(command, line)) and "<img" in Path("a.html").read_text()


def test_describe_prints_what_the_function_gives(command):
    row, expected = rows_of(command, "describe demand.csv -c kW").iloc[0], gpusim.describe(DEMAND).iloc[0]
    assert row["periods"] == expected["periods"] and row["fano_limit"] == pytest.approx(expected["fano_limit"])
    assert ["samples", "48"] in map(str.split, command("describe demand.csv -c kW --rows :2D")[1].splitlines())
    assert rows_of(command, "describe days.csv --series-in rows")["series"][0] == "=d0"
    assert rows_of(command, "describe demand.csv -c kW --rows :5")["duration"].isna().all()
    lagged = rows_of(command, "describe demand.csv -c kW --against later --lags 3")
    assert lagged["lag"].tolist() == [*range(-3, 4)] and lagged["maximal"][5] > 0.9


def test_search_by_a_derived_metric(command):
    table = rows_of(command, "search days.csv -k 1 --metric autocorrelation")
    np.testing.assert_allclose(table["distance"], np.sort(gpusim.pairwise(DAYS, None, gpusim.Autocorrelation()))[:, 1])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("cluster demand.csv -c kW", "--period"),
        ("cluster days.csv --origin 3", "only with --period"),
        ("cluster days.csv -k 99", "need as many series"),
        ("cluster days.csv --method kmeans --metric dtw", "apply to --method kmedoids"),
        ("cluster demand.csv -c kW --period 100D", "no whole period"),
        ("describe days.csv --series-in rows --rows :5", "apply to a recording"),
    ],
)
def test_refusals(command, line, message):
    code, out, messages = command(line)
    assert (code, out) == (2, "") and message in messages
