"""The data type functions and the inspection API against NumPy."""

import itertools

import mlx.core as mx
import numpy as np
import pytest
from support.helpers import DTYPES, FLOATS, INTEGERS, assert_equal, random_bits, small_numbers

import mlxidx as xp

KINDS = ["bool", "signed integer", "unsigned integer", "integral", "real floating", "complex floating", "numeric"]


@pytest.mark.filterwarnings("ignore::numpy.exceptions.ComplexWarning")
@pytest.mark.parametrize("source", DTYPES)
def test_astype_matches_numpy(source):
    rng = np.random.default_rng(0)
    for target in DTYPES:
        # A float outside an integer dtype's range has no defined result.
        if np.dtype(source).kind in "fc" and target in INTEGERS:
            values = np.abs(small_numbers(rng, 50, source)).astype(source) * 1.75
        elif np.dtype(source).kind in "fc":
            values = np.concatenate([small_numbers(rng, 50, source) / 3, np.array([np.nan, np.inf, -0.0], source)])
        else:
            values = random_bits(rng, 50, source)
        with np.errstate(over="ignore"):
            assert_equal(xp.astype(xp.asarray(values), getattr(xp, target)), values.astype(target))


@pytest.mark.parametrize("dtype", [xp.int8, xp.bfloat16, xp.float64, xp.complex128])
def test_astype_copies_unless_told_not_to(dtype):
    x = xp.zeros(2, dtype=dtype)
    assert xp.astype(x, dtype, copy=False) is x
    xp.astype(x, dtype)[0] = 1
    assert x.tolist() == [0, 0]
    assert xp.astype(x, xp.complex64, copy=False).dtype == xp.complex64


@pytest.mark.parametrize("dtype", [xp.complex64, xp.complex128])
def test_astype_warns_when_it_drops_an_imaginary_part(dtype):
    with pytest.warns(np.exceptions.ComplexWarning):
        assert xp.astype(xp.asarray([1 + 2j], dtype=dtype), xp.bfloat16).tolist() == [1]


def test_astype_is_differentiable():
    assert mx.grad(lambda x: xp.sum(xp.astype(x, xp.float16)))(mx.ones(2)).tolist() == [1, 1]


def test_can_cast_matches_numpy():
    for a, b in itertools.product(DTYPES, repeat=2):
        x, dtype = xp.ones(1, dtype=getattr(xp, a)), getattr(xp, b)
        assert xp.can_cast(x, dtype) is xp.can_cast(x.dtype, dtype) is np.can_cast(a, b)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [((xp.int8, 300), xp.int8), ((True, xp.bool), xp.bool), ((xp.int64, 0.5), xp.float32),
     ((xp.float64, 1j), xp.complex128), ((xp.float32, np.float64(1)), xp.float32),
     ((np.ones(1, "uint8"), mx.ones(1, mx.int8)), xp.int16)],
)  # fmt: skip
def test_scalars_promote_by_kind_only(arguments, expected):
    assert xp.result_type(*arguments) == expected


@pytest.mark.parametrize("dtype", [*FLOATS, "complex64", "complex128"])
def test_finfo_matches_numpy(dtype):
    info, expected = xp.finfo(xp.ones(1, dtype=getattr(xp, dtype))), np.finfo(dtype)
    assert (info.bits, info.dtype) == (expected.bits, getattr(xp, expected.dtype.name))
    for name in "eps", "max", "min", "smallest_normal", "tiny":
        assert type(getattr(info, name)) is float
        assert getattr(info, name) == getattr(expected, name)


def test_finfo_of_bfloat16_matches_its_bits():
    info = xp.finfo(xp.bfloat16)
    patterns = xp.asarray([0x7F7F, 0x0080, 0x3F81], dtype=xp.uint16)
    assert patterns.view(xp.bfloat16).tolist() == [info.max, info.smallest_normal, 1 + info.eps]


@pytest.mark.parametrize("dtype", INTEGERS)
def test_iinfo_matches_numpy(dtype):
    info, expected = xp.iinfo(getattr(xp, dtype)), np.iinfo(dtype)
    assert (info.bits, info.min, info.max) == (expected.bits, expected.min, expected.max)
    assert info.dtype == getattr(xp, dtype)


@pytest.mark.parametrize("kind", [*KINDS, ("bool", "complex floating"), ()])
def test_kinds_match_numpy(kind):
    for name in DTYPES:
        assert xp.isdtype(getattr(xp, name), kind) is np.isdtype(np.dtype(name), kind)
    expected = {name: getattr(xp, name) for name in np.__array_namespace_info__().dtypes(kind=kind)}
    assert xp.__array_namespace_info__().dtypes(kind=kind) == expected


def test_a_dtype_serves_as_a_kind():
    assert xp.isdtype(xp.int8, (xp.int8, "bool"))
    assert not xp.isdtype(xp.complex64, xp.complex128)


def test_inspection_describes_the_arrays_that_are_made():
    info = xp.__array_namespace_info__()
    assert info.devices() == (info.default_device(),) == (xp.ones(1).device,)
    assert len(info.dtypes()) == 13
    assert info.default_dtypes() == {
        "real floating": xp.asarray(1.0).dtype,
        "complex floating": xp.asarray(1j).dtype,
        "integral": xp.asarray(1).dtype,
        "indexing": xp.argmax(xp.ones(1)).dtype,
    }
    assert np.asarray(xp.ones((1,) * info.capabilities()["max dimensions"])).ndim == 64


@pytest.mark.parametrize(
    ("error", "call"),
    [
        (ValueError, lambda: xp.finfo(xp.int8)),
        (ValueError, lambda: xp.iinfo(xp.bool)),
        (ValueError, lambda: xp.isdtype(xp.int8, ("integral", "whole"))),
        (TypeError, lambda: xp.isdtype(None, "real floating")),
        (ValueError, lambda: xp.result_type()),
        (TypeError, lambda: xp.can_cast(1, xp.int8)),
        (TypeError, lambda: xp.astype(xp.ones(1), object)),
        (ValueError, lambda: xp.astype(xp.ones(1), xp.int8, device="tpu")),
        (ValueError, lambda: xp.__array_namespace_info__().dtypes(device="tpu")),
    ],
)
def test_invalid_arguments_raise(error, call):
    with pytest.raises(error):
        call()
