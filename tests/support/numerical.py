"""One line of numerical code must give NumPy's results: in double precision wholly, and by default without float64."""

import re
import warnings
import zlib

import numpy as np
import pytest

import mlxidx as xp
from support.helpers import host
from support.twins import SHAPES, _pairs, _run

REAL = ["int8", "uint8", "int64", "uint64", "float16", "float32", "float64"]
NUMERIC = [*REAL, "complex64", "complex128"]


def _inputs(code, dtype):
    """Those of `twins`, and: `d` with repeats; `n` with NaN and `z` with a row of it; `f` with the special values."""
    rng, dtype = np.random.default_rng(zlib.crc32(code.encode())), np.dtype(dtype)

    def draw(shape):
        if dtype.kind in "biu":
            return np.asarray(rng.integers(-3 if dtype.kind == "i" else 0, 2 if dtype.kind == "b" else 5, shape), dtype)
        parts = rng.uniform(-2, 2, (2, *shape))
        return np.asarray(parts[0] + 1j * parts[1] if dtype.kind == "c" else parts[0], dtype)

    inputs = {name: draw(shape) for name, shape in (SHAPES | {"n": (3, 4), "z": (3, 4), "f": (8,)}).items()}
    inputs["d"] = rng.choice(draw((3,)), (12, 2, 2))
    if dtype.kind in "fc":
        inputs["n"][[0, 1, 1], [2, 0, 3]] = inputs["z"][1] = inputs["z"][0, 0] = np.nan
        inputs["f"][:5] = np.nan, np.inf, -np.inf, 0, -0.0
    inputs["b"] = np.arange(12).reshape(3, 4) % 3 != 1
    inputs["up"] = np.array([0, 1, 3, 4, 6], inputs["s"].real.dtype)
    return {name: inputs[name] for name in inputs.keys() & re.findall(r"\w+", code)}


def _compare(code, dtype, check_dtype):
    inputs = _inputs(code, dtype)
    for ours, theirs in _pairs(_run(code, xp, inputs), _run(code, np, inputs)):
        if isinstance(theirs, (np.ndarray, np.generic, float)):
            assert xp.isscalar(ours) or not np.isscalar(theirs)
            ours, theirs = host(ours), np.asarray(theirs)
            check_dtype(ours.dtype, theirs.dtype)
            assert ours.shape == theirs.shape
            if theirs.dtype.kind in "fc":
                floats = [kind for kind in (ours.dtype, theirs.dtype, np.dtype(dtype)) if kind.kind in "fc"]
                tolerance = max(np.finfo(kind).eps * (8 if kind == np.float16 else 64) for kind in floats)
                np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance)
            else:
                np.testing.assert_array_equal(ours, theirs)
        else:
            assert (type(ours), ours) == (type(theirs), theirs)


def assert_like_numpy(code, dtype):
    """The values and shapes are NumPy's under both default dtypes, and the inputs end as NumPy's do."""
    given = np.dtype(dtype)

    def as_numpy(ours, theirs):
        # Where a NumPy ufunc gives narrow integers a narrow float, we give the default one.
        assert ours == theirs or (given.kind in "biu" and (ours, theirs) == (np.float64, np.float16)), (ours, theirs)

    def without_float64(ours, theirs):
        assert ours.kind == theirs.kind
        if theirs.kind not in "fc":
            assert ours == theirs
        elif given not in (np.float64, np.complex128):
            assert ours in (np.float16, np.float32, np.complex64), ours

    with warnings.catch_warnings(action="ignore"):
        _compare(code, dtype, without_float64)
        xp.set_default_dtype(xp.float64)
        try:
            _compare(code, dtype, as_numpy)
        finally:
            xp.set_default_dtype(xp.float32)


def cases(*groups):
    """Pairs of a line and a dtype, from pairs of a block of lines and their dtypes."""
    pairs = [(line, dtype) for lines, dtypes in groups for line in lines.strip().splitlines() for dtype in dtypes]
    return [pytest.param(line, dtype, id=f"{line[:40]}-{dtype}") for line, dtype in pairs]
