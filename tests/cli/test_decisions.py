"""What the terminal and the report say about a rare class, and about a score's caveats."""

import html
import io
import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn import metrics

QUICK = ["--hidden", 8, "--epochs", 30, "--validation", 0.3, "--seed", 0]


class Screen(io.BytesIO):
    def isatty(self):
        return True


def payments(path, seed, rare="fraud"):
    random = np.random.default_rng(seed)
    x = random.normal(size=3000)
    status = np.where(0.8 * x + random.normal(size=3000) > 2.2, rare, "ok")
    pl.DataFrame({"x": x, "noise": random.random(3000), "status": status}).write_csv(path)
    return status == rare


def test_a_suggested_threshold_catches_what_was_said(run):
    payments("old.csv", 0)
    actual = payments("new.csv", 1)
    said = run("train", "old.csv", *QUICK, "-o", "plain.json").out
    assert re.search(r"Average precision +0\.\d+ +\(baseline 0\.0", said)
    promised = float(re.search(r"--threshold f1 .* catches ([\d.]+)% of “fraud”", said)[1])
    results = run("train", "old.csv", *QUICK, "--threshold", "f1", "-o", "m.json", "--json").json
    assert results["positive_class"] == "fraud"
    assert results["recall"] == pytest.approx(promised / 100, abs=0.001)
    answers = pl.read_csv(io.StringIO(run("predict", "m.json", "new.csv").out))
    flagged = answers["prediction"] == "fraud"
    assert (flagged == (answers["probability_fraud"] >= results["threshold"])).all()
    assert run("evaluate", "m.json", "new.csv", "--json").json["recall"] == pytest.approx(
        metrics.recall_score(actual, flagged)
    )
    rule = f"it flags 'fraud' from a probability of {results['threshold']:g}"
    assert rule in run("info", "m.json").out and rule in run("export", "m.json", "m.h").out


def test_a_trained_model_takes_another_threshold(run, houses):
    actual = payments("old.csv", 0)
    run("train", "old.csv", *QUICK, "--threshold", "f1", "-o", "m.json")
    printed = run("predict", "m.json", "old.csv", "--threshold", 0.02).out
    answers = pl.read_csv(io.StringIO(printed))
    flagged = answers["prediction"] == "fraud"
    assert (flagged == (answers["probability_fraud"] >= 0.02)).all()
    assert printed != run("predict", "m.json", "old.csv").out
    scores = run("evaluate", "m.json", "old.csv", "--threshold", 0.02, "--json").json
    assert scores["recall"] == pytest.approx(metrics.recall_score(actual, flagged))
    run("export", "m.json", "other.json", "--threshold", 0.02)
    assert run("predict", "other.json", "old.csv").out == printed
    assert "below 1" in run("predict", "m.json", "old.csv", "--threshold", 1.5).err
    run("train", "houses.csv", "--target", "price", *QUICK, "-o", "h.json")
    assert "needs two classes" in run("export", "h.json", "h.h", "--threshold", 0.2).err


def test_the_report_repeats_the_terminal_and_labels_cannot_steer_it(run):
    payments("old.csv", 0, rare="\x1b[2J\x9bbad")
    payments("new.csv", 1, rare="\x1b[31mother")
    flags = [*QUICK, "--class-weight", "balanced", "-o", "m.json", "--report", "r.html"]
    trained = run("train", "old.csv", "--test", "new.csv", *flags)
    page = " ".join(html.unescape(Path("r.html").read_text("utf-8")).split())
    assert "<h1>Predicting status</h1>" in page
    warning = re.search("warning: (.*does not know.*)", trained.err)[1]
    for caveat in warning, "Class weights raise the probabilities":
        assert caveat in trained.out + trained.err
        assert " ".join(caveat.split()) in page
    assert re.search(r"Accuracy: on 3,000 test rows [\d.]+%; on 900 held-out rows", page)
    evaluated = run("evaluate", "m.json", "old.csv", "--report", "r.html")
    assert "own training rows" in evaluated.out
    assert "own training rows" in Path("r.html").read_text("utf-8")
    for ran in trained, evaluated, run("info", "m.json"):
        assert not re.search("[\x1b\x9b]", ran.out + ran.err)


def test_predictions_keep_a_label_whole_except_on_a_terminal(run, monkeypatch):
    payments("old.csv", 0, rare="\x1b[2Jbad")
    run("train", "old.csv", *QUICK, "-o", "m.json")
    assert "probability_\x1b[2Jbad" in run("predict", "m.json", "old.csv").out
    screen = io.TextIOWrapper(Screen())
    monkeypatch.setattr("sys.stdout", screen)
    run("predict", "m.json", "old.csv")
    assert b"probability_ [2Jbad" in screen.buffer.getvalue()


def test_explained_predictions_add_up_in_the_targets_units(run, houses):
    run("train", "houses.csv", "--target", "price", "--networks", 2, "--seed", 0, "-o", "m.json")
    answers = pl.read_csv(io.StringIO(run("predict", "m.json", "houses.csv", "--explain").out))
    shares = answers.select("^share_.*$")
    assert shares.columns == ["share_zip", "share_area", "share_built", "share_garden"]
    total = shares.sum_horizontal() + answers["baseline"]
    np.testing.assert_allclose(total, answers["prediction"], rtol=1e-4)
    area = pl.read_csv("houses.csv")["area"]
    assert np.polyfit(area, shares["share_area"], 1)[0] == pytest.approx(1000, rel=0.15)
    assert "own training rows" in run("evaluate", "m.json", "houses.csv").out


def test_every_split_is_told_in_the_terminal_the_json_and_the_report(run):
    random = np.random.default_rng(0)
    patient = np.repeat(np.arange(60), 10)
    visits = {"patient": [f"p{i}" for i in patient], "x": random.normal(size=600)}
    ill = random.choice(["no", "yes"], 60)[patient]
    pl.DataFrame(visits | {"ill": ill}).write_csv("visits.csv")
    flags = ["visits.csv", "--networks", 4, "--seed", 0]
    results = run("train", *flags, "--json").json
    (other,) = results["other_splits"]
    assert results["accuracy"] < 0.7 < 0.9 < other["accuracy"]
    said = " ".join(run("train", *flags, "--report", "r.html").out.split())
    sentence = f"Accuracy: {results['case']} {results['accuracy']:.1%}; {other['case']} "
    assert sentence in said
    assert sentence in html.unescape(Path("r.html").read_text("utf-8"))
