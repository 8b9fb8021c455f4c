"""The audit trail's place in the admin."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern

from mcp_resources.admin.base import ActionAdmin


class AuditAdmin(ActionAdmin):
    """Pages of its own in place of Django's list, which counts every row."""

    def get_urls(self) -> list[URLPattern]:
        names = ("_changelist", "_download", "_searches")
        return [url for url in super().get_urls() if str(url.name).endswith(names)]

    def get_pages(self) -> list[URLPattern]:
        return [
            self.page("download/", "download", "audit.download.download"),
            self.page("searches/", "searches", "audit.pages.searches"),
        ]

    def get_model_perms(self, request: HttpRequest) -> dict[str, bool]:
        return {"view": self.has_view_permission(request)}

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        from mcp_resources.admin.audit import pages

        return pages.trail(self, request)
