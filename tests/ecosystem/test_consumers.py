"""Everyday calls of SciPy, scikit-learn, array-api-extra and einops, under the default dtypes."""

from functools import cache

import numpy as np
import pytest
from support.helpers import assert_equal, host

import mlxidx as xp

for library, version in {"scipy": "1.17", "sklearn": "1.8", "array_api_extra": "0.9", "einops": "0.8"}.items():
    pytest.importorskip(library, minversion=version)

from benchmarks import consumers  # noqa: E402
from benchmarks.consumer_calls import CALLS, draw_inputs  # noqa: E402

# Of the largest value in a result.
TOLERANCE = {"float32": 3e-5, "float64": 1e-11}
LOOSER = {
    # L-BFGS stops when float32 no longer shows the loss to fall, at a point that depends on the order of the sums.
    ("sklearn.LogisticRegression", "float32"): 2e-3,
    # Its differences cancel half of the digits.
    ("scipy.differentiate.derivative", "float32"): 4e-4,
    # The mean of booleans has the default dtype, whatever the dtype of the data.
    ("sklearn.accuracy_score", "float64"): 1e-7,
}
# SciPy widens a rotation to float64 for NumPy alone.
KEEPS_THE_INPUT_DTYPE = {"scipy.spatial.Rotation"}

inputs_of = cache(lambda dtype: draw_inputs(400, dtype))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("call", CALLS, ids=lambda call: call.name)
def test_a_call_gives_numpys_answer_and_leaves_its_inputs_alone(call, dtype):
    pytest.importorskip(call.library, minversion=call.since)
    inputs = inputs_of(dtype)
    arrays = {name: xp.asarray(values) for name, values in inputs.items()}
    tolerance = LOOSER.get((call.name, dtype), TOLERANCE[dtype])
    for result, expected in zip(call(arrays, xp), call(inputs, np), strict=True):
        assert np.isfinite(expected).all()
        if type(expected) in (int, float):
            assert type(result) is type(expected)
            assert result == pytest.approx(expected, rel=tolerance)
        elif expected.dtype.kind in "biu":
            assert_equal(result, expected)
        else:
            expected = expected.astype(dtype) if call.name in KEEPS_THE_INPUT_DTYPE else expected
            limit = tolerance * np.abs(expected).max()
            np.testing.assert_allclose(host(result), expected, rtol=0, atol=limit, strict=True)
    for name, values in inputs.items():
        assert_equal(arrays[name], values)


def test_the_benchmark_reports_the_chosen_calls(capsys):
    consumers.main(["zscore|Ridge", "--rows", "200", "--rounds", "1"])
    rows = [line.split(" | ")[0] for line in capsys.readouterr().out.splitlines() if line.startswith("| s")]
    assert rows == ["| scipy.stats.zscore", "| sklearn.Ridge"]
