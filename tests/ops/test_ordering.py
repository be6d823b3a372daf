"""Sorting and searching against NumPy."""

import mlx.core as mx
import numpy as np
import pytest
from support.helpers import DTYPES, assert_equal, assert_same_bits, host, random_bits, small_numbers
from support.ordering import stable_order, tied

import mlxidx as xp
from mlxidx._mlx import gaps
from mlxidx._ops.ordering.numpy_cpu import HOST_SORT_FROM


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("descending", [False, True])
def test_sorts_are_stable_with_nan_last(dtype, descending):
    for shape, axis in ((3000,), 0), ((700, 7), 0), ((40, 3), 0), ((3, 40), -1), ((0, 3), 1), ((2, 0), 1):
        values = tied(shape, dtype)
        indices = stable_order(values, axis, descending)
        assert_equal(xp.argsort(xp.asarray(values), axis=axis, descending=descending), indices)
        result = xp.sort(xp.asarray(values), axis=axis, descending=descending)
        expected = np.take_along_axis(values, indices, axis)
        assert_equal(result, expected)
        numbers = expected == expected
        assert host(result)[numbers].tobytes() == expected[numbers].tobytes()


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_more_rows_than_cuda_sorts_at_once(monkeypatch, axis):
    monkeypatch.setattr(gaps, "backend", lambda: "cuda")
    values = tied((3, 40_000, 2), "int32")
    assert_equal(xp.sort(xp.asarray(values), axis=axis), np.sort(values, axis))
    assert_equal(xp.argsort(xp.asarray(values), axis=axis), np.argsort(values, axis, stable=True))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", ["argmax", "argmin"])
@pytest.mark.parametrize("skips_nan", [False, True])
def test_the_first_nan_or_extreme_is_found(monkeypatch, name, dtype, skips_nan):
    if skips_nan:
        monkeypatch.setattr(gaps, "argmax_skips_nan", lambda: True)
    for shape, axis in ((), None), ((50, 4), None), ((50, 4), 1), ((4, 50), 0), ((0, 3), 1), ((5000,), 0):
        values = np.asarray(tied(shape, dtype))
        for keepdims in False, True:
            expected = getattr(np, name)(values, axis=axis, keepdims=keepdims)
            assert_equal(getattr(xp, name)(xp.asarray(values), axis=axis, keepdims=keepdims), expected)


def test_the_probe_of_argmax_runs_under_a_transform():
    gaps._gpu_argmax_skips_nan.cache_clear()
    skips = mx.argmax(mx.array([1, np.nan])).item() != 1
    assert mx.compile(lambda x: x + gaps._gpu_argmax_skips_nan())(mx.array(0)).item() == skips


@pytest.mark.parametrize("name", ["max", "min"])
def test_complex_extremes_are_elements(name):
    values = tied((200, 3), "complex64")
    index = getattr(np, f"arg{name}")(values, axis=1)
    assert_same_bits(getattr(xp, name)(xp.asarray(values), axis=1), values[np.arange(200), index])


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("side", ["left", "right"])
def test_searchsorted_agrees_with_numpy(dtype, side):
    for length, shape in (60, (8, 9)), (60, ()), (0, (3,)), (4, (0, 2)):
        values, wanted = tied((length,), dtype), np.asarray(tied(shape, dtype, seed=1))
        expected = np.searchsorted(np.sort(values), wanted, side)
        assert_equal(xp.searchsorted(xp.asarray(np.sort(values)), xp.asarray(wanted), side=side), expected)
        sorter = xp.asarray(np.argsort(values))
        assert_equal(xp.searchsorted(xp.asarray(values), xp.asarray(wanted), side=side, sorter=sorter), expected)


@pytest.mark.parametrize("wanted", [2**24 + 1, 2**24 + 0.5, 2**24 + 1.5])
def test_searchsorted_tells_large_integers_from_a_scalar(wanted):
    values = np.arange(2**24, 2**24 + 4)
    assert_equal(xp.searchsorted(xp.asarray(values), wanted), np.searchsorted(values, wanted))


@pytest.mark.parametrize("dtype", DTYPES)
def test_where_promotes_and_broadcasts(float64_default, dtype):
    rng = np.random.default_rng(0)
    condition, values = small_numbers(rng, (4, 1), dtype), tied((3,), dtype)
    for other in DTYPES:
        others = small_numbers(rng, (4, 3), other)
        assert_equal(xp.where(*map(xp.asarray, (condition, values, others))), np.where(condition, values, others))
    assert_equal(xp.where(xp.asarray(condition), 1, xp.asarray(values)), np.where(condition, 1, values))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: xp.sort(x, axis=1), ValueError, "out of bounds"),
        (lambda x: xp.argsort(x[0]), ValueError, "out of bounds"),
        (lambda x: xp.argmax(x[:0]), ValueError, "no maximum"),
        (lambda x: xp.argmin(x, axis=(0,)), TypeError, "integer"),
        (lambda x: xp.searchsorted(x, x, side="up"), ValueError, "'up'"),
        (lambda x: xp.searchsorted(x[None], x), ValueError, "one axis"),
        (lambda x: xp.searchsorted(x, x, sorter=x[:2]), ValueError, "sorter has shape"),
        (lambda x: xp.searchsorted(x, x, sorter=x / 2), TypeError, "integers"),
        (lambda x: xp.searchsorted(x, x, sorter=x + 1), IndexError, "3"),
        (lambda x: xp.where(x, x, 2**40), OverflowError, "int32"),
        (lambda x: xp.where(x, x, x[:2]), ValueError, "broadcast"),
    ],
)
def test_invalid_input_is_refused(call, error, message):
    with pytest.raises(error, match=message):
        call(mx.arange(3))


@pytest.mark.parametrize("dtype", ["int64", "uint32", "float32", "float64"])
@pytest.mark.parametrize("axis", [0, 1])
def test_a_large_sort_keeps_every_bit(rng, dtype, axis):
    shape = HOST_SORT_FROM // 8, 8
    zeros = np.copysign(np.zeros(shape), rng.normal(size=shape)).astype(dtype)
    for values in small_numbers(rng, shape, dtype), random_bits(rng, shape, dtype), zeros:
        assert_same_bits(xp.sort(xp.asarray(values), axis=axis), np.sort(values, axis, stable=True))


def test_a_large_sort_has_a_gradient(rng):
    ranks = rng.permutation(HOST_SORT_FROM).astype(np.float32)
    gradient = xp.grad(lambda x: xp.sum(xp.sort(x) * xp.arange(x.size, dtype=x.dtype)))
    assert_equal(gradient(xp.asarray(ranks)), ranks)


def test_isin_does_not_round_integers_to_meet_a_float():
    x = xp.asarray([2**24, 2**24 + 1])
    assert_equal(xp.isin(x, 2.0**24), [True, False])
    assert_equal(xp.isin(2.0**24, x[1:]), False)
