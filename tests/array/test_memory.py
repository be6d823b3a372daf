"""Exported data stays valid, and long loops neither leak nor overflow the stack.

`MLXIDX_TEST_CYCLES=1000000` lengthens the loops.
"""

import contextlib
import gc
import os
import sys

import mlx.core as mx
import numpy as np
import pytest
from support.helpers import DTYPES, assert_equal, random_bits

import mlxidx as xp

CYCLES = int(os.environ.get("MLXIDX_TEST_CYCLES", 4000))


class Capsule:
    """Takes a DLPack capsule now, for NumPy to open later."""

    def __init__(self, x, **options):
        self.capsule = x.__dlpack__(**options)

    def __dlpack__(self, **_):
        return self.capsule


EXPORTS = {
    "asarray": np.asarray,
    "array": np.array,
    "a slice of the ndarray": lambda x: np.asarray(x)[:],
    "from_dlpack": np.from_dlpack,
    "capsule": Capsule,
    "versioned capsule": lambda x: Capsule(x, max_version=(1, 0)),
    "shared capsule": lambda x: Capsule(x, max_version=(1, 0), copy=False),
}


def reuse_freed_memory(nbytes):
    gc.collect(0)
    mx.eval([mx.full(nbytes, 0xAB, mx.uint8) for _ in range(4)])
    mx.clear_cache()


@pytest.mark.parametrize("how", EXPORTS)
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("view", [lambda x: x, lambda x: x.T[::-2]], ids=["whole", "view"])
def test_an_export_outlives_changes_and_the_array(rng, how, dtype, view):
    values = random_bits(rng, (64, 80), dtype)
    x = view(xp.asarray(values))
    exported = EXPORTS[how](x)
    for key in 0, ..., xp.asarray([1, 2]):
        x[key] = 1
        np.asarray(x)
    del x
    reuse_freed_memory(values.nbytes)
    result = np.from_dlpack(exported) if isinstance(exported, Capsule) else exported
    assert (result.dtype, result.shape) == (values.dtype, view(values).shape)
    assert result.tobytes() == view(values).tobytes()


@pytest.mark.parametrize("how", EXPORTS)
@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_an_export_cannot_change_the_array(how, dtype):
    x = xp.zeros(4, dtype=dtype)
    exported = EXPORTS[how](x)
    result = np.from_dlpack(exported) if isinstance(exported, Capsule) else exported
    with contextlib.suppress(ValueError):  # Either it is a copy, or not even this makes it writable.
        result.flags.writeable = True
        result[...] = 1
    assert_equal(x, np.zeros(4, dtype))


def test_the_buffer_is_a_read_only_snapshot_or_absent():
    x = xp.arange(2000)
    if sys.version_info < (3, 12):
        with pytest.raises(TypeError, match="bytes-like"):
            memoryview(x)
        return
    buffer = memoryview(x)
    x += 1
    mx.eval(x)
    del x
    reuse_freed_memory(buffer.nbytes)
    assert buffer.readonly
    assert buffer.tolist() == list(range(2000))


def test_an_export_frees_its_memory():
    gc.collect()
    mx.synchronize()
    before = mx.get_active_memory()
    for export in EXPORTS.values():
        export(xp.ones(2**18))
    mx.synchronize()
    assert mx.get_active_memory() - before < 2**18


def by_a_key(x, _):
    x[0] = 1


def by_an_operator(x, _):
    x += 1


def through_a_new_view(x, step):
    x.T[step % 4][1:] += 1


def from_itself(x, step):
    x[step % 4] = x[step % 4 - 1] + 1


def by_a_mask(x, step):
    x[x == step % 3] = step % 5


@pytest.mark.parametrize("write", [by_a_key, by_an_operator, through_a_new_view, from_itself, by_a_mask])
def test_a_long_loop_of_lazy_writes_keeps_its_memory_level(write):
    theirs, ours = np.zeros((4, 4), "int32"), xp.zeros((4, 4), dtype=xp.int32)
    watchers = ours[1], ours.T, ours[:, 2]

    def peaks(steps):
        # Each pending write holds the buffer of its scalar, so MLX's figure follows the length of the graph.
        mx.reset_peak_memory()
        for step in range(steps):
            write(ours, step)
            write(theirs, step)
        return mx.get_peak_memory() - before, sys.getallocatedblocks()

    gc.collect()
    before = mx.get_active_memory()
    early, late = peaks(600), peaks(CYCLES)
    assert late[0] < 3 * early[0]
    assert late[1] - early[1] < 500
    for view, expected in zip(watchers, [theirs[1], theirs.T, theirs[:, 2]], strict=True):
        assert_equal(view, expected)


def test_short_lived_arrays_and_views_leave_nothing():
    def cycle(steps):
        for step in range(steps):
            x = xp.zeros((2, 2))
            row = x[1]
            x[1:][0] = step
        assert row.tolist() == [step, step]
        del x, row
        gc.collect()
        mx.synchronize()
        return mx.get_active_memory(), sys.getallocatedblocks()

    early, late = cycle(600), cycle(CYCLES)
    assert late[0] - early[0] < 1000
    assert late[1] - early[1] < 1000


def test_a_long_chain_of_views_is_written_and_freed_without_recursion():
    root = x = xp.zeros(50_001, dtype=xp.int8)
    while len(x) > 1:
        x = x[1:]
    x[0] = 7
    assert root[-2:].tolist() == [0, 7]
