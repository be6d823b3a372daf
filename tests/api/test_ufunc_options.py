"""`out`, `where`, `dtype` and `casting` of the elementwise functions, and dtypes as NumPy's scalar types."""

import inspect

import numpy as np
import pytest
from support.helpers import NATIVE, assert_equal
from support.twins import assert_refused, assert_same_as_numpy

import mlxidx as xp

UFUNCS = {
    name: ufunc
    for name in xp.__all__
    if isinstance(ufunc := vars(np).get(name), np.ufunc) and ufunc.nout == 1 and not ufunc.signature
}


@pytest.mark.parametrize("name", UFUNCS)
def test_every_ufunc_writes_where_it_is_told(name):
    ufunc, function = UFUNCS[name], getattr(xp, name)
    dtype = "float32" if any(loop.startswith("f") for loop in ufunc.types) else "int32"
    operands = [xp.asarray(x, dtype) for x in ([1, 2, 3], [3, 1, 2])][: ufunc.nin]
    plain = function(*operands)
    table = xp.zeros((2, 3), plain.dtype)
    row = table[0]
    assert function(*operands, row) is row
    function(*operands, out=table[1], where=[True, False, True])
    assert_equal(table, xp.stack([plain, xp.where([True, False, True], plain, False)]))
    assert list(inspect.signature(function).parameters)[ufunc.nin :] == ["out", "where", "dtype", "casting"]


@pytest.mark.parametrize("dtype", ["int64", "uint8", "float16", "float64", "complex64", "complex128"])
@pytest.mark.parametrize(
    "code",
    [
        "np.add(v[1:], v[:-1], v[1:])",
        "np.multiply(x[0], 2, out=(y,), where=b)",
        "np.add(x, y, out=x, where=False)",
        "np.add(1, 2, out=v, casting='unsafe')",
        "np.square(s, out=s)",
        "np.negative(e, out=e, where=[True, False, True])",
        "np.equal(v, w, out=w, dtype=bool)",
        "np.add(k, 70000, dtype=np.int32)",
        "np.multiply(v, np.uint8(200), dtype=np.complex128)",
        "np.divide(k, 7, out=np.zeros((3, 4), float))",
        "np.multiply(k, 1.5, out=k, casting='unsafe')",
        "np.power(i, i, out=i, where=i >= 0)",
    ],
)
def test_options_are_numpys(code, dtype):
    assert_same_as_numpy(code, dtype)


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("np.add(k, 0.5, out=k)", "float.* to uint16"),
        ("np.add(v, w, dtype=int)", "float32 to int64"),
        ("np.add(x, y, out=x[0])", r"out has shape \(4,\)"),
        ("np.add(x[:1], y[:1], out=x[0])", r"out has shape \(4,\)"),
        ("np.add(x[0], 1, out=x[0], where=b)", r"out has shape \(4,\)"),
        ("np.exp(v, out=[0] * 5)", "out must be an array"),
        ("np.exp(v, out=w, where=v)", "where must have dtype bool"),
        ("np.exp(v, out=np.broadcast_to(s, 5))", "read-only"),
        ("np.exp(v, w, w)", "argument|by position"),
        ("np.fmax(v)", "argument"),
        ("np.sqrt(i, dtype=np.int64)", "cannot give dtype=int64"),
        ("np.exp(v, casting='any')", "casting must be"),
        ("np.exp(v, into=w)", "exp.*'into'"),
    ],
)
def test_bad_options_are_refused(code, message):
    assert_refused(code, message)


def test_without_out_the_places_left_out_are_zero():
    assert_equal(xp.add([1, 2], 1, where=[False, True]), [0, 3])


def test_out_may_be_an_ndarray_or_be_shared_with_one():
    theirs, ours = np.ones(2, np.float32), xp.ones(2)
    shared = np.asarray(ours)
    shared[0] = 5
    assert xp.add(ours, 1, out=theirs, where=[True, False]) is theirs
    assert np.add(ours, 1, out=ours, where=[False, True]) is ours
    assert (theirs.tolist(), ours.tolist()) == ([6, 1], [5, 2])


@pytest.mark.compiles
def test_a_masked_call_runs_under_transforms_and_keeps_nan_out_of_gradients():
    def logarithms(x):
        return xp.log(x, out=xp.zeros_like(x), where=x > 0).sum()

    x = xp.asarray([[0.0, 2.0], [4.0, -1.0]])
    for transform in xp.vmap, xp.compile:
        assert transform(xp.grad(logarithms))(x).tolist() == [[0, 0.5], [0.25, 0]]


@pytest.mark.parametrize("name", [*NATIVE, "complex128"])
def test_a_dtype_converts_as_numpys_scalar_type_does(name):
    code = f"f = np.{name}; f(), f(3), f(2.5), f('1'), f([[1, 0]]), f(s), f(k), f(v[0]), isinstance(f(1), f)"
    assert_same_as_numpy(code, "uint8")


def test_a_dtype_makes_an_exact_scalar():
    total = kept = xp.uint64(2**64 - 2)
    total += 1
    assert (total.item(), kept.item()) == (2**64 - 1, 2**64 - 2)
    assert xp.float64(0.1).item() == 0.1
    assert xp.isscalar(xp.bfloat16(xp.zeros((), xp.bfloat16)))
    assert [isinstance(x, xp.int8) for x in (np.int8(1), 1, xp.int16(1), xp.int8([1]))] == [True, False, False, False]
    with pytest.raises(OverflowError, match="300 is out of bounds for uint8"):
        xp.uint8(300)


def _into(m, function, shape, dtype="float32"):
    """The array that `function(out)` writes to, through a view."""
    base = m.zeros((2, *shape), dtype)
    out = base[1, ...]
    assert function(out) is out
    return base


def _divided_in_place(m):
    a, b = m.asarray([7, -7, 9]), m.asarray([2, 2, -4])
    quotient, rest = m.divmod(a, b, out=(a, b))
    assert quotient is a
    assert rest is b
    return m.stack([a, b])


def _matrix(m, dtype="float32"):
    return m.arange(6, dtype=dtype).reshape(2, 3)


@pytest.mark.parametrize(
    "program",
    [
        lambda m: _into(m, lambda out: m.matmul(_matrix(m), _matrix(m).T, out), (2, 2)),
        lambda m: _into(m, lambda out: m.matmul(_matrix(m), _matrix(m).T, out=(out,)), (3, 2, 2), "complex128"),
        lambda m: _into(m, lambda out: m.matmul(_matrix(m, "int8")[1], [1, 2, 3], out=out), ()),
        lambda m: _into(m, lambda out: m.matmul(_matrix(m), [1, 2, 3], out=out, casting="unsafe"), (2,), "int8"),
        lambda m: m.matmul(_matrix(m, "int8") * 20, _matrix(m, "int8").T, dtype="int32"),
        lambda m: m.matmul(x := _matrix(m)[:, :2], x, out=x),
        lambda m: _into(m, lambda out: m.divmod(_matrix(m), 4, out)[0], (2, 3)),
        lambda m: _into(m, lambda out: m.divmod(_matrix(m), 4, out=(None, out), where=_matrix(m) > 1)[1], (2, 3)),
        lambda m: m.stack(m.divmod(_matrix(m, "int8"), 4, dtype="int32")),
        _divided_in_place,
    ],
)
@pytest.mark.filterwarnings("ignore:'where' used without 'out'")
def test_matmul_and_divmod_take_the_options(program):
    assert_equal(program(xp), program(np))


@pytest.mark.parametrize(
    ("error", "program"),
    [
        (ValueError, lambda m, out: m.matmul(_matrix(m)[:1], _matrix(m).T, out=out[:, :2])),
        (ValueError, lambda m, out: m.matmul(m.ones((4, 2, 2)), _matrix(m), out=out)),
        (TypeError, lambda m, out: m.matmul(m.ones((2, 2), "complex64"), _matrix(m), out=out)),
        (TypeError, lambda m, out: m.matmul(m.ones((2, 2)), _matrix(m), out=out, where=True)),
        (TypeError, lambda m, out: m.divmod(_matrix(m), 2, out=out)),
        (TypeError, lambda m, out: m.divmod(_matrix(m), 2, out, out=(None, out))),
        (TypeError, lambda m, out: m.divmod(_matrix(m), 2, out, _matrix(m, "int32"))),
        (ValueError, lambda m, out: m.divmod(_matrix(m), 2, out, m.zeros(4))),
    ],
)
def test_a_refused_matmul_or_divmod_writes_nothing(error, program):
    for m in np, xp:
        out = m.zeros((2, 3), "float32")
        with pytest.raises(error):
            program(m, out)
        assert not out.any()
