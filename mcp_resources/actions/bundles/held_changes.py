"""Find the changes to a bundle that may get round a restriction on some of its files.

Another entry restricts a file by its URI, so a file that moves leaves its restriction behind.
"""

from collections.abc import Iterator
from urllib.parse import quote

from django.db.models import Q

from mcp_resources.actions.transfer.held_files import FolderFile, KnownFiles
from mcp_resources.catalogue.loading import LiveEntry, load_entries
from mcp_resources.catalogue.resolution import AddressIndex
from mcp_resources.core.access import GROUPS, Access
from mcp_resources.db.batching import batches
from mcp_resources.handlers.bundle_files import Files
from mcp_resources.models import Entry, Version
from mcp_resources.protocol import uris
from mcp_resources.protocol.templates import Template

# How far back to look for a restricted file that one version removed and another brings back.
EARLIER_VERSIONS = 20


def reasons_to_wait(address: str, old: Files, new: Files) -> dict[str, str]:
    """Why each such file needs an operator's look before the bundle at this address serves it."""
    root = uris.normalise(Template(address).prefix)
    addresses = _addresses_like(root)
    if len(addresses.exact) + len(addresses.templates) < 2:
        return {}

    def guarded(path: str, files: Files) -> FolderFile:
        uri = uris.normalise(root + quote(path))
        digest, is_gone = files.members[path].sha256, path not in new.members
        return FolderFile(uri, digest, _rule(addresses, uri), is_gone)

    added, changed, _removed = new.since(old)
    present = [guarded(path, old) for path in old.members]
    known = KnownFiles([*present, *_once_restricted(address, addresses, root, old)], root)
    reasons = ((path, known.reason_to_wait(guarded(path, new))) for path in added + changed)
    return {path: reason for path, reason in reasons if reason}


def _once_restricted(
    address: str, addresses: AddressIndex, root: str, old: Files
) -> Iterator[FolderFile]:
    """The restricted files that only earlier versions hold. With no root, only content counts."""
    versions = Version.objects.filter(entry__address=address).order_by("-number")
    earlier = map(Files.within, versions.values_list("config", flat=True)[:EARLIER_VERSIONS])
    left = {
        (path, member.sha256)
        for files in earlier
        for path, member in files.members.items()
        if old.members.get(path) != member
    }
    for path, digest in left:
        if Access().widens(rule := _rule(addresses, uris.normalise(root + quote(path)))):
            yield FolderFile(path, digest, rule)


def _addresses_like(root: str) -> AddressIndex:
    """The published and retired entries that could serve a URI under this prefix."""
    scheme = root.partition(":")[0]
    rows = Entry.objects.filter(Q(address__istartswith=f"{scheme}:") | Q(address__startswith="{"))
    addresses = AddressIndex()
    for ids in batches(rows.values_list("pk", flat=True)):
        for entry in load_entries(ids).values():
            addresses.add(entry)
    return addresses


def _rule(addresses: AddressIndex, uri: str) -> Access:
    serving: list[LiveEntry] = []
    if uri in addresses.exact:
        serving = [addresses.exact[uri]]
    elif route := addresses.route(uri):
        serving = [route.entry, *route.competitors]
    # A retired entry hides its address from everyone.
    rules = [each.access if each.handler else Access(GROUPS) for each in serving]
    return rules[0].narrowed(*rules[1:]) if rules else Access()
