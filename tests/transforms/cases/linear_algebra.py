"""Products, `linalg` and `fft`."""

from support.table import Row

_REPLAYED = [
    "matmul(a, x)",
    "linalg.matmul(v, x), x.T @ v",
    "matmul(t.mT, t)",
    "vecdot(x, y), linalg.vecdot(x, y, axis=0)",
    "linalg.matrix_transpose(x)",
    "linalg.outer(v, w)",
    "linalg.eigvalsh(spd), linalg.eigh(real(spd))",
    "tensordot(x, t, axes=2), linalg.tensordot(v, x, axes=1)",
    "linalg.matrix_power(a, 3)",
    *(f"linalg.vector_norm(x, axis=0, ord={order})" for order in ("0", "1", "inf")),
    "linalg.matrix_norm(x, ord=1)",
]

ROWS = [
    *(Row(code, replays=True) for code in _REPLAYED),
    "matmul(k, l.T)",
    "tensordot(v, t, axes=1)",
    "linalg.cross(t, t**2)",
    "linalg.diagonal(x), linalg.trace(x)",
    "linalg.matrix_power(a, 0), linalg.matrix_power(a, -2)",
    "linalg.cholesky(spd), linalg.cholesky(spd, upper=True)",
    "linalg.inv(a)",
    "linalg.solve(a, x), linalg.solve(a, v)",
    "linalg.slogdet(a)",
    "linalg.svdvals(x)",
    "linalg.matrix_rank(x)",
    *(f"fft.{name}(x)" for name in ("fft", "ifft", "rfft", "irfft", "hfft", "ihfft")),
    *(f"fft.{name}(x)" for name in ("fftn", "ifftn", "rfftn", "irfftn", "fftshift", "ifftshift")),
    "fft.fft(x, n=6, axis=0, norm='ortho'), fft.irfft(x, n=5)",
    "s * fft.fftfreq(4), s * fft.rfftfreq(4)",
    "linalg.det(a)",
    "linalg.qr(x)",
    "linalg.qr(x.T), linalg.qr(a, mode='complete')",
    "Q, R = linalg.qr(x, mode='complete'); Q[:, :3], Q[:, 3:] @ Q[:, 3:].T, R",
    # The phases of complex vectors are arbitrary, so those rows use what does not depend on them.
    "L, V = linalg.eigh(spd); L, V[:, :2] @ conj(V[:, :2].T)",
    "linalg.eigh(spd).eigenvalues, linalg.svd(x).S",
    "linalg.svd(real(x), full_matrices=False)",
    "linalg.svd(real(x).T, full_matrices=False), linalg.svd(real(a))",
    "U, S, Vh = linalg.svd(x); S, U[:, :2] @ Vh[:2], U[:, 3:] @ conj(U[:, 3:].T)",
    "U, S, Vh = linalg.svd(x.T); S, U[:, :2] @ Vh[:2], conj(Vh[3:].T) @ Vh[3:]",
    Row("linalg.eig(a)", no_derivative="MLX has none"),
    Row("linalg.eigvals(a)", replays=True, no_derivative="MLX has none"),
    "linalg.pinv(x), linalg.pinv(x.T), linalg.pinv(a)",
    "linalg.pinv(t, rtol=0.4)",
    Row("linalg.vector_norm(x), linalg.matrix_norm(x)", replays=True),
    Row("linalg.vector_norm(x, axis=1, ord=3), linalg.vector_norm(x, axis=0, ord=-1)", replays=True),
    "linalg.matrix_norm(x, ord=2), linalg.matrix_norm(x, ord='nuc')",
]
