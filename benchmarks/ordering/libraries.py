"""Each library's best call for the operations that the indexing benchmark lacks."""

import mlx.core as mx
import numpy as np

import mlxidx as xp
from benchmarks.indexing import libraries, peers


class Ordering(libraries.Library):
    """The operations as NumPy spells them. Selections return only what ties cannot change."""

    def sort(self, x):
        return self.ns.sort(x)

    def argsort(self, x):
        return self.ns.argsort(x, kind="stable")

    def argmax(self, x):
        return self.ns.argmax(x, axis=None if x.ndim == 1 else -1)

    def top_k(self, x, k):
        indices = self.ns.argpartition(x, x.shape[-1] - k, axis=-1)[..., -k:]
        return self.ns.sort(self.ns.take_along_axis(x, indices, axis=-1), axis=-1)[..., ::-1]

    def middle(self, x):
        return self.ns.partition(x, x.shape[-1] // 2, axis=-1)[..., x.shape[-1] // 2]

    def searchsorted(self, x, values):
        return self.ns.searchsorted(x, values)

    def where(self, x, y, mask):
        return self.ns.where(mask, x, y)

    def sum_rows(self, x, ids, rows):
        return self.add(self.ns.zeros_like(x), ids, x[rows])

    sum_rows_once = sum_rows


class NumPy(Ordering, libraries.Reference):
    """Results as the others can load them: arrays, with no negative stride."""

    def argmax(self, x):
        return np.asarray(super().argmax(x))

    def top_k(self, x, k):
        return super().top_k(x, k).copy()


class Mlx(Ordering, libraries.Mlx):
    def load(self, array):
        if array.dtype != np.float64:
            return super().load(array)
        return mx.view(super().load(array.view(np.uint64)), mx.float64, stream=mx.cpu)

    def equal(self, result, expected):
        if result.dtype == mx.float64:
            result, expected = (mx.view(x, mx.uint64, stream=mx.cpu) for x in (result, expected))
            mx.eval(result, expected)  # On CUDA, MLX 0.32.5 cannot pass such a view to the GPU in one evaluation.
        return super().equal(result, expected)

    def argsort(self, x):
        return mx.argsort(x).astype(mx.int64)

    def argmax(self, x):
        return super().argmax(x).astype(mx.int64)

    def searchsorted(self, x, values):
        return super().searchsorted(x, values).astype(mx.int64)

    def mask(self, x, mask):
        # A GPU cannot scatter 8-byte items, so their positions are.
        return x[self.nonzero(mask)] if x.itemsize == 8 else super().mask(x, mask)


class Mlxidx(Mlx, libraries.Checked):
    """mlxidx with its default checks."""

    name, MODELESS = "mlxidx", ()
    argsort, argmax, searchsorted = Ordering.argsort, Ordering.argmax, Ordering.searchsorted
    mask = Ordering.mask

    def top_k(self, x, k):
        return xp.top_k(x, k)[0]

    def sum_rows(self, x, ids, rows):
        return xp.segment_reduce(x, ids, len(x), rows=rows)

    def sum_rows_once(self, x, ids, rows):
        return self.sum_rows(x, ids + 0, rows + 0)  # New arrays, of which nothing is known.


class CuPy(Ordering, peers.CuPy):
    pass


class PyTorch(Ordering, peers.PyTorch):
    def sort(self, x):
        return x.sort().values

    def argsort(self, x):
        return x.argsort(stable=True)

    def top_k(self, x, k):
        return x.topk(k).values

    def middle(self, x):
        return x.kthvalue(x.shape[-1] // 2 + 1).values

    def sum_rows(self, x, ids, rows):
        return self.ns.zeros_like(x).index_add_(0, ids, x.index_select(0, rows))

    sum_rows_once = sum_rows


class EmbeddingBag(PyTorch):
    """PyTorch on entries that were grouped beforehand, which is not timed."""

    name = "embedding_bag"

    def bind(self, recipe):
        products = []

        def call(x, ids, rows):
            if not products:
                ordered, order = ids.sort(stable=True)
                starts = self.ns.searchsorted(ordered, self.ns.arange(len(x) + 1, device=self.device))
                products.append(self.product(rows[order], starts))
            return products[0](x)

        return call

    def product(self, rows, starts):
        return lambda x: self.ns.nn.functional.embedding_bag(rows, x, starts, mode="sum", include_last_offset=True)


class Csr(EmbeddingBag):
    name = "CSR product"

    def product(self, rows, starts):
        ones, size = self.ns.ones(len(rows), device=self.device), len(starts) - 1
        matrix = self.ns.sparse_csr_tensor(starts, rows, ones, (size, size))
        return lambda x: matrix @ x


PEERS = {peer.name: peer for peer in (PyTorch, CuPy, EmbeddingBag, Csr)}
