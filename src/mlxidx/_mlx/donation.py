"""MLX updates an array in place only if nothing else holds its memory, and a lazy result of it does."""

from typing import Final

import mlx.core as mx

from mlxidx._mlx.nesting import is_transforming
from mlxidx._mlx.shapeless import is_shapeless
from mlxidx._mlx.streams import GPU
from mlxidx._mlx.threads import LOCK
from mlxidx._mlx.traces import current
from mlxidx._mlx.tracing import can_read, drawing, schedule

# Each drawing holds the whole graph so far. Past this many characters, values are taken to be made from their target.
_MOST_DRAWN: Final = 2**25


def release_inputs(*arrays: mx.array) -> bool:
    """Evaluate `arrays`, and wait until MLX lets go of the memory that they were made from. False if one is traced."""
    if (is_known := schedule(*arrays) and can_read(*arrays)) and GPU:  # Waits.
        with LOCK:
            mx.synchronize()  # Waits. A GPU's handlers drop that memory only after the results are ready.
    return is_known


def release_for_update(values: mx.array, target: mx.array | None = None) -> None:
    """`release_inputs` for the values of an update.

    If our `compile` hides them, each of its calls does this, unless they are not made from a given `target`.
    """
    if release_inputs(values) or (trace := current()) is None:  # Waits.
        return
    if trace.transform != "compile" or is_transforming() or is_shapeless():
        return
    if target is not None and trace.drawn < _MOST_DRAWN:
        trace.drawn += len(text := drawing([values], target=target))
        if '"target" ->' not in text:
            return
    trace.due.append(values)
