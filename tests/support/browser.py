"""Chromium, driven by Playwright: one browser for the session, and a fresh page for each test."""

import asyncio
import functools
import inspect
import shutil

import pytest
from django.conf import settings
from django.test import Client


def _confine_to_calls(loop, patch):
    """Mark Playwright's event loop as running only during its own calls.

    It leaves the mark on the thread between them, where it would stop the ORM and asyncio.run().
    """
    from playwright._impl import _sync_base
    from playwright.sync_api import _generated

    def confined(function):
        @functools.wraps(function)
        def call(*args, **kwargs):
            __tracebackhide__ = True
            outer = asyncio._get_running_loop()
            asyncio._set_running_loop(loop)
            try:
                return function(*args, **kwargs)
            finally:
                asyncio._set_running_loop(outer)

        return call

    for module in (_sync_base, _generated):
        for _, cls in inspect.getmembers(module, inspect.isclass):
            for name, member in list(vars(cls).items()):
                if cls.__module__ != module.__name__:
                    break
                if isinstance(member, property) and cls is _sync_base.EventInfo:
                    patch.setattr(cls, name, property(confined(member.fget)))
                elif inspect.isfunction(member):
                    patch.setattr(cls, name, confined(member))
    asyncio._set_running_loop(None)


@pytest.fixture(scope="session")
def browser():
    executable = shutil.which("chromium") or shutil.which("chromium-browser")
    if executable is None:
        pytest.skip("chromium is not on PATH")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=20_000)
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        loop = asyncio.get_running_loop()
        _confine_to_calls(loop, patch)
        chromium = playwright.chromium.launch(executable_path=executable)
        yield chromium
        chromium.close()
        asyncio._set_running_loop(loop)
    asyncio._set_running_loop(None)


@pytest.fixture
def browse(browser, server):
    """Open a page on ``server``, signed in as this user. A script's error fails the test."""
    contexts, errors = [], []

    def browse(user=None, **options):
        context = browser.new_context(base_url=server.url, **options)
        contexts.append(context)
        context.on("weberror", lambda event: errors.append(event.error))
        if user is not None:
            client, name = Client(), settings.SESSION_COOKIE_NAME
            client.force_login(user)
            cookie = {"name": name, "value": client.cookies[name].value, "url": server.url}
            context.add_cookies([cookie])
        return context.new_page()

    yield browse
    for context in contexts:
        context.close()
    assert errors == []


@pytest.fixture
def page(browse, admin_user):
    """A page that is signed in as a superuser."""
    return browse(admin_user)
