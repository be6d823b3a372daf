"""The methods and properties of both array classes, apart from operators, indexing and interchange."""

from mlxidx._api.methods import arithmetic, reductions, selection, shapes, values  # noqa: F401
