"""Reductions, sorting, linear algebra and FFTs under MLX's transforms and on strided input."""

import mlx.core as mx
import numpy as np
import pytest
from array_api_compat import numpy as reference

import mlxidx as xp

SHAPE = (35, 3)


def gram(n, x):
    return n.matmul(n.matrix_transpose(x), x)


# Each is a function of a namespace and an array of `SHAPE`.
DIFFERENTIABLE = {
    "sum": lambda n, x: n.sum(x, axis=0),
    "prod": lambda n, x: n.prod(x, axis=1),
    "mean": lambda n, x: n.mean(x),
    "complex mean": lambda n, x: n.mean(n.fft.fft(x), axis=0).imag,
    "var": lambda n, x: n.var(x, axis=0, correction=1),
    "std": lambda n, x: n.std(x),
    "max": lambda n, x: n.max(x, axis=0),
    "min": lambda n, x: n.min(x, axis=1),
    "cumulative_sum": lambda n, x: n.cumulative_sum(x, axis=0, include_initial=True),
    "cumulative_prod": lambda n, x: n.cumulative_prod(x, axis=1),
    "diff": lambda n, x: n.diff(x, n=2, prepend=x),
    "where": lambda n, x: n.where(x > 0, x, 2.0),
    "sort": lambda n, x: n.sort(x, axis=0),
    "descending sort": lambda n, x: n.sort(x, descending=True),
    "complex sort": lambda n, x: n.sort(n.fft.fft(x)[:, 1]).imag,
    "matmul": gram,
    "broadcast matmul": lambda n, x: n.matmul(x.reshape(5, 7, 3), x[:3]),
    "tensordot": lambda n, x: n.tensordot(x, x[:2], axes=([1], [1])),
    "vecdot": lambda n, x: n.vecdot(x, x[0]),
    "cross": lambda n, x: n.linalg.cross(x, x[0]),
    "outer": lambda n, x: n.linalg.outer(x[0], x[1]),
    "trace": lambda n, x: n.linalg.trace(x, offset=-1),
    "diagonal": lambda n, x: n.linalg.diagonal(x),
    "vector_norm": lambda n, x: n.linalg.vector_norm(x, ord=3, axis=0),
    "nuclear norm": lambda n, x: n.linalg.matrix_norm(x, ord="nuc"),
    "matrix_power": lambda n, x: n.linalg.matrix_power(x[:3], -2),
    "inv": lambda n, x: n.linalg.inv(x[:3]),
    "solve": lambda n, x: n.linalg.solve(x[:3], x[3:9].reshape(2, 3, 3)),
    "det": lambda n, x: n.linalg.det(x[:6].reshape(2, 3, 3)),
    "slogdet": lambda n, x: n.linalg.slogdet(x[:3]).logabsdet,
    "cholesky": lambda n, x: n.linalg.cholesky(gram(n, x) + x[:3]),
    "eigvalsh": lambda n, x: n.linalg.eigvalsh(x[:3]),
    "complex eigvalsh": lambda n, x: n.linalg.eigvalsh(n.fft.fft(x[:3])),
    "svdvals": lambda n, x: n.linalg.svdvals(x),
    "complex svdvals": lambda n, x: n.linalg.svdvals(n.fft.fft(x)),
    "fftn": lambda n, x: n.fft.fftn(x, s=(4, 5), axes=(0, 1), norm="ortho").imag,
    "odd irfft": lambda n, x: n.fft.irfft(n.fft.rfft(x, axis=0), n=9, axis=0),
    "even hfft": lambda n, x: n.fft.hfft(n.fft.ihfft(x, n=8), n=6),
    "fftshift": lambda n, x: n.fft.fftshift(x),
}
OTHERS = {
    "argmax": lambda n, x: n.argmax(x, axis=0),
    "argsort": lambda n, x: n.argsort(x, descending=True),
    "count_nonzero": lambda n, x: n.count_nonzero(x > 0),
    "searchsorted": lambda n, x: n.searchsorted(n.asarray([-1.0, 0.0, 1.0]), x),
    "qr": lambda n, x: n.linalg.qr(x).R,
    "pinv": lambda n, x: n.linalg.pinv(x),
    "matrix_rank": lambda n, x: n.linalg.matrix_rank(x),
    "eigh": lambda n, x: n.linalg.eigh(x[:3]).eigenvalues,
    "eigvals": lambda n, x: n.sort(n.linalg.eigvals(x[:3])),
}


def normal(shape, seed):
    return np.random.default_rng(seed).standard_normal(shape).astype("float32")


def slope(function, x, direction):
    """NumPy's central difference in float64."""
    step = 1e-6 * direction.astype("float64")
    return (function(reference, x + step) - function(reference, x - step)) / 2e-6


def assert_near(result, expected):
    np.testing.assert_allclose(np.array(result), expected, rtol=0, atol=2e-5 * np.abs(expected).max(initial=1))


@pytest.mark.parametrize("name", DIFFERENTIABLE)
def test_gradient_matches_a_finite_difference(name):
    function, x, direction = DIFFERENTIABLE[name], normal(SHAPE, 0), normal(SHAPE, 1)
    expected = slope(function, x, direction)
    weights = normal(expected.shape, 2)
    _, (gradient,) = mx.vjp(lambda a: function(xp, a), [mx.array(x)], [mx.array(weights)])
    assert_near(np.sum(np.array(gradient) * direction), np.sum(expected * weights))


@pytest.mark.parametrize("name", DIFFERENTIABLE)
def test_tangent_matches_a_finite_difference(name):
    function, x, direction = DIFFERENTIABLE[name], normal(SHAPE, 0), normal(SHAPE, 1)
    _, (tangent,) = mx.jvp(lambda a: function(xp, a), [mx.array(x)], [mx.array(direction)])
    assert_near(tangent, slope(function, x, direction))


@pytest.mark.parametrize("name", [*DIFFERENTIABLE, *OTHERS])
def test_vmap_matches_a_loop(name):
    function, batch = (DIFFERENTIABLE | OTHERS)[name], normal((2, *SHAPE), 0)
    result = mx.vmap(lambda a: function(xp, a), in_axes=1)(mx.array(batch).swapaxes(0, 1))
    assert_near(result, np.stack([function(reference, x) for x in batch]))


def test_second_derivative_of_a_determinant():
    def determinant(t):
        return xp.linalg.det(mx.eye(3) * t)

    assert_near(mx.grad(mx.grad(determinant))(mx.array(2.0)), 12)


LAYOUTS = {
    "reversed": lambda n, x: x[::-1, ::-1][: SHAPE[0], :3],
    "reversed rows": lambda n, x: n.asarray(np.array(x[: SHAPE[0], :3]))[::-1],
    "reversed columns": lambda n, x: n.asarray(np.array(x[: SHAPE[0], :3]))[:, ::-1],
    "strided": lambda n, x: x[::2, 1:7:2],
    "transposed": lambda n, x: x[:3, : SHAPE[0]].T,
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("name", [*DIFFERENTIABLE, *OTHERS])
def test_layout_does_not_matter(name, layout):
    function, cut, x = (DIFFERENTIABLE | OTHERS)[name], LAYOUTS[layout], normal((2 * SHAPE[0], 40), 0)
    assert_near(function(xp, cut(xp, xp.asarray(x))), function(reference, cut(reference, x)))
