import io
import socket

import numpy as np
import pytest
from PIL import Image
from starlette.testclient import TestClient

from briskmlp.data.datasets import load_dataset
from briskmlp.models.images.sets import load_images
from briskmlp.web import create_app, serve
from briskmlp.web.guard import MAX_UPLOAD

ZERO = load_dataset("digits").pixels[0]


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


def test_corrections_stay_in_their_folder_and_load_for_training(model, tmp_path):
    labels = ["../up", "..", "a", "A", "T-shirt/top"]
    model.classes_ = np.array(labels)
    client = connect(model, tmp_path / "mine")
    for label in labels * 2:
        reply = client.post("/api/corrections", params={"label": label}, content=png(ZERO))
        assert reply.is_success
    assert {path.parents[1] for path in tmp_path.rglob("*.png")} == {tmp_path / "mine"}
    assert sorted(load_images([tmp_path / "mine"], "train").labels) == sorted(labels)
    assert client.get("/api/model").json() == {"labels": labels, "hasSamples": False}


def test_a_port_in_use_is_explained(model, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(ValueError, match=f"cannot listen on port {port}"):
            serve(model, tmp_path, port=port, open_browser=False)
