"""The one guard against private addresses: resolve, check, and connect to what was checked.

A second look-up could give another answer, so a caller connects to a returned address and uses
the host's name only for TLS and the ``Host`` header.
"""

import asyncio
import socket
import ssl
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from mcp_resources.core import conf, threads
from mcp_resources.core.exceptions import ReadError

_NAT64 = ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ip_network("2000::/3")
# What ``is_global`` passes in a supported Python, although it is no host on the internet.
_NOT_PUBLIC = [
    ip_network(each)
    for each in (
        "168.63.129.16/32",  # Azure's host agent
        "192.0.0.0/24",  # protocol assignments
        "192.88.99.0/24",  # 6to4 relays
        "224.0.0.0/4",  # multicast
        "2001::/23",  # protocol assignments, with Teredo
        "2002::/16",  # 6to4
    )
]


class PrivateAddress(ReadError):
    """A host is on a private network, and ``PRIVATE_HOSTS`` does not allow it."""

    def __init__(self, host: str) -> None:
        super().__init__(
            f"{host} is a private address. The site's settings can allow it, in PRIVATE_HOSTS."
        )


def is_allowed(host: str, address: str) -> bool:
    """Whether an IP address that ``host`` resolved to is public, or in ``PRIVATE_HOSTS``."""
    parsed = _unwrapped(ip_address(address))
    if _is_public(parsed):
        return True
    for each in conf.current().PRIVATE_HOSTS:
        if each.lower().rstrip(".") == host.lower().rstrip("."):
            return True
        with suppress(ValueError):  # It is a host name, not a network.
            if parsed in ip_network(each.strip("[]"), strict=False):
                return True
    return False


def resolve(host: str) -> list[str]:
    """The allowed IP addresses of a host, in the order to try. Raises ``ReadError`` if none."""
    try:
        found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except (OSError, ValueError):
        raise ReadError(f"The host name {host} cannot be found.") from None
    addresses = dict.fromkeys(str(each[4][0]) for each in found)
    if allowed := [address for address in addresses if is_allowed(host, address)]:
        return allowed
    raise PrivateAddress(host)


async def aresolve(host: str) -> list[str]:
    """``resolve``, on threads of its own, so that a slow name server starves nothing else."""
    try:
        ip_address(host)
    except ValueError:
        return await asyncio.wrap_future(threads.pool("dns", 32).submit(resolve, host))
    return resolve(host)


def connect(host: str, port: int, timeout: float) -> socket.socket:
    """A socket to the first allowed address that answers. Raises ``ReadError`` or ``OSError``."""
    *others, last = resolve(host)
    for address in others:
        with suppress(OSError):
            return socket.create_connection((address, port), timeout / (len(others) + 1))
    return socket.create_connection((last, port), timeout)


def explain(error: BaseException) -> str:
    """Why a connection failed, in plain words that quote nothing that the server sent."""
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"The server's certificate is not trusted: {error.verify_message.rstrip('.')}."
    if isinstance(error, ssl.SSLError):
        return "The TLS handshake failed. Check the scheme and the port."
    if isinstance(error, ConnectionRefusedError):
        return "The server refused the connection. Check the host and the port."
    if isinstance(error, TimeoutError):
        return "The server did not answer in time."
    if isinstance(error, ConnectionError | EOFError):
        return "The server closed the connection."
    return "The server cannot be reached."


def _unwrapped(address: IPv4Address | IPv6Address) -> IPv4Address | IPv6Address:
    if isinstance(address, IPv6Address) and (address.ipv4_mapped or address in _NAT64):
        return IPv4Address(address.packed[-4:])
    return address


def _is_public(address: IPv4Address | IPv6Address) -> bool:
    return (
        address.is_global
        and (address.version == 4 or address in _GLOBAL_UNICAST)
        and not any(address in network for network in _NOT_PUBLIC)
    )
