"""The base classes of the API's view sets. They ignore the site's ``REST_FRAMEWORK``."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

import orjson
from django.core.exceptions import ValidationError
from django.db.models import Model, QuerySet
from django.http import HttpResponse
from django.urls import reverse
from django.utils.http import parse_etags
from django.utils.translation import gettext as _
from django.views.decorators.debug import sensitive_variables
from pydantic import BaseModel, Field
from rest_framework.exceptions import NotFound
from rest_framework.pagination import Cursor, CursorPagination
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.viewsets import ViewSet

from mcp_resources.actions import errors, permissions
from mcp_resources.api import authentication, codecs
from mcp_resources.api.errors import error_response
from mcp_resources.auth import challenges, origins
from mcp_resources.core import conf
from mcp_resources.core.exceptions import Conflict
from mcp_resources.db import changes
from mcp_resources.protocol.errors import Refusal
from mcp_resources.protocol.fields import WireModel
from mcp_resources.schemas.validation import json_names, validate


class Paging(WireModel):
    """The query of a list. An unknown filter is an error, because ignoring it matches every row."""

    cursor: str = Field("", description="From the `next` or `previous` link of a page.")
    limit: int = Field(100, ge=1, le=1000, description="Items a page.")


class Pages(CursorPagination):
    """Cursor pagination over a unique integer column."""

    def __init__(self, size: int, ordering: str) -> None:
        self.page_size, self.ordering = size, ordering

    def decode_cursor(self, request: Request) -> Any:
        try:
            cursor: Cursor | None = super().decode_cursor(request)
            if cursor is None or 0 <= int(cursor.position or "") < 2**63:
                return cursor
        except (NotFound, ValueError):
            pass
        raise ValidationError({"cursor": _("This is not a cursor from a page of this list.")})


F = TypeVar("F", bound=Callable[..., Any])
Q = TypeVar("Q", bound=BaseModel)
Json = dict[str, Any]

# Browsers on an allowed origin may use more here than they do over MCP.
_CORS = {
    b"access-control-allow-methods": b"GET, POST, PATCH, DELETE",
    b"access-control-expose-headers": b"ETag, Location, WWW-Authenticate",
}


@dataclass(frozen=True)
class Operation:
    """Describes a method for the OpenAPI schema. A string names a model on the view set."""

    request: type[BaseModel] | str | None = None
    response: type[BaseModel] | str | None = None
    query: type[BaseModel] | str | None = None
    status: int = 200
    paged: bool = False
    media_types: Sequence[str] = ("application/json",)

    def __call__(self, method: F) -> F:
        method.operation = self  # type: ignore[attr-defined]
        return method


class BaseViewSet(ViewSet):
    """Checks the origin, the credentials and the size of a request, and answers in JSON."""

    authentication_classes: Any = (authentication.ManagingCredential,)
    parser_classes: Any = (codecs.JsonParser,)
    renderer_classes = (codecs.JsonRenderer,)
    content_negotiation_class: Any = codecs.AlwaysJson
    permission_classes = throttle_classes = ()
    versioning_class = None

    _extra_headers: origins.Headers = ()
    _is_operator = False

    # A body may hold a connection's secret, which must stay out of error reports.
    @sensitive_variables()
    def dispatch(self, request: Any, *args: Any, **kwargs: Any) -> Any:
        return super().dispatch(request, *args, **kwargs)

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        self._extra_headers = origins.check(authentication.headers_of(request._request))
        if request.method == "OPTIONS":
            return
        length, limit = request.META.get("CONTENT_LENGTH") or "0", conf.current().MAX_IMPORT_BYTES
        if not (length.isdecimal() and int(length) <= limit):
            raise Refusal(413, _("The body is larger than the limit of %s bytes.") % f"{limit:,}")
        if "Transfer-Encoding" in request.headers and length == "0":
            # Django would take the body for empty, and a PATCH would seem to have worked.
            raise Refusal(411, _("Send the body with a Content-Length."))
        super().initial(request, *args, **kwargs)
        self._is_operator = isinstance(
            request.successful_authenticator, authentication.ManagingCredential
        )

    def options(self, request: Any, *args: Any, **kwargs: Any) -> Any:
        self._extra_headers += origins.preflight(authentication.headers_of(request._request))
        return HttpResponse(status=204)

    def get_exception_handler(self) -> Any:
        return error_response

    def handle_exception(self, exc: Exception) -> Response:
        if isinstance(exc, errors.ERRORS):
            exc = Refusal(503, errors.report(exc, with_cause=self._is_operator))
        if isinstance(exc, Refusal):
            headers = authentication.headers_of(self.request._request)
            self._extra_headers += challenges.advice(exc, headers)
        return super().handle_exception(exc)

    def finalize_response(self, request: Request, response: Any, *args: Any, **kwargs: Any) -> Any:
        for name, value in (*self._extra_headers, (b"cache-control", b"no-store")):
            response[name.decode()] = _CORS.get(name, value)
        return super().finalize_response(request, response, *args, **kwargs)

    def query(self, model: type[Q]) -> Q:
        """The valid query string. Only a list field can be given more than once."""
        lists = {f.alias for f in model.model_fields.values() if isinstance(f.default, list)}
        given = {
            key: values if key in lists or len(values) > 1 else values[0]
            for key, values in self.request.query_params.lists()
        }
        return validate(model, given)

    def page(
        self,
        rows: QuerySet[Any],
        paging: Paging,
        represent: Callable[[list[Any]], list[Json]],
        ordering: str = "id",
    ) -> Response:
        """One page of the rows."""
        pages = Pages(paging.limit, ordering)
        results = represent(pages.paginate_queryset(rows, self.request) or [])
        return pages.get_paginated_response(results)


class CrudViewSet(BaseViewSet):
    """Lists and edits a model's rows. Subclasses write through actions, which check permissions."""

    model: ClassVar[type[Model]]
    Filters: ClassVar[Any] = Paging
    Summary: ClassVar[type[BaseModel]]
    Shape: ClassVar[type[BaseModel]]
    New: ClassVar[type[BaseModel]]
    Patch: ClassVar[type[BaseModel]]

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        # DRF gives OPTIONS the action "metadata", and a method that is not allowed has none.
        if self.action not in (None, "metadata", "create"):
            permissions.require(request.user, "view", self.model)

    def rows(self) -> QuerySet[Any]:
        """The user's rows, with what ``represent`` needs of their relations."""
        return permissions.accessible(self.request.user, self.model._default_manager.all())

    def filtered(self, filters: Any) -> QuerySet[Any]:
        """The rows of a list. By default each filter is a column's exact value."""
        chosen = filters.model_dump(exclude=set(Paging.model_fields), exclude_none=True)
        return self.rows().filter(**chosen)

    def represent(self, row: Any) -> Json:
        """A row as JSON."""
        raise NotImplementedError

    def summarise(self, page: list[Any]) -> list[Json]:
        """A page of rows as JSON, in a constant number of queries."""
        return [self.represent(row) for row in page]

    def save(self, fields: Json, row: Any = None) -> Any:
        """Create a row, or change these of its fields."""
        raise NotImplementedError

    def remove(self, row: Any) -> None:
        """Delete a row."""
        raise NotImplementedError

    def etag(self, row: Any) -> str:
        """A value that changes whenever the row does."""
        return hashlib.sha256(orjson.dumps(self.represent(row))).hexdigest()[:20]

    @Operation(response="Summary", query="Filters", paged=True)
    def list(self, request: Request) -> Response:
        """List, oldest first."""
        filters = self.query(self.Filters)
        return self.page(self.filtered(filters), filters, self.summarise)

    @Operation(request="New", response="Shape", status=201)
    def create(self, request: Request) -> Response:
        """Create."""
        row = self.save(self.fields())
        assert request.resolver_match is not None
        location = reverse(f"{request.resolver_match.view_name}-detail", args=[row.pk])
        response = self.reply(row, 201)
        response["Location"] = location
        return response

    @Operation(response="Shape")
    def retrieve(self, request: Request, id: str) -> Response:
        """Get."""
        return self.reply(self.find(id))

    @Operation(request="Patch", response="Shape")
    def update(self, request: Request, id: str) -> Response:
        """Replace the fields that are given."""
        fields = self.fields()  # Before the lock, since a slow client may still be sending.
        with self.changing(id) as row:
            self.save(fields, row)
        return self.reply(row)

    @Operation(status=204)
    def destroy(self, request: Request, id: str) -> Response:
        """Delete."""
        with self.changing(id) as row:
            self.remove(row)
        return Response(status=204)

    def fields(self) -> Json:
        """The body without read-only fields, so that a reply can be edited and sent back."""
        read_only = {*json_names(self.Shape)} - {*json_names(self.Patch)}
        return {
            key: value for key, value in dict(self.request.data).items() if key not in read_only
        }

    def find(self, id: str) -> Any:
        """The row with this id. It has to match ``If-Match``, if that is sent."""
        row = get_or_404(self.rows(), pk=id)
        permissions.require(self.request.user, "view", row)
        if (header := self.request.headers.get("If-Match")) is not None:
            # A compressing proxy makes our ETag a weak one.
            given = {tag.removeprefix("W/") for tag in parse_etags(header)}
            if given.isdisjoint(("*", f'"{self.etag(row)}"')):
                raise Conflict(_("It has changed since you read it. Read it again."))
        return row

    @contextmanager
    def changing(self, id: str) -> Iterator[Any]:
        """Find a row, and keep others from changing it until the block ends."""
        with changes.recording():
            get_or_404(self.model._default_manager.select_for_update().only("pk"), pk=id)
            yield self.find(id)

    def reply(self, row: Any, status: int = 200) -> Response:
        """The row as it is stored now, with its ETag."""
        if self.request.method not in ("GET", "HEAD"):
            row = get_or_404(self.rows(), pk=str(row.pk))
        return Response(self.represent(row), status, headers={"ETag": f'"{self.etag(row)}"'})


def get_or_404(rows: QuerySet[Any], **numbers: str) -> Any:
    """The row that has these integers from the URL's path. Raises a 404 if there is none."""
    if all(each.isascii() and each.isdigit() and len(each) < 19 for each in numbers.values()):
        for row in rows.filter(**numbers):
            return row
    raise NotFound(_("Not found."))
