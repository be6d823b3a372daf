import ctypes
import os

import mlx.core as mx
import pytest


@pytest.fixture
def unfused():
    """Trace and replay without fusing, which runs a C++ compiler for each kernel. MLXIDX_TEST_FUSED=1 fuses too."""
    if not os.environ.get("MLXIDX_TEST_FUSED"):
        # `set_compile_mode(CompileMode::no_fuse)` is public in C++, but has no Python binding.
        ctypes.CDLL(mx.__file__)._ZN3mlx4core16set_compile_modeENS0_11CompileModeE(2)
    yield
    mx.enable_compile()
