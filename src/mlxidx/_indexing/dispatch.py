"""The choice of a route for each indexed access, with every threshold.

Each function lists the routes that can serve an access, and whether each pays. The first that pays is taken.
Thresholds count elements unless they say bytes. Those for GPUs were measured with CUDA.
"""

from collections.abc import Mapping
from typing import Final, Literal, TypeAlias, TypeVar

import mlx.core as mx

from mlxidx._base import dtypes
from mlxidx._base.axes import MAX_EXTENT
from mlxidx._indexing.spec import Access
from mlxidx._kernels.dims import MAX_AXES
from mlxidx._kernels.gather_scatter import STAGED_BYTES
from mlxidx._kernels.launch import LEAST_INPUT

GatherRoute: TypeAlias = Literal["bits", "staged", "kernel", "numpy", "along", "take"]
SetRoute: TypeAlias = Literal["bits", "kernel", "numpy", "along", "scatter"]
AddRoute: TypeAlias = Literal["local", "grouped", "ordered", "kernel", "along", "scatter", "totals"]
OtherRoute: TypeAlias = Literal["local", "grouped", "kernel", "numpy", "scatter", "keys"]
Route = TypeVar("Route", bound=str)

# Up to here the call is the whole cost.
TINY: Final = 2**10
# Up to here a copy costs less than any way around it.
SMALL: Final = 2**14
# A selection this many times smaller than its array must not pay for a pass over that array.
SPARSE: Final = 16
# From here a copy of the array costs more than ordering the entries of an update, or waiting for them. On the
# CPU, from an eighth of it.
LARGE_BYTES: Final = 2**22
# From here a kernel repays its launch: where MLX moves rows, and where it strides or collides.
KERNEL_FOR_ROWS: Final = 2**22
KERNEL_FOR_ITEMS: Final = 2**19
# Sums collide if each place has this many entries.
CROWDED: Final = 32
# Up to here a GPU's `take_along_axis`, which has all derivatives, costs less than rules in Python.
ALONG_ON_GPU: Final = 2**19
# The CPU's `*_along_axis` calls run down columns, which suits rows of up to this length, or small work.
NARROW: Final = 8
ALONG_ON_CPU: Final = 2**15
# From here NumPy's `take` repays filling a result for it, for rows of up to this many bytes.
HOST_GATHER: Final = 2**18
HOST_ROW_BYTES: Final = 512
# Rows worth staging in threadgroup memory are long and many enough to occupy the GPU.
STAGED_FROM_BYTES: Final = 4096
STAGED_ROWS: Final = 256
# Sorting the entries by destination pays for this many elements, in rows at least this long.
ORDERED: Final = 2**25
ORDERED_INNER: Final = 16


def choose(options: Mapping[Route, bool | None]) -> Route:
    """The first route that pays. One that cannot serve the access has None."""
    return next(route for route, pays in options.items() if pays)


def _if(can: bool, pays: bool = True) -> bool | None:
    return pays if can else None


def is_sparse(selected: int, size: int) -> bool:
    """Whether a pass over an array of `size` would cost much more than its `selected` elements."""
    return size > SMALL and selected * SPARSE <= size


def is_bulk(selected: int, size: int) -> bool:
    """Whether an update is so large that its slices are better cut out than spelled as index arrays."""
    return selected > SMALL and not is_sparse(selected, size)


def _is_dense(access: Access) -> bool:
    return not is_sparse(access.selected, access.size)


def is_in_place(access: Access) -> bool:
    """Whether an update must not copy its array. A kernel always writes a new one, and MLX's scatter need not."""
    large = LARGE_BYTES // 8 if access.on_cpu else LARGE_BYTES
    return access.nbytes >= large and not _is_dense(access) and not access.spec.onto_zeros


def _is_half(access: Access) -> bool:
    return access.dtype.size == 2 and access.dtype in dtypes.REAL_FLOATING


def _has_along_form(access: Access) -> bool:
    return access.size <= MAX_EXTENT and access.selected <= MAX_EXTENT


def _suits_cpu_along(access: Access) -> bool:
    return access.spec.along or access.inner <= NARROW or access.selected <= ALONG_ON_CPU


def mlx_derives_gather(access: Access) -> bool:
    """Whether MLX's derivative of a read will do. It sums in the array's own dtype, and on Metal not in 8 bytes."""
    return access.dtype not in dtypes.INEXACT or (not _is_half(access) and (access.on_cpu or access.dtype.size == 4))


def drops_gradients(access: Access) -> bool:
    """Whether entries may be dropped. MLX 0.32.5 multiplies their gradients by 0, which leaves NaN for an infinity."""
    return access.spec.mode == "fill" and not access.spec.is_hidden and access.dtype in dtypes.INEXACT


def gather(access: Access, traced: bool) -> GatherRoute:
    """The route of a read. Under a transform it is given rules, unless it is "along" and drops no gradients."""
    count, along, selected = len(access.lengths), access.spec.along, access.selected
    kernel = access.has_kernels and count <= 2 and len(access.shape) <= MAX_AXES and access.size >= LEAST_INPUT
    row_bytes = access.length * access.dtype.size
    staged = kernel and count == access.inner == 1 and row_bytes <= STAGED_BYTES and access.entries < 2**30
    if access.outer > 1 or along:
        kernel_pays = selected >= KERNEL_FOR_ITEMS
    else:  # MLX moves single items as fast as a kernel does.
        kernel_pays = access.inner > 1 and selected >= KERNEL_FOR_ROWS
    # A kernel also applies the mode, for which MLX needs further passes.
    kernel_pays = kernel_pays or (not access.in_range and (selected > SMALL or not traced))

    if count > 1:  # Their axes are joined, which may copy the array.
        along_pays = _is_dense(access) and (traced or (access.on_cpu and selected > SMALL)) and access.inner <= NARROW
        along_pays = along_pays and (access.on_cpu or selected <= ALONG_ON_GPU)
    elif access.on_cpu:
        along_pays = selected <= TINY or access.inner <= NARROW or (traced and selected <= ALONG_ON_CPU)
    else:
        along_pays = selected <= (ALONG_ON_GPU if traced else TINY)
    on_host = access.in_range or (access.spec.mode == "clip" and mx.uint64 not in access.index_dtypes)
    piece = access.inner * access.dtype.size  # MLX moves pieces of 4 bytes, and long rows, as fast as NumPy does.
    host_pays = selected >= HOST_GATHER and piece <= HOST_ROW_BYTES and (piece > 4 or not access.in_range)
    options: dict[GatherRoute, bool | None] = {
        "bits": _if(access.as_bits),
        "staged": _if(
            staged and access.outer < 2**31,
            row_bytes >= STAGED_FROM_BYTES and access.outer >= STAGED_ROWS and access.length <= 4 * access.entries,
        ),
        "kernel": _if(kernel, kernel_pays),
        "numpy": _if(on_host and access.on_cpu and count == 1 and not (along or traced), host_pays),
        "along": _if(
            (along or _has_along_form(access)) and (mlx_derives_gather(access) or not traced), along or along_pays
        ),
        "take": True,
    }
    return choose(options)


def scatter_set(access: Access) -> SetRoute:
    """The route of an assignment."""
    # On a GPU, MLX's scatter needs help with repeats, modes and 8-byte items.
    is_plain = access.in_range and (access.spec.distinct or access.single) and access.dtype.size < 8
    is_many = access.selected >= (KERNEL_FOR_ROWS if access.outer == 1 else KERNEL_FOR_ITEMS)
    kernel_pays = not is_plain or (is_many and (access.inner > 1 or access.outer > 1))
    on_host = access.on_cpu and access.spec.mode != "fill" and not access.spec.along and len(access.lengths) == 1
    along = access.on_cpu and access.spec.mode != "fill" and _has_along_form(access)
    options: dict[SetRoute, bool | None] = {
        "bits": _if(access.as_bits, not is_in_place(access)),
        "kernel": _if(access.has_kernels, kernel_pays and not is_in_place(access)),
        "numpy": _if(on_host, not _suits_cpu_along(access) and _is_dense(access)),
        "along": _if(along, access.spec.along or access.selected > TINY),
        "scatter": True,
    }
    return choose(options)


def _is_crowded(access: Access) -> bool:
    """Whether a reduction has enough entries to repay a kernel, which spares MLX's colliding atomics."""
    if access.entries >= CROWDED * access.length:
        return access.selected >= KERNEL_FOR_ITEMS // 4
    return access.selected >= (KERNEL_FOR_ITEMS if access.inner == 1 else KERNEL_FOR_ROWS)


def is_ordered(access: Access) -> bool:
    """Whether a sum into this selection is worth sorting by destination."""
    return access.inner >= ORDERED_INNER and access.selected >= ORDERED


def can_group(access: Access) -> bool:
    """Whether a reduction can go by the grouping of its entries, which needs no atomics."""
    is_wide_real = access.dtype.size >= 4 and access.dtype != mx.complex64
    return (access.has_kernels or access.as_bits) and is_wide_real and max(access.size, access.selected) < MAX_EXTENT


def _grouped(access: Access) -> bool | None:
    return _if(can_group(access), access.as_bits and not is_in_place(access))


def scatter_add(access: Access) -> AddRoute:
    """The route of a sum."""
    is_complex = access.dtype == mx.complex64
    by_mlx = not _is_half(access) and (access.dtype.size <= 4 or is_complex or access.on_cpu)
    kernel = access.has_kernels and not is_complex
    ordered = kernel and not access.spec.along and max(access.entries, access.length) <= MAX_EXTENT
    # A kernel takes two more passes over the array than MLX's scatter does.
    is_enough = _is_crowded(access) and (access.spec.onto_zeros or 2 * access.selected >= access.size)
    kernel_pays = not by_mlx or is_enough or (not access.in_range and access.nbytes < LARGE_BYTES)
    along_pays = access.selected > TINY and (access.spec.onto_zeros or _is_dense(access))
    options: dict[AddRoute, bool | None] = {
        "local": _if(not (access.spec.onto_zeros or access.spec.is_local), is_in_place(access) and not by_mlx),
        "grouped": _grouped(access),
        "ordered": _if(ordered, kernel_pays and is_ordered(access)),
        "kernel": _if(kernel, kernel_pays),
        "along": _if(access.on_cpu and _has_along_form(access), along_pays),
        "scatter": _if(by_mlx),
        "totals": True,
    }
    return choose(options)


def sums_by_columns(access: Access) -> bool:
    """For the route "along" of a sum: whether to run down columns, and not give each element a position."""
    return _suits_cpu_along(access)


def min_max(access: Access) -> OtherRoute:
    """The route of a minimum or maximum."""
    by_mlx = access.dtype in dtypes.INTEGRAL and (access.dtype.size == 4 or access.on_cpu)
    kernel = access.has_kernels and access.dtype.size <= 4
    on_host = access.on_cpu and access.in_range and len(access.shape) == 1
    on_host = on_host and access.dtype.size >= 4 and access.dtype != mx.complex64
    is_real = access.dtype in dtypes.REAL_FLOATING  # These take two of MLX's scatters.
    options: dict[OtherRoute, bool | None] = {
        "local": _if(not access.spec.is_local, is_in_place(access) and not by_mlx),
        "grouped": _grouped(access),
        "kernel": _if(kernel, not by_mlx or (_is_crowded(access) and access.entries >= CROWDED * access.length)),
        "numpy": _if(on_host, access.selected > SMALL and _is_dense(access)),
        "scatter": _if(by_mlx or (access.on_cpu and is_real), by_mlx or access.selected <= TINY),
        "keys": True,
    }
    return choose(options)


def by_rows(access: Access) -> OtherRoute:
    """The route of any other update. It passes over the whole array, unless that is a copy of its rows."""
    options: dict[OtherRoute, bool | None] = {
        "local": _if(not access.spec.is_local, is_in_place(access)),
        "scatter": True,
    }
    return choose(options)
