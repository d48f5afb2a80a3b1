"""Count the machine instructions in the inner loops of the CUDA kernels: `python -m bench.sass`. Needs no GPU.

It needs the `compilers` and `test` extras, and `pip install nvidia-cuda-cuobjdump nvidia-cuda-nvdisasm`.
"""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from gpusim.kernels.cuda.sources import Variant
from gpusim.kernels.pairs import DTW, EUCLIDEAN, LCSS
from gpusim.kernels.rounding import DRIFT_STEPS
from tests.kernels.test_cuda_compile import compile_variant

FLOATING = re.compile(r"[FD](ADD|MUL|FMA|MNMX|SET|SEL)|MUFU")
LOAD = re.compile(r"U?LD")


class Case(NamedTuple):
    """`marks` instructions that start with `marker` make one cell, however far the compiler unrolls the loop."""

    label: str
    variant: Variant
    marker: str
    marks: float
    longest: bool = False  # the way through the loop to count; the shortest skips its rare branches


CASES = [
    Case("normalised, stride 1", Variant("screen_strips", True), "FFMA", 4 + 1 / DRIFT_STEPS),
    Case("normalised, stride 16", Variant("screen_strips", True, 16), "FFMA", 4 + 1 / DRIFT_STEPS),
    Case("raw, stride 1", Variant("screen_strips"), "FFMA", 4),
    Case("raw, stride 16", Variant("screen_strips", False, 16), "FFMA", 4),
    Case("normalised", Variant("refine_runs", True), "SHFL.UP", 22),
    Case("raw", Variant("refine_runs"), "SHFL.UP", 22),
    Case("", Variant("sliding_dot"), "DFMA", 1),
    Case("DTW, float32", Variant("pair_totals", measure=DTW), "FFMA", 1),
    Case("DTW, float64", Variant("pair_totals", measure=DTW, double=True), "DFMA", 1),
    Case("LCSS, float32", Variant("pair_totals", measure=LCSS), "FMNMX", 2),
    Case("Euclidean, float32", Variant("pair_totals", measure=EUCLIDEAN), "FFMA", 1),
    Case("LB_Keogh, float32", Variant("bound_totals"), "FMNMX", 2),
    Case("", Variant("sift_blocks"), "IDP", 1 / 4, longest=True),
    Case("normalised, 3 channels", Variant("join_channels", True, channels=3), "MUFU.RSQ", 1),
    Case("raw, 3 channels", Variant("join_channels", channels=3), "MUFU.RSQ", 1),
]


class Instruction(NamedTuple):
    opcode: str
    conditional: bool
    target: int | None  # the number of the instruction that a branch goes to


def disassemble(cubin: bytes, name: str) -> str:
    # NVIDIA's wheels keep their programs off the PATH, and cuobjdump runs nvdisasm.
    folders = [str(folder) for root in sys.path for folder in Path(root).glob("nvidia/*/bin")]
    path = os.pathsep.join([*folders, os.environ["PATH"]])
    if not all(shutil.which(program, path=path) for program in ("cuobjdump", "nvdisasm")):
        sys.exit("First run: pip install nvidia-cuda-cuobjdump nvidia-cuda-nvdisasm")
    with TemporaryDirectory() as folder:
        (file := Path(folder, "kernel.cubin")).write_bytes(cubin)
        return subprocess.check_output(["cuobjdump", "-sass", "-fun", name, file], env={"PATH": path}, text=True)


def parse(listing: str) -> Iterator[Instruction]:
    for guard, opcode, operands in re.findall(r"/\*\w{4,}\*/ +(@\S+ )?([\w.]+)(.*?);", listing):
        target = int(operands.split()[-1], 16) // 16 if opcode.startswith("BRA") else None  # 16 bytes each
        yield Instruction(opcode, bool(guard) or "," in operands, target)


def trips(code: list[Instruction], longest: bool) -> Iterator[list[str]]:
    """For each loop, the opcodes of one trip round it."""
    choose = max if longest else min
    for last, closing in enumerate(code):
        if closing.target is None or closing.target >= last:
            continue
        ways: dict[int | None, list[str]] = {last: [closing.opcode]}  # from each instruction to the loop's end
        for i in reversed(range(closing.target, last)):
            opcode, conditional, target = code[i]
            goes_on = conditional or not opcode.startswith(("BRA", "EXIT", "RET"))
            if onward := [ways[j] for j in (target, i + 1 if goes_on else None) if j in ways]:
                ways[i] = [opcode, *choose(onward, key=len)]
        if closing.target in ways:
            yield ways[closing.target]


def row(case: Case) -> str:
    name = case.variant.name
    log, cubin = compile_variant(case.variant, "sm_90")
    registers = re.findall(rf"'{name}'.*?Used (\d+) registers", log, re.DOTALL)[0]

    def cells(trip: list[str]) -> float:
        return sum(opcode.startswith(case.marker) for opcode in trip) / case.marks

    # Outer loops add only instructions, and a loop over what unrolling left has fewer cells.
    code = list(parse(disassemble(cubin, name)))
    trip = max(trips(code, case.longest), key=lambda trip: (cells(trip), -len(trip)))
    floating, loads = (sum(bool(kind.match(opcode)) for opcode in trip) for kind in (FLOATING, LOAD))
    counts = (f"{count / cells(trip):.2f}" for count in (len(trip), floating, loads, len(trip) - floating - loads))
    return f"| `{name}` | {case.label} | {cells(trip):g} | {' | '.join(counts)} | {registers} |"


def main() -> None:
    print("| Kernel | Variant | Cells a trip | Instructions a cell | Floating point | Loads | Other | Registers |")
    print("|---|---|" + "--:|" * 6)
    for case in CASES:
        print(row(case))


if __name__ == "__main__":
    main()
