"""Running exports, by ONNX Runtime and by a C compiler, and comparing them with Python."""

import ctypes
import shutil
import subprocess

import numpy as np
import onnx
import onnxruntime
import pytest

from briskmlp.formats.exporting import export
from briskmlp.models.tasks import Classification

needs_gcc = pytest.mark.skipif(not shutil.which("gcc"), reason="gcc is not installed")
GCC = ["gcc", "-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic"]
SHIM = """#include "m.h"
void run(const double *x, double *y, int *best) {
    m_real in[M_INPUTS], out[M_OUTPUTS];
    for (int i = 0; i < M_INPUTS; i++) in[i] = (m_real)x[i];
    (void)best; %s m_predict(in, out);
    for (int i = 0; i < M_OUTPUTS; i++) y[i] = out[i];
}
"""
TEXTS = """double category(int i, const char *text) { return m_category(i, text); }
const char *name(int i) { return m_input_name(i); }
"""


def close(actual, expected):
    assert actual.shape == expected.shape
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-5 * np.abs(expected).max())


def run_onnx(trained, folder, feed):
    export(trained, folder / "m.onnx")
    onnx.checker.check_model(folder / "m.onnx", full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(folder / "m.onnx", options).run(None, feed)


def compile_c(trained, folder, more=""):
    export(trained, folder / "m.h")
    picks = "int m_predict" in (folder / "m.h").read_text()
    (folder / "shim.c").write_text(SHIM % ("*best =" if picks else "") + more)
    subprocess.run([*GCC, "-shared", "-fPIC", "shim.c", "-om.so", "-lm"], cwd=folder, check=True)
    return ctypes.CDLL(str(folder / "m.so"))


def run_c(library, rows, width):
    outputs, best = np.empty((len(rows), width)), np.empty((len(rows), 1), np.intc)
    for x, y, pick in zip(np.array(rows, float, order="C"), outputs, best, strict=True):
        library.run(x.ctypes, y.ctypes, pick.ctypes)
    return outputs, best[:, 0]


def check_onnx(model, folder, data, feed):
    prediction, *rest = run_onnx(model, folder, feed)
    expected = model.predict(data)
    if isinstance(model.task, Classification):
        as_text = expected.dtype.kind in "MS"
        assert prediction.tolist() == (expected.astype(str) if as_text else expected).tolist()
        close(rest[0], model.predict_proba(data))
    else:
        close(prediction, expected)


def check_c(model, library, data, rows):
    classes = isinstance(model.task, Classification)
    expected = (model.predict_proba if classes else model.predict)(data).reshape(len(rows), -1)
    outputs, best = run_c(library, rows, expected.shape[1])
    close(outputs, expected)
    if classes and not model.task.multilabel:
        assert (model.classes_[best] == model.predict(data)).all()


def feed_for(model, folder, frame):
    """A frame's columns, each in the type that the model's ONNX graph declares."""
    export(model, folder / "m.onnx")
    raw, feed = model.encoder.read(frame), {}
    for declared, column in zip(onnx.load(folder / "m.onnx").graph.input, raw.T, strict=True):
        dtype = onnx.helper.tensor_dtype_to_np_dtype(declared.type.tensor_type.elem_type)
        texts = frame[declared.name].cast(str).fill_null("").to_numpy()
        feed[declared.name] = texts if dtype.kind == "O" else column.astype(dtype)
    return feed
