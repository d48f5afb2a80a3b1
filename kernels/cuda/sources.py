"""The .cu files and the options they are compiled with. Needs no CUDA."""

from pathlib import Path
from typing import NamedTuple

from .. import lists, pairs, rounding
from ..layout import SETTLED

THREADS = 128  # in a block
WARPS = THREADS // 32
TEAM = 8  # queries that share one reading of a block of series
PIECE_BLOCKS = 32  # of series, that one thread block sifts
HELD = 9  # running sums in a thread's registers

_FILES = {
    "screen_strips": "screen.cu",
    "refine_runs": "windows.cu refine.cu",
    "accept_offers": "windows.cu refine.cu",
    "score_pairs": "windows.cu refine.cu",
    "join_channels": "windows.cu channels.cu",
    "sliding_dot": "dot.cu",
    "multiply_add": "peak.cu",
    "pair_totals": "elastic.cu",
    "envelopes": "envelopes.cu",
    "bound_totals": "envelopes.cu",
    "screen_series": "means.cu",
    "screen_windows": "means.cu",
    "measure_rows": "rows.cu",
    "encode_blocks": "encode.cu",
    "route_queries": "route.cu",
    "list_visits": "route.cu",
    "offer_pairs": "shortlist.cu",
    "lower_bars": "shortlist.cu",
    "gather_pairs": "shortlist.cu",
    "aim_visits": "sift.cu",
    "sift_blocks": "sift.cu",
}
_CONSTANTS = {
    rounding: "DRIFT_STEPS STEP_ERROR UNDERFLOW SCORE_GAP ROOT_GAP UNIT64 LEAST_LENGTH FARTHEST_QUERY CODE_SUM_ERROR "
    "LEAST_REACH LARGEST_VALUE TINY RESCUE CHANNEL_GAP CHANNEL_SHRINK UNOPENED",
    lists: "BLOCK GROUP LARGEST_CODE",
    pairs: "EUCLIDEAN LCSS RANGES IMPROVED REACHABLE",
}


class Variant(NamedTuple):
    """One specialisation of a kernel."""

    name: str
    normalize: bool = False
    stride: int = 1
    measure: int = pairs.EUCLIDEAN
    double: bool = False
    one_channel: bool = True
    channels: int = 1
    bound: int = pairs.KEOGH

    @property
    def code(self) -> str:
        # The files include nothing: CuPy's cache would not notice a change to a header.
        files = (Path(__file__).with_name(name) for name in ("warp.cu", *_FILES[self.name].split()))
        return "".join(f'#line 1 "{file.name}"\n{file.read_text(encoding="utf-8")}' for file in files)

    @property
    def options(self) -> tuple[str, ...]:
        constants = {name: getattr(module, name) for module, names in _CONSTANTS.items() for name in names.split()}
        constants.update(THREADS=THREADS, HELD=HELD, TEAM=TEAM, PIECE_BLOCKS=PIECE_BLOCKS, SETTLED=SETTLED)
        constants.update(NORMALIZE=int(self.normalize), STRIDE=self.stride, BOUND=self.bound)
        constants.update(MEASURE=self.measure, ONE_CHANNEL=int(self.one_channel), CHANNELS=self.channels)
        real = "-DREAL=double" if self.double else "-DREAL=float"
        return ("--std=c++17", real, *(f"-D{name}={value!r}" for name, value in constants.items()))
