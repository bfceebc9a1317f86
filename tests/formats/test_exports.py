"""Exports are run by ONNX Runtime and by a C compiler, and compared with Python's answers."""

import ctypes
import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import onnx
import polars as pl
import pytest
from exported import GCC, TEXTS, check_c, check_onnx, close, compile_c, needs_gcc, run_c, run_onnx
from scipy import sparse

import briskmlp as bm
from briskmlp.formats.exporting import export
from briskmlp.models.images.building import image_fitting
from briskmlp.network.activations import ACTIVATIONS
from briskmlp.training.settings import Settings

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
X = np.random.default_rng(0).normal(2, 3, (60, 4)).astype(np.float32)
GAPPY = np.where(np.arange(X.size).reshape(X.shape) % 7 == 0, np.nan, X)
THIRDS = np.arange(60) % 3
QUICK = {"max_iter": 3, "random_state": 0}
PLAIN = {"hidden_layer_sizes": (5,), **QUICK}


@needs_gcc
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("output", ["softmax", "sigmoid"])
def test_a_network_with_every_activation(tmp_path, dtype, output):
    hidden = [name for name in ACTIVATIONS if name != "softmax"]
    sizes = [4, *[6] * len(hidden), 3 if output == "softmax" else 1]
    network = bm.Network(sizes, hidden, output, dtype=dtype, seed=0)
    flat = np.random.default_rng(1).normal(0, 0.6, network.parameters.flat.size)
    network.parameters = network.parameters.with_flat(flat)
    network.input_scales[:] = [0.5, 2, -1, 3]
    close(run_onnx(network, tmp_path, {"X": X})[0], network.run(X))
    close(run_c(compile_c(network, tmp_path), X, sizes[-1])[0], network.run(X))


@needs_gcc
@pytest.mark.parametrize("name", [name for name in ACTIVATIONS if name != "softmax"])
def test_each_activation_over_its_whole_range(tmp_path, name):
    network = bm.Network([1, 1], output=name)
    network.parameters = bm.Parameters([[[1.0]]], [[0.0]])
    z = np.array([-200, *np.linspace(-4, 4, 81)], np.float32)[:, None]
    close(run_onnx(network, tmp_path, {"X": z})[0], network.run(z))
    close(run_c(compile_c(network, tmp_path), z, 1)[0], network.run(z))


ARRAY_MODELS = {
    "ensemble": (bm.MLPClassifier(**QUICK), THIRDS * 10),
    "text": (bm.MLPClassifier(**PLAIN), np.array(["é", '"', "*/"])[THIRDS]),
    "booleans": (bm.MLPClassifier(**PLAIN), THIRDS > 0),
    "floats": (bm.MLPClassifier(**PLAIN), THIRDS * 1.0),
    "dates": (bm.MLPClassifier(**PLAIN), THIRDS.astype("datetime64[D]")),
    "one class": (bm.MLPClassifier(**PLAIN), THIRDS * 0 + 7),
    "multi-label": (bm.MLPClassifier(**PLAIN), (X[:, :3] > 2).astype(int)),
    "regression": (bm.MLPRegressor(**QUICK), X[:, 0] * 1e4 + 1e6),
    "two targets": (bm.MLPRegressor(**PLAIN), X[:, :2]),
    "poisson": (bm.MLPRegressor(loss="poisson", **PLAIN), THIRDS * 5),
}


@needs_gcc
@pytest.mark.parametrize("kind", ARRAY_MODELS)
def test_a_model_of_arrays(tmp_path, kind):
    estimator, y = ARRAY_MODELS[kind]
    model, rows = estimator.fit(GAPPY, y).model_, np.vstack([GAPPY, GAPPY[::-1, ::-1] * 3])
    check_onnx(model, tmp_path, rows, {"X": rows})
    check_c(model, compile_c(estimator, tmp_path), rows, rows)


@needs_gcc
def test_a_model_of_sparse_rows(tmp_path):
    rows = np.where(X > 3, X, 0)
    model = bm.MLPClassifier(**PLAIN).fit(sparse.csr_array(rows), THIRDS).model_
    check_onnx(model, tmp_path, rows, {"X": rows})
    check_c(model, compile_c(model, tmp_path), rows, rows)


@needs_gcc
@pytest.mark.parametrize("output", ["softmax", "sigmoid"])
def test_a_model_of_images(tmp_path, output):
    digits, recipe = bm.load_dataset("digits"), Settings((8,), output=output, epochs=1, augment=0)
    model = image_fitting(digits, recipe.over(seed=0)).run()
    if output == "sigmoid":  # so that every output is tiny
        parameters = model.networks[0].parameters
        parameters.biases[-1][:] -= 20
        model.networks[0].parameters = parameters
    rows = digits.pixels[:30].reshape(30, -1).astype(np.float32)
    check_onnx(model, tmp_path, rows, {"X": rows})
    check_c(model, compile_c(model, tmp_path), rows, rows)


@needs_gcc
@pytest.mark.parametrize("settings", [QUICK, PLAIN])
def test_a_saved_model_of_a_table(tmp_path, frame, odd, settings):
    labels = np.array([odd, "x" * 5000, ""])[np.arange(len(frame)) % 3]
    frame = frame.drop("constant") if settings is PLAIN else frame  # a plain network would take it
    export(bm.MLPClassifier(**settings).fit(frame, labels), tmp_path / "m.json")
    model = bm.load(tmp_path / "m.json")
    shapes = ["Round", "round", "flat", "unseen", None, "NA"] * 15
    colours = [*frame["prediction"][:-4], "red", "mauve", "?", "na"]
    data = frame.with_columns(shape=pl.Series(shapes), prediction=pl.Series(colours))
    feed = {
        odd: data[odd].to_numpy().astype(np.float32),
        "prediction": data["prediction"].fill_null("").to_numpy(),
        "shape": data["shape"].fill_null("").to_numpy(),
        "when": (data["when"].dt.epoch("s") / 86400).to_numpy(),
        "seconds": data["seconds"].to_numpy(),
    }
    check_onnx(model, tmp_path, data, feed)

    library = compile_c(model, tmp_path, TEXTS + "const char *label(int i) { return m_label(i); }")
    header = (tmp_path / "m.h").read_text()
    assert "inputs[3], when: days since 1970-01-01" in header
    assert "double: float is too coarse for 'seconds', 'when'" in header
    library.category.restype = ctypes.c_double
    library.name.restype = library.label.restype = ctypes.c_char_p
    assert [library.name(i).decode() for i in range(5)] == list(feed)
    assert [library.label(i).decode() for i in range(3)] == sorted(set(labels))
    for j, name in ((1, "prediction"), (2, "shape")):
        feed[name] = [library.category(j, text and text.encode()) for text in data[name]]
    check_c(model, library, data, np.column_stack(list(feed.values())))


@needs_gcc
def test_two_headers_link_together_and_state_their_needs(tmp_path):
    first, second = bm.Network([2, 3, 1], seed=0), bm.Network([2, 1], dtype="float64", seed=1)
    line = export(first, tmp_path / "2 gates.h")
    assert re.search(r"model_2_gates_predict needs 52 bytes of flash.* 36 of RAM", line)
    export(second, tmp_path / "b.h", prefix="Two")
    both = '#include "2 gates.h"\n#include "b.h"\n#include "b.h"\n'
    (tmp_path / "other.c").write_text(both)
    (tmp_path / "main.c").write_text(
        both + "#include <stdio.h>\nint main(void) { float x[] = {1, 2}, y; double u[] = {1, 2}, v;"
        'model_2_gates_predict(x, &y); Two_predict(u, &v); printf("%.9f %.9f", y, v); }\n'
    )
    subprocess.run([*GCC, "-O2", "main.c", "other.c", "-lm"], cwd=tmp_path, check=True)
    printed = np.array(subprocess.check_output([tmp_path / "a.out"]).split(), float)
    close(printed, np.concatenate([first.run([1, 2]), second.run([1, 2])]))


@pytest.mark.parametrize("name", ["m.h", "m.onnx"])
def test_an_own_activation_is_refused_even_under_a_built_in_name(tmp_path, name):
    network = bm.Network([2, 2, 1], bm.Activation(lambda z: z, lambda z: 1, "relu"))
    with pytest.raises(ValueError, match=r"layer 1 has a user's own activation \('relu'\)"):
        export(network, tmp_path / name)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("trained", "name", "prefix", "message"),
    [
        (bm.Network([2, 1]), "m.txt", None, r"must end in one of \.onnx, \.h"),
        (bm.Network([2, 1]), "m.h", "a-b", "prefix must be a letter"),
        (bm.Network([2, 1]), "m.onnx", "a", "prefix is for a C header"),
        (bm.MLPClassifier(), "m.h", None, "MLPClassifier is not .* fitted"),
    ],
)
def test_a_wrong_request_is_explained(tmp_path, trained, name, prefix, message):
    with pytest.raises(ValueError, match=message):
        export(trained, tmp_path / name, prefix=prefix)


def test_without_onnx_the_error_has_the_install_command(tmp_path, monkeypatch):
    for module in ("to_onnx", "onnx_graph"):
        monkeypatch.delitem(sys.modules, f"briskmlp.formats.{module}", raising=False)
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(ValueError, match=r'pip install "\.\[onnx\]"'):
        export(bm.Network([2, 1]), tmp_path / "m.onnx")


@needs_gcc
@pytest.mark.parametrize("y", [THIRDS == 0, THIRDS > 0, np.eye(3)[THIRDS]])
def test_exports_obey_the_threshold(y, tmp_path):
    model = bm.MLPClassifier(**PLAIN).fit(X, y).model_
    positive, before = int(y.mean() < 0.5), model.predict(X)
    threshold = float(np.quantile(model.predict_proba(X)[:, positive], 0.85))
    model.task = replace(model.task, positive=positive, threshold=threshold)
    assert (model.predict(X) != before).any()
    check_onnx(model, tmp_path, X, {"X": X})
    metadata = {entry.key: entry.value for entry in onnx.load(tmp_path / "m.onnx").metadata_props}
    assert float(metadata["threshold"]) == threshold
    assert metadata.get("positive_class") == (str(bool(positive)) if y.ndim == 1 else None)
    check_c(model, compile_c(model, tmp_path), X, X)
