"""Discrete Fourier transforms in single precision, one axis at a time."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Final, Literal, TypeAlias

import mlx.core as mx

from mlxidx._autodiff.rules import Function
from mlxidx._base.convert import cast, scalar
from mlxidx._base.device import check_size
from mlxidx._indexing.rows import per_row
from mlxidx._mlx.gaps import fft_stream
from mlxidx._mlx.streams import backend
from mlxidx._ops.reductions.moments import require_single_precision
from mlxidx._ops.reductions.summation import part

Norm: TypeAlias = Literal["backward", "ortho", "forward"]
Kind: TypeAlias = Literal["fft", "ifft", "rfft", "irfft"]
# An axis, counted from the front, and the number of points of the signal along it.
Step: TypeAlias = tuple[int, int]

# The norm that gives the inverse transform the scale that the key gives the forward one.
OPPOSITE: Final[dict[Norm, Norm]] = {"backward": "forward", "ortho": "ortho", "forward": "backward"}


def _real_at_the_ends(spectrum: mx.array, axis: int, points: int) -> mx.array:
    """Drop the imaginary parts that no real signal has. The CPU ignores them, but cuFFT does not promise to."""
    places = per_row(mx.arange(spectrum.shape[axis]), spectrum.ndim - axis)
    at_end = (places == 0) | (places == scalar(0 if points % 2 else points // 2, places.dtype))
    return mx.where(at_end, cast(mx.real(spectrum), mx.complex64), spectrum)


def _with_own_tangent(linear: Function) -> Function:
    """In MLX 0.32.5 the forward derivative of `irfft` has an even length, whatever the result's."""
    function: Any = mx.custom_function(linear)
    function.jvp(lambda _, tangent: linear(tangent))
    return function


def _along(kind: Kind, x: mx.array, axis: int, points: int, norm: Norm) -> mx.array:
    if points < 1:
        raise ValueError(f"a transform needs at least 1 point, but axis {axis} would have {points}")
    dtype = mx.float32 if kind == "irfft" else mx.complex64
    shape = (*x.shape[:axis], points // 2 + 1 if kind == "rfft" else points, *x.shape[axis + 1 :])
    check_size(shape, dtype)
    # GPUs have no plan for an empty batch or for a single point.
    if x.size == 0:
        return mx.zeros(shape, dtype)
    if points == 1:
        first = part(x, axis, 0, 1)
        return cast(mx.real(first) if kind == "irfft" else first, dtype)
    if kind == "irfft" and backend() != "cpu":
        x = _real_at_the_ends(x, axis, points)
    run = partial(getattr(mx.fft, kind), n=points, axis=axis, norm=norm, stream=fft_stream(points))
    return _with_own_tangent(run)(x) if kind == "irfft" and points % 2 else run(x)


def transform(kind: Kind, x: mx.array, steps: Sequence[Step], norm: Norm) -> mx.array:
    """The transform over `steps`. Of a real transform only the last step is real."""
    if norm not in OPPOSITE:
        raise ValueError(f"norm must be 'backward', 'ortho' or 'forward', not {norm!r}")
    if kind == "rfft" and x.dtype == mx.complex64:
        raise TypeError("a transform of real input cannot take complex64; use the complex transform")
    if not steps and kind in ("rfft", "irfft"):
        raise ValueError("a real transform needs at least one axis, but none is given")
    require_single_precision(x)
    x = cast(x, mx.float32 if kind == "rfft" else mx.complex64)
    if kind == "rfft":
        return transform("fft", _along(kind, x, *steps[-1], norm), steps[:-1], norm)
    if kind == "irfft":
        return _along(kind, transform("ifft", x, steps[:-1], norm), *steps[-1], norm)
    for step in reversed(steps):
        x = _along(kind, x, *step, norm)
    return x
