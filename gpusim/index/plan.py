"""Choosing the features and their stages by a trial on a sample. Nothing here is timed."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..features.projection import KINDS, Projection
from ..inputs import as_count
from ..kernels.lists import GROUP, LONGEST_STAGE, Rows, padded
from ..runtime.settings import current
from .sample import Sample

SCAN_BELOW = 8192  # series; so few are scanned in less time than their neighbours take to refine
MOST_FEATURES = 1024
_LADDER = 16, 32, 48, 64, 96, 128, 192, 256, 384, 512  # where a stage may end
_BASIS_VALUES = 2**22
_PROBES = 64
_BYTE_ERROR = 0.02  # of a pair, relative to its distance from the centre
_CHANCE_TIES = 8  # series that are so near to the nearest in any data

# Costs for a pair of series, in units of reading one feature.
_STAGE_COST = 32  # of testing, after a stage
_REFINE_COST = 300  # for each value
_BLOCK_WASTE = 16  # pairs that are carried along in a block with each one that passes
_LIST_WASTE = 256  # likewise in a list
_FEATURE_RENT, _STAGE_RENT = 0.01, 0.5  # for the memory they take
_PAYING_SHARE = 0.8  # of the cost of a scan, which is quicker to build


class Choice(NamedTuple):
    """What the user asked for."""

    features: str = "auto"
    feature_count: int | None = None

    def needs_trial(self, series: int) -> bool:
        return self.features != "scan" and (series >= SCAN_BELOW or self != Choice())

    def checked(self) -> "Choice":
        if self.features not in (names := ("auto", *KINDS, "scan")):
            raise InputError(f"features must be one of {', '.join(map(repr, names))}, not {self.features!r}")
        if self.feature_count is None:
            return self
        count = as_count(self.feature_count, "feature_count", 1)
        if self.features == "scan":
            raise InputError("a scan reads every sample, so it takes no feature_count")
        if count > MOST_FEATURES:
            raise InputError(f"feature_count is {count:,} and the limit is {MOST_FEATURES:,}; for more, use a scan")
        return self._replace(feature_count=count)


@dataclass(frozen=True)
class Plan:
    kind: str  # a projection's, or "scan", where the samples themselves are the features
    count: int  # of features, before padding
    reason: str
    basis: np.ndarray | None  # (width, padded count)
    ends: np.ndarray


class _Option(NamedTuple):
    cost: float
    ends: list[int]
    passing: float  # share of the sampled pairs that would be refined
    projection: Projection


def make_plan(rows: Rows, sample: Sample, series: int, choice: Choice) -> Plan:
    size, width, best = rows.channels * rows.length, rows.width, None
    if choice.needs_trial(series):
        best, reason = _choose(sample.values[:, :size].reshape(-1, rows.channels, rows.length), choice)
    elif choice.features == "scan":
        reason = "it was asked for"
    else:
        reason = f"fewer than {SCAN_BELOW:,} series are quicker to scan than to plan for"

    if best is None:
        return Plan("scan", size, reason, None, np.array([*range(LONGEST_STAGE, width, LONGEST_STAGE), width]))
    kept = best.projection.basis[: best.ends[-1]]
    basis = np.zeros((width, best.ends[-1]))
    basis[:size, : len(kept)] = kept.T
    return Plan(best.projection.kind, len(kept), reason, basis, np.array(best.ends))


def _choose(sample: np.ndarray, choice: Choice) -> tuple[_Option | None, str]:
    size = sample[0].size
    if choice.feature_count and choice.feature_count * size > 16 * _BASIS_VALUES:
        raise InputError(f"series of {size:,} values can have at most {16 * _BASIS_VALUES // size:,} features")
    affordable = min(_BASIS_VALUES, current().memory // 160)
    most = choice.feature_count or min(_LADDER[-1], max(affordable // size // GROUP, 1) * GROUP)
    # Features are judged on other series than they were fitted to.
    fitted, judged = sample[::2], sample[1::2] if len(sample) > 1 else sample
    trial = _Trial(judged)

    options: dict[str, _Option] = {}
    for kind in KINDS if choice.features == "auto" else [choice.features]:
        # Fewer features of the other kinds are a prefix of more, but fewer segments are other segments.
        redraw = kind == "paa" and not choice.feature_count
        counts = [count for count in (16, 32, 64, 128, 256) if count < min(most, size)] * redraw + [most]
        whole = redraw or bool(choice.feature_count)
        tried = [trial.judge(Projection.fit(kind, fitted, count), whole) for count in counts]
        options[kind] = min(tried, key=lambda option: option.cost)

    best = min(options.values(), key=lambda option: option.cost)
    scan_cost = padded(size) * (1 + _FEATURE_RENT) + _STAGE_COST + _STAGE_RENT + trial.blurred * _REFINE_COST * size
    costs = ", ".join(f"{kind} {option.cost / scan_cost:.2f}" for kind, option in options.items())
    evidence = f"estimated cost against a scan: {costs}"
    if choice == Choice() and best.cost > _PAYING_SHARE * scan_cost:
        return None, f"bounds would not pay; {evidence}"
    why = "cheapest on a sample" if choice.features == "auto" else "asked for"
    return best, f"{why}, where {best.passing:.3%} of pairs passed needlessly; {evidence}"


class _Trial:
    """A few series of a sample search the rest for their nearest neighbour."""

    def __init__(self, sample: np.ndarray) -> None:
        self.sample = sample
        flat = sample.reshape(len(sample), -1)
        squares = _squared_distances(flat)
        # A series itself and its copies say nothing about how tight a bound is.
        self.others = squares > 1e-13 * np.square(flat[:_PROBES]).sum(axis=1, keepdims=True)
        self.bars = np.where(self.others, squares, np.inf).min(axis=1, keepdims=True)
        self.others &= squares > self.bars * 1.001
        # A scan has one centre, so its bytes are too coarse for tight clusters, where lists would each have their own.
        reach = np.sqrt(self.bars) + _BYTE_ERROR * np.linalg.norm(flat[:_PROBES], axis=1, keepdims=True)
        self.blurred = max(float(np.mean((squares < reach**2) & self.others)) - _CHANCE_TIES / len(flat), 0)

    def judge(self, projection: Projection, whole: bool) -> _Option:
        """The cheapest stages. Unless `whole`, they may stop before the last feature."""
        features = projection.transform(self.sample)
        ends = [0, *(end for end in _LADDER if end < features.shape[1]), padded(features.shape[1])]
        squares, passing = np.zeros_like(self.bars), [np.ones(len(self.bars))]
        for start, end in pairwise(ends):
            squares = squares + _squared_distances(features[:, start:end])
            passing.append(np.count_nonzero((squares < self.bars) & self.others, axis=1) / len(features))

        # A whole archive holds nearer rivals than a sample does, so a block is read further than it shows.
        reached = [float(np.minimum(_BLOCK_WASTE * share + 0.01, 1).mean()) for share in passing]
        reached[0] = float(np.minimum(_LIST_WASTE * passing[1] + 0.1, 1).mean())  # lists bound the first features
        paths: list[tuple[float, list[int]]] = [(0.0, [])]
        for end in ends[1:]:
            steps = zip(paths, ends, reached, strict=False)
            paths.append(
                min(
                    (cost + share * (end - start + _STAGE_COST) + _STAGE_RENT, [*path, end])
                    for (cost, path), start, share in steps
                )
            )
        options = []
        for (cost, path), shares in zip(paths[1:], passing[1:], strict=True):
            refining = float(shares.mean()) * _REFINE_COST * self.sample[0].size
            options.append(_Option(cost + refining + _FEATURE_RENT * path[-1], path, shares.mean(), projection))
        return options[-1] if whole else min(options, key=lambda option: option.cost)


def _squared_distances(flat: np.ndarray) -> np.ndarray:
    norms = np.einsum("ij,ij->i", flat, flat)
    return (-2 * flat[:_PROBES]) @ flat.T + norms + norms[:_PROBES, None]
