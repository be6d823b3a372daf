"""Exported data stays valid, and long loops neither leak nor overflow the stack.

`MLXIDX_TEST_CYCLES=1000000` lengthens the loops.
"""

import contextlib
import copy
import gc
import os
import sys
from itertools import product

import mlx.core as mx
import numpy as np
import pytest
from support.helpers import DTYPES, assert_equal, random_bits, synchronize

import mlxidx as xp
from mlxidx._array import write_queue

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


# complex128 refuses a shared capsule.
@pytest.mark.parametrize(("how", "dtype"), sorted(set(product(EXPORTS, DTYPES)) - {("shared capsule", "complex128")}))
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


@pytest.mark.parametrize("how", ["array", "from_dlpack", "capsule", "versioned capsule"])
@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_a_copy_or_a_dlpack_export_cannot_change_the_array(how, dtype):
    x = xp.zeros(4, dtype=dtype)
    exported = EXPORTS[how](x)
    result = np.from_dlpack(exported) if isinstance(exported, Capsule) else exported
    with contextlib.suppress(ValueError):  # Either it is a copy, or not even this makes it writable.
        result.flags.writeable = True
        result[...] = 1
    assert_equal(x, np.zeros(4, dtype))


def test_the_buffer_outlives_an_update_or_is_absent():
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
    assert buffer.tolist() == list(range(2000))


def test_an_export_frees_its_memory():
    gc.collect()
    synchronize()
    before = mx.get_active_memory()
    for export in EXPORTS.values():
        export(xp.ones(2**18))
    synchronize()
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
        highest = 0
        for step in range(steps):
            write(ours, step)
            write(theirs, step)
            if not step % 64:  # What running work holds depends on timing, so it is waited for. This starts no more.
                synchronize()
                highest = max(highest, mx.get_active_memory())
        gc.collect()  # This empties Python's lists of free tuples, which count as allocated.
        return highest - before, sys.getallocatedblocks()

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
        synchronize()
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


def written_whole(x):
    result = xp.zeros(x.shape, dtype=x.dtype)
    result[...] = x
    return result


COPIES = {
    "copy": copy.copy,
    "deepcopy": copy.deepcopy,
    "method": lambda x: x.copy(),
    "asarray": lambda x: xp.asarray(x, copy=True),
    "astype": lambda x: x.astype(x.dtype),
    "flatten": lambda x: x.flatten(),
    "element": lambda x: x[0],
    "element by a NumPy integer": lambda x: x[np.int64(0)],
    "unstack": lambda x: xp.unstack(x)[0],
    "positive": xp.positive,
    "conj": xp.conj,
    "floor": xp.floor,
    "clip": xp.clip,
    "concat": lambda x: xp.concat([x]),
    "stack": lambda x: xp.stack([x]),
    "list": lambda x: xp.asarray([[x]]),
    "tile": lambda x: xp.tile(x, (1,)),
    "roll": lambda x: xp.roll(x, 0),
    "at": lambda x: x.at[...].get(),
    "at with a slice": lambda x: x.at[:1].get(),
    "assignment": written_whole,
}


@pytest.mark.parametrize("how", COPIES)
@pytest.mark.parametrize("dtype", ["int32", "float64"])
def test_a_copy_lets_go_of_its_parent(how, dtype):
    gc.collect()
    synchronize()
    before = mx.get_active_memory()
    big = xp.arange(2**19, dtype=dtype)
    mx.eval(big)
    tail = COPIES[how](big[-2:])
    del big
    assert xp.reshape(tail, (-1,))[0] == 2**19 - 2
    synchronize()
    assert mx.get_active_memory() - before < 2**19


@pytest.mark.parametrize("in_place", [True, False])
@pytest.mark.parametrize(
    "summary",
    [
        lambda u: u.mean(),
        lambda u: xp.sqrt(xp.max(u)) ** 2,
        lambda u: u[0, 0],
        lambda u: xp.value_and_grad(xp.mean)(u)[0],
        lambda u: xp.vjp(xp.mean, [u], [xp.asarray(1.0)])[0][0],
    ],
)
def test_a_history_of_summaries_does_not_keep_each_steps_array(monkeypatch, summary, in_place):
    monkeypatch.setattr(write_queue, "_HELD_BYTES", 2**21)
    gc.collect()
    mx.reset_peak_memory()
    before = mx.get_active_memory()
    u, history = xp.zeros((256, 256)), []
    for _ in range(200):
        u = u.__iadd__(1) if in_place else u + 1
        history.append(summary(u))
    mx.eval(u)
    np.testing.assert_allclose([float(value) for value in history], np.arange(1, 201), rtol=1e-5)
    assert mx.get_peak_memory() - before < 64 * u.nbytes  # Eight steps at a time, with their temporaries.


def test_a_loss_that_its_gradient_does_not_need_is_never_computed():
    def peak(grad):
        synchronize()
        mx.reset_peak_memory()
        before = mx.get_active_memory()
        mx.eval(grad(lambda w: xp.sum(xp.exp(x) * xp.ones((64, 1))) + w)(xp.asarray(1.0)))
        synchronize()
        return mx.get_peak_memory() - before

    mx.eval(x := xp.ones(2**14))
    assert max(peak(xp.grad), peak(mx.grad)) < x.nbytes


@pytest.mark.parametrize("update", [from_itself, lambda x, step: x.__setitem__(step % 4, x[step % 4].__iadd__(1))])
def test_a_recurrence_over_rows_does_not_copy_the_array(update):
    x = xp.zeros((2**12, 2**10)) + 1
    mx.eval(x)
    gc.collect()
    synchronize()
    mx.reset_peak_memory()
    before = mx.get_active_memory()
    for step in range(9):
        update(x, step)
    mx.eval(x)
    assert mx.get_peak_memory() - before < x.nbytes // 8
