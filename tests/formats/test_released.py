"""Models saved by released versions must open and predict as they did. Never change the files."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import briskmlp as bm

FOLDER = Path(__file__).with_name("released")
CASES = [
    pytest.param(listing.parent / name, case, id=f"{listing.parent.name}/{name}")
    for listing in sorted(FOLDER.glob("*/predictions.json"))
    for name, case in json.loads(listing.read_text()).items()
]


def test_every_format_version_has_files():
    from briskmlp.documents import VERSION

    assert {path.name for path in FOLDER.iterdir()} == {f"v{n + 1}" for n in range(VERSION)}


@pytest.mark.parametrize(("path", "case"), CASES)
def test_it_opens_whole_and_predicts_the_same(path, case, tmp_path):
    X = pl.DataFrame(case["X"]) if isinstance(case["X"], dict) else np.array(case["X"], float)
    bm.load(path).save(tmp_path / "again.json")
    for model in (bm.load(path), bm.load(tmp_path / "again.json")):
        for method, expected in case["answers"].items():
            answers = getattr(model, method)(X)
            if answers.dtype.kind == "f":
                np.testing.assert_allclose(answers, expected, 1e-4, 1e-6)
            else:
                assert answers.tolist() == expected
        if "trained_further" in case:
            model.train(X, [0, 1, 2], model.optimizer_state.optimizer, 2)
            np.testing.assert_allclose(model.run(X), case["trained_further"], 1e-4)
