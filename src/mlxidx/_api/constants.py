"""The constants and dtypes, under the standard's names and NumPy's."""

import math
from typing import Final

import mlx.core as mx

from mlxidx._base.dtypes import complex128 as complex128

__array_api_version__: Final = "2025.12"

e: Final = math.e
euler_gamma: Final = 0.5772156649015329
inf: Final = math.inf
nan: Final = math.nan
newaxis: Final = None
pi: Final = math.pi

bool: Final = mx.bool_
int8: Final = mx.int8
int16: Final = mx.int16
int32: Final = mx.int32
int64: Final = mx.int64
uint8: Final = mx.uint8
uint16: Final = mx.uint16
uint32: Final = mx.uint32
uint64: Final = mx.uint64
float16: Final = mx.float16
bfloat16: Final = mx.bfloat16
float32: Final = mx.float32
float64: Final = mx.float64
complex64: Final = mx.complex64

bool_: Final = bool
int_: Final = int64
intp: Final = int64
double: Final = float64
