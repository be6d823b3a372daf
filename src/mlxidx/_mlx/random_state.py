"""The key of MLX's global generator, which MLX 0.32.5 lets Python read but not set."""

from functools import cache
from typing import Any

import mlx.core as mx

from mlxidx._mlx.objects import mlx_set


@cache
def _state() -> Any:
    # One object serves all threads. The lookup is slow, and seeds the generator, which a forked child would inherit.
    return mx.random.state


def get_key() -> mx.array:
    """This thread's key. Each draw puts another object in its place."""
    return _state()[0]


def set_key(key: mx.array) -> None:
    """Make `key` this thread's key."""
    mx.random.seed(0)  # For an object that nobody else holds.
    mlx_set(get_key(), (), key)
