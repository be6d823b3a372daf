"""Updates by index arrays, with every operation of `.at`."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Final, Literal, TypeAlias

import mlx.core as mx

from mlxidx._autodiff.rules import Arrays, derivatives_of
from mlxidx._base.convert import cast, widened
from mlxidx._indexing import sort_keys
from mlxidx._indexing.backends import mlx_ops
from mlxidx._indexing.primitives import gather, run_update, scatter_add, scatter_set, update_rules
from mlxidx._indexing.rows import Rows, per_row
from mlxidx._indexing.spec import IndexSpec, fits_kernels, kernel_dims
from mlxidx._kernels import launch, scatter_reduce
from mlxidx._mlx.streams import backend
from mlxidx._mlx.tracing import may_be_traced

Operation: TypeAlias = Literal["set", "add", "subtract", "multiply", "divide", "min", "max"]
_Combine: TypeAlias = Callable[[mx.array, mx.array], mx.array]

# Each operation where no place is named twice.
COMBINE: Final[dict[Operation, _Combine]] = {
    "set": lambda _, values: values,
    "add": mx.add,
    "subtract": mx.subtract,
    "multiply": mx.multiply,
    "divide": mx.divide,
    "min": partial(sort_keys.min_or_max, largest=False),
    "max": partial(sort_keys.min_or_max, largest=True),
}


def combined_where(chosen: mx.array, combine: _Combine, x: mx.array, values: mx.array) -> mx.array:
    """`combine(x, values)` in the chosen places, and `x` in the others."""
    operands = [x, values]
    if combine in (mx.multiply, mx.divide) and may_be_traced(x, values):
        # A discarded result has a zero cotangent, which an infinite operand would turn into NaN.
        operands = [mx.where(chosen, operand, mx.ones((), x.dtype)) for operand in operands]
    return mx.where(chosen, cast(combine(*operands), x.dtype), x)


def _fold(x: mx.array, indices: Arrays, values: mx.array, spec: IndexSpec, combine: _Combine) -> mx.array:
    """Reduce by an associative, commutative `combine`, for any dtype, without atomics, and with all derivatives.

    The entries are sorted by destination, and each run is combined in steps that double.
    """
    rows = Rows.of(x, indices, spec)
    order, known = mx.argsort(rows.positions), IndexSpec(0, "trusted")
    positions, totals = (gather(a, [order], known) for a in (rows.positions, rows.arranged(values, indices[0])))
    step = 1
    while step < positions.size:
        same = per_row(positions[step:] == positions[:-step], totals.ndim)
        totals = mx.concatenate([totals[:step], combined_where(same, combine, totals[step:], totals[:-step])])
        step *= 2
    kept = mx.where(positions < 0, rows.places, positions)
    last = scatter_set(mx.full((rows.places,), -1), [kept], mx.arange(positions.size), IndexSpec(0, "fill"))
    result = combined_where(
        per_row(last >= 0, rows.x.ndim), combine, rows.x, gather(totals, [last], IndexSpec(0, "clip"))
    )
    return rows.restored(result, len(indices))


@lru_cache(maxsize=256)
def _multiply_function(spec: IndexSpec, _: bool) -> Callable[..., Arrays]:
    def reference(x: mx.array, values: mx.array, *indices: mx.array) -> mx.array:
        return _fold(x, indices, values, spec, mx.multiply)

    def forward(x: mx.array, values: mx.array, *indices: mx.array) -> Arrays:
        # Metal cannot swap 64 bits atomically, and a dropped complex factor has no neutral stand-in.
        if x.dtype == mx.complex64 or (x.itemsize == 8 and backend() != "cpu"):
            return [reference(x, values, *indices)]
        return [mlx_ops.scatter_reduce(x, indices, values, spec, "multiply")]

    return update_rules(_multiply, forward, spec, *derivatives_of(reference, 2))


def _multiply(x: mx.array, indices: Arrays, values: mx.array, spec: IndexSpec) -> mx.array:
    return cast(run_update(_multiply_function, False, widened(x), indices, widened(values), spec), x.dtype)


def _divide(x: mx.array, indices: Arrays, values: mx.array, spec: IndexSpec) -> mx.array:
    divisors = _multiply(mx.ones_like(widened(x)), indices, widened(values), spec)
    named = scatter_set(mx.zeros(x.shape, mx.bool_), indices, mx.array(True), spec.unchecked)
    return combined_where(named, mx.divide, x, divisors)


def _greatest_keys(x: mx.array, indices: Arrays, keys: mx.array, spec: IndexSpec) -> mx.array:
    """The greatest of the uint32 or uint64 `keys` aimed at each place of `x`, or 0."""
    if keys.itemsize == 8 and backend() != "cpu":
        # Metal has no usable 64-bit maximum: settle the high halves, then the low halves of the winners.
        high_keys = cast(keys >> 32, mx.uint32)
        high = _greatest_keys(x, indices, high_keys, spec)
        low = _greatest_keys(
            x, indices, mx.where(high_keys == gather(high, indices, spec), cast(keys, mx.uint32), 0), spec
        )
        return cast(high, mx.uint64) << 32 | cast(low, mx.uint64)
    if launch.enabled() and fits_kernels(x, indices, spec):
        return scatter_reduce.accumulate(
            kernel_dims(x, indices, spec), keys, x.shape, sort_keys.key_rule(mx.uint32, True)
        )[0]
    return mlx_ops.scatter_reduce(mx.zeros(x.shape, keys.dtype), indices, keys, spec, "maximum")


@lru_cache(maxsize=256)
def _min_max_function(largest: bool, spec: IndexSpec, by_kernel: bool) -> Callable[..., Arrays]:
    update, again = partial(_scatter_min_max, largest), spec.unchecked

    def forward(x: mx.array, values: mx.array, *indices: mx.array) -> Arrays:
        if by_kernel:
            wide = sort_keys.keyable(values)
            rule = sort_keys.key_rule(wide.dtype, largest)
            keys, out_of_bounds = scatter_reduce.accumulate(
                kernel_dims(x, indices, spec), launch.words(wide), x.shape, rule
            )
            return [sort_keys.with_winners(x, keys, largest), out_of_bounds]
        if x.dtype == mx.complex64:
            return [_fold(x, indices, values, spec, partial(sort_keys.min_or_max, largest=largest))]
        return [sort_keys.with_winners(x, _greatest_keys(x, indices, sort_keys.to_key(values, largest), spec), largest)]

    def mean_of_winners(x: mx.array, values: mx.array, *indices: mx.array) -> mx.array:
        """A linear function with the same derivative: ties share it equally, as in PyTorch."""
        result = update(mx.stop_gradient(x), indices, mx.stop_gradient(values), again)
        x_wins = (x == result) | (x != x)
        value_wins = (values == gather(result, indices, again)) | (values != values)
        winners = scatter_add(cast(x_wins, x.dtype), indices, cast(value_wins, x.dtype), again)
        total = scatter_add(mx.where(x_wins, x, 0), indices, mx.where(value_wins, values, 0), again)
        return total / mx.stop_gradient(mx.where(winners == 0, 1, winners))

    return update_rules(update, forward, spec, *derivatives_of(mean_of_winners, 2))


def _scatter_min_max(largest: bool, x: mx.array, indices: Arrays, values: mx.array, spec: IndexSpec) -> mx.array:
    return run_update(
        partial(_min_max_function, largest), launch.enabled() and x.itemsize <= 4, x, indices, values, spec
    )


def scatter(x: mx.array, indices: Arrays, values: mx.array, spec: IndexSpec, operation: Operation = "set") -> mx.array:
    """`x` after the update. `values` have its dtype, and are 0-d or of the selection's shape."""
    if operation == "set":
        return scatter_set(x, indices, values, spec)
    if x.dtype == mx.bool_ and operation in ("add", "multiply"):
        operation = "max" if operation == "add" else "min"
    if operation in ("add", "subtract"):
        return scatter_add(x, indices, values if operation == "add" else -values, spec)
    if operation in ("min", "max"):
        return _scatter_min_max(operation == "max", x, indices, values, spec)
    return (_multiply if operation == "multiply" else _divide)(x, indices, values, spec)
