"""The .cu files and the options they are compiled with. Needs no CUDA."""

from pathlib import Path
from typing import NamedTuple

from .. import rounding
from ..layout import SETTLED

THREADS = 128  # in a block
HELD = 9  # running sums in a thread's registers

_FILES = {
    "screen_strips": "screen.cu",
    "refine_runs": "refine.cu",
    "accept_offers": "refine.cu",
    "score_pairs": "refine.cu",
    "sliding_dot": "dot.cu",
}
_ROUNDING = "DRIFT_STEPS", "STEP_ERROR", "UNDERFLOW", "SCORE_GAP", "ROOT_GAP"


class Variant(NamedTuple):
    """One specialisation of a kernel."""

    name: str
    normalize: bool = False
    stride: int = 1

    @property
    def code(self) -> str:
        # The files include nothing: CuPy's cache would not notice a change to a header.
        return Path(__file__).with_name(_FILES[self.name]).read_text(encoding="utf-8")

    @property
    def options(self) -> tuple[str, ...]:
        constants = {name: getattr(rounding, name) for name in _ROUNDING}
        constants.update(THREADS=THREADS, HELD=HELD, SETTLED=SETTLED, NORMALIZE=int(self.normalize), STRIDE=self.stride)
        return ("--std=c++17", *(f"-D{name}={value!r}" for name, value in constants.items()))
