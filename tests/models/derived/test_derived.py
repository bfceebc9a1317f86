"""Derived columns and the survey that finds them, against plain formulas."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from briskmlp.data.tables.columns.categories import Category
from briskmlp.data.tables.columns.measures import Number
from briskmlp.models.derived.column import INNER_FOLDS, Sample
from briskmlp.models.derived.gains import PRIORS, gain
from briskmlp.models.derived.ranks import OPERATIONS, Rank
from briskmlp.models.derived.survey import Survey
from briskmlp.models.derived.target_means import TargetMeans
from briskmlp.models.derived.whitening import Whitened


def take_sample(raw, y):
    y = (y - y.mean()) / y.std()
    return Sample(raw, y[:, None], np.arange(len(y)) % INNER_FOLDS)


@given(groups=st.integers(1, 40), targets=st.integers(1, 3), seed=st.integers(0, 99))
def test_gain_is_the_fall_in_leave_one_out_error(groups, targets, seed):
    random = np.random.default_rng(seed)
    codes = random.integers(groups, size=60, dtype=np.int32)
    values = random.normal(size=(groups, targets))[codes] + random.normal(size=(60, targets))
    others = (codes[:, None] == codes) & ~np.eye(60, dtype=bool)
    guesses = [others @ values / (others.sum(1, keepdims=True) + prior) for prior in PRIORS]
    falls = [(values**2).sum() - ((values - guess) ** 2).sum() for guess in guesses]
    assert gain(codes, values)[0] == pytest.approx(max(*falls, 0), abs=1e-9)


def test_a_rank_is_close_to_the_normal_score():
    raw = np.random.default_rng(0).lognormal(0, 2, (4000, 2))
    raw[0] = np.nan, 1
    raw[1] = 1, 0
    _, values = Rank((0, 1), "ratio").learn(take_sample(raw, np.arange(4000.0)))
    exact = stats.norm.ppf(stats.rankdata(raw[2:, 0] / raw[2:, 1]) / 3999)
    assert np.isnan(values[:2]).all()
    assert np.abs(values[2:, 0] - exact)[np.abs(exact) < 1.5].max() < 0.05


def test_a_row_s_own_target_plays_no_part_in_its_target_mean():
    random = np.random.default_rng(0)
    raw = random.integers(30, size=(400, 1)) * 1.0
    sample = take_sample(raw, raw[:, 0] % 7 + random.normal(size=400))
    learned, values = TargetMeans((0,), (None,)).learn(sample)
    _, prior = gain(raw[:, 0].astype(np.int32), sample.targets)
    apart = (raw == raw.T) & (sample.inner_folds[:, None] != sample.inner_folds)
    np.testing.assert_allclose(values[:, 0], apart @ sample.targets[:, 0] / (apart.sum(1) + prior))
    alike = raw == raw.T
    whole = alike @ sample.targets[:, 0] / (alike.sum(1) + prior)
    np.testing.assert_allclose(learned.compute(raw)[:, 0], whole, 1e-5)
    assert not learned.compute(np.array([[30.0], [2.5], [np.nan], [1e300]])).any()


def test_a_pair_that_one_row_has_is_not_kept():
    raw = np.repeat([[0.0, 0], [0, 1], [1, 1]], [3, 1, 3], 0)
    learned, _ = TargetMeans((0, 1), (None, None)).learn(take_sample(raw, np.arange(7.0)))
    assert learned.compute(raw).any(1).tolist() == [True] * 3 + [False] + [True] * 3


def test_the_survey_finds_codes_crosses_and_ratios_among_noise():
    random = np.random.default_rng(0)
    code, a, b = random.integers(100, size=3000), *random.integers(5, size=(2, 3000))
    x, z = random.lognormal(size=(2, 3000))
    y = random.normal(size=100)[code] + random.normal(size=(5, 5))[a, b] + np.sin(2 * np.log(x / z))
    raw = np.column_stack([code * 37, a, b, x, z, random.normal(size=(3000, 6))])
    kinds = [Number, Category, Category, *[Number] * 8]
    found = Survey(raw, kinds).findings(np.arange(3000), take_sample(raw, y).targets)
    identities = {derived.identity for derived in found.derived}
    assert ("target_means", (0,), (0,)) in identities
    assert ("target_means", (1, 2), (0, 0)) in identities
    assert ("rank", (3, 4), "ratio") in identities
    assert found.significant[0] and not found.significant[5:].any()


@given(rows=st.integers(1, 200), distinct=st.integers(2, 60), seed=st.integers(0, 99))
def test_compiled_ranks_and_whitening_are_numpy_s(rows, distinct, seed):
    random = np.random.default_rng(seed)
    known = take_sample(random.integers(distinct, size=(100, 3)) * 1.0, np.arange(100.0))
    raw = random.integers(-4, 2 * distinct + 4, (rows, 3)) / 2
    raw[random.random(raw.shape) < 0.1] = np.nan

    def interpolated(rank):
        return np.interp(rank.number(raw), rank.knots, rank.scores)

    for operation in OPERATIONS:
        rank, _ = Rank((2, 0), operation).learn(known)
        np.testing.assert_allclose(rank.compute(raw)[:, 0], interpolated(rank), atol=1e-12)
    whitened, _ = Whitened((0, 1, 2)).learn(known)
    scores = np.nan_to_num(np.column_stack(list(map(interpolated, whitened.ranks))))
    np.testing.assert_allclose(whitened.compute(raw), scores @ whitened.matrix, atol=1e-12)


@given(levels=st.integers(1, 300), bins=st.integers(1, 40), seed=st.integers(0, 99))
def test_compiled_target_means_are_a_dictionary_s(levels, bins, seed):
    random = np.random.default_rng(seed)
    raw = np.column_stack([random.integers(levels, size=900), random.integers(50, size=900)]) * 1.0
    edges = np.sort(random.choice(50, bins, replace=False)) * 1.0
    learned, _ = TargetMeans((0, 1), (None, edges)).learn(
        take_sample(raw[:700], random.random(700))
    )
    raw[random.random(raw.shape) < 0.1] = np.nan
    table = dict(zip(learned.keys, learned.values, strict=False))
    expected = [table.get(key, [0, 0]) for key in learned.key(raw)]
    np.testing.assert_array_equal(learned.compute(raw), expected)
