"""Replays of `mx.compile(shapeless=True)` beyond the table: far larger sizes, special values, and what is refused."""

import itertools
from functools import partial

import mlx.core as mx
import numpy as np
import pytest
from support.helpers import assert_close, assert_equal, host

import mlxidx as xp
from mlxidx._mlx import gaps

pytestmark = [pytest.mark.compiles, pytest.mark.usefixtures("unfused"), pytest.mark.filterwarnings("error")]


def traced(function, *arrays):
    """`function`, compiled for any size after a first call with `arrays`."""
    compiled = mx.compile(lambda *given: function(*map(xp.asarray, given)), shapeless=True)
    compiled(*arrays)
    return lambda *given: xp.asarray(compiled(*map(xp.asarray, given)))


def test_sums_stay_exact_at_sizes_far_beyond_the_trace():
    assert traced(xp.sum, xp.ones(3))(xp.broadcast_to(xp.ones(()), (2**24 + 2**20,))) == 2**24 + 2**20
    assert traced(xp.sum, xp.ones(3, dtype=xp.int16))(xp.full(2**17, 2**14, dtype=xp.int16)) == 2**31


TABLE = np.arange(12, dtype="float32").reshape(4, 3)
# Each gets a captured `Array` and plain indices, by another way in.
WAYS_IN = {
    "function": lambda table, i: xp.mean(i),
    "asarray": lambda table, i: xp.asarray(i)[-1],
    "astype": lambda table, i: xp.astype(i, xp.float32).mean(),
    "list": lambda table, i: xp.asarray([i, i]).mean(),
    "operator": lambda table, i: (table.max() + i).mean(),
    "key": lambda table, i: table[i].mean(0),
    "tuple key": lambda table, i: table[i, i % 3].reshape(-1, 1)[-1],
    "take": lambda table, i: xp.take(table, i, axis=0).mean(0),
    "second operand": lambda table, i: xp.concat([table[0], i.astype(mx.float32)]).mean(),
    "grad": lambda table, i: xp.value_and_grad(lambda x: x.mean())(i.astype(mx.float32))[0],
}


@pytest.mark.parametrize("name", WAYS_IN)
def test_no_short_cut_keeps_a_size(name):
    function, first, second = partial(WAYS_IN[name], xp.asarray(TABLE)), mx.array([0, 1]), mx.array([3, 1, 2])
    for _ in range(40):  # Calls that keep coming are recorded.
        function(first)
    compiled = mx.compile(lambda i: function(i), shapeless=True)
    compiled(first)
    assert_close(xp.asarray(compiled(second)), host(function(second)))


def test_a_bad_index_is_judged_by_the_size_at_replay():
    read = traced(lambda x, i: x[i], xp.zeros(2), xp.asarray([0]))
    assert_equal(read(xp.arange(4.0), [3, -4, 4, -5, 2**40]), np.float32([3, 0, np.nan, np.nan, np.nan]))
    wrapped = traced(lambda x, i: xp.take(x, i, mode="wrap"), xp.zeros(2), xp.zeros(1, dtype=xp.uint64))
    assert_equal(wrapped(xp.arange(7.0), np.uint64([2**64 - 1])), np.float32([(2**64 - 1) % 7]))


@pytest.mark.parametrize("descending", [False, True])
def test_a_sort_keeps_its_order_of_special_values(descending):
    x = xp.asarray([np.nan, 0.0, np.inf, -0.0, 1.0, -np.nan, -np.inf, 0.0, 1.0])
    order = traced(lambda x: xp.argsort(x, descending=descending), xp.zeros(2))
    assert_equal(order(x), host(xp.argsort(x, descending=descending)))


@pytest.mark.parametrize("function", [xp.negative, xp.sqrt, xp.log, xp.exp])
def test_complex_functions_keep_their_special_values(monkeypatch, function):
    negated = mx.array.__neg__
    monkeypatch.setattr(mx.array, "__neg__", lambda x: 0 - x if x.dtype == mx.complex64 else negated(x))  # As on CUDA.
    parts = [0.0, -0.0, 2.0, -2.0, np.inf, -np.inf, np.nan]
    z = xp.asarray([complex(*pair) for pair in itertools.product(parts, parts)])
    result, expected = (host(x).view("float32") for x in (traced(function, z[:2])(z), function(z)))
    np.testing.assert_allclose(result, expected, rtol=1e-6)
    assert np.array_equal(np.signbit(result) | np.isnan(result), np.signbit(expected) | np.isnan(expected))


@pytest.mark.parametrize("dtype", ["float32", "complex64"])
@pytest.mark.parametrize("function", [xp.matmul, xp.dot, xp.inner, lambda a, b: xp.linalg.matrix_power(a, 2)])
def test_a_product_on_matrix_units_keeps_single_precision(monkeypatch, rng, function, dtype):
    def rounded(x):  # float16 has the 11 bits of these units.
        return (
            rounded(x.real) + 1j * rounded(x.imag) if x.dtype == mx.complex64 else x.astype(mx.float16).astype(x.dtype)
        )

    real, imag = rng.standard_normal((2, 2, 9, 9))
    a, b = (real + 1j * imag if dtype == "complex64" else real).astype(dtype)
    expected = host(function(xp.asarray(a), xp.asarray(b)))
    monkeypatch.setattr(mx.array, "__matmul__", lambda a, b: mx.matmul(rounded(a), rounded(b)))
    monkeypatch.setattr(gaps, "matmul_uses_tf32", lambda dtype: True)
    product = traced(function, xp.ones((2, 2), dtype=dtype), xp.ones((2, 2), dtype=dtype))
    assert_close(product(a, b), expected, atol=5e-5)


@pytest.mark.parametrize("shape", [(3, 2), (1, 3), (2, 1), (6, 1), (0, 3)])
def test_a_pinned_function_warns_and_serves_only_its_own_shape(shape):
    with pytest.warns(RuntimeWarning, match=r"tile fixes the shapes \[\(2, 3\)\].*leave out shapeless=True"):
        function = traced(lambda x, v: xp.sum(xp.tile(x, (2, 1))) + v, xp.ones((2, 3)), xp.ones(1))
    assert_equal(function(xp.ones((2, 3)), xp.zeros(2)), np.float32([12, 12]))
    with pytest.raises(ValueError, match=r"\[reshape\]"):
        function(xp.ones(shape), xp.zeros(2))


def test_constants_are_not_pinned():
    function = traced(lambda x: x + xp.roll(xp.arange(3.0), 1)[1:], xp.ones((1, 2)))
    assert_equal(function(xp.ones((2, 2))), np.float32([[1, 2], [1, 2]]))


def test_what_cannot_be_replayed_says_what_to_change():
    with pytest.raises(ValueError, match=r"indexing needs MLX's Slice.*use mlxidx\.compile"):
        traced(lambda x: x[1:], xp.ones(3))
    with pytest.raises(ValueError, match=r"derivative; use mlxidx\.compile"):
        traced(mx.grad(lambda x: xp.sum(xp.cumulative_prod(x))), xp.ones(3))


def test_a_gradient_is_replayed():
    gradient = traced(mx.grad(lambda w, i: xp.mean(xp.asarray(w)[i] ** 2)), xp.ones(3), xp.asarray([0, 1]))
    assert_close(gradient(xp.arange(5.0), [4, 4, -2, 1]), np.float32([0, 0.5, 0, 1.5, 4]))


def test_pins_and_sizes_survive_fusion():
    mx.enable_compile()
    mean = traced(lambda x: xp.mean(x[-1]), xp.ones((2, 2)))
    assert mean(xp.arange(12.0).reshape(4, 3)) == 10
    with pytest.warns(RuntimeWarning, match="repeat fixes"):
        repeated = traced(lambda x: xp.repeat(x, 2), xp.ones(3))
    with pytest.raises(ValueError, match=r"\[reshape\]"):
        repeated(xp.ones(1))


def counting(function):
    """`function` under our own shapeless compile, and the list of its traces."""
    traces = []
    return xp.compile(lambda *arrays: traces.append(0) or function(*arrays), shapeless=True), traces


def test_our_compile_checks_indices_against_each_size_with_one_trace():
    read, traces = counting(lambda x, i: x[-3] + x[i])
    assert_equal(read(xp.arange(3), xp.asarray([1])), [1])
    assert_equal(read(xp.arange(9), xp.asarray([8, -9])), [14, 6])
    with pytest.raises(IndexError, match="index 4 is out of bounds for axis 0 with size 4"):
        read(xp.arange(4), xp.asarray([0, 4]))
    with pytest.raises(IndexError, match="index -3 is out of bounds for axis 0 with size 2"):
        read(xp.arange(2), xp.asarray([0]))
    assert len(traces) == 1


@pytest.mark.parametrize(
    "function",
    [lambda x: x[1:], lambda x: xp.tile(x, 2), lambda x: xp.asarray(mx.cumsum(x)[1:]), xp.grad(lambda x: x.mean())],
    ids=["slice", "pinned", "MLX's slice", "gradient"],
)
def test_our_compile_traces_for_each_size_where_it_must(function):
    compiled, traces = counting(function)
    for length in 3, 5, 3, 5:
        assert_close(compiled(xp.arange(float(length))), host(function(xp.arange(float(length)))))
    assert len(traces) == 3
