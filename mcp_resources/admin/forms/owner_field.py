"""The form field and the list filter for an object's owner."""

from collections.abc import Iterable
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from mcp_resources.actions import owners
from mcp_resources.admin.forms.base import ActionForm

_NO_OWNER = "none"


class OwnerField(ActionForm):
    """A mixin with the field ``owner``, filled from ``instance`` or with the user's default."""

    owner = forms.ChoiceField(
        label=_("Owner"),
        required=False,
        help_text=_(
            "Only this group's members see and change it here. It applies when you save, and "
            "has no effect on which clients can read it."
        ),
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        names = owners.choices(self.user).values_list("name", flat=True)
        self.fields["owner"].choices = [  # type: ignore[attr-defined]
            ("", _("None: every operator")),
            *((name, name) for name in names),
        ]
        is_stored = getattr(self.instance, "pk", None)
        owner = self.instance.owner if is_stored else owners.default(self.user)
        self.initial["owner"] = owner.name if owner else ""

    def chosen_owner(self) -> dict[str, str]:
        """The field for an action. A page that did not show it must not remove the owner."""
        return {"owner": self.cleaned_data["owner"]} if "owner" in self.data else {}


class OwnerFilter(admin.SimpleListFilter):
    """Offers those of the operator's teams that own something in the list."""

    title = _("owner")
    parameter_name = "owner"

    def lookups(self, request: HttpRequest, model_admin: Any) -> Iterable[tuple[str, Any]]:
        groups = owners.owning(owners.choices(request.user), model_admin.opts.concrete_model)
        found = [(str(pk), name) for pk, name in groups.values_list("pk", "name")]
        return [(_NO_OWNER, _("No owner")), *found] if found else []

    def has_output(self) -> bool:
        # Django skips a filter with no choices, and would then show everything.
        return super().has_output() or self.value() is not None

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        if (value := self.value()) is None:
            return queryset
        if value == _NO_OWNER:
            return queryset.filter(owner=None)
        return (
            queryset.filter(owner=value) if value in dict(self.lookup_choices) else queryset.none()
        )
