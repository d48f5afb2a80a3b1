"""A dry run: the plan of a call, its memory, and its time as judged from a sample."""

import inspect
import math
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import InputError
from ..index.index import Index
from ..kernels.backend import Backend
from ..profile.annotation import as_annotation
from ..profile.channels import multichannel_profile
from ..profile.discover import discords, motifs
from ..profile.find import find
from ..profile.lengths import suggest_windows
from ..profile.matrix import matrix_profile
from ..profile.recordings import Task
from ..profile.request import as_windows
from ..runtime.arrays import as_array, as_one
from ..runtime.crews import title_of
from ..runtime.settings import current, settings
from ..runtime.tiles import Job, count_workers, inspector
from ..series.clock import describe_duration
from ..series.recording import Recording
from ..series.timed import channel_names, clock_of
from .pairwise import pairwise

_SAMPLE_SECONDS = 1.0  # the sample grows until it takes this long
_STRETCHES = 8  # of a recording, in a sample

Arguments = dict[str, Any]


@dataclass(frozen=True)
class Estimate:
    """Made by `estimate`."""

    seconds: float
    memory: int  # bytes on this machine, at most
    budget: int
    device: str
    workers: int
    tiles: int  # about so many, in the main search
    sampled: float  # the share of the input that was timed

    def __str__(self) -> str:
        return (
            f"plan    about {self.tiles:,} tile(s) for {self.workers} worker(s) on {self.device}\n"
            f"memory  {self.memory / 1e6:,.0f} MB, of a budget of {self.budget / 1e6:,.0f} MB\n"
            f"time    about {describe_duration(float(f'{self.seconds:.2g}'))}, from {self.sampled:.1%} of the input"
        )


def estimate(function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Estimate:
    """What `function(*arguments, **keywords)` would take, within about a factor of 2. That costs a few seconds.

    function: `matrix_profile`, `multichannel_profile`, `motifs`, `discords`, `find`, `pairwise`, or an index's
        `search` or `range_search`. What the call would refuse, for lack of memory too, is refused here.
    """
    if not callable(function) or (sampler := _SAMPLERS.get(getattr(function, "__func__", function))) is None:
        raise InputError(f"estimate cannot sample {function!r}; see its documentation for the functions that it can")
    try:
        given = dict(inspect.signature(function).bind(*arguments, **keywords).arguments)
    except TypeError as error:
        raise InputError(f"these are not the arguments of {function.__name__}: {error}") from None
    given = {name: value for name, value in given.items() if name not in ("checkpoint", "time_budget")}
    with settings(progress=False):
        plan = _Plan.of(function, given)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # the plan has given them
            seconds, share = _time(function, sampler(given, getattr(function, "__self__", None)))
    return Estimate(seconds, plan.memory, current().memory, plan.device, plan.workers, plan.tiles, share)


class _Planned(Exception):
    pass


@dataclass
class _Plan:
    memory: int = 0
    device: str = "cpu"
    workers: int = 1
    tiles: int = 1

    @classmethod
    def of(cls, function: Callable[..., Any], given: Arguments) -> "_Plan":
        """From the real call, up to the start of its main search, and without its seeding."""
        token = inspector.set((plan := cls())._see)
        try:
            function(**given)
        except _Planned:
            pass
        finally:
            inspector.reset(token)
        return plan

    def _see(self, job: Job[Any, Any], backend: Backend) -> bool:
        workers = count_workers(backend)
        self.memory = min(max(self.memory, job.held_bytes + workers * job.tile_bytes), current().memory)
        if not job.saved or job.label == "seeding":
            return job.label != "seeding"
        largest = max((size for _, (size, _) in zip(range(16), job.tiles, strict=False)), default=1)
        self.device, self.workers, self.tiles = title_of(backend), workers, -(-job.size // max(largest, 1))
        raise _Planned


@dataclass
class _Sampler:
    take: Callable[[float], Arguments]  # the arguments for a share of the input
    least: float  # share
    power: float = 1.0  # of the share, by which the work grows


def _time(function: Callable[..., Any], sampler: _Sampler) -> tuple[float, float]:
    """The expected seconds, and the last share. The slope between two samples leaves fixed costs out."""

    def seconds_for(share: float) -> float:
        given, started = sampler.take(share), time.perf_counter()
        function(**given)
        return time.perf_counter() - started

    share, before = min(sampler.least, 1.0), (0.0, 0.0)
    while True:
        seconds = seconds_for(share)
        if seconds > _SAMPLE_SECONDS / 4:  # it may have compiled a kernel
            seconds = min(seconds, seconds_for(share))
        work = share**sampler.power
        if share == 1 or (seconds > _SAMPLE_SECONDS and before[0]):
            slope = max((seconds - before[1]) / (work - before[0]), seconds / work / 4)
            return seconds + slope * (1 - work), share
        growth = min(max(1.3 * _SAMPLE_SECONDS / seconds, 2), 8) ** (1 / sampler.power)
        share, before = min(share * growth, 1.0), (work, seconds)


def _stretches(count: int, share: float, least: int) -> list[slice]:
    """Spread over so many samples."""
    length = min(max(math.ceil(share * count), least), count)
    parts = max(min(_STRETCHES, length // least), 1)
    return [slice(start, start + length // parts) for start in range(0, count // parts * parts, count // parts)]


def _of_a_profile(given: Arguments, owner: None) -> _Sampler:
    x, clock = as_one(given["x"], "x"), clock_of(given["x"])
    if given.get("window") is None:
        given = given | {"window": suggest_windows(given["x"])["window"].tolist()}
    least, count = 16 * as_windows(given["window"], clock)[-1], x.shape[-1]

    def take(share: float) -> Arguments:
        picks = np.r_[tuple(_stretches(count, share, least))]
        sample = Recording(np.squeeze(x)[..., picks], clock.rate if clock else None, channels=channel_names(given["x"]))
        changes: Arguments = {"x": sample}
        if given.get("other") is not None:
            other = as_one(given["other"], "other").ravel()
            changes["other"] = other[np.r_[tuple(_stretches(len(other), share, least))]]
        if (annotation := given.get("annotation")) is not None:
            changes["annotation"] = lambda window: np.take(
                np.asarray(as_annotation(annotation, count - window + 1, window)),
                picks[: len(picks) - window + 1],
                mode="clip",
            )
        return given | changes

    # A longer series has nearer neighbours, which rule out more.
    return _Sampler(take, max(least, 4096) / count, 1.9)


def _of_find(given: Arguments, owner: None) -> _Sampler:
    task = Task.of(given["query"], given["x"])
    # Better matches rule out more, so a part of the recordings says less than a part of the queries.
    if len(task.queries) >= 32 and task.stream.nbytes < 2**28:
        queries = np.fromiter(task.queries, object)
        whole = {"x": [np.asarray(recording) for recording in task.stream.recordings]}
        return _Sampler(lambda share: given | whole | {"query": list(_some(queries, share))}, 4 / len(queries))
    count, least = int(task.stream.firsts[-1]) - 1, 16 * max(query.shape[1] for query in task.queries)

    def take(share: float) -> Arguments:
        parts = [task.stream.read(some.start, some.stop) for some in _stretches(count, share, least)]
        return given | {"query": task.queries, "x": parts}

    return _Sampler(take, max(least, 4096) / count)


def _some(series: Any, share: float) -> Any:
    return series[np.linspace(0, len(series) - 1, math.ceil(share * len(series))).astype(np.int64)]


def _of_pairwise(given: Arguments, owner: None) -> _Sampler:
    sides = {name: as_array(given[name], name, True) for name in ("X", "Y") if given.get(name) is not None}
    many = {name: side for name, side in sides.items() if len(side.shape) > 1 and len(side) > 64}
    power = 2 if len(many) == len(sides) else 1
    least = 32 / min(map(len, many.values()), default=32)
    return _Sampler(lambda share: given | {name: _some(side, share) for name, side in many.items()}, least, power)


def _of_a_search(given: Arguments, index: Index) -> _Sampler:
    if given.get("queries") is None:
        ids = index.ids
        return _Sampler(lambda share: given | {"queries": index.series(_some(ids, share))}, 8 / max(len(ids), 8))
    queries = as_array(given["queries"], "queries", True)
    if len(queries.shape) < len(index.shape):
        return _Sampler(lambda share: given, 1)
    return _Sampler(lambda share: given | {"queries": _some(queries, share)}, 8 / max(len(queries), 8))


_SAMPLERS: dict[Any, Callable[[Arguments, Any], _Sampler]] = {
    **dict.fromkeys([matrix_profile, multichannel_profile, motifs, discords], _of_a_profile),
    **dict.fromkeys([Index.search, Index.range_search], _of_a_search),
    find: _of_find,
    pairwise: _of_pairwise,
}
