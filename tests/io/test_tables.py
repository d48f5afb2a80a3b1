"""Text tables as people save them: the same numbers as a clean file, or a message that names the cause."""

import gzip

import numpy as np
import pandas as pd
import pytest

import gpusim

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

VALUES = [1.5, -2.0, 0.30000000000000004, 4e-19, 1234.5]
LINES = "\n".join(map(repr, VALUES)) + "\n"


def table(row, header="", decimal="."):
    return header + "".join(row.format(n, repr(value).replace(".", decimal)) for n, value in enumerate(VALUES, 1))


@pytest.mark.parametrize(
    ("content", "column"),
    [
        (LINES, None),
        ("value\n" + LINES + "\n\n", None),
        ("\n\nElectric Potential\n" + LINES, "electric_potential"),
        ("\ufeffvalue\r\n" + LINES.replace("\n", "\r\n"), "value"),
        ("value\r" + LINES.replace("\n", "\r"), "value"),
        ("value\r\r\n" + LINES.replace("\n", "\r\r\n"), "value"),
        ("\ufeff" + LINES, None),
        (gzip.compress(LINES.encode()), None),
        (LINES.replace("4e-19", "0.0000000000000000004").replace("-2", "\u22122"), None),
        (LINES.replace(".", ","), None),
        ("value\n" + LINES.replace(".", ","), "value"),
        (LINES.strip().replace("\n", ","), None),
        (table("   {1}\n"), None),
        (table("2024-01-0{},{}\n", "time,value\n"), None),
        (table("2024-01-0{},{}\n"), None),
        (table("{}, {} \n\n", "n, my value \n"), "my value"),
        (table('"{}","{}"\n', '"n","a,b"\n'), "a,b"),
        (table('{},"{}"\n', "n,v\n", ","), "v"),
        (table("{},{}\n"), "1"),
        (table("{},{}\n"), 1),
        (table("{1},\n", "value,\n"), None),
        (table("{1},\n", "value\n"), None),
        (table("{},{}\n", ",0\n"), "0"),
        (table("{},{}\n", ",value\n"), None),
        (table("{},{},x;y\n", "n,v,note\n") + ",,\n,,\n", "v"),
        (table('{},{},"two\nlines"\n', "n,v,note\n"), "v"),
        (table("{},{}\n", "n,v,note\n"), "v"),
        (table("Room 10{},{}\n", "room,v\n"), "v"),
        (table("{},5  {}\n", "", ","), 1),
        (table("{};{}\n", "n;v\n", ","), "V"),
        (table("{};{}\n", "sep=;\nn;v\n"), "v"),
        (table("{};{}\n", "", ","), "1"),
        (table("{};{}\n", "n;v\n", ",").replace("1234", "1.234"), "v"),
        (table("{};{}\n", "n;v\n", ",").replace("1234", "1\u00a0234"), "v"),
        (table('{},"{}"\n', "n,v\n").replace("1234", "1,234"), "v"),
        (table("{}\t{}\n", "n\tthe value\n", ","), "the value"),
        (table("{}|{}\n", "n|v\n"), "v"),
        (table("  {}    {}\n", "# n v\n"), "v"),
        (table("  {}    {}\n", "A run of May 5\n"), "1"),
        (table("{},{}\n", "Pump report, 2024\n\nn,v\n"), "v"),
        (table("{},{}\n", "Pump report,\n,\nn,v\n"), "v"),
        (table("{},{}\n", "Pump report\n"), "1"),
        (table("{},{}\n", "Rate,360\nExported,2024-01-01\nn,v\n"), "v"),
        (table("{},{}\n", "# Exported: today\n# Source: pump\nn,v\n"), "v"),
        (table("{},{}\n", "n,v\n-,mV\n"), "v"),
        (table("{},{}\n", "n,v\n-,-\n"), "v"),
        (table("{},{}\n", "n,v\nl/min,degC\n"), "v"),
        (table("{1},{0}\n", "%CPU,n\n"), "%CPU"),
        (table('"{}" {} 7\n', '"v" "w"\n'), "v"),
        (table("0{}.01.2024 00.00,{}\n", "when,v\n"), "v"),
        (table("2024-01-0{} 00:00:00 EST,{}\n", "when,v\n"), "v"),
        (table("1.2.10,{1}\n", "firmware,v\n"), "v"),
        (table("9.{},{}\n", "T,v\n").replace("9.1", "9.9"), "v"),
        (table("a,b{},{},1.5,2.5\n", "Country,Code,1920,1922,1924\n"), "1920"),
        (table("s{},{},7\n", "id,400.5,401.5\n"), "400.5"),
        ("PM 2.5\n" + LINES, "PM 2.5"),
        (table("{},{},7\n", "n,2019,2020\n"), "2019"),
    ],
)
def test_forms_of_one_series(read, content, column):
    assert read(content, column).values.tolist() == VALUES


@pytest.mark.parametrize(
    "content",
    [
        *("1\nNaN\n3\n", "v\n1\n-\n3\n", "t,v\na,1\nb,\nc,3\n", "t,v\na,1\nb,n/a\nc,3\n"),
        *("t;v\na;1,0\nb; N/A \nc;3,0\n", "t,v\na,1\nb,#DIV/0!\nc,3\n", "t,v\na,1\n,\nc,3\n", "t v\na 1\nb ?\nc 3\n"),
    ],
)
def test_a_missing_value_keeps_its_place(read, content):
    np.testing.assert_array_equal(read(content).values, [1, np.nan, 3])


@pytest.mark.parametrize("content", ["t,v\na,\nb,2\nc,3\n", "v\n\n2\n3\n", "n/a\n2\n3\n", "a,b\n,\n2,2\n3,3\n"])
def test_a_missing_first_value_keeps_its_place(read, content):
    np.testing.assert_array_equal(read(content, "b" if content[0] == "a" else None).values, [np.nan, 2, 3])


@pytest.mark.parametrize("content", ["v\n1\n\n3\n", "1\r\n \r\n3\r\n"])
def test_an_empty_line_in_one_column_is_a_gap(read, content):
    with pytest.warns(UserWarning, match="empty lines count as missing"):
        np.testing.assert_array_equal(read(content).values, [1, np.nan, 3])


@pytest.mark.parametrize("edge", ["NaN,NaN\n", ",\n"])
def test_missing_rows_at_the_ends(read, edge):
    values = read(2 * edge + "1.5,2\n3,4\n" + edge + "\n", 0).values
    np.testing.assert_array_equal(values, [np.nan, np.nan, 1.5, 3] + [np.nan] * ("N" in edge))


def test_rows_below_a_given_header_are_units(read):
    recording = read("Logger,7,x\ntime,t1,t2\nms,Deg C,Deg C\n,Avg,Smp\n0,1,2\n4,3,4\n8,5,6\n", "t2", header=2)
    assert (recording.values.tolist(), recording.rate, recording.units) == ([2, 4, 6], 250, {"t2": "Deg C"})


def test_late_changes_of_type_are_read_like_early_ones(read):
    recording = read("n;v\n" + "1;2,5\n" * 400_000 + "1;\u22121.000,5\n", "v")
    assert (recording.values[:-1] == 2.5).all() and recording.values[-1] == -1000.5


def test_keywords_settle_what_is_ambiguous(read):
    assert read("v\n1,5\n2,5\n", decimal=",").values.tolist() == [1.5, 2.5]
    assert read("v\n1,5\n2,5\n", 1, separator=",").values.tolist() == [5, 5]
    assert read('n,v\n1,"1,234"\n2,987\n', "v", decimal=".").values.tolist() == [1234, 987]
    assert read("n;v\n1;1.234\n2;987\n", "v", decimal=",").values.tolist() == [1234, 987]
    assert read("7\n1\n2\n", "7", header=1).values.tolist() == [1, 2]
    assert read("°C\n1\n".encode("cp1252"), encoding="cp1252").channels == ["°C"]
    assert read("v\n1\n".encode("utf-16"), encoding="utf-16").values.tolist() == [1]


def test_a_doubtful_header_is_reported(read):
    with pytest.warns(UserWarning, match="line 2 is taken as the header"):
        assert read("Pump\nv\n1\n2\n").channels == ["v"]
    with pytest.warns(UserWarning, match="line 1 is taken as data"):
        assert len(read("0,1\n2.5,7\n3.5,8\n", 0)) == 3


def test_several_columns(read):
    content = "a,b,label,c\n1,2,x,3\n4,5,x,6\n7,8,y,9\n"
    assert read(content, ["c", "a"]).values.tolist() == [[3, 6, 9], [1, 4, 7]]
    assert read(content, "all").channels == ["a", "b", "c"]
    assert read(content, "a").labels.to_dict() == {0: "x", 2: "y"}


@pytest.mark.parametrize(
    ("content", "column", "message"),
    [
        ("", None, "is empty"),
        ("\n\n", None, "is empty"),
        ("value\n", None, "is empty"),
        ("a,b\n1,2\n", None, "several columns.*'a', 'b'"),
        ("a,b\n1,2\n", "c", "no column 'c'.*'a', 'b'"),
        ("a,a\n1,2\n", "a", "several columns named"),
        ("a,b\nx,y\n", None, "no column of numbers"),
        ("v\n1\n2\noops\n4\n", None, "line 4: 'oops' in column 'v' is not a number"),
        ("n,v\n1,oops\n2,2\n3,3\n", "v", "line 2: 'oops'"),
        ('Title\n\nn,v,note\n1,1,"a\nb"\n\n2,2,\n3,3 mV,\n4,4,\n', "v", "line 8: '3 mV'"),
        ("n;v\n1;1,5\n2;2.5\n3;3,5\n", "v", "line 3: '2.5'"),
        ("v\n1\n1_0\n2\n", None, "line 3: '1_0'"),
        ("v\n1,5\n2,5\n", None, "one number or two"),
        ('n,v\n1,987\n2,"1,234"\n', "v", "line 3: '1,234'.*decimal mark"),
        ("n;v\n1;987\n2;1.234\n", "v", "line 3: '1.234'.*decimal mark"),
        ("n;v\n" + "1;987\n" * 200 + "1;1.001\n", "v", "line 202: '1.001'.*decimal mark"),
        ("n\tv\n1\t987\n2\t1.000\n", "v", "line 3: '1.000'.*decimal mark"),
        ("close,volume\n$20.12,5\n$20.50,6\n", None, "several columns"),
        ("n,v\n1,2\n2,3\n3,4\nYhteensä,9\n", "v", "line 5: 'Yhteensä'.*totals"),
        ("shop,v\n" + "a,2\n" * 9 + "Total 2024,18\nAverage,2\n", "v", "line 11: 'Total 2024'"),
        ("shop,v\n" + "a,2\n" * 9 + ",18\n", "v", "line 11: an empty cell.*totals"),
        ("n;v\n1;10.844\n2;8.127\n", "v", "line 2: '10.844'.*decimal mark"),
        ("v\nabout 1.5\n2.5\n3.5\n", None, "line 2: 'about 1.5'"),
        ("1,x,1.5,2.5,3.5\n2,0.5,1.5,2.5,3.5\n3,0.5,1.5,2.5,3.5\n", 1, "line 1: 'x'"),
        ("n,v\n1,1,5\n2,2,5\n", "v", "line 1 names 2 columns.*decimal commas"),
        ("n,v\n1,1,5\n2,2\n3,3\n", "v", "line 2.*decimal commas"),
        ("v\n" + "1\n" * 2000 + "1,5\n", None, "line 2002"),
        ("n,a,b\n" + "1,2,3\n" * 2000 + "1,2\n", "a", r"line 2002: '1,2' has 2 value\(s\)"),
        ("n a b\n1 2 3\n1 3\n1 2 3\n", "a", "line 3"),
        ("n,v\n1,2\n2,3\n3,4\nTotal,9\n", "v", "line 5: 'Total'.*totals"),
        ("v\n1\n".encode("utf-16"), None, "not UTF-8"),
        ("n,v\n1,1\né,2\n".encode("cp1252"), "v", r"not UTF-8 text \(line 3\)"),
        ("v\n1\n2\0\0\n3\n", None, r"line 3"),
        (gzip.compress(LINES.encode())[:-9], None, "cannot be read"),
        ("1," * 100_001 + "1\n" + "1," * 100_001 + "1\n", None, "the limit is 100,000"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_refusals_name_the_cause(read, content, column, message):
    with pytest.raises(gpusim.InputError, match=message):
        read(content, column)


@pytest.mark.parametrize("pack", [bytes, gzip.compress, lambda text: gzip.compress(text) + gzip.compress(b"1\n")])
def test_a_table_beyond_the_budget_is_refused(read, pack):
    with gpusim.settings(memory="10MB"), pytest.raises(gpusim.MemoryBudgetError, match=r"save it as \.npy"):
        read(pack(b"1\n" * 10**6))


@pytest.mark.parametrize("seed", range(40))
def test_any_mix_of_spellings_gives_the_clean_numbers(read, seed):
    random = np.random.default_rng(seed)
    rows, (separator, decimal) = random.integers(5, 300), random.choice([",.", ";,", ";.", "\t.", "\t,", "|."])
    values = random.normal(0, 10.0 ** random.integers(-3, 5), (rows, 3))
    values[2:-1][random.random((rows - 3, 3)) < 0.1] = np.nan
    frame = pd.DataFrame(values, pd.date_range("2024-03-20", periods=rows, freq="7h", name="time"), ["a b", "é", "c"])
    header, dates = random.random() < 0.7, random.choice(["%Y-%m-%dT%H:%M", "%d.%m.%Y %H:%M:%S", "%m/%d/%y %I:%M %p"])
    text = frame.to_csv(
        sep=separator, decimal=decimal, header=header, date_format=dates, na_rep=random.choice(["", "n/a", "NaN"]),
        lineterminator=random.choice(["\n", "\r\n"]), quoting=random.choice([0, 1]).item(),
    )  # fmt: skip
    recording = read(random.choice(["", "\ufeff", "Export of pump 7\n\n", "# made today\n"]) + text, "all")
    np.testing.assert_array_equal(recording.values, values.T)
    assert recording.times().equals(frame.index)
    assert recording.channels == (list(frame) if header else ["1", "2", "3"])
