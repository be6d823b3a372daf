"""The sets of workloads. "A of B" reads A entries from B; "A in B" writes or adds A entries into B."""

from dataclasses import dataclass, replace

import numpy as np

from benchmarks.indexing import inputs as make
from benchmarks.indexing.inputs import Draw, Recipe

K, M = 2**10, 2**20


@dataclass(frozen=True)
class Row:
    name: str
    recipe: Recipe
    summarised: bool = True
    growth: int = 1


@dataclass(frozen=True)
class Set:
    rows: list[Row]
    note: str
    rivals: tuple[str, ...] = ("MLX", "PyTorch", "CuPy", "JAX")
    queue: int = 8
    on_cpu: bool = False


def rows(recipes: dict[str, Recipe]) -> list[Row]:
    return [Row(name, recipe) for name, recipe in recipes.items()]


TINY_TAKE = {"take 1-D f32 100 of 1K": make.take("float32", 100, K)}


def standard(seed: int) -> Set:
    large = {
        "take 1-D i64 32M of 32M": make.take("int64", 32 * M, 32 * M),
        "take 1-D f32 64M of 64K": make.take("float32", 64 * M, 64 * K),
        "take rows f16 64K of 50Kx4096": make.take("float16", 64 * K, 50_000, 4096),
        "take rows f32 4M of 1Mx32": make.take("float32", 4 * M, M, 32),
        "take rows int8 2M of 1Mx128": make.take("int8", 2 * M, M, 128),
        "take cols f32 8Kx8K": make.take_columns("float32", 8 * K, 8 * K),
        "take_along_axis f32 8Kx8K": make.take_along_axis("float32", 8 * K, 8 * K, axis=1),
        "x[i, j] f32 16M of 2Kx2K": make.pairs("float32", 16 * M, 2 * K, 2 * K),
        "put 1-D i64 8M in 32M": make.put("int64", 8 * M, 32 * M),
        "put rows f16 16K in 50Kx4096": make.put("float16", 16 * K, 50_000, 4096),
        "add i64 32M in 1M": make.update("add", "int64", 32 * M, M, values=Draw.small),
        "add f32 32M in 256": make.update("add", "float32", 32 * M, 256),
        "add rows f32 1M in 100Kx128": make.update("add", "float32", M, 100_000, 128),
        "diag i64 16K": make.diag("int64", 16 * K),
        "x[mask] f32 128M half": make.mask("float32", 128 * M, 0.5),
        "nonzero 128M 1%": make.nonzero(128 * M, 0.01),
        "unique_counts i32 32M of 100K": make.unique("unique_counts", "int32", 32 * M, 100_000),
        "cumulative_sum i32 32M": make.cumulative_sum("int32", 32 * M),
    }
    return Set(
        rows(large) + [replace(row, summarised=False) for row in rows(TINY_TAKE)],
        "Indices are int64, updates are out of place and `put` repeats no index. The int64 `add` has values in "
        "[-1000, 1000); the seeded set has the full range. K and M are 2^10 and 2^20, except in 50K and 100K. "
        "The summary leaves out the `take` of 100.",
    )


def seeded(seed: int) -> Set:
    rng = np.random.default_rng(seed)
    recipes = {}

    def odd(low: float, high: float) -> int:
        return int(low * (high / low) ** rng.random()) | 1

    def add(name, build, *arguments, **options):
        """`name` has a field for each of the arguments that it shows."""
        recipes[name.format(*arguments)] = build(*arguments, **options)

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    def dtype():
        return pick("int8", "float16", "float32", "int64")

    take, update = "take {} {:,} of {:,}", "{} {} {:,} in {:,}"
    add(take, make.take, dtype(), odd(1e3, 1e4), odd(1e3, 1e5))
    add(take, make.take, "int8", odd(7e7, 1e8), odd(1e5, 1e7))
    add(take + ", int32 indices", make.take, dtype(), odd(1e6, 3e7), odd(1e4, 1e7), index="int32")
    add(take + ", sorted", make.take, dtype(), odd(1e6, 3e7), odd(1e6, 3e7), order="sorted")
    add(take + ", skewed", make.take, dtype(), odd(1e6, 3e7), odd(1e6, 3e7), order="skewed")
    add(take + ", strided", make.take, dtype(), odd(1e5, 1e6), odd(3e6, 1e7), step=3)
    add(take + "x{}", make.take, "int8", odd(1e6, 6e6), odd(1e4, 1e6), odd(2, 16))
    add(take + "x{}", make.take, "float16", odd(1e6, 1e7), odd(1e4, 1e6), pick(2, 3, 4, 6, 8))
    add(take + "x{}", make.take, "float32", odd(1e4, 1e5), odd(1e3, 5e4), odd(100, 1000))
    add("take cols {} {:,}x{:,}", make.take_columns, dtype(), odd(300, 3e3), odd(1e3, 3e4))
    add("take cols {} {:,}x{:,}, transposed", make.take_columns, dtype(), odd(1e3, 5e3), odd(1e3, 5e3), transposed=True)
    add("take_along_axis {} {:,}x{:,}, axis 0", make.take_along_axis, dtype(), odd(1e3, 5e3), odd(1e3, 5e3), axis=0)
    add("take_along_axis {} {:,}x{:,}, axis 1", make.take_along_axis, dtype(), odd(1e5, 5e5), odd(5, 60), axis=1)
    add("x[i, j] {} {:,} of {:,}x{:,}", make.pairs, dtype(), odd(1e5, 1e7), odd(100, 5e3), odd(100, 5e3))
    add("put {} {:,} in {:,}", make.put, "float32", odd(1e3, 1e5), odd(1e6, 3e7))
    add("put {} {:,} in {:,}x{}", make.put, "int8", odd(3e5, 1e6), odd(1e6, 6e6), odd(2, 16))
    add(update + ", full range", make.update, "add", "int64", odd(3e6, 3e7), odd(1e5, 3e6))
    add(update + ", skewed", make.update, "add", "float32", odd(1e6, 3e7), odd(1e4, 1e6), order="skewed")
    add(update + ", sorted", make.update, "add", "int32", odd(1e6, 3e7), odd(1e3, 1e6), order="sorted")
    add(update, make.update, "max", "float32", odd(1e5, 1e7), odd(1e3, 1e6), values=Draw.values)
    add(update + "x{}", make.update, "take_backward", "float32", odd(2e4, 1e5), odd(1e4, 5e4), odd(60, 800))
    add("x[mask] {} {:,}, density {}", make.mask, dtype(), odd(1e6, 5e7), pick(0.001, 0.1, 0.9))
    add("nonzero {:,}, density {}", make.nonzero, odd(1e4, 1e7), pick(0.05, 0.5, 0.95))
    add("{} {} {:,}, full range", make.unique, "unique_counts", "int32", odd(1e5, 1e7))
    add("cumulative_sum {} {:,}", make.cumulative_sum, pick("int32", "int64"), odd(1e5, 3e7))
    add("diag {} {:,}", make.diag, dtype(), odd(1e3, 7e3))
    return Set(rows(recipes), f"Sizes and dtypes are drawn from seed {seed}. Skewed indices follow Zipf's law.")


def layouts(seed: int) -> Set:
    recipes = {
        "x[:, :64][i] f32 50K of 2Mx128": make.sliced_rows("float32", 50_000, 2 * M, 128, 64),
        "x.T[i] f32 300 of 9Kx9K": make.transposed_rows("float32", 300, 9 * K),
        "x[i] f16 8K of 128Kx2048": make.take("float16", 8 * K, 128 * K, 2048, operation="take_by_key"),
        "x[i, j] f32 8K of 8Kx32K": make.items("float32", 8 * K, 8 * K, 32 * K),
        "x[i, j, k] f32 10M of 256x256x256": make.items("float32", 10 * M, 256, 256, 256),
        "x[i[:, None], j] f32 4Kx5K of 8Kx8K": make.block("float32", 4 * K, 5 * K, 8 * K),
        "x[mask] = v f32 20M half": make.write_mask("float32", 20 * M, 0.5),
        "nonzero 300x300x300 10%": make.coordinates(300, 0.1),
        "repeat f32 2M by 0 to 9": make.repeat("float32", 2 * M, 9),
        "x[i, 3] = v f32 4 in 512x16x8x128": make.cache_write("write_beside", "float32", 4, 512, 16, 8, 128),
        "x[i, :, j] = v f32 4 in 512x8x16x128": make.cache_write("write_apart", "float32", 4, 512, 16, 8, 128),
    }
    return Set(
        rows(recipes), "Keys and layouts as programs have them. Assignments are in place.", ("MLX", "PyTorch", "CuPy")
    )


def cpu(seed: int) -> Set:
    n, side = 3_000_000, 1732
    recipes = {
        "take 1-D f32": make.take("float32", n, n),
        "take 1-D i64": make.take("int64", n, n),
        "take rows f32 x64": make.take("float32", n // 64, n // 64, 64),
        "take cols f32": make.take_columns("float32", side, side),
        "take_along_axis f32, axis 0": make.take_along_axis("float32", side, side, axis=0),
        "take_along_axis f32, axis 1": make.take_along_axis("float32", side, side, axis=1),
        "x[i, j] f32": make.pairs("float32", n, side, side),
        "x[i] = v 1-D f32": make.put("float32", n, n, operation="assign"),
        "x[i] = v rows f32 x64": make.put("float32", n // 64, n // 64, 64, operation="assign"),
        "x[:, i] = v f32": make.assign_columns("float32", side),
        "add 1-D f32 in 100K": make.update("add", "float32", n, 100_000),
        "add 1-D i64 in 100K": make.update("add", "int64", n, 100_000),
        "add rows f32 in 5Kx64": make.update("add", "float32", n // 64, 5000, 64),
        "x[mask] f32 half": make.mask("float32", n, 0.5),
        "x[mask] rows f32 x64 half": make.mask("float32", n // 64, 0.5, 64),
        "nonzero 1%": make.nonzero(n, 0.01),
        "nonzero half": make.nonzero(n, 0.5),
        **{
            f"{name} i32 of 100K": make.unique(name, "int32", n, 100_000)
            for name in ("unique_values", "unique_counts", "unique_inverse")
        },
        "diag i64": make.diag("int64", side),
    }
    note = "About 3 million elements, on MLX's CPU stream. Assignments are in place."
    return Set(rows(recipes), note, ("MLX", "NumPy"), queue=1, on_cpu=True)


def small(seed: int) -> Set:
    recipes = {
        "take 1-D f32 100 of 1,000": make.take("float32", 100, 1000),
        "1,000 x (x[i] = 1.0) in 4M": make.writes("write_items", 1000, 4 * M),
        "1,000 x (x[i, j] = v) in 2Kx2K": make.writes("write_pairs", 1000, 2 * K, 2 * K),
        "1,000 x (x[idx] = v), 16 in 4M": make.writes("write_indexed", 1000, 4 * M, each=16),
    }
    return Set(rows(recipes), "A loop of writes counts as one call.", ("MLX",), queue=1)


def interfaces(seed: int) -> Set:
    recipes = {}
    for label, count, length in (("100 / 1K", 100, K), ("16M / 4M", 16 * M, 4 * M)):
        take, add = make.take("float32", count, length), make.update("add", "float32", count, length)
        ways = {
            "take": take,
            "x[i]": replace(take, operation="take_by_key"),
            "at[i].get": replace(take, operation="take_by_at"),
            "grad of take": replace(add, operation="take_gradient"),
            "compiled take": replace(take, compiled=True),
            "at[i].add": add,
            "grad of at[i].add": replace(add, operation="add_gradient"),
            "compiled at[i].add": replace(add, compiled=True),
            "at[i].min": make.update("min", "float32", count, length, values=Draw.values),
            "at[i].max": make.update("max", "float32", count, length, values=Draw.values),
            "at[i].multiply": make.update("multiply", "float32", count, length, values=Draw.factors),
        }
        recipes |= {f"{way} {label}": recipe for way, recipe in ways.items()}
    return Set(rows(recipes), "Sizes are indices / entries of float32. `x[i]` has no mode and always checks.", ("MLX",))


def scaling(seed: int) -> Set:
    recipes = {
        "take 1-D f32 8M of 8M": make.take("float32", 8 * M, 8 * M),
        "take rows f32 256K of 64Kx64": make.take("float32", 256 * K, 64 * K, 64),
        "put 1-D i64 2M in 8M": make.put("int64", 2 * M, 8 * M),
        "add f32 8M in 1M": make.update("add", "float32", 8 * M, M),
        "x[mask] f32 16M half": make.mask("float32", 16 * M, 0.5),
        "unique_counts i32 4M of 100K": make.unique("unique_counts", "int32", 4 * M, 100_000),
        "cumulative_sum i32 8M": make.cumulative_sum("int32", 8 * M),
    }
    both = [sized for row in rows(recipes) for sized in (row, Row(f"{row.name}, x10", row.recipe, growth=10))]
    return Set(both, "Each workload at a usual size, then with ten times the entries and the indices.", ())


SETS = {build.__name__: build for build in (standard, seeded, layouts, cpu, small, interfaces, scaling)}
