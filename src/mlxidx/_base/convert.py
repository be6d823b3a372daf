"""Python and NumPy data to MLX and back, with every bit kept."""

import math
import struct
import warnings
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, Final

import mlx.core as mx
import numpy as np
from numpy.typing import NDArray

from mlxidx._base import device, dtypes, promotion
from mlxidx._base.dtypes import DType
from mlxidx._base.promotion import Scalar, SizedInt
from mlxidx._mlx import buffers
from mlxidx._mlx.compiling import fused
from mlxidx._mlx.constants import literal, protected
from mlxidx._mlx.dtype_patch import code
from mlxidx._mlx.exposure import EXPOSED, adopted
from mlxidx._mlx.memory import MAX_BYTES
from mlxidx._mlx.objects import unwrap
from mlxidx._mlx.streams import with_cpu_fallback
from mlxidx._mlx.tape import constant, step
from mlxidx._mlx.traces import TRACES
from mlxidx._mlx.tracing import require_values

_PYTHON_SCALARS: Final = frozenset({bool, int, float, complex})
_REAL_NUMPY_SCALARS: Final = np.integer, np.floating

_FLOATS_AS_THEY_ARE: Final = dtypes.codes({mx.float32, mx.float64})
_NUMPY_FLOATS: Final = dtypes.REAL_FLOATING - {mx.bfloat16}
_HALF_PRECISION: Final = dtypes.codes({mx.float16, mx.bfloat16})
_REAL_FLOATING: Final = dtypes.codes(dtypes.REAL_FLOATING)
_WHOLE: Final = dtypes.codes(dtypes.ALL - dtypes.INEXACT)
_BFLOAT16: Final = code(mx.bfloat16)
_LONG_INTEGERS: Final = dtypes.codes({mx.int32, mx.uint32, mx.int64, mx.uint64})

# In a sequence, MLX arrays are stacked on the device to stay lazy and differentiable. NumPy would drop a mask.
_READ_ONE_BY_ONE: Final = mx.array, np.ma.MaskedArray

INTEGER_RANGE: Final[dict[DType, range]] = {
    dtype: range(np.iinfo(dtypes.TO_NUMPY[dtype]).min, np.iinfo(dtypes.TO_NUMPY[dtype]).max + 1)
    for dtype in dtypes.INTEGRAL
}


_RANGE_BY_CODE: Final = {code(dtype): allowed for dtype, allowed in INTEGER_RANGE.items()}
_AS_THEY_LIE: Final = {dtypes.TO_NUMPY[dtype]: dtypes.native(dtype) for dtype in dtypes.INTEGRAL | _NUMPY_FLOATS}
_EXACT_AS_FLOAT: Final = range(-(2**53), 2**53)


class Rounded(mx.array):
    """A list or number that was read as float32, with its source. `cast` reads it anew if it then has to be float64."""

    source: Any


def _rounded_to_odd(bits: Any, lost: Any = 2**40 - 1) -> Any:
    """`bits` without those in `lost`, and with the last one set if any of those was. A float64 keeps 12 by default.

    MLX 0.32.5 makes a 16-bit float by way of float32, and so rounds twice. These values pass float32 unchanged, and
    round to 16 bits as the whole ones would.
    """
    return (bits | ((bits & lost) + lost)) & ~lost


def _shortened(library: Any, x: Any) -> Any:
    """Integers of MLX or NumPy, rounded to odd so that a long one keeps 10 to 24 binary digits."""
    size = library.abs(x.astype(library.float32))
    lost = library.array(0, x.dtype)
    for digits in range(14, 8 * x.itemsize - 10, 14):
        lost = library.where(size < 2.0 ** (digits + 10), lost, library.array(2**digits - 1, x.dtype))
    return _rounded_to_odd(x, lost)


@fused
def _integers_as_bfloat16(x: mx.array) -> mx.array:
    return mx.astype(_shortened(mx, mx.stop_gradient(x)), mx.bfloat16)


def _ready_for_half(x: mx.array) -> mx.array:
    fixed = mx.stop_gradient(x)
    odd = mx.view(_rounded_to_odd(mx.view(fixed, mx.int64)), mx.float64)
    return x - mx.where(fixed == odd, 0, fixed - odd)  # A difference keeps the gradient.


def _host_cast(value: Any, dtype: DType) -> NDArray[Any]:
    """`value` in NumPy's counterpart of `dtype`, which for bfloat16 has yet to be rounded."""
    if dtype == mx.bfloat16 and getattr(value, "dtype", None) not in (np.float32, np.float16):
        if (whole := np.asarray(value)).dtype.kind in "iu":
            value = _shortened(np, whole)
        value = _rounded_to_odd(np.asarray(value, np.float64).view(np.int64)).view(np.float64)
    return np.asarray(value, dtypes.TO_NUMPY[dtype])


def cast(x: mx.array, dtype: DType) -> mx.array:
    """`x` converted to `dtype`. Dropping an imaginary part warns, as in NumPy."""
    if code(x.dtype) == code(dtype):
        return x
    target = dtypes.native(dtype)
    if type(x) is Rounded and target == mx.float64:
        return as_array(x.source, target)
    if x.dtype == mx.complex64:
        if target == mx.bool_:
            return x != 0
        message = "Casting complex values to real discards the imaginary part"
        warnings.warn(message, np.exceptions.ComplexWarning, stacklevel=2)
        x = mx.real(x)
    elif code(target) in _HALF_PRECISION and x.dtype == mx.float64:
        x = _ready_for_half(x)
    elif code(x.dtype) in _REAL_FLOATING and code(target) in _WHOLE:
        x = step(mx.stop_gradient, x)  # MLX 0.32.5 passes a gradient through integers as if nothing were cut off.
    elif code(target) == _BFLOAT16 and code(x.dtype) in _LONG_INTEGERS:
        return step(_integers_as_bfloat16, x)
    return step(mx.astype, x, target)


def widened(x: mx.array) -> mx.array:
    """`x` with float32 in place of a 16-bit float, which is too coarse to compute in."""
    return step(mx.astype, x, mx.float32) if code(x.dtype) in _HALF_PRECISION else x


def from_parts(real: mx.array, imag: mx.array) -> mx.array:
    """complex64 from two float32 arrays of one shape, bit for bit and without a derivative."""
    return from_pairs(mx.stack([real, imag], axis=-1))


def from_pairs(pairs: mx.array) -> mx.array:
    """complex64 from float32 parts along a last axis of length 2."""
    # `a + 1j * b` would turn an infinite part into NaN and lose the sign of a zero.
    return mx.squeeze(mx.view(pairs, mx.complex64), -1)


def to_numpy(x: mx.array, purpose: str = "conversion to NumPy") -> NDArray[Any]:
    """A read-only ndarray on the data of `x`, which stays as it is whatever happens to `x`.

    bfloat16 comes as float32.
    """
    x = with_cpu_fallback(widened, unwrap(x)) if x.dtype == mx.bfloat16 else unwrap(x)
    require_values(x, purpose)  # Waits.
    return buffers.read_only(x)


def _dense(values: NDArray[Any]) -> NDArray[Any]:
    is_ready = type(values) is np.ndarray and values.flags.c_contiguous and values.flags.aligned
    return values if is_ready else np.require(values, None, ["C", "A", "E"])


def ready_dtype(values: Any) -> mx.Dtype | None:
    """The dtype of an ordinary ndarray whose memory MLX can copy as it lies. For anything else, None."""
    if type(values) is not np.ndarray or not values.size or values.nbytes > MAX_BYTES:
        return None
    return _AS_THEY_LIE.get(values.dtype) if (flags := values.flags).c_contiguous and flags.aligned else None


def from_numpy(values: NDArray[Any], dtype: DType | None = None) -> mx.array:
    """A copy of `values` in any layout or byte order, with their dtype unless `dtype` is given."""
    if dtype is None and (own := ready_dtype(values)) is not None:
        x = buffers.copy_of(values, own)
        return protected(x) if TRACES else x
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        raise TypeError("a masked array would lose its mask; call its filled() method first")
    if values.dtype.type.__name__ == "bfloat16":  # The dtype's own name is slow to make.
        return cast(from_numpy(values.view(np.uint16)).view(mx.bfloat16), dtype or mx.bfloat16)
    target = dtypes.native(dtype or dtypes.as_dtype(values.dtype))
    device.check_size(values.shape, target)
    if values.dtype.kind == "b":  # NumPy takes any nonzero byte for True, and MLX computes with the byte.
        values = values.view(np.uint8) != 0
    x = buffers.copy_of(_dense(_host_cast(values, target)), target)
    return protected(x) if TRACES else x


def scalar(value: Scalar, dtype: DType) -> mx.array:
    """A 0-d array of `dtype`. Raises OverflowError for an integer that does not fit."""
    key, target = code(dtype), dtypes.native(dtype)
    if type(value) is SizedInt:
        value = int(value)
    if key in _FLOATS_AS_THEY_ARE:
        if type(value) is float or (type(value) is int and value in _EXACT_AS_FLOAT):
            x = mx.array(float(value), target)
            return x if 0 < value < math.inf and not TRACES else literal(x, float(value))
    elif key in _HALF_PRECISION and type(value) is float:
        (bits,) = struct.unpack("q", struct.pack("d", value))
        x = mx.array(struct.unpack("d", struct.pack("q", _rounded_to_odd(bits)))[0], target)
        return literal(x, value)
    elif type(value) is int and (allowed := _RANGE_BY_CODE.get(key)):
        if value not in allowed:
            raise OverflowError(
                f"{value} is out of bounds for {dtypes.name_of(target)}, whose range is {allowed[0]} to {allowed[-1]}"
            )
        if -(2**31) <= value < 2**31 and not TRACES:
            return mx.array(value, target)
        if value < 2**63:
            return literal(mx.array(value, target), value)
    # MLX 0.32.5 passes the other cases through int64 or float32.
    return literal(mx.array(host_array(value, target), dtype=target), value)


def python_number(value: np.number[Any] | np.bool_) -> Scalar:
    """A NumPy scalar as Python's. `item` would leave a long double as it is."""
    return complex(value) if value.dtype.kind == "c" else float(value) if value.dtype.kind == "f" else value.item()


def counts_as_array(value: np.generic) -> bool:
    """Whether a NumPy scalar that is no integer takes part in promotion with its own dtype."""
    return promotion.follows_numpy() and value.dtype.kind in "fc" and value.dtype.name in dtypes.BY_NAME


def weak_operand(value: np.number[Any] | np.bool_) -> Scalar:
    """A NumPy scalar as the Python number that stands for it in promotion. An integer keeps its width."""
    if value.dtype.kind not in "iu":
        return python_number(value)
    number = SizedInt(value)
    number.dtype = dtypes.as_dtype(value.dtype)
    return number


def common(*operands: mx.array | Scalar, dtype: DType | None = None) -> list[mx.array]:
    """Arrays and Python scalars as arrays of `dtype`, by default their promoted dtype."""
    target = dtype or promotion.result_dtype(*operands)
    return [cast(x, target) if isinstance(x, mx.array) else constant(scalar(x, target)) for x in operands]


def leaf_types(value: Any) -> set[type]:
    """The types found in nested lists and tuples, or the type of `value` if it is neither."""
    found: set[type] = set()
    level: Iterable[Any] = (value,)
    for _ in range(66):  # NumPy allows 64 axes, and a list may contain itself.
        types = set(map(type, level))
        nested = {kind for kind in types if issubclass(kind, (list, tuple, range))}
        found |= types - nested
        if not nested:
            return found
        sequences = [item for item in level if type(item) in nested]
        if range in nested:  # A range costs nothing to make, so it may be far too long to list.
            device.check_size((max(map(len, sequences)),), mx.int64)
        level = list(chain.from_iterable(sequences))
    raise ValueError("the sequence is nested deeper than 64 levels")


def _with_python_numbers(value: Any) -> Any:
    if isinstance(value, (list, tuple)):
        return [_with_python_numbers(item) for item in value]
    return python_number(value) if isinstance(value, _REAL_NUMPY_SCALARS) else value


def _read_by_numpy(value: Any, types: set[type]) -> NDArray[Any]:
    """What is not made of Python's numbers alone. A mixture becomes float64 only if it holds one."""
    values = np.asarray(value)
    is_double = values.dtype in (np.float64, np.complex128)
    if is_double and isinstance(value, (list, tuple)) and np.float64 not in types and not promotion.follows_numpy():
        shared = _shared_dtype(value)
        return values if dtypes.TO_NUMPY[shared] == values.dtype else host_array(value, shared)
    return values


def host_array(value: Any, dtype: DType | None = None) -> NDArray[Any]:
    """`value` as an ndarray of `dtype`. Without one, Python's own numbers take the default dtypes."""
    if dtype is None:
        types = leaf_types(value)
        if not types <= _PYTHON_SCALARS:
            return _read_by_numpy(value, types)
        if int in types and types <= {int, bool}:
            try:
                return np.asarray(value, np.int64)
            except OverflowError:
                dtype = mx.uint64
        else:
            dtype = promotion.result_dtype(*(kind() for kind in types or {float}))
    elif type(value) not in _PYTHON_SCALARS and not isinstance(value, np.ndarray):
        types = leaf_types(value)
        if types & {type(None), str, bytes}:
            raise TypeError(f"cannot read {value!r:.80} as numbers")
        if dtype in dtypes.INTEGRAL and any(issubclass(kind, _REAL_NUMPY_SCALARS) for kind in types):
            value = _with_python_numbers(value)  # NumPy checks the range of these, and lets its own wrap.
    with np.errstate(over="ignore"):
        return _host_cast(value, dtype)


def _leaves(value: Any) -> Iterator[DType | Scalar]:
    """The Python numbers in nested sequences, and the dtypes of all else."""
    if isinstance(value, (list, tuple, range)):
        for item in value:
            yield from _leaves(item)
    elif type(value) in _PYTHON_SCALARS:
        yield value
    else:
        yield value.dtype if isinstance(value, mx.array) else dtypes.as_dtype(np.asarray(value).dtype)


def _shared_dtype(value: Any) -> DType:
    """The dtype of nested sequences of arrays and numbers. No number gets less room than the default dtypes give."""
    leaves = list(_leaves(value))
    shared = promotion.result_dtype(*leaves)
    if shared == mx.uint64 or not {int, float, complex} & set(map(type, leaves)):
        return shared
    return promotion.promote(shared, dtypes.default_float()) if shared in dtypes.INEXACT else mx.int64


def as_array(value: Any, dtype: DType | None = None) -> mx.array:
    """Anything that users pass for an array, as a plain `mx.array`."""
    if isinstance(value, mx.array):
        x = unwrap(adopted(value) if EXPOSED else value)
        x = protected(x) if TRACES else x
        return x if dtype is None else cast(x, dtype)
    if type(value) in _PYTHON_SCALARS or type(value) is SizedInt:
        return scalar(value, dtype or promotion.scalar_dtype(value))
    if isinstance(value, np.ndarray):
        return from_numpy(value, dtype)
    if isinstance(value, (list, tuple)) and any(issubclass(kind, _READ_ONE_BY_ONE) for kind in leaf_types(value)):
        shared = dtype or _shared_dtype(value)
        parts = [as_array(item, shared) for item in value]
        if len(shapes := {part.shape for part in parts}) > 1:
            raise ValueError(f"the items of a sequence must have one shape, not {sorted(shapes)}")
        return mx.stack(parts)
    return from_numpy(host_array(value, dtype), dtype)


def as_argument(value: Any) -> mx.array:
    """`as_array` for a value that has yet to meet the other operands. `x * [0.1]` must keep the digits of float64."""
    x = as_array(value)
    if isinstance(value, (list, tuple, float)) and x.dtype == mx.float32:
        x = Rounded(x)
        x.source = value
    return x
