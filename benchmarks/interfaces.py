"""Speed through the other ways in: prediction, the estimators and the command line."""

import os
import subprocess
import sys
import tempfile
import time
import warnings
from contextlib import contextmanager
from pathlib import Path

import numpy as np

import briskmlp as bm

from .arena import CORES, processes, race, table
from .workloads import Workload

SKLEARN_TRAIN = """
import joblib, pandas
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
frame = pandas.read_csv("iris.csv")
X, X_test, y, y_test = train_test_split(frame.iloc[:, :-1], frame.iloc[:, -1])
model = make_pipeline(StandardScaler(), MLPClassifier()).fit(X, y)
print(model.score(X_test, y_test))
joblib.dump(model, "iris.joblib")
"""
SKLEARN_PREDICT = """
import joblib, pandas
print(joblib.load("iris.joblib").predict(pandas.read_csv("row.csv")))
"""


def repeated(function, times):
    def run():
        for _ in range(times):
            result = function()
        return lambda: float(np.ravel(result)[0])

    return run


def prediction_entry(name, workload, mnist, rows, times, threads):
    net, X = workload.network(), workload.data(mnist)[0][:rows]
    if name == "briskmlp":
        return repeated(lambda: net.run(X, threads=threads), times)
    import onnxruntime
    from onnx import TensorProto, helper, numpy_helper

    p, nodes, constants, flowing = net.parameters, [], [], "x"
    for i, (w, b, kind) in enumerate(zip(p.weights, p.biases, ("Relu", "Softmax"), strict=True)):
        constants += [
            numpy_helper.from_array(w.T.copy(), f"w{i}"),
            numpy_helper.from_array(b, f"b{i}"),
        ]
        nodes += [helper.make_node("Gemm", [flowing, f"w{i}", f"b{i}"], [f"z{i}"])]
        nodes += [helper.make_node(kind, [f"z{i}"], [flowing := f"a{i}"])]
    ends = (
        [helper.make_tensor_value_info(end, TensorProto.FLOAT, [None, None])]
        for end in ("x", flowing)
    )
    graph = helper.make_graph(nodes, "net", *ends, constants)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session, feed, wanted = (
        onnxruntime.InferenceSession(model.SerializeToString(), options),
        {"x": X},
        [flowing],
    )
    return repeated(lambda: session.run(wanted, feed)[0], times)


def prediction(mnist, rounds):
    lines, ratios = [], {}
    with processes(["briskmlp", "onnxruntime"]) as pools:
        for sizes in ((20, 100, 3), (784, 128, 10)):
            workload = Workload(sizes, "relu", "adam", 100, 50_000, 1, mnist=sizes[0] == 784)
            for rows, times in ((1, 5000), (50_000, 5)):
                entries = {
                    name: (prediction_entry, (name, workload, mnist, rows, times)) for name in pools
                }
                ours, theirs = race(pools, entries, rounds).values()
                assert abs(ours.check - theirs.check) < 1e-5
                label = f"Predict {'-'.join(map(str, sizes))}, {rows:,} row{'s' * (rows > 1)}"
                ratios[label] = theirs.seconds / ours.seconds
                lines.append(
                    [
                        label,
                        *(f"{t.seconds / times * 1e6:,.1f}" for t in (theirs, ours)),
                        f"{ratios[label]:.2f}x",
                    ]
                )
    table(["Microseconds", "ONNX Runtime", "Ours", "Over it"], lines)
    return ratios


def estimator_entry(name, job, times, threads):
    from sklearn.neural_network import MLPClassifier

    if threads != CORES:
        return None
    warnings.simplefilter("ignore")
    workload = Workload((20, 100, 3), "relu", "adam", 200, 20_000, 20)
    X, y = workload.data(None)
    model = (bm.MLPClassifier if name == "briskmlp" else MLPClassifier)((100,), max_iter=20)
    if job == "fit" and name == "peer":
        return repeated(
            lambda: workload.network().train(X, y, bm.Adam(), 20, 200, l2=5e-7).error, times
        )
    if job == "fit":
        return repeated(lambda: model.fit(X, y).n_iter_, times)
    model.partial_fit(X[:32], y[:32], classes=[0, 1, 2])
    if job == "partial_fit":
        return repeated(lambda: model.partial_fit(X[:32], y[:32]).n_iter_, times)
    method, row = getattr(model, job), X[:1]
    return repeated(lambda: method(row), times)


def estimators(rounds):
    jobs = (
        ("predict", 1000, "`predict`, one row", "scikit-learn"),
        ("predict_proba", 1000, "`predict_proba`, one row", "scikit-learn"),
        ("partial_fit", 300, "`partial_fit`, 32 rows", "scikit-learn"),
        ("fit", 3, "`fit`, 20,000 rows x 20", "`Network.train`"),
    )
    lines = []
    with processes(["briskmlp", "peer"]) as pools:
        for job, times, label, peer in jobs:
            entries = {name: (estimator_entry, (name, job, times)) for name in pools}
            ours, theirs = (t.seconds / times * 1e6 for t in race(pools, entries, rounds).values())
            lines.append([label, peer, f"{theirs:,.1f}", f"{ours:,.1f}", f"{theirs / ours:.2f}x"])
    table(["20-100-3, microseconds", "Beside", "Theirs", "Ours", "Over it"], lines)


TRAIN = ["-m", "briskmlp", "train", "iris.csv", "-o", "iris.safetensors"]
PREDICT = ["-m", "briskmlp", "predict", "iris.safetensors", "row.csv"]


@contextmanager
def iris_folder():
    """Gives a function that times Python on some arguments, in a folder with the iris data."""
    from sklearn.datasets import load_iris

    with tempfile.TemporaryDirectory() as folder:
        iris = load_iris(as_frame=True)
        iris.frame.to_csv(Path(folder, "iris.csv"), index=False)
        iris.data[:1].to_csv(Path(folder, "row.csv"), index=False)

        def timed(words, **settings):
            began, command, env = (
                time.perf_counter(),
                [sys.executable, *words],
                os.environ | settings,
            )
            subprocess.run(command, cwd=folder, env=env, check=True, capture_output=True)
            return time.perf_counter() - began

        yield timed


def commands(rounds):
    jobs = {
        "Train on iris": (["-c", SKLEARN_TRAIN], TRAIN),
        "Predict one row": (["-c", SKLEARN_PREDICT], PREDICT),
    }
    lines = []
    with iris_folder() as timed:
        for label, pair in jobs.items():
            theirs, ours = np.min([list(map(timed, pair)) for _ in range(rounds + 1)], 0)
            lines.append([label, f"{theirs:.2f}", f"{ours:.2f}", f"{theirs / ours:.2f}x"])
    table(["Whole process, seconds", "scikit-learn script", "Ours", "Over it"], lines)


def first_run():
    lines = []
    with iris_folder() as timed:
        for label, words in (("Train on iris", TRAIN), ("Predict one row", PREDICT)):
            with tempfile.TemporaryDirectory() as cache:
                lines.append(
                    [label, *(f"{timed(words, NUMBA_CACHE_DIR=cache):.1f}" for _ in range(2))]
                )
    table(["Whole process, seconds", "With an empty cache", "The next time"], lines)
