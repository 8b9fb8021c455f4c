"""The app's URLs. Include them at the site's root."""

from django.apps import apps
from django.urls import URLPattern, URLResolver, include, path, re_path

from mcp_resources.api import citation_page, routes, swagger_ui
from mcp_resources.api.misrouted import misrouted
from mcp_resources.auth.challenges import has_oauth
from mcp_resources.members import account, sessions

app_name = "mcp_resources"
urlpatterns: list[URLPattern | URLResolver] = [
    path("mcp-document/", citation_page.document, name="document"),
    path("mcp-account/", account.page, name="account"),
    path("mcp-account/tokens/<int:pk>/revoke/", account.revoke_token, name="revoke-token"),
    path("mcp-account/sign-out/", sessions.sign_out, name="sign-out"),
    *routes.urlpatterns(),
    path(routes.PREFIX, swagger_ui.page, name="api"),
    path(f"{routes.PREFIX}schema/", swagger_ui.schema, name="schema"),
    path(f"{routes.PREFIX}assets/<name>", swagger_ui.asset),
    re_path(r"^mcp(?:/[^/]*/?|/health/\w+)?$", misrouted),
]

if apps.is_installed("django.contrib.admin"):
    from mcp_resources.admin.connect import page

    urlpatterns.append(path("mcp-connect/", page.page, name="connect"))

if has_oauth():
    urlpatterns.append(path("", include("mcp_resources.oauth.urls")))
