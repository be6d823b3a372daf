"""An index with a known range is not evaluated, a range is learnt once, and any write forgets it."""

import gc
import sys

import mlx.core as mx
import numpy as np
import pytest
from support.helpers import assert_equal, host

import mlxidx as xp
from mlxidx._indexing import facts
from mlxidx._mlx import threads
from mlxidx._mlx.tracing import is_evaluated

LENGTH = 12


@pytest.fixture
def waits(monkeypatch):
    """A list that gains an item whenever mlxidx waits for the device."""
    seen, evaluate = [], threads.evaluate
    monkeypatch.setattr(threads, "evaluate", lambda *trees: (seen.append(None), evaluate(*trees))[1])
    return seen


def unknown(values, dtype="int64"):
    """A lazy array of which nothing is known."""
    return xp.asarray(mx.array(np.array(values, dtype)) + 0)


def scores():
    return xp.sin(xp.arange(float(LENGTH)))


def learnt():
    index = unknown([[3, 11], [0, 5]])
    xp.zeros(LENGTH)[index]
    return index


def changed_by(write):
    index = xp.arange(4)
    write(index)
    return index


KNOWN = {
    "arange": lambda: xp.arange(LENGTH - 1, -1, -3),
    "argsort": lambda: xp.argsort(scores()),
    "argmax": lambda: xp.argmax(xp.stack([scores(), -scores()]), axis=1),
    "argmin": lambda: xp.stack([scores()] * 2).argmin(axis=1),
    "nonzero": lambda: xp.nonzero(xp.reshape(scores(), (3, 4)) > 0)[1],
    "flatnonzero": lambda: xp.flatnonzero(scores() > 0),
    "searchsorted": lambda: xp.searchsorted(xp.arange(LENGTH - 1.0), scores() * 20),
    "unique_inverse": lambda: xp.unique_inverse(scores()).inverse_indices,
    "remainder": lambda: unknown([-70, 99]) % LENGTH,
    "clip": lambda: xp.clip(unknown([-70, 99]), 0, LENGTH - 1),
    "minimum": lambda: xp.minimum(unknown([-70, 99]) % 99, 5),
    "arithmetic": lambda: (xp.arange(9) // 2 + 1) * 2 - xp.arange(9) % 3,
    "negative": lambda: xp.arange(5) - LENGTH,
    "where": lambda: xp.where(scores() > 0, xp.arange(LENGTH), -1),
    "list": lambda: xp.asarray([4, 0, -2]),
    "ndarray": lambda: xp.asarray(np.array([4, 11], ">u2")),
    "learnt": learnt,
    "slice": lambda: learnt()[1:, ::-1],
    "reshape": lambda: learnt().reshape(-1),
    "element": lambda: xp.arange(5)[3] + xp.arange(2),
    "gather": lambda: learnt()[xp.asarray([1, 1])],
    "mask": lambda: xp.arange(LENGTH)[scores() > 0],
    "copy": lambda: learnt().copy(),
    "widening": lambda: xp.astype(xp.arange(3, dtype=xp.uint8), xp.int64),
    "narrowing": lambda: xp.astype(learnt(), xp.int8),
    "in place": lambda: changed_by(lambda index: index.__iadd__(2)),
    "minimum by index": lambda: xp.arange(9).at[xp.arange(2)].min(xp.arange(2)),
}


@pytest.mark.parametrize("name", KNOWN)
def test_a_known_range_needs_no_wait(waits, name):
    values = np.arange(LENGTH * 2.0, dtype="float32").reshape(LENGTH, 2)
    for _ in range(12):  # Calls that keep coming are replayed from recordings.
        index, table = KNOWN[name](), xp.asarray(values) + 0
        waits.clear()
        picked, summed = table[index], table.at[index].add(1.0)
        table[index, 0] = -1.0
        assert not waits
    low, high = facts.known_range(index)
    places = np.array(index.tolist())
    assert low <= places.min() and places.max() <= high
    assert_equal(picked, values[places])
    assert host(summed).sum() == values.sum() + 2 * places.size


def test_a_range_is_learnt_once_and_from_the_index_alone(waits):
    index, table = unknown([2, -1]), xp.arange(3.0) + 1
    for _ in range(3):
        picked = xp.take(table, index), table[index], table.at[index].set(0.0)
    assert len(waits) == 1
    assert not is_evaluated(table)
    assert is_evaluated(index)
    assert picked[1].tolist() == [3, 3]


def test_batches_cut_or_gathered_from_one_array_share_its_check(waits):
    order, table = unknown(np.arange(40) % 7), xp.arange(7)
    batches = [table[order[start : start + 4]] for start in range(0, 40, 4)]
    neighbours = unknown([[1, 2], [2, 0], [0, 1]])
    hops = [table[neighbours[neighbours[xp.arange(3)]]] for _ in range(3)]
    assert len(waits) == 2
    assert_equal(xp.concat(batches), np.arange(40) % 7)
    assert hops[-1].tolist() == [[[2, 0], [0, 1]], [[0, 1], [1, 2]], [[1, 2], [2, 0]]]


def test_a_bound_that_is_too_wide_raises_only_for_a_real_index():
    table, index = xp.arange(3), xp.arange(9)
    assert table[index[:3]].tolist() == table[index[::4] % 3].tolist() == [0, 1, 2]
    with pytest.raises(IndexError, match="index 3 is out of bounds for axis 0 with size 3"):
        table[index[:4]]


@pytest.mark.parametrize(
    "derive",
    [
        lambda: xp.arange(3, dtype=xp.int8) * 100,
        lambda: xp.arange(3, dtype=xp.uint8) - 1,
        lambda: xp.astype(xp.arange(3) - 1, xp.uint8),
        lambda: xp.astype(xp.arange(3) + 127, xp.int8),
        lambda: xp.arange(126, 130, dtype=xp.int8),
        lambda: (xp.arange(3, dtype=xp.int8) - 1).view(xp.uint8),
        lambda: xp.arange(3, dtype=xp.int16).view(xp.int8)[1:-1].view(xp.int16),
        lambda: xp.take(xp.arange(3), xp.asarray([7]), mode="fill"),
        lambda: xp.arange(3) % -70,
        lambda: xp.arange(3).at[xp.arange(2)].add(99),
        lambda: xp.unique_inverse(xp.arange(9), size=2).inverse_indices,
    ],
)
def test_a_range_holds_where_values_wrap_or_come_from_elsewhere(derive):
    index = derive()
    low, high = facts.known_range(index) or (-(2**64), 2**64)
    assert low <= min(index.tolist()) and max(index.tolist()) <= high


def by_compiled_state(index):
    def step():
        index[1] = 99

    xp.compile(step, inputs=index, outputs=index)()


WRITES = {
    "item": lambda index: index.__setitem__(1, 99),
    "array key": lambda index: index.__setitem__(xp.asarray([1]), xp.asarray([99])),
    "mask": lambda index: index.__setitem__(index == 1, 99),
    "operator": lambda index: index.__imul__(33),
    "put": lambda index: xp.put(index, [1], 99),
    "view": lambda index: index.reshape(2, 2).T[1].__setitem__(0, 99),
    "bits": lambda index: index.view(xp.uint8).__setitem__(8, 99),
    "ndarray": lambda index: np.asarray(index).__setitem__(1, 99),
    "out": lambda index: np.add(index, 96, out=index),
    "compiled argument": pytest.param(xp.compile(lambda i: i.__setitem__(1, 99)), marks=pytest.mark.compiles),
    "compiled state": pytest.param(by_compiled_state, marks=pytest.mark.compiles),
}


@pytest.mark.parametrize("write", WRITES.values(), ids=WRITES)
@pytest.mark.parametrize("make", [lambda: xp.arange(4), lambda: unknown([0, 1, 2, 3])], ids=["free", "learnt"])
def test_a_write_makes_a_good_index_bad(make, write):
    table, index, values = xp.zeros(4), make(), xp.ones(4)
    view, copy = index[:], index.copy()
    uses = table.__getitem__, table.take, lambda i: table.__setitem__(i, values), lambda i: table.at[i].add(values)
    for use in uses * 2:
        use(index), use(view)
    write(index)
    for use in uses:
        for bad in index, view:
            with pytest.raises(IndexError, match="index 99 is out of bounds for axis 0 with size 4"):
                use(bad)
    assert table[copy].tolist() == [1] * 4


def test_an_index_is_checked_at_each_use_while_numpy_can_write_to_it():
    table, index = xp.arange(3), xp.arange(3)
    shared = np.asarray(index)
    assert table[index].tolist() == table[index[:]].tolist() == [0, 1, 2]
    shared[0] = 3
    for bad in index, index[:], index + 0, index.copy():
        with pytest.raises(IndexError, match="index 3 "):
            table[bad]


def test_a_plain_array_keeps_no_facts():
    table, index = xp.arange(3), mx.arange(3)
    assert table[index].tolist() == xp.take(table, index).tolist() == [0, 1, 2]
    index[0] = 3
    with pytest.raises(IndexError, match="index 3 "):
        table[index]


def test_a_write_that_makes_an_index_repeat_restores_the_order_of_writes():
    table, index = xp.zeros(3, dtype=xp.int32), xp.arange(3)
    for _ in range(2):
        table[index] = xp.arange(3, dtype=xp.int32)
    index[:2] = 2
    table[index] = xp.asarray([7, 8, 9], dtype=xp.int32)
    assert table.tolist() == [0, 1, 9]


@pytest.mark.parametrize("shaped", [lambda a: a.reshape(3, 4, 2).copy(), lambda a: a.reshape(3, 4, 2)])
def test_a_planned_write_takes_any_integer_beside_its_index(shaped):
    root, theirs = xp.zeros(24), np.zeros(24, "float32")
    x, expected, index = shaped(root), shaped(theirs), xp.asarray([2, 0])
    for step, place in enumerate([0, 1, 3, -1, -4, 2, 1]):
        for key in (index, place), (index, place, 1), (place % 3, index):
            their_key = tuple(host(entry) if entry is index else entry for entry in key)
            expected[their_key] = values = np.full(expected[their_key].shape, step + len(key), "float32")
            x[key] = xp.asarray(values)
            assert_equal(x, expected)
    for place in 4, -5, 2**31, 2**70:
        with pytest.raises(IndexError):
            x[index, place] = xp.ones((2, 2))
    assert_equal(root, theirs)


@pytest.mark.parametrize("operation", ["set", "min", "max", "add", "multiply"])
def test_a_planned_update_of_an_index_keeps_only_a_true_range(operation):
    table, where = xp.ones(4), xp.asarray([1])
    for value in 1, 1, -9 if operation == "min" else 9:
        index = getattr(xp.asarray([1, 2]).at[where], operation)(xp.asarray([value]))
        if value == 1:
            assert_equal(table[index], np.ones(2, "float32"))
    with pytest.raises(IndexError):
        table[index]


def test_facts_die_with_their_array():
    gc.collect()
    before = len(facts.TABLE)
    index = unknown([0, 1])
    for _ in range(50):
        index = index[index[::-1]] % 2
    del index
    assert len(facts.TABLE) == before


def test_no_python_code_runs_as_an_index_dies():
    indices, calls = [xp.asarray([1, 2])], []
    assert id(indices[0]) in facts.TABLE
    sys.setprofile(lambda _, event, __: calls.append(event))
    indices.clear()
    sys.setprofile(None)
    assert "call" not in calls  # Ctrl-C could end it early.


def test_kept_arrays_are_bounded_and_go_with_the_value(monkeypatch):
    monkeypatch.setattr(facts, "_KEPT_BYTES", 1000)
    arrays = [xp.arange(3) for _ in range(3)]
    for x in arrays:
        facts.kept(x, "test", lambda: [mx.zeros(100)])
    assert [facts.kept(x, "test") is not None for x in arrays] == [False, True, True]
    arrays[1][0] = 1
    assert facts.kept(arrays[1], "test") is None
    del x, arrays
    assert not [key for key in facts._kept if key[1] == "test"]


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda x, i: xp.take(x, i, axis=0.0), TypeError),
        (lambda x, i: xp.take(x, i, axis=-3), np.exceptions.AxisError),
        (lambda x, i: xp.take(x, i, axis=0, fill_value="a"), (TypeError, ValueError)),
        (lambda x, i: x.at[i].get(fill_value="a"), (TypeError, ValueError)),
        (lambda x, i: x.at[i].add(x, mode="around"), ValueError),
        (lambda x, i: x.at[i].add(x * 1j), TypeError),
        (lambda x, i: x[i, i, i], IndexError),
    ],
)
def test_a_bad_argument_raises_after_good_calls_too(call, error):
    x, index = xp.ones((2, 2)), xp.arange(2)
    for _ in range(2):
        with pytest.raises(error):
            call(x, index)
        xp.take(x, index, axis=0), x.at[index].get(), x.at[index].add(x), x[index, index]
