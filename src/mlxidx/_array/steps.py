"""The steps that lead from an array to a view of it, and back."""

from collections.abc import Callable, Sequence
from typing import Any, Final, NamedTuple, TypeAlias

import mlx.core as mx
import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from mlxidx._base.axes import as_shape
from mlxidx._base.convert import from_parts
from mlxidx._base.dtypes import TO_NUMPY
from mlxidx._indexing import basic
from mlxidx._indexing.diagonal import diagonal
from mlxidx._mlx.objects import unwrap


class Kind(NamedTuple):
    """One way to make a view. Each function also takes the step's argument."""

    cut: Callable[[mx.array, Any], mx.array]  # From the base to the view.
    paste: Callable[[mx.array, Any, mx.array], mx.array] | None  # The base with a new view; None if read-only.
    mirror: Callable[[NDArray[Any], Any], NDArray[Any]]  # The same step in NumPy, to follow the strides.


Step: TypeAlias = tuple[Kind, Any]


def _same_size(dtype: mx.Dtype) -> np.dtype[Any]:
    return TO_NUMPY[mx.float16 if dtype == mx.bfloat16 else dtype]


def _mirror_select(shadow: NDArray[Any], key: basic.Basic) -> NDArray[Any]:
    return shadow[(*(basic.as_slice(entry) if isinstance(entry, range) else entry for entry in key), ...)]


def _cut_bits(x: mx.array, dtype: mx.Dtype) -> mx.array:
    if x.ndim:  # MLX 0.32.5 lets the new length overflow.
        as_shape(x.shape[-1] * x.itemsize // dtype.size)
    # MLX 0.32.5 misreads a reversed or broadcast array when the item size changes.
    return mx.view(x if x.itemsize == dtype.size else mx.contiguous(x), dtype)


def _paste_part(x: mx.array, part: int, new: mx.array) -> mx.array:
    parts = [mx.real(x), mx.imag(x)]
    parts[part] = new
    return from_parts(*parts)


# The argument is a normalised basic key.
SELECT: Final = Kind(basic.select, basic.replace, _mirror_select)
# The argument is the order of the axes.
PERMUTE: Final = Kind(mx.transpose, lambda x, axes, new: mx.transpose(new, np.argsort(axes).tolist()), np.transpose)
# The argument is the new shape, without -1.
RESHAPE: Final = Kind(
    mx.reshape,
    lambda x, shape, new: mx.reshape(new, x.shape),
    lambda shadow, shape: shadow.reshape(shape, copy=False),
)
# The argument is the new shape.
BROADCAST: Final = Kind(mx.broadcast_to, None, np.broadcast_to)
# The argument is (offset, axis1, axis2).
DIAGONAL: Final = Kind(lambda x, where: diagonal(x, *where), None, lambda shadow, where: shadow.diagonal(*where))
# The argument is 0 for the real part of a complex array and 1 for the imaginary part.
PART: Final = Kind(
    lambda x, part: mx.imag(x) if part else mx.real(x),
    _paste_part,
    lambda shadow, part: shadow.imag if part else shadow.real,
)
# The argument is the dtype that the same bits are read as.
BITS: Final = Kind(
    _cut_bits,
    lambda x, dtype, new: _cut_bits(new, x.dtype),
    lambda shadow, dtype: shadow.view(_same_size(dtype)),
)


def follow(root: mx.array, steps: Sequence[Step]) -> mx.array:
    """The view that `steps` cut from `root`."""
    value = unwrap(root)
    for kind, argument in steps:
        value = kind.cut(value, argument)
    return value


def simplified(steps: Sequence[Step]) -> list[Step]:
    """`steps` with each run of selections, transposes or reshapes merged.

    A write then touches only what it selects, and costs no more through a long chain of views.
    """
    merged: list[Step] = []
    for kind, argument in steps:
        if merged and merged[-1][0] is kind:
            if kind is SELECT:
                argument = basic.compose(merged.pop()[1], argument)
            elif kind is PERMUTE:
                argument = tuple(map(merged.pop()[1].__getitem__, argument))
            elif kind is RESHAPE:
                merged.pop()
        merged.append((kind, argument))
    return merged


def slab(steps: Sequence[Step], ndim: int) -> tuple[int | None, int | None]:
    """An axis of the root and an index on it that confine the view, or two Nones."""
    axes: Sequence[int] = range(ndim)
    for kind, argument in steps:
        if kind is SELECT:
            for axis, entry in zip(axes, (entry for entry in argument if entry is not None), strict=False):
                if isinstance(entry, int):
                    return axis, entry
        if kind is not PERMUTE:
            break
        axes = [axes[axis] for axis in argument]
    return None, None


def numpy_would_share(root: mx.array, steps: Sequence[Step]) -> bool:
    """Whether NumPy could take `steps` from a row-major `root` without a copy."""
    # Only the strides are used: nothing may read the shadow, whose memory does not exist.
    item = np.empty(1, _same_size(root.dtype))
    shadow = as_strided(item, (root.size,), item.strides, writeable=False).reshape(root.shape)
    try:
        for kind, argument in steps:
            shadow = kind.mirror(shadow, argument)
    except ValueError:
        return False
    return True
