"""On a real cluster of worker processes."""

import os
import signal
from unittest.mock import patch

import dask
import dask.array as da
import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster

import briskmlp as bm

X = np.random.default_rng(0).normal(size=(900, 6))
LABELS, WEIGHTS = X[:, :3].argmax(1), np.arange(900) // 200
CHUNKED = da.from_array(X, ((100, 450, 350), (4, 2)))


@pytest.fixture(scope="module")
def client():
    settings = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with (
        # Dask's profiler calls `sys._current_frames`, which can deadlock Python 3.11.
        dask.config.set({"distributed.worker.profile.enabled": False}),
        patch.dict(os.environ),  # Dask sets OMP_NUM_THREADS=1 here, which later tests would obey
        LocalCluster(**settings) as cluster,
        Client(cluster) as client,
    ):
        yield client


def trained(X, **more):
    net = bm.Network([6, 9, 3], "tanh", "softmax", "cross_entropy", "float64", seed=0)
    return net, net.train(X, LABELS, **{"epochs": 15} | more)


@pytest.mark.parametrize(
    "more", [{}, {"sample_weight": WEIGHTS, "l2": 0.01, "scale_rate": 1}, {"error_threshold": 0.3}]
)
def test_rprop_matches_one_machine(client, more):
    (ours, result), (local, expected) = trained(CHUNKED, **more), trained(X, **more)
    np.testing.assert_allclose(ours.run(X), local.run(X), atol=1e-9)
    np.testing.assert_allclose(result.history, expected.history, 1e-9)
    assert result.reason == expected.reason


def test_mini_batches_stream_and_prediction_maps(client):
    settings = {"optimizer": bm.Adam(), "batch_size": 32}
    net = trained(CHUNKED, **settings)[0]
    assert net.parameters == trained(X, **settings)[0].parameters
    outputs = net.run(CHUNKED)
    assert outputs.chunks == ((100, 450, 350), (3,))
    np.testing.assert_array_equal(outputs.compute(), net.run(X))


def test_unknown_chunk_sizes_are_found_on_a_copy(client):
    rows = CHUNKED[CHUNKED[:, 0] < np.inf]
    np.testing.assert_allclose(trained(rows)[0].run(X), trained(X)[0].run(X), atol=1e-9)
    assert np.isnan(rows.shape[0])


def test_bad_rows_are_named(client):
    with pytest.raises(ValueError, match="chunk 0: X has NaN in row 0, column 0"):
        trained(da.concatenate([CHUNKED[:1] * np.nan, CHUNKED[1:]]))


def test_ensembles_spread_through_joblib(client):
    local = bm.MLPClassifier(n_networks=2, max_iter=3, random_state=0, n_jobs=1)
    with joblib.parallel_config(backend="dask"):
        remote = bm.MLPClassifier(**local.get_params()).fit(X, LABELS)
    assert any("on_a_worker" in name for name in client.cluster.scheduler.task_prefixes)
    np.testing.assert_array_equal(remote.predict_proba(X), local.fit(X, LABELS).predict_proba(X))


def test_a_killed_worker_changes_nothing(client):
    def kill(result):
        if result.epochs == 5:
            os.kill(min(client.run(os.getpid).values()), signal.SIGKILL)

    assert trained(CHUNKED, callback=kill)[0].parameters == trained(CHUNKED)[0].parameters
