"""Change some of an entry's fields, its status among them, in one step."""

from collections.abc import Mapping
from typing import Any

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from mcp_resources.actions import permissions
from mcp_resources.actions.entries import (
    drafts,
    ownership,
    publish_checks,
    publishing,
    tags_and_access,
    times,
)
from mcp_resources.actions.validation import refresh_content_fields, validate_entry
from mcp_resources.db import changes
from mcp_resources.handlers.definition import stored_json
from mcp_resources.models import Entry
from mcp_resources.models.access_control import AccessControlMixin
from mcp_resources.schemas.access import AccessSpec
from mcp_resources.schemas.entries import STATE_KEYS, EntryState
from mcp_resources.schemas.validation import validate


def apply(fields: Mapping[str, Any], entry: Entry | None = None, *, user: Any) -> Entry:
    """Create an entry, or replace these fields of its draft. None clears a field.

    A new ``status`` publishes or retires the entry. If that fails, nothing is saved.
    """
    entry = entry or Entry()
    # A change of access or expiry alone has a check of its own, which a publisher can pass.
    if not (entry.pk and (is_only_access(fields) or fields.keys() == {"expiresAt"})):
        permissions.require_to_save(user, entry)
    fields = with_complete_access(fields, entry)
    spec = None
    if entry.pk and fields.keys() <= set(STATE_KEYS):
        # This works for an entry whose type is gone, too.
        state = validate(EntryState, fields)
    else:
        spec = refresh_content_fields(validate_entry(_draft(entry, fields) | fields), entry)
        state = spec.state
    status = None if state.status == entry.status else state.status
    prepared = None
    if status == "published":
        permissions.require(user, "publish", entry)
        definition = spec.definition if spec else publish_checks.stored_definition(entry)
        prepared = publish_checks.prepare(definition, user=user)
    elif status == "draft":
        raise ValidationError({"status": _("What was published stays so, or is retired.")})
    elif status and entry.status == Entry.Status.DRAFT:
        raise ValidationError({"status": _("Only a published entry can be retired.")})
    with changes.recording():
        if spec:
            drafts.write_drafts([(entry, spec)], user=user)
        else:
            times.set_times(entry, fields, user=user)
            if state.tags is not None:
                gone = [tag.name for tag in entry.tags.all() if tag.name not in state.tags]
                tags_and_access.tag([entry], add=state.tags, remove=gone, user=user)
            if state.owner is not None:
                ownership.reassign([entry], state.owner, user=user)
            if state.access is not None:
                tags_and_access.restrict([entry], state.access.to_json(), user=user)
        if prepared:
            publishing.write_versions({entry: prepared}, user=user)
        elif status:
            publishing.retire([entry], user=user)
    return entry


def is_only_access(fields: Mapping[str, Any]) -> bool:
    """Whether these fields give an access rule and nothing else."""
    return fields.keys() == {"access"} and fields["access"] is not None


def with_complete_access(fields: Mapping[str, Any], row: AccessControlMixin) -> dict[str, Any]:
    """Complete an ``access`` that names no visibility, so that adding a scope opens nothing."""
    access = fields.get("access")
    if row.pk and isinstance(access, dict) and "visibility" not in access:
        return {**fields, "access": AccessSpec.of(row).to_json() | access}
    return dict(fields)


def _draft(entry: Entry, fields: Mapping[str, Any]) -> dict[str, Any]:
    if entry.pk is None:
        return {}
    draft = stored_json(entry)
    if "config" not in fields and fields.get("type", entry.type) == entry.type:
        draft["config"] = publish_checks.stored_definition(entry).config
    return draft
