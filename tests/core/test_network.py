"""The guard against private addresses, on values and on this machine's loopback."""

import asyncio
import socket

import pytest

from mcp_resources import ReadError
from mcp_resources.core import network

PRIVATE = [
    *("127.0.0.1", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.0.1", "100.64.0.1"),
    *("0.0.0.0", "255.255.255.255", "224.0.0.1", "239.1.1.1", "240.0.0.1", "192.0.0.100"),
    *("::", "::1", "fe80::1", "fc00::1", "fec0::1", "ff02::1", "ff0e::1", "::10.0.0.1"),
    *("::ffff:127.0.0.1", "::ffff:100.64.0.1", "::ffff:224.0.0.1", "::ffff:0:10.0.0.1"),
    *("64:ff9b::10.0.0.1", "64:ff9b:1::1", "2002:7f00:1::", "2001::1", "fe80::1%eth0"),
]


@pytest.mark.parametrize("address", PRIVATE)
def test_an_address_that_is_not_on_the_internet_is_refused(address):
    assert not network.is_allowed("example.com", address)


@pytest.mark.parametrize("address", ["8.8.8.8", "2606:4700::1", "64:ff9b::8.8.8.8"])
def test_a_public_address_is_allowed(address):
    assert network.is_allowed("example.com", address)


def test_settings_allow_names_addresses_and_networks(configure):
    configure(PRIVATE_HOSTS=["Files.Internal", "10.0.0.5", "192.168.0.0/16", "[::1]"])
    assert network.is_allowed("files.internal.", "172.16.0.1")
    for address in ("10.0.0.5", "::ffff:10.0.0.5", "192.168.3.4", "::1"):
        assert network.is_allowed("other", address)
    assert not network.is_allowed("not.files.internal", "10.0.0.6")


@pytest.mark.parametrize("host", ["localhost", "127.0.0.1", "127.1", "2130706433", "0x7f.1"])
def test_loopback_is_refused_however_it_is_spelled(host):
    with pytest.raises(network.PrivateAddress, match="PRIVATE_HOSTS"):
        asyncio.run(network.aresolve(host))


def test_the_socket_goes_to_the_address_that_was_checked(configure, monkeypatch):
    configure(PRIVATE_HOSTS=["127.0.0.1"])
    real, answers = socket.getaddrinfo, [["127.0.0.2", "127.0.0.1"], ["127.0.0.2"]]

    def rebinding(host, *args, **options):
        hosts = answers.pop(0) if host == "files.test" else [host]
        return [each for one in hosts for each in real(one, *args, **options)]

    monkeypatch.setattr(socket, "getaddrinfo", rebinding)
    with socket.create_server(("127.0.0.1", 0)) as server:
        with network.connect("files.test", server.getsockname()[1], 5) as link:
            assert link.getpeername() == server.getsockname()
        with pytest.raises(network.PrivateAddress):
            network.connect("files.test", server.getsockname()[1], 5)


def test_a_name_that_cannot_be_looked_up_is_named():
    with pytest.raises(ReadError, match="cannot be found"):
        network.resolve("a" * 70 + ".invalid")
