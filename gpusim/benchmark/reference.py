"""Direct float64 answers in plain NumPy, which share nothing with the kernels that they check."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def normalized(series: np.ndarray) -> np.ndarray:
    centred = series - series.mean(axis=-1, keepdims=True, dtype=float)
    return centred / centred.std(axis=-1, keepdims=True)


def squared_distances(queries: np.ndarray, series: np.ndarray) -> np.ndarray:
    return np.vecdot(queries, queries)[:, None] + np.vecdot(series, series) - 2 * queries @ series.T


def squared_keogh(queries: np.ndarray, series: np.ndarray, band: int) -> np.ndarray:
    near = sliding_window_view(np.pad(queries, [(0, 0), (band, band)], "edge"), 2 * band + 1, axis=1)[:, None]
    return np.square(series - np.clip(series, near.min(axis=-1), near.max(axis=-1))).sum(axis=-1)


def squared_dtw(x: np.ndarray, y: np.ndarray, band: int) -> np.ndarray:
    """Between series of one length, whose other axes broadcast."""
    length, shape = x.shape[-1], np.broadcast_shapes(x.shape, y.shape)[:-1]
    x, y = (np.ascontiguousarray(np.moveaxis(one, -1, 0)) for one in (x, y))
    totals = np.full((length + 1, *shape), np.inf)
    totals[0] = 0
    for i in range(length):
        first, stop = max(i - band, 0), min(i + band + 1, length)
        from_above, totals[first] = np.minimum(totals[first:stop], totals[first + 1 : stop + 1]), np.inf
        for j in range(first, stop):
            totals[j + 1] = np.square(x[i] - y[j]) + np.minimum(from_above[j - first], totals[j])
    return totals[length]
