"""Images, and runs that are interrupted."""

import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps

import briskmlp as bm
from briskmlp.training.trainer import Trainer

EXAMPLES = Path(__file__).parents[2] / "examples"
DIGITS = ("train", "digits", "--hidden", 32, "--seed", 0, "--epochs")


def parameters(path):
    return [network.parameters for network in bm.load(path).networks]


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "briskmlp", "train", "--help"]
    ran = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--resume" in ran.stdout
    assert not any(name in ran.stderr for name in ("numba", "sklearn", "polars", "numpy"))


def test_digits_to_pictures(run):
    assert run(*DIGITS, 30, "--json", "--report", "digits.html").json["accuracy"] > 0.93
    assert "Confusion" in Path("digits.html").read_text()
    digits = bm.load_dataset("digits")
    names = [f"{i}.{'jpg' if i % 2 else 'png'}" for i in range(20)]
    for name, pixels in zip(names, digits.pixels, strict=False):
        picture = ImageOps.invert(Image.fromarray(pixels))
        picture.resize((300, 300), Image.Resampling.BICUBIC).save(name)
    Image.new("L", (50, 50), 255).save("blank.png")
    lines = run("predict", "digits.safetensors", *names, "blank.png").out.splitlines()
    assert lines[0].startswith("file,prediction,probability_0")
    said = np.array([int(line.split(",")[1]) for line in lines[1:-1]])
    assert (said == digits.labels[:20]).mean() >= 0.85
    assert lines[-1] == "blank.png" + "," * 11
    np.testing.assert_array_equal(bm.load("digits.safetensors").predict(names), said)


def test_predict_finds_pictures_at_any_depth_but_not_hidden_ones(run):
    run(*DIGITS, 1)
    picture = Image.fromarray(bm.load_dataset("digits").pixels[0])
    for name in "in/a.png", "in/deep.png/b.png", "in/.c.png", "in/.thumbnails/d.png":
        Path(name).parent.mkdir(exist_ok=True)
        picture.save(name)
    lines = run("predict", "digits.safetensors", "in").out.splitlines()
    assert [line.split(",")[0] for line in lines[1:]] == ["in/a.png", "in/deep.png/b.png"]


def test_no_model_is_written_over_without_being_named(run):
    run(*DIGITS, 1)
    first = Path("digits.safetensors").read_bytes()
    assert run(*DIGITS, 1, "--json").json["model"] == "digits-2.safetensors"
    further = run("train", "digits", "--resume", "--epochs", 3, "--json").json
    assert further["model"] == "digits-3.safetensors"
    assert "4 epochs" in run("info", further["model"]).out
    assert Path("digits.safetensors").read_bytes() == first
    assert "keeps its hidden" in run("train", "digits", "--resume", "--hidden", 9).err


@pytest.mark.parametrize(
    "job", [(*DIGITS, 4), ("train", "houses.csv", "--target", "price", "--seed", 0)]
)
def test_an_interrupted_run_resumes_to_the_same_model(run, houses, monkeypatch, job):
    run(*job, "-o", "model.safetensors")
    finished, check = Path("model.safetensors").read_bytes(), Trainer._check
    expected = parameters("model.safetensors")

    def interrupt(fitting):
        if fitting.progress > 0.3:
            raise KeyboardInterrupt
        check(fitting)

    with monkeypatch.context() as patch:
        patch.setattr(Trainer, "_check", interrupt)
        assert run(*job, "-o", "model.safetensors").code == 130
    assert Path("model.safetensors").read_bytes() == finished
    assert run("evaluate", "model.checkpoint.safetensors", job[1], "--json").json["rows"] >= 400
    changed = run(*job[:2], "--epochs", 7, "-o", "model.safetensors", "--resume")
    assert "keeps its epochs" in changed.err
    assert "Finishing" in run(*job, "-o", "model.safetensors", "--resume").err
    assert parameters("model.safetensors") == expected
    assert not Path("model.checkpoint.safetensors").exists()


@pytest.mark.parametrize(
    ("sent", "code"), [(signal.SIGKILL, -signal.SIGKILL), (signal.SIGINT, 130)]
)
def test_a_real_signal_loses_nothing(run, ctrl_c, sent, code):
    job = list(map(str, (*DIGITS, 150)))
    eager = "from briskmlp.cli import main, progress; progress.CHECKPOINT_SECONDS = 0; main()"
    process = subprocess.Popen([sys.executable, "-c", eager, *job], stderr=subprocess.DEVNULL)
    while process.poll() is None and not Path("digits.checkpoint.safetensors").exists():
        time.sleep(0.01)
    process.send_signal(sent)
    assert process.wait() == code
    assert run(*job, "--resume", "--json").json["model"] == "digits.safetensors"
    run(*job, "-o", "unbroken.safetensors")
    assert parameters("digits.safetensors") == parameters("unbroken.safetensors")


def test_a_reader_that_stops_early_is_no_error_to_show(run, houses):
    run("train", "houses.csv", "--epochs", 1)
    command = [sys.executable, "-m", "briskmlp", "predict", "houses.safetensors", "houses.csv"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""


def test_divergence_is_reported(run, houses):
    too_fast = "--optimizer", "sgd", "--learning-rate", 1e4
    ran = run("train", "houses.csv", "--target", "price", "--seed", 0, *too_fast)
    assert "warning: training diverged" in ran.err
    assert np.isfinite(parameters("houses.safetensors")[0].flat).all()


@pytest.mark.parametrize("config", sorted(EXAMPLES.glob("*.toml")), ids=lambda path: path.stem)
def test_example_configurations(run, config):
    scores = run("train", "digits", "--config", config, "--seed", 0, "--epochs", 4, "--json").json
    assert scores["accuracy"] > 0.6


def test_defaults_on_the_mnist_test_set(run, shared):
    scores = run("train", "digits", "--seed", 0, "--test", shared / "mnist", "--json").json
    assert scores["accuracy"] >= 0.982


def test_emnist_letters(run, shared):
    emnist = shared / "emnist"
    scores = run("train", emnist, "--seed", 0, "--test", emnist, "--json").json
    assert scores["accuracy"] > 0.75
    assert {"A", "a", "7"} < set(bm.load("emnist.safetensors").classes_)
