"""Our arrays in MLX's own packages. The oracle is the same program on plain arrays."""

import mlx.core as mx
import numpy as np
import pytest
from mlx import nn, optimizers
from mlx.utils import tree_flatten, tree_map
from support.helpers import NATIVE, assert_close, assert_equal, assert_same_bits, random_bits

import mlxidx as xp
from mlxidx._mlx import buffers

# Each layer with the shapes of its inputs.
LAYERS = {
    "Linear": (lambda: nn.Linear(8, 4), [(2, 8)]),
    "Bilinear": (lambda: nn.Bilinear(8, 3, 4), [(2, 8), (2, 3)]),
    "Conv2d": (lambda: nn.Conv2d(3, 4, 3), [(2, 6, 6, 3)]),
    "MaxPool2d": (lambda: nn.MaxPool2d(2), [(2, 6, 6, 3)]),
    "Upsample": (lambda: nn.Upsample(2, "linear"), [(2, 3, 3, 2)]),
    "BatchNorm": (lambda: nn.BatchNorm(8), [(4, 8)]),
    "GroupNorm": (lambda: nn.GroupNorm(2, 8), [(2, 5, 8)]),
    "LayerNorm": (lambda: nn.LayerNorm(8), [(2, 8)]),
    "GELU": (nn.GELU, [(2, 8)]),
    "GRU": (lambda: nn.GRU(8, 4), [(2, 5, 8)]),
    "RoPE": (lambda: nn.RoPE(8), [(2, 5, 8)]),
    "MultiHeadAttention": (lambda: nn.MultiHeadAttention(8, 2), [(2, 5, 8)] * 3),
}


def address(x):
    return buffers.read_only(x).ctypes.data  # `np.asarray` may give an array memory of its own.


@pytest.mark.parametrize("own_weights", [False, True])
@pytest.mark.parametrize("name", LAYERS)
def test_a_layer_takes_arrays_and_asarray_shares_its_result(rng, name, own_weights):
    make, shapes = LAYERS[name]
    mx.random.seed(0)
    layer = make()
    inputs = [rng.normal(size=shape).astype(np.float32) for shape in shapes]
    expected = np.array(layer(*map(mx.array, inputs)))
    if own_weights:
        layer.update(tree_map(xp.asarray, layer.parameters()))
    result = layer(*map(xp.asarray, inputs))
    # On a GPU, MLX's own `@` may round its factors to 11 bits, and ours does not.
    tolerance = 1e-6 if mx.default_device() == mx.cpu else 5e-3
    assert_close(xp.asarray(result), expected, atol=tolerance)
    assert address(result) == address(xp.asarray(result))


def test_an_embedding_takes_int64_ids():
    embedding = nn.Embedding(5, 3)
    assert_equal(xp.asarray(embedding(xp.asarray([[4, 0]]))), np.array(embedding.weight)[[[4, 0]]])


@pytest.mark.parametrize("name", ["SGD", "Adam", "AdamW", "RMSprop", "Adafactor", "Lion"])
def test_an_optimizer_trains_as_it_does_on_plain_arrays(rng, name):
    features = rng.normal(size=(16, 4)).astype(np.float32)
    labels = (features[:, 0] > 0).astype(np.int64)

    def train(load):
        mx.random.seed(0)
        model = nn.Sequential(nn.Linear(4, 8), nn.Tanh(), nn.Linear(8, 2))
        model.update(tree_map(load, model.parameters()))
        optimizer = getattr(optimizers, name)(learning_rate=0.05)
        step = nn.value_and_grad(model, lambda x, y: nn.losses.cross_entropy(model(x), y, reduction="mean"))
        losses = []
        for _ in range(5):
            loss, gradients = step(load(features), load(labels))
            optimizer.update(model, tree_map(load, gradients))
            mx.eval(model.parameters(), optimizer.state)
            losses.append(loss.item())
        return losses, {value.dtype for _, value in tree_flatten(model.parameters())}

    (losses, dtypes), (expected, _) = train(xp.asarray), train(mx.array)
    assert losses[-1] < losses[0]
    assert dtypes == {mx.float32}
    np.testing.assert_allclose(losses, expected, rtol=1e-5 if mx.default_device() == mx.cpu else 5e-3)


@pytest.mark.parametrize("dtype", NATIVE)
def test_save_and_load_keep_every_bit(rng, tmp_path, dtype):
    values = random_bits(rng, (3, 4), dtype)
    # MLX makes a saved array contiguous on the current stream, which for float64 must be the CPU's.
    with mx.stream(mx.cpu if dtype == "float64" else mx.default_device()):
        mx.save(tmp_path / "x.npy", xp.asarray(values).T)
        loaded = mx.load(tmp_path / "x.npy")
    assert_same_bits(xp.asarray(loaded), values.T)
    assert address(loaded) == address(xp.asarray(loaded))


@pytest.mark.parametrize("name", ["weights.safetensors", "weights.npz"])
def test_a_model_saves_weights_that_were_written_through_a_view(tmp_path, name):
    model = nn.Linear(2, 2, bias=False)
    model.weight = xp.zeros((2, 2))
    model.weight[1][0] = 5
    model.save_weights(str(tmp_path / name))
    loaded = nn.Linear(2, 2, bias=False).load_weights(str(tmp_path / name))
    assert_equal(xp.asarray(loaded.weight), np.array([[0, 0], [5, 0]], np.float32))


def test_eval_computes_the_arrays_of_a_tree():
    x = xp.ones(2**18) + 1
    mx.synchronize()
    before = mx.get_active_memory()
    mx.eval({"nested": [x]})
    assert mx.get_active_memory() - before > x.nbytes // 2
    assert type(x) is xp.Array
