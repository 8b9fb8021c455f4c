"""Save, defer and delete drafts. Clients see nothing of a draft."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from django.core.exceptions import NON_FIELD_ERRORS, ValidationError
from django.db import IntegrityError
from django.utils.translation import gettext as _

from mcp_resources.actions import audit, permissions, teams
from mcp_resources.actions.entries import (
    bulk,
    ownership,
    publish_checks,
    rebasing,
    submissions,
    tags_and_access,
    team_addresses,
    times,
)
from mcp_resources.actions.validation import EntrySpec, refresh_content_fields, validate_entry
from mcp_resources.catalogue.loading import load_entries
from mcp_resources.catalogue.resolution import AddressIndex
from mcp_resources.core.exceptions import Conflict
from mcp_resources.db import bulk_writes, changes, uploads
from mcp_resources.db.batching import batches
from mcp_resources.handlers import registry
from mcp_resources.handlers.definition import Definition
from mcp_resources.models import DeferredEdit, Entry, Event, ScheduledVersion, Version
from mcp_resources.protocol import uris
from mcp_resources.protocol.templates import Template
from mcp_resources.schemas.entries import COLUMNS

Draft = tuple[Entry, EntrySpec]

IMPORTED_EDIT = "import of an unpublished edit"
"""The detail of the history line that makes an imported edit the draft."""


def save(data: Mapping[str, Any], entry: Entry | None = None, *, user: Any) -> Entry:
    """Create an entry or replace its draft, from the catalogue file's shape.

    ``entry`` is changed in place. ``Conflict`` is raised if its ``edits`` is out of date.
    """
    entry = entry or Entry()
    write_drafts([(entry, refresh_content_fields(validate_entry(data), entry))], user=user)
    return entry


def check_address(entry: Entry, definition: Definition, user: Any) -> None:
    """Refuse an address that this entry cannot take."""
    field = "uriTemplate" if definition.template else "uri"
    if entry.address == definition.address:
        return
    if entry.live_id:
        message = _("The address is fixed once published. Add a new entry instead.")
        raise ValidationError({field: message})
    if entry.is_scheduled:
        message = _("The address is fixed while a version is scheduled. Cancel that first.")
        raise ValidationError({field: message})
    if entry.pk and (entry.kind == Entry.Kind.TEMPLATE) != bool(definition.template):
        raise ValidationError({field: _("A resource and a template cannot become each other.")})
    others = Entry.objects.filter(address_key=Entry.key_of(definition.address))
    if other := others.exclude(pk=entry.pk).only("address", "owner").first():
        if teams.is_foreign(user, other):
            raise team_addresses.taken(definition.address)
        raise ValidationError({field: _('The entry "%s" already has this address.') % other})


def write_drafts(drafts: Sequence[Draft], *, user: Any, detail: str = "") -> list[Entry]:
    """Write valid drafts with their tags and access. Returns the entries that changed.

    ``detail`` goes into the history.
    """
    new = [entry for entry, _spec in drafts if entry.pk is None]
    foreign_addresses = team_addresses.ForeignAddresses(user)
    for entry, spec in drafts:
        permissions.require_to_save(user, entry)
        # An import has looked its new addresses up already, in far fewer queries.
        if entry.pk or len(drafts) == 1:
            check_address(entry, spec.definition, user)
        if entry.address != spec.definition.address:
            foreign_addresses.check(spec.definition.address, entry)
    ownership.assign_new([(e, spec.state.owner) for e, spec in drafts if e.pk is None], user=user)
    redefined = [
        (entry, spec.definition)
        for entry, spec in drafts
        if (entry.address, entry.digest)
        != (spec.definition.address, spec.definition.columns["digest"])
    ]
    for entry, definition in redefined:
        check_owner(entry, definition)
        permissions.require_for_config(user, definition)
    edited = [entry for entry, _definition in redefined if entry.pk]
    replaced = [entry.upload_id for entry in edited]
    try:
        with changes.recording():
            bulk.lock(entry for entry, _spec in drafts if entry.pk)
            # An unchanged draft's file is stored too, since that restores one that was lost.
            store_files(spec.definition for _entry, spec in drafts)
            # Only an import gives a detail, and its file says what the deferred edit is.
            if not detail and (waiting := deferred_edits(edited)):
                defer_edits(
                    {
                        entry: rebasing.rebase(waiting[entry.pk], entry, definition)
                        for entry, definition in redefined
                        if entry.pk in waiting
                    },
                    user=None,
                )
            for entry, definition in redefined:
                assign(entry, definition)
            bulk_writes.create(Entry, new)
            bulk.record(user, ((entry, Event.Action.CREATED, detail) for entry in new))
            bulk.record(user, ((entry, Event.Action.EDITED, detail) for entry in edited))
            bulk.update(edited, "address", "address_key", *COLUMNS)
            submissions.withdraw(edited, user=user)
            timed = times.write_times([(e, s.state) for e, s in drafts], user=user)
            retagged_or_restricted = _write_tags_and_access(drafts, user, detail)
            reassigned = ownership.write_owners([(e, s.state.owner) for e, s in drafts], user=user)
            uploads.discard(replaced)
    except IntegrityError as error:
        raise Conflict(_("Someone else took this address in the meantime.")) from error
    return list(dict.fromkeys((*new, *edited, *retagged_or_restricted, *reassigned, *timed)))


def assign(entry: Entry, definition: Definition) -> None:
    """Make a definition the entry's draft, in memory."""
    entry.kind = Entry.Kind.TEMPLATE if definition.template else Entry.Kind.RESOURCE
    entry.address = definition.address
    entry.address_key = Entry.key_of(definition.address)
    for column, value in definition.columns.items():
        setattr(entry, column, value)


def store_files(definitions: Iterable[Definition]) -> None:
    """Store the files that were uploaded with these definitions."""
    definitions = list(definitions)
    files = (definition.file for definition in definitions)
    uploads.store(file.read() for file in files if file and not file.is_stored)
    for folder in filter(None, (definition.files for definition in definitions)):
        folder.store()


def delete(entries: Iterable[Entry], *, user: Any) -> None:
    """Delete drafts and retired entries, with their versions and history."""
    entries = list(entries)
    permissions.require(user, "delete", Entry, *entries)
    check_deletable(entries, user)
    with changes.recording() as touched:
        bulk.lock(entries)
        files = [entry.upload_id for entry in entries]
        for ids in batches(entry.pk for entry in entries):
            for model in (Version, DeferredEdit, ScheduledVersion):
                files += model.objects.filter(entry__in=ids).values_list("upload_id", flat=True)
            audit.remember_owners(Entry.objects.filter(pk__in=ids).only("owner"))
            Entry.objects.filter(pk__in=ids).only("pk").delete()
        uploads.discard(files)
        touched[changes.Kind.ENTRY].update(e.pk for e in entries if e.live_id or e.is_scheduled)


def check_deletable(entries: Sequence[Entry], user: Any) -> None:
    """Refuse to delete what is published, or what the site's code defines.

    A deletion that would uncover an address needs the permission to publish.
    """
    if live := [entry for entry in entries if entry.status == Entry.Status.PUBLISHED]:
        message = _("%s is published. Retire it before you delete it.")
        raise ValidationError({NON_FIELD_ERRORS: [message % entry.address for entry in live]})
    if coded := [entry for entry in entries if _is_code_owned(entry)]:
        message = _("The site's code defines %s, so the next migrate would publish it again.")
        raise ValidationError({NON_FIELD_ERRORS: [message % entry.address for entry in coded]})
    if why := next(deletion_warnings(entries, user), None):
        permissions.require(user, "publish", *entries, why=why)


def deletion_warnings(entries: Sequence[Entry], user: Any) -> Iterator[str]:
    """Name each of these entries whose address a published template would serve without them.

    A retired entry hides its address from wider templates, so deleting it can widen access.
    """
    templates = Entry.objects.filter(kind=Entry.Kind.TEMPLATE).values_list("pk", flat=True)
    known = set(permissions.accessible(user, templates))
    remaining = AddressIndex()
    for template in load_entries(set(templates) - {entry.pk for entry in entries}).values():
        remaining.add(template)
    message = _(
        "%(address)s keeps the template %(template)s from serving its address. Once it is "
        "deleted, whoever may read that template can read what is there."
    )
    for entry in entries:
        # A draft has never held its address.
        match = remaining.match(_example_uri(entry)) if entry.live_id else None
        if match is not None and match.entry.handler is not None:
            name = match.entry.key if match.entry.id in known else _("of another team")
            yield message % {"address": entry.address, "template": name}


def _example_uri(entry: Entry) -> str:
    if entry.kind != Entry.Kind.TEMPLATE:
        return uris.normalise(entry.address)
    template = Template(entry.address)
    return template.expand(dict.fromkeys(template.variables, "any"))


def _is_code_owned(entry: Entry) -> bool:
    handler = registry.serving(entry.type, entry.address)
    return handler is not None and handler.code_owned


def check_owner(entry: Entry, definition: Definition) -> None:
    """Refuse a definition that differs from the code's, for an entry that the code defines."""
    if definition.handler.code_owned:
        publish_checks.check(definition, permissions.SYSTEM)
    elif _is_code_owned(entry):
        raise ValidationError({"type": _("The site's code defines this entry, and its type.")})


def _write_tags_and_access(drafts: Sequence[Draft], user: Any, detail: str) -> list[Entry]:
    states = {entry: spec.state for entry, spec in drafts}
    tags = {entry: set(each.tags) for entry, each in states.items() if each.tags is not None}
    access = {entry: each.access for entry, each in states.items() if each.access is not None}
    retagged = tags_and_access.write_tags(tags, user=user)
    restricted = tags_and_access.write_access(access, user=user, source=detail)
    changed = list(dict.fromkeys(retagged + restricted))
    bulk.update(changed, "visibility", "scopes")
    return changed


def deferred_edits(entries: Iterable[Entry]) -> dict[int, DeferredEdit]:
    """The imported edits that wait for these entries to be published, by primary key."""
    return {
        edit.entry_id: edit
        for ids in batches(entry.pk for entry in entries)
        for edit in DeferredEdit.objects.filter(entry__in=ids).select_related("author")
    }


def defer_edits(edits: Mapping[Entry, Definition | None], *, user: Any) -> None:
    """Replace the deferred edit of each of these locked entries. None removes it.

    ``user`` becomes their author. With None, each keeps its own.
    """
    replaced = _pop_deferred_edits(edits)
    given = {entry: edit for entry, edit in edits.items() if edit}
    store_files(given.values())
    DeferredEdit.objects.bulk_create(
        DeferredEdit(
            entry=entry,
            author_id=replaced[entry.pk].author_id if user is None else user.pk,
            **edit.columns,
        )
        for entry, edit in given.items()
    )
    uploads.discard(edit.upload_id for edit in replaced.values())


def resume_edits(published: Iterable[Entry], *, user: Any) -> None:
    """Make the edits that were kept for these locked entries their drafts."""
    entries = {entry.pk: entry for entry in published}
    edits = {entries[pk]: edit for pk, edit in _pop_deferred_edits(entries.values()).items()}
    for entry, edit in edits.items():
        for column in COLUMNS:
            setattr(entry, column, getattr(edit, column))
    bulk.update(list(edits), *COLUMNS)
    submissions.withdraw(edits, user=user)
    # Changes to the draft were carried into the edit, and may be there alone by now.
    submissions.spare_drafts(edits)
    # The edit is its importer's, who must not be the one to approve it.
    for author in {edit.author for edit in edits.values()}:
        own = (entry for entry, edit in edits.items() if edit.author == author)
        lines = ((entry, Event.Action.EDITED, IMPORTED_EDIT) for entry in own)
        bulk.record(author or permissions.SYSTEM, lines)


def _pop_deferred_edits(entries: Iterable[Entry]) -> dict[int, DeferredEdit]:
    edits = deferred_edits(entries)
    for ids in batches(edits):
        DeferredEdit.objects.filter(entry__in=ids).delete()
    return edits
