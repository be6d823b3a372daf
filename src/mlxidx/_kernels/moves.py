"""Launches of the kernels that move data without reading it. Those with indices also return the alarm."""

import math
from typing import Final

import mlx.core as mx

from mlxidx._base.axes import Shape
from mlxidx._kernels.geometry import ALARM_OUTPUT, Geometry
from mlxidx._kernels.launch import FLIGHT, MAX_GROUPS, THREADS, Kernel, groups_for, words

_GATHER: Final = Kernel("gather", "x first second fill", "out alarm", needs="site")
_GATHER_STAGED: Final = Kernel("gather_staged", "x first fill", "out alarm", needs="site")
_CLAIM: Final = Kernel("claim", "first second", "owners alarm", needs="site")
_MERGE: Final = Kernel("merge", "x owners values", "out", needs="site")
_DIAGONAL: Final = Kernel("diagonal", "x", "out")

# Rows worth staging: they fit in threadgroup memory, and are long and many enough to occupy the GPU.
_STAGED_BYTES: Final = range(4096, 32768 + 1)
_STAGED_ROWS: Final = 256
# The rows that one team of `claim` covers, and the most teams. Each team reads every index.
_CLAIM_SPAN: Final = 2**22
_CLAIM_TEAMS: Final = 8


def _groups_for_rows(rows: int, geometry: Geometry, itemsize: int) -> int:
    """Enough groups if the addresses are aligned. If not, the kernel takes narrower words and loops."""
    row_bytes = geometry.inner * itemsize
    width = itemsize if geometry.along else math.gcd(row_bytes, 16)
    return groups_for(geometry.outer * rows * row_bytes // width, THREADS * FLIGHT)


def gather(x: mx.array, geometry: Geometry, fill: mx.array, shape: Shape) -> list[mx.array]:
    """The selection, of `shape`. `fill` holds the value for a bad index 16 times."""
    result, alarm = _gather_words(words(x), geometry, words(fill), shape)
    return [mx.view(result, x.dtype), alarm]


def _gather_words(x: mx.array, geometry: Geometry, fill: mx.array, shape: Shape) -> list[mx.array]:
    outputs = [(shape, x.dtype), ALARM_OUTPUT]
    if (
        geometry.inner == 1
        and len(geometry.indices) == 1
        and geometry.length * x.itemsize in _STAGED_BYTES
        and _STAGED_ROWS <= geometry.outer < 2**31
        and geometry.length <= 4 * geometry.entries < 2**32
    ):
        groups = min(geometry.outer, MAX_GROUPS)
        return _GATHER_STAGED([x, geometry.indices[0], fill], geometry.numbers(), outputs, groups)
    return _GATHER(
        [x, *geometry.pair, fill],
        geometry.numbers(),
        outputs,
        _groups_for_rows(geometry.entries, geometry, x.itemsize),
        PAIR=len(geometry.indices) == 2,
        Offset=geometry.offset(x.itemsize),
    )


def assign(x: mx.array, geometry: Geometry, values: mx.array) -> list[mx.array]:
    """`x` with the selection replaced by `values`, which are 0-d or of its shape. The last entry wins."""
    if geometry.entries >= 2**32 - 1:
        raise ValueError(f"cannot assign through {geometry.entries} indices; the limit is {2**32 - 2}")
    offset = geometry.offset(x.itemsize)
    teams = 1 if geometry.along else min(-(-geometry.length // _CLAIM_SPAN), _CLAIM_TEAMS)
    team_size = min(groups_for(geometry.indices[0].size, THREADS * FLIGHT), MAX_GROUPS // teams)
    owners, alarm = _CLAIM(
        geometry.pair,
        geometry.numbers(team_size, -(-geometry.length // teams)),
        [(x.shape if geometry.along else geometry.lengths, mx.uint32), ALARM_OUTPUT],
        teams * team_size,
        True,
        Offset=offset,
        **geometry.index_template(),
    )
    single = values.ndim == 0
    if single:
        values = mx.broadcast_to(values, (-(-geometry.inner // 16), 16))
    groups = _groups_for_rows(geometry.length, geometry, x.itemsize)
    inputs = [words(x), owners, words(values)]
    (result,) = _MERGE(inputs, geometry.numbers(single), [(x.shape, inputs[0].dtype)], groups, Offset=offset)
    return [mx.view(result, x.dtype), alarm]


def spread(x: mx.array, shape: Shape, start: int, step: int) -> mx.array:
    """Zeros of `shape`, with the entries of `x` at the flat positions start, start + step, and so on."""
    entries = words(x)
    (result,) = _DIAGONAL([entries], (x.size, start, step), [(shape, entries.dtype)], groups_for(x.size, THREADS), True)
    return mx.view(result, x.dtype)
