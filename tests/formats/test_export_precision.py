"""Exports of the default table models, with every kind of derived column and far-off numbers."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from exported import check_c, check_onnx, close, compile_c, feed_for, needs_gcc, run_c, run_onnx
from firmware import emulate, needs_arm

import briskmlp as bm
from briskmlp.models.derived.column import Sample
from briskmlp.models.derived.ranks import Rank
from briskmlp.models.derived.target_means import TargetMeans
from briskmlp.models.ensemble.selection import Selection
from briskmlp.models.features.features import Feature, Features
from briskmlp.models.features.shapes import LINEAR
from briskmlp.models.members import Member
from briskmlp.models.model import Model
from briskmlp.models.tables.encoder import TableEncoder
from briskmlp.models.tasks import Regression

pytestmark = needs_gcc
ROWS = 1200
QUICK = {"max_iter": 3, "random_state": 0, "n_jobs": 1}


def shops(seed, levels):
    """A table whose target needs a ratio, a pair of categories, and a column of integer codes."""
    random, effects = np.random.default_rng(seed), np.random.default_rng(0).normal(size=(60, 60))
    a, b = np.exp(random.normal(size=(2, ROWS))).astype(np.float32).astype(float)
    shop, day, code = (random.integers(0, n, ROWS) for n in (levels, 4, levels + 10))
    y = 2 * np.abs(np.log(a / b)) + 2 * effects[shop, day] + effects[code, 9]
    a[::11], b[::13], b[::17] = np.nan, np.nan, 0
    columns = {
        "a": a,
        "b": b,
        "c": (a + random.normal(size=ROWS)).astype(np.float32),
        "shop": [f"shop {i}" if i else None for i in shop],
        "day": np.array(["Mon", "Tue", "Wed", "Thu"])[day],
        "code": np.where(np.arange(ROWS) % 19, 40_000_001 + 3 * code, np.nan),
    }
    return pl.DataFrame(columns), y


@pytest.fixture(scope="module")
def default_model():
    frame, y = shops(1, 20)
    with pytest.MonkeyPatch.context() as patch:  # keep every design, and so every kind of input
        patch.setattr(Selection, "weights", lambda self, _=None: np.ones(len(self.answers)))
        return bm.MLPRegressor(**QUICK).fit(frame, np.c_[np.maximum(y, 0), y]).model_


def test_derived_columns_with_gaps_and_unseen_values(default_model, tmp_path):
    model, (frame, _) = default_model, shops(2, 25)
    found = {(d.kind, len(d.sources)) for d in model.encoder.derived}
    assert found >= {(kind, n) for kind in ("rank", "target_means") for n in (1, 2)}
    assert "whitened" in dict(found)
    members = [replace(m, weight=1.0 + i % 3) for i, m in enumerate(model.members[::3])]
    lower = replace(model.task, offset=model.task.offset / 4)
    model = replace(model, members=members, task=lower)
    assert (model.predict(frame)[:, 0] == 0).any() and (model.predict(frame)[:, 1] < 0).any()
    check_onnx(model, tmp_path, frame, feed_for(model, tmp_path, frame))
    check_c(model, compile_c(model, tmp_path), frame, model.encoder.read(frame))


@needs_arm
@pytest.mark.parametrize("processor", ["M0", "M4F"])
def test_an_ensemble_runs_on_a_cortex_m(default_model, tmp_path, processor):
    model, frame = replace(default_model, members=default_model.members[:2]), shops(2, 25)[0][:20]
    bm.export(model, tmp_path / "m.h")
    close(emulate(tmp_path, processor, model.encoder.read(frame))[0], model.predict(frame))


@pytest.mark.parametrize("loss", [{"loss": "tweedie"}, {"loss": "quantile", "quantile": 0.9}])
def test_links_and_losses(tmp_path, loss):
    frame, y = shops(1, 20)
    model = bm.MLPRegressor(**QUICK, **loss, n_networks=2).fit(frame, np.exp(y / 4)).model_
    check_onnx(model, tmp_path, frame, feed_for(model, tmp_path, frame))
    check_c(model, compile_c(model, tmp_path), frame, model.encoder.read(frame))


def check_against_the_spread(model, folder, X):
    expected = model.predict(X).reshape(len(X), -1)
    by_onnx = run_onnx(model, folder, {"X": X})[0].reshape(expected.shape)
    for answers in (by_onnx, run_c(compile_c(model, folder), X, expected.shape[1])[0]):
        assert (np.abs(answers - expected) <= 1e-4 * np.ptp(expected, axis=0)).all()


@pytest.mark.parametrize(("centre", "spread"), [(1.7e9, 50), (-4e5, 1), (0, 1e45), (0, 1e-50)])
def test_targets_that_float32_cannot_hold(tmp_path, centre, spread):
    X = np.random.default_rng(0).normal(size=(60, 2)).astype(np.float32)
    y = np.c_[X[:, 0], centre + spread * X[:, 1].astype(float)]
    check_against_the_spread(bm.MLPRegressor(**QUICK, n_networks=1).fit(X, y).model_, tmp_path, X)


def test_a_float64_network_keeps_its_digits(tmp_path):
    network = bm.Network([1, 1], output="identity", dtype="float64")
    network.parameters = bm.Parameters([[[50.0]]], [[1.7e9]])
    check_against_the_spread(network, tmp_path, np.linspace(-1, 1, 9, dtype=np.float32)[:, None])


def test_an_array_with_a_column_far_from_zero_is_float64(tmp_path):
    X = np.random.default_rng(0).normal([0, 1.7e9], [1, 50], (60, 2))
    model = bm.MLPRegressor(**QUICK, n_networks=1).fit(X, X[:, 1] - 1.7e9).model_
    check_against_the_spread(model, tmp_path, X)


@pytest.mark.parametrize(
    "derived", [Rank((0,)), Rank((1, 2), "difference"), TargetMeans((3, 0), (None, None))]
)
def test_a_column_that_is_read_only_through_a_derived_one(tmp_path, derived):
    random = np.random.default_rng(0)
    start, steps = random.uniform(0, 1e9, 200), random.integers(0, 5, (2, 200))
    X = np.c_[10**9 + steps[0], start, start + random.random(200), steps[1]]
    learned, _ = derived.learn(Sample(X, random.normal(size=(200, 1)), np.arange(200) % 8))
    encoder = TableEncoder(4, None, [learned])
    features = Features.of(encoder.extended_width, [Feature(LINEAR, 4, 0, 1, 0)])
    member = Member(bm.Network([1, 1], output="identity", seed=0), features)
    model = Model(encoder, [member], Regression.unscaled(1), background=X)
    check_against_the_spread(model, tmp_path, X)
