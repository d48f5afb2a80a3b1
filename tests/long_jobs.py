"""A call of each kind of job, small, but cut into many tiles by `small_tiles`."""

import numpy as np
import pandas as pd

import gpusim
from gpusim import DTW, LCSS
from tests import signals

X, Y = signals.make("walk", 2600), signals.make("noise", 2600)
SERIES = signals.archive("walks", 420, 24)
UNEQUAL = [x[: 16 + number % 8] for number, x in enumerate(SERIES[:200])]


def _index(series):
    """Of two segments, with some series removed."""
    index = gpusim.Index(series[:150])
    index.add(series[150:])
    assert len(index._state.segments) == 2
    index.remove([3, 160])
    return index


def _profile(profile):
    return profile.distances, profile.indices


CALLS = {
    "profile": lambda **how: _profile(gpusim.matrix_profile(X, 32, **how)),
    "three neighbours": lambda **how: _profile(gpusim.matrix_profile(X[:1500], 12, k=3, normalize=False, **how)),
    "two series": lambda **how: _profile(gpusim.matrix_profile(X[:900], 16, Y[:1100], **how)),
    "motifs": lambda **how: gpusim.motifs(X, 32, **how),
    "discords": lambda **how: gpusim.discords(X, 32, **how),
    "channels": lambda **how: _profile(gpusim.multichannel_profile([X[:800], Y[:800]], 12, **how)),
    "find": lambda **how: gpusim.find(SERIES[:3], [X, Y[:700]], 4, **how),
    "find by DTW": lambda **how: gpusim.find(SERIES[:2], [X, Y[:700]], 4, DTW(2), **how),
    "search": lambda **how: _index(SERIES).search(None, 3, **how),
    "range": lambda **how: _index(SERIES).range_search(SERIES[:40], 3, **how),
    "search by DTW": lambda **how: _index(SERIES).search(SERIES[:9], 3, DTW(2), **how),
    "unequal by LCSS": lambda **how: _index(UNEQUAL).range_search(UNEQUAL[:5], 0.3, LCSS(0.4, 3), **how),
    "pairwise": lambda **how: gpusim.pairwise(SERIES[:150], None, DTW(2), **how),
}


def assert_same(found, expected, exactly=True):
    if isinstance(expected, pd.DataFrame):
        pd.testing.assert_frame_equal(found, expected, check_exact=exactly)
    elif isinstance(expected, tuple | list):
        for one, other in zip(found, expected, strict=True):
            assert_same(one, other, exactly)
    else:
        np.testing.assert_allclose(found, expected, rtol=0 if exactly else 1e-9)
