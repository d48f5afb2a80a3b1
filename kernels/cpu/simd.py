"""Vectors for numba, as portable LLVM IR.

LLVM splits a vector over whatever registers the CPU has, so one source serves NEON, AVX2 and
AVX-512. Operators work lane by lane, and spread a scalar operand over all lanes in the vector's
precision. Nothing here checks bounds.
"""

import math
import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from .jit import has_wide_vectors, helper

Vector = Any
_INT = ir.IntType(32)


class VectorType(types.Type):
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"Vector({dtype}, {lanes})")


@register_model(VectorType)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: VectorType) -> None:
        lane = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(lane, vector.lanes))


def aligned_empty(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """An array that starts on a cache line. A vector that straddles two is twice as slow to load or store."""
    spare = np.empty(math.prod(shape) * np.dtype(dtype).itemsize + 64, np.uint8)
    return np.ndarray(shape, dtype, spare, -spare.ctypes.data % 64)


def shuffle(builder: Any, first: Any, second: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(_INT, len(order))(order))


def _spread(context: Any, builder: Any, value: Any, kind: Any, vector: VectorType) -> Any:
    if isinstance(kind, VectorType):
        return value
    lane = context.cast(builder, value, kind, vector.dtype)
    one = builder.insert_element(context.get_value_type(vector)(ir.Undefined), lane, _INT(0))
    return shuffle(builder, one, one, [0] * vector.lanes)


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any, vector: VectorType) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), context.get_value_type(vector).as_pointer())


def _first_vector(kinds: tuple[Any, ...]) -> Any:
    return next((kind for kind in kinds if isinstance(kind, VectorType)), None)


def lanewise(emit: Callable[..., Any]) -> Callable[..., Any]:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = _first_vector(signature.args)
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(_spread(context, builder, value, kind, vector) for value, kind in pairs))

    return lower


def _define(symbol: Any, emit: Callable[..., Any], gives_mask: bool = False) -> None:
    def typer(left: Any, right: Any) -> Any:
        vector = _first_vector((left, right))
        return VectorType(types.boolean, vector.lanes) if vector and gives_mask else vector

    type_callable(symbol)(lambda context: typer)
    for kinds in (VectorType, VectorType), (VectorType, types.Number), (types.Number, VectorType):
        lower_builtin(symbol, *kinds)(lanewise(emit))


for _symbol in operator.add, operator.iadd:
    _define(_symbol, ir.IRBuilder.fadd)
_define(operator.sub, ir.IRBuilder.fsub)
_define(operator.mul, ir.IRBuilder.fmul)
_define(operator.truediv, ir.IRBuilder.fdiv)
_define(operator.and_, ir.IRBuilder.and_)
_define(operator.lt, lambda builder, x, y: builder.fcmp_ordered("<", x, y), gives_mask=True)
_define(operator.le, lambda builder, x, y: builder.fcmp_ordered("<=", x, y), gives_mask=True)
_define(operator.gt, lambda builder, x, y: builder.fcmp_ordered(">", x, y), gives_mask=True)


def _llvm(name: str) -> Callable[..., Any]:
    def emit(builder: Any, *values: Any) -> Any:
        kind = values[0].type
        suffix = f"v{kind.count}{kind.element.intrinsic_name}"
        signature = ir.FunctionType(kind, [kind] * len(values))
        return builder.call(cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.{suffix}"), values)

    return emit


def _pick(comparison: str) -> Callable[..., Any]:
    return lanewise(lambda builder, x, y: builder.select(builder.fcmp_ordered(comparison, x, y), x, y))


@intrinsic(prefer_literal=True)
def load(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    vector = VectorType(array.dtype, lanes.literal_value)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, values[0], values[1], vector), align=1)

    return vector(array, types.intp, lanes), lower


@intrinsic(prefer_literal=True)
def load_part(_: Any, array: Any, index: Any, first: Any, stop: Any, fill: Any, lanes: Any) -> Any:
    """Like `load`, but lanes before `first` and from `stop` on are `fill`, and their memory is not touched."""
    vector = VectorType(array.dtype, lanes.literal_value)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        ends = [
            _spread(context, builder, end, types.intp, VectorType(types.int32, vector.lanes)) for end in values[2:4]
        ]
        order = ends[0].type(list(range(vector.lanes)))
        mask = builder.and_(builder.icmp_signed(">=", order, ends[0]), builder.icmp_signed("<", order, ends[1]))
        address = _address(context, builder, array, values[0], values[1], vector)
        arguments = address, _INT(1), mask, _spread(context, builder, values[4], fill, vector)
        kind = ir.FunctionType(arguments[3].type, [argument.type for argument in arguments])
        name = f"llvm.masked.load.v{vector.lanes}{kind.return_type.element.intrinsic_name}.p0"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)

    return vector(array, types.intp, types.intp, types.intp, fill, lanes), lower


@intrinsic(prefer_literal=True)
def transpose(_: Any, source: Any, offsets: Any, shift: Any, out: Any, index: Any, stride: Any, side: Any) -> Any:
    """out[index + i * stride + lane] = source[offsets[lane] + shift + i], for i and lane below `side`."""
    count = side.literal_value
    vector = VectorType(source.dtype, count)
    low = [lane // 2 + lane % 2 * count for lane in range(count)]

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        starts, number = context.make_array(offsets)(context, builder, values[1]).data, values[2].type
        places = [builder.add(builder.load(builder.gep(starts, [number(n)])), values[2]) for n in range(count)]
        rows = [builder.load(_address(context, builder, source, values[0], p, vector), align=1) for p in places]
        for _ in range(count.bit_length() - 1):  # so many perfect shuffles swap the bits of row and lane
            pairs = zip(rows[: count // 2], rows[count // 2 :], strict=True)
            rows = [shuffle(builder, x, y, [n + half for n in low]) for x, y in pairs for half in (0, count // 2)]
        for i, row in enumerate(rows):
            place = builder.add(values[4], builder.mul(values[5], number(i)))
            builder.store(row, _address(context, builder, out, values[3], place, vector), align=1)

    return types.void(source, offsets, types.intp, out, types.intp, types.intp, side), lower


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, array, values[0], values[1], vector), align=1)

    return types.void(array, types.intp, vector), lower


@intrinsic
def _barrier(_: Any) -> Any:
    """No load or store is moved across it. It costs no instruction."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.fence("seq_cst", "singlethread")

    return types.void(), lower


_FAST_MASKS = has_wide_vectors()


@helper
def overwrite(array: Any, index: int, vector: Vector) -> None:
    """Store lanes of which some were just loaded from there. LLVM would mask those, which is very slow on Zen 3."""
    if not _FAST_MASKS:
        _barrier()
    store(array, index, vector)


@intrinsic
def at(_: Any, array: Any, index: Any) -> Any:
    """array[index], without the test for a negative index."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(builder.gep(context.make_array(array)(context, builder, values[0]).data, [values[1]]))

    return array.dtype(array, types.intp), lower


@intrinsic(prefer_literal=True)
def spread(_: Any, value: Any, lanes: Any) -> Any:
    vector = VectorType(types.unliteral(value), lanes.literal_value)
    return vector(value, lanes), lambda context, builder, _, values: _spread(context, builder, values[0], value, vector)


@intrinsic(prefer_literal=True)
def first_lanes(_: Any, count: Any, lanes: Any) -> Any:
    """A mask of the first `count` lanes."""
    vector = VectorType(types.int64, lanes.literal_value)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        counts = _spread(context, builder, values[0], count, vector)
        return builder.icmp_signed("<", counts.type(list(range(vector.lanes))), counts)

    return VectorType(types.boolean, vector.lanes)(count, lanes), lower


@intrinsic
def fma(_: Any, x: Any, y: Any, z: Any) -> Any:
    """x * y + z, fused where the CPU can."""
    return _first_vector((x, y, z))(x, y, z), lanewise(_llvm("fmuladd"))


@intrinsic
def absolute(_: Any, x: Any) -> Any:
    return x(x), lanewise(_llvm("fabs"))


@intrinsic
def root(_: Any, x: Any) -> Any:
    return x(x), lanewise(_llvm("sqrt"))


@intrinsic
def minimum(_: Any, x: Any, y: Any) -> Any:
    """Gives y where either is NaN."""
    return _first_vector((x, y))(x, y), _pick("<")


@intrinsic
def maximum(_: Any, x: Any, y: Any) -> Any:
    """Gives y where either is NaN."""
    return _first_vector((x, y))(x, y), _pick(">")


@intrinsic
def neither_nan(_: Any, x: Any, y: Any) -> Any:
    mask = VectorType(types.boolean, x.lanes)
    return mask(x, y), lanewise(lambda builder, x, y: builder.fcmp_ordered("ord", x, y))


@intrinsic
def outside(_: Any, x: Any, centre: Any, before: Any, after: Any) -> Any:
    """Whether integers are under centre - before or over centre + after. Only x - centre must not overflow."""

    def emit(builder: Any, x: Any, centre: Any, before: Any, after: Any) -> Any:
        apart = builder.sub(x, centre)
        return builder.or_(builder.icmp_signed("<", apart, builder.neg(before)), builder.icmp_signed(">", apart, after))

    return VectorType(types.boolean, x.lanes)(x, centre, before, after), lanewise(emit)


@intrinsic
def where(_: Any, mask: Any, x: Any, y: Any) -> Any:
    vector = _first_vector((x, y))

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        chosen = _spread(context, builder, values[1], x, vector)
        return builder.select(values[0], chosen, _spread(context, builder, values[2], y, vector))

    return vector(mask, x, y), lower


@intrinsic
def bits(_: Any, mask: Any) -> Any:
    """An int64 whose bit l is lane l."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.zext(builder.bitcast(values[0], ir.IntType(mask.lanes)), ir.IntType(64))

    return types.int64(mask), lower


@intrinsic
def lowest_bit(_: Any, word: Any) -> Any:
    """The position of the lowest set bit of a word that is not 0."""
    return types.int64(types.int64), lambda _, builder, __, values: builder.cttz(values[0], cgutils.true_bit)


@intrinsic
def bit_count(_: Any, word: Any) -> Any:
    return types.int64(types.int64), lambda _, builder, __, values: builder.ctpop(values[0])


@intrinsic
def with_lane(_: Any, vector: Any, lane: Any, value: Any) -> Any:
    signature = vector(vector, types.intp, vector.dtype)
    return signature, lambda _, builder, __, values: builder.insert_element(values[0], values[2], values[1])


def _shift(builder: Any, vector: Any, by: int) -> Any:
    lanes = vector.type.count
    # x + -0.0 is x for every x, so LLVM may drop the addition in the lanes that are shifted in.
    return shuffle(builder, vector.type([-0.0] * lanes), vector, list(range(lanes - by, 2 * lanes - by)))


@intrinsic
def shift_up(_: Any, vector: Any) -> Any:
    """0, then all lanes but the last."""
    return vector(vector), lanewise(lambda builder, x: _shift(builder, x, 1))


@intrinsic
def running_sum(_: Any, vector: Any) -> Any:
    def emit(builder: Any, x: Any) -> Any:
        for level in range(vector.lanes.bit_length() - 1):
            x = builder.fadd(x, _shift(builder, x, 1 << level))
        return x

    return vector(vector), lanewise(emit)


@intrinsic
def spread_last(_: Any, vector: Any) -> Any:
    return vector(vector), lanewise(lambda builder, x: shuffle(builder, x, x, [vector.lanes - 1] * vector.lanes))


def _fold(combine: Callable[..., Any]) -> Callable[..., Any]:
    def emit(builder: Any, x: Any) -> Any:
        while (half := x.type.count // 2) > 0:
            low, high = (shuffle(builder, x, x, list(range(start, start + half))) for start in (0, half))
            x = combine(builder, low, high)
        return builder.extract_element(x, _INT(0))

    return lanewise(emit)


@intrinsic
def total(_: Any, vector: Any) -> Any:
    return vector.dtype(vector), _fold(ir.IRBuilder.fadd)


@intrinsic
def largest(_: Any, vector: Any) -> Any:
    """Of lanes that are not NaN."""
    return vector.dtype(vector), _fold(lambda builder, x, y: builder.select(builder.fcmp_ordered(">", x, y), x, y))


@intrinsic(prefer_literal=True)
def folded_minimum(_: Any, vector: Any, lanes: Any) -> Any:
    """The lane-wise minimum of the vector's parts of so many lanes, none of which may be NaN."""
    width = lanes.literal_value

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        parts = [shuffle(builder, values[0], values[0], [*range(i, i + width)]) for i in range(0, vector.lanes, width)]
        return reduce(lambda x, y: builder.select(builder.fcmp_ordered("<", x, y), x, y), parts)

    return VectorType(vector.dtype, width)(vector, lanes), lower


@intrinsic
def rounded(_: Any, x: Any) -> Any:
    return x(x), lanewise(_llvm("rint"))


@intrinsic
def convert(_: Any, x: Any, to: Any) -> Any:
    """Each lane as another type. To get integers, start from whole floats that fit."""
    vector = VectorType(to.dtype, x.lanes)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if isinstance(x.dtype, types.Integer):
            change = builder.sitofp
        elif isinstance(vector.dtype, types.Integer):
            change = builder.fptosi
        else:
            change = builder.fpext if vector.dtype.bitwidth > x.dtype.bitwidth else builder.fptrunc
        return change(values[0], context.get_value_type(vector))

    return vector(x, to), lower


@intrinsic
def reinterpret(_: Any, x: Any, to: Any) -> Any:
    """The same bits, as lanes of another type."""
    vector = VectorType(to.instance_type, x.lanes * x.dtype.bitwidth // to.instance_type.bitwidth)
    return vector(x, to), lambda context, builder, _, values: builder.bitcast(values[0], context.get_value_type(vector))


@intrinsic
def lane_of(_: Any, vector: Any, lane: Any) -> Any:
    return vector.dtype(vector, types.intp), lambda _, builder, __, values: builder.extract_element(*values)


@intrinsic
def array_at(_: Any, address: Any, count: Any, dtype: Any) -> Any:
    """Like numba.carray, which needs reference counts."""
    kind = types.Array(dtype.dtype, 1, "C")

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        array = context.make_array(kind)(context, builder)
        size = context.get_constant(types.intp, kind.dtype.bitwidth // 8)
        data = builder.inttoptr(values[0], array.data.type)
        context.populate_array(array, data=data, shape=[values[1]], strides=[size], itemsize=size, meminfo=None)
        return array._getvalue()

    return kind(types.intp, types.intp, dtype), lower


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        data = context.make_array(array)(context, builder, values[0]).data
        address = builder.bitcast(builder.gep(data, [values[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, _INT, _INT, _INT])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, _INT(0), _INT(2), _INT(1)])  # for reading, into the second cache

    return types.void(array, types.intp), lower
