"""The forms of the list actions that change many entries. ``instance`` is the selection."""

from collections.abc import Sized
from typing import Any

from django.db.models import BLANK_CHOICE_DASH
from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext

from mcp_resources.actions.entries import ownership, tags_and_access
from mcp_resources.admin.forms.base import ActionForm, BulkAccessForm
from mcp_resources.admin.forms.fields import TagsField
from mcp_resources.admin.forms.owner_field import OwnerField


class TagForm(ActionForm):
    tags = TagsField(label=_("Tags"), required=True, help_text=_("Separate them with commas."))

    def save(self) -> str:
        return _changed(
            tags_and_access.tag(self.instance, add=self.cleaned_data["tags"], user=self.user)
        )


class UntagForm(TagForm):
    def save(self) -> str:
        names = self.cleaned_data["tags"]
        return _changed(tags_and_access.tag(self.instance, remove=names, user=self.user))


class RestrictForm(BulkAccessForm):
    help_text = _("This replaces the rule of each selected entry.")

    def save(self) -> str:
        return _changed(tags_and_access.restrict(self.instance, self.access_rule(), user=self.user))


class OwnerForm(OwnerField):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # Sending the page as it opens must not show the entries to every operator.
        field: Any = self.fields["owner"]
        field.required, field.choices = True, [*BLANK_CHOICE_DASH, *field.choices[1:]]

    def save(self) -> str:
        owner = self.cleaned_data["owner"]
        return _changed(ownership.reassign(self.instance, owner, user=self.user))


def _changed(entries: Sized) -> str:
    return ngettext("Changed %d entry.", "Changed %d entries.", len(entries)) % len(entries)
