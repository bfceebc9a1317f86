from dataclasses import replace

import numpy as np
import pytest
from sklearn import metrics
from sklearn.utils.class_weight import compute_sample_weight

import briskmlp as bm
from briskmlp.models.evaluation import Evaluation
from briskmlp.models.model import Data
from briskmlp.models.resuming import resumed
from briskmlp.models.tables.building import table_fitting
from briskmlp.models.tasks import Classification, Multilabel
from briskmlp.models.tasks.thresholds import choose_threshold, cross_fitted_flags, positive_class
from briskmlp.training.settings import Settings

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(60_000, 3))
RARE = X[:, 0] + RANDOM.normal(size=len(X)) > 2.2  # 6% of the rows
LABELS = np.where(RARE, "fraud", "ok")
TASK = Classification(np.array(["fraud", "ok"]))
DATA = Data(X[:4000], TASK.encode(LABELS[:4000]))


def trained(data=DATA, task=TASK, **settings):
    quick = Settings(hidden=(8,), epochs=20, networks=4, validation=0.25, seed=0)
    fitting = table_fitting(data, task, replace(quick, **settings))
    fitting.run()
    return fitting


@pytest.mark.parametrize("seed", range(5))
def test_each_goal_gets_the_best_point_of_scikit_learns_curve(seed):
    random = np.random.default_rng(seed)
    p = random.random(300).round(2)  # with ties
    actual = random.random(300) < p**2
    precision, recall, _ = metrics.precision_recall_curve(actual, p)
    flags = {x: p >= choose_threshold(x, actual, p) for x in ("f1", "recall=0.8", "precision=0.7")}
    best_f1 = (2 * precision * recall / (precision + recall + 1e-99)).max()
    assert metrics.f1_score(actual, flags["f1"]) == pytest.approx(best_f1)
    assert metrics.recall_score(actual, flags["recall=0.8"]) == recall[recall >= 0.8].min()
    assert metrics.recall_score(actual, flags["precision=0.7"]) == recall[precision >= 0.7].max()


def test_a_chosen_threshold_does_not_flatter_its_score():
    """Probabilities that are noise have the precision of chance, whatever is chosen."""
    naive, honest = np.zeros(2), np.zeros(2)
    for seed in range(150):
        random = np.random.default_rng(seed)
        actual, p = random.random(200) < 0.1, random.random(200)
        flags = p >= choose_threshold("f1", actual, p)
        naive += (flags & actual).sum(), flags.sum()
        flags = cross_fitted_flags("f1", actual, p)
        honest += (flags & actual).sum(), flags.sum()
    assert naive[0] / naive[1] > 0.12
    assert honest[0] / honest[1] < 0.11


@pytest.mark.parametrize(
    ("labels", "counts", "threshold", "flagged"),
    [
        (["fraud", "ok"], [5, 95], 0.2, "fraud"),
        (["ham", "spam"], [60, 40], "f1", "spam"),
        (["No", "Yes"], [40, 60], "f1", "Yes"),
        (["0", "1"], [5, 95], "f1", "0"),
        (["0", "1"], [5, 95], 0.2, "1"),
    ],
)
def test_the_positive_class(labels, counts, threshold, flagged):
    assert labels[positive_class(labels, np.array(counts), threshold)] == flagged


def test_a_goal_comes_true_on_new_rows_and_is_saved(tmp_path):
    old, new = slice(30_000), slice(30_000, None)  # 1,800 frauds each: recalls differ by 0.015
    fitting = trained(Data(X[old], TASK.encode(LABELS[old])), threshold="recall=0.8")
    fitting.model.save(tmp_path / "model.json")
    model = bm.load(tmp_path / "model.json")
    flagged = model.predict(X[new]) == "fraud"
    assert (flagged == (model.predict_proba(X[new])[:, 0] >= model.task.threshold)).all()
    printed = fitting.evaluations[""].scores()
    assert printed["recall"] == pytest.approx(0.8, abs=0.02)
    assert metrics.recall_score(RARE[new], flagged) == pytest.approx(0.8, abs=0.05)
    precision = metrics.precision_score(RARE[new], flagged)
    assert printed["precision"] == pytest.approx(precision, abs=0.04)
    held_out = fitting.evaluations[""]
    honest = cross_fitted_flags("recall=0.8", held_out.truth == 0, held_out.answers.positive)
    assert ((held_out.answers.predicted == 0) == honest).all()


def test_scores_and_baselines_agree_with_scikit_learn():
    model, actual = trained(threshold=0.2).model, RARE[-8000:]
    scores = Evaluation.of(model, X[-8000:], LABELS[-8000:]).scores()
    p, share = model.predict_proba(X[-8000:])[:, 0], np.full(len(actual), actual.mean())
    for name, score, ours, blind in [
        ("average_precision", metrics.average_precision_score, p, share),
        ("roc_auc", metrics.roc_auc_score, p, share),
        ("log_loss", metrics.log_loss, p, share),
        ("balanced_accuracy", metrics.balanced_accuracy_score, p >= 0.2, share > 1),
    ]:
        assert scores[name] == pytest.approx(score(actual, ours)), name
        assert scores[f"baseline_{name}"] == pytest.approx(score(actual, blind)), name
    at_random = [np.random.default_rng(seed).permutation(p >= 0.2) for seed in range(10)]
    for name in "precision", "recall", "f1":
        score = getattr(metrics, f"{name}_score")
        assert scores[name] == pytest.approx(score(actual, p >= 0.2)), name
        chance = np.mean([score(actual, flags) for flags in at_random])
        assert scores[f"baseline_{name}"] == pytest.approx(chance, abs=0.01), name


def test_one_threshold_serves_several_labels():
    Y = (X[:1000, :2] > 1).astype(np.float32)
    model = trained(Data(X[:1000], Y), Multilabel(np.arange(2)), threshold="f1").model
    assert model.task.threshold != 0.5
    assert (model.predict(X) == (model.predict_proba(X) >= model.task.threshold)).all()


@pytest.mark.parametrize(
    ("given", "theirs"),
    [("Balanced", "balanced"), ("fraud=9, ok=.5", {0: 9, 1: 0.5}), ({"fraud": 3}, {0: 3, 1: 1})],
)
def test_class_weights_last_through_a_file_and_more_training(given, theirs, tmp_path):
    fitting, expected = trained(class_weight=given), compute_sample_weight(theirs, DATA.targets)
    np.testing.assert_allclose(fitting.data.weights, expected)
    fitting.model.save(tmp_path / "model.json")
    again = resumed(bm.load(tmp_path / "model.json"), DATA, Settings())
    np.testing.assert_allclose(again.data.weights, expected)
    assert again.model.held_out_unseen


THREE = Data(X[:90], np.arange(90, dtype=np.int32) % 3), Classification(np.arange(3))
NUMBERS = Data(X[:90], X[:90, :1]), None


@pytest.mark.parametrize(
    ("problem", "settings", "message"),
    [
        ((), {"threshold": 1.5}, "between 0 and 1"),
        ((), {"threshold": "best"}, "such as f1"),
        ((), {"threshold": "f1", "validation": 0}, "held-out rows"),
        ((), {"class_weight": "5"}, "yes=5,no=1"),
        ((), {"class_weight": "frod=5"}, "frod.*fraud"),
        ((), {"class_weight": "fraud=0,ok=0"}, "zero"),
        (THREE, {"threshold": 0.3}, "two classes.*3 classes"),
        (NUMBERS, {"threshold": 0.3}, "two classes.*a number"),
        (NUMBERS, {"class_weight": "balanced"}, "one class for each row"),
    ],
)
def test_what_cannot_be_done_is_refused(problem, settings, message):
    with pytest.raises(ValueError, match=message):
        trained(*problem, **settings)


def test_a_fitted_classifier_and_a_loaded_model_take_another_threshold(tmp_path):
    X = np.random.default_rng(0).normal(size=(400, 2))
    y = np.where(X[:, 0] > 1, "fraud", "ok")
    fitted = bm.MLPClassifier(n_networks=2, max_iter=5, threshold="f1", random_state=0)
    p = fitted.fit(X[:300], y[:300]).predict_proba(X[300:])
    fitted.threshold_ = 0.05
    assert ((fitted.predict(X[300:]) == "fraud") == (p[:, 0] >= 0.05)).all()
    fitted.save(tmp_path / "m.json")
    model = bm.load(tmp_path / "m.json")
    assert model.threshold == model.settings.threshold == 0.05
    model.threshold = None
    assert ((model.predict(X[300:]) == "fraud") == (p[:, 0] > 0.5)).all()
    with pytest.raises(ValueError, match="above 0 and below 1, not 'f1'"):
        model.threshold = "f1"
