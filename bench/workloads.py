"""What is timed."""

from functools import cache
from typing import NamedTuple

import numpy as np

from tests import recordings


def _noise(n):
    return np.random.default_rng(0).standard_normal(n)


def _spiky(n):
    x = _noise(n)
    x[np.random.default_rng(1).random(n) < 1 / 1300] = 1e9
    return x


_RECORDED = {
    "MIT-BIH 100": lambda: recordings.ecg(100),
    "MIT-BIH 208": lambda: recordings.ecg(208),
    "EEG": recordings.eeg,
    "seismic": recordings.seismic,
    "household power": recordings.power,
    "LIGO strain": recordings.ligo,
}
_SYNTHETIC = {
    "white noise": _noise,
    "random walk": lambda n: _noise(n).cumsum(),
    "noisy trend": lambda n: np.arange(n) + _noise(n),
    "integrated walk": lambda n: _noise(n).cumsum().cumsum(),
    "noise with 1e9 spikes": _spiky,
    "noise on a 1e9 square wave": lambda n: _noise(n) + 1e9 * (np.arange(n) // 3000 % 2),
    "ramp with 1e-3 jitter": lambda n: np.arange(n) + 1e-3 * _noise(n),
    "exact sine": lambda n: np.sin(np.arange(n) * np.pi / 50),
    "square wave": lambda n: np.arange(n) // 50 % 2 * 1.0,
    "zeros": np.zeros,
}


@cache
def _recording(name):
    return _RECORDED[name]()


class Workload(NamedTuple):
    data: str
    window: int
    n: int = 2**17
    normalize: bool = True
    joined: bool = False  # to the next n samples, instead of to itself

    @property
    def available(self):
        return self.data in _SYNTHETIC or recordings.FOLDER.is_dir()

    def series(self):
        """The first samples of the data, and those they are joined to or None."""
        needed = self.n * (1 + self.joined)
        values = _SYNTHETIC[self.data](needed) if self.data in _SYNTHETIC else _recording(self.data)[:needed]
        return values[: self.n], values[self.n :] if self.joined else None

    def __str__(self):
        return self.data + ", raw" * (not self.normalize) + ", A-B" * self.joined


HEADLINE = [
    Workload("MIT-BIH 100", 256),
    Workload("MIT-BIH 208", 1024),
    Workload("EEG", 256),
    Workload("EEG", 1024),
    Workload("seismic", 256),
    Workload("household power", 1440),
    Workload("random walk", 256),
    Workload("random walk", 1024),
    Workload("white noise", 256),
]
LONG = [Workload("EEG", 256, 2**20)]
WIDE = [
    Workload("white noise", 8),
    Workload("white noise", 10_000),
    Workload("MIT-BIH 208", 8),
    Workload("MIT-BIH 208", 10_000),
    Workload("LIGO strain", 777),
    Workload("white noise", 256, normalize=False),
    Workload("white noise", 10_000, normalize=False),
    Workload("household power", 8, normalize=False),
    Workload("EEG", 500, normalize=False),
    Workload("white noise", 256, joined=True),
    Workload("MIT-BIH 100", 360, joined=True),
    Workload("white noise", 256, normalize=False, joined=True),
    Workload("noisy trend", 1000),
    Workload("integrated walk", 8),
]
HOSTILE = [
    Workload("exact sine", 256),
    Workload("square wave", 256),
    Workload("zeros", 256),
    Workload("noise with 1e9 spikes", 256),
    Workload("noise with 1e9 spikes", 256, normalize=False),
    Workload("noise on a 1e9 square wave", 1000),
    Workload("ramp with 1e-3 jitter", 1000),
]
SMALL = [
    Workload("random walk", 8, 2000),
    Workload("random walk", 256, 2000),
    Workload("white noise", 64, 2000),
    Workload("MIT-BIH 100", 256, 2000),
    Workload("random walk", 64, 2000, normalize=False),
    Workload("random walk", 64, 2000, joined=True),
    Workload("random walk", 64, 20_000),
]
