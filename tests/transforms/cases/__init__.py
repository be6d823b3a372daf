"""The table of test_every_function.py. Every module here is read, and every public function must be in one.

A module has a list `ROWS`. A row is Python code in the names of the namespace, such as `"sum(x, axis=0)"` or
`"put(v, j, w); v"`, whose last expression gives an array or a tuple of them. It covers each function that it calls.
Its inputs are the arrays that it names. The sizes n and m change from run to run, and are at least 3:

    x, y   floats (n, m)            v, w  floats (n,)             s     a 0-d float       t  floats (n, m, 3)
    p      (n, m), 0.5 to 2         u     (n, m), -0.9 to 0.9     up    ascending (n,)
    a      regular (n, n)           spd   positive definite       b, c  bools (n, m)      mask  bools (n,)
    k, l   int64 (n, m), 0 to 5     i     (n,), -n to n - 1       j     (n,), 0 to 2      ij    (n, m), -n to n - 1

The floats are also made complex, unless the eager call then raises TypeError. Derivatives are taken with respect to
all floats. Where a plain string is not enough, write `Row(code, ...)` with:

    replays=True           it must work at every size under `mx.compile(shapeless=True)`; other rows may refuse
    needs_values=True      compile and vmap must refuse it, as when the result's shape depends on the values
    unmapped="up"          vmap leaves these inputs alone
    no_derivative="why"    differentiation must raise

If `test_shapeless` finds a wrong result, the function reads a size outside `@public`: give it `@reads_sizes`.

A function that no transform applies to goes in a dict `NO_MEANING`, as `{"the reason": "name other_name"}`.
Run your rows with `pytest tests/transforms/test_every_function.py -k "name or left_out"`.
"""
