"""The part of a definition that comes from a repository, which no operator writes."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import islice
from typing import Any

import pydantic
from django.core.exceptions import ValidationError
from django.utils import timezone

from mcp_resources.core import conf
from mcp_resources.core.exceptions import ReadError
from mcp_resources.handlers.bundle_files import Files
from mcp_resources.handlers.definition import Definition
from mcp_resources.handlers.synced import Fetched, SyncedHandler
from mcp_resources.models import Entry, SyncState, Version

MAX_SKIPPED = 100


def with_commit(
    definition: Definition, files: Files, commit: str = "", message: str = "", **fields: Any
) -> Definition:
    """The definition with this commit's files, and with any other ``fields`` replaced."""
    update = {"files": files, "commit": commit, "commit_message": message}
    # model_copy() would keep the cached columns, with the old digest.
    kept = {name: getattr(definition, name) for name in Definition.model_fields}
    config = definition.config.model_copy(update=update)
    return Definition.model_construct(**kept | fields | {"config": config})


def carried_over(
    definition: Definition, entry: Entry, sources: Iterable[Version | None]
) -> Definition:
    """A definition from outside, with the commit of the first source that has the right files.

    A source is one of the entry's versions, or None for its draft.
    """
    if not isinstance(handler := definition.handler, SyncedHandler):
        return definition
    for source in sources if entry.pk else ():
        if (source or entry).type == definition.type:
            with suppress(pydantic.ValidationError):
                old = Definition.of(entry, source).config
                if old.files.reference["count"] and handler.keeps_files(old, definition.config):
                    return with_commit(definition, old.files, old.commit, old.commit_message)
    return with_commit(definition, Files())


def fill(definition: Definition) -> tuple[Definition, Fetched | None]:
    """Fetch the newest commit for a definition that needs one. Others come back as they are."""
    handler = definition.handler
    if not isinstance(handler, SyncedHandler) or definition.config.files.reference["count"]:
        return definition, None
    try:
        fetched = handler.fetch(definition.config)
    except ReadError as error:
        raise ValidationError({"config": str(error)}) from None
    return with_commit(definition, fetched.files, fetched.commit, fetched.message), fetched


def remember(fetches: Mapping[Entry, Fetched | None]) -> None:
    """Have these entries looked at from now on, and note what was fetched for each."""
    for entry, fetched in fetches.items():
        SyncState.objects.get_or_create(entry=entry, defaults={"due_at": next_look()})
        if fetched is not None:
            SyncState.objects.filter(entry=entry).update(
                looked_at=timezone.now(),
                failure="",
                seen=fetched.commit,
                blocked="",
                skipped=dict(islice(fetched.skipped.items(), MAX_SKIPPED)),
                skipped_count=len(fetched.skipped),
                inventory=fetched.inventory,
            )


def next_look(intervals: int = 1) -> datetime:
    """The time after this many intervals."""
    return timezone.now() + timedelta(seconds=conf.current().GIT_POLL_SECONDS * intervals)
