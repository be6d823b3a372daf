"""MLX's function transforms, giving and returning `Array`s where MLX's own give plain arrays.

Arrays may stand in nested lists, tuples and dicts. A transformed function gets its own arrays: a write to
an argument does not reach the caller's.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import wraps
from typing import Any

import mlx.core as mx
import numpy as np

from mlxidx._array.array import own
from mlxidx._base.convert import as_array, handle
from mlxidx._base.device import on_cpu

_Function = Callable[..., Any]


def _map(change: _Function, tree: Any) -> Any:
    """`tree` with each array changed. Subclasses of dict, such as an `mlx.nn.Module`, are left to MLX."""
    if isinstance(tree, (mx.array, np.ndarray)):
        return change(tree)
    if type(tree) is dict:
        return {name: _map(change, item) for name, item in tree.items()}
    if type(tree) in (list, tuple):
        return type(tree)([_map(change, item) for item in tree])
    if isinstance(tree, tuple) and hasattr(tree, "_make"):
        return tree._make([_map(change, item) for item in tree])
    return tree


def _leaves(tree: Any) -> list[mx.array]:
    found: list[mx.array] = []
    _map(lambda x: found.append(as_array(x)), tree)
    return found


def _refilled(tree: Any, leaves: Iterator[mx.array]) -> Any:
    return _map(lambda _: own(handle(next(leaves))), tree)


def _owned(tree: Any) -> Any:
    return _map(lambda x: own(as_array(x)), tree)


def _on_fitting_stream(arrays: Sequence[mx.array], function: Callable[[], Any]) -> Any:
    """A transform copies its inputs on the current stream, which for float64 must be the CPU's."""
    return on_cpu(function) if any(x.dtype == mx.float64 for x in arrays) else function()


def _lifted(transform: _Function, function: _Function, **options: Any) -> _Function:
    def inner(*args: Any, **kwargs: Any) -> Any:
        return _map(as_array, function(*_owned(args), **_owned(kwargs)))

    transformed = transform(inner, **options)

    @wraps(function, updated=())
    def outer(*args: Any, **kwargs: Any) -> Any:
        args, kwargs = _map(as_array, (args, kwargs))
        return _owned(_on_fitting_stream(_leaves((args, kwargs)), lambda: transformed(*args, **kwargs)))

    return outer


def grad(fun: _Function, argnums: int | Sequence[int] | None = None, argnames: str | Sequence[str] = ()) -> _Function:
    """The gradient of a scalar function with respect to the chosen arguments, by default the first."""
    return _lifted(mx.grad, fun, argnums=argnums, argnames=_names(argnames))


def value_and_grad(
    fun: _Function, argnums: int | Sequence[int] | None = None, argnames: str | Sequence[str] = ()
) -> _Function:
    """Like `grad`, but the new function returns the value too. `fun` may return more after the scalar."""
    return _lifted(mx.value_and_grad, fun, argnums=argnums, argnames=_names(argnames))


def _names(argnames: str | Sequence[str]) -> set[str]:
    return {argnames} if isinstance(argnames, str) else set(argnames)


def vmap(fun: _Function, in_axes: Any = 0, out_axes: Any = 0) -> _Function:
    """Map `fun` over an axis of its arguments. A mapped index cannot be checked: see `take`."""
    return _lifted(mx.vmap, fun, in_axes=in_axes, out_axes=out_axes)


def compile(fun: _Function, inputs: Any = None, outputs: Any = None) -> _Function:
    """Trace `fun` once for each set of shapes and dtypes, and fuse it. `inputs` and `outputs` are MLX's."""
    return _lifted(mx.compile, fun, inputs=inputs, outputs=outputs)


def _linearised(transform: _Function, fun: _Function, primals: Sequence[Any], vectors: Any) -> tuple[Any, Any, Any]:
    """Run `mx.vjp` or `mx.jvp` on the flattened trees. Return the outputs' tree and the two flat results."""
    trees = []

    def flat(*leaves: mx.array) -> list[mx.array]:
        result = fun(*_refilled(list(primals), iter(leaves)))
        trees.append(list(result) if isinstance(result, (list, tuple)) else [result])
        return _leaves(trees[-1])

    leaves = _leaves(list(primals))
    values, products = _on_fitting_stream(leaves, lambda: transform(flat, leaves, _leaves(vectors)))
    return trees[-1], iter(values), iter(products)


def vjp(fun: _Function, primals: Sequence[Any], cotangents: Sequence[Any]) -> tuple[list[Any], list[Any]]:
    """The list of outputs of `fun(*primals)`, and the product of `cotangents` with its Jacobian for each primal."""
    outputs, values, products = _linearised(mx.vjp, fun, primals, cotangents)
    return _refilled(outputs, values), _refilled(list(primals), products)


def jvp(fun: _Function, primals: Sequence[Any], tangents: Sequence[Any]) -> tuple[list[Any], list[Any]]:
    """The list of outputs of `fun(*primals)`, and for each the product of its Jacobian with `tangents`."""
    outputs, values, products = _linearised(mx.jvp, fun, primals, tangents)
    return _refilled(outputs, values), _refilled(outputs, products)
