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


@pytest.mark.parametrize("call", ["unique_values(x, size=n)", "unique_all(x * 1j, size=n)"])
@pytest.mark.parametrize(("n", "error"), [(-1, ValueError), (1.5, TypeError), (2**40, ValueError)])
def test_a_bad_size_is_refused(call, n, error):
    with pytest.raises(error):
        eval(call, vars(xp) | {"x": xp.arange(3), "n": n})
