"""Selection without a sort, and reductions by segment."""

from support.table import Row

ROWS = [
    "top_k(x, 2), top_k(x, 3, axis=0, mode='smallest')",
    "partition(x, 1)[:, 1], argpartition(x, -1, 0)[-1]",
    "sort(x, None), argsort(x, None)",
    *(f"segment_reduce(x, j, 4, reduce={how!r})" for how in ("sum", "mean")),
    "segment_reduce(x, j, 3, reduce='max')[j], segment_reduce(x, j, 3, reduce='min', rows=i, weights=w)[j]",
    "segment_reduce(t, j, 3, rows=i, weights=real(x))",
    "segment_reduce(x, j, 2, rows=2 * i, weights=real(w), mode='drop')",
    "segment_softmax(x, j, 3), segment_softmax(v, j, 2, mode='drop')",
    Row("where(b)", needs_values=True),
]
