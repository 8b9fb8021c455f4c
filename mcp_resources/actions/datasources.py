"""Save, publish, retire and delete data sources. Each applies at once."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from django.core.exceptions import NON_FIELD_ERRORS, ValidationError
from django.db import IntegrityError
from django.utils import timezone
from django.utils.translation import gettext as _

from mcp_resources import search
from mcp_resources.actions import audit, owners, permissions, teams
from mcp_resources.actions.entries import drafts, publish_checks, publishing, tags_and_access
from mcp_resources.actions.permissions import SYSTEM
from mcp_resources.db import changes
from mcp_resources.handlers import registry
from mcp_resources.handlers.definition import Definition
from mcp_resources.models import DataSource, Entry
from mcp_resources.schemas.access import AccessSpec
from mcp_resources.schemas.datasources import SourceSpec
from mcp_resources.schemas.entries import EntryState
from mcp_resources.schemas.validation import validate
from mcp_resources.types.datasource import visibility

PUBLISHED, RETIRED = DataSource.Status.PUBLISHED, DataSource.Status.RETIRED

# These templates are public, because each data source's own rule guards its documents.
_TEMPLATES = [
    {
        "uriTemplate": visibility.DOCUMENT_TEMPLATE,
        "name": "datasource-document",
        "title": "Documents of data sources",
        "description": "The text of an indexed document.",
        "type": visibility.DOCUMENT_TYPE,
    },
    {
        "uriTemplate": visibility.FIGURE_TEMPLATE,
        "name": "datasource-figure",
        "title": "Figures and charts",
        "description": "A picture from an indexed document. Search results carry its address.",
        "type": visibility.FIGURE_TYPE,
    },
]


def save(
    data: Mapping[str, Any],
    source: DataSource | None = None,
    *,
    user: Any,
    follow_draft: bool = False,
) -> DataSource:
    """Create a data source as a draft, or change one in place.

    With ``follow_draft`` it may follow an entry that is yet to be published.
    """
    source = source or DataSource()
    permissions.require_to_save(user, source)
    spec = validate(SourceSpec, data)
    with changes.recording():
        old = DataSource.objects.select_for_update().filter(pk=source.pk).first() or DataSource()
        if source.pk and not old.pk:
            raise ValidationError({NON_FIELD_ERRORS: _("The data source has been deleted.")})
        if owner := owners.chosen(spec.owner, old, user):
            owners.check_claim(old, user)
        rule = tags_and_access.resolve_access([spec.access])[0] if spec.access else old.access
        entry = _followed(spec.follows, old, user, follow_draft)
        if old.status != DataSource.Status.DRAFT and spec.slug != old.slug:
            raise ValidationError({"slug": _("The slug is fixed once published.")})
        if spec.slug != old.slug and not DataSource.objects.filter(slug=spec.slug).exists():
            owners.check_new_slug(spec.slug, user)
        permissions.require_for_live_access(user, old, old.access, rule)
        if old.status == PUBLISHED and entry not in (None, old.follows):
            why = _("This would let callers see more of %s, which is published.") % old.slug
            permissions.require(user, "publish", old, why=why)
        if entry != old.follows:
            if old.pk:
                search.delete_documents(old.documents.exclude(origin=""))
                old.skipped_files.all().delete()
            old.synced_at, old.sync_due_at, old.sync_error = None, None, ""
            old.sync_version = 0 if entry else None
        if entry and (entry, spec.sync_minutes) != (old.follows, old.sync_minutes):
            old.sync_due_at = timezone.now()
        if spec.encoding != old.encoding:
            old.encoding, old.extracted_with = spec.encoding, ""
        old.slug, old.title, old.description = spec.slug, spec.title, spec.description
        old.owner, old.follows, old.sync_minutes = owner, entry, spec.sync_minutes
        try:
            tags_and_access.save_with_access(old, rule)
        except IntegrityError:
            raise ValidationError({"slug": _("Another data source has this slug.")}) from None
        search.data_sources_changed()
    source.pk, source._state.adding = old.pk, False
    source.refresh_from_db()
    return source


def restrict(
    sources: Collection[DataSource], access: Mapping[str, Any], *, user: Any
) -> list[DataSource]:
    """Give data sources an access rule, all or none. Returns those that changed."""
    if not permissions.allows(user, "publish", DataSource):
        permissions.require(user, "change", DataSource)
    spec = validate(EntryState, {"access": access}).access or AccessSpec()
    with changes.recording():
        (new,) = tags_and_access.resolve_access([spec])
        locked = DataSource.objects.select_for_update().filter(pk__in=[s.pk for s in sources])
        now = {source: source.access for source in locked}
        permissions.require_to_set_access(user, now, new)
        changed = [source for source in now if now[source] != new]
        for source in changed:
            permissions.require_for_live_access(user, source, now[source], new)
            tags_and_access.save_with_access(source, new)
        search.data_sources_changed()
    return changed


def publish(
    sources: Collection[DataSource], *, user: Any, with_templates: bool = True
) -> list[DataSource]:
    """Show data sources to clients. The first one publishes the templates that serve them all."""
    permissions.require(user, "publish", DataSource, *sources)
    with changes.recording():
        # Only for the first source: recreating a deleted template would expose the others.
        first = with_templates and not DataSource.objects.filter(status=PUBLISHED).exists()
        published = _set_status(sources, PUBLISHED, DataSource.Status.DRAFT, RETIRED)
        for template in _TEMPLATES if published and first else ():
            if not Entry.objects.filter(address_key=Entry.key_of(template["uriTemplate"])).exists():
                data = {**template, "config": {}, "access": {"visibility": "public"}}
                publishing.publish([drafts.save(data, user=SYSTEM)], user=SYSTEM)
    return published


def retire(sources: Collection[DataSource], *, user: Any) -> list[DataSource]:
    """Take data sources away from clients, and keep everything. Returns those that changed."""
    permissions.require(user, "retire", DataSource, *sources)
    return _set_status(sources, RETIRED, PUBLISHED)


def delete(sources: Collection[DataSource], *, user: Any) -> None:
    """Delete draft and retired data sources, with their documents."""
    permissions.require(user, "delete", DataSource, *sources)
    with changes.recording():
        for source in DataSource.objects.select_for_update().filter(pk__in=[s.pk for s in sources]):
            if source.status == PUBLISHED:
                message = _("%s is published. Retire it before you delete it.") % source.slug
                raise ValidationError({NON_FIELD_ERRORS: message})
            search.delete_documents(source.documents.all())
            audit.remember_owners([source])
            source.delete()


def sync_now(sources: Collection[DataSource], *, user: Any) -> int:
    """Have those sources that follow a live entry synced in the background. Returns how many."""
    permissions.require(user, "change", DataSource, *sources)
    following = DataSource.objects.filter(pk__in=[s.pk for s in sources], follows__status=PUBLISHED)
    with changes.recording():
        search.data_sources_changed()
        for source in following:
            search.cancel_reservation(search.DATA_SOURCE, source.pk)  # Its task may be lost.
        return following.update(sync_due_at=timezone.now())


def problems(sources: Iterable[DataSource], *, user: Any) -> dict[int, list[str]]:
    """Why clients get nothing of each source, in words that name no other team's entry."""
    return search.data_source_problems(sources, teams.foreign(user, Entry))


def _set_status(sources: Collection[DataSource], status: str, *before: str) -> list[DataSource]:
    changed = []
    with changes.recording():
        for source in sources:
            if DataSource.objects.filter(pk=source.pk, status__in=before).update(status=status):
                source.status = status
                changed.append(source)
                search.data_sources_changed()
    return changed


def check_followed(definition: Definition | None, source: DataSource, user: Any) -> None:
    """Check that a data source can follow an entry with this live definition, if it has one."""
    # The admin shows what is indexed, so following needs the permission of a preview.
    permissions.require(user, "view", Entry)
    if definition is None or not definition.handler.followable:
        message = _("Choose a published entry of one of these types: %s.")
        types = [name for name, handler in registry.handlers().items() if handler.followable]
        raise ValidationError({"follows": message % ", ".join(types)})
    if definition.template is None:
        raise ValidationError({"follows": _("Choose a template over a folder, not a single file.")})
    if source.pk and source.documents.filter(origin="").exists():
        message = _("This data source holds uploaded documents. Add another to follow an entry.")
        raise ValidationError({"follows": message})
    permissions.require_for_config(user, definition)


def _followed(address: str | None, source: DataSource, user: Any, draft: bool) -> Entry | None:
    if not address:
        return None
    entry = Entry.objects.filter(address_key=Entry.key_of(address)).first()
    if entry is None or entry != source.follows:
        if entry and not permissions.allows(user, "view", entry):
            entry = None  # Another team's entry gets the error of one that does not exist.
        row = entry and (entry.live or (entry if draft else None))
        usable = row and (handler := registry.find(row.type)) and handler.followable
        definition = (
            publish_checks.stored_definition(entry, entry.live) if entry and usable else None
        )
        check_followed(definition, source, user)
    return entry
