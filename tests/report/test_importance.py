from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from sklearn import inspection, metrics

import briskmlp as bm
from briskmlp.models.evaluation import Evaluation
from briskmlp.models.wrapping import as_model
from briskmlp.report import importance
from briskmlp.report.importance import partial_dependence, permutation_importance


def linear(weights):
    network = bm.Network([len(weights), 1], output="identity")
    network.parameters = bm.Parameters([[weights]], [[0.0]])
    return as_model(network)


@pytest.mark.parametrize("classifies", [False, True])
def test_it_agrees_with_scikit_learn(classifies):
    X = np.random.default_rng(0).normal(size=(3000, 4))
    y = X @ [1, 0, 3, 2] + np.random.default_rng(1).normal(size=3000)
    kind, y = (bm.MLPClassifier, y > 0) if classifies else (bm.MLPRegressor, y)
    fitted = kind(hidden_layer_sizes=(8,), batch_size=32, max_iter=30, random_state=0).fit(X, y)
    scoring = "neg_log_loss" if classifies else "neg_root_mean_squared_error"
    theirs = inspection.permutation_importance(fitted, X, y, scoring=scoring, random_state=0)
    ours = permutation_importance(Evaluation.of(fitted.model_, X, y))
    assert ours.columns.tolist() == [2, 3, 0, 1]
    expected = theirs.importances_mean[ours.columns]
    assert ours.losses.mean(1) == pytest.approx(expected, rel=0.08, abs=0.01)


def test_sparse_rows_give_what_dense_ones_do():
    X, weights = sparse.random(300, 5, 0.3, "csr", random_state=0), [1.0, 5, 0, 3, 2]
    dense, thin = (
        permutation_importance(Evaluation.of(linear(weights), rows, X @ weights))
        for rows in (X.toarray(), X)
    )
    np.testing.assert_allclose(thin.losses, dense.losses, atol=1e-5)


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_the_columns_that_matter_are_found_among_many(form, monkeypatch):
    monkeypatch.setattr(importance, "BUDGET", 1e9)
    X, weights = sparse.random(500, 2000, 0.1, random_state=0).toarray(), np.zeros(2000)
    weights[[1999, 700]] = 3, 2
    found = permutation_importance(Evaluation.of(linear(weights), form(X), X @ weights))
    assert found.columns[:2].tolist() == [1999, 700]
    assert len(found.columns) < 50


def test_a_million_rows_are_sampled():
    X = np.random.default_rng(0).normal(size=(1_000_000, 2))
    found = permutation_importance(Evaluation.of(linear([1.0, 0]), X, X[:, 0]))
    assert found.rows == importance.MOST_ROWS
    shuffled = metrics.root_mean_squared_error(X[:, 0], X[::-1, 0])
    assert found.losses.mean(1) == pytest.approx([shuffled, 0], abs=0.05)


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_partial_dependence_is_the_mean_answer_with_a_column_set(form):
    X, values = np.random.default_rng(0).normal(size=(100, 2)), np.array([-1.0, 0, 2])
    found = partial_dependence(Evaluation.of(linear([3.0, 5]), form(X), X[:, 0]), 1, values)
    assert found[:, 0] == pytest.approx(3 * X[:, 0].mean() + 5 * values, abs=1e-4)


def test_sampled_rows_keep_the_network_that_never_saw_them():
    members = [linear([slope]) for slope in (1.0, 2.0, 3.0)]
    model = replace(members[0], members=[member.members[0] for member in members])
    X, folds = np.arange(1.0, 101)[:, None], (70, 0, 30)
    whole = Evaluation(
        model, X, X * np.repeat([1, 2, 3], folds)[:, None], tuple(zip(members, folds, strict=True))
    )
    part = whole.sample(20, np.random.default_rng(0))
    assert len(part.truth) == 20
    np.testing.assert_allclose(part.answers.predicted, part.truth)
