import csv
import io
from pathlib import Path

import numpy as np
import pytest

import briskmlp as bm
from briskmlp.data.tables import text_blocks
from briskmlp.models.tables import batches
from briskmlp.training.trainer import Trainer

TRAIN = ("train", "reviews.csv", "--networks", 2, "--epochs", 15, "--seed", 0)


@pytest.fixture(autouse=True)
def reviews(run):
    rng = np.random.default_rng(0)
    for name, rows in (("reviews.csv", 600), ("later.csv", 100)):
        lines = ["review,x,liked"]
        for mood in rng.integers(0, 2, rows):
            words = [*(f"word{i}" for i in rng.integers(0, 60, 4)), ["awful", "great"][mood]]
            lines.append(f"{' '.join(words)},{rng.normal():.3f},{['no', 'yes'][mood]}")
        Path(name).write_text("\n".join(lines) + "\n")


def test_from_file_to_report_and_predictions(run):
    trained = run(*TRAIN, "--test", "later.csv", "--report", "report.html", "--json")
    assert "review  text" in trained.err
    assert min(trained.json[rows]["accuracy"] for rows in ("validation", "test")) > 0.95
    assert "Importance of each column" in Path("report.html").read_text()
    assert run("evaluate", "reviews.safetensors", "later.csv", "--json").json["accuracy"] > 0.95
    predicted = run("predict", "reviews.safetensors", "later.csv", "--explain", "--id", "liked")
    for row in csv.DictReader(io.StringIO(predicted.out)):
        assert (float(row["share_review"]) > 0) == (row["liked"] == "yes")
    refused = run("export", "reviews.safetensors", "reviews.h")
    assert refused.code
    assert "text column 'review'" in refused.err
    assert run(*TRAIN, "--resume", "--test", "later.csv", "--json").json["accuracy"] > 0.95


def test_a_file_too_large_for_memory_gives_the_same_model(run, monkeypatch):
    expected = run(*TRAIN, "--test", "later.csv", "--json").json
    monkeypatch.setattr(text_blocks, "BLOCK_BYTES", 4000)
    for name in ("MOST_TEXT", "MOST_RAW"):
        monkeypatch.setattr(batches, name, 1000)
    found = run(*TRAIN, "--test", "later.csv", "--json").json
    assert found["accuracy"] > 0.95
    assert found["log_loss"] == pytest.approx(expected["log_loss"], abs=0.02)


def test_an_interrupted_run_resumes_exactly(run, monkeypatch):
    def answers():
        texts = {"review": ["great word3", "awful"], "x": [0, 1]}
        return bm.load("reviews.safetensors").predict_proba(texts).tolist()

    def interrupt(trainer):
        if trainer.progress > 0.3:
            raise KeyboardInterrupt
        check(trainer)

    run(*TRAIN)
    expected, check = answers(), Trainer._check
    with monkeypatch.context() as patch:
        patch.setattr(Trainer, "_check", interrupt)
        assert run(*TRAIN).code == 130
    assert "Finishing" in run(*TRAIN, "--resume").err
    assert answers() == expected
