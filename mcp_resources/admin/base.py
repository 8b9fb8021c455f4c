"""A ``ModelAdmin`` whose changes go through ``mcp_resources.actions``."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from django.contrib import admin, messages
from django.contrib.admin import helpers
from django.contrib.admin.utils import unquote
from django.core.exceptions import ImproperlyConfigured, PermissionDenied, ValidationError
from django.db import transaction
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.urls import URLPattern, path, reverse
from django.utils.decorators import method_decorator
from django.utils.module_loading import import_string
from django.utils.translation import gettext as _
from django.views.decorators.csrf import csrf_protect

from mcp_resources.actions import errors, permissions
from mcp_resources.admin import labels
from mcp_resources.admin.forms import unsaved_changes
from mcp_resources.admin.forms.base import ActionForm
from mcp_resources.admin.forms.resubmission import once
from mcp_resources.core.exceptions import Conflict, ReadError
from mcp_resources.models.ownership import OwnerMixin

MAX_MESSAGES = 10


class FilteredAdmin(admin.ModelAdmin):  # type: ignore[type-arg]
    """A list that asks the permission policy, and that only its own filters can narrow.

    Django takes any lookup on any column from the URL, even one on a secret or one that the
    database cannot run.
    """

    class Media:
        js = ["mcp_resources/unsaved_changes.js"]

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> HttpResponse:
        context["media"] += unsaved_changes.media(request)
        return super().render_change_form(request, context, *args, **kwargs)

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        return permissions.accessible(request.user, super().get_queryset(request))

    def get_list_display(self, request: HttpRequest) -> Any:
        columns = super().get_list_display(request)
        if not issubclass(self.model, OwnerMixin):
            return columns
        # A site that has no teams has no use for the column.
        owned = self.opts.concrete_model.objects.filter(owner__isnull=False)  # type: ignore[union-attr]
        has_teams = permissions.accessible(request.user, owned).exists()
        return [*columns, labels.owner] if has_teams else columns

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return permissions.allows(request.user, "view", obj or self.model)

    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return permissions.allows(request.user, "add", obj or self.model)

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return permissions.allows(request.user, "change", obj or self.model)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return permissions.allows(request.user, "delete", obj or self.model)

    def has_publish_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return permissions.allows(request.user, "publish", obj or self.model)

    def has_retire_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return permissions.allows(request.user, "retire", obj or self.model)

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        offered = [getattr(each, "parameter_name", each) for each in self.list_filter]
        return lookup.removesuffix("__exact") in offered and "\x00" not in value


class ActionAdmin(FilteredAdmin):
    """Shows an ``ActionForm``, and opens no transaction around it.

    Each action has a transaction of its own. One around the whole view would hold SQLite's write
    lock during a trial read, and undo a saved draft when its publish fails.
    """

    form_path = ""
    """The dotted path of the ``ActionForm`` that adds and changes an object."""

    delete_path = ""
    """The dotted path of the action that deletes objects. Without one, Django deletes them."""

    show_facets = admin.ShowFacets.NEVER

    class Media:
        css = {"all": ["mcp_resources/admin.css"]}
        js = ["mcp_resources/admin.js", "mcp_resources/resubmission.js"]

    def get_urls(self) -> list[URLPattern]:
        urls = [*self.get_pages(), *super().get_urls()]
        for url in urls:
            transaction.non_atomic_requests(url.callback)
        return urls

    def get_pages(self) -> list[URLPattern]:
        """Further pages, each made by ``page``."""
        return []

    def page(self, route: str, name: str, view_path: str) -> URLPattern:
        """A page served by ``view(model_admin, request, ...)``, imported on its first request.

        ``view_path`` is relative to this package. If the route has a ``pk``, the view gets that
        object as its third argument, and only if the policy lets the user see it.
        """
        if "<" in route and not route.startswith("<int:pk>/"):
            raise ImproperlyConfigured(f'Start the route "{route}" with its object: "<int:pk>/".')

        def view(request: HttpRequest, pk: int | None = None, **kwargs: Any) -> Any:
            if not self.has_view_or_change_permission(request):
                raise PermissionDenied
            found = [] if pk is None else [self.find(request, pk)]
            return import_string(f"{__package__}.{view_path}")(self, request, *found, **kwargs)

        return path(route, self.admin_site.admin_view(once(view)), name=self._url_name(name))

    def url(self, name: str, *args: Any) -> str:
        """The address of one of this model's pages, such as ``"change"``."""
        return reverse(f"admin:{self._url_name(name)}", args=args, current_app=self.admin_site.name)

    def render(self, request: HttpRequest, template: str, /, **context: Any) -> TemplateResponse:
        """A template in ``admin/mcp_resources/``. ``form`` is laid out as ``adminform``."""
        request.current_app = self.admin_site.name
        shared: dict[str, Any] = {"opts": self.opts, "media": self.media, "subtitle": None}
        if isinstance(form := context.get("form"), ActionForm):
            shared |= self._form_context(form)
            shared["media"] += unsaved_changes.media(request, restorable=request.method == "GET")
        return TemplateResponse(
            request,
            f"admin/mcp_resources/{template}",
            {**self.admin_site.each_context(request), **shared, **context},
        )

    def find(self, request: HttpRequest, object_id: Any) -> Any:
        """The object with this primary key, or a 404."""
        if (found := self.get_object(request, unquote(str(object_id)))) is None:
            raise Http404
        permissions.require(request.user, "view", found)
        return found

    @contextmanager
    def reporting(self, request: HttpRequest) -> Iterator[None]:
        """Turn an action's refusal into messages on the next page."""
        try:
            yield
        except (ValidationError, PermissionDenied, Conflict, ReadError) as error:
            causes = error.messages if isinstance(error, ValidationError) else [str(error)]
            for cause in labels.at_most(MAX_MESSAGES, causes):
                self.message_user(request, cause, messages.ERROR)
        except errors.ERRORS as error:
            self.message_user(request, errors.report(error), messages.ERROR)

    def action_page(
        self,
        request: HttpRequest,
        queryset: QuerySet[Any],
        form_path: str,
        title: Any,
    ) -> HttpResponse | None:
        """The page of a list action that needs input.

        ``form_path`` is relative to this package. The form's ``save`` returns a message.
        """
        form_class = import_string(f"{__package__}.{form_path}")
        answered = "_answered" in request.POST
        form = form_class(request.POST if answered else None, instance=queryset, user=request.user)
        if message := form.submit():
            self.message_user(request, message, messages.SUCCESS)
            return None
        names = ("action", "select_across", helpers.ACTION_CHECKBOX_NAME)
        selection = [(name, value) for name in names for value in request.POST.getlist(name)]
        return self.render(
            request,
            "action_page.html",
            title=title,
            form=form,
            selection=selection,
            count=queryset.count(),
        )

    @method_decorator([csrf_protect, once])
    def changelist_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        return super().changelist_view(request, *args, **kwargs)

    @method_decorator([csrf_protect, once])
    def delete_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        return super().delete_view(request, *args, **kwargs)

    @method_decorator([csrf_protect, once])
    def changeform_view(
        self,
        request: HttpRequest,
        object_id: str | None = None,
        form_url: str = "",
        extra_context: dict[str, Any] | None = None,
    ) -> HttpResponse:
        add = object_id is None
        if not (self.has_add_permission if add else self.has_view_or_change_permission)(request):
            raise PermissionDenied
        obj = None if add else self.find(request, object_id)
        editable = add or self.has_change_permission(request, obj)
        posted = request.method == "POST"
        if posted and not (editable or self.accepts_post(request)):
            raise PermissionDenied
        form = import_string(self.form_path)(
            *((request.POST, request.FILES) if posted else ()),
            instance=obj or self.model(),
            user=request.user,
            editable=editable,
        )
        if (saved := form.submit()) is not None:
            return self.response_saved(request, form, saved, add)
        title = _("Add %s") if add else _("Change %s") if editable else _("View %s")
        context = {
            **self.admin_site.each_context(request),
            **self._form_context(form),
            "title": title % self.opts.verbose_name,
            "subtitle": str(obj) if obj else None,
            "object_id": object_id,
            "original": obj,
            "is_popup": False,
            "inline_admin_formsets": [],
            "preserved_filters": self.get_preserved_filters(request),
            **(extra_context or {}),
        }
        return self.render_change_form(request, context, add, not add, form_url, obj)

    def accepts_post(self, request: HttpRequest) -> bool:
        """Whether a user who may not change the object pressed a button that they may use."""
        return False

    def response_saved(
        self, request: HttpRequest, form: ActionForm, obj: Any, add: bool
    ) -> HttpResponse:
        """Log what the form saved, and go where the pressed button leads."""
        self.log_saved(request, form, obj, add)
        return self.response_add(request, obj) if add else self.response_change(request, obj)

    def log_saved(self, request: HttpRequest, form: Any, obj: Any, add: bool) -> None:
        """Add a save to the admin's recent actions."""
        log = self.log_addition if add else self.log_change
        log(request, obj, self.construct_change_message(request, form, [], add))

    def delete_model(self, request: HttpRequest, obj: Any) -> None:
        self.delete_queryset(request, self.model._default_manager.filter(pk=obj.pk))

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> None:
        if self.delete_path:
            import_string(self.delete_path)(queryset, user=request.user)
        else:
            super().delete_queryset(request, queryset)

    def _form_context(self, form: ActionForm) -> dict[str, Any]:
        adminform = helpers.AdminForm(form, form.layout(), {}, model_admin=self)  # type: ignore[arg-type]
        return {
            "adminform": adminform,
            "errors": [error for listed in form.errors.values() for error in listed],
            "media": self.media + adminform.media,
        }

    def _url_name(self, name: str) -> str:
        return f"{self.opts.app_label}_{self.opts.model_name}_{name}"


def register_all(site: admin.AdminSite, admins: Mapping[Any, type[FilteredAdmin]]) -> None:
    """Register each model's admin, unless the site already has one for that model."""
    for model, model_admin in admins.items():
        if not site.is_registered(model):
            site.register(model, model_admin)
