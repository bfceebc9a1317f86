"""Columns' means and spreads, against NumPy's masked arrays."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from briskmlp.models.moments import moments


@given(
    rows=st.integers(3, 60),
    columns=st.integers(1, 40),
    dtype=st.sampled_from(["f2", "f4", "f8", ">f8", "u1", "i8"]),
    order=st.sampled_from("CF"),
    weighted=st.booleans(),
)
def test_gaps_are_left_out(rows, columns, dtype, order, weighted):
    random = np.random.default_rng([rows, columns])
    values = np.array(random.uniform(0, 200, (rows, columns)), dtype, order=order)
    values[0], values[1] = 1, 2
    if values.dtype.kind == "f":
        for gap in (np.nan, np.inf):
            values[2:][random.random((rows - 2, columns)) < 0.2] = gap
    weights = random.random(rows).astype(np.float32) if weighted else None
    known = np.ma.fix_invalid(values.astype(np.float64), fill_value=0)
    mean = np.ma.average(known, 0, weights)
    spread = np.sqrt(np.ma.average((known - mean) ** 2, 0, weights))
    np.testing.assert_allclose(moments(values, weights), [mean, spread], rtol=1e-6)


def test_a_small_spread_survives_a_large_mean():
    values = 1e9 + np.array([[0.0], [0.5], [1.0], [1.5]])
    assert moments(values, None)[1] == pytest.approx(np.std([0, 0.5, 1, 1.5]))


def test_a_constant_or_empty_column_keeps_its_size():
    mean, spread = moments(np.array([[0.1, 300, np.nan]] * 7), None)
    np.testing.assert_allclose([mean, spread], [[0.1, 300, 0], [1, 300, 1]])


@pytest.mark.parametrize("size", [1e-200, 1e200])
def test_the_spread_of_very_small_or_large_values(size):
    mean, spread = moments(np.array([[1.0], [5.0]]) * size, None)
    np.testing.assert_allclose([*mean, *spread], [3 * size, 2 * size])


def test_a_row_without_weight_does_not_count_however_large():
    found = moments(np.array([[1.0], [5.0], [1e300]]), np.array([1.0, 1.0, 0.0]))
    np.testing.assert_allclose(found, [[3], [2]])


@pytest.mark.parametrize("value", [0.1, 1 / 3, 2024.7])
def test_a_long_constant_column_is_still_constant(value):
    found = moments(np.full((1_000_000, 1), value), None)
    np.testing.assert_allclose(found, [[value], [max(value, 1)]], rtol=1e-15)
