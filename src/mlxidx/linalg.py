"""The standard's linear algebra extension.

Decompositions run on the CPU stream, and real ones in float64 whatever the input's precision, as in
NumPy. Integers count as the default float dtype. A function that can raise `LinAlgError` because of its
input's values waits for them; under `mx.compile` and `mx.vmap` it gives NaN instead.
"""

import operator
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, overload

import array_api_compat.numpy as numpy_namespace
import mlx.core as mx
import numpy as np
from numpy.linalg import LinAlgError
from numpy.typing import NDArray

from mlxidx._api.interchange import asarray
from mlxidx._api.least_squares import lstsq
from mlxidx._api.linear_algebra import matmul, matrix_transpose, tensordot, vecdot
from mlxidx._api.manipulation import expand_dims, moveaxis
from mlxidx._api.missing import explain_missing
from mlxidx._api.products import multi_dot
from mlxidx._array.array import Array, view_of
from mlxidx._array.steps import DIAGONAL
from mlxidx._base.axes import many_axes, single_axis
from mlxidx._base.convert import as_array, cast, common
from mlxidx._base.device import check_size
from mlxidx._base.dtypes import INEXACT, as_dtype
from mlxidx._boundary.markers import (
    ArrayLike,
    DTypeLike,
    Operand,
    Viewed,
)
from mlxidx._boundary.public import complex128_by, public
from mlxidx._indexing.diagonal import diagonal as read_diagonal
from mlxidx._mlx.streams import on_cpu
from mlxidx._ops.linalg import batch, decompose, eigen, norms, products
from mlxidx._ops.linalg.batch import adjoint, for_lapack, leave_complex_to_numpy, require_matrices, transposed
from mlxidx._ops.reductions.moments import as_floating, real_dtype, require_single_precision
from mlxidx._ops.reductions.summation import total, total_dtype

__all__ = [
    "LinAlgError", "cholesky", "cross", "det", "diagonal", "eig", "eigh", "eigvals", "eigvalsh", "inv", "lstsq",
    "matmul", "matrix_norm", "matrix_power", "matrix_rank", "matrix_transpose", "multi_dot", "norm", "outer", "pinv",
    "qr", "slogdet", "solve", "svd", "svdvals", "tensordot", "trace", "vecdot", "vector_norm",
]  # fmt: skip

if not TYPE_CHECKING:  # A checker would accept any name.
    __getattr__ = explain_missing(__name__)


def __dir__() -> list[str]:
    return __all__


class EigResult(NamedTuple):
    """What `eig` returns. Column `i` of `eigenvectors` belongs to eigenvalue `i`."""

    eigenvalues: Array
    eigenvectors: Array


class EighResult(NamedTuple):
    """What `eigh` returns. Column `i` of `eigenvectors` belongs to eigenvalue `i`."""

    eigenvalues: Array
    eigenvectors: Array


class QRResult(NamedTuple):
    """What `qr` returns."""

    Q: Array
    R: Array


class SlogdetResult(NamedTuple):
    """What `slogdet` returns."""

    sign: Array
    logabsdet: Array


class SVDResult(NamedTuple):
    """What `svd` returns."""

    U: Array
    S: Array
    Vh: Array


def _decomposed(
    function: Callable[[mx.array], mx.array | Sequence[mx.array]],
    x: mx.array,
    *,
    square: bool = False,
    real_only: str | None = None,
) -> list[mx.array]:
    """The results of a function built on LAPACK, in the precision of `x`. `real_only` names one that needs NumPy."""
    require_matrices(x, square=square)
    if real_only:
        leave_complex_to_numpy(x, real_only)
    precision = real_dtype(x.dtype)

    def run() -> list[mx.array]:
        found = function(for_lapack(x))
        results = [found] if isinstance(found, mx.array) else found
        return [cast(result, precision) if result.dtype == mx.float64 else result for result in results]

    return on_cpu(run)


def _eig(x: mx.array, with_vectors: bool) -> list[mx.array]:
    require_single_precision(x)
    return _decomposed(lambda a: eigen.eig(a, with_vectors), x, square=True)


def _tolerance(x: mx.array, rtol: Operand | None) -> mx.array:
    if rtol is None:
        # Integers have no rounding error but that of the float64 in which the work is done.
        rtol = max(x.shape[-2:]) * mx.finfo(real_dtype(x.dtype) if x.dtype in INEXACT else mx.float64).eps
    return as_array(rtol, mx.float64)


@public
@complex128_by(np.linalg.cholesky)
def cholesky(x: ArrayLike, /, *, upper: bool = False) -> mx.array:
    """The Cholesky factor, from the same triangle of `x`. Raises LinAlgError unless `x` is positive definite."""
    factor = (lambda a: transposed(decompose.cholesky(transposed(a)))) if upper else decompose.cholesky
    return _decomposed(factor, x, square=True, real_only="cholesky")[0]


@public
def cross(x1: ArrayLike, x2: ArrayLike, /, *, axis: int = -1) -> mx.array:
    """The cross product of the vectors along `axis`, which must have length 3."""
    a, b = (mx.moveaxis(x, single_axis(axis, x.ndim), -1) for x in common(x1, x2))
    return mx.moveaxis(products.cross(a, b), -1, axis)


@public
def det(x: ArrayLike, /) -> mx.array:
    """The determinant."""
    return _decomposed(decompose.det, x, square=True, real_only="det")[0]


@public
def diagonal(x: Viewed, /, *, offset: int = 0) -> Array:
    """A read-only view of a diagonal of each matrix."""
    require_matrices(x)
    return view_of(x, DIAGONAL, (operator.index(offset), x.ndim - 2, x.ndim - 1))


@public
def eig(x: ArrayLike, /) -> EigResult:
    """Eigenvalues and unit eigenvectors, always complex. Raises LinAlgError for NaN or infinity."""
    return EigResult._make(_eig(x, with_vectors=True))


def _lower(x: mx.array, triangle: str) -> mx.array:
    """Hermitian matrices with the named triangle of `x` as their lower one."""
    if triangle.upper() not in ("L", "U"):
        raise ValueError(f"UPLO must be 'L' or 'U', not {triangle!r}")
    return adjoint(x) if triangle.upper() == "U" and x.ndim >= 2 else x


@public
@complex128_by(np.linalg.eigh)
def eigh(x: ArrayLike, /, UPLO: Literal["L", "U"] = "L") -> EighResult:
    """Ascending eigenvalues and their vectors, from the lower or upper triangle of a Hermitian matrix."""
    return EighResult._make(_decomposed(eigen.eigh, _lower(x, UPLO), square=True))


@public
def eigvals(x: ArrayLike, /) -> mx.array:
    """The eigenvalues, always complex. Raises LinAlgError for NaN or infinity."""
    return _eig(x, with_vectors=False)[0]


@public
def eigvalsh(x: ArrayLike, /, UPLO: Literal["L", "U"] = "L") -> mx.array:
    """Ascending eigenvalues, from the lower or upper triangle of a Hermitian matrix."""
    return _decomposed(eigen.eigvalsh, _lower(x, UPLO), square=True)[0]


def _inverse(x: mx.array) -> mx.array:
    return _decomposed(decompose.inverse, x, square=True, real_only="the inverse")[0]


@public
def inv(x: ArrayLike, /) -> mx.array:
    """The inverse. Raises LinAlgError for a singular matrix."""
    return _inverse(x)


@public
def matrix_norm(
    x: ArrayLike, /, *, keepdims: bool = False, ord: int | float | Literal["fro", "nuc"] | None = "fro"
) -> mx.array:
    """A norm of each matrix: "fro", "nuc", or 1, 2 or inf with either sign."""
    require_matrices(x)
    norm = norms.matrix_norm(as_floating(x), "fro" if ord is None else ord)
    return norm[..., None, None] if keepdims else norm


@public
def matrix_power(x: ArrayLike, n: int, /) -> mx.array:
    """`x` multiplied by itself `n` times. A negative power is that of the inverse."""
    require_matrices(x, square=True)
    n = operator.index(n)
    if n == 0:
        return mx.broadcast_to(batch.identity(x.shape[-1], x.dtype), x.shape)
    return products.matrix_power(x if n > 0 else _inverse(x), abs(n))


def _host_rank(x: NDArray[Any], tol: Any = None, *, rtol: Any = None) -> NDArray[Any]:
    """NumPy's own fails on matrices without elements."""
    return np.linalg.matrix_rank(x, tol, rtol=rtol) if x.size else np.zeros(x.shape[:-2], np.int64)


@public
@complex128_by(_host_rank)
def matrix_rank(x: ArrayLike, /, tol: Operand | None = None, *, rtol: Operand | None = None) -> mx.array:
    """The number of singular values above `tol`, or `rtol` (the longer side times epsilon) times the largest."""
    if tol is not None:
        if rtol is not None:
            raise ValueError(f"give tol or rtol, not both: got {tol} and {rtol}")
        return _decomposed(lambda a: cast((eigen.svdvals(a) > _tolerance(x, tol)[..., None]).sum(-1), mx.int64), x)[0]
    return _decomposed(lambda a: eigen.rank(a, _tolerance(x, rtol)), x)[0]


@public
def outer(x1: ArrayLike, x2: ArrayLike, /) -> mx.array:
    """The matrix of all products of two vectors."""
    if x1.ndim != 1 or x2.ndim != 1:
        raise ValueError(f"outer needs two vectors, but the shapes are {x1.shape} and {x2.shape}")
    a, b = common(x1, x2)
    return a[:, None] * b


def _either(rcond: Any, rtol: Any) -> Any:
    if rcond is not None and rtol is not None:
        raise ValueError(f"give rcond or rtol, not both: got {rcond} and {rtol}")
    return rtol if rcond is None else rcond


@public
@complex128_by(lambda x, rcond=None, rtol=None: np.linalg.pinv(x, rtol=_either(rcond, rtol)))
def pinv(x: ArrayLike, /, rcond: Operand | None = None, *, rtol: Operand | None = None) -> mx.array:
    """The pseudo-inverse, from the singular values that `matrix_rank` counts. `rcond` is NumPy's name for `rtol`."""
    return _decomposed(lambda a: eigen.pseudo_inverse(a, _tolerance(x, _either(rcond, rtol))), x)[0]


def _host_qr(x: NDArray[Any], /, mode: Literal["reduced", "complete"] = "reduced") -> Any:
    x = np.asarray(x)
    if mode == "complete" and x.ndim >= 2:
        check_size((*x.shape[:-1], x.shape[-2]), as_dtype(x.dtype))
    return numpy_namespace.linalg.qr(x, mode=mode)


@public
@complex128_by(_host_qr)
def qr(x: ArrayLike, /, mode: Literal["reduced", "complete"] = "reduced") -> QRResult:
    """Orthonormal columns Q and an upper triangle R whose product is `x`."""
    if mode not in ("reduced", "complete"):
        raise ValueError(f"mode must be 'reduced' or 'complete', not {mode!r}")
    return QRResult._make(_decomposed(lambda a: decompose.qr(a, mode == "complete"), x, real_only="qr"))


@public
def slogdet(x: ArrayLike, /) -> SlogdetResult:
    """The sign of the determinant and the logarithm of its magnitude: 0 and -inf for a singular matrix."""
    return SlogdetResult._make(_decomposed(decompose.slogdet, x, square=True, real_only="slogdet"))


@public
def solve(x1: ArrayLike, x2: ArrayLike, /) -> mx.array:
    """The `x` with `x1 @ x == x2`, where only a 1-D `x2` is a vector. Raises LinAlgError if `x1` is singular."""
    if x2.ndim == 0:
        raise ValueError("the right side of a system needs at least one axis, but it has none")
    a, b = common(x1, x2)
    b = b[:, None] if b.ndim == 1 else b
    leave_complex_to_numpy(b, "solve")
    solution = _decomposed(lambda left: decompose.solve(left, for_lapack(b)), a, square=True)[0]
    return solution[..., 0] if x2.ndim == 1 else solution


def _host_svd(x: NDArray[Any], full_matrices: bool) -> Any:
    x = np.asarray(x)
    if full_matrices and x.ndim >= 2:
        order = max(x.shape[-2:])
        check_size((*x.shape[:-2], order, order), as_dtype(x.dtype))
    return numpy_namespace.linalg.svd(x, full_matrices=full_matrices)


@public
@complex128_by(_host_svd)
def _svd(x: ArrayLike, full_matrices: bool) -> SVDResult:
    return SVDResult._make(_decomposed(lambda a: eigen.svd(a, full_matrices), x))


@overload
def svd(x: Any, /, full_matrices: bool = True, compute_uv: Literal[True] = True) -> SVDResult: ...
@overload
def svd(x: Any, /, full_matrices: bool = True, compute_uv: bool = True) -> Any: ...
def svd(x: Any, /, full_matrices: bool = True, compute_uv: bool = True) -> Any:
    """The singular value decomposition, or without `compute_uv` its descending values. Raises LinAlgError for NaN."""
    return _svd(x, full_matrices) if compute_uv else svdvals(x)


@public
def svdvals(x: ArrayLike, /) -> mx.array:
    """The descending singular values. Raises LinAlgError for NaN."""
    return _decomposed(eigen.svdvals, x)[0]


@public
def trace(x: ArrayLike, /, *, offset: int = 0, dtype: DTypeLike | None = None) -> mx.array:
    """The sum of a diagonal of each matrix, with the dtype of `sum`."""
    require_matrices(x)
    entries = read_diagonal(x, operator.index(offset), x.ndim - 2, x.ndim - 1)
    return total(entries, (x.ndim - 2,), False, total_dtype(x.dtype, dtype))


@public
def vector_norm(
    x: ArrayLike, /, *, axis: int | tuple[int, ...] | None = None, keepdims: bool = False, ord: int | float = 2
) -> mx.array:
    """The `ord`-norm over `axis`. Order 0 counts the nonzero elements."""
    if ord is None or isinstance(ord, str):
        raise ValueError(f"the order of a vector norm is a number, not {ord!r}")
    return norms.vector_norm(as_floating(x), many_axes(axis, x.ndim), keepdims, float(ord))


def norm(x: Any, ord: Any = None, axis: int | tuple[int, ...] | None = None, keepdims: bool = False) -> Array:
    """`vector_norm` over one axis or `matrix_norm` over two. By default, the 2-norm of the flattened array."""
    array = asarray(x)
    axes = many_axes(axis, array.ndim)
    if len(axes) == 1 or (ord is None and (axis is None or len(axes) == 2)):
        return vector_norm(array, axis=axes, keepdims=keepdims, ord=2 if ord is None else ord)
    if len(axes) != 2:
        raise ValueError(f"a norm of order {ord!r} is over one or two axes, not {len(axes)}")
    result = matrix_norm(moveaxis(array, axes, (-2, -1)), ord="fro" if ord == "f" else ord)
    return expand_dims(result, axes) if keepdims else result
