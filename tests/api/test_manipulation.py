"""The manipulation functions against NumPy: values, views, gradients and errors."""

import itertools

import mlx.core as mx
import numpy as np
import pytest
from support.helpers import DTYPES, assert_equal, assert_same_bits, random_bits

import mlxidx as xp

SHAPE = 2, 1, 3, 4

# Each takes a namespace and an array of shape SHAPE.
CALLS = {
    "concat": lambda ns, x: ns.concat([x, x[:, :, :1], x[:, :, :0]], axis=-2),
    "concat flat": lambda ns, x: ns.concat((x, x[0]), axis=None),
    "concat one": lambda ns, x: ns.concat([x]),
    "expand_dims": lambda ns, x: ns.expand_dims(x, axis=-1),
    "expand_dims many": lambda ns, x: ns.expand_dims(x, (-1, 0, 3)),
    "flip": lambda ns, x: ns.flip(x),
    "flip some": lambda ns, x: ns.flip(x, axis=(0, -1)),
    "flip none": lambda ns, x: ns.flip(x, axis=()),
    "moveaxis": lambda ns, x: ns.moveaxis(x, 0, -1),
    "moveaxis many": lambda ns, x: ns.moveaxis(x, [3, 0], (1, 2)),
    "permute_dims": lambda ns, x: ns.permute_dims(x, [2, -1, 0, 1]),
    "reshape": lambda ns, x: ns.reshape(x, [np.int32(4), -1]),
    "reshape copy": lambda ns, x: ns.reshape(x, (24,), copy=True),
    "reshape transposed": lambda ns, x: ns.reshape(x.T, (-1,)),
    "roll": lambda ns, x: ns.roll(x, -5),
    "roll nowhere": lambda ns, x: ns.roll(x, 0, axis=0),
    "roll many": lambda ns, x: ns.roll(x, (1, 2**40 + 1, 2), axis=(-1, 2, 3)),
    "roll one shift": lambda ns, x: ns.roll(x, 1, axis=(0, 2)),
    "roll one axis": lambda ns, x: ns.roll(x, (1, 2), axis=3),
    "squeeze": lambda ns, x: ns.squeeze(x, axis=-3),
    "squeeze all": lambda ns, x: ns.squeeze(x[:1], None),
    "stack": lambda ns, x: ns.stack([x, ns.flip(x)], axis=-2),
    "stack rows": lambda ns, x: ns.stack(x, axis=1),
    "tile": lambda ns, x: ns.tile(x, (2, 3)),
    "tile once": lambda ns, x: ns.tile(x, ()),
    "tile more axes": lambda ns, x: ns.tile(x, (2,) * 6),
    "unstack": lambda ns, x: ns.unstack(x, axis=-2)[1],
}


def _pair(shape=SHAPE, dtype="int32"):
    values = np.arange(np.prod(shape)).astype(dtype).reshape(shape)
    return xp.asarray(values), values


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_bit_arrives_where_numpy_puts_it(dtype):
    values = random_bits(np.random.default_rng(0), SHAPE, dtype)
    for call in CALLS.values():
        assert_same_bits(call(xp, xp.asarray(values)), call(np, values))


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("dtype", ["int64", "float64", "complex128"])
def test_writes_are_shared_exactly_where_numpy_shares_them(name, dtype):
    x, values = _pair(dtype=dtype)
    result, expected = CALLS[name](xp, x), CALLS[name](np, values)
    for base, derived in (x, result), (values, expected):
        derived[(0,) * derived.ndim] = -1
        base[1, 0, 1, 2] = -2
    assert_equal(x, values)
    assert_equal(result, expected)


@pytest.mark.parametrize("name", CALLS)
def test_gradients_count_the_uses_of_each_entry(name):
    x, values = _pair(dtype="float32")
    gradient = mx.grad(lambda a: xp.sum(CALLS[name](xp, xp.asarray(a))))(x)
    uses = np.bincount(CALLS[name](np, values).astype(int).ravel(), minlength=values.size)
    np.testing.assert_array_equal(np.asarray(gradient), uses.reshape(SHAPE))


@pytest.mark.parametrize("shape", [(), (0,), (2, 0, 3)])
def test_arrays_without_axes_or_elements(shape):
    values = np.ones(shape, "int16")
    for call in (
        lambda ns, x: ns.flip(x),
        lambda ns, x: ns.roll(x, 3),
        lambda ns, x: ns.tile(x, (2, 0)),
        lambda ns, x: ns.tile(x, (2,)),
        lambda ns, x: ns.stack([x, x]),
        lambda ns, x: ns.concat([x, x], axis=None),
        lambda ns, x: ns.reshape(x, (-1, 1)),
        lambda ns, x: ns.expand_dims(x, 0),
        lambda ns, x: ns.squeeze(x, ()),
        lambda ns, x: ns.broadcast_to(x, (2, *shape)),
    ):
        assert_equal(call(xp, xp.asarray(values)), call(np, values))


@pytest.mark.parametrize("dtype", ["int32", "complex128"])
@pytest.mark.parametrize("key", [np.s_[...], np.s_[::2], np.s_[:, :2], np.s_[:, :, ::-1], np.s_[::-1, ::-1, ::-1]])
def test_reshape_of_a_view_copies_only_where_numpy_does(dtype, key):
    for axes, shape in itertools.product([(0, 1, 2), (1, 0, 2), (2, 1, 0)], [(-1,), (2, -1), (-1, 2), (2, 2, -1)]):
        x, values = _pair((4, 4, 2), dtype)
        view, expected = xp.permute_dims(x[key], axes), values[key].transpose(axes)
        if not np.shares_memory(expected.reshape(shape), values):
            with pytest.raises(ValueError, match="copy"):
                xp.reshape(view, shape, copy=False)
        xp.reshape(view, shape)[1] = expected.reshape(shape)[1] = -1
        assert_equal(x, values)


def test_unstack_of_a_vector_gives_copies():
    x = xp.arange(2)
    first, second = xp.unstack(x)
    x[...] = 7
    assert (first.item(), second.item()) == (0, 1)


def test_broadcasts_follow_their_base_and_refuse_writes():
    x, other = xp.arange(3), xp.ones((2, 1), dtype=xp.complex128)
    for view in xp.broadcast_to(x, [2, 3]), xp.broadcast_arrays(x, other)[0]:
        x[0] = 9
        assert_equal(view, [[9, 1, 2]] * 2)
        x[0] = 0
        with pytest.raises(ValueError, match="read-only"):
            view[0, 0] = 1


def test_broadcast_shapes_matches_numpy():
    for shapes in (), (3,), ((), (0,)), ((2, 1), [3], (4, 1, 1)), ((1,), (0, 1)):
        assert xp.broadcast_shapes(*shapes) == np.broadcast_shapes(*shapes)


def test_joins_promote_as_numpy_does(float64_default):
    for a, b in itertools.combinations(DTYPES, 2):
        parts = np.ones(2, a), np.zeros(2, b)
        assert_equal(xp.concat(list(map(xp.asarray, parts))), np.concat(parts))
        assert_equal(xp.stack(list(map(xp.asarray, parts))), np.stack(parts))


def test_lists_and_foreign_arrays_are_accepted():
    assert_equal(xp.concat([[1, 2], np.array([3]), mx.array([4])]), [1, 2, 3, 4])
    assert_equal(xp.reshape([1, 2], xp.asarray([2, 1])), [[1], [2]])
    assert_equal(xp.roll(np.arange(3), xp.asarray(1), axis=np.int8(0)), [2, 0, 1])


@pytest.mark.parametrize("dtype", ["int32", "complex128"])
@pytest.mark.parametrize(
    ("error", "call"),
    [
        (ValueError, lambda x: xp.broadcast_to(x, (3,))),
        (ValueError, lambda x: xp.broadcast_to(x, (2, 1))),
        (ValueError, lambda x: xp.broadcast_arrays(x, x.T)),
        (ValueError, lambda x: xp.broadcast_shapes(x.shape, (-1,))),
        (ValueError, lambda x: xp.concat([])),
        (ValueError, lambda x: xp.concat([x, x.T])),
        (ValueError, lambda x: xp.concat([x, x[0, :0]])),
        (ValueError, lambda x: xp.concat([x[0, 0], x[0, 0]])),
        (ValueError, lambda x: xp.stack([x, x[:1]])),
        (IndexError, lambda x: xp.stack([x], axis=3)),
        (IndexError, lambda x: xp.expand_dims(x, 3)),
        (ValueError, lambda x: xp.expand_dims(x, (0, -4))),
        (ValueError, lambda x: xp.squeeze(x, 0)),
        (IndexError, lambda x: xp.flip(x, axis=2)),
        (ValueError, lambda x: xp.permute_dims(x, (0,))),
        (ValueError, lambda x: xp.permute_dims(x, (0, 0))),
        (ValueError, lambda x: xp.moveaxis(x, (0, 1), 0)),
        (ValueError, lambda x: xp.reshape(x, (4, -1))),
        (ValueError, lambda x: xp.reshape(x, (-1, -1, 6))),
        (ValueError, lambda x: xp.reshape(x[:0], (0, -1))),
        (TypeError, lambda x: xp.reshape(x, (6.0,))),
        (ValueError, lambda x: xp.roll(x, (1, 2, 3), axis=(0, 1))),
        (ValueError, lambda x: xp.tile(x, (-1,))),
        (ValueError, lambda x: xp.unstack(x[0, 0])),
    ],
)
def test_invalid_arguments_raise(dtype, error, call):
    with pytest.raises(error):
        call(_pair((2, 3), dtype)[0])


def test_results_too_large_for_mlx_are_refused_before_it_sees_them():
    long = xp.broadcast_to(xp.asarray(True), (2**30,))
    for call in lambda: xp.concat([long, long]), lambda: xp.tile(long, (2,)):
        with pytest.raises(ValueError, match="range"):
            call()
    with pytest.raises(MemoryError):
        xp.tile(long, (2**30, 1))


@pytest.mark.parametrize(("axes", "argument"), [((5, 0), "source"), ((0, 5), "destination")])
def test_moveaxis_says_which_axis_is_out_of_bounds(axes, argument):
    with pytest.raises(np.exceptions.AxisError, match=f"{argument}: axis 5 is out of bounds"):
        xp.moveaxis(xp.ones(2), *axes)
