"""The codes of dtypes, and what the patch adds to `mx.Dtype`."""

import copy
import pickle

import mlx.core as mx
import numpy as np
import pytest
from support.backends import run_plain_mlx
from support.helpers import NATIVE

from mlxidx._mlx import dtype_patch

DTYPES = {name.rstrip("_"): value for name, value in vars(mx).items() if isinstance(value, mx.Dtype)}


def test_mlx_has_the_dtypes_that_we_know():
    assert sorted(DTYPES) == sorted([*NATIVE, "bfloat16"])


def test_a_code_stands_for_one_dtype_whichever_object_holds_it():
    codes = [dtype_patch.code(dtype) for dtype in DTYPES.values()]
    assert len(set(codes)) == len(DTYPES)
    assert [dtype_patch.code(mx.array([1], dtype).dtype) for dtype in DTYPES.values()] == codes


@pytest.mark.parametrize("name", DTYPES)
def test_a_dtype_equals_itself_alone(name):
    dtype = mx.array([1], DTYPES[name]).dtype
    others = {**DTYPES, "none": None, "number": dtype_patch.code(dtype)}
    assert [key for key, other in others.items() if dtype == other] == [name]
    assert [key for key, other in others.items() if not dtype != other] == [name]  # noqa: SIM202
    assert [other for other in DTYPES if dtype == other] == [name]


@pytest.mark.parametrize("dtype", DTYPES.values(), ids=str)
def test_a_dtype_is_pickled_and_copied(dtype):
    assert pickle.loads(pickle.dumps(dtype)) is dtype
    assert copy.deepcopy(dtype) is dtype


@pytest.mark.parametrize("name", NATIVE)
def test_a_dtype_has_numpys_attributes(name):
    ours, theirs = DTYPES[name], np.dtype(name)
    assert (ours.__numpy_dtype__, ours.type) == (theirs, theirs.type)
    assert (ours.kind, ours.itemsize) == (theirs.kind, theirs.itemsize)


def test_bfloat16_has_the_attributes_that_need_no_numpy_dtype():
    assert (mx.bfloat16.kind, mx.bfloat16.itemsize) == ("f", 2)
    assert not hasattr(mx.bfloat16, "__numpy_dtype__")


@pytest.mark.subprocess
def test_the_patch_hides_no_attribute_of_mlxs():
    own = run_plain_mlx("print(*dir(mx.Dtype))").stdout.split()
    assert "size" in own
    assert not dtype_patch._FOR_NUMPY.keys() & own
