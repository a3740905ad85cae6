"""Teach Numba a vector of 16 numbers that lives in registers. You can read the kernels without this file.

Capsules are too short for a compiler to vectorise their loops well, so the kernels say it outright:

    x = load(a, row, column)          a[row, column : column + 16] of a 2-D array with contiguous rows
    store(a, row, column, 2 * x + y)  + − * / and `maximum` work lane by lane, and with plain numbers
    load_safe, store_safe             the same, but they stop at the end of the row; missing lanes read 0
    filled(a, 0)                      16 equal numbers, in the precision of a
    stack_array(a, rows)              zeros [rows, 16] on the stack, or in registers if every index is constant
    total(x)                          the sum of the lanes

These are LLVM's own vector types, which it turns into AVX on x86 and NEON on Arm.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 16
_INT = ir.IntType(32)


class Vector(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Vector({dtype})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(manager.lookup(vector.dtype).get_value_type(), LANES))


def _instruction(typer: Callable[..., Any]) -> Callable[..., Any]:
    """`typer` takes argument types. It returns a signature, and a function that emits the instructions."""
    return intrinsic(prefer_literal=True)(typer)  # type: ignore[no-any-return]


def _lanes(values: Any) -> Any:
    return ir.Constant(ir.VectorType(_INT, len(values)), list(values))


def _splat(builder: Any, number: Any) -> Any:
    first = builder.insert_element(ir.VectorType(number.type, LANES)(ir.Undefined), number, _INT(0))
    return builder.shuffle_vector(first, first, _lanes([0] * LANES))


def _as_vector(context: Any, builder: Any, value: Any, kind: Any, vector: Vector) -> Any:
    return value if kind == vector else _splat(builder, context.cast(builder, value, kind, vector.dtype))


def _call(builder: Any, name: str, returns: Any, *args: Any) -> Any:
    declaration = ir.FunctionType(returns, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, declaration, name), args)


# Memory


class _Place:
    """The 16 numbers that start at array[row, column]."""

    def __init__(self, context: Any, builder: Any, signature: Any, args: Any) -> None:
        kind = signature.args[0]
        array = context.make_array(kind)(context, builder, args[0])
        row, column = (context.cast(builder, args[n], signature.args[n], types.intp) for n in (1, 2))
        row_start = cgutils.get_item_pointer(context, builder, kind, array, [row, row.type(0)])
        self.type = context.get_value_type(Vector(kind.dtype))
        self.pointer = builder.bitcast(builder.gep(row_start, [column]), self.type.as_pointer())
        self.suffix = f"v{LANES}f{kind.dtype.bitwidth}.p0"
        room = builder.sub(builder.extract_value(array.shape, 1), column)
        self.whole = builder.icmp_signed(">=", room, room.type(LANES))
        self.mask = builder.icmp_signed("<", _lanes(range(LANES)), _splat(builder, builder.trunc(room, _INT)))


@_instruction
def load(_: Any, array: Any, row: Any, column: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_Place(context, builder, signature, args).pointer, align=1)

    return Vector(array.dtype)(array, row, column), emit


@_instruction
def store(_: Any, array: Any, row: Any, column: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[3], _Place(context, builder, signature, args).pointer, align=1)

    return types.void(array, row, column, Vector(array.dtype)), emit


@_instruction
def load_safe(_: Any, array: Any, row: Any, column: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        at = _Place(context, builder, signature, args)
        result = cgutils.alloca_once(builder, at.type)
        with builder.if_else(at.whole) as (whole, part):
            with whole:
                builder.store(builder.load(at.pointer, align=1), result)
            with part:
                operands = at.pointer, _INT(1), at.mask, at.type(None)
                builder.store(_call(builder, f"llvm.masked.load.{at.suffix}", at.type, *operands), result)
        return builder.load(result)

    return Vector(array.dtype)(array, row, column), emit


@_instruction
def store_safe(_: Any, array: Any, row: Any, column: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        at = _Place(context, builder, signature, args)
        with builder.if_else(at.whole) as (whole, part):
            with whole:
                builder.store(args[3], at.pointer, align=1)
            with part:
                operands = args[3], at.pointer, _INT(1), at.mask
                _call(builder, f"llvm.masked.store.{at.suffix}", ir.VoidType(), *operands)

    return types.void(array, row, column, Vector(array.dtype)), emit


@_instruction
def stack_array(_: Any, array: Any, rows: Any) -> Any:
    kind = types.Array(array.dtype, 2, "C")

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        number = context.get_data_type(array.dtype)
        size, space = context.get_abi_sizeof(number), ir.ArrayType(number, rows.literal_value * LANES)
        data = builder.bitcast(cgutils.alloca_once_value(builder, space(None)), number.as_pointer())
        shape, strides = (
            [cgutils.intp_t(n) for n in pair] for pair in ((rows.literal_value, LANES), (LANES * size, size))
        )
        pad = context.make_array(kind)(context, builder)
        context.populate_array(pad, data=data, shape=shape, strides=strides, itemsize=size, meminfo=None)
        return pad._getvalue()

    return kind(array, rows), emit


# Arithmetic


@_instruction
def filled(_: Any, array: Any, number: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _as_vector(context, builder, args[1], number, signature.return_type)

    return Vector(array.dtype)(array, number), emit


@_instruction
def total(_: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        x = args[0]
        while (half := x.type.count // 2) > 0:  # fold the upper half onto the lower
            lower, upper = (builder.shuffle_vector(x, x, _lanes(range(n, n + half))) for n in (0, half))
            x = builder.fadd(lower, upper)
        return builder.extract_element(x, _INT(0))

    return vector.dtype(vector), emit


def maximum(x: Any, y: Any) -> Any:
    """The larger in each lane. A NaN in x stays."""
    raise TypeError("only for use inside a kernel")


def minimum(x: Any, y: Any) -> Any:
    """The smaller in each lane. A NaN in x stays."""
    raise TypeError("only for use inside a kernel")


def _lane_by_lane(function: Any, instruction: Callable[[Any, Any, Any], Any]) -> None:
    def result_type(x: Any, y: Any) -> Any:
        return next((kind for kind in (x, y) if isinstance(kind, Vector)), None)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pairs = zip(args, signature.args, strict=True)
        x, y = (_as_vector(context, builder, value, kind, signature.return_type) for value, kind in pairs)
        return instruction(builder, x, y)

    type_callable(function)(lambda context: result_type)
    for kinds in (Vector, Vector), (Vector, types.Number), (types.Number, Vector):
        lower_builtin(function, *kinds)(emit)


for _add in operator.add, operator.iadd:
    _lane_by_lane(_add, lambda builder, x, y: builder.fadd(x, y, flags=["contract"]))
_lane_by_lane(operator.sub, lambda builder, x, y: builder.fsub(x, y, flags=["contract"]))
_lane_by_lane(operator.mul, lambda builder, x, y: builder.fmul(x, y, flags=["contract"]))
_lane_by_lane(operator.truediv, lambda builder, x, y: builder.fdiv(x, y))
_lane_by_lane(maximum, lambda builder, x, y: builder.select(builder.fcmp_ordered(">", y, x), y, x))
_lane_by_lane(minimum, lambda builder, x, y: builder.select(builder.fcmp_ordered("<", y, x), y, x))


# The two pieces of an exponential that Python cannot say; exponential.py puts them together.


@_instruction
def two_to_the_low_bits(_: Any, vector: Any) -> Any:
    """float32 only: move the lowest bits of each lane into the exponent field."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = builder.bitcast(args[0], ir.VectorType(_INT, LANES))
        return builder.bitcast(builder.shl(bits, _lanes([23] * LANES)), args[0].type)

    return vector(vector), emit


@_instruction
def library_exp(_: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _call(builder, f"llvm.exp.v{LANES}f{vector.dtype.bitwidth}", args[0].type, args[0])

    return vector(vector), emit
