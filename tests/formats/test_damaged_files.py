"""A damaged file is refused at load in one line, or else gives a model that works."""

import copy
import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st

import briskmlp as bm
from briskmlp.formats.blueprint import Blueprint
from briskmlp.formats.loading import load_image_model, load_model
from briskmlp.models.images.encoder import ImageEncoder
from briskmlp.models.members import Member
from briskmlp.models.tasks import Classification

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
HERE = Path(__file__).parent
OURS = [
    f"{kind}.{suffix}"
    for kind in ("network", "table", "numbers", "images")
    for suffix in ("json", "safetensors")
]
RELEASED = json.loads((HERE / "released/v2/predictions.json").read_text())
REMOVE = object()
STRANGERS = [
    *(REMOVE, None, True, 0, -1, 1.5, 10**12, 10**400, 1e300, float("nan")),
    *("", "x\ny", "\ud800", "U999999999", "category", [], [[]], [1, "a"], {}, {"a": 1}),
    *({"dtype": "float64", "values": values} for values in ([], 3, [[1, 2]], [0.5])),
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory, frame):
    folder, X = tmp_path_factory.mktemp("models"), np.random.default_rng(0).random((40, 2))
    small = {"hidden_layer_sizes": (2,), "max_iter": 2, "random_state": 0}
    network = bm.Network([2, 2, 1], seed=0)
    network.train(X, X[:, :1], epochs=2, validation=(X, X[:, :1]))
    pictures = (
        ImageEncoder("plain", (2, 2)),
        [Member(bm.Network([4, 2], seed=0))],
        Classification(np.arange(2)),
    )
    models = {
        "network": network,
        "table": bm.MLPClassifier(**small).fit(frame, frame["shape"]),
        "numbers": bm.MLPRegressor(early_stopping=True, validation_fraction=0.5, **small).fit(X, X),
        "images": bm.Model(*pictures),
    }
    for name in OURS:
        models[name.split(".")[0]].save(folder / name)
    (folder / "gson.json").write_bytes((HERE / "gson/gson_network.json").read_bytes())
    (folder / "fann.net").write_bytes((HERE / "scaled.net").read_bytes())
    return folder


def refused_or_usable(path, frame):
    try:
        model = load_model(path)
    except ValueError as error:
        assert str(error).startswith(f"cannot load {path}: ") and "\n" not in str(error)
        return
    X = np.full((3, model.encoder.width), 2.0)
    if schema := getattr(model.encoder, "schema", None):
        X = frame[:3, : len(schema.columns)]
        X.columns = [column.name for column in schema.columns]
    with np.errstate(all="ignore"):
        try:
            assert len(model.predict(X)) == 3
        except ValueError as error:  # a sound description, but no longer one of these cells
            assert schema and "column" in str(error)
            return
        if model.task.intervals:
            model.predict_interval(X)
        Blueprint.of(model)


def places(node, path=()):
    """Paths to every field, and to the first few entries of every list."""
    if isinstance(node, dict | list):
        for key in node if isinstance(node, dict) else range(min(len(node), 3)):
            yield (*path, key)
            yield from places(node[key], (*path, key))


def changed(document, place, stranger):
    node = document = copy.deepcopy(document)
    for key in place[:-1]:
        node = node[key]
    if stranger is REMOVE:
        del node[place[-1]]
    else:
        node[place[-1]] = stranger
    return json.dumps(document)


@pytest.mark.parametrize("name", [*OURS, "gson.json", "fann.net"])
@given(data=st.data())
def test_cut_or_flipped(folder, frame, name, data):
    content = bytearray((folder / name).read_bytes())
    at = data.draw(st.integers(0, len(content) - 3))
    (folder / "damaged").write_bytes(content[:at])
    with pytest.raises(ValueError, match="cannot load"):
        bm.load(folder / "damaged")
    content[at] ^= 1 << data.draw(st.integers(0, 7))
    (folder / "damaged").write_bytes(content)
    refused_or_usable(folder / "damaged", frame)


def damage_a_field(path, damaged, data):
    if path.suffix == ".json":
        document = json.loads(path.read_text())
    else:
        with safetensors.safe_open(path, "numpy") as file:
            document = json.loads(file.metadata()["briskmlp"])
    document.pop("checksum", None)  # which would refuse every change
    place = data.draw(st.sampled_from(list(places(document))))
    text = changed(document, place, data.draw(st.sampled_from(STRANGERS)))
    if path.suffix == ".json":
        damaged.write_text(text)
    else:
        safetensors.numpy.save_file(safetensors.numpy.load_file(path), damaged, {"briskmlp": text})
    return damaged


@pytest.mark.parametrize("name", [*OURS, "gson.json"])
@given(data=st.data())
def test_a_field_removed_or_retyped(folder, frame, name, data):
    refused_or_usable(damage_a_field(folder / name, folder / "damaged", data), frame)


@pytest.mark.parametrize("name", [name for name in RELEASED if "network" not in name])
@given(data=st.data())
def test_a_field_of_a_released_model(folder, name, data):
    """These have derived columns, words, intervals, a search and integers."""
    X = RELEASED[name]["X"]
    X = pl.DataFrame(X) if isinstance(X, dict) else np.array(X, float)
    damaged = damage_a_field(HERE / "released/v2" / name, folder / "damaged", data)
    try:
        model = bm.load(damaged)
    except ValueError as error:
        assert str(error).startswith("cannot load") and "\n" not in str(error)
        return
    with np.errstate(all="ignore"):
        try:
            for method in RELEASED[name]["answers"]:
                assert len(getattr(model, method)(X)) == 3
        except ValueError as error:  # a sound description, but no longer one for this call
            assert "column" in str(error) or "intervals" in str(error)


def test_a_table_model_is_no_image_model(folder):
    with pytest.raises(ValueError, match=r"table\.json: this model takes a table, not pictures"):
        load_image_model(folder / "table.json")


def test_complex_weights_are_refused(tmp_path):
    bm.Network([2, 3, 1]).save(path := tmp_path / "net.safetensors")
    with safetensors.safe_open(path, "numpy") as file:
        metadata = file.metadata()
    tensors = {k: x.astype(np.complex64) for k, x in safetensors.numpy.load_file(path).items()}
    try:
        safetensors.numpy.save_file(tensors, path, metadata)
    except safetensors.SafetensorError:
        pytest.skip("this safetensors has no complex type")
    with pytest.raises(ValueError, match="complex64"):
        bm.load(path)
