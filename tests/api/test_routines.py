"""Results whose shape depends on data, and NumPy's index routines."""

import numpy as np
import pytest
from support.helpers import DTYPES, INTEGERS, assert_equal, random_bits, small_numbers

import mlxidx as xp


def assert_all_equal(results, expected):
    assert isinstance(results, tuple)
    for result, wanted in zip(results, expected, strict=True):
        assert_equal(result, wanted)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", [(0,), (9,), (3, 0), (4, 5, 3)])
def test_nonzero_and_its_relatives(rng, dtype, shape):
    x = small_numbers(rng, shape, dtype)
    if x.dtype.kind in "fc" and x.size:
        x.flat[:2] = -0.0, np.nan
    ours = xp.asarray(x)
    assert_all_equal(xp.nonzero(ours), np.nonzero(x))
    assert_equal(xp.argwhere(ours), np.argwhere(x))
    assert_equal(xp.flatnonzero(ours), np.flatnonzero(x))
    padded = [np.append(index, [axis - 1] * 50)[:50] for axis, index in enumerate(np.nonzero(x))]
    assert_all_equal(xp.nonzero(ours, size=50, fill_value=range(-1, x.ndim - 1)), padded)


def test_argwhere_of_a_scalar():
    for value in 0, 3:
        assert_equal(xp.argwhere(value), np.argwhere(value))


@pytest.mark.parametrize("dtype", ["int64", "float64", "complex128"])
@pytest.mark.parametrize("axis", [None, 0, -1])
def test_compress_and_repeat(rng, dtype, axis):
    x = random_bits(rng, (3, 4), dtype)
    for condition in [], [0, 2], [True, False, True] + [False] * 20:
        assert_equal(xp.compress(condition, xp.asarray(x), axis), np.compress(condition, x, axis))
    counts = rng.integers(4, size=x.size if axis is None else x.shape[axis])
    for repeats in 0, 2, [3], counts, counts * 0:
        assert_equal(xp.repeat(xp.asarray(x), repeats, axis=axis), np.repeat(x, repeats, axis))
    assert_equal(xp.repeat(xp.asarray(x), xp.asarray(counts, dtype=xp.uint64), axis=axis), np.repeat(x, counts, axis))


def assert_unique(x):
    ours, expected = xp.asarray(x), np.unique_all(x)
    order = np.argsort(expected.values, stable=True)
    assert_equal(xp.unique_values(ours), expected.values[order])
    assert_all_equal(xp.unique_all(ours), expected)
    assert_all_equal(xp.unique_counts(ours), (expected.values, expected.counts))
    assert_all_equal(xp.unique_inverse(ours), (expected.values, expected.inverse_indices))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", [(), (0, 2), (5, 7), (5000,)])
def test_unique(rng, dtype, shape):
    assert_unique(small_numbers(rng, shape, dtype))


@pytest.mark.parametrize("dtype", INTEGERS)
def test_unique_at_the_ends_of_a_dtype(rng, dtype):
    info, offsets = np.iinfo(dtype), rng.integers(100, size=20_000).astype(dtype)
    for x in offsets + info.min, info.max - offsets, random_bits(rng, 20_000, dtype):
        assert_unique(x)


def test_each_nan_is_distinct_and_the_zeros_are_one():
    values, counts = xp.unique_counts(xp.asarray([np.nan, 0.0, -0.0, np.nan, 1.0], dtype=xp.bfloat16))
    assert_equal(xp.astype(values, xp.float32), np.array([0, 1, np.nan, np.nan], "float32"))
    assert_equal(counts, [2, 1, 1, 1])


@pytest.mark.parametrize("first", ["bool", "int8", "uint64", "float32", "complex64", "complex128"])
@pytest.mark.parametrize("second", ["bool", "uint8", "int64", "float64", "complex64"])
def test_isin(rng, first, second):
    for size in 0, 9:
        x, members = small_numbers(rng, (4, 5), first), small_numbers(rng, size, second)
        for invert in False, True:
            assert_equal(xp.isin(xp.asarray(x), xp.asarray(members), invert=invert), np.isin(x, members, invert=invert))


def test_isin_is_exact():
    unsigned, signed = np.array([2**64 - 1, 2**53 + 1, 2**53], "uint64"), np.array([-1, 2**53])
    assert_equal(xp.isin(unsigned, signed), [False, False, True])
    assert_equal(xp.isin(signed, unsigned), [False, True])
    assert_equal(xp.isin(300, np.array([44], "uint8")), False)
    assert_equal(xp.isin([np.nan, -0.0, 0.1], [0.0, np.nan]), [False, True, False])


@pytest.mark.parametrize("size", [0, 9, 30_000])
def test_bincount(rng, size):
    x = rng.integers(12, size=size).astype("uint8")
    assert_equal(xp.bincount(x), np.bincount(x))
    assert_equal(xp.bincount(x.tolist(), minlength=20), np.bincount(x, minlength=20))
    for dtype, result in ("float32", "float32"), ("int32", "float64"), ("float64", "float64"):
        weights = small_numbers(rng, size, dtype)
        assert_equal(xp.bincount(x, weights, 3), np.bincount(x, weights, 3).astype(result))


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("shape", [(7,), (3, 4, 5), (2**31 + 1, 2**30)])
def test_flat_and_multiple_indices(rng, order, shape):
    flat = rng.integers(np.prod(shape), size=(2, 3))
    indices = np.unravel_index(flat, shape, order)
    assert_all_equal(xp.unravel_index(flat, shape, order), indices)
    assert_equal(xp.ravel_multi_index(xp.asarray(np.stack(indices)), shape, order=order), flat)
    strays = [index * 3 - 5 for index in indices]
    for mode in "wrap", "clip", ("clip", "wrap", "clip")[: len(shape)]:
        assert_equal(xp.ravel_multi_index(strays, shape, mode, order), np.ravel_multi_index(strays, shape, mode, order))


def test_ix_and_triangles():
    arguments = [0, 2], np.array([True, False, True]), []
    assert_all_equal(xp.ix_(*arguments), np.ix_(*arguments))
    for arguments in (0,), (4,), (4, 1), (3, -1, 5):
        assert_all_equal(xp.tril_indices(*arguments), np.tril_indices(*arguments))
        assert_all_equal(xp.triu_indices(*arguments), np.triu_indices(*arguments))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: xp.nonzero(xp.asarray(1)), ValueError, "at least one axis"),
        (lambda: xp.nonzero([1], size=-1), ValueError, "-1"),
        (lambda: xp.nonzero([1], size=1, fill_value=(1, 2)), ValueError, "2 entries"),
        (lambda: xp.compress([0, 0, 1], [1, 2]), IndexError, "index 2 is out of bounds for axis 0 with size 2"),
        (lambda: xp.compress([[1]], [1]), ValueError, "one axis"),
        (lambda: xp.repeat([1, 2], [1, -1]), ValueError, "-1"),
        (lambda: xp.repeat([1, 2], [1, 1, 1]), ValueError, "length 2"),
        (lambda: xp.repeat([1, 2], 1.5), TypeError, "1.5"),
        (lambda: xp.repeat([1, 2], 2**30), ValueError, "2147483648"),
        (lambda: xp.bincount([1, -2]), ValueError, "-2"),
        (lambda: xp.bincount([0.5]), TypeError, "0.5"),
        (lambda: xp.bincount([1], [1, 2]), ValueError, r"\(1,\) and \(2,\)"),
        (lambda: xp.bincount([2**40]), ValueError, "1099511627777"),
        (lambda: xp.unravel_index([6], (2, 3)), ValueError, "index 6 is out of bounds for size 6"),
        (lambda: xp.unravel_index([0], (2, 3), "K"), ValueError, "'K'"),
        (lambda: xp.ravel_multi_index([[0], [-1]], (2, 3)), ValueError, "index -1 "),
        (lambda: xp.ravel_multi_index([[0]], (2, 3)), ValueError, "2 axes"),
        (lambda: xp.ix_([[0]]), ValueError, "one axis"),
    ],
)
def test_bad_input(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_a_count_that_is_no_integer_is_named():
    with pytest.raises(TypeError, match=r"counts must be integers .* not 2\.5"):
        xp.repeat(xp.ones(2), 2.5)
    with pytest.raises(TypeError, match="list"):
        xp.bincount([1], minlength=[2, 3])
