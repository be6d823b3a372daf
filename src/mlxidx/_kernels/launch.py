"""One kernel source, launched through `metal_kernel` or `cuda_kernel`."""

import os
from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache
from importlib.resources import files
from typing import Any, Final, Self

import mlx.core as mx

from mlxidx._base import device
from mlxidx._base.axes import Shape
from mlxidx._base.dtypes import UNSIGNED_OF_SIZE
from mlxidx._mlx import streams
from mlxidx._mlx.memory import MAX_BYTES, contiguous
from mlxidx._mlx.traces import TRACES, is_within

THREADS: Final = 256
# This many loads are issued before the first is needed.
FLIGHT: Final = 4
# The grid counts threads in an int32. Kernels that may need more groups loop.
MAX_GROUPS: Final = 2**22

# Metal binds a smaller input in another address space, which would need a variant of every kernel.
LEAST_INPUT: Final = 8

_BUFFER_TYPES: Final = [f"Buffer{slot}" for slot in range(31)]

_ALLOWED: Final = os.environ.get("MLXIDX_KERNELS") != "0"


def allowed() -> bool:
    """Whether a GPU's stream runs our kernels, and not their portable twins."""
    return _ALLOWED and not (TRACES and is_within("export"))


def enabled() -> bool:
    """Whether the current stream runs our kernels."""
    return allowed() and streams.backend() != "cpu"


def groups_for(items: int, per_group: int) -> int:
    """How many groups cover `items`, if the grid has room for them."""
    return min(-(-items // per_group), MAX_GROUPS)


@lru_cache(maxsize=1024)
def _numbers(values: tuple[int, ...]) -> mx.array:
    # Sizes are inputs, so a new size compiles nothing. They are kept, since CUDA must page in a new buffer.
    return mx.array([*values, *[0] * (LEAST_INPUT - len(values))], mx.int64)


def words(x: mx.array) -> mx.array:
    """`x` as unsigned words of its item size, so that one compiled kernel serves all dtypes of that size."""
    return mx.view(x, UNSIGNED_OF_SIZE[x.itemsize])


def _padded(x: mx.array) -> mx.array:
    return x if x.size >= LEAST_INPUT else mx.pad(mx.flatten(x), (0, LEAST_INPUT - x.size))


def _enumerations(namespace: str, values: Mapping[str, int]) -> str:
    return (
        f"namespace {namespace} {{ enum {{ {', '.join(f'{name} = {value}' for name, value in values.items())} }}; }}\n"
    )


class Kernel:
    """The kernel in `source/<name>.h`. What follows the line `// KERNEL` in a file is the function's body.

    The source reads each of `numbers`, which a launch gives by name, as `numbers[arg::NAME]`, and each of
    `constants` as `ix::NAME`.
    """

    def __init__(
        self,
        name: str,
        inputs: str,
        outputs: str,
        numbers: str,
        needs: str = "",
        **constants: int,
    ) -> None:
        self.name = name
        self._numbers = numbers.split()
        self._constants = {"THREADS": THREADS, "FLIGHT": FLIGHT, **constants}
        self._inputs = [*inputs.split(), "numbers"]
        self._outputs = outputs.split()
        self._is_strided = False
        self._files = [f"dialect_{streams.GPU}", "words", *needs.split(), name]

    def strided(self) -> Self:
        """This kernel, reading its first input as it lies, by `x_strides`. That has at least LEAST_INPUT elements."""
        self._is_strided = True
        return self

    @cached_property
    def _compiled(self) -> Any:
        folder = files("mlxidx._kernels") / "source"
        parts = [(folder / f"{name}.h").read_text().partition("// KERNEL\n") for name in self._files]
        make = mx.fast.metal_kernel if streams.GPU == "metal" else mx.fast.cuda_kernel
        header, body = "".join(part[0] for part in parts), "".join(part[2] for part in parts)
        slots = {name.upper(): slot for slot, name in enumerate(self._numbers)}
        shared = _enumerations("ix", self._constants) + _enumerations("arg", slots)
        return make(f"mlxidx_{self.name}", self._inputs, self._outputs, body, shared + header, not self._is_strided)

    def __call__(
        self,
        inputs: Sequence[mx.array],
        numbers: Mapping[str, int],
        outputs: Sequence[tuple[Shape, mx.Dtype]],
        groups: int,
        zeroed: bool = False,
        **template: bool | int | mx.Dtype,
    ) -> list[mx.array]:
        """Queue `groups` groups of THREADS threads. No input or output may be empty."""
        for x in inputs[self._is_strided :]:
            if x.nbytes > MAX_BYTES:  # A broadcast, which the launch would copy out in full.
                device.check_size(x.shape, x.dtype)
        output_dtypes = [dtype for _, dtype in outputs]
        arguments = list(template.items())
        if streams.GPU == "metal":
            inputs = [_padded(x) for x in inputs]
        else:
            # MLX 0.32.5 reuses a compiled CUDA kernel for other dtypes, unless they are template arguments.
            arguments += zip(_BUFFER_TYPES, [*(x.dtype for x in inputs), *output_dtypes], strict=False)
        if self._is_strided:
            inputs = [inputs[0], *map(contiguous, inputs[1:])]
        return self._compiled(
            inputs=[*inputs, _numbers(tuple([int(numbers[name]) for name in self._numbers]))],
            output_shapes=[shape for shape, _ in outputs],
            output_dtypes=output_dtypes,
            grid=(groups * THREADS, 1, 1),
            threadgroup=(THREADS, 1, 1),
            template=arguments,
            init_value=0 if zeroed else None,
            stream=mx.gpu,
        )
