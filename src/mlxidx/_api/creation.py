"""The standard's creation functions. `asarray` and `from_dlpack` are in `interchange`."""

import operator
from collections.abc import Iterable
from typing import Any, Literal

import mlx.core as mx
import numpy as np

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
from mlxidx._indexing import diagonal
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


@public
def arange(
    start: int | float,
    /,
    stop: int | float | None = None,
    step: int | float = 1,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
) -> mx.array:
    """The values `start + i * step` before `stop`. Integers are exact and floats do not drift."""
    given = (0, start, step) if stop is None else (start, stop, step)
    start, stop, step = map(_real_number, given)
    count = ranges.length(start, stop, step)
    if dtype is None:
        dtype = promotion.result_dtype(0, start, stop, step)
        if dtype == mx.int64 and count:
            ends = start, start + (count - 1) * step
            dtype = promotion.scalar_dtype(max(ends))
            for end in ends:  # Nobody chose this dtype, so values must not wrap in it.
                scalar(end, dtype)
    return ranges.arange(start, step, count, native(dtype))


@public
def linspace(
    start: Endpoint,
    stop: Endpoint,
    /,
    num: int,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
    endpoint: bool = True,
) -> mx.array:
    """`num` evenly spaced values. The ends may be arrays; the new axis comes first.

    They are computed in float64, but float32 values between float32 ends are rounded as NumPy rounds them.
    """
    assert not isinstance(start, np.generic) and not isinstance(stop, np.generic)
    (num,) = as_shape(operator.index(num))
    natural = promotion.floating(promotion.result_dtype(start, stop))
    target = native(dtype or natural)
    single = target == mx.float32 and {end.dtype for end in (start, stop) if isinstance(end, mx.array)} == {target}

    def between(ends: Iterable[Operand], dtype: mx.Dtype) -> mx.array:
        first, last = on_cpu(common, *ends, dtype=mx.float32 if single else mx.float64)
        return ranges.linspace(first, last, num, bool(endpoint), dtype)

    if natural not in dtypes.COMPLEX:
        return between((start, stop), target)
    ends = start, stop
    real, imag = (between([on_cpu(getattr, end, name) for end in ends], mx.float32) for name in ("real", "imag"))
    return cast(join(real, imag), target)


def _filled(shape: Any, value: Any, dtype: DType | None) -> mx.array:
    shape, fill = as_shape(shape), as_array(value, dtype)
    check_size(shape, fill.dtype)
    if isinstance(value, (int, float, complex)):
        return mx.full(shape, fill)
    # In MLX 0.32.5 the gradient of `full` is wrong by a factor of the fill value.
    return mx.contiguous(mx.broadcast_to(fill, shape))


@public
def full(
    shape: int | tuple[int, ...],
    fill_value: Unconverted,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
) -> mx.array:
    """An array filled with a scalar, or with an array that broadcasts to `shape`."""
    return _filled(shape, fill_value, dtype)


@public
def full_like(
    x: ArrayLike,
    /,
    fill_value: Unconverted,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
) -> mx.array:
    """`full` with the shape and, by default, the dtype of `x`."""
    return _filled(x.shape, fill_value, dtype or x.dtype)


@public
def zeros(
    shape: int | tuple[int, ...], *, dtype: DTypeLike | None = None, device: DeviceLike | None = None
) -> mx.array:
    """An array of zeros."""
    return _filled(shape, 0, dtype or dtypes.default_float())


@public
def zeros_like(x: ArrayLike, /, *, dtype: DTypeLike | None = None, device: DeviceLike | None = None) -> mx.array:
    """Zeros with the shape and, by default, the dtype of `x`."""
    return _filled(x.shape, 0, dtype or x.dtype)


@public
def ones(shape: int | tuple[int, ...], *, dtype: DTypeLike | None = None, device: DeviceLike | None = None) -> mx.array:
    """An array of ones."""
    return _filled(shape, 1, dtype or dtypes.default_float())


@public
def ones_like(x: ArrayLike, /, *, dtype: DTypeLike | None = None, device: DeviceLike | None = None) -> mx.array:
    """Ones with the shape and, by default, the dtype of `x`."""
    return _filled(x.shape, 1, dtype or x.dtype)


@public
@complex128_by(np.zeros)
def empty(
    shape: int | tuple[int, ...], *, dtype: DTypeLike | None = None, device: DeviceLike | None = None
) -> mx.array:
    """The same as `zeros`: MLX has no uninitialised memory."""
    return _filled(shape, 0, dtype or dtypes.default_float())


@public
@complex128_by(np.zeros_like)
def empty_like(x: ArrayLike, /, *, dtype: DTypeLike | None = None, device: DeviceLike | None = None) -> mx.array:
    """The same as `zeros_like`."""
    return _filled(x.shape, 0, dtype or x.dtype)


@public
def eye(
    n_rows: int,
    n_cols: int | None = None,
    /,
    *,
    k: int = 0,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
) -> mx.array:
    """A matrix with ones on diagonal `k` and zeros elsewhere."""
    rows, columns = shape = as_shape((n_rows, n_rows if n_cols is None else n_cols))
    k = operator.index(k)
    return diagonal.embed(_filled(diagonal.length(rows, columns, k), 1, dtype or dtypes.default_float()), shape, k)


@public
def meshgrid(*arrays: ArrayLike, indexing: Literal["xy", "ij"] = "xy") -> tuple[mx.array, ...]:
    """Coordinate grids, each with the dtype of its vector. They are not views."""
    if indexing not in ("xy", "ij"):
        raise ValueError(f'indexing must be "xy" or "ij", not {indexing!r}')
    axes = list(range(len(arrays)))
    if indexing == "xy":
        axes[:2] = reversed(axes[:2])
    shape = as_shape([arrays[axis].size for axis in axes])
    return tuple(
        mx.broadcast_to(mx.reshape(x, (x.size, *[1] * (len(shape) - 1 - axis))), shape)
        for x, axis in zip(arrays, axes, strict=True)
    )


@public
def tril(x: ArrayLike, /, *, k: int = 0) -> mx.array:
    """`x` with zeros above diagonal `k` of its last two axes."""
    return triangle(x, operator.index(k), upper=False)


@public
def triu(x: ArrayLike, /, *, k: int = 0) -> mx.array:
    """`x` with zeros below diagonal `k` of its last two axes."""
    return triangle(x, operator.index(k), upper=True)
