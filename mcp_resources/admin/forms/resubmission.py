"""Act once on a form that a browser sends twice, as it does after a double click."""

import hashlib
import json
import time
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any

from django.contrib import messages
from django.contrib.messages.storage.cookie import MessageDecoder, MessageEncoder
from django.http import HttpRequest, HttpResponseRedirect
from django.utils.crypto import salted_hmac
from django.views.decorators.debug import sensitive_variables

from mcp_resources.actions import errors

REMEMBERED_SECONDS = 60
POLL_SECONDS = 0.05
_IN_PROGRESS = "null"
# What tells a repeat from a second visit: the name that resubmission.js gives a page or, without
# scripts, the token that Django masks anew for each page.
_PAGE_NAMES = ("_page", "csrfmiddlewaretoken")


def once(view: Callable[..., Any]) -> Callable[..., Any]:
    """Give a repeated POST the redirect and the messages that the first one got.

    A view that answers with a page, as for a form with errors, runs again.
    """

    @wraps(view)
    def wrapper(request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        if request.method != "POST" or not any(name in request.POST for name in _PAGE_NAMES):
            return view(request, *args, **kwargs)
        from mcp_resources.server.tools import idempotency_store

        store, key = idempotency_store.store(), _key(request)
        # If the store fails, as on a full disk, run the view: it reports such errors itself.
        with suppress(*errors.ERRORS):
            while not store.add(key, _IN_PROGRESS, REMEMBERED_SECONDS):
                if outcome := json.loads(store.get(key) or _IN_PROGRESS, cls=MessageDecoder):
                    return _replay(request, **outcome)
                time.sleep(POLL_SECONDS)
        response = None
        try:
            response = view(request, *args, **kwargs)
        finally:
            with suppress(*errors.ERRORS):
                if isinstance(response, HttpResponseRedirect):
                    outcome = {"url": response.url, "notices": _waiting_messages(request)}
                    store.set(key, json.dumps(outcome, cls=MessageEncoder), REMEMBERED_SECONDS)
                else:
                    store.delete(key)
        return response

    return wrapper


@sensitive_variables()
def _key(request: HttpRequest) -> str:
    page = next(request.POST[name] for name in _PAGE_NAMES if name in request.POST)
    sent: list[Any] = [str(request.user.pk), request.get_full_path(), page]
    sent += [field for field in request.POST.lists() if field[0] not in _PAGE_NAMES]
    for name in request.FILES:
        for file in request.FILES.getlist(name):
            digest = hashlib.sha256()
            for chunk in file.chunks():
                digest.update(chunk)
            file.seek(0)
            sent.append((name, file.name, digest.hexdigest()))
    # Keyed, because a form may hold a password.
    return salted_hmac(__name__, json.dumps(sent), algorithm="sha256").hexdigest()


def _replay(request: HttpRequest, url: str, notices: list[Any]) -> HttpResponseRedirect:
    # The browser has dropped the first response, and most likely its cookie of messages too.
    waiting = _waiting_messages(request)
    for each in notices:
        if each not in waiting:
            messages.add_message(request, each.level, each.message, each.extra_tags)
    return HttpResponseRedirect(url)


def _waiting_messages(request: HttpRequest) -> list[Any]:
    storage: Any = messages.get_messages(request)
    waiting = list(storage)
    storage.used = False
    for each in waiting:
        # Django translates a lazy message when it stores it, but not once it has been read.
        each.message = str(each.message)
    return waiting
