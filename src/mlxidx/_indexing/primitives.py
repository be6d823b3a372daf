"""Gather, assign and add by index arrays. They are linear, and each one's derivative is made of the others.

An array may be plain or exactly an `Array`, and the result is a fresh handle. `values` have the dtype of `x`, and
broadcast to the selection. The indices are checked, and all else is planned once for each set of shapes and dtypes.
"""

import math
from collections.abc import Callable, Sequence
from functools import cache, lru_cache, partial
from typing import Any, Final, TypeAlias

import mlx.core as mx
import numpy as np

from mlxidx._autodiff.in_place import with_rules_in_place
from mlxidx._autodiff.rules import Arrays, Function, Jvp, Vjp, with_rules
from mlxidx._base import dtypes
from mlxidx._base.axes import Shape
from mlxidx._base.convert import from_numpy
from mlxidx._base.device import check_size
from mlxidx._indexing import bounds, dispatch, facts
from mlxidx._indexing.backends import kernels, mlx_ops, numpy_cpu
from mlxidx._indexing.facts import TABLE, Facts
from mlxidx._indexing.rows import Rows, per_row
from mlxidx._indexing.spec import Access, IndexSpec, are_distinct, checked, fitted
from mlxidx._kernels import float64, launch, scatter_reduce
from mlxidx._mlx.donation import release_for_update
from mlxidx._mlx.dtype_patch import code
from mlxidx._mlx.nesting import depth, is_only_reversing
from mlxidx._mlx.objects import mlx_copy
from mlxidx._mlx.shapeless import DETECTED
from mlxidx._mlx.streams import GPU, has_left_gpu
from mlxidx._mlx.traces import TRACES, is_within
from mlxidx._mlx.tracing import may_be_traced

Update: TypeAlias = Callable[[mx.array, Arrays, mx.array, IndexSpec], mx.array]
# Makes the call that serves an access: `call(x, other, *indices)`.
Planner: TypeAlias = Callable[[Access], Function]

_MOST_PLANS: Final = 2048
plans: Final[dict[tuple[Any, ...], Function]] = {}


def _place() -> str:
    """Where work runs in a process that has a GPU."""
    if TRACES and is_within("export"):
        return "without kernels"
    return "gpu" if mx.default_device().type is mx.gpu else "for float64" if has_left_gpu() else "cpu"


def recall(
    planner: Planner, x: mx.array, indices: Arrays, spec: IndexSpec, given: Shape = (), call: Function | None = None
) -> Function | None:
    """The call that has served such arrays before, if the facts of the indices show them to be in range.

    Only arrays of integers have facts, so `indices` may be any entries of a key. A `call` is noted for next time.
    """
    shape, axis = x.shape, spec.axis
    if len(indices) + axis > len(shape):
        return None
    key: tuple[Any, ...] = planner, spec, given, shape, code(x.dtype), GPU and _place()
    for index in indices:
        if (entry := TABLE.get(id(index))) is None or not 0 <= (known := entry.facts).low <= known.high < shape[axis]:
            return None
        key += index.shape, code(index.dtype), known.distinct
        axis += 1
    return plans.get(key) if call is None else plans.setdefault(key, call)


def planned(planner: Planner, x: mx.array, indices: Arrays, spec: IndexSpec, given: Shape = ()) -> Function:
    """Check the indices, and find the call for these shapes and dtypes. `given` is the shape of the values."""
    if (call := recall(planner, x, indices, spec, given)) is not None:
        return call
    settled = checked(x, indices, spec)  # Waits.
    # Only an assignment on a GPU needs help to keep the order of its entries.
    may_repeat = GPU and planner is plan_set and given and not (spec.distinct or spec.along)
    if may_repeat and settled.mode == "trusted" and are_distinct(indices):
        settled, may_repeat = IndexSpec(spec.axis, "trusted", distinct=True), False
    shapes = [(array.shape, code(array.dtype)) for array in (x, *indices)]
    key = planner, settled, given, GPU and _place(), *shapes
    if len(plans) >= _MOST_PLANS:
        plans.clear()
    if (call := plans.get(key)) is None:
        call = planner(access := Access(x, indices, settled, math.prod(given) == 1))
        call = plans[key] = call if given in ((), access.selected_shape) else partial(_fitting, call, access)
    if not may_repeat:  # Or the next such indices may be found distinct.
        recall(planner, x, indices, spec, given, call)
    return call


def _fitting(call: Function, access: Access, x: mx.array, values: mx.array, *indices: mx.array) -> mx.array:
    return call(x, fitted(mlx_copy(values), access.selected_shape), *indices)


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
    return [mx.moveaxis(x, 0, spec.axis), other, member, *lifted], spec, spec.axis


def _zero(x: mx.array) -> mx.array:
    return mx.zeros((), x.dtype)


def _like_values(gradient: mx.array, values: mx.array) -> mx.array:
    return gradient if values.ndim else mx.sum(gradient)


def _recalled(known: Facts | None, indices: Arrays) -> Arrays:
    """The indices that a rule was given, with the facts of the first, which MLX does not pass on."""
    return indices if known is None else [facts.attach(mlx_copy(indices[0]), known), *indices[1:]]


def _with_rules_for(access: Access, make: Callable[[Facts | None], Callable[..., Arrays]]) -> Function:
    """The call of `make(None)`. A sum that is large enough to use the facts of its index gets a function of its own."""
    shared, is_ordered = make(None), dispatch.is_ordered(access) and not access.is_broadcast

    def call(x: mx.array, other: mx.array, *indices: mx.array) -> mx.array:
        function = make(facts.of(indices[0])) if is_ordered else shared
        return function(x, other, *access.spread(indices))[0]

    return call


def _unless_mlx_derives(access: Access, ruled: Function, plain: Function, is_as_fast: Callable[[], bool]) -> Function:
    """`ruled`, or `plain` where no more than its gradient can be wanted. MLX has that right, and perhaps `is_as_fast`.

    Rules cost more than a small access does, and leave a node in a compiled graph.
    """
    is_exact = access.dtype not in dtypes.INEXACT
    pays = cache(lambda: is_exact or (not dispatch.drops_gradients(access) and is_as_fast()))

    def call(x: mx.array, other: mx.array, *indices: mx.array) -> mx.array:
        # A graph with rules cannot be exported.
        serves = is_only_reversing() and (pays() or is_within("export")) if depth() else is_within("compile")
        if DETECTED or not serves:
            return ruled(x, other, *indices)
        if is_exact:
            x, other = mx.stop_gradient(x), mx.stop_gradient(other)
        return plain(x, other, *map(mx.stop_gradient, indices))

    return call


def _gather_rules(access: Access, forward: Function, known: Facts | None) -> Callable[..., Arrays]:
    spec = access.spec
    onto_zeros = spec._replace(onto_zeros=True)

    def vjp(cotangent: mx.array, x: mx.array, _: mx.array, *indices: mx.array) -> Arrays:
        return [scatter_add(mx.broadcast_to(_zero(x), x.shape), _recalled(known, indices), cotangent, onto_zeros)]

    def jvp(tangents: Arrays, x: mx.array, _: mx.array, *indices: mx.array) -> mx.array:
        return gather(tangents[0], indices, spec, _zero(x))

    def filled_afterwards(x: mx.array, fills: mx.array, *indices: mx.array) -> mx.array:
        is_bad = gather(mx.broadcast_to(mx.array(False), x.shape), indices, spec, mx.array(True))
        return mx.where(is_bad, fills[0], gather(x, indices, spec))

    def vmap(axes: Sequence[int | None], x: mx.array, fills: mx.array, *indices: mx.array) -> tuple[mx.array, int]:
        if axes[1] is not None:
            return mx.vmap(filled_afterwards, tuple(axes))(x, fills, *indices), 0
        (batch, _, *every), whole, axis = _batched(spec, axes, x, fills, *indices)
        if axes[0] is None and not spec.along:  # All members read the same array.
            return gather(x, every[1:], spec, fills[0]), axis
        return gather(batch, every, whole, fills[0]), axis

    return with_rules(lambda *arrays: [forward(*arrays)], vjp, jvp, vmap, probes=False)


def _on_bits(planner: Planner, access: Access, is_update: bool) -> Function:
    """The same access to the bits of float64, on the GPU."""

    def call(x: mx.array, other: mx.array, *indices: mx.array) -> mx.array:
        return planned(planner, x, indices, access.spec, other.shape if is_update else ())(x, other, *indices)

    return partial(float64.moved, call)


def _gather_by(route: dispatch.GatherRoute, access: Access) -> Function:
    if route == "bits":
        return _on_bits(plan_gather, access, False)
    if route in ("kernel", "staged"):
        return kernels.gather(access, route == "staged")
    if route == "numpy":  # For a lazy array, MLX's route is the one that it has under a transform.
        return numpy_cpu.gather(access, _gather_by(dispatch.gather(access, True), access))
    return mlx_ops.take_along(access) if route == "along" else mlx_ops.take(access)


def plan_gather(access: Access) -> Function:
    """The planner of `gather`. Its call takes None for the default fill value."""
    check_size(access.selected_shape, access.dtype)
    default = _default_fills(access.dtype)
    if not (access.selected and access.size):
        return lambda _, fills, *__: mx.full(access.selected_shape, (default if fills is None else fills)[0])
    route, traced_route = dispatch.gather(access, False), dispatch.gather(access, True)
    eager = traced = _gather_by(route, access)
    if traced_route == "along" and not dispatch.drops_gradients(access):
        traced = eager if route == "along" else mlx_ops.take_along(access)
    else:
        forward = _gather_by(traced_route, access)
        traced = _with_rules_for(access, partial(_gather_rules, access, forward))
        if traced_route == "along":
            traced = _unless_mlx_derives(access, traced, forward, lambda: False)
    if route == "take" and dispatch.mlx_derives_gather(access):
        traced = _unless_mlx_derives(
            access, traced, eager, lambda: dispatch.scatter_add(access.onto_zeros()) == "scatter"
        )

    def call(x: mx.array, fills: mx.array | None, *indices: mx.array) -> mx.array:
        if fills is None:
            return (traced if may_be_traced(x, *indices) else eager)(x, default, *indices)
        return (traced if may_be_traced(x, fills, *indices) else eager)(x, fills, *indices)

    def of_integers(x: mx.array, fills: mx.array | None, *indices: mx.array) -> mx.array:
        # They have no derivative, so MLX's own rule for vmap is all that they need.
        if access.in_range and route == "along":
            picked = eager(mx.stop_gradient(x), default, *indices)
        elif access.in_range and route == "take" and len(indices) == 1 and not access.spec.along:
            picked = eager(mx.stop_gradient(x), default, mx.stop_gradient(indices[0]))
        elif route == "numpy" and not may_be_traced(x, *indices):  # It must see that `x` is evaluated.
            picked = eager(x, default, *indices)
        else:
            picked = call(mx.stop_gradient(x), fills, *indices)
        return picked if access.spec.mode == "fill" else facts.inherit(picked, x)

    if access.dtype not in dtypes.INEXACT:
        return of_integers
    return eager if traced is eager and access.in_range else call


def gather(x: mx.array, indices: Arrays, spec: IndexSpec, fill: mx.array | None = None) -> mx.array:
    """The selection. `fill`, 0-d and of the dtype of `x`, is what a bad index reads in mode "fill"."""
    fills = None if fill is None else mx.broadcast_to(mx.stop_gradient(fill), (16,))
    return planned(plan_gather, x, indices, spec)(x, fills, *indices)


def unchanged(x: mx.array, *_: mx.array) -> mx.array:
    """The call for an update of nothing."""
    return mlx_copy(x)


def update_call(
    update: Update, access: Access, forward: Function, vjp: Vjp, jvp: Jvp, linear: bool = False, by_mlx: bool = False
) -> Function:
    """`forward`, which computes `update`, with these derivatives and the rule for vmap whenever it is traced.

    The rules of a `linear` update read only the shape and dtype of the array. With `by_mlx`, `forward` is a scatter
    whose own gradient is that of `vjp`.
    """
    spec = access.spec._replace(onto_zeros=False)

    def vmap(axes: Sequence[int | None], *primals: mx.array) -> tuple[mx.array, int]:
        (x, values, *indices), whole, axis = _batched(spec, axes, *primals)
        shape = list(whole.selected_shape(x, indices))
        shape.insert(0, shape.pop(axis))
        values = per_row(values, len(shape))
        return update(x, indices, mx.moveaxis(mx.broadcast_to(values, shape), 0, axis), whole), axis

    def make(known: Facts | None) -> Callable[..., Arrays]:
        def listed(x: mx.array, values: mx.array, *indices: mx.array) -> Arrays:
            return [forward(x, values, *_recalled(known, indices))]

        if linear and dispatch.is_in_place(access):
            return with_rules_in_place(listed, vjp, jvp, vmap)
        return with_rules(listed, vjp, jvp, vmap, probes=False)

    traced = _with_rules_for(access, make)
    if by_mlx:
        traced = _unless_mlx_derives(
            access, traced, forward, lambda: dispatch.gather(access, False) in ("take", "along")
        )
    # Rules keep their inputs alive, and cost more than a small update does.
    return lambda *arrays: (traced if may_be_traced(*arrays) else forward)(*arrays)


def _wins(x: mx.array, indices: Arrays, spec: IndexSpec) -> mx.array:
    """Whether each entry is the last for its place, shaped to broadcast against the selection."""
    indexed = range(x.ndim) if spec.along else range(spec.axis, spec.axis + len(indices))
    places = mx.zeros([extent if axis in indexed else 1 for axis, extent in enumerate(x.shape)], mx.int32)
    entries = mx.reshape(mx.arange(indices[0].size), spec.selected_shape(places, indices))
    return gather(scatter_set(places, indices, entries, spec), indices, spec) == entries


def plan_set(access: Access) -> Function:
    """The planner of `scatter_set`."""
    if not (access.selected and access.size):
        return unchanged
    spec, route = access.spec, dispatch.scatter_set(access)
    if route == "scatter":
        forward = mlx_ops.scatter_set(access, dispatch.is_in_place(access))
    elif route == "bits":
        forward = _on_bits(plan_set, access, True)
    else:
        forward = {"kernel": kernels.scatter_set, "numpy": numpy_cpu.scatter_set, "along": mlx_ops.put_along}[route](
            access
        )

    def vjp(cotangent: mx.array, x: mx.array, values: mx.array, *indices: mx.array) -> Arrays:
        reached = gather(cotangent, indices, spec, _zero(x))
        if not spec.distinct:
            reached = mx.where(_wins(x, indices, spec), reached, _zero(x))
        return [scatter_set(cotangent, indices, _zero(x), spec), _like_values(reached, values)]

    def jvp(tangents: Arrays, _x: mx.array, _values: mx.array, *indices: mx.array) -> mx.array:
        return scatter_set(tangents[0], indices, tangents[1], spec)

    # MLX gives a gradient to every repeated index, and none through the bits that modes and 8-byte items need.
    by_mlx = route == "scatter" and spec.distinct and access.in_range and access.dtype.size < 8
    return update_call(scatter_set, access, forward, vjp, jvp, linear=True, by_mlx=by_mlx)


def scatter_set(x: mx.array, indices: Arrays, values: mx.array, spec: IndexSpec) -> mx.array:
    """`x` with `values` in the selection. Of repeated indices the last wins, and only it has a gradient."""
    return planned(plan_set, x, indices, spec, values.shape)(x, values, *indices)


def locally(update: Update, access: Access) -> Function:
    """Any update of a few entries, made on a copy of just their rows, which is then assigned."""
    spec = access.spec

    def call(x: mx.array, values: mx.array, *given: mx.array) -> mx.array:
        indices = access.spread(given)
        rows = Rows.of(mlx_copy(x), indices, spec)
        old, new = rows.arranged(gather(x, indices, spec)), rows.arranged(mlx_copy(values))
        # The last entry for each place collects all of them, and is the one that the assignment keeps.
        last = mx.arange(len(old)) if spec.distinct else rows.last_entries()
        result = update(old, [last], new, IndexSpec(0, "trusted", distinct=spec.distinct, is_local=True))
        release_for_update(result)  # Waits, or the pending read would make MLX copy the array.
        return scatter_set(x, indices, mx.reshape(result, access.selected_shape), spec)

    return call


def plan_add(access: Access) -> Function:
    """The planner of `scatter_add`."""
    if not (access.selected and access.size):
        return unchanged
    spec, route = access.spec._replace(onto_zeros=False), dispatch.scatter_add(access)
    if route == "local":
        return locally(scatter_add, access)
    if route == "scatter":
        forward = mlx_ops.scatter_reduce(access, "add", -0.0)
    elif route == "grouped":
        forward = kernels.grouped(access, "sum")
    elif route == "along":
        forward = mlx_ops.add_along(access, dispatch.sums_by_columns(access))
    else:
        forward = {"ordered": kernels.ordered_add, "kernel": kernels.scatter_add, "totals": mlx_ops.totals}[route](
            access
        )

    def vjp(cotangent: mx.array, x: mx.array, values: mx.array, *indices: mx.array) -> Arrays:
        return [cotangent, _like_values(gather(cotangent, indices, spec, _zero(x) if fills else None), values)]

    def jvp(tangents: Arrays, _x: mx.array, _values: mx.array, *indices: mx.array) -> mx.array:
        return scatter_add(tangents[0], indices, tangents[1], spec)

    fills = spec.mode == "fill"
    return update_call(scatter_add, access, forward, vjp, jvp, linear=True, by_mlx=route == "scatter")


def scatter_add(x: mx.array, indices: Arrays, values: mx.array, spec: IndexSpec) -> mx.array:
    """`x` with each value added at its index. 16-bit floats are summed in float32 and rounded once."""
    return planned(plan_add, x, indices, spec, values.shape)(x, values, *indices)


def histogram(bins: mx.array, size: int) -> mx.array:
    """How often each number in [0, size) occurs in `bins`, which hold no other and can be read, as uint32."""
    if launch.enabled() and scatter_reduce.fits_histogram(bins, size):
        return scatter_reduce.histogram(mx.stop_gradient(bins), size)
    return scatter_add(
        mx.zeros((size,), mx.uint32), [bins], mx.array(1, mx.uint32), IndexSpec(0, "trusted", onto_zeros=True)
    )
