import json
import string
from pathlib import Path

import numpy as np
import pytest

import briskmlp as bm
from briskmlp.formats.exporting import export
from briskmlp.formats.loading import load_image_model

FOLDER = Path(__file__).parent / "gson"
JAVA = json.loads((FOLDER / "gson_network_expected.json").read_text())


def test_outputs_costs_and_gradient_are_the_java_programs(tmp_path):
    network, x, y = bm.load(FOLDER / "gson_network.json"), [JAVA["input"]], [JAVA["target"]]
    np.testing.assert_allclose(network.run(x)[0], JAVA["output"], rtol=1e-13)
    assert 2 * network.loss(x, y) == pytest.approx(JAVA["squared_cost"], rel=1e-13)
    gradient = 2 * network.gradient(x, y)
    for name in ("weights", "biases"):
        theirs = JAVA["squared_cost_gradient"][name][1:]
        for ours, matrix in zip(getattr(gradient, name), theirs, strict=True):
            np.testing.assert_allclose(ours.ravel("F"), matrix["data"], rtol=1e-12)
    other = bm.Network(network.sizes, loss="cross_entropy", dtype="float64")
    other.parameters = network.parameters
    assert other.loss(x, y) == pytest.approx(JAVA["cross_entropy_cost"], rel=1e-9)
    assert network.train(x, y).below_error_threshold


@pytest.mark.parametrize(
    "labels",
    [
        list(range(10)),
        string.ascii_uppercase,
        string.digits + string.ascii_uppercase + "abdefghnqrt",
        string.digits + string.ascii_uppercase + string.ascii_lowercase,
    ],
)
def test_pictures_are_seen_the_right_way_up_after_saving_too(tmp_path, labels):
    rng, count = np.random.default_rng(0), len(labels)
    weights, pixels = rng.normal(0, 0.1, (count, 784)), rng.integers(0, 256, (5, 28, 28))
    document = {
        "weights": [None, {"rows": count, "columns": 784, "data": weights.ravel("F").tolist()}],
        "biases": [None, {"rows": count, "columns": 1, "data": [0] * count}],
        "layerSizes": [784, count],
    }
    (tmp_path / "java.json").write_text(json.dumps(document))
    export(bm.load(tmp_path / "java.json"), tmp_path / "ours.safetensors")
    stored = pixels.transpose(0, 2, 1).reshape(5, 784) / 255
    java = 1 / (1 + np.exp(-stored @ weights.T))
    for name in ("java.json", "ours.safetensors"):
        np.testing.assert_allclose(bm.load(tmp_path / name).run(stored), java)
        model = load_image_model(tmp_path / name)
        np.testing.assert_allclose(model.predict_proba(pixels), java / java.sum(1, keepdims=True))
        assert model.classes_.tolist() == list(labels)


def test_a_small_network_is_no_image_model():
    with pytest.raises(ValueError, match=r"gson_network\.json: this network takes 3 numbers"):
        load_image_model(FOLDER / "gson_network.json")
