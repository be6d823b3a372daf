"""What mlxidx relies on and MLX does not promise. `tests/mlx` has a direct test of each assumption."""

import sys

_is_late = "mlx.core" in sys.modules
try:
    import mlx.core as mx
except ImportError as error:
    raise ImportError(
        "MLX has no back end here. Install mlxidx with one of its extras: "
        "[cpu], [cuda12] or [cuda13], for example `pip install '.[cpu]'` in its checkout."
    ) from error

_used_bytes = mx.get_active_memory()
# The program's references to each transform. The other two are the module's and the argument's.
_held = {name: sys.getrefcount(getattr(mx, name)) - 2 for name in ("grad", "value_and_grad", "vjp", "jvp", "vmap")}

from mlxidx._mlx import dtype_patch, early_transforms, exporting, exposure, nesting, objects, streams, threads  # noqa: E402

_before = vars(mx).copy()
dtype_patch.apply()
exporting.install()
exposure.install(_used_bytes)
if _is_late:
    early_transforms.install()
nesting.install()
threads.install([mx.cpu, mx.gpu] if streams.GPU else [mx.cpu])
_updated = objects.update_imported_names(_before)
early_transforms.redirect({name: _before[name] for name, count in _held.items() if count > _updated[id(_before[name])]})
