"""`@thin`: `@public` for the functions of indexing, which read an `Array` as it is, with its facts."""

from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec

import mlx.core as mx

from mlxidx._array.array import Array, wrap
from mlxidx._base.dtypes import FallBackToNumPy
from mlxidx._boundary.public import public
from mlxidx._mlx.shapeless import DETECTED
from mlxidx._mlx.streams import with_cpu_fallback
from mlxidx._mlx.threads import LOCK

P = ParamSpec("P")


def _holds_plain(args: tuple[Any, ...]) -> bool:
    """A plain array may come from a shapeless trace, which `@public` looks for."""
    for value in args:  # noqa: SIM110
        if type(value) is mx.array or (type(value) is tuple and mx.array in map(type, value)):
            return True
    return False


def thin(function: Callable[P, mx.array]) -> Callable[P, Array]:
    """For a function that converts all arguments but the first itself, and returns a fresh handle.

    The first arrives as it was given if it is exactly an `Array`.
    """
    general: Callable[..., Array] = public(function)

    @wraps(general)
    def call(*args: Any, **kwargs: Any) -> Array:
        with LOCK:  # Or another thread could write to an index between its check and its use.
            if args and type(args[0]) is Array and not DETECTED and not _holds_plain(args):
                try:
                    return wrap(with_cpu_fallback(function, *args, **kwargs))
                except FallBackToNumPy:
                    pass
            return general(*args, **kwargs)

    return call
