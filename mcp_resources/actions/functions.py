"""Keep the entries of ``@resource`` functions in step with the code."""

from collections.abc import Iterator

from django.contrib.auth.models import Group
from django.core.exceptions import ImproperlyConfigured, ValidationError

from mcp_resources import changes
from mcp_resources.access import ANONYMOUS
from mcp_resources.actions import publishing, releases, rows, saving
from mcp_resources.actions.validation import EntrySpec, Placement, validate
from mcp_resources.exceptions import Conflict
from mcp_resources.handlers import function
from mcp_resources.handlers.function import FunctionHandler, Resource
from mcp_resources.handlers.signatures import misdeclared, path_of
from mcp_resources.models import Entry


def sync() -> list[str]:
    """Publish new functions and follow changed ones. Returns a line for each that is news.

    Tags, access and status are set once. From then on they are the operators'.
    """
    lines: list[str] = []
    faults = []
    for declared in function.registered.values():
        try:
            lines += _sync(declared)
        except Conflict as error:
            lines.append(f"{error} Run migrate again.")
        except ImproperlyConfigured as error:
            faults.append(error)
        except ValidationError as error:
            faults.append(misdeclared(declared.function, " ".join(error.messages)))
    if faults:
        raise ImproperlyConfigured("\n".join(map(str, faults)))
    return lines


def _sync(declared: Resource) -> Iterator[str]:
    # No trial read: the function may need tables or services that are not there yet.
    release = releases.prepare(declared.definition, ANONYMOUS, trial=False)
    address, digest = declared.address, declared.definition.columns["digest"]
    entry = Entry.objects.filter(address_key=Entry.key_of(address)).first() or Entry()
    if entry.pk and not (entry.type == FunctionHandler.type == (entry.live or entry).type):
        yield (
            f"{path_of(declared.function)} is not served: an entry of another type has the "
            f"address {entry.address}. Retire and delete that entry, then run migrate again."
        )
        return
    is_new = entry.pk is None
    with changes.recording() as touched:
        if not is_new and entry.address != address:
            # Only the names of its variables differ, so clients read the same URIs.
            rows.lock([entry])
            entry.address = address
            rows.update([entry], "address")
            touched[changes.Kind.ENTRY].add(entry.pk)
        placement = _first_placement(declared) if is_new else Placement()
        saving.write_drafts([(entry, EntrySpec(release.definition, placement))], user=None)
        live = entry.live if entry.status == Entry.Status.PUBLISHED else None
        if not is_new and (live is None or live.digest == digest):
            return
        publishing.write_releases({entry: release}, user=None)
    yield f"Published {address}."


def _first_placement(declared: Resource) -> Placement:
    rule = declared.rule
    for name in rule.groups:
        Group.objects.get_or_create(name=name)
    access = {"visibility": rule.visibility, "groups": [*rule.groups], "scopes": [*rule.scopes]}
    return validate(Placement, {"tags": sorted(declared.tags), "access": access})
