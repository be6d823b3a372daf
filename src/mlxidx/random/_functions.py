"""The functions that share one stream: that of MLX's global key, which `xp.compile` advances by itself."""

from typing import Any, Final

import mlx.core as mx

from mlxidx._array.array import Array
from mlxidx._mlx import random_state, traces
from mlxidx._mlx.shapeless import refuse_replay
from mlxidx._mlx.streams import LOCK
from mlxidx._mlx.threads import on_main_thread
from mlxidx.random._generator import Generator, Size, halves, key_of


class _Shared(Generator):
    def _key(self) -> mx.array:
        # MLX 0.32.5 has a global key for each thread, and starts them all alike. So other threads share `state`.
        if not (on_main_thread() or traces.current()):
            return super()._key()
        refuse_replay("a random draw")
        following, key = mx.random.split(random_state.get_key())
        random_state.set_key(following)
        return key


_SHARED: Final = _Shared()

exponential: Final = _SHARED.exponential
normal: Final = _SHARED.normal
standard_normal: Final = _SHARED.standard_normal
uniform: Final = _SHARED.uniform


def seed(seed: Any = None) -> None:
    """Restart the stream of these functions, and that of `mx.random`. It takes the seeds of `default_rng`."""
    for_threads, for_mlx = halves(key_of(seed))
    with LOCK:
        random_state.set_key(for_mlx)
        _SHARED.state[0] = for_threads


def random(size: Size = None) -> Array:
    """Floats from 0 up to but not including 1."""
    return _SHARED.random(size)


def rand(*shape: int) -> Array:
    """`random`, with a length for each axis."""
    return _SHARED.random(shape or None)


def randn(*shape: int) -> Array:
    """The standard normal distribution, with a length for each axis."""
    return _SHARED.standard_normal(shape or None)


def randint(low: Any, high: Any = None, size: Size = None, dtype: Any = int) -> Array:
    """Integers from `low` up to but not including `high`, or from 0 up to `low`."""
    return _SHARED.integers(low, high, size, dtype)


def choice(a: Any, size: Size = None, replace: bool = True, p: Any = None) -> Array:
    """Random items of `a`, with the probabilities `p`. An integer stands for `arange(a)`."""
    return _SHARED.choice(a, size, replace, p)


def permutation(x: Any) -> Array:
    """A copy of `x` with its rows in random order. An integer stands for `arange(x)`."""
    return _SHARED.permutation(x)


def shuffle(x: Any) -> None:
    """Put the rows of an array, or the items of a list, in random order, in place."""
    _SHARED.shuffle(x)
