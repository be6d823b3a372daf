"""One line of code, run with `np` as NumPy and as mlxidx, must do the same."""

import ast
import re
import warnings
import zlib

import numpy as np
import pytest

import mlxidx as xp
from support.helpers import host, random_bits, small_numbers

# The inputs that a line may name. These have the dtype under test.
SHAPES = {"s": (), "v": (5,), "w": (5,), "x": (3, 4), "y": (3, 4), "a": (4, 4), "t": (2, 3, 4), "e": (0, 3)}
FIXED = {
    "mask": np.array([True, False, True, True, False]),
    "b": np.arange(12).reshape(3, 4) % 3 == 0,
    "c": np.arange(12).reshape(3, 4) % 2 == 0,
    "i": np.array([3, -1, 0, 3], np.int8),
    "k": np.arange(12, dtype=np.uint16).reshape(3, 4) % 3,
}


def _run(code, space, inputs):
    *steps, last = ast.parse(code).body
    scope = {"np": space, **{name: space.array(value) for name, value in inputs.items()}}
    with warnings.catch_warnings(action="ignore"):
        exec(compile(ast.Module(steps, []), code, "exec"), scope)
        return eval(ast.unparse(last), scope), [scope[name] for name in inputs]


def _pairs(result, expected):
    if isinstance(expected, (list, tuple)):
        assert type(result) is type(expected)
        for pair in zip(result, expected, strict=True):
            yield from _pairs(*pair)
    else:
        yield result, expected


def _assert_alike(result, expected, exact):
    for ours, theirs in _pairs(result, expected):
        if not isinstance(theirs, (np.ndarray, np.generic)):
            assert ours == theirs
        elif exact or theirs.dtype.kind not in "fc":
            np.testing.assert_array_equal(host(ours), theirs, strict=True)
        else:
            tolerance = 8 * np.finfo(theirs.dtype).eps
            np.testing.assert_allclose(host(ours), theirs, rtol=tolerance, atol=tolerance, strict=True)


def assert_same_as_numpy(code, dtype, *, moves=False):
    """Results and inputs are NumPy's, and still are after a write to each result, which tells views from copies.

    Code that only `moves` values gets the whole range of `dtype` and must keep each one.
    """
    rng, draw = np.random.default_rng(zlib.crc32(code.encode())), random_bits if moves else small_numbers
    named = set(re.findall(r"\w+", code))
    inputs = {name: draw(rng, shape, dtype) for name, shape in SHAPES.items() if name in named}
    inputs |= {name: value for name, value in FIXED.items() if name in named}
    ours, theirs = _run(code, xp, inputs), _run(code, np, inputs)
    _assert_alike(ours, theirs, moves)
    for result, expected in _pairs(ours[0], theirs[0]):
        if isinstance(expected, np.ndarray) and expected.ndim and expected.flags.writeable:
            result[...] = expected[...] = 1
    _assert_alike(ours[1], theirs[1], moves)


def assert_refused(code, message, *, by_numpy=True):
    """We raise the kind of error that NumPy raises, with `message` in it, and leave the inputs as they were."""
    inputs = {name: np.arange(np.prod(shape), dtype=np.float32).reshape(shape) for name, shape in SHAPES.items()}
    inputs |= FIXED
    kinds = TypeError, ValueError, IndexError, OverflowError
    if by_numpy:
        with pytest.raises(kinds) as theirs:
            _run(code, np, inputs)
        kinds = tuple(kind for kind in kinds if isinstance(theirs.value, kind))
    scope = {name: xp.asarray(value) for name, value in inputs.items()}
    with pytest.raises(kinds, match=message):
        exec(code, {"np": xp, **scope})
    _assert_alike([scope[name] for name in inputs], list(inputs.values()), True)
