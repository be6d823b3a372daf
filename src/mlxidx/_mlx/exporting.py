"""Knowing when `mx.export_function` is tracing, which MLX 0.32.5 does not tell.

It cannot write out a custom function, and a kernel would tie the file to one back end. So its two entry points run
the function under a trace of ours, in which the twins serve, without rules. Nor can it write out `mx.contiguous`.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any

import mlx.core as mx

from mlxidx._mlx.objects import mlx_copy, replace_functions
from mlxidx._mlx.shapeless import is_shapeless
from mlxidx._mlx.traces import TRACES, is_within, tracing


def _noticed(export: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(export)
    def call(file: Any, fun: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        def traced(*args: Any, **kwargs: Any) -> Any:
            with tracing("export"):
                return fun(*args, **kwargs)

        return export(file, traced, *args, **kwargs)

    return call


def _exportable(contiguous: Callable[..., mx.array]) -> Callable[..., mx.array]:
    @wraps(contiguous)
    def call(x: mx.array, /, *args: Any, **kwargs: Any) -> mx.array:
        if not (TRACES and is_within("export")):
            return contiguous(x, *args, **kwargs)
        if is_shapeless():  # It has no views of bits, which alone depend on the layout.
            return mlx_copy(x)
        stream = kwargs.get("stream")
        # Not `full`, whose gradient is wrong.
        copy = mx.concatenate([mx.flatten(x, stream=stream), mx.zeros((0,), x.dtype, stream=stream)], stream=stream)
        return mx.reshape(copy, x.shape, stream=stream)

    return call


def install() -> None:
    """Put these functions in the place of MLX's own."""
    replace_functions(export_function=_noticed(mx.export_function), exporter=_noticed(mx.exporter))
    replace_functions(contiguous=_exportable(mx.contiguous))
