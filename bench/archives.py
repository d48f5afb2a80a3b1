"""The archives that are searched."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tests import oracle, recordings

_RECORDED = {
    "EEG": lambda: [recordings.eeg()],
    "ECG": lambda: [recordings.ecg(100), recordings.ecg(208)],
    "household power": lambda: [recordings.power()],
    "seismic": lambda: [recordings.seismic()],
}


def synthetic(data, count, length, seed):
    series = np.random.default_rng(seed).standard_normal((count, length), np.float32)
    return series.cumsum(axis=1, out=series) if data == "random walk" else series


class Archive(NamedTuple):
    data: str
    n: int = 10**6  # at most
    length: int = 256
    k: int = 10
    queries: int = 1000
    one_at_a_time: bool = False

    @property
    def available(self):
        return self.data not in _RECORDED or recordings.FOLDER.is_dir()

    def series(self):
        """The archive and the queries, in float32. Those of a recording come from its last tenth, which is held out."""
        if self.data not in _RECORDED:
            return synthetic(self.data, self.n, self.length, 0), synthetic(self.data, self.queries, self.length, 1)
        recorded, random, archive, queries = _RECORDED[self.data](), np.random.default_rng(0), [], []
        for x in recorded:
            known, held_out = np.split(x[np.isfinite(x)].astype(np.float32), [len(x) * 9 // 10])
            known, held_out = sliding_window_view(known, self.length), sliding_window_view(held_out, self.length)
            archive.append(known[np.linspace(0, len(known) - 1, min(self.n // len(recorded), len(known)), dtype=int)])
            queries.append(held_out[random.choice(len(held_out), self.queries // len(recorded), replace=False)])
        return np.concatenate(archive), np.concatenate(queries)

    def __str__(self):
        return f"{self.data}, k = {self.k}" + ", one at a time" * self.one_at_a_time


def normalized(series):
    """For the peers, which do not normalise."""
    out = np.empty_like(series)
    for start in range(0, len(series), 4096):
        out[start : start + 4096] = oracle.standardized(series[start : start + 4096], True)
    return out


def check(found, queries, archive, checked=2):
    """The first few queries, against the oracle."""
    step = max(2**22 // archive.shape[1], 1)
    parts = [oracle.archive_distances(queries[:checked], archive[i : i + step]) for i in range(0, len(archive), step)]
    oracle.check_neighbors(found[0][:checked], found[1][:checked], np.hstack(parts))


HEADLINE = [Archive(data) for data in ("random walk", *_RECORDED)]
WIDE = [
    Archive("white noise"),
    Archive("random walk", queries=100, one_at_a_time=True),
    Archive("random walk", k=1),
    Archive("random walk", k=100),
    Archive("random walk", length=64),
    Archive("random walk", 125_000, 2048),
    Archive("seismic", 125_000, 2048),
    Archive("white noise", 125_000, 2048),
]
SMALL = [
    Archive("random walk", 30_000),
    Archive("random walk", 1000),
    Archive("random walk", 1000, k=100),
    Archive("random walk", 1000, queries=100, one_at_a_time=True),
]
