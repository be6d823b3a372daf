"""grad, jvp, vmap and compile through every kind of indexing."""

from collections import OrderedDict, namedtuple

import mlx.core as mx
import numpy as np
import pytest
from support.helpers import assert_close, assert_equal, host
from support.routes import IN_PLACE, forced

import mlxidx as xp
from mlxidx._kernels import scatter_reduce
from mlxidx._mlx.tracing import drawing

ROWS = np.array([2, 0, 2, -1, 2, 1])
COLUMNS = np.array([1, 0, 1, 2, 1, 1])
ALONG = np.array([[0, 0, 3], [3, 1, 3], [0, 2, 1], [1, 1, 1], [2, 0, 3], [0, 0, 0]])
MASK = np.arange(12).reshape(4, 3) % 5 < 2


def written(x, key, values):
    x = xp.asarray(x, copy=True)
    x[key] = values
    return x


def after(function, x, *args):
    x = xp.asarray(x, copy=True)
    function(x, *args)
    return x


def through_a_view(x, v):
    x = x * 1
    column = x[:, 1]
    x.T[1:][0][::2] *= v[:2, 0]
    return x + column[:, None]


# Each is a function of x, of shape (4, 3), and v, of shape (6, 3).
FUNCTIONS = {
    "slices": lambda x, v: x[::-2, None, 1:] * v[1, 2],
    "take": lambda x, v: xp.take(x, ROWS, axis=0) * v,
    "take columns": lambda x, v: xp.take(x, COLUMNS, axis=1) * v[:, 0],
    "take with fill": lambda x, v: xp.take(x, ROWS * 2, axis=0, mode="fill", fill_value=1.5) * v,
    "take_along_axis": lambda x, v: xp.take_along_axis(x, ALONG, axis=0) * v,
    "pairs": lambda x, v: x[ROWS, COLUMNS] * v[:, 0],
    "mask": lambda x, v: x[MASK] * v[:, 0],
    "row mask": lambda x, v: x[MASK[:, 0]] * v[0],
    "argsort": lambda x, v: x[xp.argsort(x[:, 0])] * v[:4],
    "diag of a vector": lambda x, v: xp.diag(x[:, 0] * v[0, 0], 1),
    "diag of a matrix": lambda x, v: xp.diag(x, -1) * v[0],
    "fill_diagonal": lambda x, v: after(xp.fill_diagonal, x, v[0]),
    "put": lambda x, v: after(xp.put, x, ROWS, v, 0),
    "put_along_axis": lambda x, v: after(xp.put_along_axis, x, ALONG, v, 0),
    "write a slice": lambda x, v: written(x, np.s_[::-2], v[:2]),
    "write pairs": lambda x, v: written(x, (ROWS, COLUMNS), v[:, 0]),
    "write in another order": lambda x, v: written(x, xp.argsort(x[:, 0]), v[:4]),
    "add at a computed index": lambda x, v: x.at[xp.argmax(v, axis=1)].add(v),
    "integers by a computed index": lambda x, v: x[xp.argsort(x[:, 0]).at[xp.argmax(v, axis=1)].min(1)] * v[:4],
    "write one value": lambda x, v: written(x, ROWS[:3], v[0, 0]),
    "write a mask": lambda x, v: written(x, MASK, v[:, 0]),
    "write a mask with one value": lambda x, v: written(x, MASK, v[0, 0]),
    "write through a view": through_a_view,
    "set and drop": lambda x, v: x.at[ROWS * 2].set(v, mode="drop"),
    "add one value": lambda x, v: x.at[ROWS].add(v[0, 0], mode="clip"),
    "add and drop": lambda x, v: x.at[:, COLUMNS * 2].add(v[:, 0], mode="drop"),
    "multiply by zeros": lambda x, v: x.at[ROWS].multiply(
        v - xp.asarray(host_values()[1] * (ALONG == 0), dtype=v.dtype)
    ),
    "repeat": lambda x, v: xp.repeat(x, np.array([2, 0, 3, 1]), axis=0) * v,
    "cumulative_sum": lambda x, v: xp.cumulative_sum(xp.reshape(x, (-1,))) * v[0, 0],
    **{
        name: lambda x, v, name=name: getattr(x.at[ROWS], name)(v)
        for name in ("set", "add", "subtract", "multiply", "divide", "min", "max")
    },
}


def host_values(seed=1):
    """Distinct multiples of 1/64 between 0.5 and 2, so that no small step changes an order."""
    values = np.random.default_rng(seed).permutation(np.arange(32, 128))[:30] / 64
    return values[:12].reshape(4, 3), values[12:].reshape(6, 3)


def single(*arrays):
    return [xp.asarray(a, dtype=xp.float32) for a in arrays]


def difference(function, direction, step=1e-4):
    """The central difference at `host_values`, in float64."""
    ends = [
        host(function(*(xp.asarray(a + sign * step * d) for a, d in zip(host_values(), direction, strict=True))))
        for sign in (1, -1)
    ]
    return (ends[0] - ends[1]) / (2 * step)


def assert_near(result, expected):
    assert_close(result, np.asarray(expected, "float32"), rtol=1e-4, atol=1e-4)


@pytest.fixture(params=["few", "many", "sparse", "by MLX"], autouse=True)
def route(request, monkeypatch):
    """Each test also runs as a large call would, as a few entries of a large array would, and by MLX's own calls."""
    monkeypatch.setattr(scatter_reduce, "LONG_VECTOR", 0 if request.param == "many" else scatter_reduce.LONG_VECTOR)
    ways = {"few": forced(), "many": forced("kernel", "take", "along", SMALL=0), "sparse": forced(**IN_PLACE)}
    with ways.get(request.param) or forced("take", "scatter"):
        yield


@pytest.mark.parametrize("name", FUNCTIONS)
def test_first_derivatives_match_finite_differences(rng, name):
    function, direction = FUNCTIONS[name], host_values(2)
    expected = difference(function, direction)
    assert_near(xp.jvp(function, single(*host_values()), single(*direction))[1][0], expected)
    weights = rng.normal(size=expected.shape)
    gradients = xp.vjp(function, single(*host_values()), single(weights))[1]
    projected = sum(np.vdot(host(gradient), d) for gradient, d in zip(gradients, direction, strict=True))
    np.testing.assert_allclose(projected, np.vdot(weights, expected), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_second_derivatives_match_finite_differences(name):
    direction = host_values(2)
    gradient = xp.grad(lambda x, v: xp.sum(FUNCTIONS[name](x, v) ** 2), argnums=(0, 1))

    def along_direction(x, v):
        return sum(xp.sum(g * xp.asarray(d, dtype=g.dtype)) for g, d in zip(gradient(x, v), direction, strict=True))

    expected = difference(along_direction, direction)
    forward = xp.jvp(along_direction, single(*host_values()), single(*direction))[1][0]
    backward = xp.grad(along_direction, argnums=(0, 1))(*single(*host_values()))
    for result in float(forward), sum(np.vdot(host(g), d) for g, d in zip(backward, direction, strict=True)):
        np.testing.assert_allclose(result, expected, rtol=1e-3)


@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.parametrize("axes", [(0, 0), (2, None), (None, 1)])
def test_vmap_matches_a_loop(name, axes):
    members = [[host_values(seed if axis is not None else 1)[k] for seed in (1, 2, 3)] for k, axis in enumerate(axes)]
    batches = [parts[0] if axis is None else np.stack(parts, axis) for parts, axis in zip(members, axes, strict=True)]
    expected = [host(FUNCTIONS[name](*single(*pair))) for pair in zip(*members, strict=True)]
    assert_near(xp.vmap(FUNCTIONS[name], axes)(*single(*batches)), expected)


@pytest.mark.parametrize("transform", [lambda f: f, pytest.param(xp.compile, marks=pytest.mark.compiles)])
@pytest.mark.parametrize("weight", [np.inf, np.nan])
def test_no_gradient_passes_through_a_dropped_entry(unfused, transform, weight):
    def gradient(function):
        return transform(xp.grad(lambda x, i: xp.sum(function(x, i) * xp.asarray([1, 2, weight]))))(xp.ones(3), index)

    index = xp.asarray([0, 1, 7])
    assert_equal(gradient(lambda x, i: xp.take(x, i, mode="fill", fill_value=0)), np.float32([1, 2, 0]))
    assert_equal(gradient(lambda x, i: xp.take_along_axis(x, i, mode="fill")), np.float32([1, 2, 0]))
    for name in "add", "set":
        update = lambda v, i, name=name: getattr(xp.zeros(3).at[i], name)(v, mode="drop")  # noqa: E731
        assert_equal(gradient(update), np.float32([1, 2, 0]))


@pytest.mark.parametrize("length", [3, 2**15])
@pytest.mark.parametrize(
    "function",
    [
        lambda x, i: xp.take(x, i, mode="fill", fill_value=0),
        lambda x, i: xp.take(x[:, None] * xp.ones(16), i, axis=0, mode="fill")[:, 0],
        lambda x, i: xp.zeros(3).at[i].add(x[:3], mode="drop"),
        lambda x, i: xp.where(i < 2, x[:3], 0),
    ],
)
def test_nor_through_one_of_an_exported_gradient(tmp_path, function, length):
    gradient = xp.grad(lambda x, i, weights: xp.sum(function(x, i) * weights))
    arguments = xp.ones(length), xp.asarray([0, 1, 2**16]), xp.asarray([1, 2, np.inf])
    mx.export_function(path := str(tmp_path / "f.mlxfn"), gradient, *arguments)
    assert_equal(xp.asarray(mx.import_function(path)(*arguments)[0]), np.pad(np.float32([1, 2]), (0, length - 2)))


@pytest.mark.compiles
def test_an_index_that_only_a_trace_hides_needs_no_rules(unfused):
    def loss(x, i):
        graphs.append(drawing([result := x.at[i ^ 1].add(x[i ^ 2])]))
        return xp.sum(result)

    graphs = []
    with forced("take", "scatter"):
        assert_equal(xp.compile(xp.grad(loss))(xp.ones(4), xp.asarray([0, 1])), np.float32([1, 1, 2, 2]))
    assert "CustomTransforms" not in graphs[0]


def test_vmap_over_fill_values():
    def read(x, fill):
        return xp.take(x, xp.asarray([0, 7]), mode="fill", fill_value=fill)

    x, fills = xp.asarray([[1.0, 2.0], [3.0, 4.0]]), xp.asarray([8.0, 9.0])
    assert xp.vmap(read, (None, 0))(x[0], fills).tolist() == [[1, 8], [1, 9]]
    assert xp.vmap(read, (1, 0))(x, fills).tolist() == [[1, 8], [2, 9]]
    assert xp.grad(lambda x: xp.sum(xp.vmap(read)(x, fills) * xp.asarray([2, np.inf])))(x).tolist() == [[2, 0], [2, 0]]


BY_INDEX = {
    "take": lambda x, i: xp.take(x, i, axis=1),
    "take_along_axis": lambda x, i: xp.take_along_axis(x, i[None], axis=1),
    "pairs": lambda x, i: x[i, i],
    "nonzero": lambda x, i: xp.nonzero(i > 0, size=4, fill_value=-1)[0],
    "put_along_axis": lambda x, i: after(xp.put_along_axis, x, i[None], xp.astype(i, x.dtype), 1),
    **{
        name: lambda x, i, name=name: getattr(x.at[:, i], name)(xp.arange(5, dtype=x.dtype))
        for name in ("set", "add", "multiply", "max")
    },
}


@pytest.mark.parametrize("name", BY_INDEX)
@pytest.mark.parametrize("dtype", ["int64", "float32"])
def test_vmap_over_indices(rng, name, dtype):
    x, index = xp.asarray(rng.integers(9, size=(2, 4, 3)).astype(dtype)), xp.asarray(rng.integers(-3, 3, (2, 5)))
    function = BY_INDEX[name]
    assert_equal(xp.vmap(function)(x, index), [host(function(x[k], index[k])) for k in range(2)])
    assert_equal(xp.vmap(function, (None, 1))(x[0], index.T), [host(function(x[0], index[k])) for k in range(2)])


def test_gradients_for_each_member_of_a_batch(rng):
    table, index = xp.zeros((4, 2)), rng.integers(4, size=(3, 9))
    counts = [np.bincount(row, minlength=4) for row in index]
    gradients = xp.vmap(xp.grad(lambda t, i: xp.sum(t[i])), (None, 0))(table, xp.asarray(index))
    assert_near(gradients, np.stack([counts, counts], axis=-1))


@pytest.mark.compiles
@pytest.mark.parametrize("name", FUNCTIONS)
def test_compile_changes_no_value(name):
    arguments = single(*host_values())
    assert_near(xp.compile(FUNCTIONS[name])(*arguments), host(FUNCTIONS[name](*arguments)))


@pytest.mark.parametrize("transform", [pytest.param("compile", marks=pytest.mark.compiles), "vmap"])
def test_under_mlxs_transforms_a_bad_index_reads_the_fill_value_and_writes_nothing(transform):
    def run(function):
        x, index = xp.asarray([1, 2, 3]), xp.asarray([2**40, -1, -4, 0])
        transformed = getattr(mx, transform)(lambda *arrays: function(*map(xp.asarray, arrays)))
        return xp.asarray(transformed(x[None], index[None])[0] if transform == "vmap" else transformed(x, index))

    assert_equal(run(lambda x, i: x[i]), [-(2**63), 3, -(2**63), 1])
    assert_equal(run(lambda x, i: written(x, i, i)), [0, 2, -1])
    assert_equal(run(lambda x, i: x.at[i].add(10)), [11, 2, 13])
    with pytest.raises(IndexError, match="index 3 "):
        run(lambda x, i: x[np.array([0, 3])])
    for function in lambda x, i: x[x > 1], lambda x, i: xp.nonzero(x)[0]:
        with pytest.raises(ValueError, match="unknown under compile and vmap; use where, or nonzero with size="):
            run(function)


@pytest.mark.compiles
@pytest.mark.parametrize("name", ["take", "pairs", "add"])
@pytest.mark.parametrize(("transform", "has_rules"), [(xp.vjp, False), (xp.jvp, True)])
def test_rules_are_attached_only_where_mlx_lacks_the_derivative(name, transform, has_rules):
    def function(x, v):
        graphs.append(drawing([result := FUNCTIONS[name](x, v)]))
        return xp.sum(result)

    graphs, primals = [], single(*host_values())
    with forced("take", "scatter"):
        transform(function, primals, primals if has_rules else single(1))
    assert ("CustomTransforms" in graphs[0]) == has_rules


def test_a_mask_written_with_one_value_does_not_wait():
    assert_equal(xp.compile(lambda x: written(x, x > 1, 0))(xp.asarray([1, 2, 3])), [1, 0, 0])
    assert_equal(xp.compile(lambda x: xp.nonzero(x, size=3, fill_value=9)[0])(xp.asarray([0, 2, 3])), [1, 2, 9])


def test_an_index_is_checked_under_grad():
    with pytest.raises(IndexError, match="index 3 "):
        xp.grad(lambda x: xp.sum(x[xp.argsort(x) + 1]))(xp.ones(3))


def test_tied_extremes_share_the_gradient_as_in_pytorch():
    gradients = xp.grad(lambda x, v: xp.sum(x.at[[0, 0, 0, 1]].max(v)), (0, 1))(*single([2, 5], [2, 2, 1, 4]))
    assert_near(gradients[0], [1 / 3, 1])
    assert_near(gradients[1], [1 / 3, 1 / 3, 0, 0])


@pytest.mark.parametrize("dtype", ["bfloat16", "float16", "float64", "complex64"])
def test_gradients_in_other_dtypes(dtype):
    def function(x, v):
        return xp.concat([x[np.zeros(4096, int)], written(x, [1, 1], v), xp.diag(v)[0]])

    x, v = xp.ones(2, dtype=dtype), xp.ones(2, dtype=dtype)
    cotangent = xp.concat([xp.ones(4096, dtype=dtype), xp.asarray([32, 2, 3, 4], dtype=dtype)])
    gradients = xp.vjp(function, [x, v], [cotangent])[1]
    assert [g.dtype for g in gradients] == [x.dtype] * 2
    assert [g.tolist() for g in gradients] == [[4128, 0], [3, 2]]


def test_unique_values_have_gradients():
    assert_near(xp.grad(lambda x: xp.sum(xp.unique_values(x) * xp.asarray([1.0, 10.0])))(*single([3, 2])), [10, 1])


def test_mlx_transforms_work_on_the_functions():
    x = mx.array([1.0, 2.0, 3.0])
    assert mx.grad(lambda a: xp.sum(xp.take(a, [0, 0, 2])))(x).tolist() == [2, 0, 1]
    assert mx.jvp(lambda a: xp.diag(a), [x], [x])[1][0].tolist() == np.diag([1, 2, 3]).tolist()
    assert mx.vmap(xp.diag)(x[:, None]).tolist() == [[[1]], [[2]], [[3]]]


def test_arrays_in_nested_containers():
    Pair = namedtuple("Pair", "a b")
    tree, seen = {"pair": Pair(xp.ones(2), [mx.ones(2)])}, []

    def function(tree):
        seen.extend([type(tree["pair"].a), type(tree["pair"].b[0])])
        tree["pair"].a[0] = 3.0
        return xp.sum(tree["pair"].a * tree["pair"].b[0])

    value, gradient = xp.value_and_grad(function)(tree)
    assert_near(value, 4)
    assert_near(gradient["pair"].a, [0, 1])
    assert_near(gradient["pair"].b[0], [3, 1])
    assert_near(xp.vjp(function, [tree], [xp.asarray(2.0)])[1][0]["pair"].b[0], [6, 2])
    assert_near(xp.jvp(lambda t: {"sum": function(t)}, [tree], [tree])[1][0]["sum"], 5)
    assert_near(xp.vmap(lambda t: (t["pair"].a * 2,))(tree)[0], [2, 2])
    assert_near(tree["pair"].a, [1, 1])
    assert_near(xp.compile(lambda t: {"sum": [function(t)]})(tree)["sum"][0], 4)
    assert_near(tree["pair"].a, [3, 1])
    assert set(seen) == {xp.Array}


@pytest.mark.compiles
def test_constant_rows_read_in_a_compiled_backward_pass():
    table, rows = xp.ones((2**14, 2)), xp.arange(2**14)
    gradient = mx.compile(mx.grad(mx.checkpoint(lambda a: mx.sum(table[rows] * a))))
    assert gradient(mx.array(1.0)).item() == table.size


@pytest.mark.parametrize("dtype", ["float16", "float64"])
def test_a_tangent_of_another_dtype(dtype):
    x, tangent = xp.ones(9), xp.arange(9, dtype=dtype)
    assert_equal(xp.jvp(lambda v: x.at[np.arange(9)].set(v), [x], [tangent])[1][0], np.arange(9, dtype="f4"))
    assert_equal(xp.jvp(lambda a: a[np.arange(9)], [x], [tangent])[1][0], np.arange(9, dtype="f4"))


@pytest.mark.parametrize("mapping", [dict, OrderedDict])
def test_dicts_are_matched_by_key_in_any_order(mapping):
    one, zero = xp.ones(()), xp.zeros(())
    direction = mapping(q=zero, p=one)
    assert_near(xp.jvp(lambda t: t["p"] + 10 * t["q"], [mapping(p=one, q=one)], [direction])[1][0], 1)
    assert_near(xp.vjp(lambda a: mapping(p=a, q=10 * a), [one], [direction])[1][0], 1)
    assert list(xp.grad(lambda t: xp.sum(t["p"][t["p"] > 0]))(direction)) == ["q", "p"]


def test_no_leaf_is_passed_over_by_vjp_or_jvp():
    assert_near(xp.jvp(lambda a, b: a * b, [xp.asarray(3.0), 2.0], [xp.asarray(0.0), 1.0])[1][0], 3)
    assert_near(xp.vjp(lambda a, b: a * b, [xp.asarray(3.0), 2.0], [1.0])[1][1], 3)
    with pytest.raises(TypeError, match=r"only arrays.* not 2"):
        xp.vjp(lambda a, b: a * b, [xp.asarray(3.0), 2], [1.0])


@pytest.mark.parametrize("key", [np.array([0]), np.array([True, False, False])])
@pytest.mark.parametrize(("operation", "of_x", "of_value"), [("multiply", 2, 8), ("divide", 0.5, -2), ("min", 0, 1)])
def test_entries_that_an_update_leaves_alone_do_not_spoil_its_gradients(key, operation, of_x, of_value):
    x, value = single([8, -np.inf, np.nan], 2)
    gradients = xp.vjp(lambda x, v: getattr(x.at[key], operation)(v), [x, value], [xp.ones(3)])[1]
    assert_near(gradients[0], [of_x, 1, 1])
    assert_near(gradients[1], of_value)


def test_an_infinite_factor_spoils_no_other_gradient():
    gradient = xp.grad(lambda v: xp.sum(xp.ones(2).at[[0, 1]].multiply(v)))(*single([2, np.inf]))
    assert_near(gradient, [1, 1])
