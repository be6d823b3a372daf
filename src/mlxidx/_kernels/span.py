"""The launches that find the range of many indices in one pass."""

from typing import Final

import mlx.core as mx

from mlxidx._kernels.launch import FLIGHT, THREADS, Kernel, groups_for

# An end of the range that is this far from zero may be farther.
SATURATED: Final = 2**31 - 1
_MOST_GROUPS: Final = 1024

_SPAN: Final = Kernel("span", "x", "out", "size")


def span(x: mx.array) -> list[mx.array]:
    """The least and the greatest of some integers, as one array."""
    groups = min(groups_for(x.size, 2 * FLIGHT * THREADS), _MOST_GROUPS)
    (pairs,) = _SPAN([x], {"size": x.size}, [((2 * groups,), mx.int32)], groups, Index=x.dtype)
    return _SPAN([pairs], {"size": pairs.size}, [((2,), mx.int32)], 1, Index=mx.int32)
