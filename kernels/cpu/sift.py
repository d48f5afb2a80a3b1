"""Summing a block's bytes against many queries, stage by stage, and dropping each query as early as it can be."""

from typing import NamedTuple

import numpy as np

from ..layout import Array
from ..lists import BLOCK, FIRST_STAGE, Lists
from ..rounding import CODE_SUM_ERROR
from .aim import Aims, threshold
from .byte_products import SIGNED_WORDS, add_byte_products
from .jit import has_wide_vectors, helper
from .simd import (
    Vector,
    aligned_empty,
    at,
    bits,
    convert,
    fma,
    folded_minimum,
    load,
    prefetch,
    reinterpret,
    spread,
    store,
)

LANES = BLOCK if has_wide_vectors() else 16  # four queries' sums of so many series fit in the registers
_SHRINK = np.float32(1 - CODE_SUM_ERROR)


class Sieve(NamedTuple):
    alive: Array  # int64: the visits that a series of the block may still matter to
    sums: Array  # float32 (visits + 1, BLOCK); the last row takes the results that nobody wants

    @classmethod
    def empty(cls, visits: int) -> "Sieve":
        sums = aligned_empty((visits + 1, BLOCK), np.float32)
        sums[-1] = 0
        return cls(np.empty(visits + 1, np.int64), sums)


@helper
def _add_word(sums: Vector, series: Vector, aims: Aims, visit: int, word: int) -> Vector:
    place = visit * aims.codes.shape[1] + word * SIGNED_WORDS
    return add_byte_products(sums, series, at(aims.codes, place), at(aims.codes, place + SIGNED_WORDS - 1))


@helper
def _judge(
    aims: Aims, sieve: Sieve, visit: int, stage: int, lane: int, products: Vector, norms: Vector,
    scale: np.float32, error: np.float32,
) -> bool:  # fmt: skip
    place = visit * aims.limits.shape[1] + stage
    before = norms + load(sieve.sums, visit * BLOCK + lane, LANES) if stage else norms
    sums = fma(convert(products, np.float32), at(aims.factors, place) * scale, before)
    store(sieve.sums, visit * BLOCK + lane, sums)
    return bits(folded_minimum(sums, 16) < threshold(aims, place, error)) != 0


@helper
def _sift_stage(
    lists: Lists, block: int, words: Array, stage: int, aims: Aims, sieve: Sieve, visits: Array, count: int
) -> int:
    """Keep those of the visits that survive one more stage, and return how many they are."""
    stages, spare = len(lists.ends), len(sieve.sums) - 1
    start, end = at(lists.ends, stage - 1) // 4 if stage else 0, at(lists.ends, stage) // 4
    scale, error = at(lists.scales, block * stages + stage), at(lists.errors, block * stages + stage)
    kept, ahead = 0, len(words) * (1 if stage else 3) + (stage + 1) * BLOCK
    for line in range(0, BLOCK + 16, 16):
        prefetch(words, ahead + (start - 1) * BLOCK + line)
    for first in range(0, count, 4):
        a = at(visits, first)
        b = at(visits, first + 1) if first + 1 < count else spare
        c = at(visits, first + 2) if first + 2 < count else spare
        d = at(visits, first + 3) if first + 3 < count else spare
        passes_a = passes_b = passes_c = passes_d = False
        for lane in range(0, BLOCK, LANES):
            sum_a = spread(at(aims.biases, a * stages + stage), LANES)
            sum_b = spread(at(aims.biases, b * stages + stage), LANES)
            sum_c = spread(at(aims.biases, c * stages + stage), LANES)
            sum_d = spread(at(aims.biases, d * stages + stage), LANES)
            for word in range(start, end):
                series = load(words, (word + stage + 1) * BLOCK + lane, LANES)
                if first == 0:  # the next block will probably be read as far as this one
                    for line in range(0, LANES, 16):
                        prefetch(words, ahead + word * BLOCK + lane + line)
                sum_a = _add_word(sum_a, series, aims, a, word)
                sum_b = _add_word(sum_b, series, aims, b, word)
                sum_c = _add_word(sum_c, series, aims, c, word)
                sum_d = _add_word(sum_d, series, aims, d, word)
            norms = reinterpret(load(words, (start + stage) * BLOCK + lane, LANES), np.float32) * _SHRINK
            passes_a |= _judge(aims, sieve, a, stage, lane, sum_a, norms, scale, error)
            passes_b |= _judge(aims, sieve, b, stage, lane, sum_b, norms, scale, error)
            passes_c |= _judge(aims, sieve, c, stage, lane, sum_c, norms, scale, error)
            passes_d |= _judge(aims, sieve, d, stage, lane, sum_d, norms, scale, error)
        kept = _keep(sieve, _keep(sieve, kept, a, passes_a), b, passes_b)
        kept = _keep(sieve, _keep(sieve, kept, c, passes_c), d, passes_d)
    return kept


@helper
def _keep(sieve: Sieve, kept: int, visit: int, passes: bool) -> int:
    sieve.alive[np.uint64(kept)] = visit
    return kept + passes


@helper
def sift(
    lists: Lists, block: int, words: Array, members: int, aims: Aims, sieve: Sieve, visits: Array, tally: Array
) -> int:
    """Leave in the sieve the visits that pass every stage. The last row of `aims` must pass nothing."""
    count = len(visits)
    for stage in range(len(lists.ends)):
        tally[FIRST_STAGE + stage] += count * members
        count = _sift_stage(lists, block, words, stage, aims, sieve, visits, count)
        visits = sieve.alive
        if count == 0:
            break
    return count
