"""A short set of calls, timed beside the same work in plain MLX."""

import statistics
from collections.abc import Callable, Iterator
from time import perf_counter
from types import SimpleNamespace
from typing import Any, Final, NamedTuple

import mlx.core as mx
import numpy as np

import mlxidx as xp

_ROW: Final = 64
_LEAST_ROUNDS: Final = 3
_SECONDS_EACH: Final = 0.5


class Workload(NamedTuple):
    """The same work in each library. Each call takes that library's inputs."""

    name: str
    ours: Callable[[Any], Any]
    mlx: Callable[[Any], Any]


def _inputs(size: int, convert: Callable[[Any], Any]) -> SimpleNamespace:
    """Floats that are summed are small whole numbers, so the two libraries must agree exactly."""
    rng, rows = np.random.default_rng(0), size // _ROW
    x, index = rng.integers(-9, 9, size).astype(np.float32), rng.integers(0, size, size, np.int32)
    arrays = {
        "x": x,
        "index": index,
        "few": x[:_ROW],
        "places": index[:8] % _ROW,
        "table": x.reshape(rows, _ROW),
        "rows": index[:rows] % rows,
        "bins": index % 256,
        "shuffle": rng.permutation(size).astype(np.int32),
        "distinct": rng.permutation(size).astype(np.float32),
    }
    # mlxidx remembers the range of an `Array`, but checks a plain array at every call.
    return SimpleNamespace(plain_index=mx.array(index), **{name: convert(a) for name, a in arrays.items()})


def _assigned(x: mx.array, index: mx.array, values: mx.array) -> mx.array:
    result = x[:]
    result[index] = values
    return result


def workloads() -> Iterator[Workload]:
    """Calls on 64 elements show the cost of a call, and the others that of the kernels."""

    def same(name: str, call: Callable[[Any], Any]) -> Workload:
        return Workload(name, call, call)

    def lookup_gradient(grad: Any) -> Callable[[Any], Any]:
        return lambda a: grad(lambda table: (table[a.rows] * a.table).sum())(a.table)

    yield same("add, 64 elements", lambda a: a.few + a.few)
    yield same("take, 64 elements", lambda a: a.few[a.places])
    yield same("take", lambda a: a.x[a.index])
    yield same("take, new index", lambda a: a.x[a.plain_index])
    yield same("take rows", lambda a: a.table[a.rows])
    yield same("take columns", lambda a: a.table[:, a.places])
    yield Workload("put", lambda a: a.x.at[a.shuffle].set(a.x), lambda a: _assigned(a.x, a.shuffle, a.x))
    yield same("add at", lambda a: a.x.at[a.index].add(a.x))
    yield Workload("bincount", lambda a: xp.bincount(a.bins), lambda a: mx.zeros(256, mx.int32).at[a.bins].add(1))
    yield Workload("gradient of a lookup", lookup_gradient(xp.grad), lookup_gradient(mx.grad))
    yield Workload(
        "segment_reduce",
        lambda a: xp.segment_reduce(a.table, a.rows, len(a.table)),
        lambda a: mx.zeros_like(a.table).at[a.rows].add(a.table),
    )
    yield Workload("cumulative_sum", lambda a: xp.cumulative_sum(a.bins), lambda a: mx.cumsum(a.bins))
    yield Workload("argsort", lambda a: xp.argsort(a.distinct), lambda a: mx.argsort(a.distinct))
    yield Workload("top_k", lambda a: xp.top_k(a.distinct, 50)[0], lambda a: mx.sort(mx.topk(a.distinct, 50))[::-1])


def _median_seconds(*calls: Callable[[], Any]) -> list[float]:
    """The calls take turns, so that a change of clock speed or load reaches them all."""
    samples: list[list[float]] = [[] for _ in calls]
    end = perf_counter() + _SECONDS_EACH
    while len(samples[0]) < _LEAST_ROUNDS or perf_counter() < end:
        for call, taken in zip(calls, samples, strict=True):
            start = perf_counter()
            mx.eval(call())
            taken.append(perf_counter() - start)
    return [statistics.median(taken) for taken in samples]


def _measure(workload: Workload, ours: Any, theirs: Any) -> str:
    # This first call also compiles the kernels.
    if not np.array_equal(np.array(workload.ours(ours)), np.array(workload.mlx(theirs))):
        raise ValueError("the result differs from MLX's")
    our_time, mlx_time = _median_seconds(lambda: workload.ours(ours), lambda: workload.mlx(theirs))
    return f"{our_time * 1e3:12.3f}{mlx_time * 1e3:12.3f}{mlx_time / our_time:10.2f}"


def report(size: int) -> int:
    """Print a line for each workload on `size` elements, a multiple of 64. Return how many failed or differed."""
    ours, theirs, failures = _inputs(size, xp.asarray), _inputs(size, mx.array), 0
    print(f"Median times with evaluation, on {size:,} elements:")
    print(f"{'':22}{'mlxidx, ms':>12}{'MLX, ms':>12}{'speed-up':>10}")
    for workload in workloads():
        print(f"{workload.name:22}", end="", flush=True)
        try:
            print(_measure(workload, ours, theirs))
        except Exception as error:  # One failure should not hide how the others fare.
            print(f"FAILS: {error!r}")
            failures += 1
    return failures
