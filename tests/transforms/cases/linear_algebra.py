"""Products, `linalg` and `fft`."""

from support.table import Row

_REPLAYED = [
    "matmul(a, x)",
    "linalg.matmul(v, x), x.T @ v",
    "matmul(t.mT, t)",
    "vecdot(x, y), linalg.vecdot(x, y, axis=0)",
    "linalg.matrix_transpose(x)",
    "linalg.outer(v, w)",
    "linalg.matrix_power(a, 3)",
    *(f"linalg.vector_norm(x, axis=0, ord={order})" for order in ("0", "1", "inf")),
    "linalg.matrix_norm(x, ord=1)",
]

ROWS = [
    *(Row(code, replays=True) for code in _REPLAYED),
    "matmul(k, l.T)",
    "tensordot(x, t, axes=2), linalg.tensordot(v, x, axes=1)",
    "linalg.cross(t, t**2)",
    "linalg.diagonal(x), linalg.trace(x)",
    "linalg.matrix_power(a, 0), linalg.matrix_power(a, -2)",
    "linalg.cholesky(spd), linalg.cholesky(spd, upper=True)",
    "linalg.inv(a)",
    "linalg.solve(a, x), linalg.solve(a, v)",
    "linalg.slogdet(a)",
    "linalg.eigvalsh(spd)",
    "linalg.svdvals(x)",
    "linalg.matrix_rank(x)",
    *(f"fft.{name}(x)" for name in ("fft", "ifft", "rfft", "irfft", "hfft", "ihfft")),
    *(f"fft.{name}(x)" for name in ("fftn", "ifftn", "rfftn", "irfftn", "fftshift", "ifftshift")),
    "fft.fft(x, n=6, axis=0, norm='ortho'), fft.irfft(x, n=5)",
    "s * fft.fftfreq(4), s * fft.rfftfreq(4)",
    "linalg.det(a + 1 + eye(a.shape[0]))",
    "linalg.qr(k)",
    Row("linalg.eigh(spd)", no_derivative="MLX has none"),
    Row("linalg.svd(x)", no_derivative="MLX has none"),
    Row("linalg.eig(a)", no_derivative="MLX has none"),
    Row("linalg.eigvals(a)", no_derivative="MLX has none"),
    Row("linalg.pinv(x)", no_derivative="MLX has none"),
    "linalg.vector_norm(x + 1), linalg.matrix_norm(x + 1)",
    "cumulative_prod(k, axis=0)",
]
