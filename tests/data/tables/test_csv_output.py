import io

import polars as pl
import pytest

from briskmlp.data.tables.csv_output import write_csv


def written(frame, header):
    file = io.BytesIO()
    write_csv(frame, file, header)
    return file.getvalue().decode()


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        *[
            (cell, "'" + cell)
            for cell in ("=1+1", "+A1", "-1+A1", "-E1", "@SUM(A1)", " =1", "\t=1")
        ],
        *[(cell, cell) for cell in ("-1.5", "-1e-3", "-", "a=b", "<=50K")],
        ("a;=1", "a;'=1"),
        (None, ""),
    ],
)
def test_text_cannot_start_a_formula(cell, expected, dtype):
    frame = pl.DataFrame({"text": pl.Series([cell], dtype=dtype), "number": -2.5})
    assert written(frame, header=False) == f"{expected},-2.5\n"


def test_nor_can_a_name():
    assert written(pl.DataFrame({"=x": 1}), header=True) == "'=x\n1\n"
