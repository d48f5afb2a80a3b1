from fractions import Fraction

import numpy as np
import pytest

from gpusim.kernels import sliding
from gpusim.kernels.rounding import UNIT64, norm_error
from gpusim.runtime.devices import cpu_backend
from tests import signals


@pytest.mark.parametrize(("length", "stride"), [(2, 4), (3, 1), (17, 2), (400, 1)])
@pytest.mark.parametrize("kind", [kind for kind in signals.KINDS if kind != "gaps"])
def test_moments_are_within_their_error_bounds(backend, kind, length, stride):
    x = signals.make(kind, 1000)
    with backend.stream():
        offset, norm = map(backend.download, sliding.moments(backend, backend.upload(x), length, stride))
    assert len(norm) == len(x) - (length - 1) * stride
    for i in [*range(0, len(norm), 83), len(norm) - 1]:
        values = [Fraction(value) for value in x[i::stride][:length]]
        mean = sum(values) / length
        squares = sum((value - mean) ** 2 for value in values)
        assert abs(Fraction(norm[i]) ** 2 - squares) <= norm_error(length) * squares
        assert abs(Fraction(offset[i]) + values[0] - mean) <= 10 * UNIT64 * norm[i]


@pytest.mark.parametrize("length", [10, 256, 257, 3000])
@pytest.mark.parametrize("kind", ["noise", "offset", "spikes"])
def test_dot_products_are_within_their_error_bound(kind, length):
    x, query = signals.make(kind, 9000), signals.make("walk", length, seed=1)
    exact = np.correlate(x.astype(np.longdouble), query.astype(np.longdouble))
    error = abs(sliding.dot(cpu_backend(), query, x) - exact).max()
    assert error <= sliding.dot_error(length) * np.linalg.norm(x) * np.linalg.norm(query)


def test_fold():
    x = signals.make("noise", 50)
    expected = [x[i::3][:8].max() for i in range(50 - 21)]
    assert sliding.fold(np.fmax, x, 8, 3).tolist() == expected
