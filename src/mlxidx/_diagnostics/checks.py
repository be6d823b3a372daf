"""Every kernel, and fused arithmetic, checked against NumPy in a few seconds."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

import mlxidx as xp
from mlxidx._kernels import float64
from mlxidx._mlx.compiling import FUSE_FROM

# A name, the call, and NumPy's answer.
_Check = tuple[str, Callable[[], Any], NDArray[Any]]


def _updated(ufunc: Any, x: NDArray[Any], index: Any, values: Any) -> NDArray[Any]:
    result = x.copy()
    if ufunc is None:
        result[index] = values
    else:
        ufunc.at(result, index, values)
    return result


def _fused_arithmetic() -> Iterator[_Check]:
    """Arrays this large are computed by kernels that MLX compiles as the program runs. Fast math would fail these."""
    a, b = (np.resize(np.array(row, np.float32), FUSE_FROM) for row in ([1e9, -1e9, 5, 1], [7, 7, np.inf, 0.1]))
    yield "remainder", lambda: xp.remainder(a, b), a % b
    a_small = np.minimum(np.abs(a), 1e6)
    yield "floor_divide", lambda: xp.floor_divide(a_small, b), a_small // b
    near_one = (1 + np.geomspace(1e-6, 0.2, FUSE_FROM)).astype(np.complex64)
    yield "complex log", lambda: xp.log(near_one), np.log(near_one.astype(complex)).astype(np.complex64)


def _ordering(rng: np.random.Generator) -> Iterator[_Check]:
    """float64 reaches these kernels as bits. An Apple GPU's own comparison would take the subnormals for zero."""
    x, ids = rng.normal(size=float64.LEAST), rng.integers(0, 99, float64.LEAST) ** 2 // 99
    ordered, tiny = np.sort(x), np.array([3e-39, 1e-39, 0, -2e-39, 1], np.float32)
    whole = np.round(x * 2**30)  # Their sums are exact in any order.
    yield "sort subnormals", lambda: xp.sort(tiny), np.sort(tiny)
    yield "argsort float64", lambda: xp.argsort(x), np.argsort(x)
    yield "top_k", lambda: xp.top_k(x, 50)[0], ordered[:-51:-1]
    yield "partition", lambda: xp.partition(x, 999)[999:1000], ordered[999:1000]
    yield "argmax", lambda: xp.argmax(x, keepdims=True), np.argmax(x, keepdims=True)
    yield "searchsorted", lambda: xp.searchsorted(ordered, x), np.searchsorted(ordered, x)
    yield "unique_values", lambda: xp.unique_values(np.tile(tiny, 3)), np.sort(tiny)
    yield "segment_reduce", lambda: xp.segment_reduce(whole, ids, 99), np.bincount(ids, whole, 99)


def checks() -> Iterator[_Check]:
    """Calls that together reach every kernel. The sizes are just past the point where each takes over.

    A small read or sum goes to a kernel if it has a mode to apply.
    """
    rng = np.random.default_rng(0)
    words = rng.integers(-(2**63), 2**63, 70_000)
    index = rng.integers(-300, 300, words.size)
    mask = rng.random(words.size) < 0.3
    table = rng.integers(-9, 9, (300, 1024)).astype(np.float32)
    few, columns, picks = words[:300], rng.integers(0, 1024, 300), index[: 2**15] % 300
    arrays: list[Any] = [xp.asarray(a) for a in (words, index, table, few)]
    x, i, t, f = arrays

    yield "diag", lambda: xp.diag(f, 2), np.diag(few, 2)
    yield "take", lambda: xp.take(x[1:], i, mode="wrap"), words[1:][index]
    yield "take wide rows", lambda: t.at[i[:99]].get(mode="wrap"), table[index[:99]]
    # This slice starts 8 bytes into its buffer, so words of 16 would be misaligned.
    rows = words[1:60_001].reshape(600, 100)[index[:299]]
    yield "take rows", lambda: x[1:60_001].reshape(600, 100).at[i[:299]].get(mode="wrap"), rows
    yield "take strided", lambda: t.T[::-2].at[i[:99]].get(mode="wrap"), table.T[::-2][index[:99]]
    yield "take columns", lambda: t[:, columns], table[:, columns]
    yield "take pairs", lambda: t.at[i, i].get(mode="wrap"), table[index, index]
    yield "put", lambda: f.at[i].set(x), _updated(None, few, index, words)
    yield "add int64", lambda: f.at[i].add(x), _updated(np.add, few, index, words)
    yield "add float32", lambda: t[0].at[i].add(1.0, mode="wrap"), _updated(np.add, table[0], index, 1.0)
    added = table + np.bincount(picks).astype(np.float32)[:, None]
    yield "add rows", lambda: t.at[picks].add(1.0), added
    yield "add last rows", lambda: t.at[picks - 300].add(1.0), added  # Negative indices keep no grouping.
    yield "max int64", lambda: f.at[i].max(x), _updated(np.maximum, few, index, words)
    many = rng.integers(0, 190_000, 2_700_000, np.int32)
    yield "bincount", lambda: xp.bincount(many), np.bincount(many)
    yield "range", lambda: xp.take(xp.arange(190_000), xp.asarray(many)), many.astype(np.int64)
    yield "mask", lambda: x[mask], words[mask]
    yield "write mask", lambda: x.at[mask].set(index[mask]), np.where(mask, index, words)
    yield "nonzero", lambda: xp.flatnonzero(xp.asarray(mask)), np.flatnonzero(mask)
    yield "cumulative_sum", lambda: xp.cumulative_sum(x), np.cumsum(words)
    yield from _ordering(rng)
    yield from _fused_arithmetic()


def _verdict(call: Callable[[], Any], expected: NDArray[Any]) -> str:
    try:
        result = np.asarray(call())
    except Exception as error:  # A kernel that does not compile should not hide how the others fare.
        return f"FAILS: {error!r}"
    agrees = partial(np.allclose, rtol=1e-5, atol=0) if expected.dtype.kind == "c" else np.array_equal
    return "ok" if result.dtype == expected.dtype and agrees(result, expected) else "DIFFERS FROM NUMPY"


def report() -> int:
    """Print a line for each check, and return how many failed."""
    print("Checks against NumPy:")
    failures = 0
    for name, call, expected in checks():
        print(f"{name:22}", end="", flush=True)  # First, in case the process dies.
        print(verdict := _verdict(call, expected))
        failures += verdict != "ok"
    return failures
