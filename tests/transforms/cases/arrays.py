"""Creation, dtypes, manipulation and reductions."""

from support.table import Row

_REPLAYED = [
    *(f"{name}_like(x)" for name in ("empty", "ones", "zeros")),
    "full_like(x, 2)",
    "full_like(x, s)",
    "asarray(x), asarray([v, w])",
    "astype(x, int32), astype(k, float32)",
    "broadcast_arrays(x, s)",
    "concat([x, y])",
    "concat([x, y], axis=None)",
    "stack([x, y], axis=1)",
    "expand_dims(x, axis=1)",
    "squeeze(expand_dims(x, axis=0), axis=0)",
    "permute_dims(t, (2, 0, 1))",
    "moveaxis(t, 0, -1)",
    "matrix_transpose(t), x.T, t.mT",
    "reshape(x, (-1,)), x.ravel(), x.flatten(), t.flatten(1), x.copy(), x.astype(float16).astype(bool)",
    "atleast_2d(v), atleast_3d(v, x)",
    "tril(x), triu(x, k=1), tril(v)",
    "cumulative_sum(x, axis=0, include_initial=True), x.cumsum()",
    "mean(x, axis=0, where=asarray(True)), x.sum(1, where=b), real(x).logsumexp(0)",
    "reshape(t, (-1, 3))",
    *(f"{name}(x{axis})" for name in ("sum", "max", "min", "mean", "std", "var") for axis in ("", ", axis=0")),
    "prod(u, axis=1)",
    "sum(k), sum(b, axis=1, keepdims=True)",
    "mean(k, axis=1), var(k, axis=0)",
    "var(x, axis=1, correction=1)",
    "x.sum(0), x.mean(1), x.max(), x.std()",
    "all(b, axis=0), any(b, axis=1)",
    "count_nonzero(k, axis=0)",
    "cumulative_sum(x, axis=0)",
    "cumulative_sum(k, axis=1)",
    "cumulative_prod(x, axis=0), cumulative_prod(x, axis=1)",
    "cumulative_prod(k, axis=0)",
]

ROWS = [
    *(Row(code, replays=True) for code in _REPLAYED),
    "s * arange(3.0), s * linspace(0, 1, 3), s * eye(3)",
    "s + empty(3), s + zeros(3), s * ones(3)",
    "full((2, 3), s)",
    "linspace(s, 3, 5)",
    "meshgrid(v, w)",
    "broadcast_to(s, (2, 3))",
    "flip(x, axis=0)",
    "roll(x, 1, axis=0)",
    "roll(x, -2)",
    "tile(x, (2, 1))",
    "unstack(t, axis=2)",
    "diff(x, axis=0)",
    "diff(x, n=2, prepend=s)",
    Row("x * stop_gradient(k)", replays=True),
]

NO_MEANING = {
    "takes no array's values": """__array_namespace_info__ broadcast_shapes can_cast finfo iinfo isdtype result_type
        set_default_dtype""",
    "reads another library's memory": "from_dlpack",
    "is a transform": "checkpoint compile grad jvp returns_arrays value_and_grad vjp vmap",
    "gives no array": "eval",
}
