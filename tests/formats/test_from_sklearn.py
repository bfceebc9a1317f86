import numpy as np
import pandas as pd
import pytest
from sklearn.neural_network import MLPClassifier, MLPRegressor

import briskmlp as bm
from briskmlp.formats.exporting import export
from briskmlp.formats.from_sklearn import from_sklearn

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
X = np.random.default_rng(0).normal(size=(40, 3))
SMALL = {"hidden_layer_sizes": (6, 4), "max_iter": 5, "random_state": 0}
CASES = {
    "binary": (MLPClassifier, {"activation": "logistic"}, np.where(X[:, 0] > 0, "yes", "no")),
    "classes": (MLPClassifier, {"activation": "tanh"}, X.argmax(1) * 2),
    "labels": (MLPClassifier, {}, (X > 0).astype(int)),
    "number": (MLPRegressor, {"activation": "identity"}, X[:, 0]),
    "numbers": (MLPRegressor, {}, X[:, :2]),
    "poisson": (MLPRegressor, {"loss": "poisson"}, np.abs(X[:, 0])),
}


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-12), (np.float32, 1e-5)])
def test_a_saved_import_predicts_as_scikit_learn(tmp_path, case, dtype, tolerance):
    (kind, settings, y), rows = CASES[case], X.astype(dtype)
    theirs = kind(**SMALL, **settings).fit(rows, y)
    export(from_sklearn(theirs), tmp_path / "m.safetensors")
    ours = bm.load(tmp_path / "m.safetensors")
    method = "predict_proba" if kind is MLPClassifier else "predict"
    actual, expected = (getattr(model, method)(rows) for model in (ours, theirs))
    assert actual.shape == expected.shape
    np.testing.assert_allclose(actual, expected, atol=tolerance)
    if kind is MLPClassifier:
        assert ours.predict(rows).tolist() == theirs.predict(rows).tolist()


def test_columns_are_matched_by_name_and_training_goes_on():
    frame, y = pd.DataFrame(X, columns=["a", "b", "c"]), (X[:, 0] > 0).astype(int)
    theirs = MLPClassifier(**SMALL).fit(frame, y)
    ours = from_sklearn(theirs)
    shuffled = frame[["c", "a", "b"]]
    np.testing.assert_allclose(ours.predict_proba(shuffled), theirs.predict_proba(frame))
    ours.networks[0].train(X, y, epochs=100)
    assert (ours.predict(frame) == y).all()


def test_an_unfitted_estimator_is_refused():
    with pytest.raises(ValueError, match="not a fitted MLPClassifier"):
        from_sklearn(MLPClassifier())
