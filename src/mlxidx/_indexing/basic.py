"""Keys made of integers, slices and new axes. None of this waits for the device."""

from typing import TypeAlias

import mlx.core as mx

from mlxidx._base.axes import Shape
from mlxidx._mlx.objects import mlx_get, mlx_set, unwrap

# Integers and ranges are in bounds and count from the front. Axes past the last entry are taken whole.
Basic: TypeAlias = tuple[int | range | None, ...]


def as_slice(entry: int | range) -> slice:
    """The slice of the same entries, with no number beyond the axis, which MLX 0.32.5 would overflow."""
    if isinstance(entry, int):
        return slice(entry, entry + 1)
    if len(entry) < 2:
        return slice(entry.start, entry.start + 1) if entry else slice(0, 0)
    if entry.step > 0:
        return slice(entry.start, entry[-1] + 1, entry.step)
    return slice(entry.start, entry[-1] - 1 if entry[-1] else None, entry.step)


def selected_shape(shape: Shape, key: Basic) -> Shape:
    """The shape of `x[key]`."""
    kept = [1 if entry is None else len(entry) for entry in key if not isinstance(entry, int)]
    return (*kept, *shape[len(key) - key.count(None) :])


def _slices(key: Basic) -> tuple[slice, ...]:
    # MLX 0.32.5 misplaces integers and new axes among slices, so it is given slices alone.
    return tuple([as_slice(entry) for entry in key if entry is not None])


def select(x: mx.array, key: Basic) -> mx.array:
    """`x[key]`, as a new handle."""
    if not key:
        return unwrap(x)
    slices = _slices(key)
    return mx.reshape(mlx_get(x, slices) if slices else unwrap(x), selected_shape(x.shape, key))


def replace(x: mx.array, key: Basic, values: mx.array) -> mx.array:
    """`x` with `values` in place of `x[key]`. They have its dtype and are 0-d or of the selected shape."""
    if not key and values.shape == x.shape:
        return values
    slices = _slices(key)
    if values.ndim:
        extents = [1 if isinstance(entry, int) else len(entry) for entry in key if entry is not None]
        values = mx.reshape(values, (*extents, *x.shape[len(slices) :]))
    result = unwrap(x)
    mlx_set(result, slices, values)
    return result


def compose(outer: Basic, inner: Basic) -> Basic:
    """The one key that selects `x[outer][inner]`, which must not be empty."""
    merged: list[int | range | None] = []
    remaining = iter(outer)
    for entry in inner:
        if entry is None:
            merged.append(None)
            continue
        for earlier in remaining:
            if isinstance(earlier, int):
                merged.append(earlier)
                continue
            if earlier is not None:
                merged.append(earlier[entry] if isinstance(entry, int) else earlier[as_slice(entry)])
            elif isinstance(entry, range):
                merged.append(None)
            break
        else:
            merged.append(entry)
    return (*merged, *remaining)
