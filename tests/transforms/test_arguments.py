"""What `grad`, `vmap` and the small helpers take and give."""

import threading
from collections import OrderedDict
from typing import ClassVar

import mlx.core as mx
import numpy as np
import pytest
from mlx.utils import tree_map
from support.helpers import assert_equal

import mlxidx as xp
from mlxidx._mlx.streams import LOCK


def listed(tree):
    return tree_map(lambda x: x if x is None else x.tolist(), tree)


def polynomial(a, b, *, c, d):
    return (a * b["b"] ** 2 * c**3 * d).sum()


@pytest.mark.parametrize(
    "chosen", [{}, {"argnums": 1}, {"argnums": (1, 0)}, {"argnames": "c"}, {"argnums": [0], "argnames": ["d", "c"]}]
)
def test_gradients_have_the_structure_of_mlxs(chosen):
    args, kwargs = (mx.array([2.0]), {"b": mx.array([3.0])}), {"c": mx.array([5.0]), "d": mx.array([7.0])}
    expected = listed(mx.value_and_grad(polynomial, **chosen)(*args, **kwargs))
    assert listed(xp.value_and_grad(polynomial, **chosen)(*args, **kwargs)) == expected
    assert listed(xp.grad(polynomial, **chosen)(*args, **kwargs)) == expected[1]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: xp.grad(xp.sum, (0, 0)), "different positions"),
        (lambda x: xp.grad(xp.sum, -1), "counted from 0"),
        (lambda x: xp.grad(xp.sum, 1)(x), r"arguments \[1\], but the call has 1"),
        (lambda x: xp.grad(xp.sum)(2.0), "only arrays, not 2.0"),
        (lambda x: xp.grad(lambda a: (a.sum(), a))(x), "one 0-d array"),
        (lambda x: xp.grad(lambda a: a)(x), r"one 0-d array, not shape \(2,\)"),
        (lambda x: xp.vmap(xp.add, (0, 0, 0))(x, x), "do not match"),
        (lambda x: xp.vmap(xp.eval)(x), "unknown under compile and vmap"),
    ],
)
def test_a_bad_call_is_explained(call, message):
    with pytest.raises(ValueError, match=message):
        call(xp.ones(2))


def test_arguments_without_a_gradient_are_the_callers_own():
    def loss(w, log, plain, host):
        log[0] += 1
        assert type(plain) is type(host[0]) is xp.Array
        return xp.sum(w * np.asarray(log))

    log = xp.zeros(1)
    assert xp.grad(loss)(xp.ones(1), log, mx.ones(1), [np.ones(1)]).tolist() == log.tolist() == [1]


def test_more_results_come_back_as_arrays():
    (_, more), _ = xp.value_and_grad(lambda a: (xp.sum(a), OrderedDict(twice=mx.add(a, a), name="a")))(xp.ones(1))
    assert (type(more), more["name"]) == (OrderedDict, "a")
    assert_equal(more["twice"], np.float32([2]))


@pytest.mark.parametrize("x", [xp.asarray(1.0), xp.sum(xp.ones(1))], ids=["0-d", "scalar"])
def test_an_argument_keeps_its_kind(x):
    def is_rebound(a):
        b = a
        b += 0
        return b is not a

    seen = []
    xp.grad(lambda a: seen.append(is_rebound(a)) or a)(x)
    xp.jvp(lambda a: seen.append(is_rebound(a)) or a, [x], [x])
    xp.vmap(lambda a, b: seen.append(is_rebound(a)) or b, (None, 0))(x, xp.ones(1))
    assert seen == [is_rebound(x)] * 3


def test_a_constant_output_has_its_own_cotangent():
    def function(a):
        return xp.stop_gradient(a), a * 2

    x = xp.ones(1)
    assert xp.vjp(function, [x], [x * 100, x])[1][0].tolist() == [2]
    assert xp.grad(lambda a: xp.sum(xp.concat(xp.checkpoint(function)(a)) * xp.asarray([100, 1])))(x).tolist() == [2]


@pytest.mark.parametrize(
    ("in_axes", "out_axes"), [(0, 0), ((1, None), -1), (({"p": 0, "q": 1}, 0), (0, 1)), ((0, [1]), [1, 0])]
)
def test_axes_mean_what_they_do_in_mlx(rng, in_axes, out_axes):
    def function(tree, rest):
        results = tree["p"] - rest[0].sum(), tree["q"] * 2
        return list(results) if isinstance(out_axes, list) else results

    p, q, r = (mx.array(rng.integers(9, size=(3, 3))) for _ in range(3))
    args = {"p": p, "q": q}, [r]
    assert listed(xp.vmap(function, in_axes, out_axes)(*args)) == listed(mx.vmap(function, in_axes, out_axes)(*args))


def test_vmap_passes_constants_and_keywords_unmapped():
    mapped = xp.vmap(lambda a, power, *, shift: a**power + shift, (0, None))
    assert mapped(np.arange(2), 2, shift=xp.asarray([0, 10])).tolist() == [[0, 10], [1, 11]]
    assert xp.vmap(xp.sum, (0,), (0,))(xp.ones((2, 3))).tolist() == [3, 3]


def total(function):
    return lambda x: xp.sum(function(x))


EVERY = {
    "grad": lambda f, x: xp.grad(total(f))(x),
    "vjp": lambda f, x: xp.vjp(f, [x], [xp.ones_like(x)])[1][0],
    "jvp": lambda f, x: xp.jvp(f, [x], [xp.ones_like(x)])[1][0],
    "vmap": lambda f, x: xp.vmap(f)(x),
    "compile": lambda f, x: xp.compile(f)(x),
    "checkpoint": lambda f, x: xp.grad(total(xp.checkpoint(f)))(x),
    "nested": lambda f, x: xp.vmap(xp.grad(f))(x),
}


@pytest.mark.usefixtures("unfused")
@pytest.mark.parametrize("name", EVERY)
def test_the_users_code_runs_without_our_lock_and_on_its_own_device(name):
    class Log:  # `checkpoint` runs no function again that changes a list which it captures.
        seen: ClassVar = []

    def try_the_lock():
        if is_free := LOCK.acquire(blocking=False):
            LOCK.release()
        Log.seen.append((is_free, mx.default_device()))

    def function(x):
        other = threading.Thread(target=try_the_lock)
        other.start()
        other.join()
        return x * x

    def fail(x):
        raise KeyError

    seen, device, x = Log.seen, mx.default_device(), xp.full(2, 2.0, dtype=xp.float64)
    assert_equal(EVERY[name](function, x), np.full(2, 4.0))
    with pytest.raises(KeyError):
        EVERY[name](fail, x)
    function(x)
    assert len(seen) > 1
    assert [current for _, current in seen] == [device] * len(seen)
    if name == "checkpoint":
        del seen[1]  # Its second run is in the middle of MLX's walk over the graph, which needs the lock.
    assert all(is_free for is_free, _ in seen)


def test_eval_computes_a_tree():
    x = xp.ones(2**18) + 1
    mx.synchronize()
    before = mx.get_active_memory()
    xp.eval({"nested": [x, "text", xp.ones(1, dtype=xp.complex128), np.ones(1)]})
    assert mx.get_active_memory() - before > x.nbytes // 2


def test_a_wrapped_function_returns_arrays():
    parts = xp.returns_arrays(mx.split)(mx.arange(4), 2)
    assert [type(part) for part in parts] == [xp.Array] * 2
    with pytest.raises(TypeError, match="asarray converts an array"):
        xp.returns_arrays(mx.ones(1))


@pytest.mark.parametrize("count", [0, 2])
@pytest.mark.parametrize(("transform", "vectors"), [(xp.vjp, "cotangents as outputs"), (xp.jvp, "tangents as primals")])
def test_too_many_or_too_few_vectors_are_refused(transform, vectors, count):
    with pytest.raises(ValueError, match=rf"as many {vectors} \(1\), not {count}"):
        transform(xp.sin, [xp.ones(2)], [xp.ones(2)] * count)
