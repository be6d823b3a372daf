"""`@public` refuses, when it is applied, a function that it could not serve."""

from typing import Any

import mlx.core as mx
import numpy as np
import pytest

import mlxidx as xp
from mlxidx._boundary.markers import ArrayLike
from mlxidx._boundary.public import complex128_by, public


@pytest.mark.parametrize(
    "annotation", ["ArrayLike", "int", mx.array, mx.array | None, xp.Array, Any, ArrayLike | int, list[ArrayLike]]
)
def test_an_annotation_that_is_no_marker_is_refused(annotation):
    def negative(x: annotation):
        return -x

    with pytest.raises(TypeError, match=r"parameter x.* of .*negative needs a marker"):
        public(negative)


def test_a_parameter_without_an_annotation_is_refused():
    with pytest.raises(TypeError, match=r"parameter x of .* needs a marker"):
        public(complex128_by(np.negative)(lambda x: -x))


def test_a_function_without_code_for_complex128_is_refused():
    def doubled(x: ArrayLike | None):
        return x + x

    with pytest.raises(TypeError, match="NumPy has no doubled"):
        public(doubled)
    doubled = public(complex128_by(lambda x: 2 * x)(doubled))
    assert doubled([1]).tolist() == [2]
    assert doubled(xp.asarray([1j], dtype=xp.complex128)).tolist() == [2j]


@pytest.mark.parametrize("device", [mx.gpu, mx.cpu, mx.Device(mx.cpu), "gpu", 0, np.zeros(2)], ids=repr)
def test_any_other_device_gets_our_message(device):
    for call in xp.zeros, xp.asarray, lambda _, device: xp.ones(1).to_device(device):
        with pytest.raises(ValueError, match=r"unknown device .* mx.stream chooses the processor"):
            call(2, device=device)
