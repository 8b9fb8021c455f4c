"""The admin of connections."""

from typing import Any

from django.contrib import admin
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern
from django.utils.decorators import method_decorator
from django.utils.translation import gettext_lazy as _
from django.views.decorators.debug import sensitive_post_parameters, sensitive_variables

from mcp_resources.admin import labels
from mcp_resources.admin.base import ActionAdmin
from mcp_resources.admin.forms.base import ActionForm
from mcp_resources.admin.forms.owner_field import OwnerFilter
from mcp_resources.models import Connection


class ConnectionAdmin(ActionAdmin):
    form_path = "mcp_resources.admin.connections.form.ConnectionForm"
    delete_path = "mcp_resources.actions.connections.delete"
    change_form_template = "admin/mcp_resources/connection_form.html"
    list_display = ["name", "address", "auth", "state"]
    list_filter = ["scheme", OwnerFilter]
    list_select_related = ["owner"]
    search_fields = ["name", "host"]

    class Media:
        js = ["mcp_resources/connections.js"]

    def get_pages(self) -> list[URLPattern]:
        return [
            self.page("<int:pk>/test/", "test", "connections.connectivity.test"),
            self.page(
                "<int:pk>/host-key/", "host_key", "connections.connectivity.confirm_host_key"
            ),
        ]

    @admin.display(description=_("address"), ordering="host")
    def address(self, connection: Connection) -> str:
        return connection.url

    @admin.display(description=_("still needs"))
    def state(self, connection: Connection) -> str:
        if connection.lacks_secret:
            need = _("Its secret")
        elif connection.scheme == Connection.Scheme.SFTP and not connection.host_key:
            need = _("A confirmed host key")
        else:
            return ""
        return labels.badges(("changed", need))

    @method_decorator(sensitive_post_parameters())
    @sensitive_variables()
    def changeform_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        return super().changeform_view(request, *args, **kwargs)

    def response_saved(
        self, request: HttpRequest, form: ActionForm, obj: Any, add: bool
    ) -> HttpResponse:
        if "_test" not in request.POST:
            return super().response_saved(request, form, obj, add)
        from mcp_resources.admin.connections.connectivity import run_test

        self.log_saved(request, form, obj, add)
        return run_test(self, request, obj)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        from mcp_resources.actions import connections

        deleted, counts, needed, protected = super().get_deleted_objects(objs, request)
        try:
            connections.check_unused(objs, request.user)
        except ValidationError as error:
            protected = error.messages
        return deleted, counts, needed, protected
