"""The array API standard on MLX, with NumPy's indexing: `import mlxidx as xp`."""

# This is the one list of public names. `name as name` tells type checkers that each is public.
# ruff: noqa: I001
# fmt: off
import typing as _typing

# First, because it is what explains a missing back end.
from mlxidx import _mlx  # noqa: F401
from mlxidx import fft as fft, lib as lib, linalg as linalg, random as random
# Importing this gives the array classes their methods and operators.
from mlxidx._api import methods as _methods  # noqa: F401
from mlxidx._api.averages import average as average, corrcoef as corrcoef, cov as cov, ptp as ptp
from mlxidx._api.choosing import (
    choose as choose, compress as compress, copyto as copyto, extract as extract, place as place, putmask as putmask,
    select as select,
)
from mlxidx._api.constants import (
    __array_api_version__ as __array_api_version__, e as e, inf as inf, nan as nan, newaxis as newaxis, pi as pi,
    bool as bool, int8 as int8, int16 as int16, int32 as int32, int64 as int64, uint8 as uint8, uint16 as uint16,
    uint32 as uint32, uint64 as uint64, float16 as float16, bfloat16 as bfloat16, float32 as float32,
    float64 as float64, complex64 as complex64, complex128 as complex128, euler_gamma as euler_gamma, bool_ as bool_,
    int_ as int_, intp as intp, double as double,
)
from mlxidx._api.closeness import allclose as allclose, array_equal as array_equal, isclose as isclose
from mlxidx._api.creation import (
    arange as arange, empty as empty, empty_like as empty_like, eye as eye, full as full, full_like as full_like,
    identity as identity, linspace as linspace, meshgrid as meshgrid, ones as ones, ones_like as ones_like, tri as tri,
    tril as tril, triu as triu, zeros as zeros, zeros_like as zeros_like,
)
from mlxidx._api.data_types import (
    astype as astype, can_cast as can_cast, finfo as finfo, iinfo as iinfo, isdtype as isdtype,
    result_type as result_type,
)
from mlxidx._api.diagonals import diag as diag, diagonal as diagonal, fill_diagonal as fill_diagonal
from mlxidx._api.dtype_hierarchy import (
    complexfloating as complexfloating, dtype as dtype, floating as floating, generic as generic, inexact as inexact,
    integer as integer, iscomplexobj as iscomplexobj, isrealobj as isrealobj, isscalar as isscalar,
    issubdtype as issubdtype, number as number, promote_types as promote_types, signedinteger as signedinteger,
    unsignedinteger as unsignedinteger,
)
from mlxidx._api.editing import delete as delete, insert as insert
from mlxidx._api.einsum import einsum as einsum
from mlxidx._api.elementwise.arithmetic import (
    abs as abs, ceil as ceil, conj as conj, copysign as copysign, divide as divide, divmod as divmod, fabs as fabs,
    floor as floor, floor_divide as floor_divide, imag as imag, negative as negative, nextafter as nextafter,
    positive as positive, pow as pow, real as real, reciprocal as reciprocal, remainder as remainder, rint as rint,
    sign as sign, square as square, trunc as trunc,
)
from mlxidx._api.elementwise.beyond_standard import (
    angle as angle, deg2rad as deg2rad, exp2 as exp2, float_power as float_power, fmax as fmax, fmin as fmin,
    fmod as fmod, iscomplex as iscomplex, isneginf as isneginf, isposinf as isposinf, isreal as isreal,
    nan_to_num as nan_to_num, rad2deg as rad2deg, sinc as sinc,
)
from mlxidx._api.elementwise.comparison import (
    equal as equal, greater as greater, greater_equal as greater_equal, isfinite as isfinite, isinf as isinf,
    isnan as isnan, less as less, less_equal as less_equal, not_equal as not_equal, signbit as signbit,
)
from mlxidx._api.elementwise.logic import (
    bitwise_and as bitwise_and, bitwise_invert as bitwise_invert, bitwise_left_shift as bitwise_left_shift,
    bitwise_or as bitwise_or, bitwise_right_shift as bitwise_right_shift, bitwise_xor as bitwise_xor,
    logical_and as logical_and, logical_not as logical_not, logical_or as logical_or, logical_xor as logical_xor,
)
from mlxidx._api.elementwise.transcendental import (
    acos as acos, acosh as acosh, asin as asin, asinh as asinh, atan as atan, atan2 as atan2, atanh as atanh,
    cos as cos, cosh as cosh, exp as exp, expm1 as expm1, hypot as hypot, log as log, log10 as log10, log1p as log1p,
    log2 as log2, logaddexp as logaddexp, sin as sin, sinh as sinh, sqrt as sqrt, tan as tan, tanh as tanh,
)
from mlxidx._api.histograms import digitize as digitize, histogram as histogram
from mlxidx._api.index_tricks import (
    c_ as c_, diag_indices as diag_indices, diag_indices_from as diag_indices_from, index_exp as index_exp,
    indices as indices, iterable as iterable, mask_indices as mask_indices, mgrid as mgrid, ndenumerate as ndenumerate,
    ndindex as ndindex, ogrid as ogrid, r_ as r_, s_ as s_, tril_indices_from as tril_indices_from,
    triu_indices_from as triu_indices_from,
)
from mlxidx._api.indexing import (
    put as put, put_along_axis as put_along_axis, repeat as repeat, take as take, take_along_axis as take_along_axis,
)
from mlxidx._api.inspection import __array_namespace_info__ as __array_namespace_info__
from mlxidx._api.interchange import asarray as asarray, from_dlpack as from_dlpack
from mlxidx._api.joining import (
    append as append, array_split as array_split, block as block, column_stack as column_stack, concat as concat,
    concatenate as concatenate, dsplit as dsplit, dstack as dstack, hsplit as hsplit, hstack as hstack, split as split,
    stack as stack, vsplit as vsplit, vstack as vstack,
)
from mlxidx._api.linear_algebra import (
    diagflat as diagflat, matmul as matmul, matrix_transpose as matrix_transpose, tensordot as tensordot,
    trace as trace, vecdot as vecdot,
)
from mlxidx._api.log_ranges import geomspace as geomspace, logspace as logspace
from mlxidx._api.manipulation import (
    broadcast_arrays as broadcast_arrays, broadcast_shapes as broadcast_shapes, broadcast_to as broadcast_to,
    expand_dims as expand_dims, flip as flip, moveaxis as moveaxis, permute_dims as permute_dims, reshape as reshape,
    roll as roll, squeeze as squeeze, tile as tile, unstack as unstack,
)
from mlxidx._api.missing import explain_missing as _explain_missing
from mlxidx._api.padding import pad as pad
from mlxidx._api.products import (
    convolve as convolve, cross as cross, dot as dot, inner as inner, kron as kron, outer as outer, polyval as polyval,
    vdot as vdot,
)
from mlxidx._api.quantiles import (
    median as median, nanmedian as nanmedian, nanpercentile as nanpercentile, nanquantile as nanquantile,
    percentile as percentile, quantile as quantile,
)
from mlxidx._api.reductions import (
    all as all, amax as amax, amin as amin, any as any, cumprod as cumprod, cumsum as cumsum, max as max, mean as mean,
    min as min, prod as prod, std as std, sum as sum, var as var,
)
from mlxidx._api.routines import (
    argwhere as argwhere, bincount as bincount, flatnonzero as flatnonzero, ix_ as ix_, nonzero as nonzero,
    ravel_multi_index as ravel_multi_index, tril_indices as tril_indices, triu_indices as triu_indices,
    unravel_index as unravel_index,
)
from mlxidx._api.sampled import gradient as gradient, interp as interp
from mlxidx._api.searching import (
    argmax as argmax, argmin as argmin, count_nonzero as count_nonzero, searchsorted as searchsorted, where as where,
)
from mlxidx._api.set_routines import (
    intersect1d as intersect1d, lexsort as lexsort, setdiff1d as setdiff1d, setxor1d as setxor1d,
    sort_complex as sort_complex, union1d as union1d, unique as unique,
)
from mlxidx._api.segments import segment_reduce as segment_reduce, segment_softmax as segment_softmax
from mlxidx._api.sets import (
    isin as isin, unique_all as unique_all, unique_counts as unique_counts, unique_inverse as unique_inverse,
    unique_values as unique_values,
)
from mlxidx._api.shapes import (
    atleast_1d as atleast_1d, atleast_2d as atleast_2d, atleast_3d as atleast_3d, fliplr as fliplr, flipud as flipud,
    resize as resize, rot90 as rot90, trim_zeros as trim_zeros,
)
from mlxidx._api.skipping_nan import (
    nanargmax as nanargmax, nanargmin as nanargmin, nancumprod as nancumprod, nancumsum as nancumsum, nanmax as nanmax,
    nanmean as nanmean, nanmin as nanmin, nanprod as nanprod, nanstd as nanstd, nansum as nansum, nanvar as nanvar,
)
from mlxidx._api.sorting import (
    argpartition as argpartition, argsort as argsort, partition as partition, sort as sort, top_k as top_k,
)
from mlxidx._api.spellings import (
    absolute as absolute, arccos as arccos, arccosh as arccosh, arcsin as arcsin, arcsinh as arcsinh, arctan as arctan,
    arctan2 as arctan2, arctanh as arctanh, around as around, array as array, ascontiguousarray as ascontiguousarray,
    clip as clip, conjugate as conjugate, copy as copy, invert as invert, left_shift as left_shift, mod as mod,
    ndarray as ndarray, ndim as ndim, power as power, ravel as ravel, right_shift as right_shift, round as round,
    shape as shape, size as size, swapaxes as swapaxes, transpose as transpose, true_divide as true_divide,
)
from mlxidx._api.statistics import cumulative_prod as cumulative_prod, cumulative_sum as cumulative_sum
from mlxidx._api.ufuncs import (
    add as add, maximum as maximum, minimum as minimum, multiply as multiply, subtract as subtract,
)
from mlxidx._api.utilities import diff as diff
from mlxidx._array.array import Array as Array
from mlxidx._array.complex128 import Complex128Array as Complex128Array
from mlxidx._array.pickling import _load_array as _load_array
from mlxidx._base.dtypes import set_default_dtype as set_default_dtype
from mlxidx._transforms.arrays import eval as eval, returns_arrays as returns_arrays, stop_gradient as stop_gradient
from mlxidx._transforms.batching import vmap as vmap
from mlxidx._transforms.checkpointing import checkpoint as checkpoint
from mlxidx._transforms.compiling import compile as compile
from mlxidx._transforms.gradients import grad as grad, value_and_grad as value_and_grad
from mlxidx._transforms.jacobians import jvp as jvp, vjp as vjp

__version__ = "0.2.0"

if not _typing.TYPE_CHECKING:  # A checker would take a computed list for an empty one, and accept any name.
    __all__ = [name for name in dir() if name.startswith("__array_") or not name.startswith("_")]
    __getattr__ = _explain_missing(__name__)
