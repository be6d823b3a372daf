"""The sets of workloads, and the target of each row. Sizes in the names are decimal."""

from dataclasses import dataclass, field

import numpy as np

from benchmarks.indexing import inputs as make
from benchmarks.indexing import workloads
from benchmarks.indexing.inputs import Recipe

K, M = 10**3, 10**6
BEST_PEER, AS_INT64 = "best peer", "our int64"


@dataclass(frozen=True)
class Row(workloads.Row):
    # The most that our time may be, as a multiple of another's.
    targets: dict[str, float] = field(default_factory=dict)


def numbers(draw, shape, dtype, below=None, skewed=False):
    """Normal floats, or integers of any bits or below a limit. Skewed ones follow Zipf's law."""
    shape = (*shape[:-1], draw.size(shape[-1]))
    if below:
        return draw.indices(np.prod(shape), below, "skewed" if skewed else "random").astype(dtype).reshape(shape)
    return draw.rng.standard_normal(shape, dtype) if "float" in dtype else draw.values(shape, dtype)


def unary(operation, dtype, *shape, **kind) -> Recipe:
    return Recipe(operation, lambda draw: (numbers(draw, shape, dtype, **kind),))


def top_k(k, dtype, *shape, **kind) -> Recipe:
    def draw(d):
        x = numbers(d, shape, dtype, **kind)
        return (x if x.shape[-1] >= k else np.resize(x, (*shape[:-1], k)),)

    return Recipe("top_k", draw, {"k": k})


def messages(nodes, edges, columns, order="random", operation="sum_rows") -> Recipe:
    def draw(d):
        size, count = d.size(nodes), d.size(edges)
        return d.addends((size, columns), "float32"), d.indices(count, size, order), d.indices(count, size)

    return Recipe(operation, draw)


def rows(targets: dict[str, float], recipes: dict[str, Recipe]) -> list[Row]:
    return [Row(name, recipe, targets=targets) for name, recipe in recipes.items()]


def odd_sizes(seed: int):
    rng = np.random.default_rng(seed)
    return lambda low, high: int(rng.integers(low, high)) | 1


def sorts(seed: int) -> workloads.Set:
    odd = odd_sizes(seed)
    a, b, c, d, e, f, g = (odd(5 * M, 20 * M) for _ in range(7))
    long_sorts = {
        "sort f32 20M": unary("sort", "float32", 20 * M),
        "argsort i64 20M": unary("argsort", "int64", 20 * M),
        "argsort i32 20M below 64": unary("argsort", "int32", 20 * M, below=64),
        f"argsort f32 {a}": unary("argsort", "float32", a),
        f"sort i64 {b} skewed": unary("sort", "int64", b, below=M, skewed=True),
        f"sort f32 {c} skewed": unary("sort", "float32", c, below=M, skewed=True),
        f"argsort f32 rows 61x{d // 61}": unary("argsort", "float32", 61, d // 61),
    }
    others = {
        "unique_values f32 10M": unary("unique_values", "float32", 10 * M),
        "unique_inverse i64 10M": unary("unique_inverse", "int64", 10 * M),
        f"unique_counts i64 {e} skewed": unary("unique_counts", "int64", e, below=2**40, skewed=True),
        "argmax f32 20M": unary("argmax", "float32", 20 * M),
        f"argmax i64 {f} skewed": unary("argmax", "int64", f, below=M, skewed=True),
        f"argmax f32 rows 7x{g // 7}": unary("argmax", "float32", 7, g // 7),
    }
    short = {
        "argsort f32 rows 16Kx1K": unary("argsort", "float32", 16 * K, K),
        "argsort f32 100K": unary("argsort", "float32", 100 * K),
    }
    chosen = rows({"MLX": 1 / 2, BEST_PEER: 1.5}, long_sorts) + rows({BEST_PEER: 1.5}, others) + rows({}, short)
    return workloads.Set(chosen, "`argsort` is stable.", ("MLX", "PyTorch", "CuPy"))


def selections(seed: int) -> workloads.Set:
    odd = odd_sizes(seed)
    a, b, k = odd(100 * K, 300 * K), odd(5 * M, 20 * M), odd(2 * K, 100 * K)
    long_rows = {
        "top 50 of f32 64x152K": top_k(50, "float32", 64, 152 * K),
        "top 1000 of f32 20M": top_k(1000, "float32", 20 * M),
        f"top 77 of f32 37x{a} skewed": top_k(77, "float32", 37, a, below=K, skewed=True),
        f"top {k} of f32 {b}": top_k(k, "float32", b),
    }
    small = {
        "top 50 of f32 152K": top_k(50, "float32", 152 * K),
        "top 8 of f32 16Kx64": top_k(8, "float32", 16 * K, 64),
        "top 32 of f32 4Kx2K": top_k(32, "float32", 4 * K, 2 * K),
        "top 5 of f32 100": top_k(5, "float32", 100),
    }
    middle = {"partition f32 20M": unary("middle", "float32", 20 * M)}
    return workloads.Set(
        rows({"MLX": 1 / 4, "PyTorch": 1}, long_rows) + rows({"MLX": 1}, small) + rows({}, middle),
        "MLX takes the top by `argpartition`, and PyTorch partitions by `kthvalue`. CuPy has no top-k.",
        ("MLX", "PyTorch"),
    )


def segments(seed: int) -> workloads.Set:
    odd = odd_sizes(seed)
    nodes, edges, columns = odd(100 * K, 300 * K), odd(M, 2 * M), odd(50, 150)
    repeated = {
        "sum 1.2M rows of 170Kx128": messages(170 * K, 1200 * K, 128),
        "sum 1.2M rows of 170Kx128 skewed": messages(170 * K, 1200 * K, 128, "skewed"),
        f"sum {edges} rows of {nodes}x{columns} skewed": messages(nodes, edges, columns, "skewed"),
    }
    once = {"sum 1.2M rows of 170Kx128, new ids": messages(170 * K, 1200 * K, 128, operation="sum_rows_once")}
    return workloads.Set(
        rows({"PyTorch": 1 / 5}, repeated) + rows({}, once),
        "MLX and PyTorch gather and then add by index. The last two columns are PyTorch's on entries grouped "
        "beforehand. mlxidx keeps the grouping from call to call, except with new ids.",
        ("MLX", "PyTorch", "embedding_bag", "CSR product"),
    )


def _wide(dtype: str) -> dict[str, Recipe]:
    def search(d):
        return np.sort(numbers(d, (M,), dtype)), numbers(d, (10 * M,), dtype)

    def choice(d):
        x, y = numbers(d, (2, 10 * M), dtype)
        return x, y, d.mask(x.size, 0.5)

    return {
        "take 10M": make.take(dtype, 10 * M, 10 * M),
        "put 2M in 10M": make.put(dtype, 2 * M, 10 * M),
        "x[mask] 10M": make.mask(dtype, 10 * M, 0.5),
        "where 10M": Recipe("where", choice),
        "diag 6K": make.diag(dtype, 6 * K),
        "sort 10M": unary("sort", dtype, 10 * M),
        "top 100 of 10M": top_k(100, dtype, 10 * M),
        "argmax 10M": unary("argmax", dtype, 10 * M),
        "unique_values 10M": unary("unique_values", dtype, 10 * M),
        "searchsorted 10M in 1M": Recipe("searchsorted", search),
        "add 10M in 100K": make.update("add", dtype, 10 * M, 100 * K),
        "max 10M in 100K": make.update("max", dtype, 10 * M, 100 * K),
    }


def float64(seed: int) -> workloads.Set:
    chosen = []
    for (name, integers), floats in zip(_wide("int64").items(), _wide("float64").values(), strict=True):
        chosen += [Row(f"{name} i64", integers), Row(f"{name} f64", floats, targets={AS_INT64: 2.5})]
    return workloads.Set(chosen, "Each float64 row follows the same work on int64.", ("PyTorch",))


def cpu(seed: int) -> workloads.Set:
    recipes = {
        "sort f32 2M": unary("sort", "float32", 2 * M),
        "sort f64 rows 100x20K": unary("sort", "float64", 100, 20 * K),
        "argsort f32 1M": unary("argsort", "float32", M),
        "argsort i64 1M": unary("argsort", "int64", M),
        "argsort i32 1M below 64": unary("argsort", "int32", M, below=64),
        "unique_values f32 1M": unary("unique_values", "float32", M),
        "unique_inverse i64 1M": unary("unique_inverse", "int64", M),
        "argmax f32 4M": unary("argmax", "float32", 4 * M),
        "top 50 of f32 16x152K": top_k(50, "float32", 16, 152 * K),
        "top 8 of f32 16Kx64": top_k(8, "float32", 16 * K, 64),
        "partition f32 2M": unary("middle", "float32", 2 * M),
        "searchsorted f32 1M in 100K": Recipe(
            "searchsorted", lambda d: (np.sort(numbers(d, (100 * K,), "float32")), numbers(d, (M,), "float32"))
        ),
        "sum 100K rows of 15Kx64": messages(15 * K, 100 * K, 64),
    }
    return workloads.Set(rows({"NumPy": 1.5}, recipes), "On the CPU stream.", ("NumPy",), queue=1, on_cpu=True)


SETS = {function.__name__: function for function in (sorts, selections, segments, float64, cpu)}
