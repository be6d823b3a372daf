"""`sliding_window_view` against NumPy."""

import numpy as np
import pytest
from support.helpers import assert_same_bits, random_bits

import mlxidx as xp

ours, theirs = xp.lib.stride_tricks.sliding_window_view, np.lib.stride_tricks.sliding_window_view


@pytest.mark.parametrize("dtype", ["bool", "int64", "float16", "float64", "complex128"])
@pytest.mark.parametrize(("window", "axis"), [(3, 0), (1, -1), (0, 0), ((2, 4), None), ((2, 3), (0, 0))])
@pytest.mark.parametrize("layout", [lambda x: x, lambda x: x[::-1].T, lambda x: x[1:, ::2]])
def test_windows_match_numpy_and_follow_a_write(rng, dtype, window, axis, layout):
    values = random_bits(rng, (6, 8), dtype)
    x = xp.asarray(values)
    result, expected = ours(layout(x), window, axis), theirs(layout(values), window, axis)
    assert_same_bits(result, expected)
    x[2] = values[2] = 1
    assert_same_bits(result, expected)
    with pytest.raises(ValueError, match="read-only"):
        result[...] = 0


@pytest.mark.parametrize(("window", "axis"), [(4, 0), (-1, 0), (2, None), ((2, 2), 0), (2, 2)])
def test_a_window_that_does_not_fit_is_refused(window, axis):
    for function, x in (ours, xp.ones((3, 3))), (theirs, np.ones((3, 3))):
        with pytest.raises(ValueError):
            function(x, window, axis)
