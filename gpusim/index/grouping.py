"""Sorting series into lists of near neighbours. Any grouping gives exact answers; a tight one gives them quickly."""

from collections.abc import Iterator
from itertools import pairwise
from threading import Event
from typing import NamedTuple

import numpy as np

from ..kernels.backend import Backend
from ..kernels.lists import BLOCK, GROUP
from .sample import Sample
from .workshop import Workshop

LIST_SIZE = 4096
_OVERSIZE = 6  # times LIST_SIZE, above which a list is split again
_MOST_DEPTH = 3
_BAND_BITS = 16  # series whose sizes differ by more than this many bits go in different lists


class Members(NamedTuple):
    rows: np.ndarray  # nearest to the middle first
    unit: float  # a power of two, within 2^8 of each one's distance from some point
    alike: bool = False  # they seem to be copies of one series


class _Assignment(NamedTuple):
    sizes: np.ndarray  # distances from the sample's origin; NaN for a gap, inf for a value that is too large
    cells: np.ndarray  # the nearest centroid
    keys: np.ndarray  # about the squared distance from it


def group(shop: Workshop, rows: np.ndarray, sample: Sample, depth: int = 1) -> tuple[list[Members], np.ndarray]:
    """The lists, and the size of each series. One whose size is not finite is in no list."""
    assignment = _assign(
        shop, rows, sample, _centroids(shop, sample, max(len(rows) // LIST_SIZE, min(len(rows) // 512, 16)))
    )
    lists: list[Members] = []
    for members in _split(rows, assignment, sample.unit):
        # Seen from far off, a cluster is one point to float32. From its own middle, it can be told apart.
        oversize = len(members.rows) > _OVERSIZE * LIST_SIZE and not members.alike
        if oversize and depth < _MOST_DEPTH and (shop.basis is not None or len(members.rows) < 0.9 * len(rows)):
            own = np.sort(members.rows)
            lists += group(shop, own, Sample.draw(shop.backend, shop.rows, own, len(own) // 128), depth + 1)[0]
        else:
            lists.append(members)
    return lists, assignment.sizes


def _centroids(shop: Workshop, sample: Sample, wanted: int) -> np.ndarray:
    basis = shop.plan.basis
    leading = (sample.values[:, :GROUP] if basis is None else sample.values @ basis[:, :GROUP]).astype(np.float32)
    count = 1 if basis is None else min(wanted, len(leading) // 8)
    if count < 2:
        return leading.mean(axis=0, keepdims=True)

    import faiss

    threads = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)  # for this thread only; OpenMP's own threads would not survive a fork
    try:
        means = faiss.Kmeans(GROUP, count, niter=8, min_points_per_centroid=1, seed=0)
        means.train(leading)
    finally:
        faiss.omp_set_num_threads(threads)
    return np.asarray(means.centroids)


def _assign(shop: Workshop, rows: np.ndarray, sample: Sample, centroids: np.ndarray) -> _Assignment:
    out = _Assignment(np.empty(len(rows)), np.empty(len(rows), np.int16), np.empty(len(rows), np.float32))
    with shop.backend.stream():
        origin = shop.backend.upload(sample.origin)
        # With a column of ones beside the features, one product gives x·c - |c|² / 2.
        targets = shop.backend.upload(np.vstack([centroids.T, -np.square(centroids).sum(axis=1) / 2], dtype=shop.dtype))

    @np.errstate(all="ignore")  # series of another band may overflow
    def compute(backend: Backend, tile: tuple[int, range], stop: Event) -> _Assignment:
        xp, positions = backend.xp, rows[tile[1].start : tile[1].stop]
        values, sizes = backend.standardize(shop.rows, positions, origin, 1 / sample.unit, shop.dtype)
        leading = xp.ones((len(positions), GROUP + 1), shop.dtype)
        leading[:, :GROUP] = values[:, :GROUP] if shop.basis is None else values @ shop.basis[:, :GROUP]
        scores = leading @ targets
        cells = scores.argmax(axis=1)
        sizes, cells, best = map(backend.download, (sizes, cells, scores[xp.arange(len(positions)), cells]))
        return _Assignment(sizes, cells, np.abs(np.square(sizes / sample.unit) - 2 * best).astype(np.float32))

    def merge(tile: tuple[int, range], result: _Assignment) -> None:
        for whole, part in zip(out, result, strict=True):
            whole[tile[1].start : tile[1].stop] = part

    shop.run("grouping", [len(rows)], compute, merge)
    return out


def _split(rows: np.ndarray, assignment: _Assignment, unit: float) -> Iterator[Members]:
    sizes, cells, keys = assignment
    order = np.flatnonzero(np.isfinite(sizes))
    bands = (np.frexp(sizes)[1] - np.frexp(unit)[1] + _BAND_BITS // 2) // _BAND_BITS
    bands[~(sizes > 0)] = 0
    if (odd := bands != 0).any():  # float32 cannot cluster these, so each band is one list
        cells[odd] = cells.max() + 1 + bands[odd] - bands.min()
        keys[odd] = np.ldexp(sizes[odd], -_BAND_BITS * bands[odd] - np.frexp(unit)[1])

    order = np.sort(keys[order].view(np.int32).astype(np.int64) << 32 | order) & 0xFFFFFFFF
    order = order[np.argsort(cells[order], kind="stable")]
    keys, cells = keys[order], cells[order]

    # Many copies of a series get a list of their own, whose radius of 0 rules them all out together.
    starts = np.flatnonzero(np.r_[True, (keys[1:] != keys[:-1]) | (cells[1:] != cells[:-1]), True])
    copied = np.flatnonzero(np.diff(starts) >= max(2 * BLOCK, len(order) // 1024))
    first_alike = cells.max(initial=0) + 1
    for extra, run in enumerate(copied, first_alike):
        cells[starts[run] : starts[run + 1]] = extra
    if len(copied):
        regrouped = np.argsort(cells, kind="stable")
        order, cells = order[regrouped], cells[regrouped]

    for first, last in pairwise([*np.flatnonzero(np.diff(cells, prepend=-1)), len(order)]):
        power = np.clip(np.log2(unit) + _BAND_BITS * bands[order[first]], -900, 1000)
        yield Members(rows[order[first:last]], 2.0 ** int(power), cells[first] >= first_alike)
