"""Our arrays as the data of xarray's."""

import numpy as np
import pytest
from support.helpers import assert_close, assert_equal, small_numbers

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
    "rolling": lambda x: x.rolling(time=3, center=True).construct("window", fill_value=np.nan).mean("window"),
    "shift": lambda x: x.shift(time=1, fill_value=np.nan),
    "reindex": lambda x: x.reindex(time=[1, 9], fill_value=np.nan),
    "dot": lambda x: x.dot(x.isel(time=0), dim="site"),
    "weighted": lambda x: x.weighted(abs(x.isel(site=0))).sum("time"),
    "weighted mean": lambda x: x.weighted(w := abs(x.isel(site=0))).sum() / w.where(x.notnull(), 0).sum(),
    "argmax": lambda x: x.argmax("time"),
    "chunk": lambda x: x.chunk(time=4).mean("time", skipna=True).compute(),
    "astype": lambda x: x.astype("float64"),
}


def labelled(data):
    return xr.DataArray(data, dims=("time", "site"), coords={"time": range(8), "season": ("time", [0, 1] * 4)})


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", PROGRAMS)
def test_a_program_on_data_with_a_gap_gives_numpys_answer(rng, name, dtype):
    if name == "chunk":
        pytest.importorskip("dask")
    values = rng.normal(size=(8, 3)).astype(dtype)
    values[2, 1] = np.nan
    result, expected = (PROGRAMS[name](labelled(x)) for x in (xp.asarray(values), values))
    assert result.dims == expected.dims
    assert_close(result.data, expected.data, atol=1e-6)


def test_a_write_by_label_reaches_the_array():
    x = xp.zeros((8, 3), dtype=xp.int64)
    labelled(x).loc[{"time": 2}] = 2**62 + 1
    assert_equal(x[:, 0], [0, 0, 2**62 + 1, 0, 0, 0, 0, 0])


@pytest.mark.parametrize(
    "program",
    [
        lambda x: x.shift(time=1),
        lambda x: x.reindex(time=[9]),
        lambda x: x.rolling(time=2).mean(),
        lambda x: x.weighted(x).mean(),
    ],
)
def test_xarray_finds_a_missing_value_only_for_numpys_dtypes(program):
    """The manual names this limit, and should lose it when xarray does."""
    with pytest.raises(TypeError, match="numpy dtype"):
        program(labelled(xp.ones((8, 3))))


@pytest.mark.filterwarnings("ignore:Consolidated metadata")
@pytest.mark.parametrize("dtype", ["bool", "int64", "float32", "float64"])
def test_a_dataset_is_written_to_zarr(rng, tmp_path, dtype):
    pytest.importorskip("zarr")
    values = small_numbers(rng, (8, 3), dtype)
    labelled(xp.asarray(values)).rename("depth").to_zarr(tmp_path)
    np.testing.assert_array_equal(xr.open_zarr(tmp_path).depth.values, values, strict=True)
