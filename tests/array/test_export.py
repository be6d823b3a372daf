"""What NumPy, and the compiled code behind it, receives from an array."""

import numpy as np
import pytest
from support.helpers import DTYPES, assert_equal

import mlxidx as xp


@pytest.mark.parametrize("dtype", DTYPES)
def test_an_export_has_the_c_type_of_numpys_own_arrays(dtype):
    x = xp.ones((2, 3), dtype=getattr(xp, dtype))
    for exported in np.asarray(x), np.array(x.T), np.from_dlpack(x):
        assert exported.dtype.num == np.dtype(dtype).num


@pytest.mark.parametrize("dtype", DTYPES)
def test_a_write_to_an_export_raises_unless_a_copy_was_asked_for(dtype):
    x = xp.ones(2, dtype=getattr(xp, dtype))
    with pytest.raises(ValueError, match="read-only"):
        np.asarray(x)[0] = 0
    np.array(x)[0] = 0
    assert_equal(x, np.ones(2, dtype))
