import numpy as np
import pytest

import briskmlp as bm
from briskmlp.models.ensemble import pruning, search
from briskmlp.models.ensemble.candidates import Candidate


def test_units_that_others_stand_in_for_are_dropped():
    random = np.random.default_rng(0)
    values = random.normal(size=(500, 20)) @ random.normal(size=(20, 96))
    outgoing = random.normal(size=(7, 96))
    kept, fitted = pruning._few_units(values, outgoing, 1e-3)
    assert len(kept) == 32
    np.testing.assert_allclose(values[:, kept] @ fitted.T, values @ outgoing.T, atol=0.2)


def test_pruning_halves_a_model_and_keeps_its_answers_for_a_rare_class(monkeypatch):
    random = np.random.default_rng(0)
    X = random.normal(size=(12_000, 6))
    y = X[:, 0] + X[:, 1] * X[:, 2] + random.normal(0, 0.7, len(X)) > 3.2

    def fitted():
        model = bm.MLPClassifier(max_iter=15, random_state=0).fit(X[:3000], y[:3000])
        size = sum(w.size for net in model.model_.networks for w in net.parameters.weights)
        return size, model.predict_proba(X[3000:])[:, 1]

    size, answers = fitted()
    monkeypatch.setattr(search, "prune", lambda *_: None)
    whole_size, whole_answers = fitted()
    assert size < whole_size / 2
    assert answers == pytest.approx(whole_answers, abs=0.04)


def test_light_designs_keep_few_networks_and_every_fold_counts():
    candidates = [Candidate(None, None, list(range(8)), 0) for _ in range(5)]
    kept = [x.members for x in pruning.thinned(candidates, np.array([0.7, 0.1, 0, 0.12, 0.08]))]
    assert kept == [list(range(8)), [0, 1, 2, 3], [], [4, 5, 6, 7], [0, 1, 2]]
