"""DLPack both ways with NumPy and PyTorch: every bit arrives, and neither side can change the other."""

import ctypes

import numpy as np
import pytest
from support.helpers import DTYPES, assert_equal, assert_same_bits, random_bits

import mlxidx as xp

LAYOUTS = {
    "dense": lambda x: x,
    "transposed": lambda x: x.T,
    "strided": lambda x: x[1:, ::2],
    "0-d": lambda x: x[1, 2, ...],
    "empty": lambda x: x[:0],
}


@pytest.fixture(params=["numpy", "torch"])
def peer(request):
    return pytest.importorskip(request.param)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("dtype", DTYPES)
def test_every_bit_goes_out_and_comes_in(rng, peer, dtype):
    values = random_bits(rng, (3, 4), dtype)
    for layout in LAYOUTS.values():
        exported = np.asarray(peer.from_dlpack(layout(xp.asarray(values))))
        np.testing.assert_array_equal(exported, layout(values), strict=True)
        assert exported.tobytes() == layout(values).tobytes()
        for read in xp.from_dlpack, xp.asarray:
            assert_same_bits(read(layout(peer.asarray(values))), layout(values))


def test_a_reversed_or_broadcast_array_goes_out(peer):
    x = xp.arange(3)
    assert peer.from_dlpack(x[::-1]).tolist() == [2, 1, 0]
    assert peer.from_dlpack(xp.broadcast_to(x, (2, 3))).tolist() == [[0, 1, 2]] * 2


def test_neither_side_changes_the_other(peer):
    x, source = xp.arange(3), peer.arange(3)
    exported, imported = peer.from_dlpack(x), xp.from_dlpack(source)
    exported[0] = source[0] = 7
    x[1] = imported[1] = 8
    assert exported.tolist() == source.tolist() == [7, 1, 2]
    assert x.tolist() == imported.tolist() == [0, 8, 2]


def test_bfloat16_goes_to_torch_and_back(rng):
    torch = pytest.importorskip("torch")
    bits = random_bits(rng, (3, 4), "int16")
    for layout in LAYOUTS.values():
        x = layout(xp.asarray(bits).view(xp.bfloat16))
        tensor = torch.from_dlpack(x)
        assert tensor.dtype == torch.bfloat16
        assert tensor.view(torch.int16).tolist() == layout(bits).tolist()
        back = xp.from_dlpack(layout(torch.asarray(bits).view(torch.bfloat16)))
        assert back.dtype == xp.bfloat16
        assert_equal(back.view(xp.int16), layout(bits))


def test_a_reversed_bfloat16_array_goes_to_torch_as_a_copy():
    torch = pytest.importorskip("torch")
    x = xp.asarray([1, 2, 3], dtype=xp.bfloat16)
    assert torch.from_dlpack(x[::-1]).tolist() == [3, 2, 1]
    torch.from_dlpack(x)[0] = 7
    assert x.tolist() == [1, 2, 3]


def versioned(x, **options):
    """Whether the capsule of `x` says that it is a copy, and the address of its data."""
    capsule = x.__dlpack__(max_version=(1, 0), **options)
    signature = ctypes.PYFUNCTYPE(ctypes.POINTER(ctypes.c_uint64), ctypes.py_object, ctypes.c_char_p)
    words = signature(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor_versioned")
    return bool(words[3] & 2), words[4]


@pytest.mark.parametrize("dtype", [*DTYPES, "bfloat16"])
@pytest.mark.parametrize("copy", [None, True])
def test_a_copy_sets_its_flag(dtype, copy):
    assert versioned(xp.ones(3, dtype=dtype), copy=copy)[0]


@pytest.mark.parametrize("dtype", ["bool", "int64", "float64", "bfloat16", "complex128"])
def test_no_copy_shares_the_memory(dtype):
    x = xp.ones(3, dtype=dtype)
    shared = np.asarray(x.view(xp.uint16) if dtype == "bfloat16" else x)
    assert versioned(x, copy=False) == (False, shared.ctypes.data)


def test_complex128_is_shared_too():
    x = xp.ones(2, dtype=xp.complex128)
    np.from_dlpack(x, copy=False)[0] = 2j
    assert x.tolist() == [2j, 1]
