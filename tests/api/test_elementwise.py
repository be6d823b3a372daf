"""Every elementwise function against NumPy, over all dtypes and their special values."""

import itertools

import mlx.core as mx
import numpy as np
import pytest
from support.helpers import DTYPES, INTEGERS, assert_equal, assert_same_bits, host, random_bits

import mlxidx as xp
from mlxidx._api.elementwise import beyond_standard
from mlxidx._mlx import compiling
from mlxidx._mlx.streams import backend

TRANSCENDENTAL = [
    *["exp", "expm1", "log", "log1p", "log2", "log10", "sqrt", "sin", "cos", "tan", "asin", "acos", "atan"],
    *["sinh", "cosh", "tanh", "asinh", "acosh", "atanh"],
]
UNARY = [
    *TRANSCENDENTAL,
    *["abs", "negative", "positive", "sign", "square", "reciprocal", "ceil", "floor", "trunc", "round", "real", "imag"],
    *["conj", "isfinite", "isinf", "isnan", "signbit", "logical_not", "bitwise_invert"],
]
COMPARISONS = ["equal", "not_equal", "less", "less_equal", "greater", "greater_equal"]
BINARY = [
    *COMPARISONS,
    *["add", "subtract", "multiply", "divide", "floor_divide", "remainder", "pow", "maximum", "minimum", "atan2"],
    *["hypot", "logaddexp", "copysign", "nextafter", "logical_and", "logical_or", "logical_xor", "bitwise_and"],
    *["bitwise_or", "bitwise_xor", "bitwise_left_shift", "bitwise_right_shift"],
]
GIVE_FLOATS = {*TRANSCENDENTAL, "reciprocal", "divide", "atan2", "hypot", "logaddexp", "copysign", "nextafter"}
ROUNDED = (GIVE_FLOATS - {"copysign", "nextafter"}) | {"pow", "floor_divide"}
REALS = [dtype for dtype in DTYPES if "complex" not in dtype]


def flushed_below(dtype):
    """Apple's GPUs may give zero for a float32 subnormal."""
    return float(np.finfo(dtype).tiny) if backend() == "metal" and np.finfo(dtype).bits == 32 else 0


def edges(dtype):
    """The values at which a function of `dtype` is most likely to go wrong."""
    kind = np.dtype(dtype).kind
    if kind == "b":
        return np.array([False, True])
    if kind in "iu":
        info = np.iinfo(dtype)
        values = [info.min, info.min + 1, -7, -2, -1, 0, 1, 2, 3, info.bits - 1, info.bits, info.max - 1, info.max]
        return np.array([value for value in values if value >= info.min], dtype)
    if kind == "c":
        parts = [0.0, 0.25, 1.0, 2.5, np.inf]
        parts += [-part for part in parts] + [np.nan]
        return np.array([complex(a, b) for a in parts for b in parts], dtype)
    sizes = np.array(
        [0, np.finfo(dtype).tiny * 16, 0.1, 0.5, 1, 1.5, 2, 2.5, 3, 9, np.finfo(dtype).max / 16, np.inf], dtype
    )
    return np.concatenate([sizes, -sizes, np.array([np.nan], dtype)])


def reference(name, *operands):
    """NumPy's answer, but with our default float dtype for integers."""
    if name in GIVE_FLOATS and np.result_type(*operands).kind in "biu":
        operands = [x.astype(np.float32) for x in operands]
    with np.errstate(all="ignore"):
        return getattr(np, name)(*operands)


def assert_agrees(result, expected, ulps, signed_zeros=True):
    """The same dtype, NaNs, infinities and signs of zero, and otherwise at most `ulps` apart."""
    result = host(result)
    assert (result.dtype, result.shape) == (expected.dtype, expected.shape)
    if expected.dtype.kind not in "fc":
        np.testing.assert_array_equal(result, expected)
        return
    for got, wanted in (result.real, expected.real), (result.imag, expected.imag):
        rtol, atol = ulps * float(np.finfo(got.dtype).eps), flushed_below(got.dtype)
        np.testing.assert_allclose(got.astype(float), wanted.astype(float), rtol=rtol, atol=atol)
        if signed_zeros:
            np.testing.assert_array_equal(np.signbit(got[wanted == 0]), np.signbit(wanted[wanted == 0]))


def check(name, *operands, ulps, signed_zeros=True):
    function, arrays = getattr(xp, name), [xp.asarray(x) for x in operands]
    try:
        expected = reference(name, *operands)
    except TypeError:
        with pytest.raises(TypeError):
            function(*arrays)
    else:
        assert_agrees(function(*arrays), expected, ulps, signed_zeros)


def test_these_tests_name_every_function():
    elementwise = {name for name in xp.__all__ if ".elementwise." in getattr(getattr(xp, name), "__module__", "")}
    named = {getattr(xp, name) for name in (*UNARY, *BINARY)}
    # test_numpy_numbers has those that the standard lacks.
    others = {name for name in elementwise if getattr(xp, name) not in named} - set(vars(beyond_standard))
    assert others == {"divmod", "fabs", "rint"}


@pytest.mark.parametrize("dtype", REALS)
@pytest.mark.parametrize("name", UNARY)
def test_real_unary_functions_match_numpy(name, dtype):
    x = edges(dtype)
    if name in ("round", "conj", "positive") and dtype == "bool":
        # These keep the dtype here, where NumPy makes numbers of bools or, before 2.6, refuses `positive`.
        assert_equal(getattr(xp, name)(xp.asarray(x)), x)
    else:
        check(name, x, ulps=8 if name in ROUNDED else 0)


@pytest.mark.parametrize("dtype", REALS)
@pytest.mark.parametrize("name", BINARY)
def test_real_binary_functions_match_numpy(name, dtype):
    a = b = edges(dtype)
    if name == "pow" and dtype in INTEGERS:
        b = b[b >= 0]
    if name == "floor_divide" and "float" in dtype:
        a = b = a[~np.isinf(a)]
    # The standard leaves the sign of a zero open for these three; NumPy's float16 nextafter gets it wrong.
    zeros = name not in ("maximum", "minimum", "logaddexp") and (name, dtype) != ("nextafter", "float16")
    check(name, a[:, None], b, ulps=8 if name in ROUNDED else 0, signed_zeros=zeros)


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
@pytest.mark.parametrize("name", UNARY)
def test_complex_unary_functions_match_numpy(name, dtype):
    z = edges(dtype)
    if name in ("expm1", "log1p", "tanh", "tan", "acosh", "sign", "square", "reciprocal"):
        # NumPy misses the standard for some of the others, which are listed below.
        z = z[np.isfinite(z) & (z != 0)]
    check(name, z[np.isfinite(z)], ulps=16, signed_zeros=name not in ("sign", "reciprocal", "expm1"))
    # The standard leaves the sign of many zeros and infinities beside a NaN open.
    if name in TRANSCENDENTAL:
        result, expected = host(getattr(xp, name)(xp.asarray(z))), reference(name, z)
        for part in np.real, np.imag:
            got, wanted = (np.where(np.isnan(expected), abs(part(w)), part(w)) for w in (result, expected))
            np.testing.assert_allclose(got, wanted, rtol=16 * np.finfo(dtype).eps)
    else:
        check(name, z, ulps=16, signed_zeros=False)


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
@pytest.mark.parametrize(
    ("name", "z", "expected"),
    [
        ("expm1", "-0+0j", "0j"),
        ("expm1", "inf+0j", "inf+0j"),
        ("expm1", "-inf+infj", "-1+0j"),
        ("expm1", "-inf+nanj", "-1+0j"),
        ("expm1", "inf+nanj", "inf+nanj"),
        ("expm1", "nan+0j", "nan+0j"),
        ("expm1", "1e-20+1e-20j", "1e-20+1e-20j"),
        ("log1p", "1e-20+1e-20j", "1e-20+1e-20j"),
        ("log1p", "nan+infj", "inf+nanj"),
        ("tanh", "0+infj", "0+nanj"),
        ("tanh", "inf+2j", "1+0j"),
        ("tanh", "nan+0j", "nan+0j"),
        ("tan", "2+infj", "1j"),
        ("acosh", "0+nanj", "nan+1.5707963267948966j"),
        ("acosh", "-inf+1j", "inf+3.141592653589793j"),
        ("sign", "-0-0j", "0j"),
        ("sign", "inf+nanj", "nan+nanj"),
        ("sign", "-inf+1j", "-1+0j"),
    ],
)
def test_complex_special_cases_follow_the_standard(name, z, expected, dtype):
    result = getattr(xp, name)(xp.asarray(np.array(complex(z), dtype)))
    assert_agrees(result, np.array(complex(expected), dtype), ulps=2)


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
@pytest.mark.parametrize("name", BINARY)
def test_complex_binary_functions_match_numpy(name, dtype):
    z = edges(dtype)
    if name in ("multiply", "pow"):
        z = z[np.isfinite(z)]
    if name == "pow":
        result = xp.pow(xp.asarray(z[:, None]), xp.asarray(z))
        np.testing.assert_allclose(host(result), reference(name, z[:, None], z), rtol=1e-5, strict=True)
    else:
        check(name, z[:, None], z, ulps=4, signed_zeros=False)


@pytest.mark.parametrize("name", [*TRANSCENDENTAL, "abs", "sign", "reciprocal", "divide"])
def test_complex64_is_accurate_over_its_whole_range(name):
    rng = np.random.default_rng(0)
    exponents = np.concatenate([rng.uniform(-37, 38.5, (4, 3000)), rng.uniform(-2, 2, (4, 3000))], axis=1)
    parts = 10**exponents * rng.choice([-1, 1], exponents.shape)
    operands = (parts[:2] + 1j * parts[2:]).astype(np.complex64)[: 2 if name == "divide" else 1]
    with np.errstate(all="ignore"):
        wide = [xp.asarray(z, dtype=xp.complex128) for z in operands]
        expected = host(getattr(xp, name)(*wide)) if name == "log1p" else reference(name, *map(host, wide))
        fits = (abs(expected) > 1e-37) & (abs(expected) < 3e38)
    result = host(getattr(xp, name)(*map(xp.asarray, operands)))
    np.testing.assert_allclose(result[fits], expected[fits], rtol=1e-5, atol=flushed_below("float32"))


@pytest.mark.parametrize("name", [*TRANSCENDENTAL, "hypot", "logaddexp", "atan2", "pow", "remainder", "floor_divide"])
def test_float64_is_accurate_to_float64(name):
    rng = np.random.default_rng(1)
    x = np.concatenate(
        [random_bits(rng, (2, 2000), "float64"), rng.uniform(-700, 700, (2, 2000)), rng.random((2, 2000))], 1
    )
    check(name, *x[: 1 if name in UNARY else 2], ulps=4)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("name", ["copysign", "nextafter", "signbit"])
def test_functions_of_bits_are_exact(name, dtype):
    x = random_bits(np.random.default_rng(2), (1 if name in UNARY else 2, 5000), dtype)
    if name == "nextafter":
        x = x[:, ~np.isnan(x).any(axis=0)]
    assert_same_bits(getattr(xp, name)(*map(xp.asarray, x)), reference(name, *x))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_floor_divide_floors_the_exact_quotient(dtype):
    a, b = np.arange(-300, 300).astype(dtype)[:, None], np.array([0.1, -0.1, 0.3, 0.01, 1 / 3, 7], dtype)
    assert_same_bits(xp.asarray(a) // xp.asarray(b), a // b)


def test_floor_divide_of_infinities_follows_the_standard():
    a, b = xp.asarray([xp.inf, xp.inf, 1.0, -1.0, xp.inf]), xp.asarray([2.0, -2.0, -xp.inf, xp.inf, xp.inf])
    assert_agrees(a // b, np.array([np.inf, -np.inf, -0.0, -0.0, np.nan], np.float32), ulps=0)


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        *[(name, "float32") for name in ["sin", "sign", "hypot", "remainder", "floor_divide", "copysign"]],
        *[(name, "int64") for name in ["floor_divide", "remainder", "bitwise_left_shift", "bitwise_right_shift"]],
        ("nextafter", "float64"),
        ("remainder", "float16"),
        ("sqrt", "complex64"),
    ],
)
def test_fused_functions_agree_with_their_steps(name, dtype):
    function, x = getattr(xp, name), edges(dtype)
    small = [x] if name in UNARY else [grid.ravel() for grid in np.meshgrid(x, x)]
    expected = host(function(*map(xp.asarray, small)))
    for shape in (compiling.FUSE_FROM,), (compiling.FUSE_FROM + 5,):
        result = function(*(xp.asarray(np.resize(operand, shape)) for operand in small))
        assert_agrees(result, np.resize(expected, shape), ulps=2)


def test_fused_functions_check_shapes():
    column = xp.ones((compiling.FUSE_FROM, 1))
    assert (column % xp.ones(2)).shape == (compiling.FUSE_FROM, 2)
    assert (column % xp.ones(0)).shape == (compiling.FUSE_FROM, 0)
    with pytest.raises(ValueError, match="broadcast"):
        column % xp.ones((3, 1))


@pytest.mark.parametrize("name", ["add", "divide", "floor_divide", "maximum", "less", "bitwise_and", "hypot"])
def test_mixed_dtypes_promote_as_in_numpy(name):
    for first, second in itertools.product(DTYPES, repeat=2):
        if name != "less" and {first, second} & set(INTEGERS) and np.result_type(first, second).kind in "fc":
            continue  # test_promotion.py has these.
        check(name, np.array([3, 1, 0]).astype(first), np.array([4, 1, 2]).astype(second), ulps=2)


@pytest.mark.parametrize("name", COMPARISONS)
def test_integers_compare_exactly(name):
    function = getattr(xp, name)
    check(name, edges("uint64")[:, None], edges("int64"), ulps=0)
    check(name, edges("int8")[:, None], edges("uint64"), ulps=0)
    numbers = [-(2**70), -(2**63), -1, 1, 256, 2**63 - 2, 2**63, 2**64, 0.5, -1.5, 2.0**31 - 2, np.inf, np.nan]
    for dtype, number in itertools.product(["bool", "uint8", "int32", "int64", "uint64"], numbers):
        x = edges(dtype)
        exact, other = x.astype(object), np.array(number, object)
        assert_equal(function(xp.asarray(x), number), reference(name, exact, other))
        assert_equal(function(number, xp.asarray(x)), reference(name, other, exact))


@pytest.mark.parametrize(("dtype", "number"), [("uint8", 256), ("uint8", -1), ("int64", 2**63), ("uint64", 2**64)])
@pytest.mark.parametrize("name", ["add", "multiply", "floor_divide", "maximum", "bitwise_or"])
def test_a_scalar_that_does_not_fit_raises(name, dtype, number):
    with pytest.raises(OverflowError, match=str(number)):
        getattr(xp, name)(xp.asarray(edges(dtype)), number)


@pytest.mark.parametrize(
    ("dtype", "number", "promoted"),
    [
        ("uint64", 2**64 - 2, "uint64"),
        ("int64", 2**62 + 1, "int64"),
        ("float64", 0.1, "float64"),
        ("float64", 2**70 + 2**20, "float64"),
        ("float16", np.float64(0.1), "float16"),
        ("float32", True, "float32"),
        ("int8", 0.5, "float32"),
        ("bool", 3, "int64"),
        ("float32", 0.1j, "complex64"),
        ("float64", 0.1j, "complex128"),
    ],
)
def test_scalars_keep_their_precision_and_the_arrays_dtype(dtype, number, promoted):
    x = xp.asarray(np.ones(2, dtype))
    for result in xp.multiply(x, number), xp.multiply(number, x):
        assert_equal(result, np.full(2, number, promoted))


@pytest.mark.parametrize("exponent", [-1, [2, -1], np.int8(-1)])
def test_integers_refuse_negative_powers(exponent):
    with pytest.raises(ValueError, match="-1"):
        xp.pow(xp.asarray([2, 3]), exponent)


@pytest.mark.parametrize("exponent", [0, 1, 2, 5, -2, 4.0])
def test_whole_powers_of_complex_numbers_are_exact(exponent):
    z = np.array([1j, 1 + 1j, -2], np.complex64)
    assert_equal(xp.asarray(z) ** exponent, z**exponent)


@pytest.mark.parametrize("dtype", DTYPES)
def test_clip_matches_numpy(dtype):
    x, low, high = edges(dtype), np.zeros((2, 1), dtype), np.ones((), dtype)
    x = x[~np.isnan(x)] if "complex" in dtype else x
    assert_equal(xp.clip(xp.asarray(x), xp.asarray(low), xp.asarray(high)), np.minimum(np.maximum(x, low), high))
    assert_equal(xp.clip(xp.asarray(x), max=xp.asarray(high)), np.minimum(x, high))
    assert_equal(xp.clip(xp.asarray(x)), x)


@pytest.mark.parametrize("values", [np.array([0, 5, 255], np.uint8), np.array([True, False, True])])
@pytest.mark.parametrize(
    ("low", "high", "dtype"),
    [
        (0.5, 7.5, "float32"),
        (1e-9, None, "float32"),
        (-np.inf, np.inf, "float32"),
        (None, np.nan, "float32"),
        (np.array([255.5, np.inf, np.nan], np.float16), None, "float16"),
        (0, np.array([0.1, 0.2, 0.3]), "float64"),
        (np.array([-1, 6, -300]), np.array([256, 1000, 9]), "int64"),
        (np.array([300, 255, 7], np.int16), None, "int16"),
        (None, np.int64(-3), "int64"),
    ],
)
def test_clip_of_integers_takes_the_dtype_that_holds_its_bounds(values, low, high, dtype):
    for _ in range(10):  # The last calls are replayed.
        assert_equal(xp.asarray(values).clip(low, high), np.clip(values.astype(dtype), low, high).astype(dtype))


def test_clip_to_python_integers_keeps_an_integer_dtype():
    x = xp.asarray([0, 5, 255], dtype=xp.uint8)
    assert_equal(xp.clip(x, -1, 1000), np.array([0, 5, 255], np.uint8))
    assert_equal(xp.clip(x > 0, 2, 3), [2, 2, 2])
    with pytest.raises(OverflowError, match="300 is out of bounds for uint8"):
        xp.clip(x, 300)


def test_clip_passes_on_nan_and_refuses_complex_bounds():
    x = xp.asarray([1.0, 2.0])
    assert_equal(xp.clip(x, xp.nan), np.full(2, np.nan, np.float32))
    assert_equal(xp.clip(x, 0, xp.asarray([xp.nan, 1], dtype=xp.float64)), np.array([np.nan, 1], np.float32))
    for bound in 1j, xp.asarray(1j, dtype=xp.complex128):
        with pytest.raises(TypeError, match="complex bound"):
            xp.clip(x, bound)


@pytest.mark.parametrize("name", [name for name in UNARY + BINARY if "bitwise" not in name])
def test_bfloat16_rounds_the_float32_result(name):
    operands = [xp.asarray(x, dtype=mx.bfloat16) for x in ([0.5, -0.75, 3.0], [2.0, 3.0, -0.5])]
    operands = operands[: 1 if name in UNARY else 2]
    result = getattr(xp, name)(*operands)
    assert result.dtype in (mx.bfloat16, mx.bool_)
    np.testing.assert_allclose(host(result), reference(name, *map(host, operands)), rtol=2**-7)


@pytest.mark.parametrize("name", [name for name in UNARY + BINARY if name not in ("real", "imag")])  # Those are views.
def test_results_are_new_arrays_of_any_shape(name):
    for shape in (), (0, 2), (2,):
        plain = mx.ones(shape, mx.int32 if "bitwise" in name else mx.float32)
        for x in plain, xp.asarray(plain):
            result = getattr(xp, name)(*[x] * (1 if name in UNARY else 2))
            result[...] = 0
            assert host(result).shape == shape
            assert np.all(np.asarray(x) == 1)
        assert type(plain) is mx.array


def test_float32_exp_stays_accurate_for_large_arguments():
    values = np.linspace(-80, 80, 1001, dtype="float32")
    with mx.stream(mx.cpu):
        result = host(xp.exp(xp.asarray(values)))
    np.testing.assert_allclose(result, np.exp(values.astype("float64")), rtol=np.finfo("float32").eps)


@pytest.mark.parametrize("name", ["exp", "expm1", "sinh", "cosh", "sin", "cos"])
def test_complex64_functions_of_exp_stay_accurate_for_large_arguments(rng, name):
    values = (rng.uniform(-80, 80, 1000) + 1j * rng.uniform(-80, 80, 1000)).astype("complex64")
    with mx.stream(mx.cpu):
        result = host(getattr(xp, name)(xp.asarray(values)))
    np.testing.assert_allclose(result, getattr(np, name)(values.astype("complex128")), rtol=8 * np.finfo("float32").eps)
