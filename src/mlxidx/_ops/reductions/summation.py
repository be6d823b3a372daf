"""Sums and products, with the accuracy and the dtypes of NumPy's."""

import math
from typing import Final

import mlx.core as mx

from mlxidx._autodiff.rules import with_rules_of
from mlxidx._base import dtypes
from mlxidx._base.convert import INTEGER_RANGE, cast, widened
from mlxidx._base.dtypes import DType
from mlxidx._indexing.scan import running_sum
from mlxidx._mlx.dtype_patch import code
from mlxidx._mlx.memory import contiguous
from mlxidx._mlx.objects import mlx_get
from mlxidx._mlx.shapeless import is_shapeless, reduced, spread
from mlxidx._mlx.streams import backend
from mlxidx._mlx.tape import step
from mlxidx._mlx.tracing import may_be_traced
from mlxidx._ops.elementwise.complex64 import join

Axes = tuple[int, ...]

# On the CPU, MLX 0.32.5 adds terms one by one, so a float32 sum of ones stops at 2**24. NumPy's
# pairwise sum has runs of this length.
_CPU_RUN: Final = 16
_CPU_ROW: Final = 16
# A GPU shares an axis among the threads of one group, each of which adds its part one by one.
_GPU_RUN: Final = 2**14
# The largest array, in bytes, that is laid out afresh for a sum. A broadcast one may be far larger than its memory.
_COPY_LIMIT: Final = 2**28

_INEXACT: Final = dtypes.codes(dtypes.INEXACT)


def total_dtype(dtype: mx.Dtype, requested: DType | None) -> mx.Dtype:
    """The dtype of a sum or product: integers and bools widen to 64 bits unless one is requested."""
    if requested is not None:
        return dtypes.native(requested)
    return dtype if code(dtype) in _INEXACT else mx.uint64 if dtype in dtypes.UNSIGNED else mx.int64


def count(x: mx.array, axes: Axes) -> int:
    """The number of elements behind each result of a reduction."""
    return x.size if len(axes) == x.ndim else math.prod(map(x.shape.__getitem__, axes))


def count_at_replay(x: mx.array, axes: Axes, keepdims: bool) -> mx.array:
    """`count` for each result of a reduction, as int64, for a shapeless replay."""
    return reduced(mx.sum, spread(mx.array(1, mx.int64), x), axes, keepdims, 0)


def constant(x: mx.array, axes: Axes, keepdims: bool, value: int, dtype: mx.Dtype) -> mx.array:
    """A reduction's result that is `value` everywhere. It serves empty input, for which GPUs lack some kernels."""
    if x.size and is_shapeless():
        return mx.full_like(reduced(mx.any, spread(mx.array(True), x), axes, keepdims), value, dtype)
    shape = [1 if axis in axes else extent for axis, extent in enumerate(x.shape) if keepdims or axis not in axes]
    return mx.full(shape, value, dtype)


def part(x: mx.array, axis: int, start: int | None, stop: int | None) -> mx.array:
    """A slice of one axis."""
    return step(mlx_get, x, (*[slice(None)] * axis, slice(start, stop)))


def _sum_in_runs(x: mx.array, axis: int, on_gpu: bool) -> mx.array:
    """The sum of one axis, which is kept, as a tree of short sums."""
    run = _GPU_RUN if on_gpu else _CPU_RUN
    length = x.shape[axis]
    if length < 2 * run:
        return step(mx.sum, x, axis, True)
    # The CPU is fast only when it adds rows of some width to each other; a GPU, on neighbouring terms.
    width = math.prod(x.shape[axis + 1 :])
    neighbours = on_gpu or width >= _CPU_ROW
    while not neighbours and length // run * width < _CPU_ROW:
        run //= 2
    runs, left_over = divmod(length, run)
    whole = part(x, axis, 0, runs * run) if left_over else x
    split, terms = ((runs, run), axis + 1) if neighbours else ((run, runs), axis)
    result = _sum_in_runs(step(mx.sum, step(mx.unflatten, whole, axis, split), terms), axis, on_gpu)
    return step(mx.add, result, step(mx.sum, part(x, axis, runs * run, length), axis, True)) if left_over else result


def _float_sum_any_size(x: mx.array, axes: Axes, keepdims: bool) -> mx.array:
    """The runs would depend on the size, so on the CPU more digits take their place."""
    if backend() != "cpu":
        return mx.sum(x, axes, keepdims)
    if x.dtype == mx.complex64:
        return join(*(_float_sum_any_size(half, axes, keepdims) for half in (x.real, x.imag)))
    return cast(reduced(mx.sum, cast(x, mx.float64), axes, keepdims, 0), x.dtype)


def _float_sum(x: mx.array, axes: Axes, keepdims: bool) -> mx.array:
    if is_shapeless():
        return _float_sum_any_size(x, axes, keepdims)
    terms = count(x, axes)
    if terms < 4 * _CPU_RUN:
        return step(mx.sum, x, axes, keepdims)
    on_gpu = backend() != "cpu"
    # A GPU spreads a sum of everything over all its groups, which leaves each thread few terms.
    if on_gpu and (terms < 2 * _GPU_RUN or terms == x.size):
        return step(mx.sum, x, axes, keepdims)
    if not on_gpu and x.nbytes <= _COPY_LIMIT:
        # MLX 0.32.5 takes 20 times as long over the runs of a transposed array, and SciPy sums little else.
        x = step(contiguous, x)
    for axis in sorted(axes, key=x.shape.__getitem__, reverse=True):
        x = _sum_in_runs(x, axis, on_gpu)
    return x if keepdims else step(mx.squeeze, x, axes)


def _fits_32_bits(dtype: mx.Dtype, terms: int) -> bool:
    """Whether MLX's own sum, which has 32 bits for narrower dtypes, cannot overflow."""
    return dtype not in dtypes.INEXACT and terms * (1 if dtype == mx.bool_ else INTEGER_RANGE[dtype].stop) < 2**31


def total(x: mx.array, axes: Axes, keepdims: bool, dtype: mx.Dtype) -> mx.array:
    """The sum of `x` converted to `dtype`. Integers wrap around."""
    if x.size == 0:
        return constant(x, axes, keepdims, 0, dtype)
    if code(dtype) in _INEXACT:
        return cast(_float_sum(widened(cast(x, dtype)), axes, keepdims), dtype)
    if is_shapeless():
        return cast(reduced(mx.sum, cast(x, dtype), axes, keepdims, 0), dtype)
    if dtype == mx.bool_ or not _fits_32_bits(x.dtype, count(x, axes)):
        x = cast(x, dtype)
    return cast(step(mx.sum, x, axes, keepdims), dtype)


def product(x: mx.array, axes: Axes, keepdims: bool, dtype: mx.Dtype) -> mx.array:
    """The product of `x` converted to `dtype`. Integers wrap around."""
    if x.size == 0:
        return constant(x, axes, keepdims, 1, dtype)
    return cast(reduced(mx.prod, widened(cast(x, dtype)), axes, keepdims, 1), dtype)


def running_total(x: mx.array, axis: int, dtype: mx.Dtype) -> mx.array:
    """The inclusive sums along `axis` of `x` converted to `dtype`."""
    if x.size == 0:
        return cast(x, dtype)
    if is_shapeless():
        return cast(mx.cumsum(widened(cast(x, dtype)), axis), dtype)
    if dtype in dtypes.INTEGRAL:
        return running_sum(x, axis, dtype)
    x = widened(cast(x, dtype))
    return cast(running_sum(x, axis, mx.int32 if dtype == mx.bool_ else x.dtype), dtype)


def _products_by_pairs(x: mx.array) -> mx.array:
    """Running products along the last axis, from those of neighbouring pairs. Nothing is divided, so 0 is no case."""
    length = x.shape[-1]
    if length < 2:
        return x
    padded = mx.concatenate([x, mx.ones_like(x[..., :1])], -1) if length % 2 else x
    first, second = mx.split(mx.unflatten(padded, -1, (-1, 2)), 2, -1)
    ends = _products_by_pairs(mx.squeeze(first * second, -1))[..., None]
    starts = mx.concatenate([first[..., :1, :], ends[..., :-1, :] * first[..., 1:, :]], -2)
    return mx.flatten(mx.concatenate([starts, ends], -1), -2)[..., :length]


# In MLX 0.32.5 `cumprod` has no forward derivative, and a wrong gradient for complex numbers.
_running_product: Final = with_rules_of(_products_by_pairs, lambda x: mx.cumprod(x, -1), reused=False)


def running_product(x: mx.array, axis: int, dtype: mx.Dtype) -> mx.array:
    """The inclusive products along `axis` of `x` converted to `dtype`."""
    x = cast(x, dtype)
    if x.size == 0:
        return x
    if code(dtype) in _INEXACT and may_be_traced(x):
        return cast(mx.swapaxes(_running_product(mx.swapaxes(widened(x), axis, -1)), axis, -1), dtype)
    return cast(mx.cumprod(widened(x), axis), dtype)


def truth(x: mx.array, axes: Axes, keepdims: bool, every: bool) -> mx.array:
    """Whether every element, or else any, is nonzero."""
    if x.size == 0:
        return constant(x, axes, keepdims, every, mx.bool_)
    if x.dtype == mx.complex64 or not axes:
        x = cast(x, mx.bool_)
    return reduced(mx.all if every else mx.any, x, axes, keepdims)
