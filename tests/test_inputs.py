import sys

import numpy as np
import pandas as pd
import pytest

import gpusim
from tests import signals

X = signals.make("walk", 60)

BAD_SERIES = [
    ([], "is empty"),
    (5.0, "single float"),
    (None, "single NoneType"),
    ("recording.csv", "single str"),
    (X + 1j, "complex"),
    (["1", "2", "3"] * 9, "holds text"),
    (pd.Series(["a", "b"] * 9), "holds text"),
    ([1.0, None, "n/a"] * 9, "holds text"),
    (np.arange(30).astype("datetime64[s]"), "datetime64"),
    (X.reshape(2, 30), r"shape \(2, 30\).*one channel"),
    (pd.DataFrame({"a": X, "b": X}), "one dimension"),
    ([[1, 2], [3]], "unequal length"),
    (X[:5], "of 8 samples is longer than x, which has 5"),
    (np.broadcast_to(0.0, 2**31), "the limit is"),
    ([*X * 1e-310, 1e120], "float64 cannot compare"),
    ([*X, sys.float_info.max], "replace it with NaN"),
]


@pytest.mark.parametrize(("x", "message"), BAD_SERIES)
def test_bad_series(x, message):
    several_channels = "one channel" in message or "one dimension" in message
    for call in [gpusim.matrix_profile] + [gpusim.motifs, gpusim.discords] * (not several_channels):
        with pytest.raises(gpusim.InputError, match=message):
            call(x, 8)
    for call in [gpusim.distance_profile] + [gpusim.sliding_dot_product] * ("cannot compare" not in message):
        with pytest.raises(ValueError, match=message):
            call(X[:8], x)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"window": 2}, "window must be at least 3"),
        ({"window": 61}, "use a shorter window"),
        ({"window": 8.5}, "whole number"),
        ({"window": True}, "whole number"),
        ({"k": 0}, "k must be at least 1"),
        ({"radius": -1}, "radius must be"),
        ({"radius": np.nan}, "radius must be"),
        ({"exclusion": -1}, "exclusion must be at least 0"),
        ({"other": X[:4]}, "longer than other"),
        ({"other": X, "exclusion": 3}, "leave it out"),
        ({"device": "gpu"}, "device must be 'auto', 'cpu', 'cuda'"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(gpusim.InputError, match=message):
        gpusim.motifs(X, **{"window": 8} | arguments)


def test_a_query_too_short_to_have_a_shape():
    with pytest.raises(gpusim.InputError, match="length of the query must be at least 3"):
        gpusim.distance_profile([1, 2], X)


def test_containers_and_their_missing_values(tmp_path):
    x = np.round(X * 10)
    x[17] = np.nan
    listed = [None if np.isnan(value) else int(value) for value in x]
    np.save(tmp_path / "x.npy", x)
    containers = [
        listed,
        tuple(x),
        pd.Series(x, index=range(100, 160)),
        pd.Series(listed, dtype="Int64"),
        pd.Series([pd.NA if value is None else value for value in listed], dtype=object),
        pytest.importorskip("polars").Series(listed),
        np.ma.masked_equal(np.nan_to_num(x, nan=-9999).astype(int), -9999),
        np.load(tmp_path / "x.npy", mmap_mode="r"),
    ]
    expected = gpusim.matrix_profile(x, np.int32(8)).distances
    for container in containers:
        np.testing.assert_array_equal(gpusim.matrix_profile(container, 8).distances, expected)


def test_torch_tensors():
    torch = pytest.importorskip("torch")
    x = torch.tensor(X, requires_grad=True).bfloat16()
    expected = gpusim.matrix_profile(x.tolist(), 8).distances
    np.testing.assert_array_equal(gpusim.matrix_profile(x, 8).distances, expected)


def test_cupy_arrays(real_device):
    xp = gpusim.runtime.devices.choose_backend(real_device).xp
    expected = gpusim.matrix_profile(X, 8).distances
    np.testing.assert_array_equal(gpusim.matrix_profile(xp.asarray(X), 8).distances, expected)
