"""The site's URLs."""

from typing import Any

from django.contrib import admin
from django.contrib.auth.views import LoginView, LogoutView
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import include, path
from django.utils.translation import gettext_lazy as _

from project import sso

admin.site.site_header = admin.site.site_title = _("MCP resources")
# There is no site to view beside the admin.
admin.site.site_url = None


def home(request: HttpRequest) -> HttpResponse:
    """The admin, or the Connect page for a user who is not staff."""
    user: Any = request.user
    is_member = user.is_authenticated and not user.is_staff
    return redirect("mcp_resources:connect" if is_member else "admin:index")


urlpatterns = [
    path("", home, name="home"),
    path("accounts/login/", LoginView.as_view(extra_context={"title": _("Sign in")}), name="login"),
    path("accounts/logout/", LogoutView.as_view(), name="logout"),
    path("accounts/sso/", sso.start, name="sso"),
    path("accounts/sso/callback/", sso.callback, name="sso-callback"),
    path("admin/", admin.site.urls),
    path("", include("mcp_resources.urls")),
]
