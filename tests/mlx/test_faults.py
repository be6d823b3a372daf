"""Each fault of MLX that the source works around is still there. When a row fails, its workaround can go.

A row quotes a few words of the source's note, and returns whether MLX still has the fault. The notes about
speed have no row, since tests never time.
"""

import io
import math
import os
import re
import signal
from functools import cache
from pathlib import Path

import mlx.core as mx
import numpy as np
import pytest
from support.backends import on_a_gpu, on_cuda, on_linux, on_metal, on_x86, run_plain_mlx, without_a_gpu

import mlxidx

ROWS = []
in_a_process = pytest.mark.subprocess
ON_THE_GPU = (on_a_gpu, on_cuda, on_metal)


def fault(workaround, note, *marks):
    """Add a row. It runs on the CPU stream, unless it is marked for a GPU."""

    def add(is_there):
        device = mx.gpu if any(mark is gpu for mark in marks for gpu in ON_THE_GPU) else mx.cpu
        ROWS.append(pytest.param(is_there, device, workaround, note, marks=marks, id=is_there.__name__))
        return is_there

    return add


def refuses(kind, words, call):
    """Whether building or evaluating `call()` raises this error. Any other is passed on."""
    try:
        mx.eval(call())
    except kind as error:
        if not re.search(words, str(error)):
            raise
        return True
    return False


def dies_of(code, *signals):
    return -run_plain_mlx(f"mx.set_default_device(mx.cpu)\n{code}").returncode in signals


def fails_with(words, code):
    """For errors of a GPU's evaluation, which could leave its stream unfit for the other tests."""
    done = run_plain_mlx(code)
    assert done.returncode == 0 or re.search(words, done.stderr), done.stderr
    return done.returncode != 0


def graph_of(*arrays):
    text = io.StringIO()
    mx.export_to_dot(text, *arrays)
    return text.getvalue()


def doubles(values):
    return mx.array(np.array(values, np.float64), mx.float64)


def complex_number(real, imag):
    return mx.array(np.array([complex(real, imag)], np.complex64))


def is_negative(zero):
    return math.copysign(1, zero) < 0


# Objects and memory


@fault("the patch of mx.Dtype", "raises on `== None`", in_a_process)
def a_dtype_cannot_be_compared_or_pickled():
    attempts = ["mx.int8 == None", "__import__('pickle').dumps(mx.int8)", "__import__('copy').deepcopy(mx.int8)"]
    code = "".join(f"try: {attempt}\nexcept TypeError: print('refused')\n" for attempt in attempts)
    return run_plain_mlx(code).stdout.count("refused") == len(attempts)


@fault("_with_numpys_types", "calls int64 `long long`")
def int64_is_exported_as_long_long():
    return memoryview(mx.array([1], mx.int64)).format == "q"


@fault("the new strides in copy_of", "refuses a negative stride")
def a_negative_stride_is_refused():
    return refuses((TypeError, ValueError), "", lambda: mx.array(np.ones((1, 2), np.float32)[::-1]))


@fault("the explicit dtype in copy_of", "it narrows float64")
def float64_from_numpy_is_narrowed():
    return mx.array(np.ones(1)).dtype == mx.float32


@fault("the route of scalars through NumPy", "through int64 or float32")
def python_numbers_are_narrowed():
    return mx.array(0.1, mx.float64).item() != 0.1 or refuses(Exception, "", lambda: mx.array(2**63, mx.uint64))


@fault("NumPy's capsule for bfloat16", "have no flags")
def a_dlpack_capsule_has_no_version():
    return '"dltensor"' in repr(mx.ones(1, mx.bfloat16).__dlpack__(max_version=(1, 0)))


@fault("MAX_BYTES and check_size", "crashes on an allocation that fails", in_a_process, without_a_gpu)
def a_failed_allocation_crashes():
    return dies_of("mx.eval(mx.ones((2**30, 2**28)))", signal.SIGSEGV, signal.SIGABRT)


@fault("the check of a broadcast view's size", "crashes in most operations on one", in_a_process, without_a_gpu)
def an_operation_on_a_huge_broadcast_crashes():
    huge = "mx.broadcast_to(mx.arange(2), (2**30, 2**27, 2))"
    return dies_of(f"mx.eval({huge} + {huge})", signal.SIGSEGV, signal.SIGABRT)


@fault("the lock around mx.stream", "changes the default device of the whole process", on_a_gpu, in_a_process)
def a_stream_context_reaches_other_threads():
    look = "threading.Thread(target=lambda: print(mx.default_device().type == mx.cpu))"
    return "True" in run_plain_mlx(f"import threading\nwith mx.stream(mx.cpu): t = {look}; t.start(); t.join()").stdout


# mx.compile and custom kernels


@fault("constants as operands of fused functions", "with too few digits", pytest.mark.compiles, without_a_gpu)
def a_fused_complex_constant_loses_digits():
    constant = complex(1 + 2**-23, 0)
    return mx.compile(lambda z: -z * constant)(mx.ones(2, mx.complex64))[0].item() != -constant


@fault("_is_misprinted", "-0.0 loses its sign", pytest.mark.compiles, without_a_gpu)
def a_fused_zero_loses_its_sign():
    return not is_negative(mx.compile(lambda x: mx.abs(x) * -0.0)(mx.ones(2))[0].item())


@fault("opaque constants under compile", "may run the kernel of", pytest.mark.compiles, without_a_gpu)
def kernels_with_other_constants_share_a_name():
    x = mx.ones(2, mx.int32)
    return mx.compile(lambda a: a * 1 + 23)(x)[0].item() == mx.compile(lambda a: a * 12 + 3)(x)[0].item()


@fault("the check of shapes in fused", "takes the greatest extent of each axis", pytest.mark.compiles)
def a_shapeless_kernel_does_not_check_shapes():
    function = mx.compile(lambda a, b: a * b + a, shapeless=True)
    function(mx.ones(2), mx.ones(2))
    try:
        return function(mx.ones(2), mx.ones(3)).shape == (3,)  # Never evaluated.
    except ValueError:
        return False


@fault("the NaN built from parts in complex power", "a complex constant that is NaN", in_a_process, without_a_gpu)
def a_complex_nan_cannot_be_fused():
    function = "mx.compile(lambda z: -z * complex(float('nan'), 0))"
    return fails_with("(?i)compil", f"mx.set_default_device(mx.cpu); mx.eval({function}(mx.ones(2, mx.complex64)))")


@fault("the dtypes among a kernel's template arguments", "reuses a compiled CUDA kernel", on_cuda)
def a_kernel_is_reused_for_another_dtype():
    kernel = mx.fast.cuda_kernel(name="reused", input_names=["x"], output_names=["y"], source="y[0] = x[0];")
    launch = {"output_shapes": [(1,)], "output_dtypes": [mx.float32], "grid": (1, 1, 1), "threadgroup": (1, 1, 1)}
    return [kernel(inputs=[mx.ones(1, dtype)], **launch)[0].item() for dtype in (mx.float32, mx.int32)] != [1, 1]


# Indexing and shapes


@fault("as_slice", "no number beyond the axis")
def a_far_slice_bound_overflows():
    try:
        return mx.arange(3)[: 2**32 + 1].tolist() != [0, 1, 2]
    except (ValueError, OverflowError, RuntimeError):
        return True


@fault("keys of slices alone", "misplaces integers and new axes")
def integers_in_a_key_misplace_the_axes_of_values():
    x = mx.zeros((2, 3, 4, 5))
    return refuses(ValueError, "broadcast", lambda: x.__setitem__((1, 1), mx.ones((1, 4, 5))))


@fault("the check of a bit view's length", "lets the new length overflow")
def the_length_of_a_bit_view_overflows():
    try:
        return mx.view(mx.zeros(2**30 + 1), mx.uint8).shape != (2**32 + 4,)  # Never evaluated.
    except (ValueError, OverflowError):
        return False


@fault(
    "the copy of broadcast values",
    "skips the broadcast axes of its values",
    on_cuda,
    pytest.mark.skipif(not os.environ.get("MLXIDX_TEST_HUGE"), reason="set MLXIDX_TEST_HUGE=1 to run it"),
)
def a_huge_scatter_misreads_broadcast_values():
    x = mx.zeros((2**21 + 1, 1024), mx.uint8)
    x[mx.array([0, 1, 2])] = mx.broadcast_to(mx.array([[1], [2], [3]], mx.uint8), (3, 1024))
    return x[:3].tolist() != [[1] * 1024, [2] * 1024, [3] * 1024]


@fault("the remainder of the shift in roll", "takes the shift as an int32")
def roll_refuses_a_far_shift():
    return refuses(TypeError, "incompatible", lambda: mx.roll(mx.arange(3), 2**31, 0))


@fault("tiling axis by axis", "adds an axis for each one repeated")
def tile_doubles_the_rank():
    nodes = []
    mx.export_function(nodes.append, lambda x: mx.tile(x, (2,) * 6), mx.ones((2,) * 6))
    return max(len(shape) for node in nodes for _, shape, _ in node.get("outputs", ())) > 10


@fault("triangles from int64 ranges", "adds `k` to the extents in int32")
def a_far_diagonal_overflows():
    try:
        return mx.triu(mx.ones((2, 2)), -(2**31) + 1).tolist() != [[1, 1], [1, 1]]
    except ValueError:
        return True


@fault("integer ranges from a count", "passes the bounds of `arange` through a double")
def arange_rounds_its_bounds():
    return mx.arange(2**53 + 1, 2**53 + 4, dtype=mx.int64).tolist() != [2**53 + 1, 2**53 + 2, 2**53 + 3]


@fault("float ranges from products", "adds the step up on the CPU")
def arange_drifts():
    return abs(mx.arange(0, 1000, 0.1)[-1].item() - 999.9) > 0.01


# Gaps of a GPU


@fault("8-byte scatters as words", "they also refuse 8-byte items", on_a_gpu)
def eight_bytes_cannot_be_scattered():
    return refuses(ValueError, "scatter", lambda: mx.zeros(2, mx.int64).at[mx.array([0])].add(1))


@fault("the CPU stream for decompositions", "decompositions, which always use the CPU stream", on_a_gpu)
def decompositions_need_the_cpu():
    return refuses(ValueError, "GPU", lambda: mx.linalg.qr(mx.eye(4)))


@fault("fft_stream", "has no kernel that long", on_metal, in_a_process)
def a_long_fft_is_refused():
    return all(fails_with("(?i)fft", f"mx.eval(mx.fft.fft(mx.ones({points})))") for points in (2**23 + 1, 2**25))


@fault("the evaluation in handed_over", "view of device memory", on_cuda, in_a_process)
def the_gpu_cannot_read_the_cpus_view_of_its_memory():
    code = "x = mx.arange(2**20) + 1; mx.eval(x); mx.eval(mx.view(x, mx.uint32, stream=mx.cpu) + 1)"
    return fails_with("no Stream", code)


@fault("contiguous", "has no kernel to copy a 0-d array", on_cuda)
def an_element_of_a_large_buffer_is_not_copied():
    return mx.contiguous(mx.reshape((mx.arange(2**19) + 12345)[-2:-1], ())).item() != 2**19 + 12343


@fault("_for_any_dtypes", "joins the arrays on the stream of the first", on_a_gpu, in_a_process)
def float64_is_not_evaluated_beside_a_gpus_array():
    return fails_with("float64", "mx.eval(mx.ones(2), mx.ones(2, mx.float64, stream=mx.cpu))")


@fault("sortable_rows", "on the short axis of the grid", on_cuda, in_a_process)
def a_sort_of_many_rows_is_refused():
    return fails_with("(?i)cuda|invalid", "mx.eval(mx.sort(mx.ones((2**16, 3))))")


# Arithmetic


@fault("_is_hazard", "the least integer over -1 ends the process", in_a_process, on_x86)
def the_least_integer_over_minus_one_crashes():
    return dies_of("mx.eval(mx.array([-(2**31)]) // mx.array([-1]))", signal.SIGFPE)


@fault("_round_integers", "goes through float32")
def rounding_integers_goes_through_float32():
    return mx.round(mx.array(123_456_789_012, mx.int64), -1).item() != 123_456_789_010


@fault("exp in float64", "to 31 epsilons at 80", on_linux)
def exp_loses_digits():
    x = np.linspace(70, 85, 1000, dtype=np.float32)
    return np.abs(np.array(mx.exp(mx.array(x))) / np.exp(x.astype(np.float64)) - 1).max() > 8 * 2**-23


@fault("_sin_keeping_zeros", "drops the sign of a zero")
def sin_drops_the_sign_of_zero():
    return not is_negative(mx.sin(mx.array([-0.0])).item())


@fault("the test for NaN in sign", "gives 0 for NaN")
def the_sign_of_nan_is_zero():
    return mx.sign(mx.array(math.nan)).item() == 0


@fault("the sums in remainder", "does not give to a zero")
def a_zero_remainder_lacks_the_divisors_sign():
    return not is_negative(mx.remainder(mx.array(4.0), mx.array(-2.0)).item())


@fault("negation by parts", "subtracts from 0", on_cuda)
def complex_negation_keeps_a_positive_zero():
    return not is_negative(mx.negative(complex_number(1, 0)).item().imag)


@fault("comparison by parts", "orders complex NaN differently")
def a_complex_nan_is_ordered():
    return mx.less(complex_number(1, math.nan), complex_number(2, 0)).item()


@fault("complex functions as formulas in their parts", "in overflow, branch cuts and special cases", on_linux)
def complex_functions_miss_special_cases():
    cases = [("log1p", complex(1e30, 1e30)), ("arccosh", complex(-2, -0.0)), ("sign", complex(3e38, 3e38))]
    return not all(
        np.isclose(getattr(mx, name)(complex_number(z.real, z.imag)).item(), getattr(np, name)(z)) for name, z in cases
    )


@fault("_sum_in_runs", "a float32 sum of ones stops at 2**24", on_linux)
def a_sum_adds_one_by_one():
    return mx.sum(mx.array([2.0**24] + [1.0] * 1000)).item() == 2**24


@fault("matrix products in runs", "adds the products one by one", on_linux)
def a_long_product_drifts():
    terms = 2**21
    return abs((mx.full((1, terms), 0.1) @ mx.ones((terms, 1))).item() / (0.1 * terms) - 1) > 1e-4


@fault("_rounded_to_odd", "and so rounds twice")
def a_half_is_rounded_twice():
    return doubles([1 + 2**-11 + 2**-40]).astype(mx.float16).item() == 1


# Derivatives


@fault("the added axis of shapeless.reduced", "crashes in a replay where all these axes", in_a_process, on_linux)
def a_replayed_reduction_of_one_row_crashes():
    total = "f = mx.compile(lambda x: mx.sum(x, 0), shapeless=True); f(mx.ones((5, 5)))"
    return dies_of(f"{total}; f(mx.ones((1, 1))).tolist()", signal.SIGSEGV, signal.SIGABRT)


@fault("the slopes of power", "At `0 ** 0` both slopes are 0")
def the_slopes_of_zero_to_the_zero_are_not_finite():
    return not all(map(math.isfinite, mx.grad(mx.power, argnums=(0, 1))(mx.array(0.0), mx.array(0.0))))


@fault("the rules of cumulative products", "`cumprod` has no forward derivative")
def cumprod_has_no_tangent():
    return refuses((ValueError, RuntimeError), "(?i)jvp", lambda: mx.jvp(mx.cumprod, [mx.ones(2)], [mx.ones(2)]))


@fault("the rules of cumulative products", "a wrong gradient for complex numbers")
def the_complex_gradient_of_cumprod_is_wrong():
    def gradient(function):
        return mx.vjp(function, [mx.array([1 + 2j, 3 + 1j])], [mx.ones(2, mx.complex64)])[1][0]

    return not np.allclose(gradient(mx.cumprod), gradient(lambda z: mx.stack([z[0], z[0] * z[1]])))


@fault("with_derivatives", "cannot differentiate a view of bits")
def a_bit_view_has_no_derivative():
    return refuses(ValueError, "View", lambda: mx.grad(lambda x: x.view(mx.int32).view(mx.float32))(mx.array(1.0)))


@fault("with_derivatives", "from a branch that was not chosen")
def nan_leaks_from_the_other_branch():
    return math.isnan(mx.grad(lambda x: mx.where(x > 0, mx.sqrt(x), x))(mx.array(-1.0)).item())


@fault("drops_gradients", "multiplies their gradients by 0")
def an_infinite_gradient_leaks_to_the_other_branch():
    return math.isnan(mx.grad(lambda x: mx.where(x > 0, 0, x) * math.inf)(mx.array(1.0)).item())


@fault("full as a broadcast", "the gradient of `full` is wrong")
def the_gradient_of_full_is_scaled():
    return mx.grad(lambda x: mx.sum(mx.full((2,), x)))(mx.array(3.0)).item() != 2


@fault("_logarithm", "scales the derivative by a float32 constant")
def the_slope_of_a_logarithm_has_single_precision():
    return abs(mx.grad(mx.log10)(doubles(1.0)).item() * math.log(10) - 1) > 1e-12


@fault("_with_own_tangent", "the forward derivative of `irfft` has an even length")
def the_tangent_of_irfft_has_an_even_length():
    spectrum = mx.ones(3, mx.complex64)
    return mx.jvp(lambda z: mx.fft.irfft(z, 5), [spectrum], [spectrum])[1][0].shape != (5,)


@fault("mapped_alike", "whose vmap rule is wrong")
def vmap_mislays_the_batch_axis_of_not_equal():
    x, other = np.arange(9).reshape(3, 3), np.arange(6).reshape(2, 3)
    mapped = mx.vmap(lambda row: mx.not_equal(mx.array(other), row))(mx.array(x))
    return mapped.tolist() != (x[:, None] != other).tolist()


# Linear algebra

FACTORS = {"lu": lambda x: mx.linalg.lu(x)[2], "cholesky": mx.linalg.cholesky, "qr": lambda x: mx.linalg.qr(x)[1]}


@fault("vmappable", "the vmap rule that MLX")
def factors_cannot_be_mapped():
    stack = mx.stack([mx.eye(2)] * 2)
    return all(refuses(ValueError, "vmap", lambda f=FACTORS[name]: mx.vmap(f)(stack)) for name in ("lu", "qr"))


@fault("the derivatives of LU, Cholesky and QR", "differentiates none of them")
def factors_have_no_derivative():
    gradients = [mx.grad(lambda x, factor=factor: mx.sum(factor(x))) for factor in FACTORS.values()]
    return all(refuses(ValueError, "vjp", lambda gradient=gradient: gradient(mx.eye(2))) for gradient in gradients)


@fault("leave_complex_to_numpy", "has only real LU, QR and Cholesky")
def complex_matrices_cannot_be_factored():
    x = mx.eye(2).astype(mx.complex64)
    return all(refuses(ValueError, "complex64", lambda factor=factor: factor(x)) for factor in FACTORS.values())


@fault("the refinement of a solution", "has no triangular substitution")
def a_triangular_solve_inverts():
    return "Inverse" in graph_of(mx.linalg.solve_triangular(mx.eye(2), mx.ones((2, 1))))


@fault("the test of Cholesky's diagonal", "drops LAPACK's error code")
def cholesky_leaves_the_failed_pivot_and_no_error():
    return mx.linalg.cholesky(doubles([[1, 2], [2, 1]]))[1, 1].item() <= 0


@fault("column_scales", "a column of 1e300 has an infinite length", on_linux, on_x86)
def qr_overflows():
    return not math.isfinite(mx.linalg.qr(doubles([[1e300]] * 32))[1][0, 0].item())


@fault("NumPy for complex eigenvectors", "are not those of that matrix")
def complex_eigenvectors_are_wrong():
    x = mx.array([[1, 2j], [3, 4 + 1j]])
    values, vectors = mx.linalg.eig(x)
    return not np.allclose(np.array(x @ vectors), np.array(vectors * values), atol=1e-3)


@fault("the tuple around a bare integer", "For a bare integer MLX 0.32.5 gathers")
def an_integer_key_gathers():
    return "Gather" in graph_of(mx.ones((2, 2))[1])


@fault("_split_of_overflow", "finds a slice's length from its span plus its step")
def a_long_slice_overflows():
    try:
        return mx.broadcast_to(mx.array(True), (2**31 - 1,))[::2].shape != (2**30,)
    except (ValueError, OverflowError):
        return True


@cache
def sources():
    root = Path(mlxidx.__file__).parent
    return {path.relative_to(root): re.sub(r"\s+(# )?", " ", path.read_text()) for path in root.rglob("*.py")}


def files_with(note):
    return [str(path) for path, text in sources().items() if note in text]


@pytest.mark.parametrize(("is_there", "device", "workaround", "note"), ROWS)
def test_the_fault_is_still_there(is_there, device, workaround, note):
    with mx.stream(device):
        assert is_there(), f"MLX {mx.__version__} has mended this. Remove {workaround}: {note!r} in {files_with(note)}"


def test_every_row_has_its_note_in_the_source():
    assert [row.id for row in ROWS if not files_with(row.values[-1])] == []
