"""Data with ties, and NumPy as the oracle of order."""

import numpy as np

from support.helpers import random_bits


def tied(shape, dtype, seed=0):
    """Few distinct values, among them the dtype's extremes, both zeros and NaN."""
    rng, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind == "c":
        return tied((*shape, 2), np.finfo(dtype).dtype, seed).view(dtype)[..., 0]
    if dtype.kind == "b":
        return random_bits(rng, shape, dtype)
    info = np.finfo(dtype) if dtype.kind == "f" else np.iinfo(dtype)
    special = [np.nan, np.inf, -np.inf, -0.0] if dtype.kind == "f" else [info.max - 1]
    return rng.choice(np.array([0, 1, 2, info.min, info.max, *special], dtype), shape)


def _mirrored(values, descending):
    return values if not descending else -values if values.dtype.kind in "fc" else ~values


def stable_order(values, axis=-1, descending=False):
    """The indices of a stable sort with NaN last, which NumPy can do in descending order only from 2.5."""
    with np.errstate(invalid="ignore"):
        return np.argsort(_mirrored(values, descending), axis, stable=True)


def assert_partitioned(result, values, kth, axis=-1, descending=False):
    """`result` has the bits of `values` in each line, and before each `kth` the values that a sort puts there."""
    if axis is None:
        values, axis = values.ravel(), 0
    assert (result.shape, result.dtype) == (values.shape, values.dtype)
    result, values = (np.ascontiguousarray(np.moveaxis(a, axis, -1)) for a in (result, values))
    bits = [np.sort(a.view(f"V{a.itemsize}" if a.itemsize > 8 else f"u{a.itemsize}")) for a in (result, values)]
    assert bits[0].tobytes() == bits[1].tobytes()
    with np.errstate(invalid="ignore"):
        result, expected = _mirrored(result, descending), np.sort(_mirrored(values, descending), stable=True)
        for place in np.atleast_1d(kth):
            np.testing.assert_array_equal(result[..., place], expected[..., place])
            np.testing.assert_array_equal(np.sort(result[..., :place], stable=True), expected[..., :place])
