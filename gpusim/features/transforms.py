"""Orthonormal transforms along the last axis, with the coarsest coefficient first."""

from typing import Any

import numpy as np

from ..errors import InputError


def fourier(x: np.ndarray) -> np.ndarray:
    """The mean's term, and then each frequency's cosine and sine, weighted for the mirrored half."""
    length = x.shape[-1]
    spectra = np.fft.rfft(x, norm="ortho")
    spectra[..., 1 : (length + 1) // 2] *= 2**0.5
    parts = np.ascontiguousarray(spectra).view(spectra.real.dtype)
    parts[..., 1] = parts[..., 0]
    return parts[..., 1 : length + 1]


def inverse_fourier(coefficients: np.ndarray, length: int) -> np.ndarray:
    """From the first few, or all."""
    parts = np.zeros((*coefficients.shape[:-1], length // 2 * 2 + 2))
    parts[..., 0], parts[..., 2 : coefficients.shape[-1] + 1] = coefficients[..., 0], coefficients[..., 1:]
    parts[..., 2 : (length + 1) // 2 * 2] /= 2**0.5
    return np.fft.irfft(parts.view(complex), length, norm="ortho")


def orthogonal_wavelet(name: Any) -> Any:
    import pywt

    if name not in pywt.wavelist(kind="discrete") or name == "dmey" or not pywt.Wavelet(name).orthogonal:
        raise InputError(f"the wavelet must be an orthogonal one, 'haar', 'dbN', 'symN' or 'coifN', not {name!r}")
    return pywt.Wavelet(name)


def padded_length(length: int, level: int) -> int:
    """The periodised transform is orthonormal only on a multiple of 2^level, so series are padded with zeros."""
    return length + -length % 2**level


def zero_padded(x: np.ndarray, length: int) -> np.ndarray:
    return x if x.shape[-1] == length else np.pad(x, [(0, 0)] * (x.ndim - 1) + [(0, length - x.shape[-1])])


def wavelet_bands(x: np.ndarray, wavelet: Any, level: int) -> list[np.ndarray]:
    """The approximation, and the details from the coarsest. pywt.wavedec would warn of levels that wrap around."""
    import pywt

    bands = [zero_padded(x, padded_length(x.shape[-1], level))]
    for _ in range(level):
        bands[:1] = pywt.dwt(bands[0], wavelet, "periodization")
    return bands


def wavelet_transform(x: np.ndarray, wavelet: Any, level: int) -> np.ndarray:
    return np.concatenate(wavelet_bands(x, wavelet, level), axis=-1)


def inverse_wavelet(coefficients: np.ndarray, length: int, wavelet: Any, level: int) -> np.ndarray:
    """From the first few, or all."""
    import pywt

    whole = padded_length(length, level)
    bands = np.split(zero_padded(coefficients, whole), whole >> np.arange(level, 0, -1), axis=-1)
    return pywt.waverec(bands, wavelet, "periodization")[..., :length]


def even_edges(length: int, count: int) -> np.ndarray:
    """Of segments whose lengths differ by at most one."""
    return np.arange(count + 1) * length // count


def principal_axes(rows: np.ndarray) -> np.ndarray:
    """The right singular vectors, the leading one first."""
    return np.linalg.eigh((rows.T @ rows).astype(np.float64)).eigenvectors.T[::-1]


def autocorrelations(rows: np.ndarray, lags: int) -> np.ndarray:
    """Of standardised rows, at lags from 1."""
    from scipy import fft

    size = fft.next_fast_len(rows.shape[-1] + lags, real=True)
    spectra = fft.rfft(rows, size)
    return fft.irfft(spectra.real**2 + spectra.imag**2, size)[..., 1 : lags + 1] / rows.shape[-1]
