import copy
import pickle
import random

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

import briskmlp as bm
from briskmlp.engine import stepper as stepping

X = np.random.default_rng(0).normal(size=(600, 30))
LABELS = X[:, :3].argmax(1)


def classifier(hidden=16, **more):
    return bm.Network([30, hidden, 3], "relu", "softmax", "cross_entropy", seed=0, **more)


def test_iris_reaches_the_threshold_quickly_on_nearly_every_seed(iris):
    X, Y = iris[0], np.eye(3)[iris[1]]
    nets = [bm.Network([4, 4, 3], seed=seed) for seed in range(200)]
    results = [net.train(X, Y) for net in nets]
    assert np.mean([result.below_error_threshold for result in results]) >= 0.95
    assert np.median([result.epochs for result in results]) <= 200
    for net, result in zip(nets, results, strict=True):
        assert not result.below_error_threshold or result.error == net.loss(X, Y) < 0.01


def test_a_threshold_is_only_reported_when_the_weights_meet_it():
    for seed in range(20):  # a high rate makes the running mean a poor guide
        net = bm.Network([30, 8, 3], seed=seed)
        result = net.train(X, LABELS, bm.SGD(20), 200, 5, error_threshold=0.02)
        assert result.below_error_threshold == (result.reason != "completed")
        assert not result.below_error_threshold or net.loss(X, LABELS) < 0.02


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("suffix", ["safetensors", "json"])
@pytest.mark.parametrize(
    ("optimizer", "batch"), [(bm.Rprop(), None), (bm.SGD(0.1, 0.9), 32), (bm.Adam(), 250)]
)
def test_ten_epochs_equal_five_a_file_and_five(tmp_path, optimizer, batch, suffix, threads):
    settings = {"batch_size": batch, "dropout": 0.2, "scale_rate": 2, "threads": threads}
    whole, first = classifier(200), classifier(200)
    whole.train(X, LABELS, optimizer, 10, **settings)
    first.train(X, LABELS, optimizer, 5, **settings)
    first.save(tmp_path / f"net.{suffix}")
    for second in (
        bm.load(tmp_path / f"net.{suffix}"),
        copy.deepcopy(first),
        pickle.loads(pickle.dumps(first)),
    ):
        second.train(X, LABELS, optimizer, 5, **settings)
        assert second.parameters == whole.parameters
        assert second.optimizer_state == whole.optimizer_state


def test_steps_go_on_within_an_epoch():
    whole, halves = classifier(), classifier()
    result = whole.train(X, LABELS, bm.Adam(), steps=14, batch_size=100)
    for _ in range(2):
        halves.train(X, LABELS, bm.Adam(), steps=7, batch_size=100)
    assert (result.steps, result.epochs, halves.parameters) == (14, 2, whole.parameters)


def test_an_interrupted_run_resumes_on_its_own_schedule(tmp_path):
    def interrupt(result):
        if result.epochs == 4:
            raise KeyboardInterrupt

    settings = {"optimizer": bm.Adam(0.3, schedule="one_cycle"), "epochs": 12, "batch_size": 50}
    settings["validation"] = X[:50] + 0.5, LABELS[:50]
    whole, broken = classifier(), classifier()
    expected = whole.train(X, LABELS, **settings)
    with pytest.raises(KeyboardInterrupt):
        broken.train(X, LABELS, callback=interrupt, **settings)
    broken.save(tmp_path / "net.json")
    broken = bm.load(tmp_path / "net.json")
    assert broken.train(X, LABELS, resume=True, **settings) == expected
    assert broken.parameters == whole.parameters


@given(rows=st.integers(1, 3000), batch=st.integers(1, 700), stripe=st.sampled_from([None, 1, 3]))
def test_an_epoch_visits_every_row_once(tmp_path_factory, rows, batch, stripe):
    values = np.arange(rows, dtype=float).reshape(-1, 1)
    data = np.memmap(tmp_path_factory.getbasetemp() / "rows", float, "w+", shape=values.shape)
    data[:] = values
    net = bm.Network([1, 1], output="identity", dtype="float64", seed=rows)
    net.parameters = bm.Parameters([[[1]]], [[0]])
    with pytest.MonkeyPatch.context() as patch:
        if stripe:
            patch.setattr(stepping, "STRIPED_FROM", 0)
            patch.setattr(stepping, "STRIPE_BYTES", 8 * stripe)
        targets = np.random.default_rng(0).random(values.shape) + values
        result = net.train(data, targets, bm.SGD(0), 2, batch)
    np.testing.assert_allclose(result.history, ((targets - values) ** 2).mean(), 1e-12)


def test_shuffling_mixes_sorted_rows():
    order = np.argsort(LABELS)
    losses = []
    for shuffle in (True, False):
        net = classifier()
        net.train(X[order], LABELS[order], bm.SGD(0.3), 1, 10, shuffle=shuffle)
        losses.append(net.loss(X, LABELS))
    assert losses[0] < 0.5 < 1 < losses[1]


def test_dropout_drops_its_share_and_scales_the_rest():
    net = bm.Network([1, 1000, 1], "identity", "identity", dtype="float64", seed=0)
    start = net.parameters = net.parameters.zeros_like() + 1
    net.train([[1]], [[0]], bm.SGD(1, 0.5), 1, dropout=0.3)
    change = start - net.parameters
    seen = change.weights[1][0] / change.biases[1]
    assert set(seen.round(9)) == {0, round(2 / 0.7, 9)}
    assert np.mean(seen == 0) == pytest.approx(0.3, abs=0.04)
    np.testing.assert_array_equal(change.biases[0] == 0, seen == 0)


def test_sample_weights_equal_repeated_rows():
    counts = np.arange(600) % 4
    weighted, repeated = classifier(dtype="float64"), classifier(dtype="float64")
    weighted.train(X, LABELS, bm.Adam(0.01), 20, sample_weight=counts)
    repeated.train(X.repeat(counts, 0), LABELS.repeat(counts), bm.Adam(0.01), 20)
    np.testing.assert_allclose(weighted.parameters.flat, repeated.parameters.flat, atol=1e-9)


def test_early_stopping_keeps_the_best_weights():
    net, noisy = classifier(100), np.where(np.arange(600) % 3, LABELS, 0)
    result = net.train(
        X[:300], noisy[:300], bm.Adam(0.01), 500, 30, validation=(X[300:], noisy[300:]), patience=5
    )
    assert (result.reason, result.epochs) == ("early_stopping", result.best_epoch + 5)
    assert net.loss(X[300:], noisy[300:]) == min(result.validation_history)


def test_callback_and_log(capsys):
    result = classifier().train(X, LABELS, log_every=3, callback=lambda so_far: so_far.epochs == 7)
    assert (result.reason, result.epochs) == ("callback", 7)
    classifier().train(X, LABELS, epochs=7, log_every=3)
    lines = [f"epoch {n}: loss {result.history[n - 1]:.6g}" for n in (3, 6)]
    assert capsys.readouterr().err.splitlines() == 2 * lines


@pytest.mark.parametrize("more", [{}, {"batch_size": 4}, {"callback": lambda result: None}])
def test_divergence_says_so_and_keeps_finite_weights(more):
    net = bm.Network([30, 8, 1], "relu", "identity", seed=0)
    with pytest.warns(bm.DivergenceWarning):
        result = net.train(X, X[:, 0], bm.SGD(50), 100, **more)
    assert result.reason == "diverged"
    assert result.steps > 0
    assert np.isfinite(net.run(X)).all()


def test_global_random_state_is_untouched():
    before = random.getstate(), np.random.get_state()[1].tolist()  # noqa: NPY002
    bm.Network([30, 4, 3]).train(X, LABELS, bm.Adam(), 2, 10, dropout=0.1)
    bm.MLPClassifier((4,), max_iter=2).fit(X, LABELS)
    assert before == (random.getstate(), np.random.get_state()[1].tolist())  # noqa: NPY002


def test_any_spelling_of_the_data_gives_the_same_network():
    whole = np.abs(X * 3).astype(int) * (X > 0)
    locked = whole.astype(np.float32)
    locked.flags.writeable = False
    spellings = [
        whole.tolist(),
        np.asfortranarray(whole),
        whole.astype(np.uint8),
        whole.astype(">f4"),
        locked,
    ]
    spellings += [
        np.repeat(locked, 2, 1)[:, ::2],
        scipy.sparse.csc_array(whole),
        whole.reshape(-1, 5, 6),
    ]
    expected = classifier()
    expected.train(whole, np.eye(3)[LABELS], bm.Adam(), 2, 64)
    for data, targets in zip(
        spellings, 3 * [LABELS.tolist(), 1.0 * LABELS, LABELS[:, None]], strict=False
    ):
        net = classifier()
        net.train(data, targets, bm.Adam(), 2, 64)
        assert net.parameters == expected.parameters
        np.testing.assert_array_equal(net.run(data), expected.run(whole))


def spoiled(array, value, *place):
    array = np.array(array, float)
    array[place] = value
    return array


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"X": X[:, 1:]}, "30 inputs, but a row of X has 29"),
        ({"Y": LABELS[1:]}, "X has 600 rows, but Y has 599"),
        ({"X": spoiled(X, np.nan, 400, 7)}, "NaN in row 400, column 7"),
        ({"X": spoiled(X, -np.inf, 599, 29)}, "infinity in row 599, column 29"),
        ({"X": spoiled(X, 1e60, 0, 0)}, "too large for float32, in row 0"),
        ({"X": scipy.sparse.csr_array(spoiled(X, np.nan, 400, 7))}, "NaN in row 400, column 7"),
        ({"validation": (spoiled(X, np.nan, 4, 7), LABELS)}, "NaN in row 4, column 7"),
        ({"Y": spoiled(LABELS, 3, 9)}, "label 3.0 in row 9"),
        ({"Y": spoiled(LABELS, -1, 9)}, "label -1.0 in row 9"),
        ({"Y": spoiled(LABELS, np.nan, 9)}, "label nan in row 9"),
        (
            {"Y": spoiled(np.eye(3)[LABELS], 2, 9, 1)},
            "2 in row 9, column 1, but softmax outputs lie",
        ),
        ({"Y": np.ones((600, 3))}, "row 0 of Y adds up to 3"),
        ({"X": [], "Y": []}, "X is empty"),
        ({"X": [[1, 2], [3]]}, "rows of one length"),
        ({"X": X.astype(str)}, "real numbers"),
        ({"sample_weight": spoiled(np.ones(600), -1, 2)}, "-1.0 in row 2"),
        ({"optimizer": bm.Rprop()}, "Rprop needs full batches"),
        ({"batch_size": 0}, "batch_size must be a whole number"),
        ({"dropout": 1}, "dropout must be 0 or more and below 1"),
        ({"steps": 3}, "epochs or steps"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(change, message):
    net = classifier()
    net.train(X, LABELS, bm.SGD(0.1, 0.9), 1)
    before = net.parameters, net.optimizer_state
    with pytest.raises(ValueError, match=message):
        net.train(
            **{"X": X, "Y": LABELS, "optimizer": bm.Adam(), "epochs": 2, "batch_size": 10} | change
        )
    assert (net.parameters, net.optimizer_state) == before
