"""Agreement with STUMPY on real data. It runs uncompiled in another process, as compiling it takes minutes."""

import inspect
import os
import pickle
import subprocess
import sys
import warnings

import numpy as np
import pytest

import gpusim
import gpusim.stumpy
from tests import recordings, signals

ADAPTED = [
    "stumpy.stump(x, 16)",
    "stumpy.stump(holed, 16, k=3)",
    "stumpy.stump(holed, 16, normalize=False, k=2)",
    "stumpy.stump(x, 16, y, ignore_trivial=False)",
    "stumpy.stump(x, 16, y)",
    "stumpy.stump(x, 16, x.copy())",
    "[getattr(stumpy.stump(x[:60], 8, k=k), name) for k in (1, 2) for name in ('P_', 'I_', 'left_I_', 'right_I_')]",
    "stumpy.mstump(table, 12)",
    "stumpy.mstump(table.to_numpy().T, 12, include=[3, 1], discords=True).I_",
    "stumpy.mstump(np.array([holed, y]), 12, normalize=False)",
    "stumpy.mass(y[:20], holed)",
    "stumpy.mass(x[9:29], x, normalize=False, query_idx=9)",
    "stumpy.mass(y[:20], x, windows.mean(axis=1), windows.std(axis=1))",
    "stumpy.match(y[:20], holed)",
    "stumpy.match(x[9:29], x, max_distance=np.inf, max_matches=7, query_idx=9)",
    "stumpy.match(x[9:29], x, max_distance=lambda distances: np.median(distances), normalize=False)",
    "stumpy.match(table[30:50], table, max_distance=6.0)",
    "stumpy.match(y[:20], x, max_distance=0.0)",
    "stumpy.motifs(x, stumpy.stump(x, 16)[:, 0])",
    "stumpy.motifs(holed, stumpy.stump(holed, 16).P_, cutoff=np.inf, max_distance=3.0, max_motifs=4, max_matches=4)",
    "stumpy.motifs(x, stumpy.stump(x, 16, normalize=False).P_, 2, cutoff=99.0, max_motifs=3, normalize=False)",
    "stumpy.motifs(x, stumpy.stump(x, 16).P_, cutoff=1e-3)",
]
# STUMPY's call, and ours.
COUNTERPARTS = {
    "stumpy.mpdist(x, y, 16)": "gpusim.mpdist(x, y, 16)",
    "stumpy.allc(*stumpy.stump(x, 8)[:, 2:].T)[1]": "np.array(gpusim.chains(x, 8).links[0])",
    "np.array(stumpy.ostinato(thirds, 12))": (
        "np.array([(found := gpusim.consensus_motif(thirds, 12)).distance.max(), *found.iloc[0, :2]])"
    ),
    "np.array(stumpy.snippets(x, 20, 2, percentage=0.5)[1:5:3]) / [[1], [len(x) - 19]]": (
        "gpusim.snippets(x, 20, 2)[['start', 'distance']].to_numpy().T"
    ),
    "stumpy.fluss(stumpy.stump(x, 8).I_, 8, 2, custom_iac=2 * np.arange(1, 234) * np.arange(232, -1, -1) / 233)": (
        "gpusim.regimes(x, 8)[::-1]"
    ),
}


def names():
    table = recordings.table("steamgen.csv")[::40].reset_index(drop=True)
    x, y = table["steam flow"].to_numpy(copy=True), table["water level"].to_numpy(copy=True)
    holed, windows = np.where(np.arange(len(x)) == 100, np.nan, x), np.lib.stride_tricks.sliding_window_view(x, 20)
    return {
        "np": np,
        "table": table[:120],
        "x": x,
        "y": y,
        "holed": holed,
        "windows": windows,
        "thirds": np.split(x, 3),
    }


def plain(value):
    if isinstance(value, tuple | list):
        return [plain(one) for one in value]
    return np.asarray(value)


def evaluate(lines, **modules):
    with warnings.catch_warnings(action="ignore"):
        return {line: plain(eval(line, names() | modules)) for line in lines}


def signatures(module):
    parameters = {name: inspect.signature(getattr(module, name)).parameters for name in gpusim.stumpy.__all__}
    return {name: [(one.name, one.default) for one in found.values()] for name, found in parameters.items()}


@pytest.fixture(scope="module")
def theirs():
    script = (
        "import pickle, sys, stumpy; from tests.test_stumpy import *; "
        "lines = [*ADAPTED, *COUNTERPARTS] if recordings.FOLDER.is_dir() else []; "
        "pickle.dump(evaluate(lines, stumpy=stumpy) | signatures(stumpy), sys.stdout.buffer)"
    )
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    return pickle.loads(subprocess.check_output([sys.executable, "-c", script], env=environment))


def assert_alike(ours, expected):
    if isinstance(expected, list):
        for pair in zip(ours, expected, strict=True):
            assert_alike(*pair)
    else:
        assert (ours.shape, ours.dtype) == (expected.shape, expected.dtype)
        np.testing.assert_allclose(ours.astype(float), expected.astype(float), rtol=1e-6, atol=1e-5)


@pytest.mark.parametrize("line", ADAPTED)
def test_the_adapter_gives_the_same(data, theirs, line):
    assert_alike(evaluate([line], stumpy=gpusim.stumpy)[line], theirs[line])


@pytest.mark.parametrize(("line", "ours"), COUNTERPARTS.items())
def test_counterparts_give_the_same(data, theirs, line, ours):
    assert_alike(evaluate([ours], gpusim=gpusim)[ours], theirs[line])


def test_signatures_are_the_same(theirs):
    # With no GPU, STUMPY's gpu_stump is a stand-in that takes anything.
    expected = theirs | {"gpu_stump": [*theirs["stump"][:4], ("device_id", 0), *theirs["stump"][4:]]}
    for name, parameters in signatures(gpusim.stumpy).items():
        assert parameters == expected[name]


def test_gpu_stump(cuda_device):
    x = signals.make("gaps", 300)
    assert_alike(*(plain(call(x, 20, k=2)) for call in (gpusim.stumpy.gpu_stump, gpusim.stumpy.stump)))


def test_flat_windows_have_neighbours_on_both_sides():
    x = signals.make("dropouts", 200)
    found = gpusim.stumpy.stump(x, 10, k=2)
    np.testing.assert_allclose(found.P_, gpusim.matrix_profile(x, 10, k=2).distances)
    assert (found.left_I_[4:] >= 0).all() and (found.right_I_[:-4] > np.arange(187)).all()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("stump(x, 8, normalize=False, p=1.0)", "p must be 2"),
        ("stump(x, 8, T_A_subseq_isconstant=np.zeros(93, bool))", "T_A_subseq_isconstant must be None"),
        ("gpu_stump(x, 8, device_id=[0, 1])", "one GPU"),
        ("gpu_stump(x, 8, device_id=99)", "cannot be used"),
        ("mstump([x, x], 8, T_subseq_isconstant=len)", "must be None"),
        ("mass(x[:8], x, np.zeros(93), np.ones(93))", "must be the means"),
        ("mass(x[:8], x, query_idx=93)", "query_idx must be"),
        ("match(x[:8] * np.nan, x)", "holds NaN"),
        ("match(x[:8], [x, x])", "channels"),
        ("motifs(x, x)", "len.T. - len.P. . 1, must be at least 3"),
    ],
)
def test_what_cannot_be_honoured_is_refused(line, message):
    with pytest.raises(gpusim.GpusimError, match=message):
        eval(line, vars(gpusim.stumpy) | {"x": signals.make("walk", 100)})
