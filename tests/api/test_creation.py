"""The creation functions against NumPy."""

import mlx.core as mx
import numpy as np
import pytest
from support.helpers import DTYPES, INTEGERS, assert_close, assert_equal, assert_same_bits, host, random_bits

import mlxidx as xp


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", [(), 3, [2, 0], (np.int8(2), 3)])
def test_filled_arrays_match_numpy(dtype, shape):
    zeros, ones = np.zeros(shape, dtype), np.ones(shape, dtype)
    dtype, x = getattr(xp, dtype), xp.asarray(zeros)
    for result in xp.zeros(shape, dtype=dtype), xp.empty(shape, dtype=dtype), xp.zeros_like(x), xp.empty_like(x):
        assert_equal(result, zeros)
    for result in xp.ones(shape, dtype=dtype), xp.full(shape, 1, dtype=dtype), xp.ones_like(x), xp.full_like(x, 1):
        assert_equal(result, ones)
    assert_equal(xp.ones_like(xp.zeros(shape), dtype=dtype), ones)
    assert_equal(xp.ones_like(x, dtype=xp.int8), np.ones(shape, "int8"))


@pytest.mark.parametrize(
    ("value", "dtype"),
    [(True, "bool"), (2**62 + 1, "int64"), (2**64 - 1, "uint64"), (-0.0, "float32"), (1j, "complex64"),
     (np.float64(0.1), "float64"), (np.int8(3), "int8"), (np.array([1, 2], "uint16"), "uint16")],
)  # fmt: skip
def test_full_takes_the_dtype_of_its_value(value, dtype):
    assert_same_bits(xp.full((3, 2), value), np.full((3, 2), value, dtype))


@pytest.mark.parametrize("dtype", DTYPES)
def test_full_keeps_every_bit_of_a_0d_array(dtype):
    value = random_bits(np.random.default_rng(0), (), dtype)
    assert_same_bits(xp.full(3, xp.asarray(value)), np.full(3, value))


def test_full_does_not_pass_through_float32():
    assert_equal(xp.full(2, 1 / 3, dtype=xp.float64), np.full(2, 1 / 3))
    assert_equal(xp.full(2, 123456789.0, dtype=xp.int64), np.full(2, 123456789))


def test_floats_follow_the_default_dtype():
    xp.set_default_dtype(xp.float64)
    try:
        made = [xp.zeros(1), xp.ones(1), xp.empty(1), xp.eye(1), xp.full(1, 0.5), xp.arange(2.0), xp.linspace(0, 1, 2)]
        assert {x.dtype for x in made} == {xp.float64}
        assert_equal(xp.linspace(0, 1j, 4), np.linspace(0, 1j, 4))
    finally:
        xp.set_default_dtype(xp.float32)


@pytest.mark.parametrize("dtype", DTYPES[1:])
@pytest.mark.parametrize("bounds", [(5,), (2, 11, 3), (9, 0, -2), (3, 3), (5, 2), (1, 2, 100), (0.5, 4, 0.75)])
def test_arange_matches_numpy(dtype, bounds):
    assert_equal(xp.arange(*bounds, dtype=getattr(xp, dtype)), np.arange(*bounds, dtype=dtype))


@pytest.mark.parametrize(
    ("bounds", "dtype"),
    [((2**53 + 1, 2**53 + 4), "int64"), ((-(2**63), 2**63 - 1, 2**61 + 1), "int64"), ((2**64 - 4, 2**64), "uint64"),
     ((2**64 - 1, 0, -(2**62) - 3), "uint64"), ((2**63 - 2, 2**63), "int64")],
)  # fmt: skip
def test_arange_is_exact_for_wide_integers(bounds, dtype):
    assert_equal(xp.arange(*bounds), np.array(range(*bounds), dtype))


@pytest.mark.parametrize("dtype", INTEGERS)
def test_arange_spans_the_whole_dtype(dtype):
    info = np.iinfo(dtype)
    bounds = info.max, info.min - 1, -(info.max // 5)
    assert_equal(xp.arange(*bounds, dtype=getattr(xp, dtype)), np.array(range(*bounds), dtype))


def test_arange_wraps_in_a_chosen_dtype_as_numpy_does():
    assert_equal(xp.arange(300, dtype=xp.uint8), np.arange(300, dtype="uint8"))


@pytest.mark.parametrize("bounds", [(0, 1e5, 0.1), (-1000, 1000, 0.3), (2.0**24, 2**24 + 9, 1), (0, 1, np.inf)])
def test_arange_rounds_each_float_once(bounds):
    assert_close(xp.arange(*bounds), np.arange(*bounds).astype("float32"), rtol=2e-7)


def test_arange_reads_numpy_scalars_and_0d_arrays():
    assert_equal(xp.arange(np.int8(1), xp.asarray(7), mx.array(2)), np.arange(1, 7, 2))
    assert_equal(xp.arange(2, dtype=xp.bool), [False, True])


@pytest.mark.parametrize("dtype", ["int32", "float16", "float32", "float64", "complex64", "complex128"])
@pytest.mark.parametrize("endpoint", [True, False])
@pytest.mark.parametrize("num", [0, 1, 2, 1001])
def test_linspace_equals_numpys(dtype, endpoint, num):
    result = xp.linspace(-7.3, 100.1, num, dtype=getattr(xp, dtype), endpoint=endpoint)
    assert_equal(result, np.linspace(-7.3, 100.1, num, dtype=dtype, endpoint=endpoint))


def test_linspace_takes_complex_and_array_ends():
    assert_close(xp.linspace(1 - 2j, 3, 7), np.linspace(1 - 2j, 3, 7, dtype="complex64"), rtol=1e-7)
    ends = np.array([1.0, 0.1])
    assert_equal(xp.linspace(0, xp.asarray(ends), 4), np.linspace(0, ends, 4))


def test_linspace_between_float32_ends_has_numpys_bits(rng):
    start, stop = rng.random((2, 50), dtype=np.float32)
    assert_equal(xp.linspace(xp.asarray(start), xp.asarray(stop), 11), np.linspace(start, stop, 11))
    assert_equal(xp.linspace(start[0], stop[0], 99), np.linspace(start[0], stop[0], 99))


def test_linspace_survives_a_distance_that_overflows():
    assert_equal(xp.linspace(-1.5e308, 1.5e308, 5, dtype=xp.float64), np.linspace(-1, 1, 5) * 1.5e308)


@pytest.mark.parametrize("dtype", DTYPES)
def test_eye_matches_numpy(dtype):
    for rows, columns, k in (3, None, 0), (2, 4, 1), (4, 2, -3), (0, 2, 0), (2, 2, 2**40), (2, 2, -(2**40)):
        assert_equal(xp.eye(rows, columns, k=k, dtype=getattr(xp, dtype)), np.eye(rows, columns, k, dtype))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", ["tril", "triu"])
def test_triangles_keep_every_bit(dtype, name):
    for shape in (2, 3, 4), (4, 2), (0, 3), (3,):
        values = random_bits(np.random.default_rng(0), shape, dtype)
        for k in 0, 1, -2, 1 - 2**31, 2**31 - 1, 2**40:
            assert_same_bits(getattr(xp, name)(xp.asarray(values), k=k), getattr(np, name)(values, k))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("indexing", ["xy", "ij"])
@pytest.mark.parametrize("count", range(4))
def test_meshgrid_matches_numpy(dtype, indexing, count):
    vectors = [random_bits(np.random.default_rng(0), 2 + axis, dtype) for axis in range(count)]
    grids = xp.meshgrid(*map(xp.asarray, vectors), indexing=indexing)
    assert type(grids) is tuple
    for grid, expected in zip(grids, np.meshgrid(*vectors, indexing=indexing), strict=True):
        assert_same_bits(grid, expected)


def test_a_write_to_a_grid_changes_one_entry():
    x = xp.arange(2)
    grid, _ = xp.meshgrid(x, x)
    grid[0, 0] = 5
    assert_equal(grid, [[5, 1], [0, 1]])
    assert_equal(x, [0, 1])


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda a: xp.full((2, 3), a), 6),
        (lambda a: xp.linspace(a, 1, 5), 2.5),
        (lambda a: xp.tril(xp.full((3, 3), a)), 6),
        (lambda a: xp.meshgrid(a, xp.ones(4))[0], 4),
    ],
)
def test_gradients_reach_array_arguments(function, expected):
    assert mx.grad(lambda a: xp.sum(function(a)))(mx.array(2.0)).item() == expected


@pytest.mark.compiles
def test_creation_works_under_compile():
    result = mx.compile(lambda x: xp.stack([x, xp.arange(0, 1, 0.25), xp.linspace(0, 3, 4), xp.eye(4)[1]]))(mx.ones(4))
    assert host(xp.asarray(result)).tolist() == [[1, 1, 1, 1], [0, 0.25, 0.5, 0.75], [0, 1, 2, 3], [0, 1, 0, 0]]


@pytest.mark.parametrize(
    ("error", "call"),
    [
        (ValueError, lambda: xp.zeros(-1)),
        (ValueError, lambda: xp.zeros(2**31)),
        (TypeError, lambda: xp.zeros(2.0)),
        (MemoryError, lambda: xp.ones((2**30, 2**30))),
        (MemoryError, lambda: xp.eye(2**30)),
        (ValueError, lambda: xp.ones(1, device="tpu")),
        (TypeError, lambda: xp.ones(1, dtype="U3")),
        (OverflowError, lambda: xp.full(1, 300, dtype=xp.uint8)),
        (TypeError, lambda: xp.full(1, 1j, dtype=xp.float32)),
        (TypeError, lambda: xp.full(1, None)),
        (ValueError, lambda: xp.full(2, [1, 2, 3])),
        (ValueError, lambda: xp.full(2, [[1, 2], [3, 4]])),
        (ZeroDivisionError, lambda: xp.arange(0, 1, 0)),
        (ValueError, lambda: xp.arange(xp.inf)),
        (ValueError, lambda: xp.arange(xp.nan)),
        (ValueError, lambda: xp.arange(2**40)),
        (TypeError, lambda: xp.arange(1j)),
        (TypeError, lambda: xp.arange(3, dtype=xp.bool)),
        (OverflowError, lambda: xp.arange(-1, 2, dtype=xp.uint8)),
        (OverflowError, lambda: xp.arange(2**64 - 2, 2**64 + 2)),
        (ValueError, lambda: xp.linspace(0, 1, -1)),
        (TypeError, lambda: xp.linspace(0, 1, 2.0)),
        (ValueError, lambda: xp.eye(-1)),
        (ValueError, lambda: xp.tril(xp.asarray(1))),
        (ValueError, lambda: xp.meshgrid(xp.ones(2), indexing="yx")),
    ],
)
def test_invalid_arguments_raise(error, call):
    with pytest.raises(error):
        call()


@pytest.mark.parametrize("dtype", [xp.bfloat16, "bfloat16"])
def test_bfloat16_is_kept_beside_a_complex128_operand(dtype):
    result = xp.full_like(xp.zeros(2, dtype=xp.complex128), 1.001, dtype=dtype)
    assert (type(result), result.dtype, result.tolist()) == (xp.Array, xp.bfloat16, [1, 1])


def test_linspace_keeps_the_parts_of_its_ends_apart():
    assert_equal(xp.linspace(0, complex(1, np.inf), 2), np.array([0, complex(1, np.inf)], np.complex64))


def test_arange_keeps_the_digits_of_float64_bounds():
    expected = np.arange(1.7e9, 1.7e9 + 2, 0.5)
    start, stop = xp.asarray(np.array([1.7e9, 1.7e9 + 2]))
    assert_equal(xp.arange(start, stop, 0.5), expected)
    assert_equal(xp.r_[start:stop], expected[::2])


@pytest.mark.parametrize("wrapped", [xp.asarray, np.float32])
def test_arange_counts_float32_steps_in_float32(wrapped):
    counts = range(1, 200)
    assert [len(xp.arange(0, 1, wrapped(1 / n))) for n in counts] == [
        len(np.arange(0, 1, np.float32(1 / n))) for n in counts
    ]
    assert len(xp.arange(10**9, 10**9 + 10, wrapped(1.0))) == 10


def test_arange_with_a_step_that_rounds_to_zero_repeats_its_start():
    assert_equal(xp.arange(3, 5, 0.5, dtype=int), np.arange(3, 5, 0.5, dtype=int))
