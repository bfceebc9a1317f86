import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy import sparse

from briskmlp.training import splits
from briskmlp.training.settings import Settings


def settings(networks, validation, seed=0):
    return Settings(networks=networks, validation=validation, seed=seed)


@given(
    rows=st.integers(2, 300),
    classes=st.integers(1, 6),
    networks=st.integers(1, 9),
    seed=st.integers(0, 9),
)
@example(rows=3, classes=3, networks=2, seed=1)  # a unit with all of one class, and another row
def test_folds_part_the_rows_and_keep_units_and_classes(rows, classes, networks, seed):
    random = np.random.default_rng(seed)
    labels, units = random.integers(classes, size=rows), random.integers(rows, size=rows)
    held_out = []
    for fold in splits.make_folds(labels, settings(networks, 1 / 8, seed), units):
        if fold.held_out is not None:
            assert sorted([*fold.train, *fold.held_out]) == list(range(rows))
            # A unit is parted only to teach a class, none of whose rows is then held out.
            parted = np.isin(units[fold.train], units[fold.held_out])
            assert not set(labels[fold.train][parted]) & set(labels[fold.held_out])
            assert set(labels[fold.train]) == set(labels)
            held_out += fold.held_out.tolist()
    assert len(held_out) == len(set(held_out))


@pytest.mark.parametrize("seed", range(5))
def test_one_networks_held_out_rows_have_each_class_s_share(seed):
    labels = np.repeat([0, 1, 2], [900, 80, 20])
    (fold,) = splits.make_folds(labels, settings(1, 0.15, seed))
    assert np.bincount(labels[fold.held_out]).tolist() == [135, 12, 3]


@given(days=st.integers(2, 60), networks=st.integers(1, 8), grouped=st.booleans())
def test_a_split_in_time_holds_out_only_what_is_later(days, networks, grouped):
    random = np.random.default_rng(days)
    times = random.permutation(400) % days * 1.0
    groups = random.integers(20, size=400) if grouped else None
    split = splits.split_in_time(np.zeros((400, 1)), times, settings(networks, 0.15), groups)
    for train, held_out in split.folds:
        assert times[train].max() < times[held_out].min()
        assert not grouped or not set(groups[train]) & set(groups[held_out])


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_copies_are_found_whatever_their_signs_and_order(form):
    rows = np.random.default_rng(0).normal(size=(200, 3)).round(3)
    rows = np.vstack([rows, -rows, rows[:, ::-1], rows[:50]])
    units = splits.copies(form(rows))
    assert units[-50:].tolist() == units[:50].tolist() and len(set(units)) == 600


def test_gaps_and_negative_zeros_do_not_hide_a_copy():
    hashes = splits.row_hashes(np.array([[np.nan, 0.0], [-np.nan, -0.0], [0.0, np.nan]]))
    assert hashes[0] == hashes[1] != hashes[2]


def test_rows_of_a_few_categories_repeat_by_nature():
    random = np.random.default_rng(0)
    truth_table, town = random.integers(2, size=(400, 2)), random.integers(300, size=(900, 1))
    town_and_country = np.hstack([town % 40, town % 40 // 10])
    for raw in (truth_table, town, town_and_country):
        assert splits.copies(raw * 1.0) is None
    assert splits.copies(np.tile(random.integers(4, size=(200, 30)) * 1.0, (2, 1))) is not None
