"""Data as users have it comes in with every value kept, and goes back to NumPy the same way."""

import array
import copy
import enum
import pickle
import subprocess
import sys

import mlx.core as mx
import numpy as np
import pytest
from support.helpers import DTYPES, assert_equal, assert_same_bits, random_bits

import mlxidx as xp

A = xp.asarray


def unaligned(values):
    return np.frombuffer(b"\0" + values.tobytes(), values.dtype, offset=1).reshape(values.shape)


def field(values):
    records = np.zeros(values.shape, [("flag", "u1"), ("value", values.dtype)])
    records["value"] = values
    return records["value"]


class Holder:
    def __init__(self, values):
        self.values = values

    def __array__(self, dtype=None, copy=None):
        return np.array(self.values, dtype, copy=copy)


SOURCES = {
    "row-major": lambda a: a,
    "column-major": np.asfortranarray,
    "strided": lambda a: a[::-1, ::2],
    "one row, reversed": lambda a: a[:1][::-1],
    "one element, reversed": lambda a: a[:1, :1][::-1, ::-1],
    "broadcast": lambda a: np.broadcast_to(a[:, :1], (2, 3, 5)),
    "big-endian": lambda a: a.byteswap().view(a.dtype.newbyteorder(">")),
    "unaligned and read-only": unaligned,
    "field of a record": field,
    "empty": lambda a: a[:0],
    "0-d": lambda a: a[1, 1, ...],
    "scalar": lambda a: a[1, 1],
    "list of scalars": lambda a: list(a[0]),
    "list of rows": list,
    "unmasked": np.ma.array,
    "__array__": Holder,
    "memoryview": memoryview,
}


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("dtype", DTYPES)
def test_numpy_data_keeps_its_dtype_and_bits_and_is_copied(rng, source, dtype):
    values = random_bits(rng, (3, 4), dtype)
    given = SOURCES[source](values)
    expected = np.asarray(given).astype(dtype)
    result = A(given)
    values[...] = 0
    assert_same_bits(result, expected)


@pytest.mark.parametrize("dtype", DTYPES)
def test_dlpack_keeps_the_dtype_and_bits_both_ways(rng, dtype):
    values = random_bits(rng, (3, 4), dtype)[::-1, ::2]
    assert_same_bits(xp.from_dlpack(values), values)
    assert_same_bits(A(np.from_dlpack(A(values).T)), values.T)


class Level(enum.IntEnum):
    HIGH = 2**40


@pytest.mark.parametrize(
    ("given", "values", "dtype"),
    [
        (True, True, "bool"),
        (2**63 - 1, 2**63 - 1, "int64"),
        (2**64 - 1, 2**64 - 1, "uint64"),
        (0.1, 0.1, "float32"),
        (1j, 1j, "complex64"),
        ([], [], "float32"),
        ([[], ()], [[], []], "float32"),
        ([True, 2**53 + 1], [1, 2**53 + 1], "int64"),
        ([1, 2**63 + 1], [1, 2**63 + 1], "uint64"),
        ([[2**70], (0.5,)], [[2.0**70], [0.5]], "float32"),
        ([1, 0.5, 1j], [1, 0.5, 1j], "complex64"),
        ([np.float32(1), 0.1], [1, 0.1], "float32"),
        ([Level.HIGH], [2**40], "int64"),
        (range(2**62, 2**62 + 4, 3), [2**62, 2**62 + 3], "int64"),
        ([range(2), range(5, 3, -1)], [[0, 1], [5, 4]], "int64"),
        (bytearray(b"\xff\0"), [255, 0], "uint8"),
        (array.array("d", [0.1]), [0.1], "float64"),
        (memoryview(array.array("h", [1, 2, 3]))[::-2], [3, 1], "int16"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_python_data_takes_the_default_dtypes(given, values, dtype):
    assert_equal(A(given), np.array(values, dtype))


@pytest.mark.parametrize(
    ("make", "values", "dtype"),
    [
        (lambda: [A(1, dtype="int8"), 300], [1, 300], "int64"),
        (lambda: [A(1, dtype="uint64"), 2**64 - 1], [1, 2**64 - 1], "uint64"),
        (lambda: [A(1, dtype="int8"), True], [1, 1], "int8"),
        (lambda: [A(1, dtype="float16"), 1e10], [1, 1e10], "float32"),
        (lambda: [A(1), 2.5], [1, 2.5], "float32"),
        (lambda: [[A(1.0)], [2]], [[1], [2]], "float32"),
        (lambda: [A([0.1], dtype="float64"), [0.1]], [[0.1], [0.1]], "float64"),
        (lambda: [[A(1.0), 0.1], [np.float64(0.1), 2**53]], [[1, 0.1], [0.1, 2**53]], "float64"),
        (lambda: (mx.array([1, 2]), np.array([3, 4], "int8"), range(2)), [[1, 2], [3, 4], [0, 1]], "int64"),
        (lambda: [A(np.complex128(0.1j)), A(1), 0.1], [0.1j, 1, 0.1], "complex128"),
        (lambda: [[A(0.1, dtype="float64")], [0.1j]], [[0.1], [0.1j]], "complex128"),
    ],
)
def test_nested_arrays_and_numbers_share_one_dtype_and_are_rounded_once(make, values, dtype):
    assert_equal(A(make()), np.array(values, dtype))


def test_a_list_of_arrays_keeps_its_gradient():
    gradient = xp.grad(lambda x: xp.sum(A([[x[0], 2], [x[1] * x[1], x[0]]])))(A([1.0, 3.0]))
    assert_equal(gradient, np.array([2, 6], "float32"))


@pytest.mark.parametrize(
    ("value", "dtype"),
    [(0.1, "float64"), (2**53 + 1, "int64"), (2**64 - 1, "uint64"), (2**70, "float64"), (0.1j, "complex128")],
)
def test_a_chosen_dtype_is_reached_without_a_detour(value, dtype):
    for given in value, [value], [[value]]:
        assert_equal(A(given, dtype=dtype), np.array(given, dtype))
    assert_equal(A([A(0), value], dtype=dtype), np.array([0, value], dtype))


def test_the_default_dtype_reaches_python_numbers():
    xp.set_default_dtype(xp.float64)
    try:
        assert_equal(A([0.1, 1]), np.array([0.1, 1]))
        assert_equal(A(0.1j), np.array(0.1j))
        assert_equal(A(np.float32(0.1)), np.float32(0.1))
    finally:
        xp.set_default_dtype(xp.float32)


def endless():
    items = []
    items.append(items)
    return items


@pytest.mark.parametrize(
    ("error", "message", "make", "dtype"),
    [
        (OverflowError, "18446744073709551616", lambda: 2**64, None),
        (OverflowError, "-9223372036854775809", lambda: -(2**63) - 1, None),
        (OverflowError, "-1", lambda: [2**63, -1], None),
        (OverflowError, "300", lambda: [300], "int8"),
        (OverflowError, "300", lambda: [A(1), 300], "int8"),
        (ValueError, "NaN", lambda: float("nan"), "int32"),
        (TypeError, "complex", lambda: 1j, "float32"),
        (TypeError, "object", lambda: None, None),
        (TypeError, "None", lambda: [1, None], "float32"),
        (TypeError, "None", lambda: [None], "complex128"),
        (TypeError, "object", lambda: [A(1), None], None),
        (TypeError, "'1'", lambda: "1", "int8"),
        (TypeError, "object", lambda: iter([1]), None),
        (TypeError, "datetime64", lambda: np.zeros(1, "M8[s]"), None),
        (TypeError, "mask", lambda: np.ma.array([1], mask=True), None),
        (TypeError, "mask", lambda: np.ma.array([1j], mask=True), None),
        (TypeError, "mask", lambda: [np.ma.array([1], mask=True)], None),
        (TypeError, "float99", lambda: 1, "float99"),
        (ValueError, "inhomogeneous", lambda: [[1], [1, 2]], None),
        (ValueError, r"\(1,\), \(2,\)", lambda: [A([1]), [1, 2]], None),
        (ValueError, "64 levels", endless, None),
    ],
)
def test_bad_input_is_refused_by_name(error, message, make, dtype):
    with pytest.raises(error, match=message):
        A(make(), dtype=dtype)


def test_the_class_is_no_constructor_and_devices_are_checked():
    with pytest.raises(TypeError, match="asarray"):
        xp.Array(np.array([0.1]))
    with pytest.raises(ValueError, match="'tpu'"):
        A(1, device="tpu")


@pytest.mark.parametrize("dtype", ["int64", "float64", "complex128"])
@pytest.mark.parametrize("convert", [A, xp.from_dlpack])
def test_copy_decides_whether_writes_are_shared(dtype, convert):
    x = xp.zeros(3, dtype=dtype)
    for place, flag in enumerate([None, False, True]):
        convert(x, copy=flag)[place] = 1
    assert_equal(x, np.array([1, 1, 0], dtype))


def test_copy_false_refuses_what_needs_a_copy():
    for given, dtype in ([1], None), (1, None), (np.ones(1), None), (A([1]), "int8"), (A([1j]), "complex128"):
        with pytest.raises(ValueError, match="copy=False"):
            A(given, dtype=dtype, copy=False)
    with pytest.raises(BufferError, match="copy=False"):
        xp.from_dlpack(np.ones(1), copy=False)


def test_numpy_gets_shared_data_or_its_own_copy():
    x = A([1, 2])
    assert np.shares_memory(np.asarray(x), np.asarray(x, copy=False))
    assert np.asarray(x).flags.writeable
    for own in np.array(x), np.asarray(x, copy=True), np.asarray(x, "float32"):
        own[0] = 9
    with pytest.raises(ValueError, match="copy"):
        np.asarray(x, "float32", copy=False)
    np.testing.assert_array_equal(np.array([x, [x[1], x[0]]]), np.array([[1, 2], [2, 1]]), strict=True)


def test_bfloat16_reaches_numpy_as_float32():
    assert_equal(A([1.5, 2.0**100], dtype=xp.bfloat16), np.array([1.5, 2.0**100], "float32"))


@pytest.mark.parametrize("read", [np.asarray, np.array, np.from_dlpack, pickle.dumps, repr, xp.Array.tolist])
def test_an_error_in_a_lazy_computation_surfaces(read):
    singular = A(mx.linalg.inv(mx.zeros((2, 2)), stream=mx.cpu))
    with pytest.raises(RuntimeError, match="LU factorization failed"):
        read(singular)
    assert_equal(A([1]), np.array([1]))


@pytest.mark.parametrize("transform", [xp.vmap, pytest.param(xp.compile, marks=pytest.mark.compiles)])
def test_a_traced_array_says_why_numpy_cannot_have_it(transform):
    with pytest.raises(ValueError, match="unknown under compile and vmap"):
        transform(np.asarray)(xp.ones((2, 2)))


@pytest.mark.parametrize("name", [*DTYPES, "bfloat16"])
def test_dtypes_compare_pickle_and_copy(name):
    dtype = getattr(xp, name)
    assert dtype not in (None, 0, object())
    assert (dtype != None) is True  # noqa: E711
    assert [other for other in [*DTYPES, "bfloat16"] if getattr(xp, other) == dtype] == [name]
    for twin in pickle.loads(pickle.dumps(dtype)), copy.copy(dtype), copy.deepcopy(dtype):
        assert (twin, hash(twin)) == (dtype, hash(dtype))


@pytest.mark.subprocess
def test_a_missing_back_end_names_the_extras():
    program = "import sys; sys.modules['mlx.core'] = None; import mlxidx"
    error = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stderr.splitlines()[-1]
    assert error.startswith("ImportError")
    assert all(f"[{extra}]" in error for extra in ("cpu", "cuda12", "cuda13"))
