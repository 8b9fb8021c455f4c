"""Tell a listener when its ``prompts/list`` would differ, and at no other time."""

from collections.abc import Callable, Hashable, Iterable

import orjson

from mcp_resources.catalogue import declared, prompts
from mcp_resources.catalogue.visibility import View
from mcp_resources.core import threads
from mcp_resources.handlers.decorators import prompts as code_prompts
from mcp_resources.server.background import BackgroundTasks

LIST_CHANGED = "notifications/prompts/list_changed"


class PromptWatch:
    """What one listener was last told of the prompts."""

    def __init__(self, view: Callable[[], View | None], notify: Callable[[str], None]) -> None:
        self.view, self.notify = view, notify
        self.seen = view()
        self.fingerprint = _fingerprint(self.seen)


def recheck(watches: Iterable[PromptWatch], tasks: BackgroundTasks) -> None:
    """Notify those whose prompts have changed. Callers who see the same share the work."""
    fingerprints: dict[Hashable, int] = {}
    for watch in watches:
        old, new = watch.seen, watch.view()
        audience = new and new.audience
        if audience not in fingerprints:
            fingerprints[audience] = _fingerprint(new)
        if watch.fingerprint != fingerprints[audience]:
            watch.notify(LIST_CHANGED)
        elif code_prompts.registered and audience != (old and old.audience):
            tasks.spawn(_compare_declared(watch, old, new))
        watch.seen, watch.fingerprint = new, fingerprints[audience]


def _fingerprint(view: View | None) -> int:
    entries = prompts.in_view(view) if view else ()
    return hash(frozenset(orjson.dumps(prompts.descriptor(entry)) for entry in entries))


async def _compare_declared(watch: PromptWatch, *views: View | None) -> None:
    """The code's prompts never change, but a caller's groups or collection can."""
    declarations = code_prompts.registered.values()
    try:
        ids = await declared.group_ids(declarations)
    except threads.DATABASE_ERRORS:
        watch.notify(LIST_CHANGED)
        return
    old, new = (declared.in_view(view, declarations, ids) if view else [] for view in views)
    if old != new:
        watch.notify(LIST_CHANGED)
