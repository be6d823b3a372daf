"""Keys made of integers, slices and new axes. None of this waits for the device."""

from typing import Any, Final, TypeAlias

import mlx.core as mx

from mlxidx._base.axes import MAX_EXTENT, Shape
from mlxidx._mlx.objects import mlx_copy, mlx_get, mlx_set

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


def _split_of_overflow(key: Basic) -> tuple[Basic, Basic, int] | None:
    """The key as all but the last entry of a range and that entry, with the axis where they meet, if it must be cut.

    MLX 0.32.5 finds a slice's length from its span plus its step, in an int32.
    """
    for place, entry in enumerate(key):
        if type(entry) is range and len(entry) > 1 and len(entry) * abs(entry.step) > MAX_EXTENT:
            most, last = ((*key[:place], part, *key[place + 1 :]) for part in (entry[:-1], entry[-1:]))
            return most, last, sum(not isinstance(earlier, int) for earlier in key[:place])
    return None


def select(x: mx.array, key: Basic) -> mx.array:
    """`x[key]`, as a new handle."""
    if not key:
        return mlx_copy(x)
    if x.size > MAX_EXTENT // 2 and (split := _split_of_overflow(key)):
        return mx.concatenate([select(x, split[0]), select(x, split[1])], split[2])
    slices = _slices(key)
    return mx.reshape(mlx_get(x, slices) if slices else mlx_copy(x), selected_shape(x.shape, key))


def replace(x: mx.array, key: Basic, values: mx.array) -> mx.array:
    """`x` with `values` in place of `x[key]`. They have its dtype and are 0-d or of the selected shape."""
    if not key and values.shape == x.shape:
        return values
    if x.size > MAX_EXTENT // 2 and (split := _split_of_overflow(key)):
        most, last = mx.split(values, [values.shape[split[2]] - 1], split[2]) if values.ndim else (values, values)
        return replace(replace(x, split[0], most), split[1], last)
    slices = _slices(key)
    if values.ndim:
        extents = [1 if isinstance(entry, int) else len(entry) for entry in key if entry is not None]
        values = mx.reshape(values, (*extents, *x.shape[len(slices) :]))
    result = mlx_copy(x)
    mlx_set(result, slices, values)
    return result


NATIVE_BOUNDS: Final = frozenset({int, type(None)})


def is_native(key: Any, shape: Shape) -> bool:
    """Whether MLX reads `key` as NumPy does, or else raises: it has integers in range, forward slices and the like."""
    axis, has_integer, has_new_axis, has_ellipsis = 0, False, False, False
    for entry in key if type(key) is tuple else (key,):
        if type(entry) is slice:
            if type(entry.start) not in NATIVE_BOUNDS or type(entry.stop) not in NATIVE_BOUNDS:
                return False
            if (step := entry.step) is not None and not (
                type(step) is int and 0 < step <= MAX_EXTENT - max(shape or [0])
            ):
                return False
        elif type(entry) is int:
            if has_ellipsis:  # What follows it counts from the end.
                length = shape[axis - len(key) + 1] if len(key) <= len(shape) + 1 else 0
            else:
                length = shape[axis] if axis < len(shape) else 0
            if not -length <= entry < length:
                return False
            has_integer = True
        elif entry is None:
            has_new_axis = True
            continue
        elif entry is ... and not has_ellipsis:
            has_ellipsis = True
            continue
        else:
            return False
        axis += 1
    return axis <= len(shape) < 32 and not (
        has_new_axis and (has_integer or len(key if type(key) is tuple else ()) > 32)
    )
