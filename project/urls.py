"""The site's URLs."""

from typing import Any

from django.contrib import admin
from django.contrib.auth.forms import AuthenticationForm
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import include, path
from django.utils.translation import gettext_lazy as _

from mcp_resources.members import sessions
from project import sso

admin.site.site_header = admin.site.site_title = _("MCP resources")
# There is no site to view beside the admin.
admin.site.site_url = None
# A member's right password is not refused. The admin still lets only staff in, and says so.
admin.site.login_form = AuthenticationForm


def home(request: HttpRequest) -> HttpResponse:
    """The sign-in page, the admin for staff, or the account page for everyone else."""
    user: Any = request.user
    if not user.is_authenticated:
        return redirect("login")
    return redirect("admin:index" if user.is_staff else "mcp_resources:account")


urlpatterns = [
    path("", home, name="home"),
    path("accounts/", include("mcp_resources.members.urls")),
    path("accounts/sso/", sso.start, name="sso"),
    path("accounts/sso/callback/", sso.callback, name="sso-callback"),
    path("admin/logout/", sessions.sign_out),
    path("admin/", admin.site.urls),
    path("", include("mcp_resources.urls")),
]
