"""A small model's exports give Python's answers, and its header compiles within its budget."""

import ctypes
import re
from dataclasses import replace

import numpy as np
import pytest
from exported import TEXTS, check_c, check_onnx, compile_c, feed_for, needs_gcc, run_c, run_onnx
from firmware import PROCESSORS, emulate, measure, needs_arm
from small_models import KINDS, small_model

import briskmlp as bm
from briskmlp.models.small.footprint import footprint
from briskmlp.models.small.integers import IntegerLayer

ALL = pytest.mark.parametrize("kind", KINDS)


def answers(model, X):
    is_number = model.members[0].integers.link == "identity"
    return (model.predict if is_number else model.predict_proba)(X).reshape(len(X), -1)


def assert_same(model, X, outputs):
    """Numbers are the same to the last bit, and probabilities to a float's precision."""
    exact = model.members[0].integers.link == "identity"
    expected = answers(model, X)
    np.testing.assert_allclose(
        outputs.reshape(expected.shape), expected, 0 if exact else 1e-6, 0 if exact else 1e-37
    )


@needs_gcc
@ALL
def test_exports_answer_as_python_does(tmp_path, kind):
    model, X = small_model(kind)
    model.save(tmp_path / "m.json")
    loaded, raw = bm.load(tmp_path / "m.json"), model.encoder.read(X)
    assert np.array_equal(answers(loaded, X), answers(model, X)) and np.ptp(answers(model, X)) > 0
    feed = feed_for(loaded, tmp_path, X) if model.encoder.schema else {"X": X}
    check_onnx(loaded, tmp_path, X, feed)
    assert_same(model, X, run_onnx(loaded, tmp_path, feed)[-1])
    library = compile_c(loaded, tmp_path)
    check_c(loaded, library, X, raw)
    assert_same(model, X, run_c(library, raw, answers(model, X).shape[1])[0])


@needs_gcc
def test_categories_go_by_their_text_or_as_gaps(tmp_path):
    model, X = small_model("threshold, dates")
    library, raw = compile_c(model, tmp_path, TEXTS), model.encoder.read(X)
    library.category.restype = ctypes.c_double
    for j in (2, 3):
        raw[:, j] = [library.category(j, text and text.encode()) for text in X[:, j]]
    assert np.isnan(raw[:, 3]).any() and (raw[:, 2] == -1).any()
    check_c(model, library, X, raw)


@needs_gcc
@pytest.mark.parametrize("bits", [2, 3, 5, 7, 8])
def test_random_layers_that_saturate_and_shift_both_ways(tmp_path, bits):
    model, X = small_model("least")
    member, random, top = model.members[0], np.random.default_rng(bits), 2 ** (bits - 1)
    layers = tuple(
        IntegerLayer(
            random.integers(-top, top, layer.weights.shape, np.int8),
            random.integers(-3000, 3000, len(layer.biases), np.int16),
            shift,
        )
        for layer, shift in zip(member.integers.layers, (bits - 6, bits, bits), strict=False)
    )
    integers = replace(member.integers, layers=layers, bits=bits)
    model = replace(model, members=[replace(member, integers=integers)])
    assert_same(model, X, run_c(compile_c(model, tmp_path), X, 1)[0])
    assert_same(model, X, run_onnx(model, tmp_path, {"X": X})[0])


@needs_arm
@ALL
def test_the_header_fits_and_has_no_arithmetic_on_floats(tmp_path, kind):
    model, _ = small_model(kind)
    needs = footprint(model)
    assert f"{needs.flash:,} bytes" in bm.export(model, tmp_path / "m.h")
    builds = [measure(tmp_path, name, level) for name in PROCESSORS for level in ("-Os", "-O2")]
    flash, ram, symbols = zip(*builds, strict=True)
    assert needs.flash - 600 < max(flash) <= needs.flash <= 1024 * model.settings.max_kb
    assert max(ram) <= needs.ram
    assert not re.findall(r"__aeabi_(?:c?[df]|u?[il]2[df])\w*|malloc", "".join(symbols))


@needs_arm
@ALL
@pytest.mark.parametrize("processor", ["M0", "M4F"])
def test_the_device_answers_as_python_does(tmp_path, kind, processor):
    model, X = small_model(kind)
    bm.export(model, tmp_path / "m.h")
    outputs, best = emulate(tmp_path, processor, model.encoder.read(X))
    assert_same(model, X, outputs)
    if model.task.is_exclusive:
        assert (model.classes_[best] == model.predict(X)).all()
