"""A compiled function does to its arguments and state what the eager one does, or says what to change."""

import gc
import weakref
from collections import OrderedDict, deque, namedtuple
from dataclasses import make_dataclass

import mlx.core as mx
import numpy as np
import pytest
from support.helpers import assert_equal, assert_same_bits

import mlxidx as xp

pytestmark = [pytest.mark.compiles, pytest.mark.usefixtures("unfused")]

Pair = namedtuple("Pair", "a b")


def counted(function):
    """`function`, with a list that grows each time it runs."""
    runs = []
    return lambda *args, **kwargs: runs.append(1) or function(*args, **kwargs), runs


def set_first(x, value=9):
    x[0] = value


STATES = {
    "array": lambda m: m,
    "dict": lambda m: {"m": m, "name": "m", "unknown": object()},
    "tuple": lambda m: (Pair(m, 1),),
    "twice": lambda m: [m, OrderedDict(again=m), mx.random.state],
    "with a row": lambda m: [m[1], m],
    "transposed": lambda m: [m.T],
    "reversed": lambda m: [m[::-1, ::-1], m, m[:0]],
}


@pytest.mark.parametrize("name", STATES)
@pytest.mark.parametrize("keywords", [["inputs", "outputs"], ["inputs"], ["outputs"]], ids="+".join)
def test_state_and_its_views_stay_live(name, keywords):
    def program(space, transform):
        m = space.zeros((2, 2), dtype="float32")
        row, column, results = m[0], m[:, 1], []

        def step(a):
            m[0][1] += a
            column[1] = row.sum() * 2
            return m + column

        step = transform(step, m)
        for value in 5, 7, 11:
            results.append(step(space.asarray(value, dtype="float32")))
            row[0] += 1
        return [m, row, column, *results]

    compiled = program(xp, lambda step, m: xp.compile(step, **dict.fromkeys(keywords, STATES[name](m))))
    for result, expected in zip(compiled, program(np, lambda step, _: step), strict=True):
        assert_equal(result, expected)


def test_state_is_traced_once():
    state = {"m": xp.reshape(xp.arange(4.0), (2, 2)), "total": xp.sum(xp.zeros(2))}

    def step():
        state["m"][0] += 1
        state["total"] += xp.sum(state["m"])

    step, runs = counted(step)
    compiled = xp.compile(step, inputs=state, outputs=state)
    for _ in range(3):
        compiled()
    assert (len(runs), state["total"].item(), state["m"].tolist()) == (1, 30, [[3, 4], [2, 3]])


def test_rebinding_state_leaves_the_old_array_alone():
    state, history = {"w": xp.zeros(1), "pair": (xp.zeros(1), xp.ones(1))}, []

    def step():
        state["w"], state["pair"] = state["w"] + 1, state["pair"][::-1]

    compiled = xp.compile(step, state, state)
    for _ in range(3):
        history.append((state["w"], state["pair"][0]))
        compiled()
    assert [(w.item(), first.item()) for w, first in history] == [(0, 0), (1, 1), (2, 0)]


def test_state_may_change_its_structure_and_its_numbers():
    state = {"seen": [], "rate": 1.0, "spare": xp.ones(1)}

    def step(x):
        state["seen"].append(x * state["rate"])
        state.pop("spare", None)
        state["last"] = {"x": x}

    compiled = xp.compile(step, outputs=state)
    compiled(xp.ones(1))
    state["rate"] = 3.0
    compiled(x := xp.ones(1))
    assert [seen.tolist() for seen in state["seen"]] == [[1], [3]]
    assert list(state) == ["seen", "rate", "last"]
    assert state["last"]["x"] is x


def test_plain_state_becomes_arrays():
    state = {"m": mx.zeros((2, 2)), "read": (mx.ones(2),)}

    def step():
        state["m"][0][:] += state["read"][0]

    compiled = xp.compile(step, state, state)
    for _ in range(3):
        compiled()
    assert_equal(state["m"], np.float32([[3, 3], [0, 0]]))
    assert type(state["read"][0]) is xp.Array


def test_state_that_is_part_of_an_array_writes_through_without_a_new_trace():
    table, state = xp.zeros((3, 2)), {}
    step, runs = counted(lambda: set_first(state["row"]))
    compiled = xp.compile(step, state, state)
    for row in 0, 2:
        state["row"] = table[row]
        compiled()
    assert (table.tolist(), len(runs)) == ([[9, 0], [0, 0], [9, 0]], 1)
    with pytest.raises(ValueError, match="from outside"):
        xp.compile(lambda: set_first(table[1]), state, state)()


@pytest.mark.parametrize("is_written_before", [False, True])
def test_state_that_is_part_of_an_array_may_be_captured(is_written_before):
    whole, table = xp.asarray([0, 1, 2, 3]), xp.arange(9.0)
    part, last = whole[1:], whole[3:]
    if is_written_before:
        whole[0] = 0

    def step():
        part[0] += 1
        return table[part], table[part[1:]]

    compiled = xp.compile(step, inputs=part)
    assert [x.tolist() for x in compiled()] == [[2, 2, 3], [2, 3]]
    whole[2] = 7
    assert [x.tolist() for x in compiled()] == [[3, 7, 3], [7, 3]]
    part[2] = 9
    with pytest.raises(IndexError, match="index 9"):
        compiled()
    assert (whole.tolist(), part.tolist(), last.tolist()) == ([0, 3, 7, 9], [3, 7, 9], [9])


@pytest.mark.parametrize("is_shared_before", [False, True])
def test_state_that_is_part_of_an_array_follows_an_ndarray(is_shared_before):
    whole, table = xp.asarray([0, 1, 2, 3]), xp.arange(9.0)
    part = whole[1:]
    compiled = xp.compile(lambda: table[part] + int(np.asarray(whole)[0]), inputs=part)
    shared = np.asarray(whole) if is_shared_before else None
    assert compiled().tolist() == [1, 2, 3]
    shared = shared if is_shared_before else np.asarray(whole)
    shared[1] = 7
    assert (compiled().tolist(), part.tolist()) == ([7, 2, 3], [7, 2, 3])
    shared[2] = 9
    with pytest.raises(IndexError, match="index 9"):
        compiled()


def test_state_follows_a_view_that_moves():
    m = xp.zeros((2, 2))
    state = {"m": m}
    compiled = xp.compile(lambda: set_first(state["row"], xp.sum(m) + 1), state, state)
    for row in 0, 1:
        state["row"] = m[row]
        compiled()
    assert m.tolist() == [[1, 0], [2, 0]]


def test_an_error_in_the_function_leaves_everything_usable():
    state = {"m": xp.ones((2, 2))}
    row = state["m"][0]

    def step(a):
        row[0], state["new"] = a, mx.random.uniform()
        raise KeyError("stop")

    mx.random.seed(1)
    expected = mx.random.uniform().item()
    mx.random.seed(1)
    with pytest.raises(KeyError, match="stop"):
        xp.compile(step, state, state)(xp.asarray(5.0))
    assert (list(state), row.tolist(), state["m"].sum().item()) == (["m"], [1, 1], 4)
    assert mx.random.uniform().item() == expected


@pytest.mark.parametrize("make", [xp.zeros, mx.zeros, np.zeros], ids=["Array", "plain", "NumPy"])
def test_a_write_to_an_argument_reaches_the_caller(make):
    compiled = xp.compile(lambda tree, *, value: set_first(tree["x"].T, value))
    for value in 3.0, 4.0:
        x = make((2, 2))
        compiled({"x": x}, value=xp.asarray(value))
        assert x.tolist() == [[value, 0], [value, 0]]


def test_a_write_to_a_view_reaches_its_family():
    def both(a, b):
        a += 1
        b[0] = a[1]

    x = xp.zeros((3, 2))
    column = x[:, 0]
    xp.compile(both)(x[0], x[2])
    assert (x.tolist(), column.tolist()) == ([[1, 1], [0, 0], [1, 0]], [1, 0, 1])


def test_one_array_given_twice_is_one_array():
    compiled = xp.compile(lambda a, b: set_first(a) or b + 0)
    x, y = xp.zeros(1), xp.zeros(1)
    assert compiled(x, y).tolist() == [0]
    assert compiled(y, y).tolist() == [9]
    state = [xp.zeros(1)]
    assert xp.compile(lambda a: set_first(a) or state[0] + 0, state)(state[0]).tolist() == [9]


def test_a_write_that_cannot_be_repeated_is_refused():
    compiled, x = xp.compile(lambda a, b: set_first(a) or b + 0), xp.zeros(4)
    with pytest.raises(ValueError, match=r"shares memory.*pass a copy"):
        compiled(x[:2], x[::-1][2:])
    with pytest.raises(ValueError, match="read-only"):
        compiled(xp.broadcast_to(x[:1], (2,)), xp.ones(2))
    assert x.tolist() == [0, 0, 0, 0]
    assert xp.compile(lambda a, b: a + b)(x[:2], x[1:3]).tolist() == [0, 0]


def test_an_argument_that_is_only_read_is_not_written():
    x = xp.zeros(2)
    shared = np.asarray(x)
    result = xp.compile(lambda a: a + 1)(x)
    shared[0] = 5
    assert (x.tolist(), result.tolist()) == ([5, 0], [1, 1])


def test_a_change_to_a_container_reaches_the_caller():
    def step(tree):
        tree["w"] = tree["w"] + 1
        return tree

    compiled, tree = xp.compile(step), {"w": xp.zeros(1)}
    assert compiled(tree) is compiled(tree) is tree
    assert tree["w"].tolist() == [2]


def test_results_have_the_structure_and_the_identities_of_eager_ones():
    def function(a):
        new = a + 1
        return Pair(a, OrderedDict(b=new, a=[new, "text", None], plain=mx.exp(a)))

    compiled = xp.compile(function)
    for x in xp.zeros(1), xp.ones(1):
        same, rest = compiled(x)
        assert same is x
        assert (type(rest), list(rest), rest["a"][1:]) == (OrderedDict, ["b", "a", "plain"], ["text", None])
        assert rest["b"] is rest["a"][0]
        assert type(rest["plain"]) is xp.Array


@pytest.mark.parametrize("transform", [xp.compile, xp.checkpoint])
def test_a_scalar_is_rebound_and_a_0d_array_is_written(transform):
    def step(a):
        a += 1
        return xp.sum(a), xp.zeros(())

    step, scalar, mutable = transform(step), xp.sum(xp.ones(2)), xp.asarray(2.0)
    for x in scalar, mutable, scalar, mutable:
        results = list(step(x))
        before = list(results)
        results[0] += 1
        results[1] += 1
        assert [a is b for a, b in zip(results, before, strict=True)] == [False, True]
    assert (scalar.item(), mutable.item()) == (2, 4)


WRITES = {
    "element": lambda x, a: set_first(x, a[0]),
    "constant": lambda x, a: set_first(x),
    "view": lambda x, a: set_first(x[::-1], a[0]),
    "operator": lambda x, a: x.__iadd__(a),
    "indices": lambda x, a: x.__setitem__(xp.asarray([1, 0]), a),
    "put": lambda x, a: xp.put(x, [0], a),
}


@pytest.mark.parametrize("name", WRITES)
@pytest.mark.parametrize("transform", ["compile", "vmap", "checkpoint"])
def test_a_write_to_an_undeclared_array_is_refused_at_once(name, transform):
    outside, reached = xp.zeros(2), []

    def function(a):
        WRITES[name](xp.zeros(2), a)
        WRITES[name](outside, a)
        reached.append(True)

    with pytest.raises(ValueError, match=f"under {transform} cannot write to an array from outside"):
        getattr(xp, transform)(function)(xp.ones((3, 2) if transform == "vmap" else 2))
    assert (reached, outside.tolist()) == ([], [0, 0])


MADE = ["a[0, 0]", "-a", "a + a", "a * 2", "a.sum(0)", "a @ a", "a[i]", "a[i, i]", "a.at[i].add(1)", "a.T.reshape(4)"]


@pytest.mark.parametrize("code", MADE)
def test_an_array_made_inside_may_be_written_however_it_was_made(code):
    def function(a):
        made = eval(code, {"a": a, "i": index})
        made[...] = 5
        return made

    index = xp.asarray([1, 0])
    for _ in range(70):  # A call that keeps coming takes a shorter way.
        expected = function(xp.zeros((2, 2)))
    assert_equal(xp.compile(function)(xp.zeros((2, 2))), np.asarray(expected))


def test_a_view_of_a_0d_array_by_a_traced_index_writes_through():
    def function(a, i):
        a[None, None][i][...] = 5

    xp.compile(function)(x := xp.zeros(()), xp.sum(xp.asarray([0])))
    assert x.item() == 5


def test_a_captured_array_is_a_constant():
    captured = xp.ones(2)
    compiled = xp.compile(lambda a: a + captured + np.asarray(captured)[0])
    assert compiled(xp.zeros(2)).tolist() == [2, 2]
    captured += 5
    assert compiled(xp.zeros(2)).tolist() == [2, 2]


def test_a_captured_array_may_also_be_an_argument_or_come_from_state():
    captured, state = xp.ones(1), [xp.ones(1)]
    lazy = state[0] * 10
    compiled = xp.compile(lambda a: xp.compile(xp.add)(a, captured) + lazy + state[0], state)
    assert compiled(captured).tolist() == [13]
    state[0] += 1
    assert compiled(xp.zeros(1)).tolist() == [13]


@pytest.mark.parametrize("state", [np.ones(1), xp.ones(1, dtype=xp.complex128)], ids=type)
def test_state_that_numpy_holds_is_refused(state):
    with pytest.raises(TypeError, match="state of a compiled function must be arrays"):
        xp.compile(lambda: None, [state])()


def test_compiled_functions_nest():
    state = {"n": xp.zeros(1)}
    inner = xp.compile(lambda a: set_first(a, state["n"].__iadd__(1)[0]), state, state)
    outer, x = xp.compile(inner, state, state), xp.zeros(1)
    outer(x)
    outer(x)
    assert (x.tolist(), state["n"].tolist()) == ([2], [2])
    with pytest.raises(ValueError, match="from outside"):
        xp.compile(inner)(x)
    assert state["n"].tolist() == [2]
    assert xp.grad(xp.compile(lambda a: xp.sum(a * state["n"]), state))(x).tolist() == [2]


def test_keys_that_compare_equal_are_kept_apart():
    function = xp.compile(lambda weights: next(x * key for key, x in weights.items()))
    dtypes = [function({key: xp.asarray([True])}).dtype for key in (True, 1, 1.0)]
    assert dtypes == [xp.bool, xp.int64, xp.float32]


def test_constant_arguments_that_compare_equal_are_kept_apart():
    compiled = xp.compile(lambda value, dtype=None: xp.full(2, value, dtype=dtype))
    for value in 1, True, 1.0, 0.0, -0.0, 2**64 - 1, -1, 1j, np.int8(1):
        assert_same_bits(compiled(value), np.asarray(xp.full(2, value)))
    assert compiled(1, dtype=xp.float16).dtype == xp.float16


@pytest.mark.parametrize("argument", [object(), {1}, xp.ones(1, dtype=xp.complex128)], ids=type)
def test_an_argument_that_could_change_unseen_is_refused(argument):
    with pytest.raises(TypeError, match="must be arrays, modules, numbers"):
        xp.compile(lambda a: a)(argument)


def test_each_call_draws_what_the_eager_function_draws():
    def draw():
        return mx.random.uniform(shape=(2,))

    def three(function):
        mx.random.seed(3)
        return [function().tolist(), function().tolist(), draw().tolist()]

    assert three(xp.compile(draw)) == three(xp.compile(xp.compile(draw))) == three(draw)


def test_shapeless_traces_once_for_all_lengths():
    def function(a):
        a += 1
        return xp.sum(a)

    function, runs = counted(function)
    compiled = xp.compile(function, shapeless=True)
    for length in 3, 5:
        assert compiled(x := xp.zeros(length)).item() == length
        assert x.tolist() == [1] * length
    assert len(runs) == 1


def test_a_compiled_function_keeps_no_argument_alive():
    compiled, x = xp.compile(lambda a: set_first(a) or [a, a + 1]), xp.zeros(3)
    reference = weakref.ref(x)
    gc.disable()
    try:
        compiled(x)
        del x
        assert reference() is None
    finally:
        gc.enable()


@pytest.mark.parametrize("size", [3, 2**18])
def test_state_that_is_only_read_stays_shared_with_numpy(size):
    x = xp.zeros(size)
    view, shared = x[1:], np.asarray(x)
    read = xp.compile(lambda: view[1] + 1, inputs=x)
    before = read()
    shared[2] = 9
    assert [before.item(), read().item(), x[2].item(), view[1].item()] == [1, 10, 9, 9]


def test_a_new_default_dtype_gives_a_new_trace():
    halved = xp.compile(lambda i: i / 2)
    assert halved(xp.arange(2)).dtype == xp.float32
    xp.set_default_dtype(xp.float64)
    try:
        assert halved(xp.arange(2)).dtype == xp.float64
    finally:
        xp.set_default_dtype(xp.float32)


@pytest.mark.parametrize("slots", [False, True])
def test_arrays_in_other_objects_are_refused(slots):
    Cache = make_dataclass("Cache", ["keys"], slots=slots)
    with pytest.raises(TypeError, match="arrays in a Cache cannot be state"):
        xp.compile(lambda: None, inputs=[Cache([xp.ones(2)])])
    for transform in xp.compile, xp.vmap:
        with pytest.raises(TypeError, match="cannot give back the arrays in a Cache"):
            transform(lambda x: [Cache(x + 1)])(xp.ones(2))
        assert transform(lambda x: (x, Cache(3)))(xp.ones(2))[1] == Cache(3)


def test_arrays_in_a_deque_are_refused():
    with pytest.raises(TypeError, match="arrays in a deque cannot be state"):
        xp.compile(lambda: None, inputs={"recent": deque([xp.ones(2)])})


def test_the_attributes_of_an_object_can_be_state():
    cache = make_dataclass("Cache", ["keys"])(xp.zeros(2))
    step = xp.compile(lambda x: setattr(cache, "keys", cache.keys + x), inputs=vars(cache))
    step(xp.ones(2))
    step(xp.ones(2))
    assert cache.keys.tolist() == [2, 2]


def test_views_and_lone_arrays_are_written_in_one_call():
    def add(arrays):
        for step, x in enumerate(arrays):
            x += step + 1

    root, first, last = xp.zeros(4), xp.zeros(2), xp.zeros(2)
    step = xp.compile(add)
    for _ in range(2):
        step([first, root[::2], last])
    assert [x.tolist() for x in (first, root, last)] == [[2, 2], [4, 0, 4, 0], [6, 6]]
    with pytest.raises(ValueError, match="read-only"):
        step([first, xp.broadcast_to(root[:1], (2,)), last])
    assert [first.tolist(), last.tolist()] == [[2, 2], [6, 6]]
