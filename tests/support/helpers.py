"""What the tests share: NumPy is the oracle, and data covers each dtype's whole range."""

import doctest
import re

import mlx.core as mx
import numpy as np

import mlxidx as xp

INTEGERS = ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
FLOATS = ["float16", "float32", "float64"]
# The dtypes that both MLX and NumPy have.
NATIVE = ["bool", *INTEGERS, *FLOATS, "complex64"]
DTYPES = [*NATIVE, "complex128"]


def random_bits(rng, shape, dtype):
    """Uniformly random bits: for floats that includes NaN payloads and subnormals."""
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.asarray(rng.random(shape) < 0.5)
    return np.frombuffer(rng.bytes(int(np.prod(shape)) * dtype.itemsize), dtype).reshape(shape).copy()


def small_numbers(rng, shape, dtype):
    """Small whole numbers, on which arithmetic is exact in any order."""
    dtype = np.dtype(dtype)
    values = rng.integers(0 if dtype.kind in "bu" else -3, 2 if dtype.kind == "b" else 4, shape)
    if dtype.kind == "c":
        values = values + 1j * rng.integers(-3, 4, shape)
    return np.asarray(values).astype(dtype)


def host(result):
    """The values of a result, which must be one of our arrays."""
    assert isinstance(result, (xp.Array, xp.Complex128Array)), type(result)
    # Not `np.asarray`, which would leave the array sharing its memory, and so off the usual paths.
    return result.__array__(copy=True)


def assert_equal(result, expected):
    """The same shape, dtype and values."""
    np.testing.assert_array_equal(host(result), np.asarray(expected), strict=True)


def assert_close(result, expected, rtol=1e-5, atol=0.0):
    """The same shape and dtype, and close values."""
    np.testing.assert_allclose(host(result), np.asarray(expected), rtol=rtol, atol=atol, strict=True)


def assert_same_bits(result, expected):
    """The same shape, dtype and bytes."""
    result, expected = host(result), np.asarray(expected)
    np.testing.assert_array_equal(result, expected, strict=True)
    assert result.tobytes() == expected.tobytes()


def assert_examples_run(page):
    """The pycon blocks of a Markdown page pass as one doctest."""
    source = "\n".join(re.findall(r"```pycon\n(.*?)```", page.read_text(), re.S))
    test = doctest.DocTestParser().get_doctest(source, {}, page.name, str(page), 0)
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(test)
    assert attempted
    assert not failed


def synchronize():
    """Wait until the default device, and the CPU that works on float64, have let go of their temporaries."""
    mx.synchronize()
    with mx.stream(mx.cpu):
        mx.synchronize()
