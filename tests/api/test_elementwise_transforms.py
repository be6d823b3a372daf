"""Elementwise functions under MLX's transforms."""

import mlx.core as mx
import numpy as np
import pytest

import mlxidx as xp

HOLOMORPHIC = [
    *["exp", "expm1", "log", "log1p", "log2", "log10", "sqrt", "sin", "cos", "tan", "asin", "acos", "atan"],
    *["sinh", "cosh", "tanh", "asinh", "acosh", "atanh", "square", "reciprocal", "negative", "positive"],
]
UNARY = [*HOLOMORPHIC, "abs", "sign", "real", "imag", "conj"]
ARITHMETIC = ["add", "subtract", "multiply", "divide", "pow"]
REAL_BINARY = ["remainder", "floor_divide", "hypot", "atan2", "logaddexp", "copysign", "nextafter", "maximum"]


def slope(name, operands, place, direction):
    """NumPy's central difference along `direction` in one operand."""

    def at(step):
        moved = [x.astype(np.result_type(x, float)) + step * (i == place) for i, x in enumerate(operands)]
        return getattr(np, name)(*moved)

    return (at(1e-6 * direction) - at(-1e-6 * direction)) / 2e-6


def check_derivatives(name, *operands):
    arrays = [xp.asarray(x) for x in operands]
    for place, x in enumerate(operands):

        def function(moved, place=place):
            return getattr(xp, name)(*arrays[:place], xp.asarray(moved), *arrays[place + 1 :])

        expected = slope(name, operands, place, 1)
        with mx.stream(mx.cpu if x.dtype == np.float64 else mx.default_device()):
            _, (tangent,) = mx.jvp(function, [arrays[place]], [xp.ones_like(arrays[place])])
            gradient = mx.grad(lambda moved, function=function: mx.sum(xp.real(function(moved))))(arrays[place])
        np.testing.assert_allclose(np.asarray(tangent), expected, rtol=1e-4, atol=1e-6)
        if x.dtype.kind == "c":
            expected = expected.real + 1j * slope(name, operands, place, 1j).real
        np.testing.assert_allclose(np.asarray(gradient), expected, rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", [name for name in UNARY if name != "imag"] + ARITHMETIC + REAL_BINARY)
def test_real_derivatives_match_differences(name, dtype):
    a, b = np.array([0.3, 0.8], dtype) + (name == "acosh"), np.array([-0.7, 0.35], dtype)
    check_derivatives(name, *([a] if name in UNARY else [a, b]))


@pytest.mark.parametrize("name", UNARY + ARITHMETIC)
def test_complex_derivatives_match_differences(name):
    z = np.array([0.3 + 0.4j, -1.5 + 0.7j, -0.2 - 2j, 0.5 + (name == "acosh")], np.complex64)
    check_derivatives(name, *([z] if name in UNARY else [z, z[::-1]]))


@pytest.mark.parametrize(
    ("function", "at", "expected"),
    [
        (xp.sin, 0.0, 1.0),
        (lambda x: xp.remainder(x, -2.0), 4.0, 1.0),
        (lambda x: xp.hypot(x, 0.0), 0.0, 0.0),
        (lambda x: xp.hypot(x, 4e30), 3e30, 0.6),
        (lambda x: xp.abs(x * 1j), 0.0, 0.0),
        (lambda x: xp.imag(xp.exp(x * 1j)), 0.0, 1.0),
        (lambda x: xp.clip(x, 0, 1), 0.5, 1.0),
        (lambda x: xp.sum(xp.copysign(x, xp.asarray([1.0, 2.0, -3.0]))), -2.0, -1.0),
        (mx.grad(lambda x: xp.real(xp.exp(x * 2j))), 0.0, -4.0),
    ],
)
def test_gradients_at_special_points(function, at, expected):
    assert mx.grad(function)(mx.array(at)).item() == pytest.approx(expected)


@pytest.mark.parametrize("transform", [mx.compile, mx.vmap])
@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        ("nextafter", "float32"),
        ("hypot", "float32"),
        ("divide", "complex64"),
        ("pow", "int32"),
        ("pow", "complex64"),
        ("floor_divide", "int8"),
    ],
)
def test_functions_can_be_traced(transform, name, dtype):
    a, b = np.array([[3, -4], [5, 6]], dtype), np.array([[1, 2], [4, 3]], dtype)
    result = transform(lambda *operands: getattr(xp, name)(*operands))(xp.asarray(a), xp.asarray(b))
    np.testing.assert_allclose(np.asarray(result), getattr(np, name)(a, b), rtol=1e-6, strict=True)


@pytest.mark.parametrize(("name", "base"), [("log2", 2), ("log10", 10)])
def test_float64_logarithms_have_float64_gradients(name, base):
    with mx.stream(mx.cpu):
        gradient = mx.grad(getattr(xp, name))(xp.asarray(3.0, dtype=xp.float64))
    np.testing.assert_allclose(gradient.item(), 1 / (3 * np.log(base)), rtol=1e-15)
