"""Clustering and simulation."""

import math

from benchmarks.programs.suite.program import program


# Rounding sends a few points that lie between two centres to either.
@program(points=(4_000, 1_000_000), tolerance=1e-2)
def kmeans(lib, inputs, points):
    """5 rounds of k-means with 64 centres."""
    x, ones = lib.load(inputs.uniform((points, 16))), lib.zeros(points) + 1

    @lib.compile
    def step(centres):
        nearest = ((centres * centres).sum(axis=1) - 2 * (x @ centres.T)).argmin(axis=1)
        counts = lib.add_at(lib.zeros(64), nearest, ones)
        return lib.add_at(lib.zeros((64, 16)), nearest, x) / counts[:, None]

    def run():
        centres = x[:64]
        for _ in range(5):
            centres = step(centres)
        return (centres,)

    return run


@program(cells=(128 * 128, 2_048 * 2_048))
def stencil(lib, inputs, cells):
    """20 sweeps of a five-point stencil, in place."""
    side = math.isqrt(cells)
    grid = lib.load(inputs.uniform((side, side)))

    @lib.compile
    def sweep(u):
        u[1:-1, 1:-1] = 0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])
        return u

    def run():
        nonlocal grid
        for _ in range(20):
            grid = sweep(grid)
        return (grid,)

    return run


@program(particles=(4_000, 4_000_000), cells=(32 * 32, 512 * 512))
def particles(lib, inputs, particles, cells):
    """5 steps of particles that deposit charge on a grid and follow its slope."""
    side = math.isqrt(cells)
    start, ones = lib.load(inputs.uniform((particles, 2), 0, side - 1.5)), lib.zeros(particles) + 1

    @lib.compile
    def step(position):
        cell = lib.integers(position)
        i, j = cell[:, 0], cell[:, 1]
        charge = lib.add_at(lib.zeros((side, side)), (i, j), ones)
        here = charge[i, j]
        force = lib.ns.stack([here - charge[i + 1, j], here - charge[i, j + 1]], axis=1)
        # A power of two keeps the product exact, so that all libraries find the same cells.
        return lib.ns.clip(position + force * 0.125, 0, side - 1.5), charge

    def run():
        position = start
        for _ in range(5):
            position, charge = step(position)
        return position, charge

    return run
