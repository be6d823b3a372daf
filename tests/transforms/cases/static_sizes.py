"""Results whose length is given."""

ROWS = [
    *(f"unique_{name}(k, size=7, fill_value=-1)" for name in ("all", "counts", "inverse")),
    "unique_values(v, size=3), unique_values(k, size=2)",
]
