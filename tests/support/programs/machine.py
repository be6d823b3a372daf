"""A pool of arrays that exist twice, in NumPy and in mlxidx, and the random arguments for calls on them."""

import random
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import array_api_compat.numpy as numpy_namespace
import numpy as np

import mlxidx as xp
from mlxidx._array.scalars import is_scalar
from support.helpers import INTEGERS, host, random_bits, small_numbers
from support.keys import outcome

POOL = 8
LARGEST = 400
EXTENTS = [0, 1, 1, 2, 2, 2, 3, 3, 3, 3, 4, 4, 4, 5, 7]
WORKERS = ThreadPoolExecutor(2)
NONSENSE = [1.5, "a", slice(None, None, 0), [0.5], 2**70, 99, -99]


class Pair(NamedTuple):
    theirs: np.ndarray
    ours: Any


class Export(NamedTuple):
    """An ndarray that shares the memory of an array, and NumPy's side of that array."""

    shared: np.ndarray
    theirs: np.ndarray


def root_of(values):
    return values if values.base is None else root_of(values.base)


def side(value, which):
    """`value` with one side of each pair in it."""
    if isinstance(value, Pair):
        return value[which]
    return type(value)(side(item, which) for item in value) if type(value) in (list, tuple) else value


def is_tame(values):
    """Whether arithmetic on `values` is exact in every dtype: they are small whole numbers."""
    with np.errstate(all="ignore"):
        return bool(np.all((values == np.round(values)) & (np.abs(values.astype(complex)) < 5)))


def assert_agree(ours, theirs):
    """Quicker than NumPy's assertion, which is called only to describe a difference."""
    if ours.dtype != theirs.dtype or ours.shape != theirs.shape or ours.tobytes() != theirs.tobytes():
        np.testing.assert_array_equal(ours, theirs, strict=True)


class Machine:
    def __init__(self, seed, dtypes, tally):
        self.random, self.rng = random.Random(seed), np.random.default_rng(seed)
        self.choice = self.random.choice
        # Few dtypes in one program, so that its arrays meet each other.
        self.dtypes = [np.dtype(name) for name in self.random.choices(dtypes, k=3)]
        self.tally, self.calls = tally, 0
        self.shared, self.worker_rate = deque(maxlen=3), self.choice([0.0, 0.0, 0.3])
        self.pool, self.exports, self.log = [], deque(maxlen=4), deque(maxlen=12)

    def chance(self, probability):
        return self.random.random() < probability

    def shape(self):
        return tuple(self.random.choices(EXTENTS, k=self.choice([0, 1, 1, 2, 2, 2, 3, 3, 4])))

    def pair(self, values):
        return Pair(np.array(values), xp.asarray(values))

    def fresh(self, shape, dtype, tame=False):
        return self.pair((small_numbers if tame or self.chance(0.6) else random_bits)(self.rng, shape, dtype))

    def array(self, kinds="biufc", tame="", ndim=0):
        """An array of one of these kinds and at least `ndim` axes. Of the kinds in `tame` it has tame values."""
        fitting = [x for x in self.pool if x.theirs.dtype.kind in kinds and x.theirs.ndim >= ndim]
        if fitting and self.chance(0.9):
            x = self.choice(fitting)
            if x.theirs.dtype.kind not in tame or is_tame(x.theirs):
                return x
        dtype = self.dtype(kinds)
        shape = self.shape()
        return self.keep(self.fresh((3,) * (ndim - len(shape)) + shape, dtype, dtype.kind in tame))

    def dtype(self, kinds="biufc"):
        fallback = np.dtype({"b": "bool", "i": "int32", "f": "float32", "c": "complex64"}[kinds[0]])
        return self.choice([dtype for dtype in self.dtypes if dtype.kind in kinds] or [fallback])

    def like(self, shape, dtype, tame=""):
        """An array that most likely broadcasts to `shape`. One from the pool may overlap the other operand."""
        needs_taming = dtype.kind in tame
        fitting = [x for x in self.pool if x.theirs.dtype == dtype and x.theirs.shape == shape]
        if fitting and self.chance(0.6) and (x := self.choice(fitting)) and (not needs_taming or is_tame(x.theirs)):
            return x
        if self.chance(0.3):
            shape = tuple(self.choice([extent, 1]) for extent in shape[self.random.randint(0, len(shape)) :])
        return self.fresh((6, *shape[1:]) if self.chance(0.03) else shape, dtype, needs_taming)

    def number(self, dtype):
        return small_numbers(self.rng, (), dtype).item()

    def axis(self, x):
        ndim = x.theirs.ndim
        return self.random.randrange(-ndim, ndim) if ndim and self.chance(0.96) else ndim + 1

    def axes(self, x):
        several = tuple(self.random.sample(range(x.theirs.ndim), self.random.randint(0, x.theirs.ndim)))
        return self.choice([None, self.axis(x), self.axis(x), several])

    def indices(self, length, shape, dtype=None):
        reach = length + self.chance(0.05)
        dtype = dtype or self.choice([d for d in self.dtypes if d.name in INTEGERS] + [np.dtype("int64")])
        reach = min(reach, np.iinfo(dtype).max)
        return self.pair(self.rng.integers(0 if dtype.kind == "u" else -reach, max(reach, 1), shape).astype(dtype))

    def slice(self):
        start, stop = (self.choice([None, None, self.random.randint(-6, 6)]) for _ in range(2))
        return slice(start, stop, self.choice([None, None, None, 1, -1, -1, 2, -2, 3, 2**40]))

    def key(self, x, basic=False):
        shape, entries, axis = x.theirs.shape, [], 0
        common = self.choice([(2,), (3,), (6,), (2, 2), (1,)])
        while axis < len(shape) and self.chance(0.8):
            kind = self.choice(["int", "slice", "slice", "new"] + ([] if basic else ["array", "array", "mask"]))
            if kind == "mask":
                extents = shape[axis : axis + self.choice([1, 1, 2, 4])]
                entries.append(self.fresh(extents, bool))
                axis += len(extents) - 1
            elif kind == "array":
                entries.append(self.indices(shape[axis], common))
            elif kind == "int":
                index = self.random.randint(-shape[axis], shape[axis] - self.chance(0.95) * bool(shape[axis]))
                entries.append(Pair(np.int64(index), xp.sum(xp.asarray([index, 0]))) if self.chance(0.2) else index)
            else:
                entries.append(self.slice() if kind == "slice" else None)
            axis += kind != "new"
        if self.chance(0.15):
            entries.append(...)
        if self.chance(0.02):
            entries = [self.choice(NONSENSE)]
        return entries[0] if len(entries) == 1 and self.chance(0.7) else tuple(entries)

    def keep(self, pair):
        if pair.theirs.size <= LARGEST and pair.theirs.ndim <= 5 and max(pair.theirs.shape, default=0) <= LARGEST:
            self.pool.append(pair)
            if len(self.pool) > POOL:
                self.check(self.pool.pop(self.random.randrange(POOL)))
        else:
            self.check(pair)
        return pair

    def record(self, name, args, kwargs):
        self.log.append((name, args, kwargs))
        self.tally[name] += 1
        self.calls += 1

    def run(self, name, function, *args, view=False, oracle=None, **kwargs):
        """Call `function(namespace, *args)` on both sides. Both fail alike, or the results join the pool."""
        self.record(name, args, kwargs)
        if view and is_scalar(args[0].ours):  # NumPy's side holds a scalar as a 0-d array, which would have views.
            args = Pair(args[0].theirs.copy(), args[0].ours), *args[1:]
        before = [(export.theirs.copy(), root_of(export.theirs).tobytes()) for export in self.shared]

        def call(f, module, which):
            return outcome(lambda: f(module, *side(args, which), **{k: side(v, which) for k, v in kwargs.items()}))

        theirs = call(oracle or function, numpy_namespace, 0)
        ours = self.on_some_thread(call, function, xp, 1)
        if theirs is None:
            self.part_exports(args[0], before)
        if isinstance(theirs, type) or isinstance(ours, type):
            # Of two faults in one call either may be reported, so the classes are compared in the other tests.
            assert isinstance(theirs, type), f"mlxidx raised {ours.__name__} and NumPy did not"
            assert isinstance(ours, type), f"NumPy raised {theirs.__name__} and mlxidx did not"
            self.tally["refused"] += 1
        elif theirs is not None:
            results = zip(theirs, ours, strict=True) if isinstance(theirs, (tuple, list)) else [(theirs, ours)]
            for expected, result in results:
                # Every array of mlxidx that is not a view counts as row-major.
                self.keep(Pair(np.asarray(expected) if view else np.array(expected, order="C"), result))

    def on_some_thread(self, function, *args):
        if self.chance(self.worker_rate):
            return WORKERS.submit(function, *args).result()
        return function(*args)

    def part_exports(self, target, before):
        """After a write to `target`, its exports keep their old values. An idle write may not have counted."""
        for export, (snapshot, root) in list(zip(self.shared, before, strict=True)):
            if root_of(export.theirs) is root_of(target.theirs):
                self.shared = deque((other for other in self.shared if other is not export), self.shared.maxlen)
                if root_of(export.theirs).tobytes() != root:
                    self.exports.append((export.shared, snapshot))

    def call(self, name, /, *args, **kwargs):
        """`run` for the namespace's function of this name."""
        self.run(name, lambda m, *args, **kwargs: getattr(m, name)(*args, **kwargs), *args, **kwargs)

    def check(self, pair):
        assert_agree(self.on_some_thread(host, pair.ours), pair.theirs)

    def check_all(self):
        for pair in self.pool:
            self.check(pair)
        for exported, snapshot in [*self.exports, *self.shared]:
            assert_agree(exported, snapshot)

    def story(self):
        """The last calls, with the present values of their operands."""
        lines = [f"{name}{side(args, 0)!r} {side(list(kwargs.items()), 0)!r}" for name, args, kwargs in self.log]
        return "\n".join(" ".join(line.split())[:400] for line in lines)
