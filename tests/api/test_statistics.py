"""Reductions and running totals against NumPy."""

import mlx.core as mx
import numpy as np
import pytest
from support.helpers import DTYPES, FLOATS, INTEGERS, assert_close, assert_equal, host, random_bits, small_numbers
from support.twins import assert_refused

import mlxidx as xp
from mlxidx._ops.reductions import summation

AXES = [None, 0, -1, (0, 2), (2, 1, 0), ()]
REDUCTIONS = ["all", "any", "count_nonzero", "max", "min", "sum", "prod", "mean", "std", "var"]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", ["all", "any", "count_nonzero", "max", "min", "sum", "prod"])
def test_exact_reductions_agree_with_numpy(rng, name, dtype):
    values = small_numbers(rng, (2, 2, 2) if name == "prod" else (3, 71, 5), dtype)
    for axis in AXES:
        for keepdims in False, True:
            expected = getattr(np, name)(values, axis=axis, keepdims=keepdims)
            assert_equal(getattr(xp, name)(xp.asarray(values), axis=axis, keepdims=keepdims), expected)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(("name", "options"), [("mean", {}), ("var", {}), ("std", {"correction": 0.5})])
def test_moments_agree_with_numpy(rng, name, options, dtype):
    values = small_numbers(rng, (3, 71, 5), dtype)
    floating = values if values.dtype.kind in "fc" else values.astype("float32")
    function = getattr(np, name)
    result_dtype = function(floating).dtype
    for axis in AXES:
        expected = function(values.astype(np.result_type(values, "float64")), axis=axis, **options)
        result = getattr(xp, name)(xp.asarray(values), axis=axis, **options)
        assert_close(result, expected.astype(result_dtype), rtol=4 * np.finfo(result_dtype).eps)


@pytest.mark.parametrize("dtype", INTEGERS)
@pytest.mark.parametrize("name", ["sum", "prod", "cumulative_sum", "cumulative_prod"])
def test_integer_totals_widen_and_wrap_as_in_numpy(rng, name, dtype):
    values = random_bits(rng, (70_000,), dtype) | 1
    for target in None, dtype, "int8", "uint64", "bool":
        assert_equal(getattr(xp, name)(xp.asarray(values), dtype=target), getattr(np, name)(values, dtype=target))


def test_sum_of_narrow_integers_passes_32_bits():
    assert_equal(xp.sum(xp.asarray(np.full(70_000, -(2**15), "int16"))), np.int64(-70_000 * 2**15))


def test_elements_are_converted_before_they_are_added():
    values = np.array([0.75, 0.75, 2**24, 1], "float32")
    for dtype in "int32", "float64", "complex128":
        assert_equal(xp.sum(xp.asarray(values), dtype=dtype), np.sum(values, dtype=dtype))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", ["cumulative_sum", "cumulative_prod"])
def test_running_totals_agree_with_numpy(rng, name, dtype):
    for shape, axis in ((), None), ((5,), None), ((0,), 0), ((3, 4), 0), ((3, 4), -1), ((0, 2), 1):
        values = small_numbers(rng, shape, dtype)
        for initial in False, True:
            expected = getattr(np, name)(values, axis=axis, include_initial=initial)
            assert_equal(getattr(xp, name)(xp.asarray(values), axis=axis, include_initial=initial), expected)


def test_mean_of_more_ones_than_float32_can_count():
    assert_equal(xp.mean(mx.ones(2**25)), np.float32(1))
    assert_equal(xp.mean(mx.ones((2**25, 2)), axis=0), np.ones(2, "float32"))


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64"])
@pytest.mark.parametrize(
    ("shape", "axis"), [((10**6 + 3,), 0), ((300_007, 3), 0), ((3, 300_007), 1), ((99,) * 3, None)]
)
def test_long_sums_keep_their_digits_along_any_axis(shape, axis, dtype):
    values = np.full(shape, 0.1, dtype)
    result = xp.sum(xp.asarray(values), axis=axis)
    expected = np.full(result.shape, values.flat[0].item() * (values.size // result.size), dtype)
    assert_close(result, expected, rtol=8 * np.finfo(dtype).eps)


@pytest.mark.parametrize("axis", [0, 1, None])
def test_the_runs_of_a_gpu_sum_cover_every_element(monkeypatch, rng, axis):
    monkeypatch.setattr(summation, "backend", lambda: "metal")
    values = small_numbers(rng, (50_001, 3), "float32")
    for layout in values, values.T:
        assert_equal(xp.sum(xp.asarray(layout), axis=axis), layout.sum(axis))


@pytest.mark.parametrize("axis", [None, 0])
def test_variance_far_from_zero(rng, axis):
    values = (rng.standard_normal((500_000, 2)) + 10_000).astype("float32")
    assert_close(xp.var(xp.asarray(values), axis=axis), values.astype("float64").var(axis).astype("float32"))


def test_half_precision_accumulates_in_float32():
    assert_equal(xp.mean(xp.asarray(np.full((100_000, 2), 1000, "float16")), axis=0), np.full(2, 1000, "float16"))
    assert_equal(xp.std(xp.asarray(np.array([-1000, 1000], "float16"))), np.float16(1000))
    assert_equal(xp.cumulative_sum(mx.ones(4096, mx.float16)), np.arange(1, 4097).astype("float16"))
    total = xp.sum(mx.ones(4096, mx.bfloat16))
    assert (total.dtype, total.item()) == (xp.bfloat16, 4096)


def test_long_cumulative_sum_is_no_worse_than_numpys(rng):
    values = rng.random(10**6, "float32")
    exact = np.cumsum(values, dtype="float64")
    error = np.abs(host(xp.cumulative_sum(xp.asarray(values))) - exact).max()
    assert error <= np.abs(np.cumsum(values) - exact).max()


@pytest.mark.parametrize("dtype", [*FLOATS, "complex64"])
@pytest.mark.parametrize("name", ["max", "min", "sum", "prod", "mean", "std", "var"])
def test_nan_spreads_from_any_place(name, dtype):
    values = np.where(np.eye(70, 69), np.nan, 1).astype(dtype)
    np.testing.assert_array_equal(np.isnan(host(getattr(xp, name)(xp.asarray(values), axis=1))), np.arange(70) < 69)


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_complex_mean_keeps_its_parts_apart(dtype):
    result = host(xp.mean(xp.asarray(np.array([[complex(np.nan, 1), 3j], [complex(1, np.inf), 3]], dtype)), axis=1))
    np.testing.assert_array_equal([result.real, result.imag], [[np.nan, 2], [2, np.inf]])


@pytest.mark.parametrize("dtype", [*FLOATS, "complex64"])
def test_negative_zero_is_false_and_nan_is_true(dtype):
    values = -np.array([[0, 0], [np.nan, 0], [np.nan, 1]], dtype)
    for name in "all", "any", "count_nonzero":
        assert_equal(getattr(xp, name)(xp.asarray(values), axis=1), getattr(np, name)(values, axis=1))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("dtype", ["float32", "complex64"])
@pytest.mark.parametrize("name", REDUCTIONS)
def test_empty_and_0d_input(name, dtype):
    cases = [((), None), ((0, 3), 1), *([] if name in ("max", "min") else [((0, 3), 0), ((0,), None)])]
    for shape, axis in cases:
        values = np.ones(shape, dtype)
        assert_equal(getattr(xp, name)(xp.asarray(values), axis=axis), getattr(np, name)(values, axis=axis))


@pytest.mark.parametrize("correction", [2, 3.5])
def test_variance_without_a_degree_of_freedom_is_nan(correction):
    assert_equal(xp.var(xp.asarray([1.0, 2.0]), correction=correction), np.float32(np.nan))


@pytest.mark.parametrize("dtype", DTYPES)
def test_diff_agrees_with_numpy(rng, dtype):
    values, end = small_numbers(rng, (4, 5), dtype), small_numbers(rng, (2, 5), dtype)
    for n in 0, 1, 3, 9:
        assert_equal(xp.diff(xp.asarray(values), n=n), np.diff(values, n))
    result = xp.diff(xp.asarray(values), axis=0, n=2, prepend=xp.asarray(end), append=xp.asarray(end[0, 0]))
    assert_equal(result, np.diff(values, 2, 0, end, end[0, 0]))


@pytest.mark.parametrize("name", REDUCTIONS)
def test_bad_axes_are_refused(name):
    with pytest.raises(np.exceptions.AxisError):
        getattr(xp, name)(mx.ones((2, 3)), axis=2)
    with pytest.raises(ValueError, match="repeated"):
        getattr(xp, name)(mx.ones((2, 3)), axis=(1, -1))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: xp.max(mx.ones((0, 3)), axis=0), "no maximum"),
        (lambda: xp.min(mx.ones(0)), "no minimum"),
        (lambda: xp.cumulative_sum(mx.ones((2, 3))), "axis may be left out"),
        (lambda: xp.diff(mx.ones(3), n=-1), "at least 0"),
        (lambda: xp.diff(mx.ones(())), "out of bounds"),
        (lambda: xp.diff(mx.ones((2, 3)), prepend=mx.ones((3, 1))), "dimensions must match"),
    ],
)
def test_invalid_input_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("axis", [0, 1, None])
def test_sum_of_a_transposed_array_and_its_gradient(rng, axis):
    values = small_numbers(rng, (300, 70), "float32")
    assert_equal(xp.sum(xp.asarray(values).T, axis=axis), values.T.sum(axis))
    assert_equal(xp.grad(lambda x: xp.sum(xp.sum(x.T, axis=axis)))(xp.asarray(values)), np.ones_like(values))


@pytest.mark.parametrize("axis", [None, 0, 1])
@pytest.mark.parametrize("dtype", ["int32", "uint32", "int64", "uint64"])
def test_variance_of_integers_far_from_zero(dtype, axis):
    steps, limits = np.array([[0, 1, 2], [5, 3, 9]], dtype), np.iinfo(dtype)
    for x in limits.max - steps, limits.min + steps:
        assert_close(xp.var(xp.asarray(x), axis=axis), steps.var(axis).astype(np.float32))
    ends = np.array([limits.min, limits.max], dtype)
    assert_close(xp.std(xp.asarray(ends)), np.float32(ends.std()))


@pytest.mark.parametrize(
    ("dtype", "values"),
    [
        ("int32", [10**9 + 1, -(10**9)]),
        ("int64", [2**62 + 1, -(2**62), -3, 0]),
        ("int64", [-(2**63)] * 4),
        ("uint64", [2**64 - 1] * 2),
    ],
)
def test_the_mean_of_wide_integers_neither_cancels_nor_wraps(dtype, values):
    assert_equal(xp.mean(xp.asarray(values, dtype=dtype)), np.float32(sum(values) / len(values)))


@pytest.mark.parametrize(
    ("code", "values", "shape", "dtype"),
    [
        *((f"np.{name}(x, out=out)", np.float16([6e4, 6e4]), (), "f") for name in ("sum", "nansum", "add.reduce")),
        *((f"np.{name}(x, out=out)", np.arange(1, 26), (), "d") for name in ("prod", "nanprod")),
        *((f"np.{name}(x, out=out)", np.float16([6e4, 6e4]), 2, "f") for name in ("cumsum", "cumprod", "nancumsum")),
        *((f"np.{name}(x, out=out)", np.array([2**40 + 1]), (), "d") for name in ("mean", "nanmean", "median")),
        *((f"x.{name}(out=out)", np.array([2**40 + 1, 3]), (), "d") for name in ("sum", "mean", "var", "std")),
        ("np.var(x, out=out)", np.array([2**20 + 1, 0]), (), "d"),
        ("np.percentile(x, 50, out=out)", np.array([2**40 + 1]), (), "d"),
        ("np.trace(x, out=out)", np.float16([[6e4, 0], [0, 6e4]]), (), "f"),
        ("np.ptp(x, out=out)", np.int8([-128, 127]), (), "q"),
        ("np.subtract.reduce(x, out=out)", np.uint8([1, 2]), (), "q"),
        ("np.einsum('i,i', x, x, out=out)", np.uint8([200, 100]), (), "q"),
        ("np.add.accumulate(x, out=out)", np.float32([0.5, 0.5, 0.5]), 3, "q"),
        ("np.add.reduceat(x, [0], out=out)", np.float32([0.5, 0.5, 0.5]), 1, "q"),
        ("np.sum(x, dtype='int8', out=out)", np.int8([100, 100]), (), "d"),
    ],
)
def test_a_reduction_works_in_the_wider_of_its_input_and_out(code, values, shape, dtype):
    ours, theirs = xp.zeros(shape, np.dtype(dtype)), np.zeros(shape, dtype)
    assert eval(code, {"np": xp, "x": xp.asarray(values), "out": ours}) is ours
    eval(code, {"np": np, "x": values, "out": theirs})
    assert_close(ours, theirs, rtol=1e-14)


@pytest.mark.parametrize("name", ["nansum", "nanprod", "nancumsum", "nancumprod", "nanmean", "trace"])
def test_a_list_keeps_its_digits_for_a_float64_result(name):
    assert getattr(xp, name)([[0.1]], dtype=xp.float64).item() == 0.1


@pytest.mark.parametrize("call", ["x.mean(", "x.var(", "x.std(", "np.mean(x, ", "np.nanmean(k, ", "np.nanstd(k, "])
def test_a_mean_refuses_an_integer_dtype(call):
    assert_refused(f"{call}dtype=int)", "float", by_numpy=False)
