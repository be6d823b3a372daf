"""Make MLX's CPU build look like its Metal build, and refuse what that refuses. Call before importing mlxidx."""

import contextlib
import functools
import os

import mlx.core as mx
from mlx.utils import tree_flatten

from metal_host import launcher, subnormals

# These build no operation.
PASSIVE = {
    *("eval", "async_eval", "compile", "grad", "value_and_grad", "vjp", "jvp", "vmap", "export_function"),
    *("export_to_dot", "save", "savez", "save_safetensors", "load", "from_dlpack", "asarray", "result_type"),
    *("can_cast", "isdtype", "issubdtype", "item", "tolist", "__init__", "__new__", "__copy__", "__deepcopy__"),
    *("__len__", "__bool__", "__int__", "__float__", "__complex__", "__index__", "__repr__", "__format__"),
    *("__bytes__", "__array__", "__dlpack__", "__dlpack_device__", "__getstate__", "__setstate__"),
    *("__array_namespace__", "__iter__", "get_array_buffer_size"),
}
# These return their input when shape and dtype stay the same.
MAY_DO_NOTHING = {"astype", "reshape", "broadcast_to", "flatten"}
NO_COMPLEX = {"argmax", "argmin", "arcsinh", "arccosh", "arctanh", "asinh", "acosh", "atanh", "arange"}
SCATTERS = {"put_along_axis", "eye", "identity"}
ON_THE_GPU_IN_LINALG = {"norm", "cross"}

_DOUBLE = mx.array(0.0, mx.float64)

on_gpu = True
_real_stream = mx.stream
# By `on_gpu`, a stream that treats subnormals as that device does.
_streams = {}
# The streams that a program has made for itself.
_chosen = []


def _arrays(value):
    if isinstance(value, (list, tuple)):
        return [array for item in value for array in _arrays(item)]
    return [value] if isinstance(value, mx.array) else []


def _refuse(what):
    raise AssertionError(f"Metal cannot run {what}")


def _is_lazy(x):
    try:
        mx.get_array_buffer_size(x)
    except ValueError:
        return True
    return False


def _may_be_cut(x):
    """Whether a 0-d array may lie in a large buffer."""
    return _is_lazy(x) or mx.get_array_buffer_size(x) > 2**14


def _judge(area, name, args, kwargs, result):
    inputs, outputs = _arrays([args, list(kwargs.values())]), _arrays(result)
    first = inputs[0] if inputs else None
    if any(x.dtype == mx.float64 for x in inputs + outputs):
        if name in MAY_DO_NOTHING and (first.shape, first.dtype) == (result.shape, result.dtype):
            return
        raise ValueError("float64 is not supported on the GPU")
    dtype = (inputs + outputs)[0].dtype if inputs + outputs else None
    if name == "contiguous" and not first.ndim and _may_be_cut(first):
        _refuse("a copy of a 0-d array")
    if name in ("take", "__getitem__") and any(index.ndim > 10 for index in inputs[1:]):
        raise AssertionError("CUDA cannot gather by an index array of over 10 axes")
    if name in NO_COMPLEX and dtype == mx.complex64:
        _refuse(f"{name} of complex64")
    if (name in SCATTERS or (name == "diag" and first.ndim == 1)) and dtype.size == 8:
        _refuse(f"{name} of {dtype}")
    if area == "at" and dtype.size == 8 and (name, dtype) != ("add", mx.complex64):
        _refuse(f"at[].{name} of {dtype}")
    if area == "linalg" and name not in ON_THE_GPU_IN_LINALG:
        _refuse(f"linalg.{name}")
    if area == "fft" and not name.endswith(("shift", "freq")):
        points = max(max(x.shape, default=0) for x in inputs + outputs)
        if points > (2**23 if points & (points - 1) else 2**24):
            _refuse(f"an FFT of {points} points")


def _guarded(area, name, function):
    @functools.wraps(function)
    def call(*args, **kwargs):
        stream = kwargs.get("stream")
        if isinstance(stream, (mx.Device, mx.DeviceType)):
            kwargs["stream"] = _streams[stream is mx.gpu]
        result = function(*args, **kwargs)
        if on_gpu and stream is None:
            _judge(area, name, args, kwargs, result)
        return result

    return call


def _guarded_assignment(assign, select):
    def call(x, key, values):
        indices = _arrays(key)
        if on_gpu and x.dtype == mx.float64 and not (type(key) is tuple and not key and values.shape == x.shape):
            raise ValueError("float64 is not supported on the GPU")
        if on_gpu and indices and indices[0].dtype != mx.bool_:
            if x.itemsize == 8:
                _refuse(f"a scatter of {x.dtype}")
            if type(key) is tuple and all(isinstance(i, mx.array) and i.ndim == 1 for i in key) and values.ndim:
                # A GPU writes in any order. Backwards is the worst for "the last value wins".
                backwards = slice(None, None, -1)
                key, values = tuple(select(index, backwards) for index in key), select(values, backwards)
        assign(x, key, values)

    return call


def _guarded_evaluation(evaluate):
    """MLX joins the arrays on the stream of the first lazy one, which here counts as the GPU's unless it is float64."""

    @functools.wraps(evaluate)
    def call(*trees):
        arrays = _arrays([x for _, x in tree_flatten(trees)])
        if any(x.dtype == mx.float64 for x in arrays) and next(filter(_is_lazy, arrays), _DOUBLE).dtype != mx.float64:
            raise ValueError("float64 is not supported on the GPU")
        evaluate(*trees)

    return call


def _as_accurate_as_on_a_gpu(name):
    """The CPU's float32 `sum` and `exp` lose digits that a GPU's keep, so here they work in double precision."""
    function, convert = getattr(mx, name), mx.astype

    def call(x, *args, **kwargs):
        from mlxidx._ops.elementwise.complex64 import join  # Not before: mlxidx must find the stand-in installed.

        if on_gpu and x.dtype == mx.complex64 and name == "sum":
            return join(*(call(part, *args, **kwargs) for part in (x.real, x.imag)))
        if on_gpu and x.dtype == mx.float32:
            return convert(function(convert(x, mx.float64), *args, **kwargs), mx.float32)
        return function(x, *args, **kwargs)

    return call


def _replayed_as_on_a_gpu(reduction, neutral):
    """A GPU can replay a shapeless reduction over axes of length 1, where the CPU needs mlxidx's workaround."""

    def on_the_gpu(*args):
        with _stream(mx.gpu):
            return reduction(*args)

    def call(x, axis=None, keepdims=False, **options):
        from mlxidx._mlx import shapeless

        if not (on_gpu and shapeless.is_shapeless()):
            return reduction(x, axis, keepdims, **options)
        axes = range(x.ndim) if axis is None else [axis] if isinstance(axis, int) else axis
        with _stream(mx.cpu):
            return shapeless.reduced(on_the_gpu, x, [place % x.ndim for place in axes], keepdims, neutral)

    return call


@contextlib.contextmanager
def _stream(stream):
    """Every stream here is the CPU's, so the GPU's can be named only by its device."""
    global on_gpu
    before, on_gpu = on_gpu, stream is mx.gpu
    try:
        with _real_stream(stream if any(stream is new for new in _chosen) else _streams[on_gpu]):
            yield
    finally:
        on_gpu = before


def install():
    _streams.update({flushes: subnormals.new_stream(flushes) for flushes in (False, True)})
    assign, select = mx.array.__setitem__, mx.array.__getitem__
    accurate = {name: _as_accurate_as_on_a_gpu(name) for name in ("sum", "exp")}
    owners = {"core": mx, "linalg": mx.linalg, "fft": mx.fft, "array": mx.array, "at": mx.ArrayAt}
    for area, owner in owners.items():
        for name, function in list(vars(owner).items()):
            is_operation = type(function).__name__ in ("nb_func", "nb_method") and name not in PASSIVE
            if is_operation and (area, name) != ("at", "__getitem__"):
                setattr(owner, name, _guarded(area, name, function))
    mx.array.__setitem__ = _guarded_assignment(assign, select)
    for name, function in accurate.items():
        setattr(mx, name, _guarded("core", name, function))
    neutrals = {"sum": 0, "prod": 1, "logsumexp": -mx.inf, **dict.fromkeys(["max", "min", "all", "any"])}
    for name, neutral in neutrals.items():
        setattr(mx, name, _replayed_as_on_a_gpu(getattr(mx, name), neutral))
    mx.eval, mx.async_eval = map(_guarded_evaluation, (mx.eval, mx.async_eval))
    mx.stream = _stream
    mx.new_stream = lambda device, new=mx.new_stream: _chosen.append(new(device)) or _chosen[-1]
    mx.new_thread_unsafe_stream = lambda _: subnormals.new_stream(flushes=True)  # It becomes a default stream.
    mx.default_device = lambda: mx.Device(mx.gpu if on_gpu else mx.cpu)
    mx.metal.is_available = lambda: True
    mx.device_info = lambda *_: {"max_buffer_length": 2**34, "device_name": "simulated Metal"}
    mx.fast.metal_kernel = launcher.metal_kernel
    if os.environ.get("MLXIDX_KERNELS") != "0":
        mx.disable_compile()  # The host launcher runs at once, so it cannot be traced.
