"""The cache, threads, fork and Ctrl-C."""

import os
import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numba.core import event

import briskmlp as bm
from briskmlp.engine import stepper as stepping
from briskmlp.engine.parallel import pace, threads

X = np.random.default_rng(0).normal(size=(4000, 100)).astype(np.float32)
LABELS = X[:, :3].argmax(1)
PREDICT = """
import briskmlp as bm
from numba.core import event
with event.install_recorder("numba:compile") as compiled:
    net = bm.Network([1, 1], output="leaky_relu")
    net.parameters = bm.Parameters([[[1]]], [[0]])
    print(round(float(net.run([-100.0])[0])), bool(compiled.buffer))
"""


def trained(threads=2, rows=4000, **more):
    net = bm.Network([100, 200, 3], "relu", "softmax", "cross_entropy", seed=0)
    net.train(X[:rows], LABELS[:rows], bm.Adam(), 3, 500, threads=threads, **more)
    return net


def test_cold_starts_at_once_then_the_cache_then_an_edit(tmp_path):
    package = tmp_path / "briskmlp"
    shutil.copytree(Path(bm.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    # A file in the folder's place stops even root from writing there, as in a read-only install.
    (package / "engine" / "__pycache__").touch()
    env = os.environ | {"PYTHONPATH": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path / "cache")}
    env.pop("NUMBA_CACHE_DIR", None)

    def start():
        return subprocess.Popen(
            [sys.executable, "-c", PREDICT], env=env, stdout=subprocess.PIPE, text=True
        )

    assert [process.communicate()[0] for process in (start(), start())] == ["-1 True\n"] * 2
    assert start().communicate()[0] == "-1 False\n"
    source = package / "core" / "functions.py"
    source.write_text(source.read_text().replace("0.01 * z", "0.05 * z"))
    assert start().communicate()[0] == "-5 True\n"


def test_a_new_shape_compiles_nothing():
    trained().run(X)
    with event.install_recorder("numba:compile") as compiled:
        net = bm.Network([100, 7, 33, 5], "relu", "softmax", "cross_entropy")
        net.train(X, LABELS, bm.Adam(), 1, 13, dropout=0.1)
        net.run(X[0])
    assert not compiled.buffer


def test_the_result_does_not_depend_on_whether_helpers_turn_up(monkeypatch):
    together = trained(threads=3).parameters
    assert trained(threads=3).parameters == together
    monkeypatch.setattr(pace.Pace, "together", lambda self, steps: False)
    assert trained(threads=3).parameters == together


def test_a_long_step_is_watched_even_when_no_helpers_are_wanted(monkeypatch):
    expected = trained().parameters
    monkeypatch.setattr(pace.Pace, "together", lambda self, steps: False)
    monkeypatch.setattr(stepping, "STINT_COST", 1)  # every step counts as long
    assert trained().parameters == expected


def test_many_threads_train_and_predict_at_once():
    net = trained()
    expected = net.run(X)
    with ThreadPoolExecutor(8) as pool:
        assert all(other.parameters == net.parameters for other in pool.map(trained, [2] * 8))
        assert all((outputs == expected).all() for outputs in pool.map(net.run, [X] * 16))
        np.testing.assert_array_equal(list(pool.map(net.run, X)), expected)


def test_thread_limits(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1, 2, 3, 4}, raising=False)
    monkeypatch.delenv("NUMBA_NUM_THREADS", raising=False)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    assert threads.available() == 5
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    assert threads.available() == 2


def test_joblib_workers_get_their_share_of_the_cores():
    from joblib import Parallel, delayed

    assert Parallel(n_jobs=-1)(delayed(threads.available)() for _ in range(2)) == [1, 1]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_trains_on_threads_of_its_own():
    expected = trained().parameters
    if not (child := os.fork()):
        signal.alarm(60)
        os._exit(0 if trained().parameters == expected else 1)
    assert os.waitpid(child, 0)[1] == 0


@pytest.mark.parametrize(
    ("hidden", "batch"), [(50, 100), (3000, None)], ids=["short", "long steps"]
)
def test_ctrl_c_leaves_a_usable_network(ctrl_c, hidden, batch):
    net = bm.Network([100, hidden, hidden // 5, 3], "relu", "softmax", "cross_entropy")
    net.train(X[:9], LABELS[:9], bm.Adam(), 1)
    threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        net.train(X, LABELS, bm.Adam(), 10**7, batch)
    stopped = net.parameters
    assert net.optimizer_state.step == 1 + net.result.steps
    assert np.isfinite(net.run(X)).all()
    assert net.parameters == stopped  # no thread is still at work


def test_the_callers_floating_point_mode_is_restored():
    trained()
    assert np.float32(1e-38) / np.float32(100) > 0
