"""`np.f(x)` gives NumPy's values and dtype for every name that the namespace shares with NumPy, and stays in MLX.

The calls are those of the table of transforms, where every public function has a row. Each is repeated in other dtypes.
"""

import functools
import operator
import types
import warnings

import numpy as np
import pytest
from support import table

import mlxidx as xp

ROWS, _ = table.load("transforms.cases")
OURS = xp.Array, xp.Complex128Array


def _numpys(name):
    try:
        function = operator.attrgetter(name)(np)
    except AttributeError:
        return None
    return function if isinstance(function, np.ufunc) or hasattr(function, "_implementation") else None


SHARED = [name for name in table.public_functions() if _numpys(name) and any(name in row.calls for row in ROWS)]
INEXACT = "float16", "float32", "float64", "complex64", "complex128"
LEFT_TO_NUMPY = {"linalg.eig", "linalg.eigvals", "linalg.pinv"}
# NumPy leaves the order, the signs or the values of these open.
UNSPECIFIED = {"empty_like", "top_k", "partition", "argpartition", "linalg.eigh", "linalg.qr", "linalg.svd"}
# For each variant, the dtypes that or Python types that stand for the table's floats, in turn, and for its integers.
VARIANTS = [
    (["float32"], "int64"),
    (["float64"], "int32"),
    (["float16"], "int8"),
    (["complex64"], "int16"),
    (["int64"], "int64"),
    (["int8"], "int8"),
    (["bool"], "int64"),
    (["int32", "float32"], "int64"),
    (["float32", "int64"], "int64"),
    (["uint64", "int16"], "int32"),
    (["float32", list], "int64"),
    (["float32", float], "int64"),
    (["int8", float], "int64"),
    (["int8", int], "int64"),
]


def mapped(function, value):
    if type(value) is dict:
        return {name: mapped(function, item) for name, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(mapped(function, item) for item in value)
    return function(value) if isinstance(value, (*OURS, np.ndarray)) else value


def with_member(module, path, value):
    """The members of `module`, with `value` at a dotted path."""
    name, *rest = path
    member = types.SimpleNamespace(**with_member(getattr(module, name), rest, value)) if rest else value
    return vars(module) | {name: member}


def calls_of(name):
    """The arguments, as ndarrays, with which the table calls `name`."""
    found = []

    def record(*args, **kwargs):
        # Only a stable sort has one answer.
        found.append(mapped(np.array, (args, kwargs | {"stable": True} if name == "argsort" else kwargs)))
        return operator.attrgetter(name)(xp)(*args, **kwargs)

    for row in ROWS:
        if name in row.calls:
            scope = with_member(xp, name.split("."), functools.wraps(operator.attrgetter(name)(xp))(record))
            rng = np.random.default_rng(0)
            exec(row.code, scope | {key: xp.asarray(table.INPUTS[key](rng, 4, 3)) for key in row.inputs})
    return found


def in_dtypes(arguments, floats, integers):
    turn = iter(floats * 99)

    def convert(x):
        if x.dtype.kind != "f":
            return x.astype(integers) if x.dtype.kind == "i" else x
        kind = next(turn)
        if isinstance(kind, type):
            return x.tolist() if kind is list else kind(1.5)
        return (np.abs(x) if kind == "uint64" else x).astype(kind)

    return mapped(convert, arguments)


def flat(value):
    return [x for item in value for x in flat(item)] if isinstance(value, (list, tuple)) else [value]


def outcome(function, arguments):
    """The results and then the array arguments, which the call may have written to; or the class of its error."""
    args, kwargs = arguments
    try:
        with warnings.catch_warnings(action="ignore"):
            result = function(*args, **kwargs)
    except Exception as error:
        return type(error)
    return flat(result), [x for x in flat([args, *kwargs.values()]) if isinstance(x, (*OURS, np.ndarray))]


@pytest.mark.filterwarnings("ignore:invalid value encountered in cast")
@pytest.mark.parametrize("name", SHARED)
def test_a_numpy_function_gives_numpys_answer_in_mlx(name):
    function, stayed, answered = _numpys(name), False, False
    for arguments in calls_of(name):
        for floats, integers in VARIANTS:
            given = in_dtypes(arguments, floats, integers)
            expected, actual = (outcome(function, mapped(make, given)) for make in (np.array, xp.asarray))
            note = f"{name}{given}"
            if isinstance(expected, type):
                continue
            assert not isinstance(actual, type), note
            answered = True
            stayed |= not any(isinstance(x, (np.ndarray, np.generic)) for x in actual[0])
            for got, wanted in zip(flat(actual), flat(expected), strict=True):
                got, wanted = np.asarray(got), np.asarray(wanted)
                assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape), note
                if name == "unique_values":
                    got, wanted = np.sort(got), np.sort(wanted)
                if wanted.dtype.kind not in "fc":
                    assert name in UNSPECIFIED or np.array_equal(got, wanted), note
                elif name not in UNSPECIFIED:
                    coarsest = max(np.finfo(kind).eps for kind in (wanted.dtype, *floats) if kind in INEXACT)
                    np.testing.assert_allclose(got, wanted, rtol=64 * coarsest, atol=64 * coarsest, err_msg=note)
    assert answered
    assert stayed == (name not in LEFT_TO_NUMPY)
