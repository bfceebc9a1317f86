"""Results, on standard output."""

import json
import math
import textwrap
from collections.abc import Sequence
from typing import Any

from rich.cells import cell_len

from briskmlp.models.evaluation import Evaluation
from briskmlp.report.scorecard import Scorecard
from briskmlp.report.wording import printable, short_names
from briskmlp.training.metrics import commonest_confusions

MOST_IN_A_MATRIX, MOST_CONFUSIONS = 26, 15
WRAPPER = textwrap.TextWrapper(100, "  ", "    ", break_on_hyphens=False)


def grid(rows: Sequence[Sequence[object]], right: bool = False) -> str:
    """Aligned columns. The first is always on the left."""
    lines = [""] * len(rows)
    for i, column in enumerate(zip(*rows, strict=True)):
        cells = [printable(str(cell)) for cell in column]
        width = max(map(cell_len, cells))
        for row, cell in enumerate(cells):
            gap = " " * (width - cell_len(cell))
            lines[row] += f"  {gap}{cell}" if right and i else f"  {cell}{gap}"
    return "\n".join(line.rstrip() for line in lines)


def as_json(results: dict[str, Any]) -> None:
    def finite(node: Any) -> Any:
        if isinstance(node, dict):
            return {key: finite(value) for key, value in node.items()}
        return None if isinstance(node, float) and not math.isfinite(node) else node

    print(json.dumps(finite(results), default=str))


def scores(card: Scorecard) -> None:
    rows = [(name, value, usual and f"(baseline {usual})") for name, value, usual, _ in card.scores]
    print(f"On {card.heading}:\n{grid(rows)}")
    for sentence in [*card.findings, *card.caveats]:
        print(WRAPPER.fill(sentence))


def confusion(evaluation: Evaluation) -> None:
    """For a model that gives each row one class."""
    names = short_names(evaluation.model.classes_, 16)
    counts = evaluation.confusion()
    if len(names) <= MOST_IN_A_MATRIX:
        rows = [["", *names], *([name, *row] for name, row in zip(names, counts, strict=True))]
        print(f"Confusion matrix (rows: truth, columns: prediction):\n{grid(rows, right=True)}")
        return
    worst = commonest_confusions(counts)[:MOST_CONFUSIONS]
    if rows := [[f"{names[i]} taken for {names[j]}", counts[i, j]] for i, j in worst]:
        print(f"Commonest confusions (--json has the whole matrix):\n{grid(rows, right=True)}")
