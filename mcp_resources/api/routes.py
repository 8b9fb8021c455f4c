"""The API's URLs, as a table from which the URLconf and the OpenAPI schema are built.

A DRF router needs the view set classes when the URLconf loads, so every management command would
import DRF, pydantic and the actions. This table names them, and imports each on its first request.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from django.contrib.auth.decorators import login_not_required
from django.db import transaction
from django.http import HttpRequest, HttpResponseBase
from django.urls import URLPattern, path
from django.utils.module_loading import import_string
from django.views.decorators.csrf import csrf_exempt

PREFIX = "api/mcp/"


class Route(NamedTuple):
    """A path, its view set in this package, and the view set's method for each HTTP method."""

    path: str
    name: str
    view_set: str
    actions: dict[str, str]

    def load(self) -> Any:
        """The view set's class."""
        return import_string(f"{__package__}.{self.view_set}")


def _table(stem: str, view_set: str, *verbs: str) -> list[Route]:
    listing = {"get": "list", "post": "create"}
    detail = {"get": "retrieve", "patch": "update", "delete": "destroy"}
    return [
        Route(f"{stem}/", stem, view_set, listing),
        Route(f"{stem}/<id>/", f"{stem}-detail", view_set, detail),
        *(Route(f"{stem}/<id>/{v}/", f"{stem}-{v}", view_set, {"post": v}) for v in verbs),
    ]


def _entries(stem: str, view_set: str) -> list[Route]:
    version = {"get": "retrieve_version", "patch": "update_version"}
    return [
        *_table(stem, view_set, "publish", "retire", "rollback", "submit", "approve", "reject"),
        Route(f"{stem}/<id>/versions/", f"{stem}-versions", view_set, {"get": "list_versions"}),
        Route(f"{stem}/<id>/versions/<number>/", f"{stem}-version", view_set, version),
    ]


ROUTES = [
    *_entries("resources", "entries.Resources"),
    *_entries("templates", "entries.Templates"),
    Route(
        "templates/<id>/sync/",
        "templates-sync",
        "entries.Templates",
        {"get": "retrieve_sync", "post": "sync"},
    ),
    *_table("tags", "tags.Tags", "merge"),
    *_table("connections", "connections.Connections", "test"),
    *_table("collections", "collections.Collections"),
    *_table("datasources", "datasources.DataSources", "publish", "retire", "sync"),
    Route(
        "datasources/<id>/documents/",
        "datasources-documents",
        "datasources.DataSources",
        {"get": "list_documents", "post": "add_documents"},
    ),
    Route(
        "datasources/<id>/documents/<document>/",
        "datasources-document",
        "datasources.DataSources",
        {"delete": "destroy_document"},
    ),
    Route(
        "datasources/<id>/skipped/",
        "datasources-skipped",
        "datasources.DataSources",
        {"get": "list_skipped"},
    ),
    Route("audit/", "audit", "audit.AuditTrail", {"get": "list"}),
    Route("import/", "import", "transfer.Transfer", {"post": "import_file"}),
    Route("export/", "export", "transfer.Transfer", {"get": "export_file"}),
    Route("tickets/", "tickets", "tickets.Tickets", {"post": "create"}),
]


def urlpatterns() -> list[URLPattern]:
    """A URL pattern for each route."""
    return [path(PREFIX + route.path, _lazy(route), name=route.name) for route in ROUTES]


def _lazy(route: Route) -> Callable[..., HttpResponseBase]:
    load = cache(lambda: route.load().as_view(dict(route.actions)))

    # The views authenticate and check CSRF themselves, and each action has its own transaction.
    @csrf_exempt
    @login_not_required
    @transaction.non_atomic_requests
    def view(request: HttpRequest, **arguments: str) -> HttpResponseBase:
        response: HttpResponseBase = load()(request, **arguments)
        return response

    return view
