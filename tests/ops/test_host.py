"""Sizes at which NumPy's loops serve the CPU. The results are the same on any device and under any transform."""

import mlx.core as mx
import numpy as np
import pytest
from support.helpers import assert_close, assert_equal, host

import mlxidx as xp
from mlxidx._ops import sampling

SIDE = 512
CALLS = [
    "np.max(x)",
    "np.min(x.T, 0, keepdims=True)",
    "np.ptp(x[::-1], 1)",
    "np.nanmin(x, 1)",
    "np.nanmax(x, (0, 1), keepdims=True)",
    "np.add.reduceat(x, [0, 5, 3, 500], 1)",
    "np.subtract.reduceat(x[1:9], [7, 7, 9], 1)",
    "np.minimum.reduceat(x.ravel(), [3, 600])",
    "np.maximum.at(y := x[1].copy(), i, x[2:42]) or y",
    "np.minimum.at(y := x[1].copy(), i[..., None], x[3, 0]) or y",
]


@pytest.mark.filterwarnings("ignore:All-NaN")
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "int8", "int64"])
@pytest.mark.parametrize("call", CALLS)
def test_large_reductions_are_numpys(rng, call, dtype):
    x, i = rng.integers(-3, 4, (SIDE, SIDE)).astype(dtype), rng.integers(-SIDE, SIDE, (40, SIDE))
    if x.dtype.kind == "f":
        x[0] = x[5, 7] = x[1, 2] = np.nan
    elif dtype == "int64":
        x += 2**62
    with np.errstate(invalid="ignore"):
        result, expected = (eval(call, {"np": np_, "x": np_.array(x), "i": np_.array(i)}) for np_ in (xp, np))
    assert_equal(result, expected)


@pytest.mark.compiles
@pytest.mark.parametrize("call", ["np.max(x, 1)", "np.nanmin(x, 1)", "x[:8] @ x", CALLS[8]])
def test_transforms_see_through_large_work(rng, call):
    x, i = xp.asarray(rng.normal(size=(SIDE, SIDE)), xp.float32), xp.asarray(rng.integers(SIDE, size=(40, SIDE)))

    def function(x):
        return eval(call, {"np": xp, "x": x, "i": i})

    expected = host(function(x))
    for result in xp.compile(function)(x), xp.vmap(function)(x[None])[0]:
        np.testing.assert_allclose(host(result), expected, atol=1e-3)
    # Each call is homogeneous, so Euler's theorem gives its slope along `x`.
    slope = xp.vdot(xp.asarray(mx.grad(lambda x: function(xp.asarray(x)).sum())(x)), x)
    assert slope.item() == pytest.approx(expected.sum() * (2 if "@" in call else 1), rel=1e-3)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "complex64"])
@pytest.mark.parametrize("shapes", [((2, 1, 64, 128), (3, 128, 64)), ((16, 2**15), (2**15, 8))])
def test_large_products_are_numpys(rng, shapes, dtype):
    a, b = (rng.integers(-1, 2, shape).astype(dtype) for shape in shapes)
    assert_close(xp.asarray(a)[::-1] @ xp.asarray(b), (a[::-1].astype(np.result_type(a, "f")) @ b).astype(dtype))


@pytest.mark.parametrize("top", [0, 6, 2**32 - 1, 3 * 2**40, 3 * 2**62, 2**64 - 1])
def test_random_integers_scale_all_128_bits(top):
    key, shape = mx.random.key(0), (2**13,)
    high, low = (sampling.words(part, shape).tolist() for part in (key, key + 1))
    expected = [((a << 64) + b) * (top + 1) >> 128 for a, b in zip(high, low, strict=True)]
    assert sampling.up_to(key, shape, mx.array(np.uint64(top))).tolist() == expected
