"""Launches of the kernels that move data without reading it. Those with indices also return the out-of-bounds flag."""

import math
from typing import Final

import mlx.core as mx

from mlxidx._base.axes import Shape
from mlxidx._kernels.dims import FLAG_OUTPUT, KernelDims, indexing_kernel
from mlxidx._kernels.launch import FLIGHT, MAX_GROUPS, THREADS, Kernel, groups_for, words

# Rows worth staging: they fit in threadgroup memory, and are long and many enough to occupy the GPU.
_STAGED_BYTES: Final = range(4096, 32768 + 1)
_STAGED_ROWS: Final = 256
# The rows that one team of `claim` covers, and the most teams. Each team reads every index.
_CLAIM_SPAN: Final = 2**22
_CLAIM_TEAMS: Final = 8

_GATHER: Final = indexing_kernel("gather", "x first second fill", "out out_of_bounds")
_GATHER_STAGED: Final = indexing_kernel(
    "gather_staged", "x first fill", "out out_of_bounds", STAGED_BYTES=_STAGED_BYTES[-1]
)
_CLAIM: Final = indexing_kernel("claim", "first second", "owners out_of_bounds", "team_size span")
_MERGE: Final = indexing_kernel("merge", "x owners values", "out", "single")
_DIAGONAL: Final = Kernel("diagonal", "x", "out", "size start step")


def _groups_for_rows(rows: int, dims: KernelDims, itemsize: int) -> int:
    """Enough groups if the addresses are aligned. If not, the kernel takes narrower words and loops."""
    row_bytes = dims.inner * itemsize
    width = itemsize if dims.along else math.gcd(row_bytes, 16)
    return groups_for(dims.outer * rows * row_bytes // width, THREADS * FLIGHT)


def gather(x: mx.array, dims: KernelDims, fill: mx.array, shape: Shape) -> list[mx.array]:
    """The selection, of `shape`. `fill` holds the value for a bad index 16 times."""
    result, out_of_bounds = _gather_words(words(x), dims, words(fill), shape)
    return [mx.view(result, x.dtype), out_of_bounds]


def _gather_words(x: mx.array, dims: KernelDims, fill: mx.array, shape: Shape) -> list[mx.array]:
    outputs = [(shape, x.dtype), FLAG_OUTPUT]
    if (
        dims.inner == 1
        and len(dims.indices) == 1
        and dims.length * x.itemsize in _STAGED_BYTES
        and _STAGED_ROWS <= dims.outer < 2**31
        and dims.length <= 4 * dims.entries < 2**32
    ):
        groups = min(dims.outer, MAX_GROUPS)
        return _GATHER_STAGED([x, dims.indices[0], fill], dims.numbers(), outputs, groups)
    return _GATHER(
        [x, *dims.pair, fill],
        dims.numbers(),
        outputs,
        _groups_for_rows(dims.entries, dims, x.itemsize),
        PAIR=len(dims.indices) == 2,
        Offset=dims.offset(x.itemsize),
    )


def scatter_set(x: mx.array, dims: KernelDims, values: mx.array) -> list[mx.array]:
    """`x` with the selection replaced by `values`, which are 0-d or of its shape. The last entry wins."""
    if dims.entries >= 2**32 - 1:
        raise ValueError(f"cannot assign through {dims.entries} indices; the limit is {2**32 - 2}")
    offset = dims.offset(x.itemsize)
    teams = 1 if dims.along else min(-(-dims.length // _CLAIM_SPAN), _CLAIM_TEAMS)
    team_size = min(groups_for(dims.indices[0].size, THREADS * FLIGHT), MAX_GROUPS // teams)
    owners, out_of_bounds = _CLAIM(
        dims.pair,
        dims.numbers(team_size=team_size, span=-(-dims.length // teams)),
        [(x.shape if dims.along else dims.lengths, mx.uint32), FLAG_OUTPUT],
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
    return [mx.view(result, x.dtype), out_of_bounds]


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
