import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from briskmlp.data.tables import bags as module
from briskmlp.data.tables.bags import Bags, bags_of, with_bags
from briskmlp.data.tables.columns.text import HASHED, Text, share_words, words


def contents(bags):
    """For each text, its terms, each as a tuple of buckets."""
    terms = np.split(bags.buckets.items, bags.buckets.bounds[1:-1])
    own = np.split(bags.terms.items, bags.terms.bounds[1:-1])[: len(bags.numbers)]
    return [sorted(tuple(terms[term].tolist()) for term in text) for text in own]


def bags(*texts):
    return Bags.of(np.arange(len(texts), dtype=float), texts)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Don't BUY it!", ["don", "t", "buy", "it", "!"]),
        ("red|dark_blue;42", ["red", "dark", "blue", "42"]),
        ("Straße cafe\u0301", ["strasse", "café"]),
        ("很好。ok👍", ["很", "好", "ok", "👍"]),
        ("बहुत अच्छा", ["बहुत", "अच्छा"]),  # whose vowel signs are no letters to `re`
        (" ... ", []),
    ],
)
def test_words(text, expected):
    assert words(text) == expected


def test_a_bag_has_words_pairs_and_the_whole():
    (terms,) = contents(bags("to be or not to be"))
    assert sum(len(term) > 1 for term in terms) == 4
    assert sum(len(term) == 1 for term in terms) == 4 + 1


def test_hashes_never_change():
    """Saved models depend on them."""
    assert contents(bags("Go on")) == [
        [
            (258761,),
            (1762634,),
            (2659158, 1962781, 2129517, 3433852),
            (3549640, 298957, 395277, 1184540),
        ]
    ]


@given(st.lists(st.text("ab é好,\ud800", max_size=12), max_size=9))
def test_a_bag_does_not_depend_on_its_company(texts):
    alone = [contents(bags(text))[0] for text in texts]
    assert contents(bags(*texts)) == alone
    assert contents(Bags.joined([bags(*texts[:4]), bags(), bags(*texts[4:])])) == alone
    assert contents(bags(*texts).take(np.arange(len(texts))[::-2])) == alone[::-2]


def test_many_texts_are_read_in_blocks(monkeypatch):
    texts = [f"a{i} b{i % 3}" for i in range(25)]
    expected = contents(bags(*texts))
    monkeypatch.setattr(module, "BLOCK_CHARACTERS", 20)
    assert contents(bags(*texts)) == expected
    assert bags(*texts).find(np.array([24, np.nan, 3, 99])).tolist() == [24, -1, 3, -1]


def test_bags_travel_with_their_rows():
    raw = with_bags(np.arange(2.0)[:, None], {0: bags("one", "two")})
    for rows in (raw[[1]], raw[1:].copy(), raw.astype(float), pickle.loads(pickle.dumps(raw))):
        assert contents(bags_of(rows)[0]) == contents(raw.bags[0])
    assert type(raw + 1) is np.ndarray


def test_a_cells_number():
    read = Text("tags").read_cell
    assert read(" red, blue") == read(["red", "blue"]) != read("blue, red")
    assert -(2**53) < read("red") <= HASHED
    assert np.isnan([read(None), read(""), read([]), read(float("nan"))]).all()


def test_serial_numbers_share_no_words():
    assert not share_words([f"order no {i}" for i in range(200)])
    assert share_words([f"{a} {b}" for a in ("red", "blue", "tan") for b in ("hat", "cap")])
