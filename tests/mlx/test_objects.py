"""`mx.array` as a Python object: handles, classes and the slots of its type."""

import ctypes
import sys
import weakref

import mlx.core as mx
import numpy as np
import pytest

from mlxidx._mlx import buffers, objects


def new_subclass():
    class Subclass(mx.array):
        __slots__ = ()

        def __getitem__(self, key):
            return "ours"

        def __setitem__(self, key, value):
            raise AssertionError("ours")

        __copy__ = None

    return Subclass


def instance_of(cls):
    x = mx.arange(4)
    x.__class__ = cls
    return x


def address(x):
    return buffers.read_only(x).ctypes.data


def test_unwrap_gives_a_plain_handle_on_the_same_memory():
    x = instance_of(new_subclass())
    plain = objects.unwrap(x)
    assert type(plain) is mx.array
    assert address(plain) == address(x)


def test_two_handles_are_updated_apart():
    x = mx.arange(3)
    mx.eval(x)
    other = objects.unwrap(x)
    objects.mlx_set(x, 0, 7)
    objects.mlx_set(other, 1, 8)
    assert (x.tolist(), other.tolist()) == ([7, 1, 2], [0, 8, 2])


def test_unwrap_keeps_a_trace():
    assert mx.grad(lambda x: objects.unwrap(x) * 3)(mx.array(1.0)).item() == 3
    assert mx.vmap(lambda x: objects.unwrap(x))(mx.arange(2)).tolist() == [0, 1]


def test_mlxs_own_indexing_passes_over_a_subclass():
    x = instance_of(new_subclass())
    objects.mlx_set(x, 1, 9)
    part = objects.mlx_get(x, slice(1, 3))
    assert (type(part), part.tolist()) == (mx.array, [9, 2])


@pytest.mark.parametrize("dtype", [mx.float32, mx.int64, mx.float64], ids=str)
@pytest.mark.parametrize("values", [5, [5], [[1, 2], [3, 4]]], ids=str)
def test_setting_the_empty_key_shares_the_value(values, dtype):
    """It builds no operation, so a GPU's stream takes float64 too."""
    x, value = mx.array(values, dtype), mx.array(values, dtype)
    objects.mlx_set(x, (), value)
    assert address(x) == address(value)


def test_the_class_of_an_array_can_be_changed_and_changed_back():
    cls = new_subclass()
    x = instance_of(cls)
    assert cls.__basicsize__ == mx.array.__basicsize__
    assert (x[0], mx.sum(x).item()) == ("ours", 6)
    objects.mlx_set(x, (), mx.arange(1, 5))
    assert type(x) is cls
    x.__class__ = mx.array
    assert x[0].item() == 1


def test_an_array_that_changed_its_class_frees_its_memory():
    x = mx.zeros(2**18)
    x.__class__ = new_subclass()
    mx.eval(x)
    mx.synchronize()
    alive, before = weakref.ref(x), mx.get_active_memory()
    del x
    assert alive() is None
    assert before - mx.get_active_memory() >= 2**20


@pytest.mark.parametrize(
    "operation",
    [
        lambda x: mx.astype(x, x.dtype),
        lambda x: mx.reshape(x, x.shape),
        lambda x: mx.broadcast_to(x, x.shape),
        lambda x: mx.sum(x, ()),
        lambda x: mx.concatenate([x]),
        lambda x: objects.mlx_get(x, slice(None)),
    ],
    ids=["astype", "reshape", "broadcast_to", "sum", "concatenate", "slice"],
)
def test_an_operation_that_does_nothing_still_gives_a_new_plain_object(operation):
    """Or changing the class of a result would change that of the caller's operand."""
    for x in mx.arange(4), instance_of(new_subclass()):
        result = operation(x)
        assert result is not x
        assert type(result) is mx.array


def test_an_added_base_comes_before_mlxs_members():
    class Methods:
        __slots__ = ()

        def sum(self):
            return "shared"

        def __neg__(self):
            return "shared"

    cls = new_subclass()
    x = instance_of(cls)
    objects.add_base(cls, Methods)
    assert (x.sum(), -x, x[0], mx.sum(x).item()) == ("shared", "shared", "ours", 6)
    assert type(instance_of(cls)) is cls


def test_numpy_asks_our_class_and_not_mlx_for_the_data():
    ours = np.array([7, 8])
    members = {"__slots__": (), "__array__": lambda *_, **__: ours, "__buffer__": lambda *_: ours.data}
    cls = type(mx.array)("Exporter", (mx.array,), members)
    objects.route_buffer_through_python(cls)
    assert np.asarray(instance_of(cls)).tolist() == [7, 8]
    for untouched in mx.array, new_subclass():
        assert memoryview(instance_of(untouched)).tolist() == [0, 1, 2, 3]


@pytest.mark.skipif(sys.version_info >= (3, 12), reason="from 3.12 `__buffer__` serves, and no slot is written")
def test_only_the_buffer_slot_of_the_type_is_cleared():
    get_slot = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_int)(("PyType_GetSlot", ctypes.pythonapi))
    cls, numbers, getbuffer = new_subclass(), range(1, 82), 1  # As in CPython's typeslots.h.
    before = {number: get_slot(cls, number) for number in numbers}
    objects.route_buffer_through_python(cls)
    assert before[getbuffer]
    assert {number: get_slot(cls, number) for number in numbers} == before | {getbuffer: None}


def test_handles_are_the_same_value_until_one_is_written():
    for x in mx.arange(4), mx.array(1.0), instance_of(new_subclass()), mx.split(mx.arange(4), 2)[1]:
        copy = objects.mlx_copy(x)
        mx.eval(x)
        assert objects.is_same_value(x, copy)
        objects.mlx_set(x, (), other := mx.stop_gradient(copy))
        assert not objects.is_same_value(x, copy)
        assert objects.is_same_value(x, other)
