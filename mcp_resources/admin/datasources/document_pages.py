"""A data source's documents and its gallery."""

from django.conf import settings
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.db.models import Count, QuerySet
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from mcp_resources import search
from mcp_resources.actions import datasources, documents, permissions
from mcp_resources.admin.base import ActionAdmin
from mcp_resources.core.exceptions import ReadError
from mcp_resources.db import uploads
from mcp_resources.models import DataSource, Document, Part
from mcp_resources.types.datasource import visibility

DOCUMENTS_PER_PAGE = 100
FIGURES_PER_PAGE = 48
PASSAGES_PER_PAGE = 100
SKIPPED_SHOWN = 20


def document_list(admin: ActionAdmin, request: HttpRequest, source: DataSource) -> HttpResponse:
    """Each document's state, with the forms that upload, sync, publish and remove."""
    if request.method == "POST":
        with admin.reporting(request):
            _act(admin, request, source)
        return HttpResponseRedirect(request.get_full_path())
    # Ask first, or work that ends meanwhile would leave waiting rows on a page that never reloads.
    busy = search.is_busy(search.DATA_SOURCE, source.pk)
    counts = dict(source.documents.values_list("state").annotate(Count("pk")))
    rows = source.documents.order_by("name")
    if (state := request.GET.get("state")) in Document.State.values:
        rows = rows.filter(state=state)
    page = Paginator(rows, DOCUMENTS_PER_PAGE).get_page(request.GET.get("page"))
    pictures = _pictures(source).filter(document__in=[each.pk for each in page])
    figures = dict(pictures.values_list("document").annotate(Count("pk")))
    return admin.render(
        request,
        "datasource_documents.html",
        title=_("Documents"),
        original=source,
        problems=datasources.problems([source], user=request.user)[source.pk],
        page=page,
        rows=[(each, figures.get(each.pk, 0)) for each in page],
        states=[(*each, counts[each[0]]) for each in Document.State.choices if each[0] in counts],
        state=state,
        skipped=source.skipped_files.order_by("name")[:SKIPPED_SHOWN],
        skipped_count=source.skipped_files.count(),
        busy=busy,
        most_files=settings.DATA_UPLOAD_MAX_NUMBER_FILES,
        may_change=admin.has_change_permission(request, source),
        may_publish=admin.has_publish_permission(request, source),
        may_retire=admin.has_retire_permission(request, source),
    )


def document_text(
    admin: ActionAdmin, request: HttpRequest, source: DataSource, document_id: int
) -> HttpResponse:
    """The text that was extracted from a document, and what was left out of it."""
    document = get_object_or_404(source.documents, pk=document_id)
    # A followed folder may be closed to an operator who can see the data source.
    if source.follows and not permissions.allows(request.user, "view", source.follows):
        raise PermissionDenied
    passages = document.parts.filter(kind=Part.Kind.PASSAGE).order_by("position")
    page = Paginator(passages, PASSAGES_PER_PAGE).get_page(request.GET.get("page"))
    return admin.render(
        request,
        "datasource_document.html",
        title=document.name,
        original=source,
        document=document,
        page=page,
        text="".join(part.text for part in page),
    )


def skipped_files(admin: ActionAdmin, request: HttpRequest, source: DataSource) -> HttpResponse:
    """The files of the followed folder that are no documents, with the reason for each."""
    files = Paginator(source.skipped_files.order_by("name"), DOCUMENTS_PER_PAGE)
    page = files.get_page(request.GET.get("page"))
    return admin.render(
        request, "datasource_skipped.html", title=_("Skipped files"), original=source, page=page
    )


def gallery(admin: ActionAdmin, request: HttpRequest, source: DataSource) -> HttpResponse:
    """The figures and charts, with their captions, pages and addresses."""
    pictures = _pictures(source).select_related("document").order_by("document__name", "position")
    if (document := request.GET.get("document", "")).isdecimal():
        pictures = pictures.filter(document__pk=int(document[:18]))
    if query := request.GET.get("q", "").replace("\0", "").strip():
        pictures = pictures.filter(text__icontains=query)
    page = Paginator(pictures, FIGURES_PER_PAGE).get_page(request.GET.get("page"))
    return admin.render(
        request,
        "datasource_gallery.html",
        title=_("Figures and charts"),
        original=source,
        page=page,
        figures=[(part, visibility.figure_uri(source.pk, part.pk)) for part in page],
        query=query,
        document=document,
    )


def figure(
    admin: ActionAdmin, request: HttpRequest, source: DataSource, figure_id: int
) -> HttpResponse:
    """One picture's bytes."""
    part = get_object_or_404(_pictures(source), pk=figure_id)
    try:
        data = uploads.load(str(part.image_id))
    except ReadError as error:
        raise Http404(error) from error
    return HttpResponse(data, part.mime_type, headers={"X-Content-Type-Options": "nosniff"})


def _pictures(source: DataSource) -> QuerySet[Part]:
    return Part.objects.filter(document__source=source, kind__in=Part.PICTURES)


def _act(admin: ActionAdmin, request: HttpRequest, source: DataSource) -> None:
    action = request.POST.get("action")
    ids = [int(each[:18]) for each in request.POST.getlist("document") if each.isdecimal()]
    chosen = source.documents.filter(pk__in=ids)
    if action in ("publish", "retire", "sync"):
        getattr(admin, action)(request, [source])
    elif action == "upload":
        _upload(admin, request, source)
    elif not ids:
        admin.message_user(request, _("Tick some documents first."), messages.WARNING)
    elif action == "reindex":
        _report(admin, request, source, _queued(documents.reindex(chosen, user=request.user)))
    elif action == "remove":
        count = documents.remove(chosen, user=request.user)
        done = ngettext("%d document was removed.", "%d documents were removed.", count) % count
        _report(admin, request, source, done)


def _upload(admin: ActionAdmin, request: HttpRequest, source: DataSource) -> None:
    added = documents.add(source, request.FILES.getlist("files"), user=request.user)
    if added.queued:
        _report(admin, request, source, _queued(len(added.queued)))
    if count := len(added.unchanged):
        skipped = ngettext(
            "%d unchanged file was skipped.", "%d unchanged files were skipped.", count
        )
        admin.message_user(request, skipped % count, messages.INFO)
    for name, reason in added.refused:
        admin.message_user(request, f"{name}: {reason}", messages.ERROR)
    if not any(added):
        admin.message_user(request, _("Choose some files first."), messages.WARNING)


def _queued(count: int) -> str:
    return ngettext("%d document will be indexed.", "%d documents will be indexed.", count) % count


def _report(admin: ActionAdmin, request: HttpRequest, source: DataSource, done: str) -> None:
    admin.log_change(request, source, done)
    admin.message_user(request, done, messages.SUCCESS)
