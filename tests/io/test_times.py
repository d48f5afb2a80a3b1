"""The time columns of tables."""

import numpy as np
import pandas as pd
import pytest

import gpusim

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

TIMES = pd.date_range("2024-05-30 22:00", periods=60, freq="90min")


def lines(stamps, header="time,v"):
    return f"{header}\n" + "".join(f"{stamp},{number}\n" for number, stamp in enumerate(stamps))


@pytest.mark.parametrize(
    "spelling",
    [
        *(
            "%Y-%m-%d %H:%M:%S",
            "%Y-%m-%dT%H:%M",
            "%Y/%m/%d %H:%M",
            "%d/%m/%Y %H:%M",
            "%m/%d/%Y %H:%M:%S",
            "%d.%m.%Y %H:%M",
        ),
        *("%d.%m.%y %H:%M", "%m/%d/%y %I:%M %p", "%d %b %Y %H:%M", "%d-%b-%y %H:%M:%S", '"%B %d, %Y %I:%M:%S %p"'),
        *("%Y%m%d%H%M", "%Y%m%dT%H%M%S", " %Y-%m-%d %H:%M ", '"%Y-%m-%d %H:%M:%S,000"', '"%a, %d %b %Y %H:%M:%S"'),
    ],
)
def test_spellings_of_dates(read, spelling):
    recording = read(lines(TIMES.strftime(spelling)))
    assert recording.times().equals(TIMES) and recording.rate == pytest.approx(1 / 5400)
    assert recording.start == TIMES[0] and recording.values.tolist() == list(range(60))


def test_a_date_beside_a_time_of_day(read):
    assert read(lines(TIMES.strftime("%d/%m/%Y,%H:%M:%S"), "Date,Time,v")).times().equals(TIMES)
    assert read(lines(TIMES.strftime("%Y-%m-%d,%Y-%m-%d %H:%M"), "day,when,v")).times().equals(TIMES)
    assert read(lines(TIMES.strftime("%I:%M %p"))).times().equals(TIMES - TIMES[0].normalize())


def test_zones_and_counts_since_1970(read):
    instants = pd.date_range("2024-10-26 20:00", periods=20, freq="30min", tz="Europe/Berlin")
    seconds = instants.as_unit("s").asi8
    for stamps in (
        instants,
        instants.tz_convert("UTC").strftime("%Y-%m-%dT%H:%M:%SZ"),
        seconds,
        1000 * seconds,
        1.0 * seconds,
    ):
        assert (read(lines(stamps)).times() == instants).all()
    assert read(lines(instants)).start.isoformat() == "2024-10-26T20:00:00+02:00"
    assert (read(lines((TIMES - pd.Timestamp("1899-12-30")) / pd.Timedelta("1D"), "Date,v")).times() == TIMES).all()


@pytest.mark.parametrize(
    ("stamps", "guess", "unit", "rate"),
    [
        (45_000 + np.arange(9) / 48, "days, as spreadsheets", "D", 1 / 1800),
        (1234567890123456 + 20_000_000 * np.arange(9), "us since 1970", "ns", 50),
        (600_000_000 + 1000 * np.arange(9), "s since 1970", "us", 1000),
    ],
)
def test_a_doubtful_unit_is_reported(read, stamps, guess, unit, rate):
    with pytest.warns(UserWarning, match=f"taken as {guess}"):
        read(lines(stamps))
    assert read(lines(stamps), time_unit=unit).rate == pytest.approx(rate)


def test_a_stopwatch_is_not_taken_for_a_clock(read):
    content = lines(f"{second // 60}:{second % 60:02}" for second in range(1600))
    with pytest.raises(gpusim.InputError, match=r"'25:00'.*seconds or in minutes"):
        read(content)
    assert read(content, time_unit="s").rate == 1


def test_midnights_and_packed_dates(read):
    hours = pd.date_range("2024-03-14", periods=60, freq="h")
    bare = hours.strftime("%m/%d/%Y %H:%M").str.removesuffix(" 00:00")
    late = (hours - pd.Timedelta("1h")).strftime("%Y-%m-%d ") + [f"{hour or 24:02}:00" for hour in hours.hour]
    for stamps in bare, late, hours.strftime("%Y%m%d%H"), hours.strftime("%y-%m-%d %H:%M"):
        assert read(lines(stamps)).times().equals(hours)
    months = pd.date_range("2020", periods=30, freq="MS")
    for spelling in "%Y%m", "%b %Y", "%Y-%m":
        assert read(lines(months.strftime(spelling))).times().equals(months)


def test_plain_numbers_need_a_unit(read):
    for name, step in ("time (s)", 0.004), ("time_ms", 4), ("Time [µs]", 4000), ("seconds", 0.004):
        assert read(lines(step * np.arange(9), f"{name},v")).rate == pytest.approx(250)
    with pytest.warns(UserWarning, match="is taken as seconds"):
        assert read(lines(0.004 * np.arange(9))).rate == pytest.approx(250)
    unknown = read(content := lines(range(0, 36, 4)))
    assert unknown.rate is None and unknown.times([2]).tolist() == [8]
    assert read(content, time_unit="ms").rate == read(content, rate=250).rate == 250
    assert read(lines(np.arange(9) / 2, "Time,v\n(ms),(V)")).rate == 2000
    assert read("time,v\n5,1\n2,2\n9,3\n1,4\n", "v").clock is None  # a measurement that is called time


def test_day_and_month_are_not_guessed(read):
    content = lines(f"01/0{number}/2024" for number in range(1, 8))
    with pytest.raises(gpusim.InputError, match=r"line 3: '01/02/2024'.*day or the month.*--date-format day-first"):
        read(content)
    assert read(content, date_format="day-first").times()[1] == pd.Timestamp("2024-02-01")
    assert read(content, date_format="%m/%d/%Y").times()[1] == pd.Timestamp("2024-01-02")


def test_a_jump_is_the_same_as_missing_values(read):
    rows = lines(TIMES).splitlines(keepends=True)
    content = "".join([*rows[:11], ",\n", "\n", *rows[14:30], *rows[31:]])
    with pytest.warns(UserWarning, match=r"jumps 2 time\(s\), first after 2024-05-31 11:30"):
        recording = read(content)
    np.testing.assert_array_equal(recording.values, np.where(np.isin(range(60), [10, 11, 12, 29]), np.nan, range(60)))
    assert recording.times().equals(TIMES)
    assert read(content, jumps="ignore").times([10])[0] == TIMES[13] and len(read(content, time=False)) == 57


def test_a_vast_jump_takes_one_sample(read):
    with pytest.warns(UserWarning, match="jumps"):
        recording = read(lines([0, 1, 2, 10**11, 10**11 + 1], "time_ms,v"))
    np.testing.assert_array_equal(recording.values, [0, 1, 2, np.nan, 3, 4])
    assert recording.rate == 1000 and recording.times([4])[0] == pd.Timedelta(10**8, "s")


@pytest.mark.parametrize(
    "stamps",
    [
        pd.bdate_range("2024-01-02", periods=300, tz="America/New_York"),
        pd.Timestamp("2024") + pd.to_timedelta(np.round(np.arange(300) * 20 // 15.625 * 15.625), unit="ms"),
        pd.date_range("2020-01-01", periods=40, freq="MS"),
        pd.date_range("2024-01-01", periods=900, freq=pd.Timedelta(1 / 700, "s")).round("ms"),
        TIMES + pd.to_timedelta(np.random.default_rng(0).integers(-20, 20, 60), unit="min"),
    ],
    ids=["weekdays", "a coarse clock", "months", "rounded", "jitter"],
)
def test_these_are_no_jumps(read, stamps):
    assert read(lines(stamps)).values.tolist() == list(range(len(stamps)))


def test_newest_first_is_turned_round(read):
    with pytest.warns(UserWarning, match="read in reverse"):
        recording = read(lines(TIMES[::-1]))
    assert recording.times().equals(TIMES) and recording.values[0] == 59


@pytest.mark.parametrize(
    ("stamps", "message"),
    [
        (TIMES[[0, 1, 1, 2]], "line 4: .* repeats the time on line 3"),
        (TIMES[[0, 2, 1, 3]], "line 4: .* is earlier than the time on line 3"),
        ([*TIMES[:3], "", TIMES[4]], "line 5: an empty cell .* no time"),
        ([*TIMES[:3], "2024-13-45 00:00:00", TIMES[4]], "line 5: '2024-13-45 00:00:00' .* is no time like"),
        ([*TIMES[:9], "End"], "line 11: 'End'"),
    ],
)
def test_faults_name_their_line(read, stamps, message):
    with pytest.raises(gpusim.InputError, match=message + ".*--time none"):
        read(lines(stamps))
    assert len(read(lines(stamps), time=False)) == len(stamps)


def test_an_unknown_spelling_is_reported(read):
    content = lines(TIMES.strftime("day %j of %Y at %H.%M"))
    with pytest.warns(UserWarning, match="'time' is not read as times"):
        assert read(content).clock is None
    assert read(content, time="time", date_format="day %j of %Y at %H.%M").times().equals(TIMES)
