"""The public tables that the accuracy benchmark knows, with their targets and sources."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from briskmlp.data.tables.columns.frames import as_table
from briskmlp.data.tables.columns.kinds import infer_columns
from briskmlp.data.tables.columns.names import find_column
from briskmlp.data.tables.files import read_table


class Table(NamedTuple):
    target: str  # a name or a position
    classes: bool
    source: str
    leaks: tuple[str, ...] = ()  # columns that give the target away, and are dropped for everyone


TABLES = {
    "iris.data": Table("-1", True, "Fisher, Anderson; UCI"),
    "penguins.csv": Table("species", True, "Gorman, Palmer Station LTER; Horst, Hill"),
    "auto-mpg.data": Table("1", False, "Quinlan; StatLib, UCI"),
    "titanic.csv": Table("Survived", True, "Kaggle; Cason, Encyclopedia Titanica"),
    "Concrete_Data.xls": Table("-1", False, "Yeh; UCI"),
    "winequality-red.csv": Table("quality", False, "Cortez et al.; UCI"),
    "bank-additional.csv": Table("y", True, "Moro, Cortez, Rita; UCI", ("duration",)),
    "Telco-Customer-Churn.csv": Table("Churn", True, "IBM sample data"),
    "bike-sharing-hour.csv": Table("cnt", False, "Fanaee-T, Gama; UCI", ("casual", "registered")),
    "letter-recognition.data": Table("1", True, "Slate; UCI"),
    "housing.csv": Table("median_house_value", False, "Pace, Barry; Géron"),
    "adult.data": Table("-1", True, "Becker, Kohavi; UCI"),
}


def load(path: Path, table: Table) -> tuple[pd.DataFrame, np.ndarray]:
    """A clean frame, the same for every library: typed, and without identifiers."""
    frame = as_table(read_table(path).drop(table.leaks))
    target = find_column(frame.names, table.target)
    clean = {}
    for column, cells in zip(infer_columns(frame, keep=[target]), frame.columns(), strict=True):
        if column.kind == "category":
            levels = [*column.levels, None]  # the last is for unseen cells
            clean[column.name] = pd.Categorical([levels[int(x)] for x in column.read(cells)])
        elif column.kind == "number":
            clean[column.name] = column.read(cells)
        elif column.kind == "date":
            clean[column.name] = pd.to_datetime(column.read(cells), unit="D")
    X = pd.DataFrame(clean)
    y = X.pop(target)
    return X, pd.factorize(y, sort=True)[0] if table.classes else y.to_numpy()


def split(rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Training and test rows. Recipes are tuned within the training rows alone."""
    order = np.random.default_rng(0).permutation(rows)
    return order[rows // 4 :], order[: rows // 4]


def error(y: np.ndarray, answers: np.ndarray) -> float:
    """The root of the Brier score for classes, and RMSE over the target's spread for numbers."""
    if answers.ndim == 2:
        return float(np.sqrt(((answers - np.eye(answers.shape[1])[y]) ** 2).sum(1).mean()))
    return float(np.sqrt(((answers - y) ** 2).mean()) / y.std())
