"""A call that is repeated from its recording gives what the first call gave."""

import gc
import inspect
import sys
from functools import partial
from types import FunctionType

import mlx.core as mx
import numpy as np
import pytest
from support.helpers import assert_close, assert_equal, host, small_numbers

import mlxidx as xp
from mlxidx._indexing import facts
from mlxidx._mlx import gaps

REPEATS = 40

CALLS = {
    "sum": lambda m, x, y: x.sum(1),
    "long sum": lambda m, x, y: m.sum(x, axis=(0, 1), keepdims=True),
    "mean": lambda m, x, y: x.mean(),
    "prod": lambda m, x, y: m.prod(x, axis=0),
    "max": lambda m, x, y: m.max(x, axis=-1),
    "argmax": lambda m, x, y: x.argmax(1),
    "flat argmin": lambda m, x, y: m.argmin(x),
    "any": lambda m, x, y: x.any(axis=0),
    "where": lambda m, x, y: m.where(x, y, 0),
    "concat": lambda m, x, y: m.concat([x, y, x], axis=1),
    "stack": lambda m, x, y: m.stack((x, y)),
    "astype": lambda m, x, y: x.astype(m.float16),
    "matmul": lambda m, x, y: x @ y.T,
    "vector product": lambda m, x, y: m.matmul(x[0], y[1]),
    "zeros": lambda m, x, y: m.zeros(x.shape, dtype=x.dtype),
    "full_like": lambda m, x, y: m.full_like(x, 3),
    "arange": lambda m, x, y: m.arange(x.shape[1]),
    "remainder": lambda m, x, y: x % 3,
    "floor_divide": lambda m, x, y: x // 2,
    "square": lambda m, x, y: x**2,
    "clip": lambda m, x, y: m.clip(x, 0, 2),
    "cumsum": lambda m, x, y: x.cumsum(1),
    "cumprod": lambda m, x, y: x.cumprod(0),
    "views": lambda m, x, y: m.expand_dims(x.reshape(-1, 2).T, axis=0).squeeze().swapaxes(0, 1),
}


def python_calls(function):
    """The calls of mlxidx's functions, but for those that the stand-in for Metal makes by comparing dtypes."""
    calls = []

    def note(frame, event, _):
        if event == "call" and "metal_host" not in frame.f_back.f_code.co_filename:
            calls.append(frame.f_globals.get("__name__", ""))

    sys.setprofile(note)
    try:
        function()
    finally:
        sys.setprofile(None)
    return sum("mlxidx" in module for module in calls)


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("dtype", ["float32", "float16", "int8", "int64", "float64"])
def test_a_repeated_call_follows_its_arguments(rng, name, dtype):
    for _ in range(REPEATS):
        x, y = small_numbers(rng, (2, 3, 26), dtype)
        result, expected = CALLS[name](xp, xp.asarray(x), xp.asarray(y)), CALLS[name](np, x, y)
        assert_close(result, expected.astype("float32") if name == "mean" and dtype[0] == "i" else expected, 1e-3)


@pytest.fixture(scope="module")
def tables():
    """The recordings and the counts of calls of each recorded function."""
    misses = [x for x in gc.get_objects() if type(x) is FunctionType and x.__qualname__ == "recorded.<locals>.miss"]
    return [inspect.getclosurevars(miss).nonlocals[name] for miss in misses for name in ("replays", "misses")]


@pytest.fixture
def nothing_recorded(tables):
    for table in tables:
        table.clear()


def assert_runs_less_python(name, dtype="float32"):
    x = xp.ones((2, 40 + 2 * list(CALLS).index(name)), dtype=dtype)
    counts = [python_calls(lambda: CALLS[name](xp, x, x)) for _ in range(REPEATS)]
    assert counts[-1] < counts[1] / 2


@pytest.mark.parametrize("name", CALLS)
def test_a_repeated_call_runs_less_python(nothing_recorded, name):
    assert_runs_less_python(name)


@pytest.mark.parametrize("dtype", ["float32", "int32"])
@pytest.mark.parametrize("name", ["matmul", "vector product"])
def test_a_product_that_avoids_matrix_units_is_recorded(nothing_recorded, monkeypatch, name, dtype):
    monkeypatch.setattr(gaps, "matmul_uses_tf32", lambda dtype: True)
    assert_runs_less_python(name, dtype)


def often(function):
    return [function() for _ in range(REPEATS)][-1]


def test_repeated_sorts_follow_their_arguments_and_give_several_results(rng):
    counts = []
    for _ in range(REPEATS):
        data = small_numbers(rng, (7, 3), "float32")
        x, order = xp.asarray(data), np.argsort(-data, 0, stable=True)[:2]
        values, indices = xp.top_k(x, 2, axis=0)
        assert_equal(values, np.take_along_axis(data, order, 0))
        assert_equal(indices, order)
        assert_equal(xp.argsort(x, axis=0), np.argsort(data, 0, stable=True))
        assert_equal(xp.sort(x), np.sort(data))
        assert facts.known_range(indices) == (0, 6)
        counts.append(python_calls(partial(xp.top_k, x, 2, axis=0)))
    assert counts[-1] < counts[1]


def test_a_repeated_power_still_checks_its_exponents():
    x = xp.asarray([2, 3])
    often(lambda: x ** xp.asarray([1, 2]))
    with pytest.raises(ValueError, match="power -2"):
        x ** xp.asarray([1, -2])


def test_a_repeated_number_keeps_the_sign_of_its_zero():
    x = xp.ones(2)
    often(lambda: x * 0.0)
    assert np.signbit(host(x * -0.0)).all()


def test_an_equal_argument_of_another_type_is_still_judged():
    x = xp.ones((2, 3))
    often(lambda: xp.sum(x, axis=1))
    often(lambda: x.reshape((3, 2)))
    for call in lambda: xp.sum(x, axis=1.0), lambda: x.reshape((3.0, 2)), lambda: xp.sum(x, axes=1):
        with pytest.raises(TypeError):
            call()
    often(lambda: xp.where(x < 0, x, 0.0))
    assert np.signbit(host(xp.where(x < 0, x, -0.0))).all()


def test_one_array_given_twice_does_not_stand_for_two():
    x, y = xp.ones((2, 2)), xp.zeros((2, 2))
    often(lambda: x @ x)
    assert_equal(x @ y, np.zeros((2, 2), "float32"))


def test_a_recording_holds_only_under_its_default_dtype():
    mask = xp.asarray([True, False])
    often(lambda: xp.where(mask, 1.5, 2.5))
    xp.set_default_dtype(xp.float64)
    try:
        assert xp.where(mask, 1.5, 2.5).dtype == xp.float64
    finally:
        xp.set_default_dtype(xp.float32)


def test_results_are_new_arrays_and_views_write_through():
    for _ in range(REPEATS):
        x = xp.zeros((2, 3))
        x.T[0, 1] = 1
        x.reshape(6)[0] = 2
        for copy in x.T.reshape(6), x.astype(x.dtype), xp.concat([x]), x.sum(()), x[:, ::-1].reshape(6):
            copy[...] = 9
        assert x.tolist() == [[2, 0, 0], [1, 0, 0]]
        assert x.astype(x.dtype, copy=False) is x


def test_an_array_that_numpy_shares_is_not_read_lazily():
    x = xp.zeros((2, 3))
    often(lambda: x.sum(1))
    shared = np.asarray(x)
    total = x.sum(1)
    shared[...] = 1
    assert total.tolist() == [0, 0]


@pytest.mark.parametrize("transform", [lambda f: f, pytest.param(xp.compile, marks=pytest.mark.compiles)])
def test_a_recording_serves_under_transforms(transform):
    for value in range(REPEATS):
        gradient = transform(xp.grad(lambda a: (a @ a.T).mean()))(xp.full((2, 2), float(value)))
        assert gradient.tolist() == [[value] * 2] * 2


def test_a_recording_follows_the_stream():
    x = xp.full((2**20, 2), 0.1)
    often(lambda: x.sum(0))
    with mx.stream(mx.cpu):
        assert_close(x.sum(0), np.full(2, 0.1 * 2**20, "float32"))


def test_a_repeated_creation_gives_arrays_of_their_own_that_are_no_scalars():
    one = xp.ones(1)[0, ...]
    for _ in range(REPEATS):
        for make in (
            lambda: xp.zeros((1,)),
            lambda: xp.full((), 0.0),
            lambda: xp.zeros_like(one),
            lambda: xp.arange(2)[:1],
        ):
            x = same = make()
            x += 1
            assert same.item() == 1
