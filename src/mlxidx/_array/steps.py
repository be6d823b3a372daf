"""The steps that lead from an array to a view of it."""

from collections.abc import Callable
from typing import Any, Final, NamedTuple

import mlx.core as mx

from mlxidx._array import layout
from mlxidx._array.layout import Layout
from mlxidx._array.strided import as_bits
from mlxidx._indexing import basic
from mlxidx._indexing.diagonal import diagonal
from mlxidx._mlx.objects import mlx_get


class Kind(NamedTuple):
    """One way to make a view. Each function also takes the step's argument."""

    cut: Callable[[mx.array, Any], mx.array]  # From the base's values to the view's.
    locate: Callable[[Layout, Any], Layout]  # From the base's layout to the view's.
    is_native: bool = False  # `cut` is a function of MLX's, which takes an `Array` and always returns a new object.


# The argument is a normalised basic key.
SELECT: Final = Kind(basic.select, layout.selected)
# The argument is a key as the user gave it, which passes `basic.is_native`.
NATIVE_KEY: Final = Kind(mlx_get, layout.selected)
# The argument is the order of the axes.
PERMUTE: Final = Kind(mx.transpose, layout.permuted, True)
# The argument is the new shape, without -1.
RESHAPE: Final = Kind(mx.reshape, layout.reshaped, True)
# The argument is the new shape.
BROADCAST: Final = Kind(mx.broadcast_to, layout.broadcast, True)
# The argument is (offset, axis1, axis2).
DIAGONAL: Final = Kind(lambda x, where: diagonal(x, *where), layout.diagonal)
# The argument is 0 for the real part of a complex array and 1 for the imaginary part.
PART: Final = Kind(lambda x, part: mx.imag(x) if part else mx.real(x), layout.part)
# The argument is the dtype that the same bits are read as.
BITS: Final = Kind(as_bits, layout.reinterpreted)
