"""The errors of MLX 0.32.5 that only their text tells apart."""


def is_float64_on_gpu(error: ValueError) -> bool:
    """Whether a GPU stream refused to build an operation on float64."""
    return "float64 is not supported on the GPU" in str(error)


def is_from_trace(error: ValueError) -> bool:
    """Whether evaluation was refused because a transform is tracing the array. Python has no flag for a tracer."""
    return "transformation" in str(error)


def is_from_other_thread(error: RuntimeError) -> bool:
    """Whether evaluation was refused because the array was built on another thread's stream."""
    return "in current thread" in str(error)


def is_left_from_trace(error: Exception) -> bool:
    """Whether evaluation or fusion was refused because of a placeholder that is no longer marked as traced.

    Its trace has ended, or an inner `mx.grad` has cleared the mark of every array that it reached.
    """
    return "without a primitive" in str(error) or "only be called on evaled arrays" in str(error)


def is_input_captured(error: ValueError) -> bool:
    """Whether `mx.compile` refused a function that reaches one of the call's inputs by another way."""
    return "uncaptured inputs" in str(error)
