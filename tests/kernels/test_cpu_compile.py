"""CPU kernels suit other processors, and their disk cache is safe."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest

import gpusim
from gpusim.kernels.cpu import envelopes, jit, refine, screen

ROOT = Path(__file__).parents[2]

CHECK = """
import gpusim
from gpusim.kernels.cpu import screen
from tests import oracle, signals
x = signals.make("spikes", 900)
for normalize in True, False:
    oracle.check_profile(gpusim.matrix_profile(x, 40, normalize=normalize), x, 40, normalize=normalize)
series = signals.archive("noise", 300, 70)
oracle.check_search(gpusim.Index(series, features="pca"), series[:9], series, 4)
found = gpusim.Index(series).search(series[:9], 4, gpusim.DTW(9))
oracle.check_neighbors(*found, oracle.elastic_matrix(series[:9], series, gpusim.DTW(9)))
print(screen.LANES)
"""


def python(script, folder=ROOT, **environment):
    return subprocess.check_output([sys.executable, "-c", script], cwd=folder, env=os.environ | environment, text=True)


def test_a_cpu_with_narrow_vectors():
    assert python(CHECK, NUMBA_CPU_NAME="generic", NUMBA_CPU_FEATURES="").strip() == "32"


def test_kernels_use_no_instruction_of_one_architecture():
    gpusim.matrix_profile(np.random.default_rng(0).standard_normal(3000), 20, device="cpu")  # worth a screen
    for kernel in screen.screen, refine.refine:
        signature = kernel.signatures[0]
        code = numba.njit(signature, **jit.OPTIONS)(kernel.py_func).inspect_llvm(signature)
        assert "llvm.fmuladd.v" in code
        assert "llvm.x86" not in code


def test_a_minimum_in_place_is_not_a_masked_store():
    gpusim.bounds.envelope(np.eye(40), 9, device="cpu")
    signature = envelopes._envelopes.signatures[0]
    code = numba.njit(signature, **jit.OPTIONS)(envelopes._envelopes.py_func).inspect_asm(signature)
    assert "min" in code and not re.search(r"maskmov\w+\s+%ymm\d+, %ymm\d+,", code)


@pytest.fixture
def copy(tmp_path):
    shutil.copytree(Path(gpusim.__file__).parent, tmp_path / "gpusim", ignore=shutil.ignore_patterns("__pycache__"))
    return tmp_path


DOT = "import gpusim; print(gpusim.sliding_dot_product([1, 2], range(40))[0])"


def test_an_edit_to_a_callee_is_noticed(copy):
    assert python(DOT, copy, NUMBA_CACHE_DIR="").strip() == "2.0"
    assert list(copy.glob("gpusim/kernels/cpu/__pycache__/dot.*.nbi"))
    simd = copy / "gpusim/kernels/cpu/simd.py"
    simd.write_text(simd.read_text().replace('lanewise(_llvm("fmuladd"))', "lanewise(lambda builder, x, y, z: z)"))
    assert python(DOT, copy, NUMBA_CACHE_DIR="").strip() == "0.0"


ELASTIC = """
import gpusim
from tests import signals
x = signals.make("walk", 9000)
for metric in gpusim.DTW(), gpusim.LCSS(0.5):
    gpusim.find(x[:128], x, 1, metric), gpusim.warping_path(x[:9], x[:8], metric)
    gpusim.pairwise(x[:9], x[:8], metric), gpusim.pairwise([x[:9], x[:8]], None, metric)
"""


def test_a_second_process_compiles_nothing():
    python(ELASTIC)
    log = python(ELASTIC, NUMBA_DEBUG_CACHE="1", PYTHONHASHSEED="7")
    assert "data loaded" in log and "saved" not in log


def test_no_folder_is_writable(copy):
    blocked = copy / "gpusim/kernels/cpu/__pycache__"
    blocked.touch()  # a file in the folder's place stops root too
    assert python(DOT, copy, NUMBA_CACHE_DIR="", HOME=str(blocked), XDG_CACHE_HOME=str(blocked)).strip() == "2.0"
