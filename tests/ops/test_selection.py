"""`top_k`, `partition` and NumPy's arguments of the sorts."""

import numpy as np
import pytest
from support.helpers import DTYPES, assert_equal, assert_same_bits, host, random_bits
from support.ordering import assert_partitioned, stable_order, tied

import mlxidx as xp

# The last two are large enough for NumPy to serve them on the CPU.
LAYOUTS = [((9,), 0), ((30, 3), 0), ((2, 40, 3), -2), ((5, 7), None), ((5000,), -1), ((90, 50), 0)]


def samples(rng, dtype):
    for shape, axis in LAYOUTS:
        for values in tied(shape, dtype), random_bits(rng, shape, dtype):
            yield values, axis, values.size if axis is None else shape[axis]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("mode", ["largest", "smallest"])
def test_top_k_is_the_front_of_a_stable_sort(rng, dtype, mode):
    for values, axis, length in samples(rng, dtype):
        order = stable_order(values, axis, mode == "largest")
        for k in 0, 1, length // 5, length:
            found, indices = xp.top_k(xp.asarray(values), k, axis=axis, mode=mode)
            assert_equal(indices, order.take(range(k), axis))
            assert_same_bits(found, np.take_along_axis(values, host(indices), axis))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("descending", [False, True])
def test_partitions_put_each_kth_in_its_place(rng, dtype, descending):
    for values, axis, length in samples(rng, dtype):
        for kth in length // 2, [-1, 0, 3]:
            x = xp.asarray(values)
            indices = host(xp.argpartition(x, kth, axis, descending=descending))
            assert indices.dtype == np.int64
            for result in (
                np.take_along_axis(values, indices, axis),
                host(xp.partition(x, kth, axis, descending=descending)),
            ):
                assert_partitioned(result, values, kth, axis, descending)


def test_empty_arrays_are_selected_from_as_in_numpy():
    for shape in (0,), (0, 3), (3, 0):
        x = xp.zeros(shape)
        assert xp.partition(x, 1).shape == xp.argpartition(x, 1).shape == shape
        assert [part.shape for part in xp.top_k(x, 2)] == [(*shape[:-1], min(2, shape[-1]))] * 2


@pytest.mark.parametrize("length", [12, 6000])
def test_selections_have_derivatives_and_map(rng, length):
    ranks = rng.permuted(np.tile(np.arange(length, dtype=np.float32), (3, 1)), axis=1)
    x, weights = xp.asarray(ranks), xp.asarray([3.0, 2.0, 1.0])
    gradient = xp.grad(lambda x: xp.sum(xp.top_k(x, 3)[0] * weights))
    for function in gradient, xp.vmap(gradient):
        assert_equal(function(x), np.maximum(ranks - (length - 4), 0))
    assert_equal(xp.grad(lambda x: xp.sum(xp.partition(x, 5)[:, 5]))(x), (ranks == 5).astype(np.float32))
    assert_equal(xp.jvp(lambda x: xp.top_k(x, 2, mode="smallest")[0], [x], [x + 1])[1][0], np.float32([[1, 2]] * 3))
    assert_equal(xp.vmap(lambda x: xp.argpartition(x, 5)[5], in_axes=1)(x.T), np.nonzero(ranks == 5)[1])


@pytest.mark.parametrize("dtype", ["int16", "complex128"])
def test_numpys_arguments_come_by_position(rng, dtype):
    values = rng.permutation(24).reshape(4, 6).astype(dtype)
    line = np.sort(values[0])
    for call in [
        lambda ns, x: ns.sort(x, 0),
        lambda ns, x: ns.sort(x, None, "stable"),
        lambda ns, x: ns.argsort(x, None, kind="quicksort"),
        lambda ns, x: ns.partition(x, np.int8(2), 0, "introselect")[2],
        lambda ns, x: ns.argpartition(x, kth=ns.asarray([2]), axis=None)[2],
        lambda ns, x: ns.argmax(x, 0),
        lambda ns, x: ns.argmin(x, 1, keepdims=True),
        lambda ns, x: ns.count_nonzero(x, 1),
        lambda ns, x: ns.searchsorted(line, x, "right"),
        lambda ns, x: ns.searchsorted(x[0], x, "left", np.argsort(values[0])),
        lambda ns, x: ns.stack(ns.where(x)),
    ]:
        assert_equal(call(xp, xp.asarray(values)), call(np, values))


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: xp.top_k(x, 4), ValueError, r"k\(=4\).* 0 to 3"),
        (lambda x: xp.top_k(x, -1), ValueError, r"k\(=-1\)"),
        (lambda x: xp.top_k(x, 1.0), TypeError, "integer"),
        (lambda x: xp.top_k(x, 1, mode="max"), ValueError, "'max'"),
        (lambda x: xp.top_k(x, 1, axis=1), np.exceptions.AxisError, "axis 1"),
        (lambda x: xp.partition(x, 3), ValueError, r"kth\(=3\) out of bounds \(3\)"),
        (lambda x: xp.argpartition(x, [0, -4]), ValueError, r"kth\(=-4\)"),
        (lambda x: xp.partition(x, 1.0), TypeError, "integers"),
        (lambda x: xp.partition(x, True), ValueError, "booleans"),
        (lambda x: xp.partition(x, [[1]]), ValueError, "shape"),
        (lambda x: xp.partition(x, 1, kind="stable"), ValueError, "'stable'"),
        (lambda x: xp.sort(x, kind="bubble"), ValueError, "'bubble'"),
        (lambda x: xp.argsort(x, order="name"), ValueError, "fields"),
        (lambda x: xp.where(x, x), ValueError, "both or neither"),
    ],
)
def test_invalid_input_is_refused(call, error, message, dtype):
    with pytest.raises(error, match=message):
        call(xp.ones(3, dtype=dtype))


@pytest.mark.compiles
def test_a_shapeless_trace_sorts_floats_of_any_length(rng):
    function = xp.compile(lambda x: (xp.sort(x), xp.argsort(x), xp.argmax(x)), shapeless=True)
    for length in 20_000, 7:
        values = rng.normal(size=length).astype(np.float32)
        expected = np.sort(values), stable_order(values), np.argmax(values)
        for result, wanted in zip(function(xp.asarray(values)), expected, strict=True):
            assert_equal(result, wanted)
