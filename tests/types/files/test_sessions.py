"""Sessions with FTP and SSH servers: signing in, trust, pooling and failure."""

import socket
from contextlib import contextmanager

import asyncssh
import pytest

from mcp_resources import ReadError
from mcp_resources.actions import connections
from mcp_resources.actions.permissions import SYSTEM
from mcp_resources.models import Connection
from mcp_resources.testing import McpError
from mcp_resources.types.files import Item, Kind
from mcp_resources.types.files.ftp import parse_listing
from tests.support import file_servers
from tests.support.file_servers import PASSWORD
from tests.types.files.conftest import REMOTE, Place, on


def change(place, **fields):
    """Change the place's connection, and return what its test finds."""
    row = connections.save(place.running.connection | fields, Connection.objects.get(), user=SYSTEM)
    return connections.test(row, user=SYSTEM)


@contextmanager
def closed_port():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@on(*REMOTE)
def test_reads_share_a_session_and_recover_when_the_server_drops_it(place, client):
    place.put({"a.md": "a"})
    place.publish()
    before = len(place.running.sign_ins)
    for _ in range(3):
        assert client.read("docs://a.md") == "a"
        assert not client.finds("docs://b.md")
    assert len(place.running.sign_ins) == before
    place.running.drop()
    assert client.read("docs://a.md") == "a"
    assert len(place.running.sign_ins) == before + 1


@on(*REMOTE)
def test_a_test_names_the_cause_of_a_failure(place, configure):
    assert change(place).ok
    assert "refused the user name" in change(place, secret="wrong").message
    assert "base path" in change(place, path="absent").message
    with closed_port() as port:
        assert "refused the connection" in change(place, port=port).message
    configure(READ_TIMEOUT=0.1)
    with file_servers.silent_server() as port:
        assert "time" in change(place, port=port).message
    configure(PRIVATE_HOSTS=[], READ_TIMEOUT=30)
    assert "PRIVATE_HOSTS" in change(place).message


@on(*REMOTE)
def test_a_server_that_is_down_is_an_error_with_no_secret_in_it(place, client, caplog):
    place.publish()
    with closed_port() as port:
        change(place, port=port)
        with pytest.raises(McpError, match="refused the connection") as caught:
            client.read("docs://a.md")
        with pytest.raises(ReadError, match="refused the connection"):
            place.folder().walk()
    assert caught.value.code == -32603
    assert PASSWORD not in f"{caught.value} {caplog.text}"


@on("ftps")
def test_ftps_sends_no_password_to_a_server_that_it_cannot_verify(place, started, configure):
    configure(PRIVATE_HOSTS=["127.0.0.1", "localhost"])
    plain, before = started("ftp"), len(place.running.sign_ins) + len(started("ftp").sign_ins)
    assert "not trusted" in change(place, caCertificate="").message
    assert "mismatch" in change(place, host="localhost").message
    assert "does not offer TLS" in change(place, port=plain.connection["port"]).message
    assert "TLS handshake" in change(place, implicitTls=True).message
    assert len(place.running.sign_ins) + len(plain.sign_ins) == before


@on("sftp")
@pytest.mark.parametrize("algorithm", ["ssh-ed25519", "ecdsa-sha2-nistp256"])
def test_a_changed_host_key_is_refused_before_signing_in(place, client, algorithm):
    place.publish()
    before = len(place.running.sign_ins)
    other = asyncssh.generate_private_key(algorithm).export_public_key().decode()
    assert change(place, hostKey=other).host_key == place.running.connection["hostKey"]
    with pytest.raises(McpError, match="host key has changed"):
        client.read("docs://a.md")
    assert len(place.running.sign_ins) == before


@on("sftp")
def test_sftp_signs_in_with_its_key_and_never_with_the_accounts_own(place, tmp_path, monkeypatch):
    key = asyncssh.generate_private_key("ssh-ed25519")
    (tmp_path / ".ssh").mkdir()
    key.write_private_key(tmp_path / ".ssh/id_ed25519")
    monkeypatch.setenv("HOME", str(tmp_path))
    pem = key.export_private_key("pkcs8-pem", "phrase").decode()
    with file_servers.sftp_server(tmp_path, client_key=key) as place.running:
        assert not change(place, secret="wrong").ok
        for saved in (pem, pem.replace("\n", "\r\n"), f"\ufeff{pem}"):
            assert change(place, auth="key", secret=saved, passphrase="phrase").ok
        assert "passphrase" in change(place, auth="key", secret=pem).message


@pytest.mark.skipif(not file_servers.VSFTPD, reason="vsftpd is not installed")
@pytest.mark.parametrize("implicit", [False, True])
def test_ftps_works_with_vsftpd_which_demands_session_reuse(client, configure, tmp_path, implicit):
    configure(PRIVATE_HOSTS=["127.0.0.1"])
    place = Place("ftp", {"connection": "ftps", "dotfiles": True}, tmp_path)
    files = {".env": "dot", "a b.md": "a", "empty.txt": "", "s[u]b/c.md": "c" * 500_000}
    place.put(files)
    (tmp_path / "link.md").symlink_to("a b.md")
    with file_servers.vsftpd(tmp_path, implicit=implicit) as running:
        connections.save(running.connection, user=SYSTEM)
        place.publish()
        assert {v["name"]: client.read(uri) for uri, v in client.resources().items()} == files
        assert not client.finds("docs://link.md")


def test_listings_in_each_style_mean_the_same():
    wanted = [Item("a b.md", Kind.FILE, 12), Item("sub", Kind.FOLDER), Item("l", Kind.OTHER)]
    for listing in (
        "total 8\n-rw-r--r--  1 me staff 12 Jan  4 11:00 a b.md\n"
        "drwxr-xr-x+ 2 me 0 Jan 04  2020 sub\nlrwxrwxrwx 1 0 0 3 4 févr. 2020 l -> sub\n",
        "01-04-27  11:00AM                   12 a b.md\r\n"
        "01-04-2027  23:00       <DIR>          sub\r\n01-04-27  11:00AM  <JUNCTION>  l\r\n",
    ):
        items = parse_listing(listing.encode())
        assert [item[:2] for item in items] == [item[:2] for item in wanted]
        assert items[0].size == 12
    assert parse_listing(b"total 0\r\n") == []
    with pytest.raises(ReadError, match="neither Unix nor Windows"):
        parse_listing(b"A.TXT;1  2  4-JAN-2027 11:00 [ME] (RWED)\r\n")
