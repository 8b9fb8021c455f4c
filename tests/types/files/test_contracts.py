"""The contract suite, for the types that serve text and files."""

import base64

import pytest

from mcp_resources.testing import HandlerContract
from tests.types.files.conftest import on

PNG = b"\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR\xfb\xff\xfe"


@pytest.mark.django_db
class TestText(HandlerContract):
    type, address = "text", "offices://{city}"
    config = {"text": "In {{ city }}\r\n", "choices": {"city": ["Oslo", "Paris"]}}
    contents = {"offices://S%C3%A3o": "In São\r\n"}
    completions = {("city", "p"): ["Paris"]}
    bad_configs = [{}, {"text": "a", "choices": {"town": ["Oslo"]}}, {"text": "\x00"}]


@pytest.mark.django_db
class TestUpload(HandlerContract):
    type, address = "upload", "files://logo.png"
    config = {"blob": base64.b64encode(PNG).decode()}
    contents = {address: PNG}
    bad_configs = [{}, {"blob": "not base64!"}, {"path": "logo.png"}]


class TestFolder(HandlerContract):
    address = "docs://{+path}"
    contents = {"docs://a.md": "# Café", "docs://art/b.png": PNG}
    missing = ["docs://none.md", "docs://art", "docs://art/", "docs://.env", "docs://a.md/x"]
    listed = list(contents)
    completions = {("path", "A"): ["a.md", "art/"], ("path", "art/"): ["art/b.png"]}

    @pytest.fixture(autouse=True)
    def _folder(self, place):
        place.put({"a.md": "# Café", "art/b.png": PNG, ".env": "secret"})
        self.type, self.config = place.type, place.config
        self.bad_configs = [{}, place.at("../.."), place.config | {"exclude": ["!a.md"]}]


@on("directory", "sftp")
class TestFile(HandlerContract):
    address = "docs://guide"
    contents = {address: "# Café"}

    @pytest.fixture(autouse=True)
    def _file(self, place):
        place.put({"a.md": "# Café", ".env": "secret"})
        self.type, self.config = place.type, place.at("a.md")
        self.bad_configs = [place.config, place.at("none.md"), place.at(".env")]
