"""Results whose length is given, which need no wait and so can be traced."""

import numpy as np
import pytest
from support.helpers import assert_equal, small_numbers

import mlxidx as xp


def fitted(values, size, padding):
    return np.array([*values, *[padding] * size][:size], values.dtype)


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint64", "float32", "float64", "complex64", "complex128"])
@pytest.mark.parametrize(("shape", "size"), [((4, 5), 2), ((4, 5), 30), ((), 2), ((3,), 0), ((0, 2), 2)])
@pytest.mark.parametrize("fill", [None, 1])
def test_unique_with_a_size(rng, dtype, shape, size, fill):
    values = small_numbers(rng, shape, dtype)
    whole, x = np.unique_all(values), xp.asarray(values)
    least, place = (whole.values[0], whole.indices[0]) if values.size else (0, 0)
    expected = {
        "values": fitted(whole.values, size, least if fill is None else fill),
        "indices": fitted(whole.indices, size, place),
        "inverse_indices": whole.inverse_indices,
        "counts": fitted(whole.counts, size, 0),
    }
    assert_equal(xp.unique_values(x, size=size, fill_value=fill), expected["values"])
    for function in xp.unique_all, xp.unique_counts, xp.unique_inverse:
        for name, result in function(x, size=np.int8(size), fill_value=fill)._asdict().items():
            assert_equal(result, expected[name])


def test_each_nan_is_distinct_with_a_size_too():
    found = xp.unique_counts(xp.asarray([np.nan, 1, np.nan]), size=4)
    assert_equal(found.values, np.float32([1, np.nan, np.nan, 1]))
    assert found.counts.tolist() == [1, 1, 1, 0]


@pytest.mark.parametrize(
    "call", ["unique_values(x, size=n)", "bincount(x, length=n)", "repeat(x, x, total_repeat_length=n)"]
)
@pytest.mark.parametrize(("n", "error"), [(-1, ValueError), (1.5, TypeError), (2**40, ValueError)])
def test_a_bad_size_is_refused(call, n, error):
    with pytest.raises(error):
        eval(call, vars(xp) | {"x": xp.arange(3), "n": n})


@pytest.mark.parametrize("length", [0, 3, 9])
def test_bincount_with_a_length(rng, length):
    bins, weights = rng.integers(6, size=20).astype(np.uint8), small_numbers(rng, 20, "float32")
    assert_equal(xp.bincount(bins, length=length), fitted(np.bincount(bins), length, 0))
    assert_equal(xp.bincount(bins, weights, length=length), fitted(np.bincount(bins, weights), length, 0).astype("f4"))
    assert_equal(xp.bincount([], minlength=99, length=length), np.zeros(length, np.int64))


@pytest.mark.parametrize("dtype", ["int64", "float64", "complex128"])
@pytest.mark.parametrize("counts", [[2, 0, 1], [0, 0, 0], [0, 3, 0], 2, [1]])
@pytest.mark.parametrize("total", [0, 2, 3, 8])
def test_repeat_with_a_total_length(rng, dtype, counts, total):
    values = small_numbers(rng, (2, 3), dtype)
    expected = values[:, fitted(np.repeat(np.arange(3), counts), total, 2)]
    assert_equal(xp.repeat(xp.asarray(values), counts, axis=1, total_repeat_length=total), expected)


def test_nothing_cannot_be_repeated_to_a_length():
    assert xp.repeat(xp.zeros(0), 2, total_repeat_length=0).shape == (0,)
    with pytest.raises(ValueError, match="length 0 cannot be repeated"):
        xp.repeat(xp.zeros(0), 2, total_repeat_length=1)
