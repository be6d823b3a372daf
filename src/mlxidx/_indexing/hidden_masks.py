"""`x[mask] = values` where a trace hides the mask. The number of values stands for the count, and is checked later."""

from collections.abc import Callable
from typing import Any

import mlx.core as mx
import numpy as np
from numpy.typing import NDArray

from mlxidx._base.checks import verify
from mlxidx._base.convert import cast
from mlxidx._indexing.primitives import gather
from mlxidx._indexing.rows import per_row
from mlxidx._indexing.scan import running_sum
from mlxidx._indexing.scatter import combined_where
from mlxidx._indexing.spec import IndexSpec, fitted
from mlxidx._mlx.traces import TRACES
from mlxidx._mlx.tracing import can_read, may_be_traced


def is_hidden(mask: mx.array) -> bool:
    """Whether `compile` or `vmap` is tracing `mask`."""
    return (bool(TRACES) or may_be_traced(mask)) and not can_read(mask)  # Waits.


def updated(
    x: mx.array, mask: mx.array, axis: int, position: int, values: mx.array, combine: Callable[..., mx.array]
) -> mx.array:
    """`x` combined with `values` where `mask`, which starts at `axis`, is true. Their entries run along `position`."""
    rest, given = (*x.shape[:axis], *x.shape[axis + mask.ndim :]), values.shape
    from_end = len(rest) + 1 - position
    count = given[-from_end] if len(given) >= from_end else 1

    def selected(entries: int) -> tuple[int, ...]:
        return *rest[:position], entries, *rest[position:]

    def judge(counts: NDArray[Any]) -> None:
        for found in np.unique(counts).tolist():
            if found != count:
                fitted(mx.zeros(given), selected(found))  # For its error.

    values = mx.moveaxis(mx.broadcast_to(fitted(values, selected(count)), selected(count)), position, axis)
    chosen = mx.stop_gradient(mask)
    if count != 1:
        verify(judge, mx.sum(cast(chosen, mx.int32)))
    if count == 0:
        return x
    if count == 1:
        spread = mx.reshape(values, (*rest[:axis], *[1] * mask.ndim, *rest[axis:]))
    else:
        ranks = mx.reshape(running_sum(mx.flatten(chosen), 0, mx.int32) - 1, mask.shape)
        spread = gather(values, [ranks], IndexSpec(axis, "clip"))
    return combined_where(per_row(chosen, x.ndim - axis), combine, x, spread)
