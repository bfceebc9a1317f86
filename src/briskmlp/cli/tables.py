"""Telling people what was found in a table."""

from typing import TYPE_CHECKING

from briskmlp.models.tables.choices import Choices
from briskmlp.models.tables.leaks import telltale_columns
from briskmlp.report.wording import counted, one_line

from .show import grid, listing, note

if TYPE_CHECKING:
    from briskmlp.data.tables.columns import Column
    from briskmlp.models.tables.files import NewTable
    from briskmlp.models.tables.schema import Schema

MOST_LINES, NAME_WIDTH = 60, 40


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
