"""The formats of files, and the refusal of bad ones."""

import bz2
import gzip
import io
import lzma
import zipfile

import numpy as np
import pytest
from table_reading import CLEAN, ROWS, read_file, read_table

from briskmlp.data.tables.columns.frames import as_table
from briskmlp.data.tables.columns.kinds import infer_columns


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def zipped(*names):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names:
            archive.writestr(name, CLEAN)
    return file.getvalue()


def test_packed_files():
    for suffix, library in [("gz", gzip), ("bz2", bz2), ("xz", lzma)]:
        packed = library.compress(CLEAN.encode())
        assert read_file(packed, f"table.csv.{suffix}").rows() == ROWS
        for damaged in (packed[:-20], b"x" + packed):
            with pytest.raises(ValueError, match="cut short"):
                read_file(damaged, f"table.csv.{suffix}")
    assert read_file(zipped("data/", "data/t.csv", "__MACOSX/._t.csv"), "table.zip").rows() == ROWS


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        (CLEAN.replace(",20", ""), "t.csv", "line 3 has 2 cells, but the table has 3"),
        (CLEAN.replace(",10", ",10,9"), "t.csv", "line 2 has 4 cells"),
        ("Title\n\n" + CLEAN.replace("Zürich", '"a\nb"') + "5", "t.csv", "line 9 has 1 cell,"),
        ("1,2\n1,2,3\n4,5,6\n7,8,9\n", "t.csv", "line 1 has 2 cells"),
        ("a,b\n1,2,3\n4,5,6\n", "t.csv", "line 2 has 3 cells"),
        (CLEAN + '5,Oslo,"4', "t.csv", "line 6 has a quote"),
        ('a,b\n"5" x 7",1\n"8" x 10",2\n', "t.csv", "line 2 has a quote"),
        ('a,b\n1,"\n"2",5"\n', "t.csv", "line 2 has a quote"),
        (b"", "t.npy", "cut short"),
        (npy(np.eye(3))[:-5], "t.npy", "cut short"),
        (npy(np.eye(3)).replace(b"}", b" "), "t.npy", "damaged"),
        (npy(np.eye(3)) * 2, "t.npy", "more data follows"),
        (npy(np.eye(3, dtype=object)), "t.npy", "no plain numbers"),
        (npy(np.eye(3, dtype=complex)), "t.npy", "numbers, not complex"),
        (CLEAN.replace("20\n", "20\nSource: a census\n"), "t.csv", "line 4 has 1 cell"),
        ("% iris\n@RELATION iris\n@attribute a real\n@data\n1\n", "t.txt", "ARFF"),
        ("+1 1:0.5 2:1.5\n-1 1:2 2:0.25\n", "t.txt", "LIBSVM"),
        ("3 qid:1 1:1 7:1\n2 qid:1 4:1\n", "t.txt", "LIBSVM"),
        (zipped("a.csv", "b.csv"), "t.zip", "holds 2 files"),
        (b"PK", "t.zip", "cut short"),
        ("", "t.csv", "empty"),
        (" \n\n", "t.csv", "empty"),
        ("a,b\n", "t.csv", "no rows"),
        (bytes(range(256)), "t.csv", "binary"),
        (bytes(range(128)), "t.csv", "binary"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-20], "t.csv.gz", "cut short"),
        (b"PAR1" + bytes(20), "t.parquet", "cut short"),
        (b"", "t.parquet", "cut short"),
        (b"PK\x03\x04", "t.xlsx", "cut short"),
        ("[[1,2],\n[3,4]]", "t.json", "JSON is not read"),
    ],
)
def test_bad_files_are_refused_with_the_cause(content, name, message):
    with pytest.raises(ValueError, match=f"{name}: .*{message}"):
        read_file(content, name)


@pytest.mark.parametrize("name", ["no.csv", "no.xlsx", "no.parquet"])
def test_missing_file(tmp_path, name):
    with pytest.raises(ValueError, match="No such file"):
        read_table(tmp_path / name)


@pytest.mark.parametrize("dtype", [">f8", ">f2", ">i2", "u1"])
@pytest.mark.parametrize("order", "CF")
def test_npy_in_any_byte_and_axis_order(dtype, order):
    array = np.array([[1, 2, 3], [4, 5, 6]], dtype, order=order)
    assert read_file(npy(array), "t.npy").rows() == [("1", "2", "3"), ("4", "5", "6")]


@pytest.mark.parametrize(
    ("name", "rows", "kinds"),
    [
        ("Concrete_Data.xls", 1030, "n" * 9),
        ("Telco-Customer-Churn.csv", 7043, "icnccn" + "c" * 12 + "nnc"),
        ("adult.data", 32561, "ncncncccccnnncc"),
        ("auto-mpg.data", 392, "nnnnnnnni"),
        ("bank-additional.csv", 4119, "n" + "c" * 9 + "nnnncnnnnnc"),
        ("bike-sharing-hour.csv", 17379, "id" + "n" * 15),
        ("housing.csv", 20640, "n" * 9 + "c"),
        ("iris.data", 150, "nnnnc"),
        ("letter-recognition.data", 20000, "c" + "n" * 16),
        ("penguins.csv", 344, "ccnnnncn"),
        ("titanic.csv", 891, "innicnnnincc"),
        ("winequality-red.csv", 1599, "n" * 12),
    ],
)
def test_public_tables(shared, name, rows, kinds):
    frame = read_table(shared / "tables" / name)
    assert frame.height == rows
    assert "".join(column.kind[0] for column in infer_columns(as_table(frame))) == kinds
