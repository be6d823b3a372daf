"""Hypothesis strategies for arrays in any layout and for NumPy's keys, valid or not."""

import ndindex
import numpy as np
from hypothesis import strategies as st

import mlxidx as xp
from support.helpers import DTYPES, INTEGERS

seeds = st.integers(0, 2**32).map(np.random.default_rng)
shapes = st.lists(st.sampled_from([0, 1, 2, 2, 3, 3, 3, 4, 4, 5]), max_size=4).map(tuple)
dtypes = st.sampled_from(DTYPES)

LAYOUTS = [
    lambda a, module: a,
    lambda a, module: module.flip(a) if a.ndim else a,
    lambda a, module: module.permute_dims(a, tuple(range(a.ndim))[::-1]),
    lambda a, module: a[..., ::2] if a.ndim else a,
]
layouts = st.sampled_from(LAYOUTS)

_bounds = st.none() | st.integers(-6, 6) | st.sampled_from([-(2**63), 2**31, 2**70])
_steps = st.sampled_from([None, None, None, 1, -1, 2, -2, 3, 2**31 - 1, -(2**40)])
_NONSENSE = [1.0, "a", slice(None, None, 0), slice(1.0, None), [0.5], np.array([1.0]), [[0], [0, 1]], 2**70, ...]


def _indices(rng, length, shape):
    reach = length + (rng.random() < 0.05)
    dtype = np.dtype(rng.choice(INTEGERS))
    return np.asarray(rng.integers(0 if dtype.kind == "u" else -reach, max(reach, 1), shape)).astype(dtype)


@st.composite
def keys(draw, shape, basic=False):
    """A key for `shape`. Most are valid."""
    rng, entries, axis, has_ellipsis = draw(seeds), [], 0, False
    common = draw(st.sampled_from([(2,), (3,), (7,), (2, 3), (1,), (0,)]))
    kinds = ["int", "slice", "slice", "new", "ellipsis"] + ([] if basic else ["array"] * 3 + ["mask", "bool", "any"])
    for kind in draw(st.lists(st.sampled_from(kinds), max_size=len(shape) + 1)):
        length = shape[axis] if axis < len(shape) else 1
        if kind in ("int", "slice", "array", "mask") and axis >= len(shape) and rng.random() < 0.9:
            continue
        if kind == "int":
            index = _indices(rng, length, ())
            entries.append(int(index) if rng.random() < 0.7 else index[()])
        elif kind == "slice":
            entries.append(slice(draw(_bounds), draw(_bounds), draw(_steps)) if rng.random() < 0.6 else slice(None))
        elif kind == "array":
            index = _indices(rng, length, common[rng.integers(len(common) + 1) :] if rng.random() < 0.3 else common)
            entries.append(index.tolist() if index.ndim and rng.random() < 0.3 else index)
        elif kind == "mask":
            extents = shape[axis : axis + rng.integers(1, 4)] if rng.random() < 0.95 else (2,)
            mask = np.asarray(rng.random(extents) < 0.5)
            entries.append(mask.tolist() if mask.size and rng.random() < 0.3 else mask)
            axis += len(extents) - 1
        elif kind == "ellipsis" and not has_ellipsis:
            has_ellipsis = True
            entries.append(...)
            axis += rng.integers(max(len(shape) - axis, 0) + 1)
        elif kind == "bool":
            entries.append([True, True, False, np.True_, np.array(True)][rng.integers(5)])
        elif kind == "any" and rng.random() < 0.3:
            entries.append(_NONSENSE[rng.integers(len(_NONSENSE))])
        else:
            entries.append(None)
        axis += kind in ("int", "slice", "array", "mask")
    return entries[0] if len(entries) == 1 and draw(st.booleans()) else tuple(entries)


def on_device(key):
    """`key` with our arrays in place of NumPy's."""
    if isinstance(key, tuple):
        return tuple(map(on_device, key))
    return xp.asarray(key) if isinstance(key, np.ndarray) else key


def expanded(key, shape):
    """An equivalent key in ndindex's explicit form, or None if ndindex has no such form."""
    try:
        return ndindex.ndindex(key).expand(shape).raw
    except (NotImplementedError, IndexError):  # It takes no bound beyond int64.
        return None


def outcome(call):
    """The result of `call`, or the class of its error."""
    try:
        with np.errstate(all="ignore"):
            return call()
    except (IndexError, ValueError, TypeError, OverflowError) as error:
        return next(kind for kind in (IndexError, ValueError, TypeError, OverflowError) if isinstance(error, kind))


def errors_of(x, key):
    """The errors that NumPy has for `key`. Of several faults in one key, either may be reported first."""
    entries = key if isinstance(key, tuple) else (key,)
    calls = [lambda: x[key], *(lambda entry=entry: np.zeros((9,) * 4)[entry] for entry in entries)]
    faults = {error for error in map(outcome, calls) if isinstance(error, type)}
    return faults | {IndexError} if faults and len(entries) > 1 else faults
