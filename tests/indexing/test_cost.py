"""A few entries of a large array cost a few entries. MLX's count of its peak memory shows any copy."""

from unittest import mock

import mlx.core as mx
import numpy as np
import pytest
from support.helpers import assert_equal, host, synchronize

import mlxidx as xp
from mlxidx._indexing.rows import Rows
from mlxidx._mlx import donation
from mlxidx._mlx.streams import backend
from mlxidx._mlx.tracing import is_evaluated

SHAPE = 32, 16, 32, 256
LAYOUTS = {
    "plain": lambda a: a,
    "transposed": lambda a: a.transpose(2, 0, 3, 1),
    "strided": lambda a: a[::-1, 1:, ::2, 8:],
    "reshaped": lambda a: a.reshape(16, 32, 256, 32),
}


def resident(shape, dtype="float32"):
    x = xp.zeros(shape, dtype=dtype) + 1
    mx.eval(x)
    return x


def extra_bytes(function):
    """The peak memory that `function` adds, with its result evaluated."""
    synchronize()
    before = mx.get_active_memory()
    mx.reset_peak_memory()
    mx.eval(function())
    synchronize()
    return mx.get_peak_memory() - before


def sparse_key(rng, shape):
    """A key with an index array that selects a tiny part, and its shape of entries may need broadcasting."""
    while True:
        kinds = rng.choice(["array", "array", "integer", "slice", "whole"], rng.integers(1, len(shape) + 1))
        key = []
        for kind, length in zip(kinds, shape, strict=False):
            if kind == "array":
                entries = [(3,), (2, 1), (2, 3)][rng.integers(3)]
                key.append(rng.integers(-length, length, entries).astype(rng.choice(["int16", "int32", "int64"])))
            else:
                start = int(rng.integers(length))
                key.append({"integer": start, "slice": slice(start, None, -3), "whole": slice(None)}[kind])
            key += [None] * (rng.random() < 0.1)
        if "array" in kinds and np.broadcast_to(0, shape)[tuple(key)].size <= 2**13:
            return tuple(key)


def ours(key):
    return tuple(xp.asarray(entry) if isinstance(entry, np.ndarray) else entry for entry in key)


def allowance(selection):
    """Room for the selection, and for some words of positions for each element."""
    return 2**17 + 96 * selection.size


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", ["float32", "int64"])
def test_random_keys_cost_their_selection(rng, layout, dtype):
    base, theirs = resident(SHAPE, dtype), np.ones(SHAPE, dtype)
    x, expected = LAYOUTS[layout](base), LAYOUTS[layout](theirs)
    for _ in range(25):
        key = sparse_key(rng, x.shape)
        values = rng.integers(99, size=expected[key].shape).astype(dtype)

        def write(key=key, values=values):
            x[ours(key)] = xp.asarray(values)
            return base, x

        assert extra_bytes(write) < allowance(values), key
        expected[key] = values
        assert extra_bytes(lambda key=key: x[ours(key)]) < allowance(values), key
        assert extra_bytes(lambda key=key: x.at[ours(key)].get(mode="fill")) < allowance(values), key
    assert np.array_equal(host(base), theirs)


@pytest.mark.parametrize("operation", ["set", "add", "multiply", "divide", "min", "max"])
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "int64"])
def test_random_updates_in_any_mode_cost_their_selection(rng, operation, dtype):
    held = [resident((64, *SHAPE[1:]), dtype)]
    for mode in ["raise", "wrap", "clip", "drop"] * 2 if (operation, dtype) != ("divide", "int64") else []:
        key = sparse_key(rng, held[0].shape)
        values = xp.ones(np.broadcast_to(0, held[0].shape)[key].shape, dtype=dtype)

        def update(key=key, values=values, mode=mode):
            held.append(getattr(held.pop().at[ours(key)], operation)(values, mode=mode))
            return held

        assert extra_bytes(update) < 4 * allowance(values), (key, mode)


@pytest.mark.compiles
@pytest.mark.parametrize("transform", [xp.compile, mx.compile])
@pytest.mark.parametrize(
    "update",
    [
        lambda x, i, v: xp.asarray(x).at[i].set(v),
        lambda x, i, v: xp.asarray(x).at[i, 3].set(v[:, 0]),
        lambda x, i, v: xp.asarray(x).at[i, :, i].add(v[:, :, 0]),
    ],
)
def test_a_compiled_update_is_made_in_place(unfused, transform, update):
    held, index, values = [resident((256, 16, 16, 64))], xp.asarray([1, 5, 1]), resident((3, 16, 16, 64))
    step = transform(update)

    def run():
        held.append(step(held.pop(), index, values))
        return held

    for _ in range(2):
        assert extra_bytes(run) < 2**21


@pytest.mark.parametrize(
    "transform",
    [
        lambda write: write,
        pytest.param(xp.compile, marks=pytest.mark.compiles),
        pytest.param(lambda write: xp.compile(xp.compile(write)), marks=pytest.mark.compiles),
    ],
)
@pytest.mark.parametrize(
    "write",
    [
        lambda x, i: x.__setitem__(i, x[i] * 2),
        lambda x, i: [x.__setitem__(i, x[i] + 1), x.__setitem__(i, x[i] * 2)],
        lambda x, i: x.__setitem__((i, 3), x[i, 2] + 1),
        lambda x, i: x.__setitem__(i, x[i].__iadd__(1)),
        lambda x, i: x[4].__setitem__(i, x[3][i] + 1),
        lambda x, i: xp.put(x, i, xp.take(x, i) + 1),
        lambda x, i: xp.put(x.T, i, 2.0),
        lambda x, i: x.__setitem__(5, x[4] + 1),
    ],
)
def test_a_loop_of_small_updates_never_copies_the_array(unfused, write, transform):
    x, expected = (resident((512, 16, 1024)) for _ in range(2))
    step, index = transform(write), xp.asarray([0, 3, 6, 9])

    def run(x, step):
        for _ in range(5):
            step(x, index)
        return x

    assert extra_bytes(lambda: run(x, step)) < x.nbytes // 8
    assert xp.array_equal(x, run(expected, write))


@pytest.mark.compiles
def test_a_compiled_write_waits_only_for_values_that_hold_its_array(unfused):
    def write(x, v):
        x[2][3] = v * 2
        return v * 2

    step, x = xp.compile(write), resident((512, 16, 1024))
    step(x, xp.ones(1024))
    step(x, lazy := xp.ones(1024))
    assert not is_evaluated(lazy)


@pytest.mark.compiles
def test_the_trace_of_a_long_loop_of_updates_does_not_search_its_graph_at_each(unfused, monkeypatch):
    def write(x, i):
        for _ in range(60):
            x[i] += 1

    x = resident((512, 16, 1024))
    expected = x[3, 0, 0].item() + 60
    monkeypatch.setattr(donation, "_MOST_DRAWN", 2**14)
    monkeypatch.setattr(donation, "drawing", drawing := mock.Mock(wraps=donation.drawing))
    assert extra_bytes(lambda: xp.compile(write)(x, xp.asarray([0, 3])) or x) < x.nbytes // 8
    assert x[3, 0, 0].item() == expected
    assert 0 < drawing.call_count < 20


def test_the_first_update_of_its_dtypes_and_ranks_is_made_in_place():
    held, index = [resident((2**12, 2**9, 1, 1, 1, 1), "uint32")], xp.asarray([[[3]]], dtype="uint8")
    assert extra_bytes(lambda: held.pop().at[index].min(0)) < 2**20


def test_a_flat_take_does_not_flatten_a_strided_array():
    x = resident((2048, 1024)).T
    assert extra_bytes(lambda: xp.take(x, xp.asarray([5, -7]))) < 2**17


def test_indices_from_argsort_leave_the_table_lazy():
    table = xp.reshape(resident(2**12) * 2, (64, 64))
    result = xp.take_along_axis(table, xp.argsort(table, axis=1), axis=1)
    assert not is_evaluated(table)
    assert_equal(result, np.full((64, 64), 2, "float32"))


def test_an_index_with_repeats_is_sorted_once_for_each_value(rng):
    x, expected = resident(2**21), np.ones(2**21, "float32")
    index = xp.asarray(places := rng.integers(2**14, size=2**15))
    with mock.patch.object(Rows, "last_entries", autospec=True, side_effect=Rows.last_entries) as sort:
        for step in range(4):
            if step == 2:
                index[:100] = places[:100] = 5
            values = rng.random(places.size, "float32")
            xp.put(x, index, xp.asarray(values))
            expected[places] = values
            assert_equal(x, expected)
    assert sort.call_count == (0 if backend() == "cpu" else 2)
