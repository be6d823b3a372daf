"""The spellings in which the libraries differ. A program takes everything else from `ns` and from the arrays."""

import mlx.core as mx
import numpy as np

import mlxidx as xp
from benchmarks.indexing import libraries, peers


def unchanged(function):
    return function


class Mlx(libraries.Mlx):
    def __init__(self, compiled: bool):
        self.compile = self.ns.compile if compiled else unchanged

    def load(self, array):
        return self.adopt(super().load(array))

    def asarray(self, array):
        """A batch that arrives from the host during a step."""
        return mx.array(array)

    def to_numpy(self, x):
        # From a copy: on CUDA, reading an array on the host moves it into managed memory.
        return np.array(x + 0)

    def zeros(self, shape):
        return self.ns.zeros(shape, dtype=mx.float32)

    def end_step(self, *state):
        """What a loop does between steps, so that the graph does not grow."""
        mx.eval(state)

    def value_and_grad(self, function):
        return self.ns.value_and_grad(function)

    def add_at(self, x, key, values):
        return x.at[key].add(values)

    def min_at(self, x, index, values):
        return x.at[index].minimum(values)

    def argsort(self, x):
        return self.ns.argsort(x)

    def integers(self, x):
        return x.astype(mx.int32)

    def relu(self, x):
        return self.ns.maximum(x, 0.0)

    def softmax(self, x):
        return self.adopt(mx.softmax(x, axis=-1))

    def logsumexp(self, x):
        return self.adopt(mx.logsumexp(x, axis=-1))


class Mlxidx(Mlx):
    name, ns = "mlxidx", xp

    def adopt(self, loaded):
        return xp.asarray(loaded)

    def asarray(self, array):
        return xp.asarray(array)

    def cumulative_sum(self, x):
        return xp.cumulative_sum(x, dtype=x.dtype)


class PyTorch(peers.PyTorch):
    def __init__(self, compiled: bool):
        super().__init__()
        self.ns.set_float32_matmul_precision("highest")
        if compiled:
            self.ns.compiler.reset()
        self.compile = self.ns.compile if compiled else unchanged

    def asarray(self, array):
        return self.ns.from_numpy(array).to(self.device)

    def to_numpy(self, x):
        return x.cpu().numpy().copy()

    def zeros(self, shape):
        return self.ns.zeros(shape, device=self.device)

    def end_step(self, *state):
        """PyTorch has queued the work already, and need not wait for it."""

    def value_and_grad(self, function):
        def differentiated(parameters, *rest):
            leaves = [parameter.detach().requires_grad_() for parameter in parameters]
            value = function(leaves, *rest)
            return value.detach(), self.ns.autograd.grad(value, leaves)

        return differentiated

    # Programs never use `x` again after these two, so PyTorch is spared the copy.

    def add_at(self, x, key, values):
        if isinstance(key, tuple):
            return x.index_put_(key, values, accumulate=True)
        return x.index_add_(0, key, values)

    def min_at(self, x, index, values):
        return x.scatter_reduce_(0, index, values, "amin")

    def argsort(self, x):
        return x.argsort(stable=True)

    def integers(self, x):
        return x.long()

    def relu(self, x):
        return x.relu()

    def softmax(self, x):
        return x.softmax(-1)

    def logsumexp(self, x):
        return x.logsumexp(-1)


PEERS = {peer.name.lower(): peer for peer in (Mlx, PyTorch)}
