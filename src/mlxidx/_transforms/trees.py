"""Arrays in nested lists, tuples and dicts. An `mlx.nn.Module` is such a dict."""

import copy
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from operator import is_
from typing import Any, Final, TypeAlias

import mlx.core as mx
import numpy as np

from mlxidx._array.array import Array, wrap
from mlxidx._array.scalars import as_mutable, of_same_kind
from mlxidx._base.convert import as_array
from mlxidx._mlx.exposure import EXPOSED, adopted
from mlxidx._mlx.tracing import can_read

Function: TypeAlias = Callable[..., Any]

ARRAYS: Final = mx.array, np.ndarray
CONTAINERS: Final = dict, list, tuple


def is_module(value: object) -> bool:
    """Whether `value` is an `mlx.nn.Module`. This spares every other user the import of that package."""
    return isinstance(value, dict) and hasattr(type(value), "trainable_parameters")


def children(container: Any) -> Iterable[Any]:
    """The items of a sequence, or the values of a dict."""
    return container.values() if isinstance(container, dict) else container


def contents(container: Any) -> Any:
    """A plain copy of a list or dict."""
    return dict(container) if isinstance(container, dict) else list(container)


def refill(container: Any, before: Any) -> None:
    """Put back the `contents` of a list or dict."""
    if isinstance(container, dict):
        for key in container.keys() - before.keys():
            del container[key]
        for key, item in before.items():
            container[key] = item
    else:
        container[:] = before


def _filled(shell: dict[Any, Any], keys: Sequence[Any], items: Iterable[Any]) -> dict[Any, Any]:
    filled = copy.copy(shell)
    for key, item in zip(keys, items, strict=True):
        filled[key] = item
    return filled


def maker(container: Any) -> Callable[[Iterable[Any]], Any]:
    """The function that makes a container like this one from other items. It keeps none of the present ones."""
    if not isinstance(container, dict):
        return getattr(type(container), "_make", type(container))
    keys = list(container)
    if type(container) is dict:
        return lambda items: dict(zip(keys, items, strict=False))
    shell = copy.copy(container)
    shell.clear()
    return partial(_filled, shell, keys)


def tree_map(change: Function, tree: Any, other: Function | None = None, module: Function | None = None) -> Any:
    """A copy of `tree` with each array changed. If given, `other` changes the other leaves and `module` the modules."""
    if (kind := type(tree)) is not list:
        if isinstance(tree, ARRAYS):
            return change(tree)
        if not isinstance(tree, CONTAINERS):
            return other(tree) if other else tree
        if module and kind is not dict and is_module(tree):
            return module(tree)
    items = []
    for x in tree if kind is list else children(tree):  # A comprehension would be one more call.
        items.append(change(x) if type(x) is Array else tree_map(change, x, other, module))
    if kind is list:
        return items
    return dict(zip(tree, items, strict=False)) if kind is dict else maker(tree)(items)


def leaves_of(tree: Any) -> list[Any]:
    """The arrays in `tree`, in the order of `tree_map`."""
    if not isinstance(tree, CONTAINERS):
        return [tree] if isinstance(tree, ARRAYS) else []
    leaves: list[Any] = []
    for item in children(tree):
        leaves += (item,) if type(item) is Array else leaves_of(item)
    return leaves


def arrays_of_object(value: object) -> list[mx.array]:
    """The arrays in something that is none of `CONTAINERS`, such as a dataclass or a deque."""
    attributes = None if callable(value) else list(value) if isinstance(value, deque) else object.__getstate__(value)
    return [x for x in leaves_of(attributes) if isinstance(x, mx.array)]


def refuse_hidden(value: object) -> object:
    """`value`, a result that is neither an array nor a container, unless it holds a traced array."""
    if (arrays := arrays_of_object(value)) and not can_read(*arrays):  # Waits.
        raise TypeError(
            f"compile and vmap cannot give back the arrays in a {type(value).__name__}; "
            "use a tuple, a named tuple, a list or a dict"
        )
    return value


def like(original: Any, fresh: mx.array) -> Array:
    """`fresh`, a handle that nobody else holds, as the `Array` that stands for `original`."""
    x = wrap(adopted(fresh) if EXPOSED and type(original) is mx.array else fresh)
    if x.ndim or not isinstance(original, ARRAYS):
        return x
    return as_mutable(x) if isinstance(original, np.ndarray) else of_same_kind(x, original)


def refilled(tree: Any, values: Iterable[mx.array]) -> Any:
    """A copy of `tree` with these fresh handles for its arrays."""
    remaining = iter(values)
    return tree_map(lambda x: like(x, next(remaining)), tree)


def with_arrays(tree: Any) -> Any:
    """`tree` with an `Array` for each other array. A module is changed in place, and any other container copied."""
    if isinstance(tree, Array):
        return tree
    if isinstance(tree, ARRAYS):
        return like(tree, as_array(tree))
    if not isinstance(tree, CONTAINERS):
        return tree
    items = [x if type(x) is Array else with_arrays(x) for x in children(tree)]
    if all(map(is_, items, children(tree))):
        return tree
    if not is_module(tree):
        return maker(tree)(items)
    dict.update(tree, list(zip(tree, items, strict=True)))  # type: ignore[arg-type]
    return tree
