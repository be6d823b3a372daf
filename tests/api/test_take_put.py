"""diag, take and put keep the dtype and every bit, and refuse bad input before they write."""

import mlx.core as mx
import numpy as np
import pytest
from support.helpers import DTYPES, INTEGERS, assert_equal, assert_same_bits, host, random_bits

import mlxidx as xp

LAYOUTS = {
    "plain": lambda a, _: a,
    "reversed": lambda a, _: a[::-1, :, ::-1],
    "strided": lambda a, _: a[:, ::2, 1:],
    "transposed": lambda a, module: module.permute_dims(a, (2, 0, 1)),
    "broadcast": lambda a, module: module.broadcast_to(a[:1], (3, *a.shape[1:])),
}


def test_diag_of_int64_is_exact():
    result = xp.diag(xp.asarray([9007199254740993, 4611686018427387903]))
    assert result.dtype == xp.int64
    assert result.tolist() == [[9007199254740993, 0], [0, 4611686018427387903]]


@pytest.mark.parametrize("dtype", DTYPES)
def test_diag_both_ways(rng, dtype):
    for size in 0, 1, 5:
        for k in -2, 0, 3:
            vector, matrix = random_bits(rng, 2 * size, dtype), random_bits(rng, (size, 4), dtype)
            assert_same_bits(xp.diag(xp.asarray(vector)[::-2], k), np.diag(vector[::-2], k))
            assert_same_bits(xp.diag(xp.asarray(matrix), k=k), np.diag(matrix, k))


@pytest.mark.parametrize("axes", [(0, 1), (1, 0), (2, 0), (-1, 1)])
def test_diagonal(rng, axes):
    x = random_bits(rng, (3, 4, 5), "int64")
    for offset in -2, 0, 1, 7, -(2**40):
        expected = np.diagonal(x, max(offset, -9), *axes)
        assert_equal(xp.diagonal(xp.asarray(x), offset, *axes), expected)
    assert_equal(xp.diagonal(xp.asarray(x[0]), 1, 1, 0), np.diagonal(x[0], 1, 1, 0))


@pytest.mark.parametrize("shape", [(3, 3), (7, 3), (2, 5), (3, 3, 3), (0, 0), (4, 1)])
@pytest.mark.parametrize("wrap", [False, True])
def test_fill_diagonal(rng, shape, wrap):
    for value in 2**64 - 1, [5, 6], np.arange(9, dtype="uint8"):
        x = random_bits(rng, shape, "uint64")
        array = xp.asarray(x)
        xp.fill_diagonal(array, value, wrap)
        np.fill_diagonal(x, value, wrap)
        assert_equal(array, x)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("mode", ["raise", "wrap", "clip"])
def test_take_and_put_keep_every_bit(rng, dtype, mode):
    x, reach = random_bits(rng, (4, 5, 6), dtype), 4 if mode == "raise" else 300
    for shape in (), (0,), (9,), (2, 3):
        index = rng.integers(-reach, reach, shape)
        for axis in None, 0, 1, -1:
            assert_same_bits(xp.take(xp.asarray(x), index, axis=axis, mode=mode), x.take(index, axis, mode=mode))
        for values in random_bits(rng, shape, dtype), random_bits(rng, 2, dtype):
            array, expected = xp.asarray(x), x.copy()
            assert xp.put(array, index, xp.asarray(values), mode=mode) is None
            np.put(expected, index, values, mode=mode)
            assert_same_bits(array, expected)


@pytest.mark.parametrize(("shape", "index_shape"), [((999,), (700_001,)), ((50, 7), (301, 333)), ((2, 600_000), ())])
def test_results_of_several_megabytes(rng, shape, index_shape):
    x, index = random_bits(rng, shape, "float64"), rng.integers(-shape[0], shape[0], index_shape)
    assert_same_bits(xp.take(x, index, axis=0), x[index])


def test_bfloat16_keeps_every_bit(rng):
    bits, index = np.arange(2**16, dtype="uint16"), rng.permutation(2**16)
    x = xp.asarray(mx.view(mx.array(bits), mx.bfloat16))
    assert_equal(xp.take(x, index).view(xp.uint16), bits[index])
    assert_equal(xp.diag(x[0x7F7F:0x7F90]).view(xp.uint16), np.diag(bits[0x7F7F:0x7F90]))
    xp.put(x, index, x)
    assert_equal(x.view(xp.uint16), np.argsort(index).astype("uint16"))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", ["uint8", "float64", "int64", "complex128"])
def test_any_layout(rng, layout, dtype):
    base = random_bits(rng, (4, 5, 6), dtype)
    x, array = LAYOUTS[layout](base, np), LAYOUTS[layout](xp.asarray(base), xp)
    for axis in range(3):
        index = rng.integers(-x.shape[axis], x.shape[axis], x.shape)
        assert_same_bits(
            xp.take(array, xp.asarray(index)[::-1, 0], axis=axis, mode="wrap"), x.take(index[::-1, 0], axis)
        )
        assert_same_bits(xp.take_along_axis(array, index, axis=axis), np.take_along_axis(x, index, axis))
        if layout != "broadcast":
            values = random_bits(rng, x.shape[1:], dtype)
            xp.put_along_axis(array, index, values, axis)
            np.put_along_axis(x, index, values, axis)
            assert_same_bits(array, x)


@pytest.mark.parametrize("index_dtype", [*INTEGERS, ">i4", "bool"])
def test_indices_of_any_integer_dtype(index_dtype):
    x = np.arange(400)
    index = np.array([1, 127, -128, -1] if np.dtype(index_dtype).kind == "i" else [1, 127, 0]).astype(index_dtype)
    for mode in "raise", "wrap", "clip":
        array, expected = xp.asarray(x), x.copy()
        assert_equal(xp.take(array, index, mode=mode), x.take(index.astype("int64"), mode=mode))
        xp.put(array, index, -1, mode=mode)
        expected.put(index.astype("int64"), -1, mode=mode)
        assert_equal(array, expected)


def test_lists_scalars_and_plain_arrays_serve_as_input():
    assert_equal(xp.take([5, 6, 7], [2, np.int8(0)]), [7, 5])
    assert_equal(xp.take(np.array([5, 6], ">i8")[::-1], np.uint64(1), axis=np.int64(0)), 5)
    assert_equal(xp.take(xp.asarray(3), [0, -1]), [3, 3])
    assert_equal(xp.take([5], []), np.zeros(0, "int64"))
    plain = mx.array([1, 2, 3])
    xp.put(plain, indices=[0], values=[9])
    assert type(plain) is mx.array
    assert plain.tolist() == [9, 2, 3]


def test_along_axis_broadcasts_both_ways(rng):
    for shape, index_shape in [((4, 5), (1, 7)), ((1, 5), (4, 7))]:
        x, index = random_bits(rng, shape, "int64"), rng.integers(5, size=index_shape)
        array, values = xp.asarray(x), random_bits(rng, (4, 7), "int64")
        assert_equal(xp.take_along_axis(array, index), np.take_along_axis(x, index, -1))
        xp.put_along_axis(array, index, values, axis=1)
        np.put_along_axis(x, index, values, axis=1)
        assert_equal(array, x)
    assert_equal(xp.take_along_axis(array, [4, 0], axis=None), x.ravel()[[4, 0]])


@pytest.mark.parametrize("count", [3, 5000])
@pytest.mark.parametrize("dtype", ["int64", "complex128"])
def test_the_last_value_wins(rng, count, dtype):
    x, index = np.zeros((2, 3), dtype), rng.integers(-3, 3, count)
    values, array = np.arange(2 * count).reshape(2, count).astype(dtype), xp.asarray(x)
    xp.put(array, index, values, axis=1)
    x[:, index] = values
    assert_equal(array, x)


@pytest.mark.parametrize(
    ("dtype", "fill"),
    [("bool", True), ("int8", -128), ("uint64", 2**64 - 1), ("float32", np.nan), ("complex128", np.nan)],
)
def test_fill_and_drop(dtype, fill):
    x = xp.asarray([0, 1, 0], dtype=dtype)
    assert_equal(xp.take(x, [-2, 3, -4], mode="fill"), np.array([1, fill, fill], dtype))
    assert_equal(xp.take(x[:0], [0], mode="fill", fill_value=1), np.array([1], dtype))
    xp.put(x, [0, 3, -4], 1, mode="drop")
    assert_equal(x, np.array([1, 1, 0], dtype))
    xp.put(x, [2, 7], [1, 0], mode="drop")
    assert_equal(x, np.array([1, 1, 1], dtype))


@pytest.mark.parametrize("dtype", ["int64", "float64", "complex128"])
@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: xp.take(x, [0, 3], axis=1), IndexError, "index 3 is out of bounds for axis 1 with size 3"),
        (lambda x: xp.put(x, [0, -3], 9, axis=0), IndexError, "index -3 is out of bounds for axis 0 with size 2"),
        (lambda x: xp.put(x, [0] * 5000 + [6], 9), IndexError, "index 6 is out of bounds for axis 0 with size 6"),
        (lambda x: xp.put(x, np.array([2**64 - 1]), 9), IndexError, "index 18446744073709551615 "),
        (lambda x: xp.put_along_axis(x, [[0], [3]], 9, 1), IndexError, "index 3 is out of bounds for axis 1"),
        (lambda x: xp.take(x[:0], [0], axis=0), IndexError, "size 0"),
        (lambda x: xp.take(x[:0], [0], axis=0, mode="wrap"), IndexError, "size 0"),
        (lambda x: xp.take(x, xp.asarray([0.0])), TypeError, "float32"),
        (lambda x: xp.put(x, [0.5], 9), TypeError, "0.5"),
        (lambda x: xp.take_along_axis(x, [[0.0]]), IndexError, "integer"),
        (lambda x: xp.take_along_axis(x, [0]), ValueError, "1 axes, but must have 2"),
        (lambda x: xp.take_along_axis(x, [[0]] * 3), IndexError, "shape mismatch"),
        (lambda x: xp.take(x, [0], axis=2), np.exceptions.AxisError, "axis 2"),
        (lambda x: xp.put(x, [0, 1], [7, 8, 9], axis=1), ValueError, r"\(3,\) to the selected shape \(2, 2\)"),
        (lambda x: xp.put(x, [0], 9, mode="around"), ValueError, "'around'"),
        (lambda x: xp.put(np.asarray(x), [0], 9), TypeError, "in place to a ndarray"),
        (lambda x: xp.diag(x[None]), ValueError, "(?i)one or two axes|1- or 2-d"),
        (lambda x: xp.diagonal(x, 0, 1, 1), ValueError, "axis"),
        (lambda x: xp.fill_diagonal(x[0], 1), ValueError, "matrix|2-d"),
    ],
)
def test_bad_input_raises_and_changes_nothing(dtype, call, error, message):
    values = np.arange(6).reshape(2, 3).astype(dtype)
    x = xp.asarray(values)
    with pytest.raises(error, match=message):
        call(x)
    assert_equal(x, values)


def test_a_value_that_does_not_fit_is_refused():
    x = xp.asarray([1, 2], dtype=xp.uint8)
    for value in 256, [0, -1]:
        with pytest.raises(OverflowError, match="uint8"):
            xp.put(x, [0, 1], value)
    assert host(x).tolist() == [1, 2]
