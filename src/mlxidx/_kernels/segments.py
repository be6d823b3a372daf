"""Launches of the kernel that reduces rows by segment."""

from typing import Final, Literal, TypeAlias

import mlx.core as mx

from mlxidx._base import dtypes
from mlxidx._kernels.launch import THREADS, groups_for
from mlxidx._kernels.sort_plan import INFINITY, Order, ordering_kernel, unread

Reduction: TypeAlias = Literal["sum", "min", "max"]

# A thread reads fewer than twice the first of these from `values`, however long its segment is.
_RUNS: Final = 64, 64 * 128
# The loads that a thread has in flight, if they are single items and if they are wider.
_BATCHES: Final = 8, 4
# From this many columns, sharing an entry's indices among several is worth a thread whose last are idle.
_RAGGED_FROM: Final = 16
_HOW: Final = {"ADD": 0, "ADD_FLOAT64": 1, "FIRST_IN_ORDER": 2}

_SEGMENT: Final = ordering_kernel(
    "segment",
    "values weights rows order starts initial short_sums long_sums",
    "out",
    "segments slots columns heads level run has_rows has_initial identity",
    "prefix float64",
    SHORT_RUN=_RUNS[0],
    LONG_RUN=_RUNS[1],
    **_HOW,
)


def _last_bits(order: Order) -> int:
    """The bits of the number that comes last, as an int64."""
    sign = 2 ** (8 * order.dtype.size - 1)
    if order.dtype in INFINITY:
        return INFINITY[order.dtype] - sign * order.descending
    if order.dtype == mx.bool_:
        return not order.descending
    return (-sign if order.descending else sign - 1) if order.is_signed else order.descending - 1


def reduce(
    values: mx.array,
    dtype: mx.Dtype,
    reduction: Reduction,
    order: mx.array,
    starts: mx.array,
    rows: mx.array | None = None,
    weights: mx.array | None = None,
    initial: mx.array | None = None,
) -> mx.array:
    """The reduction of each segment, as `source/segment.h` describes it. `values` are the bits of `dtype`.

    So are the results, except that sums of narrow items have 4 bytes. Only sums take `weights`, of no float64.
    `initial` has the shape and item size of the result.
    """
    ranking = Order(dtype, reduction == "max", nan_first=True)
    how, sum_type, identity = "FIRST_IN_ORDER", values.dtype, _last_bits(ranking)
    if reduction == "sum":
        how, sum_type, identity = "ADD_FLOAT64" if dtype == mx.float64 else "ADD", ranking.template()["Key"], 0
        if dtype in dtypes.REAL_FLOATING and dtype != mx.float64:
            values, sum_type = mx.view(values, dtype), mx.float32
    segments, columns = starts.size - 1, values.size // len(values)
    heads = 1 if weights is None else weights.size // order.size
    width = min(16 // sum_type.size, 4)
    width = width if columns // heads % width == 0 or (heads == 1 and columns >= _RAGGED_FROM) else 1
    across = -(-columns // width)
    inputs = [values, values if weights is None else weights, order if rows is None else rows, order, starts]
    inputs.append(unread(sum_type) if initial is None else mx.view(initial, sum_type))
    sizes = {"segments": segments, "columns": columns, "heads": heads, "has_rows": rows is not None}
    sums: list[mx.array] = []
    for run in *(run for run in _RUNS if 4 * run <= order.size), 0:
        slots = order.size // run if run else segments
        sums += _SEGMENT(
            [*inputs, *sums, *[unread(sum_type)] * (2 - len(sums))],
            ranking.numbers(
                slots=slots,
                level=len(sums),
                run=run,
                has_initial=initial is not None and not run,
                identity=identity,
                **sizes,
            ),
            [((slots, across, width) if run else (slots, *values.shape[1:]), sum_type)],
            groups_for(slots * across, THREADS),
            HOW=_HOW[how],
            N=width,
            BATCH=_BATCHES[width > 1],
            RAGGED=columns % width != 0,
            WEIGHTED=weights is not None,
            Item=values.dtype,
            Sum=sum_type,
            **ranking.template(),
        )
    return sums[-1]
