"""Adapters for NumPy, MLX and mlxidx: how each loads, waits and compares, and its best call for each operation."""

import copy
import math
from functools import partial

import mlx.core as mx
import numpy as np

import mlxidx as xp

NO_INDICES = (
    "diag",
    "mask",
    "nonzero",
    "unique",
    "cumulative_sum",
    "write_items",
    "write_pairs",
    "write_mask",
    "coordinates",
)


class Library:
    """The operations as NumPy spells them, on the namespace `ns`."""

    name: str
    version: str
    device: str

    def bind(self, recipe):
        return partial(getattr(self, recipe.operation), **recipe.options)

    def load(self, array):
        """A copy of the ndarray that is resident on the device."""
        return self.ns.array(array)

    def adopt(self, loaded):
        return loaded

    def wait(self, results):
        pass

    def release(self):
        """Hand cached memory back, so that the next library has the device to itself."""

    def equal(self, result, expected):
        return bool(self.ns.array_equal(result, expected))

    def take(self, x, i, axis=0):
        return self.ns.take(x, i, axis=axis)

    def take_along_axis(self, x, i, axis):
        return self.ns.take_along_axis(x, i, axis=axis)

    def take_by_key(self, x, i):
        return x[i]

    def take_by_at(self, x, i):
        return x[i]

    def take_backward(self, x, i, cotangent):
        return self.add(self.ns.zeros_like(x), i, cotangent)

    def pairs(self, x, i, j):
        return x[i, j]

    def by_key(self, x, *indices):
        return x[indices]

    def block(self, x, i, j):
        return x[i[:, None], j]

    def write_mask(self, x, mask, v):
        x[mask] = v
        return x

    def coordinates(self, mask):
        return self.ns.nonzero(mask)

    def repeat(self, x, counts):
        return self.ns.repeat(x, counts)

    def write_beside(self, x, i, v):
        x[i, 3] = v
        return x

    def write_apart(self, x, i, j, v):
        x[i, :, j] = v
        return x

    def assign(self, x, i, v, axis=0):
        x[(slice(None),) * axis + (i,)] = v
        return x

    def put(self, x, i, v):
        return self.assign(copy.copy(x), i, v)

    def at(self, ufunc, x, i, v):
        out = x.copy()
        getattr(self.ns, ufunc).at(out, i, v)
        return out

    def add(self, x, i, v):
        return self.at("add", x, i, v)

    def min(self, x, i, v):
        return self.at("minimum", x, i, v)

    def max(self, x, i, v):
        return self.at("maximum", x, i, v)

    def multiply(self, x, i, v):
        return self.at("multiply", x, i, v)

    def diag(self, x):
        return self.ns.diag(x)

    def mask(self, x, mask):
        return x[mask]

    def nonzero(self, mask):
        return self.ns.nonzero(mask)[0]

    def unique_values(self, x):
        return self.ns.unique(x)

    def unique_counts(self, x):
        return self.ns.unique(x, return_counts=True)

    def unique_inverse(self, x):
        return self.ns.unique(x, return_inverse=True)

    def cumulative_sum(self, x):
        # With an axis, CuPy takes its slower batched scan.
        return self.ns.cumsum(x, dtype=x.dtype)

    def write_items(self, x, count):
        length = x.shape[0]
        for step in range(count):
            x[step * 7919 % length] = 1.0
        return x

    def write_pairs(self, x, count):
        height, width = x.shape
        for step in range(count):
            x[step * 7919 % height, step * 31 % width] = step / 2
        return x

    def write_indexed(self, x, i, v, count):
        for _ in range(count):
            x[i] = v
        return x


class NumPy(Library):
    name, version, device, ns = "NumPy", np.__version__, "cpu", np


class Reference(NumPy):
    """The expected results."""

    def add(self, x, i, v):
        if x.ndim == 1:
            return super().add(x, i, v)
        # `np.add.at` is fast only in one dimension; blocks keep the flat indices in the cache.
        out, columns = x.copy(), np.arange(x.shape[1])
        for start in range(0, len(i), 1024):
            block = slice(start, start + 1024)
            np.add.at(out.ravel(), (i[block, None] * len(columns) + columns).ravel(), v[block].ravel())
        return out

    take_gradient = Library.take_backward

    def add_gradient(self, x, i, v):
        return x[i]


class Mlx(Library):
    name, version, ns = "MLX", mx.__version__, mx
    device = mx.default_device().type.name

    def bind(self, recipe):
        call = super().bind(recipe)
        return self.ns.compile(call) if recipe.compiled else call

    def load(self, array):
        # On CUDA, MLX 0.32 puts an array made from NumPy in managed memory, and would recycle that buffer
        # for a later result. The sum is in device memory, provided that `staged` is alive and so not donated.
        staged = mx.array(array)
        resident = staged + mx.zeros((), staged.dtype)
        mx.eval(resident)
        del staged
        self.release()
        return resident

    def wait(self, results):
        mx.eval(results)

    def release(self):
        mx.synchronize()
        mx.clear_cache()

    def equal(self, result, expected):
        return mx.array_equal(result, expected).item()

    def at(self, ufunc, x, i, v):
        return getattr(x.at[i], ufunc)(v)

    def take_backward(self, x, i, cotangent):
        return self.ns.vjp(lambda x: self.take(x, i), [x], [cotangent])[1][0]

    def take_gradient(self, x, i, weights):
        return self.ns.grad(lambda x: (self.take(x, i) * weights).sum())(x)

    def add_gradient(self, x, i, v):
        return self.ns.grad(lambda v: (self.add(x, i, v) * x).sum())(v)

    def cumulative_sum(self, x):
        return mx.cumsum(x)

    # MLX has no result whose shape depends on data. These are the usual workarounds.

    def mask(self, x, mask):
        ranks = mx.cumsum(mask.astype(mx.int32))
        count = ranks[-1].item()
        out = mx.zeros((count + 1, *x.shape[1:]), x.dtype)
        out[mx.where(mask, ranks - 1, count)] = x
        return out[:count]

    def nonzero(self, mask):
        return self.mask(mx.arange(mask.size), mask).astype(mx.int64)

    def coordinates(self, mask):
        found = self.nonzero(mask.flatten())
        return tuple(found // math.prod(mask.shape[axis + 1 :]) % mask.shape[axis] for axis in range(mask.ndim))

    def repeat(self, x, counts):
        ends = mx.cumsum(counts)
        return x[mx.searchsorted(ends, mx.arange(ends[-1].item()), side="right")]

    def run_starts(self, ordered):
        return mx.concatenate([mx.array([True]), ordered[1:] != ordered[:-1]])

    def unique_values(self, x):
        ordered = mx.sort(x)
        return self.mask(ordered, self.run_starts(ordered))

    def unique_counts(self, x):
        ordered = mx.sort(x)
        starts = self.nonzero(self.run_starts(ordered))
        return ordered[starts], mx.concatenate([starts[1:], mx.array([x.size])]) - starts

    def unique_inverse(self, x):
        order = mx.argsort(x)
        ordered = x[order]
        starts = self.run_starts(ordered)
        inverse = self.put(mx.zeros(x.shape, mx.int32), order, mx.cumsum(starts.astype(mx.int32)) - 1)
        return self.mask(ordered, starts), inverse.astype(mx.int64)


class Mlxidx(Mlx):
    """mlxidx in a mode that does not wait."""

    name, ns, mode = "mlxidx", xp, "clip"

    def adopt(self, loaded):
        return xp.asarray(loaded)

    def take(self, x, i, axis=0):
        return xp.take(x, i, axis=axis, mode=self.mode)

    def take_along_axis(self, x, i, axis):
        return xp.take_along_axis(x, i, axis=axis, mode=self.mode)

    def take_by_at(self, x, i):
        return x.at[i].get(mode=self.mode)

    def pairs(self, x, i, j):
        return self.take_by_at(x, (i, j))

    def assign(self, x, i, v, axis=0):
        xp.put(x, i, v, axis=axis, mode=self.mode)
        return x

    def put(self, x, i, v):
        return self.at("set", x, i, v)

    def at(self, ufunc, x, i, v):
        return getattr(x.at[i], ufunc)(v, mode=self.mode)

    def write_indexed(self, x, i, v, count):
        for _ in range(count):
            xp.put(x, i, v, mode=self.mode)
        return x

    def cumulative_sum(self, x):
        return xp.cumulative_sum(x, dtype=x.dtype)

    def unique_values(self, x):
        return xp.unique_values(x)

    def unique_counts(self, x):
        return xp.unique_counts(x)

    def unique_inverse(self, x):
        return xp.unique_inverse(x)

    mask, nonzero, coordinates, repeat = Library.mask, Library.nonzero, Library.coordinates, Library.repeat


class Checked(Mlxidx):
    """mlxidx by default: it checks the indices, and takes plain keys."""

    name, mode = "checked", "raise"
    pairs, assign, write_indexed = Library.pairs, Library.assign, Library.write_indexed

    # The operations that have no mode, and so no second time.
    MODELESS = (*NO_INDICES, "take_by_key", "by_key", "block", "repeat", "write_beside", "write_apart")


class FirstUse(Checked):
    """mlxidx by default, with index arrays that it has not seen before, and whose range it must wait for."""

    name = "first use"
    MODELESS = NO_INDICES

    def bind(self, recipe):
        call = super().bind(recipe)
        # A plain handle has the values of an array and none of its facts.
        return lambda x, *rest: call(x, *(xp.asarray(mx.array.__copy__(argument)) for argument in rest))
