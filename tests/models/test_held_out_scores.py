"""Scores on rows that were not trained on, against scikit-learn's."""

import numpy as np
import pytest
from sklearn import datasets, metrics

import briskmlp as bm
from briskmlp.models.building import table_model
from briskmlp.models.evaluation import Evaluation
from briskmlp.models.fitting import Fitting
from briskmlp.models.model import Data
from briskmlp.models.recipe import Recipe
from briskmlp.models.tasks import Classification

X, y = datasets.load_iris(return_X_y=True)


@pytest.mark.parametrize(
    ("classes", "loss", "gain"),
    [
        (True, None, 1),
        (True, None, 1000),
        (True, "squared", 1),
        (False, None, 1),
        (False, "huber", 1),
    ],
)
def test_a_check_has_the_weighted_loss_and_score(classes, loss, gain):
    """A gain of 1000 makes probabilities underflow."""
    data = Data(X, y.astype(np.int32) if classes else X[:, :2], np.arange(150) % 4.0)
    recipe = Recipe(hidden=(6,), loss=loss, validation=0.3, seed=0)
    model, data, folds = table_model(
        data, Classification(np.arange(3)) if classes else None, recipe
    )
    network, rows = model.networks[0], folds[0].held_out
    network.input_scales[:] = gain
    Fitting(model, data, folds).check()

    inputs, truth = model.encoder.rows(X[rows], 4), data.targets[rows]
    outputs, weights = network.run(inputs), data.weights[rows]
    if classes:
        score = metrics.accuracy_score(truth, outputs.argmax(1), sample_weight=weights)
    else:
        score = metrics.r2_score(truth, outputs, sample_weight=weights)
    assert model.history.validation_score == [pytest.approx(score, 1e-5)]
    assert model.history.validation_loss == [
        pytest.approx(network.loss(inputs, truth, weights), 1e-5)
    ]


def test_the_multi_label_baseline_gives_the_labels_that_most_training_rows_have():
    usual, rare = [1, 0, 0], [0, 1, 1]
    model = bm.MLPClassifier((2,), max_iter=1, random_state=0).fit(X[:3], [usual, usual, rare])
    scores = Evaluation.of(model.model_, X[:4], [usual, rare, rare, rare]).scores()
    assert scores["baseline_accuracy"] == 0.25
