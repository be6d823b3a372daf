"""Gradients and training steps."""

import numpy as np

from benchmarks.programs.suite.program import big_table, program


def cross_entropy(lib, logits, rows, labels):
    return (lib.logsumexp(logits) - logits[rows, labels]).mean()


def network_step(lib, inputs, nodes, edges, sum_messages):
    receivers = inputs.indices(edges, nodes)
    src, dst = lib.load(inputs.indices(edges, nodes)), lib.load(receivers)
    degree = lib.load(inputs.degrees(receivers, nodes)[:, None])
    features = lib.load(inputs.uniform((nodes, 64)))
    rows, labels = lib.load(np.arange(nodes)), lib.load(inputs.indices(nodes, 40, "skewed"))
    weights = [lib.load(inputs.weights(*shape)) for shape in [(64, 128), (128, 128), (128, 40)]]

    def loss(weights, h):
        for layer, w in enumerate(weights):
            h = (lib.relu(h) if layer else h) @ w
            h = h + sum_messages(h, dst, src) / degree
        return cross_entropy(lib, h, rows, labels)

    step = lib.compile(lib.value_and_grad(loss))

    def run():
        value, gradients = step(weights, features)
        return value, *gradients

    return run


@program(nodes=(3_000, 170_000), edges=(10_000, 1_200_000))
def graph_network(lib, inputs, nodes, edges):
    """The gradient of a graph network of 3 layers."""
    return network_step(lib, inputs, nodes, edges, lambda h, dst, src: lib.add_at(lib.zeros(h.shape), dst, h[src]))


@program(vocabulary=(1_000, 32_000), tokens=(256, 4_096))
def embedding(lib, inputs, vocabulary, tokens):
    """The gradient of an embedding lookup and a picked logit."""
    parameters = [lib.load(inputs.uniform((vocabulary, 64))), lib.load(inputs.weights(64, vocabulary))]
    ids, labels = (lib.load(inputs.indices(tokens, vocabulary, "skewed")) for _ in range(2))
    rows = lib.load(np.arange(tokens))

    def loss(parameters, ids, labels):
        table, head = parameters
        return cross_entropy(lib, table[ids] @ head, rows, labels)

    step = lib.compile(lib.value_and_grad(loss))

    def run():
        value, gradients = step(parameters, ids, labels)
        return value, *gradients

    return run


def descend(lib, loss, parameters, batches, rate):
    """A call that takes a step of gradient descent on each batch, which it fetches from the host."""
    gradient = lib.value_and_grad(loss)

    @lib.compile
    def step(parameters, *batch):
        value, gradients = gradient(parameters, *batch)
        return value, [p - rate * g for p, g in zip(parameters, gradients, strict=True)]

    def run():
        nonlocal parameters
        for batch in batches:
            value, parameters = step(parameters, *map(lib.asarray, batch))
            lib.end_step(value, *parameters)
        return value, *parameters

    return run


@program(users=(2_000, 500_000), items=(1_000, 100_000), batch=(256, 65_536))
def recommender(lib, inputs, users, items, batch):
    """4 training steps of a matrix factorisation, on batches from the host."""
    parameters = [big_table(lib, inputs, users, 32), big_table(lib, inputs, items, 32), lib.zeros(items)]
    batches = [
        (inputs.indices(batch, users), inputs.indices(batch, items), inputs.uniform(batch, 0, 5)) for _ in range(4)
    ]

    def loss(parameters, user, item, rating):
        tastes, traits, bias = parameters
        error = (tastes[user] * traits[item]).sum(axis=1) + bias[item] - rating
        return (error * error).sum()

    return descend(lib, loss, parameters, batches, rate=0.01)


@program(nodes=(3_000, 1_000_000), batch=(64, 4_096))
def sampled_network(lib, inputs, nodes, batch):
    """4 training steps of a graph network on two hops of neighbours, from seeds that the host draws."""
    features = big_table(lib, inputs, nodes, 64)
    neighbours = lib.load(inputs.indices(nodes * 8, nodes).reshape(nodes, 8))
    rows, labels = lib.load(np.arange(batch)), lib.load(inputs.indices(nodes, 16))
    parameters = [lib.load(inputs.weights(64, 64)), lib.load(inputs.weights(64, 16))]
    batches = [(inputs.indices(batch, nodes),) for _ in range(4)]

    def loss(parameters, seeds):
        inner, outer = parameters
        near = neighbours[seeds]
        hidden = lib.ns.tanh((features[near] + features[neighbours[near]].mean(axis=2)) @ inner)
        return cross_entropy(lib, (features[seeds] + hidden.mean(axis=1)) @ outer, rows, labels[seeds])

    return descend(lib, loss, parameters, batches, rate=0.1)
