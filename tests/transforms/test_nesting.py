"""A transform goes on after a differentiation inside it has cleared MLX's marks on its arrays."""

from concurrent.futures import ThreadPoolExecutor

import mlx.core as mx
import numpy as np
import pytest
from support.backends import run_plain_mlx

import mlxidx as xp

pytestmark = pytest.mark.usefixtures("unfused")

INNER = {
    "grad": lambda a: xp.grad(lambda b: xp.sum(b * a))(xp.ones(a.shape)),
    "vjp": lambda a: xp.vjp(lambda b: b * a, [xp.ones(a.shape)], [xp.ones(a.shape)]),
    "jvp": lambda a: xp.jvp(lambda b: b * a, [xp.ones(a.shape)], [xp.ones(a.shape)]),
    "mx.grad": lambda a: mx.grad(lambda b: mx.sum(b * a))(mx.ones(a.shape)),
}
OUTER = {
    "grad": lambda f, x: xp.grad(f)(x),
    "jvp": lambda f, x: xp.jvp(f, [x], [x])[1][0],
    "mx.grad": lambda f, x: mx.grad(lambda a: f(xp.asarray(a)))(x),
}
LATER = {
    "sort": lambda a: xp.sort(a) * xp.arange(a.size),
    "gather": lambda a: a[xp.argsort(a)[::2]],
    "mask": lambda a: a[a > 1],
    "item": lambda a: a * a[1].item(),
    "hypot": lambda a: xp.hypot(a, 1.0),
    "compiled": xp.compile(lambda a: a * a + a),
    "constant in NumPy": lambda a: a * float(np.i0(xp.ones(4))[0]),
}


def with_and_without(inner, later):
    def function(a, is_nested=True):
        hidden = 2 * a
        if is_nested:
            inner(hidden)
        return xp.sum(later(hidden))

    return function, lambda a: function(a, False)


@pytest.mark.parametrize("later", LATER)
@pytest.mark.parametrize("outer", OUTER)
def test_the_outer_derivative_is_kept(outer, later):
    for size, names in (5, INNER), (2**18 if later in ("sort", "gather") else 7, ["grad"]):
        x = xp.linspace(1, 0.25, size, dtype=xp.float32)
        for name in names:
            found, expected = (OUTER[outer](f, x) for f in with_and_without(INNER[name], LATER[later]))
            assert np.any(np.array(expected))
            np.testing.assert_allclose(np.array(found), np.array(expected), rtol=1e-4, err_msg=name)


@pytest.mark.parametrize("later", [lambda a: a @ a, xp.max, xp.sort], ids=["matmul", "max", "sort"])
@pytest.mark.parametrize("outer", OUTER)
def test_the_outer_derivative_of_an_evaluated_argument_is_kept(outer, later):
    x = xp.reshape(xp.linspace(1, 0.25, 2**18, dtype=xp.float32), (512, 512))
    xp.eval(x)
    found, expected = (OUTER[outer](f, x) for f in with_and_without(INNER["grad"], later))
    assert np.any(np.array(expected))
    np.testing.assert_allclose(np.array(found), np.array(expected), rtol=1e-4)


@pytest.mark.parametrize("chosen", [{}, {"argnums": [0]}, {"argnames": "a"}])
def test_numpy_tells_an_evaluated_argument_from_a_constant_one(chosen):
    def function(*args, a=None):
        traced, constant = (xp.asarray(x["x"]) for x in (args if a is None else (a, *args)))
        INNER["grad"](traced * constant)
        assert np.i0(constant).shape == (3,)
        return xp.sum(np.i0(traced))

    xp.eval(trees := [{"x": mx.ones(3)}, {"x": mx.ones(3)}])
    named = {"a": trees.pop(0)} if "argnames" in chosen else {}
    with pytest.raises(TypeError, match="trac"):
        mx.grad(function, **chosen)(*trees, **named)


@pytest.mark.subprocess
def test_transforms_that_were_imported_first_are_counted_too():
    code = """
from mlx.core import grad, jvp as forward
import mlxidx as xp
def function(a):
    grad(lambda b: (b * a).sum())(a * 1)
    return xp.sort(a).sum()
mx.eval(a := mx.arange(5000.0))
add = xp.compile(lambda x: x.at[xp.asarray([0, 0])].add(x))
print(xp.grad(function)(a).sum().item(), forward(add, [mx.ones(2)], [mx.ones(2)])[1][0].tolist())
"""
    done = run_plain_mlx(code)
    assert done.stdout.endswith("5000.0 [3.0, 1.0]\n"), done.stderr


@pytest.mark.subprocess
def test_functions_that_were_transformed_before_the_import_are_counted_too():
    code = """
def function(a):
    inner(a * 1, a)
    return xp.sort(a).sum()
inner, outer = mx.grad(lambda b, a: (b * a).sum()), mx.value_and_grad(function)
mapped, compiled = mx.vmap(lambda x: nesting.depth() + x), mx.compile(lambda x: nesting.depth() + x, inputs=[])
class Pair(tuple):
    def __new__(cls, a, b): return super().__new__(cls, (a, b))
with_state = mx.compile(id, inputs=[Pair(mx.ones(1), 1)])
import mlxidx as xp
from mlxidx._mlx import nesting
mx.eval(a := mx.arange(5000.0))
print([float(g.sum()) for g in (xp.grad(function)(a), outer(a)[1], mapped(a[:1]), compiled(a[:1]))])
"""
    done = run_plain_mlx(code)
    assert done.stdout.endswith("[5000.0, 5000.0, 1.0, 0.0]\n"), done.stderr


@pytest.mark.subprocess
@pytest.mark.parametrize(
    ("taken", "is_redirected"),
    [("held = (mx.grad, mx.vjp)", True), ("from mlx.core import grad as g, vjp as v", False)],
)
def test_transforms_that_are_kept_anywhere_else_are_counted_too(taken, is_redirected):
    code = f"""
{taken}
import mlxidx as xp
grad, vjp = globals().get("held") or (g, v)
def function(a):
    vjp(lambda b: b * a, [a * 1], [a])
    return xp.sort(a).sum()
mx.eval(a := mx.arange(5000.0))
print([float(outer(function)(a).sum()) for outer in (xp.grad, grad)], type(type(mx.add).__call__) is type(function))
"""
    done = run_plain_mlx(code)
    assert done.stdout.endswith(f"[5000.0, 5000.0] {is_redirected}\n"), done.stderr


def test_the_same_holds_once_other_threads_evaluate():
    def gradient():
        return xp.grad(with_and_without(INNER["grad"], LATER["mask"])[0])(xp.asarray([0.25, 1.0])).tolist()

    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(gradient).result() == gradient() == [0, 2]


def test_numpy_still_refuses_a_traced_array():
    with pytest.raises((TypeError, ValueError), match="trac"):
        xp.grad(with_and_without(INNER["grad"], np.i0)[0])(xp.ones(3))


@pytest.mark.parametrize("vmap", [xp.vmap, mx.vmap], ids=["ours", "MLX's"])
def test_a_batch_is_still_mapped(vmap):
    def function(row):
        INNER["grad"](row := xp.asarray(row))
        return xp.bitwise_xor(xp.arange(3), xp.astype(row, xp.int64))

    rows = np.arange(12, dtype=np.float32).reshape(4, 3)
    assert vmap(function)(xp.asarray(rows)).tolist() == (np.arange(3) ^ rows.astype(int)).tolist()


def test_a_compiled_function_may_capture_a_traced_array():
    def function(w):
        return xp.sum(xp.compile(lambda x: x * w + x)(xp.asarray([2.0, 3.0])))

    assert xp.grad(function)(xp.ones(2)).tolist() == [2, 3]
    assert xp.vmap(function)(xp.eye(2)).tolist() == [7, 8]


def test_an_error_ends_the_doubt():
    with pytest.raises(ZeroDivisionError):
        xp.grad(with_and_without(INNER["grad"], lambda _: 1 / 0)[0])(xp.ones(3))
    mx.async_eval(x := xp.ones(2) + 1)
    np.asarray(x)[0] = 5
    assert x.tolist() == [5, 2]


def test_the_rules_of_an_inner_jvp_have_their_own_derivatives():
    def written(x):
        y = xp.zeros_like(x)
        y[xp.asarray([1, 1])] = x * x
        return y

    def slope(x):
        return xp.sum(xp.jvp(written, [x], [xp.ones(2)])[1][0])

    assert xp.grad(slope)(xp.ones(2)).tolist() == [0, 2]
    assert xp.jvp(slope, [xp.ones(2)], [xp.asarray([5.0, 1.0])])[1][0].item() == 2


def product(a, b, c=1.0):
    return mx.sum(a * b * c)


@pytest.mark.parametrize("argnums", [np.arange(2), mx.arange(2), range(2), (1, 0)])
def test_mlxs_grad_takes_any_sequence_of_places(argnums):
    assert [g.item() for g in mx.grad(product, argnums)(mx.array(2.0), mx.array(3.0))] == [3, 2]


@pytest.mark.parametrize("names", [lambda: "c", lambda: {"c"}, lambda: iter(["c"])])
def test_mlxs_grad_takes_any_iterable_of_names(names):
    by_place, by_name = mx.grad(product, argnames=names())(mx.array(2.0), mx.array(3.0), c=mx.array(1.0))
    assert (by_place, by_name["c"].item()) == (None, 6)


@pytest.mark.parametrize("call", [lambda: mx.grad(product, place=1), lambda: mx.grad(), lambda: mx.vjp(3, [], [])])
def test_mlxs_transforms_refuse_bad_arguments_in_their_own_words(call):
    with pytest.raises(TypeError, match="incompatible function arguments"):
        call()


def test_mlxs_gradient_keeps_the_name_of_its_function():
    assert mx.grad(product).__name__ == "product"


def test_mlxs_functions_are_not_bound_as_methods():
    class Model:
        slope, rows = mx.grad(product), mx.vmap(product)
        grad, vjp, contiguous = mx.grad, mx.vjp, mx.contiguous

    model, x = Model(), mx.array([2.0, 3.0])
    assert model.slope(x, x).tolist() == model.grad(product)(x, x).tolist() == model.contiguous(x).tolist() == [2, 3]
    assert model.rows(x, x).tolist() == [4, 9]
    assert model.vjp(product, [x, x], [mx.array(1.0)])[1][0].tolist() == [2, 3]


def test_checkpoint_sees_what_mlxs_gradient_captures():
    scale = [2.0]
    slope = mx.grad(lambda a: mx.sum(scale[0] * a * a))

    def loss(x):
        result = xp.sum(xp.checkpoint(slope)(x))
        scale[0] = 5.0
        return result

    assert xp.grad(loss)(xp.ones(2)).tolist() == [4, 4]
