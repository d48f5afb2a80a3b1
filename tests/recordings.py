"""Public recordings for tests and benchmarks. They are not ours to ship, so they may be absent."""

import json
import os
from pathlib import Path

import numpy as np
import pandas as pd

FOLDER = Path(os.environ.get("GPUSIM_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))


def table(name):
    return pd.read_csv(FOLDER / "recordings" / name)


def ecg(record):
    """The first lead of an MIT-BIH record, in ADC units (WFDB format 212 packs two 12-bit samples)."""
    packed = np.fromfile(FOLDER / f"recordings/mitdb/{record}.dat", np.uint8).reshape(-1, 3).astype(int)
    lead = packed[:, 0] | (packed[:, 1] & 15) << 8
    return np.where(lead > 2047, lead - 4096, lead).astype(float)


def eeg():
    from scipy.io import loadmat

    return loadmat(FOLDER / "recordings/eeg_cinc_challenge.mat")["CinC_Challenge"].ravel().astype(float)


def _column(name):
    return pd.read_csv(FOLDER / "recordings" / name, header=None)[0].to_numpy(float, copy=True)


def seismic():
    return _column("seismic_BW_KW1_EHZ.asc.gz")


def power():
    return _column("power_household_gap.csv.gz")


def ligo():
    import h5py

    with h5py.File(FOLDER / "formats/ligo_H1_GW150914.hdf5") as file:
        return file["strain/Strain"][:]


def ucr(name, part):
    """The labels and the series of the TRAIN or TEST part of a UCR data set."""
    values = np.loadtxt(next((FOLDER / "archives").glob(f"{name}_{part}.tsv*")))
    return values[:, 0], values[:, 1:]


def labelled(name):
    """A recording, and the first and last sample of each of its anomalies."""
    if name == "nyc_taxi":
        taxi, times = (
            table("nyc_taxi.csv"),
            json.loads((FOLDER / "recordings/nyc_taxi_anomaly_windows.json").read_text()),
        )
        return taxi["value"], [pd.to_datetime(taxi["timestamp"]).searchsorted(pd.to_datetime(ends)) for ends in times]
    path = next((FOLDER / "recordings/anomalies").glob(f"{name}_*"))
    return np.loadtxt(path), [list(map(int, path.stem.split("_")[-2:]))]
