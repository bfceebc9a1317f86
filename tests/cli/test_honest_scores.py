"""The printed score and the intervals, against what new groups and later dates then give."""

import numpy as np
import pandas as pd
import pytest

import briskmlp as bm

QUICK = ("--seed", 0, "--epochs", 15, "-o", "m.safetensors")


def visits(seed, name="patient_id", people=80):
    """Each person has a level of their own, which their measurements identify but do not cause."""
    random = np.random.default_rng(seed)
    who = random.permutation(people * 8) % people
    signs = random.normal(size=(people, 4))[who] + random.normal(0, 0.1, (len(who), 4))
    table = pd.DataFrame(signs.round(3)).add_prefix("x")
    table[name] = [f"P{seed}-{i}" for i in who]
    return table.assign(
        y=(random.normal(size=people)[who] + random.normal(0, 0.1, len(who))).round(3)
    )


def sales():
    random = np.random.default_rng(0)
    days, x = np.arange(900) // 3, random.normal(size=900)
    level = np.cumsum(random.normal(0.1, 0.3, 300))[days]
    dates = (pd.Timestamp("2021-01-01") + pd.to_timedelta(days, "D")).strftime("%Y-%m-%d")
    return pd.DataFrame({"day": dates, "x": x, "y": level + x + random.normal(0, 0.2, 900)})


def widths_and_coverage(model, table):
    low, high = model.predict_interval(table).T
    return np.mean(high - low), np.mean((low <= table.y) & (table.y <= high))


@pytest.mark.parametrize(
    ("name", "flags"), [("patient_id", ()), ("who", ()), ("who", ("--group", "who"))]
)
def test_the_headline_is_for_new_people(run, name, flags):
    known, new = visits(0, name), visits(1, name, 200)
    known.to_csv("d.csv", index=False)
    printed = run("train", "d.csv", *QUICK, *flags, "--json").json["rmse"]
    model = bm.load("m.safetensors")
    true = np.sqrt(np.mean((model.predict(new) - new.y) ** 2))
    assert true / 1.3 < printed < 1.3 * true
    (narrow, _), (wide, covered) = (widths_and_coverage(model, rows) for rows in (known, new))
    assert covered > 0.8 and wide > 1.2 * narrow


def test_both_scores_are_told_and_a_random_split_overrules(run):
    visits(0).to_csv("d.csv", index=False)
    said = run("train", "d.csv", *QUICK).out
    assert "for new patients" in said and "for further rows of known patients" in said
    assert run("train", "d.csv", *QUICK, "--split", "random", "--json").json["r2"] > 0.8


def test_an_ordinary_category_with_many_levels_is_no_identifier(run):
    random = np.random.default_rng(0)
    town, x = random.integers(40, size=600), random.normal(size=600)
    y = random.normal(size=40)[town] + x
    pd.DataFrame({"town": [f"t{i}" for i in town], "x": x, "y": y}).to_csv("d.csv", index=False)
    assert "for new" not in run("train", "d.csv", *QUICK).out


@pytest.mark.parametrize("flags", [(), ("--time", "day")])
def test_the_headline_is_for_later_dates_and_the_latest_rows_are_learned(run, flags):
    table = sales()
    table[:810].to_csv("d.csv", index=False)
    printed = run("train", "d.csv", *QUICK, *flags, "--json").json["rmse"]
    model, later, latest = bm.load("m.safetensors"), table[810:], table[780:810]
    assert np.sqrt(np.mean((model.predict(later) - later.y) ** 2)) < 1.6 * printed
    assert widths_and_coverage(model, later)[1] > 0.8
    assert abs(np.mean(model.predict(latest) - latest.y)) < printed / 2


def test_copies_of_rows_do_not_flatter_the_score(run):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(300, 8)).round(3)).add_prefix("x")
    pd.concat([table.assign(y=random.normal(size=300))] * 4).to_csv("d.csv", index=False)
    assert run("train", "d.csv", *QUICK, "--json").json["r2"] < 0.05


def test_intervals_widen_beyond_the_training_range():
    x = np.arange(100.0)[:, None]
    model = bm.MLPRegressor(random_state=0).fit(x, 3 * x[:, 0] - 400)
    (low, high), (far_low, far_high) = model.predict_interval([[50.0], [200.0]])
    assert high - low < 20 and far_low <= 200 <= far_high


@pytest.mark.parametrize("kind", ["poisson", "even count", "even classes", "uneven classes"])
def test_a_count_is_a_number_and_class_codes_are_not(run, kind):
    random = np.random.default_rng(0)
    X = random.normal(size=(800, 5))
    if kind == "poisson":
        y = random.poisson(np.exp(0.7 + 0.4 * X[:, 0])).clip(max=9)
    elif kind == "even count":
        y = (X[:, 0] + random.normal(0, 0.3, 800)).argsort().argsort() // 80
    else:
        y = (
            random.integers(10, size=800)
            if kind == "even classes"
            else random.geometric(0.4, 800) - 1
        )
        X += random.normal(size=(10, 5))[y := y.clip(max=9)]
    pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv("d.csv", index=False)
    scores = run("train", "d.csv", "--hidden", 2, "--epochs", 1, "--json").json
    assert ("accuracy" in scores) == ("classes" in kind)
