"""The admin of resources and resource templates."""

from collections.abc import Sequence
from typing import Any

from django.contrib import admin, messages
from django.contrib.admin.views.main import ORDER_VAR, PAGE_VAR
from django.core.exceptions import PermissionDenied, ValidationError
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import URLPattern
from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext

from mcp_resources.actions import permissions
from mcp_resources.admin import labels
from mcp_resources.admin.base import ActionAdmin
from mcp_resources.admin.entries.changelist import (
    EntryList,
    EntryPaginator,
    StatusFilter,
    TagFilter,
    TypeFilter,
    check_unchanged_since_listed,
)
from mcp_resources.admin.forms.base import ActionForm
from mcp_resources.admin.forms.owner_field import OwnerFilter
from mcp_resources.models import Entry

Entries = QuerySet[Any]


class EntryAdmin(ActionAdmin):
    """Serves both proxies of ``Entry``, under the permissions of ``Entry``."""

    form_path = "mcp_resources.admin.entries.form.EntryForm"
    delete_path = "mcp_resources.actions.entries.drafts.delete"
    change_form_template = "admin/mcp_resources/entry_form.html"
    change_list_template = "admin/mcp_resources/entry_list.html"
    list_display = [
        "address",
        labels.state,
        "label",
        "type_label",
        labels.tags,
        labels.access,
        "version",
    ]
    list_filter = [StatusFilter, TypeFilter, TagFilter, "visibility", OwnerFilter]
    search_fields = ["address", "name", "title"]
    ordering = ["-pk"]
    list_per_page = 50
    show_full_result_count = False
    actions = [
        "publish",
        "submit",
        "retire",
        "tag",
        "untag",
        "restrict",
        "reassign",
        "delete_selected",
    ]

    def get_pages(self) -> list[URLPattern]:
        return [
            self.page("<int:pk>/preview/", "preview", "entries.preview.page"),
            self.page("<int:pk>/text/", "text", "entries.stored_file.text_page"),
            self.page("<int:pk>/content/", "content", "entries.preview.fragment"),
            self.page("<int:pk>/download/", "download", "entries.preview.download"),
            self.page("<int:pk>/history/", "history", "entries.history.page"),
            self.page("<int:pk>/review/", "review", "entries.review.page"),
            self.page("<int:pk>/diff/", "diff", "entries.history.diff"),
            self.page("<int:pk>/roll-back/<int:number>/", "roll_back", "entries.history.roll_back"),
            self.page("<int:pk>/sync/", "sync", "entries.repository.sync"),
            self.page("<int:pk>/files/", "files", "bundles.file_list.page"),
            self.page("<int:pk>/skills/", "skills", "bundles.skill_list.page"),
            self.page("<int:pk>/files/upload/", "upload_files", "bundles.uploading.page"),
            self.page("<int:pk>/files/add/", "add_file", "bundles.editor.page"),
            self.page("<int:pk>/files/edit/<path:path>", "edit_file", "bundles.editor.page"),
        ]

    def accepts_post(self, request: HttpRequest) -> bool:
        return "_publish" in request.POST or "_retire" in request.POST

    # The list

    def get_changelist(self, request: HttpRequest, **kwargs: Any) -> type[EntryList]:
        return EntryList

    def get_paginator(
        self, request: HttpRequest, queryset: Entries, per_page: int, *args: Any, **kwargs: Any
    ) -> EntryPaginator:
        narrowed = bool(request.GET.keys() - {ORDER_VAR, PAGE_VAR})
        return EntryPaginator(queryset, per_page, is_narrowed=narrowed)

    @admin.display(description=_("name"), ordering="name")
    def label(self, entry: Entry) -> str:
        return entry.title or entry.name

    @admin.display(description=_("type"), ordering="type")
    def type_label(self, entry: Entry) -> str:
        return labels.type_label(entry.type)

    @admin.display(description=_("version"))
    def version(self, entry: Entry) -> str | None:
        return entry.live.label if entry.live else None

    @admin.action(description=_("Publish"), permissions=["publish"])
    def publish(self, request: HttpRequest, entries: Entries | Sequence[Entry]) -> None:
        from mcp_resources.actions.entries import publishing

        with self.reporting(request):
            check_unchanged_since_listed(request, entries)
            changed = publishing.publish(entries, user=request.user)
            count = sum(not entry.is_scheduled for entry in changed)
            if held := len(changed) - count:
                done = ngettext("Scheduled %d entry.", "Scheduled %d entries.", held)
                self.message_user(request, done % held, messages.SUCCESS)
                if not count:
                    return
            done = ngettext("Published %d entry.", "Published %d entries.", count)
            self._report_count(request, count, done, _("There was nothing new to publish."))

    @admin.action(description=_("Submit for review"), permissions=["change"])
    def submit(self, request: HttpRequest, entries: Entries | Sequence[Entry]) -> None:
        from mcp_resources.actions.entries import reviews

        with self.reporting(request):
            site_url = request.build_absolute_uri("/")
            count = len(reviews.submit(entries, user=request.user, site_url=site_url))
            done = ngettext(
                "Submitted %d entry for review.", "Submitted %d entries for review.", count
            )
            self._report_count(request, count, done, _("There was nothing new to submit."))

    @admin.action(description=_("Retire"), permissions=["retire"])
    def retire(self, request: HttpRequest, entries: Entries) -> None:
        from mcp_resources.actions.entries import publishing

        with self.reporting(request):
            count = len(publishing.retire(entries.defer("config"), user=request.user))
            done = ngettext("Retired %d entry.", "Retired %d entries.", count)
            self._report_count(request, count, done, _("Only a published entry can be retired."))

    @admin.action(description=_("Add tags…"), permissions=["change"])
    def tag(self, request: HttpRequest, entries: Entries) -> HttpResponse | None:
        return self.action_page(request, entries, "entries.bulk_forms.TagForm", _("Add tags"))

    @admin.action(description=_("Remove tags…"), permissions=["change"])
    def untag(self, request: HttpRequest, entries: Entries) -> HttpResponse | None:
        return self.action_page(request, entries, "entries.bulk_forms.UntagForm", _("Remove tags"))

    @admin.action(description=_("Set access…"), permissions=["change", "publish"])
    def restrict(self, request: HttpRequest, entries: Entries) -> HttpResponse | None:
        return self.action_page(
            request, entries, "entries.bulk_forms.RestrictForm", _("Set access")
        )

    @admin.action(description=_("Set owner…"), permissions=["change"])
    def reassign(self, request: HttpRequest, entries: Entries) -> HttpResponse | None:
        return self.action_page(request, entries, "entries.bulk_forms.OwnerForm", _("Set owner"))

    @admin.action(description=_("Delete…"), permissions=["delete"])
    def delete_selected(self, request: HttpRequest, entries: Entries) -> HttpResponse | None:
        return self.action_page(
            request, entries, "entries.deletion.DeleteForm", _("Delete for good")
        )

    def action_page(
        self, request: HttpRequest, queryset: Entries, form_path: str, title: Any
    ) -> HttpResponse | None:
        return super().action_page(request, queryset.defer("config"), form_path, title)

    def _report_count(self, request: HttpRequest, count: int, done: str, otherwise: Any) -> None:
        if count:
            self.message_user(request, done % count, messages.SUCCESS)
        else:
            self.message_user(request, otherwise, messages.WARNING)

    # One entry

    def buttons(self, request: HttpRequest, entry: Entry | None) -> dict[str, bool]:
        """Whether a page offers to publish, and to submit, an entry or what it is about to add."""
        from mcp_resources.actions.entries import submissions

        needs_review = permissions.needs_review(request.user)
        may_publish = self.has_publish_permission(request, entry)
        is_own = needs_review and (not entry or bool(submissions.own_drafts([entry], request.user)))
        return {
            "can_publish": may_publish and not is_own,
            # Whoever can publish alone finds it on the entry's review page.
            "can_submit": self.has_change_permission(request, entry)
            and (needs_review or not may_publish),
        }

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> HttpResponse:
        from mcp_resources.admin.entries import preview, repository

        entry = context["original"]
        published = entry is not None and entry.status == Entry.Status.PUBLISHED
        context.update(
            self.buttons(request, entry),
            can_retire=published and self.has_retire_permission(request, entry),
            can_delete=not published and self.has_delete_permission(request, entry),
            **(preview.summary(self, request, entry) if entry else {}),
            **(repository.panel(request, entry) if entry else {}),
        )
        return super().render_change_form(request, context, *args, **kwargs)

    def response_saved(
        self, request: HttpRequest, form: ActionForm, obj: Any, add: bool
    ) -> HttpResponse:
        from mcp_resources.admin.entries import stored_file

        # Only the form can ask for an encoding, so the operator stays on it.
        must_ask = bool(request.FILES and stored_file.warn(self, request, [obj]))
        if not (self.accepts_post(request) or "_submit" in request.POST):
            if obj.status == Entry.Status.PUBLISHED and obj.has_unpublished_changes:
                note = _("Clients get version %s until you publish the changes.") % obj.live
                self.message_user(request, note, messages.WARNING)
            response = super().response_saved(request, form, obj, add)
            return HttpResponseRedirect(self.url("change", obj.pk)) if must_ask else response
        if add or form.changed_data:
            self.log_saved(request, form, obj, add)
            self.message_user(request, _("Saved %s.") % obj, messages.SUCCESS)
        if "_publish" in request.POST:
            self.publish(request, [obj])
        elif "_submit" in request.POST:
            self.submit(request, [obj])
        else:
            self.retire(request, self.get_queryset(request).filter(pk=obj.pk))
        if not self.has_view_permission(request, obj):
            return self.response_post_save_add(request, obj)
        return HttpResponseRedirect(self.url("change", obj.pk))

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        # Django's own would load every version, and ask for permissions that do not exist.
        from mcp_resources.actions.entries import drafts
        from mcp_resources.admin.entries import deletion

        protected = []
        try:
            drafts.check_deletable(objs, request.user)
        except ValidationError as error:
            protected = error.messages
        except PermissionDenied as error:
            protected = [str(error)]
        deleted = [_("%s, with its versions and history") % obj for obj in objs]
        deleted += deletion.warnings(objs, request.user)
        return deleted, {self.opts.verbose_name_plural: len(objs)}, set(), protected


class ResourceAdmin(EntryAdmin):
    """Also holds the pages that concern the whole catalogue."""

    def get_pages(self) -> list[URLPattern]:
        return [
            self.page("upload/", "upload", "entries.upload_files.page"),
            self.page("who-sees-what/", "access_report", "entries.access_report.page"),
            self.page("reviews/", "reviews", "entries.review.waiting"),
            self.page("search/", "search", "entries.search_page.page"),
            self.page("import/", "import_export", "entries.import_export.page"),
            self.page("export/", "export", "entries.import_export.export"),
            *super().get_pages(),
        ]
