"""The Fourier transform extension against NumPy."""

import mlx.core as mx
import numpy as np
import pytest
from support.helpers import DTYPES, FLOATS, assert_close, assert_equal, small_numbers

import mlxidx as xp
from mlxidx._mlx import gaps
from mlxidx._ops import fourier

NORMS = ["backward", "ortho", "forward"]


def cases(*names):
    real_input = ("rfft", "ihfft", "rfftn")
    return [(name, dtype) for name in names for dtype in DTYPES if not (name in real_input and "complex" in dtype)]


def assert_like_numpy(name, shape, dtype, **options):
    values = small_numbers(np.random.default_rng(0), shape, dtype)
    floating = values if dtype in ("float64", "complex64", "complex128") else values.astype("float32")
    expected = getattr(np.fft, name)(floating, **options)
    tolerance = 8 * np.finfo(expected.dtype).eps * np.abs(expected).max(initial=1)
    assert_close(getattr(xp.fft, name)(xp.asarray(values), **options), expected, rtol=0, atol=tolerance)


@pytest.mark.parametrize(("name", "dtype"), cases("fft", "ifft", "rfft", "irfft", "hfft", "ihfft"))
def test_transforms_of_one_axis(name, dtype):
    for norm in NORMS:
        for n in None, 1, 2, 5, 16:
            assert_like_numpy(name, (6, 7), dtype, n=n, norm=norm)
        assert_like_numpy(name, (6, 7), dtype, axis=0, norm=norm)
    assert_like_numpy(name, (0, 7), dtype)


@pytest.mark.parametrize(("name", "dtype"), cases("fftn", "ifftn", "rfftn", "irfftn"))
def test_transforms_of_several_axes(name, dtype):
    for norm in NORMS:
        for s, axes in (None, None), (None, (2, 0)), ((7, 2), (0, -1)), ((-1, -1), (1, 2)), ((1, 3, 1), (0, 1, 2)):
            assert_like_numpy(name, (4, 5, 6), dtype, s=s, axes=axes, norm=norm)


@pytest.mark.parametrize("n", [2, 5, 6, 20])
def test_irfft_on_a_gpu_ignores_the_same_imaginary_parts(monkeypatch, n):
    monkeypatch.setattr(fourier, "backend", lambda: "cuda")
    assert_like_numpy("irfft", (4, 3), "complex64", n=n, axis=0)


def test_metal_leaves_long_transforms_to_the_cpu(monkeypatch):
    monkeypatch.setattr(gaps, "backend", lambda: "metal")
    streams = [gaps.fft_stream(n) for n in (2**23 - 1, 2**23 + 1, 2**24, 2**25)]
    assert streams == [None, mx.cpu, None, mx.cpu]


def test_an_empty_axis_is_padded_with_zeros():
    assert_equal(xp.fft.fft(mx.ones((2, 0)), n=3), np.zeros((2, 3), "complex64"))


@pytest.mark.parametrize("dtype", [None, *FLOATS])
@pytest.mark.parametrize("name", ["fftfreq", "rfftfreq"])
def test_frequencies(name, dtype):
    for n in 1, 2, 7, 8, 100_000:
        expected = getattr(np.fft, name)(n, 0.003).astype(dtype or "float32")
        assert_close(getattr(xp.fft, name)(n, d=0.003, dtype=dtype), expected, rtol=2 * np.finfo(expected.dtype).eps)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", ["fftshift", "ifftshift"])
def test_shifts(name, dtype):
    for shape, axes in ((5, 4), None), ((5, 4), 0), ((5, 1), (-1, 0)), ((0, 3), None):
        values = small_numbers(np.random.default_rng(0), shape, dtype)
        assert_equal(getattr(xp.fft, name)(xp.asarray(values), axes=axes), getattr(np.fft, name)(values, axes))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: xp.fft.fft(x, n=0), ValueError, "at least 1 point"),
        (lambda x: xp.fft.irfft(x[:, :1]), ValueError, "at least 1 point"),
        (lambda x: xp.fft.fft(x, n=2**40), ValueError, "range"),
        (lambda x: xp.fft.fft(x, axis=2), IndexError, "out of bounds"),
        (lambda x: xp.fft.hfft(x, norm="none"), ValueError, "'none'"),
        (lambda x: xp.fft.rfft(x + 1j), TypeError, "real input"),
        (lambda x: xp.fft.rfftn(x, axes=()), ValueError, "at least one axis"),
        (lambda x: xp.fft.fftn(x, s=(2,), axes=(0, 1)), ValueError, "1 entries"),
        (lambda x: xp.fft.fftshift(x, axes=2), IndexError, "out of bounds"),
        (lambda x: xp.fft.fftfreq(0), ValueError, "n=0"),
        (lambda x: xp.fft.fftfreq(2.0), TypeError, "integer"),
        (lambda x: xp.fft.rfftfreq(4, dtype=xp.int32), TypeError, "int32"),
        (lambda x: xp.fft.rfftfreq(4, device="tpu"), ValueError, "tpu"),
    ],
)
def test_invalid_input_is_refused(call, error, message):
    with pytest.raises(error, match=message):
        call(mx.ones((2, 3)))
