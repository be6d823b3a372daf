"""Float results from operands that may be integers."""

import mlx.core as mx

from mlxidx._base import dtypes, promotion
from mlxidx._base.convert import as_array, cast, common
from mlxidx._base.promotion import Scalar


def at_least_default(*operands: mx.array | Scalar) -> mx.Dtype:
    """The dtype of a result that NumPy always gives in double precision."""
    return dtypes.native(promotion.result_dtype(dtypes.default_float(), *operands))


def whole_or(x: mx.array | Scalar, dtype: mx.Dtype) -> mx.array:
    """Integers as they are, for `difference`, and anything else in `dtype`."""
    return as_array(x) if promotion.result_dtype(x) in dtypes.INTEGRAL else common(x, dtype=dtype)[0]


def difference(a: mx.array, b: mx.array, dtype: mx.Dtype) -> mx.array:
    """`a - b` in a float `dtype`. Integers are subtracted first: as floats, large neighbours would be one number."""
    rough = cast(a, dtype) - cast(b, dtype)
    if a.dtype not in dtypes.INTEGRAL or b.dtype not in dtypes.INTEGRAL:
        return rough
    # The int64 difference wraps only where it is so large that the rough one is accurate.
    return mx.where(mx.abs(rough) < 2.0**62, cast(cast(a, mx.int64) - cast(b, mx.int64), dtype), rough)
