"""NumPy's spellings, and its functions that join, split, pad and turn arrays."""

from support.table import Row

_ALIASES_OF_ONE = "absolute fabs around rint conjugate arcsin arccos arctan arcsinh arctanh"
_PADDINGS = "constant", "edge", "wrap", "reflect", "symmetric", "linear_ramp", "maximum", "mean"

ROWS = [
    *(f"{name}(u)" for name in _ALIASES_OF_ONE.split()),
    "arccosh(p + 1)",
    "arctan2(x, p), mod(x, p)",
    "power(p, y), true_divide(x, p)",
    "invert(k), left_shift(k, 2), right_shift(k, 1)",
    "amax(x, 0), amin(x, 1, initial=s, where=b)",
    "cumsum(x), cumsum(x, 1), cumprod(k, 0)",
    "array(x), array([v, w], order='F', ndmin=3), copy(y), ascontiguousarray(x.T)",
    "transpose(t), swapaxes(t, 0, 2), ravel(x), ravel(x, 'F')",
    "s * identity(3), s * tri(3, 4, 1)",
    "atleast_1d(s), atleast_2d(v), atleast_3d(v, x)",
    "concatenate([x, y], 1), append(x, s), append(x, y, 0)",
    "hstack([v, s]), vstack([v, w]), dstack([x, y]), column_stack([v, x])",
    "block([[x, y], [y, x]])",
    "split(x, [1, 2]), array_split(x, 3), hsplit(x, [1]), vsplit(x, [2]), dsplit(t, 3)",
    "fliplr(x), flipud(x), rot90(x), resize(x, (5, 7))",
    *(f"pad(x, (2, 5), {mode!r})" for mode in _PADDINGS),
    "pad(x, 1, constant_values=s)",
    Row("trim_zeros(k)", needs_values=True),
]

NO_MEANING = {"takes no array's values": "ndim shape size"}
