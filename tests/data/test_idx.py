import gzip
import hashlib
import struct
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from briskmlp.data.idx import read_idx

TWO_BY_THREE = b"\0\0\x08\x02" + struct.pack(">2I", 2, 3) + bytes(range(6))


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("idx") / "sample"

    def read(data):
        path.write_bytes(data)
        return read_idx(path)

    return read


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(
    ("code", "letter"), [(8, "B"), (9, "b"), (11, "h"), (12, "i"), (13, "f"), (14, "d")]
)
@given(data=st.data(), rows=st.integers(0, 4), columns=st.integers(1, 4))
def test_reads_every_type(read, pack, code, letter, data, rows, columns):
    numbers = st.integers(0, 255) if letter == "B" else st.integers(-128, 127)
    values = data.draw(st.lists(numbers, min_size=rows * columns, max_size=rows * columns))
    array = read(
        pack(struct.pack(f">H2B2I{len(values)}{letter}", 0, code, 2, rows, columns, *values))
    )
    assert array.shape == (rows, columns)
    assert array.ravel().tolist() == values
    assert array.dtype == np.dtype(letter) and array.flags.writeable


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "not an IDX file"),
        (b"<!doctype html>", "not an IDX file"),
        (b"\0\0\x07\x01\0\0\0\0", "not an IDX file"),
        (TWO_BY_THREE[:6], "truncated inside the IDX header"),
        (TWO_BY_THREE[:-1], "claims 2 x 3 values .* only 5 bytes"),
        (TWO_BY_THREE + b"!", "more data follows"),
        (gzip.compress(TWO_BY_THREE, mtime=0)[:-5], "cut off or damaged"),
        (b"\0\0\x08\x03" + b"\xff" * 12, "over the limit"),
    ],
)
def test_names_the_fault_and_the_file(read, data, message):
    with pytest.raises(ValueError, match=f"sample: .*{message}"):
        read(data)


def test_does_not_allocate_what_a_header_claims(read):
    tracemalloc.start()
    with pytest.raises(ValueError, match="truncated"):
        read(b"\0\0\x08\x01\xff\xff\xff\xff")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5e6


@given(st.sampled_from([TWO_BY_THREE, gzip.compress(TWO_BY_THREE, mtime=0)]), st.data())
def test_damage_gives_an_array_or_one_line(read, sample, data):
    at = data.draw(st.integers(0, len(sample)))
    patch = data.draw(st.binary(max_size=4))
    try:
        assert read(sample[:at] + patch + sample[at + 1 :]).size <= 10
    except ValueError as error:
        assert "\n" not in str(error)


def test_mnist_matches_its_published_checksum(shared):
    images = read_idx(shared / "mnist" / "train-images-idx3-ubyte.gz")
    file = struct.pack(">4I", 2051, *images.shape) + images.tobytes()
    assert hashlib.md5(file).hexdigest() == "6bbc9ace898e44ae57da46a324031adb"
