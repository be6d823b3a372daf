"""What the boundary makes of lists, NumPy scalars and 0-d arrays, whichever function gets them."""

import numpy as np
import pytest
from support.helpers import assert_equal

import mlxidx as xp

WITH_A_LIST = {
    "operator": lambda _, x: x * [0.1, 0.7],
    "reflected": lambda _, x: (0.1, 0.7) - x,
    "keyword": lambda space, x: space.diff(x, append=[0.1]),
    "concat": lambda space, x: space.concat([x, [0.1]]),
    "where": lambda space, x: space.where([True, False], [0.1, 0.7], x),
    "matmul": lambda _, x: x @ [0.1, 0.0],
    "solve": lambda space, x: space.linalg.solve(x[:1, None], [0.1]),
    "with an array in it": lambda space, x: x * [space.asarray(2.0), 0.1],
    "dtype of a sum": lambda space, _: space.sum([0.1], dtype=space.float64),
    "dtype of a range": lambda space, _: space.linspace([0.1], [0.7], 2, dtype=space.float64),
}


@pytest.mark.parametrize("name", WITH_A_LIST)
def test_a_list_keeps_its_digits_in_a_float64_result(name):
    x = np.array([1.0, 2.0])
    assert_equal(WITH_A_LIST[name](xp, xp.asarray(x)), WITH_A_LIST[name](np, x))


def test_float64_equals_the_list_that_it_was_made_from():
    x = xp.asarray([0.1, 0.7], dtype=xp.float64)
    for found in x == [0.1, 0.7], xp.isin(x, [0.7, 0.1]):
        assert_equal(found, [True, True])


def test_updates_of_float64_keep_the_digits_of_a_list():
    x = xp.zeros(3, dtype=xp.float64)
    x[:1] += [0.1]
    x[1:2] = [0.2]
    assert_equal(x.at[[2]].add([0.3]), [0.1, 0.2, 0.3])


@pytest.mark.parametrize("function", [xp.positive, xp.real, lambda x: xp.reshape(x, -1), lambda x: xp.ones(1) * x])
def test_a_list_is_float32_otherwise(function):
    assert_equal(function([0.1]), np.array([0.1], np.float32))


def test_a_gradient_passes_through_a_list():
    assert xp.grad(lambda x: xp.prod([x, 3.0]))(xp.asarray(2.0)) == 3


@pytest.mark.parametrize("flag", [1, 0, np.True_])
@pytest.mark.parametrize("name", ["sum", "prod", "mean", "var", "max", "argmin", "all", "count_nonzero"])
def test_a_flag_counts_by_its_truth(name, flag):
    x = xp.ones((2, 3))
    assert getattr(xp, name)(x, axis=0, keepdims=flag).shape == ((1, 3) if flag else (3,))


@pytest.mark.parametrize("join", [xp.concat, xp.stack])
def test_a_generator_of_arrays_is_refused(join):
    with pytest.raises(TypeError, match="not a generator"):
        join(xp.ones(1, dtype=dtype) for dtype in (xp.int8, xp.float64))


@pytest.mark.parametrize("value", [np.longdouble(0.5), np.clongdouble(0.5j)])
def test_a_long_double_counts_as_a_python_number(value):
    expected = np.ones(1, np.complex64) * complex(value)
    assert_equal(xp.ones(1, dtype=xp.complex64) * value, expected)
    assert xp.result_type(xp.float32, value) == (xp.complex64 if value.imag else xp.float32)


@pytest.mark.parametrize("space", [np, xp])
def test_a_0d_array_counts_the_axes_of_tensordot(space):
    assert_equal(xp.tensordot([1, 2], [3, 4], axes=space.asarray(1)), np.int64(11))


def test_the_order_of_a_vector_norm_must_be_a_number():
    with pytest.raises(ValueError, match="not None"):
        xp.linalg.vector_norm(xp.ones(2), ord=None)
