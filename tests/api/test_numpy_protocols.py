"""NumPy's own functions, operators and dtype lookups, given our arrays."""

import operator

import mlx.core as mx
import numpy as np
import pytest
from support.helpers import DTYPES, assert_close, assert_equal, small_numbers

import mlxidx as xp


@pytest.mark.parametrize("update", [operator.iadd, operator.imul, operator.ipow, operator.imatmul])
@pytest.mark.parametrize("dtype", ["int64", "float32", "complex128"])
def test_an_in_place_operator_updates_the_ndarray(update, dtype):
    values = np.array([[1, 2], [3, 0]], dtype)
    target = values.copy()
    assert update(target, xp.asarray(values)) is target
    np.testing.assert_array_equal(target, update(values.copy(), values), strict=True)


@pytest.mark.parametrize("apply", [operator.add, operator.lt, operator.matmul, operator.pow, operator.floordiv])
def test_an_ndarray_on_the_left_gives_an_array(apply):
    values = np.array([[1, 2], [3, 4]])
    assert_equal(apply(values, xp.asarray(values.T)), apply(values, values.T))


def test_divmod_with_an_ndarray_on_the_left_gives_arrays():
    quotient, remainder = divmod(np.array([7, -7]), xp.asarray(2))
    assert_equal(quotient, [3, -4])
    assert_equal(remainder, [1, 1])


@pytest.mark.parametrize(
    "call",
    [
        np.negative,
        lambda x: np.add(x, x, dtype=np.float32),
        lambda x: np.maximum(x, 1),
        lambda x: np.broadcast_to(x, (2, 3, 4)),
        lambda x: np.concatenate([x, np.asarray(x)], axis=1),
        lambda x: np.expand_dims(x, 1),
        np.flip,
        lambda x: np.full_like(x, 3, shape=(2,)),
        lambda x: np.ones_like(x, dtype=np.int8),
        lambda x: np.zeros_like(x, order="C"),
        lambda x: np.roll(x, 1, 0),
        lambda x: np.stack((x, x), -1),
        lambda x: np.tensordot(x, x),
        lambda x: np.where(x > 0, x, 0),
        lambda x: np.sum(x, axis=0),
        lambda x: np.reshape(x, (4, 3)),
        lambda x: np.arange(3, like=x),
    ],
)
def test_a_numpy_function_that_the_namespace_has_gives_an_array(rng, call):
    values = small_numbers(rng, (3, 4), "float32")
    assert_equal(call(xp.asarray(values)), call(values))


@pytest.mark.parametrize(
    "call",
    [
        np.cbrt,
        np.add.accumulate,
        lambda x: np.add(x, 1, dtype=np.float64),
        lambda x: np.median(x, axis=0),
        lambda x: np.concatenate([x, x], dtype=np.float64),
        lambda x: np.where(x > 0, "yes", "no"),
        lambda x: np.where(x > 0)[1],
        lambda x: np.zeros_like(x, dtype=object),
    ],
)
def test_numpy_answers_any_other_call_itself(rng, call):
    values = small_numbers(rng, (3, 4), "float32")
    result = call(xp.asarray(values))
    assert type(result) is np.ndarray
    np.testing.assert_array_equal(result, call(values), strict=True)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "complex64", "complex128"])
@pytest.mark.parametrize("name", ["nansum", "nancumsum", "nanmean", "nanvar", "nanstd", "nanmax", "nanmin"])
def test_a_reduction_that_skips_nan_gives_an_array(rng, name, dtype):
    values = small_numbers(rng, (4, 5), dtype)
    values[0], values[1, 1:], values[2, 2] = np.nan, np.nan, np.nan
    choices = [{}, {"axis": 0}, {"axis": 1}]
    choices += [] if name == "nancumsum" else [{"axis": (0, 1), "keepdims": True}]
    choices += [{"axis": 1, "ddof": 1}] if name in ("nanvar", "nanstd") else []
    for options in choices:
        result, expected = (getattr(np, name)(x, **options) for x in (xp.asarray(values), values))
        assert_close(result, expected, rtol=4 * np.finfo(dtype).eps)


@pytest.mark.parametrize("name", ["nansum", "nanmax", "nanmin"])
def test_a_reduction_that_skips_nan_keeps_integers_exact(name):
    values = np.array([2**61 + 1, 2**61 + 3])
    assert_equal(getattr(np, name)(xp.asarray(values)), getattr(np, name)(values))


def test_a_skipped_nan_does_not_reach_the_gradient():
    assert_close(xp.grad(np.nanvar)(xp.asarray([1.0, np.nan, 3.0])), np.array([-1, 0, 1], np.float32))


def test_a_ufunc_keeps_the_gradient():
    assert_close(xp.grad(lambda x: np.sum(np.sin(x)))(xp.zeros(2)), np.ones(2, np.float32))


def test_a_ufunc_writes_through_a_view_given_as_out():
    x = xp.zeros((2, 3))
    row = x[1]
    assert np.add(np.ones(3), 1, out=row, where=xp.asarray([True, False, True])) is row
    assert_equal(x, np.array([[0, 0, 0], [2, 0, 2]], np.float32))


def test_a_ufunc_with_two_results_fills_the_one_given():
    whole = xp.zeros(2)
    fraction, returned = np.modf(xp.asarray([1.5, 2.25]), out=(None, whole))
    assert returned is whole
    assert (fraction.tolist(), whole.tolist()) == ([0.5, 0.25], [1, 2])


def test_ufunc_at_updates_the_array_and_no_copy_of_it():
    x = xp.zeros(3, dtype=xp.int64)
    before = xp.asarray(x, copy=True)
    np.add.at(x, (xp.asarray([0, 0, 2]),), 1)
    assert_equal(x, [2, 0, 1])
    assert_equal(before, [0, 0, 0])


def test_another_library_gets_its_turn():
    class Wrapper:
        def __array_ufunc__(self, *args, **kwargs):
            return "ufunc"

        def __array_function__(self, *args):
            return "function"

    assert np.add(xp.ones(1), Wrapper()) == "ufunc"
    assert np.concatenate([xp.ones(1), Wrapper()]) == "function"


@pytest.mark.parametrize("name", DTYPES)
def test_a_dtype_describes_itself_as_numpys_does(name):
    ours, theirs = getattr(xp, name), np.dtype(name)
    assert (ours.kind, ours.itemsize, ours.type) == (theirs.kind, theirs.itemsize, theirs.type)
    assert ours.__numpy_dtype__ is theirs


def test_numpy_does_not_take_bfloat16_for_another_dtype():
    with pytest.raises(TypeError, match="bfloat16"):
        np.dtype(mx.bfloat16)
