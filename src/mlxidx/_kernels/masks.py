"""Launches of the kernels that compact and expand by a mask: count first, then write."""

from typing import Final

import mlx.core as mx

from mlxidx._base.axes import Shape
from mlxidx._kernels.dims import AXES, axes_of
from mlxidx._kernels.launch import THREADS, Kernel, words

_COUNT: Final = Kernel("count", "mask", "bits counts", "size", "prefix")
_COMPACT: Final = Kernel("compact", "x bits ends", "out", f"size {AXES}", "prefix")
_EXPAND: Final = Kernel("expand", "x values bits ends", "out", "size count", "prefix")


def pack(mask: mx.array) -> list[mx.array]:
    """The mask as bits, and how many ones there are up to the end of each group's share of them."""
    groups = -(-mask.size // (32 * THREADS))
    bits, counts = _COUNT([mask], {"size": mask.size}, [((groups, THREADS), mx.uint32), ((groups,), mx.int64)], groups)
    return [bits, mx.cumsum(counts) if groups > 1 else counts]


def compact(bits: mx.array, ends: mx.array, size: int, x: mx.array | None = None) -> mx.array:
    """The items of `x` at the first `size` ones, or without `x` their positions. The rest is undefined."""
    inputs = [bits if x is None else words(x), bits, ends]
    output = (size,), mx.int64 if x is None else inputs[0].dtype
    (result,) = _COMPACT(inputs, {"size": size, **axes_of((size,))}, [output], ends.size, VALUES=x is not None)
    return result if x is None else mx.view(result, x.dtype)


def coordinates(bits: mx.array, ends: mx.array, size: int, shape: Shape) -> mx.array:
    """The coordinates of all `size` ones, a row for each axis, in a mask of `shape` with fewer than 2**32 entries."""
    inputs, output = [bits, bits, ends], ((len(shape), size), mx.int64)
    return _COMPACT(inputs, {"size": size, **axes_of(shape)}, [output], ends.size, VALUES=False)[0]


def expand(bits: mx.array, ends: mx.array, x: mx.array, values: mx.array) -> mx.array:
    """`x` with the vector `values` at the ones."""
    inputs = [words(x), words(values), bits, ends]
    (result,) = _EXPAND(inputs, {"size": x.size, "count": values.size}, [(x.shape, inputs[0].dtype)], ends.size)
    return mx.view(result, x.dtype)
