"""A trace relies on the range and distinctness of its first indices, and no later call can tell."""

import threading

import mlx.core as mx
import numpy as np
import pytest
from support.helpers import assert_equal

import mlxidx as xp
from mlxidx._indexing import facts

pytestmark = [pytest.mark.compiles, pytest.mark.usefixtures("unfused")]


def assign(x, i):
    x[i] = x[i] + i * 10
    x[i[::-1]] = i + x[:4]
    return x


FUNCTIONS = {
    "read": lambda x, i: x[i],
    "two lengths": lambda x, i: x[i] + x[:6][i[:1]],
    "arithmetic": lambda x, i: x[i] + x[i + 2],
    "chain": lambda x, i: x[i[i % 4]] + x[i],
    "assign": assign,
}


@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.parametrize("as_state", [False, True])
def test_later_indices_may_be_negative_repeated_or_bad(rng, name, as_state):
    function, outcomes = FUNCTIONS[name], set()
    for _ in range(6):
        state = xp.zeros(4, dtype=xp.int64)
        compiled = xp.compile(lambda x, i=state: function(x, i), inputs=state if as_state else None)
        for index in rng.permutation(6)[:4], *(rng.integers(low, 9, 4) for low in rng.choice([0, 0, -9], 5)):
            state[...] = index
            x = xp.arange(8)
            arguments = (x,) if as_state else (x, xp.asarray(index))
            try:
                expected = function(np.arange(8), index)
            except IndexError:
                with pytest.raises(IndexError, match="out of bounds"):
                    compiled(*arguments)
                assert_equal(x, np.arange(8))
                outcomes.add("raised")
            else:
                assert_equal(compiled(*arguments), expected)
                outcomes.add("agreed")
    assert outcomes == {"raised", "agreed"}


def test_good_indices_share_one_trace_and_a_negative_one_adds_another():
    traces = []
    read = xp.compile(lambda x, i: traces.append(1) or x[i])
    counts = []
    for index in [0, 1], [7, 7], [-1, 0], [3, 2], [-8, 1]:
        assert read(xp.arange(8.0), xp.asarray(index)).tolist() == [i % 8 for i in index]
        counts.append(len(traces))
    assert counts == [1, 1, 2, 2, 2]


def test_a_trace_knows_the_range_that_it_has_assumed():
    ranges = []
    xp.compile(lambda x, i: (x[i], ranges.append(facts.known_range(i))))(xp.ones(8), xp.asarray([1, 2]))
    assert ranges == [(0, 7)]


def test_a_result_keeps_its_range():
    greatest = xp.compile(lambda x: x.argmax(1))
    assert [facts.known_range(greatest(xp.ones((2, size)))) for size in (3, 9, 3)] == [(0, 2), (0, 8), (0, 2)]


def test_a_shapeless_result_has_no_range_of_another_size():
    greatest = xp.compile(lambda x: x.argmax(1), shapeless=True)
    greatest(xp.ones((2, 3)))
    with pytest.raises(IndexError, match="index 8"):
        xp.ones(3)[greatest(xp.arange(18.0).reshape(2, 9))]


@pytest.mark.parametrize("outer", [xp.compile, xp.vmap, mx.compile])
def test_a_transform_around_it_gets_no_trace_that_assumes(outer):
    x = xp.arange(4.0)
    read = xp.compile(lambda i: x[i])
    read(xp.asarray([1, 2]))
    index = [[-1, 0]] if outer is xp.vmap else [-1, 0]
    assert outer(lambda i: read(xp.asarray(i)))(xp.asarray(index)).flatten().tolist() == [3, 0]


def test_an_index_that_mlx_does_not_hide_is_no_assumption():
    runs = []

    @xp.compile
    def inner(x, i):
        runs.append(None)
        x[i] = xp.arange(4.0)
        x[i] += 1
        return x

    index = (xp.arange(4) + 1) % 4  # Its range is known, but has not been read.
    assert xp.compile(lambda x: inner(x, index))(xp.zeros(4)).tolist() == [4, 1, 2, 3]
    assert len(runs) == 1


def test_no_other_thread_writes_an_index_between_a_replay_and_its_test(monkeypatch):
    x, index = xp.arange(4.0), xp.asarray([0, 1])
    read = xp.compile(lambda x, i: x[i])
    read(x, index)
    writer = threading.Thread(target=index.__setitem__, args=(0, 2))
    range_within, tested = facts.range_within, []

    def interrupted(i, low, high):
        if writer.ident is None:
            writer.start()
            writer.join(0.1)
            tested.append(i.tolist())
        return range_within(i, low, high)

    monkeypatch.setattr(facts, "range_within", interrupted)
    assert read(x, index).tolist() == [0, 1]
    writer.join()
    assert (tested, index.tolist()) == ([[0, 1]], [2, 1])
