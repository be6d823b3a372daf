"""A replacement for `mx.fast.metal_kernel` that runs the generated source on the host."""

import ctypes
import math

import mlx.core as mx
import numpy as np

from metal_host import subnormals
from metal_host.compiler import Rejected, build

WORDS = {1: mx.uint8, 2: mx.uint16, 4: mx.uint32, 8: mx.uint64}
RUBBISH = 0xA5
# Metal's buffers start on a 16-byte boundary; those of the CPU back end start after a header.
FRESH_ADDRESS = np.asarray(mx.array([0] * 16)).ctypes.data

_real_metal_kernel = mx.fast.metal_kernel
launched = set()  # The names of the kernels that have run.


def generate(kernel, inputs, options):
    """The function name, source and launch sizes that MLX would hand to Metal."""
    events = []
    stand_ins = [mx.zeros(x.shape, x.dtype) for x in inputs]
    mx.export_function(events.append, lambda *arrays: kernel(inputs=list(arrays), **options), *stand_ins)
    (arguments,) = [event["arguments"] for event in events if event.get("name") == "CustomKernel"]
    # The grid and the group size stand just before the first list; its place varies with the version.
    end = next(place for place, argument in enumerate(arguments) if isinstance(argument, list))
    return arguments[0], arguments[1], arguments[end - 6 : end]


def _words(x):
    """The memory of `x` as it lies. `np.asarray` would give integers a copy, without their strides and offset."""
    from mlxidx._mlx import buffers  # Not before: mlxidx must find the stand-in installed.

    return buffers.read_only(mx.view(x, WORDS[x.itemsize]))


def _bound(x):
    """The bytes that Metal would bind, and their offset from a 16-byte boundary. A slice is not copied."""
    values = _words(x)
    return np.ascontiguousarray(values), (values.ctypes.data - FRESH_ADDRESS) % 16 if values.flags.c_contiguous else 0


def _bound_as_it_lies(x):
    """The bytes from the lowest element of `x` to the highest, their offset, and where among them `x` starts."""
    values = _words(x)
    low, high = np.lib.array_utils.byte_bounds(values)
    data = np.frombuffer(ctypes.string_at(low, high - low), np.uint8)
    strides = np.array(values.strides, np.int64) // x.itemsize
    return [(data, (low - FRESH_ADDRESS) % 16), (strides, 0)], values.ctypes.data - low


def _is_placeholder(inputs):
    try:
        mx.eval(inputs)
    except ValueError:
        return True
    return False


def metal_kernel(name, *args, **kwargs):
    kernel = _real_metal_kernel(name, *args, **kwargs)
    is_strided = args[4:5] == (False,)  # Then the first input is bound as it lies, with its strides after it.

    def run(*, inputs, init_value=None, **options):
        outputs = list(zip(options["output_shapes"], options["output_dtypes"], strict=True))
        if any(x.size == 0 for x in inputs) or any(0 in shape for shape, _ in outputs) or 0 in options["grid"]:
            raise Rejected("an empty input, output or grid")
        function, source, (grid, *grid_rest, size, size_y, size_z) = generate(kernel, inputs, options)
        assert [*grid_rest, size_y, size_z] == [1, 1, 1, 1] and init_value in (None, 0)
        fill = RUBBISH if init_value is None else 0
        results = [np.full(math.prod(shape) * dtype.size, fill, np.uint8) for shape, dtype in outputs]
        traced = _is_placeholder(inputs)
        if not traced:
            first, origin = _bound_as_it_lies(inputs[0]) if is_strided else ([_bound(inputs[0])], 0)
            bound = [*first, *map(_bound, inputs[1:])]
            data, offsets = zip(*bound, *((result, 0) for result in results), strict=True)
            sizes = ctypes.c_size_t * len(data)
            pointers, lengths = sizes(*(a.ctypes.data for a in data)), sizes(*(a.nbytes for a in data))
            launch = build(function, source)
            with subnormals.flushed():
                failure = launch(
                    len(data), len(bound), pointers, lengths, sizes(*offsets), ctypes.c_size_t(origin), grid, size
                )
            if failure:
                raise Rejected(failure.decode())
            launched.add(name)
        arrays = [
            mx.view(mx.array(a), dtype).reshape(shape) for a, (shape, dtype) in zip(results, outputs, strict=True)
        ]
        # Under vmap a rule replaces these results. Until then they must be as unreadable as the inputs.
        return mx.depends(arrays, list(inputs)) if traced else arrays

    def call(**arguments):
        from mlxidx._mlx import nesting  # Not before: mlxidx must find the stand-in installed.

        if not nesting.is_unmarked():
            return run(**arguments)
        # A real launch is lazy. This one evaluates its inputs, which must not cut them from their graphs.
        results = []
        nesting.keeping_graphs(lambda: results.extend(run(**arguments)))
        return results

    return call
