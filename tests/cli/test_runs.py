"""Images, and runs that are interrupted."""

import io
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, nullcontext
from itertools import count
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps

import briskmlp as bm
from briskmlp.cli import progress, sources
from briskmlp.training.trainer import Trainer

EXAMPLES = Path(__file__).parents[2] / "examples"
DIGITS = ("train", "digits", "--hidden", 32, "--seed", 0, "--epochs")
HOUSES = ("train", "houses.csv", "--target", "price", "--seed", 0)
SMALL = (*HOUSES, "--hidden", 4, "--epochs", 3)


def parameters(path):
    return [network.parameters for network in bm.load(path).networks]


@pytest.fixture
def at_tick(monkeypatch):
    """Calls `action()` once, at that tick of a run. With no number: `action(fitting)` at each."""

    @contextmanager
    def at_tick(number, action):
        def display(fitting):
            ticks = count(1)
            if number is None:
                return nullcontext(lambda: action(fitting))
            return nullcontext(lambda: next(ticks) == number and action())

        with monkeypatch.context() as patch:
            patch.setattr(progress, "_display", display)
            yield

    return at_tick


def interrupt():
    raise KeyboardInterrupt


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "briskmlp", "train", "--help"]
    ran = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--resume" in ran.stdout and "<bool>" not in ran.stdout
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


@pytest.mark.parametrize("job", [(*DIGITS, 4), (*HOUSES, "--epochs", 4)])
def test_an_interrupted_run_resumes_to_the_same_model(run, houses, monkeypatch, job):
    run(*job, "-o", "model.safetensors")
    finished, check = Path("model.safetensors").read_bytes(), Trainer._check
    expected = parameters("model.safetensors")

    def interrupted_check(fitting):
        if fitting.progress > 0.3:
            raise KeyboardInterrupt
        check(fitting)

    with monkeypatch.context() as patch:
        patch.setattr(Trainer, "_check", interrupted_check)
        assert run(*job, "-o", "model.safetensors").code == 130
    assert Path("model.safetensors").read_bytes() == finished
    assert run("evaluate", "model.checkpoint.safetensors", job[1], "--json").json["rows"] >= 400
    changed = run(*job[:2], "--epochs", 7, "-o", "model.safetensors", "--resume")
    assert "keeps its epochs" in changed.err
    assert "Finishing" in run(*job, "-o", "model.safetensors", "--resume").err
    assert parameters("model.safetensors") == expected
    assert not Path("model.checkpoint.safetensors").exists()


KILLED = """
import os, signal
from briskmlp.cli import files, main, progress

def save_and_die(self, model, save=files.Files.save_checkpoint):
    save(self, model)
    os.kill(os.getpid(), signal.SIGKILL)

progress.CHECKPOINT_SECONDS, files.Files.save_checkpoint = -1, save_and_die
main()
"""


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="this system has no such signal")
def test_a_killed_run_goes_on_from_its_last_checkpoint(run):
    job = list(map(str, (*DIGITS, 3)))
    killed = subprocess.run([sys.executable, "-c", KILLED, *job], capture_output=True)
    assert killed.returncode == -signal.SIGKILL, killed.stderr
    assert run(*job, "--resume", "--json").json["model"] == "digits.safetensors"
    run(*job, "-o", "unbroken.safetensors")
    assert parameters("digits.safetensors") == parameters("unbroken.safetensors")


@pytest.mark.parametrize(("sent", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_loses_nothing(run, ctrl_c, at_tick, sent, code):
    handler = signal.getsignal(sent)
    with at_tick(3, lambda: signal.raise_signal(sent)):
        assert run(*DIGITS, 3).code == code
    assert signal.getsignal(sent) == handler
    assert run(*DIGITS, 3, "--resume", "--json").json["model"] == "digits.safetensors"
    run(*DIGITS, 3, "-o", "unbroken.safetensors")
    assert parameters("digits.safetensors") == parameters("unbroken.safetensors")


@pytest.mark.parametrize("flags", [(), ("--time", "built", "--weight", "area")], ids=str)
def test_a_default_run_resumes_to_the_same_bits_from_any_tick(run, houses, at_tick, flags):
    """With a date among the inputs, the last ticks are those of a trial, or of the final fit."""
    job, saved = (*HOUSES, "--epochs", 2), []

    def save(fitting):
        saved.append(Path(f"{len(saved)}.checkpoint.safetensors"))
        fitting.model.save(saved[-1])

    with at_tick(None, save):
        expected = run(*job, *flags, "-o", "whole.safetensors", "--json").json
    for tick in {0, 4, len(saved) // 2, len(saved) * 3 // 4, len(saved) - 2}:
        scores = run(*job, "-o", f"{tick}.safetensors", "--resume", "--json").json
        assert parameters(f"{tick}.safetensors") == parameters("whole.safetensors")
        assert scores["validation"] == expected["validation"]


def test_a_time_limit_is_for_the_whole_command_and_survives_an_interruption(
    run, houses, at_tick, monkeypatch
):
    """By a clock that moves only while the table is read, and at each tick."""
    now, read = [1000.0], sources.is_images

    def passes(seconds):
        now[0] += seconds

    def interrupt_in_a_candidate(fitting):
        passes(1)
        if now[0] > 1040 and fitting.current and fitting.current.history.loss:
            raise KeyboardInterrupt

    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    monkeypatch.setattr(sources, "is_images", lambda names: passes(10) or read(names))
    job = (*HOUSES, "--epochs", 2, "--time-limit", 80, "--drop", "built")
    with at_tick(None, interrupt_in_a_candidate):
        assert run(*job).code == 130
    with at_tick(None, lambda _: passes(1)):
        assert "Finishing" in run(*job, "--resume").err
    assert now[0] - 1000 == pytest.approx(80, 0.1)
    assert not bm.load("houses.safetensors").unfinished


def test_overlapping_runs_with_default_names_keep_both_models(run, houses, at_tick):
    def other_run():
        with at_tick(0, None):
            assert run(*HOUSES, "--hidden", 5, "--epochs", 1).code == 0

    with at_tick(2, other_run):
        assert run(*SMALL, "--json").json["model"] == "houses-2.safetensors"
    assert [bm.load(path).settings.hidden for path in sorted(Path().glob("*.safetensors"))] == [
        (4,),
        (5,),
    ]


def test_a_fresh_run_leaves_a_checkpoint_alone(run, houses, at_tick):
    with at_tick(2, interrupt):
        run(*SMALL)
    checkpoint = Path("houses.checkpoint.safetensors").read_bytes()
    assert "add --resume" in run(*SMALL, "-o", "houses.safetensors").err
    assert run(*SMALL, "--json").json["model"] == "houses-2.safetensors"
    assert Path("houses.checkpoint.safetensors").read_bytes() == checkpoint
    assert run(*SMALL, "--resume", "--json").json["model"] == "houses.safetensors"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("other.csv", b"a,b\n"),
        ("settings.json", b'{"a": 1}'),
        ("x.safetensors", b"\2" + 7 * b"\0" + b"{}"),
    ],
)
def test_only_a_model_is_replaced(run, houses, name, content):
    Path(name).write_bytes(content)
    assert "is no model" in run(*SMALL, "-o", name).err
    assert Path(name).read_bytes() == content
    Path(name).write_bytes(b"")  # as a temporary file is
    assert run(*SMALL, "-o", name).code == 0
    Path(name).write_bytes(Path(name).read_bytes()[:-9])  # a damaged model
    assert run(*SMALL, "-o", name).code == 0


def test_a_read_only_file_is_never_replaced(run, houses):
    run(*SMALL)
    path = Path("houses.safetensors")
    content = path.read_bytes()
    path.chmod(0o444)
    assert "Training" not in (ran := run(*SMALL, "-o", path)).err and "read-only" in ran.err
    with pytest.raises(PermissionError, match="read-only"):
        bm.Network([1, 1]).save(path)
    assert path.read_bytes() == content


@pytest.mark.parametrize("name", ["model.safetensors", "model.json"])
def test_a_changed_weight_is_found_by_the_checksum(run, name):
    network = bm.Network([1, 1], seed=0)
    network.parameters = network.parameters.zeros_like() + 0.375
    network.save(name)
    was, becomes = (b"0.375", b"0.376") if "json" in name else (b"\0\0\xc0>", b"\1\0\xc0>")
    assert "1-1" in run("info", name).out
    Path(name).write_bytes(Path(name).read_bytes().replace(was, becomes, 1))
    assert "does not match its checksum" in run("info", name).err


@pytest.mark.parametrize("finished", [False, True])
def test_resume_refuses_flags_that_it_would_ignore(run, houses, at_tick, finished):
    flags = "--drop", "built,garden", "--kind", "zip=number", "--task", "regression"
    with at_tick(0 if finished else 2, interrupt):
        run(*SMALL, *flags)
    for flag, value in ("--drop", "area"), ("--kind", "zip=category"), ("--task", "classification"):
        assert f"keeps its {flag}" in run(*SMALL, "--resume", flag, value).err
    assert run(*SMALL, "--resume", *flags).code == 0
    assert run(*SMALL, "--resume", "--drop", "garden", "--drop", "built").code == 0


def test_resume_sees_changed_inputs(run, houses, at_tick):
    with at_tick(2, interrupt):
        run(*SMALL)
    Path("houses.csv").write_text("\n".join(houses).replace("00007,0", "00007,1") + "\n")
    assert "was on other data" in run(*SMALL, "--resume").err


@pytest.mark.parametrize("flag", [("--group", "built"), ("--time", "built"), ("--weight", "area")])
def test_training_on_keeps_groups_times_and_weights(run, houses, flag):
    run(*SMALL, *flag)
    for name, flags in ("a.safetensors", flag), ("b.safetensors", ()):
        shutil.copy("houses.safetensors", name)
        assert run(*SMALL, "--resume", "-o", name, *flags).code == 0
    assert parameters("a.safetensors") == parameters("b.safetensors")
    assert bm.load("b.safetensors").trained_on == bm.load("houses.safetensors").trained_on


def test_test_rows_that_were_trained_on_are_left_out(run, houses):
    renumbered = [f"9{line}" for line in houses[281:]]
    Path("train.csv").write_text("\n".join(houses[:301]))
    Path("test.csv").write_text("\n".join([houses[0], *renumbered[::-1]]))
    Path("copy.csv").write_text("\n".join(houses[:51]))
    job = ("train", "train.csv", *SMALL[2:], "--test")
    assert run(*job, "test.csv", "--json").json["rows"] == 100
    assert "20 test rows that the training data has too" in run(*job, "test.csv").out
    assert "copy.csv is trained on" in run(*job, "copy.csv").err


def test_test_images_that_were_trained_on_are_left_out(run):
    for folder, numbers in ("seen", range(30)), ("new", range(24, 34)):
        for i in numbers:
            Path(f"{folder}/{i % 2}").mkdir(parents=True, exist_ok=True)
            pixels = np.random.default_rng(i).integers(256, size=(28, 28), dtype=np.uint8)
            Image.fromarray(pixels).save(f"{folder}/{i % 2}/{folder}{i}.png")
    assert run("train", "seen", *DIGITS[2:], 1, "--test", "new", "--json").json["rows"] == 4


def test_new_rows_of_a_table_with_few_possible_rows_all_count(run):
    lines = [f"{a},{b},{a ^ b}" for a, b in np.random.default_rng(0).integers(2, size=(300, 2))]
    for name, rows in ("train", lines[:200]), ("new", lines[200:]), ("tail", lines[150:200]):
        Path(f"{name}.csv").write_text("\n".join(["a,b,y", *rows]))
    job = ("train", "train.csv", *SMALL[4:], "--json", "--test")
    assert run(*job, "new.csv").json["rows"] == 100
    assert "is trained on" in run(*job, "tail.csv").err


def test_output_is_utf8_whatever_the_code_page(run, houses, monkeypatch):
    Path("houses.csv").write_text("\n".join(houses).replace("zip", "Łódź"), "utf-8")
    for name in "stdout", "stderr":
        monkeypatch.setattr(sys, name, io.TextIOWrapper(io.BytesIO(), "cp1251"))
    assert run(*SMALL).code == 0
    sys.stderr.flush()
    assert "R²" in sys.stdout.buffer.getvalue().decode()
    assert "Łódź" in sys.stderr.buffer.getvalue().decode()


def test_a_reader_that_stops_early_is_no_error_to_show(run, houses):
    run("train", "houses.csv", "--epochs", 1)
    command = [sys.executable, "-m", "briskmlp", "predict", "houses.safetensors", "houses.csv"]
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "wb") as pipe:
        assert subprocess.run(command, stdout=pipe, stderr=subprocess.PIPE).stderr == b""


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
