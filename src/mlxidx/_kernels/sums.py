"""Launches of the kernels that add up: by index, and along a vector."""

from typing import Final, NamedTuple

import mlx.core as mx

from mlxidx._base import dtypes
from mlxidx._base.axes import MAX_EXTENT, Shape
from mlxidx._base.fusion import fused
from mlxidx._kernels.geometry import ALARM_OUTPUT, Geometry
from mlxidx._kernels.launch import FLIGHT, MAX_GROUPS, THREADS, Kernel, groups_for, words

_ACCUMULATE: Final = Kernel("accumulate", "first second values order", "table alarm", needs="site")
_PLACE: Final = Kernel("place", "first second ends", "order filled", needs="site")
_TALLY: Final = Kernel("tally", "indices", "table", needs="prefix")
_SCAN: Final = Kernel("scan", "x ends", "out", needs="prefix")

# Sorting the entries by destination pays for this many elements, in rows at least this long.
_ORDERED_ELEMENTS: Final = 2**25
_ORDERED_INNER: Final = 16
_ORDERED_RUN: Final = 32
# A group's cache is worth clearing and emptying for this many runs per thread, given enough groups.
_PASSES: Final = 16
_ENOUGH_GROUPS: Final = 512
_CACHE_BYTES: Final = 16384
# The bins in a section of `tally`, and the indices in a share. Each section reads every index.
_SECTION: Final = 16384
_SHARE: Final = 60 * 1024
_MOST_SECTIONS: Final = 12
_TILE: Final = 16 * THREADS
# MLX 0.32.5 scans a vector with one group, which beats three launches up to about this length.
LONG_VECTOR: Final = 2**16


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


def _order_by_destination(geometry: Geometry) -> list[mx.array]:
    rows = geometry._replace(outer=1, inner=1)
    counts, alarm = accumulate(rows, mx.array(1, mx.uint32), (rows.length,))
    order, _ = _PLACE(
        [*rows.pair, running_sum(counts, mx.uint32)],
        rows.numbers(),
        [((rows.entries,), mx.uint32), ((rows.length,), mx.uint32)],
        groups_for(rows.entries, THREADS),
        True,
        PAIR=len(rows.indices) == 2,
        Offset=rows.offset(4),
    )
    return [order, alarm]


def accumulate(geometry: Geometry, values: mx.array, shape: Shape, rule: KeyRule | None = None) -> list[mx.array]:
    """A table of `shape` with the sum of the real `values` aimed at each place, and the alarm.

    `values` are 0-d or of the selection's shape. With a `rule` they are uint32, and their greatest key is kept.
    """
    sum_type = _sum_type(values.dtype)
    ordered = (
        not geometry.along
        and geometry.inner >= _ORDERED_INNER
        and geometry.outer * geometry.entries * geometry.inner >= _ORDERED_ELEMENTS
        and max(geometry.entries, geometry.length) <= MAX_EXTENT
    )
    order, *order_alarm = _order_by_destination(geometry) if ordered else geometry.indices[:1]
    run, columns = (_ORDERED_RUN, 4) if ordered else (FLIGHT, 1)
    items = geometry.outer * -(-geometry.entries // run) * -(-geometry.inner // columns)
    passes = 1 if ordered else min(-(-items // (THREADS * _ENOUGH_GROUPS)), _PASSES)
    passes = max(passes, -(-items // (THREADS * MAX_GROUPS)))
    size = geometry.outer * geometry.length * geometry.inner
    copies = min(_CACHE_BYTES // sum_type.size // size, 32)
    single = values.ndim == 0
    table, alarm = _ACCUMULATE(
        [*geometry.pair, mx.broadcast_to(values, (16,)) if single else values, order],
        geometry.numbers(single, passes, 1 << copies.bit_length() >> 1, *(rule or (0, 0, 0))),
        [(shape, sum_type), ALARM_OUTPUT],
        groups_for(items, THREADS * passes),
        True,
        Offset=geometry.offset(1),
        Sum=sum_type,
        RUN=run,
        COLUMNS=columns,
        LARGEST=rule is not None,
        ORDERED=ordered,
        CACHED=not ordered and size < 2**32,
        **geometry.index_template(),
    )
    return [_from_halves(table) if table.itemsize == 8 else table, *(order_alarm or [alarm])]


def can_tally(indices: mx.array, bins: int) -> bool:
    """Whether `tally` serves these indices, and has enough of them to fill the GPU."""
    sections = -(-bins // _SECTION)
    is_enough = indices.size * sections >= _SHARE * _ENOUGH_GROUPS
    return is_enough and sections <= _MOST_SECTIONS and indices.itemsize >= 4 and indices.size <= MAX_EXTENT


def tally(indices: mx.array, bins: int) -> mx.array:
    """How often each number in [0, bins) occurs in `indices`, which hold no other, as uint32."""
    sections = -(-bins // _SECTION)
    groups, index = groups_for(indices.size, _SHARE) * sections, words(indices)
    return _TALLY([index], (index.size, bins, sections), [((bins,), mx.uint32)], groups, True, Index=index.dtype)[0]


def running_sum(x: mx.array, dtype: mx.Dtype) -> mx.array:
    """The inclusive sums of a vector, in float32 for float32 or in a 4- or 8-byte dtype for integers."""
    if x.size <= LONG_VECTOR:
        return mx.cumsum(x.astype(dtype))
    tiles = groups_for(x.size, _TILE)
    types = {"Item": x.dtype, "Sum": _sum_type(dtype)}
    (totals,) = _SCAN([x, x], (x.size,), [((tiles,), dtype)], tiles, False, TOTALS=True, **types)
    return _SCAN([x, mx.cumsum(totals)], (x.size,), [(x.shape, dtype)], tiles, False, TOTALS=False, **types)[0]
