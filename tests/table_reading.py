"""Reading small files and single columns, for the tests of tables."""

import tempfile
from pathlib import Path

import polars as pl

from briskmlp.data.tables.columns.cells import as_text
from briskmlp.data.tables.columns.frames import as_cells, as_table
from briskmlp.data.tables.columns.kinds import infer_columns
from briskmlp.data.tables.files import TableFile
from briskmlp.data.tables.layout import Hints
from briskmlp.models.tables.schema import Schema

NAMES = ["size", "town", "price"]
ROWS = [
    ("1.5", "Zürich", "10"),
    ("2.5", "Köln", "20"),
    ("3.5", "Köln", "35"),
    ("4.5", "Bern", "40"),
]
CLEAN = "size,town,price\n1.5,Zürich,10\n2.5,Köln,20\n3.5,Köln,35\n4.5,Bern,40\n"


def read_table(path, **hints):
    """A whole file as one frame."""
    return pl.concat(TableFile(Path(path), Hints(**hints)).batches())


def read_file(content, name="table.csv", **hints):
    """The cells, as text, of a file that holds this text or these bytes."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, name)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        columns = read_table(path, **hints)
    return pl.DataFrame([pl.Series(c.name, map(as_text, c), pl.String) for c in columns])


def series(cells, name="x"):
    """From a list, or from text with | between the cells."""
    return pl.Series(name, cells.split("|") if isinstance(cells, str) else cells)


def learn(cells, keep=False, kind=None):
    """The column that a series gives."""
    name = cells.name or "x"
    kinds = {name: kind} if kind else {}
    return infer_columns(as_table({name: cells}), keep=[name] * keep, kinds=kinds)[0]


def read(cells, column):
    """A series' numbers, which the ways for few rows and for many must agree on."""
    many = column.read(as_cells(column.name, cells))
    few = Schema([column]).read({column.name: cells})[:, 0]
    assert str(many.tolist()) == str(few.tolist())
    return many
