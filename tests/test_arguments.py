"""What the boundary makes of lists, NumPy scalars and 0-d arrays, whichever function gets them."""

import numpy as np
import pytest
from helpers import assert_equal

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


@pytest.mark.parametrize("dtype", ["float64", "int64"])
@pytest.mark.parametrize("name", WITH_A_LIST)
def test_a_list_keeps_its_digits_in_a_float64_result(name, dtype):
    x = np.array([1, 2], dtype)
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
