"""The one change that mlxidx makes to MLX.

In MLX 0.32.5 `mx.Dtype` raises on `== None`, on pickling and on deep copies. Each of those raised
before, so no working program is altered. It also gains the attributes by which NumPy, Dask, xarray and zarr
read a dtype, and serves as NumPy's scalar types do, in a call and in `isinstance`. Two answers change: it is
`callable`, and equals what the `np.dtype` of its name equals, apart from None.
"""

import pkgutil
from collections.abc import Callable
from functools import partial
from typing import Any, Final

import mlx.core as mx
import numpy as np

# The hash of a dtype is its number in MLX's enumeration. Comparing these runs no Python code, as `==` now does.
code: Final = hash


def is_spelled(name: str, other: object) -> bool:
    """Whether NumPy reads `other` as the dtype `name`. For a value that is no spelling of a dtype, NotImplemented."""
    if not isinstance(other, (str, type, np.dtype)):
        return NotImplemented
    if other is np.generic:
        # `np.isdtype` of NumPy 2.4 tries this first. It would then take ours for np.float32, and miss it in a set.
        raise TypeError(f"np.isdtype cannot read mlxidx's {name}; use xp.isdtype, or convert it with np.dtype")
    try:
        theirs = np.dtype(other)
    except (TypeError, ValueError, SyntaxError):
        return other == name  # NumPy does not know "bfloat16".
    return theirs.name == name and theirs.isnative


def _equal(self: mx.Dtype, other: object) -> bool:
    return code(self) == code(other) if type(other) is mx.Dtype else is_spelled(_name(self), other)


def _name(self: mx.Dtype) -> str:
    return str(self).rpartition(".")[2]


def _reduce(self: mx.Dtype) -> tuple[Any, ...]:
    name = _name(self)
    return pkgutil.resolve_name, (f"mlx.core:{'bool_' if name == 'bool' else name}",)


def _numpy_dtype(self: mx.Dtype) -> np.dtype[Any]:
    if self == mx.bfloat16:
        raise AttributeError("NumPy has no bfloat16; convert the array to float32 with astype")
    return np.dtype(_name(self))


def _as_in_numpy(name: str, self: mx.Dtype) -> Any:
    return getattr(_numpy_dtype(self), name)


# The attributes that a dtype takes from NumPy's of the same name.
LIKE_NUMPY: Final = frozenset(name for name in dir(np.dtype) if not name.startswith("_"))

_FOR_NUMPY: Final[dict[str, Callable[[mx.Dtype], Any]]] = {
    **{name: partial(_as_in_numpy, name) for name in LIKE_NUMPY},
    "__numpy_dtype__": _numpy_dtype,
    "name": _name,
    "kind": lambda self: "f" if self == mx.bfloat16 else _numpy_dtype(self).kind,
    "itemsize": lambda self: self.size,
}


def apply() -> None:
    """Make comparison with None, pickling and copying of `mx.Dtype` work, and let NumPy read every dtype."""
    for name, method in ("__eq__", _equal), ("__reduce__", _reduce):
        setattr(mx.Dtype, name, method)
    for name, getter in _FOR_NUMPY.items():
        setattr(mx.Dtype, name, property(getter))


def add_method(name: str, method: Callable[..., Any]) -> None:
    """Give `mx.Dtype` a method that needs arrays, which this layer cannot make."""
    setattr(mx.Dtype, name, method)
