import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from briskmlp.report.wording import amount, decimals, one_line, percent, short_names


def test_errors_are_readable_in_any_units():
    assert list(map(amount, [52667.4, 3e15, 0.00012344])) == ["52,667", "3e+15", "0.0001234"]
    assert decimals(-1e-9) == "0.000"


@given(st.lists(st.text("ab 価\n#1…", max_size=30), max_size=8), st.integers(8, 20))
def test_different_names_never_shorten_to_the_same(names, room):
    assert len(set(short_names(names, room))) == len(names)


def test_names_that_would_look_alike_show_where_they_differ():
    names = [f"Electronics > {x} > Accessories" for x in ("Cameras", "Computers", "Phones")]
    assert short_names(names, 16) == ["…Cameras > Acce…", "…Computers > Ac…", "…Phones > Acces…"]


def test_only_a_perfect_score_is_100_percent():
    assert (percent(0.99999), percent(1)) == ("99.9%", "100.0%")


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("a\r\n\0b", "a b"),
        ("a\u202eb", "a b"),
        ("", "(blank)"),
        ("measurement 17", "meas…t 17"),
        ("価格と面積の比率", "価格…比率"),
    ],
)
def test_a_name_fits_on_one_line(name, shown):
    assert one_line(name, 9) == shown


def test_wording_does_not_wait_for_matplotlib():
    code = "import sys, briskmlp.report.scorecard; assert 'matplotlib' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
