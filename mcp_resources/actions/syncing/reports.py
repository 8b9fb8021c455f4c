"""What the admin, the REST API and ``mcp_sync`` say about an entry's repository."""

from dataclasses import dataclass
from datetime import datetime

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from mcp_resources.actions.syncing import looks
from mcp_resources.models import Entry, SyncState

_REASONS = {
    "lfs": gettext_lazy("a Git LFS pointer, and not the file itself"),
    "link": gettext_lazy("a link, which is not followed"),
    "submodule": gettext_lazy("a submodule, which is not followed"),
    "name": gettext_lazy("a name that is not UTF-8, or has a backslash or a control character"),
}


@dataclass(frozen=True)
class Report:
    """The live commit, any that waits, and the last look."""

    commit: str
    message: str
    summary: str
    waiting_commit: str | None
    looked_at: datetime | None
    failure: str | None
    skipped: dict[str, str]
    skipped_count: int


def report(pk: int) -> Report:
    """How an entry stands now."""
    entry = Entry.objects.select_related("live").get(pk=pk)
    state = SyncState.objects.defer("inventory").filter(pk=pk).first() or SyncState()
    if entry.live is None or not looks.is_synced(entry):
        return Report("", "", _("No commit is live."), None, None, None, {}, 0)
    commit, drafted = entry.live.config.get("commit", ""), entry.config.get("commit", "")
    waiting = state.blocked or (drafted if drafted != commit else "")
    if state.blocked:
        summary = _("The commit %(new)s waits until the draft's edits are published or undone.")
    elif waiting:
        summary = _("The commit %(new)s waits as a draft.")
    elif state.seen in ("", commit):
        summary = _("The commit %(live)s is live.")
    else:
        summary = _("The commit %(live)s is live. %(seen)s changed no file, or was rolled back.")
    return Report(
        commit,
        entry.live.config.get("commitMessage", ""),
        summary % {"live": commit[:12], "new": waiting[:12], "seen": state.seen[:12]},
        waiting or None,
        state.looked_at,
        state.failure or None,
        {path: str(_REASONS[reason]) for path, reason in sorted(state.skipped.items())},
        state.skipped_count,
    )
