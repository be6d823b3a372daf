"""NumPy's quantiles, set routines, sorts by keys and histograms."""

from typing import get_args

import numpy as np
import pytest
from support.helpers import assert_close, assert_equal, random_bits
from support.numerical import NUMERIC, REAL, assert_like_numpy, cases
from support.twins import assert_refused

import mlxidx as xp
from mlxidx._api.quantiles import Method

ANY_DTYPE = """
np.lexsort(d[:, 0].T), np.lexsort((d[:, 0], d[:, 1]), 0)
np.lexsort([v]), np.lexsort((x, n)), np.lexsort(v), np.lexsort(e.T)
np.sort_complex(x), np.sort_complex(d[:, 0, 0])
np.unique(d), np.unique(d, True, True, True), np.unique(d, return_inverse=True), np.unique(d, return_counts=True)
np.unique(z, True, True, True), np.unique(z), np.unique(z, return_counts=True, equal_nan=False), np.unique(z[1], axis=0)
np.unique(s, True, True), np.unique(e, True, True, True)
np.unique(e, True, True, True, 0), np.unique(e, True, True, True, 1)
np.unique(d[:, 0], True, True, True, 0), np.unique(d.T, True, True, True, -1)
np.unique(d, axis=1), np.unique(d[:, 0, :1], axis=0)
np.union1d(d, x), np.union1d(n, n), np.intersect1d(d[:2], d[2:]), np.intersect1d(n, n), np.intersect1d(e, v)
np.intersect1d(d[:3], d[3:], return_indices=True), np.intersect1d(np.unique(up)[::-1], up[4:], True, True)
np.setdiff1d(d, d[0, 0]), np.setdiff1d(up[::-1], up[:1], True), np.setdiff1d(n, n), np.setdiff1d(v, e)
np.setxor1d(d[0], d[1]), np.setxor1d(n, n), np.setxor1d(up[:1], up[4:], True), np.setxor1d(e, e), np.setxor1d(s, e)
np.median(v), np.median(x), np.median(t, (0, 2), keepdims=True), np.median(t, 1), np.median(s), np.median(e, 0)
np.nanmedian(n), np.nanmedian(n, 1), np.nanmedian(z, 0, keepdims=True), np.nanmedian(e, 1)
"""
REALS = """
np.median(n), np.median(n, 1), np.median(f[1:]), np.median(f[1:2]), np.nanmedian(z, 1), np.median(x, 0, np.zeros(4))
np.quantile(x, 0.3), np.quantile(x, [0.1, 1], 1), np.quantile(t, [[0.5], [0]], (2, 0), keepdims=True), np.quantile(x, 1)
np.quantile(n, 0.3, 1), np.quantile(n, [0.5], 0, method="lower"), np.quantile(s, 0.5), np.quantile(x, [], 0)
np.quantile(x, [], method="lower"), np.percentile(x[:0], 30, 1, method="nearest"), np.quantile(x[:0], [0, 1], 1)
np.percentile(x, 30), np.percentile(x, [25, 50], 0), np.percentile(v, 100), np.percentile(x, 40, 0, np.zeros(4))
np.quantile(x, [0, 0.3, 1], 1, method="inverted_cdf", weights=up[:4])
np.quantile(n, 0.5, method="inverted_cdf", weights=b), np.nanquantile(n, 1, method="inverted_cdf", weights=b)
np.nanpercentile(n, [0, 70], 1, method="inverted_cdf", weights=b * 0.5)
np.percentile(t, 50, (2, 1), method="inverted_cdf", keepdims=True, weights=b.T)
np.nanquantile(z, 0.3, 1), np.nanquantile(n, [0.2, 0.9], keepdims=True)
np.nanpercentile(z, [50, 0], 0, method="higher")
np.digitize(x, [-1, 0, 1, 1, 2]), np.digitize(up, up, True), np.digitize(up, up[::-1]), np.digitize(up, up[::-1], True)
np.digitize(f, [0.5]), np.digitize(s, up), np.digitize(x, []), np.digitize(e, up), np.digitize(f, [3, 3, 0])
np.histogram(up, 4), np.histogram(t, 4, (-1, 3)), np.histogram(up, up)
np.histogram(f, [-1, 0, 0, 2.5]), np.histogram(s, 2)
np.histogram(e, 2), np.histogram(n, 2, (0, 1)), np.histogram(x, 2, weights=y), np.histogram(x, [0, 1, 9], density=True)
np.histogram(up, 3, density=True, weights=up), np.histogram(up, "sqrt")
np.histogram(x, [1]), np.histogram(up, 1, weights=v * 1j)
"""


@pytest.mark.parametrize(("code", "dtype"), cases((ANY_DTYPE, ["bool", *NUMERIC]), (REALS, REAL)))
def test_results_are_numpys(code, dtype):
    assert_like_numpy(code, dtype)


@pytest.mark.parametrize("method", get_args(Method))
def test_each_method_of_quantile_is_numpys(rng, method):
    q = np.linspace(0, 1, 41).tolist()
    for length in 1, 2, 5, 10, 11:
        x = rng.normal(size=(4, length)).astype("f")
        assert_close(xp.quantile(x, q, 1, method=method), np.quantile(x, q, 1, method=method).astype("f"), atol=1e-6)
        x[1:, 1:][rng.random((3, length - 1)) < 0.3] = np.nan
        expected = np.nanquantile(x, q, 1, method=method).astype("f")
        assert_close(xp.nanquantile(x, q, 1, method=method), expected, atol=1e-6)


@pytest.mark.parametrize("dtype", ["int32", "float32", "float64"])
def test_values_on_the_edges_fall_into_numpys_bins(rng, dtype):
    x = (rng.integers(-40, 61, 5000) * (1 if dtype == "int32" else 0.1)).astype(dtype)
    for bins in 1, 7, 10, 100, "auto":
        assert_equal(xp.histogram(x, bins)[0], np.histogram(x, bins)[0])
        assert_equal(xp.histogram(x, bins, (-1.3, 2.7))[0], np.histogram(x, bins, (-1.3, 2.7))[0])


def test_bfloat16_is_binned_as_float32(rng):
    x = xp.asarray(rng.uniform(1, 2, 300), dtype=xp.bfloat16)
    assert_equal(xp.histogram(x, 200)[0], np.histogram(np.asarray(x), 200)[0])


def test_quantiles_of_long_arrays(rng):
    x = rng.normal(size=(2, 5000)).astype("f")
    assert_close(xp.median(x, 1), np.median(x, 1))
    assert_close(xp.percentile(x, [99, 1, 50]), np.percentile(x, [99, 1, 50]).astype("f"))


def test_64_bit_integers_stay_exact(rng):
    x = rng.choice(random_bits(rng, 5, "int64"), (40, 3)) + rng.integers(0, 2, (40, 3))
    assert_equal(xp.quantile(x, 0.3, 0, method="nearest"), np.quantile(x, 0.3, 0, method="nearest"))
    assert_equal(xp.unique(x, axis=0), np.unique(x, axis=0))
    assert_equal(xp.lexsort(x.T), np.lexsort(x.T))
    for name in "intersect1d", "union1d", "setdiff1d", "setxor1d":
        assert_equal(getattr(xp, name)(x[:3], x[3:6]), getattr(np, name)(x[:3], x[3:6]))
    edges = np.unique(x)
    assert_equal(xp.digitize(x, edges), np.searchsorted(edges, x, "right"))
    assert_equal(xp.histogram(x, edges)[0], np.histogram(x, edges)[0])
    assert_equal(xp.histogram([-(2**62) - 1, 5, 2**62 + 1], 4)[0], [1, 0, 1, 1])
    times = 2**40 + rng.integers(0, 1000, 500)
    assert_equal(xp.histogram(times, 7)[0], np.histogram(times, 7)[0])
    assert_equal(xp.median([2**62 + 1, -(2**62)]), np.float32(0.5))


def test_wide_rows_are_told_apart_by_any_column(rng):
    rows = np.tile(rng.normal(size=300).astype("f"), (50, 1))
    rows[np.arange(50), rng.choice([0, 6, 7, 150, 299], 50)] = rng.integers(0, 2, 50)
    for ours, theirs in zip(xp.unique(rows, True, True, True, 0), np.unique(rows, True, True, True, 0), strict=True):
        assert_equal(ours, theirs)


def test_a_row_with_nan_equals_no_other():
    rows = np.array([[np.nan, 2], [np.nan, 1], [0, 1], [np.nan, 1], [-0.0, 1]], "f")
    for ours, theirs in zip(xp.unique(rows, True, True, True, 0), np.unique(rows, True, True, True, 0), strict=True):
        assert_equal(ours, theirs)


def test_a_list_keeps_its_digits_beside_float64():
    x = xp.asarray([0.1, 0.7], dtype=xp.float64)
    assert_equal(xp.intersect1d(x, [0.7]), [0.7])
    assert_equal(xp.digitize(x, [0.1, 0.7]), [1, 2])
    assert_equal(xp.digitize([0.1, 0.7], x), [1, 2])
    assert_equal(xp.histogram([0.1, 0.7], x)[0], [2])
    assert_equal(xp.histogram([0.7], xp.asarray([0.7, 1], dtype=xp.float64))[0], [1])
    assert_equal(xp.intersect1d(x, [0.7, 1j]), [0.7 + 0j])
    assert_equal(xp.setdiff1d([0.1j, 0.7], x + 0j), [0.1j])


@pytest.mark.parametrize("read", [list, xp.asarray, lambda weights: xp.asarray(weights, dtype=xp.float32)])
def test_a_small_weight_counts_beside_large_ones(read):
    for q, weights, wanted in (0.5, [2**25, 1, 2**25], 1), (1.0, [1, 1, 1e-9], 2):
        assert xp.quantile(xp.arange(3), q, method="inverted_cdf", weights=read(weights)).item() == wanted


def test_weighted_shares_are_rounded_as_q_is():
    q, options = np.arange(11, dtype=np.float32) / 10, {"method": "inverted_cdf", "weights": np.ones(10)}
    assert_equal(xp.quantile(xp.arange(10), xp.asarray(q), **options), np.quantile(np.arange(10), q, **options))


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("np.quantile(x, 1.5)", r"\[0, 1\]"),
        ("np.nanquantile(x, [0.5, np.nan])", r"\[0, 1\]"),
        ("np.percentile(x, -1)", r"\[0, 100\]"),
        ("np.quantile(x, t / 24)", "two axes"),
        ("np.quantile(x, 0.5, method='best')", "'best'"),
        ("np.quantile(x * 1j, 0.5)", "complex64"),
        ("np.quantile(x, 0.5, 2)", "axis 2"),
        ("np.quantile(x, 0.5, weights=x)", "'linear'"),
        ("np.quantile(x, 0.5, method='inverted_cdf', weights=-x)", "negative"),
        ("np.quantile(x, 0.5, 0, method='inverted_cdf', weights=v)", r"\(3,\)"),
        ("np.median(x, (0, 0))", "repeated"),
        ("np.median(x, 0, v)", "out has shape"),
        ("np.lexsort([])", "1 key"),
        ("np.lexsort([v, x])", "one shape"),
        ("np.lexsort(x, 1)", "axis 1"),
        ("np.unique(x, axis=2)", "axis 2"),
        ("np.digitize(x, [0, 2, 1])", "monotonically"),
        ("np.digitize(x * 1j, v)", "complex64"),
        ("np.digitize(x, y)", "one axis"),
        ("np.histogram(x, 0)", "not 0"),
        ("np.histogram(x, 2.5)", "integer"),
        ("np.histogram(x, [1, 0])", "monotonically"),
        ("np.histogram(x, 2, (1, 0))", "ascending"),
        ("np.histogram(x * np.nan)", "finite"),
        ("np.histogram(x, weights=v)", r"\(5,\)"),
        ("np.histogram(x, 'best')", "'best'"),
        ("np.histogram(x, 'auto', weights=x)", "weighted data"),
        ("np.histogram(x, 10, (1, 1 + 1e-7))", "(?i)too many bins"),
    ],
)
def test_bad_arguments_get_numpys_errors(code, message):
    assert_refused(code, message)


@pytest.mark.parametrize(
    ("first", "second", "dtype"),
    [
        (np.uint64([2**64 - 1, 2**53 + 1]), np.int64([-1, 2**53, 2**53 + 1]), xp.int64),
        (np.int32([2**24 + 1, 2**24]), np.float32([-1, 0.5, 2**24]), xp.float32),
    ],
)
def test_intersect1d_rounds_no_integer(first, second, dtype):
    for x, y, places in (first, second, [[1], [2]]), (second, first, [[2], [1]]):
        shared, *found = xp.intersect1d(x, y, return_indices=True)
        assert (shared.dtype, shared.tolist(), [part.tolist() for part in found]) == (dtype, [first[1]], places)


def test_setdiff1d_keeps_the_dtype_of_its_first_array():
    rest = xp.setdiff1d(xp.float32([1, 2]), xp.float64([2]))
    assert (rest.dtype, rest.tolist()) == (xp.float32, [1])
