"""Results whose length is given."""

ROWS = [
    *(f"unique_{name}(k, size=7, fill_value=-1)" for name in ("all", "counts", "inverse")),
    "unique_values(v, size=3), unique_values(k, size=2)",
    "bincount(j, length=4), bincount(j, v, length=2)",
    "repeat(x, j, axis=0, total_repeat_length=5)",
]
