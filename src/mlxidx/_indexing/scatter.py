"""Updates by index arrays, with every operation of `.at`."""

import math
from collections.abc import Callable
from functools import partial
from typing import Final, Literal, TypeAlias

import mlx.core as mx
import numpy as np

from mlxidx._autodiff import selection
from mlxidx._autodiff.rules import Arrays, Function, derivatives_of
from mlxidx._base import dtypes
from mlxidx._base.convert import INTEGER_RANGE, cast, from_numpy, scalar, widened
from mlxidx._indexing import dispatch, facts, scaled, sort_keys
from mlxidx._indexing.backends import kernels, mlx_ops, numpy_cpu
from mlxidx._indexing.primitives import (
    Planner,
    Update,
    gather,
    locally,
    plan_set,
    planned,
    scatter_add,
    scatter_set,
    unchanged,
    update_call,
)
from mlxidx._indexing.rows import Rows, per_row
from mlxidx._indexing.spec import Access, IndexSpec, kernel_dims
from mlxidx._kernels import float64, scatter_reduce
from mlxidx._mlx.dtype_patch import code
from mlxidx._mlx.objects import mlx_copy
from mlxidx._mlx.tracing import may_be_traced

Operation: TypeAlias = Literal["set", "add", "subtract", "multiply", "divide", "min", "max"]
_Combine: TypeAlias = Callable[[mx.array, mx.array], mx.array]

# Each operation where no place is named twice.
COMBINE: Final[dict[Operation, _Combine]] = {
    "set": lambda _, values: values,
    "add": mx.add,
    "subtract": mx.subtract,
    "multiply": mx.multiply,
    "divide": mx.divide,
    "min": partial(sort_keys.min_or_max, largest=False),
    "max": partial(sort_keys.min_or_max, largest=True),
}


def combined_where(chosen: mx.array, combine: _Combine, x: mx.array, values: mx.array) -> mx.array:
    """`combine(x, values)` in the chosen places, and `x` in the others."""
    operands = [x, values]
    if combine in (mx.multiply, mx.divide, scaled.multiply, scaled.divide) and may_be_traced(x, values):
        # A discarded result has a zero cotangent, which an infinite operand would turn into NaN.
        operands = [selection.where(chosen, operand, mx.ones((), x.dtype)) for operand in operands]
    return float64.where(chosen, cast(combine(*operands), x.dtype), x)


def _fold(x: mx.array, indices: Arrays, values: mx.array, spec: IndexSpec, combine: _Combine) -> mx.array:
    """Reduce by an associative, commutative `combine`, for any dtype, without atomics, and with all derivatives.

    The entries are sorted by destination, and each run is combined in steps that double.
    """
    rows = Rows.of(x, indices, spec)
    order, known = mx.argsort(rows.positions), IndexSpec(0, "trusted")
    positions, totals = (gather(a, [order], known) for a in (rows.positions, rows.arranged(values)))
    step = 1
    while step < positions.size:
        same = per_row(positions[step:] == positions[:-step], totals.ndim)
        totals = mx.concatenate([totals[:step], combined_where(same, combine, totals[step:], totals[:-step])])
        step *= 2
    kept = mx.where(positions < 0, scalar(rows.places, positions.dtype), positions)
    last = scatter_set(mx.full((rows.places,), -1), [kept], mx.arange(positions.size), IndexSpec(0, "fill"))
    result = combined_where(
        per_row(last >= 0, rows.x.ndim), combine, rows.x, gather(totals, [last], IndexSpec(0, "clip"))
    )
    return mx.reshape(result, x.shape)


def _on_handles(call: Function) -> Function:
    """`call`, for an array and values that may be `Array`s, whose operators are not MLX's."""
    return lambda x, values, *indices: call(mlx_copy(x), mlx_copy(values), *indices)


def _planner(plan: Planner, route: Callable[[Access], str]) -> Planner:
    """`plan`, unless there is nothing to update or `route` gives the update to a copy of its rows."""

    def planner(access: Access) -> Function:
        if not (access.selected and access.size):
            return unchanged
        return locally(_update_by(planner), access) if route(access) == "local" else plan(access)

    return planner


def _update_by(planner: Planner) -> Update:
    return lambda x, indices, values, spec: planned(planner, x, indices, spec, values.shape)(x, values, *indices)


def _plan_multiply(access: Access) -> Function:
    def reference(x: mx.array, values: mx.array, *indices: mx.array) -> mx.array:
        return cast(_fold(widened(x), access.spread(indices), widened(values), access.spec, mx.multiply), x.dtype)

    by_mlx = mlx_ops.scatter_reduce(access, "multiply", 1)

    def forward(x: mx.array, values: mx.array, *indices: mx.array) -> mx.array:
        return cast(by_mlx(widened(x), widened(values), *indices), x.dtype)

    # Metal cannot swap 64 bits atomically, and a dropped complex factor has no neutral stand-in.
    folds = access.dtype == mx.complex64 or (access.dtype.size == 8 and not access.on_cpu)
    return _on_handles(update_call(_multiply, access, reference if folds else forward, *derivatives_of(reference, 2)))


def _plan_divide(access: Access) -> Function:
    spec = access.spec

    def call(x: mx.array, values: mx.array, *given: mx.array) -> mx.array:
        # The product of a place's divisors can overflow where the quotient does not, so its exponent is kept apart.
        indices, wide = access.spread(given), widened(x)
        divisors = scaled.split(mx.broadcast_to(widened(values), access.selected_shape))
        products = _fold(scaled.split(mx.ones_like(wide)), indices, divisors, spec, scaled.multiply)
        named = scatter_set(mx.zeros(x.shape, mx.bool_), indices, mx.array(True), spec)
        quotients = combined_where(named[..., None], scaled.divide, scaled.split(wide), products)
        return selection.where(named, cast(scaled.join(quotients), x.dtype), x)

    return _on_handles(call)


def _greatest_keys(access: Access, keys: mx.array, indices: Arrays) -> mx.array:
    """The greatest of the uint32 or uint64 `keys` aimed at each place, or 0."""
    if keys.itemsize == 8 and not access.on_cpu:
        # Metal has no usable 64-bit maximum: settle the high halves, then the low halves of the winners.
        high_keys = cast(keys >> 32, mx.uint32)
        high = _greatest_keys(access, high_keys, indices)
        low_keys = mx.where(high_keys == gather(high, indices, access.spec), cast(keys, mx.uint32), 0)
        return cast(high, mx.uint64) << 32 | cast(_greatest_keys(access, low_keys, indices), mx.uint64)
    if access.has_kernels:
        rule = sort_keys.key_rule(mx.uint32, True)
        return scatter_reduce.accumulate(kernel_dims(access, indices), keys, access.shape, rule)
    return mlx_ops.scatter_reduce(access, "maximum", 0)(mx.zeros(access.shape, keys.dtype), keys, *indices)


def _extreme_of_floats(access: Access, largest: bool) -> Function:
    """By MLX's own scatters on the CPU, where in 0.32.5 the next entry replaces a NaN, and a zero of the other sign."""
    greatest, add = mlx_ops.scatter_reduce(access, "maximum", -math.inf), mlx_ops.scatter_reduce(access, "add", -0.0)
    zero = from_numpy(np.zeros((), dtypes.TO_NUMPY[access.dtype]), access.dtype)

    def maximum(x: mx.array, values: mx.array, *indices: mx.array) -> mx.array:
        # NaN for a NaN, and otherwise a zero of the value's sign. A sum of zeros is -0.0 only if all of them are.
        mends = mx.multiply(mx.arctan(values), zero)
        return mx.maximum(x, add(greatest(x, values, *indices), mends, *indices))

    def minimum(x: mx.array, values: mx.array, *indices: mx.array) -> mx.array:
        return mx.negative(maximum(mx.negative(x), mx.negative(values), *indices))

    return maximum if largest else minimum


def _plan_min_max(largest: bool, access: Access) -> Function:
    update, spec, route = _maximum if largest else _minimum, access.spec, dispatch.min_max(access)

    def by_keys(x: mx.array, values: mx.array, *given: mx.array) -> mx.array:
        indices = access.spread(given)
        if x.dtype == mx.complex64:
            return _fold(x, indices, values, spec, partial(sort_keys.min_or_max, largest=largest))
        return sort_keys.with_winners(x, _greatest_keys(access, sort_keys.to_key(values, largest), indices), largest)

    def mean_of_winners(x: mx.array, values: mx.array, *indices: mx.array) -> mx.array:
        """A linear function with the same derivative: ties share it equally, as in PyTorch."""
        result = update(mx.stop_gradient(x), indices, mx.stop_gradient(values), spec)
        x_wins = mx.logical_or(x == result, x != x)
        value_wins = mx.logical_or(values == gather(result, indices, spec), values != values)
        winners = scatter_add(cast(x_wins, x.dtype), indices, cast(value_wins, x.dtype), spec)
        total = scatter_add(mx.where(x_wins, x, 0), indices, mx.where(value_wins, values, 0), spec)
        return total / mx.stop_gradient(mx.where(winners == 0, 1, winners))

    if route == "scatter" and access.dtype in dtypes.REAL_FLOATING:
        forward = _extreme_of_floats(access, largest)
    elif route == "scatter":
        method, neutral = ("maximum", 0) if largest else ("minimum", -1)
        forward = mlx_ops.scatter_reduce(access, method, INTEGER_RANGE[access.dtype][neutral])
    elif route == "numpy":
        forward = numpy_cpu.min_max(largest, by_keys)
    elif route == "grouped":
        forward = kernels.grouped(access, "max" if largest else "min")
    else:
        forward = kernels.min_max(access, largest) if route == "kernel" else by_keys
    by_mlx = route == "scatter" and access.dtype not in dtypes.INEXACT
    call = update_call(update, access, forward, *derivatives_of(mean_of_winners, 2), by_mlx=by_mlx)
    return call if route == "scatter" else _on_handles(call)


def _plan_wider(operation: Operation, access: Access) -> Function:
    """For float32 values and an array of 16-bit floats."""
    return lambda x, values, *indices: cast(scatter(widened(x), indices, values, access.spec, operation), x.dtype)


plan_multiply: Final = _planner(_plan_multiply, dispatch.by_rows)
plan_min: Final = _planner(partial(_plan_min_max, False), dispatch.min_max)
plan_max: Final = _planner(partial(_plan_min_max, True), dispatch.min_max)
# The planners of updates that leave only values that they were given.
CHOOSERS: Final = frozenset({plan_set, plan_min, plan_max})
_multiply: Final = _update_by(plan_multiply)
_minimum: Final = _update_by(plan_min)
_maximum: Final = _update_by(plan_max)
_UPDATES: Final[dict[Operation, Update]] = {
    "set": scatter_set,
    "add": scatter_add,
    "subtract": lambda x, indices, values, spec: scatter_add(x, indices, mx.negative(values), spec),
    "multiply": _multiply,
    "divide": _update_by(_planner(_plan_divide, dispatch.by_rows)),
    "min": _minimum,
    "max": _maximum,
}
_WIDER: Final = {name: _update_by(_planner(partial(_plan_wider, name), dispatch.by_rows)) for name in _UPDATES}
_FOR_BOOL: Final = {**_UPDATES, "add": _maximum, "multiply": _minimum}
_INEXACT: Final = dtypes.codes(dtypes.INEXACT)
_BOOL: Final = code(mx.bool_)


def scatter(x: mx.array, indices: Arrays, values: mx.array, spec: IndexSpec, operation: Operation = "set") -> mx.array:
    """`x` after the update. `values` broadcast to the selection, and have its dtype, or float32 for a 16-bit float."""
    dtype = code(x.dtype)
    if dtype in _INEXACT:
        return (_UPDATES if values.itemsize == x.itemsize else _WIDER)[operation](x, indices, values, spec)
    result = (_FOR_BOOL if dtype == _BOOL else _UPDATES)[operation](x, indices, values, spec)
    return facts.join(result, x, values) if id(x) in facts.TABLE and operation in ("set", "min", "max") else result
