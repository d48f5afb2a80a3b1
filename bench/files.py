"""Time reading, plotting, the command's start and the classifier. All sections take about 15 minutes."""

import io
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import gpusim
from gpusim.runtime.settings import current
from tests import recordings

from . import timing


def _files(folder, n):
    """For each format: the file, its column, and its library's own call for the same numbers and times."""
    import edfio
    import h5py
    import scipy.io
    import soundfile
    import wfdb

    x = np.random.default_rng(0).standard_normal((n, 2)).cumsum(axis=0).round(4)
    table = pd.DataFrame({"time": pd.date_range("2024", periods=n, freq="s"), "a": x[:, 0], "b": x[:, 1]})
    long = table.assign(series_id=np.char.add("s", (np.arange(n) // 500).astype(str)))
    long["time"] = np.tile(table["time"][:500], n // 500)
    rows = np.column_stack([np.arange(n // 250) % 3, x[:, 0].reshape(-1, 250)])
    european = {"sep": ";", "decimal": ",", "date_format": "%d.%m.%Y %H:%M:%S"}

    table.to_csv(path := folder / "times.csv", index=False)
    yield path, "a", partial(pd.read_csv, path, parse_dates=["time"])
    table.to_csv(path := folder / "european.csv", index=False, **european)
    yield path, "a", partial(pd.read_csv, path, parse_dates=["time"], **european)
    for path in folder / "numbers.csv", folder / "numbers.csv.gz":
        table[["a", "b"]].to_csv(path, index=False)
        yield path, "a", partial(pd.read_csv, path)
    np.savetxt(path := folder / "Rows_TRAIN.tsv", rows, "%.7g", "\t")
    yield path, None, lambda: pd.read_csv(path, sep="\t", header=None).to_numpy()
    for path, frame in (folder / "wide.parquet", table), (folder / "long.parquet", long):
        frame.to_parquet(path)
        yield path, "a", partial(pd.read_parquet, path, columns=frame.columns.drop("b").tolist())
    np.save(path := folder / "x.npy", x[:, 0])
    yield path, None, partial(np.load, path, mmap_mode="r")
    np.savez(path := folder / "x.npz", a=x[:, 0], b=x[:, 1])
    yield path, "a", lambda: np.load(path)["a"]
    with h5py.File(path := folder / "x.h5", "w") as file:
        file.update(a=x[:, 0], b=x[:, 1])
    yield path, "a", lambda: h5py.File(path)["a"][()]
    scipy.io.savemat(path := folder / "y.mat", {"a": x[:, 0], "b": x[:, 1]}, do_compression=True)
    yield path, "a", partial(scipy.io.loadmat, path, variable_names=["a"])
    edfio.Edf([edfio.EdfSignal(one, 250) for one in x.T]).write(path := folder / "x.edf")
    yield path, 0, lambda: edfio.read_edf(path).signals[0].data
    wfdb.wrsamp("x", 250, ["mV"] * 2, ["a", "b"], x, fmt=["16"] * 2, write_dir=str(folder))
    yield folder / "x.hea", "a", partial(wfdb.read_record, folder / "x", layout="uniform", channels=[0])
    soundfile.write(path := folder / "x.wav", x[:, 0] / abs(x).max(), 8000)
    yield path, None, partial(soundfile.read, path, dtype="float32")


def reading():
    for n in 10_000, 4_000_000:
        with tempfile.TemporaryDirectory() as folder:
            for path, column, theirs in _files(Path(folder), n):
                calls = {"gpusim": partial(gpusim.read, path, column), "library": theirs}
                for call in calls.values():
                    call()  # imports
                seconds = {name: timing.median_seconds(call, 1) for name, call in calls.items()}
                yield timing.result_row(path.name, n, None, seconds)


def classifier():
    """Fitting and predicting, with the same threads. Both peers are given the band in the same samples."""
    from aeon.classification.distance_based import KNeighborsTimeSeriesClassifier as Aeon
    from tslearn.neighbors import KNeighborsTimeSeriesClassifier as Tslearn

    def predict(model, train, labels, results, test):
        results.append(model.fit(train, labels).predict(test))

    for name, band in ("ECG5000", None), ("ECG5000", 14), ("ECG200", None), ("ItalyPowerDemand", None):
        (labels, train), (_, test) = (recordings.ucr(name, part) for part in ("TRAIN", "TEST"))
        shared, length = {"n_neighbors": 1, "n_jobs": current().threads}, train.shape[1]
        models = {
            "gpusim": gpusim.estimators.KNeighborsClassifier(metric=gpusim.DTW(band), normalize=False, device="cpu"),
            "aeon": Aeon(distance="dtw", distance_params={"window": band and (band + 0.5) / length}, **shared),
            "tslearn": Tslearn(metric="dtw", metric_params=band and {"sakoe_chiba_radius": band}, **shared),
        }
        seconds, results = {}, []
        for key, model in models.items():
            call = partial(predict, model, train, labels.astype(int), results)
            call(test[: None if key == "gpusim" else 3])  # compiles
            results.pop()
            seconds[key] = timing.median_seconds(partial(call, test), 1)
        np.testing.assert_array_equal(results, np.broadcast_to(results[0], np.shape(results)))
        yield timing.result_row(name, len(test), band, seconds)


def interfaces():
    x = gpusim.Recording(np.random.default_rng(0).standard_normal(20_000_000).cumsum(), rate=250)
    calls = {
        "gpusim --help": partial(timing.python, "-m", "gpusim", "--help"),
        "20 M samples to PNG": lambda: gpusim.plot.recording(x).savefig(io.BytesIO()),
    }
    for name, call in calls.items():
        yield timing.result_row(name, None, None, {"gpusim": timing.median_seconds(call)})


if __name__ == "__main__":
    timing.main(
        __doc__, {"reading": reading, "classifier": classifier, "interfaces": interfaces}, "build/bench-files.json"
    )
