"""Derivatives where finite differences cannot tell: at kinks, at repeated values, and of second order."""

import mlx.core as mx
import numpy as np
import pytest
from support.helpers import assert_close, assert_equal, host

import mlxidx as xp
from mlxidx._mlx.compiling import FUSE_FROM

NORMS = {
    **{f"order {p}": lambda x, p=p: xp.linalg.vector_norm(x, ord=p) for p in (2, 1, 3, 0.5, -1, np.inf)},
    "frobenius": xp.linalg.matrix_norm,
    "std": xp.std,
    "std of rows": lambda x: xp.sum(xp.std(x, axis=1, correction=1)),
}


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "complex64"])
@pytest.mark.parametrize("name", NORMS)
def test_a_norm_is_flat_at_the_origin(name, dtype):
    zeros = xp.zeros((2, 2), dtype=getattr(xp, dtype))
    assert_equal(xp.grad(NORMS[name])(zeros), np.zeros((2, 2), dtype))
    assert xp.jvp(NORMS[name], [zeros], [xp.ones_like(zeros)])[1][0] == 0


def test_a_zero_leaves_the_rest_of_a_norms_gradient():
    x = xp.asarray([[0.0, 0.0], [3.0, 4.0]])
    gradient = xp.grad(lambda x: xp.sum(xp.linalg.vector_norm(x, axis=1)))(x)
    assert_close(gradient, np.float32([[0, 0], [0.6, 0.8]]))
    assert_close(xp.grad(lambda x: xp.linalg.vector_norm(x, ord=0.5))(xp.asarray([0.0, 4.0])), np.float32([0, 1]))


def test_powers_of_zero_have_pytorchs_gradients():
    base, exponent = xp.asarray([0.0, 0.0, 0.0, 2.0]), xp.asarray([0.0, 1.0, 2.0, 0.0])
    of_base, of_exponent = xp.grad(lambda a, b: xp.sum(a**b), argnums=(0, 1))(base, exponent)
    assert_equal(of_base, np.float32([0, 1, 0, 0]))
    assert_close(of_exponent, np.float32([0, 0, 0, np.log(2)]))
    assert_equal(xp.grad(lambda a: xp.sum(a**0))(base), np.zeros(4, "float32"))
    assert_equal(xp.grad(lambda b: xp.sum(0.0**b))(exponent), np.zeros(4, "float32"))


@pytest.mark.parametrize("length", [1, 2, 5, 8, 13])
@pytest.mark.parametrize("zeros", [0, 1, 2])
def test_running_products_at_zeros(rng, length, zeros):
    x = (rng.uniform(0.5, 1.5, length) * np.exp(1j * rng.uniform(0, 6, length))).astype("complex64")
    x[rng.permutation(length)[:zeros]] = 0
    without = np.cumprod(np.where(np.eye(length, dtype=bool), 1, x), axis=1)
    jacobian = np.triu(without).T.astype("complex64")
    ones = xp.ones(length, dtype=xp.complex64)
    assert_close(xp.jvp(xp.cumulative_prod, [x], [ones])[1][0], jacobian.sum(1), atol=1e-5)
    assert_close(xp.vjp(xp.cumulative_prod, [x], [ones])[1][0], jacobian.conj().sum(0), atol=1e-5)


def test_the_gradient_of_a_singular_determinant_is_its_cofactors():
    stack = xp.asarray([[[1.0, 2.0], [2.0, 4.0]], [[0.0, 1.0], [0.0, 0.0]], [[1.0, 2.0], [3.0, 4.0]]])
    cofactors = np.float32([[[4, -2], [-2, 1]], [[0, 0], [-1, 0]], [[4, -3], [-2, 1]]])
    assert_close(xp.grad(lambda x: xp.sum(xp.linalg.det(x)))(stack), cofactors, atol=1e-6)
    assert_close(xp.vmap(xp.grad(xp.linalg.det))(stack), cofactors, atol=1e-6)


@pytest.mark.parametrize("factor", [xp.linalg.eigh, lambda x: xp.linalg.svd(x)[1::-1]], ids=["eigh", "svd"])
def test_repeated_values_spoil_only_their_own_vectors(factor):
    x = xp.diag(xp.asarray([1.0, 1.0, 3.0]))
    single = int(xp.argmax(factor(x)[0]))
    assert_close(xp.grad(lambda x: xp.sum(factor(x)[0]))(x), np.eye(3, dtype="float32"))

    def entry(x, column):
        vector = factor(xp.tril(x) + xp.tril(x, k=-1).T)[1][:, column]
        return vector[2] * vector[0] + vector[1] * vector[0]

    assert_close(xp.grad(entry)(x, single), np.float32([[0, 0, 0], [0, 0, 0], [0.5, 0, 0]]), atol=1e-6)
    assert not np.isfinite(host(xp.grad(entry)(x, 1))).all()


def test_the_pseudo_inverse_has_a_gradient_at_repeated_values_and_low_rank():
    assert_close(xp.grad(lambda x: xp.sum(xp.linalg.pinv(x)))(xp.eye(3)), np.full((3, 3), -1, "float32"))
    # The pseudo-inverse of `t` times a matrix of six ones has the sum 1 / t.
    assert_close(xp.grad(lambda t: xp.sum(xp.linalg.pinv(t * xp.ones((3, 2)))))(xp.asarray(2.0)), np.float32(-0.25))


SECOND_ORDER = {
    "qr": lambda x: xp.linalg.qr(x).Q,
    "eigh": lambda x: xp.linalg.eigh(x[:3]).eigenvectors,
    "eigvalsh": lambda x: xp.linalg.eigvalsh(x[:3]),
    "svd": lambda x: xp.linalg.svd(x, full_matrices=False).U,
    "svdvals": xp.linalg.svdvals,
    "pinv": xp.linalg.pinv,
    "det": lambda x: xp.linalg.det(x[:3]),
    "cumulative_prod": lambda x: xp.cumulative_prod(x, axis=0),
}


@pytest.mark.parametrize("name", SECOND_ORDER)
def test_second_derivatives_and_batches_of_gradients(rng, name):
    gradient = xp.grad(lambda x: xp.sum(SECOND_ORDER[name](x) ** 3))
    x, direction = map(xp.asarray, rng.standard_normal((2, 4, 3)))
    pair = xp.stack([x + 1e-6 * direction, x - 1e-6 * direction])
    after, before = host(xp.vmap(gradient)(pair))
    for product in xp.jvp, xp.vjp:
        assert_close(product(gradient, [x], [direction])[1][0], (after - before) / 2e-6, atol=1e-5)


@pytest.mark.parametrize("mapped", range(3))
def test_a_batch_of_gradients_of_a_maximum_by_index(rng, mapped):
    gradient = xp.grad(lambda x, values, i: xp.sum(x.at[i].max(values) ** 2), argnums=(0, 1))
    batches = [*map(xp.asarray, rng.standard_normal((2, 5, 4), "float32")), xp.asarray(rng.integers(0, 4, (5, 4)))]
    axes = tuple(0 if place == mapped else None for place in range(3))
    results = xp.vmap(gradient, axes)(*(x if axis == 0 else x[0] for x, axis in zip(batches, axes, strict=True)))
    for row in range(5):
        expected = gradient(*(x[row if axis == 0 else 0] for x, axis in zip(batches, axes, strict=True)))
        for result, wanted in zip(results, expected, strict=True):
            assert_close(result[row], host(wanted))


def test_the_other_results_keep_their_derivatives_for_a_transform_further_out():
    def other(w):
        return xp.value_and_grad(lambda x: (x * x, {"other": (w * x) ** 2}))(xp.asarray(2.0))[0][1]["other"]

    w = xp.asarray(3.0)
    assert xp.grad(other)(w).item() == 24
    assert xp.jvp(other, [w], [xp.asarray(1.0)])[1][0].item() == 24


def _after(write):
    def function(x, keep):
        write(x := x * 1, keep)
        return x

    return function


CHOICES = {
    "where": lambda x, keep: xp.where(keep, x, 0),
    "where, broadcast": lambda x, keep: xp.where(~keep[None], 0, x)[0],
    "at": lambda x, keep: x.at[~keep].set(0),
    "assignment": _after(lambda x, keep: x.__setitem__(~keep, 0)),
    "putmask": _after(lambda x, keep: xp.putmask(x, ~keep, 0)),
    "copyto": _after(lambda x, keep: xp.copyto(x, 0, where=~keep)),
    "out": lambda x, keep: xp.multiply(x, 1, out=xp.zeros_like(x), where=keep),
    "maximum": lambda x, _: xp.maximum(x - 1 + (x > 1), 0),
    "minimum": lambda x, _: -xp.minimum(xp.zeros(2, dtype=x.dtype), 1 - x - (x > 1)),
    "clip": lambda x, _: xp.clip(x - 1 + (x > 1), 0, 9),
    "triu": lambda x, _: xp.triu(x[None], k=1)[0],
    "sum": lambda x, keep: x[None].sum(0, where=keep),
    "mean": lambda x, keep: xp.stack([x, xp.zeros_like(x)]).mean(0, where=xp.stack([keep, ~keep])),
}


@pytest.mark.usefixtures("unfused")
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", CHOICES)
def test_no_derivative_passes_through_an_entry_that_is_not_chosen(name, dtype):
    def root(x):
        return xp.sum(xp.sqrt(CHOICES[name](x, keep)))

    x, keep = xp.asarray([0.0, 4.0], dtype=getattr(xp, dtype)), xp.asarray([False, True])
    assert xp.grad(root)(x).tolist() == xp.compile(xp.grad(root))(x).tolist() == [0, 0.25]
    assert xp.vmap(xp.grad(root))(x[None]).tolist() == [[0, 0.25]]
    assert xp.grad(lambda x: xp.sum(xp.vmap(root)(x)))(x[None]).tolist() == [[0, 0.25]]
    assert xp.grad(lambda x: xp.sum(xp.grad(root)(x)))(x).tolist() == [0, -1 / 32]
    assert xp.jvp(lambda x: CHOICES[name](xp.sqrt(x), keep), [x], [xp.ones_like(x)])[1][0].tolist() == [0, 0.25]


@pytest.mark.usefixtures("unfused")
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("is_exported", [False, True])
def test_nor_at_any_size_of_a_shapeless_trace(tmp_path, is_exported, dtype):
    gradient = xp.grad(lambda x: xp.sum(xp.sqrt(xp.where(x > 1, x, 0)) + xp.where(x > 1, 1, x)))
    short, long = (xp.asarray(x, dtype=getattr(xp, dtype)) for x in ([0, 4], [16, -1, 4]))
    if is_exported:
        mx.export_function(path := str(tmp_path / "f.mlxfn"), gradient, short, shapeless=True)
        replay = mx.import_function(path)
    else:
        replay = mx.compile(lambda x: [gradient(x)], shapeless=True)
    assert [replay(x)[0].tolist() for x in (short, long)] == [[1, 0.25], [0.125, 1, 0.25]]


@pytest.mark.usefixtures("unfused")
@pytest.mark.parametrize("choose", [xp.tril, lambda x: CHOICES["assignment"](x, x > 1)])
def test_nor_through_a_shapeless_triangle_or_assignment(choose):
    gradient = mx.grad(lambda x: xp.sum(xp.sqrt(choose(xp.asarray(x)))))
    assert mx.compile(gradient, shapeless=True)(mx.array([[4.0, 0], [4, 4]])).tolist() == [[0.25, 0], [0.25, 0.25]]


@pytest.mark.usefixtures("unfused")
def test_a_shapeless_gradient_may_choose_among_complex_numbers():
    gradient = mx.compile(xp.grad(lambda x: xp.sum(xp.imag(xp.where(x > 1, x * 2j, x * 3j)))), shapeless=True)
    assert [gradient(mx.array(x)).tolist() for x in ([0.0, 4.0], [4.0, 0.0, 2.0])] == [[3, 2], [2, 3, 2]]


@pytest.mark.parametrize("function", [xp.fmax, xp.fmin])
def test_a_fused_choice_among_large_constants_runs_in_a_gradient(function):
    xp.eval(big := xp.ones(FUSE_FROM))
    assert xp.grad(lambda w: xp.sum(function(big, big)) * w)(xp.asarray(1.0)).item() == FUSE_FROM
