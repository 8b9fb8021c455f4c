"""The account page, where a user sees and revokes their own grants and tokens."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.clickjacking import xframe_options_deny
from django.views.decorators.http import require_safe

from mcp_resources.actions import permissions
from mcp_resources.auth.challenges import has_oauth
from mcp_resources.auth.verification import CONNECT
from mcp_resources.members import login_page, stale_forms
from mcp_resources.models import Token


@never_cache
@xframe_options_deny
@require_safe
@stale_forms.protect
@login_page.required
def page(request: HttpRequest) -> HttpResponse:
    """All that can act as the user now."""
    user: Any = request.user
    context = {
        "title": _("Your account"),
        "tokens": valid_tokens(user),
        "has_oauth": has_oauth(),
        "has_way_to_connect": has_way_to_connect(user),
        "permission": CONNECT,
    }
    if has_oauth():
        grants = user.mcp_grants.filter(expires_at__gt=timezone.now())
        context["grants"] = grants.select_related("client").order_by("-pk")
    return render(request, "mcp_resources/members/account.html", context)


@stale_forms.protect
@login_page.required
def revoke_token(request: HttpRequest, pk: int) -> HttpResponse:
    """Revoke one of the user's own tokens. A GET, as after signing in again, changes nothing."""
    from mcp_resources.actions import tokens

    user: Any = request.user
    if request.method == "POST":
        own = Token.objects.filter(user=user, pk=pk)
        report_revocation(request, next(iter(tokens.revoke(own, user=user)), None))
    return redirect("mcp_resources:account")


def report_revocation(request: HttpRequest, revoked: object | None) -> None:
    """Say what was revoked. One that had ended and one of another user's read the same."""
    if revoked is None:
        messages.info(request, _("That has no access to your account now."), fail_silently=True)
    else:
        messages.success(request, _("Revoked “%s”.") % revoked, fail_silently=True)


def valid_tokens(user: Any) -> list[Token]:
    """The user's tokens that are neither revoked nor expired, newest first."""
    return [token for token in Token.objects.filter(user=user).order_by("-pk") if token.is_valid]


def has_way_to_connect(user: Any) -> bool:
    """Whether the user may connect by signing in, holds a token or may issue one."""
    return user.has_perm(CONNECT) or may_issue_tokens(user) or bool(valid_tokens(user))


def may_issue_tokens(user: Any) -> bool:
    """Whether the user can add a token in the admin."""
    return getattr(user, "is_staff", False) and permissions.allows(user, "add", Token)
