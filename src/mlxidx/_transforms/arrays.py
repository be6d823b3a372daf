"""`eval`, `stop_gradient`, and the wrapper for MLX's own functions and modules."""

from collections.abc import Callable
from functools import cache, wraps
from typing import Any, TypeVar

import mlx.core as mx
import numpy as np

from mlxidx._boundary.markers import ArrayLike
from mlxidx._boundary.public import complex128_by, public
from mlxidx._mlx.tracing import can_read
from mlxidx._transforms.trees import is_module, leaves_of, with_arrays

F = TypeVar("F", bound=Callable[..., Any])


def eval(*trees: Any) -> None:
    """Compute arrays, and wait for them.

    Args:
        trees: Arrays, or nested lists, tuples, dicts and modules of them.

    Raises:
        ValueError: `compile` or `vmap` is tracing one of them.

    Example:
        >>> xp.eval({"sums": [xp.ones(3) + 1]})
    """
    if not can_read(*[x for x in leaves_of(trees) if isinstance(x, mx.array)]):  # Waits.
        raise ValueError("eval needs the array's values, which are unknown under compile and vmap; call it outside")


@public
@complex128_by(np.copy)
def stop_gradient(x: ArrayLike, /) -> mx.array:
    """The values of `x`, as a constant for every derivative.

    Example:
        >>> xp.grad(lambda x: x * xp.stop_gradient(x))(xp.asarray(3.0)).item()
        3.0
    """
    return mx.stop_gradient(x)


def _returning_arrays(function: Callable[..., Any]) -> Any:
    @wraps(function, updated=())
    def call(*args: Any, **kwargs: Any) -> Any:
        return with_arrays(function(*args, **kwargs))

    return call


def _new_module(base: Any) -> Any:
    return dict.__new__(_class_returning_arrays(base))


@cache
def _class_returning_arrays(base: Any) -> Any:
    def reduce(module: Any) -> tuple[Any, ...]:  # Pickle could not find this class by its name.
        return _new_module, (base,), vars(module), None, iter(module.items())

    members = {"__call__": _returning_arrays(base.__call__), "__reduce__": reduce, "_returns_arrays": True}
    return type(base.__name__, (base,), members)


def returns_arrays(fun: F, /) -> F:
    """Make an MLX function or module return our arrays, also in lists, tuples and dicts.

    Args:
        fun: A function or an `mlx.nn.Module`. A module is changed in place and returned. Its parameters become our
            arrays too, so its lookups are checked.

    Raises:
        TypeError: `fun` cannot be called.

    Example:
        >>> import mlx.core as mx
        >>> scores = xp.returns_arrays(mx.softmax)(xp.zeros(2))
        >>> scores[scores > 0].tolist()
        [0.5, 0.5]
    """
    if not callable(fun):
        raise TypeError(f"returns_arrays takes a function or a module, not {fun!r:.80}; asarray converts an array")
    if not is_module(fun):
        return _returning_arrays(fun)
    if not hasattr(type(fun), "_returns_arrays"):
        fun.__class__ = _class_returning_arrays(type(fun))  # type: ignore[arg-type]
    return with_arrays(fun)
