"""Tell reviewers and authors by e-mail. The step is saved first, so a failure loses nothing."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from smtplib import SMTPRecipientsRefused
from typing import Any
from urllib.parse import urljoin

from django.contrib.auth import get_user_model
from django.contrib.auth.backends import ModelBackend
from django.core.mail import EmailMessage
from django.db import transaction
from django.urls import NoReverseMatch, reverse
from django.utils.text import Truncator
from django.utils.translation import gettext as _

from mcp_resources.actions import permissions
from mcp_resources.actions.entries import bulk, submissions
from mcp_resources.db import changes
from mcp_resources.models import Entry, Event
from mcp_resources.schemas.times import timestamp

logger = logging.getLogger(__name__)

MAX_LISTED = 50


def send(
    action: Event.Action, entries: Sequence[Entry], user: Any, comment: str, site_url: str
) -> None:
    """Once the transaction commits, send each person concerned one message about this step."""
    # Now, since a draft that is published has no authors any more.
    authors = None if action == Event.Action.SUBMITTED else _authors(entries[0])

    def deliver() -> None:
        try:
            for address, concerned in _recipients(entries, authors, user).items():
                subject, body = _text(action, concerned, user, comment, site_url)
                _deliver(EmailMessage(subject, body, to=[address]), failures)
        except Exception as error:
            failures.append(error)
        if failures:
            logger.error("A review's e-mail was not sent.", exc_info=failures[0])
            cause = type(failures[0]).__name__
            with changes.recording():
                bulk.record(user, ((entry, Event.Action.UNSENT, cause) for entry in entries))

    failures: list[Exception] = []
    if entries:
        transaction.on_commit(deliver, robust=True)


def _deliver(message: EmailMessage, failures: list[Exception]) -> None:
    try:
        message.send()
    except (SMTPRecipientsRefused, ValueError) as error:
        # One bad address must not cost the others their message. A server that is down ends it.
        failures.append(error)


def _authors(entry: Entry) -> set[Any]:
    submitter = entry.events.filter(action=Event.Action.SUBMITTED).order_by("-pk")
    editors = submissions.unpublished_edits().filter(entry=entry)
    return {*submitter.values_list("user", flat=True)[:1], *editors.values_list("user", flat=True)}


def _recipients(
    entries: Sequence[Entry], authors: set[Any] | None, sender: Any
) -> dict[str, list[Entry]]:
    """The entries that each address hears of: as their author, or else as their reviewer."""
    people: Any
    if authors is None:
        people = ModelBackend().with_perm("mcp_resources.publish_entry")
    else:
        people = get_user_model()._default_manager.filter(pk__in=authors - {None})
    found: defaultdict[str, dict[Entry, None]] = defaultdict(dict)
    for person in people.exclude(pk=sender.pk).order_by("pk"):
        if address := getattr(person, person.get_email_field_name(), ""):
            action: permissions.Action = "publish" if authors is None else "view"
            concerned = [entry for entry in entries if permissions.allows(person, action, entry)]
            own = set(submissions.own_drafts(concerned, person)) if authors is None else set()
            found[address] |= dict.fromkeys(entry for entry in concerned if entry not in own)
    return {address: list(concerned) for address, concerned in found.items() if concerned}


def _text(
    action: Event.Action, entries: list[Entry], user: Any, comment: str, site_url: str
) -> tuple[str, str]:
    subject, opening = {
        Event.Action.SUBMITTED: (_("To review: %s"), _("%s asks for a review of:")),
        Event.Action.APPROVED: (_("Approved: %s"), _("%s has approved:")),
        Event.Action.REJECTED: (_("Rejected: %s"), _("%s has rejected:")),
    }[action]
    parts = [opening % (user.get_username() or _("The site"))]
    parts += [_describe(entry, site_url) for entry in entries[:MAX_LISTED]]
    if len(entries) > MAX_LISTED:
        parts.append(_("And %d more.") % (len(entries) - MAX_LISTED))
    if comment:
        parts.append(f"{_('Comment:')}\n{comment}")
    about = entries[0].address if len(entries) == 1 else _("%d entries") % len(entries)
    return subject % Truncator(" ".join(about.split())).chars(120), "\n\n".join(parts) + "\n"


def _describe(entry: Entry, site_url: str) -> str:
    lines = [entry.address]
    if entry.is_embargoed:
        lines.append(_("It goes live no sooner than %s.") % timestamp(entry.publish_at))
    model = "resourcetemplate" if entry.kind == Entry.Kind.TEMPLATE else "resource"
    if site_url:
        with suppress(NoReverseMatch):  # The site has no admin.
            path = reverse(f"admin:mcp_resources_{model}_review", args=[entry.pk])
            lines.append(urljoin(site_url, path))
    return "\n".join(lines)
