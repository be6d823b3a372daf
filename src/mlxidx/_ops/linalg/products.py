"""Matrix products and contractions of every dtype."""

import math
from collections.abc import Sequence
from typing import Final

import mlx.core as mx
import numpy as np

from mlxidx._autodiff.rules import Function
from mlxidx._base import dtypes
from mlxidx._base.axes import Shape
from mlxidx._base.convert import cast, scalar, widened
from mlxidx._base.device import check_size
from mlxidx._mlx import gaps
from mlxidx._mlx.streams import backend
from mlxidx._mlx.tape import step
from mlxidx._ops.host import by_numpy
from mlxidx._ops.linalg import tf32
from mlxidx._ops.reductions.summation import part, total

# Up to this many products, forming them all is cheaper than splitting the factors.
_FEW_PRODUCTS: Final = 2**18
# On Linux's CPU, MLX 0.32.5 adds the products one by one, which is off by 1% after 10 million of them.
_CPU_RUN: Final = 2**14
# From this many products NumPy's BLAS repays the wait for the factors.
_HOST_PRODUCTS: Final = 2**21
_DIGIT_BITS: Final = 16
# float64 holds the sum of this many products of two digits exactly.
_EXACT_TERMS: Final = 2 ** (53 - 2 * _DIGIT_BITS)


def dot(a: mx.array, b: mx.array, axis: int) -> mx.array:
    """The sum along a negative `axis` of the products of two arrays of one dtype."""
    check_size(mx.broadcast_shapes(a.shape, b.shape), a.dtype)
    terms = step(mx.logical_and, a, b) if a.dtype == mx.bool_ else step(mx.multiply, widened(a), widened(b))
    return cast(total(terms, (terms.ndim + axis,), False, terms.dtype), a.dtype)


def _by_terms(a: mx.array, b: mx.array) -> mx.array:
    return dot(step(mx.expand_dims, a, -1), step(mx.expand_dims, b, -3), -2)


def _by_blas(a: mx.array, b: mx.array, shape: Shape) -> mx.array:
    """The product of floats, which has `shape`."""
    if math.prod(shape) * a.shape[-1] >= _HOST_PRODUCTS and gaps.has_slow_blas():
        check_size(shape, a.dtype)
        if (found := by_numpy(np.matmul, a, b)) is not None:  # Waits.
            return found
    return step(mx.matmul, a, b)


def _by_halves(a: mx.array, b: mx.array, shape: Shape) -> mx.array:
    """The product as a tree of sums of short products."""
    if a.shape[-1] <= _CPU_RUN:
        return _by_blas(a, b, shape)
    half = a.shape[-1] // 2
    return _by_halves(a[..., :half], b[..., :half, :], shape) + _by_halves(a[..., half:], b[..., half:, :], shape)


def _digits(x: mx.array) -> list[mx.array]:
    """The two's complement of `x` as float64 digits, the lowest first."""
    words = cast(x, dtypes.UNSIGNED_OF_SIZE[x.itemsize])
    shifts = range(0, 8 * x.itemsize, _DIGIT_BITS)
    return [cast(cast(words >> scalar(shift, words.dtype), mx.uint16), mx.float64) for shift in shifts]


def _by_digits(a: mx.array, b: mx.array) -> mx.array:
    """Long multiplication on BLAS. Digits that would land beyond the dtype's width are left out."""
    result = mx.zeros((), mx.uint64)
    for start in range(0, a.shape[-1], _EXACT_TERMS):
        stop = min(start + _EXACT_TERMS, a.shape[-1])
        left, right = _digits(part(a, a.ndim - 1, start, stop)), _digits(part(b, b.ndim - 2, start, stop))
        for i, row_digit in enumerate(left):
            for j, column_digit in enumerate(right[: len(right) - i]):
                result = result + (cast(row_digit @ column_digit, mx.uint64) << (_DIGIT_BITS * (i + j)))
    return cast(result, a.dtype)


def _product_shape(a: Shape, b: Shape) -> Shape:
    if a[-1] != b[-2]:
        raise ValueError(f"cannot multiply matrices of shapes {a} and {b}: {a[-1]} columns meet {b[-2]} rows")
    return (*mx.broadcast_shapes(a[:-2], b[:-2]), a[-2], b[-1])


def matrix_product(a: mx.array, b: mx.array) -> mx.array:
    """The product of two stacks of matrices of one dtype. Integers are exact and wrap around."""
    shape = _product_shape(a.shape, b.shape)
    if a.size == 0 or b.size == 0:
        return mx.zeros(shape, a.dtype)
    if a.dtype == mx.bool_:
        return (cast(a, mx.float32) @ cast(b, mx.float32)) > 0
    is_integral = a.dtype in dtypes.INTEGRAL
    if not (is_integral or gaps.matmul_uses_tf32(a.dtype)):
        is_long = a.shape[-1] > _CPU_RUN and a.dtype in (mx.float32, mx.complex64) and backend() == "cpu"
        if is_long:
            return _by_terms(a, b) if shape[-2:] == (1, 1) else _by_halves(a, b, shape)
        return _by_blas(a, b, shape)
    check_size(shape, a.dtype)
    if math.prod(shape) * a.shape[-1] <= (max(_FEW_PRODUCTS, a.size, b.size) if is_integral else _FEW_PRODUCTS):
        return _by_terms(a, b)
    return _by_digits(a, b) if is_integral else tf32.matrix_product(a, b)


def matmul(a: mx.array, b: mx.array) -> mx.array:
    """`matrix_product`, where a vector stands for a row on the left and a column on the right."""
    if a.ndim == 0 or b.ndim == 0:
        raise ValueError(f"matmul needs at least one axis on each side, but the shapes are {a.shape} and {b.shape}")
    result = matrix_product(
        step(mx.expand_dims, a, 0) if a.ndim == 1 else a, step(mx.expand_dims, b, 1) if b.ndim == 1 else b
    )
    added = [axis for axis, x in ((-2, a), (-1, b)) if x.ndim == 1]
    return step(mx.squeeze, result, added) if added else result


def matmul_any_size(a: mx.array, b: mx.array) -> mx.array:
    """`matmul` of floats, for a shapeless replay."""
    return tf32.matmul_any_size(a, b) if gaps.matmul_uses_tf32(a.dtype) else a @ b


def contract(a: mx.array, b: mx.array, a_axes: Sequence[int], b_axes: Sequence[int]) -> mx.array:
    """The sum of products over pairs of axes, which are counted from the front."""
    a_lengths, b_lengths = [a.shape[axis] for axis in a_axes], [b.shape[axis] for axis in b_axes]
    if a_lengths != b_lengths:
        raise ValueError(f"cannot contract axes of lengths {a_lengths} with axes of lengths {b_lengths}")
    a_free = [axis for axis in range(a.ndim) if axis not in a_axes]
    b_free = [axis for axis in range(b.ndim) if axis not in b_axes]
    rows, columns = [a.shape[axis] for axis in a_free], [b.shape[axis] for axis in b_free]
    terms = math.prod(a_lengths)
    left = mx.reshape(mx.transpose(a, [*a_free, *a_axes]), (math.prod(rows), terms))
    right = mx.reshape(mx.transpose(b, [*b_axes, *b_free]), (terms, math.prod(columns)))
    return mx.reshape(matrix_product(left, right), rows + columns)


def matrix_power(x: mx.array, exponent: int, multiply: Function = matrix_product) -> mx.array:
    """A positive power of square matrices, by repeated squaring."""
    result = x
    for bit in f"{exponent:b}"[1:]:
        result = multiply(result, result)
        if bit == "1":
            result = multiply(result, x)
    return result


def cross(a: mx.array, b: mx.array) -> mx.array:
    """The cross product along the last axis of two arrays of one dtype."""
    if a.shape[-1] != 3 or b.shape[-1] != 3:
        raise ValueError(f"a cross product needs vectors of length 3, not {a.shape[-1]} and {b.shape[-1]}")
    if a.dtype == mx.bool_:
        raise TypeError("a cross product needs numbers, not bools")
    return mx.stack([a[..., i] * b[..., j] - a[..., j] * b[..., i] for i, j in ((1, 2), (2, 0), (0, 1))], axis=-1)
