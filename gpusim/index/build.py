"""Building a set of features: plan, group the series in lists, and encode each against its list's centre."""

import math
from threading import Event

import numpy as np

from ..kernels.backend import Backend
from ..kernels.lists import BLOCK, GROUP, Encoded, Rows
from ..kernels.rounding import LEAST_LENGTH, SCORE_GAP, SCREEN_UNIT, UNIT64, feature_error
from ..metrics.packed import too_large
from ..runtime.blas import one_blas_thread
from .features import FeatureSet, append_blocks, empty_inverted
from .grouping import Members, group
from .plan import Choice, make_plan
from .sample import Sample
from .workshop import Tile, Workshop

WORK_BYTES = 100  # for each series, while it is sorted into a list
_CENTRE_MEMBERS = 64


def build_features(backend: Backend, rows: Rows, ids: np.ndarray, choice: Choice, held_bytes: int) -> FeatureSet:
    everything = np.arange(len(ids))
    with one_blas_thread(), np.errstate(under="ignore"):
        sample = Sample.draw(backend, rows, everything, max(len(ids) // 16, 512) if choice.needs_trial(len(ids)) else 0)
        shop = Workshop(backend, rows, make_plan(rows, sample, len(ids), choice), held_bytes + WORK_BYTES * len(ids))
        lists, sizes = group(shop, everything, sample)
        if np.isinf(sizes).any():
            raise too_large(f"series {ids[np.isinf(sizes).argmax()]}")
        features = _encode(shop, lists, sample.origin)
    features.arrays["gaps"] = np.flatnonzero(np.isnan(sizes))
    return features


def _encode(shop: Workshop, lists: list[Members], origin: np.ndarray) -> FeatureSet:
    plan = shop.plan
    sizes, units = np.array([len(m.rows) for m in lists], np.int64), np.array([m.unit for m in lists])
    first_blocks = np.r_[0, np.cumsum(-(-sizes // BLOCK))]
    centres = np.array([_centre(shop, members.rows) for members in lists]).reshape(-1, shop.rows.width)
    anchors = centres - origin if plan.basis is None else (centres - origin) @ plan.basis
    inverted = empty_inverted(anchors, sizes, len(plan.ends))
    measured = Encoded.empty(np, first_blocks[-1] * BLOCK, 0, len(plan.ends))
    block_radii, from_flats = np.empty(first_blocks[-1]), np.full(len(lists), np.inf)

    def compute(backend: Backend, tile: Tile, stop: Event) -> tuple[Encoded, np.ndarray, float]:
        number, part = tile
        positions, centre = lists[number].rows[part.start : part.stop], backend.upload(centres[number])
        values, norms = backend.standardize(shop.rows, positions, centre, 1 / units[number], shop.dtype)
        norms *= 1 / units[number]
        features = values if shop.basis is None else values @ shop.basis
        encoded = backend.encode(features.astype(np.float32, copy=False), norms, plan.ends)
        norms, from_flat = backend.download(norms), 0.0
        if shop.rows.normalize:
            products = backend.download(values @ centre.astype(shop.dtype)) * units[number]
            from_flat = _least_norm(shop.rows, norms * units[number], products, centres[number])
        return Encoded(*map(backend.download, encoded)), norms, from_flat

    def merge(tile: Tile, result: tuple[Encoded, np.ndarray, float]) -> None:
        (number, part), (encoded, norms, from_flat) = tile, result
        from_flats[number] = min(from_flats[number], from_flat)
        positions = lists[number].rows[part.start : part.stop]
        append_blocks(inverted, number, int(sizes[number]), part.start, positions, encoded.words)
        first = first_blocks[number] + part.start // BLOCK
        blocks = slice(first, first + len(encoded.words))
        for whole, new in zip(measured[1:], encoded[1:], strict=True):
            whole[blocks] = new
        block_radii[blocks] = np.maximum.reduceat(norms, np.arange(0, len(norms), BLOCK))

    shop.run("encoding", sizes.tolist(), compute, merge, inverted.ntotal * (inverted.code_size + 8))
    arrays = _bounds(shop, measured, block_radii, first_blocks[:-1])
    arrays.update(ends=plan.ends, sizes=sizes, first_blocks=first_blocks, units=units)
    arrays.update(centres=centres, anchors=anchors, origin=origin, from_flats=from_flats)
    arrays.update({} if plan.basis is None else {"basis": plan.basis})
    return FeatureSet(plan.kind, plan.count, plan.reason, arrays, inverted)


def _centre(shop: Workshop, members: np.ndarray) -> np.ndarray:
    backend, chosen = shop.backend, members[:: -(-len(members) // _CENTRE_MEMBERS)].copy()
    with backend.stream():
        zero = backend.xp.zeros(shop.rows.width)
        values = backend.download(backend.standardize(shop.rows, chosen, zero, 1.0, np.float64)[0])
    first = values[0].copy()
    values -= first
    return first + values.mean(axis=0)  # exact for copies of one series


def _least_norm(rows: Rows, distances: np.ndarray, products: np.ndarray, centre: np.ndarray) -> float:
    """Of normalised series, whose squared norm is the length times the channels that are not flat."""
    squares = (distances**2 + 2 * products + centre @ centre).min()
    error = 8 * rows.channels * (rows.width + 4) * SCREEN_UNIT[4]
    return math.sqrt(rows.length * max(math.ceil(squares / rows.length - error - 1e-6), 0)) * (1 - SCORE_GAP / 4)


def _bounds(shop: Workshop, measured: Encoded, block_radii: np.ndarray, firsts: np.ndarray) -> dict[str, np.ndarray]:
    """Widen what the kernel measured by all that rounding can have hidden."""
    width, features = shop.rows.width, int(shop.plan.ends[-1])
    product_unit = SCREEN_UNIT[4] if shop.dtype == np.float32 else UNIT64
    drift = 8 * SCREEN_UNIT[4] + (0 if shop.basis is None else feature_error(width, features, product_unit))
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
