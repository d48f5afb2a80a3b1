"""Durations going in, and times coming out, for each kind of object that carries them."""

import datetime
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest

import gpusim
from gpusim import annotate
from tests import signals

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

X, Y = signals.make("walk", 600), signals.make("noise", 600)
TIMES = pd.date_range("2024-03-30", periods=600, freq="15min", tz="Europe/Paris")  # over a change of the clocks
CARRIERS = {
    "recording": lambda **columns: gpusim.Recording(
        np.squeeze(list(columns.values())), 1 / 900, TIMES[0], list(columns)
    ),
    "pandas index": lambda **columns: pd.DataFrame(columns, TIMES).squeeze(),
    "pandas column": lambda **columns: pd.DataFrame(columns).assign(when=TIMES),
    "polars": lambda **columns: pl.DataFrame({"when": TIMES} | columns),
}


@pytest.fixture(params=CARRIERS)
def timed(request):
    return CARRIERS[request.param]


@pytest.mark.parametrize("find", [gpusim.motifs, gpusim.discords, gpusim.chains, gpusim.snippets])
def test_tables_gain_times(timed, find):
    table, plain = find(timed(x=X), "6h"), find(X, 24)
    pd.testing.assert_frame_equal(table[plain.columns], plain)
    assert table["time"].tolist() == TIMES[plain["start"]].tolist()
    for positions, times in ("neighbor", "neighbor_time"), ("occurrences", "occurrence_times"), ("links", "link_times"):
        if positions in plain:
            assert np.all(np.array(table[times][0]) == np.array(TIMES[plain[positions][0]]))


def test_profiles_keep_the_index(timed):
    profile, plain = gpusim.matrix_profile(timed(x=X), "6h", exclusion="2h"), gpusim.matrix_profile(X, 24, exclusion=8)
    table = profile.to_pandas()
    assert table.index.tolist() == TIMES[:577].tolist() and table["distance"].tolist() == plain.distances.tolist()
    assert table["neighbor_time"].tolist() == TIMES[plain.indices].tolist()
    assert profile.discords()["time"].tolist() == TIMES[plain.discords()["start"]].tolist()
    assert "577 windows of 24 samples (6 h)" in repr(profile)
    boundaries, _ = regimes = gpusim.regimes(timed(x=X), "3h", margin="5h")
    assert regimes.times.tolist() == TIMES[boundaries].tolist() == TIMES[gpusim.regimes(X, 12, margin=20)[0]].tolist()
    pan = gpusim.pan_profile(timed(x=X), ["3h", "6h"], 10)
    assert pan.windows.tolist() == [12, 24] and pan.times.tolist() == TIMES[pan.starts].tolist()


def test_channels_keep_their_names(timed):
    table = gpusim.motifs(timed(a=X, b=Y), ["3h", "6h"], channels=1)
    assert table["channels"][0] == ["a"] and table["time"][0] == TIMES[table["start"][0]]
    motif = gpusim.multichannel_profile(timed(a=X, b=Y), "6h", include=["b"]).motifs(1, channels=1)
    assert motif["channels"][0] == ["b"] and motif["neighbor_time"][0] == TIMES[motif["neighbor"][0]]
    assert gpusim.find(np.array([X, Y])[:, 50:70], timed(a=X, b=Y), 1).to_pandas()["time"][0] == TIMES[50]


def test_everything_else_takes_them(timed):
    x = timed(x=X)
    distances, starts = found = gpusim.find(X[100:130], x, 99)
    assert found.to_pandas()["time"].tolist() == TIMES[starts[starts >= 0]].tolist() and distances[0] == 0
    assert pickle.loads(pickle.dumps(found)).to_pandas().equals(found.to_pandas())
    np.testing.assert_array_equal(gpusim.distance_profile(X[:9], x), gpusim.distance_profile(X[:9], X))
    np.testing.assert_array_equal(annotate.complexity(x, "6h"), annotate.complexity(X, 24))
    assert gpusim.mpdist(x, timed(y=Y), "6h") == gpusim.mpdist(X, Y, 24)
    assert gpusim.warping_path(x, Y)[0] == gpusim.warping_path(X, Y)[0]
    ladder = gpusim.suggest_windows(x)
    assert (ladder["duration"] == ladder["window"] * pd.Timedelta("15min")).all()
    expected = annotate.avoid(X, 24, [(96, 100), (4, 8)])
    np.testing.assert_array_equal(annotate.avoid(x, "6h", [("2024-03-31", TIMES[100]), ("1h", "2h")]), expected)


def test_neighbours_have_the_times_of_their_own_series():
    other = pd.Series(Y, TIMES + pd.Timedelta("400D"))
    table = gpusim.discords(pd.Series(X, TIMES), "6h", other=other)
    assert table["neighbor_time"].tolist() == other.index[table["neighbor"]].tolist()
    assert "neighbor_time" not in gpusim.motifs(pd.Series(X, TIMES), 24, other=Y)
    with pytest.warns(UserWarning, match="compared sample by sample"):
        gpusim.matrix_profile(gpusim.Recording(X, 100), 24, gpusim.Recording(Y, 250))


def test_a_window_without_a_neighbour_has_no_time():
    x = gpusim.Recording(np.where(np.arange(600) == 0, np.nan, X), 360)
    table = gpusim.matrix_profile(x, 24, k=2).to_pandas()
    assert table["neighbor_time_2"].isna().tolist() == [True] + [False] * 576


@pytest.mark.parametrize(
    "window", ["800ms", "0.8 s", "800 MS", "0:00:00.8", datetime.timedelta(seconds=0.8), np.timedelta64(800, "ms")]
)
def test_spellings_of_a_duration(window):
    assert gpusim.matrix_profile(gpusim.Recording(X, 360), window).window == 288


def test_days_and_periods():
    x = pd.Series(X, pd.period_range("2024-01-01", periods=600, freq="h"))
    assert [gpusim.matrix_profile(x, window).window for window in ("1D", "1d", "1 day", "1w", "1h30min 1d")] == [
        24,
        24,
        24,
        168,
        26,
    ]


@pytest.mark.parametrize(
    ("x", "window", "message"),
    [
        (X, "1s", "rate is not known"),
        (gpusim.Recording(X, 10), "100ms", "at least 3 samples, but '100ms' is 1 at 10 Hz"),
        (gpusim.Recording(X, 10), "1h", "longer than"),
        *((gpusim.Recording(X, 10), text, "or a duration such as") for text in ("30", "1M", "-1s", "5 parsecs")),
    ],
)
def test_durations_that_cannot_be_used(x, window, message):
    with pytest.raises(gpusim.InputError, match=message):
        gpusim.motifs(x, window)


def test_an_uneven_index_is_reported_and_read_makes_gaps():
    x = pd.Series(X, TIMES).drop(TIMES[300:310])
    with pytest.warns(UserWarning, match=r"jump after 2024-04-02 03:45.*gpusim.read\(x\)") as notes:
        assert len(gpusim.matrix_profile(x, "6h").distances) == 567
    assert notes[0].filename == __file__
    with pytest.warns(UserWarning, match="missing samples are gaps"):
        assert np.isinf(gpusim.matrix_profile(gpusim.read(x), "6h").distances).sum() == 33
    with pytest.warns(UserWarning, match="not rising"):
        assert gpusim.motifs(x[::-1], 24)["start"].tolist() == gpusim.motifs(x.to_numpy()[::-1], 24)["start"].tolist()


def test_slices_keep_their_times():
    recording = gpusim.Recording(np.array([X, Y]), 360, channels=["a", "b"])
    part = recording["b"]["500ms":"1s"][10:-10]
    assert part.values.tolist() == Y[190:350].tolist() and part.channels == ["b"]
    assert part.times([0])[0] == pd.Timedelta("527778us") and len(part["750ms":]) == 80
    assert all(len(recording[time:]) == 600 - position for position, time in enumerate(recording.times()))
    assert recording.to_pandas()["b"].tolist() == Y.tolist()
    assert repr(recording) == "<Recording of 600 samples of 'a', 'b', 1.67 s at 360 Hz>"
    with pytest.raises(gpusim.InputError, match="no start time"):
        recording["2024-01-01":]
    with pytest.raises(gpusim.InputError, match="channel"):
        gpusim.find(X[:9], recording)


@pytest.mark.parametrize("start", [None, "2024-01-01", "stamps"])
def test_a_duration_counts_from_the_start_of_the_whole(start):
    stamped = gpusim.read(pd.Series(X, pd.date_range("2024", periods=600, freq="100ms")))
    recording = stamped if start == "stamps" else gpusim.Recording(X, 10, start)
    assert recording["10s":"20s"][5:]["12s":"14s"].values.tolist() == X[120:140].tolist()


def test_a_week_of_weekdays_has_five_samples():
    assert gpusim.matrix_profile(pd.Series(X, pd.bdate_range("2020", periods=600)), "2W").window == 10


def test_tables_that_need_reading_say_so():
    with pytest.warns(UserWarning, match="'time' of x holds no times"):
        gpusim.motifs(pd.DataFrame({"time": np.arange(600) / 100, "v": X}), 30)
    for x in pd.DataFrame({"time": TIMES.astype(str), "v": X}), "x.csv":
        with pytest.raises(gpusim.InputError, match=r"gpusim\.read\(x\)"):
            gpusim.motifs(x, 30)
