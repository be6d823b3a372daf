"""Random inputs. Each recipe names an operation of `libraries.py` and says how to draw its arguments."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np


class Draw:
    """A source of random arrays, and of sizes multiplied by `scale`."""

    def __init__(self, seed: list[int], scale: float):
        self.rng = np.random.default_rng(seed)
        self.scale = scale

    def size(self, count: int, rank: int = 1) -> int:
        """Scale one of `rank` axes that all shrink together."""
        return max(2, round(count * self.scale ** (1 / rank)))

    def values(self, shape: tuple[int, ...], dtype: str) -> np.ndarray:
        """Random bits. Floats lose the top bit of their exponent, since a NaN would not equal itself."""
        kind, size = np.dtype(dtype).kind, math.prod(shape) * np.dtype(dtype).itemsize
        raw = self.rng.bit_generator.random_raw(-(-size // 8)).view(np.uint8)[:size]
        if kind in "fc":
            width = np.finfo(dtype).bits // 8
            raw[width - 1 :: width] &= 0xBF
        return raw.view(dtype).reshape(shape)

    def addends(self, shape: tuple[int, ...], dtype: str) -> np.ndarray:
        """Floats are odd multiples of 1/128, whose sums are exact in any order and so can be checked exactly."""
        if np.dtype(dtype).kind != "f":
            return self.values(shape, dtype)
        return np.multiply(self.values(shape, "int8") | 1, 1 / 128, dtype=dtype)

    def small(self, shape: tuple[int, ...], dtype: str) -> np.ndarray:
        return self.rng.integers(-1000, 1000, shape, dtype)

    def factors(self, shape: tuple[int, ...], dtype: str) -> np.ndarray:
        """Powers of two, whose products are exact in any order."""
        return self.rng.choice(np.array([-2, -0.5, 0.5, 2], dtype), shape)

    def indices(self, count: int, length: int, order: str = "random", index: str = "int64") -> np.ndarray:
        if order == "distinct":
            return self.rng.choice(length, min(count, length), replace=False).astype(index, copy=False)
        if order == "skewed":
            # Zipf's law: the chance of index k falls as 1 / (k + 1).
            return ((length + 1) ** self.rng.random(count) - 1).astype(index).clip(0, length - 1)
        indices = self.rng.integers(0, length, count, index)
        return np.sort(indices) if order == "sorted" else indices

    def mask(self, count: int, density: float) -> np.ndarray:
        return self.rng.integers(0, 2**16, count, np.uint16) < round(density * 2**16)


@dataclass(frozen=True)
class Recipe:
    operation: str
    draw: Callable[[Draw], tuple[np.ndarray, ...]]
    options: dict[str, Any] = field(default_factory=dict)
    # Applied to the first argument once it is on the device, because loading makes an array contiguous.
    view: Callable[[Any], Any] = lambda x: x
    in_place: bool = False
    compiled: bool = False


def take(dtype, count, length, *row, operation="take", step=1, **pattern) -> Recipe:
    """Read `count` rows of shape `row` from `length`, which lie `step` apart in their buffer."""

    def draw(d):
        rows = d.size(length)
        return d.values((rows * step, *row), dtype), d.indices(d.size(count), rows, **pattern)

    return Recipe(operation, draw, view=lambda x: x[::step] if step > 1 else x)


def take_columns(dtype, height, width, *, transposed=False) -> Recipe:
    def draw(d):
        shape = d.size(height, 2), d.size(width, 2)
        return d.values(shape[::-1] if transposed else shape, dtype), d.indices(shape[1], shape[1])

    return Recipe("take", draw, {"axis": 1}, view=lambda x: x.T if transposed else x)


def take_along_axis(dtype, *sides, axis) -> Recipe:
    def draw(d):
        shape = tuple(d.size(side, len(sides)) for side in sides)
        return d.values(shape, dtype), d.indices(math.prod(shape), shape[axis]).reshape(shape)

    return Recipe("take_along_axis", draw, {"axis": axis})


def pairs(dtype, count, height, width) -> Recipe:
    def draw(d):
        shape = d.size(height, 2), d.size(width, 2)
        return d.values(shape, dtype), *(d.indices(d.size(count), side) for side in shape)

    return Recipe("pairs", draw)


def update(operation, dtype, count, length, *row, values=Draw.addends, **pattern) -> Recipe:
    """An array of `length` rows of shape `row`, `count` indices into it, and a row for each index."""

    def draw(d):
        x = values(d, (d.size(length), *row), dtype)
        indices = d.indices(d.size(count), len(x), **pattern)
        return x, indices, values(d, (len(indices), *row), dtype)

    return Recipe(operation, draw, in_place=operation == "assign")


def put(dtype, count, length, *row, operation="put", **pattern) -> Recipe:
    """No index repeats, because the peers leave the winner to chance."""
    return update(operation, dtype, count, length, *row, values=Draw.values, order="distinct", **pattern)


def assign_columns(dtype, side) -> Recipe:
    def draw(d):
        length = d.size(side, 2)
        x, values = d.values((length, length), dtype), d.values((length, length // 2), dtype)
        return x, d.indices(length // 2, length, "distinct"), values

    return Recipe("assign", draw, {"axis": 1}, in_place=True)


def writes(operation, count, *sides, each=0) -> Recipe:
    """A loop of `count` writes into one array: at Python integers, or at `each` indices held in an array."""

    def draw(d):
        x = d.values(tuple(d.size(side, len(sides)) for side in sides), "float32")
        extra = (d.indices(each, len(x), "distinct"), d.values((min(each, len(x)),), "float32")) if each else ()
        return x, *extra

    return Recipe(operation, draw, {"count": count}, in_place=True)


def diag(dtype, length) -> Recipe:
    return Recipe("diag", lambda d: (d.values((d.size(length, 2),), dtype),))


def mask(dtype, count, density, *row) -> Recipe:
    return Recipe("mask", lambda d: (d.values((d.size(count), *row), dtype), d.mask(d.size(count), density)))


def nonzero(count, density) -> Recipe:
    return Recipe("nonzero", lambda d: (d.mask(d.size(count), density),))


def unique(operation, dtype, count, distinct=None) -> Recipe:
    """Values in [0, `distinct`), or over the whole range of `dtype`."""
    if distinct is None:
        return Recipe(operation, lambda d: (d.values((d.size(count),), dtype),))
    return Recipe(operation, lambda d: (d.indices(d.size(count), d.size(distinct), index=dtype),))


def cumulative_sum(dtype, count) -> Recipe:
    return Recipe("cumulative_sum", lambda d: (d.addends((d.size(count),), dtype),))


def sliced_rows(dtype, count, length, width, kept) -> Recipe:
    """Rows of the first `kept` columns of a table."""
    return replace(take(dtype, count, length, width, operation="take_by_key"), view=lambda x: x[:, :kept])


def transposed_rows(dtype, count, side) -> Recipe:
    def draw(d):
        length = d.size(side, 2)
        return d.values((length, length), dtype), d.indices(d.size(count, 2), length)

    return Recipe("take_by_key", draw, view=lambda x: x.T)


def items(dtype, count, *sides) -> Recipe:
    """`count` elements, by an index array for each axis."""

    def draw(d):
        shape = tuple(d.size(side, len(sides)) for side in sides)
        return d.values(shape, dtype), *(d.indices(d.size(count), side) for side in shape)

    return Recipe("by_key", draw)


def block(dtype, height, width, side) -> Recipe:
    def draw(d):
        length = d.size(side, 2)
        return d.values((length, length), dtype), *(d.indices(d.size(count, 2), length) for count in (height, width))

    return Recipe("block", draw)


def write_mask(dtype, count, density) -> Recipe:
    def draw(d):
        chosen = d.mask(d.size(count), density)
        return d.values(chosen.shape, dtype), chosen, d.values((np.count_nonzero(chosen),), dtype)

    return Recipe("write_mask", draw, in_place=True)


def coordinates(side, density) -> Recipe:
    def draw(d):
        length = d.size(side, 3)
        return (d.mask(length**3, density).reshape((length,) * 3),)

    return Recipe("coordinates", draw)


def repeat(dtype, count, most) -> Recipe:
    return Recipe("repeat", lambda d: (d.values((d.size(count),), dtype), d.indices(d.size(count), most + 1)))


def cache_write(operation, dtype, count, blocks, slots, heads, width) -> Recipe:
    """One slot of `count` blocks of a cache: the same slot for "write_beside", and one each for "write_apart"."""

    def draw(d):
        chosen = d.indices(count, d.size(blocks), "distinct")
        values = d.values((len(chosen), heads, width), dtype)
        if operation == "write_beside":
            return d.values((d.size(blocks), slots, heads, width), dtype), chosen, values
        return d.values((d.size(blocks), heads, slots, width), dtype), chosen, d.indices(len(chosen), slots), values

    return Recipe(operation, draw, in_place=True)
