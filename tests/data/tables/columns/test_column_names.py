import pytest

from briskmlp.data.tables.columns.names import find_column, match_columns


def test_find_column():
    names = ["Price", "price ", "2", "Floor area (m2)"]
    found = [find_column(names, wanted) for wanted in ("price ", "PRICE", "2", "1", "-1")]
    assert found == ["price ", "Price", "2", "Price", "Floor area (m2)"]
    for wanted, message in [
        ("flor area (m2)", "did you mean 'Floor"),
        ("area", "did you mean 'Floor"),
        ("zzz", "the columns are 'Price'"),
        ("0", "from 1 to 4"),
    ]:
        with pytest.raises(ValueError, match=message):
            find_column(names, wanted)


def test_match_columns():
    names = ["extra", " B", "a"]
    assert match_columns(names, ["a", "b"]) == [2, 1]
    with pytest.raises(ValueError, match=r"missing columns: 'A', 'extras' \(did you mean 'extra'"):
        match_columns(names, ["a", "A", "extras"])
