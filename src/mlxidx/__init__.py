"""The array API standard on MLX, with NumPy's indexing: `import mlxidx as xp`."""

# ruff: noqa: F401, F403, I001
from mlxidx._array.array import Array as Array
from mlxidx._array.complex128 import Complex128Array as Complex128Array
from mlxidx._array.storage import _load_array
from mlxidx._base.dtypes import set_default_dtype as set_default_dtype
from mlxidx import fft, linalg
from mlxidx._api.interchange import *
from mlxidx._api.constants import *
from mlxidx._api.creation import *
from mlxidx._api.data_types import *
from mlxidx._api.inspection import *
from mlxidx._api.manipulation import *
from mlxidx._api.elementwise import *
from mlxidx._api.statistics import *
from mlxidx._api.searching import *
from mlxidx._api.sorting import *
from mlxidx._api.utilities import *
from mlxidx._api.linear_algebra import *
from mlxidx._api.indexing import *
from mlxidx._api.diagonals import *
from mlxidx._api.sets import *
from mlxidx._api.routines import *
from mlxidx._api.at import *
from mlxidx._api.methods import *
from mlxidx._api.operators import *
from mlxidx._transforms import *
