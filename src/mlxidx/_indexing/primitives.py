"""Gather, assign and add by index arrays. They are linear, and each one's derivative is made of the others.

`values` have the dtype of `x`, and are 0-d or of the selection's shape.
"""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Final, TypeAlias

import mlx.core as mx
import numpy as np

from mlxidx._autodiff.rules import Arrays, Jvp, Vjp, with_rules
from mlxidx._base import dtypes
from mlxidx._base.convert import from_numpy, widened
from mlxidx._base.device import check_size
from mlxidx._indexing import bounds
from mlxidx._indexing.backends import mlx_ops, numpy_cpu, small
from mlxidx._indexing.rows import per_row
from mlxidx._indexing.spec import IndexSpec, check_bounds, kernel_dims, run_checked
from mlxidx._kernels import gather_scatter, launch, scatter_reduce
from mlxidx._mlx.streams import backend

Update: TypeAlias = Callable[[mx.array, Arrays, mx.array, IndexSpec], mx.array]

# A kernel writes a new array. MLX's scatter updates in place, which wins if x is this much larger.
_SPARSE: Final = 16
# Summing into a table takes two more passes over x than MLX's scatter does, so x may be only this much larger.
_DENSE: Final = 2
# From about here a pass over x costs more than the sort that orders a GPU's writes.
_LARGE_BYTES: Final = 2**22


@lru_cache
def _default_fills(dtype: mx.Dtype) -> mx.array:
    return from_numpy(np.full(16, bounds.default_fill(dtype), dtypes.TO_NUMPY[dtype]), dtype)


def _in_front(x: mx.array, axis: int | None, size: int) -> mx.array:
    return mx.broadcast_to(x, (size, *x.shape)) if axis is None else mx.moveaxis(x, axis, 0)


def _batched(
    spec: IndexSpec, axes: Sequence[int | None], x: mx.array, other: mx.array, *indices: mx.array
) -> tuple[list[mx.array], IndexSpec, int]:
    """One access that serves a whole batch: its arguments, its spec and the batch axis of its arrays."""
    arrays = x, other, *indices
    size = next(a.shape[axis] for a, axis in zip(arrays, axes, strict=True) if axis is not None)
    x, other, *lifted = (_in_front(a, axis, size) for a, axis in zip(arrays, axes, strict=True))
    if spec.along:
        return [x, other, *lifted], spec._replace(axis=spec.axis + 1), 0
    if all(axis is None for axis in axes[2:]):
        return [x, other, *indices], spec._replace(axis=spec.axis + 1), 0
    member = per_row(mx.arange(size), lifted[0].ndim)
    return (
        [mx.moveaxis(x, 0, spec.axis), other, mx.broadcast_to(member, lifted[0].shape), *lifted],
        spec,
        spec.axis,
    )


def update_rules(
    update: Update, forward: Callable[..., Arrays], spec: IndexSpec, vjp: Vjp, jvp: Jvp
) -> Callable[..., Arrays]:
    """Give `forward(x, values, *indices)`, which computes `update`, these derivatives and the vmap rule."""

    def vmap(axes: Sequence[int | None], *primals: mx.array) -> tuple[mx.array, int]:
        (x, values, *indices), whole, axis = _batched(spec.unchecked, axes, *primals)
        shape = list(whole.selected_shape(x, indices))
        shape.insert(0, shape.pop(axis))
        values = per_row(values, len(shape))
        return update(x, indices, mx.moveaxis(mx.broadcast_to(values, shape), 0, axis), whole), axis

    return with_rules(forward, vjp, jvp, vmap, has_flag=spec.mode == "raise")


def _zero(x: mx.array) -> mx.array:
    return mx.zeros((), x.dtype)


def _like_values(gradient: mx.array, values: mx.array) -> mx.array:
    return gradient if values.ndim else mx.sum(gradient)


@lru_cache(maxsize=256)
def _gather_function(spec: IndexSpec, by_kernel: bool) -> Callable[..., Arrays]:
    again = spec.unchecked

    def forward(x: mx.array, fills: mx.array, *indices: mx.array) -> Arrays:
        if by_kernel:
            return gather_scatter.gather(x, kernel_dims(x, indices, spec), fills, spec.selected_shape(x, indices))
        picked = numpy_cpu.gather(x, indices, spec)
        return [mlx_ops.gather(x, indices, spec, fills) if picked is None else picked]

    def vjp(cotangent: mx.array, x: mx.array, _: mx.array, *indices: mx.array) -> Arrays:
        return [scatter_add(mx.zeros_like(x), indices, cotangent, again._replace(onto_zeros=True))]

    def jvp(tangents: Arrays, x: mx.array, _: mx.array, *indices: mx.array) -> mx.array:
        return gather(tangents[0], indices, again, _zero(x))

    def vmap(axes: Sequence[int | None], x: mx.array, fills: mx.array, *indices: mx.array) -> tuple[mx.array, int]:
        if axes[1] is not None:
            raise ValueError("vmap cannot map over fill_value; choose the fill values afterwards with where")
        (batch, _, *every), whole, axis = _batched(again, axes, x, fills, *indices)
        if axes[0] is None and not spec.along:  # All members read the same array.
            return gather(x, every[1:], again, fills[0]), axis
        return gather(batch, every, whole, fills[0]), axis

    return with_rules(forward, vjp, jvp, vmap, has_flag=spec.mode == "raise")


def gather(x: mx.array, indices: Arrays, spec: IndexSpec, fill: mx.array | None = None) -> mx.array:
    """The selection. `fill`, 0-d and of the dtype of `x`, is what a bad index reads in mode "fill"."""
    is_plain = spec.axis == 0 and spec.mode == "raise" and len(indices) == 1 and not spec.along
    if is_plain and (picked := small.take(x, indices[0])) is not None:
        return picked
    shape = spec.selected_shape(x, indices)
    check_size(shape, x.dtype)
    fills = _default_fills(x.dtype) if fill is None else mx.broadcast_to(mx.stop_gradient(fill), (16,))
    if 0 in shape or x.size == 0:
        check_bounds(x, indices, spec)
        return mx.full(shape, fills[0], x.dtype)
    # A kernel's launch copies a strided x whole, and for single items MLX's gather is as fast.
    is_rare = x.nbytes >= 16 * _LARGE_BYTES and len(indices) == x.ndim == 1 and indices[0].size * 4 < x.size
    return run_checked(_gather_function, launch.enabled() and not is_rare, x, fills, indices, spec)


def run_update(
    function: Callable[[IndexSpec, bool], Callable[..., Arrays]],
    by_kernel: bool,
    x: mx.array,
    indices: Arrays,
    values: mx.array,
    spec: IndexSpec,
) -> mx.array:
    """Check the indices, and call `function(site, by_kernel)` unless there is nothing to update."""
    if x.size == 0 or indices[0].size == 0:
        check_bounds(x, indices, spec)
        return x
    return run_checked(function, by_kernel, x, values, indices, spec)


@lru_cache(maxsize=256)
def _set_function(spec: IndexSpec, by_kernel: bool) -> Callable[..., Arrays]:
    again = spec.unchecked

    def forward(x: mx.array, values: mx.array, *indices: mx.array) -> Arrays:
        if by_kernel:
            return gather_scatter.scatter_set(x, kernel_dims(x, indices, spec), values)
        result = None if _is_sparse(x, indices, spec) else numpy_cpu.scatter_set(x, indices, values, spec)
        return [mlx_ops.scatter_set(x, indices, values, spec) if result is None else result]

    def vjp(cotangent: mx.array, x: mx.array, values: mx.array, *indices: mx.array) -> Arrays:
        reached = gather(cotangent, indices, again, _zero(x))
        if not spec.distinct:
            reached = mx.where(_wins(x, indices, again), reached, _zero(x))
        return [scatter_set(cotangent, indices, _zero(x), again), _like_values(reached, values)]

    def jvp(tangents: Arrays, _x: mx.array, _values: mx.array, *indices: mx.array) -> mx.array:
        return scatter_set(tangents[0], indices, tangents[1], again)

    return update_rules(scatter_set, forward, spec, vjp, jvp)


def _wins(x: mx.array, indices: Arrays, spec: IndexSpec) -> mx.array:
    """Whether each entry is the last for its place, shaped to broadcast against the selection."""
    indexed = range(x.ndim) if spec.along else range(spec.axis, spec.axis + len(indices))
    places = mx.zeros([extent if axis in indexed else 1 for axis, extent in enumerate(x.shape)], mx.int32)
    entries = mx.reshape(mx.arange(indices[0].size), spec.selected_shape(places, indices))
    return gather(scatter_set(places, indices, entries, spec), indices, spec) == entries


def _is_sparse(x: mx.array, indices: Arrays, spec: IndexSpec) -> bool:
    return math.prod(spec.selected_shape(x, indices)) <= max(small.SMALL, x.size // _SPARSE)


def scatter_set(x: mx.array, indices: Arrays, values: mx.array, spec: IndexSpec) -> mx.array:
    """`x` with `values` in the selection. Of repeated indices the last wins, and only it has a gradient."""
    in_place = x.nbytes >= _LARGE_BYTES and indices[0].size <= bounds.FEW and _is_sparse(x, indices, spec)
    return run_update(_set_function, launch.enabled() and not in_place, x, indices, values, spec)


@lru_cache(maxsize=256)
def _add_function(spec: IndexSpec, by_kernel: bool) -> Callable[..., Arrays]:
    again = spec.unchecked

    def forward(x: mx.array, values: mx.array, *indices: mx.array) -> Arrays:
        if by_kernel:
            totals, *out_of_bounds = scatter_reduce.accumulate(kernel_dims(x, indices, spec), values, x.shape)
        elif _mlx_can_add(x) and (backend() != "cpu" or _is_sparse(x, indices, spec)):
            return [mlx_ops.scatter_reduce(x, indices, values, spec, "add")]
        else:
            totals, out_of_bounds = mlx_ops.totals(x, indices, widened(values), spec), []
        return [
            mlx_ops.totals_as(totals, x.dtype) if spec.onto_zeros else mlx_ops.add_totals(x, totals),
            *out_of_bounds,
        ]

    def vjp(cotangent: mx.array, x: mx.array, values: mx.array, *indices: mx.array) -> Arrays:
        return [cotangent, _like_values(gather(cotangent, indices, again, _zero(x)), values)]

    def jvp(tangents: Arrays, _x: mx.array, _values: mx.array, *indices: mx.array) -> mx.array:
        return scatter_add(tangents[0], indices, tangents[1], again)

    return update_rules(scatter_add, forward, spec, vjp, jvp)


def _is_half(x: mx.array) -> bool:
    return x.itemsize == 2 and x.dtype in dtypes.REAL_FLOATING


def _mlx_can_add(x: mx.array) -> bool:
    return not _is_half(x) and (x.itemsize <= 4 or x.dtype == mx.complex64 or backend() == "cpu")


def scatter_add(x: mx.array, indices: Arrays, values: mx.array, spec: IndexSpec) -> mx.array:
    """`x` with each value added at its index. 16-bit floats are summed in float32 and rounded once."""
    is_rare = x.nbytes >= _LARGE_BYTES and math.prod(spec.selected_shape(x, indices)) * _DENSE < x.size
    by_mlx = x.dtype == mx.complex64 or (is_rare and _mlx_can_add(x) and not spec.onto_zeros)
    return run_update(_add_function, launch.enabled() and not by_mlx, x, indices, values, spec)


def histogram(bins: mx.array, size: int) -> mx.array:
    """How often each number in [0, size) occurs in `bins`, which hold no other and can be read, as uint32."""
    if launch.enabled() and scatter_reduce.fits_histogram(bins, size):
        return scatter_reduce.histogram(mx.stop_gradient(bins), size)
    return scatter_add(
        mx.zeros((size,), mx.uint32), [bins], mx.array(1, mx.uint32), IndexSpec(0, "trusted", onto_zeros=True)
    )
