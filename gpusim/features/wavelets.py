"""Wavelet analysis: bands, parts that add up to a series, shift-invariant bands, packets, and a stream.

The functions take one series or many, and a series with a gap gives NaN.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..errors import InputError
from ..inputs import as_count, as_numbers
from . import transforms
from .batch import as_batch, each_row, of_one_length, without_gaps

_ZEROS_AT_ONCE = 2**16


def as_level(level: Any, length: int) -> int:
    if as_count(level, "level", 1) > (most := max((length - 1).bit_length(), 1)):
        raise InputError(f"level is {level}, but series of length {length:,} allow at most {most}")
    return int(level)


def _analysed(function: Callable[[np.ndarray, int], np.ndarray], x: Any, wavelet: str, level: Any) -> tuple[Any, int]:
    import pywt

    values, filters = of_one_length(as_batch(x), "x", "a wavelet transform"), transforms.orthogonal_wavelet(wavelet)
    length = values.shape[-1]
    level = max(pywt.dwt_max_level(length, filters), 1) if level is None else as_level(level, length)

    def some(rows: np.ndarray) -> np.ndarray:
        rows, gaps = without_gaps(rows, False)
        out = function(rows, level)
        out[gaps] = np.nan
        return out

    return each_row(some, values, 32 * (level + 2)), level


def decompose(x: Any, wavelet: str = "haar", level: int | None = None, *, averages: bool = False) -> list[np.ndarray]:
    """The orthonormal bands: the approximation, and then the details from the coarsest.

    level: by default, the deepest that the filter fits. Series are padded with zeros to a multiple of 2^level.
    averages: scale each band by 2^(-level / 2), which for "haar" gives averages and half-differences.
    """
    whole, level = _analysed(lambda rows, level: transforms.wavelet_transform(rows, wavelet, level), x, wavelet, level)
    bands = np.split(whole, whole.shape[-1] >> np.arange(level, 0, -1), axis=-1)
    return [band * (band.shape[-1] / whole.shape[-1]) ** 0.5 for band in bands] if averages else bands


def multiresolution(x: Any, wavelet: str = "haar", level: int | None = None) -> np.ndarray:
    """What each band of `decompose` stands for, shaped (..., level + 1, length). The parts add up to x."""

    def parts(rows: np.ndarray, level: int) -> np.ndarray:
        whole = transforms.wavelet_transform(rows, wavelet, level)
        bands = np.searchsorted(whole.shape[1] >> np.arange(level, 0, -1), np.arange(whole.shape[1]), "right")
        alone = whole[:, None] * (bands == np.arange(level + 1)[:, None])
        return transforms.inverse_wavelet(alone, rows.shape[1], wavelet, level)

    return _analysed(parts, x, wavelet, level)[0]


def modwt(x: Any, wavelet: str = "haar", level: int | None = None) -> np.ndarray:
    """The shift-invariant bands, shaped (..., level + 1, length), in the order of `decompose`. They keep x's energy.

    Unlike pywt.swt, with which it agrees, it takes any length.
    """

    def bands(rows: np.ndarray, level: int) -> np.ndarray:
        filters, out = transforms.orthogonal_wavelet(wavelet), np.zeros((len(rows), level + 1, rows.shape[1]))
        for done in range(level):
            smooth = np.zeros(rows.shape)
            for tap, (low, high) in enumerate(zip(filters.dec_lo, filters.dec_hi, strict=True)):
                shifted = np.roll(rows, (tap - filters.dec_len // 2) << done, axis=1) / 2**0.5
                smooth += low * shifted
                out[:, level - done] += high * shifted
            rows = out[:, 0] = smooth
        return out

    return _analysed(bands, x, wavelet, level)[0]


def best_basis(x: Any, wavelet: str = "haar", level: int | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Each series in the wavelet packets that give it the least entropy: the coefficients, and the depth of each.

    A packet of depth d takes 1 / 2^d of the padded length, and packets come in PyWavelets' natural order.
    """
    import pywt
    from scipy.special import entr

    def best(rows: np.ndarray, level: int) -> np.ndarray:
        rows = transforms.zero_padded(rows, transforms.padded_length(rows.shape[1], level))
        norms, tree = np.maximum(np.linalg.norm(rows, axis=1), 1e-300)[:, None, None], [rows[:, None]]
        for depth in range(1, level + 1):
            tree.append(np.stack(pywt.dwt(tree[-1], wavelet, "periodization"), axis=2).reshape(len(rows), 2**depth, -1))
        chosen, costs = np.zeros((2, *rows.shape)), np.full((len(rows), 2 << level), np.inf)
        for depth, packets in reversed(list(enumerate(tree))):
            own, split = entr(np.square(packets / norms)).sum(axis=2), costs[:, ::2] + costs[:, 1::2]
            kept = (own <= split + 1e-12).repeat(packets.shape[2], axis=1)
            chosen[0][kept], chosen[1][kept], costs = packets.reshape(rows.shape)[kept], depth, np.minimum(own, split)
        return chosen.swapaxes(0, 1)

    found = _analysed(best, x, wavelet, level)[0]
    return found[..., 0, :], np.nan_to_num(found[..., 1, :]).astype(np.int64)


class WaveletStream:
    """`decompose` of a series that comes in chunks. It holds two filter lengths of numbers for each level.

    `push` and `finish` give the new coefficients of each band. Joined, and rolled by the band's entry in `offsets`,
    they are those of `decompose`: the first few of a band wrap around to the series' end, so they come last.
    """

    def __init__(self, wavelet: str = "haar", level: int = 8) -> None:
        filters, self.samples, self._finished = transforms.orthogonal_wavelet(wavelet), 0, False
        if as_count(level, "level", 1) > 30:
            raise InputError(f"level must be at most 30, not {level}")
        self._stages: list[_Stage] = []
        for _ in range(level):
            self._stages.append(_Stage(filters, self._stages[-1].offset if self._stages else 0))
        self.offsets = [stage.offset for stage in (self._stages[-1], *reversed(self._stages))]

    def push(self, samples: Any) -> list[np.ndarray]:
        values = as_numbers([samples] if np.isscalar(samples) else samples, "samples")
        if values.ndim != 1 or self._finished:
            raise InputError("push takes one sample or a flat sequence of them, until the stream is finished")
        self.samples += len(values)
        return self._pass(values, last=False)

    def finish(self) -> list[np.ndarray]:
        if self._finished or self.samples == 0:
            raise InputError("finish comes once, after some samples were pushed")
        self._finished, zeros = True, transforms.padded_length(self.samples, len(self._stages)) - self.samples
        sizes = [_ZEROS_AT_ONCE] * (zeros // _ZEROS_AT_ONCE)
        parts = [self._pass(np.zeros(size), last=False) for size in sizes]
        parts.append(self._pass(np.zeros(zeros - sum(sizes)), last=True))
        return list(map(np.concatenate, zip(*parts, strict=True)))

    def _pass(self, values: np.ndarray, last: bool) -> list[np.ndarray]:
        details = []
        for stage in self._stages:
            values, detail = stage.push(values, last)
            details.append(detail)
        return [values, *reversed(details)]


class _Stage:
    """One level. Output i is the filter over the inputs from 2 i + 1 - taps / 2 on, which go round in a circle."""

    def __init__(self, filters: Any, first: int) -> None:
        """first: the position of the first input that it is given."""
        self.filters, self.taps = np.array([filters.dec_lo, filters.dec_hi])[:, ::-1], filters.dec_len
        self.offset = (first + self.taps // 2) // 2
        self.skip = 2 * self.offset + 1 - self.taps // 2 - first
        self.head = self.waiting = np.empty(0)

    def push(self, values: np.ndarray, last: bool) -> np.ndarray:
        self.head = np.concatenate([self.head, values[: self.taps - len(self.head)]])
        waiting = np.concatenate([self.waiting, values, np.resize(self.head, (self.taps - 2 + self.skip) * last)])
        count = max((len(waiting) - self.skip - self.taps) // 2 + 1, 0)
        self.waiting = waiting[2 * count :].copy()
        if count == 0:
            return np.empty((2, 0))
        with np.errstate(invalid="ignore"):
            return self.filters @ np.lib.stride_tricks.sliding_window_view(waiting[self.skip :], self.taps)[::2].T
