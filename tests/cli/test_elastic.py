import json

import numpy as np
import pandas as pd
import pytest

import gpusim
from gpusim import DTW, LCSS, Euclidean
from tests import oracle, signals

X, SERIES = signals.archive("walks", 2, 400), signals.archive("walks", 30, 20)
METRICS = [
    ("", Euclidean()),
    ("--metric dtw", DTW()),
    ("--metric DTW --band 2", DTW(2)),
    ("--metric dtw --band 10%", DTW("10%")),
    ("--metric lcss --epsilon 0.3 --band none", LCSS(0.3)),
]


@pytest.fixture(autouse=True)
def files(command):
    pd.DataFrame(X.T, columns=["a", "b"]).to_csv("x.csv", index=False)
    pd.DataFrame(X[:, 50:80].T, columns=["a", "b"]).to_csv("both.csv", index=False)
    np.save("column.npy", X[1, 50:80, None])
    np.save("number.npy", 3.0)
    pd.DataFrame({"time": range(30)}).to_csv("time.csv", index=False)
    np.savetxt("one.txt", X[1, 50:80])
    for name, array in {"x": X[1], "channels": X, "series": SERIES, "query": X[1, 50:80], "both": X[:, 50:80]}.items():
        np.save(f"{name}.npy", array)


def rows(command, line):
    code, out, _ = command(f"{line} --json")
    assert code == 0
    return pd.DataFrame(json.loads(out))


@pytest.mark.parametrize(("options", "metric"), METRICS)
def test_find_and_search_take_each_metric(command, options, metric):
    distances, starts = gpusim.find(X[1, 50:80], X[1], 4, metric)
    for given in (
        "query.npy x.npy",
        "column.npy x.npy",
        "both.csv x.npy -c b",
        "one.txt x.csv -c b",
        "both.csv -c b x.csv",
        "query.npy channels.npy -c 1",
    ):
        found = rows(command, f"find {given} -k 4 {options}")
        assert found.to_dict("list") == {"query": [0] * 4, "start": starts.tolist(), "distance": distances.tolist()}
    found = rows(command, f"search series.npy series.npy -k 3 {options}")
    truth = oracle.elastic_matrix(SERIES, SERIES, metric)
    oracle.check_neighbors(*(found[name].to_numpy().reshape(-1, 3) for name in ("distance", "id")), truth)


def test_find_with_several_channels_queries_and_files(command):
    starts = gpusim.find(X[:, 50:80], X, 3, DTW(3))[1].tolist()
    for given in "both.csv x.csv -c a -c b", "both.npy channels.npy -c 0 -c 1", "both.npy x.csv -c a -c b":
        assert rows(command, f"find {given} -k 3 --metric dtw --band 3")["start"].tolist() == starts
    code, out, err = command("find both.npy query.npy x.npy --radius 0")
    assert (code, err) == (0, "gpusim: nothing was found for 1 of 2 queries\n")
    assert out.split() == ["query", "start", "distance", "file", "1", "0", "0", "query.npy", "1", "50", "0", "x.npy"]
    assert len(rows(command, "find query.npy x.npy -k 1000000000000")) < 14


def test_files_lose_their_padding(command):
    padded, lengths = SERIES.copy(), np.arange(30) % 9 + 12
    padded[np.arange(20) >= lengths[:, None]] = np.nan
    np.save("padded.npy", padded)
    series = [x[:length] for x, length in zip(SERIES, lengths, strict=True)]
    assert command("index build saved padded.npy --any-length")[1].startswith("30 series of any length")
    for archive in "saved", "padded.npy":
        found = rows(command, f"search {archive} padded.npy -k 2 --metric dtw --band 1")
        neighbors = (found[name].to_numpy().reshape(-1, 2) for name in ("distance", "id"))
        oracle.check_neighbors(*neighbors, oracle.elastic_matrix(series, series, DTW(1)))
    assert "refined in float64" in command("search saved --metric dtw series.npy --explain")[1]
    starts = gpusim.find(series, X[1], 1)[1]
    assert rows(command, "find padded.npy x.npy -k 1")["start"].tolist() == starts.ravel().tolist()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("find query.npy x.npy --band 3", "--band applies to"),
        ("find query.npy x.npy --metric dtw --band 0.1", "such as '10%'"),
        ("find query.npy x.npy --metric lcss", "needs --epsilon"),
        ("search series.npy --metric dtw --epsilon 1", "no other metric"),
        ("search series.npy --metric erp", "invalid choice"),
        ("find time.csv x.csv -c b", "has no column 'b'"),
        ("search number.npy series.npy --metric dtw", "is a single"),
        ("find x.npy query.npy", "is longer than"),
        ("find query.npy x.csv", "choose one with --column"),
        ("find query.npy x.npy -k 0", "at least 1"),
        ("find query.npy x.csv -c a -c b", "1 channel(s) and x has 2"),
    ],
)
def test_bad_input_is_named(command, line, message):
    code, out, err = command(line)
    assert (code, out, err.count("\n")) == (2, "", 1) and message in err
