"""When MLX copies memory and when it shares it. A change here would corrupt arrays without an error."""

import gc
import weakref

import mlx.core as mx
import numpy as np
import pytest
from support.helpers import NATIVE, random_bits

from mlxidx._mlx import buffers
from mlxidx._mlx.objects import mlx_set


def mlx_dtype(name):
    return getattr(mx, "bool_" if name == "bool" else name)


@pytest.mark.parametrize("size", [1, 2**18])
def test_an_array_made_from_an_ndarray_is_a_copy_made_at_once(size):
    # On a page boundary, where Metal could adopt the memory.
    room = np.ones(size + 2**12, np.float32)
    source = room[-room.ctypes.data % 2**14 // 4 :][:size]
    x = buffers.copy_of(source, mx.float32)
    source[:] = 2
    assert (buffers.read_only(x) == 1).all()
    buffers.writable(x)[:] = 3
    assert (source == 2).all()


@pytest.mark.parametrize("name", NATIVE)
def test_every_bit_and_the_dtype_come_back(rng, name):
    source = random_bits(rng, (3, 5), name)
    x = buffers.copy_of(source, mlx_dtype(name))
    for values in buffers.read_only(x), buffers.writable(x):
        assert values.dtype.char == source.dtype.char
        assert values.flags.c_contiguous
        assert values.tobytes() == source.tobytes()


def test_a_reversed_axis_of_one_entry_is_copied():
    assert buffers.copy_of(np.array([[1, 2]], np.int32)[::-1], mx.int32).tolist() == [[1, 2]]


def test_a_write_into_the_buffer_is_what_later_operations_read():
    x = mx.zeros(4, mx.int32)
    buffers.writable(x)[2] = 7
    assert (x + 1).tolist() == [1, 1, 8, 1]


@pytest.mark.parametrize("shape", [(1,), (4,), (300, 300)])
def test_zeros_have_memory_of_their_own_for_every_entry(shape):
    x, other = mx.zeros(shape), mx.zeros(shape)
    mx.eval(x, other)
    values = buffers.writable(x)
    values[...] = np.arange(x.size).reshape(shape)
    assert values.flags.c_contiguous
    assert not mx.any(other).item()
    assert not mx.any(mx.zeros(shape)).item()


def test_a_buffer_has_the_strides_of_the_array_and_is_no_copy():
    x = mx.reshape(mx.arange(6), (2, 3))
    buffers.writable(x.T[::-1])[0, 1] = 50
    assert x.tolist() == [[0, 1, 2], [3, 4, 50]]


def test_a_read_only_buffer_stays_so():
    with pytest.raises(ValueError, match="WRITEABLE"):
        buffers.read_only(mx.zeros(2)).flags.writeable = True


def test_mlxs_buffer_pins_the_python_object():
    x = buffers.holder(mx.arange(4))
    alive, buffer = weakref.ref(x), memoryview(x)
    del x
    gc.collect(0)
    assert alive() is buffer.obj
    buffer.release()
    assert alive() is None


@pytest.mark.parametrize("export", ["read_only", "writable"])
def test_our_buffer_outlives_updates_of_the_array(export):
    x = mx.full(4096, 1.0)
    values = getattr(buffers, export)(x)
    mlx_set(x, 0, 2.0)  # MLX writes in place if it takes itself for the only holder.
    mx.eval(x)
    mlx_set(x, (), mx.full(4096, 3.0))
    mx.eval(x, [mx.full(4096, 4.0) for _ in range(8)])  # These would reuse the memory if it were free.
    assert (values == 1).all()


def test_the_only_holder_is_updated_in_place():
    with mx.stream(mx.cpu):  # CUDA moves a buffer when the host reads it.
        x = mx.zeros(4096)
        address = buffers.read_only(x).ctypes.data
        mx.synchronize()
        mlx_set(x, slice(3, 5), 1.0)
        assert buffers.read_only(x).ctypes.data == address


@pytest.mark.parametrize("name", NATIVE)
def test_zeros_made_of_bytes(name):
    with mx.stream(mx.cpu):
        values = buffers.writable(buffers.zeros((3, 5), mlx_dtype(name)))
    np.testing.assert_array_equal(values, np.zeros((3, 5), name), strict=True)
    assert values.flags.c_contiguous
