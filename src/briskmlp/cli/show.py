"""Text for people: results on standard output, and notes on standard error."""

import json
import math
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from rich.cells import cell_len

from briskmlp.models.evaluation import Evaluation
from briskmlp.models.recipe import Choices
from briskmlp.models.tables.leaks import telltale_columns
from briskmlp.report.confusions import commonest_confusions
from briskmlp.report.wording import counted, one_line, score_rows

if TYPE_CHECKING:
    from briskmlp.data.tables.columns import Column
    from briskmlp.models.tables.files import NewTable
    from briskmlp.models.tables.schema import Schema

MOST_LINES, MOST_IN_A_MATRIX, MOST_CONFUSIONS = 60, 26, 15
NAME_WIDTH = 40


def note(text: str) -> None:
    print(text, file=sys.stderr)


def listing(names: Sequence[object] | np.ndarray, most: int) -> str:
    shown = ", ".join(one_line(name, 20) for name in names[:most])
    return f"{shown}, ..." if len(names) > most else shown


def grid(rows: Sequence[Sequence[object]], right: bool = False) -> str:
    """Aligned columns. The first is always on the left."""
    lines = [""] * len(rows)
    for i, column in enumerate(zip(*rows, strict=True)):
        cells = list(map(str, column))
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


def columns(schema: "Schema") -> str:
    """A line for each column. In a wide table, only for those with something to remark."""
    rows = [
        (one_line(column.name, NAME_WIDTH), _about(column, schema)) for column in schema.columns
    ]
    if len(rows) <= MOST_LINES:
        return grid(rows)
    notable = [row for row in rows if row[1] != "number"]
    shown = notable[:MOST_LINES]
    rest = f"{len(rows) - len(shown):,} more", "numbers" if shown == notable else ""
    return grid([*shown, rest])


def _about(column: "Column", schema: "Schema") -> str:
    if column.kind in ("identifier", "constant"):
        words = f"left out: {column.kind}"
    elif column.kind == "category":
        words = f"category, {len(schema.levels[column.name])} values"
    else:
        words = column.kind
    return "; ".join([words, *_remarks(column)])


def _remarks(column: "Column") -> list[str]:
    remarks = [one_line(column.note, 120)] if column.note else []
    if column.strays:
        remarks.append(f"read as missing: {listing(list(map(repr, column.strays)), 3)}")
    return remarks


def table(table: "NewTable", choices: Choices) -> None:
    """What was decided about a training table."""
    data, classes, left_out = table.labelled
    note(f"{len(data.targets):,} rows. Columns:\n{columns(table.schema)}")
    kind = f"classification, {len(classes.classes)} classes" if classes else "regression"
    which = "" if choices.target else " (the last column; --target chooses another)"
    target = f"Target: {one_line(table.target.name, NAME_WIDTH)}{which}: {kind}"
    note("; ".join([target, *_remarks(table.target)]))
    if classes and classes.width > 2 and table.target.kind == "number" and not choices.task:
        note("Its values are whole numbers; --task regression treats them as amounts.")
    unlabelled(left_out)
    used = table.schema.used
    for j, share in telltale_columns(data, [column.kind == "category" for column in used]).items():
        note(
            f"warning: {one_line(used[j].name, NAME_WIDTH)} alone nearly gives the target away "
            f"({share:.0%} of it). If it is not known beforehand, it is a leak: leave it out "
            "with --drop."
        )


def unlabelled(count: int) -> None:
    if count:
        note(f"Left out {counted(count, 'row')} with no target.")


def scores(evaluation: Evaluation, scored_on: str) -> None:
    rows = [
        (name, value, usual and f"(baseline {usual})")
        for name, value, usual in score_rows(evaluation.scores())
    ]
    print(f"On {scored_on}:\n{grid(rows)}")


def confusion(evaluation: Evaluation) -> None:
    """For a model that gives each row one class."""
    names = [one_line(label, 16) for label in evaluation.model.classes_]
    counts = evaluation.confusion()
    if len(names) <= MOST_IN_A_MATRIX:
        rows = [["", *names], *([name, *row] for name, row in zip(names, counts, strict=True))]
        print(f"Confusion matrix (rows: truth, columns: prediction):\n{grid(rows, right=True)}")
        return
    worst = commonest_confusions(counts)[:MOST_CONFUSIONS]
    if rows := [[f"{names[i]} taken for {names[j]}", counts[i, j]] for i, j in worst]:
        print(f"Commonest confusions (--json has the whole matrix):\n{grid(rows, right=True)}")
