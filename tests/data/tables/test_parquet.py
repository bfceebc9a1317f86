from contextlib import suppress

import pandas as pd
import polars as pl
import pytest
from table_reading import learn, read, read_table

from briskmlp.data.tables import files as tables
from briskmlp.data.tables.csv_output import write_csv
from briskmlp.data.tables.files import TableFile


@pytest.mark.skipif(not hasattr(pl.Series, "ext"), reason="this polars has no extension types")
def test_parquet_with_a_zone_offset_and_periods(tmp_path):
    when = pd.to_datetime(["2024-01-31 00:00+05:30", "2024-02-01 12:00+05:30"])
    months = pd.period_range("1970-03", periods=2, freq="M")
    pd.DataFrame({"when": when, "month": months}).to_parquet(tmp_path / "t.parquet")
    frame = read_table(tmp_path / "t.parquet")
    assert [read(c, learn(c)).tolist() for c in frame] == [[19753, 19754.5], [2, 3]]
    write_csv(frame[:, :1], tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text().split()[1] == "2024-01-31T00:00:00+05:30"


def test_parquet_with_any_byte_changed_gives_a_table_or_an_error(tmp_path):
    content = pd.DataFrame({"a": [1, 2, 3], "b": list("xyx")}).to_parquet()
    for at in range(400):
        (tmp_path / "t.pq").write_bytes(content[:at] + b"\x01" + content[at + 1 :])
        with suppress(ValueError):
            read_table(tmp_path / "t.pq")


def test_parquet_comes_in_batches_with_its_types(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "BATCH_CELLS", 20)
    frame = pl.DataFrame({"n": range(25), "text": "a"})
    frame.with_columns(__index_level_0__=1).write_parquet(tmp_path / "t[1].parquet")
    batches = list(TableFile(tmp_path / "t[1].parquet").batches())
    assert [batch.height for batch in batches] == [10, 15]
    assert pl.concat(batches).equals(frame)
