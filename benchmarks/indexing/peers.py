"""The adapters of the optional peers. Each imports its library only when it is made."""

import os

import numpy as np

from benchmarks.indexing.libraries import Library


class PyTorch(Library):
    name = "PyTorch"

    def __init__(self):
        import torch

        self.ns, self.version = torch, torch.__version__
        self.device = "cuda" if torch.cuda.is_available() else "mps" if torch.mps.is_available() else "cpu"
        self.backend = getattr(torch, self.device)

    def load(self, array):
        return self.ns.from_numpy(array).to(self.device, copy=True)

    def wait(self, results):
        self.backend.synchronize()

    def release(self):
        if self.device != "cpu":
            self.backend.empty_cache()

    def equal(self, result, expected):
        return self.ns.equal(result, expected)

    def take(self, x, i, axis=0):
        return x.index_select(axis, i)

    def take_along_axis(self, x, i, axis):
        return x.gather(axis, i)

    def take_backward(self, x, i, cotangent):
        return self.ns.zeros_like(x).index_add_(0, i, cotangent)

    def put(self, x, i, v):
        return x.index_put((i,), v)

    def add(self, x, i, v):
        return x.index_add(0, i, v)

    def max(self, x, i, v):
        return x.scatter_reduce(0, i, v, "amax")

    def nonzero(self, mask):
        return mask.nonzero(as_tuple=True)[0]

    def coordinates(self, mask):
        return mask.nonzero(as_tuple=True)

    def repeat(self, x, counts):
        return x.repeat_interleave(counts)

    def cumulative_sum(self, x):
        return x.cumsum(0, dtype=x.dtype)


class CuPy(Library):
    name, device = "CuPy", "cuda"

    def __init__(self):
        import cupy

        self.ns, self.version = cupy, cupy.__version__

    def wait(self, results):
        self.ns.cuda.runtime.deviceSynchronize()

    def release(self):
        self.ns.get_default_memory_pool().free_all_blocks()

    def load(self, array):
        return self.ns.asarray(array)

    def take_backward(self, x, i, cotangent):
        out = self.ns.zeros_like(x)
        self.ns.add.at(out, i, cotangent)
        return out

    def put(self, x, i, v):
        return self.assign(x.copy(), i, v)

    def add(self, x, i, v):
        if x.dtype == np.int64:
            # Every release of CuPy adds uint64 atomically, and the bits are the same.
            return super().add(x.view(np.uint64), i, v.view(np.uint64)).view(np.int64)
        return super().add(x, i, v)


class Jax(Library):
    name = "JAX"

    def __init__(self):
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
        import jax

        jax.config.update("jax_enable_x64", True)
        self.jax, self.ns, self.version, self.device = jax, jax.numpy, jax.__version__, jax.default_backend()

    def bind(self, recipe):
        call = super().bind(recipe)
        shape_depends_on_data = recipe.operation.startswith(("mask", "nonzero", "unique"))
        return call if shape_depends_on_data else self.jax.jit(call)

    def load(self, array):
        return self.jax.device_put(array).block_until_ready()

    def wait(self, results):
        self.jax.block_until_ready(results)

    def put(self, x, i, v):
        return x.at[i].set(v)

    def add(self, x, i, v):
        return x.at[i].add(v)

    def max(self, x, i, v):
        return x.at[i].max(v)


PEERS = {peer.name.lower(): peer for peer in (PyTorch, CuPy, Jax)}
