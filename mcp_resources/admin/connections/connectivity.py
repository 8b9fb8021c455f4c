"""Test a connection, and confirm the host key that the test showed."""

from django.contrib import messages
from django.core.exceptions import BadRequest, PermissionDenied
from django.http import HttpRequest, HttpResponse, HttpResponseNotAllowed, HttpResponseRedirect
from django.utils.translation import gettext as _
from django.views.decorators.debug import sensitive_variables

from mcp_resources.actions import connections
from mcp_resources.admin.base import ActionAdmin
from mcp_resources.admin.connections.form import HostKeyForm
from mcp_resources.models import Connection
from mcp_resources.types.connections import fingerprint


def test(model_admin: ActionAdmin, request: HttpRequest, connection: Connection) -> HttpResponse:
    """Test a connection as it is stored."""
    if request.method != "POST":
        return HttpResponseNotAllowed(["POST"])
    return run_test(model_admin, request, connection)


@sensitive_variables()
def confirm_host_key(
    model_admin: ActionAdmin, request: HttpRequest, connection: Connection
) -> HttpResponse:
    """Store the key that the operator saw, and test again."""
    request.sensitive_post_parameters = "__ALL__"  # type: ignore[attr-defined]
    if request.method != "POST":
        return HttpResponseNotAllowed(["POST"])
    if not model_admin.has_change_permission(request, connection):
        raise PermissionDenied
    form = HostKeyForm(request.POST, instance=connection, user=request.user)
    if "host_key" in form.errors:
        raise BadRequest
    key = form.cleaned_data["host_key"]
    if (saved := form.submit()) is None:
        return _confirmation(model_admin, request, form, key)
    model_admin.log_change(request, saved, _("Confirmed the host key %s.") % fingerprint(key))
    return run_test(model_admin, request, saved)


def run_test(
    model_admin: ActionAdmin, request: HttpRequest, connection: Connection
) -> HttpResponse:
    """Report the outcome on the connection's page, or ask for a host key to be confirmed."""
    with model_admin.reporting(request):
        outcome = connections.test(connection, user=request.user)
        if outcome.host_key and model_admin.has_change_permission(request, connection):
            initial = {"host_key": outcome.host_key}
            form = HostKeyForm(initial=initial, instance=connection, user=request.user)
            return _confirmation(model_admin, request, form, outcome.host_key)
        if outcome.ok:
            verdict, level = _("The test passed: %s"), messages.SUCCESS
        elif outcome.unverified:
            verdict, level = _("Reached, but not verified: %s"), messages.WARNING
        else:
            verdict, level = _("The test failed: %s"), messages.ERROR
        model_admin.message_user(request, verdict % outcome.message, level)
    page = model_admin.url("change", connection.pk)
    can_view = model_admin.has_view_or_change_permission(request)
    return HttpResponseRedirect(page if can_view else model_admin.url("add"))


def _confirmation(
    model_admin: ActionAdmin, request: HttpRequest, form: HostKeyForm, key: str
) -> HttpResponse:
    connection = form.instance
    return model_admin.render(
        request,
        "host_key.html",
        title=_("Confirm the host key"),
        original=connection,
        form=form,
        algorithm=key.split()[0],
        shown=fingerprint(key),
        confirmed=connection.host_key and fingerprint(connection.host_key),
    )
