"""``resources/`` and ``templates/``, with their versions."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from datetime import datetime
from typing import Annotated, Any, ClassVar, Literal

from django.core.exceptions import ValidationError
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils.translation import gettext as _
from pydantic import BaseModel, BeforeValidator, Field, StrictBool
from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request
from rest_framework.response import Response

from mcp_resources.actions.entries import drafts, editing, publishing, reviews
from mcp_resources.actions.syncing import looks, reports
from mcp_resources.actions.transfer import exporting
from mcp_resources.api.openapi_models import read_only, shape
from mcp_resources.api.viewsets import CrudViewSet, Json, Operation, Paging, get_or_404
from mcp_resources.handlers.definition import Definition, stored_json
from mcp_resources.models import Entry, Version
from mcp_resources.protocol.fields import Line, Storable, WireModel
from mcp_resources.schemas.access import Visibility
from mcp_resources.schemas.entries import ADDRESS_KEYS, EntryState, Status, in_order
from mcp_resources.schemas.reviews import ReviewStep
from mcp_resources.schemas.times import timestamp
from mcp_resources.schemas.validation import validate

Address = Annotated[str, Storable]
Label = Annotated[
    Line, BeforeValidator(lambda given: str(given) if type(given) is int else given, str | int)
]


class EntryFilters(Paging):
    status: Status | None = None
    type: Line | None = None
    visibility: Visibility | None = None
    owner: Line | None = Field(None, description="A group's name.")
    tag: list[Line] = Field([], max_length=20, description="Repeat it to demand several tags.")
    search: Line | None = Field(None, description="Part of the address, name or title.")
    has_unpublished_changes: bool | None = None
    submitted: bool | None = Field(None, description="Whether it waits for a review.")
    waits_for_me: bool | None = Field(None, description="Whether it waits, and you may approve it.")


class ResourceFilters(EntryFilters):
    address: Address | None = Field(None, alias="uri", description="However it is spelled.")


class TemplateFilters(EntryFilters):
    address: Address | None = Field(None, alias="uriTemplate")


class Rollback(WireModel):
    version: Label = Field(description="The label of the version to publish again.")
    label: Label = Field("", description="The label of the new version. By default it is counted.")


class Availability(WireModel):
    available: StrictBool = Field(description="Whether clients can pin it once it is superseded.")


class Repository(WireModel):
    commit: str = Field(description="The one that is live. It is empty if none is.")
    message: str
    summary: str
    waiting_commit: str | None
    looked_at: datetime | None
    failure: str | None = Field(description="Why the last look failed.")
    skipped: dict[str, str] = Field(description="Why paths were left out, for the first 100.")
    skipped_count: int


class LastReviewStep(WireModel):
    action: Literal["submitted", "approved", "rejected", "unsubmitted"]
    user: str
    at: datetime
    comment: str


def _if_set(annotation: Any, description: str) -> Any:
    return annotation | None, Field(
        None, description=description, json_schema_extra={"readOnly": True}
    )


_CONFIG: Any = {"config": (dict[str, Any], Field(description="What the entry's type takes."))}
_UNSHOWN = ("live__config", "live__descriptor", "live__icons")
_ADDRESSES = ("uri", "uri_template")
Draft = shape("Draft", Definition, without=_ADDRESSES, **_CONFIG)
VersionShape = shape(
    "Version",
    Draft,
    Availability,
    version=(str, Field(description="Its label.")),
    number=read_only(int),
    live=read_only(bool, "Whether it is the last one that was published."),
    published_at=read_only(datetime),
)
VersionSummary = shape("VersionSummary", VersionShape, without=["config"])


def _shapes(name: str, address: str, example: Json) -> tuple[type[BaseModel], ...]:
    field: Any = {address: (str, ...)}
    new = shape(f"New{name}", shape(name, **field), Draft, EntryState, example=example)
    full = shape(
        name,
        new,
        id=read_only(int),
        live_version=read_only(str | None, "The label that was last published."),
        has_unpublished_changes=read_only(bool),
        updated_at=read_only(datetime),
        submitted=_if_set(bool, "Present while the draft waits for a review."),
        scheduled=_if_set(bool, "Present while a version waits for `publishAt`."),
        review=_if_set(LastReviewStep, "The last step of a review, if there has been one."),
    )
    summary = shape(f"{name}Summary", full, without=["config", "review"])
    return new, shape(f"{name}Patch", new, partial=True, example={"tags": ["hr"]}), full, summary


class Entries(CrudViewSet):
    """The base of resources and templates. A reply shows the draft, not the live version."""

    model = Entry
    kind: ClassVar[Entry.Kind]
    address_key: ClassVar[str]

    def rows(self) -> QuerySet[Entry]:
        entries = super().rows().filter(kind=self.kind).select_related("live")
        return entries.defer(*_UNSHOWN)

    def filtered(self, filters: Any) -> QuerySet[Entry, Any]:
        exact = filters.model_dump(include={"status", "type", "visibility"}, exclude_none=True)
        entries = super().rows().filter(kind=self.kind, **exact)
        if filters.address is not None:
            entries = entries.filter(address_key=Entry.key_of(filters.address))
        if filters.owner is not None:
            entries = entries.filter(owner__name=filters.owner)
        for name in filters.tag:
            links = Entry.tags.through.objects.filter(entry=OuterRef("pk"), tag__name=name)
            entries = entries.filter(Exists(links))
        if text := filters.search:
            entries = entries.filter(
                Q(address__icontains=text) | Q(name__icontains=text) | Q(title__icontains=text)
            )
        if filters.has_unpublished_changes is not None:
            changed = Entry.with_unpublished_changes()
            entries = entries.filter(changed if filters.has_unpublished_changes else ~changed)
        for wanted, waiting in (
            (filters.submitted, reviews.submitted()),
            (filters.waits_for_me, reviews.waiting_for(self.request.user)),
        ):
            if wanted is not None:
                among = Q(pk__in=waiting.values("pk"))
                entries = entries.filter(among if wanted else ~among)
        # Select only ids, which an index covers. Otherwise SQLite sorts all the rows for a page.
        return entries.values("id")

    def represent(self, row: Entry) -> Json:
        data = _entry_json(row, self.definition(row), exporting.states_json([row]))
        if step := reviews.steps(row).first():
            who = {"action": step.action, "user": step.username, "at": timestamp(step.at)}
            data["review"] = who | {"comment": step.detail}
        return data

    def definition(self, entry: Entry, version: Version | None = None) -> Json:
        """A draft or a version. A lost upload fails a read, but not the reply to a saved change."""
        is_read = self.request.method in SAFE_METHODS
        return exporting.definition_json(entry, version, must_load=is_read)

    def summarise(self, page: list[Json]) -> list[Json]:
        ids = [each["id"] for each in page]
        found = Entry.objects.filter(pk__in=ids).select_related("live").order_by("pk")
        entries = list(found.defer("config", *_UNSHOWN))
        states = exporting.states_json(entries)
        return [_entry_json(entry, _without_config(entry), states) for entry in entries]

    def etag(self, row: Entry) -> str:
        return f"{row.pk}-{row.edits}"

    @contextmanager
    def changing(self, id: str) -> Iterator[Entry]:
        # A trial read must hold no lock. The actions compare ``edits`` when they write.
        yield self.find(id)

    def save(self, fields: Json, row: Entry | None = None) -> Entry:
        for other in {*ADDRESS_KEYS} - {self.address_key}:
            if fields.get(other) is not None:
                message = _('Give "%s" here. Resources and templates each have their own path.')
                raise ValidationError({other: message % self.address_key})
        if row is None or self.address_key in fields:
            # An empty address gets its own error, beside those of the other fields.
            fields = fields | {self.address_key: fields.get(self.address_key) or ""}
        return editing.apply(fields, row, user=self.request.user)

    def remove(self, row: Entry) -> None:
        drafts.delete([row], user=self.request.user)

    @Operation(response="Shape")
    def publish(self, request: Request, id: str) -> Response:
        """Make the draft live after a trial read, now or at its `publishAt`."""
        entry = self.find(id)
        publishing.publish([entry], user=request.user)
        return self.reply(entry)

    @Operation(response="Shape")
    def retire(self, request: Request, id: str) -> Response:
        """Take it away from clients, and keep everything."""
        entry = self.find(id)
        publishing.retire([entry], user=request.user)
        return self.reply(entry)

    @Operation(request=ReviewStep, response="Shape")
    def submit(self, request: Request, id: str) -> Response:
        """Ask for a review of the draft. A later edit, or another `publishAt`, withdraws it."""
        entry = self.find(id)
        if not (reviews.submit([entry], **self.review_step()) or entry.is_submitted):
            raise ValidationError(_("There was nothing new to submit."))
        return self.reply(entry)

    @Operation(request=ReviewStep, response="Shape")
    def approve(self, request: Request, id: str) -> Response:
        """Publish what was submitted. Send `If-Match` to be sure that it is what you read."""
        entry = self.find(id)
        reviews.approve(entry, **self.review_step())
        return self.reply(entry)

    @Operation(request=ReviewStep, response="Shape")
    def reject(self, request: Request, id: str) -> Response:
        """Hand what was submitted back to its authors."""
        entry = self.find(id)
        reviews.reject(entry, **self.review_step())
        return self.reply(entry)

    def review_step(self) -> Json:
        """The arguments of a step of a review."""
        request = self.request
        comment = validate(ReviewStep, dict(request.data)).comment or ""
        return {
            "user": request.user,
            "comment": comment,
            "site_url": request.build_absolute_uri("/"),
        }

    @Operation(request=Rollback, response="Shape")
    def rollback(self, request: Request, id: str) -> Response:
        """Publish an old version's content as a new version."""
        entry, wanted = self.find(id), validate(Rollback, dict(request.data))
        version = entry.versions.filter(label=wanted.version).first()
        if version is None:
            raise ValidationError({"version": _('There is no version "%s".') % wanted.version})
        publishing.roll_back(entry, version, label=wanted.label, user=request.user)
        return self.reply(entry)

    @Operation(response=VersionSummary, query=Paging, paged=True)
    def list_versions(self, request: Request, id: str) -> Response:
        """List the versions, newest first."""
        entry = self.find(id)
        return self.page(
            entry.versions.defer("config", "descriptor"),
            self.query(Paging),
            lambda page: [_version_json(entry, v, _without_config(entry, v)) for v in page],
            "-number",
        )

    @Operation(response=VersionShape)
    def retrieve_version(self, request: Request, id: str, number: str) -> Response:
        """Get a version, with its content."""
        entry = self.find(id)
        version = get_or_404(entry.versions, number=number)
        return Response(_version_json(entry, version, self.definition(entry, version)))

    @Operation(request=Availability, response=VersionShape)
    def update_version(self, request: Request, id: str, number: str) -> Response:
        """Keep a version available to clients, or withdraw it."""
        entry = self.find(id)
        version = get_or_404(entry.versions, number=number)
        available = validate(Availability, dict(request.data)).available
        publishing.keep_available(entry, version, available, user=request.user)
        return Response(_version_json(entry, version, self.definition(entry, version)))


class Resources(Entries):
    """Entries with a fixed URI. Each shows its draft, and clients get its live version."""

    kind, address_key, Filters = Entry.Kind.RESOURCE, "uri", ResourceFilters
    New, Patch, Shape, Summary = _shapes(
        "Resource",
        "uri",
        {"uri": "docs://guide", "name": "guide", "type": "text", "config": {"text": "Hi"}},
    )


class Templates(Entries):
    """Entries with a URI template. Each shows its draft, and clients get its live version."""

    kind, address_key, Filters = Entry.Kind.TEMPLATE, "uriTemplate", TemplateFilters
    New, Patch, Shape, Summary = _shapes(
        "Template",
        "uri_template",
        {
            "uriTemplate": "hi://{you}",
            "name": "hi",
            "type": "text",
            "config": {"text": "{{ you }}"},
        },
    )

    @Operation(response=Repository)
    def retrieve_sync(self, request: Request, id: str) -> Response:
        """Get the live commit of a git entry, and how the last look at its repository went."""
        return _repository_reply(self.find(id))

    @Operation(response=Repository)
    def sync(self, request: Request, id: str) -> Response:
        """Look for a new commit now. The reply has a `failure` if that failed."""
        entry = self.find(id)
        looks.sync(entry, user=request.user)
        return _repository_reply(entry)


def _repository_reply(entry: Entry) -> Response:
    shown = Repository.model_construct(**asdict(reports.report(entry.pk)))
    return Response(shown.model_dump(mode="json", by_alias=True))


def _without_config(entry: Entry, version: Version | None = None) -> Json:
    # Content can be megabytes an item, so a list neither loads nor shows it.
    (version or entry).config = None
    return {key: value for key, value in stored_json(entry, version).items() if key != "config"}


def _entry_json(entry: Entry, definition: Json, states: dict[int, Json]) -> Json:
    return {
        "id": entry.pk,
        **in_order(definition | states[entry.pk]),
        "liveVersion": entry.live.label if entry.live else None,
        "hasUnpublishedChanges": entry.has_unpublished_changes,
        "updatedAt": timestamp(entry.updated_at),
        **({"submitted": True} if entry.is_submitted else {}),
        **({"scheduled": True} if entry.is_scheduled else {}),
    }


def _version_json(entry: Entry, version: Version, definition: Json) -> Json:
    fields = {k: v for k, v in definition.items() if k not in (*ADDRESS_KEYS, "version")}
    return {
        "number": version.number,
        "version": version.label,
        "live": version.pk == entry.live_id,
        "available": version.available,
        "publishedAt": timestamp(version.published_at),
        **in_order(fields),
    }
