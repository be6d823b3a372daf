"""`x[key]`, `x[key] = v` and `x.at[key]` against NumPy, for any key, dtype and layout."""

import itertools

import mlx.core as mx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import keys
from support.helpers import assert_close, assert_equal, assert_same_bits, host, random_bits, small_numbers
from support.keys import on_device, outcome

import mlxidx as xp

UFUNCS = {
    "add": np.add,
    "subtract": np.subtract,
    "multiply": np.multiply,
    "divide": np.divide,
    "min": np.minimum,
    "max": np.maximum,
}


def draw_case(data, make, dtypes=keys.dtypes):
    """A base array and a view of it, in NumPy and in mlxidx, and a key for the view in both."""
    rng, layout = data.draw(keys.seeds), data.draw(keys.layouts)
    base = make(rng, data.draw(keys.shapes), data.draw(dtypes))
    our_base = xp.asarray(base)
    x, ours = layout(base, np), layout(our_base, xp)
    key = data.draw(keys.keys(x.shape), label="key")
    return rng, base, our_base, x, ours, key, on_device(key) if data.draw(st.booleans()) else key


def draw_values(data, rng, make, x, key):
    """Values that mostly broadcast to the selection."""
    selected = outcome(lambda: x[key])
    shape = () if isinstance(selected, type) else np.shape(selected)
    ones = tuple(1 if rng.random() < 0.5 else extent for extent in shape)
    return make(rng, data.draw(st.sampled_from([shape, shape, (), shape[1:], ones, (*shape[:-1], 6)])), x.dtype)


@settings(max_examples=1000)
@given(st.data())
def test_reads(data):
    *_, x, ours, key, our_key = draw_case(data, random_bits)
    expected, result = outcome(lambda: x[key]), outcome(lambda: ours[our_key])
    if isinstance(expected, type):
        assert result in keys.errors_of(x, key)
        return
    assert_same_bits(result, expected)
    assert_same_bits(ours.at[our_key].get(), expected)
    if (explicit := keys.expanded(key, x.shape)) is not None:
        assert_same_bits(ours[explicit], expected)


@settings(max_examples=1000)
@given(st.data())
def test_writes(data):
    rng, base, our_base, x, ours, key, our_key = draw_case(data, random_bits)
    values = draw_values(data, rng, random_bits, x, key)
    functional = outcome(lambda: ours.at[our_key].set(values))
    assert_same_bits(our_base, base)
    error, our_error = outcome(lambda: x.__setitem__(key, values)), outcome(lambda: ours.__setitem__(our_key, values))
    assert (our_error is None) == (error is None)
    if error is None:
        assert_same_bits(functional, x)
    else:
        assert {our_error, functional} <= {error, *keys.errors_of(x, key), ValueError}
    assert_same_bits(ours, x)
    assert_same_bits(our_base, base)


@pytest.mark.parametrize("operation", UFUNCS)
@settings(max_examples=200)
@given(data=st.data())
def test_at_accumulates(operation, data):
    def make(rng, shape, dtype):
        values = small_numbers(rng, shape, dtype)
        if operation == "divide":
            return np.asarray(np.where(values == 0, 2, values))
        return random_bits(rng, shape, dtype) if values.dtype.kind in "iu" or operation in ("min", "max") else values

    kinds = {"divide": "fc", "subtract": "iufc"}.get(operation, "biufc")
    rng, _, _, x, ours, key, our_key = draw_case(data, make, keys.dtypes.filter(lambda d: np.dtype(d).kind in kinds))
    values = draw_values(data, rng, make, x, key)
    result = outcome(lambda: getattr(ours.at[our_key], operation)(values))
    assert_same_bits(ours, x)
    # ufunc.at mishandles some keys, so NumPy is given the flat positions that the key reads.
    places = outcome(lambda: np.arange(x.size).reshape(x.shape)[key])
    spread = places if isinstance(places, type) else outcome(lambda: np.broadcast_to(values, places.shape))
    if isinstance(spread, type):
        assert isinstance(result, type)
        return
    expected = x.flatten().astype("float32" if x.dtype == "float16" else x.dtype)
    with np.errstate(all="ignore"):
        UFUNCS[operation].at(expected, places.ravel(), spread.ravel())
        expected = expected.astype(x.dtype).reshape(x.shape)
    if operation == "divide":
        assert_close(result, expected, rtol=8 * np.finfo(x.dtype).eps, atol=np.finfo(x.dtype).smallest_subnormal)
    elif x.dtype.kind == "c" and operation in ("min", "max"):  # Of two NaNs, either may win.
        assert_equal(result[~np.isnan(host(result))], expected[~np.isnan(expected)])
    else:
        assert_equal(result, expected)


def test_every_small_slice():
    x, ends = np.arange(4), [None, *range(-6, 7)]
    ours = xp.asarray(x)
    for key in itertools.starmap(slice, itertools.product(ends, ends, [None, -5, -2, -1, 2, 3])):
        expected = x.copy()
        expected[key] = -x[key]
        assert (ours[key].tolist(), ours.at[key].set(-x[key]).tolist()) == (x[key].tolist(), expected.tolist())


def test_0d_arrays_serve_as_bounds_and_in_lists():
    x, two = xp.arange(6), xp.asarray(2, dtype=xp.uint8)
    assert_equal(x[two::two], [2, 4])
    assert_equal(x[[two, -1]], [2, 5])
    assert_equal(x[range(1, 3)], [1, 2])


def test_values_are_cast_as_numpy_casts_them():
    x = xp.zeros(4, dtype=xp.int64)
    x[0], x[1], x[2:] = 123456789.9, True, np.array([2.5, -2.5])
    assert_equal(x, [123456789, 1, 2, -2])
    for value, error in (2**63, OverflowError), (np.nan, ValueError), (1j, TypeError), (None, TypeError):
        with pytest.raises(error):
            x[0] = value
    with pytest.warns(np.exceptions.ComplexWarning):
        x[:1] = xp.asarray([3 + 1j])
    assert_equal(x, [3, 1, 2, -2])


@pytest.mark.parametrize(
    ("dtype", "call"),
    [("int32", lambda at: at.add(0.5)), ("int32", lambda at: at.divide(2)), ("bool", lambda at: at.subtract(True))],
)
def test_at_refuses_a_result_of_another_kind(dtype, call):
    with pytest.raises(TypeError, match=dtype):
        call(xp.ones(3, dtype=dtype).at[[0]])


@pytest.mark.parametrize("dtype", ["int64", "float32", "complex128"])
@pytest.mark.parametrize("operation", ["set", "add", "multiply", "min", "max"])
def test_at_modes(rng, dtype, operation):
    x, index = small_numbers(rng, (4, 2), dtype), np.array([3, 9, -1, -5, 0, 4])
    values, kept = small_numbers(rng, (6, 2), dtype), (index >= -4) & (index < 4)
    for mode, places, used in [
        ("wrap", index % 4, values),
        ("clip", index.clip(-4, 3), values),
        ("drop", index[kept], values[kept]),
    ]:
        expected = x.copy()
        if operation == "set":
            expected[places] = used
        else:
            UFUNCS[operation].at(expected, places, used)
        assert_equal(getattr(xp.asarray(x).at[index], operation)(values, mode=mode), expected)
    assert_equal(getattr(xp.asarray(x).at[7, 0], operation)(2, mode="drop"), x)


@pytest.mark.parametrize("operation", ["add", "multiply", "divide", "min", "max"])
@pytest.mark.parametrize("count", [2, 40_000])
def test_a_reduction_leaves_other_entries_as_they_are(operation, count):
    x = np.array([1.0, -0.0, 1e-44, np.inf, np.nan], "float32")
    assert_same_bits(getattr(xp.asarray(x).at[np.zeros(count, int)], operation)(1.0)[1:], x[1:])


def test_a_million_updates_of_a_few_slots_are_exact(rng):
    index, values = rng.integers(5, size=10**6), random_bits(rng, 10**6, "int64")
    x, ours = np.zeros(5, "int64"), [xp.asarray(index), xp.asarray(values)]
    # Only a GPU's atomics can come out differently from one run to the next.
    runs = 100 if mx.default_device() == mx.gpu and xp._kernels.launch.enabled() else 1
    for name in "add", "max", "set":
        expected = x.copy()
        expected.__setitem__(index, values) if name == "set" else UFUNCS[name].at(expected, index, values)
        for _ in range(runs):
            assert_equal(getattr(xp.asarray(x).at[ours[0]], name)(ours[1]), expected)


@pytest.mark.parametrize("key", [np.array([1]), slice(1, 2)])
@pytest.mark.parametrize(
    ("dtype", "operation", "values"),
    [
        ("uint8", "maximum", np.int64([-1])),
        ("int32", "minimum", np.int64([2**40])),
        ("int64", "minimum", np.uint64([2**63])),
        ("uint64", "maximum", np.int8([-1])),
        ("float16", "multiply", np.float32([1e-8])),
        ("float16", "subtract", np.int32([70_000])),
    ],
)
def test_at_does_not_let_wider_values_overflow_first(key, dtype, operation, values):
    expected = np.array([1, 60_000 if dtype == "float16" else 100], dtype)
    result = getattr(xp.asarray(expected).at[key], operation)(xp.asarray(values))
    getattr(np, operation).at(expected, key, values)
    assert_equal(result, expected)


@pytest.mark.parametrize("index_shape", [(3, 1), (1, 3), (3, 1, 1), (1, 3, 1), (1,) * 33])
@pytest.mark.parametrize("shape", [(3, 4), (3, 4, 2)])
def test_the_axes_of_length_1_of_an_index_are_kept(shape, index_shape):
    values, index = np.arange(np.prod(shape)).reshape(shape), np.ones(index_shape, int)
    x, i = xp.asarray(values), xp.asarray(index)
    for ours, theirs in (i, index), (np.s_[:, i], np.s_[:, index]), ((i, [0]), (index, [0])):
        np.testing.assert_array_equal(np.asarray(x[ours]), values[theirs], strict=True)
