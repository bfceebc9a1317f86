import csv
import io
from pathlib import Path

import numpy as np
from handwriting import digit_model, written
from PIL import Image, ImageDraw

import briskmlp as bm
from briskmlp.cli.commands import drawing
from briskmlp.cli.pictures import new_fitting
from briskmlp.training.settings import Settings


def rows_of(ran):
    assert ran.code == 0, ran.err
    return list(csv.DictReader(io.StringIO(ran.out)))


def test_predict_reads_numbers_and_lone_digits(run):
    digit_model().save("m.safetensors")
    Path("scans").mkdir()
    for name, text in {"a": "007", "b": "4", "c": "", "d": "12\n3"}.items():
        written(text).save(f"scans/{name}.png")
    ran = run("predict", "m.safetensors", "scans")
    rows = rows_of(ran)
    assert [row["prediction"] for row in rows] == ["007", "4", "", "12\n3"]
    assert [bool(row["probability_4"]) for row in rows] == [False, True, False, False]
    assert "c.png is a blank picture" in ran.err


def test_a_few_drawings_among_thousands_are_all_learned(run):
    random = np.random.default_rng(0)
    paths = [Path(f"drawings/{label}/a.png") for label in range(7)]
    for path in paths:
        path.parent.mkdir(parents=True)
        picture = Image.new("L", (200, 200), 255)
        ImageDraw.Draw(picture).line(random.integers(20, 180, 8).tolist(), 0, 10)
        picture.save(path)
    [fold] = new_fitting(["digits", "drawings"], Settings(seed=0, validation=0.9)).folds
    assert fold.held_out.max() < 5000 and set(range(5000, 5007)) <= set(fold.train)
    words = "train", "digits", "drawings", "--seed", 0, "--threads", 1, "--epochs", 20
    assert run(*words, "-o", "m.safetensors").code == 0
    assert bm.load("m.safetensors").predict(paths).tolist() == list(range(7))


def test_colour_can_be_the_class(run):
    random = np.random.default_rng(0)
    for name, colour in {"red": (200, 60, 60), "green": (40, 150, 40)}.items():  # alike in grey
        Path("fruit", name).mkdir(parents=True)
        for i, (x, y) in enumerate(random.integers(12, 28, (50, 2))):
            picture = Image.new("RGB", (40, 40), "white")
            ImageDraw.Draw(picture).circle((x, y), 10, colour)
            picture.save(f"fruit/{name}/{i}.png")
    ran = run("train", "fruit", "--seed", 0, "--json", "-o", "m.safetensors", "--report", "r.html")
    assert ran.json["accuracy"] == 1 and "in colour" in ran.err
    Image.fromarray(np.asarray(picture).transpose(1, 0, 2)).save("new.png")
    assert rows_of(run("predict", "m.safetensors", "new.png"))[0]["prediction"] == "green"
    assert "grey images" in run("train", "fruit", "--augment", 1).err


def test_a_damaged_default_model_is_trained_again(run, monkeypatch, tmp_path):
    served = []
    monkeypatch.setenv("BRISKMLP_DATA", str(tmp_path))
    monkeypatch.setattr(drawing, "serve", lambda model, *_, **__: served.append(model))
    monkeypatch.setattr(drawing, "Settings", lambda **given: Settings(epochs=1, **given))
    cached = tmp_path / f"digits-{bm.__version__}.safetensors"
    cached.write_bytes(b"half a model")
    assert "Training" in run("draw", "--no-browser").err
    assert "Training" not in run("draw", "--no-browser").err
    assert len(served) == 2 and bm.load(cached).classes_.tolist() == list(range(10))
