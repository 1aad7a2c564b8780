"""Vectors of 64 bytes for Numba loops: 8 float64, or 16 float32 or int32.

Numba's own vectoriser cannot keep a tile of accumulators in registers across an outer loop. These
are LLVM's portable vectors, which it maps to AVX-512, AVX2, SSE or NEON. Operators work lane by
lane, and a scalar operand stands for every lane. Indices are not checked and do not wrap.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import (
    lower_builtin,
    models,
    register_jitable,
    register_model,
    type_callable,
)

# Callers leave out an intrinsic's first parameter, which Numba's annotations do not express.
intrinsic: Any = extending.intrinsic

DOUBLES, FLOATS = 8, 16
_FUSE = ("contract",)
_I32 = ir.IntType(32)


class Vector(types.Type):
    def __init__(self, element: Any, lanes: int | None = None) -> None:
        self.element, self.lanes = element, lanes or 512 // element.bitwidth
        super().__init__(f"Vector({element}, {self.lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        lane = manager.lookup(vector.element).get_value_type()
        super().__init__(manager, vector, ir.VectorType(lane, vector.lanes))


@register_jitable
def empty_aligned(size: int, dtype: Any = np.float64) -> Any:
    """A flat array that starts on a cache line, so that no vector in it straddles two."""
    memory = np.empty(size + FLOATS, dtype)
    skip = np.intp(memory.ctypes.data) % 64
    return memory[(64 - skip) // memory.itemsize :][:size]


def _spread(context: Any, builder: Any, value: Any, source: Any, vector: Vector) -> Any:
    if isinstance(source, Vector):
        return value
    blank = ir.Constant(context.get_value_type(vector), None)
    first = builder.insert_element(
        blank, context.cast(builder, value, source, vector.element), _I32(0)
    )
    return builder.shuffle_vector(
        first, blank, ir.Constant(ir.VectorType(_I32, vector.lanes), None)
    )


def _address(context: Any, builder: Any, signature: Any, args: Any, target: Any) -> Any:
    array_type, index_type = signature.args[:2]
    if not isinstance(index_type, types.Integer):
        parts = zip(cgutils.unpack_tuple(builder, args[1]), index_type, strict=True)
    else:
        parts = zip([args[1]], [index_type], strict=True)
    index = [context.cast(builder, part, kind, types.intp) for part, kind in parts]
    assert len(index) == array_type.ndim and array_type.layout == "C"
    array = context.make_array(array_type)(context, builder, args[0])
    pointer = cgutils.get_item_pointer(context, builder, array_type, array, index)
    return builder.bitcast(pointer, context.get_value_type(target).as_pointer())


@intrinsic
def lanes_of(_: Any, array: Any) -> Any:
    """How many of the array's elements fill a vector."""
    return types.intp(array), lambda context, *_: context.get_constant(
        types.intp, Vector(array.dtype).lanes
    )


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """The vector that starts at ``array[index]``."""
    vector = Vector(array.dtype)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args, vector), align=4)

    return vector(array, index), generate


@intrinsic
def peek(_: Any, array: Any, index: Any) -> Any:
    """The scalar ``array[index]``, without the test for a negative index."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args, array.dtype))

    return array.dtype(array, index), generate


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start to bring ``array[index]`` into the cache. It may lie outside the array."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _address(context, builder, signature, args, types.int8)
        kind = ir.FunctionType(ir.VoidType(), [address.type, _I32, _I32, _I32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, _I32(0), _I32(3), _I32(1)])  # read, keep, data

    return types.void(array, index), generate


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    vector = Vector(array.dtype)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        lanes = _spread(context, builder, args[2], value, vector)
        builder.store(lanes, _address(context, builder, signature, args, vector), align=4)

    if not isinstance(value, Vector) or value == vector:
        return types.void(array, index, value), generate


@intrinsic
def add_widened(_: Any, array: Any, index: Any, value: Any) -> Any:
    """Add 16 float32 lanes to 16 entries of a float64 array."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _address(context, builder, signature, args, Vector(types.float64, FLOATS))
        old = builder.load(address, align=8)
        builder.store(builder.fadd(old, builder.fpext(args[2], old.type)), address, align=8)

    return types.void(array, index, value), generate


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """A vector with `value` in every lane."""
    vector = Vector(types.unliteral(value))
    return vector(value), lambda context, builder, _, args: _spread(
        context, builder, args[0], value, vector
    )


@intrinsic
def lane(_: Any, vector: Any, index: Any) -> Any:
    return vector.element(vector, index), lambda _, builder, __, args: builder.extract_element(
        *args
    )


@intrinsic
def rough_inverse_root(_: Any, vector: Any) -> Any:
    """Within 4% of 1 / sqrt of positive float64 lanes, by halving their exponents."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = _as_bits(builder, args[0])
        halved = builder.lshr(bits, ir.Constant(bits.type, 1))
        guess = builder.sub(ir.Constant(bits.type, 0x5FE6EB50C7B537A9), halved)
        return builder.bitcast(guess, args[0].type)

    return vector(vector), generate


@intrinsic
def square_root(_: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        name = f"llvm.sqrt.v{vector.lanes}f{vector.element.bitwidth}"
        kind = ir.FunctionType(args[0].type, [args[0].type])
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)

    return vector(vector), generate


@intrinsic
def unzip(_: Any, first: Any, second: Any) -> Any:
    """The even and the odd lanes of two vectors in a row."""
    both = types.UniTuple(first, 2)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind, lanes = ir.VectorType(_I32, first.lanes), list(range(2 * first.lanes))
        halves = [builder.shuffle_vector(*args, ir.Constant(kind, lanes[k::2])) for k in (0, 1)]
        return context.make_tuple(builder, both, halves)

    return both(first, second), generate


@intrinsic
def to_float32(_: Any, value: Any) -> Any:
    vector = Vector(types.float32)
    return vector(value), lambda context, builder, _, args: builder.sitofp(
        args[0], context.get_value_type(vector)
    )


@intrinsic
def any_lane(_: Any, mask: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = builder.bitcast(args[0], ir.IntType(mask.lanes))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(mask), generate


@intrinsic
def lane_bits(_: Any, mask: Any) -> Any:
    """An integer whose bit i is lane i of the mask."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.zext(builder.bitcast(args[0], ir.IntType(mask.lanes)), ir.IntType(64))

    return types.int64(mask), generate


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    """The position of the lowest bit that is set."""
    return bits(bits), lambda context, builder, _, args: builder.cttz(args[0], cgutils.true_bit)


def _across_lanes(reduction: str) -> Any:
    """Make a reduction for lanes that are not negative, whose bits order as integers do."""

    def typer(_: Any, vector: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            bits = _as_bits(builder, args[0])
            name = f"llvm.vector.reduce.{reduction}.v{vector.lanes}i{bits.type.element.width}"
            kind = ir.FunctionType(bits.type.element, [bits.type])
            reduce = cgutils.get_or_insert_function(builder.module, kind, name)
            return builder.bitcast(builder.call(reduce, [bits]), args[0].type.element)

        return vector.element(vector), generate

    return intrinsic(typer)


least_lane, greatest_lane = _across_lanes("smin"), _across_lanes("smax")


@intrinsic
def where(_: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    vector = Vector(types.float64 if mask.lanes == DOUBLES else types.float32)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(
            args[0],
            _spread(context, builder, args[1], chosen, vector),
            _spread(context, builder, args[2], otherwise, vector),
        )

    return vector(mask, chosen, otherwise), generate


def _binary(emit: Callable[..., Any], *operators: Any, gives_mask: bool = False) -> Any:
    """Make a lane-wise function from `emit`, which also serves the given Python operators."""

    def function(left: Any, right: Any) -> Any:
        raise TypeError("vector functions exist only in compiled loops")

    def result_type(left: Any, right: Any) -> Vector | None:
        vector = left if isinstance(left, Vector) else right
        if not isinstance(vector, Vector):
            return None
        return Vector(types.boolean, vector.lanes) if gives_mask else vector

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = next(kind for kind in signature.args if isinstance(kind, Vector))
        pairs = zip(args, signature.args, strict=True)
        return emit(builder, *(_spread(context, builder, *pair, vector) for pair in pairs))

    # Lowered in place: an overload would compile a function for every use of an operator.
    for target in operators or (function,):
        type_callable(target)(lambda _: result_type)
        for kinds in (Vector, Vector), (Vector, types.Number), (types.Number, Vector):
            lower_builtin(target, *kinds)(generate)
    return function


def _as_bits(builder: Any, value: Any) -> Any:
    return builder.bitcast(
        value, ir.VectorType(ir.IntType(512 // value.type.count), value.type.count)
    )


def _subtract(builder: Any, x: Any, y: Any) -> Any:
    return builder.sub(x, y) if x.type.element == _I32 else builder.fsub(x, y, flags=_FUSE)


def _same_sign(builder: Any, x: Any, y: Any) -> Any:
    bits = builder.xor(_as_bits(builder, x), _as_bits(builder, y))
    return builder.icmp_signed(">=", bits, ir.Constant(bits.type, None))


def _least_bits(builder: Any, x: Any, y: Any) -> Any:
    left, right = _as_bits(builder, x), _as_bits(builder, y)
    name = f"llvm.smin.v{x.type.count}i{left.type.element.width}"
    signature = ir.FunctionType(left.type, [left.type, left.type])
    least = cgutils.get_or_insert_function(builder.module, signature, name)
    return builder.bitcast(builder.call(least, [left, right]), x.type)


def _comparison(symbol: str) -> Callable[..., Any]:
    return lambda builder, x, y: builder.fcmp_ordered(symbol, x, y)


_binary(lambda b, x, y: b.fadd(x, y, flags=_FUSE), operator.add, operator.iadd)
_binary(_subtract, operator.sub, operator.isub)
_binary(lambda b, x, y: b.fmul(x, y, flags=_FUSE), operator.mul, operator.imul)
_binary(lambda b, x, y: b.fdiv(x, y), operator.truediv)
_binary(lambda b, x, y: b.and_(x, y), operator.and_)
_binary(lambda b, x, y: b.or_(x, y), operator.or_)
for _symbol, _operator in ("<", operator.lt), ("<=", operator.le), ("==", operator.eq):
    _binary(_comparison(_symbol), _operator, gives_mask=True)
minimum = _binary(lambda b, x, y: b.select(b.fcmp_ordered("<", x, y), x, y))
maximum = _binary(lambda b, x, y: b.select(b.fcmp_ordered(">", x, y), x, y))
same_sign = _binary(_same_sign, gives_mask=True)
# For lanes that are not negative. Integer units can do it while the float units multiply.
minimum_of_positives = _binary(_least_bits)
