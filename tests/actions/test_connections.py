"""Connections: their validation, their secrets, and the entries that use them."""

from typing import Annotated

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from django.core.exceptions import PermissionDenied, ValidationError
from django.core.management import CommandError, call_command
from pydantic import BaseModel

from mcp_resources.actions import connections
from mcp_resources.actions.entries import drafts, publish_checks
from mcp_resources.actions.permissions import SYSTEM
from mcp_resources.models import Connection
from mcp_resources.schemas.connections import ConnectionSpec
from mcp_resources.types.connections import ConnectionHandler, Endpoint, named, override_connections
from tests.support.catalogue import draft, publish, user

pytestmark = pytest.mark.django_db

FTPS = {"name": "box", "scheme": "ftps", "host": "a.test", "auth": "password", "username": "me"}
SFTP = FTPS | {"scheme": "sftp"}
ECHO = {"type": "echo", "config": {"connection": "box"}}


def save(data, connection=None):
    return connections.save(data, connection, user=SYSTEM)


def faults(data, connection=None):
    with pytest.raises(ValidationError) as caught:
        save(data, connection)
    return caught.value.message_dict


def host_key():
    key = Ed25519PrivateKey.generate().public_key()
    form = serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH
    return key.public_bytes(*form).decode()


@pytest.fixture
def echo(types):
    @types("echo")
    class Echo(ConnectionHandler):
        schemes = ("ftps",)

        class Config(BaseModel):
            connection: Annotated[str, named("ftps")]

        def read(self, ctx):
            return f"{ctx.loaded.url} {ctx.loaded.secret}"


def test_a_secret_is_encrypted_and_never_shown():
    row = save(FTPS | {"secret": " hunter2 "})
    endpoint = Endpoint.of(row)
    assert endpoint.secret == " hunter2 "
    assert "hunter2" not in f"{list(Connection.objects.values())} {endpoint!r}"
    assert ConnectionSpec.of(row).to_json() == FTPS


@pytest.mark.parametrize(
    "change",
    [{"host": "b.test"}, {"port": 2121}, {"path": "/x"}, {"scheme": "ftp"}, {"implicitTls": True}],
)
def test_a_new_address_or_tls_mode_demands_the_secret_again(change):
    row = save(FTPS | {"secret": "old"})
    assert list(faults(FTPS | change, row)) == ["secret"]
    assert Endpoint.of(save(FTPS | {"name": "other"}, row)).secret == "old"
    assert Endpoint.of(save(FTPS | change | {"secret": "new"}, row)).secret == "new"


def test_only_the_first_host_key_needs_no_secret():
    row = save(SFTP | {"hostKey": host_key()}, save(SFTP | {"secret": "old"}))
    assert list(faults(SFTP | {"hostKey": host_key()}, row)) == ["secret"]
    assert list(faults(SFTP, row)) == ["secret"]


def test_a_stale_copy_cannot_take_a_newer_secret_to_its_old_address():
    stale = save(FTPS | {"secret": "old"})
    save(FTPS | {"host": "b.test", "secret": "new"}, stale)
    assert list(faults(FTPS, stale)) == ["secret"]


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"host": "ftp://me:hunter2@a.test"}, "host"),
        ({"host": ""}, "host"),
        ({"port": 70_000}, "port"),
        ({"path": "a/../b"}, "path"),
        ({"path": "a\r\nDELE b"}, "path"),
        ({"username": "me\r\nDELE b"}, "username"),
        ({"username": ""}, "username"),
        ({"secret": "hunter2\r\nDELE b"}, "secret"),
        ({"auth": "bearer"}, "auth"),
        ({"caCertificate": "nonsense"}, "caCertificate"),
        ({"scheme": "ftp", "implicitTls": True}, "implicitTls"),
        ({"scheme": "sftp", "hostKey": "SHA256:abc"}, "hostKey"),
    ],
)
def test_a_bad_value_is_refused_by_its_field_and_no_secret_is_echoed(change, field):
    errors = faults(FTPS | change)
    assert list(errors) == [field]
    assert "hunter2" not in str(errors)


def test_a_connection_in_use_cannot_be_deleted_or_renamed(echo):
    row = save(FTPS | {"secret": "s"})
    publish("echo://a", **ECHO)
    draft("echo://a", "now only the live version uses it")
    assert "echo://a" in faults(FTPS | {"name": "other"}, row)["name"][0]
    with pytest.raises(ValidationError, match="in use by: echo://a"):
        connections.delete([row], user=SYSTEM)
    publish("echo://a", "and now nothing does")
    connections.delete([row], user=SYSTEM)
    assert not Connection.objects.exists()


def test_using_a_connection_is_a_permission(echo):
    row = save(FTPS | {"secret": "s"})
    operator = user(permissions=["add_entry", "view_entry"])
    definition = publish_checks.stored_definition(draft("echo://a", **ECHO))
    with pytest.raises(PermissionDenied, match="use_connection"):
        drafts.save({"uri": "echo://b", "name": "b", **ECHO}, user=operator)
    with pytest.raises(PermissionDenied, match="use_connection"):
        publish_checks.read_preview(definition, user=operator)
    with pytest.raises(PermissionDenied, match="use_connection"):
        connections.test(row, user=operator)


@pytest.mark.parametrize(
    ("data", "cause"),
    [(FTPS | {"name": "x"}, "no connection"), (FTPS, "needs its secret"), (SFTP, "needs ftps")],
)
def test_an_entry_is_published_only_with_a_usable_connection(echo, data, cause):
    save(data)
    with pytest.raises(ValidationError, match=cause):
        publish("echo://a", **ECHO)


def test_a_trial_read_can_use_a_connection_that_is_not_written_yet(echo):
    definition = publish_checks.stored_definition(draft("echo://a", **ECHO))
    with override_connections([connections.prepare(FTPS | {"secret": "s"}, user=SYSTEM)]):
        reading = publish_checks.read_preview(definition, user=SYSTEM)
    assert reading.contents("echo://a")[0].data == "ftps://a.test s"
    assert not Connection.objects.exists()


def test_a_change_reaches_cached_content_at_once(echo, dial):
    row = save(FTPS | {"secret": "old"})
    publish("echo://a", **ECHO, cache={"serverTtlMs": 60_000})
    client = dial()
    assert client.text("echo://a") == "ftps://a.test old"
    save(FTPS | {"host": "B.test", "secret": "new"}, row)
    assert client.text("echo://a") == "ftps://b.test new"


def test_secrets_survive_a_new_key(settings):
    save(FTPS | {"secret": "kept"})
    old, settings.SECRET_KEY = settings.SECRET_KEY, "another-key-" * 5
    with pytest.raises(CommandError, match='"box" was encrypted under another SECRET_KEY'):
        call_command("mcp_rotate_secrets")
    settings.SECRET_KEY_FALLBACKS = [old]
    call_command("mcp_rotate_secrets")
    settings.SECRET_KEY_FALLBACKS = []
    assert Endpoint.of(Connection.objects.get()).secret == "kept"
