"""Launches of the kernels that move data without reading it."""

import math
from typing import Final

import mlx.core as mx

from mlxidx._base.axes import Shape
from mlxidx._kernels.dims import AXES, KernelDims, axes_of, indexing_kernel
from mlxidx._kernels.launch import FLIGHT, MAX_GROUPS, THREADS, Kernel, groups_for, words

# The longest row that `gather_staged` holds.
STAGED_BYTES: Final = 32768
# The rows that one team of `claim` covers, and the most teams. Each team reads every index.
_CLAIM_SPAN: Final = 2**22
_CLAIM_TEAMS: Final = 8

_GATHER: Final = indexing_kernel("gather", "x first second fill", "out", f"axis {AXES}").strided()
_GATHER_STAGED: Final = indexing_kernel("gather_staged", "x first fill", "out", STAGED_BYTES=STAGED_BYTES)
_CLAIM: Final = indexing_kernel("claim", "first second", "owners", "team_size span")
_MERGE: Final = indexing_kernel("merge", "x owners values", "out", "single")
_DIAGONAL: Final = Kernel("diagonal", "x", "out", "size start step")


def _groups_for_rows(rows: int, dims: KernelDims, itemsize: int) -> int:
    """Enough groups if the addresses are aligned. If not, the kernel takes narrower words and loops."""
    row_bytes = dims.inner * itemsize
    width = itemsize if dims.along else math.gcd(row_bytes, 16)
    return groups_for(dims.outer * rows * row_bytes // width, THREADS * FLIGHT)


def gather(x: mx.array, axis: int, dims: KernelDims, fill: mx.array, shape: Shape) -> mx.array:
    """The selection, of `shape`, from `x` in any layout. `fill` holds the value for a bad index 16 times."""
    items = words(x)
    (result,) = _GATHER(
        [items, *dims.pair, words(fill)],
        dims.numbers(axis=axis, **axes_of(x.shape)),
        [(shape, items.dtype)],
        _groups_for_rows(dims.entries, dims, x.itemsize),
        PAIR=len(dims.indices) == 2,
        Offset=dims.offset(x.itemsize),
    )
    return mx.view(result, x.dtype)


def gather_staged(x: mx.array, dims: KernelDims, fill: mx.array, shape: Shape) -> mx.array:
    """The same for one index array on the last axis, which holds up to STAGED_BYTES."""
    inputs = [words(x), dims.indices[0], words(fill)]
    (result,) = _GATHER_STAGED(inputs, dims.numbers(), [(shape, inputs[0].dtype)], min(dims.outer, MAX_GROUPS))
    return mx.view(result, x.dtype)


def scatter_set(x: mx.array, dims: KernelDims, values: mx.array) -> mx.array:
    """`x` with the selection replaced by `values`, which are 0-d or of its shape. The last entry wins."""
    if dims.entries >= 2**32 - 1:
        raise ValueError(f"cannot assign through {dims.entries} indices; the limit is {2**32 - 2}")
    offset = dims.offset(x.itemsize)
    teams = 1 if dims.along else min(-(-dims.length // _CLAIM_SPAN), _CLAIM_TEAMS)
    team_size = min(groups_for(dims.indices[0].size, THREADS * FLIGHT), MAX_GROUPS // teams)
    (owners,) = _CLAIM(
        dims.pair,
        dims.numbers(team_size=team_size, span=-(-dims.length // teams)),
        [(x.shape if dims.along else dims.lengths, mx.uint32)],
        teams * team_size,
        True,
        Offset=offset,
        **dims.index_template(),
    )
    single = values.ndim == 0
    if single:
        values = mx.broadcast_to(values, (-(-dims.inner // 16), 16))
    groups = _groups_for_rows(dims.length, dims, x.itemsize)
    inputs = [words(x), owners, words(values)]
    (result,) = _MERGE(inputs, dims.numbers(single=single), [(x.shape, inputs[0].dtype)], groups, Offset=offset)
    return mx.view(result, x.dtype)


def write_diagonal(x: mx.array, shape: Shape, start: int, step: int) -> mx.array:
    """Zeros of `shape`, with the entries of `x` at the flat positions start, start + step, and so on."""
    entries = words(x)
    (result,) = _DIAGONAL(
        [entries],
        {"size": x.size, "start": start, "step": step},
        [(shape, entries.dtype)],
        groups_for(x.size, THREADS),
        True,
    )
    return mx.view(result, x.dtype)
