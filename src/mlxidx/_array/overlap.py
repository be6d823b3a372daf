"""Finding the views that a write may touch, without looking at the others.

A view's bytes, taken modulo a period, fall in a window: the period of a row or a chunk is the whole root, and that of a
column is one row. Views are filed by the window that covers the least share of its period.
"""

import math
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import TypeAlias
from weakref import ref

import mlx.core as mx

from mlxidx._array.layout import Layout


class Entry(ref[mx.array]):
    """A view with its layout. It keeps neither the view nor the root alive."""

    __slots__ = ("bounds", "layout")
    __hash__ = object.__hash__
    layout: Layout
    bounds: tuple[int, int]


# A period and a power of two that no window exceeds.
_Scale: TypeAlias = tuple[int, int]


def _width(layout: Layout, period: int) -> int:
    """The length of the window that holds the layout's bytes modulo `period`."""
    pairs = zip(layout.shape, layout.strides, strict=True)
    return layout.dtype.size + sum([(extent - 1) * abs(stride) for extent, stride in pairs if stride % period])


def _best_scale(layout: Layout, nbytes: int) -> _Scale:
    best, share, period = nbytes, _width(layout, nbytes) / nbytes, 0
    for stride in sorted(
        (abs(s) for n, s in zip(layout.shape, layout.strides, strict=True) if n > 1 and s), reverse=True
    ):
        period = math.gcd(period, stride)
        if (covered := _width(layout, period) / period) < share:
            best, share = period, covered
    return best, 1 << (_width(layout, best) - 1).bit_length()


class ViewTable:
    """The views of one root that are not empty. Those that have died are dropped now and then."""

    def __init__(self, nbytes: int) -> None:
        self._nbytes = nbytes
        self._buckets: dict[_Scale, dict[int, list[Entry]]] = {}
        self._size = 0

    def __iter__(self) -> Iterator[Entry]:
        return (entry for buckets in self._buckets.values() for bucket in buckets.values() for entry in bucket)

    def __len__(self) -> int:
        return self._size

    def add(self, view: mx.array, layout: Layout) -> Entry:
        """File a view. One whose offset is traced may lie anywhere."""
        entry = Entry(view)
        entry.layout, entry.bounds = layout, (0, self._nbytes) if layout.terms else layout.bounds()
        period, width = scale = (1, 1) if layout.terms else _best_scale(layout, self._nbytes)
        self._buckets.setdefault(scale, {}).setdefault(entry.bounds[0] % period // width, []).append(entry)
        self._size += 1
        return entry

    def drop_dead(self) -> None:
        """Forget the views that have died."""
        kept: dict[_Scale, dict[int, list[Entry]]] = {}
        for scale, buckets in self._buckets.items():
            for place, bucket in buckets.items():
                if alive := [entry for entry in bucket if entry() is not None]:
                    kept.setdefault(scale, {})[place] = alive
        self._buckets = kept
        self._size = sum(1 for _ in self)

    def overlapping(self, written: Layout) -> list[Entry]:
        """The views that share a byte with `written`, and perhaps some more."""
        if written.terms:
            return list(self)
        low, high = written.bounds()
        found: list[Entry] = []
        for (period, width), buckets in self._buckets.items():
            start, reach = low % period, _width(written, period)
            candidates: Iterable[list[Entry]] = buckets.values()
            if reach + width < period and reach // width + 4 < len(buckets):
                # A window that starts up to `width` before the write reaches into it, around the period's end too.
                first, last = (start - width + 1) % period // width, (start + reach - 1) % period // width
                wraps = start - width + 1 < 0 or start + reach > period
                places = {*range(first, period // width + 1), *range(last + 1)} if wraps else range(first, last + 1)
                candidates = [buckets[place] for place in places if place in buckets]
            for entry in chain.from_iterable(candidates):
                ahead = (entry.bounds[0] - low) % period
                if entry.bounds[0] < high and low < entry.bounds[1] and (ahead < reach or period - ahead < width):
                    found.append(entry)
        return found
