"""Large sorts, selections and sums on the CPU, where MLX 0.32.5 takes up to 15 times as long as NumPy.

NumPy's fast routines are unstable, so each function here settles the ties itself.
"""

from functools import partial
from typing import Any, Final

import mlx.core as mx
import numpy as np
from numpy.typing import NDArray

from mlxidx._base.convert import from_numpy, to_numpy, widened
from mlxidx._indexing.sort_keys import sort_keys
from mlxidx._kernels.sort_plan import SortPlan
from mlxidx._mlx import buffers
from mlxidx._mlx.streams import backend
from mlxidx._mlx.tracing import any_traced, can_read
from mlxidx._ops.host import by_numpy

# From this many elements NumPy repays the wait for them.
HOST_SORT_FROM: Final = 2**12
_HOST_EXTREME_FROM: Final = 2**15
_HOST_REDUCE_FROM: Final = 2**18
# NumPy starts its loop anew for each row.
_LONG_ROW: Final = 128
# Up to this length NumPy's stable sort is as fast as its other one.
_SHORT_ROW: Final = 4
# Up to this length a sort of packed words costs less than a partition and the search for what it kept.
_SORTED_ROW: Final = 128
# This many elements and their indices stay in the cache.
_BLOCK: Final = 2**16
# NumPy lacks bfloat16, and with AVX-512 its fast sort can misplace float16 numbers beside a NaN.
_BY_KEYS: Final = mx.float16, mx.bfloat16, mx.complex64


def _argsort(keys: NDArray[Any]) -> NDArray[Any]:
    """A key and its index in one word cannot tie with another, and words sort faster than indices do."""
    if keys.itemsize <= 2 or keys.shape[-1] <= _SHORT_ROW:
        return np.argsort(keys, stable=True)
    order: NDArray[Any] = np.arange(keys.shape[-1])
    if keys.itemsize == 4 or int(keys.max()) - int(keys.min()) < 2**32:
        ranks = np.subtract(keys, keys.min(), dtype=np.int64, casting="unsafe", order="C")
    else:
        order, ordered = np.argsort(keys), np.sort(keys)
        is_new = ordered[..., 1:] != ordered[..., :-1]
        if is_new.all():
            return order
        ranks = np.zeros(keys.shape, np.int64)
        np.cumsum(is_new, -1, out=ranks[..., 1:])
    ranks <<= 31
    ranks |= order
    ranks.sort()
    ranks &= 2**31 - 1
    return ranks


def _first(keys: NDArray[Any], kept: int) -> NDArray[Any]:
    """The first `kept` indices of `_argsort`."""
    length = keys.shape[-1]
    if 4 * kept > length or (keys.itemsize == 4 and length <= _SORTED_ROW):
        return _argsort(keys)[..., :kept]
    rows = keys.reshape(-1, length)
    last = np.partition(rows, kept - 1)[:, kept - 1, None]
    found: NDArray[Any] = np.flatnonzero(rows <= last)
    if found.size > len(rows) * kept:  # Of the keys that tie for the last place, the first ones stay.
        row = found // length
        ties = rows.ravel()[found] == last[row, 0]
        ends = np.searchsorted(row, np.arange(len(rows)), "right")
        seen, surplus = np.cumsum(ties), np.diff(ends, prepend=0) - kept
        found = found[~ties | (seen <= (seen[ends - 1] - surplus)[row])]
    found = found.reshape(-1, kept)
    return (np.take_along_axis(found, _argsort(rows.ravel()[found]), 1) % length).reshape(*keys.shape[:-1], kept)


def _values(x: mx.array, plan: SortPlan) -> mx.array:
    source = to_numpy(x)  # Waits.
    result = from_numpy(source)
    values, is_float = buffers.writable(result), source.dtype.kind == "f"
    mirror = np.negative if is_float else np.invert
    if plan.descending:
        mirror(values, out=values)
    if plan.pivots:
        values.partition(plan.pivots)
    else:
        values.sort(stable=values.itemsize == 1)
    if plan.descending:
        mirror(values, out=values)
    if is_float:
        # Equal floats may differ in their bits. Each row has as many of them as before, so they go back in order.
        bits = source.view(f"i{source.itemsize}")
        if bits.min() == np.iinfo(bits.dtype).min:  # That is -0.0.
            values[values == 0] = source[source == 0]
        if np.isnan(values[..., max(plan.pivots, default=-1) :].max()):
            values[np.isnan(values)] = source[np.isnan(source)]
    return result


def sorts(x: mx.array) -> bool:
    """Whether `arrange` pays."""
    return x.size >= HOST_SORT_FROM and backend() == "cpu"


def arrange(x: mx.array, plan: SortPlan) -> tuple[mx.array | None, mx.array | None] | None:
    """The values or else the indices that `plan` asks for along the last axis. None if a trace hides them."""
    if not (plan.indices or plan.kept or x.dtype in _BY_KEYS or any_traced(x)):
        return _values(x, plan), None
    if not can_read(keys := sort_keys(x, plan.descending)):  # Waits.
        return None
    if plan.pivots:
        return None, from_numpy(np.argpartition(to_numpy(keys), plan.pivots))
    return None, from_numpy(_first(to_numpy(keys), plan.kept) if plan.kept else _argsort(to_numpy(keys)))


def extreme(ufunc: np.ufunc, x: mx.array, axes: tuple[int, ...], keepdims: bool) -> mx.array | None:
    """The reduction by `maximum`, `minimum`, `fmax` or `fmin`."""
    if x.size < _HOST_REDUCE_FROM or x.shape[-1] < _LONG_ROW or x.dtype == mx.complex64:
        return None
    return by_numpy(partial(ufunc.reduce, axis=axes, keepdims=keepdims), x)  # Waits.


def extreme_index(x: mx.array, axis: int, largest: bool) -> mx.array | None:
    """The index of the first NaN, or else of the first extreme, without `axis`."""
    if x.size < _HOST_EXTREME_FROM or backend() != "cpu" or not can_read(x):  # Waits.
        return None
    values = buffers.writable(widened(x) if x.dtype == mx.bfloat16 else x)  # NumPy would copy a read-only array.
    return from_numpy(np.asarray((np.argmax if largest else np.argmin)(values, axis)))


def segment_sum(
    values: mx.array, weights: mx.array | None, ids: mx.array, size: int, rows: mx.array | None
) -> mx.array | None:
    """The sums of `values[rows] * weights` by id, a block at a time. Entries with the id `size` are dropped."""
    columns, given = values.size // len(values), [x for x in (values, weights, ids, rows) if x is not None]
    if ids.size * columns < _BLOCK or backend() != "cpu" or not can_read(*given):  # Waits.
        return None
    table, targets = to_numpy(widened(values)), to_numpy(ids)
    sources, scales = (None if x is None else to_numpy(widened(x)) for x in (rows, weights))
    sums, within, step = np.zeros((size + 1, *values.shape[1:]), table.dtype), np.arange(columns), -(-_BLOCK // columns)
    with np.errstate(all="ignore"):
        for start in range(0, ids.size, step):
            block = slice(start, start + step)
            part = (
                table[block] if sources is None else table[np.minimum(sources[block].astype(np.intp), len(table) - 1)]
            )
            if scales is not None:
                part = (part.T * scales[block].T).T
            # `add.at` is fast only for a vector.
            np.add.at(sums.ravel(), (targets[block, None].astype(np.intp) * columns + within).ravel(), part.ravel())
    return from_numpy(sums[:size])
