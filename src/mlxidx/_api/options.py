"""NumPy's `out` and `casting`, which many functions take."""

from typing import Any

from mlxidx._api.data_types import Casting, can_cast
from mlxidx._api.interchange import asarray
from mlxidx._array.array import Array
from mlxidx._base import dtypes
from mlxidx._base.dtypes import DType


def stored(result: Array, out: Any) -> Array:
    """`result`, or `out` with the result written to it."""
    if out is None:
        return result
    if not hasattr(out, "shape"):
        raise TypeError(f"out must be an array, not {out!r:.80}")
    if out.shape != result.shape:
        raise ValueError(f"out has shape {out.shape}, but the result has shape {result.shape}")
    out[...] = result
    return out


def read_for(a: Any, dtype: Any, out: Any) -> Array:
    """The input of a reduction, in `dtype` or else that of `out` if it holds every value, as NumPy computes in it."""
    x, wanted = asarray(a), getattr(out, "dtype", None) if dtype is None else dtype
    # A list is read anew, to keep its digits in float64.
    return x if wanted is None or wanted is x.dtype or not can_cast(x.dtype, wanted) else asarray(a, dtype=wanted)


def require_cast(source: DType, target: DType, casting: Casting) -> None:
    """Refuse a conversion that the rule `casting` does not allow."""
    if not can_cast(source, target, casting):
        raise TypeError(
            f"casting={casting!r} does not allow a cast from {dtypes.name_of(source)} to {dtypes.name_of(target)}"
        )
