"""The standard's creation functions. `asarray` and `from_dlpack` are in `interchange`."""

import math
import operator
from collections.abc import Iterable
from typing import Any, Literal, overload

import mlx.core as mx
import numpy as np

from mlxidx._api import manipulation
from mlxidx._api.elementwise import arithmetic
from mlxidx._api.interchange import Order, asarray
from mlxidx._array.array import Array
from mlxidx._base import dtypes, promotion
from mlxidx._base.axes import as_shape
from mlxidx._base.convert import as_array, cast, common, scalar
from mlxidx._base.device import check_size
from mlxidx._base.dtypes import DType, native
from mlxidx._boundary.markers import (
    ArrayLike,
    DeviceLike,
    DTypeLike,
    Endpoint,
    Operand,
    Unconverted,
)
from mlxidx._boundary.public import complex128_by, public
from mlxidx._boundary.recorded import recorded
from mlxidx._indexing import diagonal
from mlxidx._mlx import tape
from mlxidx._mlx.memory import contiguous
from mlxidx._mlx.streams import on_cpu
from mlxidx._mlx.tracing import require_values
from mlxidx._ops import ranges
from mlxidx._ops.elementwise.complex64 import join
from mlxidx._ops.linalg.triangles import triangle


def _real_number(value: Any) -> float:
    if isinstance(value, mx.array):
        require_values(value, "the length of a range")  # Waits.
    number = value.item() if hasattr(value, "item") else value
    if not isinstance(number, (int, float)):
        raise TypeError(f"the bounds and step of a range must be real numbers, not {number!r}")
    return number


def _in_own_precision(value: Any) -> Any:
    """A float32 or float64 value as NumPy's scalar. Counted in double, float32's 0.01 would fit 101 times below 1."""
    number = _real_number(value)
    if hasattr(value, "dtype") and (dtype := dtypes.as_dtype(value.dtype)) in (mx.float32, mx.float64):
        return dtypes.TO_NUMPY[dtype].type(number)
    return number


@recorded
@public
@complex128_by(np.arange)
def arange(
    start: int | float,
    stop: int | float | None = None,
    step: int | float = 1,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike | None = None,
) -> mx.array:
    """The values `start + i * step` before `stop`. Integers are exact and floats do not drift."""
    given = (0, start, step) if stop is None else (start, stop, step)
    start, stop, step = map(_real_number, given)
    count = ranges.length(*map(_in_own_precision, given))
    if dtype is None and any(isinstance(x, mx.array) and x.dtype == mx.float64 for x in given):
        dtype = mx.float64
    elif dtype is None:
        dtype = promotion.result_dtype(0, start, stop, step)
        if dtype == mx.int64 and count:
            ends = start, start + (count - 1) * step
            dtype = promotion.scalar_dtype(max(ends))
            for end in ends:  # Nobody chose this dtype, so values must not wrap in it.
                scalar(end, dtype)
    return ranges.arange(start, step, count, native(dtype))


@public
@complex128_by(np.linspace)
def _linspace(
    start: Endpoint, stop: Endpoint, num: int, endpoint: bool, *, dtype: DTypeLike | None, device: DeviceLike | None
) -> mx.array:
    assert not isinstance(start, np.generic) and not isinstance(stop, np.generic)
    (num,) = as_shape(operator.index(num))
    natural = promotion.floating(promotion.result_dtype(start, stop))
    target = native(dtype or natural)
    single = target == mx.float32 and {end.dtype for end in (start, stop) if isinstance(end, mx.array)} == {target}

    def between(ends: Iterable[Operand], dtype: mx.Dtype) -> mx.array:
        first, last = on_cpu(common, *ends, dtype=mx.float32 if single else mx.float64)
        return ranges.linspace(first, last, num, endpoint, dtype)

    if natural not in dtypes.COMPLEX:
        return between((start, stop), target)
    ends = start, stop
    real, imag = (between([on_cpu(getattr, end, name) for end in ends], mx.float32) for name in ("real", "imag"))
    return cast(join(real, imag), target)


@overload
def linspace(
    start: Any,
    stop: Any,
    num: int = 50,
    endpoint: bool = True,
    retstep: Literal[False] = False,
    dtype: Any = None,
    axis: int = 0,
    *,
    device: Any = None,
) -> Array: ...
@overload
def linspace(
    start: Any,
    stop: Any,
    num: int = 50,
    endpoint: bool = True,
    *,
    retstep: Literal[True],
    dtype: Any = None,
    axis: int = 0,
    device: Any = None,
) -> tuple[Array, Array]: ...
def linspace(
    start: Any,
    stop: Any,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: Any = None,
    axis: int = 0,
    *,
    device: Any = None,
) -> Array | tuple[Array, Array]:
    """`num` evenly spaced values, and with `retstep` their spacing. If the ends are arrays, the new axis is `axis`.

    They are computed in float64, but float32 values between float32 ends are rounded as NumPy rounds them.
    """
    values = _linspace(start, stop, num, endpoint, dtype=dtype, device=device)
    if axis:
        values = manipulation.moveaxis(values, 0, axis)
    if not retstep:
        return values
    first, last = _linspace(start, stop, 2, True, dtype=dtype if values.dtype in dtypes.INEXACT else None, device=None)
    intervals = num - bool(endpoint)
    return values, arithmetic.divide(last - first, intervals if intervals > 0 else math.nan)


def _filled(shape: Any, value: Any, dtype: DType | None, order: Order = "C") -> mx.array:
    shape, fill = as_shape(shape), as_array(value, dtype)
    check_size(shape, fill.dtype)
    # In MLX 0.32.5 the gradient of `full` is wrong by a factor of the fill value.
    x = (
        tape.step(mx.full, shape, tape.constant(fill))
        if isinstance(value, (int, float, complex))
        else contiguous(mx.broadcast_to(fill, shape))
    )
    return x if order in ("C", "K") else asarray(x, order=order)


@recorded
@public
@complex128_by(np.full)
def full(
    shape: int | tuple[int, ...],
    fill_value: Unconverted,
    dtype: DTypeLike | None = None,
    order: Order = "C",
    *,
    device: DeviceLike | None = None,
) -> mx.array:
    """An array filled with a scalar, or with an array that broadcasts to `shape`."""
    return _filled(shape, fill_value, dtype, order)


@recorded
@public
@complex128_by(np.full_like)
def full_like(
    x: ArrayLike,
    /,
    fill_value: Unconverted,
    dtype: DTypeLike | None = None,
    order: Order = "K",
    *,
    shape: int | tuple[int, ...] | None = None,
    device: DeviceLike | None = None,
) -> mx.array:
    """`full` with, by default, the shape and dtype of `x`."""
    return _filled(x.shape if shape is None else shape, fill_value, dtype or x.dtype, order)


@recorded
@public
@complex128_by(np.zeros)
def zeros(
    shape: int | tuple[int, ...],
    dtype: DTypeLike | None = None,
    order: Order = "C",
    *,
    device: DeviceLike | None = None,
) -> mx.array:
    """An array of zeros."""
    return _filled(shape, 0, dtype or dtypes.default_float(), order)


@recorded
@public
@complex128_by(np.zeros_like)
def zeros_like(
    x: ArrayLike,
    /,
    dtype: DTypeLike | None = None,
    order: Order = "K",
    *,
    shape: int | tuple[int, ...] | None = None,
    device: DeviceLike | None = None,
) -> mx.array:
    """Zeros with, by default, the shape and dtype of `x`."""
    return _filled(x.shape if shape is None else shape, 0, dtype or x.dtype, order)


@recorded
@public
@complex128_by(np.ones)
def ones(
    shape: int | tuple[int, ...],
    dtype: DTypeLike | None = None,
    order: Order = "C",
    *,
    device: DeviceLike | None = None,
) -> mx.array:
    """An array of ones."""
    return _filled(shape, 1, dtype or dtypes.default_float(), order)


@recorded
@public
@complex128_by(np.ones_like)
def ones_like(
    x: ArrayLike,
    /,
    dtype: DTypeLike | None = None,
    order: Order = "K",
    *,
    shape: int | tuple[int, ...] | None = None,
    device: DeviceLike | None = None,
) -> mx.array:
    """Ones with, by default, the shape and dtype of `x`."""
    return _filled(x.shape if shape is None else shape, 1, dtype or x.dtype, order)


# MLX has no uninitialised memory.
empty = zeros
empty_like = zeros_like


@public
@complex128_by(np.eye)
def eye(
    N: int,
    M: int | None = None,
    k: int = 0,
    dtype: DTypeLike | None = None,
    order: Order = "C",
    *,
    device: DeviceLike | None = None,
) -> mx.array:
    """An `N` by `M` matrix with ones on diagonal `k` and zeros elsewhere."""
    rows, columns = shape = as_shape((N, N if M is None else M))
    k = operator.index(k)
    x = diagonal.embed(_filled(diagonal.length(rows, columns, k), 1, dtype or dtypes.default_float()), shape, k)
    return x if order in ("C", "K") else asarray(x, order=order)


def identity(n: int, dtype: Any = None) -> Array:
    """A square matrix with ones on its diagonal and zeros elsewhere."""
    return eye(n, dtype=dtype)


@public
def tri(N: int, M: int | None = None, k: int = 0, dtype: DTypeLike | None = None) -> mx.array:
    """An `N` by `M` matrix with ones on and below diagonal `k` and zeros elsewhere."""
    rows, columns = as_shape((N, N if M is None else M))
    # MLX 0.32.5 takes `k` as an int32.
    return mx.tri(rows, columns, min(max(operator.index(k), -rows), columns), dtype or dtypes.default_float())


@public
def meshgrid(*arrays: ArrayLike, sparse: bool = False, indexing: Literal["xy", "ij"] = "xy") -> tuple[mx.array, ...]:
    """Coordinate grids, each with the dtype of its vector. They are not views; `sparse` ones are not broadcast."""
    if indexing not in ("xy", "ij"):
        raise ValueError(f'indexing must be "xy" or "ij", not {indexing!r}')
    axes = list(range(len(arrays)))
    if indexing == "xy":
        axes[:2] = reversed(axes[:2])
    shape = as_shape([arrays[axis].size for axis in axes])
    grids = (
        mx.reshape(x, [x.size if other == axis else 1 for other in range(len(axes))])
        for x, axis in zip(arrays, axes, strict=True)
    )
    return tuple(grid if sparse else mx.broadcast_to(grid, shape) for grid in grids)


@public
def tril(x: ArrayLike, /, k: int = 0) -> mx.array:
    """`x` with zeros above diagonal `k` of its last two axes."""
    return triangle(x, operator.index(k), upper=False)


@public
def triu(x: ArrayLike, /, k: int = 0) -> mx.array:
    """`x` with zeros below diagonal `k` of its last two axes."""
    return triangle(x, operator.index(k), upper=True)
