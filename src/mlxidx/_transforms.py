"""MLX's function transforms, giving and returning `Array`s where MLX's own give plain arrays.

Arrays may stand in nested lists, tuples and dicts. A transformed function gets its own arrays: a write to
an argument does not reach the caller's.
"""

from collections import OrderedDict, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import mlx.core as mx
import numpy as np

from mlxidx._array.array import wrap
from mlxidx._base.convert import as_array
from mlxidx._mlx.objects import unwrap
from mlxidx._mlx.streams import on_cpu

_Function = Callable[..., Any]
P = ParamSpec("P")
R = TypeVar("R")


def _map(change: _Function, tree: Any, other: _Function = lambda leaf: leaf) -> Any:
    """`tree` with each array changed. `other` gets every other leaf, and containers such as an `mlx.nn.Module`."""
    if isinstance(tree, (mx.array, np.ndarray)):
        return change(tree)
    if type(tree) in (dict, OrderedDict, defaultdict):
        changed = tree.copy()
        # Dicts with the same keys must give their leaves in one order, or a tangent would meet the wrong primal.
        for name in sorted(tree, key=repr):
            changed[name] = _map(change, tree[name], other)
        return changed
    if type(tree) in (list, tuple):
        return type(tree)([_map(change, item, other) for item in tree])
    if isinstance(tree, tuple) and hasattr(tree, "_make"):
        return tree._make([_map(change, item, other) for item in tree])
    return other(tree)


def _leaves(tree: Any) -> list[mx.array]:
    found: list[mx.array] = []
    _map(lambda x: found.append(as_array(x)), tree)
    return found


def _refilled(tree: Any, leaves: Iterator[mx.array]) -> Any:
    return _map(lambda _: wrap(unwrap(next(leaves))), tree)


def _wrapped(tree: Any) -> Any:
    return _map(lambda x: wrap(as_array(x)), tree)


def _on_fitting_stream(arrays: Sequence[mx.array], function: Callable[[], Any]) -> Any:
    """A transform copies its inputs on the current stream, which for float64 must be the CPU's."""
    return on_cpu(function) if any(x.dtype == mx.float64 for x in arrays) else function()


def _lifted(transform: _Function, function: _Function, **options: Any) -> _Function:
    def inner(*args: Any, **kwargs: Any) -> Any:
        return _map(as_array, function(*_wrapped(args), **_wrapped(kwargs)))

    transformed = transform(inner, **options)

    @wraps(function, updated=())
    def outer(*args: Any, **kwargs: Any) -> Any:
        args, kwargs = _map(as_array, (args, kwargs))
        return _wrapped(_on_fitting_stream(_leaves((args, kwargs)), lambda: transformed(*args, **kwargs)))

    return outer


def grad(
    fun: Callable[P, object], argnums: int | Sequence[int] | None = None, argnames: str | Sequence[str] = ()
) -> Callable[P, Any]:
    """The gradient of a scalar function with respect to the chosen arguments, by default the first."""
    return _lifted(mx.grad, fun, argnums=argnums, argnames=_names(argnames))


def value_and_grad(
    fun: Callable[P, R], argnums: int | Sequence[int] | None = None, argnames: str | Sequence[str] = ()
) -> Callable[P, tuple[R, Any]]:
    """Like `grad`, but the new function returns the value too. `fun` may return more after the scalar."""
    return _lifted(mx.value_and_grad, fun, argnums=argnums, argnames=_names(argnames))


def _names(argnames: str | Sequence[str]) -> set[str]:
    return {argnames} if isinstance(argnames, str) else set(argnames)


def vmap(fun: Callable[P, R], in_axes: Any = 0, out_axes: Any = 0) -> Callable[P, R]:
    """Map `fun` over an axis of its arguments. A mapped index cannot be checked: see `take`."""
    return _lifted(mx.vmap, fun, in_axes=in_axes, out_axes=out_axes)


def compile(fun: Callable[P, R], inputs: Any = None, outputs: Any = None) -> Callable[P, R]:
    """Trace `fun` once for each set of shapes and dtypes, and fuse it. `inputs` and `outputs` are MLX's."""
    return _lifted(mx.compile, fun, inputs=inputs, outputs=outputs)


def _require_derivative(leaf: Any) -> Any:
    """A leaf that is no array. Left as it is, it would come back as its own derivative."""
    if isinstance(leaf, (float, np.floating)):
        return as_array(leaf)
    if leaf is not None:
        raise TypeError(f"vjp and jvp take and give only arrays, in lists, tuples and dicts, not {leaf!r:.80}")
    return None


def _differentiable(tree: Any) -> Any:
    return _map(as_array, tree, _require_derivative)


def _linearised(transform: _Function, fun: _Function, primals: list[Any], vectors: Any) -> tuple[Any, Any, Any]:
    """Run `mx.vjp` or `mx.jvp` on the flattened trees. Return the outputs' tree and the two flat results."""
    trees = []

    def flat(*leaves: mx.array) -> list[mx.array]:
        result = fun(*_refilled(primals, iter(leaves)))
        trees.append(_differentiable(list(result) if isinstance(result, (list, tuple)) else [result]))
        return _leaves(trees[-1])

    leaves, directions = _leaves(primals), _leaves(_differentiable(vectors))
    values, products = _on_fitting_stream(leaves + directions, lambda: transform(flat, leaves, directions))
    return trees[-1], iter(values), iter(products)


def vjp(fun: _Function, primals: Sequence[Any], cotangents: Sequence[Any]) -> tuple[list[Any], list[Any]]:
    """The list of outputs of `fun(*primals)`, and the product of `cotangents` with its Jacobian for each primal."""
    inputs = _differentiable(list(primals))
    outputs, values, products = _linearised(mx.vjp, fun, inputs, cotangents)
    return _refilled(outputs, values), _refilled(inputs, products)


def jvp(fun: _Function, primals: Sequence[Any], tangents: Sequence[Any]) -> tuple[list[Any], list[Any]]:
    """The list of outputs of `fun(*primals)`, and for each the product of its Jacobian with `tangents`."""
    outputs, values, products = _linearised(mx.jvp, fun, _differentiable(list(primals)), tangents)
    return _refilled(outputs, values), _refilled(outputs, products)
