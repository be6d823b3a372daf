"""The standard's elementwise functions, and the operators."""

from support.table import Row

_OF_ANY = """abs ceil conj floor imag negative positive real reciprocal round sign square trunc isfinite isinf isnan
    asinh atan cos cosh exp expm1 sin sinh tanh"""
_OF_TWO = """add subtract multiply divide floor_divide remainder maximum minimum equal not_equal greater greater_equal
    less less_equal atan2 hypot logaddexp"""
_OF_INTEGERS = """bitwise_and bitwise_or bitwise_xor bitwise_left_shift bitwise_right_shift floor_divide remainder pow
    divide"""

_REPLAYED = [
    *(f"{name}(x)" for name in _OF_ANY.split()),
    *(f"{name}(p)" for name in ("log", "log2", "log10", "sqrt")),
    *(f"{name}(u)" for name in ("acos", "asin", "atanh", "log1p", "tan")),
    *(f"{name}(x, y)" for name in _OF_TWO.split()),
    *(f"{name}(k, l)" for name in _OF_INTEGERS.split()),
    *(f"logical_{name}(b, c)" for name in ("and", "or", "xor")),
    "acosh(p + 1)",
    "bitwise_invert(k)",
    "logical_not(b)",
    "b & c, b | c, b ^ c, True & c",
    "pow(p, y)",
    "x**0, x**1, x**2, x**3",
    "x**k",
    "3 & k, 1 << k, 0.5 != x, k != x",
    "clip(x, -1, 1)",
    "clip(x, min=y)",
    "clip(k, 1, l + 1)",
    "where(b, x, y)",
    "where(b, s, 0)",
    "(2 * x - s) / 3, x < k",
    "x += y; x *= 2; x",
]

ROWS = [*(Row(code, replays=True) for code in _REPLAYED), "signbit(x)", "copysign(x, y)", "nextafter(x, y)"]
