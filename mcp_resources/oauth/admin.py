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

from mcp_resources.actions import permissions
from mcp_resources.admin import labels
from mcp_resources.admin.base import ActionAdmin, FilteredAdmin, register_all
from mcp_resources.admin.forms.fields import ScopesField
from mcp_resources.admin.forms.shared_form import SharedForm
from mcp_resources.admin.tokens import STATES
from mcp_resources.core.access import MANAGE_SCOPE
from mcp_resources.oauth import grants
from mcp_resources.oauth.models import Grant, GroupScopes, RevokedGrant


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

    list_display = [
        "client",
        "user",
        "resource",
        labels.scopes,
        "state",
        "created_at",
        "expires_at",
    ]
    fields = [
        "client",
        "redirect_uri",
        "user",
        "resource",
        "scoped",
        "state",
        "created_at",
        "expires_at",
    ]
    scoped = staticmethod(labels.scopes)
    ordering = ["-pk"]
    actions = ["revoke"]

    class Media:
        css = {"all": ["mcp_resources/admin.css"]}

    def get_queryset(self, request: HttpRequest) -> QuerySet[Grant]:
        current = super().get_queryset(request).filter(expires_at__gt=timezone.now())
        return current.select_related("client", "user")

    def get_search_fields(self, request: HttpRequest) -> list[str]:
        return ["client__name", "resource", f"user__{get_user_model().USERNAME_FIELD}"]

    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    @admin.display(description=_("status"))
    def state(self, grant: Grant) -> str:
        if grant.user.is_active and not grants.may_connect(grant.user):
            return labels.badges(("changed", _("Owner may not connect")))
        return labels.badges(STATES["valid" if grant.user.is_active else "inactive"])

    def delete_model(self, request: HttpRequest, obj: Grant) -> None:
        self.delete_queryset(request, Grant.objects.filter(pk=obj.pk))

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Grant]) -> None:
        grants.revoke(queryset, by=request.user.get_username())

    @admin.action(description=_("Revoke"), permissions=["delete"])
    def revoke(self, request: HttpRequest, queryset: QuerySet[Grant]) -> None:
        self.log_deletions(request, queryset)
        count = grants.revoke(queryset, by=request.user.get_username())
        message = ngettext("Revoked %d grant.", "Revoked %d grants.", count) % count
        self.message_user(request, message, messages.SUCCESS)


class RevokedGrantAdmin(FilteredAdmin):
    """For whoever may view grants."""

    list_display = fields = ("__str__", "resource", "created_at", "revoked_at", "revoker")
    list_display_links = None
    ordering = ["-pk"]
    search_fields = ["client", "username", "revoked_by"]

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return permissions.allows(request.user, "view", Grant)

    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    has_change_permission = has_delete_permission = has_add_permission

    @admin.display(description=_("revoked by"))
    def revoker(self, record: RevokedGrant) -> str:
        return record.revoked_by or record.get_cause_display()


ADMINS = {Grant: GrantAdmin, RevokedGrant: RevokedGrantAdmin, GroupScopes: GroupScopesAdmin}


def register_on(site: admin.AdminSite) -> None:
    """Add OAuth's pages to an admin site. Django's default site has them already."""
    register_all(site, ADMINS)


register_on(admin.site)
