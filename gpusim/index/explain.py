"""An index's plan, and what a search did with it, in words."""

from collections.abc import Iterator, Mapping

import numpy as np

from ..kernels.lists import FIRST_STAGE, REFINED
from ..metrics.cascade import EXACT, Tally
from .state import EUCLIDEAN, Segment, State


def _size(count: int) -> str:
    return f"{count / 1e6:,.1f} MB" if count >= 10**5 else f"{count / 1e3:.1f} kB"


def describe(state: State) -> str:
    shape = state.shape or ()
    form = " of any length" if state.any_length else f" of length {shape[-1]:,}" if shape else ""
    form += f" with {shape[0]:,} channel{'s' * (shape[0] > 1)}" if len(shape) == 2 else ""
    return f"{state.count:,} series{form}, {'normalised' if state.normalize else 'raw'}"


def explanation(state: State, query_count: int, tallies: Mapping[Segment, np.ndarray | Tally]) -> Iterator[str]:
    gaps = sum(segment.gaps for segment in state.segments)
    yield describe(state) + (f"; {gaps:,} with NaN or inf, which are never neighbours" if gaps else "")
    for segment in state.segments:
        yield f"\nIds {segment.ids[0]:,} to {segment.ids[-1]:,}: {segment.count:,} series"
        yield from _plan(segment)
        if isinstance(tally := tallies.get(segment), Tally):
            yield from _cascade(query_count * len(segment.ids), tally)
        elif tally is not None:
            yield from _stages(segment, query_count, tally)


def _plan(segment: Segment) -> Iterator[str]:
    held, raw_bytes = "mapped" if segment.mapped else "in memory", segment.values.nbytes
    if EUCLIDEAN not in segment.features:
        shortest = segment.lengths[segment.live_rows()].min()
        yield f"  plan    bound, in groups of length from {shortest:,} to {segment.longest:,}; then refine"
        yield f"  memory  raw series {_size(raw_bytes)}, {held}"
        return
    features = segment.features[EUCLIDEAN]
    lists = len(features.arrays["sizes"])
    what = "a blocked scan of all" if features.kind == "scan" else "filter on"
    which = "samples" if features.kind == "scan" else f"{features.kind} features"
    where = f"in {lists:,} list{'s' * (lists != 1)}"
    yield f"  plan    {what} {features.count:,} {which}, a byte each, {where}; then refine"
    yield f"  reason  {features.reason}"
    share = features.bytes / raw_bytes
    yield f"  memory  raw series {_size(raw_bytes)}, {held}; features {_size(features.bytes)} ({share:.0%} of that)"
    if paa := segment.paa:
        yield f"  for DTW {paa.blocks.shape[1]:,} PAA features of {paa.size:,} samples, {_size(paa.blocks.nbytes)}"


def _stages(segment: Segment, query_count: int, tally: np.ndarray) -> Iterator[str]:
    features = segment.features[EUCLIDEAN]
    labels = ["list bounds", *(f"first {min(end, features.count):,} features" for end in features.arrays["ends"])]
    entering = [query_count * int(features.arrays["sizes"].sum()), *tally[FIRST_STAGE:], tally[REFINED]]
    rows = [
        (label, before, before - after) for label, before, after in zip(labels, entering, entering[1:], strict=False)
    ]
    yield from _table(entering[0], rows, entering[-1])


def _cascade(pairs: int, tally: Tally) -> Iterator[str]:
    yield "  order   chosen for each tile, from what each bound removes of a sample and what it costs"
    rows = [(name, tally.entered[name], tally.removed[name]) for name in tally.in_order() if name != EXACT]
    yield from _table(pairs, rows, tally.entered[EXACT])


def _table(pairs: int, rows: list[tuple[str, int, int]], refined: int) -> Iterator[str]:
    yield f"  {'stage':24}{'candidates':>18}{'removed':>18}{'share':>10}"
    for label, entered, removed in rows:
        yield f"  {label:24}{entered:18,}{removed:18,}{removed / max(pairs, 1):10.3%}"
    yield f"  {EXACT:24}{refined:18,}"
