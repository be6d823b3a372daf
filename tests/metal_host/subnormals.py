"""Apple's GPUs take float32 subnormals for zero. So does a thread of this machine in its flush-to-zero mode."""

import contextlib
import ctypes
import platform

import mlx.core as mx

# The word of glibc's `fenv_t` that holds the mode, and its bits: those of MXCSR, and of FPCR.
_WORD, _BITS = {"x86_64": (7, 0x8040), "aarch64": (0, 1 << 24)}.get(platform.machine(), (0, 0))

_new_stream, _eval, _add = mx.new_thread_unsafe_stream, mx.eval, mx.add


@contextlib.contextmanager
def flushed():
    """Flush on this thread, and on each thread that it starts meanwhile."""
    libm, usual = ctypes.CDLL("libm.so.6"), (ctypes.c_uint32 * 8)()
    libm.fegetenv(usual)
    flushing = type(usual)(*usual)
    flushing[_WORD] |= _BITS
    libm.fesetenv(flushing)
    try:
        yield
    finally:
        libm.fesetenv(usual)


def new_stream(flushes):
    """A CPU stream for every thread. Its worker is started here, and keeps the mode that it starts in."""
    with flushed() if flushes else contextlib.nullcontext():
        stream = _new_stream(mx.cpu)
        _eval(_add(1, 1, stream=stream))
    return stream
