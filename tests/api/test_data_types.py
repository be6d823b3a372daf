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


@pytest.mark.parametrize("half", [xp.float16, xp.bfloat16])
def test_float64_is_rounded_to_16_bits_once(half):
    largest = xp.asarray(xp.finfo(half).max, dtype=half).view(xp.uint16).item()
    below = np.concatenate([np.arange(6), np.arange(6, largest, 251), [largest - 1]]).astype("uint16")
    low, high = (np.asarray(xp.asarray(bits).view(half), np.float64) for bits in (below, below + 1))
    tie = (low + high) / 2
    values = np.concatenate([np.nextafter(tie, 0), tie, np.nextafter(tie, np.inf), [0, 1e-300, 1e300, np.inf]])
    expected = np.concatenate([low, np.where(below % 2, high, low), high, [0, 0, np.inf, np.inf]])
    values, expected = np.concatenate([values, -values]), np.concatenate([expected, -expected])
    written = xp.zeros(values.shape, dtype=half)
    written[:] = xp.asarray(values)
    with np.errstate(over="ignore"):
        results = [xp.asarray(source, dtype=half) for source in (values, values.tolist(), xp.asarray(values))]
    for result in *results, written, xp.stack([xp.asarray(value, dtype=half) for value in values.tolist()]):
        assert np.asarray(result, np.float64).tobytes() == expected.tobytes()
    assert xp.isnan(xp.asarray(np.nan, dtype=xp.float64).astype(half))


@pytest.mark.parametrize("dtype", ["int32", "uint32", "int64", "uint64"])
def test_an_integer_is_rounded_to_bfloat16_once(dtype):
    limits = np.iinfo(dtype)
    rounded = {0: 0, 255: 255, limits.max: limits.max + 1, limits.min: limits.min}
    for shift in range(2, limits.max.bit_length() - 7):
        for digits in 128, 129, 254, 255:
            low, high = digits << shift, (digits + 1) << shift
            tie = (low + high) // 2
            rounded |= {tie - 1: low, tie: high if digits % 2 else low, tie + 1: high}
    rounded |= {-value: -result for value, result in rounded.items() if limits.min < -value < 0}
    values, expected = np.array(list(rounded), dtype), list(rounded.values())
    x, written = xp.asarray(values), xp.zeros(len(values), dtype=xp.bfloat16)
    written[xp.arange(len(values))] = x
    results = [xp.asarray(source, dtype=xp.bfloat16) for source in (x, values, values[values < 2**63].tolist())]
    assert results.pop().tolist() == [result for value, result in rounded.items() if value < 2**63]
    for result in *results, written, x * xp.ones(1, dtype=xp.bfloat16):
        assert result.tolist() == expected
    assert [xp.asarray(value, dtype=xp.bfloat16).item() for value in rounded] == expected


@pytest.mark.parametrize("dtype", ["bfloat16", "float32", "float64"])
@pytest.mark.parametrize("whole", ["bool", "uint8", "int64"])
def test_no_gradient_passes_through_integers(dtype, whole):
    x = xp.asarray([1.5, 2.5], dtype=dtype)
    for _ in range(4):  # The later calls are recorded.
        assert xp.grad(lambda x: xp.sum(x * x.astype(whole)))(x).tolist() == x.astype(whole).tolist()
    assert xp.jvp(lambda x: x - x.astype(whole), (x,), (x,))[1][0].tolist() == [1.5, 2.5]


def test_rounding_float64_to_16_bits_is_differentiable():
    x = xp.asarray([0.1, 0.0], dtype=xp.float64)
    assert_equal(xp.grad(lambda x: xp.sum(x.astype(xp.float16)))(x), [1.0, 1.0])


@pytest.mark.parametrize("name", DTYPES)
def test_a_dtype_compares_as_numpys_does(name):
    ours, theirs = getattr(xp, name), np.dtype(name)
    spellings = [*DTYPES, *map(np.dtype, DTYPES), *(np.dtype(other).type for other in DTYPES)]
    for other in [*spellings, bool, int, float, complex, str, "f4", "<i8", ">i8", "q", "?", "nonsense", 3]:
        assert (ours == other) is (other == ours) is (theirs == other) is not (ours != other)
    assert ours.name == name
    assert [other for other in DTYPES if getattr(xp, other) == ours] == [name]
    assert ours not in (None, xp.bfloat16, "bfloat16")


def test_a_write_through_a_view_as_bool_leaves_the_other_bytes():
    x = xp.asarray([255, 0, 2], dtype=xp.uint8)
    x.view(bool)[1] = True
    assert x.tolist() == [255, 1, 2]


@pytest.mark.parametrize("dtype", [xp.float32, xp.complex128])
def test_numpys_isdtype_refuses_our_dtype_rather_than_misjudge_it(dtype):
    with pytest.raises(TypeError, match=r"xp\.isdtype|must be a NumPy dtype"):
        np.isdtype(dtype, "numeric")


def test_bfloat16_equals_only_its_own_name():
    assert xp.bfloat16 == xp.bfloat16.name == "bfloat16"
    assert xp.bfloat16 not in (np.float32, np.float16, "float32", np.dtype("float32"), float)


@pytest.mark.parametrize(
    "read",
    [
        lambda mask: xp.asarray(mask.view("uint8")).view(bool),
        xp.asarray,
        xp.from_dlpack,
        lambda mask: xp.asarray(mask[::-1])[::-1],
        xp.positive,
    ],
)
def test_any_nonzero_byte_is_true(read):
    mask = read(np.array([255, 0, 2], "uint8").view(bool))
    assert (int(mask.sum()), (~mask).tolist(), (mask == xp.asarray(True)).tolist()) == (2, [0, 1, 0], [1, 0, 1])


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
