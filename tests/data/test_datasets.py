import gzip
import hashlib
import io
import struct
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest

from briskmlp.data.catalogue import CATALOGUE
from briskmlp.data.datasets import has_test_split, is_idx_folder, load_dataset

PIXELS = np.triu(np.full((2, 4, 4), 200, np.uint8), 2)


def idx(array):
    array = np.asarray(array, np.uint8)
    return struct.pack(f">I{array.ndim}I", 0x800 + array.ndim, *array.shape) + array.tobytes()


def pair(stem, labels=(1, 9), pixels=PIXELS):
    return {
        f"{stem}-images-idx3-ubyte.gz": gzip.compress(idx(pixels)),
        f"{stem}-labels-idx1-ubyte.gz": gzip.compress(idx(labels)),
    }


def fill(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, data in files.items():
        (folder / name).write_bytes(data)
    return folder


def emnist_zip():
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in (
            pair("emnist-letters-train", [1, 26]) | pair("emnist-digits-test")
        ).items():
            archive.writestr(f"gzip/{name}", data)
    return file.getvalue()


FILES = pair("train") | pair("t10k", [0, 2]) | {"gzip.zip": emnist_zip()}


class Mirror(BaseHTTPRequestHandler):
    """Serves /HOW/FILE well or badly."""

    def do_GET(self):
        self.server.requests.append(self.path)
        _, how, name = self.path.split("/")
        body = b"<html>We have moved</html>" if how == "page" else FILES[name]
        self.send_response(403 if how == "forbidden" else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[:9] if how == "cut" else body)

    def log_message(self, *arguments):
        pass


@pytest.fixture(autouse=True)
def mirrors(monkeypatch, tmp_path):
    """Points every data set at a local server, with an empty cache."""
    monkeypatch.setenv("BRISKMLP_DATA", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.chdir(tmp_path)
    with HTTPServer(("127.0.0.1", 0), Mirror) as server:
        server.requests = []
        threading.Thread(target=server.serve_forever, args=[0.005]).start()

        def use(*hows):
            urls = tuple(f"http://127.0.0.1:{server.server_port}/{how}/" for how in hows)
            for name, entry in CATALOGUE.items():
                sums = {file: hashlib.sha256(FILES[file]).hexdigest() for file in entry[0].sha256}
                local = entry.publication._replace(mirrors=urls, sha256=sums)
                monkeypatch.setitem(CATALOGUE, name, entry._replace(publication=local))
            return server.requests

        use("forbidden")
        yield use
        server.shutdown()


def test_bundled_digits():
    pixels, labels, style = load_dataset("digits")
    assert (pixels.shape, pixels.dtype, style) == ((5000, 28, 28), np.uint8, "mnist")
    assert np.bincount(labels).tolist() == [500] * 10
    assert not has_test_split("digits") and has_test_split("kmnist")
    with pytest.raises(ValueError, match="no test images"):
        load_dataset("digits", "test")


def test_bad_mirrors_are_passed_over_and_files_come_once(mirrors, capsys):
    requests = mirrors("forbidden", "page", "cut", "good")
    assert load_dataset("fashion-mnist").labels.tolist() == ["Trouser", "Ankle boot"]
    assert len(requests) == 16
    pixels, labels, style = load_dataset("fashion-mnist", "test")
    assert (labels.tolist(), style, len(requests)) == (["T-shirt/top", "Pullover"], "plain", 16)
    assert np.array_equal(pixels, PIXELS)
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize(("how", "why"), [("forbidden", "403"), ("page", "checksum"), ("cut", "")])
def test_failure_caches_nothing_and_says_what_to_put_where(mirrors, tmp_path, how, why):
    mirrors(how)
    with pytest.raises(ValueError, match=f"{why}.*train-images-idx3-ubyte.gz.* in .*cache.mnist$"):
        load_dataset("mnist")
    assert not any(path.is_file() for path in tmp_path.rglob("*"))


def test_emnist_comes_upright_out_of_its_zip(mirrors):
    requests = mirrors("good")
    pixels, labels, style = load_dataset("emnist-letters")
    assert (labels.tolist(), style) == (["A", "Z"], "emnist")
    assert np.array_equal(pixels, PIXELS.transpose(0, 2, 1))
    assert load_dataset("emnist-digits", "test").labels.tolist() == [1, 9]
    assert len(requests) == 1


def test_files_put_in_the_cache_are_used_as_they_are(tmp_path):
    unpacked = {"train-images.idx3-ubyte": idx(PIXELS), "train-labels-idx1-ubyte": idx([0, 3])}
    fill(tmp_path / "cache" / "kmnist", unpacked)
    fill(tmp_path / "cache" / "emnist" / "gzip", pair("emnist-byclass-test", [36, 61]))
    assert load_dataset("kmnist").labels.tolist() == ["o", "tsu"]
    assert load_dataset("emnist-byclass", "test").labels.tolist() == ["a", "z"]


def test_a_folder_shows_what_it_holds(tmp_path):
    own = fill(tmp_path / "own", pair("train", [7, 8]))
    assert is_idx_folder(own) and not is_idx_folder(tmp_path) and not has_test_split(own)
    assert load_dataset(own).labels.tolist() == [7, 8] and load_dataset(own).style == "mnist"
    assert (
        load_dataset(fill(tmp_path / "full", pair("train", [7, 8], PIXELS + 40))).style == "plain"
    )
    named = fill(tmp_path / "FashionMNIST", pair("train", [7, 8]))
    assert load_dataset(named).labels.tolist() == ["Sneaker", "Bag"]
    for name, labels in {"my_KMNIST": ["ya", "re"], "benchmark_mnist": [7, 8]}.items():
        assert load_dataset(fill(tmp_path / name, pair("train", [7, 8]))).labels.tolist() == labels


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "neither a folder of IDX files nor one of digits, mnist"),
        (pair("t10k"), "no IDX file of train images"),
        (pair("train", [1, 2, 3]), "label for each of 2 images, not 3 values"),
        (pair("train", pixels=[1, 2]), "expected images"),
        (pair("emnist-letters-train", [0, 1]), "label 0 is outside 1 to 26"),
        ({"gzip.zip": FILES["gzip.zip"]}, "several data sets"),
        ({"gzip.zip": b"<html>"}, "not a zip file"),
    ],
)
def test_bad_folders(tmp_path, files, message):
    with pytest.raises(ValueError, match=message):
        load_dataset(fill(tmp_path / "data", files))


def test_real_emnist_is_upright(shared):
    pixels, labels, _ = load_dataset(shared / "emnist")
    mapping = np.loadtxt(shared / "emnist" / "emnist-balanced-mapping.txt", int)
    assert sorted(set(labels)) == [chr(code) for code in mapping[:, 1]]
    bar = pixels[labels == "T"].mean(0)
    assert bar[:10].sum() > 1.5 * bar[:, :10].sum()
