"""`checkpoint` changes the memory that a derivative needs, and never its value."""

import gc
import logging
import random
import sys
import threading
import weakref
from functools import partial
from types import ModuleType, SimpleNamespace

import mlx.core as mx
import numpy as np
import pytest
from mlx import nn
from mlx.utils import tree_flatten
from support.helpers import assert_close, host

import mlxidx as xp


def plainly(function):
    return function


def layer(x, w):
    return mx.sin(x * w) * w


def plain_array(checkpoint, x, w):
    plain = mx.multiply(w, 2)
    return checkpoint(lambda x: layer(x, plain))(x)


def derived(checkpoint, x, w):
    both, part = xp.exp(w * x), w[::-1]
    return checkpoint(lambda x: layer(x, both) * part + w[0])(x) * both


def in_a_loop(checkpoint, x, w):
    for weight, scale in (w, 1.0), (w * w, 2.0), (xp.ones_like(w), 3.0):
        x = checkpoint(lambda x: layer(x, weight) * scale)(x)  # noqa: B023
    return x


def rebound_for_a_helper(checkpoint, x, w):
    def helper(x):
        return layer(x, weight)

    for weight in w, w * w:  # noqa: B007
        x = checkpoint(lambda x: helper(x) + 1)(x)
    return x


def changed_later(checkpoint, x, w):
    options = SimpleNamespace(scale=2.0)
    x = checkpoint(lambda x: layer(x, w) * options.scale)(x)
    options.scale = 3.0
    return x


def written_later(checkpoint, x, w):
    traced, order = xp.asarray(w * 2), xp.asarray([1, 0])
    x = checkpoint(lambda x: layer(x, traced))(x)
    x = checkpoint(lambda x: layer(xp.take(x, order), w))(x)
    traced *= 3
    order[0] = 0
    return x * traced


def plain_array_written(checkpoint, x, w):
    total = mx.multiply(w, 2)

    def add(x):
        total[:] = total + mx.sin(x)
        return x * total

    return checkpoint(add)(x) * total


def in_a_class(checkpoint, x, w):
    class Hidden:
        weight = w * x

    return checkpoint(lambda x: layer(x, Hidden.weight) * w)(x)


def left_in_a_list(checkpoint, x, w):
    penalties = []
    return checkpoint(lambda x: penalties.append(x * x * w) or layer(x, w))(x) + sum(penalties)


def left_in_a_variable(checkpoint, x, w):
    penalty = None

    def function(x):
        nonlocal penalty
        penalty = x * x * w
        return layer(x, w)

    return checkpoint(function)(x) + penalty


def several_results(checkpoint, x, w):
    a, _, b, c, d = checkpoint(lambda x: (w, xp.argmax(x), xp.stop_gradient(x * w), x, xp.ones_like(x)))(x)
    return a * b * c * d * c


def unused_result(checkpoint, x, w):
    y, at_zero = checkpoint(lambda x: (layer(x, w), mx.sqrt(x * w * 0)))(x)
    return y + xp.stop_gradient(at_zero)


def hidden_in_a_result(checkpoint, x, w):
    def function(x):
        inner = x * w
        return mx.sin(inner), lambda: inner

    y, fetch = checkpoint(function)(x)
    return y + fetch()


def left_in_a_long_list(checkpoint, x, w):
    log = [0.0] * 50_000
    return checkpoint(lambda x: log.append(x * x * w) or layer(x, w))(x) + log[-1]


def from_an_iterator(checkpoint, x, w):
    keys = iter(mx.random.split(mx.random.key(0), 4))
    return checkpoint(lambda x: layer(x, w) * mx.random.normal(key=next(keys)))(x)


PENALTIES = []


class Penalised(nn.Module):
    def __call__(self, x):
        PENALTIES.append(x * x * self.w)
        return layer(x, self.w)


def left_in_a_global_by_a_module(checkpoint, x, w):
    module = Penalised()
    module.w = w
    return checkpoint(module)(x) + PENALTIES.pop()


class Counting(nn.Module):
    def __init__(self, w):
        super().__init__()
        self.w, self.calls, self.penalty, self.options = w, 0, None, SimpleNamespace(scale=2.0)

    def __call__(self, x):
        self.calls += 1
        self.penalty = x * x * self.w
        return layer(x, self.w) * self.calls * self.options.scale


def attributes_of_a_module(checkpoint, x, w):
    module = Counting(w)
    return checkpoint(module)(checkpoint(module)(x)) * module.calls + module.penalty


class Keeping(nn.Module):
    def __call__(self, x, w):
        self.kept = SimpleNamespace(inner=x * w)
        return mx.sin(self.kept.inner)


def left_in_an_object_in_a_module(checkpoint, x, w):
    module = Keeping()
    return checkpoint(module)(x, w) + module.kept.inner


def object_in_a_module_changed_later(checkpoint, x, w):
    module = Counting(w)
    x = checkpoint(module)(x)
    module.options.scale = 3.0
    return x


def only_compared(checkpoint, x, w):
    at_zero = mx.sqrt(w * 0)
    return checkpoint(lambda a, b: layer(a, w) * xp.greater_equal(b, at_zero))(x, mx.sqrt(x * 0))


def input_of_an_unused_result(checkpoint, x, w):
    return checkpoint(lambda a, b, _: (layer(a, w), b * 2))(x, mx.sqrt(x * 0), mx.sqrt(w * 0))[0]


def results_used_in_turn(checkpoint, x, w):
    a, b = checkpoint(lambda x, w: (mx.sin(x) * x, mx.cos(w) * w))(x, w)
    return mx.exp(a) * x + b * a


def through_integers(checkpoint, x, w):
    y, whole = checkpoint(lambda x: (layer(x, w), mx.multiply(x, 3).astype(mx.int32)))(x)
    return y + mx.astype(whole, mx.float32)  # MLX's own casts pass a derivative on.


def changing(make, read, change):
    def program(checkpoint, x, w):
        held = make()
        x = checkpoint(lambda x: layer(x, w) * read(held))(x)
        change(held)
        return x

    return program


def settings(kind=ModuleType):
    held = kind("settings") if kind is ModuleType else type("Settings", (), {})
    held.scale = 2.0
    return held


def rescale(held):
    held.scale = 3.0


def package():
    (held := ModuleType("package")).settings = settings()
    return held


CHANGES = {
    "attribute of a Python module": (settings, lambda held: held.scale, rescale),
    "attribute by its name": (settings, lambda held: getattr(held, "scale", 1.0), rescale),
    "new attribute": (lambda: ModuleType("settings"), lambda held: getattr(held, "scale", 1.0), rescale),
    "module in a package": (package, lambda held: held.settings.scale, lambda held: rescale(held.settings)),
    "attribute of a class": (partial(settings, type), lambda held: held().scale, rescale),
    "attribute of a function": (lambda: lambda: None, lambda held: getattr(held, "scale", 1.0), rescale),
    "NumPy array": (partial(np.ones, 2, np.float32), lambda held: xp.asarray(held), lambda held: held.fill(3)),
    "large NumPy array": (
        lambda: np.zeros(2**25, np.uint8)[:],
        lambda held: held.item(0) + 1,
        lambda held: held.put(0, 3),
    ),
    "NumPy array of objects": (
        lambda: np.array([settings()]),
        lambda held: held[0].scale,
        lambda held: rescale(held[0]),
    ),
    "bytearray": (partial(bytearray, b"12"), lambda held: held[0] / 50, bytearray.reverse),
}


def left_in_a_python_module(checkpoint, x, w):
    registry = ModuleType("registry")

    def function(x):
        registry.penalty = x * x * w
        return layer(x, w)

    return checkpoint(function)(x) + registry.penalty


PROGRAMS = {
    **{f"changed {name}": changing(*steps) for name, steps in CHANGES.items()},
    "passed": lambda c, x, w: c(layer)(x, w),
    "captured": lambda c, x, w: c(lambda x: layer(x, w))(x),
    "only captured": lambda c, x, w: c(lambda: layer(x, w))(),
    "captured and passed": lambda c, x, w: c(lambda a, b: layer(a, w) * b * x)(x, w),
    "captured as a constant": lambda c, x, w: c(lambda x: layer(x, xp.stop_gradient(w)))(x) * w,
    "in a partial": lambda c, x, w: c(partial(layer, w=w))(x),
    "in an object passed": lambda c, x, w: c(lambda x, held: layer(x, held.w))(x, SimpleNamespace(w=w)),
    "in a function passed": lambda c, x, w: c(lambda f, x: f(f(x)))(lambda x: layer(x, w), x),
    "nested": lambda c, x, w: c(lambda a: layer(c(lambda b: layer(b, w) * a * x)(a * w), w))(x),
    "around a gradient": lambda c, x, w: c(xp.grad(lambda x: xp.sum(layer(x, w))))(x),
    "around vmap": lambda c, x, w: c(xp.vmap(lambda x: xp.sum(layer(x, w))))(x),
    "around compile": lambda c, x, w: c(xp.compile(lambda x: layer(x, w)))(x),
    **{
        program.__name__: program
        for program in (
            *(plain_array, derived, in_a_loop, rebound_for_a_helper, changed_later, written_later),
            *(plain_array_written, in_a_class, left_in_a_list, left_in_a_variable, several_results),
            *(unused_result, hidden_in_a_result, left_in_a_long_list, from_an_iterator, left_in_an_object_in_a_module),
            *(
                through_integers,
                only_compared,
                input_of_an_unused_result,
                results_used_in_turn,
                left_in_a_python_module,
            ),
            *(left_in_a_global_by_a_module, attributes_of_a_module, object_in_a_module_changed_later),
        )
    },
}


def total(f):
    return lambda *arrays: mx.sum(f(*arrays))


def slope(f, place):
    return xp.grad(total(f), place)


def both(f):
    return xp.grad(total(f), (0, 1))


def rows(x):
    return xp.stack([x, x * 0.5, x + 1])


def on_a_thread(function, *arguments):
    results = []
    worker = threading.Thread(target=lambda: results.extend(map(host, function(*arguments))))
    worker.start()
    worker.join()
    return list(map(xp.asarray, results))


TRANSFORMS = {
    "none": lambda f, x, w: f(x, w),
    "grad": lambda f, x, w: (both(f)(x, w), slope(f, 0)(x, w), slope(f, 1)(x, w)),
    "mx.grad": lambda f, x, w: mx.grad(total(f), (0, 1))(x, w),
    "vjp": lambda f, x, w: xp.vjp(f, [x, w], [x]),
    "jvp": lambda f, x, w: (xp.jvp(f, [x, w], [w, x]), xp.jvp(partial(f, x), [w], [x])),
    "grad of grad": lambda f, x, w: [both(slope(f, place))(x, w) for place in (0, 1)],
    "jvp of grad": lambda f, x, w: xp.jvp(both(f), [x, w], [w, x]),
    "grad of jvp": lambda f, x, w: both(lambda x, w: xp.jvp(partial(f, x), [w], [x])[1][0])(x, w),
    "vmap": lambda f, x, w: xp.vmap(partial(f, x))(rows(w)),
    "vmap of grad": lambda f, x, w: xp.vmap(both(f), (0, None))(rows(x), w),
    "grad of vmap": lambda f, x, w: both(lambda x, w: xp.vmap(partial(f, x))(w))(x, rows(w)),
    "grad of vmap of grad": lambda f, x, w: both(xp.vmap(slope(f, 0), (None, 0)))(x, rows(w)),
    "compile of grad": lambda f, x, w: xp.compile(both(f))(x, w),
    "grad on a thread": lambda f, x, w: on_a_thread(both(f), x, w),
}


def assert_same_leaves(results, expected):
    for (_, result), (_, wanted) in zip(tree_flatten(results), tree_flatten(expected), strict=True):
        assert_close(xp.asarray(result), host(xp.asarray(wanted)))


@pytest.mark.usefixtures("unfused")
@pytest.mark.parametrize("name", PROGRAMS)
@pytest.mark.parametrize("transform", TRANSFORMS)
def test_every_derivative_is_that_of_the_function(transform, name):
    x, w = xp.asarray([0.3, -0.7]), xp.asarray([0.9, 0.4])
    run = TRANSFORMS[transform]
    assert_same_leaves(*(run(partial(PROGRAMS[name], c), x, w) for c in (xp.checkpoint, plainly)))


@pytest.mark.parametrize("transform", ["grad", "jvp", "grad of grad", "vmap of grad", "grad of vmap"])
@pytest.mark.parametrize("dtypes", [("float64", "float64"), ("float32", "float64"), ("float64", "float32")])
def test_float64(transform, dtypes):
    def run(checkpoint):
        def function(x, w):
            return xp.multiply(*checkpoint(lambda x: (xp.sin(x * w), x * x))(x))

        loss = xp.grad(lambda x, w: xp.sum(function(x, w)), (0, 1))
        return {
            "grad": lambda: loss(x, w),
            "jvp": lambda: xp.jvp(function, [x, w], [x, w]),
            "grad of grad": lambda: xp.grad(lambda x, w: xp.sum(loss(x, w)[1]), (0, 1))(x, w),
            "vmap of grad": lambda: xp.vmap(loss, (0, None))(rows(x), w),
            "grad of vmap": lambda: xp.grad(lambda x, w: xp.sum(xp.vmap(partial(function, x))(w)), (0, 1))(x, rows(w)),
        }[transform]()

    x, w = (xp.asarray([0.3, -0.7], dtype=getattr(xp, dtype)) for dtype in dtypes)
    assert_same_leaves(run(xp.checkpoint), run(plainly))


@pytest.mark.usefixtures("unfused")
@pytest.mark.parametrize("transform", ["xp.grad", "nn.value_and_grad", "compile"])
def test_a_captured_module_has_its_gradients(transform):
    model, x = nn.Sequential(nn.Linear(2, 2), nn.Tanh(), nn.Linear(2, 2), nn.Linear(2, 1)), xp.ones((3, 2))

    def loss(checkpoint, model, x):
        for place in range(3):
            x = checkpoint(lambda x: model.layers[place](x))(x)  # noqa: B023
        return mx.sum(model.layers[3](x))

    def gradients(checkpoint):
        if transform == "nn.value_and_grad":
            return nn.value_and_grad(model, partial(loss, checkpoint, model))(x)
        step = partial(xp.grad(partial(loss, checkpoint)), model)
        return (xp.compile(step, inputs=model) if transform == "compile" else step)(x)

    assert_same_leaves(gradients(xp.checkpoint), gradients(plainly))


@pytest.mark.usefixtures("unfused")
def test_an_array_that_needs_no_gradient_may_have_none():
    def loss(x, frequencies):
        rotate = partial(mx.fast.rope, dims=2, traditional=False, base=None, scale=1.0, offset=1, freqs=frequencies)
        return mx.sum(xp.checkpoint(lambda x: rotate(x) * without_a_slope(frequencies))(x))

    without_a_slope = mx.custom_function(lambda x: x * 2)
    without_a_slope.vjp(lambda *_: pytest.fail("differentiated"))
    x, frequencies = xp.ones((1, 1, 2)), xp.ones(1)
    assert_close(xp.compile(xp.grad(loss))(x, frequencies), host(xp.grad(loss)(x, frequencies)))


def block(x, w):
    for _ in range(8):
        x = mx.sin(x * w)
    return x


SETTINGS, FACTORS = settings(), np.ones(2)


class Block(nn.Module):
    def __init__(self, w):
        super().__init__()
        self.w = w

    def __call__(self, x):
        return block(x, self.w)


@pytest.mark.usefixtures("unfused")
@pytest.mark.parametrize("outer", [plainly, xp.compile])
@pytest.mark.parametrize(
    "step",
    [
        pytest.param(lambda c, x, weights, n: c(block)(x, weights[n]), id="passed"),
        pytest.param(lambda c, x, weights, n: c(lambda x: block(x, weights[n]))(x), id="captured"),
        pytest.param(
            lambda c, x, weights, n: c(lambda x: block(x, weights[n] * SETTINGS.scale * FACTORS.item(0)))(x),
            id="watched",
        ),
        pytest.param(
            lambda c, x, weights, n: mx.take(*c(lambda x: (block(x, weights[n]), xp.argsort(x[:, 0])))(x), 0),
            id="with indices",
        ),
        pytest.param(lambda c, x, weights, n: c(Block(weights[n]))(x), id="module"),
        pytest.param(lambda c, x, weights, n: c(lambda x: (block(x, weights[n]), x * x))(x)[0], id="unused result"),
        pytest.param(lambda c, x, weights, n: c(lambda x: c(lambda: block(x, weights[n]))())(x), id="nested"),
    ],
)
def test_it_saves_memory(step, outer):
    def peak(checkpoint):
        def loss(weights, x):
            for n in range(len(weights)):
                x = step(checkpoint, x, weights, n)
            return mx.sum(x)

        gradients = outer(xp.grad(loss))(weights, x)
        mx.synchronize()
        mx.reset_peak_memory()
        before = mx.get_active_memory()
        xp.eval(gradients)
        return mx.get_peak_memory() - before

    weights, x = [xp.ones(64) for _ in range(16)], xp.ones((256, 64))
    xp.eval(weights, x)
    with mx.stream(mx.cpu):  # A GPU's queue holds the temporaries of up to a thousand operations, more than these.
        assert peak(xp.checkpoint) < peak(plainly) / 2


def test_a_gradient_that_is_dropped_frees_what_the_function_captured():
    def loss(w, held):
        return xp.sum(xp.checkpoint(lambda x: x * w * held)(w))

    held = xp.ones(2)
    reference = weakref.ref(held)
    xp.grad(loss)(xp.ones(2), held)
    del held
    gc.collect()
    assert reference() is None


def test_a_failed_call_leaves_the_captured_arrays_as_they_were():
    def loss(w):
        with pytest.raises(IndexError):
            xp.checkpoint(lambda: w[5])()
        return xp.sum(w * w)

    assert xp.grad(loss)(xp.ones(2)).tolist() == [2, 2]


def test_it_runs_again_with_the_same_random_numbers(capsys):
    def noisy(x, picks):
        print("run")  # A checkpoint would see a counter change.
        return xp.sum(x[picks] * mx.random.normal((2,))), xp.argmax(x)

    def gradient(function):
        mx.random.seed(0)
        slope = xp.grad(lambda x: function(x, xp.asarray([2, 0]))[0] * mx.random.normal())(xp.ones(3))
        return slope.tolist(), mx.random.normal().item()

    assert gradient(xp.checkpoint(noisy)) == gradient(noisy)
    assert capsys.readouterr().out.count("run") == 3


@pytest.mark.parametrize("source", [random, np.random, random.Random(0), np.random.default_rng(0)], ids=type)
def test_a_draw_from_python_or_numpy_is_made_once(source):
    value, slope = xp.value_and_grad(xp.checkpoint(lambda x: x * source.random()))(xp.asarray(1.0))
    assert value.item() == slope.item()


def test_a_result_may_be_used_only_by_a_transform_further_out():
    def outer(w):
        def inner(scale):
            weight = w * scale
            return xp.checkpoint(lambda: (scale * scale, weight * weight))()

        return xp.value_and_grad(inner)(xp.asarray(2.0))[0][1]

    assert xp.grad(outer)(xp.asarray(3.0)).item() == 24


def test_it_passes_on_a_write_once():
    def double(x):
        x *= 2

    def loss(x):
        xp.checkpoint(double)(x)
        return xp.sum(x * x)

    assert [x.tolist() for x in xp.value_and_grad(loss)(xp.ones(1))] == [4, [8]]


@pytest.mark.usefixtures("unfused")
@pytest.mark.parametrize("compile_", [xp.compile, mx.compile])
def test_a_shapeless_trace_keeps_no_size(compile_):
    last = compile_(xp.checkpoint(lambda x: x[-1] + 0), shapeless=True)
    assert [last(mx.arange(n)).item() for n in (4, 8)] == [3, 7]


def test_a_key_that_is_renamed_after_the_call_does_not_change_the_gradient():
    def loss(x):
        factors = {"scale": 3.0}
        result = xp.checkpoint(lambda x: x * factors.get("scale", 1.0))(x)
        factors["old"] = factors.pop("scale")
        return xp.sum(result)

    assert xp.grad(loss)(xp.ones(2)).tolist() == [3, 3]


@pytest.mark.parametrize("make", [xp.ones, mx.ones])
def test_a_write_through_numpy_after_the_call_does_not_change_the_gradient(make):
    def loss(x):
        result = xp.checkpoint(lambda x: x * scale)(x)
        shared[:] = 3
        return xp.sum(result)

    shared = np.asarray(scale := make(2))
    assert xp.grad(loss)(xp.ones(2)).tolist() == [1, 1]


def test_a_logger_does_not_stop_the_second_run(caplog):
    def function(x):
        log.warning("run")
        return x * x

    log = logging.getLogger(__name__)
    assert xp.grad(xp.checkpoint(function))(xp.asarray(3.0)).item() == 6
    assert caplog.messages == ["run"] * 2


def installed(monkeypatch, name, source):
    (module := ModuleType(name)).__file__ = f"/lib/site-packages/{name}/__init__.py"
    monkeypatch.setitem(sys.modules, name, module)
    exec(source, vars(module))
    return module


def test_nor_does_a_large_installed_package(monkeypatch, capsys):
    def function(x):
        print("run")
        return x * x * large.load() * tool.scale()

    source = "T = [0] * 50_000\ndef load(): return T[0] + 1\nclass Tool:\n  def scale(self): return load()"
    tool = (large := installed(monkeypatch, "large", source)).Tool()
    assert xp.grad(xp.checkpoint(function))(xp.asarray(3.0)).item() == 6
    assert capsys.readouterr().out.count("run") == 2


def test_an_installed_package_that_uses_mlx_is_watched(monkeypatch):
    def loss(x):
        result = xp.checkpoint(lambda x: x * options.scale)(x)
        rescale(options)
        return result

    installed(monkeypatch, "models", "")
    installed(monkeypatch, "models.layers", "import mlx.core as mx")
    options = installed(monkeypatch, "models.options", "scale = 2.0")
    assert xp.grad(loss)(xp.asarray(1.0)).item() == 2


def test_a_module_that_the_function_imports_is_watched(monkeypatch):
    def function(x):
        from settings import scale

        return x * scale

    def loss(x):
        result = xp.checkpoint(function)(x)
        rescale(sys.modules["settings"])
        return result

    monkeypatch.setitem(sys.modules, "settings", settings())
    assert xp.grad(loss)(xp.asarray(1.0)).item() == 2
