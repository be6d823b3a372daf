"""Results whose length depends on a mask. Each waits once, for the count, unless it is given a size."""

from functools import lru_cache, partial
from typing import Final

import mlx.core as mx
import numpy as np

from mlxidx._autodiff import rules
from mlxidx._base.axes import MAX_EXTENT
from mlxidx._base.convert import cast, from_numpy, scalar, to_numpy
from mlxidx._base.device import check_size
from mlxidx._indexing import facts
from mlxidx._indexing.primitives import gather, scatter_set
from mlxidx._indexing.rows import unravel
from mlxidx._indexing.spec import IndexSpec, fitted
from mlxidx._kernels import float64, launch, masks
from mlxidx._kernels.dims import MAX_AXES
from mlxidx._mlx.tracing import any_traced, require_values

PURPOSE: Final = "a result whose length depends on the data"
_REMEDY: Final = "use where, or nonzero with size="
_FOUND: Final = IndexSpec(0, "trusted", distinct=True)


def _counted(mask: mx.array) -> tuple[mx.array, mx.array, int]:
    bits, ends = masks.pack(mx.stop_gradient(mask))
    total = mx.max(ends)  # The last of them as a slice would have the host read them all, which CUDA must copy.
    require_values(total, PURPOSE, _REMEDY)  # Waits.
    size = int(total)
    check_size((size,), mx.bool_)
    return bits, ends, size


def positions(mask: mx.array) -> mx.array:
    """The row-major positions of the true entries, as int64."""
    if mask.size == 0:
        return mx.zeros((0,), mx.int64)
    if launch.enabled():
        bits, ends, size = _counted(mask)
        found = masks.compact(bits, ends, size) if size else mx.zeros((0,), mx.int64)
    else:
        require_values(mask, PURPOSE, _REMEDY)  # Waits.
        found = from_numpy(np.flatnonzero(to_numpy(mask)), mx.int64)
    return facts.note(found, 0, mask.size - 1, distinct=True, ascending=True)


def coordinates(mask: mx.array) -> tuple[mx.array, ...]:
    """The indices of the true entries, one array for each axis."""
    if launch.enabled() and 1 < mask.ndim <= MAX_AXES and 0 < mask.size < 2**32:
        bits, ends, size = _counted(mask)
        found = tuple(mx.unstack(masks.coordinates(bits, ends, size, mask.shape))) if size else None
    else:
        flat = positions(mask)
        if mask.ndim == 1:
            return (flat,)
        found = unravel(flat, mask.shape) if flat.size else None
    indices = found or [mx.zeros((0,), mx.int64) for _ in mask.shape]
    return tuple(facts.note(index, 0, length - 1) for index, length in zip(indices, mask.shape, strict=True))


def _scatter_first(size: int, mask: mx.array) -> mx.array:
    flat = mx.flatten(mask)
    ranks = mx.where(flat, mx.cumsum(cast(flat, mx.int32)) - 1, scalar(size, mx.int32))
    nowhere = mx.full((size,), -1, mx.int64)
    return scatter_set(nowhere, [ranks], mx.arange(flat.size, dtype=mx.int64), IndexSpec(0, "fill", distinct=True))


def _compact_first(size: int, mask: mx.array) -> mx.array:
    bits, ends = masks.pack(mask)
    return mx.where(mx.arange(size) < ends[-1:], masks.compact(bits, ends, size), -1)


@lru_cache(maxsize=64)
def _first_function(size: int) -> rules.Function:
    return rules.with_rules_of(partial(_scatter_first, size), partial(_compact_first, size), reused=False)


def first_positions(mask: mx.array, size: int) -> mx.array:
    """The first `size` positions of true entries, and -1 after the last. This does not wait."""
    if size == 0 or mask.size == 0:
        return mx.full((size,), -1, mx.int64)
    mask = mx.stop_gradient(mask)
    return _first_function(size)(mask) if launch.enabled() else _scatter_first(size, mask)


def _read_at(x: mx.array, found: mx.array) -> mx.array:
    if x.size <= MAX_EXTENT:
        return gather(mx.flatten(x), [found], _FOUND)
    return gather(x, unravel(found, x.shape), _FOUND)


def compress(x: mx.array, mask: mx.array) -> mx.array:
    """`x[mask]` for a mask of the same shape."""
    if float64.can_move(x.size, x):
        return float64.moved(compress, x, mask)
    if not launch.enabled() or mask.size == 0:
        return _read_at(x, positions(mask))
    needs_rules = any_traced(x)  # Asked first, since the GPU is idle from the wait to the next launch.
    bits, ends, size = _counted(mask)
    if size == 0:
        return mx.zeros((0,), x.dtype)
    compact = partial(masks.compact, bits, ends, size)
    if not needs_rules:
        return compact(x)
    return rules.with_rules_of(lambda x: _read_at(x, compact()), compact, reused=False)(x)


def _write_at(x: mx.array, found: mx.array, values: mx.array) -> mx.array:
    if x.size <= MAX_EXTENT:
        return mx.reshape(scatter_set(mx.flatten(x), [found], values, _FOUND), x.shape)
    return scatter_set(x, unravel(found, x.shape), values, _FOUND)


def expand(x: mx.array, mask: mx.array, values: mx.array) -> mx.array:
    """`x` after `x[mask] = values`, for a mask of the same shape."""
    if float64.can_move(x.size, x, values):
        return float64.moved(expand, x, mask, values)
    if not launch.enabled() or mask.size == 0:
        return _write_at(x, positions(mask), values)
    bits, ends, size = _counted(mask)
    values = mx.broadcast_to(fitted(values, (size,)), (size,))
    if size == 0:
        return x
    if any_traced(x, values):
        return _write_at(x, masks.compact(bits, ends, size), values)
    return masks.expand(bits, ends, x, values)
