"""``fetch`` gives a picture as an image block that every host accepts."""

import base64
import json
import random
from io import BytesIO

import pytest
from PIL import Image

from mcp_resources.server.tools.built_in import pictures
from tests.support.tools import caller, upload

pytestmark = pytest.mark.usefixtures("transactional_db")


def noise(format, size=(60, 40)):
    pixels = random.Random(0).randbytes(size[0] * size[1] * 3)
    Image.frombytes("RGB", size, pixels).save(file := BytesIO(), format)
    return file.getvalue()


def fetch(name, data):
    upload(f"files://{name}", data)
    return caller().call_tool("fetch", id=f"files://{name}")


@pytest.mark.parametrize(
    ("name", "format", "size"),
    [
        ("a.webp", "WEBP", (60, 40)),
        ("a.tiff", "TIFF", (60, 40)),
        ("misnamed.png", "JPEG", (60, 40)),
        ("wide.png", "PNG", (9000, 9)),
        ("heavy.png", "PNG", (1500, 1000)),
    ],
)
def test_a_picture_is_a_small_png_or_jpeg_of_the_same_shape(name, format, size):
    result = fetch(name, noise(format, size))
    _text, block = result["content"]
    shown = Image.open(BytesIO(base64.b64decode(block["data"])))
    assert block["mimeType"] == Image.MIME[shown.format] in ("image/png", "image/jpeg")
    assert shown.width / shown.height == pytest.approx(size[0] / size[1], rel=0.01)
    assert min(size[0], 1000) <= shown.width <= 2000
    assert len(json.dumps(result)) < 2**20
    assert "structuredContent" not in result


def test_a_broken_picture_is_described_and_not_sent():
    result = fetch("cut.png", noise("PNG")[:200])
    assert [block["type"] for block in result["content"]] == ["text"]
    assert "cannot be shown. It is broken" in result["structuredContent"]["text"]


def test_a_small_picture_needs_no_extra(monkeypatch):
    monkeypatch.setattr(pictures, "find_spec", lambda name: None)
    monkeypatch.delattr(pictures, "processes")
    block = fetch("a.png", noise("PNG"))["content"][1]
    assert base64.b64decode(block["data"]) == noise("PNG")
