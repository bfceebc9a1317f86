"""The update rules against PyTorch's, from recorded numbers.

To record them again, run this file with a Python that has PyTorch.
"""

import json
from pathlib import Path

import numpy as np
import pytest

import briskmlp as bm

RECORD = Path(__file__).with_name("pytorch_weights.json")
STEPS = 40
CASES = {
    "rprop": (bm.Rprop("irprop-"), "Rprop", {"lr": 0.1}),
    "sgd": (bm.SGD(0.1), "SGD", {"lr": 0.1}),
    "momentum": (bm.SGD(0.1, 0.9), "SGD", {"lr": 0.1, "momentum": 0.9}),
    "nesterov": (bm.SGD(0.1, 0.9, True), "SGD", {"lr": 0.1, "momentum": 0.9, "nesterov": True}),
    "adamw": (bm.Adam(0.01, weight_decay=0.3), "AdamW", {"lr": 0.01, "weight_decay": 0.3}),
}


def problem():
    """Made by formulas, so that no change to a random generator or an initialiser alters it."""
    net = bm.Network([3, 5, 2], "tanh", "identity", dtype="float64")
    net.parameters = net.parameters.with_flat(np.sin(np.arange(1.0, 33) ** 2) / 2)
    X = 1.5 * np.cos(np.arange(90.0) ** 2).reshape(30, 3)
    return net, X, np.sin(2 * X[:, :2])


@pytest.mark.parametrize("case", CASES)
def test_optimizers_equal_pytorchs(case):
    net, X, Y = problem()
    net.train(X, Y, CASES[case][0], STEPS)
    np.testing.assert_allclose(net.parameters.flat, json.loads(RECORD.read_text())[case], 0, 1e-9)


def trained_by_pytorch(name, settings):
    import torch

    net, X, Y = problem()
    sides = net.parameters.weights, net.parameters.biases
    w, b = ([torch.tensor(x, requires_grad=True) for x in side] for side in sides)
    groups = [{"params": w}, {"params": b, "weight_decay": 0}]
    optimizer = getattr(torch.optim, name)(groups, **settings)
    for _ in range(STEPS):
        optimizer.zero_grad()
        outputs = torch.tanh(torch.tensor(X) @ w[0].T + b[0]) @ w[1].T + b[1]
        ((outputs - torch.tensor(Y)) ** 2).mean().backward()
        optimizer.step()
    return bm.Parameters(*([x.detach().numpy() for x in side] for side in (w, b))).flat.tolist()


if __name__ == "__main__":
    from importlib.metadata import version

    record = {case: trained_by_pytorch(*theirs) for case, (_, *theirs) in CASES.items()}
    RECORD.write_text(json.dumps({"torch": version("torch"), **record}) + "\n")
