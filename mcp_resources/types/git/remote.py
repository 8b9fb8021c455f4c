"""Ask a repository for its refs and for objects, as in gitprotocol-pack(5).

This is the original protocol, which every server speaks, and over SSH with no setup.
"""

from collections.abc import Iterable, Iterator
from typing import Any

from django.utils.translation import gettext as _

from mcp_resources.core.exceptions import ReadError
from mcp_resources.handlers.context import Context
from mcp_resources.types.connections import Endpoint
from mcp_resources.types.git.transports import Http, Ssh

_FLUSH = b"0000"
_NEEDED = {"side-band-64k", "shallow"}
# Only for a thin pack does a server leave out the files of a shallow commit that we have.
_ASKED = {*_NEEDED, "thin-pack", "ofs-delta", "no-progress", "filter"}
_PACK_BAND, _ERROR_BAND = b"\1", b"\3"


class Refused(ReadError):
    """The server did not send what it was asked for. Its own words could hold a secret."""

    def __init__(self) -> None:
        super().__init__(_("The git server refused the request, or broke off its answer."))


class Remote:
    """A repository, with the refs that it had when this was made."""

    def __init__(self, ctx: Context, url: str, endpoint: Endpoint | None) -> None:
        kind: Any = Ssh if endpoint and endpoint.scheme == "sftp" else Http
        self._transport: Http | Ssh = kind(ctx, url, endpoint)
        self._refs: dict[str, str] = {}
        self._offered: set[str] = set()
        for packet in _packets(self._transport.exchange(None)):
            line, _nul, offered = packet.decode(errors="replace").rstrip("\n").partition("\0")
            target, _space, name = line.partition(" ")
            self._offered.update(offered.split())
            if len(target) == 40 and target.isascii() and target.isalnum():
                self._refs[name] = target
        if "object-format=sha256" in self._offered:
            raise ReadError(_("A repository with SHA-256 object names is not supported."))

    @property
    def sends_single_files(self) -> bool:
        """Whether it can send a commit without its files, and then those that are asked for."""
        return {"filter", "allow-reachable-sha1-in-want"} <= self._offered

    def resolve(self, ref: str) -> tuple[str, str]:
        """What to ask for to get a branch or a tag, and its commit. They differ for some tags."""
        for name in (f"refs/heads/{ref}", f"refs/tags/{ref}", ref) if ref else ("HEAD",):
            if target := self._refs.get(name):
                return target, self._refs.get(name + "^{}", target)
        if ref:
            raise ReadError(_('The repository has no branch or tag "%s".') % ref)
        raise ReadError(_("The repository is empty, or has no default branch. Name a branch."))

    def commit_pack(self, target: str, have: str = "", *, with_files: bool = True) -> bytes:
        """One commit with no history, and without what it shares with the commit ``have``."""
        if not self._offered >= _NEEDED:
            raise ReadError(_("The server cannot send a commit without its history."))
        limits = [f"shallow {have}"] * bool(have) + ["deepen 1"]
        limits += ["filter blob:none"] * (not with_files)
        return self._pack([target], limits, [f"have {have}"] * bool(have))

    def files_pack(self, blobs: Iterable[str]) -> bytes:
        """These files alone. It needs ``sends_single_files``."""
        return self._pack(blobs, [], [])

    def _pack(self, targets: Iterable[str], limits: list[str], haves: list[str]) -> bytes:
        wants = [f"want {target}" for target in targets]
        wants[0] = " ".join((wants[0], *sorted(_ASKED & self._offered)))
        request = _lines([*wants, *limits]) + _FLUSH + _lines([*haves, "done"])
        packets = _packets(self._transport.exchange(request))
        if pack := b"".join(packet[1:] for packet in packets if packet.startswith(_PACK_BAND)):
            return pack
        raise Refused


def _lines(lines: Iterable[str]) -> bytes:
    return "".join(f"{len(line) + 5:04x}{line}\n" for line in lines).encode()


def _packets(data: bytes) -> Iterator[bytes]:
    position = 0
    while position < len(data):
        try:
            end = position + max(int(data[position : position + 4], 16), 4)
        except ValueError:
            raise Refused from None
        packet, position = data[position + 4 : end], end
        if end > len(data) or packet.startswith((b"ERR ", _ERROR_BAND)):
            raise Refused
        yield packet
