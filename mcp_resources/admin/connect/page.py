"""The Connect page. It is outside the admin site, since its users need not be staff."""

import sys
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import get_script_prefix
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache

from mcp_resources.admin.connect import hosts
from mcp_resources.auth.challenges import has_oauth, is_confidential
from mcp_resources.auth.verification import CONNECT, principal_of
from mcp_resources.members import account, login_page
from mcp_resources.models import Collection


@never_cache
@login_page.required
def page(request: HttpRequest) -> HttpResponse:
    """A configuration for each host, for the catalogue or a collection that the user may use."""
    user: Any = request.user
    tokens = account.valid_tokens(user)
    may_issue = account.may_issue_tokens(user)
    if not account.has_way_to_connect(user):
        raise PermissionDenied(_("You need the permission %s.") % CONNECT)
    principal = principal_of(user, (scope for token in tokens for scope in token.scopes))
    collections = {
        each.slug: each
        for each in Collection.objects.prefetch_related("groups")
        if each.access.allows(principal)
    }
    chosen = collections.get(request.GET.get("collection", ""))
    path = get_script_prefix().rstrip("/") + getattr(request, "scope", {}).get("mcp_path", "/mcp")
    url = request.build_absolute_uri(f"{path.rstrip('/')}/{chosen.slug}" if chosen else path)
    name = chosen.slug if chosen else "catalogue"
    context = {
        "title": _("Connect a host"),
        "url": url,
        "is_public": hosts.looks_public(url),
        "hosts": hosts.hosts(url, name, _stdio_command(user, chosen)),
        "collections": collections.values(),
        "chosen": chosen,
        "may_issue": may_issue,
        "has_oauth": has_oauth(),
        "is_confidential": is_confidential(request),
        "may_connect": user.has_perm(CONNECT),
        "placeholder": hosts.TOKEN,
    }
    return render(request, "admin/mcp_resources/connect.html", context)


def _stdio_command(user: Any, collection: Collection | None) -> list[str]:
    manage = Path(getattr(settings, "BASE_DIR", ".")).resolve() / "manage.py"
    # Where the site lies on its server is not for everyone to know.
    known = user.is_superuser and manage.is_file()
    start = [sys.executable, str(manage)] if known else ["/path/to/python", "/path/to/manage.py"]
    narrowed = [f"--collection={collection.slug}"] if collection else []
    return [*start, "mcp_stdio", f"--user={user.get_username()}", *narrowed]
