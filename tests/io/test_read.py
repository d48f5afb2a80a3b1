import gzip
import io

import numpy as np
import pytest

import gpusim
from gpusim.io.read import read_channels

VALUES = [1.5, -2.0, 0.30000000000000004, 4e-19]
LINES = "\n".join(map(repr, VALUES)) + "\n"


def table(row, header=""):
    return header + "".join(row.format(number, value) for number, value in enumerate(VALUES, 1))


def saved(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def read(tmp_path, name, content, column=None):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_channels(tmp_path / name, [column])[0]


@pytest.mark.parametrize(
    ("name", "content", "column"),
    [
        ("a.csv", LINES, None),
        ("a.txt", "value\n" + LINES + "\n\n", None),
        ("a.csv", "\n\nvalue\n" + LINES, None),
        ("a.csv", "\ufeffvalue\r\n" + LINES.replace("\n", "\r\n"), "value"),
        ("a.csv", "\ufeff" + LINES, None),
        ("a.csv.gz", gzip.compress(LINES.encode()), None),
        ("a.csv", table("2024-01-0{},{!r}\n", "time,value\n"), None),
        ("a.csv", table("2024-01-0{},{!r}\n"), None),
        ("a.csv", table("{}, {!r} \n\n", "n, my value \n"), "my value"),
        ("a.csv", table('"{}","{!r}"\n', '"n","a,b"\n'), "a,b"),
        ("a.csv", table("{},{!r}\n"), "1"),
        ("a.csv", table("{1!r},\n", "value,\n"), None),
        ("a.csv", table("{},{!r}\n", ",0\n"), "0"),
        ("a.csv", table("{},{!r},x;y\n", "n,v,note\n") + ",,\n,,\n", "v"),
        ("a.npy", saved(np.array(VALUES, ">f8")), None),
        ("a.npy", saved(np.array(VALUES)[:, None]), None),
        ("a.npy", saved([[0] * 4, VALUES]), "1"),
    ],
)
def test_forms_of_one_series(tmp_path, name, content, column):
    assert read(tmp_path, name, content, column).tolist() == VALUES


@pytest.mark.parametrize(
    "content", ["v\n1\n\n3\n", "1\nNaN\n3\n", "v\n1\n \n3\n", "t,v\na,1\nb,\nc,3\n", "t,v\na,1\nb,n/a\nc,3\n"]
)
def test_a_missing_value_keeps_its_place(tmp_path, content):
    np.testing.assert_array_equal(read(tmp_path, "a.csv", content), [1, np.nan, 3])


@pytest.mark.parametrize(
    ("name", "content", "column", "message"),
    [
        ("a.csv", "", None, "is empty"),
        ("a.csv", "value\n", None, "is empty"),
        ("a.csv", "a,b\n1,2\n", None, "several columns.*'a', 'b'"),
        ("a.csv", "a,b\n1,2\n", "c", "no column 'c'.*'a', 'b'"),
        ("a.csv", "a,a\n1,2\n", "a", "several columns named"),
        ("a.csv", "v\n1\n2\noops\n4\n", None, "'oops', in data row 3"),
        ("a.csv", "a;b\n1,5;2,5\n", None, "semicolons"),
        ("a.csv", "1,5;2,5\n3,5;4,5\n", "0", "semicolons"),
        ("a.csv", "a\tb\n1\t2\n", None, "tabs"),
        ("a.csv", "v\n1,5\n2,5\n", None, "line 2.*decimal points"),
        ("a.csv", "Title\na,b\n1,2\n", "a", "no title"),
        ("a.csv", "v\n" + "1\n" * 2000 + "1,5\n", None, "line 2002"),
        ("a.csv", "v\n1\n".encode("utf-16"), None, "not UTF-8"),
        ("a.csv.gz", gzip.compress(LINES.encode())[:-9], None, "cannot be read"),
        ("a.npy", saved(np.zeros(50))[:-8], None, "not a whole .npy"),
        ("a.npy", saved(np.array([{}, {}])), None, "not a whole .npy"),
        ("a.npy", saved(np.zeros((50, 2))), "0", r"\(channels, time\)"),
        ("a.npy", saved(np.zeros((2, 50))), None, "choose one"),
        ("a.npy", saved(np.zeros(0)), None, "is empty"),
        ("a.npy", saved(np.zeros(9, complex)), None, "complex"),
    ],
)
def test_refusals_name_the_cause(tmp_path, name, content, column, message):
    with pytest.raises(gpusim.InputError, match=message):
        read(tmp_path, name, content, column)
