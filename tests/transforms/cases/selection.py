"""Selection without a sort, and reductions by segment."""

from support.table import Row

ROWS = [
    "top_k(x, 2), top_k(x, 3, axis=0, mode='smallest')",
    "partition(x, 1)[:, 1], argpartition(x, -1, 0)[-1]",
    "sort(x, None), argsort(x, None)",
    Row("where(b)", needs_values=True),
]
