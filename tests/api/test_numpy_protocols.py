"""NumPy's own functions, operators and dtype lookups, given our arrays."""

import operator

import mlx.core as mx
import numpy as np
import pytest
from support.helpers import DTYPES, assert_close, assert_equal, small_numbers

import mlxidx as xp


@pytest.mark.parametrize("update", [operator.iadd, operator.imul, operator.ipow, operator.imatmul])
@pytest.mark.parametrize("dtype", ["int64", "float32", "complex128"])
def test_an_in_place_operator_updates_the_ndarray(update, dtype):
    values = np.array([[1, 2], [3, 0]], dtype)
    target = values.copy()
    assert update(target, xp.asarray(values)) is target
    np.testing.assert_array_equal(target, update(values.copy(), values), strict=True)


@pytest.mark.parametrize("apply", [operator.add, operator.lt, operator.matmul, operator.pow, operator.floordiv])
def test_an_ndarray_on_the_left_gives_an_array(apply):
    values = np.array([[1, 2], [3, 4]])
    assert_equal(apply(values, xp.asarray(values.T)), apply(values, values.T))


def test_divmod_with_an_ndarray_on_the_left_gives_arrays():
    quotient, remainder = divmod(np.array([7, -7]), xp.asarray(2))
    assert_equal(quotient, [3, -4])
    assert_equal(remainder, [1, 1])


@pytest.mark.parametrize(
    "call",
    [
        np.negative,
        lambda x: np.add(x, x, dtype=np.float32),
        lambda x: np.add(x, 1, dtype=np.float64),
        lambda x: np.where(x > 0)[1],
        lambda x: np.fft.fftshift(x=x, axes=None),
        lambda x: np.maximum(x, 1),
        lambda x: np.add.reduce(x, 1, dtype="float64"),
        np.add.accumulate,
        lambda x: np.maximum.reduceat(x, [0, 2]),
        lambda x: np.multiply.outer(x, [0.1, 2]),
        lambda x: np.sum(a=x, axis=0, initial=0.5),
        lambda x: np.clip(0.5, x, 9),
        lambda x: np.broadcast_to(x, (2, 3, 4)),
        lambda x: np.concatenate([x, np.asarray(x)], axis=1),
        lambda x: np.expand_dims(x, 1),
        np.flip,
        lambda x: np.full_like(x, 3, shape=(2,)),
        lambda x: np.ones_like(x, dtype=np.int8),
        lambda x: np.zeros_like(x, order="C"),
        lambda x: np.roll(x, 1, 0),
        lambda x: np.stack((x, x), -1),
        lambda x: np.tensordot(x, x),
        lambda x: np.where(x > 0, x, 0),
        lambda x: np.sum(x, axis=0),
        lambda x: np.reshape(x, (4, 3)),
        lambda x: np.arange(3, like=x),
    ],
)
def test_a_numpy_function_that_the_namespace_has_gives_an_array(rng, call):
    values = small_numbers(rng, (3, 4), "float32")
    assert_equal(call(xp.asarray(values)), call(values))


@pytest.mark.parametrize(
    "call",
    [
        np.cbrt,
        np.logaddexp.accumulate,
        lambda x: np.mean(x, 0, int),
        lambda x: np.unique(x, equal_nan=False),
        lambda x: np.linalg.cond(x[None]),
        lambda x: np.unwrap(x, axis=0),
        lambda x: np.apply_along_axis(np.ptp, 0, x),
        lambda x: np.multiply(x, np.timedelta64(1, "s")),
        lambda x: np.add(x, np.ones(4, np.longdouble)),
        lambda x: np.concatenate([x, x], dtype=object),
        lambda x: np.where(x > 0, "yes", "no"),
        lambda x: np.zeros_like(x, dtype=object),
    ],
)
def test_numpy_answers_any_other_call_itself(rng, call):
    values = small_numbers(rng, (3, 4), "float32")
    result = call(xp.asarray(values))
    assert type(result) is np.ndarray
    np.testing.assert_array_equal(result, call(values), strict=True)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "complex64", "complex128"])
@pytest.mark.parametrize("name", ["nansum", "nancumsum", "nanmean", "nanvar", "nanstd", "nanmax", "nanmin"])
def test_a_reduction_that_skips_nan_gives_an_array(rng, name, dtype):
    values = small_numbers(rng, (4, 5), dtype)
    values[0], values[1, 1:], values[2, 2] = np.nan, np.nan, np.nan
    choices = [{}, {"axis": 0}, {"axis": 1}]
    choices += [] if name == "nancumsum" else [{"axis": (0, 1), "keepdims": True}]
    choices += [{"axis": 1, "ddof": 1}] if name in ("nanvar", "nanstd") else []
    for options in choices:
        result, expected = (getattr(np, name)(x, **options) for x in (xp.asarray(values), values))
        assert_close(result, expected, rtol=4 * np.finfo(dtype).eps)


@pytest.mark.parametrize("name", ["nansum", "nanmax", "nanmin"])
def test_a_reduction_that_skips_nan_keeps_integers_exact(name):
    values = np.array([2**61 + 1, 2**61 + 3])
    assert_equal(getattr(np, name)(xp.asarray(values)), getattr(np, name)(values))


def test_a_skipped_nan_does_not_reach_the_gradient():
    assert_close(xp.grad(np.nanvar)(xp.asarray([1.0, np.nan, 3.0])), np.array([-1, 0, 1], np.float32))


@pytest.mark.parametrize(
    "call",
    [
        np.mean,
        np.std,
        np.sqrt,
        lambda x: np.mean(x, where=np.array([True, False])),
        lambda x: np.clip(x, 0.5, 1700000002.5),
        lambda x: np.divide(x, 3),
        lambda x: np.divide(np.array([1, 2]), x),
        lambda x: np.multiply(np.float32(3), x),
        lambda x: np.add(x, [0.1, 0.2]),
        lambda x: np.where(x > 1700000002, x, 0.1),
    ],
)
def test_a_numpy_call_on_large_integers_keeps_their_digits(call):
    values = np.array([1700000001, 1700000003])
    assert_equal(call(xp.asarray(values)), call(values))
    assert xp.asarray(0.5).dtype == xp.float32


def test_an_operator_with_numpy_on_its_left_follows_our_promotion():
    x, counts = xp.asarray([0.1, 0.2]), np.array([1, 2])
    for result in counts * x, counts / xp.asarray(counts), np.sqrt(2) * x, np.int64(2) + x:
        assert (type(result), result.dtype) == (xp.Array, xp.float32)
    assert (np.float64(0.1) == x).tolist() == (x == 0.1).tolist() == [True, False]
    assert np.multiply(counts, x).dtype == np.multiply(np.sqrt(2), x).dtype == xp.float64


def test_a_ufunc_keeps_bfloat16():
    x = xp.ones(2, dtype=xp.bfloat16)
    assert np.exp(x).dtype == np.add(x, 1).dtype == (np.array([1, 2]) * x).dtype == xp.bfloat16


@pytest.mark.parametrize("transform", [xp.grad, xp.compile, xp.vmap])
@pytest.mark.parametrize(
    "call", [np.cbrt, np.unwrap, np.logaddexp.accumulate, lambda x: operator.iadd(np.ones(2), x), np.i0]
)
def test_a_function_that_would_leave_mlx_refuses_a_traced_array(transform, call):
    with pytest.raises(TypeError, match="cannot trace"):
        transform(lambda x: xp.sum(call(x) * x))(xp.ones((2, 2)) if transform is xp.vmap else xp.ones(2))


def test_numpy_may_compute_what_carries_no_gradient():
    window = xp.asarray([1.0, 8.0])

    def loss(x):
        assert (np.shape(x), np.ndim(x), np.result_type(x, 1), np.iscomplexobj(x)) == ((2,), 1, np.float32, False)
        return xp.sum(x * np.cbrt(window) * np.gcd(xp.argsort(x), 1))

    assert_close(xp.grad(loss)(xp.ones(2)), np.array([1, 2], np.float32))


def test_an_error_of_ours_is_not_hidden_under_a_trace():
    with pytest.raises(np.linalg.LinAlgError):
        xp.grad(lambda a: np.linalg.inv(a).sum())(xp.zeros((2, 2)))


class Metres(np.ndarray):
    """As a library of units writes it."""

    def __array_ufunc__(self, ufunc, method, *inputs, **options):
        plain = [x.view(np.ndarray) if isinstance(x, Metres) else x for x in inputs]
        result = super().__array_ufunc__(ufunc, method, *plain, **options)
        return result if result is NotImplemented else result.view(Metres)

    def __array_function__(self, function, types, args, kwargs):
        result = super().__array_function__(function, types, args, kwargs)
        return result if result is NotImplemented else result.view(Metres)


@pytest.mark.parametrize(
    "call", [np.multiply, lambda a, b: a * b, lambda a, b: np.concatenate([a, b]), lambda a, b: np.where(True, a, b)]
)
def test_a_subclass_of_ndarray_keeps_its_overrides(call):
    values, lengths = np.array([1.0, 2.0]), np.array([3.0, 4.0]).view(Metres)
    for order in slice(None), slice(None, None, -1):
        result = call(*(xp.asarray(values), lengths)[order])
        assert type(result) is Metres
        assert result.tolist() == call(*(values, lengths)[order]).tolist()


@pytest.mark.filterwarnings("ignore:.*matrix")
@pytest.mark.parametrize("call", [lambda x, m: x * m, lambda x, m: m * x, lambda x, m: x.__imul__(m)])
def test_a_matrix_keeps_its_product(call):
    values, matrix = np.array([[1, 2], [3, 4]]), np.matrix([[0, 1], [5, 2]])
    assert call(xp.asarray(values), matrix).tolist() == call(values, matrix).tolist()


def test_a_masked_array_keeps_its_mask():
    assert np.add(xp.ones(2), np.ma.array([1, 2], mask=[True, False])).tolist() == [None, 3]


def test_a_ufunc_keeps_the_gradient():
    assert_close(xp.grad(lambda x: np.sum(np.sin(x)))(xp.zeros(2)), np.ones(2, np.float32))


def test_a_ufunc_writes_through_a_view_given_as_out():
    x = xp.zeros((2, 3))
    row = x[1]
    assert np.add(np.ones(3), 1, out=row, where=xp.asarray([True, False, True])) is row
    assert_equal(x, np.array([[0, 0, 0], [2, 0, 2]], np.float32))


def test_a_ufunc_with_two_results_fills_the_one_given():
    whole = xp.zeros(2)
    fraction, returned = np.modf(xp.asarray([1.5, 2.25]), out=(None, whole))
    assert returned is whole
    assert (fraction.tolist(), whole.tolist()) == ([0.5, 0.25], [1, 2])


def test_ufunc_at_updates_the_array_and_no_copy_of_it():
    x = xp.zeros(3, dtype=xp.int64)
    before = xp.asarray(x, copy=True)
    np.add.at(x, (xp.asarray([0, 0, 2]),), 1)
    assert_equal(x, [2, 0, 1])
    assert_equal(before, [0, 0, 0])


WRITES = {
    "put": lambda x: np.put(x, [0, 4], [7, 8]),
    "put_along_axis": lambda x: np.put_along_axis(x, np.array([[2], [0]]), 7, 1),
    "putmask": lambda x: np.putmask(x, x > 5, [7, 8]),
    "place": lambda x: np.place(x, x > 5, [7, 8]),
    "copyto": lambda x: np.copyto(x, [7, 8, 9], where=[True, False, True]),
    "fill_diagonal": lambda x: np.fill_diagonal(x, 7),
    "add.at": lambda x: np.add.at(x, ([0, 0, 1], [1, 1, 2]), 3),
    "negative.at": lambda x: np.negative.at(x, [0]),
    "ufunc": lambda x: np.add(x, x[::-1], out=x),
    "ufunc by position": lambda x: np.multiply(x, 2, x),
    "ufunc that broadcasts": lambda x: np.add(x[0], 1, out=x),
    "ufunc with where": lambda x: np.square(x, out=x, where=[True, False, True]),
    "ufunc of ndarrays": lambda x: np.add(np.ones(3, int), 1, out=x),
    "reduce": lambda x: np.add.reduce(x, 0, out=x[1]),
    "sum": lambda x: np.sum(x, 0, None, x[0]),
    "cumsum": lambda x: np.cumsum(x, axis=1, out=x),
    "take": lambda x: np.take(x, [1, 0], axis=0, out=x),
    "clip": lambda x: np.clip(x, 5, 6, out=x),
    "concatenate": lambda x: np.concatenate([x[1:] + 1, x[:1] + 1], out=x),
    "a function that only NumPy has": lambda x: np.nancumprod(x[:1, ::-1], axis=1, out=x[1:]),
    "a view that only NumPy makes": lambda x: np.rollaxis(x, 1).fill(3),
}


@pytest.mark.parametrize("dtype", ["int64", "float32", "float64", "complex128"])
@pytest.mark.parametrize("name", WRITES)
def test_numpy_writes_to_an_array_and_to_nothing_else(name, dtype):
    values = np.arange(9).reshape(3, 3).astype(dtype)
    root = xp.asarray(values)
    earlier, copy, x, view = values.copy(), root.copy(), root[1:], values[1:]
    doubled = root * 2
    assert (WRITES[name](x) is x) == (WRITES[name](view) is view)
    assert_equal(root, values)
    assert_equal(copy, earlier)
    assert_equal(doubled, earlier * 2)


@pytest.mark.parametrize("name", WRITES)
def test_numpy_does_not_write_to_a_read_only_view(name):
    row = xp.asarray([4, 5, 6])
    with pytest.raises(ValueError, match="read-only"):
        WRITES[name](xp.broadcast_to(row, (2, 3)))
    assert row.tolist() == [4, 5, 6]


@pytest.mark.parametrize("name", ["put", "fill_diagonal", "add.at", "negative.at", "ufunc", "ufunc with where", "sum"])
def test_numpy_writes_to_bfloat16(name):
    values = np.arange(6, dtype="float32").reshape(2, 3)
    x = xp.asarray(values, dtype=xp.bfloat16)
    WRITES[name](x), WRITES[name](values)
    assert (x.dtype, x.tolist()) == (xp.bfloat16, values.tolist())


def test_out_refuses_a_result_of_another_kind():
    x = xp.arange(3)
    with pytest.raises(TypeError, match="same_kind"):
        np.add(x, 0.5, out=x)
    assert x.tolist() == [0, 1, 2]


def test_out_keeps_the_gradient():
    def loss(x):
        squares = xp.zeros(2)
        return xp.sum(np.multiply(x, x, out=squares))

    assert_equal(xp.grad(loss)(xp.asarray([1.0, 2.0])), np.array([2, 4], np.float32))


def test_another_library_gets_its_turn():
    class Wrapper:
        def __array_ufunc__(self, *args, **kwargs):
            return "ufunc"

        def __array_function__(self, *args):
            return "function"

    assert np.add(xp.ones(1), Wrapper()) == "ufunc"
    assert np.concatenate([xp.ones(1), Wrapper()]) == "function"


@pytest.mark.parametrize("name", DTYPES)
def test_a_dtype_describes_itself_as_numpys_does(name):
    ours, theirs = getattr(xp, name), np.dtype(name)
    assert (ours.kind, ours.itemsize, ours.type) == (theirs.kind, theirs.itemsize, theirs.type)
    assert (ours.str, ours.byteorder, ours.newbyteorder(">")) == (
        theirs.str,
        theirs.byteorder,
        theirs.newbyteorder(">"),
    )
    assert ours.__numpy_dtype__ is theirs


def test_numpy_does_not_take_bfloat16_for_another_dtype():
    with pytest.raises(TypeError, match="bfloat16"):
        np.dtype(mx.bfloat16)
