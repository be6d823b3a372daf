"""An `mlx.nn.Module` keeps `Array`s under our transforms, and trains as it does under MLX's."""

import copy
import pickle

import mlx.core as mx
import numpy as np
import pytest
from mlx import nn, optimizers
from mlx.utils import tree_flatten, tree_map

import mlxidx as xp

pytestmark = pytest.mark.usefixtures("unfused")

TOLERANCE = 1e-5 if mx.default_device() == mx.cpu else 1e-2


def make_model():
    mx.random.seed(0)
    layers = nn.Conv2d(2, 3, 1), nn.BatchNorm(3), nn.relu, nn.Dropout(0.3), nn.Linear(3, 2)
    layers[-1].freeze(keys="bias")
    return nn.Sequential(*layers)


def batch():
    return mx.array(np.random.default_rng(0).normal(size=(4, 2, 2, 2)).astype(np.float32))


def loss(model, x):
    return mx.square(model(x) - 1).mean()


def kinds(tree):
    return {xp.Array if isinstance(x, xp.Array) else type(x) for _, x in tree_flatten(tree) if isinstance(x, mx.array)}


def assert_trees_close(tree, expected):
    found, wanted = dict(tree_flatten(tree)), dict(tree_flatten(expected))
    assert found.keys() == wanted.keys()
    for name, value in wanted.items():
        np.testing.assert_allclose(np.array(found[name]), np.array(value), atol=TOLERANCE, err_msg=name)


@pytest.mark.parametrize("name", ["SGD", "Adam", "Lion"])
@pytest.mark.parametrize(
    "way", ["eager", *(pytest.param(way, marks=pytest.mark.compiles) for way in ("state", "argument"))]
)
def test_training_matches_mlx_and_leaves_arrays(name, way):
    def start():
        model = make_model()
        model.layers[0].freeze(keys="bias")  # Its gradient is rounding error, which Adam and Lion would magnify.
        return model, getattr(optimizers, name)(learning_rate=0.05)

    reference, optimizer = start()
    for _ in range(3):
        optimizer.update(reference, nn.value_and_grad(reference, lambda x: loss(reference, x))(batch())[1])
    model, optimizer = start()
    inside = set()

    def watched(model, x):
        inside.update(kinds(model.parameters()))
        return loss(model, x)

    def step(model, x):
        optimizer.update(model, xp.grad(watched)(model, x))

    with_state = xp.compile(lambda x: step(model, x), [model, optimizer.state])
    steps = {
        "eager": step,
        "state": lambda _, x: with_state(x),
        "argument": xp.compile(step, optimizer.state),
    }
    for _ in range(3):
        steps[way](model, batch())
    assert_trees_close(model.parameters(), reference.parameters())
    assert inside == kinds(model.trainable_parameters()) == {xp.Array}
    assert optimizer.step.item() == 3


def test_grad_gives_the_parameters_back():
    model = xp.returns_arrays(nn.Linear(2, 2))
    weight, row = model.weight, model.weight[0]
    xp.grad(loss)(model, xp.ones(2))
    with pytest.raises(ValueError, match="addmm"):
        xp.grad(loss)(model, xp.ones(3))
    row[0] = 7
    assert model.weight is weight
    assert model.weight[0, 0] == 7


@pytest.mark.compiles
def test_a_compiled_module_reads_its_present_parameters():
    model = nn.Linear(1, 1, bias=False)
    for compiled in xp.compile(model), xp.compile(model.__call__):
        for value in 2.0, 3.0:
            model.weight = mx.array([[value]])
            assert compiled(xp.ones(1)).tolist() == [value]


@pytest.mark.compiles
def test_a_compiled_function_follows_the_modes_of_its_modules():
    model = nn.Sequential(nn.Linear(1, 64), nn.Dropout(0.5))
    forward, gradient = xp.compile(lambda x: model(x), model), xp.compile(xp.grad(loss))
    for is_training in True, False:
        model.train(is_training)
        assert bool(xp.any(forward(xp.ones(1)) == 0)) == is_training
    assert "bias" in gradient(model, xp.ones(1))["layers"][0]
    assert "bias" not in gradient(model.freeze(keys="bias"), xp.ones(1))["layers"][0]


@pytest.mark.compiles
def test_a_module_that_is_both_passed_and_captured_is_refused():
    model = nn.Linear(1, 1)
    with pytest.raises(ValueError, match="uncaptured inputs"):
        xp.compile(lambda _, x: model(x))(model, xp.ones(1))


def test_a_checkpointed_module_has_its_gradients():
    def gradients(wrapper):
        model = make_model()
        return xp.grad(lambda model, x: loss(wrapper(model), x))(model, batch()), model.parameters()

    assert_trees_close(gradients(xp.checkpoint), gradients(lambda model: model))


def test_gradients_for_each_example():
    model, rows = nn.Linear(2, 1), xp.asarray([[1.0, 2.0], [3.0, 5.0]])
    expected = tree_map(lambda *parts: mx.stack(parts), *(xp.grad(loss)(model, row) for row in rows))
    assert_trees_close(xp.vmap(xp.grad(loss), (None, 0))(model, rows), expected)


def test_a_wrapped_module_is_still_a_module():
    embedding = nn.Embedding(3, 2)
    assert xp.returns_arrays(xp.returns_arrays(embedding)) is embedding
    assert isinstance(embedding, nn.Embedding)
    with pytest.raises(IndexError, match="index 3 "):
        embedding(mx.array([3]))
    norm = xp.returns_arrays(nn.LayerNorm(2))
    assert kinds(xp.grad(loss)(nn.Sequential(embedding, norm), xp.asarray([0]))) == {xp.Array}
    for twin in norm, copy.deepcopy(norm), pickle.loads(pickle.dumps(norm)):
        result = twin(mx.array([0.0, 2.0]))
        assert type(result) is xp.Array
        np.testing.assert_allclose(result, [-1, 1], rtol=1e-4)
    assert type(nn.LayerNorm(2)(mx.ones(2))) is mx.array


@pytest.mark.compiles
@pytest.mark.parametrize("gradient", ["ours", "MLX's"])
@pytest.mark.parametrize("left_out", ["Sequential", "Adam", "BatchNorm"])
def test_a_step_that_changes_undeclared_state_is_refused_and_spoils_nothing(left_out, gradient):
    model, optimizer = make_model(), optimizers.Adam(0.05)
    before = copy.deepcopy(model.parameters())

    def step(x):
        if left_out == "BatchNorm":
            return model(x)
        slopes = xp.grad(loss)(model, x) if gradient == "ours" else nn.value_and_grad(model, loss)(model, x)[1]
        return optimizer.update(model, slopes)

    with pytest.raises(ValueError, match=f"{left_out}.* not its state"):
        xp.compile(step, inputs=model if left_out == "Adam" else optimizer.state)(batch())
    assert_trees_close(model.parameters(), before)
    xp.compile(step, inputs=[model, optimizer.state])(batch())
    xp.eval(model, optimizer.state)
    assert optimizer.step.item() == (left_out != "BatchNorm")


@pytest.mark.compiles
def test_a_compiled_function_may_make_and_change_its_own_modules():
    frozen = nn.Linear(2, 2)

    def fitted(x):
        model, optimizer = nn.Sequential(nn.Linear(2, 2)), optimizers.Adam(0.1)
        twin = copy.deepcopy(frozen)
        for module in model, twin:
            optimizers.SGD(0.1, momentum=0.5).update(module, xp.grad(loss)(module, x))
        optimizer.update(model, xp.grad(loss)(model, x))
        return twin, model(x), nn.value_and_grad(frozen, loss)(frozen, x)[0]

    found, expected = xp.compile(fitted)(xp.ones(2)), fitted(xp.ones(2))
    assert_trees_close([found[0].parameters(), found[2]], [expected[0].parameters(), expected[2]])


@pytest.mark.compiles
def test_an_optimiser_survives_a_first_step_that_fails():
    model, optimizer = nn.Embedding(3, 2), optimizers.Adam(0.1)
    step = xp.compile(lambda ids: optimizer.update(model, xp.grad(loss)(model, ids)), [model, optimizer.state])
    with pytest.raises(IndexError):
        step(xp.asarray([3]))
    for length in 2, 3, 2:
        step(xp.arange(length))
    assert optimizer.step.item() == 3


@pytest.mark.compiles
@pytest.mark.parametrize("inner", [xp.checkpoint, xp.compile])
def test_a_transformed_module_may_change_only_if_it_is_state_of_the_function_around(inner):
    def step(model):
        return xp.grad(lambda model: loss(inner(model), batch()))(model)

    reference = make_model()
    expected = step(reference)
    model = make_model()
    before = copy.deepcopy(model.parameters())
    with pytest.raises(ValueError, match="not its state"):
        xp.compile(lambda x: inner(model)(x))(batch())
    assert_trees_close(model.parameters(), before)
    assert_trees_close(xp.compile(lambda: step(model), inputs=model)(), expected)
    assert_trees_close(model.parameters(), reference.parameters())


@pytest.mark.compiles
def test_an_optimiser_with_a_schedule_must_be_state():
    model, optimizer = nn.Linear(2, 2), optimizers.SGD(optimizers.step_decay(0.1, 0.5, 1))
    with pytest.raises(ValueError, match="SGD, which is not its state"):
        xp.compile(lambda x: optimizer.update(model, xp.grad(loss)(model, x)), inputs=model)(xp.ones(2))
    assert optimizer.step.item() == 0


class Accumulator(nn.Module):
    def __call__(self, index, is_last=False):
        term = xp.arange(3)[index]
        total = term if self.total is None else self.total + term
        self.total = None if is_last else total
        return total


def as_state(module):
    return xp.compile(lambda *args: module(*args), inputs=module)


@pytest.mark.parametrize("transform", [xp.compile, xp.checkpoint, as_state])
def test_an_attribute_may_change_between_none_and_an_array(transform):
    module = Accumulator()
    module.total = None
    add = transform(module)
    for _ in range(2):  # Traces, and then replays.
        with pytest.raises(IndexError):
            add(xp.asarray([3]))
        assert module.total is None
        add(xp.asarray([2]))
        with pytest.raises(IndexError):
            add(xp.asarray([3]), True)
        assert module.total.tolist() == [2]
        assert add(xp.asarray([1]), True).tolist() == [3]
        assert module.total is None
