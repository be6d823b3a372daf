"""`vjp` and `jvp`, the products of a function's Jacobian with a vector."""

from collections.abc import Iterator, Sequence
from typing import Any

import mlx.core as mx
import numpy as np

from mlxidx._array.write_queue import note_outputs
from mlxidx._base.convert import as_array, cast
from mlxidx._mlx.memory import contiguous
from mlxidx._mlx.objects import unwrap
from mlxidx._mlx.streams import with_cpu_fallback
from mlxidx._transforms.float64 import run_transform
from mlxidx._transforms.trees import ARRAYS, CONTAINERS, Function, like, maker


def _map_by_key(change: Function, tree: Any) -> Any:
    """`tree` with each leaf changed, and dicts visited in one order, or a tangent would meet the wrong primal."""
    if isinstance(tree, dict):
        changed = {key: _map_by_key(change, tree[key]) for key in sorted(tree, key=repr)}
        return maker(tree)([changed[key] for key in tree])
    if isinstance(tree, CONTAINERS):
        return maker(tree)([_map_by_key(change, item) for item in tree])
    if isinstance(tree, (*ARRAYS, float, np.floating)):
        return change(tree)
    if tree is not None:  # Left as it is, it would come back as its own derivative.
        raise TypeError(f"vjp and jvp take and give only arrays, in lists, tuples and dicts, not {tree!r:.80}")
    return None


def _flat(tree: Any) -> list[mx.array]:
    found: list[mx.array] = []
    _map_by_key(lambda x: found.append(as_array(x)), tree)
    return found


def _refilled(tree: Any, values: Iterator[mx.array]) -> Any:
    return _map_by_key(lambda x: like(x, unwrap(next(values))), tree)


def taking_a_cotangent(x: mx.array) -> mx.array:
    """`x` as an output of `mx.vjp`. MLX 0.32.5 skips one that comes straight from `stop_gradient`, and mispairs."""
    return with_cpu_fallback(contiguous, x)


def _linearised(transform: Function, fun: Function, primals: list[Any], vectors: Any) -> tuple[Any, Iterator[mx.array]]:
    """Run `mx.vjp` or `mx.jvp` on the flattened trees. Return the tree of outputs and the flat products."""
    outputs: list[Any] = []

    def flat(*tracers: mx.array) -> list[mx.array]:
        result = fun(*_refilled(primals, iter(tracers)))
        outputs.extend(result if isinstance(result, (list, tuple)) else [result])
        values = _flat(outputs)
        if transform is not mx.vjp:
            return values
        if len(directions) != len(values):  # MLX 0.32.5 ignores any that are left over.
            raise ValueError(f"vjp needs as many cotangents as outputs ({len(values)}), not {len(directions)}")
        return list(map(taking_a_cotangent, values)) if len(values) > 1 else values

    directions = _flat(vectors)
    points = _flat(primals)
    if transform is mx.jvp:
        if len(directions) != len(points):
            raise ValueError(f"jvp needs as many tangents as primals ({len(points)}), not {len(directions)}")
        # MLX would pass on a tangent's own dtype.
        directions = [
            with_cpu_fallback(cast, *pair) for pair in zip(directions, [x.dtype for x in points], strict=True)
        ]
    values, products = run_transform(transform, flat, points, directions)
    note_outputs(values)
    return _refilled(outputs, iter(values)), iter(products)


def vjp(fun: Function, primals: Sequence[Any], cotangents: Sequence[Any]) -> tuple[list[Any], list[Any]]:
    """The list of outputs of `fun`, and for each primal the product of `cotangents` with its Jacobian.

    Args:
        fun: A function that takes and gives arrays, which may be in lists, tuples and dicts.
        primals: Its arguments.
        cotangents: One for each output, of its shape.

    Raises:
        TypeError: An argument or output is no array.
        ValueError: The cotangents do not match the outputs in number or shape.

    Example:
        >>> [y], [slope] = xp.vjp(lambda x: x[[0, 0]], [xp.zeros(2)], [xp.asarray([1.0, 2.0])])
        >>> slope.tolist()
        [3.0, 0.0]
    """
    outputs, products = _linearised(mx.vjp, fun, list(primals), cotangents)
    return outputs, _refilled(list(primals), products)


def jvp(fun: Function, primals: Sequence[Any], tangents: Sequence[Any]) -> tuple[list[Any], list[Any]]:
    """The list of outputs of `fun`, and for each the product of its Jacobian with `tangents`.

    Args:
        fun: A function that takes and gives arrays, which may be in lists, tuples and dicts.
        primals: Its arguments.
        tangents: One for each primal, of its shape.

    Raises:
        TypeError: An argument or output is no array.
        ValueError: The tangents do not match the primals.

    Example:
        >>> [y], [slope] = xp.jvp(lambda x: x[[0, 0]], [xp.zeros(2)], [xp.asarray([1.0, 2.0])])
        >>> slope.tolist()
        [1.0, 1.0]
    """
    outputs, products = _linearised(mx.jvp, fun, list(primals), tangents)
    return outputs, _refilled(outputs, products)
