"""Matrix products where the hardware rounds each factor to 11 bits. That rounding is imitated here."""

import mlx.core as mx
import numpy as np
import pytest
from support.helpers import host

import mlxidx as xp
from mlxidx._mlx import gaps
from mlxidx._ops.linalg import tf32

SHAPES = [((90, 80), (80, 70)), ((3, 1, 40, 50), (2, 50, 60)), ((4, 50, 60), (60, 70)), ((9, 5000), (5000, 8))]
# Real units also truncate as they add. Unsplit factors are wrong by more than 1e-4.
SPLIT_ERROR = 2e-6


@pytest.fixture
def coarse_units(monkeypatch):
    def truncated(x):
        return (mx.contiguous(x).view(mx.uint32) & mx.array(0xFFFFE000, mx.uint32)).view(x.dtype)

    monkeypatch.setattr(mx, "matmul", lambda a, b: truncated(a) @ truncated(b))
    monkeypatch.setattr(gaps, "matmul_uses_tf32", lambda dtype: True)
    monkeypatch.setattr(tf32, "_started_in_full", lambda a, b: None)  # As under compile.


def sample(shape, dtype, seed):
    real, imag = np.random.default_rng(seed).standard_normal((2, *shape))
    return (real + 1j * imag if dtype == "complex64" else real).astype(dtype)


def error(result, expected):
    assert result.shape == expected.shape
    return np.abs(np.array(result) - expected).max() / np.abs(expected).max()


@pytest.mark.parametrize("dtype", ["float32", "complex64"])
@pytest.mark.parametrize("shapes", [*SHAPES, ((700, 601), (601, 1))])
def test_products_have_single_precision(coarse_units, shapes, dtype):
    a, b = (sample(shape, dtype, seed) for seed, shape in enumerate(shapes))
    exact = a.astype("complex128") @ b
    assert error(mx.matmul(mx.array(a), mx.array(b)), exact) > 1e-4
    assert error(xp.matmul(mx.array(a), mx.array(b)), exact) < SPLIT_ERROR


@pytest.mark.parametrize("dtype", ["float32", "complex64"])
@pytest.mark.parametrize("shapes", SHAPES)
def test_derivatives_have_single_precision(coarse_units, shapes, dtype):
    a, b = (sample(shape, dtype, seed) for seed, shape in enumerate(shapes))
    factors, weights = [mx.array(a), mx.array(b)], sample((a @ b).shape, dtype, 2)
    _, gradients = mx.vjp(xp.matmul, factors, [mx.array(weights)])
    weights = weights.astype("complex128")
    for gradient, each, factor in zip(gradients, (weights @ b.conj().mT, a.conj().mT @ weights), (a, b), strict=True):
        each = each.sum(tuple(range(each.ndim - factor.ndim)))
        assert error(gradient, each.sum(tuple(np.flatnonzero(np.equal(factor.shape, 1))), keepdims=True)) < SPLIT_ERROR
    _, (tangent,) = mx.jvp(xp.matmul, factors, factors)
    assert error(tangent, 2 * a.astype("complex128") @ b) < SPLIT_ERROR


def test_products_can_be_vmapped_and_compiled(coarse_units):
    a, b = sample((90, 2, 3000), "float32", 0), sample((3000, 100), "float32", 1)
    result = mx.compile(mx.vmap(xp.matmul, in_axes=(1, None)))(mx.array(a), mx.array(b))
    assert error(result, a.swapaxes(0, 1).astype("float64") @ b) < SPLIT_ERROR


@pytest.mark.parametrize("dtype", ["float32", "complex64"])
def test_long_sums_of_positive_products_do_not_drift(monkeypatch, dtype):
    """On a GPU this is the real hardware, whose truncation would make every sum too small."""
    monkeypatch.setattr(gaps, "matmul_uses_tf32", lambda dtype: True)
    a = np.abs(sample((600, 2048), "float32", 0)).astype(dtype)
    exact, factor = a.astype("complex128") @ a.T, mx.array(a)
    (under_grad,), _ = mx.vjp(lambda x: xp.matmul(x, x.T), [factor], [mx.ones((600, 600), factor.dtype)])
    for result in xp.matmul(factor, factor.T), under_grad:
        assert abs(np.mean(np.array(result) / exact) - 1) < 1e-7
        assert error(result, exact) < 5e-6


def test_infinities_nan_and_the_largest_numbers_pass_through(coarse_units):
    a, b = sample((90, 80), "float32", 0), sample((80, 70), "float32", 1) / 100
    a[0, 0], a[1, 1], a[2, 2], a[3, 3], b[0, 5] = np.inf, -np.inf, np.nan, np.finfo("float32").max, 0
    with np.errstate(invalid="ignore"):
        expected = a.astype("float64") @ b
    result = host(xp.matmul(mx.array(a), mx.array(b)))
    np.testing.assert_array_equal(result[:3], expected[:3])
    np.testing.assert_allclose(result[3], expected[3], rtol=2**-10)
    assert error(result[4:], expected[4:]) < SPLIT_ERROR


def test_the_split_is_skipped_where_nothing_rounds(monkeypatch):
    def split(backend, has_units=True, setting=1):
        monkeypatch.setattr(gaps, "backend", lambda: backend)
        monkeypatch.setattr(gaps, "_has_matrix_units", lambda: has_units)
        with mx.config.scoped_update(MLX_ENABLE_TF32=setting):
            return [dtype for dtype in (mx.float16, mx.float32, mx.complex64) if gaps.matmul_uses_tf32(dtype)]

    assert split("cuda") == [mx.float32, mx.complex64]
    assert split("metal") == [mx.float32]
    assert split("cpu") == split("metal", has_units=False) == split("cuda", setting=0) == []
