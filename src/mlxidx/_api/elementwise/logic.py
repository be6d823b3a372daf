"""Operations on truth values and on the bits of integers."""

import mlx.core as mx

from mlxidx._api.elementwise.operands import BOOL, WHOLE, numbers, promoted, require
from mlxidx._api.elementwise.short_cuts import binary, unary
from mlxidx._api.elementwise.ufunc_options import with_options
from mlxidx._base.convert import cast
from mlxidx._boundary.markers import (
    ArrayLike,
    Operand,
)
from mlxidx._boundary.public import public
from mlxidx._mlx import mapping
from mlxidx._ops.elementwise import integer


def _truths(*operands: Operand) -> list[mx.array]:
    return [cast(x, mx.bool_) if isinstance(x, mx.array) else mx.array(bool(x)) for x in operands]


@binary(mx.logical_and, BOOL)
@public
def logical_and(x1: Operand, x2: Operand, /) -> mx.array:
    """Whether both are true. Any number but 0 is true."""
    return mx.logical_and(*_truths(x1, x2))


@binary(mx.logical_or, BOOL)
@public
def logical_or(x1: Operand, x2: Operand, /) -> mx.array:
    """Whether either is true. Any number but 0 is true."""
    return mx.logical_or(*_truths(x1, x2))


@binary(mapping.not_equal, BOOL)
@public
def logical_xor(x1: Operand, x2: Operand, /) -> mx.array:
    """Whether exactly one is true. Any number but 0 is true."""
    return mapping.not_equal(*_truths(x1, x2))


@unary(mx.logical_not, BOOL)
@public
def logical_not(x: ArrayLike, /) -> mx.array:
    """Whether each entry is false or 0."""
    return mx.logical_not(*_truths(x))


@binary(mapping.bitwise_and, WHOLE)
@public
def bitwise_and(x1: Operand, x2: Operand, /) -> mx.array:
    """`x1 & x2` for integers and bools."""
    return mapping.bitwise_and(*promoted("bitwise_and", WHOLE, x1, x2))


@binary(mapping.bitwise_or, WHOLE)
@public
def bitwise_or(x1: Operand, x2: Operand, /) -> mx.array:
    """`x1 | x2` for integers and bools."""
    return mapping.bitwise_or(*promoted("bitwise_or", WHOLE, x1, x2))


@binary(mapping.bitwise_xor, WHOLE)
@public
def bitwise_xor(x1: Operand, x2: Operand, /) -> mx.array:
    """`x1 ^ x2` for integers and bools."""
    return mapping.bitwise_xor(*promoted("bitwise_xor", WHOLE, x1, x2))


@unary(mx.array.__invert__, WHOLE)
@public
def bitwise_invert(x: ArrayLike, /) -> mx.array:
    """`~x` for integers and bools."""
    require("bitwise_invert", x.dtype, WHOLE)
    return ~x


@with_options
@public
def bitwise_left_shift(x1: Operand, x2: Operand, /) -> mx.array:
    """`x1 << x2`. A count beyond the width gives 0."""
    return integer.left_shift(*numbers("bitwise_left_shift", WHOLE, x1, x2))


@with_options
@public
def bitwise_right_shift(x1: Operand, x2: Operand, /) -> mx.array:
    """`x1 >> x2`, which keeps the sign. A count beyond the width gives 0 or -1."""
    return integer.right_shift(*numbers("bitwise_right_shift", WHOLE, x1, x2))
