"""The forms that edit one data source, and set the access of many."""

from typing import Any

from django import forms
from django.db.models import Q
from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext

from mcp_resources.actions import datasources, permissions
from mcp_resources.admin.forms.base import ACCESS_FIELDSET, AccessFields, BulkAccessForm, Fieldset
from mcp_resources.admin.forms.encoding_fields import EncodingField
from mcp_resources.admin.forms.owner_field import OwnerField
from mcp_resources.admin.forms.shared_form import SharedForm
from mcp_resources.admin.forms.widgets import TextArea
from mcp_resources.models import DataSource, Entry
from mcp_resources.types.datasource.visibility import live_templates


class DataSourceForm(OwnerField, AccessFields, SharedForm):
    slug = forms.CharField(
        label=_("Slug"),
        help_text=_("Its name in commands and entries. It is fixed once published."),
    )
    follows = forms.ChoiceField(
        label=_("Follows"),
        required=False,
        help_text=_(
            "A published template over a folder. Its files are indexed, and shown only to "
            "callers who may read them there."
        ),
    )
    encoding = EncodingField()
    sync_minutes = forms.IntegerField(label=_("Minutes between syncs"), min_value=1)

    def prepare(self) -> None:
        source = self.instance
        self.add_model_fields(
            "slug", "title", "description", "sync_minutes", widgets={"description": TextArea()}
        )
        self.initial["encoding"] = self.fields["encoding"].show(source.encoding)  # type: ignore[attr-defined]
        self.initial["follows"] = source.follows.address if source.follows else ""
        self.fields["slug"].disabled = source.status != DataSource.Status.DRAFT
        offered = Q(pk=source.follows_id)
        if permissions.allows(self.user, "view", Entry):
            folders = Entry.objects.filter(
                status=Entry.Status.PUBLISHED,
                pk__in=live_templates(lambda handler: handler.followable),
            )
            offered |= Q(pk__in=permissions.accessible(self.user, folders))
        templates = Entry.objects.filter(offered, kind=Entry.Kind.TEMPLATE).order_by("address")
        self.fields["follows"].choices = [  # type: ignore[attr-defined]
            ("", _("Nothing: documents are uploaded")),
            *templates.values_list("address", "address"),
        ]

    def fieldsets(self) -> list[Fieldset]:
        return [
            (None, {"fields": ["slug", "title", "description", "encoding", "owner"]}),
            (_("Folder"), {"fields": ["follows", "sync_minutes"]}),
            ACCESS_FIELDSET,
        ]

    def save(self) -> Any:
        cleaned = self.cleaned_data
        data = {
            **{name: cleaned[name] for name in ("slug", "title", "description", "follows")},
            "encoding": cleaned["encoding"] or "",
            "syncMinutes": cleaned["sync_minutes"],
            **self.chosen_owner(),
            "access": self.access_rule(),
        }
        return datasources.save(data, self.instance, user=self.user)


class RestrictForm(BulkAccessForm):
    help_text = _("This replaces the rule of each selected source.")

    def save(self) -> str:
        count = len(datasources.restrict(self.instance, self.access_rule(), user=self.user))
        return ngettext("Changed %d data source.", "Changed %d data sources.", count) % count
