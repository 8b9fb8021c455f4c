"""The admin of collections."""

import copy

from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from mcp_resources.admin import labels
from mcp_resources.admin.base import ActionAdmin
from mcp_resources.admin.forms.base import ACCESS_FIELDSET, AccessFields, Fieldset
from mcp_resources.admin.forms.fields import TagsField
from mcp_resources.admin.forms.merging import MergingForm, Slot
from mcp_resources.admin.forms.owner_field import OwnerField, OwnerFilter
from mcp_resources.admin.forms.widgets import TextArea
from mcp_resources.models import Collection

_FIELDS = ("slug", "title", "tags", "instructions")
_ACCESS_NOTE = _(
    "This decides who may connect to the collection. "
    "To hide its entries at /mcp too, set the access of the entries."
)


class CollectionForm(OwnerField, AccessFields, MergingForm):
    tags = TagsField(
        label=_("Tags"),
        help_text=_("It holds the entries with any of these tags. With no tags it is empty."),
    )

    def prepare(self) -> None:
        from mcp_resources.schemas.collections import CollectionSpec

        self.add_model_fields(
            "slug",
            "title",
            "instructions",
            widgets={"instructions": TextArea(8)},
            help_texts={
                "slug": _("Clients connect to /mcp/ and this slug. Changing it cuts them off."),
                "instructions": _("Tells a model what the collection holds, and how to use it."),
            },
        )
        if self.instance.pk:
            self.document = CollectionSpec.of(self.instance).to_json()
        for name in _FIELDS:
            self.connect(name, Slot((name,), [] if name == "tags" else ""))

    def fieldsets(self) -> list[Fieldset]:
        title, options = ACCESS_FIELDSET
        access = (title, options | {"description": _ACCESS_NOTE})
        return [(None, {"fields": (*_FIELDS, "owner")}), access]

    def save(self) -> Collection:
        from mcp_resources.actions import collections

        data = self.merged(_FIELDS) | self.chosen_owner() | {"access": self.access_rule()}
        return collections.save(data, copy.copy(self.instance), user=self.user)


class CollectionAdmin(ActionAdmin):
    form_path = "mcp_resources.admin.collections.CollectionForm"
    delete_path = "mcp_resources.actions.collections.delete"
    list_display = ["slug", "title", labels.tags, labels.access]
    list_filter = [OwnerFilter]
    search_fields = ["slug", "title"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Collection]:
        return super().get_queryset(request).prefetch_related("tags", "groups", "owner")
