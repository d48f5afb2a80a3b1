"""Seeded series, each hostile in its own way."""

import numpy as np


def _put(x, places, values):
    x[places] = values
    return x


def _walk(random, n):
    return random.standard_normal(n).cumsum()


def _stretch(random, n, length):
    start = random.integers(n - length)
    return slice(start, start + length)


def _lull(random, n):
    """The middle is tiny, and its best match is loud."""
    x, shape = np.arange(n) - n // 2 + 1e-2 * random.standard_normal(n), random.standard_normal(n // 12)
    x[n // 2 - len(shape) // 2 :][: len(shape)] = 1e-15 * shape
    x[3 * n // 4 :][: len(shape)] = n / 4 + shape
    return x


KINDS = {
    "noise": lambda r, n: r.standard_normal(n),
    "walk": _walk,
    "smooth": lambda r, n: _walk(r, n).cumsum().cumsum(),
    "offset": lambda r, n: _walk(r, n) + 1e12,
    "level jumps": lambda r, n: r.standard_normal(n) + 1e10 * (np.arange(n) // (n // 3)),
    "spikes": lambda r, n: _put(_walk(r, n), r.integers(n, size=4), [1e4, -1e9, 1e15, 1e37]),
    "swelling": lambda r, n: _walk(r, n) * np.logspace(-30, 30, n),
    "gaps": lambda r, n: _put(_walk(r, n), r.integers(n, size=3), [np.nan, np.inf, -np.inf]),
    "dropouts": lambda r, n: _put(_put(_walk(r, n), _stretch(r, n, n // 4), 0.1), _stretch(r, n, n // 5), 7.0),
    "few values": lambda r, n: np.repeat(r.integers(3, size=n), r.integers(1, 9, size=n))[:n] * 1.0,
    "alternating": lambda r, n: (-1.0) ** np.arange(n) + 1e-9 * r.standard_normal(n),
    "nearly periodic": lambda r, n: np.sin(np.arange(n) * np.pi / 12) + 3e-6 * r.standard_normal(n),
    "lull in a trend": _lull,
    "nearly a ramp": lambda r, n: np.arange(n) + 1e-4 * r.standard_normal(n),
}


def make(kind, n, seed=0):
    return KINDS[kind](np.random.default_rng(seed), n)


def _walks(random, n, m):
    return random.standard_normal((n, m)).cumsum(axis=1)


def _some(random, n, share):
    return random.random(n) < share


def _spiked(random, n, m, share, values):
    rows = np.flatnonzero(_some(random, n, share))
    return _put(_walks(random, n, m), (rows, random.integers(m, size=len(rows))), random.choice(values, len(rows)))


ARCHIVES = {
    "noise": lambda r, n, m: r.standard_normal((n, m)),
    "walks": _walks,
    "smooth": lambda r, n, m: _walks(r, n, m).cumsum(axis=1).cumsum(axis=1),
    "overlapping": lambda r, n, m: r.permutation(np.lib.stride_tricks.sliding_window_view(_walk(r, n + m - 1), m)),
    "offset": lambda r, n, m: _walks(r, n, m) + 1e12,
    "levels": lambda r, n, m: _walks(r, n, m) + r.choice([-1e9, 0, 1e4, 1e9], (n, 1)),
    "mixed scales": lambda r, n, m: _walks(r, n, m) * 10 ** r.uniform(-40, 40, (n, 1)),
    "tiny": lambda r, n, m: _walks(r, n, m) * 1e-250,
    "huge": lambda r, n, m: _walks(r, n, m) * 1e250,
    "tiny and huge": lambda r, n, m: _walks(r, n, m) * r.choice([1e-280, 1, 1e280], (n, 1)),
    "spikes": lambda r, n, m: _spiked(r, n, m, 0.2, [1e4, -1e9, 1e37]),
    "gaps": lambda r, n, m: _spiked(r, n, m, 0.2, [np.nan, np.inf, -np.inf]),
    "flats": lambda r, n, m: _put(r.standard_normal((n, m)), _some(r, n, 0.6), 3.0),
    "copies": lambda r, n, m: _walks(r, 3, m)[r.integers(3, size=n)] + _some(r, n, 0.1)[:, None] * _walks(r, n, m),
    "cycles": lambda r, n, m: r.standard_normal((5, m))[r.integers(5, size=n)] + 0.01 * r.standard_normal((n, m)),
    "near copies": lambda r, n, m: _walks(r, 5, m)[r.integers(5, size=n)] + 1e-6 * r.standard_normal((n, m)),
    "few values": lambda r, n, m: (r.random((n, m)) < 0.1) * 1.0,
}


def archive(kind, n, m, seed=0):
    return ARCHIVES[kind](np.random.default_rng(seed), n, m)


def ragged(random, count, channels, lengths):
    """Walks of shape (channels, length), with lengths drawn from a half-open range."""
    return [_walks(random, channels, random.integers(*lengths)) for _ in range(count)]
