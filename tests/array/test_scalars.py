"""What is a scalar in NumPy acts as one, and what is made 0-d on purpose stays an array."""

import copy
import math
import pickle

import mlx.core as mx
import numpy as np
import pytest
from support.helpers import assert_equal

import mlxidx as xp

ZERO_D = {
    "element": lambda m, x: x[1],
    "iteration": lambda m, x: next(iter(x)),
    "unstack": lambda m, x: m.unstack(x)[0],
    "take": lambda m, x: m.take(x, 1),
    "sum": lambda m, x: m.sum(x),
    "mean with where": lambda m, x: x.mean(where=x != 0),
    "sum with initial": lambda m, x: x.sum(initial=1),
    "product of vectors": lambda m, x: x @ x,
    "arithmetic": lambda m, x: m.asarray(x[0]) * 2,
    "emptied key": lambda m, x: m.asarray(x[0])[()],
    "copy of a scalar": lambda m, x: x[0].copy(),
    "deepcopy of a scalar": lambda m, x: copy.deepcopy(x[0]),
    "cast of a scalar": lambda m, x: x[0].astype(x.dtype),
    "real part of a scalar": lambda m, x: x[0].real,
    "asarray": lambda m, x: m.asarray(1, dtype=x.dtype),
    "asarray of a scalar": lambda m, x: m.asarray(x[0]),
    "zeros": lambda m, x: m.zeros((), dtype=x.dtype),
    "full_like": lambda m, x: m.full_like(x[0], 3),
    "ellipsis": lambda m, x: x[0, ...],
    "reshape": lambda m, x: m.reshape(x[:1], ()),
    "squeeze": lambda m, x: x[:1].squeeze(),
    "copy of an array": lambda m, x: x[0, ...].copy(),
    "cast of an array": lambda m, x: x[0, ...].astype(x.dtype),
    "pickled array": lambda m, x: pickle.loads(pickle.dumps(x[0, ...])),
}


@pytest.mark.parametrize("name", ZERO_D)
@pytest.mark.parametrize("dtype", ["float32", "float64", "complex128"])
def test_an_in_place_operator_rebinds_what_numpy_rebinds(name, dtype):
    results = []
    for module in np, xp:
        x = module.asarray([1, 2, 3], dtype=dtype)
        total = earlier = ZERO_D[name](module, x)
        total += 10
        results.append((total is earlier, complex(total), complex(earlier), x.tolist()))
    assert results[0] == results[1]


def test_a_running_total_keeps_its_history_and_may_change_its_dtype_and_shape():
    total, history = 0, []
    for item in xp.asarray([1, 2, 3]):
        total += item
        history.append(total)
    total /= 4
    total *= xp.ones(2)
    assert ([int(value) for value in history], total.tolist()) == ([1, 3, 6], [1.5, 1.5])


def test_a_scalar_can_still_be_assigned_to():
    total = xp.sum(xp.ones(3))
    total[...] = 5
    assert total.tolist() == 5


def by_scalars(x, i, j):
    x[i][j] = -1
    x[:, j][i] += 10
    x.T[j, ..., None][1:] *= 2
    row, element = x[i], x[i, j]
    x[i, 0] = 7
    x[i, j, ...].reshape(1)[0] = 4
    return x, row, element


@pytest.mark.parametrize("dtype", ["int64", "float64", "complex128"])
@pytest.mark.parametrize("indices", [(0, 0), (1, 3), (-1, -2)])
def test_a_computed_index_is_an_integer(dtype, indices):
    theirs = np.arange(12).reshape(3, 4).astype(dtype)
    results = by_scalars(xp.asarray(theirs), *xp.asarray(indices, dtype=xp.int8))
    for result, expected in zip(results, by_scalars(theirs, *indices), strict=True):
        assert_equal(result, expected)


@pytest.mark.parametrize("transform", ["vmap", pytest.param("compile", marks=pytest.mark.compiles)])
def test_a_traced_index_is_an_integer(transform):
    theirs, indices = np.arange(12, dtype="float32").reshape(3, 4), np.array([[1, 3], [-1, 0]])

    def run(pair):
        return by_scalars(xp.asarray(theirs), pair[0], pair[1])

    for place, pair in enumerate(indices):
        if transform == "vmap":
            results = [result[place] for result in xp.vmap(run)(xp.asarray(indices))]
        else:
            results = xp.compile(run)(xp.asarray(pair))
        for result, expected in zip(results, by_scalars(theirs.copy(), *pair), strict=True):
            assert_equal(result, expected)


def test_a_view_keeps_the_index_that_made_it():
    x, index = xp.zeros((2, 2)), xp.argmax(xp.asarray([0, 1]))
    row = x[index]
    index[...] = 0
    row[0] = 1
    assert x.tolist() == [[0, 0], [1, 0]]


def test_a_0d_array_as_an_index_gives_a_copy_and_a_plain_one_is_an_integer():
    x = xp.zeros((2, 2))
    x[xp.asarray(0)][0] = 1
    x[mx.array(1)][0] = 2
    assert x.tolist() == [[0, 0], [2, 0]]


def test_a_computed_index_is_checked():
    with pytest.raises(IndexError, match="index 3 is out of bounds for axis 0 with size 2"):
        xp.zeros((2, 2))[xp.sum(xp.arange(3))]


@pytest.mark.parametrize("value", [2.5, 3.5, -0.75, 2**62 + 1])
def test_pythons_rounding(value):
    scalar = xp.asarray([value])[0]
    for function in round, math.floor, math.ceil, math.trunc:
        assert repr(function(scalar)) == repr(function(value))
    assert_equal(round(scalar, 1), round(np.asarray(scalar)[()], 1))


def test_round_refuses_an_array():
    with pytest.raises(TypeError, match=r"0-d array, not one of shape \(1,\)"):
        round(xp.ones(1))


def test_an_integer_scalar_repeats_a_sequence():
    n = xp.sum(xp.asarray([1, 1]))
    assert ([0] * n, n * (1,), "a" * n) == ([0, 0], (1, 1), "aa")
    assert_equal([1, 2] * xp.asarray(2), [2, 4])


def test_a_scalar_of_an_exported_scalar_does_not_follow_the_export():
    total = xp.sum(xp.ones(2))
    shared = np.asarray(total)
    others = total[()], total.real, total.reshape(())
    shared[...] = 7
    assert [float(x) for x in (total, *others)] == [7, 2, 2, 2]


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex128"])
@pytest.mark.parametrize("cut", [xp.atleast_1d, xp.ravel, lambda s: s[None], lambda s: s[...], lambda s: s.reshape(1)])
def test_a_scalar_has_no_views(cut, dtype):
    total = xp.sum(xp.ones(4, dtype=dtype))
    part = same = cut(total)
    part /= 2
    assert (total.item(), same.item()) == (4, 2)


@pytest.mark.parametrize("part", ["real", "imag"])
@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_a_write_to_a_part_of_a_scalar_is_refused_and_not_lost(part, dtype):
    total = xp.sum(xp.ones(2, dtype=dtype))
    with pytest.raises(AttributeError, match="parts of a scalar"):
        setattr(total, part, 5)
    setattr(array := xp.asarray(total), part, 5)
    assert getattr(array, part) == 5


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_a_broadcast_of_a_scalar_is_read_only(dtype):
    spread = xp.broadcast_to(xp.ones(2, dtype=dtype)[0], (2,))
    with pytest.raises(ValueError, match="read-only"):
        spread[0] = 2
