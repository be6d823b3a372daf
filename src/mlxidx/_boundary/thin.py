"""`@thin`: `@public` for the functions of indexing, which read an `Array` as it is, with its facts."""

from collections.abc import Callable
from functools import wraps
from types import EllipsisType, NoneType
from typing import Any, Final, ParamSpec

import mlx.core as mx

from mlxidx._array.array import Array, wrap
from mlxidx._base.dtypes import FallBackToNumPy
from mlxidx._base.foreign import fetched
from mlxidx._boundary.public import public
from mlxidx._mlx.shapeless import DETECTED
from mlxidx._mlx.streams import with_cpu_fallback
from mlxidx._mlx.threads import LOCK

P = ParamSpec("P")

# Not a plain array, which may come from a shapeless trace, nor another library's, which may run code.
_are_simple: Final = frozenset({Array, bool, int, float, str, slice, NoneType, EllipsisType}).issuperset


def thin(function: Callable[P, mx.array]) -> Callable[P, Array]:
    """For a function that converts all arguments but the first itself, and returns a fresh handle.

    The first arrives as it was given if it is exactly an `Array`. The second may be a key. `LOCK` is held throughout,
    or another thread could write to an index between its check and its use.
    """
    general: Callable[..., Array] = public(function)

    @wraps(general)
    def call(*args: Any, **kwargs: Any) -> Array:
        given = args[1] + args[2:] if len(args) > 1 and type(args[1]) is tuple else args
        if _are_simple(map(type, given)) and args and type(args[0]) is Array and not DETECTED:
            try:
                with LOCK:
                    return wrap(with_cpu_fallback(function, *args, **kwargs))
            except FallBackToNumPy:
                pass
        args = tuple(map(fetched, args))
        with LOCK:
            return general(*args, **kwargs)

    return call
