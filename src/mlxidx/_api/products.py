"""NumPy's products that the standard lacks. Integers are exact and wrap around."""

import math
from typing import Any, Final, Literal

import array_api_extra as xpx
import mlx.core as mx
import numpy as np
from numpy.linalg import LinAlgError

from mlxidx._api.elementwise.operands import as_arrays
from mlxidx._api.interchange import asarray
from mlxidx._api.options import stored
from mlxidx._array.array import Array
from mlxidx._base.axes import single_axis
from mlxidx._base.convert import cast, common, widened
from mlxidx._boundary.markers import ArrayLike, ArrayLikes, Operand
from mlxidx._boundary.public import complex128_by, public
from mlxidx._mlx.compiling import fused
from mlxidx._ops.linalg import products
from mlxidx._ops.reductions.summation import total

# A convolution forms this many products at a time.
_BLOCK: Final = 2**22
# Up to this many taps of a long signal are applied one by one.
_FEW_TAPS: Final = 32


@public
@complex128_by(np.dot)
def _dot(a: Operand, b: Operand) -> mx.array:
    x, y = as_arrays(a, b)
    if not (x.ndim and y.ndim):
        return x * y
    return products.matmul(x, y) if y.ndim <= 2 else products.contract(x, y, [x.ndim - 1], [y.ndim - 2])


def dot(a: Any, b: Any, out: Any = None) -> Array:
    """The sum of products over the last axis of `a` and the last but one, or only one, of `b`."""
    return stored(_dot(a, b), out)


@public
@complex128_by(np.linalg.multi_dot)
def _chain(arrays: ArrayLikes) -> mx.array:
    if len(arrays) < 3:
        if len(arrays) < 2:
            raise ValueError(f"multi_dot needs at least 2 arrays, and got {len(arrays)}")
        return _dot(*arrays)
    factors = common(*arrays)
    for place, x in enumerate(factors):
        if x.ndim != 2 and not (x.ndim == 1 and place in (0, len(factors) - 1)):
            raise LinAlgError(f"array {place} has shape {x.shape}; all are matrices, or at the ends vectors")
    # The number of rows of each factor, and of columns of the last.
    sides = [math.prod(factors[0].shape[:-1]), *(len(x) for x in factors[1:]), math.prod(factors[-1].shape[1:])]
    # For each run of factors, the least number of multiplications and where to split it for that.
    best = {(start, start + 1): (0, start) for start in range(len(factors))}
    for length in range(2, len(sides)):
        for start, stop in enumerate(range(length, len(sides))):
            best[start, stop] = min(
                (best[start, cut][0] + best[cut, stop][0] + sides[start] * sides[cut] * sides[stop], cut)
                for cut in range(start + 1, stop)
            )

    def product(start: int, stop: int) -> mx.array:
        cut = best[start, stop][1]
        return factors[start] if cut == start else products.matmul(product(start, cut), product(cut, stop))

    return product(0, len(factors))


def multi_dot(arrays: Any, *, out: Any = None) -> Array:
    """The product of a chain of matrices, in the order with the fewest multiplications. The ends may be vectors."""
    return stored(_chain(arrays), out)


@public
def vdot(a: Operand, b: Operand, /) -> mx.array:
    """The dot product of the flattened arrays, with `a` conjugated."""
    x, y = map(mx.flatten, as_arrays(a, b))
    return products.matmul(mx.conj(x), y)


@public
def inner(a: Operand, b: Operand, /) -> mx.array:
    """The sum of products over the last axis of each."""
    x, y = as_arrays(a, b)
    return products.contract(x, y, [x.ndim - 1], [y.ndim - 1]) if x.ndim and y.ndim else x * y


@public
@complex128_by(np.outer)
def _outer(a: Operand, b: Operand) -> mx.array:
    x, y = map(mx.flatten, as_arrays(a, b))
    return x[:, None] * y


def outer(a: Any, b: Any, out: Any = None) -> Array:
    """The matrix of all products of the flattened arrays."""
    return stored(_outer(a, b), out)


@public
def kron(a: Operand, b: Operand) -> mx.array:
    """The Kronecker product: a block `a[i, j] * b` for each element of `a`."""
    return xpx.kron(*map(asarray, as_arrays(a, b)))


@public
def cross(
    a: ArrayLike, b: ArrayLike, axisa: int = -1, axisb: int = -1, axisc: int = -1, axis: int | None = None
) -> mx.array:
    """The cross product of vectors of length 3. `axis` stands for all three of the others."""
    if axis is not None:
        axisa = axisb = axisc = axis
    x, y = (mx.moveaxis(v, single_axis(at, v.ndim), -1) for v, at in zip(common(a, b), (axisa, axisb), strict=True))
    result = products.cross(x, y)
    return mx.moveaxis(result, -1, single_axis(axisc, result.ndim))


@fused
def _multiply_add(a: mx.array, b: mx.array, c: mx.array) -> mx.array:
    return a * b + c


def _full_convolution(signal: mx.array, taps: mx.array) -> mx.array:
    """A tree of sums over blocks of taps. The products are padded, not the factors, so no 0 meets an infinity."""
    count, length = taps.size, signal.size + taps.size - 1
    if count * length > _BLOCK and count <= _FEW_TAPS:
        edge = count - 1
        within = taps[0] * signal[edge:]
        for tap in range(1, count):
            within = _multiply_add(taps[tap], signal[edge - tap : -tap], within)
        head, tail = _full_convolution(signal[:count], taps), _full_convolution(signal[-count:], taps)
        return mx.concatenate([head[:edge], within, tail[count:]])
    if count * length > _BLOCK:
        half = count // 2
        early, late = _full_convolution(signal, taps[:half]), _full_convolution(signal, taps[half:])
        return mx.pad(early, (0, count - half)) + mx.pad(late, (half, 0))
    rows = mx.pad(taps[:, None] * signal, [(0, 0), (0, count)])
    # Read with one column fewer, each row starts one place after the row above.
    return total(mx.reshape(mx.flatten(rows)[: count * length], (count, length)), (0,), False, taps.dtype)


@public
def convolve(a: ArrayLike, v: ArrayLike, mode: Literal["full", "same", "valid"] = "full") -> mx.array:
    """The discrete convolution of two vectors, by direct sums."""
    if max(a.ndim, v.ndim) > 1 or not (a.size and v.size):
        raise ValueError(f"convolve takes two nonempty vectors, not shapes {a.shape} and {v.shape}")
    taps, signal = sorted(map(mx.flatten, common(a, v)), key=len)
    cuts = {"full": 0, "same": taps.size - 1, "valid": 2 * (taps.size - 1)}
    if mode not in cuts:
        raise ValueError(f"mode must be 'full', 'same' or 'valid', not {mode!r}")
    full = _full_convolution(widened(signal), widened(taps))
    return cast(full[cuts[mode] // 2 :][: full.size - cuts[mode]], taps.dtype)


@public
def polyval(p: ArrayLike, x: Operand) -> mx.array:
    """The polynomial with the coefficients `p`, the highest first, at `x`."""
    if p.ndim == 0:
        raise TypeError("the coefficients need an axis, but p has none")
    coefficients, points = as_arrays(p, x)
    result = mx.zeros_like(points)
    for power in range(len(coefficients)):
        result = _multiply_add(result, points, coefficients[power])
    return result
