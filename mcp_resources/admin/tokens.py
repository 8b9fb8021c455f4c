"""The admin of tokens."""

import secrets
from datetime import timedelta
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.contrib.auth import get_user_model
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext

from mcp_resources.admin import labels
from mcp_resources.admin.base import ActionAdmin
from mcp_resources.admin.forms.base import ActionForm, Fieldset
from mcp_resources.admin.forms.fields import ScopesField, UserField
from mcp_resources.core.access import MANAGE_SCOPE
from mcp_resources.models import Token

# A second click makes the browser drop the answer to the first, with the secret in it.
RESEND_WINDOW = timedelta(minutes=1)

STATES = {
    "valid": ("published", _("Valid")),
    "inactive": ("changed", _("Owner deactivated")),
    "revoked": ("retired", _("Revoked")),
    "expired": ("retired", _("Expired")),
}


class TokenForm(ActionForm):
    """Issues one token, even if the browser sends the form several times."""

    nonce = forms.CharField(widget=forms.HiddenInput, required=False, initial=secrets.token_hex)
    owner = UserField(
        label=_("Owner"),
        help_text=_("The user that it acts as. Only a superuser can name someone else."),
    )
    scopes = ScopesField(
        label=_("Scopes"),
        help_text=_(
            "Separate them with commas. %s opens the REST API: never give it to an AI client."
        ),
    )

    def prepare(self) -> None:
        token = self.instance
        self.add_model_fields(
            "name",
            "expires_at",
            widgets={
                "expires_at": forms.DateTimeInput({"type": "datetime-local"}, "%Y-%m-%dT%H:%M")
            },
            help_texts={
                "name": _("What it is for, such as the host that uses it."),
                "expires_at": _("If empty, it lasts until it is revoked."),
            },
        )
        self.fields["scopes"].help_text %= MANAGE_SCOPE
        self.fields["owner"].disabled = not self.user.is_superuser
        self.initial.update(
            owner=(token.user if token.pk else self.user).get_username(),
            scopes=", ".join(token.scopes),
        )

    def fieldsets(self) -> list[Fieldset]:
        return [(None, {"fields": ["nonce", "name", "owner", "scopes", "expires_at"]})]

    def field_for(self, key: str) -> str | None:
        return "owner" if key == "user" else super().field_for(key)

    def save(self) -> Token:
        from mcp_resources.actions import tokens

        started = timezone.now()
        token, self.secret = tokens.issue(**self.cleaned_data, user=self.user)
        self.is_repeat = token.created_at < started
        return token


class TokenAdmin(ActionAdmin):
    """A token is never changed. Whoever may only issue tokens sees and revokes their own."""

    form_path = "mcp_resources.admin.tokens.TokenForm"
    list_display = ["__str__", "prefix", "user", labels.scopes, "state", "created_at", "expires_at"]
    list_select_related = ["user"]
    ordering = ["-pk"]
    actions = ["revoke"]

    def get_search_fields(self, request: HttpRequest) -> list[str]:
        return ["name", "prefix", f"user__{get_user_model().USERNAME_FIELD}"]

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_revoke_permission(self, request: HttpRequest) -> bool:
        return super().has_change_permission(request)

    @admin.display(description=_("status"))
    def state(self, token: Token) -> str:
        if token.revoked_by:
            return labels.badges(("retired", _("Revoked by %s") % token.revoked_by))
        return labels.badges(STATES[token.state])

    @admin.action(description=_("Revoke"), permissions=["revoke"])
    def revoke(self, request: HttpRequest, queryset: QuerySet[Token]) -> None:
        from mcp_resources.actions import tokens

        with self.reporting(request):
            count = len(tokens.revoke(queryset, user=request.user))
            message = ngettext("Revoked %d token.", "Revoked %d tokens.", count) % count
            self.message_user(request, message, messages.SUCCESS)

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> HttpResponse:
        context.update(show_save_and_continue=False, show_save_and_add_another=False)
        return super().render_change_form(request, context, *args, **kwargs)

    def response_saved(self, request: HttpRequest, form: Any, obj: Any, add: bool) -> HttpResponse:
        if not form.is_repeat:
            self.log_saved(request, form, obj, add)
        elif not obj.is_valid or timezone.now() - obj.created_at > RESEND_WINDOW:
            warning = _("This form has issued its token already. The secret cannot be shown again.")
            self.message_user(request, warning, messages.WARNING)
            return HttpResponseRedirect(self.url("change", obj.pk))
        # In the response itself: a message would put the secret in a cookie or the session.
        return self.render(
            request, "token.html", title=_("Your new token"), token=obj, secret=form.secret
        )
