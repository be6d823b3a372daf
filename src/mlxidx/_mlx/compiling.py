"""The uses of `mx.compile`: fusing elementwise steps, and recording launches."""

from collections.abc import Callable, Sequence
from functools import cache, lru_cache, wraps
from typing import Final

import mlx.core as mx
import numpy as np

from mlxidx._mlx.memory import contiguous
from mlxidx._mlx.nesting import primals
from mlxidx._mlx.streams import backend
from mlxidx._mlx.tracing import may_compile

# Below this many elements the passes saved never repay the compiler's start-up.
FUSE_FROM: Final = 2**18


def precise(operation: Callable[..., mx.array], *operands: mx.array) -> mx.array:
    """`operation(*operands)` in MLX's precompiled kernel, even inside a function that is fused or compiled.

    From macOS 15 on, a fused kernel of MLX 0.32.5 takes the fast form of each function of floats that MLX does not call
    as `precise`, and `1e9 % 7` is then far off. MLX fuses no single step, and nothing across `contiguous`.
    """
    if backend() != "metal":
        return operation(*operands)
    apart = (contiguous(x, allow_col_major=True) for x in mx.broadcast_arrays(*operands))
    return contiguous(operation(*apart), allow_col_major=True)


@cache
def _shapeless(function: Callable[..., mx.array]) -> Callable[..., mx.array]:
    return mx.compile(function, shapeless=True)


def fused(function: Callable[..., mx.array]) -> Callable[..., mx.array]:
    """Run an elementwise function of arrays as one kernel when an operand is large.

    MLX 0.32.5 prints a float constant into the kernel with too few digits, so pass any constant that
    is not a short decimal as an operand. Call remainders, powers and `log1p` of floats through `precise`.
    """

    @wraps(function)
    def call(*operands: mx.array) -> mx.array:
        for operand in operands:
            # In a differentiation the placeholders of constants would be given rules, which cannot be replayed.
            if operand.size >= FUSE_FROM and may_compile() and not primals():
                # A shapeless kernel of MLX 0.32.5 takes the greatest extent of each axis, unchecked: it would
                # read past the end of an operand that is empty or does not broadcast.
                shape = np.broadcast_shapes(*(x.shape for x in operands))
                return function(*operands) if 0 in shape else _shapeless(function)(*operands)
        return function(*operands)

    return call


@lru_cache(maxsize=512)
def _recorded(
    function: Callable[..., Sequence[mx.array]], *shapes: tuple[int, ...]
) -> Callable[..., Sequence[mx.array]]:
    # One compiled function for each set of shapes, since MLX's own cache of shapes only grows.
    return mx.compile(lambda *arrays: function(*arrays))


def cached_compile(function: Callable[..., Sequence[mx.array]], *arrays: mx.array) -> Sequence[mx.array]:
    """`function(*arrays)`, from a recording if these shapes have come before. Planning launches costs more.

    `function` must not wait, nor compute elementwise with a size, which MLX would compile into a kernel.
    """
    return (_recorded(function, *[x.shape for x in arrays]) if may_compile() else function)(*arrays)
