"""Plan a file's connections and collections, which its entries share. Nothing here writes."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from django.utils.translation import gettext as _

from mcp_resources.actions import collections, connections, permissions
from mcp_resources.actions.transfer.faults import Place
from mcp_resources.actions.transfer.file_entries import Listed
from mcp_resources.actions.transfer.reports import Change, Step
from mcp_resources.actions.transfer.runs import Run
from mcp_resources.core.exceptions import Conflict, ReadError
from mcp_resources.models import Collection, Connection
from mcp_resources.schemas.collections import CollectionSpec
from mcp_resources.schemas.connections import ConnectionSpec
from mcp_resources.schemas.validation import validate, without_nulls
from mcp_resources.types.connections import decrypt_secret

Write = Callable[[], Any]


def plan_connections(listed: Listed, run: Run) -> tuple[dict[str, Connection], list[Write]]:
    """Every connection as it will be after the import, by name, and the writes."""
    known = Connection.objects.in_bulk(field_name="name")
    writes: list[Write] = []
    for place, data in listed:
        with run.faults.at(place):
            old = known.get(place.name)
            row = known[place.name] = connections.prepare(data, old, user=run.user)
            steps: tuple[Step, ...] = ("created",)
            if old is not None:
                steps = () if _same_connection(old, row) else ("updated",)
            run.report.add(Change("connection", row.name, steps))
            if steps:
                writes.append(partial(connections.save, data, old, user=run.user))
            if row.lacks_secret:
                run.report.notes.append(_('The connection "%s" needs its secret.') % row.name)
    return known, writes


def plan_collections(listed: Listed, run: Run) -> list[Write]:
    """The writes for the collections that are new or differ."""
    known = Collection.objects.prefetch_related("tags", "groups").in_bulk(field_name="slug")
    writes: list[Write] = []
    for place, data in listed:
        with run.faults.at(place):
            spec = validate(CollectionSpec, without_nulls(data))
            old = known.get(spec.slug)
            permissions.require_to_save(run.user, old or Collection())
            run.groups.look_up([spec.access])
            steps = _compare(old, spec, place, run) if old else ("created",)
            run.report.add(Change("collection", spec.slug, steps))
            if steps:
                writes.append(partial(_write_collection, spec, old, run.user))
    return writes


def _write_collection(spec: CollectionSpec, old: Collection | None, user: Any) -> None:
    # Trial reads take long, and writing what was planned could undo a restriction made meanwhile.
    now = old and Collection.objects.select_for_update().filter(pk=old.pk).first()
    if old and not (now and CollectionSpec.of(now) == CollectionSpec.of(old)):
        raise Conflict(_("Someone else changed %s in the meantime.") % old.slug)
    collections.save(spec.to_json(), now, user=user)


def _same_connection(old: Connection, new: Connection) -> bool:
    if ConnectionSpec.of(old).to_json() == ConnectionSpec.of(new).to_json():
        # Encryption is randomised, so equal secrets can have different ciphertexts.
        with suppress(ReadError):
            return old.sealed == new.sealed or decrypt_secret(old) == decrypt_secret(new)
    return False


def _compare(old: Collection, spec: CollectionSpec, place: Place, run: Run) -> tuple[Step, ...]:
    steps: list[Step] = []
    if (spec.title, spec.instructions) != (old.title, old.instructions):
        steps.append("updated")
    if spec.tags is not None and set(spec.tags) != {tag.name for tag in old.tags.all()}:
        steps.append("tagged")
    if run.changed_access(place, spec.access, old.access):
        steps.append("restricted")
    return tuple(steps)
