"""Where a table starts, and what its columns are called."""

import numpy as np
import pytest
from table_reading import CLEAN, NAMES, ROWS, read_file, read_table

from briskmlp.data.tables.columns.frames import as_table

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
def test_other_spellings_give_the_same_table(content, names):
    frame = read_file(content, names=names).drop("rownames", strict=False)
    assert (frame.columns, frame.rows()) == (NAMES, ROWS)


@pytest.mark.parametrize("count", [1, 2, 4, 20])
@pytest.mark.parametrize("top", ["size,town,price\n", "\ufeffsize,town,price\nm2,,EUR\n"])
def test_joined_files_repeat_their_header(top, count):
    rows = (ROWS * 5)[:count]
    frame = read_file((top + "".join(",".join(row) + "\n" for row in rows)) * 3)
    assert (frame.columns, frame.rows()) == (NAMES, rows * 3)


@pytest.mark.parametrize("delimiter", ", ")
def test_numpy_writes_its_header_as_a_comment(tmp_path, delimiter):
    header = f"made by a, b and c, today\nx{delimiter}y"
    np.savetxt(tmp_path / "t.txt", [[1, 2], [4, 3]], "%d", delimiter, header=header)
    x, y = as_table(read_table(tmp_path / "t.txt")).find(["x", "y"])
    assert (x.tolist(), y.tolist()) == (["1", "4"], ["2", "3"])


def test_a_known_header_may_come_again_above_text():
    assert read_file("class,shape\ne,x\n" * 2, header=True).rows() == [("e", "x")] * 2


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
def test_header_or_none(content, columns, height):
    frame = read_file(content)
    assert (frame.columns, frame.height) == (columns.split(), height)


def test_the_caller_overrules_the_header():
    assert read_file("7,3\n1,2\n", header=True).columns == ["7", "3"]
    assert read_file("a,b\n1,2\n", header=False).rows() == [("a", "b"), ("1", "2")]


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
def test_one_row_is_read_by_the_model_names(content, expected):
    assert read_file(content, names=["y", "u", "v"], targets=["y"]).to_dicts() == [expected]


def test_a_file_without_header_must_have_the_model_width():
    with pytest.raises(ValueError, match=r"no header row, and 2 columns .* 4"):
        read_file("1,2\n", names=list("abcd"), targets=["d"])


@pytest.mark.parametrize("text", ["0,1\n5,6\n0,1\n", "a,b\nb,a\na,b\n"])
def test_data_may_look_like_its_header(text):
    assert read_file(text, header=True).height == 2
