"""Building a set of features: each series is given a list, and then encoded against the list's centre."""

from threading import Event
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..kernels.backend import Backend
from ..kernels.layout import Array
from ..kernels.lists import BLOCK, GROUP, Encoded, Rows, padded
from ..kernels.rounding import LARGEST_VALUE, LEAST_LENGTH, SCREEN_UNIT, UNIT64, feature_error
from ..runtime.blas import one_blas_thread
from ..runtime.settings import current
from ..runtime.tiles import Job, count_workers, ranges, run
from .features import FeatureSet, append_blocks, empty_inverted
from .plan import Choice, Plan, make_plan

WORK_BYTES = 80  # for each series, while it is sorted into a list
_TILE_VALUES = 2**19
_BAND_BITS = 16  # series whose sizes differ by more than this many bits go in different lists
_CENTRE_MEMBERS = 64
_LONGEST_FLOAT32_SUM = 4096


class _Grouping(NamedTuple):
    members: list[np.ndarray]  # rows of each list, nearest to its centroid first
    units: np.ndarray
    gaps: np.ndarray


def build_features(backend: Backend, rows: Rows, ids: np.ndarray, choice: Choice, held_bytes: int) -> FeatureSet:
    with one_blas_thread():
        plan = make_plan(backend, rows, len(ids), choice)
        builder = _Builder(backend, rows, plan, held_bytes + WORK_BYTES * len(ids))
        sizes, cells, keys = builder.assign(len(ids))
        if np.isinf(sizes).any():
            raise InputError(
                f"series {ids[np.isinf(sizes).argmax()]} holds a value over {LARGEST_VALUE:g}, which is the limit; "
                "if it stands for a missing sample, make it NaN"
            )
        return builder.encode(_group(sizes, cells, keys, plan))


def _group(sizes: np.ndarray, cells: np.ndarray, keys: np.ndarray, plan: Plan) -> _Grouping:
    bands = (np.frexp(sizes)[1] - np.frexp(plan.unit)[1] + _BAND_BITS // 2) // _BAND_BITS
    bands[~(sizes > 0)] = 0
    if (odd := bands != 0).any():  # float32 cannot cluster these, so each band is one list
        cells[odd] = len(plan.centroids) + bands[odd] - bands.min()
        keys[odd] = np.ldexp(sizes[odd] / plan.unit, -_BAND_BITS * bands[odd])

    whole = np.flatnonzero(~np.isnan(sizes))
    order = np.sort(keys[whole].view(np.int32).astype(np.int64) << 32 | whole) & 0xFFFFFFFF
    order = order[np.argsort(cells[order], kind="stable")]
    keys, cells = keys[order], cells[order]

    # Many copies of a series get a list of their own, whose radius of 0 rules them all out together.
    starts = np.flatnonzero(np.r_[True, (keys[1:] != keys[:-1]) | (cells[1:] != cells[:-1]), True])
    copied = np.flatnonzero(np.diff(starts) >= max(2 * BLOCK, len(order) // 1024))
    for extra, first in enumerate(copied, cells.max(initial=0) + 1):
        cells[starts[first] : starts[first + 1]] = extra
    if len(copied):
        regrouped = np.argsort(cells, kind="stable")
        order, cells = order[regrouped], cells[regrouped]

    members = np.split(order, np.flatnonzero(cells[1:] != cells[:-1]) + 1) if len(order) else []
    powers = np.log2(plan.unit) + _BAND_BITS * bands[[rows[0] for rows in members]]
    return _Grouping(members, np.ldexp(1.0, np.clip(powers, -900, 1000).astype(int)), np.flatnonzero(np.isnan(sizes)))


class _Builder:
    def __init__(self, backend: Backend, rows: Rows, plan: Plan, held_bytes: int) -> None:
        self.backend, self.rows, self.plan, self.held_bytes = backend, rows, plan, held_bytes
        bytes_each = 24 * rows.width + 8 * len(plan.centroids) + 128
        affordable = current().memory // 4 // count_workers(backend) // bytes_each
        self.tile = padded(min(backend.tile_growth * _TILE_VALUES // max(rows.width, 256), affordable) or 1, BLOCK)
        self.tile_bytes = min(self.tile, len(rows.data) // rows.row_bytes) * bytes_each
        rough = plan.basis is None or (backend.multiplies_in_float32 and rows.width <= _LONGEST_FLOAT32_SUM)
        self.dtype = np.dtype(np.float32 if rough else np.float64)
        with backend.stream():
            self.basis = None if plan.basis is None else backend.upload(plan.basis.astype(self.dtype))

    def assign(self, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each series' distance from the origin, its nearest centroid, and about its squared distance from that."""
        plan, xp = self.plan, self.backend.xp
        sizes, cells, keys = np.empty(count), np.empty(count, np.int16), np.empty(count, np.float32)
        with self.backend.stream():
            origin = self.backend.upload(plan.origin)
            # With a column of ones beside the features, one product gives x·c - |c|² / 2.
            targets = np.vstack([plan.centroids.T, -np.square(plan.centroids).sum(axis=1) / 2]).astype(self.dtype)
            targets = self.backend.upload(targets)

        @np.errstate(all="ignore")  # series of another band may overflow
        def compute(backend: Backend, tile: range, stop: Event) -> tuple[np.ndarray, ...]:
            positions = np.arange(tile.start, tile.stop)
            values, norms = backend.standardize(self.rows, positions, origin, 1 / plan.unit, self.dtype)
            leading = xp.ones((len(tile), GROUP + 1), self.dtype)
            leading[:, :GROUP] = values[:, :GROUP] if self.basis is None else values @ self.basis[:, :GROUP]
            scores = leading @ targets
            nearest = scores.argmax(axis=1)
            norms, nearest, best = map(backend.download, (norms, nearest, scores[xp.arange(len(tile)), nearest]))
            return norms, nearest, np.abs(np.square(norms / plan.unit) - 2 * best).astype(np.float32)

        def merge(tile: range, result: tuple[np.ndarray, ...]) -> None:
            for whole, part in zip((sizes, cells, keys), result, strict=True):
                whole[tile.start : tile.stop] = part

        job = Job("grouping", ranges(count, self.tile), count, compute, merge, self.held_bytes, self.tile_bytes)
        run(job, self.backend, brief=count <= self.tile)
        return sizes, cells, keys

    def encode(self, grouping: _Grouping) -> FeatureSet:
        plan, members, units = self.plan, grouping.members, grouping.units
        sizes = np.array([len(rows) for rows in members], np.int64)
        first_blocks = np.r_[0, np.cumsum(-(-sizes // BLOCK))]
        centres = np.array([self._centre(rows) for rows in members]).reshape(-1, self.rows.width)
        anchors = centres - plan.origin if plan.basis is None else (centres - plan.origin) @ plan.basis
        inverted = empty_inverted(anchors, sizes, len(plan.ends))
        measured = Encoded.empty(np, first_blocks[-1] * BLOCK, 0, len(plan.ends))
        block_radii = np.empty(first_blocks[-1])

        def compute(backend: Backend, tile: tuple[int, range], stop: Event) -> tuple[Encoded, np.ndarray]:
            number, part = tile
            positions, centre = members[number][part.start : part.stop], backend.upload(centres[number])
            values, norms = backend.standardize(self.rows, positions, centre, 1 / units[number], self.dtype)
            norms *= 1 / units[number]
            features = values if self.basis is None else values @ self.basis
            encoded = backend.encode(features.astype(np.float32, copy=False), norms, plan.ends)
            return Encoded(*map(backend.download, encoded)), backend.download(norms)

        def merge(tile: tuple[int, range], result: tuple[Encoded, np.ndarray]) -> None:
            (number, part), (encoded, norms) = tile, result
            positions = members[number][part.start : part.stop]
            append_blocks(inverted, number, int(sizes[number]), part.start, positions, encoded.words)
            first = first_blocks[number] + part.start // BLOCK
            blocks = slice(first, first + len(encoded.words))
            for whole, new in zip(measured[1:], encoded[1:], strict=True):
                whole[blocks] = new
            block_radii[blocks] = np.maximum.reduceat(norms, np.arange(0, len(norms), BLOCK))

        tiles = ((size, (n, part)) for n, rows in enumerate(members) for size, part in ranges(len(rows), self.tile))
        held_bytes = self.held_bytes + inverted.ntotal * (inverted.code_size + 8)
        job = Job("encoding", tiles, int(sizes.sum()), compute, merge, held_bytes, self.tile_bytes)
        run(job, self.backend, brief=job.size <= self.tile)

        arrays = self._bounds(measured, block_radii, first_blocks[:-1])
        arrays.update(ends=plan.ends, sizes=sizes, first_blocks=first_blocks, units=units, gaps=grouping.gaps)
        arrays.update(centres=centres, anchors=anchors, origin=plan.origin)
        arrays.update({} if plan.basis is None else {"basis": plan.basis})
        return FeatureSet(plan.kind, plan.count, plan.reason, arrays, inverted)

    def _centre(self, members: np.ndarray) -> Array:
        backend, chosen = self.backend, members[:: -(-len(members) // _CENTRE_MEMBERS)]
        with backend.stream():
            zero = backend.xp.zeros(self.rows.width)
            values = backend.download(backend.standardize(self.rows, chosen, zero, 1.0, np.float64)[0])
        return values[0] + (values - values[0]).mean(axis=0)  # exact for copies of one series

    def _bounds(self, measured: Encoded, block_radii: np.ndarray, firsts: np.ndarray) -> dict[str, np.ndarray]:
        """Widen what the kernel measured by all that rounding can have hidden."""
        width, features = self.rows.width, int(self.plan.ends[-1])
        product_unit = SCREEN_UNIT[4] if self.dtype == np.float32 else UNIT64
        drift = 8 * SCREEN_UNIT[4] + (0 if self.basis is None else feature_error(width, features, product_unit))
        summing = (features / GROUP + 128) * SCREEN_UNIT[4]  # relative, of a float32 sum of squares

        radii = np.maximum.reduceat(block_radii, firsts) * (1 + (width + 64) * UNIT64)
        errors = np.sqrt(measured.squared_errors * (1 + summing)) + (drift * block_radii + LEAST_LENGTH)[:, None]
        tails = measured.squared_tails + (3 * (drift + summing) * block_radii**2 + LEAST_LENGTH**2)[:, None]
        least = np.minimum.reduceat(measured.extremes[:, 0], firsts).astype(float)
        greatest = np.maximum.reduceat(measured.extremes[:, 1], firsts).astype(float)
        halves = (greatest - least) / 2 + (drift * radii + LEAST_LENGTH)[:, None]
        return {
            "radii": radii,
            "tails": np.sqrt(np.maximum.reduceat(tails, firsts)),
            "boxes": np.stack([(greatest + least) / 2, halves], axis=1),
            "scales": measured.scales,
            "errors": (errors * (1 + 2.0**-16)).astype(np.float32),
        }
