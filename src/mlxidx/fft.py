"""The standard's Fourier transform extension.

Results keep the input's precision. MLX transforms in single precision only, so NumPy computes the
transforms of float64 and complex128. 16-bit floats count as float32, and integers as the default float dtype.
"""

import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import mlx.core as mx
import numpy as np

from mlxidx._api.missing import explain_missing
from mlxidx._array.array import Array
from mlxidx._base import dtypes
from mlxidx._base.axes import as_shape, integers, single_axis
from mlxidx._base.convert import cast, scalar
from mlxidx._base.dtypes import DType
from mlxidx._boundary.markers import ArrayLike, DeviceLike, DTypeLike
from mlxidx._boundary.public import complex128_by, public
from mlxidx._ops.fourier import OPPOSITE, Kind, Norm, Step, transform

__all__ = [
    "fft", "fft2", "fftfreq", "fftn", "fftshift", "hfft", "ifft", "ifft2", "ifftn", "ifftshift", "ihfft", "irfft",
    "irfft2", "irfftn", "rfft", "rfft2", "rfftfreq", "rfftn",
]  # fmt: skip

if not TYPE_CHECKING:  # A checker would accept any name.
    __getattr__ = explain_missing(__name__)

_Axes: TypeAlias = Sequence[int] | None


def __dir__() -> list[str]:
    return __all__


def _step(kind: Kind, x: mx.array, n: int | None, axis: int) -> Step:
    axis = single_axis(axis, x.ndim)
    if n is not None:
        return axis, operator.index(n)
    return axis, 2 * (x.shape[axis] - 1) if kind == "irfft" else x.shape[axis]


def _one(kind: Kind, x: mx.array, n: int | None, axis: int, norm: Norm) -> mx.array:
    return transform(kind, x, [_step(kind, x, n, axis)], norm or "backward")


def _many(kind: Kind, x: mx.array, s: Sequence[int] | None, axes: Sequence[int] | None, norm: Norm) -> mx.array:
    axes = range(-(x.ndim if s is None else len(s)), 0) if axes is None else integers(axes)
    if s is None:
        steps = [_step(kind if place == len(axes) - 1 else "fft", x, None, axis) for place, axis in enumerate(axes)]
    elif len(s) == len(axes):
        steps = [_step("fft", x, None if n == -1 else n, axis) for n, axis in zip(s, axes, strict=True)]
    else:
        raise ValueError(f"s has {len(s)} entries, but axes has {len(axes)}")
    return transform(kind, x, steps, norm or "backward")


@public
@complex128_by(np.fft.fft)
def fft(x: ArrayLike, /, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> mx.array:
    """The discrete Fourier transform of `x`, cut or padded with zeros to `n` points."""
    return _one("fft", x, n, axis, norm)


@public
@complex128_by(np.fft.ifft)
def ifft(x: ArrayLike, /, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> mx.array:
    """The inverse of `fft`."""
    return _one("ifft", x, n, axis, norm)


@public
@complex128_by(np.fft.rfft)
def rfft(x: ArrayLike, /, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> mx.array:
    """The `n // 2 + 1` terms of nonnegative frequency in the transform of real `x`."""
    return _one("rfft", x, n, axis, norm)


@public
@complex128_by(np.fft.irfft)
def irfft(x: ArrayLike, /, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> mx.array:
    """The inverse of `rfft`: a real signal of `n` points, by default an even number."""
    return _one("irfft", x, n, axis, norm)


@public
@complex128_by(np.fft.hfft)
def hfft(x: ArrayLike, /, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> mx.array:
    """The real transform, of `n` points, of a Hermitian signal whose first half is `x`."""
    return _one("irfft", mx.conj(x), n, axis, OPPOSITE.get(norm or "backward", norm))


@public
@complex128_by(np.fft.ihfft)
def ihfft(x: ArrayLike, /, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> mx.array:
    """The inverse of `hfft`."""
    return mx.conj(_one("rfft", x, n, axis, OPPOSITE.get(norm or "backward", norm)))


@public
@complex128_by(np.fft.fftn)
def fftn(
    x: ArrayLike, /, s: Sequence[int] | None = None, axes: Sequence[int] | None = None, norm: Norm = "backward"
) -> mx.array:
    """`fft` along each of `axes`, with the lengths `s`, where -1 keeps a length."""
    return _many("fft", x, s, axes, norm)


@public
@complex128_by(np.fft.ifftn)
def ifftn(
    x: ArrayLike, /, s: Sequence[int] | None = None, axes: Sequence[int] | None = None, norm: Norm = "backward"
) -> mx.array:
    """The inverse of `fftn`."""
    return _many("ifft", x, s, axes, norm)


@public
@complex128_by(np.fft.rfftn)
def rfftn(
    x: ArrayLike, /, s: Sequence[int] | None = None, axes: Sequence[int] | None = None, norm: Norm = "backward"
) -> mx.array:
    """`rfft` along the last of `axes`, then `fft` along the others."""
    return _many("rfft", x, s, axes, norm)


@public
@complex128_by(np.fft.irfftn)
def irfftn(
    x: ArrayLike, /, s: Sequence[int] | None = None, axes: Sequence[int] | None = None, norm: Norm = "backward"
) -> mx.array:
    """The inverse of `rfftn`. `s` holds the lengths of the result."""
    return _many("irfft", x, s, axes, norm)


def fft2(a: Any, s: _Axes = None, axes: _Axes = (-2, -1), norm: Norm = "backward") -> Array:
    """`fftn`, by default over the last two axes."""
    return fftn(a, s=s, axes=axes, norm=norm)


def ifft2(a: Any, s: _Axes = None, axes: _Axes = (-2, -1), norm: Norm = "backward") -> Array:
    """`ifftn`, by default over the last two axes."""
    return ifftn(a, s=s, axes=axes, norm=norm)


def rfft2(a: Any, s: _Axes = None, axes: _Axes = (-2, -1), norm: Norm = "backward") -> Array:
    """`rfftn`, by default over the last two axes."""
    return rfftn(a, s=s, axes=axes, norm=norm)


def irfft2(a: Any, s: _Axes = None, axes: _Axes = (-2, -1), norm: Norm = "backward") -> Array:
    """`irfftn`, by default over the last two axes."""
    return irfftn(a, s=s, axes=axes, norm=norm)


def _count_to(stop: int) -> mx.array:
    return mx.arange(as_shape(stop)[0])


def _frequencies(cycles: mx.array, n: int, d: float, dtype: DType | None) -> mx.array:
    target = dtype or dtypes.default_float()
    if target not in dtypes.REAL_FLOATING:
        raise TypeError(f"frequencies need a real floating dtype, not {dtypes.name_of(target)}")
    if n < 1 or d == 0:
        raise ValueError(f"frequencies need at least 1 point and a nonzero spacing, not n={n} and d={d}")
    wide = mx.float64 if target == mx.float64 else mx.float32
    return cast(cast(cycles, wide) * scalar(1 / (n * float(d)), wide), target)


@public
def fftfreq(n: int, /, d: float = 1.0, *, dtype: DTypeLike | None = None, device: DeviceLike | None = None) -> mx.array:
    """The frequency of each term of `fft`, for `n` samples that are `d` apart."""
    places = _count_to(n)
    last, size = (scalar(value, places.dtype) for value in ((places.size - 1) // 2, places.size))
    return _frequencies(mx.where(places > last, places - size, places), n, d, dtype)


@public
def rfftfreq(
    n: int, /, d: float = 1.0, *, dtype: DTypeLike | None = None, device: DeviceLike | None = None
) -> mx.array:
    """The frequency of each term of `rfft`, for `n` samples that are `d` apart."""
    return _frequencies(_count_to(n // 2 + 1), n, d, dtype)


def _shifted(x: mx.array, axes: int | Sequence[int] | None, direction: int) -> mx.array:
    for axis in range(x.ndim) if axes is None else [single_axis(axis, x.ndim) for axis in integers(axes)]:
        if x.size:
            x = mx.roll(x, direction * (x.shape[axis] // 2), axis)
    return x


@public
@complex128_by(np.fft.fftshift)
def fftshift(x: ArrayLike, /, axes: int | Sequence[int] | None = None) -> mx.array:
    """Roll each of `axes` so that the term of frequency zero is in the middle."""
    return _shifted(x, axes, 1)


@public
@complex128_by(np.fft.ifftshift)
def ifftshift(x: ArrayLike, /, axes: int | Sequence[int] | None = None) -> mx.array:
    """The inverse of `fftshift`."""
    return _shifted(x, axes, -1)
