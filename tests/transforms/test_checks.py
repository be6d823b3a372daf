"""What eager code refuses for its values, a compiled or mapped function refuses too."""

import threading

import mlx.core as mx
import numpy as np
import pytest

import mlxidx as xp
from mlxidx._mlx import threads
from mlxidx._transforms.recording import Recording

pytestmark = pytest.mark.usefixtures("unfused")


def written(x, key, values):
    x = xp.asarray(x, copy=True)
    x[key] = values
    return x


def table():
    return xp.reshape(xp.arange(6.0), (3, 2))


INDEX = [2, -3], [0, 3]
# A function, an input that it takes, and one that it refuses.
CASES = {
    "read": (lambda i: table()[i], *INDEX),
    "second axis": (lambda i: table().T[:, i], [2, -3], [-4, 1]),
    "computed": (lambda i: table()[i + 1, 0], [1, -4], [1, 2]),
    "integer": (lambda i: table()[i], -3, 2**40),
    "unsigned": (lambda i: table()[i.astype(xp.uint64)], [2, 0], [1, -1]),
    "write": (lambda i: written(table(), i, 7), *INDEX),
    "write through a view": (lambda i: written(table(), 0, 1)[i].__iadd__(1), 1, 3),
    "at": (lambda i: table().at[i].add(1), *INDEX),
    "take": (lambda i: xp.take(table(), i, axis=0), *INDEX),
    "take_along_axis": (lambda i: xp.take_along_axis(table(), i[None], axis=0), *INDEX),
    "unravel_index": (lambda i: xp.unravel_index(i, (2, 2))[0], [0, 3], [0, -1]),
    "ravel_multi_index": (lambda i: xp.ravel_multi_index((i, i), (4, 2)), [0, 1], [0, 2]),
    "bincount": (lambda i: xp.bincount(i, length=2), [1, 5], [1, -1]),
    "repeat": (lambda n: xp.repeat(xp.arange(2), n, total_repeat_length=3), [1, 2], [4, -1]),
    "segments": (lambda i: xp.segment_reduce(xp.ones(2), i, 3), *INDEX),
    "mask": (lambda m: written(table(), m, xp.ones((2, 2))), [True, False, True], [True, True, True]),
    "power": (lambda n: 2**n, [0, 3], [1, -2]),
    "inv": (xp.linalg.inv, [[1.0, 0], [0, 2]], [[1.0, 2], [2, 4]]),
    "solve": (lambda a: xp.linalg.solve(xp.stack([xp.eye(2), a]), xp.ones(2)), [[1.0, 0], [0, 2]], [[0.0, 0], [0, 1]]),
    "cholesky": (xp.linalg.cholesky, [[1.0, 0], [0, 4]], [[1.0, 0], [0, -4]]),
    "svdvals": (xp.linalg.svdvals, [[1.0, 0], [0, 4]], [[1.0, 0], [0, np.nan]]),
}


def mapped(function):
    """The second member of a batch, whose first is the function's good input."""
    return lambda good, x: xp.vmap(function)(xp.stack([good, x]))[1]


def with_grad(function):
    return lambda x: xp.value_and_grad(lambda w: (xp.sum(w * (result := function(x))), result))(xp.ones(()))[0][1]


def second(function):
    return lambda _, x: function(x)


TRANSFORMS = {
    "compile": lambda f: second(xp.compile(f)),
    "vmap": mapped,
    "compile of vmap": lambda f: xp.compile(mapped(f)),
    "vmap of compile": lambda f: mapped(xp.compile(f)),
    "vmap of vmap": lambda f: mapped(lambda x: xp.vmap(f)(x[None])[0]),
    "compile of grad": lambda f: second(xp.compile(with_grad(f))),
    "compile of checkpoint": lambda f: second(xp.compile(xp.checkpoint(f))),
}


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize(
    "transform", [pytest.param(name, marks=[pytest.mark.compiles] * ("compile" in name)) for name in TRANSFORMS]
)
def test_a_check_raises_the_eager_error(name, transform):
    function, good, bad = CASES[name][0], *map(xp.asarray, CASES[name][1:])
    with pytest.raises((IndexError, ValueError)) as eager:
        function(bad)
    transformed = TRANSFORMS[transform](function)
    for _ in range(2):
        np.testing.assert_allclose(transformed(good, good), function(good), rtol=1e-6, strict=True)
        with pytest.raises(eager.type) as caught:
            transformed(good, bad)
        assert str(caught.value) == str(eager.value)


@pytest.mark.compiles
def test_a_failed_call_changes_nothing():
    state, x = {"total": xp.zeros(1, dtype=xp.int64)}, xp.zeros(1)

    def step(x, n):
        x += 1
        state["total"] = state["total"] + 2**n

    compiled = xp.compile(step, state, state)
    with pytest.raises(ValueError, match="power -1"):
        compiled(x, xp.asarray([-1]))
    compiled(x, xp.asarray([3]))
    assert (x.tolist(), state["total"].tolist()) == ([1], [8])


@pytest.mark.compiles
def test_the_first_fault_is_raised_even_if_its_result_is_unused():
    with pytest.raises(ValueError, match="power -1;"):
        xp.compile(lambda n: (2**n, 2 ** (n - 1))[1])(xp.asarray([-1]))


@pytest.mark.compiles
@pytest.mark.parametrize(
    ("shifts", "message"),
    [((9, 0, 0), "index 9 "), ((0, -5, 0), "index -5 "), ((0, 0, 300), "index 300 "), ((0, 7, 300), "index 8 ")],
)
def test_computed_indices_of_many_shapes_and_dtypes_share_one_wait(monkeypatch, shifts, message):
    def function(x, a, b, c):
        narrow = (xp.arange(2) + a).astype(xp.uint8)
        return x[narrow[:1], xp.arange(2) + b].sum() + x.T[xp.zeros(2, dtype=xp.int64), c * 1].sum()

    step, x = xp.compile(function), xp.ones((300, 4))
    good = [xp.asarray([shift]) for shift in (0, -4, 299)]
    assert step(x[:9], good[0], good[1], good[0]).item() == step(x, *good).item() == 4
    assert waits(monkeypatch, lambda: step(x, *good)) == 1
    with pytest.raises(IndexError, match=message):
        step(x[:9] if shifts[0] else x, *(xp.asarray([shift]) for shift in shifts))


def waits(monkeypatch, call):
    """How often `call` evaluates anything."""
    seen, evaluate = [], threads.evaluate
    with monkeypatch.context() as patch:
        patch.setattr(threads, "evaluate", lambda *arrays: (evaluate(*arrays), seen.append(1)))
        call()
    return len(seen)


SAFE = {
    "mode": lambda x, i: xp.take(x, i * 9, mode="fill") + x.at[i * 9].add(1, mode="drop")[:2],
    "remainder": lambda x, i: x[(i * 9) % 3],
    "argsort": lambda x, i: x[xp.argsort(x)],
    "argument": lambda x, i: x[i],
    "part of an argument": lambda x, i: x[i[1:]],
    "window": lambda x, i: x[(start := xp.sum(i) % 2) : start + 2],
}


@pytest.mark.parametrize("name", SAFE)
@pytest.mark.parametrize("transform", [pytest.param("compile", marks=pytest.mark.compiles), "vmap"])
def test_an_index_that_cannot_be_bad_costs_no_wait(monkeypatch, name, transform):
    x, index = xp.ones(3), xp.argsort(xp.ones(2))
    if transform == "vmap":
        x, index = x[None], index[None]
    function, unsafe = (getattr(xp, transform)(f) for f in (SAFE[name], lambda x, i: x[-i]))
    function(x, index), unsafe(x, index)  # A trace waits for the work before it.
    assert waits(monkeypatch, lambda: function(x, index)) == 0
    assert waits(monkeypatch, lambda: unsafe(x, index)) == 1


@pytest.mark.compiles
def test_what_is_known_of_an_argument_excuses_only_its_own_values():
    def function(x, i, shift):
        i += shift
        return x[i]

    compiled, part, x = xp.compile(function), xp.compile(lambda x, i: x[i[:1]]), xp.arange(3)
    assert compiled(x, xp.arange(2), xp.asarray(1)).tolist() == [1, 2]
    with pytest.raises(IndexError, match="index 3 "):
        compiled(x, xp.arange(2), xp.asarray(2))
    index = xp.asarray([1, 7])
    assert part(x, index).tolist() == [1]
    index[0] = 3
    with pytest.raises(IndexError, match="index 3 "):
        part(x, index)


def test_an_empty_batch_has_no_fault():
    assert xp.vmap(lambda n: 2**n)(xp.zeros((0, 2), dtype=xp.int32)).shape == (0, 2)


@pytest.mark.compiles
def test_inside_mlxs_own_transforms_nothing_is_checked():
    n = xp.asarray([[-1], [2]])
    own = mx.vmap(lambda n: xp.pow(2, n + 1 - 1))
    for function in own, xp.compile(own), mx.compile(xp.vmap(lambda n: 2**n)):
        assert function(n).tolist() == [[0], [4]]
    with pytest.raises(ValueError, match="power -2"):
        xp.compile(lambda n: own(n) + 2 ** (2 * n))(n)


def on_another_thread(action):
    other = threading.Thread(target=action)
    other.start()
    other.join()


@pytest.mark.usefixtures("unfused")
@pytest.mark.parametrize("transform", [xp.compile, lambda f: xp.vmap(f, (None, 0))])
def test_an_index_that_another_thread_mends_during_the_trace_still_raises(transform):
    def lookup(table, i):
        on_another_thread(lambda: index.__setitem__(1, 0))
        return table[i]

    index = xp.asarray([1, 10**8])
    with pytest.raises(IndexError, match="index 100000000 is out of bounds"):
        transform(lookup)(xp.arange(3.0), index)


@pytest.mark.usefixtures("unfused")
def test_an_index_that_another_thread_mends_after_the_replay_still_raises(monkeypatch):
    def finish(*arguments, original=Recording.finish):
        on_another_thread(lambda: index.__setitem__(1, 0))
        return original(*arguments)

    lookup, table, index = xp.compile(lambda table, i: table[i]), xp.arange(3.0), xp.asarray([1, 10**8])
    lookup(table, xp.asarray([-1, 0]))  # So that the trace assumes nothing.
    monkeypatch.setattr(Recording, "finish", finish)
    with pytest.raises(IndexError, match="index 100000000 is out of bounds"):
        lookup(table, index)


def test_a_write_through_numpy_does_not_reach_an_index_after_its_check():
    lookup, plain = xp.compile(lambda x, index: x[index]), mx.array([0, 1])
    lookup(table(), plain)
    shared = np.asarray(plain)
    pending = lookup(table(), plain)
    shared[0] = 10**8
    assert pending.tolist() == [[0, 1], [2, 3]]
