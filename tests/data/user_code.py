"""Ordinary user code, which `mypy --strict` must accept. It must reject each line that ignores an error."""

from typing import assert_type

import mlx.core as mx
import numpy as np

import mlxidx as xp


def scaled(x: xp.Array, factor: float) -> xp.Array:
    return x * factor


def accepted(x: xp.Array) -> None:
    assert_type(xp.isin(x, [1, 2]), xp.Array)
    assert_type(xp.take(x, np.arange(2), axis=0, mode="wrap"), xp.Array)
    assert_type(xp.concat([x, mx.ones(2), [1.0]]), xp.Array)
    assert_type(xp.zeros((2, 3), dtype="float32", device="cpu"), xp.Array)
    assert_type(xp.asarray([1], dtype=np.int32).astype(float), xp.Array)
    assert_type(xp.add(np.float32(2), x), xp.Array)
    assert_type(xp.nonzero(x), tuple[xp.Array, ...])
    assert_type(xp.unstack(x), tuple[xp.Array, ...])
    assert_type(xp.meshgrid(x, [1, 2]), tuple[xp.Array, ...])
    assert_type(xp.unique_counts(x).counts, xp.Array)
    assert_type(xp.unique_values(x), xp.Array)
    assert_type(xp.linalg.svd(x).U, xp.Array)
    assert_type(xp.fft.rfft(x), xp.Array)
    assert_type((2 * x[x > 0].T @ x).sum(0).reshape(-1, 1), xp.Array)
    assert_type(x.at[[0, 1]].add(1, mode="drop"), xp.Array)
    assert_type(xp.compile(scaled)(x, 2.0), xp.Array)
    assert_type(xp.value_and_grad(scaled)(x, 2.0)[0], xp.Array)
    assert_type(xp.add.reduceat(xp.r_[x, 0], [0, 2]), xp.Array)
    assert_type(xp.linspace(0, 1, retstep=True), tuple[xp.Array, xp.Array])
    assert_type(xp.atleast_2d(x).flat[0], xp.Array)
    xp.maximum.at(x, [0], 1)
    for row in x:
        assert_type(row, xp.Array)
    x += 1
    x[0] = [1, 2]
    mx.eval(mx.exp(x))


def rejected(x: xp.Array) -> None:
    xp.take(x, [0], mode="clamp")  # type: ignore[arg-type]
    x.at[0].set(1, mode="clamp")  # type: ignore[arg-type]
    x.take([0], mode="clamp")  # type: ignore[arg-type]
    xp.sum(x, axis="rows")  # type: ignore[arg-type]
    xp.put([1, 2], [0], [1])  # type: ignore[arg-type]
    xp.compile(scaled)(x, "twice")  # type: ignore[arg-type]
    x.exp(streams=mx.cpu)  # type: ignore[call-arg]
    print(xp.unique_counts(x).indices)  # type: ignore[attr-defined]
    xp.add.reduce(x, axes=0)  # type: ignore[call-arg]
    print(xp.linalg.tensorinv)  # type: ignore[attr-defined]
    print(xp.fft.no_such_name)  # type: ignore[attr-defined]
    print(xp.no_such_name)  # type: ignore[attr-defined]
