import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from briskmlp.data.fann import is_fann, read_fann

XOR = "4 2 1\n0 0\n0\n0 1\n1\n1 0\n1\n1 1\n0\n"


@pytest.fixture(scope="module")
def write(tmp_path_factory):
    path = tmp_path_factory.mktemp("fann") / "sample.data"

    def write(text):
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return write


def test_decimal_commas(write):
    path = write("2 2 1\n0,5 -1,25\n1,000000\n2 3e-1\n0\n")
    assert is_fann(path)
    assert [part.tolist() for part in read_fann(path)] == [[[0.5, -1.25], [2, 0.3]], [[1], [0]]]


@given(st.integers(1, 5), st.integers(1, 4), st.integers(1, 4), st.data())
def test_line_breaks_carry_no_meaning(write, samples, inputs, outputs, data):
    row = st.lists(st.floats(-1e9, 1e9), min_size=inputs + outputs, max_size=inputs + outputs)
    rows = [data.draw(row) for _ in range(samples)]
    gaps = st.sampled_from([" ", "\t", "\n", " \r\n", "\n\n"])
    words = [samples, inputs, outputs, *(value for row in rows for value in row)]
    path = write("\ufeff" + "".join(f"{word}{data.draw(gaps)}" for word in words))
    assert is_fann(path)
    x, y = read_fann(path)
    assert x.tolist() == [row[:inputs] for row in rows]
    assert y.tolist() == [row[inputs:] for row in rows]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (XOR[:-6], r"truncated: the header claims 4 samples .*12 numbers.*but 9 follow"),
        ("4 2 1\n", "truncated"),
        ("4 2 1\n0 0 0\n0 1 1\n", "truncated"),
        (XOR + "1 1\n0\n", "but 15 follow"),
        (XOR.replace("4", "9" * 15), "truncated"),
        (XOR.replace("0 1", "0 1,5,2"), "line 4: '1,5,2' is not a finite number"),
        (XOR.replace("1 1", "nan 1"), "line 8: 'nan'"),
    ],
)
def test_damaged_files_are_recognised_and_explained(write, text, message):
    assert is_fann(write(text))
    with pytest.raises(ValueError, match=message):
        read_fann(write(text))


@pytest.mark.parametrize(
    "text",
    [
        "",
        "a b c\n1 2 3\n",
        "4,2,1\n0,0,0\n",
        "5 3 7\n1 2 3\n4 5 6\n",
        "4 2 1 9\n1 2 3 4\n",
        "0 0 0",
    ],
)
def test_tables_are_not_taken_for_fann(write, text):
    assert not is_fann(write(text))


@given(st.integers(0, len(XOR)), st.binary(max_size=5))
def test_damage_gives_finite_rows_or_one_line(write, at, patch):
    path = write(XOR[:at].encode() + patch + XOR[at + 1 :].encode())
    is_fann(path)
    try:
        assert np.isfinite(np.hstack(read_fann(path))).all()
    except ValueError as error:
        assert "sample.data" in str(error) and "\n" not in str(error)


def test_public_files(shared):
    path = shared / "fann" / "thyroid.train"
    lines = path.read_text().splitlines()
    x, y = read_fann(path)
    assert np.array_equal(x, np.loadtxt(lines[1::2])) and np.array_equal(y, np.loadtxt(lines[2::2]))
    assert all(is_fann(path) for path in (shared / "fann").iterdir())
    assert not any(is_fann(path) for path in (shared / "tables").iterdir())
