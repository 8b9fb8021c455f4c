"""Fixtures that the whole suite shares."""

import os

import pytest
from django.core.management import CommandError
from django.test import TransactionTestCase

from tests.support.clients import REVISIONS, STATELESS, TRANSPORTS
from tests.support.servers import ThreadServer

pytest_plugins = ["tests.support.browser"]

SLOW_FOLDERS = {"deployment", "embedding", "releases"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that drive a browser or start whole sites are slow: ``make test ALL=1`` runs them."""
    for item in items:
        if "browser" in item.fixturenames or item.path.parent.name in SLOW_FOLDERS:
            item.add_marker("slow")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """In CI everything is installed, so a skip fails, unless a contract test does not apply."""
    report = yield
    if report.skipped and os.environ.get("CI") and not hasattr(report, "wasxfail"):
        in_contract = item.function.__module__ == "mcp_resources.testing.contract"
        if in_contract and "Does not apply: " in report.longrepr[-1]:
            return report
        report.outcome, report.longrepr = "failed", f"Skipped in CI: {report.longrepr[-1]}"
    return report


@pytest.fixture(scope="session", autouse=True)
def _flush_again_after_a_deadlock():
    """A stopped server's last query can deadlock with PostgreSQL's TRUNCATE of every table."""
    flush = TransactionTestCase._fixture_teardown

    def flush_twice(case):
        try:
            flush(case)
        except CommandError:
            flush(case)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(TransactionTestCase, "_fixture_teardown", flush_twice)
        yield


@pytest.fixture(scope="session")
def _thread_server():
    server = ThreadServer()
    yield server
    server.stop()


@pytest.fixture
def server(_thread_server, transactional_db, settings):
    """The site on a port. It reads its settings at the test's first MCP request."""
    _thread_server.reset()
    yield _thread_server
    _thread_server.reset()


@pytest.fixture
def configure(settings):
    """Set keys of ``MCP_RESOURCES``. Call it before the first MCP request."""

    def configure(**keys):
        settings.MCP_RESOURCES = {**settings.MCP_RESOURCES, **keys}

    return configure


@pytest.fixture
def dial(server):
    """Connect a client: by default over a websocket, stateless, with a new token."""
    from tests.support import catalogue

    clients = []

    def dial(token="new", transport="websocket", revision=STATELESS, to=server, **options):
        token = catalogue.token() if token == "new" else token
        clients.append(TRANSPORTS[transport](to, token, revision, **options))
        return clients[-1].shake_hands()

    yield dial
    for client in clients:
        client.close()


@pytest.fixture(params=TRANSPORTS)
def transport(request):
    return request.param


@pytest.fixture(params=REVISIONS)
def revision(request):
    return request.param


@pytest.fixture
def dial_each(dial, transport, revision):
    """Like ``dial``, and runs the test over every transport and revision."""
    return lambda token="new", **options: dial(token, transport, revision, **options)


@pytest.fixture
def types(monkeypatch):
    """``register``, for types that last as long as the test."""
    from mcp_resources.handlers import registry

    registry.handlers()
    monkeypatch.setattr(registry, "_handlers", dict(registry._handlers))
    return registry.register


@pytest.fixture
def declarations(monkeypatch):
    """Lets a test use ``@resource``, ``@tool`` and ``@prompt``, and forgets them afterwards."""
    from mcp_resources.handlers import registry
    from mcp_resources.handlers.decorators import prompts, resources, tools

    registry.handlers()
    for module in (resources, prompts, tools):
        monkeypatch.setattr(module, "registered", {})
