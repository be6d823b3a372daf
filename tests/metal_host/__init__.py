"""A stand-in for an Apple GPU on Linux.

`compiler` checks and builds the exact source that `mx.fast.metal_kernel` generates, `launcher` runs it with
the library's own grid, and `simulation` makes MLX look and refuse as it does on a Mac. Threads take turns,
so this shows neither speed nor most races, nor whether Apple's compiler accepts the source.
"""
