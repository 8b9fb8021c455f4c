"""The app's URLs. Include them at the site's root."""

from django.urls import path, re_path

from mcp_resources.api import documents, tickets
from mcp_resources.api.misrouted import misrouted

app_name = "mcp_resources"
urlpatterns = [
    path("mcp-document/", documents.document, name="document"),
    path("api/mcp/tickets/", tickets.ticket, name="tickets"),
    re_path(r"^mcp(?:/[^/]*/?|/health/\w+)?$", misrouted),
]
