"""Match long URIs off the event loop, where one caller's would keep all the others waiting."""

from collections.abc import Callable
from copy import copy
from dataclasses import replace
from typing import TypeVar

from mcp_resources.catalogue.visibility import ResolvedResource, View
from mcp_resources.core import threads

T = TypeVar("T")

# A little more than a URI within the default ``MAX_URI_BYTES`` has once it is escaped.
_MAX_INLINE_CHARACTERS = 25_000


async def look_up(view: View, characters: int, work: Callable[[View], T]) -> T:
    """The result of a function that finds URIs of this length in all. It may only find them."""
    if characters <= _MAX_INLINE_CHARACTERS:
        return work(view)
    return await threads.compute(lambda: work(_with_own_addresses(view)))


async def resolve(view: View, uri: str, label: str | None = None) -> ResolvedResource:
    """``View.resolve``, for a URI of any length."""
    return await look_up(view, len(uri), lambda each: each.resolve(uri, label))


def _with_own_addresses(view: View) -> View:
    # Matching under the lock would make the event loop wait, to apply a publish.
    with view.snapshot.lock:
        snapshot = copy(view.snapshot)
        snapshot.addresses = snapshot.addresses.copy()
    return replace(view, snapshot=snapshot)
