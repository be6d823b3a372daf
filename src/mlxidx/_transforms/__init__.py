"""MLX's function transforms, with `Array`s inside and out, and with the checks and writes of eager code."""
