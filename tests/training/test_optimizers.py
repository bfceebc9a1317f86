import json
from pathlib import Path

import numpy as np
import pytest

import briskmlp as bm
from briskmlp.training.schedules import SCHEDULES

# Two runs of the Ruby program that briskmlp succeeds.
TRACES = json.loads(Path(__file__).with_name("rprop_traces.json").read_text())


def with_biases(layers):
    return bm.Parameters(
        [np.array(m)[:, :-1] for m in layers], [np.array(m)[:, -1] for m in layers]
    )


def problem(rows=30):
    X = np.random.default_rng(0).normal(size=(rows, 3))
    return (
        bm.Network([3, 5, 2], "tanh", "identity", dtype="float64", seed=0),
        X,
        np.sin(2 * X[:, :2]),
    )


@pytest.mark.parametrize("trace", TRACES, ids=lambda trace: trace["name"])
def test_rprop_plus_reproduces_the_reference(trace):
    net, X, Y = bm.Network(trace["shape"], dtype="float64"), trace["inputs"], trace["targets"]
    net.parameters = with_biases(trace["initial_weights"])
    np.testing.assert_allclose(net.run(X), trace["initial_outputs"], 0, 1e-12)
    optimizer, history = bm.Rprop("rprop+", min_step=np.exp(-6)), []
    for after in trace["after"]:
        history += net.train(X, Y, optimizer, after["epochs"] - len(history), None, None).history
        np.testing.assert_allclose(net.parameters.flat, with_biases(after["weights"]).flat, 0, 1e-9)
        sizes = net.optimizer_state.slots["step_sizes"]
        np.testing.assert_allclose(sizes.flat, with_biases(after["step_sizes"]).flat, 0, 1e-9)
    np.testing.assert_allclose(history, trace["mse_before_each_update"][: len(history)], 0, 1e-9)


@pytest.mark.parametrize("l2", [0, 0.05])
@pytest.mark.parametrize("variant", ["rprop+", "rprop-", "irprop+", "irprop-"])
def test_rprop_variants_follow_the_paper(variant, l2):
    net, X, Y = problem()
    start = p = net.parameters
    is_weight = bm.Parameters([w * 0 + 1 for w in p.weights], [b * 0 for b in p.biases]).flat
    size, previous, move, before = 0.1 + 0 * p.flat, 0 * p.flat, 0 * p.flat, np.inf
    for _ in range(40):
        loss = net.loss(X, Y) + l2 / 2 * (is_weight * p.flat**2).sum()
        g = net.gradient(X, Y).flat + l2 * is_weight * p.flat
        flip = g * previous < 0
        size = np.clip(size * np.where(flip, 0.5, np.where(g * previous > 0, 1.2, 1)), 1e-6, 50)
        previous = np.where(flip & (variant != "rprop-"), 0, g)
        undo = variant == "rprop+" or (variant == "irprop+" and loss > before)
        move, before = np.where(flip & undo, -move, -np.sign(previous) * size), loss
        net.parameters = p = p + p.with_flat(move)
    net.parameters = start
    net.train(X, Y, bm.Rprop(variant), 40, l2=l2)
    np.testing.assert_allclose(net.parameters.flat, p.flat, 0, 1e-12)


def test_adam_with_a_schedule_and_learned_scales_follows_the_formula():
    net, X, Y = problem()
    start = net.parameters
    values, mean, square = np.concatenate([np.ones(3), start.flat]), 0, 0
    for t in range(1, 11):
        net.input_scales[:], net.parameters = values[:3], start.with_flat(values[3:])
        gradient = net.gradient(X, Y)
        by_scale = (gradient.weights[0] * net.parameters.weights[0]).sum(0) / values[:3]
        g = np.concatenate([by_scale, gradient.flat])
        mean, square = 0.9 * mean + 0.1 * g, 0.999 * square + 0.001 * g * g
        rate = 0.01 * (1 + np.cos(np.pi * (t - 1) / 10)) / 2 * np.r_[[4] * 3, [1] * start.flat.size]
        values = values - rate * mean / (1 - 0.9**t) / (np.sqrt(square / (1 - 0.999**t)) + 1e-8)
    net.input_scales[:], net.parameters = 1, start
    net.train(X, Y, bm.Adam(0.01, schedule="cosine"), 10, scale_rate=4)
    np.testing.assert_allclose(np.r_[net.input_scales, net.parameters.flat], values, 0, 1e-12)


@pytest.mark.parametrize(
    ("optimizer", "batch"),
    [(bm.Rprop(v), None) for v in ("rprop+", "rprop-", "irprop+", "irprop-")]
    + [
        (bm.SGD(0.05), 1),
        (bm.SGD(0.05, 0.9, True, "cosine"), 10),
        (bm.Adam(0.03, schedule="one_cycle"), 10),
    ],
)
def test_every_optimizer_converges(optimizer, batch):
    net, X, Y = problem()
    before = net.loss(X, Y)
    net.train(X, Y, optimizer, 500, batch)
    assert net.loss(X, Y) < before / 10


def test_one_cycle_rises_and_falls():
    np.testing.assert_allclose(
        SCHEDULES["one_cycle"](np.array([0, 0.2, 0.6, 1])), [0.04, 1, 0.5, 0], atol=1e-12
    )


def test_state_can_be_set_and_lasts_until_the_kind_changes():
    net, X, Y = problem()
    assert net.optimizer_state is None
    net.train(X, Y, epochs=3)
    state = net.optimizer_state
    state.slots["step_sizes"].flat[:], state.slots["last_gradient"].flat[:] = 0.125, 0
    net.optimizer_state, before = state, net.parameters
    net.train(X, Y, bm.Rprop(max_step=9), epochs=1)
    np.testing.assert_allclose(abs((net.parameters - before).flat), 0.125)
    assert net.optimizer_state.step == 4
    net.train(X, Y, bm.Adam(), epochs=1)
    assert net.optimizer_state.step == 1
