"""Checks of an argument's values, which a trace may hide."""

import copy
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mlxidx._base.checks import verify
from mlxidx._mlx.objects import unwrap
from mlxidx._mlx.tracing import can_read


def known(x: Any) -> Any:
    """The values of a real array as Python's, or None if `compile` or `vmap` hides them."""
    return x.tolist() if can_read(unwrap(x)) else None  # Waits.


def refuse_any(failed: Any, error: Exception) -> None:
    """Raise `error` if a flag of the `Array` or Python bool `failed` is set: now, or after the transform."""

    def judge(flags: NDArray[np.bool_] | np.bool_) -> None:
        if flags.any():
            raise copy.copy(error)  # A compiled function judges at each call.

    if isinstance(failed, bool):
        judge(np.bool_(failed))
    else:
        verify(judge, unwrap(failed.any() if failed.ndim else failed))  # Waits.
