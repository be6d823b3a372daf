"""Parts of a language model's inference."""

import numpy as np

from benchmarks.programs.suite.program import big_table, program

WIDTH = 128


def attend(lib, query, keys, values):
    scores = (keys @ query[:, :, None])[:, :, 0] * WIDTH**-0.5
    return (lib.softmax(scores)[:, None, :] @ values)[:, 0]


@program(batch=(1, 64), vocabulary=(2_000, 32_000))
def decoding(lib, inputs, batch, vocabulary):
    """Greedy decoding of 32 tokens with a cache."""
    table, positions = lib.load(inputs.uniform((vocabulary, WIDTH))), lib.load(inputs.uniform((32, WIDTH)))
    wq, wk, wv = (lib.load(inputs.weights(WIDTH, WIDTH)) for _ in range(3))
    head, prompt = lib.load(inputs.weights(WIDTH, vocabulary)), lib.load(inputs.indices(batch, vocabulary))

    @lib.compile
    def step(token, keys, values, t):
        x = table[token] + positions[t]
        keys[:, t] = x @ wk
        values[:, t] = x @ wv
        x = x + attend(lib, x @ wq, keys[:, : t + 1], values[:, : t + 1])
        return (x @ head).argmax(axis=1), keys, values

    def run():
        token, tokens = prompt, []
        keys, values = lib.zeros((batch, 32, WIDTH)), lib.zeros((batch, 32, WIDTH))
        for t in range(32):
            token, keys, values = step(token, keys, values, t)
            tokens.append(token)
        return lib.ns.stack(tokens), values

    return run


@program(batch=(4, 128), blocks=(256, 32_768))
def paged_decoding(lib, inputs, batch, blocks):
    """16 decoding steps on a paged cache. The host sends each step's block table."""
    keys, values = (big_table(lib, inputs, blocks * 16, WIDTH).reshape(blocks, 16, WIDTH) for _ in range(2))
    wq, wk, wv = (lib.load(inputs.weights(WIDTH, WIDTH)) for _ in range(3))
    start = lib.load(inputs.uniform((batch, WIDTH)))
    pages = inputs.indices(batch * 8, blocks, "distinct").reshape(batch, 8)

    @lib.compile
    def step(x, keys, values, pages, offset):
        last = pages[:, -1]
        keys[last, offset] = x @ wk
        values[last, offset] = x @ wv
        context = [cache[pages].reshape(batch, -1, WIDTH)[:, : 7 * 16 + offset + 1] for cache in (keys, values)]
        return lib.ns.tanh(x + attend(lib, x @ wq, *context)), keys, values

    def run():
        nonlocal keys, values
        x = start
        for offset in range(16):
            x, keys, values = step(x, keys, values, lib.asarray(pages), offset)
            lib.end_step(x, keys, values)
        return x, keys, values

    return run


@program(tokens=(256, 16_384))
def experts(lib, inputs, tokens):
    """4 layers that route tokens to 8 experts by `argsort`, and drop those beyond an expert's capacity."""
    capacity = tokens // 6
    layers = [(lib.load(inputs.weights(WIDTH, 8)), lib.load(inputs.weights(8, WIDTH, WIDTH))) for _ in range(4)]
    start = lib.load(inputs.uniform((tokens, WIDTH)))
    places, each = lib.load(np.arange(tokens)), lib.load(np.arange(8)[:, None])

    @lib.compile
    def layer(x, router, weights):
        choice = (x @ router).argmax(axis=1)
        order = lib.argsort(choice)
        expert = choice[order]
        rank = places - (choice < each).sum(axis=1)[expert]
        kept = rank < capacity
        slot = lib.ns.where(kept, rank, capacity)
        batches = lib.zeros((8, capacity + 1, WIDTH))
        batches[expert, slot] = x[order]
        out = lib.zeros(x.shape)
        out[order] = lib.ns.tanh(batches @ weights)[expert, slot] * kept[:, None]
        return x + out

    def run():
        x = start
        for router, weights in layers:
            x = layer(x, router, weights)
        return (x,)

    return run
