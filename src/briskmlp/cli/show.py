"""Text for people: results on standard output, and notes on standard error."""

import json
import math
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ..models.leaks import telltale_columns
from ..models.outputs import Classes
from ..models.recipe import Choices
from ..models.scores import Evaluation
from ..report.wording import score_rows

if TYPE_CHECKING:
    from ..data.columns import Column
    from ..models.schema import Schema
    from ..models.table_files import NewTable

MOST_LINES, MOST_IN_A_MATRIX = 60, 26


def note(text: str) -> None:
    print(text, file=sys.stderr)


def plain(text: object, most: int = 40) -> str:
    """A user's text, made safe and short enough for a line of a terminal."""
    safe = "".join(c if c.isprintable() else " " for c in str(text))
    return safe if len(safe) <= most else safe[: most - 3] + "..."


def grid(rows: Sequence[Sequence[object]], right: bool = False) -> str:
    """Aligned columns. The first is always on the left."""
    widths = [max(len(str(cell)) for cell in column) for column in zip(*rows, strict=True)]
    lines = (
        "  ".join(
            (str.rjust if right and i else str.ljust)(str(cell), width)
            for i, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        for row in rows
    )
    return "\n".join(f"  {line}".rstrip() for line in lines)


def as_json(results: dict[str, Any]) -> None:
    def finite(node: Any) -> Any:
        if isinstance(node, dict):
            return {key: finite(value) for key, value in node.items()}
        return None if isinstance(node, float) and not math.isfinite(node) else node

    print(json.dumps(finite(results), default=str))


def columns(schema: "Schema") -> str:
    """A line for each column. In a wide table, only for those with something to remark."""
    rows = [(plain(column.name), _about(column, schema)) for column in schema.columns]
    if len(rows) <= MOST_LINES:
        return grid(rows)
    notable = [row for row in rows if row[1] != "number"]
    rest = len(rows) - len(notable[:MOST_LINES])
    return grid(
        [*notable[:MOST_LINES], (f"{rest:,} more", "numbers" if len(notable) <= MOST_LINES else "")]
    )


def _about(column: "Column", schema: "Schema") -> str:
    if column.kind in ("identifier", "constant"):
        words = f"left out: {column.kind}"
    elif column.kind == "category":
        words = f"category, {len(schema.levels[column.name])} values"
    else:
        words = column.kind
    return "; ".join([words, *_remarks(column)])


def _remarks(column: "Column") -> list[str]:
    strays = ", ".join(repr(plain(word, 20)) for word in column.strays[:3]) + ", ..." * (
        len(column.strays) > 3
    )
    return [plain(column.note, 120)] * bool(column.note) + [f"read as missing: {strays}"] * bool(
        strays
    )


def table(table: "NewTable", choices: Choices) -> None:
    """What was decided about a training table."""
    data, classes, left_out = table.labelled
    note(f"{len(data.targets):,} rows. Columns:\n{columns(table.schema)}")
    kind = f"classification, {len(classes.classes)} classes" if classes else "regression"
    which = "" if choices.target else " (the last column; --target chooses another)"
    note("; ".join([f"Target: {plain(table.target.name)}{which}: {kind}", *_remarks(table.target)]))
    if classes and classes.width > 2 and table.target.kind == "number" and not choices.task:
        note("Its values are whole numbers; --task regression treats them as amounts.")
    unlabelled(left_out)
    used = table.schema.used
    for j, share in telltale_columns(data, [column.kind == "category" for column in used]).items():
        note(
            f"warning: {plain(used[j].name)} alone nearly gives the target away ({share:.0%} of "
            "it). If it is not known beforehand, it is a leak: leave it out with --drop."
        )


def unlabelled(count: int) -> None:
    if count:
        note(f"Left out {count:,} {'row' if count == 1 else 'rows'} with no target.")


def scores(evaluation: Evaluation, scored_on: str) -> None:
    rows = [
        (name, value, usual and f"(baseline {usual})")
        for name, value, usual in score_rows(evaluation.scores())
    ]
    print(f"On {scored_on}:\n{grid(rows)}")


def confusion(evaluation: Evaluation) -> None:
    outputs = evaluation.model.outputs
    if not isinstance(outputs, Classes) or outputs.multilabel:
        return
    names, counts = [plain(label, 16) for label in outputs.classes], evaluation.confusion()
    if len(names) <= MOST_IN_A_MATRIX:
        rows = [["", *names], *([name, *row] for name, row in zip(names, counts, strict=True))]
        print(f"Confusion matrix (rows: truth, columns: prediction):\n{grid(rows, right=True)}")
        return
    mistakes = sorted(
        ((counts[i, j], i, j) for i, j in zip(*counts.nonzero(), strict=True) if i != j),
        reverse=True,
    )
    rows = [[f"{names[i]} taken for {names[j]}", count] for count, i, j in mistakes[:15]]
    print(f"Commonest confusions (--json has the whole matrix):\n{grid(rows, right=True)}")
