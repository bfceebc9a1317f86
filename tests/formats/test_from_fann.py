"""libfann writes the files and gives the answers, where it is installed."""

import ctypes.util
from ctypes import POINTER, c_float, c_void_p
from pathlib import Path

import numpy as np
import pytest

import briskmlp as bm

X = np.random.default_rng(0).normal(0, 3, (50, 3)).astype(np.float32)
SCALED = (Path(__file__).parent / "scaled.net").read_text()


@pytest.fixture(scope="module")
def fann():
    if not (name := ctypes.util.find_library("floatfann")):
        pytest.skip("libfann is not installed (Debian: libfann-dev)")
    library = ctypes.CDLL(name)
    for maker in ("standard_array", "shortcut_array", "sparse_array", "from_file"):
        getattr(library, f"fann_create_{maker}").restype = c_void_p
    library.fann_read_train_from_file.restype = c_void_p
    library.fann_run.restype = POINTER(c_float * 2)
    return library


def create(fann, hidden, output):
    net = c_void_p(fann.fann_create_standard_array(4, (ctypes.c_uint * 4)(3, 5, 4, 2)))
    fann.fann_set_activation_function_hidden(net, hidden)
    fann.fann_set_activation_function_output(net, output)
    fann.fann_set_activation_steepness(net, c_float(1.3), 1, 2)
    fann.fann_set_activation_steepness_output(net, c_float(0.8))
    ctypes.CDLL(None).srand(1)
    fann.fann_randomize_weights(net, c_float(-1), c_float(1))
    return net


def save(fann, net, folder):
    fann.fann_save(net, bytes(folder / "a.net"))
    return folder / "a.net"


def answers(fann, path, rows, scaled=False):
    net, results = c_void_p(fann.fann_create_from_file(bytes(path))), []
    for row in rows.copy():
        if scaled:
            fann.fann_scale_input(net, row.ctypes)
        results.append(np.array(fann.fann_run(net, row.ctypes).contents))
        if scaled:
            fann.fann_descale_output(net, results[-1].ctypes)
    return np.array(results)


@pytest.mark.parametrize("code", [0, 3, 4, 5, 6])
def test_outputs_are_libfanns(fann, tmp_path, code):
    path = save(fann, create(fann, code, code), tmp_path)
    np.testing.assert_allclose(bm.load(path).run(X), answers(fann, path, X), atol=2e-6)


@pytest.mark.parametrize("output", [0, 4, 5])
def test_scaling_is_folded_in_and_the_network_saves_and_trains(fann, tmp_path, output):
    rows, targets = X * np.float32([1, 50, 0.1]) + 100, X[:, :2] * [10, 2] + [300, -4]
    np.savetxt(tmp_path / "a.data", np.hstack([rows, targets]), header="50 3 2", comments="")
    net = create(fann, 4, output)
    data = c_void_p(fann.fann_read_train_from_file(bytes(tmp_path / "a.data")))
    fann.fann_set_scaling_params(net, data, *map(c_float, (-1, 2, 0.1, 0.9)))
    path = save(fann, net, tmp_path)
    bm.load(path).save(tmp_path / "a.json")
    network = bm.load(tmp_path / "a.json")
    np.testing.assert_allclose(network.run(rows), answers(fann, path, rows, True), 1e-5, 1e-5)
    before = network.loss(rows, targets)
    assert network.train(rows, targets, bm.Rprop(initial_step=1e-4), 100).error < before


def test_shortcut_and_sparse_networks_are_refused(fann, tmp_path):
    sizes = (ctypes.c_uint * 3)(6, 6, 2)
    for kind, rate in (("shortcut", ()), ("sparse", (c_float(0.5),))):
        net = c_void_p(getattr(fann, f"fann_create_{kind}_array")(*rate, 3, sizes))
        with pytest.raises(ValueError, match=f"it is a {kind} network"):
            bm.load(save(fann, net, tmp_path))


@pytest.mark.parametrize(("code", "leak"), [(18, 0), (19, 0.01)])
def test_the_rectifiers_and_constant_columns_of_later_versions(tmp_path, code, leak):
    (tmp_path / "a.net").write_text(SCALED.replace(", 4, ", f", {code}, "))
    a = np.column_stack([(X[:, 0] - 2.5) / 1.5, X[:, 1]])
    for weights, biases in (([[1, -2], [0.5, 3]], [0.25, -1]), ([[2, -1.5]], [0.75])):
        z = 0.5 * (a @ np.transpose(weights) + biases)
        a = np.maximum(z, leak * z)
    expected = (a / 0.5 - 1) * 3.5 + 5.5
    np.testing.assert_allclose(bm.load(tmp_path / "a.net").run(X[:, :2]), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (", 4, ", ", 10, ", r"layer 1 has the activation FANN_ELLIOT \(code 10\)"),
        ("0) (3, 4, 0.5) (3", "0) (3, 5, 0.5) (3", "layer 1 mixes"),
        (", 4, 0.5", ", 4, 100", "steepness outside"),
        ("FLO_2.1", "FIX_2.0", "FANN_FIX_2.0.*floating point"),
        ("(4, -1.5)", "(2, -1.5)", "layer 2 is not fully connected"),
        ("0.75)", "0.7", "connections line is cut short"),
        ("sizes=3 3 2", "sizes=3 3000000000000 2", "neurons line has 24 numbers"),
    ],
)
def test_what_cannot_be_imported_is_named(tmp_path, old, new, message):
    (tmp_path / "a.net").write_text(SCALED.replace(old, new))
    with pytest.raises(ValueError, match=message):
        bm.load(tmp_path / "a.net")
