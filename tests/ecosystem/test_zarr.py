"""zarr writes our arrays, which it reads on threads of its own."""

import sys

import numpy as np
import pytest
from support.helpers import DTYPES, random_bits

import mlxidx as xp

zarr = pytest.importorskip("zarr")


@pytest.mark.parametrize("zarr_format", [2, 3])
@pytest.mark.parametrize("dtype", DTYPES)
def test_every_bit_is_written(rng, dtype, zarr_format):
    if zarr_format == 2 and (sys.version_info < (3, 12) or dtype == "complex128"):
        pytest.skip("the codecs of format 2 need memoryview(x)")
    values = random_bits(rng, (5, 4), dtype)
    values[:2] = 0  # zarr leaves out a chunk that holds only the fill value.
    lazy = xp.asarray(values[::-1])[::-1]
    assigned = zarr.create_array({}, shape=values.shape, chunks=(2, 2), dtype=dtype, zarr_format=zarr_format)
    assigned[:] = lazy
    for stored in assigned, zarr.create_array({}, data=lazy, zarr_format=zarr_format):
        assert (stored.dtype, stored[:].tobytes()) == (values.dtype, values.tobytes())


def test_a_part_is_written_in_the_dtype_of_the_store():
    stored = zarr.create_array({}, shape=(6,), chunks=(2,), dtype="int16", fill_value=-1)
    stored[1:5] = xp.arange(4) * 2
    np.testing.assert_array_equal(stored[:], np.array([-1, 0, 2, 4, 6, -1], "int16"), strict=True)
