"""Each route of `dispatch`, forced over the same cases, gives NumPy's answers."""

import itertools

import mlx.core as mx
import numpy as np
import pytest
from support.helpers import assert_close, assert_equal, assert_same_bits, random_bits, small_numbers
from support.routes import IN_PLACE, forced

import mlxidx as xp
from mlxidx._kernels import launch
from mlxidx._mlx.streams import backend
from mlxidx._mlx.tracing import drawing, is_evaluated

SHAPE = 5, 4, 6
UFUNCS = {"add": np.add, "multiply": np.multiply, "divide": np.divide, "min": np.minimum, "max": np.maximum}
KERNELS, ON_CPU = {"staged", "kernel", "ordered", "grouped"}, {"numpy", "along"}


def keys(rng, stray):
    """Keys whose index arrays repeat, and pass each end by up to `stray`."""

    def index(axis, shape=(7,), dtype="int64"):
        low = 0 if dtype[0] == "u" else -SHAPE[axis] - stray
        return rng.integers(low, SHAPE[axis] + stray, shape).astype(dtype)

    return [
        (index(0),),
        (index(0, (2, 3), "uint64"),),
        (..., index(2, dtype="int8")),
        (index(0, (3, 1), "int32"), index(1, (4,), "uint64")),
        (slice(None), index(1), index(2)),
        (index(0), slice(1, None), index(2)),
        (slice(None, None, -2), index(1), -1),
        (index(0), index(1), index(2)),
    ]


def places(key, mode):
    """The flat position of each selected element, or -1."""
    inside = np.pad(np.arange(np.prod(SHAPE)).reshape(SHAPE), (0, 1), constant_values=-1)
    entries = []
    for axis, entry in enumerate((slice(None),) * 2 + key[1:] if key[0] is ... else key):
        length = SHAPE[axis]
        if isinstance(entry, slice):
            chosen = range(length)[entry]
            entries.append(slice(chosen.start, None if chosen.stop < 0 else chosen.stop, chosen.step))
            continue
        index = np.asarray(entry).astype("int64")
        index = index.clip(-length, length - 1) if mode == "clip" else index
        is_bad = (mode == "fill") & ((index < -length) | (index >= length))
        entries.append(np.where(is_bad, length, index % length))
    return inside[(*entries, *(slice(length) for length in SHAPE[len(entries) :]))]


def cases(rng):
    for mode in "raise", "wrap", "clip", "fill":
        for key in keys(rng, 2 * (mode != "raise")):
            yield mode, tuple(xp.asarray(e) if isinstance(e, np.ndarray) else e for e in key), places(key, mode)


def skip_unless_served(route, reads=False):
    if (route in KERNELS and not launch.enabled()) or (route in ON_CPU and not reads and backend() != "cpu"):
        pytest.skip(f"the route {route} does not run on this back end")


@pytest.mark.parametrize("route", ["staged", "kernel", "along", "take"])
@pytest.mark.parametrize("dtype", ["float32", "int64"])
def test_reads(rng, route, dtype):
    skip_unless_served(route, reads=True)
    x, along = random_bits(rng, SHAPE, dtype), rng.integers(-4, 4, (5, 9, 1))
    with forced(route) as taken:
        for mode, key, found in cases(rng):
            assert_same_bits(xp.asarray(x).at[key].get(mode=mode, fill_value=3), np.append(x, x.dtype.type(3))[found])
        assert_same_bits(xp.take_along_axis(xp.asarray(x), along, axis=1), np.take_along_axis(x, along, 1))
    assert route in taken


@pytest.mark.parametrize("dtype", ["bool", "float32", "int64", "complex64"])
@pytest.mark.parametrize("mode", ["raise", "clip"])
def test_numpy_reads_only_what_is_evaluated(rng, dtype, mode):
    skip_unless_served("numpy")
    values = random_bits(rng, SHAPE, dtype)
    with forced("numpy"):
        for axis, index_dtype in enumerate(["int8", "int64", "int32"]):
            index = rng.integers(-4, 4 + 4 * (mode == "clip"), (2, 3)).astype(index_dtype)
            x, expected = xp.asarray(values), values.take(index, axis, mode=mode)
            result, lazy = xp.take(x, index, axis=axis, mode=mode), xp.asarray(mx.stop_gradient(x))
            later = xp.take(lazy, index, axis=axis, mode=mode)
            assert ("Gather" in drawing([result]), "Gather" in drawing([later])) == (False, True)
            assert not is_evaluated(lazy)
            assert_same_bits(result, expected)
            assert_same_bits(later, expected)
        xp.eval(transposed := x.T)
        assert_same_bits(xp.take(transposed, index, axis=0, mode=mode), values.T.take(index, 0, mode=mode))


@pytest.mark.parametrize("route", ["kernel", "numpy", "along", "scatter", "in place"])
@pytest.mark.parametrize("dtype", ["bool", "float32", "int64"])
def test_assignments(rng, route, dtype):
    skip_unless_served(route)
    x, along = random_bits(rng, SHAPE, dtype), rng.integers(-4, 4, (5, 9, 1))
    with forced("scatter", **IN_PLACE) if route == "in place" else forced(route) as taken:
        for mode, key, found in cases(rng):
            for values in random_bits(rng, found.shape, dtype), random_bits(rng, (), dtype):
                expected = np.append(x, x.flat[0])
                expected[found] = values
                assert_same_bits(xp.asarray(x).at[key].set(xp.asarray(values), mode=mode), expected[:-1].reshape(SHAPE))
        array, values = xp.asarray(x), random_bits(rng, (5, 9, 6), dtype)
        xp.put_along_axis(array, along, values, 1)
        np.put_along_axis(x, along, values, 1)
        assert_same_bits(array, x)
    assert route in taken | {"in place"}


@pytest.mark.parametrize(
    ("operation", "route"),
    [
        *(("add", route) for route in ("local", "grouped", "ordered", "kernel", "along", "scatter", "totals")),
        *((name, route) for name in ("min", "max") for route in ("local", "grouped", "kernel", "scatter", "keys")),
        *((name, route) for name in ("multiply", "divide") for route in ("local", "scatter")),
    ],
)
def test_reductions(rng, operation, route):
    skip_unless_served(route)
    with forced(route, NARROW=2, ALONG_ON_CPU=0) as taken:
        for dtype in ["float32"] if operation == "divide" else ["float32", "int32"]:
            x = small_numbers(rng, SHAPE, dtype)
            for mode, key, found in cases(rng):
                values, expected = rng.choice([-2, -1, 1, 2], found.shape).astype(dtype), np.append(x, x.flat[0])
                with np.errstate(all="ignore"):
                    UFUNCS[operation].at(expected, found, values)
                result = getattr(xp.asarray(x).at[key], operation)(xp.asarray(values), mode=mode)
                assert_equal(result, expected[:-1].reshape(SHAPE))
    assert route in taken


@pytest.mark.parametrize("layout", [lambda a: a[1], lambda a: a.T, lambda a: a[::-1, 1:, ::2], lambda a: a[:, None, 2]])
@pytest.mark.parametrize("mode", ["raise", "wrap", "drop"])
def test_a_write_to_a_view_that_goes_straight_to_its_root(rng, layout, mode):
    theirs = random_bits(rng, SHAPE, "int64")
    base = xp.asarray(theirs)
    x, view, other = layout(theirs), layout(base), base[2:]
    with forced(**IN_PLACE):
        for axis, length in enumerate(x.shape):
            index = rng.integers(-length, length + (mode != "raise"), 5)
            values = random_bits(rng, x.take(index, axis, mode="wrap").shape, "int64")
            xp.put(view, index, values, axis, mode)
            kept = (index < length) | (mode == "wrap")
            x[(slice(None),) * axis + (index[kept] % length,)] = values.compress(kept, axis)
    for result, expected in (base, theirs), (view, x), (other, theirs[2:]):
        assert_equal(result, expected)


@pytest.mark.parametrize(
    ("dtype", "start", "divisors", "expected"),
    [
        ("float32", 1e30, [1e20, 1e20], 1e-10),
        ("float32", 1e-30, [1e-25, -1e-25], -1e20),
        ("float32", 1e38, [1.4] * 300, 1e38 / np.float64(np.float32(1.4)) ** 300),
        ("float32", 1e30, [1e-30, 0.0], np.inf),
        ("float64", 1e300, [1e200, 1e200], 1e-100),
        ("complex64", 1e30, [1e20j, 1e20], -1e-10j),
    ],
)
def test_repeated_division_does_not_overflow_in_its_product(dtype, start, divisors, expected):
    x, index = xp.asarray([start, 3], dtype=dtype), [0] * len(divisors)
    assert_close(x.at[index].divide(xp.asarray(divisors, dtype=dtype)), np.array([expected, 3], dtype), rtol=1e-4)


@pytest.mark.compiles
def test_a_sum_on_the_cpu_leaves_its_index_traced(unfused):
    with forced("along"):
        step = mx.compile(lambda i: xp.zeros(3).at[i].add(1.0)[i])
        assert step(mx.array([0, 2, 2])).tolist() == [1, 2, 2]


@pytest.mark.parametrize("route", ["kernel", "scatter", "keys"])
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("operation", ["min", "max"])
def test_extremes_of_special_floats_in_every_order(operation, dtype, route):
    skip_unless_served(route)
    special = [np.nan, -np.nan, -np.inf, -1, -0.0, 0.0, 1, np.inf]
    start, *entries = np.array(list(itertools.product(special, repeat=4)), dtype).T
    index, values = np.tile(np.arange(len(start)), 3), np.concatenate(entries)
    expected = UFUNCS[operation].reduce([start, *entries])
    # Of zeros among the values, 0.0 is the greater. A tie with the array's own zero may go either way.
    wanted = np.signbit(entries) == (operation == "min")
    is_negative = (wanted & (np.array(entries) == 0)).any(0) == (operation == "min")
    x, index, values = map(xp.asarray, (start, index, values))
    with forced(route):
        for _ in range(2):  # The second call finds a plan.
            result = np.asarray(getattr(x.at[index], operation)(values))
            np.testing.assert_array_equal(result, expected, strict=True)
            ties = (expected == 0) & (start != 0)
            np.testing.assert_array_equal(np.signbit(result[ties]), is_negative[ties])


@pytest.mark.parametrize("operation", ["add", "multiply", "min", "max"])
@pytest.mark.parametrize("dtype", ["float16", "float32", "int64"])
@pytest.mark.parametrize("values", [2, np.arange(1, 4)])
def test_an_update_that_finds_its_plan(operation, dtype, values):
    start, index = np.arange(4, dtype=dtype), xp.asarray([3, 0, 3])
    expected = start.copy()
    UFUNCS[operation].at(expected, [3, 0, 3], np.asarray(values, dtype))
    x = xp.asarray(mx.array(start))  # With no known range, which the result would have to be given.
    for _ in range(3):
        given = values if type(values) is int else xp.asarray(values, dtype=dtype)
        assert_equal(getattr(x.at[index], operation)(given), expected)
