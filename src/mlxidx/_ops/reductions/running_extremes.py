"""Running maxima and minima, in which NaN wins."""

from functools import partial

import mlx.core as mx

from mlxidx._autodiff.rules import with_rules_of
from mlxidx._base import dtypes
from mlxidx._indexing.sort_keys import min_or_max
from mlxidx._mlx.tracing import may_be_traced


def _by_doubling(largest: bool, x: mx.array) -> mx.array:
    for step in (2**power for power in range((x.shape[0] - 1).bit_length())):
        x = mx.concatenate([x[:step], min_or_max(x[:-step], x[step:], largest=largest)])
    return x


def running_extreme(x: mx.array, axis: int, *, largest: bool) -> mx.array:
    """The greatest or least element so far along `axis`."""
    if x.size == 0:
        return x
    scan = mx.cummax if largest else mx.cummin
    # MLX 0.32.5 orders complex NaN differently on each device, and its scan has no forward derivative.
    if x.dtype == mx.complex64:
        return mx.swapaxes(_by_doubling(largest, mx.swapaxes(x, 0, axis)), 0, axis)
    if x.dtype in dtypes.INEXACT and may_be_traced(x):
        function = with_rules_of(partial(_by_doubling, largest), partial(scan, axis=0), reused=False)
        return mx.swapaxes(function(mx.swapaxes(x, 0, axis)), 0, axis)
    return scan(x, axis)
