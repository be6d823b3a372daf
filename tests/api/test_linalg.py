"""The linear algebra extension against NumPy."""

import array_api_compat.numpy as reference
import mlx.core as mx
import numpy as np
import pytest
from support.helpers import DTYPES, assert_close, assert_equal, host, random_bits, small_numbers

import mlxidx as xp
from mlxidx import linalg

FLOATING = ["float32", "float64", "complex64", "complex128"]
SQUARE = [(1, 1), (2, 2), (7, 7), (2, 3, 4, 4), (0, 0), (0, 3, 3), (2, 0, 0)]
OBLONG = [*SQUARE, (6, 3), (2, 3, 6), (3, 0), (0, 3), (0, 2, 3)]


def sample(shape, dtype, seed=0):
    """Normal entries. A heavier antidiagonal keeps matrices well conditioned and makes LU exchange rows."""
    real, imag = np.random.default_rng(seed).standard_normal((2, *shape))
    if len(shape) > 1:
        real += 4 * np.eye(*shape[-2:])[::-1]
    return (real + 1j * imag if np.dtype(dtype).kind == "c" else real).astype(dtype)


def definite(shape, dtype):
    root = sample(shape, dtype)
    return root @ root.conj().mT + np.eye(shape[-1], dtype=dtype)


def assert_near(result, expected):
    """Agreement to the precision of the dtype, relative to the largest entry."""
    result = result if isinstance(result, (np.ndarray, np.generic)) else host(result)
    tolerance = 50 * np.finfo(result.dtype).eps * np.abs(expected).max(initial=1)
    np.testing.assert_allclose(result, expected, rtol=0, atol=tolerance, strict=True)


def assert_like_numpy(name, *arrays, **options):
    results = getattr(linalg, name)(*map(xp.asarray, arrays), **options)
    expected = getattr(reference.linalg, name)(*arrays, **options)
    if isinstance(expected, tuple):
        assert results._fields == expected._fields
    else:
        results, expected = [results], [expected]
    for result, wanted in zip(results, expected, strict=True):
        assert_near(result, wanted)


@pytest.mark.parametrize("dtype", FLOATING)
@pytest.mark.parametrize("name", ["det", "slogdet", "inv", "eigvalsh"])
def test_functions_of_square_matrices(name, dtype):
    for shape in SQUARE:
        assert_like_numpy(name, sample(shape, dtype))


@pytest.mark.parametrize("dtype", FLOATING)
@pytest.mark.parametrize(
    ("name", "options"),
    [("qr", {}), ("qr", {"mode": "complete"}), ("svdvals", {}), ("pinv", {}), ("pinv", {"rtol": 0.4})],
)
def test_functions_of_any_matrices(name, options, dtype):
    for shape in OBLONG:
        assert_like_numpy(name, sample(shape, dtype), **options)


@pytest.mark.parametrize("dtype", FLOATING)
@pytest.mark.parametrize("upper", [False, True])
def test_cholesky_reads_one_triangle(upper, dtype):
    for shape in SQUARE:
        matrix = definite(shape, dtype)
        triangle = xp.asarray(np.triu(matrix) if upper else np.tril(matrix))
        assert_near(linalg.cholesky(triangle, upper=upper), np.linalg.cholesky(matrix, upper=upper))


@pytest.mark.parametrize("dtype", FLOATING)
def test_solve_broadcasts(dtype):
    cases = ((4, 4), (4,)), ((4, 4, 4), (4,)), ((4, 4), (2, 4, 3)), ((2, 1, 4, 4), (3, 4, 4)), ((0, 0), (0, 2))
    for left, right in cases:
        assert_like_numpy("solve", sample(left, dtype), sample(right, "float32", seed=1))


def test_solve_leaves_a_small_residual_when_ill_conditioned():
    hilbert = 1 / (np.arange(1, 12) + np.arange(11)[:, None])
    right = hilbert @ np.ones(11)
    assert np.abs(hilbert @ host(linalg.solve(xp.asarray(hilbert), xp.asarray(right))) - right).max() < 2e-15


@pytest.mark.parametrize("dtype", FLOATING)
@pytest.mark.parametrize("full", [False, True])
def test_svd_rebuilds_the_matrix(full, dtype):
    for shape in OBLONG:
        values = sample(shape, dtype)
        u, s, vh = map(host, linalg.svd(xp.asarray(values), full_matrices=full))
        expected = np.linalg.svd(values, full)
        assert (u.shape, vh.shape) == (expected.U.shape, expected.Vh.shape)
        assert_near(s, expected.S)
        assert_near(u[..., : s.shape[-1]] * s[..., None, :] @ vh[..., : s.shape[-1], :], values)
        assert_near(u.conj().mT @ u, expected.U.conj().mT @ expected.U)
        assert_near(vh @ vh.conj().mT, expected.Vh @ expected.Vh.conj().mT)


def test_reduced_svd_of_a_long_matrix_and_of_a_huge_one():
    values = sample((300_000, 2), "float32")
    assert_near(linalg.svd(xp.asarray(values), full_matrices=False).S, np.linalg.svdvals(values))
    huge = np.array([[1e308], [1e308]])
    assert_near(linalg.svd(xp.asarray(huge), full_matrices=False).S, np.linalg.svdvals(huge))


def test_qr_of_a_huge_column_beside_a_tiny_one():
    values = sample((3, 2), "float64") * [1e302, 1e-300]
    assert_close(linalg.qr(xp.asarray(values)).R, np.linalg.qr(values).R, rtol=1e-13)


@pytest.mark.parametrize("dtype", FLOATING)
def test_eigh_reads_the_lower_triangle(dtype):
    for shape in SQUARE:
        matrix = definite(shape, dtype)
        values, vectors = map(host, linalg.eigh(xp.asarray(np.tril(matrix))))
        assert_near(values, np.linalg.eigvalsh(matrix))
        assert_near(vectors * values[..., None, :] @ vectors.conj().mT, matrix)


@pytest.mark.parametrize("dtype", FLOATING)
def test_eig_gives_complex_unit_vectors(dtype):
    for shape in SQUARE:
        matrix = sample(shape, dtype)
        values, vectors = map(host, linalg.eig(xp.asarray(matrix)))
        assert_near(vectors * values[..., None, :], matrix @ vectors)
        assert_near(np.linalg.norm(vectors, axis=-2), np.ones_like(values.real))
        assert_near(np.sort(host(linalg.eigvals(xp.asarray(matrix)))), np.sort(reference.linalg.eigvals(matrix)))


@pytest.mark.parametrize("dtype", FLOATING)
def test_matrix_rank_counts_above_the_tolerance(dtype):
    matrices = sample((2, 6, 3), dtype) @ sample((3, 5), dtype, seed=1)
    assert_equal(linalg.matrix_rank(xp.asarray(matrices)), [3, 3])
    assert_equal(linalg.matrix_rank(xp.asarray(matrices), rtol=xp.asarray([0.999, 1e-4])), [1, 3])
    assert_equal(linalg.matrix_rank(xp.asarray(matrices[:, :0])), [0, 0])


@pytest.mark.parametrize("dtype", FLOATING)
@pytest.mark.parametrize("order", ["fro", "nuc", 1, -1, 2, -2, np.inf, -np.inf])
def test_matrix_norms(order, dtype):
    for shape in (3, 5), (2, 4, 3), (0, 2, 2), *([(2, 0)] if order in ("fro", "nuc", 1, 2, np.inf) else []):
        for keepdims in False, True:
            assert_like_numpy("matrix_norm", sample(shape, dtype), ord=order, keepdims=keepdims)


@pytest.mark.parametrize("dtype", FLOATING)
@pytest.mark.parametrize("order", [0, 1, 2, 3, 0.3, -1, -2, np.inf, -np.inf])
def test_vector_norms(order, dtype):
    for axis in None, 0, -1, (0, 2):
        for keepdims in False, True:
            assert_like_numpy("vector_norm", sample((2, 3, 4), dtype), ord=order, axis=axis, keepdims=keepdims)


@pytest.mark.parametrize("dtype", DTYPES)
def test_exact_functions_of_every_dtype(dtype):
    rng = np.random.default_rng(0)
    values, vector = small_numbers(rng, (2, 3, 4), dtype), small_numbers(rng, (3,), dtype)
    x, v = xp.asarray(values), xp.asarray(vector)
    for offset in 0, 1, -2, 9:
        assert_equal(linalg.diagonal(x, offset=offset), np.linalg.diagonal(values, offset=offset))
        assert_equal(linalg.trace(x, offset=offset), np.linalg.trace(values, offset=offset))
    assert_equal(linalg.trace(x, dtype=xp.complex64), np.linalg.trace(values, dtype="complex64"))
    assert_equal(linalg.outer(v, x[0, 0]), np.linalg.outer(vector, values[0, 0]))
    for n in range(4):
        assert_equal(linalg.matrix_power(x[..., :3], n), np.linalg.matrix_power(values[..., :3], n))
    if dtype != "bool":
        assert_equal(linalg.cross(x, v[:, None], axis=-2), np.linalg.cross(values, vector[:, None], axis=-2))


def test_matrix_power_wraps_integers_and_inverts_floats():
    values = random_bits(np.random.default_rng(0), (3, 3), "int64")
    assert_equal(linalg.matrix_power(xp.asarray(values), 45), np.linalg.matrix_power(values, 45))
    for dtype in FLOATING:
        matrix = definite((2, 3, 3), dtype)
        assert_near(linalg.matrix_power(xp.asarray(matrix), -5), np.linalg.matrix_power(matrix, -5))


@pytest.mark.parametrize(("dtype", "result"), [("int64", "float32"), ("bool", "float32"), ("float16", "float16")])
@pytest.mark.parametrize("name", ["det", "inv", "pinv", "cholesky", "eigvalsh", "svdvals", "matrix_norm"])
def test_dtypes_that_lapack_lacks(name, dtype, result):
    values = np.array([[2, 0], [0, 5]], dtype)
    expected = getattr(np.linalg, name)(values.astype("float64")).astype(result)
    assert_near(getattr(linalg, name)(xp.asarray(values)), expected)


def test_determinants_at_the_ends_of_the_range():
    assert_close(linalg.det(xp.asarray(np.diag([1e200, -1e200, 1e-200, 1e-200]))), -1.0, rtol=1e-12)
    singular = xp.asarray([[1.0, 2.0], [2.0, 4.0]])
    assert_equal(linalg.det(singular), np.float32(0))
    assert [value.item() for value in linalg.slogdet(singular)] == [0, -np.inf]


def test_diagonal_is_a_read_only_view():
    x = xp.asarray(np.zeros((2, 2)))
    view = linalg.diagonal(x)
    x[1, 1] = 5
    assert_equal(view, [0.0, 5.0])
    with pytest.raises(ValueError, match="read-only"):
        view[0] = 1


NO_ANSWER = [linalg.inv, linalg.cholesky, lambda x: linalg.solve(x, x), lambda x: linalg.matrix_power(x, -1)]


@pytest.mark.parametrize("dtype", FLOATING)
@pytest.mark.parametrize("function", NO_ANSWER)
def test_a_singular_matrix_in_a_stack_raises(function, dtype):
    with pytest.raises(np.linalg.LinAlgError, match=r"ingular|positive definite"):
        function(xp.asarray(np.array([np.eye(3), np.ones((3, 3))], dtype)))


@pytest.mark.parametrize("order", [2, 200])
def test_an_indefinite_matrix_raises(order):
    matrix = definite((order, order), "float32")
    matrix[order // 2, order // 2] = -1
    with pytest.raises(linalg.LinAlgError, match="the matrix is not positive definite"):
        linalg.cholesky(xp.asarray(matrix))


@pytest.mark.parametrize("transform", [mx.compile, mx.vmap])
@pytest.mark.parametrize("function", NO_ANSWER)
def test_a_traced_singular_matrix_gives_nan(function, transform):
    result = transform(function)(mx.stack([mx.eye(3), mx.ones((3, 3))]))
    np.testing.assert_array_equal(np.array(result), [np.eye(3), np.full((3, 3), np.nan)])


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64"])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("name", ["eig", "eigvals", "eigh", "eigvalsh", "svd", "svdvals", "pinv"])
def test_iterations_survive_input_that_is_not_finite(name, bad, dtype):
    matrices = definite((2, 4, 4), dtype)
    matrices[1, 2, 1] = bad
    function, x = getattr(linalg, name), xp.asarray(matrices)
    if name in ("eig", "eigvals") or (np.isnan(bad) and "eig" not in name):
        with pytest.raises(linalg.LinAlgError, match="NaN"):
            function(x)
        if (name, dtype) in (("eig", "float64"), ("eigvals", "float64"), ("eig", "complex64")):
            return  # NumPy computes these, so they cannot be traced.
        function = mx.compile(function)
    results = function(x)
    for result in results if isinstance(results, (tuple, list)) else [results]:
        good, failed = np.array(result)
        assert np.isfinite(good).all()
        assert np.isnan(failed).all()


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("function", [linalg.inv, linalg.det, lambda x: linalg.qr(x).R, lambda x: linalg.solve(x, x)])
def test_eliminations_pass_on_input_that_is_not_finite(function, bad):
    assert not np.isfinite(host(function(xp.asarray(np.full((3, 3), bad))))).all()


def test_complex_input_that_needs_numpy_cannot_be_traced():
    with pytest.raises(TypeError, match="det of complex input"):
        mx.compile(linalg.det)(mx.ones((2, 2), mx.complex64))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: linalg.inv(x), linalg.LinAlgError, "same length"),
        (lambda x: linalg.eigh(x), linalg.LinAlgError, "same length"),
        (lambda x: linalg.matrix_power(x, 2), linalg.LinAlgError, "same length"),
        (lambda x: linalg.svd(x[0]), linalg.LinAlgError, "two axes"),
        (lambda x: linalg.trace(x[0]), ValueError, "two axes"),
        (lambda x: linalg.matrix_power(x[:, :2], 0.5), TypeError, "integer"),
        (lambda x: linalg.solve(x[:, :2], x[0]), ValueError, "2 equations"),
        (lambda x: linalg.solve(x[:, :2], x[0, 0]), ValueError, "one axis"),
        (lambda x: linalg.qr(x, mode="raw"), ValueError, "'raw'"),
        (lambda x: linalg.cross(x, x, axis=-2), ValueError, "length 3"),
        (lambda x: linalg.cross(x > 0, x > 0), TypeError, "bools"),
        (lambda x: linalg.outer(x, x), ValueError, "two vectors"),
        (lambda x: linalg.matrix_norm(x, ord=3), ValueError, "no matrix norm"),
        (lambda x: linalg.vector_norm(x, ord="fro"), ValueError, "'fro'"),
        (lambda x: linalg.svd(mx.zeros((2**24, 1))), MemoryError, "limit"),
    ],
)
def test_invalid_input_is_refused(call, error, message):
    with pytest.raises(error, match=message):
        call(mx.ones((2, 3)))


def test_integers_are_exact_and_so_have_the_rank_that_float64_finds():
    years = np.array([[2000, 1], [2001, 1], [2002, 1]])
    assert_equal(linalg.matrix_rank(xp.asarray(years)), np.int64(2))
    assert_close(linalg.pinv(xp.asarray(years[:2])), np.linalg.inv(years[:2]).astype("f"), rtol=1e-6)
    assert_equal(linalg.matrix_rank(xp.arange(12).reshape(3, 4)), np.int64(2))
