"""The forms of the list actions that change many entries. ``instance`` is the selection."""

from collections.abc import Sized

from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext

from mcp_resources.actions.entries import tags_and_access
from mcp_resources.admin.forms.base import ActionForm, BulkAccessForm
from mcp_resources.admin.forms.fields import tags_field


class TagForm(ActionForm):
    tags = tags_field(label=_("Tags"), required=True, help_text=_("Separate them with commas."))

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


def _changed(entries: Sized) -> str:
    return ngettext("Changed %d entry.", "Changed %d entries.", len(entries)) % len(entries)
