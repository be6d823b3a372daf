"""The elementwise operations whose vmap rule is wrong in MLX 0.32.5 unless both operands are mapped.

The bitwise ones then read beyond the smaller operand, and `not_equal` mislays the batch axis.
"""

from collections.abc import Callable, Sequence
from typing import Final, TypeAlias

import mlx.core as mx

from mlxidx._mlx.dtype_patch import code
from mlxidx._mlx.tracing import may_be_traced

_Binary: TypeAlias = Callable[[mx.array, mx.array], mx.array]

_BOOL: Final = code(mx.bool_)


def mapped_alike(*operands: mx.array) -> Sequence[mx.array]:
    """Operands of one dtype, with their values. If vmap maps over one of them, it maps over all."""
    if len(operands) < 2 or not may_be_traced(*operands):
        return operands
    first, *others = operands
    for other in others:
        first = mx.where(True, first, other)
    return [first, *(mx.where(True, other, first) for other in others)]


def mappable(operation: _Binary) -> _Binary:
    """`operation`, right under vmap whichever operand is mapped."""
    return lambda a, b: operation(*mapped_alike(a, b)) if may_be_traced(a, b) else operation(a, b)


def _or_logical(logical: _Binary, bitwise: _Binary) -> _Binary:
    """Masks are the commonest operands, and the logical operation spares them the look for a trace."""
    return lambda a, b: logical(a, b) if code(a.dtype) == _BOOL else bitwise(a, b)


not_equal = mappable(mx.not_equal)
bitwise_and = _or_logical(mx.logical_and, mappable(mx.bitwise_and))
bitwise_or = _or_logical(mx.logical_or, mappable(mx.bitwise_or))
bitwise_xor = mappable(mx.bitwise_xor)
