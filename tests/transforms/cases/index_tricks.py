"""NumPy's index tricks, its functions that choose, insert and delete, and the members of ufuncs."""

from support.table import Row

_UFUNCS = "add", "subtract", "multiply", "maximum", "minimum"

ROWS = [
    "r_[v, s, 0:2], c_[v, x]",
    "s * mgrid[:2, 0:1:3j], s * ogrid[:2], s * indices((2, 3))",
    "[value for _, value in ndenumerate(v)], v",
    "a[diag_indices(3)], a[diag_indices_from(a)], x[tril_indices_from(x)], x[triu_indices_from(x, 1)]",
    Row("mask_indices(3, lambda ones, _: ones * k[:3, :3])", needs_values=True),
    "diagflat(x), trace(t)",
    "choose(j, [v, w, s]), choose(k, v, mode='clip')",
    "select([b, c], [x, y], s)",
    Row("extract(b, x)", needs_values=True),
    Row("place(x, b, v); x", needs_values=True),
    "putmask(x, b, v); x",
    "copyto(x, y, where=b); x",
    "delete(x, 1, 0), delete(x, s_[::2])",
    Row("delete(x, j, 0)", needs_values=True),
    "insert(x, 1, v, 1), insert(v, i, w)",
    "x.flat[::2] = s; x.T.flat[i]",
    "x.sort(0); x",
    *(f"{name}.at(v, i, w); v" for name in _UFUNCS),
    *(f"{name}.reduce(p), {name}.outer(v, w)" for name in _UFUNCS),
    *(f"{name}.accumulate(p)" for name in _UFUNCS),
    *(Row(f"{name}.reduceat(p, j)", needs_values=True) for name in _UFUNCS),
]

NO_MEANING = {"takes no array's values": "iterable"}
