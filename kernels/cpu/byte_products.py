"""Exact sums of products of bytes: by VNNI where the CPU has it, and in 16 bits elsewhere."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .jit import has_feature, has_wide_vectors
from .simd import VectorType, lanewise, shuffle

_NATIVE_BYTES = has_feature("avx512vnni" if has_wide_vectors() else "avxvnni")
SIGNED_WORDS = 1 if _NATIVE_BYTES else 2  # that hold four signed bytes


@intrinsic
def signed_words(_: Any, values: Any) -> Any:
    """int16 lanes as `add_byte_products` takes them: as bytes, or else left wide, which saves unpacking each time."""
    vector = VectorType(types.int32, values.lanes // 4 * SIGNED_WORDS)

    def lower(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        if _NATIVE_BYTES:
            arranged = builder.trunc(arguments[0], ir.VectorType(ir.IntType(8), values.lanes))
        else:
            order = [first + i for first in range(0, values.lanes, 4) for i in (0, 2, 1, 3)]
            arranged = shuffle(builder, arguments[0], arguments[0], order)
        return builder.bitcast(arranged, context.get_value_type(vector))

    return vector(values), lower


def _byte_products_natively(builder: Any, sums: Any, unsigned: Any, signed: Any, _: Any) -> Any:
    lanes = 16 if has_wide_vectors() else 8
    kind = ir.VectorType(ir.IntType(32), lanes)
    name = f"llvm.x86.avx512.vpdpbusd.{32 * lanes}"
    function = cgutils.get_or_insert_function(builder.module, ir.FunctionType(kind, [kind] * 3), name)
    parts = [
        builder.call(function, [shuffle(builder, x, x, [*range(i, i + lanes)]) for x in (sums, unsigned, signed)])
        for i in range(0, sums.type.count, lanes)
    ]
    while len(parts) > 1:
        order = list(range(2 * parts[0].type.count))
        parts = [shuffle(builder, low, high, order) for low, high in zip(parts[::2], parts[1::2], strict=True)]
    return parts[0]


def _byte_products_portably(builder: Any, sums: Any, unsigned: Any, *signed: Any) -> Any:
    """As two sums of pairs of 16-bit products, a pattern that LLVM knows."""
    count = 2 * sums.type.count
    halves, wide = ir.VectorType(ir.IntType(16), count), ir.VectorType(ir.IntType(32), count)
    x = builder.bitcast(unsigned, halves)
    unpacked = builder.and_(x, halves([255] * count)), builder.lshr(x, halves([8] * count))
    for own, other in zip(unpacked, signed, strict=True):
        products = builder.mul(builder.sext(own, wide), builder.sext(builder.bitcast(other, halves), wide))
        even, odd = (shuffle(builder, products, products, list(range(start, count, 2))) for start in (0, 1))
        sums = builder.add(sums, builder.add(even, odd))
    return sums


@intrinsic
def add_byte_products(_: Any, sums: Any, unsigned: Any, first: Any, last: Any) -> Any:
    """Add to each int32 lane the products of its four unsigned bytes with four signed ones, from `signed_words`."""
    emit = _byte_products_natively if _NATIVE_BYTES else _byte_products_portably
    return sums(sums, unsigned, first, last), lanewise(emit)
