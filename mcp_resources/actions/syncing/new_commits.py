"""Decide what a new commit does to an entry: it is published, or it waits."""

from enum import StrEnum
from typing import Any

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from mcp_resources.actions import permissions
from mcp_resources.actions.bundles import held_changes
from mcp_resources.actions.entries import (
    bulk,
    drafts,
    publish_checks,
    publishing,
    review_mail,
    submissions,
)
from mcp_resources.actions.permissions import SYSTEM
from mcp_resources.actions.syncing import fetched_files
from mcp_resources.actions.syncing.fetched_files import with_commit
from mcp_resources.actions.validation import EntrySpec
from mcp_resources.core import conf
from mcp_resources.db import changes
from mcp_resources.handlers.bundle_files import Files
from mcp_resources.handlers.definition import Definition
from mcp_resources.handlers.synced import SyncedHandler
from mcp_resources.models import Entry, Event, SyncState
from mcp_resources.schemas.entries import EntryState


class Outcome(StrEnum):
    """What a look at a repository came to."""

    UNCHANGED = "unchanged"
    PUBLISHED = "published"
    DRAFTED = "drafted"
    BLOCKED = "blocked"
    FAILED = "failed"


def take_newest(entry: Entry, state: SyncState) -> Outcome:
    """Look at a published entry's repository, and act on a new commit. Hold the lease.

    Raises ``ReadError`` or ``ValidationError``, and ``Conflict`` if the entry changes meanwhile.
    """
    live = publish_checks.stored_definition(entry, entry.live)
    draft, handler = publish_checks.stored_definition(entry), live.handler
    assert isinstance(handler, SyncedHandler)
    head = handler.head(live.config)
    if head == state.seen or _was_rolled_back(entry, head):
        SyncState.objects.filter(entry=entry).update(seen=head, blocked="")
        return Outcome.UNCHANGED
    # Any publish would make a deferred edit the draft, over the one that is there.
    has_deferred = bool(drafts.deferred_edits([entry]))
    is_edited = has_deferred or not _differs_only_by_commit(draft, live)
    # And it would take the place of edits that are scheduled.
    is_in_the_way = is_edited and (_must_wait(live) or entry.is_scheduled)
    if head != live.config.commit and (has_deferred or is_in_the_way):
        SyncState.objects.filter(entry=entry).update(blocked=head)
        return Outcome.BLOCKED

    stored = filter(None, (live.files, draft.files))
    fetched = handler.fetch(live.config, bytes(state.inventory), stored)
    commit = fetched.files, fetched.commit, fetched.message
    # A label is for one version, so these are counted.
    new, prepared = with_commit(live, *commit, version=""), None
    if fetched.files == live.files:
        # A commit that waits has been undone.
        outcome, wanted = Outcome.UNCHANGED, draft if is_edited else live
    elif _must_wait(live) or _is_held(live, new, is_edited):
        publish_checks.check(new, SYSTEM)
        is_same = fetched.files == draft.files
        outcome, wanted = Outcome.DRAFTED, draft if is_same else new
    else:
        prepared = publish_checks.prepare(new, user=SYSTEM)
        outcome, wanted = Outcome.PUBLISHED, draft if is_edited else new
    is_behind = is_edited and draft.type == live.type and draft.files != fetched.files
    if is_behind and handler.keeps_files(live.config, draft.config):
        # The edits stay, and publishing them will not bring back files that the branch has lost.
        wanted = with_commit(draft, *commit)
    with changes.recording():
        bulk.lock([entry])
        if wanted is not draft:
            _write_draft(entry, wanted, SYSTEM)
            if outcome == Outcome.DRAFTED:
                submissions.start([entry], fetched.message, user=SYSTEM)
                review_mail.send(Event.Action.SUBMITTED, [entry], SYSTEM, fetched.message, "")
        if prepared:
            publishing.write_versions({entry: prepared}, user=SYSTEM)
        fetched_files.remember({entry: fetched})
    return outcome


def pin_commit(entry: Entry, *, user: Any) -> None:
    """Give a draft that has no commit the newest one, so that a reviewer sees what goes live."""
    permissions.require(user, "change", entry)
    definition = publish_checks.stored_definition(entry)
    if definition.handler.fetched_fields:
        permissions.require_for_config(user, definition)
        definition, fetched = fetched_files.fill(definition)
        if fetched:
            with changes.recording():
                _write_draft(entry, definition, user)
                fetched_files.remember({entry: None if entry.live_id else fetched})


def _was_rolled_back(entry: Entry, commit: str) -> bool:
    """Whether a rollback passed over this commit. If it changed the ref, ``seen`` cannot tell."""
    actions = (Event.Action.PUBLISHED, Event.Action.ROLLED_BACK)
    last = entry.events.filter(action__in=actions).order_by("pk").last()
    if last is None or last.action != Event.Action.ROLLED_BACK:
        return False
    assert entry.live is not None
    is_live = entry.live.config.get("commit") == commit
    return not is_live and entry.versions.filter(config__commit=commit).exists()


def _must_wait(live: Definition) -> bool:
    return conf.current().REQUIRE_REVIEW or live.config.on_new_commit == "draft"


def _is_held(live: Definition, new: Definition, is_edited: bool) -> bool:
    """Whether a restricted file keeps a commit from being published."""
    reasons = held_changes.reasons_to_wait(live.address, live.config.files, new.config.files)
    if reasons and is_edited:
        path, reason = next(iter(reasons.items()))
        message = _(
            'A new commit has to wait as a draft, for "%(path)s": %(reason)s. The draft holds '
            "someone's edits, so publish or undo those first."
        )
        raise ValidationError(message % {"path": path, "reason": reason})
    return bool(reasons)


def _differs_only_by_commit(draft: Definition, live: Definition) -> bool:
    if draft.type != live.type or draft.version not in ("", live.version):
        return False
    first, second = (with_commit(each, Files(), version="").to_json() for each in (draft, live))
    return first == second


def _write_draft(entry: Entry, definition: Definition, user: Any) -> None:
    spec = EntrySpec(definition, EntryState())
    drafts.write_drafts([(entry, spec)], user=user, detail=f"commit {definition.config.commit}")
