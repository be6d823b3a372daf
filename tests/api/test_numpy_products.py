"""NumPy's products, `einsum`, and its further names in `linalg` and `fft`."""

import numpy as np
import pytest
from support.helpers import assert_close, assert_equal, random_bits
from support.numerical import NUMERIC, assert_like_numpy, cases
from support.twins import assert_refused

import mlxidx as xp

ANY_DTYPE = """
np.dot(v, w), np.dot(x, y.T), np.dot(x, a[0]), np.dot(x[0], t.mT), np.dot(t, t.mT), np.dot(s, x), np.dot(e.T, e)
np.dot(x, a, y), np.vdot(x, y.T), np.vdot(e, e), np.inner(t, x), np.inner(v, w), np.inner(s, v), np.outer(x, v)
np.outer(v[:3], w[:4], y), np.outer(s, s), np.kron(x, y), np.kron(v, t), np.kron(t, v), np.kron(s, x), np.kron(e, x)
[np.convolve(v, w[:m], mode) for m in (1, 2, 3, 5) for mode in ("full", "same", "valid")]
np.convolve(w[:2], v, "same"), np.convolve(w[:4], v, "valid"), np.convolve(s, v), np.polyval(v, s), np.polyval(x, a)
np.polyval(v[:0], x), np.linalg.multi_dot([x, a]), np.linalg.multi_dot([x[0], a, y.T, x, a[0]], out=None)
np.linalg.multi_dot([x.T, y, a[0]]), np.linalg.multi_dot([a[0], x.T, y])
np.einsum("ij,kj->ik", x, y), np.einsum("ij,ij", x, y), np.einsum("ij,ij->i", x, y), np.einsum("i,j", v, w)
np.einsum("ii", a), np.einsum("ii->i", a), np.einsum("ji", x), np.einsum("ijk->j", t), np.einsum("iji->ji", t[:, :, :2])
np.einsum("...j,...j", t, x), np.einsum("i...->...", t), np.einsum("a...,...B", t, x[..., None]), np.einsum(",i", s, v)
np.einsum("bij,bkj->bik", t, t), np.einsum("ij,jk,lk->li", x, a, y), np.einsum("ij,kl->", x, e), np.einsum("", s)
np.einsum("ij,ij->j", x[:1], y), np.einsum("ij,jk", x[:, :1], a)
np.einsum("ij,ik->jk", e, e), np.einsum(" i , i -> i", v, w)
np.einsum(x, [0, 1], a, [1, 30]), np.einsum(t, [..., 0], [0, ...]), np.einsum("ij,jk->ik", x, a, out=y)
np.einsum("ij,jk,k,i", x, a, a[0], y[:, 0], optimize=["einsum_path", (0, 3), (0, 1), (0, 1)])
np.einsum("i,i,i->i", v, w, v, optimize="optimal")
np.einsum("iii", t[:, :2, :2]), np.einsum("ii,i", a, x[0], optimize=True)
r = np.einsum("ij->ji", x); r[0] = 1; r
"""
NUMBERS = """
np.cross(x[:, :3], y[0, :3]), np.cross(x, y, axis=0), np.cross(t, y[:, 0], 1, 0, 0)
np.convolve(f, up[1:3]), np.convolve(f[3:], f[1:2])
np.linalg.norm(t), np.linalg.norm(s), np.linalg.norm(v, 1), np.linalg.norm(t, np.inf, 1, True), np.linalg.norm(v, 0)
np.linalg.norm(t, None, (2, 0), True), np.linalg.norm(t, 1, (2, 0), True), np.linalg.norm(x, -np.inf), np.linalg.norm(e)
"""
DECOMPOSED = """
np.linalg.norm(x, "fro"), np.linalg.norm(x, "nuc"), np.linalg.norm(t, 2, (0, 1)), np.linalg.norm(x, keepdims=True)
np.linalg.lstsq(np.stack([up, up * up], 1), v), np.linalg.lstsq(np.stack([up, up * up]), x[:2])
np.linalg.lstsq(np.stack([up, up], 1), v[:, None]), np.linalg.lstsq(np.stack([up, up * up], 1), v, 0.5)
np.linalg.lstsq(e, e), np.linalg.lstsq(e.T, x), np.linalg.lstsq(up[:, None], v, rcond=-1)
np.linalg.svd(x, False)[1], np.linalg.svd(x, compute_uv=False), abs(np.linalg.qr(x.T, "complete")[1])
np.linalg.eigh(a, "U")[0], np.linalg.eigvalsh(a, UPLO="U"), np.linalg.pinv(x, 0.5), np.linalg.matrix_rank(x, 2.1)
np.fft.fft2(x), np.fft.ifft2(t, (2, 5), (0, 2), "ortho")
np.fft.rfft2(t.real), np.fft.irfft2(x, s=(3, 5), norm="forward")
np.fft.fft(x, 5, 0, "ortho"), np.fft.irfftn(x, (2, 4), (1, 0)), np.fft.fftshift(x, 1), np.fft.rfftfreq(4, 0.5)
"""


@pytest.mark.parametrize(
    ("code", "dtype"),
    cases(
        (ANY_DTYPE, ["bool", "int8", "uint64", "float32", "float64", "complex64", "complex128"]),
        (NUMBERS, [name for name in NUMERIC if name != "uint64"]),
        (DECOMPOSED, ["int64", "float32", "float64", "complex64", "complex128"]),
    ),
)
def test_results_are_numpys(code, dtype):
    assert_like_numpy(code, dtype)


@pytest.mark.parametrize("dtype", ["int16", "int64", "uint64"])
def test_integer_products_are_exact(rng, dtype):
    a, b = random_bits(rng, (2, 70, 70), dtype)
    for name in "dot", "vdot", "inner":
        assert_equal(getattr(xp, name)(a, b), getattr(np, name)(a, b))
    for name in "convolve", "kron", "outer", "polyval":
        assert_equal(getattr(xp, name)(a[0], b[0]), getattr(np, name)(a[0], b[0]))
    assert_equal(xp.einsum("ij,kj,k->ik", a, b, a[0]), np.einsum("ij,kj,k->ik", a, b, a[0]))


def test_random_subscripts_give_numpys_sums(rng):
    for _ in range(150):
        lengths = dict(zip("abcdE", rng.integers(1, 4, 5).tolist(), strict=True))
        terms = ["".join(rng.choice(list(lengths), rng.integers(4))) for _ in range(rng.integers(1, 5))]
        used = sorted(set("".join(terms)))
        subscripts = ",".join(terms) + rng.choice(["", "->" + "".join(rng.permutation(used)[: rng.integers(4)])])
        arrays = [random_bits(rng, [lengths[letter] for letter in term], "int64") for term in terms]
        assert_equal(xp.einsum(subscripts, *arrays), np.einsum(subscripts, *arrays))


@pytest.mark.parametrize("dtype", ["int32", "float32", "float64"])
def test_a_long_convolution_is_summed_in_blocks(rng, dtype):
    a, v = (rng.integers(-3, 4, size).astype(dtype) for size in (5000, 1001))
    assert_equal(xp.convolve(a, v, "same"), np.convolve(a, v, "same"))
    a = np.tile(a, 30)
    assert_equal(xp.convolve(a, v[:29]), np.convolve(a, v[:29]))


def test_chains_are_multiplied_in_a_cheap_order():
    """From the left, the first product would have 2**40 elements."""
    column = xp.ones((2**20, 1))
    assert xp.linalg.multi_dot([column, column.T, column]).shape == (2**20, 1)
    assert xp.einsum("ij,jk,kl", column, column.T, column).shape == (2**20, 1)


def test_einsum_computes_in_the_dtype_asked_for():
    x = xp.asarray([100, 100], dtype=xp.int8)
    assert_equal(xp.einsum("i,i", x, x, dtype=xp.int32), np.int32(20000))
    assert_close(xp.einsum("i,i", [0.1, 0], xp.ones(2, dtype=xp.float64)), 0.1, rtol=0)


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("np.dot(x, y)", "4 columns meet 3 rows"),
        ("np.dot(x, a, v)", "out has shape"),
        ("np.vdot(x, v)", "12 columns meet 5 rows"),
        ("np.inner(x, v)", r"\[4\].*\[5\]"),
        ("np.cross(x, y)", "length 3"),
        ("np.convolve(x, v)", r"\(3, 4\)"),
        ("np.convolve(v, [])", "nonempty"),
        ("np.convolve(v, w, 'all')", "'all'"),
        ("np.polyval(s, v)", "axis"),
        ("np.einsum('ij')", "operand"),
        ("np.einsum('i,j', v)", "2 operands, not 1"),
        ("np.einsum('i', x)", "2 axes"),
        ("np.einsum('i1', x)", "'i1'"),
        ("np.einsum('..i', x)", "'..i'"),
        ("np.einsum('ii', x)", "3 and 4"),
        ("np.einsum('ij,jk', x, y)", "4 and 3"),
        ("np.einsum('ij->k', x)", "'k'"),
        ("np.einsum('ij->ii', x)", "'ii'"),
        ("np.einsum('i...->i', x)", r"\.\.\."),
        ("np.einsum(v, [52])", "52"),
        ("np.einsum('i,i', v, v, dtype=int)", "float32 to int64"),
        ("np.linalg.multi_dot([x])", "at least 2"),
        ("np.linalg.multi_dot([x, a[0], a])", r"\(4,\)"),
        ("np.linalg.norm(t, 1)", "not 3"),
        ("np.linalg.norm(v, 'fro')", "'fro'"),
        ("np.linalg.norm(x, 3)", "3 is no matrix norm"),
        ("np.linalg.lstsq(x, v)", r"\(5,\)"),
        ("np.linalg.eigh(a, 'X')", "'X'"),
        ("np.linalg.pinv(a, 0.1, rtol=0.1)", "not both"),
        ("np.linalg.matrix_rank(a, 0.1, rtol=0.1)", "not both"),
        ("np.fft.fft2(v)", "axis -2"),
    ],
)
def test_bad_arguments_get_numpys_errors(code, message):
    assert_refused(code, message)


@pytest.mark.parametrize(
    "code",
    ["np.dot(u, 2)", "np.inner(2, u)", "np.outer(u, 2)", "np.kron(u, 2)", "np.vdot(u[0], 2)", "np.polyval(u, 2)",
     "np.diff(u, prepend=0)", "np.diff(u, append=-1)"],
)  # fmt: skip
def test_a_python_integer_that_stands_for_an_array_widens_small_integers(code):
    values = np.array([200, 100, 3], np.uint8)
    assert_equal(eval(code, {"np": xp, "u": xp.asarray(values)}), eval(code, {"np": np, "u": values}))


@pytest.mark.parametrize("dtype", [xp.uint64, xp.float16])
def test_a_python_integer_leaves_uint64_and_floats_as_they_are(dtype):
    x = xp.ones(2, dtype)
    assert xp.dot(x, 2).dtype == xp.diff(x, prepend=0).dtype == dtype
