"""Scores and names as people read them, on the page and in the terminal."""

import math
import re
from collections.abc import Callable
from typing import Any

from rich.cells import cell_len

# Control characters, those that turn the direction of the text after them, and surrogates.
CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def percent(share: float) -> str:
    """To one decimal, but never rounded up to a perfect score."""
    return f"{min(share, 0.999) if share < 1 else share:.1%}"


def decimals(value: float) -> str:
    return f"{value:z.3f}" if abs(value) < 1000 else amount(value)


def amount(value: float) -> str:
    """In units of any size: four significant digits, or a whole number."""
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:z.4g}"


SCORES: dict[str, tuple[str, Callable[[float], str]]] = {
    "accuracy": ("Accuracy", percent),
    "balanced_accuracy": ("Balanced accuracy", percent),
    "macro_f1": ("Macro F1", decimals),
    "roc_auc": ("ROC AUC", decimals),
    "log_loss": ("Log loss", decimals),
    "rmse": ("RMSE", amount),
    "mae": ("MAE", amount),
    "r2": ("R²", decimals),
}


def score_rows(scores: dict[str, Any]) -> list[tuple[str, str, str]]:
    """(name, value, the baseline's value or "") for each score of `Evaluation.scores()`."""
    rows = []
    for key, (name, show) in SCORES.items():
        if key in scores:
            baseline = scores.get(f"baseline_{key}")
            rows.append((name, show(scores[key]), "" if baseline is None else show(baseline)))
    return rows


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def one_line(name: object, room: float = math.inf) -> str:
    """A name without control characters, less its middle if it is wider than `room` letters."""
    text = " ".join(CONTROLS.sub(" ", str(name)).split()) or "(blank)"
    if cell_len(text) <= room:
        return text
    kept = max(2, int((room - 1) * len(text) / cell_len(text)))
    return f"{text[: kept - kept // 2]}…{text[-(kept // 2) :]}"
