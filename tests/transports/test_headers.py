"""Seeded property tests of the headers that we read."""

from contextlib import suppress

from hypothesis import example, given

from mcp_resources.protocol.errors import RpcError
from mcp_resources.transports import headers
from tests.support.properties import joined, seeded


@seeded
@given(joined("application/json", "*/*", *',;="/ \xff', ";q=", "0", "nan", ";a*=", "x''", "%ff"))
@example("application/json;a*=x''%ff")
def test_any_accept_header_is_understood_or_refused(accept):
    with suppress(RpcError):
        assert any(headers.accepted(accept.encode("latin-1"), None))


@seeded
@given(joined("=?base64?", "?=", "YQ==", "/w==", *"a= \xff", max_size=4))
def test_only_a_header_that_spells_the_uri_mirrors_it(name):
    sent = {headers.VERSION: b"1", b"mcp-method": b"resources/read"}
    with suppress(RpcError):
        sent[b"mcp-name"] = name.encode("latin-1")
        headers.check_mirrors(sent, "resources/read", {"uri": "a"}, "1")
        assert name.strip() in ("a", "=?base64?YQ==?=")
