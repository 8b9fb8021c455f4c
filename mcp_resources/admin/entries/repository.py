"""The panel of an entry that follows a repository, and its Sync now."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect

from mcp_resources.actions.bundles import held_changes
from mcp_resources.actions.syncing import looks, reports
from mcp_resources.admin.base import ActionAdmin
from mcp_resources.handlers.bundle_files import Files
from mcp_resources.models import Entry

MAX_HELD = 20


def panel(request: HttpRequest, entry: Entry) -> dict[str, Any]:
    """What the entry's form shows of its repository."""
    if entry.live is None or not looks.is_synced(entry):
        return {}
    report, held = reports.report(entry.pk), {}
    if report.waiting_commit:
        sides = Files.within(entry.live.config), Files.within(entry.config)
        held = held_changes.reasons_to_wait(entry.address, *sides)
    return {
        "repository": report,
        "skipped_files": list(report.skipped.items()),
        "held_files": list(held.items())[:MAX_HELD],
        "can_sync": looks.may_sync(request.user, entry),
    }


def sync(model_admin: ActionAdmin, request: HttpRequest, entry: Entry) -> HttpResponse:
    """Look for a new commit, and go back to the form."""
    if request.method == "POST":
        with model_admin.reporting(request):
            looks.sync(entry, user=request.user)
            report = reports.report(entry.pk)
            level = messages.WARNING if report.waiting_commit else messages.SUCCESS
            level = messages.ERROR if report.failure else level
            model_admin.message_user(request, report.failure or report.summary, level)
    return HttpResponseRedirect(model_admin.url("change", entry.pk))
