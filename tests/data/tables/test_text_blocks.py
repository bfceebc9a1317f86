"""Charsets, and rows that lie across blocks."""

import pytest
from table_reading import read_file

from briskmlp.data.tables import text_blocks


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
def test_other_charsets_are_never_garbled(charset, words, rows):
    content = ("n,word\n" + "".join(f"7,{word}\n" for word in words.split()) * rows).encode(charset)
    with pytest.raises(ValueError, match="--charset"):
        read_file(content)
    assert read_file(content, charset=charset)["word"][:2].to_list() == words.split()


@pytest.mark.parametrize(
    "words", ["café thé", "Müller Smith", "O\u2019Brien Lee", "Bogotá Medellín"]
)
def test_western_text_is_read_where_the_likeliest_charset_reads_it_alike(words):
    content = "n,word\n" + "".join(f"7,{word}\n" for word in words.split())
    assert read_file(content.encode("cp1252"))["word"].to_list() == words.split()


def test_signs_in_windows_text_and_a_wrong_charset():
    content = "a,b\n£5,7 €\n£6,8°\n".encode("cp1252")
    assert read_file(content).row(0) == ("£5", "7 €")
    for charset, message in [("utf-8", "not utf-8 throughout"), ("zip", "'zip' is not known")]:
        with pytest.raises(ValueError, match=message):
            read_file(content, charset=charset)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_blocks_split_no_cell_and_keep_count_of_lines(monkeypatch, encoding):
    monkeypatch.setattr(text_blocks, "BLOCK_BYTES", 64)
    cells = ["plain"] * 30 + ["Köln\nZürich" * (i % 7 + 1) for i in range(200)]
    text = "n,text\r\n" + "".join(f'{i},"{cell}"\r\n' for i, cell in enumerate(cells))
    assert read_file(text.encode(encoding))["text"].to_list() == cells
    with pytest.raises(ValueError, match=f"line {text.count(chr(10)) + 1} has 3"):
        read_file((text + "1,2,3").encode(encoding))


@pytest.mark.parametrize("cell", ["x" * 1024, "x" * 1023 + "\n"], ids=["line", "lines"])
def test_the_limit_on_a_row_size(cell):
    cell = cell.rjust(1 << 20, "x")
    assert read_file(f'n,text\n1,"{cell * 15}"\n2,a\n').height == 2
    for size in (17, 30):
        with pytest.raises(ValueError, match="limit of 16 MB"):
            read_file(f'n,text\n1,"{cell * size}"\n2,a\n')


@pytest.mark.parametrize("block", [64, 2500, 1 << 20])
def test_the_limit_on_a_row_lines_holds_wherever_blocks_end(monkeypatch, block):
    monkeypatch.setattr(text_blocks, "BLOCK_BYTES", block)

    def table(lines):
        return "n,text\n" + "1,a\n" * 9 + '2,"' + "\n".join("x" * lines) + '"\n3,b\n'

    assert read_file(table(1000))["text"][9].count("x") == 1000
    for lines in (1001, 1500):
        with pytest.raises(ValueError, match=r"line 11 .* 1,000 lines"):
            read_file(table(lines))
