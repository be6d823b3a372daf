"""The methods, properties and operators that both array classes share. Each is a function of the namespace."""

from mlxidx._api.methods.arithmetic import Arithmetic
from mlxidx._api.methods.operators import Operators
from mlxidx._api.methods.protocols import Protocols
from mlxidx._api.methods.reductions import Reductions
from mlxidx._api.methods.selection import Selecting
from mlxidx._api.methods.shapes import Shapes
from mlxidx._api.methods.values import Values
from mlxidx._array.array import Array
from mlxidx._array.complex128 import Complex128Array
from mlxidx._mlx.objects import add_base


class ArrayMethods(Operators, Arithmetic, Reductions, Selecting, Shapes, Values, Protocols):
    """The interface of `Array` and `Complex128Array`."""

    __slots__ = ()


# The functions need the classes and these methods need the functions, so the classes get this base afterwards.
add_base(Array, ArrayMethods)
add_base(Complex128Array, ArrayMethods)
