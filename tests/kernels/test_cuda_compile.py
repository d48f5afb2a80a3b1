"""NVIDIA's own compilers accept every kernel. They need no GPU."""

import inspect
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import gpusim
from gpusim.kernels import elements, quantiles
from gpusim.kernels.cuda.sources import Variant
from gpusim.kernels.layout import MAX_STRIDE
from gpusim.kernels.pairs import DTW, EUCLIDEAN, IMPROVED, KEOGH, LCSS, RANGES, REACHABLE
from gpusim.runtime.devices import choose_backend
from tests import signals
from tests.emulator.cupy_like import unwrap

pytest.importorskip("numba_cuda", reason="needs the compilers extra, on Linux")

# All kernels of a file are compiled together, so one of each file is enough.
VARIANTS = [Variant("sliding_dot"), Variant("encode_blocks"), Variant("sift_blocks")] + [
    Variant(name, normalize, 2**power)
    for name, powers in (("refine_runs", 1), ("measure_rows", 1), ("screen_strips", MAX_STRIDE.bit_length()))
    for power in range(powers)
    for normalize in (True, False)
]
VARIANTS += [
    Variant("pair_totals", measure=measure, double=double, one_channel=one_channel)
    for measure, double in (
        (EUCLIDEAN, False),
        (EUCLIDEAN, True),
        (DTW, False),
        (DTW, True),
        (LCSS, False),
        (LCSS, True),
        (RANGES, False),
        (RANGES, True),
    )
    for one_channel in (True, False)
]
VARIANTS += [Variant("multiply_add"), Variant("multiply_add", double=True)]
VARIANTS += [
    Variant("bound_totals", double=double, one_channel=one_channel, bound=bound)
    for bound in (KEOGH, IMPROVED, REACHABLE)
    for double in (False, True)
    for one_channel in (True, False)
]
VARIANTS += [Variant("screen_series"), Variant("route_queries"), Variant("offer_pairs")]
VARIANTS += [Variant("join_channels", normalize, channels=n) for normalize in (True, False) for n in (1, 3, 12, 64)]


def compile_variant(variant, architecture):
    """The compiler's log and the cubin."""
    from cuda.bindings import nvrtc

    _, program = nvrtc.nvrtcCreateProgram(variant.code.encode(), b"kernel.cu", 0, [], [])
    # CuPy adds the first two.
    options = [f"-arch={architecture}", "-ftz=true", "--ptxas-options=-v", *variant.options]
    (status,) = nvrtc.nvrtcCompileProgram(program, len(options), [option.encode() for option in options])
    log = b" " * nvrtc.nvrtcGetProgramLogSize(program)[1]
    nvrtc.nvrtcGetProgramLog(program, log)
    assert status == nvrtc.nvrtcResult.NVRTC_SUCCESS, log.decode()
    cubin = b" " * nvrtc.nvrtcGetCUBINSize(program)[1]
    nvrtc.nvrtcGetCUBIN(program, cubin)
    nvrtc.nvrtcDestroyProgram(program)
    return log.decode(), cubin


@pytest.mark.parametrize("architecture", ["sm_75", "sm_80", "sm_90", "sm_120"])
def test_every_variant_compiles_without_spills(architecture):
    with ThreadPoolExecutor(2) as pool:
        logs = pool.map(lambda variant: compile_variant(variant, architecture)[0], VARIANTS)
    for variant, log in zip(VARIANTS, logs, strict=True):
        assert f"'{variant.name}'" in log
        assert "warning" not in log, log
        if variant.channels <= 12:  # the sums of more channels are kept on the stack by design
            assert set(re.findall(r"(\d+) bytes (?:spill|stack)", log)) == {"0"}, log
        assert all(int(size) <= 48 * 1024 for size in re.findall(r"(\d+) bytes smem", log))


def test_every_step_compiles_for_the_arguments_it_really_gets(emulated, monkeypatch):
    from numba import cuda
    from numba.cuda.typing.typeof import typeof

    from gpusim.kernels.cuda.each import over_threads

    calls, backend = {}, choose_backend(emulated)
    launch = backend.launch_each

    def recording(stream, step, count, arguments):
        calls[step, typeof(tuple(map(unwrap, arguments)))] = None
        launch(stream, step, count, arguments)

    monkeypatch.setattr(backend, "launch_each", recording)
    x = signals.make("walk", 80)
    for normalize in True, False:
        gpusim.matrix_profile(x, 8, normalize=normalize, device=emulated)
        for length in 8, 70:
            gpusim.distance_profile(x[:length], x, normalize=normalize, device=emulated)
        gpusim.find(x[:64], signals.make("walk", 900), 1, gpusim.DTW(), radius=99, normalize=normalize, device=emulated)
        gpusim.multichannel_profile([x, x, x], 8, normalize=normalize, device=emulated)
        gpusim.snippets(x, 8, normalize=normalize, device=emulated)

    steps = {step for module in (elements, quantiles) for _, step in inspect.getmembers(module, inspect.isfunction)}
    assert {step for step, _ in calls} == steps
    # Compiling a device function asks the current device for its architecture.
    card = type("Card", (), {"compute_capability": (9, 0)})
    monkeypatch.setattr("numba.cuda.dispatcher.get_current_device", lambda: card)
    for step, types in calls:
        ptx, _ = cuda.compile_ptx(over_threads(step), (typeof(np.int64(1)), types), cc=(9, 0))
        assert ".entry" in ptx


def test_the_launcher_gives_each_element_a_thread_in_the_simulator():
    script = """
import numpy as np
from numba import cuda
from gpusim.kernels import elements
from gpusim.kernels.cuda.each import over_threads
out = np.zeros(7)
cuda.jit(over_threads(elements.levels))[2, 4](5, (np.arange(7.0), 2.0, out))
print(out.tolist())
"""
    environment = os.environ | {"NUMBA_ENABLE_CUDASIM": "1"}
    printed = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert printed.strip() == "[0.0, 2.0, 4.0, 6.0, 8.0, 0.0, 0.0]"
