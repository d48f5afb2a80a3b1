"""Each binary format, from files that its own library wrote and from public ones."""

import datetime
import io
import sys

import edfio
import h5py
import numpy as np
import pytest
import scipy.io
import soundfile
import wfdb

import gpusim
from tests import signals

X = signals.archive("walks", 2, 200).astype(float)
START = datetime.datetime(2024, 3, 1, 14, 30)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def save_hdf5(name, **variables):
    with h5py.File(name, "w") as file:
        file.update(variables)


def save_matlab_73(name, **variables):
    with h5py.File(name, "w", userblock_size=512) as file:
        for key, value in variables.items():
            file.create_dataset(key, data=np.atleast_2d(value).T).attrs["MATLAB_class"] = np.bytes_("double")
        file.create_dataset("note", data=np.ones((9, 1), np.uint16)).attrs["MATLAB_class"] = np.bytes_("char")
    with open(name, "r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


def save_matlab(name, **variables):
    scipy.io.savemat(name, variables | {"note": "some text"}, do_compression=True)


@pytest.mark.parametrize(
    ("name", "save"), [("a.npz", np.savez), ("a.h5", save_hdf5), ("a.mat", save_matlab), ("a.MAT", save_matlab_73)]
)
def test_named_arrays(name, save):
    save(name, x=X[0], Fs=250.0)
    recording = gpusim.read(name)
    assert (recording.values.tolist(), recording.rate, recording.channels) == (X[0].tolist(), 250, ["x"])
    save(name, x=X[0], y=X[1], both=X.T, short=X[0, :9])
    for column in ["x", "y"], "both", ["both/0", "y"]:
        np.testing.assert_array_equal(gpusim.read(name, column).values, X)
    with pytest.raises(gpusim.InputError, match=r"several variables.*'both'"):
        gpusim.read(name)
    with pytest.raises(gpusim.InputError, match="of one length"):
        gpusim.read(name, ["x", "short"])
    save(name, X=X[..., None], labels=np.array([3, 4]))
    archive = gpusim.read(name, kind="archive")
    assert (archive.values.tolist(), archive.labels.tolist()) == (X.tolist(), [3, 4])


def test_structs_and_attributes():
    scipy.io.savemat("a.mat", {"run": {"data": X, "srate": 100}})
    assert gpusim.read("a.mat", "run/data/1").rate == 100
    scipy.io.savemat("a.mat", {"ecg": X[0], "fs_ecg": 250, "breath": X[1], "fs": 25})
    assert [gpusim.read("a.mat", name).rate for name in ("ecg", "breath")] == [250, 25]
    save_hdf5("a.h5", **{"one/x": X[0], "one/fs": 5, "two/x": X[1]})
    assert [gpusim.read("a.h5", name).rate for name in ("one/x", "two/x")] == [5, None]
    with h5py.File("a.hdf5", "w") as file:
        file["run/x"] = np.where(np.arange(200) == 1, -999, np.arange(200))
        file["run/x"].attrs.update(_FillValue=-999, scale_factor=0.5, add_offset=10)
        file["run"].attrs.update(sample_rate=50, start_time=START.isoformat())
    np.testing.assert_array_equal(gpusim.read("a.hdf5").values[:3], [10, np.nan, 11])
    assert gpusim.read("a.hdf5").times([50])[0] == START + datetime.timedelta(seconds=1)


def test_npy_and_raw_numbers_are_mapped(read):
    for array, column in (X[1].astype(">f8"), None), (X[1, :, None], None), (X, "1"), (X.T, 1):
        values = read(saved(array), column, "a.npy").values
        assert values.tolist() == X[1].tolist() and not values.flags.writeable
    assert read(saved(np.ones((70, 80))), name="b.npy").values.shape == (70, 80)
    assert (
        read(X.T.astype(">i2").tobytes(), 1, "a.bin", dtype=">i2", width=2).values.tolist() == X[1].astype(int).tolist()
    )
    archive = read(X.astype("<f4").tobytes(), name="a.f32", kind="archive", width=200, rate=5)
    np.testing.assert_array_equal(archive.values, X.astype("f4"))
    assert archive[1].rate == 5
    vectors = np.column_stack([np.full(2, 200, "<i4"), X.astype("<f4").view("<i4")])
    np.testing.assert_array_equal(read(vectors.tobytes(), name="a.fvecs").values, X.astype("f4"))


def write_edf():
    channels = [edfio.EdfSignal(x, 50, label=name, physical_dimension="uV") for x, name in zip(X, "ab", strict=True)]
    edfio.Edf(
        [*channels, edfio.EdfSignal(X[0, :40], 10, label="slow")], starttime=START.time(),
        recording=edfio.Recording(startdate=START.date()), annotations=[edfio.EdfAnnotation(1.5, None, "blink")],
    ).write("a.edf")  # fmt: skip


def test_edf(tmp_path, read):
    write_edf()
    recording = gpusim.read("a.edf", ["a", "b"])
    np.testing.assert_allclose(recording.values, X, atol=1e-3)
    assert (recording.rate, recording.start, recording.units["b"]) == (50, START, "uV")
    assert recording["1s":].labels.to_dict() == {25: "blink"}
    with pytest.raises(gpusim.InputError, match="slow at 10 Hz"):
        gpusim.read("a.edf", "all")
    paused = (tmp_path / "a.edf").read_bytes().replace(b"EDF+C", b"EDF+D").replace(b"+3\x14\x14", b"+5\x14\x14")
    expected = np.concatenate([X[0, :150], np.full(100, np.nan), X[0, 150:]])
    np.testing.assert_allclose(read(paused, "a", "b.edf").values, expected, atol=1e-3)
    edfio.Edf([edfio.EdfSignal(X[0], 50)]).write("nameless.edf")
    assert gpusim.read("nameless.edf").start is None


@pytest.mark.parametrize("name", ["r", "r.hea", "r.dat"])
def test_wfdb(name):
    gappy = np.where(np.arange(200) == 7, np.nan, X)
    wfdb.wrsamp("r", 360, ["mV", "mV"], ["I", "II"], gappy.T, fmt=["16", "16"], base_datetime=START)
    wfdb.wrann("r", "atr", np.array([5, 90]), ["N", "V"])
    recording = gpusim.read(name, ["II", "I"])
    np.testing.assert_allclose(recording.values, gappy[::-1], atol=1e-3)
    assert (recording.rate, recording.start, recording.labels.to_dict()) == (360, START, {5: "N", 90: "V"})


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_24", "DOUBLE"])
def test_wav(subtype):
    soundfile.write("a.wav", X.T / 100, 8000, subtype)
    recording = gpusim.read("a.wav", 1)
    np.testing.assert_allclose(recording.values, X[1] / 100, atol=0.01 if subtype == "PCM_U8" else 1e-6)
    assert recording.rate == 8000


@pytest.mark.parametrize(
    "suffix", ["npy", "npz", "fvecs", "mat", "h5", "edf", "hea", "wav", "parquet", "ts", "f64", "csv"]
)
@pytest.mark.parametrize("content", [b"", b"not this format", bytes(range(255)) * 3], ids=len)
def test_a_damaged_file_is_named(read, suffix, content):
    with pytest.raises(gpusim.InputError, match=rf"a\.{suffix}"):
        read(content, name=f"a.{suffix}")


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (saved(np.zeros(50))[:-8], {}, "not a whole .npy"),
        (saved(np.array([{}, {}])), {}, "not a whole .npy"),
        (saved(np.zeros((2, 50))), {}, "choose one"),
        (saved(np.zeros(0)), {}, "is empty"),
        (saved(np.zeros(9, complex)), {}, "complex"),
        (saved(np.zeros(9)), {"rate": -1}, "rate must be"),
        (saved(np.zeros(9)), {"start": "2024-01-01"}, "needs a rate"),
        (saved(np.zeros(9)), {"sep": ","}, "no keyword 'sep'"),
        (saved(np.zeros((2, 50))), {"series": 2}, "the choices are 0 to 1"),
        (b"12345", {"dtype": "int16"}, "no whole rows"),
        (b"1234", {"dtype": "text"}, "dtype must be"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else None,
)
def test_refusals_name_the_cause(read, content, options, message):
    with pytest.raises(gpusim.InputError, match=message):
        read(content, name="a.npy", **options)


@pytest.mark.parametrize(
    ("name", "module", "extra"),
    [("a.parquet", "pyarrow", "parquet"), ("a.h5", "h5py", "hdf5"), ("a.hea", "wfdb", "wfdb")],
)
def test_a_missing_library_names_its_extra(read, monkeypatch, name, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(gpusim.InputError, match=rf"pip install '\.\[{extra}\]'"):
        read(b"x", name=name)


def test_a_variable_beyond_the_budget_is_refused_unread():
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("x", (10**12,), float, chunks=True)
    with pytest.raises(gpusim.MemoryBudgetError):
        gpusim.read("a.h5")


@pytest.mark.parametrize(
    ("name", "column", "shape", "rate", "start"),
    [
        ("formats/7_jackson_32.wav", None, (4301,), 8000, None),
        ("formats/a103l.mat", "all", (3, 82_500), 250, None),
        ("formats/eeg_subsecond.edf", None, (89_344,), 128, "2020-01-24 04:05:56.394531"),
        ("formats/ligo_H1_GW150914.hdf5", "strain/Strain", (131_072,), 4096, "2015-09-14 09:50:30+00:00"),
        ("formats/ppg_v5.mat", "hr", (15_000,), None, None),
        ("recordings/vic_electricity.csv.gz", "Demand", (52_608,), 1 / 1800, "2011-12-31 13:00:00+00:00"),
        ("recordings/seismic_BW_KW1_EHZ.asc.gz", None, (936_001,), None, None),
    ],
)
def test_public_recordings(data, name, column, shape, rate, start):
    recording = gpusim.read(data.FOLDER / name, column)
    assert (recording.values.shape, recording.rate, str(recording.start)) == (shape, pytest.approx(rate), str(start))


def test_public_files_agree_with_other_readers(data):
    np.testing.assert_allclose(
        gpusim.read(data.FOLDER / "recordings/mitdb/100", 0).values, (data.ecg(100) - 1024) / 200
    )
    for name in "GunPoint_TEST.ts", "Coffee_TEST.txt", "ECG5000_TEST.tsv.gz":
        archive, (labels, values) = gpusim.read(data.FOLDER / "archives" / name), data.ucr(name.split("_")[0], "TEST")
        np.testing.assert_allclose(archive.values, values, atol=1e-6)
        assert archive.labels.tolist() == labels.tolist()
    ts, tsv = (gpusim.read(data.FOLDER / f"archives/PickupGestureWiimoteZ_TEST.{kind}") for kind in ("ts", "tsv"))
    assert [one.tolist() for one in ts.values] == [one.tolist() for one in tsv.values]
    assert len(gpusim.read(data.FOLDER / "formats/m4_hourly.parquet")) == 414
    assert gpusim.read(data.FOLDER / "formats/siftsmall_query.fvecs").values.shape == (100, 128)
