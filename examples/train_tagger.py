"""Train an `mlx.nn.Module` to tag the words of padded sentences, with a compiled step whose lookups are checked."""

import mlx.core as mx
import numpy as np
from mlx import nn, optimizers

import mlxidx as xp

WORDS = 30  # Word 0 pads a sentence.
TAGS = 4
LONGEST = 8
WIDTH = 16
BATCH = 64


def make_batch(rng):
    """Sentences of different lengths. A word's tag is decided by the word before it."""
    words = xp.asarray(rng.integers(1, WORDS, (BATCH, LONGEST)))
    words[xp.arange(LONGEST) >= xp.asarray(rng.integers(2, LONGEST + 1, (BATCH, 1)))] = 0
    tags = xp.zeros_like(words)
    tags[:, 1:] = words[:, :-1] % TAGS
    return words, tags


class Tagger(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(WORDS, WIDTH)
        self.dropout = nn.Dropout(0.1)
        self.output = nn.Linear(2 * WIDTH, TAGS)

    def __call__(self, words):
        vectors = self.embedding(words)  # Its table is an Array, so an unknown word raises.
        before = xp.zeros_like(vectors)
        before[:, 1:] = vectors[:, :-1]
        return self.output(self.dropout(xp.concat([before, vectors], axis=-1)))


def loss(model, words, tags):
    """The mean cross entropy of the words that are no padding."""
    scores = model(words)
    losses = xp.asarray(mx.logsumexp(scores, -1)) - xp.take_along_axis(scores, tags[..., None], axis=-1)[..., 0]
    losses[words == 0] = 0
    return xp.sum(losses) / xp.count_nonzero(words)


def main():
    mx.random.seed(0)
    rng = np.random.default_rng(0)
    model, optimizer = xp.returns_arrays(Tagger()), optimizers.Adam(0.05)
    optimizer.init(model.trainable_parameters())
    seen = xp.zeros(WORDS, dtype=xp.int32)
    state = [model, optimizer.state, seen]

    def step(words, tags):
        value, gradients = xp.value_and_grad(loss)(model, words, tags)
        optimizer.update(model, gradients)
        seen[words] = 1
        return value

    step = xp.compile(step, inputs=state, outputs=state)
    for _ in range(40):
        xp.eval(step(*make_batch(rng)), state)

    words, tags = make_batch(rng)
    is_right = xp.argmax(model.eval()(words), axis=-1) == tags
    print(f"Accuracy {xp.mean(is_right[words != 0]):.2f} after {optimizer.step} steps on {xp.sum(seen[1:])} words")

    words[0, 0] = WORDS
    try:
        step(words, tags)
    except IndexError as error:
        print(f"Refused, and still at step {optimizer.step}: {error}")


if __name__ == "__main__":
    main()
