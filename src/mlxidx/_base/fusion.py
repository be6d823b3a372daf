"""Several elementwise steps in one pass over memory."""

from collections.abc import Callable
from functools import wraps
from typing import Final

import mlx.core as mx
import numpy as np

from mlxidx._base.tracing import may_compile

# Below this many elements the passes saved never repay the compiler's start-up.
FUSE_FROM: Final = 2**18


def fused(function: Callable[..., mx.array]) -> Callable[..., mx.array]:
    """Run an elementwise function of arrays as one kernel when an operand is large.

    MLX 0.32.5 prints a float constant into the kernel with too few digits, so pass any constant that
    is not a short decimal as an operand.
    """
    compiled = mx.compile(function, shapeless=True)

    @wraps(function)
    def call(*operands: mx.array) -> mx.array:
        for operand in operands:
            if operand.size >= FUSE_FROM and may_compile():
                # A shapeless kernel of MLX 0.32.5 takes the greatest extent of each axis, unchecked: it would
                # read past the end of an operand that is empty or does not broadcast.
                shape = np.broadcast_shapes(*(x.shape for x in operands))
                return function(*operands) if 0 in shape else compiled(*operands)
        return function(*operands)

    return call
