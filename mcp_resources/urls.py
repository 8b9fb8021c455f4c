"""The app's URLs. Include them at the site's root."""

from django.urls import path

from mcp_resources.api import tickets

app_name = "mcp_resources"
urlpatterns = [
    path("api/mcp/tickets/", tickets.ticket, name="tickets"),
]
