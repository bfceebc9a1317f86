import io
import itertools

import matplotlib
import numpy as np
import pytest
from sklearn import calibration, metrics

import briskmlp as bm
from briskmlp.models.members import Member
from briskmlp.models.model import Model
from briskmlp.models.tables.encoder import TableEncoder
from briskmlp.models.tasks import Classification
from briskmlp.models.wrapping import as_image_model
from briskmlp.report.canvas import tick_labels
from briskmlp.report.page import write_report
from briskmlp.report.panels import figures, panels, score

X = np.random.default_rng(0).normal(size=(300, 4))
QUICK = {"hidden_layer_sizes": (8,), "max_iter": 5, "early_stopping": True, "random_state": 0}


def untrained(inputs, classes):
    return bm.Network([inputs, 6, classes], "tanh", "softmax", "cross_entropy", seed=0)


def texts(figure):
    return [text.get_text() for text in figure.axes[0].texts]


def test_the_confusion_matrix_and_its_table_agree_with_scikit_learn():
    network, y = untrained(4, 4), X.argmax(1)
    said, panel = network.run(X).argmax(1), panels(score(network, X, y))["confusion"]
    axes, counts = panel.chart.figure().axes[0], np.zeros((4, 4), int)
    for text in axes.texts:
        counts[text.get_position()[::-1]] = int(text.get_text())
    assert (counts == metrics.confusion_matrix(y, said)).all()
    shares = metrics.confusion_matrix(y, said, normalize="true")
    np.testing.assert_allclose(axes.images[0].get_array(), shares)
    precision, recall, _, rows = metrics.precision_recall_fscore_support(y, said, zero_division=0)
    i = np.bincount(said).argmax()
    assert panel.table.rows[i] == [str(i), str(rows[i]), f"{precision[i]:.1%}", f"{recall[i]:.1%}"]


def test_curves_and_points_are_the_models_own():
    y = X[:, 0] * 10
    fitted = bm.MLPRegressor(**QUICK).fit(X, y)
    found, history, said = figures(fitted, X, y), fitted.model_.history, fitted.predict(X)
    effects = [key for key in found if key.startswith("effect_")]
    assert list(found) == ["predictions", "residuals", "importance", *effects, "loss", "validation"]
    training, validation = (line.get_ydata().tolist() for line in found["loss"].axes[0].lines[:2])
    assert (training, validation) == (history.loss, history.validation_loss)
    for name, expected in ("predictions", [y, said]), ("residuals", [said, y - said]):
        points = found[name].axes[0].collections[0].get_offsets()
        np.testing.assert_allclose(np.sort(points, 0).T, np.sort(expected, 1), atol=1e-4)


def test_precision_recall_and_calibration_agree_with_scikit_learn():
    network = bm.Network([1, 2], output="softmax", loss="cross_entropy")
    network.parameters = bm.Parameters([[[0.0], [2.0]]], [[0.0, 0.0]])
    random = np.random.default_rng(0)
    x = random.normal(size=(20_000, 1))
    y = random.random(len(x)) < 1 / (1 + np.exp(-x[:, 0]))  # so the network is too sure
    found, p = figures(network, x, 1 * y), network.run(x)[:, 1]
    precision, recall, _ = metrics.precision_recall_curve(y, p)
    drawn = set(map(tuple, found["precision_recall"].axes[0].lines[0].get_xydata().round(9)))
    assert len(drawn & set(zip(recall.round(9), precision.round(9), strict=True))) > 380
    seen, said = calibration.calibration_curve(y, p, n_bins=20)
    xs, ys = found["calibration"].axes[0].lines[1].get_data()
    np.testing.assert_allclose(ys, np.interp(xs, said, seen), atol=0.04)


@pytest.mark.parametrize(
    ("ticks", "labels"),
    [
        ([0, 5e5, 1e6], "0 0.5M 1.0M"),
        ([1e5, 2e5], "100k 200k"),
        ([2010, 2015], "2010 2015"),
        ([1e6, 1e6 + 0.5], "1,000,000.0 1,000,000.5"),
        ([-2e-5, 0, 2e-5], "-0.00002 0 0.00002"),
        ([0, 2e-9], "0 2\N{MULTIPLICATION SIGN}10⁻⁹"),
    ],
)
def test_ticks_are_written_out(ticks, labels):
    assert tick_labels(np.array(ticks)) == labels.split()


def test_a_matrix_figure_shows_every_count_and_no_labels_overlap():
    names = np.array([f"Electronics > Cameras > Model {i:02} > Accessories" for i in range(30)])
    model = Model(TableEncoder(4), [Member(untrained(4, 30))], Classification(names))
    figure = panels(score(model, X, np.tile(names, 10)))["confusion"].chart.figure()
    figure.draw_without_rendering()
    assert sum(map(int, texts(figure))) == len(X)
    for labels in figure.axes[0].get_xticklabels(), figure.axes[0].get_yticklabels():
        assert len({label.get_text() for label in labels}) == 30
        boxes = [label.get_window_extent() for label in labels]
        assert not any(a.overlaps(b) for a, b in itertools.pairwise(boxes))


def test_labels_are_ranked_by_f1():
    Y = (X[:, :3] > 0).astype(int)
    fitted = bm.MLPClassifier(**QUICK).fit(X, Y)
    f1 = metrics.f1_score(Y, fitted.predict(X), average=None)
    expected = [text for i in f1.argsort() for text in (f"Label {i}", f"{f1[i]:.3f}")]
    assert texts(figures(fitted, X, Y)["labels"]) == expected


def test_an_image_model_shows_its_weights_and_worst_mistake_the_right_way_up():
    model, (pixels, labels, _) = as_image_model(untrained(784, 10)), bm.load_dataset("digits")
    pixels, labels = pixels[::25], labels[::25].astype(int)
    found, probabilities = figures(model, pixels, labels), model.predict_proba(pixels)
    worst = (probabilities.max(1) * (probabilities.argmax(1) != labels)).argmax()
    mistake, unit = (found[name].axes[0].images[0].get_array() for name in ("mistakes", "weights"))
    assert np.corrcoef(mistake[..., 0].ravel(), pixels[worst].ravel())[0, 1] < -0.999
    caption = f"is {labels[worst]}\nsaid {probabilities[worst].argmax()}\n"
    assert texts(found["mistakes"])[0].startswith(caption)
    redness = (unit[..., 0] - unit[..., 2]).ravel()
    assert np.corrcoef(redness, model.networks[0].parameters.weights[0])[0, 1:].max() > 0.99
    assert "mistakes" not in figures(model, pixels, probabilities.argmax(1))


def test_a_thousand_classes_show_the_most_confused():
    network, y = untrained(4, 1000), np.arange(300) * 3
    y[:100] = 999
    found = figures(network, X, y)
    shown = [label.get_text() for label in found["confusion"].axes[0].get_yticklabels()]
    assert len(shown) == 30 and "999" in shown
    assert texts(found["confused_pairs"])[0].startswith("999 taken for ")


def test_unknown_classes_are_counted():
    note = panels(score(untrained(4, 2), X, [0, 1, 7] * 100))["confusion"].note
    assert "100 rows of classes that the model does not know" in note


ONE_CLASS = Model(TableEncoder(4), [Member(untrained(4, 2))], Classification(np.array(["a"])))
DOLLARS = Model(
    TableEncoder(4), [Member(untrained(4, 2))], Classification(np.array(["$\\oops{$", "$a^$"]))
)
CASES = {
    "one class": (ONE_CLASS, X, ["a"] * 300),
    "dollars": (DOLLARS, X, ["$a^$"] * 300),
    "only unknown classes": (untrained(4, 20), X, [99] * 300),
    "one row": (bm.Network([4, 1]), X[:1], [0.5]),
    "a constant target": (bm.Network([4, 1]), X, np.zeros(300)),
    "eight targets": (bm.Network([4, 8]), X, np.hstack([X, X])),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("case", CASES)
def test_odd_cases_draw_without_a_warning(case, tmp_path):
    settings = dict(matplotlib.rcParams.copy())
    write_report(*CASES[case], tmp_path / "report.html")
    for figure in figures(*CASES[case]).values():
        figure.savefig(io.BytesIO(), dpi=30)
    assert ">nan" not in (tmp_path / "report.html").read_text("utf-8")
    assert all(matplotlib.rcParams[key] == settings[key] for key in settings if "svg" in key)


def test_what_cannot_be_reported_is_named():
    with pytest.raises(ValueError, match=r"MLPClassifier is not .* fitted briskmlp estimator"):
        figures(bm.MLPClassifier(), X, X[:, 0])
    with pytest.raises(ValueError, match="row 1"):
        figures(bm.Network([4, 1]), X[:2], [0, np.nan])
