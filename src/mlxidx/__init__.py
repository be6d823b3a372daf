"""The array API standard on MLX, with NumPy's indexing: `import mlxidx as xp`."""

# ruff: noqa: I001
# fmt: off
# First, because it is what explains a missing back end.
from mlxidx import _base  # noqa: F401
from mlxidx import fft, linalg
# Importing these gives the array classes their methods and operators.
from mlxidx._api import (  # noqa: F401
    at as _at, methods as _methods, numpy_protocols as _numpy_protocols, operators as _operators,
)
from mlxidx._api.constants import (
    __array_api_version__, e, inf, nan, newaxis, pi, bool, int8, int16, int32, int64, uint8, uint16, uint32, uint64,
    float16, bfloat16, float32, float64, complex64, complex128,
)
from mlxidx._api.creation import (
    arange, empty, empty_like, eye, full, full_like, linspace, meshgrid, ones, ones_like, tril, triu, zeros, zeros_like,
)
from mlxidx._api.data_types import astype, can_cast, finfo, iinfo, isdtype, result_type
from mlxidx._api.diagonals import diag, diagonal, fill_diagonal
from mlxidx._api.elementwise import (
    abs, acos, acosh, add, asin, asinh, atan, atan2, atanh, bitwise_and, bitwise_invert, bitwise_left_shift, bitwise_or,
    bitwise_right_shift, bitwise_xor, ceil, clip, conj, copysign, cos, cosh, divide, equal, exp, expm1, floor,
    floor_divide, greater, greater_equal, hypot, imag, isfinite, isinf, isnan, less, less_equal, log, log10, log1p,
    log2, logaddexp, logical_and, logical_not, logical_or, logical_xor, maximum, minimum, multiply, negative, nextafter,
    not_equal, positive, pow, real, reciprocal, remainder, round, sign, signbit, sin, sinh, sqrt, square, subtract, tan,
    tanh, trunc,
)
from mlxidx._api.indexing import compress, put, put_along_axis, repeat, take, take_along_axis
from mlxidx._api.inspection import __array_namespace_info__
from mlxidx._api.interchange import asarray, from_dlpack
from mlxidx._api.linear_algebra import matmul, matrix_transpose, tensordot, vecdot
from mlxidx._api.manipulation import (
    broadcast_arrays, broadcast_shapes, broadcast_to, concat, expand_dims, flip, moveaxis, permute_dims, reshape, roll,
    squeeze, stack, tile, unstack,
)
from mlxidx._api.routines import (
    argwhere, bincount, flatnonzero, ix_, nonzero, ravel_multi_index, tril_indices, triu_indices, unravel_index,
)
from mlxidx._api.searching import argmax, argmin, count_nonzero, searchsorted, where
from mlxidx._api.sets import isin, unique_all, unique_counts, unique_inverse, unique_values
from mlxidx._api.sorting import argsort, sort
from mlxidx._api.statistics import cumulative_prod, cumulative_sum, max, mean, min, prod, std, sum, var
from mlxidx._api.utilities import all, any, diff
from mlxidx._transforms import compile, grad, jvp, value_and_grad, vjp, vmap
from mlxidx._array.array import Array
from mlxidx._array.complex128 import Complex128Array
from mlxidx._array.storage import _load_array as _load_array
from mlxidx._base.dtypes import set_default_dtype

__all__ = [
    "Array", "Complex128Array", "fft", "linalg", "set_default_dtype", "__array_api_version__", "e", "inf", "nan",
    "newaxis", "pi", "bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64", "float16",
    "bfloat16", "float32", "float64", "complex64", "complex128", "arange", "empty", "empty_like", "eye", "full",
    "full_like", "linspace", "meshgrid", "ones", "ones_like", "tril", "triu", "zeros", "zeros_like", "astype",
    "can_cast", "finfo", "iinfo", "isdtype", "result_type", "diag", "diagonal", "fill_diagonal", "abs", "acos", "acosh",
    "add", "asin", "asinh", "atan", "atan2", "atanh", "bitwise_and", "bitwise_invert", "bitwise_left_shift",
    "bitwise_or", "bitwise_right_shift", "bitwise_xor", "ceil", "clip", "conj", "copysign", "cos", "cosh", "divide",
    "equal", "exp", "expm1", "floor", "floor_divide", "greater", "greater_equal", "hypot", "imag", "isfinite", "isinf",
    "isnan", "less", "less_equal", "log", "log10", "log1p", "log2", "logaddexp", "logical_and", "logical_not",
    "logical_or", "logical_xor", "maximum", "minimum", "multiply", "negative", "nextafter", "not_equal", "positive",
    "pow", "real", "reciprocal", "remainder", "round", "sign", "signbit", "sin", "sinh", "sqrt", "square", "subtract",
    "tan", "tanh", "trunc", "compress", "put", "put_along_axis", "repeat", "take", "take_along_axis",
    "__array_namespace_info__", "asarray", "from_dlpack", "matmul", "matrix_transpose", "tensordot", "vecdot",
    "broadcast_arrays", "broadcast_shapes", "broadcast_to", "concat", "expand_dims", "flip", "moveaxis", "permute_dims",
    "reshape", "roll", "squeeze", "stack", "tile", "unstack", "argwhere", "bincount", "flatnonzero", "ix_", "nonzero",
    "ravel_multi_index", "tril_indices", "triu_indices", "unravel_index", "argmax", "argmin", "count_nonzero",
    "searchsorted", "where", "isin", "unique_all", "unique_counts", "unique_inverse", "unique_values", "argsort",
    "sort", "cumulative_prod", "cumulative_sum", "max", "mean", "min", "prod", "std", "sum", "var", "all", "any",
    "diff", "compile", "grad", "jvp", "value_and_grad", "vjp", "vmap",
]
