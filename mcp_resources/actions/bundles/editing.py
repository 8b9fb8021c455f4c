"""Add, replace and remove some of the files in a bundle's draft."""

from collections.abc import Iterable, Mapping
from typing import Any

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from mcp_resources.actions import permissions
from mcp_resources.actions.entries import editing, publish_checks
from mcp_resources.handlers.bundle_files import Difference
from mcp_resources.models import Entry


def change_files(
    entry: Entry, put: Mapping[str, bytes] = {}, remove: Iterable[str] = (), *, user: Any
) -> Difference:
    """Save the draft without the paths in ``remove`` and with ``put``. Returns what changed."""
    permissions.require(user, "change", entry)
    definition = publish_checks.stored_definition(entry)
    field, old = definition.handler.files_field, definition.files
    if field is None or old is None:
        raise ValidationError({"type": _("The files of this type cannot be edited here.")})
    new = old.replace(put, remove)
    # Before the save, which may discard the old manifest.
    difference = new.since(old)
    editing.apply({"config": definition.to_json()["config"] | {field: new}}, entry, user=user)
    return difference
