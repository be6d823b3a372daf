"""MLX updates an array in place only if nothing else holds its memory, and a lazy result of it does."""

import mlx.core as mx

from mlxidx._mlx.streams import GPU
from mlxidx._mlx.threads import LOCK
from mlxidx._mlx.tracing import can_read, schedule


def release_inputs(*arrays: mx.array) -> None:
    """Evaluate `arrays`, unless one is traced, and wait until MLX has let go of the memory that they were made from."""
    if schedule(*arrays) and can_read(*arrays) and GPU:  # Waits.
        with LOCK:
            mx.synchronize()  # Waits. A GPU's handlers drop that memory only after the results are ready.
