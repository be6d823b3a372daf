"""Promotion makes no float64 unasked and changes no integer silently. With float64 as the default it is NumPy's."""

import itertools
import operator

import mlx.core as mx
import mlx.nn as nn
import numpy as np
import pytest
from support.helpers import DTYPES, INTEGERS, assert_equal

import mlxidx as xp

NARROW = ["float16", "bfloat16", "float32"]
SIGNED = INTEGERS[:4]
COMBINATIONS = [
    *(xp.add, xp.multiply, xp.maximum, xp.matmul),
    lambda a, b: xp.concat([a, b]),
    lambda a, b: xp.where(a > 0, a, b),
    lambda a, b: xp.asarray([a, b]),
]
RELATIONS = [operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge]


def edges(name):
    """Ascending values around the ends of each integer dtype, and where floats begin to skip integers."""
    near = {sign * 2**power + step for sign in (1, -1) for power in (0, 8, 11, 24, 31, 63, 64) for step in (-1, 0, 1)}
    if name in INTEGERS:
        return xp.asarray(sorted(n for n in near if np.iinfo(name).min <= n <= np.iinfo(name).max), dtype=name)
    return xp.asarray([*sorted([*map(float, near), -np.inf, -0.5, 0.5, 1.5, np.inf]), np.nan], dtype=name)


@pytest.mark.parametrize("inexact", [*NARROW, "float64", "complex64", "complex128"])
def test_integers_take_the_dtype_of_a_float_array(inexact):
    x = xp.asarray([1, 2], dtype=inexact)
    for whole, combine in itertools.product(INTEGERS, COMBINATIONS[: -1 if inexact == "complex128" else None]):
        n = xp.asarray([3, 4], dtype=whole)
        for result, expected in (combine(x, n), combine(x, n.astype(x.dtype))), (combine(n, x),) * 2:
            assert result.dtype == x.dtype == xp.result_type(n, x)
            assert result.tolist() == expected.tolist()


def test_a_half_precision_model_stays_in_half_precision():
    hidden, mask = mx.ones((2, 3), mx.bfloat16), xp.asarray([[True, True, False]] * 2)
    assert ((hidden * mask).sum(1) / mask.sum(1)).dtype == mx.bfloat16
    assert nn.losses.hinge_loss(xp.asarray([0.5, 2.0]), xp.asarray([1, -1])).dtype == mx.float32


@pytest.mark.parametrize("signed", SIGNED)
@pytest.mark.parametrize("combine", [*COMBINATIONS, xp.divide, xp.bitwise_and, operator.iadd, xp.result_type])
def test_uint64_with_a_signed_array_is_refused(combine, signed):
    for first, second in itertools.permutations([signed, "uint64"]):
        with pytest.raises(TypeError, match="astype"):
            combine(xp.ones(2, dtype=first), xp.ones(2, dtype=second))


@pytest.mark.parametrize(
    ("first", "second"),
    [
        *itertools.product(["int8", "int64"], ["uint64"]),
        *itertools.product(["int16", "int32", "int64", "uint64"], NARROW),
    ],
)
def test_comparisons_and_searches_are_exact(first, second):
    for a, b in itertools.permutations([edges(first), edges(second)]):
        left, right = a.tolist(), b.tolist()
        for relation in RELATIONS:
            assert relation(a[:, None], b).tolist() == [[relation(p, q) for q in right] for p in left]
        assert xp.isin(a, b).tolist() == [p in right for p in left]
        for side, before in ("left", operator.lt), ("right", operator.le):
            expected = [sum(before(p, q) or q != q for p in left) for q in right]
            assert xp.searchsorted(a, b, side=side).tolist() == expected


@pytest.mark.parametrize(
    ("dtype", "number", "promoted"),
    [
        ("uint8", np.int64(3), "int64"),
        ("uint8", np.int8(3), "int16"),
        ("int32", np.uint8(3), "int32"),
        ("bool", np.int16(3), "int16"),
        ("uint64", np.int64(3), "uint64"),
        ("int8", np.uint64(3), "int64"),
        ("float16", np.int64(3), "float16"),
        ("float16", np.float32(3), "float16"),
        ("float32", np.float64(3), "float32"),
        ("int64", np.float64(3), "float32"),
        ("float32", np.complex128(3), "complex64"),
    ],
)
def test_a_numpy_scalar_keeps_its_width_only_among_integers(dtype, number, promoted):
    x = xp.asarray([100], dtype=dtype)
    for result in x * number, number * x, xp.multiply(number, x):
        assert_equal(result, np.asarray(x).astype(promoted) * np.array(3, promoted))
    assert xp.result_type(x, number) == xp.where(x > 0, x, number).dtype == getattr(xp, promoted)


def test_a_numpy_integer_that_64_bits_cannot_hold_is_refused():
    for dtype, number in ("uint64", np.int64(-1)), ("int64", np.uint64(2**63)):
        with pytest.raises(OverflowError, match=str(number)):
            xp.ones(1, dtype=dtype) + number


@pytest.mark.parametrize(
    "write",
    [
        lambda x, v: operator.setitem(x, 0, v),
        lambda x, v: operator.setitem(x, ..., v),
        lambda x, v: operator.setitem(x, [0, 1], [1, v]),
        lambda x, v: operator.setitem(x, x == 0, v),
        lambda x, v: operator.iadd(x, v if v.dtype.kind in "iu" else int(v)),
        lambda x, v: x.at[0].set(v),
        lambda x, v: xp.put(x, [0], v),
        lambda x, v: xp.fill_diagonal(x, v),
        lambda x, v: xp.full_like(x, v),
    ],
)
def test_a_numpy_scalar_is_range_checked_when_it_is_written(write):
    for dtype, value in (
        ("int8", np.int64(300)),
        ("uint8", np.int8(-1)),
        ("int64", np.uint64(2**63)),
        ("int8", np.float32(1e3)),
    ):
        x = xp.zeros((2, 2), dtype=dtype)
        with pytest.raises(OverflowError):
            write(x, value)
        assert not x.any()


@pytest.mark.parametrize(
    ("items", "dtype"),
    [
        ([np.int64(1), 0.5], "float32"),
        ([np.float32(1), 0.5], "float32"),
        ([np.float32(1), 1j], "complex64"),
        ([np.uint64(2**63 + 1), 1], "uint64"),
        ([np.ones(1, "int32"), np.ones(1, "float16")], "float16"),
        ([np.ones(1), [0.1]], "float64"),
        ([np.float64(0.1), 1], "float64"),
    ],
)
def test_a_mixed_list_is_float64_only_if_it_holds_one(items, dtype):
    assert_equal(xp.asarray(items), np.array(items, dtype))


def test_with_float64_as_the_default_the_rules_are_numpys(float64_default):
    for a, b in itertools.product(DTYPES, repeat=2):
        values = np.array([3, 0]).astype(a)
        for other in np.array([1, 2]).astype(b), np.dtype(b).type(2):
            assert_equal(xp.asarray(values) * other, values * other)
            assert xp.result_type(values, other) == getattr(xp, np.result_type(values, other).name)
    assert xp.searchsorted(xp.asarray([2**62, 2**62 + 1], dtype=xp.uint64), xp.asarray([2**62 + 1])).tolist() == [1]


@pytest.mark.parametrize("dtype", ["uint8", "int8", "int64", "uint64"])
@pytest.mark.parametrize("side", ["left", "right"])
def test_a_search_takes_an_integer_beyond_the_dtype(dtype, side):
    limits = np.iinfo(dtype)
    ends = xp.asarray([limits.min, limits.max], dtype=dtype)
    for value in -(2**63), -300, np.int64(-1), 300, 2**63, np.uint64(2**64 - 1):
        passed = [end < int(value) or (side == "right" and end == int(value)) for end in ends.tolist()]
        assert xp.searchsorted(ends, value, side=side).item() == sum(passed)
