"""Learn ratings as products of embeddings, for users and items known only by 64-bit hashes."""

import mlx.core as mx
import numpy as np

import mlxidx as xp

IDS = 400  # Half of them users, half items.
WIDTH = 4
RATINGS = 20_000
BATCH = 1000


def make_ratings(rng):
    """Pairs of hashes, and a rating for each. Neighbouring hashes differ only in a bit that float64 would lose."""
    hashes = np.repeat(rng.integers(2**62, 2**63, IDS // 2, dtype=np.uint64) * 2, 2) + np.tile(
        np.uint64([0, 1]), IDS // 2
    )
    tastes = rng.normal(size=(IDS, WIDTH))
    pairs = rng.integers(0, IDS // 2, (RATINGS, 2)) + np.array([0, IDS // 2])
    ratings = tastes[pairs].prod(axis=1).sum(axis=1)
    return xp.asarray(hashes[pairs]), xp.asarray(ratings, dtype=xp.float32)


def squared_error(embeddings, ratings):
    """`embeddings` is (ratings, 2, WIDTH): a user's row and an item's."""
    return xp.sum((xp.vecdot(embeddings[:, 0], embeddings[:, 1]) - ratings) ** 2)


def main():
    rng = np.random.default_rng(0)
    hashes, ratings = make_ratings(rng)
    known, rows = xp.unique_inverse(hashes)  # Each hash gets a row of the table.
    table = xp.asarray(rng.normal(0, 0.1, (len(known), WIDTH)), dtype=xp.float32)

    def held_out_error():
        return xp.sqrt(squared_error(xp.take(table, rows[:BATCH], axis=0), ratings[:BATCH]) / BATCH)

    before = held_out_error()
    for _ in range(20):
        for start in range(BATCH, RATINGS, BATCH):
            batch = slice(start, start + BATCH)
            # Only the rows in the batch get a gradient. A row that occurs twice gets both updates.
            gradient = xp.grad(squared_error)(xp.take(table, rows[batch], axis=0), ratings[batch])
            table = table.at[rows[batch]].add(-0.02 * gradient)
        mx.eval(table)
    print(f"{len(known)} ids; the held-out error fell from {before:.3f} to {held_out_error():.3f}")


if __name__ == "__main__":
    main()
