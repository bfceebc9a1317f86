import io
import mimetypes
import socket

import numpy as np
import pytest
from handwriting import written
from PIL import Image
from small_models import small_model
from starlette.testclient import TestClient

from briskmlp.data.datasets import load_dataset
from briskmlp.models.images.sets import load_images
from briskmlp.web import create_app, serve
from briskmlp.web.guard import MAX_UPLOAD

DIGITS = load_dataset("digits").pixels
ZERO = DIGITS[0]


def png(pixels):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG")
    return file.getvalue()


def connect(model, corrections):
    return TestClient(create_app(model, corrections), base_url="http://127.0.0.1:8000")


@pytest.fixture
def client(model, tmp_path):
    return connect(model, tmp_path)


def test_a_guess_ranks_every_class_and_shows_the_pixels(client, model):
    reply = client.post("/api/guess", content=png(ZERO)).json()
    probabilities = model.predict_proba(ZERO[np.newaxis])[0]
    assert [row["probability"] for row in reply["ranking"]] == sorted(probabilities, reverse=True)
    assert reply["ranking"][0]["label"] == "0" and reply["pixels"] == ZERO.tolist()
    assert client.post("/api/guess", content=png(0 * ZERO)).json()["ranking"] == []


@pytest.mark.parametrize(
    ("path", "options", "status"),
    [
        ("guess", {"content": b""}, 400),
        ("guess", {"content": png(ZERO)[:80]}, 400),
        ("guess", {"content": b"P5 9000 9000 255 "}, 400),
        ("guess", {"headers": {"Content-Length": str(MAX_UPLOAD + 1)}}, 413),
        ("guess", {"content": (bytes(MAX_UPLOAD // 2) for _ in range(3))}, 413),
        ("guess?centre=maybe", {}, 400),
        ("picture", {"content": b"<svg/>"}, 400),
        ("retrain", {}, 400),
        ("retrain", {"headers": {"Origin": "https://site.example"}}, 403),
        ("guess", {"headers": {"Host": "site.example:8000"}}, 403),
        ("corrections?label=0", {"headers": {"Origin": "https://site.example"}}, 403),
        ("corrections?label=0", {"headers": {"Origin": "http://127.0.0.1:8001"}}, 403),
        ("corrections?label=0", {"headers": {"Origin": "null"}}, 403),
        ("corrections?label=0", {"content": png(0 * ZERO)}, 400),
        ("corrections?label=../0", {}, 400),
    ],
)
def test_refuses_and_lives_on(client, tmp_path, path, options, status):
    response = client.post(f"/api/{path}", **{"content": png(ZERO)} | options)
    assert response.status_code == status and response.json()["error"]
    assert not list(tmp_path.iterdir())
    assert client.post("/api/guess", content=png(ZERO)).status_code == 200


def test_corrections_stay_in_their_folder_and_load_for_training(relabelled, tmp_path):
    labels = ["../up", "..", "a", "A", "T-shirt/top", *"01234"]
    client = connect(relabelled(labels), tmp_path / "mine")
    for label, digit in 2 * list(zip(labels, DIGITS, strict=False)):
        reply = client.post("/api/corrections", params={"label": label}, content=png(digit))
        assert reply.is_success
    assert {path.parents[1] for path in tmp_path.rglob("*.png")} == {tmp_path / "mine"}
    assert sorted(load_images([tmp_path / "mine"], "train").labels) == sorted(labels)
    assert client.get("/api/model").json()["drawings"] == 10


def test_a_guess_has_the_text_and_each_characters_box(client):
    picture = np.asarray(written("42"))
    reply = client.post("/api/guess", content=png(picture)).json()
    assert reply["text"] == "42" and not reply["sure"]  # as one character
    boxes = np.array([character["box"] for character in reply["characters"]])
    rows, columns = np.nonzero(picture < 128)
    expected = columns.min(), rows.min(), columns.max() + 1, rows.max() + 1
    found = np.concatenate([boxes.min(0)[:2], boxes.max(0)[2:]]) * (picture.shape[::-1] * 2)
    assert found == pytest.approx(expected, abs=2)


def test_a_drawing_has_one_label_at_a_time(client, tmp_path):
    def folders():
        return [path.parent.name for path in tmp_path.rglob("*.png")]

    for label, previous in ("3", None), ("7", "3"), ("7", "7"):
        reply = client.post("/api/corrections", params={"label": label}, content=png(ZERO))
        assert (reply.json()["previous"], folders()) == (previous, [label])
    client.request("DELETE", "/api/corrections", content=png(ZERO))
    assert not list(tmp_path.iterdir())


def test_a_folder_that_is_a_file_is_explained(model, tmp_path):
    (tmp_path / "mine").touch()
    reply = connect(model, tmp_path / "mine").post("/api/corrections?label=0", content=png(ZERO))
    assert "mine" in reply.json()["error"] and "Errno" not in reply.json()["error"]


def test_scripts_are_scripts_whatever_the_system_calls_them(client, monkeypatch):
    mimetypes.init()
    for suffix in ".js", ".css":
        monkeypatch.setitem(mimetypes.types_map, suffix, "text/plain")
    assert mimetypes.guess_type("main.js")[0] == "text/plain"
    assert client.get("/main.js").headers["content-type"].startswith("text/javascript")
    assert client.get("/pad.css").headers["content-type"].startswith("text/css")
    assert client.get("/%2E%2E/app.py").status_code == 404


def test_a_port_in_use_is_explained(model, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(ValueError, match=f"cannot listen on port {port}"):
            serve(model, tmp_path, port=port, open_browser=False)


def test_a_model_for_a_microcontroller_guesses_but_is_not_retrained(tmp_path):
    client = connect(small_model("pictures")[0], tmp_path)
    assert client.post("/api/guess", content=png(ZERO)).json()["ranking"]
    client.post("/api/corrections?label=0", content=png(ZERO))
    reply = client.post("/api/retrain")
    assert reply.status_code == 400 and "--max-kb" in reply.json()["error"]
