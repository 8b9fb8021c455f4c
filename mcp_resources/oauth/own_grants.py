"""Revoke a grant from its user's account page."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone

from mcp_resources.members import account, login_page, stale_forms
from mcp_resources.oauth import grants
from mcp_resources.oauth.models import Grant


@stale_forms.protect
@login_page.required
def revoke(request: HttpRequest, pk: int) -> HttpResponse:
    """Revoke one of the user's own grants. A GET, as after signing in again, changes nothing."""
    user: Any = request.user
    if request.method == "POST":
        own = Grant.objects.filter(user=user, pk=pk, expires_at__gt=timezone.now())
        client = next((grant.client for grant in own), None)
        grants.revoke(own, by=user.get_username())
        account.report_revocation(request, client)
    return redirect("mcp_resources:account")
