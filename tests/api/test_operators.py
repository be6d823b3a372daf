"""Python's operators: plain, reflected and in place, with every kind of operand."""

import operator
from concurrent.futures import ThreadPoolExecutor

import mlx.core as mx
import numpy as np
import pytest
from support.helpers import assert_close, assert_equal

import mlxidx as xp

ARITHMETIC = [
    "add",
    "sub",
    "mul",
    "truediv",
    "floordiv",
    "mod",
    "pow",
    "and",
    "or",
    "xor",
    "lshift",
    "rshift",
    "matmul",
]
COMPARISONS = ["eq", "ne", "lt", "le", "gt", "ge"]
CASES = [
    (name, dtype)
    for name in ARITHMETIC + COMPARISONS
    for dtype in ["int64", "float32", "float64", "complex64", "complex128"]
    if (dtype == "int64" or name not in ("and", "or", "xor", "lshift", "rshift"))
    and ("complex" not in dtype or name not in ("floordiv", "mod"))
    and (name, dtype) != ("truediv", "int64")
]


def operands(dtype):
    return np.array([[5, 2], [7, 3]], dtype), np.array([[1, 2], [4, 3]], dtype)


@pytest.mark.parametrize(("name", "dtype"), CASES)
def test_binary_operators_take_any_operand_on_either_side(name, dtype):
    apply, (a, b) = getattr(operator, f"__{name}__"), operands(dtype)
    others = [(xp.asarray(b), b), (b, b)]
    if dtype != "complex128":
        others.append((mx.array(b, dtype=getattr(mx, dtype)), b))
    if dtype in ("int64", "float32", "complex64"):
        others.append((b.tolist(), b))
    if name != "matmul":
        others += [(3, 3), (np.int16(3), 3)]
    for other, value in others:
        assert_close(apply(xp.asarray(a), other), apply(a, value))
        assert_close(apply(other, xp.asarray(a)), apply(value, a))


@pytest.mark.parametrize(("name", "dtype"), [case for case in CASES if case[0] in ARITHMETIC])
def test_in_place_operators_reach_the_base_and_other_views(name, dtype):
    apply, (a, b) = getattr(operator, f"__i{name}__"), operands(dtype)
    expected = np.stack([a, a])
    base = xp.asarray(expected)
    target, column = base[1], base[:, 0]
    assert apply(target, xp.asarray(b)) is target
    apply(expected[1], b)
    assert_close(base, expected)
    assert_close(target, expected[1])
    assert_close(column, expected[:, 0])


@pytest.mark.parametrize("dtype", ["int8", "float32", "float64", "complex64", "complex128"])
@pytest.mark.parametrize("apply", [operator.neg, operator.pos, abs])
def test_unary_operators(apply, dtype):
    x = np.array([-2, 0, 3], dtype)
    assert_equal(apply(xp.asarray(x)), apply(x))


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int64"])
def test_invert(dtype):
    x = np.array([0, 1], dtype)
    assert_equal(~xp.asarray(x), ~x)


@pytest.mark.parametrize("dtype", ["int32", "float32"])
def test_divmod(dtype):
    x = np.array([-7, 2, 9], dtype)
    results = *divmod(xp.asarray(x), 4), *divmod(-20, xp.asarray(x))
    for result, expected in zip(results, (*divmod(x, 4), *divmod(-20, x)), strict=True):
        assert_equal(result, expected)


@pytest.mark.parametrize(("narrow", "wide"), [("int8", "int64"), ("float32", "float64"), ("complex64", "complex128")])
def test_in_place_operators_keep_the_dtype(narrow, wide):
    x = xp.asarray(np.ones(2, narrow))
    x += xp.asarray(np.ones(2, wide))
    assert_equal(x, np.full(2, 2, narrow))


@pytest.mark.parametrize(
    ("dtype", "apply", "other", "error"),
    [
        ("float32", operator.iadd, np.ones((3, 2), np.float32), ValueError),
        ("complex128", operator.iadd, np.ones((1, 2)), ValueError),
        ("float32", operator.imatmul, np.ones((2, 3), np.float32), ValueError),
        ("int32", operator.iadd, 0.5, TypeError),
        ("int32", operator.itruediv, 2, TypeError),
        ("bool", operator.iadd, 1, TypeError),
        ("float64", operator.imul, 1j, TypeError),
        ("uint8", operator.iadd, 256, OverflowError),
    ],
)
def test_in_place_operators_refuse_a_change_of_shape_or_kind(dtype, apply, other, error):
    x = xp.asarray(np.ones(2, dtype))
    with pytest.raises(error):
        apply(x, other)
    assert_equal(x, np.ones(2, dtype))


def test_an_update_leaves_earlier_results_alone():
    x = xp.asarray([1, 2])
    before, exported = +x, np.asarray(x)
    x += x
    assert (before.tolist(), exported.tolist(), x.tolist()) == ([1, 2], [1, 2], [2, 4])


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_foreign_types_get_their_turn(dtype):
    class Foreign:
        def __radd__(self, other):
            return "added"

        def __gt__(self, other):
            return "compared"

    x = xp.asarray(np.ones(2, dtype))
    assert (x + Foreign(), x < Foreign(), operator.iadd(x, Foreign())) == ("added", "compared", "added")
    assert operator.eq(x, None) is False
    assert operator.ne(x, "auto") is True
    with pytest.raises(TypeError, match="unsupported operand"):
        x - None
    with pytest.raises(TypeError, match="unhashable"):
        hash(x)


def test_a_result_beyond_memory_is_refused():
    column = xp.ones((2**24, 1))
    with pytest.raises(MemoryError):
        column + column.T


def test_a_result_of_another_thread_can_be_read():
    with ThreadPoolExecutor(1) as pool:
        result = pool.submit(lambda: -(xp.asarray([1, 2]) + 1)).result()
    assert_equal(result, [-2, -3])


def test_both_classes_share_every_operator_and_replace_every_method_of_mlx():
    operators = {f"__{side}{name}__" for name in ARITHMETIC for side in ("", "r", "i")}
    methods = {name for name in dir(mx.array) if not name.startswith("_")}
    for name in operators | methods - {"dtype", "itemsize", "nbytes", "ndim", "shape", "size"}:
        assert getattr(xp.Array, name) is getattr(xp.Complex128Array, name), name
