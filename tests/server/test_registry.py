"""An MCP extension is a folder of ``server/`` that registers its methods and its capability."""

import sys

import pytest

from mcp_resources import server
from mcp_resources.server import registry
from mcp_resources.testing import Client, McpError
from tests.support.catalogue import user
from tests.support.clients import HANDSHAKES

pytestmark = pytest.mark.django_db

METHODS = """
from mcp_resources.server.registry import Extension

greetings = Extension(
    "com.example/greetings", {"polite": True}, when=lambda request: request.principal.user_id
)

@greetings.method("greetings/get")
def get(request):
    return {"text": "Hello " + request.params["name"]}
"""


@pytest.fixture(autouse=True)
def _greetings_folder(tmp_path, monkeypatch):
    (tmp_path / "greetings").mkdir()
    (tmp_path / "greetings/__init__.py").touch()
    (tmp_path / "greetings/methods.py").write_text(METHODS)
    monkeypatch.setattr(server, "__path__", [*server.__path__, str(tmp_path)])
    for table in ("_methods", "_extensions"):
        monkeypatch.setattr(registry, table, dict(getattr(registry, table)))
    registry.load()
    yield
    for name in ("greetings", "greetings.methods"):
        del sys.modules[f"mcp_resources.server.{name}"]


def test_an_extension_is_declared_and_served():
    client = Client(user())
    extensions = client.request("server/discover")["capabilities"]["extensions"]
    assert extensions["com.example/greetings"] == {"polite": True}
    assert client.request("greetings/get", name="Ada")["text"] == "Hello Ada"


def test_an_extension_is_declared_only_to_callers_who_meet_its_condition():
    capabilities = Client().request("server/discover")["capabilities"]
    assert "com.example/greetings" not in capabilities.get("extensions", {})


@pytest.mark.parametrize("name", HANDSHAKES)
def test_a_revision_without_extensions_has_neither_its_capability_nor_its_methods(name):
    client = Client(user(), revision=name)
    assert "extensions" not in client.request("initialize", protocolVersion=name)["capabilities"]
    with pytest.raises(McpError, match="Method not found: greetings/get"):
        client.request("greetings/get", name="Ada")


def test_an_extension_cannot_take_over_a_method():
    with pytest.raises(ValueError, match="resources/read is already registered"):
        registry.Extension("com.example/reads").method("resources/read")(lambda request: {})
