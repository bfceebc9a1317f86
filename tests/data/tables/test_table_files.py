import bz2
import csv
import gzip
import io
import lzma
import zipfile

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from table_reading import NAMES, ROWS

from briskmlp.data.tables import text_blocks
from briskmlp.data.tables.columns.cells import as_text
from briskmlp.data.tables.columns.frames import as_table
from briskmlp.data.tables.columns.kinds import infer_columns
from briskmlp.data.tables.files import read_table

CLEAN = "size,town,price\n1.5,Zürich,10\n2.5,Köln,20\n3.5,Köln,35\n4.5,Bern,40\n"


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")

    def read(content, name="table.csv", **hints):
        path = folder / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        columns = read_table(path, **hints)
        return pl.DataFrame([pl.Series(c.name, map(as_text, c), pl.String) for c in columns])

    return read


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


SAME_TABLE = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", " | "),
    "aligned": CLEAN.replace(",", "  \t ").replace("\n", " \n  "),
    "quoted": '"' + CLEAN.replace(",", '" , "').replace("\n", '"\n"')[:-1],
    "quoted after a space": CLEAN.replace(",Köln,", ', "Köln",'),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2).replace("35\n", "35\r"),
    "no last line end": CLEAN.strip(),
    "empty rows": "\n" + CLEAN.replace("20\n", "20\n\n   \n") + ",,\n\n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator in data": CLEAN.replace("0\n", "0,\n"),
    "title": "Prices in 2024\n\n" + CLEAN,
    "padded title": "Prices,,\n,,\n" + CLEAN,
    "export details": "Exported,2024-01-31\nBy,Ann\n" + CLEAN,
    "group names": "Home,,Sale\n" + CLEAN,
    "units": CLEAN.replace("price\n", "price\n(m2),,[EUR]\n"),
    "bare units": CLEAN.replace("price\n", "price\nm2,,EUR\n"),
    "units with a label": CLEAN.replace("price\n", "price\nm²,name,-\n"),
    "unknown units": CLEAN.replace("price\n", "price\nacres,,guineas\n"),
    "comments": "# Prices, by town, in 2024, net\n#\n# a;b;c;d\n\n" + CLEAN,
    "comments as wide as the table": "# size, in m2, net\n#version,2,1\n" + CLEAN,
    "comment with a quote": '# prices, "net\n' + CLEAN,
    "comment below a title": "Prices\n# by town, net, 2024, draft\n" + CLEAN,
    "many comments": "# one, two\n" * 70 + CLEAN.replace(",", ";"),
    "comments above aligned text": "# Prices by town, net\n# in 2024\n" + CLEAN.replace(",", " "),
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "R's row names": '"size" "town" "price"\n'
    + "".join(f'"{7 * i}" {a} "{b}" {c}\n' for i, (a, b, c) in enumerate(ROWS)),
    "totals and means": CLEAN + ",,\n12,Grand total,105\n3.0,Average,26.25\n",
    "totals without a label": CLEAN + "12,,105\n",
    "totals in another language": CLEAN + "12,Yhteensä,105\n",
    "sources": CLEAN + "12,Total,105\n\nSource: a census, 2020, table 4, row 2\n* in euros,,\n",
    "a closing remark": CLEAN + "Prices are net of tax\n",
    "remarks set apart": CLEAN + "\n(4 rows)\nFrom the census, 2020\n",
    "words below totals": CLEAN + "12,Total,105\nConfidential,,\n",
    "totals": CLEAN + "12,Total,105\n",
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "cp1252")},
    "utf-16-be": ("\ufeff" + CLEAN).encode("utf-16-be"),
}


@pytest.mark.parametrize("content", SAME_TABLE.values(), ids=SAME_TABLE)
@pytest.mark.parametrize("names", [None, NAMES])
def test_other_spellings_give_the_same_table(read, content, names):
    frame = read(content, names=names).drop("rownames", strict=False)
    assert (frame.columns, frame.rows()) == (NAMES, ROWS)


@pytest.mark.parametrize("count", [1, 2, 4, 20])
@pytest.mark.parametrize("top", ["size,town,price\n", "\ufeffsize,town,price\nm2,,EUR\n"])
def test_joined_files_repeat_their_header(read, top, count):
    rows = (ROWS * 5)[:count]
    frame = read((top + "".join(",".join(row) + "\n" for row in rows)) * 3)
    assert (frame.columns, frame.rows()) == (NAMES, rows * 3)


@pytest.mark.parametrize("delimiter", ", ")
def test_numpy_writes_its_header_as_a_comment(tmp_path, delimiter):
    header = f"made by a, b and c, today\nx{delimiter}y"
    np.savetxt(tmp_path / "t.txt", [[1, 2], [4, 3]], "%d", delimiter, header=header)
    x, y = as_table(read_table(tmp_path / "t.txt")).find(["x", "y"])
    assert (x.tolist(), y.tolist()) == (["1", "4"], ["2", "3"])


def test_a_known_header_may_come_again_above_text(read):
    assert read("class,shape\ne,x\n" * 2, header=True).rows() == [("e", "x")] * 2


def zipped(*names):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names:
            archive.writestr(name, CLEAN)
    return file.getvalue()


def test_packed_files(read):
    for suffix, library in [("gz", gzip), ("bz2", bz2), ("xz", lzma)]:
        packed = library.compress(CLEAN.encode())
        assert read(packed, f"table.csv.{suffix}").rows() == ROWS
        for damaged in (packed[:-20], b"x" + packed):
            with pytest.raises(ValueError, match="cut short"):
                read(damaged, f"table.csv.{suffix}")
    assert read(zipped("data/", "data/t.csv", "__MACOSX/._t.csv"), "table.zip").rows() == ROWS


@pytest.mark.parametrize("rows", [1, 100])
@pytest.mark.parametrize(
    ("charset", "words"),
    [
        ("cp1251", "Москва Казань"),
        ("cp1251", "да нет"),
        ("gbk", "北京 上海"),
        ("gbk", "男 女"),
        ("cp932", "東京 大阪"),
        ("cp932", "はい いいえ"),
        ("cp1250", "Łódź Gdańsk"),
    ],
)
def test_other_charsets_are_never_garbled(read, charset, words, rows):
    content = ("n,word\n" + "".join(f"7,{word}\n" for word in words.split()) * rows).encode(charset)
    with pytest.raises(ValueError, match="--charset"):
        read(content)
    assert read(content, charset=charset)["word"][:2].to_list() == words.split()


def test_signs_in_windows_text_and_a_wrong_charset(read):
    content = "a,b\n£5,7 €\n£6,8°\n".encode("cp1252")
    assert read(content).row(0) == ("£5", "7 €")
    for charset, message in [("utf-8", "not utf-8 throughout"), ("zip", "'zip' is not known")]:
        with pytest.raises(ValueError, match=message):
            read(content, charset=charset)


@pytest.mark.parametrize(
    "last",
    ["9,Total Energies,55", "9,Total,55", "3,Average,31", "4.5,Max,12", "12,Köln,105", "?,Oslo,?"],
)
def test_a_real_last_row_stays(read, last):
    assert read(CLEAN + last + "\n").height == 5


@pytest.mark.parametrize("last", ["Note: it broke,1,2", "New York City,,"])
def test_a_real_last_row_may_look_like_a_note(read, last):
    assert read(f"text,a,b\nNew York City,5,3\nOslo,2,4\n{last}\n").height == 3


@pytest.mark.parametrize("block", [16, 1 << 20])
def test_empty_rows_amid_the_data_keep_their_place(read, monkeypatch, block):
    monkeypatch.setattr(text_blocks, "BLOCK_BYTES", block)
    assert read("a,b\n,\n1,5\n,\n\n4,2\n,\n,\n", header=True)["a"].to_list() == [
        None,
        "1",
        None,
        "4",
    ]
    assert read("a\n\n1\n\n4\n\n")["a"].to_list() == [None, "1", None, "4"]


@pytest.mark.parametrize("last", ["", "3,x,\n"], ids=["regular", "irregular"])
def test_a_quoted_na_is_a_value(read, last):
    assert read('n,land\n5,"NA"\n1,NA\n2,"EU"\n' + last)["land"][:3].to_list() == ["NA", None, "EU"]


@pytest.mark.parametrize(
    ("content", "columns", "height"),
    [
        ("1,2,3\n4,5,6\n", "column_1 column_2 column_3", 2),
        ("0 0 0\n0 1 1\n1 0 1\n1 1 0\n", "column_1 column_2 column_3", 4),
        ("?,2,a\n4,5,b\n", "column_1 column_2 column_3", 2),
        ("Title\n1,2,a\n4,5,b\n", "column_1 column_2 column_3", 2),
        ("a,,\na,5,1\nc,6,1\nd,7,2\n", "column_1 column_2 column_3", 4),
        ("1,5;2,5\n3,5;4,5\n", "column_1 column_2", 2),
        ("p,x\ne,x\np,y\n", "column_1 column_2", 3),
        ("class,shape\ne,x\np,y\n", "class shape", 2),
        ("land,2019,2020\nPeru,7,3\nChad,5,9\n", "land 2019 2020", 2),
        ("0,1,2\n0.5,0.1,1\n0.2,0.9,0\n", "0 1 2", 2),
        (",x,x, x\n0,5,6,7\n", "unnamed_1 x x_2 x_3", 1),
        ("x\n1\n2\n", "x", 2),
        ("5 10:30 14:35\n7 11:00 12:05\n", "column_1 column_2 column_3", 2),
        ("x y\n1 5 6\n2 7 3\n", "rownames x y", 2),
        ("land,2019,2020\nPeru,7,3\nland,2019,2020\nChad,5,9\n", "land 2019 2020", 2),
        ("x,y\n1,2\nx,y\n", "x y", 1),
        ("w,h\nkg,m\n70,1.8\n60,1.7\n", "w h", 2),
        ("who,x,y\nAnn,absent,sick\nBob,1,2\nCy,4,3\n", "who x y", 3),
        ("x,y\nabsent,absent\n1,2\n4,3\n", "x y", 3),
        (",w,h\nunit,kg,m\na,1,2\nb,4,3\n", "unnamed_1 w h", 2),
        ("#w,h\nkg,m\n1,2\n4,3\n", "#w h", 2),
        ("sex,x\nm,?\nf,2\nm,3\n", "sex x", 3),
        ("#,x\n1,5\n2,3\n", "# x", 2),
        ("# x\n1 5\n2 3\n", "# x", 2),
        ("#tag,n\n#a,5\n#b,3\nc,4\n", "#tag n", 3),
        ("#1,5\n#2,3\n", "column_1 column_2", 2),
        ("# a, b, c\n#N/A,5\n2,3\n4,1\n", "column_1 column_2", 3),
        ("# version, 2\n1,5\n2,3\n", "column_1 column_2", 2),
        ("# a, b\nclass,shape\ne,x\np,y\n", "class shape", 2),
        ("*,^x$\n1,2\n", "* [^x$]", 1),
        ("town\nNew York\nOslo\n", "town", 2),
    ],
)
def test_header_or_none(read, content, columns, height):
    frame = read(content)
    assert (frame.columns, frame.height) == (columns.split(), height)


def test_the_caller_overrules_the_header(read):
    assert read("7,3\n1,2\n", header=True).columns == ["7", "3"]
    assert read("a,b\n1,2\n", header=False).rows() == [("a", "b"), ("1", "2")]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("red,a,b\n", {"y": "red", "u": "a", "v": "b"}),
        ("a,b\n", {"u": "a", "v": "b"}),
        ("red,a,\n", {"y": "red", "u": "a", "v": None}),
        ("V,U\na,b\n", {"V": "a", "U": "b"}),
        ("u;v\n1,5;2,5\n", {"u": "1,5", "v": "2,5"}),
        ("u\n1,5\n", {"u": "1,5"}),
    ],
)
def test_one_row_is_read_by_the_model_names(read, content, expected):
    assert read(content, names=["y", "u", "v"], targets=["y"]).to_dicts() == [expected]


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
        (npy(np.eye(3, dtype=object)), "t.npy", "numbers, not Python objects"),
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
def test_bad_files_are_refused_with_the_cause(read, content, name, message):
    with pytest.raises(ValueError, match=f"{name}: .*{message}"):
        read(content, name)


@pytest.mark.parametrize("name", ["no.csv", "no.xlsx", "no.parquet"])
def test_missing_file(tmp_path, name):
    with pytest.raises(ValueError, match="No such file"):
        read_table(tmp_path / name)


def test_a_file_without_header_must_have_the_model_width(read):
    with pytest.raises(ValueError, match=r"no header row, and 2 columns .* 4"):
        read("1,2\n", names=list("abcd"), targets=["d"])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_blocks_split_no_cell_and_keep_count_of_lines(read, monkeypatch, encoding):
    monkeypatch.setattr(text_blocks, "BLOCK_BYTES", 64)
    cells = ["plain"] * 30 + ["Köln\nZürich" * (i % 7 + 1) for i in range(200)]
    text = "n,text\r\n" + "".join(f'{i},"{cell}"\r\n' for i, cell in enumerate(cells))
    assert read(text.encode(encoding))["text"].to_list() == cells
    with pytest.raises(ValueError, match=f"line {text.count(chr(10)) + 1} has 3"):
        read((text + "1,2,3").encode(encoding))


def test_a_total_sums_every_block(read, monkeypatch):
    monkeypatch.setattr(text_blocks, "BLOCK_BYTES", 64)
    for count in range(40, 52):
        text = "item,n\n" + "".join(f"a,{i}\n" for i in range(count))
        assert read(f"{text}Total,{sum(range(count))}\n" + ",\n" * 50).height == count
    assert read(f"{text}Total,60\n").height == count + 1
    with pytest.raises(ValueError, match="'Total' looks like totals, but is not the sum"):
        read(f"{text}Total,2000\n")


@pytest.mark.parametrize("text", ["0,1\n5,6\n0,1\n", "a,b\nb,a\na,b\n"])
def test_data_may_look_like_its_header(read, text):
    assert read(text, header=True).height == 2


@pytest.mark.parametrize("cell", ["x" * 1024, "x" * 1023 + "\n"], ids=["line", "lines"])
def test_the_limit_on_a_row_size(read, cell):
    cell = cell.rjust(1 << 20, "x")
    assert read(f'n,text\n1,"{cell * 15}"\n2,a\n').height == 2
    for size in (17, 30):
        with pytest.raises(ValueError, match="limit of 16 MB"):
            read(f'n,text\n1,"{cell * size}"\n2,a\n')


@pytest.mark.parametrize("block", [64, 2500, 1 << 20])
def test_the_limit_on_a_row_lines_holds_wherever_blocks_end(read, monkeypatch, block):
    monkeypatch.setattr(text_blocks, "BLOCK_BYTES", block)

    def table(lines):
        return "n,text\n" + "1,a\n" * 9 + '2,"' + "\n".join("x" * lines) + '"\n3,b\n'

    assert read(table(1000))["text"][9].count("x") == 1000
    for lines in (1001, 1500):
        with pytest.raises(ValueError, match=r"line 11 .* 1,000 lines"):
            read(table(lines))


def test_inch_marks_are_text(read):
    assert read('n,item\n1,5" nail\n2,tack\n3,6" nail\n')["item"][2] == '6" nail'


@pytest.mark.parametrize("dtype", [">f8", ">f2", ">i2", "u1"])
@pytest.mark.parametrize("order", "CF")
def test_npy_in_any_byte_and_axis_order(read, dtype, order):
    array = np.array([[1, 2, 3], [4, 5, 6]], dtype, order=order)
    assert read(npy(array), "t.npy").rows() == [("1", "2", "3"), ("4", "5", "6")]


@given(
    st.lists(st.lists(st.text('b ,;"\né1', max_size=5), min_size=2, max_size=2), min_size=1),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_the_csv_module_writes_is_read_back(read, rows, separator, quoting):
    rows = [(str(7 * number), a, b) for number, (a, b) in enumerate(rows)]
    text = io.StringIO()
    csv.writer(text, delimiter=separator, quoting=quoting).writerows([NAMES, *rows])
    expected = [tuple(cell.strip() or None for cell in row) for row in rows]
    assert read(text.getvalue(), names=NAMES).rows() == expected


@given(st.binary() | st.text('a1.,;"\t \r\n-/'), st.sampled_from([None, ["a", "b"]]))
def test_any_bytes_give_a_table_or_one_line_of_error(read, content, names):
    try:
        infer_columns(as_table(read(content, names=names)))
    except ValueError as error:
        assert "\n" not in str(error)
        assert "damaged" not in str(error)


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
