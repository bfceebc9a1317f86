import subprocess
import sys

import pytest

from briskmlp.report.wording import one_line, percent, score_rows


def test_scores_stand_beside_their_baselines():
    scores = {"rows": 9, "accuracy": 0.9607, "baseline_accuracy": 0.4, "log_loss": 0.12345}
    assert score_rows(scores) == [("Accuracy", "96.1%", "40.0%"), ("Log loss", "0.123", "")]


def test_errors_are_readable_in_any_units():
    scores = {"rmse": 52667.4, "baseline_rmse": 3e15, "mae": 0.00012344, "r2": -1e-9}
    assert score_rows(scores) == [
        ("RMSE", "52,667", "3e+15"),
        ("MAE", "0.0001234", ""),
        ("R²", "0.000", ""),
    ]


def test_only_a_perfect_score_is_100_percent():
    assert (percent(0.99999), percent(1)) == ("99.9%", "100.0%")


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("a\r\n\0b", "a b"),
        ("a\u202eb", "a b"),
        ("", "(blank)"),
        ("measurement 17", "meas…t 17"),
        ("価格と面積の比率", "価格…比率"),
    ],
)
def test_a_name_fits_on_one_line(name, shown):
    assert one_line(name, 9) == shown


def test_wording_does_not_wait_for_matplotlib():
    code = "import sys, briskmlp.report.wording; assert 'matplotlib' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
