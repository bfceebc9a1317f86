"""Telling people what was found in a table."""

from typing import TYPE_CHECKING

from briskmlp.data.tables.columns.column import Column
from briskmlp.models.tables.choices import Choices
from briskmlp.models.tables.leaks import telltale_columns
from briskmlp.models.tables.schema import Schema
from briskmlp.report.wording import counted, one_line

from .notes import note, warn
from .show import grid

if TYPE_CHECKING:
    from briskmlp.models.tables.files import Labelled, NewTable

MOST_LINES, NAME_WIDTH = 60, 40


def column_grid(schema: Schema) -> str:
    """A line for each column. In a wide table, only for those with something to remark."""
    rows = [(one_line(column.name, NAME_WIDTH), _about(column)) for column in schema.columns]
    if len(rows) <= MOST_LINES:
        return grid(rows)
    notable = [row for row in rows if row[1] != "number"]
    shown = notable[:MOST_LINES]
    rest = f"{len(rows) - len(shown):,} more", "numbers" if shown == notable else ""
    return grid([*shown, rest])


def _about(column: Column) -> str:
    return "; ".join([column.summary, *_remarks(column)])


def _remarks(column: Column) -> list[str]:
    words = " ".join(filter(None, [column.note, column.remark]))
    return [one_line(words, 160)] if words else []


def tell_decisions(table: "NewTable", choices: Choices) -> None:
    """What was decided about a training table."""
    data, classes = table.labelled.data, table.labelled.classes
    note(f"{len(data.targets):,} rows. Columns:\n{column_grid(table.schema)}")
    kind = "regression"
    if classes:
        count = "yes or no for each" if classes.multilabel else f"{len(classes.classes)} classes"
        kind = f"classification, {count}"
    names = ", ".join(one_line(column.name, NAME_WIDTH) for column in table.targets)
    which = "" if choices.target else " (the last column; --target chooses another)"
    remarks = [remark for column in table.targets for remark in _remarks(column)]
    note("; ".join([f"Target: {names}{which}: {kind}", *remarks]))
    is_guess = classes and classes.is_exclusive and classes.width > 2 and not choices.task
    if is_guess and table.targets[0].arithmetic:
        note("Its values are whole numbers; --task regression treats them as amounts.")
    tell_omissions(table.labelled)
    used = table.schema.used
    for j, share in telltale_columns(data, [column.coded for column in used]).items():
        warn(
            f"{one_line(used[j].name, NAME_WIDTH)} alone nearly gives the target away "
            f"({share:.0%} of it). That is fine if it is known beforehand. If not, it is a leak: "
            "leave it out with --drop."
        )


def tell_omissions(labelled: "Labelled") -> None:
    """Which rows and sheets were passed over."""
    for text in labelled.notes:
        note(text)
    if labelled.unlabelled:
        note(f"Left out {counted(labelled.unlabelled, 'row')} with no target.")
