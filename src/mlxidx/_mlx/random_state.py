"""The key of MLX's global generator, which MLX 0.32.5 lets Python read but not set."""

import mlx.core as mx

from mlxidx._mlx.objects import mlx_set


def get_key() -> mx.array:
    """This thread's key. Each draw puts another object in its place."""
    return mx.random.state[0]  # type: ignore[index]


def set_key(key: mx.array) -> None:
    """Make `key` this thread's key."""
    mx.random.seed(0)  # For an object that nobody else holds.
    mlx_set(get_key(), (), key)
