"""Running sums, with a kernel for long vectors."""

from functools import lru_cache, partial

import mlx.core as mx

from mlxidx._autodiff import rules
from mlxidx._base import dtypes
from mlxidx._base.convert import cast
from mlxidx._kernels import launch, scatter_reduce


@lru_cache
def _long_function(dtype: mx.Dtype) -> rules.Function:
    return rules.with_rules_of(lambda x: mx.cumsum(cast(x, dtype)), partial(scatter_reduce.running_sum, dtype=dtype))


def running_sum(x: mx.array, axis: int, dtype: mx.Dtype) -> mx.array:
    """The inclusive sums along `axis`, computed in `dtype`."""
    if (
        x.size == x.shape[axis] > scatter_reduce.LONG_VECTOR
        and dtype.size >= 4
        and dtype != mx.complex64
        and launch.enabled()
    ):
        # The kernel widens integers as it reads them.
        if not (dtype in dtypes.INTEGRAL and x.dtype in dtypes.INTEGRAL):
            x = cast(x, dtype)
        return mx.reshape(_long_function(dtype)(mx.flatten(x)), x.shape)
    return mx.cumsum(cast(x, dtype), axis)
