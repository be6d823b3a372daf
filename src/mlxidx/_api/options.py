"""NumPy's `out` and `casting`, which many functions take."""

from typing import Any, Literal, TypeAlias

import numpy as np

from mlxidx._array.array import Array
from mlxidx._base import dtypes, promotion
from mlxidx._base.dtypes import DType

Casting: TypeAlias = Literal["no", "equiv", "safe", "same_kind", "unsafe"]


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


def require_cast(source: DType, target: DType, casting: Casting) -> None:
    """Refuse a conversion that the rule `casting` does not allow."""
    allowed = np.can_cast(dtypes.TO_NUMPY[source], dtypes.TO_NUMPY[target], casting)
    # bfloat16 has been judged as float32.
    if casting in ("no", "equiv", "safe"):
        allowed = allowed and target == (promotion.promote_as_numpy(source, target) if casting == "safe" else source)
    if not allowed:
        raise TypeError(
            f"casting={casting!r} does not allow a cast from {dtypes.name_of(source)} to {dtypes.name_of(target)}"
        )
