"""Testing an HTTP connection claims only what the server's answers show."""

import pytest

from mcp_resources.actions import connections
from mcp_resources.actions.permissions import SYSTEM
from tests.support.catalogue import draft
from tests.support.upstreams import upstream_server
from tests.support.web import Reply, web_server


@pytest.fixture(autouse=True)
def _loopback(db, configure):
    configure(PRIVATE_HOSTS=["127.0.0.1"])


def verdict(server, path="", key=None, used_by=None):
    data = {"name": "api", "scheme": "http", "host": "127.0.0.1", "port": server.port, "path": path}
    credentials = {"auth": "header", "header": "X-Key", "secret": key} if key else {}
    row = connections.save(data | credentials, user=SYSTEM)
    if used_by:
        config = {"connection": "api"} | ({"url": "{+uri}"} if used_by == "http" else {})
        draft("up://{+uri}", type=used_by, config=config)
    outcome = connections.test(row, user=SYSTEM)
    return "passed" if outcome.ok else "unverified" if outcome.unverified else "failed"


def guarded(seen):
    return Reply(status=200 if seen.headers.get("x-key") == "right" else 401)


@pytest.mark.parametrize(
    ("base", "key", "used_by", "expected"),
    [
        (guarded, "right", None, "passed"),
        (guarded, "wrong", None, "failed"),
        (Reply(b"Welcome"), "wrong", None, "unverified"),
        (Reply(status=404), "wrong", "http", "unverified"),
        (Reply(status=302, headers={"Location": "/login"}), "wrong", None, "unverified"),
        (Reply(b"Welcome"), None, "http", "passed"),
        (Reply(b"Welcome"), None, None, "unverified"),
        (Reply(b"Welcome"), None, "mcp", "failed"),
    ],
)
def test_a_key_passes_only_where_a_wrong_one_is_refused(base, key, used_by, expected):
    with web_server({"*": base}) as web:
        assert verdict(web, "/v1", key, used_by) == expected


@pytest.fixture(scope="module", params=[True, False], ids=["stateless", "handshake"])
def upstream(request):
    with upstream_server(request.param) as upstream:
        yield upstream


@pytest.mark.parametrize(
    ("path", "key", "used_by", "expected"),
    [
        ("/mcp", None, None, "passed"),
        ("/mcp", None, "mcp", "passed"),
        ("/mcp", "unchecked", "mcp", "unverified"),
        ("/mpc", None, None, "unverified"),
        ("/mcpp", None, None, "unverified"),
        ("/mpc", None, "mcp", "failed"),
    ],
)
def test_an_mcp_path_passes_only_if_it_speaks_mcp(upstream, path, key, used_by, expected):
    assert verdict(upstream, path, key, used_by) == expected
