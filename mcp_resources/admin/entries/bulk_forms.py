"""The forms of the list actions that change many objects. ``instance`` is the selection."""

from collections.abc import Sized

from django.utils.html import format_html_join
from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext

from mcp_resources.actions import datasources
from mcp_resources.actions.entries import drafts, tags_and_access
from mcp_resources.admin.entries import deletion_warnings
from mcp_resources.admin.forms.base import AccessFields, ActionForm, Fieldset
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


class RestrictForm(AccessFields, ActionForm):
    def prepare(self) -> None:
        # The default rule would open what is restricted, so the operator has to choose.
        self.fields["visibility"].initial = None
        self.fields["visibility"].help_text = _("This replaces the rule of each selected entry.")

    def save(self) -> str:
        return _changed(tags_and_access.restrict(self.instance, self.access_rule(), user=self.user))


class RestrictSourcesForm(RestrictForm):
    def prepare(self) -> None:
        super().prepare()
        self.fields["visibility"].help_text = _("This replaces the rule of each selected source.")

    def save(self) -> str:
        count = len(datasources.restrict(self.instance, self.access_rule(), user=self.user))
        return ngettext("Changed %d data source.", "Changed %d data sources.", count) % count


class DeleteForm(ActionForm):
    def fieldsets(self) -> list[Fieldset]:
        warning = _("Their versions and history go too. This cannot be undone.")
        lines = ((line,) for line in (warning, *deletion_warnings.warnings(self.instance)))
        return [(None, {"fields": [], "description": format_html_join("", "<p>{}</p>", lines)})]

    def save(self) -> str:
        entries = list(self.instance)
        drafts.delete(entries, user=self.user)
        return ngettext("Deleted %d entry.", "Deleted %d entries.", len(entries)) % len(entries)


def _changed(entries: Sized) -> str:
    return ngettext("Changed %d entry.", "Changed %d entries.", len(entries)) % len(entries)
