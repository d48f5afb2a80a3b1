"""Formats of sampled signals: EDF, WFDB and WAV."""

import datetime
import re
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..series.archive import listed
from ..series.recording import Recording, take_channels
from .columns import choose_columns
from .libraries import extra, reading, require_room
from .options import Options


def _chosen(path: Path, options: Options, names: list[str], named: bool = True) -> list[int]:
    return choose_columns(path, options, names, range(len(names)), named, noun="channel")


def read_edf(path: Path, options: Options) -> Recording:
    import edfio

    with reading(path, "EDF"):
        if path.suffix.lower() == ".bdf":
            require_room(path, 6 * path.stat().st_size)
            file: Any = edfio.read_bdf(path)
        else:
            file = edfio.read_edf(path, header_encoding="latin-1")
        signals = [file.signals[place] for place in _chosen(path, options, list(file.labels))]
        if len({signal.sampling_frequency for signal in signals}) > 1:
            rates = listed([f"{signal.label} at {signal.sampling_frequency:g} Hz" for signal in signals])
            raise InputError(f"{path}: channels that are read together must have one rate, unlike {rates}")
        rate = signals[0].sampling_frequency
        require_room(path, int(24 * len(signals) * rate * file.duration))
        values = signals[0].data if len(signals) == 1 else np.array([signal.data for signal in signals])
        if file.reserved.endswith("+D") and not file.is_continuous:
            values = _with_pauses(path, file, values, rate)
        try:
            start = datetime.datetime.combine(file.startdate, file.starttime)
        except ValueError:  # the date was removed, for the patient's sake
            start = None
    recording = Recording(values, rate, start, [signal.label for signal in signals])
    recording.units = {signal.label: signal.physical_dimension for signal in signals}
    return recording.labelled(partial(_edf_labels, path, rate))


def _with_pauses(path: Path, file: Any, values: np.ndarray, rate: float) -> np.ndarray:
    """Each record of an interrupted recording starts with its own time, which edfio does not make public."""
    records = file._timekeeping_signal.digital.reshape(file.num_data_records, -1)
    onsets = np.array([float(re.split(b"[\x14\x15]", record.tobytes())[0]) for record in records])
    size, starts = values.shape[-1] // len(records), np.rint((onsets - onsets[0]) * rate).astype(np.int64)
    if (np.diff(starts) < size - 1).any():
        raise InputError(f"{path}: the times of its records overlap or run backwards")
    require_room(path, 8 * len(np.atleast_2d(values)) * int(starts[-1] + size))
    spread = np.full((*values.shape[:-1], starts[-1] + size), np.nan)
    spread[..., (starts[:, None] + np.arange(size)).ravel()] = values
    return spread


def _edf_labels(path: Path, rate: float) -> tuple[np.ndarray, list[str]]:
    import edfio

    with reading(path, "EDF"):
        notes = (edfio.read_bdf if path.suffix.lower() == ".bdf" else edfio.read_edf)(path).annotations
    return np.array([round(note.onset * rate) for note in notes], np.int64), [note.text for note in notes]


def read_wfdb(path: Path, options: Options) -> Recording:
    """`path` is the header."""
    wfdb, path = extra("wfdb", "wfdb", "WFDB"), path.absolute()
    with reading(path, "WFDB"):
        signals = wfdb.read_channel_header(path).signals
        names = [signal.name or str(place) for place, signal in enumerate(signals)]
        places = _chosen(path, options, names)
        require_room(path, 16 * len(names) * (wfdb.read_header(path).n_frames or 0))
        distinct = sorted(set(places))
        found = wfdb.read_record(path, layout="uniform", channels=distinct)
    values = take_channels(found.signals.values.T, [distinct.index(place) for place in places])
    recording = Recording(values, found.metadata.fs, found.metadata.base_datetime, [names[place] for place in places])
    recording.units = {names[place]: signals[place].units or "" for place in places}
    return recording.labelled(partial(_wfdb_labels, beats) if (beats := path.with_suffix(".atr")).is_file() else None)


def _wfdb_labels(path: Path) -> tuple[np.ndarray, list[str]]:
    with reading(path, "WFDB annotations"):
        notes = extra("wfdb", "wfdb", "WFDB").read_annotations(path)
    return notes.sample, notes.symbol


def read_wav(path: Path, options: Options) -> Recording:
    """Full scale is 1."""
    import soundfile

    with reading(path, "WAV"), soundfile.SoundFile(path) as file:
        places = _chosen(path, options, list(map(str, range(file.channels))), named=False)
        require_room(path, 8 * file.channels * file.frames)
        values = file.read(dtype="float64" if file.subtype in ("PCM_32", "DOUBLE") else "float32", always_2d=True)
        return Recording(take_channels(values.T, places), file.samplerate, channels=list(map(str, places)))
