"""Tables that hold many series."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import gpusim
from tests import signals

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

SERIES, IDS = signals.archive("walks", 4, 12).astype(float), ["007", "NA", "b", "1e3"]
TIMES = pd.date_range("2024-01-01", periods=12, freq="h")
LONG = pd.DataFrame(
    {"series_id": np.repeat(IDS, 12), "when": np.tile(TIMES, 4), "kw": SERIES.ravel(), "label": np.repeat([1, 2], 24)}
)


@pytest.fixture(params=["csv", "parquet", "pandas", "polars"])
def through(request, tmp_path):
    """Read a table by each route."""

    def through(table, column=None, **options):
        path = tmp_path / f"a.{request.param}"
        if request.param in ("csv", "parquet"):
            getattr(table, f"to_{request.param}")(path, index=False)
        source = {"pandas": table, "polars": pl.from_pandas(table)}.get(request.param, path)
        return gpusim.read(source, column, **options)

    return through


@pytest.mark.parametrize("order", [[], ["when"]], ids=["by series", "by time"])
def test_long(through, order):
    table = LONG.sort_values(order, kind="stable")
    archive = through(table)
    np.testing.assert_array_equal(archive.values, SERIES)
    assert (archive.ids.tolist(), archive.labels.tolist(), archive.channels) == (IDS, [1, 1, 2, 2], ["kw"])
    one = through(table, series="NA")
    assert one.values.tolist() == SERIES[1].tolist() and one.times().equals(TIMES)
    with pytest.raises(gpusim.InputError, match=r"holds 4 series.*--series.*'007', 'NA'"):
        through(table, kind="recording")


def test_long_with_channels_jumps_and_disorder(through):
    table = LONG.rename(columns={"series_id": "meter"}).assign(volts=-LONG["kw"]).drop([14, 47])
    with pytest.raises(gpusim.InputError, match=r"is earlier than.*--id"):
        through(table, "kw")
    with pytest.warns(UserWarning) as notes:
        archive = through(table[::-1], "all", id="meter")
    assert "are sorted" in str(notes[0].message) and "01:00:00 in 'NA'" in str(notes[1].message)
    assert [len(archive[name]) for name in IDS] == [12, 12, 12, 11]
    np.testing.assert_array_equal(archive["NA"].values, np.where(np.arange(12) == 2, np.nan, [SERIES[1], -SERIES[1]]))
    with pytest.raises(gpusim.InputError, match="repeats the time"):
        through(pd.concat([LONG[:5], LONG[4:]]))


def test_series_that_take_turns_or_have_numbered_times(through):
    polled = LONG.assign(when=LONG["when"] + np.repeat(range(4), 12) * pd.Timedelta("1s")).sort_values("when")
    np.testing.assert_array_equal(through(polled).values, SERIES)
    shuffled = LONG.drop(columns="when").assign(time=np.tile(range(12), 4)).sample(frac=1, random_state=0)
    with pytest.warns(UserWarning, match="are sorted"):
        assert through(shuffled)["b"].values.tolist() == SERIES[2].tolist()


def test_ids_within_one_recording(through):
    table = LONG.assign(when=pd.date_range("2024", periods=48, freq="h"))
    assert len(through(table)) == 48 and len(through(table, kind="archive")) == 4
    with pytest.warns(UserWarning, match="seems to tell series apart"):
        assert len(through(table.drop(columns="when"), kind="recording")) == 48


@pytest.mark.parametrize(
    "table",
    [
        pd.DataFrame(SERIES.T, columns=IDS).assign(time=TIMES),
        pd.DataFrame(SERIES).add_prefix("t").assign(id=IDS),
        pd.concat([pd.Series(IDS, name="name"), pd.DataFrame(SERIES).rename(columns=str)], axis=1),
    ],
    ids=["columns", "rows", "numbered"],
)
def test_wide(through, table):
    archive = through(table, kind="archive")
    np.testing.assert_array_equal(archive.values, SERIES)
    assert archive.ids.tolist() == IDS


def test_wide_without_ids(through):
    assert through(pd.DataFrame(SERIES.T, columns=list("abcd")), kind="archive").ids.tolist() == list("abcd")
    numbered = pd.DataFrame(SERIES).rename(columns=str)
    np.testing.assert_array_equal(through(numbered, kind="archive").values, SERIES)
    with pytest.raises(gpusim.InputError, match="in each row, or in each of 's0'"):
        through(numbered.add_prefix("s"), kind="archive")
    np.testing.assert_array_equal(through(numbered.add_prefix("s"), series_in="columns").values, SERIES.T)


def test_a_series_in_each_cell(tmp_path):
    pd.DataFrame({"id": IDS, "x": [row[: 9 + n] for n, row in enumerate(SERIES)]}).to_parquet(tmp_path / "a.parquet")
    archive = gpusim.read(tmp_path / "a.parquet")
    assert archive["b"].values.tolist() == SERIES[2, :11].tolist()
    pd.DataFrame({"v": SERIES[0], "tags": [["a"]] * 12}).to_parquet(tmp_path / "a.parquet")
    assert gpusim.read(tmp_path / "a.parquet").values.tolist() == SERIES[0].tolist()


def test_labels_in_the_first_column(read):
    content = "".join("\t".join(map(str, [number % 2, *row])) + "\n" for number, row in enumerate(SERIES))
    assert read(content, name="Pump_TRAIN.tsv").labels.tolist() == [0, 1, 0, 1]
    with pytest.warns(UserWarning, match="first column is taken as labels"):
        np.testing.assert_array_equal(read(content, kind="archive").values, SERIES)
    assert read(content, kind="archive", label=False).values.shape == (4, 13)
    assert read(content, 2, name="Pump_TRAIN.tsv").values.tolist() == SERIES[:, 1].tolist()
    with pytest.raises(gpusim.InputError, match="line 1: 'x"):
        read(content.replace(f"\t{SERIES[0, 3]}", "\tx"), name="Pump_TRAIN.tsv", header=False)


@pytest.mark.parametrize("content", ["1,2,3\n4,5\n6,7,8,9\n", "1,2,3,\n4,5,NaN,NaN\n6,7,8,9\n"])
def test_unequal_lengths(read, content):
    assert [one.tolist() for one in read(content, kind="archive").values] == [[1, 2, 3], [4, 5], [6, 7, 8, 9]]


def test_one_very_long_line_is_refused(read):
    with pytest.raises(gpusim.InputError, match="save a long table"):
        read("1,2,3\n4,5\n" * 8000 + "1," * 8000 + "1\n", kind="archive")


def test_ts(read):
    header = "# about\n@problemName x\n@classLabel true Up Down\n@data\n"
    archive = read(header + "1,2,?:4,5,6:Up\n\n1,2:3,4:Down\r\n", name="a.ts")
    np.testing.assert_array_equal(archive.values[0], [[1, 2, np.nan], [4, 5, 6]])
    assert archive.labels.tolist() == ["Up", "Down"] and archive.values[1].shape == (2, 2)
    assert read("@targetLabel true\n@data\n1,2:3,4:0.5\n", 1, "a.ts").values.tolist() == [[3, 4]]
    for body, message in ("1,x:Up\n", "line 5"), ("1,2:Up\n1,2\n", "line 6"), ("", "no series"):
        with pytest.raises(gpusim.InputError, match=message):
            read(header + body, name="a.ts")


def test_an_archive_goes_wherever_series_do(tmp_path):
    LONG.to_csv(tmp_path / "a.csv", index=False)
    archive = gpusim.read(tmp_path / "a.csv")
    for source in archive, tmp_path / "a.csv", [tmp_path / "a.csv"]:
        index = gpusim.Index(source)
        assert index.names(index.search(archive, 1)[1][:, 0]).tolist() == IDS
    assert index.search(archive["b"], 1)[1].tolist() == [2] and index.add(archive["b"]).tolist() == [4]
    np.testing.assert_array_equal(gpusim.pairwise(archive), gpusim.pairwise(SERIES))
    match = gpusim.find(SERIES[2, 3:9], archive, 1).to_pandas().iloc[0]
    assert (match["recording"], match["time"]) == (2, TIMES[3])
    motif = gpusim.consensus_motif(archive, "5h")
    assert motif["time"].tolist() == TIMES[motif["start"]].tolist()
