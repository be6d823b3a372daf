"""The choice of who sorts: our kernels, NumPy or MLX."""

import mlx.core as mx

from mlxidx._base import dtypes
from mlxidx._indexing import facts
from mlxidx._kernels.float64 import as_bits
from mlxidx._kernels.sort_plan import SortPlan
from mlxidx._mlx.streams import on_gpu
from mlxidx._mlx.tape import adjust, log, step
from mlxidx._mlx.tracing import is_evaluated
from mlxidx._ops.ordering import kernels, mlx_ops, numpy_cpu


def _swapped(x: mx.array, axis: int) -> mx.array:
    return x if axis == x.ndim - 1 else facts.inherit(step(mx.swapaxes, x, axis, -1), x)


def _note_indices(order: mx.array, length: int, distinct: bool) -> mx.array:
    return facts.note(order, 0, length - 1, distinct=distinct)


def _by_numpy(x: mx.array, rows: mx.array, plan: SortPlan) -> tuple[mx.array | None, mx.array | None] | None:
    if not numpy_cpu.sorts(x):
        return None
    log("spoil")  # The next array of this shape may be evaluated where this one is not.
    # NumPy needs the values now. The indices that sort a lazy array stay lazy, as does what they select.
    return numpy_cpu.arrange(rows, plan) if plan.values or plan.kept or plan.pivots or is_evaluated(x) else None


def arrange(x: mx.array, axis: int, plan: SortPlan) -> list[mx.array]:
    """The results of `plan` along `axis`. The indices are int64, and the values have the derivatives of a gather."""
    if x.size == 0 or plan.kept == 0:
        values = x[(slice(None),) * axis + (slice(plan.kept),)]
        return [values] * plan.values + [mx.zeros(values.shape, mx.int64)] * plan.indices
    rows = _swapped(x, axis)
    ordered, order = kernels.arrange(rows, plan) or _by_numpy(x, rows, plan) or mlx_ops.arrange(rows, plan)
    if plan.values and ordered is None and order is not None:
        ordered = step(kernels.picked, rows, order, x.ndim - 1)
    results, is_vector = [], x.size == x.shape[axis]
    if plan.values and ordered is not None:
        results.append(ordered := _swapped(ordered, axis))
        if x.dtype in dtypes.INTEGRAL and (known := facts.known_range(x)):
            facts.note(ordered, *known, ascending=is_vector and not (plan.descending or plan.pivots))
    if plan.indices and order is not None:
        if rows is not x:
            # The CPU's view of indices that a kernel has made could not go back to the GPU: see `handed_over`.
            order = on_gpu(_swapped, order, axis) if as_bits(x, x.size) else _swapped(order, axis)
        results.append(adjust(_note_indices, order, x.shape[axis], is_vector))
    return results
