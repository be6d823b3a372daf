"""Which 0-d arrays act as NumPy's scalars: all but views and those that were made 0-d on purpose."""

from typing import Any, Final, TypeVar
from weakref import getweakrefs, ref

from mlxidx._array.families import Link

A = TypeVar("A")


class _Mutable(ref[Any]):
    __slots__ = ()
    __hash__ = object.__hash__


_marks: Final[set[_Mutable]] = set()


def is_scalar(x: Any) -> bool:
    """Whether `x`, one of our arrays or a plain one, is rebound by `+=` and is an integer in a key."""
    return not x.ndim and not any(type(record) in (_Mutable, Link) for record in getweakrefs(x))


def as_mutable(x: A) -> A:
    """`x`, which from now on is no scalar."""
    if is_scalar(x):
        _marks.add(_Mutable(x, _marks.discard))
    return x


def of_same_kind(fresh: A, source: Any) -> A:
    """`fresh`, a new array, as a scalar only if `source` is one."""
    return fresh if is_scalar(source) else as_mutable(fresh)
