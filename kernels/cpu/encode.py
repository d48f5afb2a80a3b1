"""Rounding features to bytes, in the blocks that kernels/lists.py describes."""

import math

import numpy as np

from ..layout import Array
from ..lists import BLOCK, GROUP, LARGEST_CODE, Encoded
from ..rounding import LEAST_LENGTH
from .jit import helper, kernel
from .simd import (
    absolute,
    convert,
    fma,
    lane_of,
    largest,
    load,
    maximum,
    minimum,
    reinterpret,
    rounded,
    spread,
    store,
    total,
)

_TOP_BITS = -0x7F7F7F80  # flipping the top bit of a signed byte adds 128


@helper
def code_scale(peak: float) -> np.float32:
    return np.float32(max(peak, LEAST_LENGTH) / LARGEST_CODE)


@helper
def _extremes(features: Array, out: Array) -> None:
    least = greatest = load(features[0], 0, GROUP)
    for series in range(len(features)):
        values = load(features[series], 0, GROUP)
        least, greatest = minimum(values, least), maximum(values, greatest)
    store(out, 0, least)
    store(out, GROUP, greatest)


@kernel
def encode(features: Array, sizes: Array, ends: Array, errors: Array, tails: Array, out: Encoded) -> None:
    """`errors` and `tails` are scratch, with a number for each series of a block."""
    zero = spread(np.float32(0), GROUP)
    for block in range(len(out.words)):
        members = features[block * BLOCK : (block + 1) * BLOCK]
        words, start = out.words[block], 0
        _extremes(members, out.extremes[block])
        for series in range(len(members)):
            errors[series], tails[series] = 0, sizes[block * BLOCK + series] ** 2

        for stage, end in enumerate(ends):
            peaks = zero
            for series in range(len(members)):
                for i in range(start, end, GROUP):
                    peaks = maximum(absolute(load(members[series], i, GROUP)), peaks)
            scale = code_scale(largest(peaks))
            inverse, norms = 1 / scale, BLOCK * (start // 4 + stage)
            worst_error = worst_tail = 0.0

            for series in range(BLOCK):
                coded = missed = exact = zero
                for i in range(start, end, GROUP):
                    values = load(members[series], i, GROUP) if series < len(members) else zero
                    codes = rounded(values * inverse)
                    miss = fma(codes, -scale, values)
                    coded, missed, exact = fma(codes, codes, coded), fma(miss, miss, missed), fma(values, values, exact)
                    four = reinterpret(convert(codes, np.int8), np.int32)
                    for part in range(4):
                        words[BLOCK * (i // 4 + part + stage + 1) + series] = lane_of(four, part) ^ _TOP_BITS
                norm = math.inf
                if series < len(members):
                    norm = total(coded) * scale * scale
                    errors[series] += total(missed)
                    tails[series] -= total(exact)
                    worst_error, worst_tail = max(worst_error, errors[series]), max(worst_tail, tails[series])
                words[norms + series] = np.float32(norm).view(np.int32)

            out.scales[block, stage] = scale
            out.squared_errors[block, stage], out.squared_tails[block, stage] = worst_error, worst_tail
            start = end
