"""Every kernel and variant against NumPy, at its edges. On the CPU the same calls test the portable twins.

test_metal.py runs this file on the Metal source, under the sanitizers.
"""

import mlx.core as mx
import numpy as np
import pytest
from support.helpers import assert_equal, assert_same_bits, host, random_bits, small_numbers
from support.routes import IN_PLACE, forced

import mlxidx as xp
from mlxidx._diagnostics import checks
from mlxidx._indexing import facts, primitives
from mlxidx._indexing.spec import IndexSpec
from mlxidx._kernels import dims, gather_scatter, launch, scatter_reduce, span

WORDS = ["uint8", "float16", "float32", "int64"]
# Metal binds inputs of fewer than 8 elements differently; the others straddle a group and a tile.
SIZES = [1, 7, 8, 255, 1025]
UFUNCS = {"add": np.add, "min": np.minimum, "max": np.maximum}


@pytest.fixture
def always_kernels(monkeypatch):
    """Send even the smallest call to the kernels."""
    monkeypatch.setattr(scatter_reduce, "LONG_VECTOR", 0)
    with forced("kernel"):
        yield


@pytest.fixture(params=["32-bit", "64-bit"])
def offsets(request, monkeypatch, always_kernels):
    """Arrays of 2 GB and more use 64-bit offsets, and can need more groups than a grid holds."""
    if request.param == "64-bit":
        monkeypatch.setattr(dims, "_NARROW_BYTES", 0)
        for module in launch, gather_scatter, scatter_reduce:
            monkeypatch.setattr(module, "MAX_GROUPS", 2)


def shifted(values, by=1):
    """`values` as a contiguous slice that starts `by` items into its buffer."""
    padded = xp.asarray(np.concatenate([np.zeros(by, values.dtype), values.ravel()]))
    return xp.asarray(mx.reshape(mx.array.__getitem__(padded, slice(by, None)), values.shape))


def updated(operation, x, key, values):
    result = x.copy()
    if operation == "set":
        result[key] = values
    else:
        with np.errstate(all="ignore"):
            UFUNCS[operation].at(result, key, values)
    return result


@pytest.mark.parametrize("dtype", WORDS)
@pytest.mark.parametrize("shift", [0, 1, 2])
def test_take_and_put_move_rows_of_any_width_and_alignment(rng, always_kernels, dtype, shift):
    for size, inner in [*((size, 1) for size in SIZES), (9, 2), (7, 3), (8, 4), (33, 8), (300, 16), (5, 1030)]:
        x, index = random_bits(rng, (2, size, inner), dtype), rng.integers(-size, size, size)
        values = random_bits(rng, x.shape, dtype)
        array, key = shifted(x, shift), (slice(None), shifted(index, shift))
        assert_same_bits(array[key], x[:, index])
        assert_same_bits(array.at[key].set(shifted(values, shift)), updated("set", x, np.s_[:, index], values))
        assert_same_bits(array.at[key].set(values[0, 0, 0, ...]), updated("set", x, np.s_[:, index], values[0, 0, 0]))


@pytest.mark.parametrize("dtype", ["uint8", "float32", "int64"])
@pytest.mark.parametrize(
    "layout",
    [
        lambda a: a[:, :, :, :16],
        lambda a: a[1:, 1::2, :, 4:],
        lambda a: a[::-1, ::-1, ::-1, ::-1],
        lambda a: a.transpose(3, 1, 0, 2),
        lambda a: a[:, :, :1, ::3],
    ],
)
def test_a_source_is_read_as_it_lies(rng, offsets, dtype, layout):
    base = random_bits(rng, (3, 5, 4, 32), dtype)
    x, array = layout(base), layout(xp.asarray(base))
    for axis in range(4):
        first, second = (rng.integers(-n, n, 9) for n in (x.shape[axis], x.shape[axis - 1]))
        front, along = (slice(None),) * axis, rng.integers(x.shape[axis], size=x.shape)
        assert_same_bits(array[(*front, first)], x[(*front, first)])
        assert_same_bits(xp.take_along_axis(array, along, axis=axis), np.take_along_axis(x, along, axis))
        if axis:
            assert_same_bits(array[(*front[1:], second, first)], x[(*front[1:], second, first)])


@pytest.mark.parametrize("index_dtype", ["int32", "uint32", "int64", "uint64"])
def test_modes_treat_every_index_value_as_python_does(always_kernels, index_dtype):
    info, x = np.iinfo(index_dtype), np.arange(10, 17)
    values = [
        v
        for v in (info.min, -(2**31), -15, -8, -7, -1, 0, 6, 7, 14, 2**31, 2**32, 2**63, info.max)
        if info.min <= v <= info.max
    ]
    array, index = xp.asarray(x), np.array(values, index_dtype)
    assert_equal(xp.take(array, index, mode="wrap"), [x[v % 7] for v in values])
    assert_equal(xp.take(array, index, mode="clip"), [x[min(max(v, 0), 6)] for v in values])
    assert_equal(array.at[index].get(mode="clip"), [x[min(max(v, -7), 6)] for v in values])
    assert_equal(xp.take(array, index, mode="fill", fill_value=-5), [x[v] if -7 <= v < 7 else -5 for v in values])


@pytest.mark.parametrize("operation", ["set", "add", "max"])
@pytest.mark.parametrize("arrays", [1, 2, 3])
def test_any_number_of_index_arrays_with_bad_entries(rng, offsets, operation, arrays):
    x = small_numbers(rng, (2, *[5, 6, 4][:arrays], 3), "int32")
    indices = [rng.integers(-length - 1, length + 1, 1100) for length in x.shape[1:-1]]
    good = np.all([(-n <= i) & (i < n) for i, n in zip(indices, x.shape[1:-1], strict=True)], axis=0)
    values, array = small_numbers(rng, (2, 1100, 3), "int32"), xp.asarray(x)
    key, kept = (slice(None), *indices), (slice(None), *(index[good] for index in indices))
    read = np.full(values.shape, 9, "int32")
    read[:, good] = x[kept]
    assert_equal(array.at[key].get(mode="fill", fill_value=9), read)
    assert_equal(getattr(array.at[key], operation)(values, mode="drop"), updated(operation, x, kept, values[:, good]))
    for call in array.at[key].get, lambda: getattr(array.at[key], operation)(values):
        with pytest.raises(IndexError, match="out of bounds for axis 1 with size 5"):
            call()


@pytest.mark.parametrize("place", [0, 1023, 1024, 2999])
def test_a_single_bad_index_is_found_wherever_it_stands(always_kernels, place):
    x, index = xp.asarray(np.arange(6, dtype="int32")), np.zeros(3000, "int64")
    index[place] = 6
    for call in x.at[index].get, lambda: x.at[index].set(1), lambda: x.at[index].add(1):
        with pytest.raises(IndexError, match="index 6 is out of bounds for axis 0 with size 6"):
            call()


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_along_axis(rng, offsets, axis):
    x = random_bits(rng, (5, 7, 33), "float32")
    shape = tuple(40 if other == axis else n for other, n in enumerate(x.shape))
    index, values = rng.integers(-x.shape[axis], x.shape[axis], shape), random_bits(rng, shape, "float32")
    array = xp.asarray(x)
    assert_same_bits(xp.take_along_axis(array, index, axis=axis), np.take_along_axis(x, index, axis))
    gradient = xp.vjp(lambda a: xp.take_along_axis(a, index, axis=axis), [array], [np.ones(shape, "float32")])[1][0]
    key = tuple(index if other == axis else grid for other, grid in enumerate(np.indices(shape)))
    assert_equal(gradient, updated("add", np.zeros_like(x), key, 1))
    xp.put_along_axis(array, index, values, axis)
    np.put_along_axis(x, index, values, axis)
    assert_same_bits(array, x)


@pytest.mark.parametrize(("dtype", "length", "shift"), [("uint8", 4099, 1), ("float32", 8192, 0), ("int64", 513, 1)])
@forced("staged")
def test_rows_staged_in_threadgroup_memory(rng, offsets, dtype, length, shift):
    x, index = random_bits(rng, (3, length), dtype), rng.integers(-length, length, (3, 2100))
    array = shifted(x, shift)
    assert_same_bits(xp.take(array, index[0], axis=1), x[:, index[0]])
    assert_same_bits(xp.take_along_axis(array, index, axis=1), np.take_along_axis(x, index, 1))
    index[2, -1] = length
    assert host(xp.take_along_axis(array, index, axis=1, mode="fill", fill_value=3))[2, -1] == 3
    with pytest.raises(IndexError, match=f"index {length} "):
        xp.take_along_axis(array, index, axis=1)


@pytest.mark.parametrize("dtype", ["int8", "float16", "float32", "int64", "complex64"])
@forced(**IN_PLACE)
def test_a_few_entries_of_a_large_array_go_to_mlx(rng, dtype):
    x, index = small_numbers(rng, 300, dtype), np.array([299, 7, 300, -1, 7, -301, 0])
    values, good = small_numbers(rng, index.size, dtype), [0, 1, 3, 4, 6]
    assert_equal(xp.asarray(x)[::-1][index[good]], x[::-1][index[good]])
    for operation in "set", "add":
        result = getattr(xp.asarray(x).at[index], operation)(values, mode="drop")
        assert_equal(result, updated(operation, x, index[good], values[good]))


def test_a_long_destination_is_claimed_in_sections(rng, always_kernels, monkeypatch):
    monkeypatch.setattr(gather_scatter, "_CLAIM_SPAN", 100)
    for length in 101, 777, 5000:
        x, index, values = rng.integers(99, size=length), rng.integers(length, size=3000), np.arange(3000)
        assert_equal(xp.asarray(x).at[index].set(values), updated("set", x, index, values))


@pytest.mark.parametrize("dtype", ["int8", "int32", "int64", "uint64"])
@pytest.mark.parametrize("operation", list(UFUNCS))
def test_integer_reductions_are_exact_with_every_carry(rng, always_kernels, dtype, operation):
    # The tables fit the cache many times, once, and not at all.
    for length, count in [*((size, size) for size in SIZES), (3, 5000), (2000, 5000), (9000, 9000)]:
        x, index, values = (
            random_bits(rng, length, dtype),
            rng.integers(length, size=count),
            random_bits(rng, count, dtype),
        )
        result = getattr(xp.asarray(x).at[shifted(index)], operation)(shifted(values))
        assert_equal(result, updated(operation, x, index, values))


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32"])
@pytest.mark.parametrize("operation", list(UFUNCS))
def test_float_reductions_keep_nan_and_infinity(rng, always_kernels, dtype, operation):
    x, index, values = small_numbers(rng, 90, "float32"), rng.integers(80, size=900), small_numbers(rng, 900, "float32")
    x[:2], values[:4] = [np.nan, np.inf], [np.nan, np.inf, -np.inf, -np.nan]
    result = getattr(xp.asarray(x, dtype=dtype).at[index], operation)(xp.asarray(values, dtype=dtype))
    assert result.dtype == getattr(xp, dtype)
    assert_equal(xp.asarray(result, dtype=xp.float32), updated(operation, x, index, values))


@pytest.mark.parametrize(("dtype", "operation"), [("float32", "add"), ("int64", "add")])
@forced("ordered")
def test_rows_ordered_by_destination(rng, offsets, dtype, operation):
    for count in 1, 17, 500:
        x, index = small_numbers(rng, (2, 40, 19), dtype), np.minimum(rng.zipf(1.3, count) - 1, 40)
        values, good = small_numbers(rng, (2, count, 19), dtype), index < 40
        result = getattr(xp.asarray(x).at[:, index], operation)(values, mode="drop")
        assert_equal(result, updated(operation, x, np.s_[:, index[good]], values[:, good]))
    with pytest.raises(IndexError, match="index 40 "):
        xp.asarray(x).at[:, index].add(values)
    resident = xp.asarray(index % 40)
    for _ in range(2):  # The second time, from the order that the index has kept.
        assert_equal(xp.asarray(x).at[:, resident].add(values), updated("add", x, np.s_[:, index % 40], values))


@pytest.mark.parametrize("dtype", ["int32", "uint64"])
def test_counting_in_sections(rng, monkeypatch, dtype):
    monkeypatch.setattr(scatter_reduce, "_ENOUGH_GROUPS", 0)
    for size, bins, shift in [
        *((size, 5, 1) for size in SIZES),
        (130_000, 1, 0),
        (70_001, 16385, 0),
        (9000, 40_000, 1),
    ]:
        x = rng.integers(bins, size=size)
        assert_equal(xp.bincount(shifted(x.astype(dtype), shift), minlength=bins), np.bincount(x, minlength=bins))


@pytest.mark.parametrize("dtype", WORDS)
def test_diag(rng, dtype):
    for size, k in [(1, 0), (7, 2), (8, -3), (257, 0)]:
        x = random_bits(rng, size, dtype)
        assert_same_bits(xp.diag(shifted(x), k), np.diag(x, k))


@pytest.mark.parametrize("dtype", WORDS)
def test_masks_of_any_length_and_density(rng, dtype):
    for size, density, shift in [
        *((size, 0.7, 1) for size in SIZES),
        (8192, 1, 0),
        (8193, 0.5, 3),
        (20000, 0.001, 0),
        (40, 0, 0),
    ]:
        x, mask = random_bits(rng, size, dtype), rng.random(size) < density
        assert_same_bits(shifted(x, shift)[shifted(mask, shift)], x[mask])
        assert_equal(xp.flatnonzero(shifted(mask, shift)), np.flatnonzero(mask))
        values = random_bits(rng, np.count_nonzero(mask), dtype)
        result = shifted(x, shift).at[shifted(mask, shift)].set(shifted(values, shift))
        assert_same_bits(result, updated("set", x, mask, values))


@pytest.mark.parametrize("shape", [(1, 1), (3, 5), (7, 1, 1300), (2, 3, 4, 5)])
def test_coordinates_of_a_mask(rng, shape):
    for density in 0, 0.4, 1:
        mask = rng.random(shape) < density
        assert_equal(xp.stack(xp.nonzero(xp.asarray(mask))), np.stack(np.nonzero(mask)))


@pytest.mark.parametrize("dtype", ["int8", "int32", "uint32", "int64", "uint64"])
def test_the_range_of_many_indices(rng, monkeypatch, dtype):
    monkeypatch.setattr(facts, "FEW", 0)
    monkeypatch.setattr(facts, "SPAN_KERNEL", 0)
    monkeypatch.setattr(span, "_MOST_GROUPS", 3)
    for size in *SIZES, 2049, 20_000:
        for x in (
            random_bits(rng, size, dtype),
            rng.integers(9, 99, size).astype(dtype),
            small_numbers(rng, size, dtype),
        ):
            assert facts.value_range(mx.array(x)) == (x.min(), x.max())


@pytest.mark.parametrize("size", [1, 7, 5000, 12000])
def test_nonzero_is_cut_or_padded_to_a_size(rng, size):
    mask = rng.random(17000) < 0.5
    expected = np.concatenate([np.flatnonzero(mask), np.full(size, -1)])[:size]
    assert_equal(xp.nonzero(xp.asarray(mask), size=size, fill_value=-1)[0], expected)


@pytest.mark.parametrize(
    ("dtype", "result"), [("int8", "int64"), ("int32", "int32"), ("uint64", "uint64"), ("float32", "float32")]
)
def test_running_sums(rng, always_kernels, dtype, result):
    for size, shift in [*((size, 0) for size in SIZES), (4096, 0), (4097, 1), (9001, 0)]:
        x = (small_numbers if dtype == "float32" else random_bits)(rng, size, dtype)
        assert_equal(xp.cumulative_sum(shifted(x, shift), dtype=result), np.cumsum(x, dtype=result))


def test_the_self_check_passes():
    assert checks.report() == 0


def test_a_stale_range_lets_no_kernel_leave_its_array(always_kernels):
    if not launch.enabled():
        pytest.skip("only our kernels check an index that is believed to be in range")
    x, index, spec = mx.arange(9), mx.array([8, 9, 2**30, -10]), IndexSpec(0, "trusted")
    assert primitives.gather(x, [index], spec, mx.array(-1)).tolist() == [8, -1, -1, -1]
    assert primitives.scatter_set(x, [index], mx.array(0), spec).tolist() == [*range(8), 0]
    assert primitives.scatter_add(x, [index], mx.array(1), spec).tolist() == [*range(8), 9]


def test_three_long_axes_that_no_kernel_can_join_in_two():
    x = mx.broadcast_to(mx.arange(9, dtype=mx.uint8).reshape(3, 1, 3), (3, 2**30, 3))
    indices = [mx.array([2, 0]), mx.array([2**30 - 1, 5]), mx.array([1, 2])]
    assert primitives.gather(x, indices, IndexSpec(0, "raise")).tolist() == [7, 2]
