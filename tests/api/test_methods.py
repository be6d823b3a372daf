"""The methods and properties of both array classes, under NumPy's and MLX's conventions."""

import inspect
import operator

import array_api_compat
import mlx.core as mx
import mlx.nn as nn
import mlx.optimizers
import numpy as np
import pytest
from support.helpers import (
    DTYPES,
    INTEGERS,
    assert_close,
    assert_equal,
    assert_same_bits,
    host,
    random_bits,
    small_numbers,
)
from support.twins import assert_refused, assert_same_as_numpy

import mlxidx as xp

INHERITED = [name for name in vars(mx.array) if not name.startswith("__")]
ARGUMENTS = {
    "astype": (mx.int8,),
    "moveaxis": (0, 1),
    "reshape": (-1,),
    "split": (2,),
    "swapaxes": (0, 1),
    "view": (mx.int32,),
}
NOT_ARRAYS = {"at", "dtype", "item", "itemsize", "nbytes", "ndim", "shape", "size", "tolist"}


def _use(x, name, **options):
    member = getattr(x, name)
    return member(*ARGUMENTS.get(name, ()), **options) if callable(member) else member


@pytest.mark.parametrize("name", sorted(set(INHERITED) - NOT_ARRAYS))
@pytest.mark.parametrize("options", [{}, {"stream": mx.cpu}])
def test_inherited_members_give_our_arrays_with_mlxs_values(name, options):
    plain = mx.array([[1.5, 2.25], [4.0, 3.0]])
    result, expected = _use(xp.asarray(plain), name, **options), _use(plain, name)
    for ours, theirs in zip(result, expected, strict=True) if name == "split" else [(result, expected)]:
        assert ours.shape == theirs.shape
        np.testing.assert_allclose(host(ours), np.asarray(theirs), rtol=1e-5)


def test_both_classes_have_the_same_members():
    public = {name for name in dir(xp.Array) if not name.startswith("_")}
    assert public <= set(dir(xp.Complex128Array))


@pytest.mark.parametrize("dtype", [xp.float32, xp.complex128])
def test_arrays_name_their_namespace_and_device(dtype):
    x = xp.ones(2, dtype=dtype)
    assert array_api_compat.array_namespace(x, xp.ones(1), 1.0) is xp
    assert x.__array_namespace__(api_version="2023.12") is xp
    assert x.to_device(x.device) is x
    assert array_api_compat.device(x) == x.device
    assert "stream" in inspect.signature(x.to_device).parameters


@pytest.mark.parametrize("dtype", DTYPES)
def test_python_values_are_exact(dtype):
    values = random_bits(np.random.default_rng(0), (2, 3), dtype).T[::-1]
    x = xp.asarray(values[::-1].T).T[::-1]
    assert repr(x.tolist()) == repr(values.tolist())
    assert repr([x[1, 1].item(), x.item(3), x.item(2, 0)]) == repr(
        [values[1, 1].item(), values.item(3), values.item(4)]
    )
    assert bytes(x) == values.tobytes()
    assert str(x) == str(values)
    converters = [bool, complex] + [float] * (values.dtype.kind != "c") + [int] * (values.dtype.kind in "biu")
    for convert in converters + [operator.index] * (dtype in INTEGERS):
        assert repr(convert(x[0, 0])) == repr(convert(values[0, 0]))


def test_text_shows_values_and_dtype():
    assert repr(xp.asarray([[1, 2], [3, 4]])) == "Array([[1, 2],\n       [3, 4]], dtype=int64)"
    assert repr(xp.ones((0, 2), dtype=xp.bfloat16)) == "Array([], shape=(0, 2), dtype=bfloat16)"
    assert repr(xp.asarray(1j, dtype=xp.complex128)) == "Complex128Array(0.+1.j, dtype=complex128)"
    assert f"{xp.asarray(1 / 3, dtype=xp.float64):.12f} {xp.arange(2)}" == "0.333333333333 [0 1]"


@pytest.mark.compiles
def test_a_traced_array_prints_but_has_no_value():
    def inspect_traced(plain):
        x = xp.asarray(plain)
        assert str(x) == repr(x) == "Array(<traced>, shape=(), dtype=float32)"
        for convert in bool, float, xp.Array.item, xp.Array.tolist:
            with pytest.raises(ValueError, match="unknown under compile"):
                convert(x)
        return plain

    mx.compile(inspect_traced)(mx.array(1.0))


@pytest.mark.parametrize("dtype", ["uint8", "float64", "complex128"])
def test_in_searches_every_axis(dtype):
    x = xp.asarray(np.array([[1, 2], [3, 4]], dtype))
    assert [value in x for value in (4, 2.0, 5, 2.5, None, xp.asarray(3))] == [True, True, False, False, False, True]


# Each is valid for NumPy's arrays of shape (2, 3, 4) too.
REARRANGEMENTS = [
    "x.T", "x.mT", "x.transpose()", "x.transpose(None)", "x.transpose(0, 2, 1)", "x.transpose([1, 0, -1])",
    "x.swapaxes(0, -1)", "x[:1, :1].squeeze()", "x[:1, :1].squeeze(1)", "x.reshape(2, 3, -1)", "x.reshape((6, 4))",
    "x.reshape(4, 6, order='F')", "x.T.reshape(-1, order='F')", "x.reshape(-1, copy=True)", "x.ravel()", "x.T.ravel()",
    "x.ravel()[::2].ravel()", "x.T.ravel('F')", "x.flatten()", "x.flatten('F')", "x.copy()", "x.view()",
    "x.astype(x.dtype)", "x.astype(x.dtype, copy=False)", "x.take([2, 0], 1)", "x.repeat(2, 1)", "x.repeat(2)",
    "np.reshape(x, (4, 6))", "np.transpose(x)", "np.squeeze(x[:1])", "np.swapaxes(x, 0, 1)", "np.moveaxis(x, 0, 2)",
    "np.take(x, [5, 1])", "np.repeat(x, [1, 2], axis=0)",
]  # fmt: skip


@pytest.mark.parametrize("code", REARRANGEMENTS)
def test_rearrangements_match_numpy_and_share_writes_as_it_does(code):
    for dtype in DTYPES:
        values = random_bits(np.random.default_rng(0), (2, 3, 4), dtype)
        x = xp.asarray(values)
        result, expected = (eval(code, {"np": np, "x": array}) for array in (x, values))
        assert_same_bits(result, expected)
        result.fill(1)
        expected.fill(1)
        assert_same_bits(x, values)


COMPUTATIONS = [
    "x.sum()", "x.sum(1, np.complex128)", "x.prod(axis=(0, 1), keepdims=True)", "x.any(0)", "x.all()", "x.cumsum()",
    "x.cumprod(1)", "x.conj()", "x.conjugate()", "x.round()", "x.diagonal(1, 2, 1)", "x.nonzero()[2]",
    "np.sum(x)", "np.sum(x, axis=0, keepdims=True)", "np.prod(x, 2)", "np.any(x)", "np.all(x, axis=1)",
    "np.cumsum(x, 1)", "np.cumprod(x, axis=-1)", "np.nonzero(x)[0]", "np.round(x, 1)", "np.real(x)", "np.imag(x)",
    "np.mean(x, dtype=np.complex128)",
]  # fmt: skip
REAL_COMPUTATIONS = [
    "x.max()", "x.min(1)", "x.argmax()", "x.argsort(stable=True)", "x.argsort(None, 'stable')", "x.clip(0, 2)",
    "np.max(x, 0)", "np.min(x, keepdims=True)", "np.argmin(x, axis=1, keepdims=True)", "np.clip(x, 1, None)",
    "np.argsort(x, 0, kind='stable')", "np.mean(x, 1, np.float64)", "np.var(x, ddof=1, dtype=np.float64)",
    "np.std(x, 2, dtype=np.float64, correction=1, keepdims=True)",
]  # fmt: skip


@pytest.mark.parametrize("code", COMPUTATIONS + REAL_COMPUTATIONS)
def test_computations_match_numpy(code):
    for dtype in DTYPES[1:] if code in COMPUTATIONS else DTYPES[1:-2]:
        values = small_numbers(np.random.default_rng(0), (2, 3, 4), dtype)
        result, expected = (eval(code, {"np": np, "x": array}) for array in (xp.asarray(values), values))
        assert_close(result, expected, rtol=1e-12)


@pytest.mark.parametrize(
    "code",
    ["x.mean(1, True)", "x.mean([0, 2], keepdims=True)", "x.var(-1, False, 1)", "x.std(ddof=1)", "x.max(None, True)",
     "x.argmax(1, True)", "x.flatten(1)", "x.flatten(-9, -2)", "x.flatten(end_axis=9)", "x.split([1, 3], -1)[1]",
     "x.cumsum(1, reverse=True)", "x.cumprod(2, inclusive=False)", "x.cumsum(reverse=True, inclusive=False)",
     "x.cummax(1, reverse=True)", "x.logsumexp((0, 1), True)", "x.logcumsumexp(-1)", "x.astype(mx.int8, mx.cpu)",
     "x.round(1)", "x[0].diag(1)"],
)  # fmt: skip
def test_mlxs_conventions_give_mlxs_values(code):
    plain = mx.array(np.random.default_rng(0).uniform(1, 3, (2, 3, 4)))
    result, expected = (eval(code, {"mx": mx, "x": array}) for array in (xp.asarray(plain), plain))
    assert result.shape == expected.shape
    np.testing.assert_allclose(host(result), np.asarray(expected), rtol=1e-5)


def test_a_model_trains_on_our_arrays():
    mx.random.seed(0)
    model, optimizer = nn.TransformerEncoderLayer(8, 2), mlx.optimizers.Adam(1e-2)
    model.apply(xp.asarray)
    x = xp.asarray(mx.random.normal((2, 3, 8)))
    losses = []
    for _ in range(3):
        loss, gradients = nn.value_and_grad(model, lambda: xp.asarray(model(x, None)).square().mean())()
        optimizer.update(model, gradients)
        losses.append(loss.item())
    assert losses[2] < losses[1] < losses[0]


@pytest.mark.parametrize("dtype", [xp.int8, xp.complex128])
def test_a_copy_is_row_major(dtype):
    x = xp.ones((2, 3), dtype=dtype)
    for view in x.T, x[:, ::2], xp.broadcast_to(x, (2, 2, 3)):
        assert np.asarray(view.copy()).flags.c_contiguous


def test_out_receives_the_result():
    x = xp.ones((2, 3))
    for out in xp.zeros(3), np.zeros(3, "float32"):
        assert x.sum(0, out=out) is out
        assert out.tolist() == [2, 2, 2]


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "complex128"])
@pytest.mark.parametrize("decimals", [-2, 0, 1, 3])
def test_round_matches_numpy_for_floats(dtype, decimals):
    values = (small_numbers(np.random.default_rng(0), 50, dtype) * np.linspace(0.5, 400, 50)).astype(dtype)
    assert_close(xp.asarray(values).round(decimals), values.round(decimals), rtol=2 * np.finfo(dtype).eps)


@pytest.mark.parametrize("dtype", [xp.float32, xp.complex64])
def test_round_has_a_gradient_of_zero(dtype):
    gradient = mx.grad(lambda x: xp.astype(x, dtype).round(1).real.sum())(mx.array([1.234, 5.0]))
    assert gradient.tolist() == [0, 0]


def test_round_is_exact_for_integers():
    values = [5, 15, -25, -26, 2**62 + 1, -(2**62) - 11]
    for decimals in 2, -1, -3, -18, -19, -30:
        assert xp.asarray(values).round(decimals).tolist() == [round(value, decimals) for value in values]


def test_parts_of_complex64_write_through():
    x = xp.asarray([1 + 2j, 3 + 4j])
    real = x.real
    x.imag[0] = xp.inf
    x.real += 1
    assert_equal(x, np.array([complex(2, np.inf), 4 + 4j], "complex64"))
    assert real.tolist() == [2, 4]


def test_the_functions_real_and_imag_write_through():
    z, x = xp.asarray([1 + 2j, 3 + 4j]), xp.ones(2)
    xp.real(z)[0], xp.imag(z)[1], xp.real(x)[1] = 5, 6, 7
    assert (z.tolist(), x.tolist()) == ([5 + 2j, 3 + 6j], [1, 7])
    with pytest.raises(ValueError, match="read-only"):
        xp.imag(x)[0] = 1


def test_parts_and_bits_of_complex128_write_through():
    x = xp.asarray([1 + 2j, 3 + 4j], dtype=xp.complex128)
    real = xp.real(x)
    x.real, x.imag = xp.asarray([5, 6]), 0.1
    assert_equal(x, [5 + 0.1j, 6 + 0.1j])
    real[0], xp.imag(x)[0], x.view(xp.float64)[3] = 7, 8, 9
    x[1] += 1
    assert (x.tolist(), real.tolist()) == ([7 + 8j, 7 + 9j], [7, 7])
    floats = xp.ones(2, dtype=xp.float64)
    floats.view(xp.complex128)[0] = 2 + 3j
    assert_equal(floats, [2.0, 3.0])


@pytest.mark.parametrize("source", DTYPES[1:])
def test_view_reads_the_same_bits(source):
    values = random_bits(np.random.default_rng(0), (2, 16), source)
    for target in DTYPES[1:]:
        assert_same_bits(xp.asarray(values).view(getattr(xp, target)), values.view(target))


def test_view_and_split_write_through():
    x = xp.zeros(4)
    x.view(xp.uint16)[1] = 0x3F80
    x.split(2)[1][0] = 5
    assert x.tolist() == [1, 0, 5, 0]


@pytest.mark.parametrize("dtype", [xp.float32, xp.complex128])
@pytest.mark.parametrize(
    ("error", "code"),
    [(ValueError, "bool(x)"), (ValueError, "bool(x[:0])"), (ValueError, "x.item()"), (TypeError, "int(x)"),
     (TypeError, "float(x[0, 0].astype(xp.complex64))"), (TypeError, "range(x[0, 0])"), (TypeError, "f'{x:.2f}'"),
     (TypeError, "range(x.any())"), (TypeError, "range(xp.arange(1))"), (IndexError, "x.item(6)"),
     (ValueError, "x.__array_namespace__(api_version='2020.10')"), (ValueError, "x.to_device('tpu')"),
     (ValueError, "x[0].mT"), (ValueError, "x.reshape(6, order='K')"), (ValueError, "x.flatten(1, 0)"),
     (ValueError, "x.split(2, 1)"), (ValueError, "x.fill([1, 2, 3])"), (TypeError, "x.astype(xp.int8, casting='safe')"),
     (ValueError, "x.sum(0, out=xp.zeros((2, 3)))"), (ValueError, "x.var(ddof=1, correction=1)"),
     (TypeError, "x.sum(0, None, None)"), (TypeError, "x.astype(xp.complex128).cummax()"),
     (TypeError, "setattr(x.real, 'imag', 1)"), (IndexError, "x.cumsum(2)")],
)  # fmt: skip
def test_invalid_use_raises(dtype, error, code):
    with pytest.raises(error):
        eval(code, {"xp": xp, "x": xp.ones((2, 3), dtype=dtype)})


@pytest.mark.parametrize("dtype", ["int8", "float16", "float64", "complex128"])
@pytest.mark.parametrize(
    "code",
    ["x.sum(where=m)", "x.sum(1, initial=5, where=m)", "np.prod(x, 0, initial=2, where=m)", "x.all(1, where=m)",
     "np.any(x, 1, where=m)", "x.max(1, initial=0, where=m)", "np.min(x, initial=-9)", "x[:0].max(0, initial=1)",
     "np.mean(x / 1, 1, where=m, keepdims=True)", "(x / 1).var(where=m, ddof=1)", "np.std(x / 1, 1, where=m)"],
)  # fmt: skip
def test_reductions_take_where_and_initial(code, dtype):
    values, mask = small_numbers(np.random.default_rng(0), (3, 4), dtype), np.array([True, False, True, True])
    if dtype != "int8":
        values[:, 1] = np.nan
    result, expected = (eval(code, {"np": np, "x": array, "m": mask}) for array in (xp.asarray(values), values))
    if dtype == "int8" and "/" in code:  # Integers give the default float dtype here and float64 in NumPy.
        expected = expected.astype("float32")
    assert_close(result, expected, rtol=4 * np.finfo(np.result_type(expected, "float16")).eps)


def test_where_must_be_boolean_and_needs_initial_for_an_extreme():
    with pytest.raises(TypeError, match="not int64"):
        xp.ones(2).sum(where=[0, 1])
    with pytest.raises(ValueError, match="needs initial"):
        xp.ones(2).max(where=[False, True])


@pytest.mark.parametrize("dtype", ["int8", "float64", "complex128"])
@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize(
    "made",
    ["x.copy(order={})", "x.T.copy({})", "x.astype(complex, {})", "x.T.astype(x.dtype, order={}, copy=False)",
     "v[::2].astype(v.dtype, {}, copy=False)"],
)  # fmt: skip
def test_a_write_through_ravel_reaches_a_copy_of_that_order(made, order, dtype, float64_default):
    assert_same_as_numpy(f"z = {made.format(repr(order))}; z.ravel({order!r})[1] = 99; z, z.ravel('C')", dtype)


@pytest.mark.parametrize("code", ["x.copy('Z')", "x.astype(int, order='Z')", "x[0, 0].copy('Z')"])
def test_an_unknown_order_is_refused(code):
    assert_refused(code, "order must be")


def test_a_scalar_stays_one_in_any_order():
    s = xp.arange(3)[1]
    assert xp.isscalar(s.copy("F"))
    assert xp.isscalar(s.astype(float, "C"))
