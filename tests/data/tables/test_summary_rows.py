"""Totals, notes and empty rows, beside real rows that look like them."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.exceptions import ConvergenceWarning
from table_reading import CLEAN, read_file, read_table

import briskmlp as bm
from briskmlp.data.tables import files, text_blocks


@pytest.mark.parametrize(
    "last",
    ["9,Total Energies,55", "9,Total,55", "3,Average,31", "4.5,Max,12", "12,Köln,105", "?,Oslo,?"],
)
def test_a_real_last_row_stays(last):
    assert read_file(CLEAN + last + "\n").height == 5


@pytest.mark.parametrize("last", ["Note: it broke,1,2", "New York City,,"])
def test_a_real_last_row_may_look_like_a_note(last):
    assert read_file(f"text,a,b\nNew York City,5,3\nOslo,2,4\n{last}\n").height == 3


@pytest.mark.parametrize("block", [16, 1 << 20])
def test_empty_rows_amid_the_data_keep_their_place(monkeypatch, block):
    monkeypatch.setattr(text_blocks, "BLOCK_BYTES", block)
    assert read_file("a,b\n,\n1,5\n,\n\n4,2\n,\n,\n", header=True)["a"].to_list() == [
        None,
        "1",
        None,
        "4",
    ]
    assert read_file("a\n\n1\n\n4\n\n")["a"].to_list() == [None, "1", None, "4"]


def test_a_total_sums_every_block(monkeypatch):
    monkeypatch.setattr(text_blocks, "BLOCK_BYTES", 64)
    for count in range(40, 52):
        text = "item,n\n" + "".join(f"a,{i}\n" for i in range(count))
        assert read_file(f"{text}Total,{sum(range(count))}\n" + ",\n" * 50).height == count
    assert read_file(f"{text}Total,60\n").height == count + 1
    with pytest.raises(ValueError, match="'Total' looks like totals, but is not the sum"):
        read_file(f"{text}Total,2000\n")


def report(seed, sizes=((3, 1, 6), (4, 2))):
    """Towns' sales under districts under regions, and which of its rows are totals."""
    random, rows, everything = np.random.default_rng(seed), [], []

    def total(label, some):
        rows.append([label, 2024, *np.round(np.sum(some, 0), 2).tolist()])

    for r, districts in enumerate(sizes):
        region = []
        for d, size in enumerate(districts):
            towns = np.round(random.uniform(1, 900, (size, 2)), 2).tolist()
            rows += [[f"town {len(rows) + i}", 2024, *town] for i, town in enumerate(towns)]
            total("Subtotal" if d % 2 else f"Upper district {d} total", towns)
            region += towns
        total(f"Total for region {r}", region)
        everything += region
    total("Grand total", everything)
    frame = pl.DataFrame(rows, ["place", "year", "cost", "sales"], orient="row")
    return frame, ~frame["place"].str.starts_with("town")


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("block", [100, 1 << 20])
@pytest.mark.parametrize("comma", [False, True])
def test_subtotals_at_any_level_become_empty_rows(monkeypatch, seed, block, comma):
    monkeypatch.setattr(text_blocks, "BLOCK_BYTES", block)
    frame, is_total = report(seed, ((3, 1, 6), (4, 2), (20, 30, 25)))
    found = read_file(frame.write_csv(separator=";", decimal_comma=comma))
    assert found["place"].to_list() == frame["place"].set(is_total, None)[:-3].to_list()


@pytest.mark.parametrize("cells", [200, 10_000])
def test_totals_in_parquet_become_empty_rows(tmp_path, monkeypatch, cells):
    monkeypatch.setattr(files, "BATCH_CELLS", cells)
    frame, is_total = report(0, ((30, 40), (50, 1)))
    frame.write_parquet(tmp_path / "t.parquet")
    found = read_table(tmp_path / "t.parquet")
    assert found["sales"].is_null().equals(is_total)
    assert found.drop_nulls().equals(frame.filter(~is_total))


def test_a_company_called_total_stays_among_subtotals():
    frame, is_total = report(0)
    frame = frame.drop("cost").with_columns(pl.col("place").str.replace("town", "Total"))
    assert read_file(frame.write_csv())["place"].count() == (~is_total).sum()


@pytest.mark.parametrize("share", [0.02, 0.5])
def test_a_category_called_total_loses_no_row(share):
    """Small numbers, many of them zeros, add up by chance."""
    for seed in range(16):
        random = np.random.default_rng(seed)
        frame = pl.DataFrame(random.poisson(random.uniform(0.1, 2), (200, 1 + seed // 2 % 4)))
        cover = pl.Series("cover", np.where(random.random(200) < share, "Total", "Partial"))
        frame = frame - seed % 2  # numbers of both signs keep their sums small
        assert read_file(frame.insert_column(0, cover).write_csv())["cover"].equals(cover)


@pytest.mark.filterwarnings("ignore:Left out")
def test_a_frame_with_totals_is_refused():
    def fit(frame):
        return bm.MLPRegressor((2,), max_iter=1, tol=1).fit(frame.iloc[:, :-1], frame["sales"])

    frame, is_total = report(0)
    frame, towns = frame.to_pandas(), frame.filter(~is_total).drop("year").to_pandas()
    with pytest.raises(ValueError, match="row 3 has totals"):
        fit(frame)
    for summary in towns.sum(numeric_only=True), towns.mean(numeric_only=True):
        with pytest.raises(ValueError, match="row 16 has totals or means"):
            fit(pd.concat([towns, summary.to_frame().T]))
    with pytest.warns(ConvergenceWarning):
        fit(towns.replace("town 2", "Total Energies"))
