"""The admin of tags."""

from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Count, OuterRef, Prefetch, QuerySet, Subquery
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.html import format_html
from django.utils.http import urlencode
from django.utils.translation import gettext_lazy as _

from mcp_resources.actions import permissions
from mcp_resources.admin.base import ActionAdmin
from mcp_resources.admin.forms.base import ActionForm
from mcp_resources.admin.forms.shared_form import SharedForm
from mcp_resources.models import Collection, Entry, Tag


class TagForm(SharedForm):
    def prepare(self) -> None:
        note = _("A new name applies at once, to every entry and collection with this tag.")
        self.add_model_fields("name", help_texts={"name": note})

    def save(self) -> Tag:
        from mcp_resources.actions import tags

        return tags.save(self.cleaned_data["name"], self.instance, user=self.user)


class MergeForm(ActionForm):
    into = forms.ModelChoiceField(
        Tag.objects.none(),
        label=_("Keep"),
        widget=forms.RadioSelect({"class": "mcp-options"}),
        help_text=_("Entries and collections with the other tags get this one instead."),
    )

    def prepare(self) -> None:
        self.fields["into"].queryset = self.instance  # type: ignore[attr-defined]

    def save(self) -> str:
        from mcp_resources.actions import tags

        tags.merge(self.instance, self.cleaned_data["into"], user=self.user)
        return _('Merged the tags into "%s".') % str(self.cleaned_data["into"])


class TagAdmin(ActionAdmin):
    form_path = "mcp_resources.admin.tags.TagForm"
    delete_path = "mcp_resources.actions.tags.delete"
    list_display = ["name", "resources", "templates", "selected_by"]
    search_fields = ["name"]
    actions = ["merge"]

    def get_queryset(self, request: HttpRequest) -> Any:
        links: Any = Entry.tags.through.objects.filter(tag=OuterRef("pk")).values("tag")
        links = permissions.accessible(request.user, links)
        collections = permissions.accessible(request.user, Collection.objects.all())
        templates = links.filter(entry__in=Entry.objects.filter(kind=Entry.Kind.TEMPLATE))
        return (
            super()
            .get_queryset(request)
            .prefetch_related(Prefetch("collections", collections))
            .annotate(
                entry_count=Subquery(links.annotate(count=Count("*")).values("count")),
                template_count=Subquery(templates.annotate(count=Count("*")).values("count")),
            )
        )

    @admin.display(description=_("resources"))
    def resources(self, tag: Any) -> str:
        return self._link("resource", tag, (tag.entry_count or 0) - (tag.template_count or 0))

    @admin.display(description=_("resource templates"))
    def templates(self, tag: Any) -> str:
        return self._link("resourcetemplate", tag, tag.template_count or 0)

    @admin.display(description=_("collections"))
    def selected_by(self, tag: Tag) -> str:
        return ", ".join(collection.slug for collection in tag.collections.all())

    def _link(self, model: str, tag: Tag, count: int) -> str:
        url = reverse(f"admin:mcp_resources_{model}_changelist", current_app=self.admin_site.name)
        return format_html('<a href="{}?{}">{}</a>', url, urlencode({"tag": tag.name}), count)

    @admin.action(description=_("Merge…"), permissions=["change"])
    def merge(self, request: HttpRequest, tags: QuerySet[Tag]) -> HttpResponse | None:
        return self.action_page(request, tags, "tags.MergeForm", _("Merge tags"))

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        # Django's own would list each of a tag's entries.
        line = _("%(tag)s (entries that lose it: %(entries)d; collections: %(collections)d)")
        deleted = [
            line
            % {"tag": x, "entries": x.entry_count or 0, "collections": len(x.collections.all())}
            for x in objs
        ]
        shared = _('Another team uses the tag "%s".')
        protected = [shared % x for x in objs if not self.has_delete_permission(request, x)]
        return deleted, {self.opts.verbose_name_plural: len(deleted)}, set(), protected
