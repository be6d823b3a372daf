"""Launches of the kernels that add up: by index, and along a vector."""

from typing import Final, NamedTuple

import mlx.core as mx

from mlxidx._base import dtypes
from mlxidx._base.axes import MAX_EXTENT, Shape
from mlxidx._kernels.dims import KernelDims, indexing_kernel
from mlxidx._kernels.launch import FLIGHT, MAX_GROUPS, THREADS, Kernel, groups_for, words
from mlxidx._mlx.compiling import fused

# The entries that a thread joins, when they are ordered by destination.
_ORDERED_RUN: Final = 32
# A group's cache is worth clearing and emptying for this many runs per thread, given enough groups.
_PASSES: Final = 16
_ENOUGH_GROUPS: Final = 512
_CACHE_BYTES: Final = 16384
# The bins in a section of `histogram`, and the indices in a share. Each section reads every index.
_SECTION: Final = 16384
_SHARE: Final = 60 * 1024
_MOST_SECTIONS: Final = 12
# The items that each thread of `scan` takes.
_PER_THREAD: Final = 16
# MLX 0.32.5 scans a vector with one group, which beats three launches up to about this length.
LONG_VECTOR: Final = 2**16

_ACCUMULATE: Final = indexing_kernel(
    "accumulate",
    "first second values order",
    "table",
    "single passes copies clear set nan_above",
    CACHE_BYTES=_CACHE_BYTES,
)
_PLACE: Final = indexing_kernel("place", "first second ends", "order filled")
_HISTOGRAM: Final = Kernel(
    "histogram", "indices", "table", "size bins sections", "prefix", SECTION=_SECTION, SHARE=_SHARE
)
_SCAN: Final = Kernel("scan", "x ends", "out", "size", "prefix", PER_THREAD=_PER_THREAD)


class KeyRule(NamedTuple):
    """How the bits of a number become an unsigned key."""

    clear: int  # The bits to flip where the top bit is clear.
    set: int  # And where it is set.
    nan_above: int  # A number whose other bits exceed this is NaN, and gets the greatest key.


def _sum_type(dtype: mx.Dtype) -> mx.Dtype:
    """Integers add as unsigned words, which wrap alike; 16-bit floats add as float32."""
    return mx.float32 if dtype in dtypes.REAL_FLOATING else dtypes.UNSIGNED_OF_SIZE[max(dtype.size, 4)]


@fused
def _from_halves(table: mx.array) -> mx.array:
    """The kernel counts the low half of a 64-bit sum as signed."""
    return table - ((table & 2**31) << 1)


def order_by_destination(dims: KernelDims) -> mx.array:
    """The entries, counted from 1, with those for one place together. Zeros at the end stand for dropped ones."""
    rows = dims._replace(outer=1, inner=1)
    counts = accumulate(rows, mx.array(1, mx.uint32), (rows.length,))
    order, _ = _PLACE(
        [*rows.pair, running_sum(counts, mx.uint32)],
        rows.numbers(),
        [((rows.entries,), mx.uint32), ((rows.length,), mx.uint32)],
        groups_for(rows.entries, THREADS),
        True,
        PAIR=len(rows.indices) == 2,
        Offset=rows.offset(4),
    )
    return order


def accumulate(
    dims: KernelDims, values: mx.array, shape: Shape, rule: KeyRule | None = None, order: mx.array | None = None
) -> mx.array:
    """A table of `shape` with the sum of the real `values` aimed at each place.

    `values` are 0-d or of the selection's shape. With a `rule` they are uint32, and their greatest key is kept.
    With the `order_by_destination`, most sums need no atomic.
    """
    sum_type = _sum_type(values.dtype)
    ordered = order is not None
    run, columns = (_ORDERED_RUN, 4) if ordered else (FLIGHT, 1)
    items = dims.outer * -(-dims.entries // run) * -(-dims.inner // columns)
    passes = 1 if ordered else min(-(-items // (THREADS * _ENOUGH_GROUPS)), _PASSES)
    passes = max(passes, -(-items // (THREADS * MAX_GROUPS)))
    size = dims.outer * dims.length * dims.inner
    copies = min(_CACHE_BYTES // sum_type.size // size, 32)
    single = values.ndim == 0
    (table,) = _ACCUMULATE(
        [*dims.pair, mx.broadcast_to(values, (16,)) if single else values, dims.indices[0] if order is None else order],
        dims.numbers(
            single=single, passes=passes, copies=1 << copies.bit_length() >> 1, **(rule or KeyRule(0, 0, 0))._asdict()
        ),
        [(shape, sum_type)],
        groups_for(items, THREADS * passes),
        True,
        Offset=dims.offset(1),
        Sum=sum_type,
        RUN=run,
        COLUMNS=columns,
        LARGEST=rule is not None,
        ORDERED=ordered,
        CACHED=not ordered and size < 2**32,
        **dims.index_template(),
    )
    return _from_halves(table) if table.itemsize == 8 else table


def fits_histogram(indices: mx.array, bins: int) -> bool:
    """Whether `histogram` serves these indices, and has enough of them to fill the GPU."""
    sections = -(-bins // _SECTION)
    is_enough = indices.size * sections >= _SHARE * _ENOUGH_GROUPS
    return is_enough and sections <= _MOST_SECTIONS and indices.itemsize >= 4 and indices.size <= MAX_EXTENT


def histogram(indices: mx.array, bins: int) -> mx.array:
    """How often each number in [0, bins) occurs in `indices`, which hold no other, as uint32."""
    sections = -(-bins // _SECTION)
    groups, index = groups_for(indices.size, _SHARE) * sections, words(indices)
    return _HISTOGRAM(
        [index],
        {"size": index.size, "bins": bins, "sections": sections},
        [((bins,), mx.uint32)],
        groups,
        True,
        Index=index.dtype,
    )[0]


def running_sum(x: mx.array, dtype: mx.Dtype) -> mx.array:
    """The inclusive sums of a vector, in float32 for float32 or in a 4- or 8-byte dtype for integers."""
    if x.size <= LONG_VECTOR:
        return mx.cumsum(x.astype(dtype))
    tiles = groups_for(x.size, _PER_THREAD * THREADS)
    types = {"Item": x.dtype, "Sum": _sum_type(dtype)}
    (totals,) = _SCAN([x, x], {"size": x.size}, [((tiles,), dtype)], tiles, False, TOTALS=True, **types)
    return _SCAN([x, mx.cumsum(totals)], {"size": x.size}, [(x.shape, dtype)], tiles, False, TOTALS=False, **types)[0]
