"""Matrix products and contractions against NumPy."""

import mlx.core as mx
import numpy as np
import pytest
from support.helpers import DTYPES, INTEGERS, assert_close, assert_equal, random_bits, small_numbers

import mlxidx as xp

SHAPES = [
    ((3,), (3,)), ((3,), (2, 3, 4)), ((2, 4, 3), (3,)), ((4, 3), (3, 5)), ((2, 1, 4, 3), (5, 3, 2)),
    ((2, 0), (0, 3)), ((0, 2), (2, 3)), ((0,), (0,)), ((0, 2, 2), (2, 2)),
]  # fmt: skip


@pytest.mark.parametrize("dtype", DTYPES)
def test_matmul_agrees_with_numpy(float64_default, rng, dtype):
    for first, second in SHAPES:
        for other in dtype, "int16":
            a, b = small_numbers(rng, first, dtype), small_numbers(rng, second, other)
            assert_equal(xp.matmul(xp.asarray(a), xp.asarray(b)), a @ b)


@pytest.mark.parametrize("dtype", INTEGERS)
@pytest.mark.parametrize("shapes", [((5, 7), (7, 3)), ((2, 70, 90), (90, 80)), ((600, 600), (600,))])
def test_integer_matmul_is_exact_and_wraps(rng, shapes, dtype):
    a, b = (random_bits(rng, shape, dtype) for shape in shapes)
    assert_equal(xp.matmul(xp.asarray(a), xp.asarray(b)), a @ b)


def test_integer_matmul_is_exact_beyond_the_digits_of_float64():
    a = np.full((2, 2**21 + 2**10 + 1), 2**16 - 1, "uint16")
    assert_equal(xp.matmul(xp.asarray(a), xp.asarray(a.T)), a @ a.T)


def test_integer_matmul_does_not_form_every_product():
    a = xp.asarray(np.ones((400, 400), "int64"))
    mx.reset_peak_memory()
    before = mx.get_active_memory()
    assert_equal(xp.matmul(a, a), np.full((400, 400), 400))
    assert mx.get_peak_memory() - before < 50 * a.nbytes


@pytest.mark.parametrize("dtype", DTYPES)
def test_tensordot_agrees_with_numpy(rng, dtype):
    a, b = small_numbers(rng, (2, 3, 4), dtype), small_numbers(rng, (3, 4, 2), dtype)
    for axes in 0, 2, ([0], [-1]), ([2, 0, 1], [1, 2, 0]), (1, 0), ([], []):
        assert_equal(xp.tensordot(xp.asarray(a), xp.asarray(b), axes=axes), np.tensordot(a, b, axes))
    assert_equal(xp.tensordot(xp.asarray(a[:, :0]), xp.asarray(b[:0])), np.tensordot(a[:, :0], b[:0]))


@pytest.mark.parametrize("dtype", DTYPES)
def test_vecdot_agrees_with_numpy(rng, dtype):
    for first, second, axis in ((3,), (3,), -1), ((2, 1, 40), (3, 40), -1), ((2, 3, 4), (3, 1), -2), ((2, 0), (0,), -1):
        a, b = small_numbers(rng, first, dtype), small_numbers(rng, second, dtype)
        assert_equal(xp.vecdot(xp.asarray(a), xp.asarray(b), axis=axis), np.vecdot(a, b, axis=axis))


@pytest.mark.parametrize("dtype", DTYPES)
def test_matrix_transpose_is_a_view(rng, dtype):
    values = small_numbers(rng, (2, 3, 4), dtype)
    x = xp.asarray(values)
    view = xp.matrix_transpose(x)
    view[:, 0] = values.mT[:, 0] = 1
    assert_equal(view, values.mT)
    assert_equal(x, values)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: xp.matmul(x, x), "3 columns meet 2 rows"),
        (lambda x: xp.matmul(x, x[0, 0]), "at least one axis"),
        (lambda x: xp.matmul(mx.ones((2, 3, 3)), mx.ones((4, 3, 3))), "broadcast"),
        (lambda x: xp.matrix_transpose(x[0]), "two axes"),
        (lambda x: xp.tensordot(x, x, axes=3), "range is 0 to 2"),
        (lambda x: xp.tensordot(x, x, axes=1), "lengths"),
        (lambda x: xp.tensordot(x, x, axes=([0, 0], [0, 0])), "repeated"),
        (lambda x: xp.vecdot(x, x[:, :1]), "3 and 1"),
        (lambda x: xp.vecdot(x, x[0], axis=-2), "out of bounds"),
    ],
)
def test_invalid_input_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call(mx.ones((2, 3)))


@pytest.mark.parametrize("dtype", ["float32", "complex64"])
@pytest.mark.parametrize("shapes", [((2**20 + 1,), (2**20 + 1,)), ((2, 1, 2**19 + 3), (2**19 + 3, 2))])
def test_a_long_product_on_the_cpu_keeps_its_digits(rng, shapes, dtype):
    a, b = (rng.random(shape).astype(dtype) for shape in shapes)
    with mx.stream(mx.cpu):
        result = xp.asarray(a) @ xp.asarray(b)
    assert_close(result, (a.astype(np.result_type(a, np.float64)) @ b).astype(dtype), rtol=1e-5)
