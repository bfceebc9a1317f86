import csv
import io
import os
import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn import metrics

import briskmlp as bm
from briskmlp.cli import show
from briskmlp.cli.commands import prediction, training
from briskmlp.models.tables import batches as table_files

QUICK = ("--networks", 2, "--seed", 0)


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def column(ran, name):
    return [row[name] for row in rows(ran.out)]


def write(name, lines):
    Path(name).write_text("\n".join(lines) + "\n")
    return name


def test_regression_from_file_to_intervals(run, houses, new_houses):
    trained = run("train", "houses.csv", "--target", "Price", "--seed", 0)
    for words in ("ID      left out: identifier", "zip     category", "built   date", "regression"):
        assert words in trained.err
    assert "held-out rows" in trained.out
    assert "baseline" in trained.out
    predicted = rows(run("predict", "houses.safetensors", "new.csv", "--id", "id").out)
    assert [row["ID"] for row in predicted] == [f"{i:05}" for i in range(1500)]
    truth = np.array([float(line.split(",")[4]) for line in new_houses[1:]])
    lower, answers, upper = np.array(
        [[row[k] for row in predicted] for k in ("lower", "prediction", "upper")], float
    )
    assert ((lower < truth) & (truth < upper)).mean() > 0.87
    scores = run("evaluate", "houses.safetensors", "new.csv", "--json").json
    assert scores["rows"] == 1500
    assert scores["r2"] == pytest.approx(metrics.r2_score(truth, answers)) and scores["r2"] > 0.98
    assert scores["mae"] == pytest.approx(metrics.mean_absolute_error(truth, answers))
    # One row, with no target, in another order and spelling, predicts the same.
    _, code, area, built, _, garden = new_houses[2].split(",")
    row = f"{garden.upper()};{built};{area.replace('.', ',')};{code}"
    alone = run("predict", "houses.safetensors", write("one.csv", ["Garden;built;area;zip", row]))
    assert float(column(alone, "prediction")[0]) == answers[1]
    frame = pl.read_csv("new.csv", infer_schema=False)
    assert bm.load("houses.safetensors").predict(frame)[1] == pytest.approx(answers[1], rel=5e-7)


def test_classes_scores_and_text_that_stays_text(run, houses):
    lines = [line.replace("yes", "=YES()" if i % 9 else "=yes()") for i, line in enumerate(houses)]
    lines[5] = lines[5].rsplit(",", 1)[0] + ","
    trained = run("train", write("houses.csv", lines), *QUICK)
    assert "garden (the last column" in trained.err
    assert "classification, 2 classes" in trained.err
    assert "Left out 1 row with no target" in trained.err
    predicted = rows(run("predict", "houses.safetensors", "houses.csv").out)
    assert {row["prediction"] for row in predicted} == {"'=YES()", "no"}
    del predicted[4], lines[5]
    truth = [line.endswith("no") for line in lines[1:]]
    probabilities = [float(row["probability_no"]) for row in predicted]
    said = np.greater(probabilities, 0.5)
    scores = run("evaluate", "houses.safetensors", "houses.csv", "--json").json
    assert scores["confusion"] == metrics.confusion_matrix(truth, said).tolist()
    assert scores["macro_f1"] == pytest.approx(metrics.f1_score(truth, said, average="macro"))
    assert scores["balanced_accuracy"] == pytest.approx(
        metrics.balanced_accuracy_score(truth, said)
    )
    assert scores["roc_auc"] == pytest.approx(metrics.roc_auc_score(truth, probabilities), 1e-3)
    assert scores["log_loss"] == pytest.approx(metrics.log_loss(truth, probabilities), 1e-3)


def test_the_held_out_score_is_not_flattered_by_noise(run):
    random = np.random.default_rng(0)
    table = np.column_stack([random.normal(size=(600, 30)), np.arange(600) % 2])
    np.savetxt("noise.txt", table, "%g")
    assert run("train", "noise.txt", "--json", "--seed", 0).json["accuracy"] < 0.56


def test_a_leak_is_pointed_out_and_can_be_dropped(run, houses):
    write(
        "leaky.csv",
        [houses[0] + ",tax", *(f"{x},{int(x.split(',')[4]) // 50}" for x in houses[1:])],
    )
    common = "train", "leaky.csv", "--target", 5, "--epochs", 1
    assert "tax alone nearly gives the target away" in run(*common).err
    assert "gives the target away" not in run(*common, "--drop", "tax,zip").err


def test_a_file_too_large_for_memory_gives_the_same_model(run, houses, monkeypatch):
    common = "train", "houses.csv", "--target", "price", "--json", *QUICK
    expected = run(*common).json["rmse"]
    monkeypatch.setattr(table_files, "MOST_TEXT", 0)
    monkeypatch.setattr(table_files, "MOST_RAW", 100)
    assert run(*common).json["rmse"] == expected


def test_fann_data(run):
    write("xor.data", ["4 2 1", "-1 -1", "-1", "-1 1", "1", "1 -1", "1", "1 1", "-1"])
    trained = run("train", "xor.data", "--optimizer", "rprop", "--hidden", 8, "--seed", 0)
    assert "4 training rows" in trained.out
    assert run("evaluate", "xor.safetensors", "xor.data", "--json").json["accuracy"] == 1
    said = column(run("predict", "xor.safetensors", "xor.data"), "prediction")
    assert said == ["-1", "1", "1", "-1"]
    assert "2-8-2" in run("info", "xor.safetensors").out


def test_models_saved_from_python(run, iris):
    X, y = iris
    np.savetxt("iris.csv", np.column_stack([X, y]), "%g", ",")
    np.savetxt("inputs.csv", X, "%g", ",")
    model = bm.MLPClassifier((8,), random_state=0).fit(X, y)
    model.save("model.json")
    assert run("evaluate", "model.json", "iris.csv", "--json").json["accuracy"] == model.score(X, y)
    said = column(run("predict", "model.json", "inputs.csv"), "prediction")
    assert list(map(int, said)) == model.predict(X).tolist()


def test_flags_win_over_the_file(run, houses):
    write("run.toml", ['target = "price"', "hidden = [7]", "epochs = 9", "batch-size = 50"])
    run("train", "houses.csv", "--config", "run.toml", "--epochs", 2)
    settings = run("info", "houses.safetensors", "--json").json["settings"]
    assert (settings["hidden"], settings["epochs"], settings["batch_size"]) == ([7], 2, 50)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("train houses.csv --target prize", "did you mean 'price'"),
        ("train houses.csv price", "write --target price"),
        ("train dated.csv", "(it is the last column; --target chooses another)"),
        ("train houses.csv --test ./houses.csv", "is trained on, and has no test part"),
        ("train digits --test digits", "is trained on, and has no test part"),
        ("train houses.csv -o both.html --report both.html", "would be written over"),
        ("train houses.csv --hidden 5,-3", "not '-3'"),
        ("train pipe", "save its data in a file first"),
        ("train houses.csv -o pipe", "it is a device or a pipe"),
        ("train nowhere.csv", "nowhere.csv is no file or folder"),
        ("train houses.csv --config typo.toml", "unknown key 'epoch' (did you mean 'epochs'?)"),
        ("train houses.csv --config houses.csv", "not valid TOML"),
        ("train houses.csv --hidden 5,x", "whole number"),
        ("train houses.csv --optimizer rprop --batch-size 8", "Rprop needs full batches"),
        ("train houses.csv --task regression", "regression needs numbers"),
        ("train houses.csv --target id", "different text in most rows"),
        ("train houses.csv -o houses.csv", "would be written over"),
        ("train houses.csv -o no/model.json", "folder does not exist"),
        ("train houses.csv --resume", "nothing to resume"),
        ("train houses.csv --epochs 0", "epochs must be a whole number, 1 or more"),
        ("train houses.csv --config text.toml", "header must be true or false"),
        ("train houses.csv --report plots.pdf", "this output is HTML"),
        ("predict table.json houses.csv -o answers.parquet", "this output is CSV"),
        ("train houses.csv --kind zip", "--kind takes COLUMN=KIND"),
        ("train houses.csv --group zip --group id", "--group takes one name"),
        ("train ragged.csv", "line 4"),
        ("info houses.csv", "cannot load houses.csv"),
        ("predict table.json ragged.csv", "ragged.csv"),
        ("draw table.json", "takes a table"),
        ("evaluate table.json digits", "takes a table"),
    ],
)
def test_bad_input_gets_one_line(run, houses, words, message):
    write("text.toml", ['header = "no"'])
    write("dated.csv", [line.rsplit(",", 2)[0] for line in houses])
    os.mkfifo("pipe")
    write("typo.toml", ["epoch = 3"])
    write("ragged.csv", [*houses[:3], "1,2", *houses[3:]])
    bm.MLPRegressor((2,), max_iter=1).fit([[1], [2]], [1, 2]).save("table.json")
    ran = run(*words.split())
    assert ran.code == 1
    assert ran.err.splitlines()[-1].startswith("error: ")
    assert message in ran.err.splitlines()[-1]


def test_every_public_table_trains_as_it_is(run, shared):
    targets = {
        "iris.data": -1,
        "penguins.csv": "species",
        "auto-mpg.data": 1,
        "titanic.csv": "Survived",
        "Concrete_Data.xls": -1,
        "winequality-red.csv": "quality",
        "bank-additional.csv": "y",
        "Telco-Customer-Churn.csv": "Churn",
        "bike-sharing-hour.csv": "cnt",
        "letter-recognition.data": 1,
        "housing.csv": "median_house_value",
        "adult.data": -1,
    }
    for name, target in targets.items():
        flags = "--target", target, "--epochs", 8, "--json", *QUICK
        scores = run("train", shared / "tables" / name, *flags).json
        if "rmse" in scores:
            assert scores["rmse"] < scores["baseline_rmse"], name
        else:
            assert scores["accuracy"] >= scores["baseline_accuracy"], name


def test_npy_files(run, blobs):
    train, (X, y) = blobs
    np.save("blobs.npy", np.column_stack(train).astype(np.float32))
    np.save("inputs.npy", X)
    assert run("train", "blobs.npy", "--json", *QUICK).json["accuracy"] > 0.9
    said = column(run("predict", "blobs.safetensors", "inputs.npy"), "prediction")
    assert np.mean(np.array(said, int) == y) > 0.9


def test_going_on_with_other_data_admits_the_leak_and_keeps_the_intervals(run, houses):
    common = "--target", "price", "--hidden", 8, "--epochs", 5, "-o", "model.json", "--json"
    assert run("train", write("some.csv", houses[:-10]), *common).json["held_out_unseen"]
    errors = bm.load("model.json").task.intervals.usual.errors
    assert not run("train", "houses.csv", "--resume", *common).json["held_out_unseen"]
    np.testing.assert_array_equal(bm.load("model.json").task.intervals.usual.errors, errors)


def test_unknown_test_labels_and_a_missing_target_are_named(run, houses):
    write("other.csv", [line.replace("yes", "ja").replace("/03/", "/04/") for line in houses])
    trained = run("train", "houses.csv", "--epochs", 1, "--test", "other.csv")
    assert "It knows no, yes" in trained.err
    write("inputs.csv", [line.rsplit(",", 1)[0] for line in houses])
    assert "no column of true answers" in run("evaluate", "houses.safetensors", "inputs.csv").err
    write("renamed.csv", [houses[0].replace("garden", "yard"), *houses[1:]])
    assert "--target names the column" in run("evaluate", "houses.safetensors", "renamed.csv").err
    assert run("evaluate", "houses.safetensors", "renamed.csv", "--target", "yard").code == 0


def test_predict_copies_a_list_of_columns_and_checks_every_file_first(run, houses):
    run("train", "houses.csv", "--epochs", 1)
    predicted = run("predict", "houses.safetensors", "houses.csv", "--id", "id,zip")
    copied = [[row["ID"], row["zip"]] for row in rows(predicted.out)]
    assert copied == [line.split(",")[:2] for line in houses[1:]]
    assert run("predict", "houses.safetensors", "houses.csv", "nowhere.csv")[:2] == (1, "")


def test_the_training_score_of_a_sorted_file_is_not_that_of_its_first_rows(run, monkeypatch):
    monkeypatch.setattr(training, "MOST_SCORED", 200)
    write("sorted.csv", ["x,y", *(f"{i % 7},{'a' if i < 400 else 'b'}" for i in range(800))])
    scores = run("train", "sorted.csv", "--validation", 0, "--epochs", 1, "--json", *QUICK).json
    assert scores["rows"] == 200
    assert scores["baseline_accuracy"] == pytest.approx(0.5, abs=0.1)


def test_wide_letters_keep_columns_aligned():
    assert show.grid([["都市", 1], ["area", 20]], right=True) == "  都市   1\n  area  20"


@pytest.mark.parametrize("labels", [("1.1", "1.10", "1.2"), [str(2**53 + i) for i in range(3)]])
def test_labels_that_a_float_would_merge_stay_apart(run, labels):
    lines = ["x,code", *(f"{i % 3 + i / 1000},{labels[i % 3]}" for i in range(90))]
    run("train", write("codes.csv", lines), "--task", "classification", *QUICK)
    predicted = run("predict", "codes.safetensors", "codes.csv")
    assert column(predicted, "prediction") == list(labels) * 30
    second = write("second.csv", [lines[0], *lines[2::3]])
    assert run("evaluate", "codes.safetensors", second, "--json").json["accuracy"] == 1


def test_several_targets_keep_their_names(run, houses):
    assert run("train", "houses.csv", "--target", "price", "--target", "area", *QUICK).code == 0
    predicted = run("predict", "houses.safetensors", write("new.csv", houses[:3]))
    assert predicted.out.startswith("prediction_price,prediction_area,lower_price,lower_area,upper")
    assert float(column(predicted, "prediction_price")[0]) > 1000
    assert float(column(predicted, "prediction_area")[0]) < 1000
    assert run("evaluate", "houses.safetensors", "houses.csv", "--json").json["rows"] == 400


def test_a_file_at_prediction_is_read_in_its_own_spelling(run, houses):
    run("train", "houses.csv", "--target", "area", "--drop", "zip,garden", "--epochs", 1, *QUICK)

    def predict(*lines):
        return run("predict", "houses.safetensors", write("new.csv", lines))

    expected = rows(predict("built,price", "1995-02-01,45000").out)[0]
    for lines in [
        ("built,price", '01/02/1995,"45,000"'),
        ("built;price", "01/02/1995;45.000", "31/01/1995;0,5"),
        ("built,price", "02/01/1995,45000.000", "01/31/1995,1"),
    ]:
        assert rows(predict(*lines).out)[0] == expected
    assert "'45.000' could be 45 or 45000" in predict("built;price", "1995-02-01;45.000").err


def test_predict_keeps_each_row_in_its_place_block_by_block(run, houses, monkeypatch):
    run("train", "houses.csv", "--epochs", 1, *QUICK)
    lines = [houses[0], ",,,,,", "NA" + houses[1][5:], *houses[2:], ",,,,,", houses[1], ",,,,,"]
    whole = run("predict", "houses.safetensors", write("new.csv", lines), "--id", "id")
    assert column(whole, "ID")[:3] == ["", "NA", "00001"]
    assert [i for i, said in enumerate(column(whole, "prediction")) if not said] == [0, 401]
    assert len(rows(whole.out)) == 403
    monkeypatch.setattr(prediction, "BLOCK_CELLS", 200)
    in_blocks = run("predict", "houses.safetensors", "new.csv", "--id", "id")
    assert column(in_blocks, "prediction") == column(whole, "prediction")


def test_overruling_by_flags_and_by_file(run, houses):
    lines = [line.replace("yes", "да").replace("no", "нет") for line in houses]
    Path("houses.csv").write_text("\n".join(lines), "cp1251")
    write("run.toml", ['charset = "cp1251"', 'weight = "area"', 'kind = {zip = "number"}'])
    for flags in ("--config run.toml", "--charset cp1251 --weight area --kind zip=number"):
        trained = run("train", "houses.csv", "--epochs", 1, "-o", "m.json", *flags.split(), *QUICK)
        assert "zip    number" in trained.err and "area" not in trained.err
    assert "--charset" in run("predict", "m.json", "houses.csv").err
    for command in ("predict", "evaluate"):
        assert "нет" in run(command, "m.json", "houses.csv", "--charset", "cp1251").out


@pytest.mark.parametrize(("offset", "most_digits"), [(0, 8), (1e12, 16)])
def test_numbers_are_written_with_the_digits_that_are_known(run, offset, most_digits):
    x = np.random.default_rng(0).normal(size=100)
    pl.DataFrame({"x": x, "y": offset + 1000 * x}).write_csv("line.csv")
    assert run("train", "line.csv", "--hidden", 4, "--epochs", 5).code == 0
    written = pl.read_csv(run("predict", "line.safetensors", "line.csv").out.encode())
    exact = bm.load("line.safetensors").predict({"x": x})
    np.testing.assert_allclose(written["prediction"], exact, rtol=0, atol=1e-2)
    numbers = np.abs(written.to_numpy()).ravel().tolist()
    assert max(len(repr(n).replace(".", "").strip("0")) for n in numbers) <= most_digits


def test_progress_shows_no_accuracy_for_a_rare_class(run):
    x = np.random.default_rng(0).normal(size=400)
    pl.DataFrame({"x": x, "rare": x > 1.5, "even": x > 0}).write_csv("flags.csv")
    job = "train", "flags.csv", "--hidden", 4, "--epochs", 5, "--target"
    assert re.search(r"100% .* validation loss", run(*job, "rare").err)
    assert re.search(r"100% .* validation accuracy", run(*job, "even").err)
