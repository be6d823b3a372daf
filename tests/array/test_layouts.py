"""Views of any layout agree with NumPy's, and an interrupted write leaves them in agreement."""

import itertools
import operator
import random
import sys
import threading
from functools import partial

import mlx.core as mx
import numpy as np
import pytest
from support.helpers import assert_equal, assert_same_bits, random_bits
from support.keys import outcome

import mlxidx as xp
from mlxidx._array.families import origin
from mlxidx._indexing import basic
from mlxidx._mlx.threads import LOCK


def random_key(choose, shape):
    ends = [None, None, *range(-8, 9)]
    entries = [
        choose.randrange(-n, n)
        if n and choose.random() < 0.3
        else slice(*choose.choices(ends, k=2), choose.choice([None, 1, 2, 3, -1, -2]))
        for n in shape
    ]
    start = choose.randint(0, len(shape))
    entries = choose.choice([entries[:start], [*entries[:start], ..., *entries[start + choose.randint(0, 2) :]]])
    for _ in range(choose.choice([0, 0, 1, 2])):
        entries.insert(choose.randint(0, len(entries)), None)
    return entries[0] if len(entries) == 1 else tuple(entries)


def random_step(choose, x):
    """A function that gives a view of `x`, if NumPy can."""
    divisors = [n for n in range(1, x.size + 1) if x.size % n == 0] or [1]
    first, order = choose.choice(divisors), choose.sample(range(x.ndim), x.ndim)
    dtype, axis = choose.choice(["uint8", "int16", "uint32", "int64"]), choose.randrange(x.ndim or 1)
    cut = (
        *[slice(None)] * axis,
        slice(choose.choice([None, 1, 2]), choose.choice([None, -1]), choose.choice([1, 1, 2, -1])),
    )
    return choose.choice(
        [
            *[lambda a: a[cut]] * 4,
            *[lambda a: a.reshape(first, -1, copy=False), lambda a: a.reshape(-1, copy=False)] * 2,
            lambda a: a.transpose(order),
            lambda a: a[(*[slice(None)] * axis, -1, ...)],
            lambda a: a.view(dtype),
            lambda a: a.imag if np.dtype(a.dtype).kind == "c" else a[None],
            lambda a: a.diagonal(1),
        ]
    )


@pytest.mark.parametrize("dtype", ["int8", "int32", "float64", "complex64", "complex128"])
def test_chains_of_slices_reshapes_and_bits_share_what_numpy_shares(rng, dtype):
    choose = random.Random(dtype)
    for _ in range(25):
        root = random_bits(rng, choose.choice([(61,), (7, 9), (4, 6, 5), (48,)]), dtype)
        pairs = [(root, xp.asarray(root))]
        for _ in range(25):
            theirs, ours = choose.choice(pairs[-3:])
            step = random_step(choose, theirs)
            try:
                view = step(theirs)
            except (ValueError, IndexError) as error:
                with pytest.raises(type(error)):
                    step(ours)
            else:
                pairs.append((view, step(ours)))
            theirs, ours = choose.choice(pairs)
            if theirs.flags.writeable and choose.random() < 0.4:
                theirs[...] = values = random_bits(rng, choose.choice([theirs.shape, ()]), theirs.dtype)
                ours[...] = xp.asarray(values)
        for theirs, ours in pairs:
            assert_same_bits(ours, theirs)


def test_mlx_reads_every_native_key_as_numpy_does():
    choose, native = random.Random(0), 0
    for _ in range(4000):
        theirs = np.arange(60).reshape(3, 4, 5)[: choose.choice([3, 3, 1, 0])]
        key = random_key(choose, theirs.shape)
        if basic.is_native(key, theirs.shape):
            result = mx.array(theirs)[key]
            assert (result.shape, result.tolist()) == (theirs[key].shape, theirs[key].tolist()), key
            native += 1
    assert native > 1000


def test_a_write_by_any_native_key_is_numpys():
    choose = random.Random(1)
    for _ in range(3000):
        theirs = np.arange(60).reshape(3, 4, 5)[: choose.choice([3, 3, 1, 0])].copy()
        root, key = xp.asarray(choose.choice([theirs, theirs.ravel()])), random_key(choose, theirs.shape)
        ours = root if root.ndim > 1 else root.reshape(theirs.shape)
        shape = theirs[key].shape
        shape = (
            choose.choice([shape, shape[1:], (1, *shape), (*shape[:-1], 1), (*shape, 2), shape[::-1]]) if shape else ()
        )
        values = choose.choice([-1, -np.arange(np.prod(shape, dtype=int)).reshape(shape)])
        update = choose.choice([lambda _, new: new, operator.iadd])

        def write(x, values, key=key, update=update):
            x[key] = update(x[key], values)

        assert outcome(partial(write, ours, values if type(values) is int else xp.asarray(values))) is outcome(
            partial(write, theirs, values)
        ), (key, shape)
        assert ours.tolist() == theirs.tolist() and root.flatten().tolist() == theirs.ravel().tolist(), (key, shape)


def test_a_write_finds_the_views_that_it_touches_among_many(rng):
    theirs = np.zeros((24, 30), "int16")
    ours = xp.asarray(theirs)
    keys = [
        *range(24),
        *((..., j) for j in range(30)),
        *(np.s_[i : i + 4, j : j + 5] for i in range(0, 24, 3) for j in range(0, 30, 4)),
    ]
    pairs = [(theirs[key], ours[key]) for key in keys]
    pairs += [(theirs.reshape(-1)[i : i + 7], ours.reshape(-1)[i : i + 7]) for i in range(0, 720, 11)]
    for value in range(1, 40):
        their_view, our_view = pairs[rng.integers(len(pairs))]
        key = slice(rng.integers(3), None, 2)
        their_view[key] = our_view[key] = value
    for their_view, our_view in pairs:
        assert_equal(our_view, their_view)


@pytest.mark.parametrize("step", [2, -2, 2**30 + 1, 2**31 - 2, -(2**31) + 2, 2**31, 2**40])
def test_a_step_on_the_longest_axis_selects_the_right_number(step):
    longest = xp.broadcast_to(xp.ones((), dtype=xp.int8), (2**31 - 1,))
    assert longest[::step].shape == (len(range(2**31 - 1)[::step]),)


@pytest.mark.parametrize("key", [np.s_[::7], np.s_[::-7], np.s_[1::4, None], np.s_[::3, ::-2]])
def test_a_slice_whose_length_mlx_would_overflow_is_cut_in_two(monkeypatch, key):
    monkeypatch.setattr(basic, "MAX_EXTENT", 9)
    theirs = np.arange(81).reshape(9, 9)
    ours = xp.asarray(theirs)
    assert_equal(ours[key], theirs[key])
    for values in -1, -theirs[key]:
        theirs[key] = ours[key] = values
        assert_equal(ours, theirs)


def test_a_chain_of_views_does_not_remember_its_steps():
    x = xp.zeros(64)
    for _ in range(30):
        x = x.reshape(2, -1).T.T.reshape(-1)[2:]
    assert origin(x)[1][1:4] == ((4,), (4,), 240)


def interrupted_at(call, function):
    """Whether Ctrl-C, at the start of that call of those that mlxidx makes, came before `function` had ended."""
    calls = itertools.count()

    def trace(frame, event, _):
        # What the stand-in for Metal does in Python, MLX does in C, where no signal is taken.
        is_ours = "mlxidx" in frame.f_globals["__name__"] and "metal_host" not in frame.f_back.f_globals["__name__"]
        if is_ours and next(calls) == call:
            raise KeyboardInterrupt

    sys.settrace(trace)
    try:
        function()
    except KeyboardInterrupt:
        return True
    finally:
        sys.settrace(None)
    return False


@pytest.mark.parametrize(
    "write", [lambda x: x.__setitem__((0, 1), 1), lambda x: x.T[1].__iadd__(1), lambda x: xp.put(x, [1], 1)]
)
@pytest.mark.parametrize("is_exported", [False, True])
def test_ctrl_c_during_a_write_leaves_no_stale_view_and_no_held_lock(write, is_exported):
    for call in itertools.count(0, 3):
        x = xp.zeros((2, 2))
        row, column = x[0], x[:, 1]
        exported = is_exported and np.asarray(x)  # noqa: F841
        if not interrupted_at(call, lambda x=x: write(x)):
            break
        assert x[0, 1].item() == row[1].item() == column[0].item()
        x[0, 1] = 5
        assert row[1].item() == column[0].item() == 5
        other = threading.Thread(target=lambda: LOCK.acquire(timeout=5) and LOCK.release())
        other.start()
        other.join(4)
        assert not other.is_alive()
    assert call > 10
