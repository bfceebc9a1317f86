import re

import pytest
from small_models import little_effort, sensors

import briskmlp as bm
from briskmlp.models.small.footprint import footprint

TRAIN = ("train", "pumps.csv", "--networks", 2, "--epochs", 20, "--threads", 1, "--seed", 0)


@pytest.fixture(autouse=True)
def pumps(tmp_path):
    frame, y = sensors(0)
    frame.with_columns(worn=y > 5).write_csv(tmp_path / "pumps.csv")
    with little_effort():
        yield


def test_it_prints_both_scores_and_the_memory(run, tmp_path):
    printed = run(*TRAIN, "--max-kb", 5, "-o", "m.json", "--report", "m.html").out
    assert re.search(r"Accuracy: in 5 KB [\d.]+%; unrestricted [\d.]+%", printed)
    needs = str(footprint(bm.load(tmp_path / "m.json")))
    assert all(
        needs in text
        for text in (printed, run("info", "m.json").out, run("export", "m.json", "m.h").out)
    )
    assert run("predict", "m.json", "pumps.csv").code == 0
    assert "cannot train on" in run("train", "pumps.csv", "-o", "m.json", "--resume").err


def test_json_has_both_scores_on_the_same_later_rows(run):
    found = run(*TRAIN, "--max-kb", 5, "--time", "when", "--json").json
    assert found["flash_bytes"] <= 5 * 1024 and found["ram_bytes"] < 1024
    assert found["unrestricted"]["baseline_accuracy"] == found["baseline_accuracy"]
    assert found["unrestricted"]["rows"] == found["rows"] < 400


def test_a_budget_too_small_is_refused_before_training(run, tmp_path):
    ran = run(*TRAIN, "--max-kb", 1)
    assert ran.code == 1 and "the least that would do is 3 KB" in ran.err
    assert "Training" not in ran.err and not list(tmp_path.glob("*.safetensors"))
