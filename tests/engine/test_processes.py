"""The cache, threads, fork and Ctrl-C."""

import os
import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import numba
import numpy as np
import pytest
from numba.core import event
from numba.core.registry import cpu_target

import briskmlp as bm
from briskmlp.engine import stepper as stepping
from briskmlp.engine.parallel import pace, threads
from briskmlp.engine.simd import disk, jit
from briskmlp.engine.step import rules, steps

X = np.random.default_rng(0).normal(size=(4000, 100)).astype(np.float32)
LABELS = X[:, :3].argmax(1)
PREDICT = """
import briskmlp as bm
from numba.core import event
from numba.core.registry import cpu_target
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
    for folder in list(package.rglob("__init__.py")):
        folder.with_name("__pycache__").touch()
    env = os.environ | {"PYTHONPATH": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path / "cache")}
    env.pop("NUMBA_CACHE_DIR", None)

    def start():
        return subprocess.Popen(
            [sys.executable, "-c", PREDICT], env=env, stdout=subprocess.PIPE, text=True
        )

    answers = {process.communicate()[0] for process in (start(), start())}
    assert "-1 True\n" in answers and answers <= {"-1 True\n", "-1 False\n"}  # one may be far ahead
    for path in package.rglob("*.py"):  # as when a container's image is unpacked
        os.utime(path, (0, 0))
    assert start().communicate()[0] == "-1 False\n"
    source = next(path for path in package.rglob("*.py") if "0.01 * z" in path.read_text())
    source.write_text(source.read_text().replace("0.01 * z", "0.05 * z"))
    assert start().communicate()[0] == "-5 True\n"


def test_another_process_trains_from_the_cache_to_the_same_bits():
    expected = trained().state.flat.tobytes().hex()
    code = f"""if True:
        import runpy
        from numba.core import event
        with event.install_recorder("numba:compile") as compiled:
            net = runpy.run_path({__file__!r})["trained"]()
        print(bool(compiled.buffer), net.state.flat.tobytes().hex())"""
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert run.stdout.split() == ["False", expected]


def test_code_for_another_cpu_is_filed_apart(monkeypatch):
    codegen = cpu_target.target_context.codegen()
    ours = disk.named(steps.work, None, {}).__qualname__
    triple, model, features = codegen.magic_tuple()
    monkeypatch.setattr(codegen, "magic_tuple", lambda: (triple, model, features + ",-fma"))
    assert disk.named(steps.work, None, {}).__qualname__ != ours


def test_a_damaged_cache_file_is_passed_over(monkeypatch, tmp_path):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    jit.address.__wrapped__(rules.keep, X.dtype)
    (path,) = tmp_path.rglob("*.kernel")
    path.write_bytes(path.read_bytes()[:100])
    assert jit.address.__wrapped__(rules.keep, X.dtype)
    assert path.stat().st_size > 100


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="this system has no named pipes")
def test_the_helper_process_makes_the_calls_from_the_last_one_back(tmp_path):
    """A named pipe holds this process at its first call until the helper has made its own first."""
    pipe, heard = tmp_path / "pipe", []
    os.mkfifo(pipe)
    me = os.getpid()

    def last():
        if os.getpid() != me:
            pipe.write_text("helper")

    disk.compile_with_helper([lambda: heard.append(pipe.read_text()), last])
    assert heard == ["helper"]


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
    monkeypatch.setattr(stepping, "BURST_COST", 1)  # every step counts as long
    assert trained().parameters == expected


def test_many_threads_train_and_predict_at_once():
    net = trained()
    expected = net.run(X)
    with ThreadPoolExecutor(8) as pool:
        assert all(other.parameters == net.parameters for other in pool.map(trained, [2] * 8))
        assert all((outputs == expected).all() for outputs in pool.map(net.run, [X] * 16))
        np.testing.assert_array_equal(list(pool.map(net.run, X)), expected)


def test_thread_limits(monkeypatch, request):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 5)  # it knows affinity and containers' quotas
    monkeypatch.delenv("NUMBA_NUM_THREADS", raising=False)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    threads._cores.cache_clear()
    request.addfinalizer(threads._cores.cache_clear)
    assert threads.available() == 5
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    assert threads.available() == 2


def test_joblib_workers_get_their_share_of_the_cores():
    assert joblib.Parallel(n_jobs=-1)([joblib.delayed(threads.available)()] * 2) == [1, 1]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_trains_on_threads_of_its_own():
    expected = trained().parameters
    if not (child := os.fork()):
        signal.alarm(60)
        os._exit(0 if trained().parameters == expected else 1)
    assert os.waitpid(child, 0)[1] == 0


@pytest.mark.skipif(not hasattr(signal, "pthread_kill"), reason="this system has no signals")
@pytest.mark.parametrize("watched", [False, True], ids=["short steps", "long steps"])
def test_ctrl_c_leaves_a_usable_network(ctrl_c, monkeypatch, watched):
    """The signal is raised as the main thread begins its third burst, or waits for it."""
    net = trained()
    steps_before, bursts, entry = net.optimizer_state.step, set(), jit.entry

    def interrupting(function, dtype):
        def work(job, burst, team, part):
            if part == 0 and (first := int(job.clock["step"])) not in bursts:
                bursts.add(first)
                if len(bursts) == 3:
                    signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            entry(function, dtype)(job, burst, team, part)

        return work if function is steps.work else entry(function, dtype)

    monkeypatch.setattr(jit, "entry", interrupting)
    if watched:
        monkeypatch.setattr(stepping, "BURST_COST", 1)
    with pytest.raises(KeyboardInterrupt):
        net.train(X, LABELS, bm.Adam(), 10**7, 500, threads=2)
    stopped = net.parameters
    assert net.optimizer_state.step == steps_before + net.result.steps > steps_before
    assert np.isfinite(net.run(X)).all()
    assert net.parameters == stopped  # no thread is still at work


def test_the_callers_floating_point_mode_is_restored():
    trained()
    assert np.float32(1e-38) / np.float32(100) > 0
