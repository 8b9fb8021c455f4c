"""Grants, and the scopes of groups, in the admin."""

import copy
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.contrib.auth import get_user_model
from django.contrib.auth.models import Group
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext

from mcp_resources.admin import labels
from mcp_resources.admin.base import ActionAdmin, FilteredAdmin, register_all
from mcp_resources.admin.forms.fields import ScopesField
from mcp_resources.admin.forms.shared_form import SharedForm
from mcp_resources.core.access import MANAGE_SCOPE
from mcp_resources.oauth.models import Grant, GroupScopes


class GroupScopesForm(SharedForm):
    group = forms.ModelChoiceField(Group.objects.order_by("name"), label=_("Group"))
    scopes = ScopesField(
        label=_("Scopes"),
        help_text=_(
            "Members may grant these to a host. Separate them with commas. A scope that you "
            "remove is taken from existing grants at once."
        ),
    )

    def prepare(self) -> None:
        self.initial.update(group=self.instance.group_id, scopes=", ".join(self.instance.scopes))

    def clean_scopes(self) -> list[str]:
        from mcp_resources.schemas.access import AccessSpec
        from mcp_resources.schemas.validation import validate

        scopes = sorted(set(self.cleaned_data["scopes"]))
        try:
            validate(AccessSpec, {"scopes": scopes})
        except forms.ValidationError as error:
            raise forms.ValidationError(list(error.messages)) from None
        if MANAGE_SCOPE in scopes:
            raise forms.ValidationError(_("%s can never be granted to a host.") % MANAGE_SCOPE)
        return scopes

    def save(self) -> GroupScopes:
        row: GroupScopes = copy.copy(self.instance)
        row.group, row.scopes = self.cleaned_data["group"], self.cleaned_data["scopes"]
        row.validate_unique()
        row.save()
        return row


class GroupScopesAdmin(ActionAdmin):
    form_path = "mcp_resources.oauth.admin.GroupScopesForm"
    list_display = ["group", labels.scopes]
    list_select_related = ["group"]
    ordering = ["group__name"]
    search_fields = ["group__name"]


class GrantAdmin(FilteredAdmin):
    """Only users make grants, and none is ever changed."""

    list_display = ["client", "user", "resource", labels.scopes, "created_at", "expires_at"]
    fields = ["client", "redirect_uri", "user", "resource", "scoped", "created_at", "expires_at"]
    scoped = staticmethod(labels.scopes)
    ordering = ["-pk"]
    actions = ["revoke"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Grant]:
        grants = super().get_queryset(request).filter(expires_at__gt=timezone.now())
        return grants.select_related("client", "user")

    def get_search_fields(self, request: HttpRequest) -> list[str]:
        return ["client__name", "resource", f"user__{get_user_model().USERNAME_FIELD}"]

    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    @admin.action(description=_("Revoke"), permissions=["delete"])
    def revoke(self, request: HttpRequest, queryset: QuerySet[Grant]) -> None:
        self.log_deletions(request, queryset)
        count = queryset.delete()[1].get(self.opts.label, 0)
        message = ngettext("Revoked %d grant.", "Revoked %d grants.", count) % count
        self.message_user(request, message, messages.SUCCESS)


ADMINS = {Grant: GrantAdmin, GroupScopes: GroupScopesAdmin}


def register_on(site: admin.AdminSite) -> None:
    """Add OAuth's pages to an admin site. Django's default site has them already."""
    register_all(site, ADMINS)


register_on(admin.site)
