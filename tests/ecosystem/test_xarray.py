"""Our arrays as the data of xarray's."""

import numpy as np
import pytest
from support.helpers import assert_close, assert_equal

import mlxidx as xp

xr = pytest.importorskip("xarray")

PROGRAMS = {
    "anomaly": lambda x: x - x.mean("time"),
    "ufunc": lambda x: np.exp(x),
    "sum": lambda x: x.sum("time"),
    "std": lambda x: x.std("time"),
    "max": lambda x: x.max("time"),
    "min": lambda x: x.min(),
    "cumsum": lambda x: x.cumsum("time"),
    "groupby": lambda x: x.groupby("season").mean(),
    "isel": lambda x: x.isel(time=[1, 3]),
    "sel": lambda x: x.sel(time=slice(2, 4)),
    "transpose": lambda x: x.T,
    "where": lambda x: x.where(x > 0, np.nan),
    "concat": lambda x: xr.concat([x, x], "time"),
    "diff": lambda x: x.diff("time"),
    "stack": lambda x: x.stack(point=("time", "site")),
    "astype": lambda x: x.astype("float64"),
}


def labelled(data):
    return xr.DataArray(data, dims=("time", "site"), coords={"time": range(8), "season": ("time", [0, 1] * 4)})


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", PROGRAMS)
def test_a_program_on_data_with_a_gap_gives_numpys_answer(rng, name, dtype):
    values = rng.normal(size=(8, 3)).astype(dtype)
    values[2, 1] = np.nan
    result, expected = (PROGRAMS[name](labelled(x)) for x in (xp.asarray(values), values))
    assert result.dims == expected.dims
    assert_close(result.data, expected.data, atol=1e-6)


def test_a_write_by_label_reaches_the_array():
    x = xp.zeros((8, 3), dtype=xp.int64)
    labelled(x).loc[{"time": 2}] = 2**62 + 1
    assert_equal(x[:, 0], [0, 0, 2**62 + 1, 0, 0, 0, 0, 0])
