import re
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from small_models import QUICK, little_effort, sensors, small_model

import briskmlp as bm
from briskmlp.engine.parallel.pace import Pace
from briskmlp.models.model import Data, Model
from briskmlp.models.resuming import resumed
from briskmlp.models.small import distillation
from briskmlp.models.small.curves import InputCurve
from briskmlp.models.small.footprint import footprint
from briskmlp.models.small.rounding import RoundingRun, as_integers
from briskmlp.models.tables.building import table_fitting
from briskmlp.models.tasks import Classification
from briskmlp.training.settings import Settings
from briskmlp.training.stopping import Stopping
from briskmlp.training.trainer import Trainer


@pytest.fixture(autouse=True)
def quick():
    with little_effort():
        yield


def rmse(model, X, y):
    return np.sqrt(np.mean((model.predict(X) - y) ** 2))


def test_it_comes_close_to_the_unrestricted_model_on_new_rows():
    (frame, y), later = sensors(0, 1000), sensors(1, 500)
    unrestricted, small = (bm.MLPRegressor(**QUICK, max_kb=kb).fit(frame, y) for kb in (None, 8))
    assert rmse(small, *later) < 1.15 * rmse(unrestricted, *later) < 0.5 * later[1].std()
    low, high = small.model_.predict_interval(later[0], 0.9).T
    assert ((low <= later[1]) & (later[1] <= high)).mean() > 0.8


def test_the_held_out_score_is_honest_where_the_teacher_has_memorised_noise():
    settings = Settings((64,), networks=2, validation=0.5, epochs=400, max_kb=8, seed=0, threads=1)
    seen, held_out = [], []
    for random in map(np.random.default_rng, range(3)):
        data = Data(random.normal(size=(400, 8)), random.integers(0, 2, 400, np.int32))
        teacher = table_fitting(data, Classification(np.arange(2)), settings)
        fit = distillation.within_budget(teacher)
        seen.append((fit.run().predict(data.raw) == data.targets).mean())
        held_out.append(fit.evaluations[""].scores()["accuracy"])
        assert np.array_equal(fit.unrestricted.raw, fit.evaluations[""].raw)
    assert np.mean(held_out) < 0.57 < 0.65 < np.mean(seen)


def test_a_twin_loses_one_copy_of_each_held_out_row():
    data = Data(np.array([[1.0], [2], [1], [3], [1]]), np.arange(5))
    assert sorted(distillation._without(data, data.raw[[0, 3]]).raw.ravel()) == [1, 1, 2]


def test_a_budget_too_small_is_refused_with_the_least_that_does():
    frame, y = sensors(0, 100)
    with pytest.raises(ValueError, match="the least that would do is") as refusal:
        bm.MLPClassifier(**QUICK, max_kb=0.5).fit(frame, y > 5)
    least = int(re.search(r"would do is (\d+) KB", str(refusal.value))[1])
    with pytest.raises(ValueError, match=f"would do is {least} KB"):
        bm.MLPClassifier(**QUICK, max_kb=least - 1).fit(frame, y > 5)
    model = bm.MLPClassifier(**QUICK, max_kb=least).fit(frame, y > 5).model_
    assert footprint(model).flash <= 1024 * least


X = np.random.default_rng(0).normal(size=(120, 3))
AWKWARD = {
    "one class": (X, np.zeros(120, int)),
    "constant columns": (0 * X, X[:, 0] > 0),
    "a column of gaps": (X * [1, np.nan, 1e12], X[:, 0] > 0),
    "few rows": (X[:6], np.arange(6) % 2),
    "many classes": (X, np.arange(120) // 2),
    "sparse and wide": (
        sparse.hstack([X, sparse.random(120, 300, 0.01, rng=0)]).tocsr(),
        X[:, 0] > 0,
    ),
}


@pytest.mark.parametrize("kind", AWKWARD)
def test_awkward_tables(kind):
    rows, y = AWKWARD[kind]
    model = bm.MLPClassifier(**QUICK, max_kb=4).fit(rows, y).model_
    np.testing.assert_allclose(model.predict_proba(rows).sum(1), 1)
    assert footprint(model).flash <= 4096


def test_words_are_left_out_with_a_warning(tmp_path):
    y = X[:, 0] > 0
    frame = pl.DataFrame(
        {"x": X[:, 0], "note": [f"pump {i} is {'hot' if a else 'cold'}" for i, a in enumerate(y)]}
    )
    with pytest.warns(UserWarning, match="reads no words, and so not those of 'note'"):
        model = bm.MLPClassifier(**QUICK, max_kb=4, kinds={"note": "text"}).fit(frame, y)
    assert np.array_equal(
        model.predict_proba(frame), model.predict_proba(frame.with_columns(note=pl.lit("new")))
    )
    assert "2 named columns" in bm.export(model, tmp_path / "m.onnx")


def test_it_is_repeatable_and_cannot_train_on():
    first, second = (bm.MLPRegressor(**QUICK, max_kb=3).fit(X, X[:, 0]) for _ in range(2))
    assert np.array_equal(first.predict(X), second.predict(X))
    assert first.predict(X[:1]) == first.predict(X)[0] and not hasattr(first, "coefs_")
    with pytest.raises(ValueError, match="infinity"):
        first.predict(X + np.inf)
    with pytest.raises(ValueError, match="max_kb"):
        first.set_params(warm_start=True).fit(X, X[:, 0])
    for estimator in (second, bm.MLPRegressor(max_kb=3)):
        with pytest.raises(ValueError, match="max_kb"):
            estimator.partial_fit(X, X[:, 0])


@pytest.mark.parametrize("kind", ["classes", "pictures"])
def test_it_reports_and_explains(kind, tmp_path):
    model, rows = small_model(kind)
    rows = rows[:20]
    assert bm.figures(model, rows, model.predict(rows))
    if kind == "classes":
        shares = model.explain(rows[:2])
        np.testing.assert_allclose(
            shares.sum(1) + shares.baseline, model.predict_proba(rows[:2]), atol=1e-9
        )


def test_curves_are_exact_in_whole_numbers():
    random = np.random.default_rng(0)
    for _ in range(200):
        x, y = np.sort(random.choice(2**20, 2, replace=False)), random.integers(0, 4096, 2)
        places = random.integers(x[0], x[1] + 1, 500)
        exact = (y[0] * (x[1] - places) + y[1] * (places - x[0])) // (x[1] - x[0])
        assert np.array_equal(InputCurve(x, y, 0).at(places.astype(float)), exact)


def test_rounding_in_the_loop_beats_rounding_afterwards_and_the_integers_follow():
    model, _ = small_model("labels")
    inputs, raw = model.members[0].integers.inputs, np.random.default_rng(0).normal(size=(2000, 4))
    rows, Y = (inputs.compute(raw) / 512 - 1).astype(np.float32), np.sin(raw[:, :1] + raw[:, 1:2])
    settings = Settings(
        optimizer="adam", learning_rate=0.01, schedule="one_cycle", batch_size=64, epochs=60
    )
    plain, network = (
        bm.Network([len(inputs), 24, 16, 1], "relu", "identity", seed=0) for _ in "ab"
    )
    Trainer([plain.start(plain.examples(rows, Y), settings)], Stopping()).train()
    run = RoundingRun(network, network.examples(rows, Y), settings, 4, 2.0**-12, lambda: None)
    Trainer([run], Stopping()).train()
    parameters = plain.parameters
    for weights in parameters.weights:
        spacing = np.abs(weights).max() / 7
        weights[:] = np.rint(weights / spacing) * spacing
    plain.parameters = parameters
    assert network.loss(rows, Y) < 0.5 * plain.loss(rows, Y)
    integers = as_integers(network, run, inputs, np.ones(len(inputs)))
    np.testing.assert_allclose(integers.compute(raw), network.run(rows), atol=0.01)


@pytest.mark.parametrize(
    "damage",
    [
        lambda saved: saved.update(bits=2),
        lambda saved: saved.update(unit=0.3),
        lambda saved: saved.update(link="identity", unit=0.5),
        lambda saved: saved["layers"].pop(),
        lambda saved: saved["layers"][0].update(shift=40),
        lambda saved: saved["inputs"]["sources"][0].update(column=99),
        lambda saved: saved["inputs"]["sources"][0].update(origin="0}; exit(1);"),
        lambda saved: saved["inputs"]["sources"][0]["curves"][0].update(x=[5, 5], y=[0, 1]),
    ],
)
def test_damaged_integers_are_refused(damage):
    saved = replace(small_model("classes")[0]).describe()
    damage(saved["members"][0]["integers"])
    with pytest.raises(ValueError, match=r"^its "):
        Model.rebuild(saved, {})


def test_the_model_does_not_depend_on_the_length_of_bursts(monkeypatch):
    """Which the clock on the wall decides."""
    data, settings = Data(X, X[:, :1] ** 2), Settings(networks=2, epochs=20, max_kb=3, seed=0)
    answers = []
    for steps in (3, 7, 1000):
        monkeypatch.setattr(Pace, "burst_steps", lambda _, steps=steps: steps)
        fit = distillation.within_budget(table_fitting(data, None, settings))
        answers.append(fit.run().predict(X).tolist())
    assert answers[0] == answers[1] == answers[2]


def test_a_run_interrupted_while_it_distils_resumes_to_the_same_model(tmp_path):
    data, settings = Data(X, X[:, :1] ** 2), Settings(networks=2, epochs=20, max_kb=3, seed=0)
    whole, broken = (distillation.within_budget(table_fitting(data, None, settings)) for _ in "ab")

    def interrupt():
        if broken.progress > 0.5:
            broken.model.save(tmp_path / "checkpoint.json")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        broken.run(interrupt)
    again = resumed(bm.load(tmp_path / "checkpoint.json"), data, Settings())
    assert np.array_equal(
        distillation.within_budget(again).run().predict(X), whole.run().predict(X)
    )
