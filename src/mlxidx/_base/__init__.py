"""Dtypes, axes, the device, tracing and conversion, on plain `mx.array`."""

try:
    import mlx.core  # noqa: F401
except ImportError as error:
    raise ImportError(
        "MLX has no back end here. Install mlxidx with one of its extras: "
        "[cpu], [cuda12] or [cuda13], for example `pip install '.[cpu]'` in its checkout."
    ) from error

from mlxidx._base import dtype_repair

dtype_repair.apply()
