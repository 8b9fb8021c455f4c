"""The admin of data sources."""

from typing import Any

from django.contrib import admin, messages
from django.db.models import Count, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.urls import URLPattern
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext

from mcp_resources.admin import labels
from mcp_resources.admin.base import ActionAdmin
from mcp_resources.admin.forms.owner_field import OwnerFilter
from mcp_resources.models import DataSource, Document


class DataSourceAdmin(ActionAdmin):
    form_path = "mcp_resources.admin.datasources.form.DataSourceForm"
    change_form_template = "admin/mcp_resources/datasource_form.html"
    list_display = ["slug", "title", "status_badge", "visibility", "documents", "followed"]
    list_filter = ["status", "visibility", OwnerFilter]
    list_select_related = ["follows", "owner"]
    ordering = ["slug"]
    search_fields = ["slug", "title", "description"]
    actions = ["publish", "retire", "restrict", "sync"]

    class Media:
        css = {"all": ["mcp_resources/datasources.css"]}
        js = ["mcp_resources/datasources.js"]

    def get_pages(self) -> list[URLPattern]:
        return [
            self.page(
                "<int:pk>/documents/", "documents", "datasources.document_pages.document_list"
            ),
            self.page(
                "<int:pk>/documents/<int:document_id>/",
                "document",
                "datasources.document_pages.document_text",
            ),
            self.page("<int:pk>/skipped/", "skipped", "datasources.document_pages.skipped_files"),
            self.page("<int:pk>/figures/", "figures", "datasources.document_pages.gallery"),
            self.page(
                "<int:pk>/figures/<int:figure_id>/", "figure", "datasources.document_pages.figure"
            ),
        ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[DataSource]:
        sources: QuerySet[DataSource] = super().get_queryset(request)
        return sources.annotate(
            total=Count("documents"),
            failed=Count("documents", filter=Q(documents__state=Document.State.FAILED)),
        )

    def get_changelist_instance(self, request: HttpRequest) -> Any:
        changelist = super().get_changelist_instance(request)
        found = _actions().problems(changelist.result_list, user=request.user)
        for source in changelist.result_list:
            source.problems = found[source.pk]
        return changelist

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> HttpResponse:
        if source := context["original"]:
            context["problems"] = _actions().problems([source], user=request.user)[source.pk]
        return super().render_change_form(request, context, *args, **kwargs)

    @admin.display(description=_("status"), ordering="status")
    def status_badge(self, source: Any) -> str:
        badge = labels.badges((source.status, source.get_status_display()))
        if source.status != DataSource.Status.PUBLISHED:
            return badge
        template = "admin/mcp_resources/datasource_problems.html"
        return badge + render_to_string(template, {"problems": source.problems})

    @admin.display(description=_("documents"), ordering="total")
    def documents(self, source: Any) -> str:
        label = ngettext("%d document", "%d documents", source.total) % source.total
        if source.failed:
            label += ngettext(", %d failed", ", %d failed", source.failed) % source.failed
        return format_html('<a href="{}">{}</a>', self.url("documents", source.pk), label)

    @admin.display(description=_("follows"))
    def followed(self, source: DataSource) -> str | None:
        if source.follows and source.sync_error:
            failed = '{} <span class="mcp-badge gone">{}</span>'
            return format_html(failed, source.follows.address, _("Sync failed"))
        return source.follows.address if source.follows else None

    @admin.action(description=_("Publish selected data sources"), permissions=["publish"])
    def publish(self, request: HttpRequest, sources: Any) -> None:
        with self.reporting(request):
            self._log(request, _actions().publish(sources, user=request.user), _("Published"))

    @admin.action(description=_("Retire selected data sources"), permissions=["retire"])
    def retire(self, request: HttpRequest, sources: Any) -> None:
        with self.reporting(request):
            self._log(request, _actions().retire(sources, user=request.user), _("Retired"))

    @admin.action(description=_("Set access…"), permissions=["change", "publish"])
    def restrict(self, request: HttpRequest, sources: Any) -> HttpResponse | None:
        return self.action_page(request, sources, "datasources.form.RestrictForm", _("Set access"))

    @admin.action(description=_("Sync selected data sources now"), permissions=["change"])
    def sync(self, request: HttpRequest, sources: Any) -> None:
        with self.reporting(request):
            sources = list(sources)
            if count := _actions().sync_now(sources, user=request.user):
                self.message_user(request, _("The sync runs in the background."), messages.SUCCESS)
            if skipped := len(sources) - count:
                message = ngettext(
                    "%d data source follows no published entry, so it is not synced.",
                    "%d data sources follow no published entry, so they are not synced.",
                    skipped,
                )
                self.message_user(request, message % skipped, messages.WARNING)

    def response_add(self, request: HttpRequest, obj: Any, post_url_continue: Any = None) -> Any:
        response = super().response_add(request, obj, post_url_continue)
        if "_save" in request.POST:  # What a new data source needs next is documents.
            response["Location"] = self.url("documents", obj.pk)
        return response

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        published = obj is not None and obj.status == DataSource.Status.PUBLISHED
        return not published and super().has_delete_permission(request, obj)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        # Django's own would load and list every passage.
        live = [each for each in objs if each.status == DataSource.Status.PUBLISHED]
        counts = {
            self.opts.verbose_name_plural: len(objs),
            Document._meta.verbose_name_plural: sum(each.total for each in objs),
        }
        protected = [_("%s is published. Retire it before you delete it.") % each for each in live]
        return [str(each) for each in objs], counts, set(), protected

    def delete_queryset(self, request: HttpRequest, queryset: Any) -> None:
        with self.reporting(request):
            _actions().delete(queryset, user=request.user)

    def _log(self, request: HttpRequest, sources: list[DataSource], done: Any) -> None:
        for source in sources:
            self.log_change(request, source, str(done))
        if sources:
            self.message_user(request, f"{done}: {', '.join(map(str, sources))}", messages.SUCCESS)
        else:
            self.message_user(request, _("Nothing changed."), messages.INFO)


def _actions() -> Any:
    from mcp_resources.actions import datasources

    return datasources
