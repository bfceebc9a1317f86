import re

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from briskmlp.data.folders import folder_of, label_of, list_image_folder


@given(st.text(min_size=1, max_size=20) | st.text("aA^%41./\\ ", min_size=1, max_size=20))
@example("..")
@example("con")
@example("T-shirt/top")
def test_any_label_gets_one_harmless_name_and_comes_back(label):
    name = folder_of(label)
    assert re.fullmatch(r"[\w%^ -]+", name, re.ASCII) and name == name.strip() != "con"
    assert label_of(name) == label
    assert label.swapcase() == label or folder_of(label.swapcase()).lower() != name.lower()


def test_plain_names_stay_plain():
    assert [folder_of(label) for label in ("7", "a", "tabby cat")] == ["7", "a", "tabby cat"]
    assert [label_of(name) for name in ("A", "Cat", "100%", "ね")] == ["A", "Cat", "100%", "ね"]


def test_lists_pictures_by_class(tmp_path):
    with pytest.raises(ValueError, match="no subfolders of pictures"):
        list_image_folder(tmp_path)

    def add(*names):
        for name in names:
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).touch()
        return list_image_folder(tmp_path)

    paths, labels = add("7/b.JPG", "3/a.png", "3/._a.png", "3/notes.txt", ".git/c.png", "d.png")
    assert ([path.name for path in paths], labels.tolist()) == (["a.png", "b.JPG"], [3, 7])
    assert add("^A/e.png")[1].tolist() == ["3", "7", "A"]
