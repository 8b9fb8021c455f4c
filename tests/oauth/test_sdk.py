"""The official SDK's client, given nothing but the endpoint's URL."""

import asyncio

import httpx2
import pytest

from mcp_resources.actions import collections
from mcp_resources.actions.permissions import SYSTEM
from mcp_resources.oauth.models import Secret
from tests.oauth.hosts import CALLBACK, give, query
from tests.support.catalogue import only, publish


class Storage:
    tokens = client = None

    async def get_tokens(self):
        return self.tokens

    async def set_tokens(self, tokens):
        self.tokens = tokens

    async def get_client_info(self):
        return self.client

    async def set_client_info(self, client):
        self.client = client


@pytest.mark.parametrize(
    ("path", "method"),
    [("/mcp", "none"), ("/mcp/pay", "client_secret_post"), ("/mcp/", "client_secret_basic")],
)
def test_the_sdk_goes_from_a_bare_url_to_a_read_and_refreshes(host, path, method):
    from mcp import Client
    from mcp.client.auth import OAuthClientProvider
    from mcp.client.streamable_http import streamable_http_client
    from mcp.shared.auth import AuthorizationCodeResult, OAuthClientMetadata

    give("payroll", "pay:read")
    publish("docs://pay", "figures", tags=["pay"], access=only("payroll", scopes=["pay:read"]))
    collections.save({"slug": "pay", "tags": ["pay"]}, None, user=SYSTEM)
    answers = []

    def consent(url):
        granted = host.web.get(url).context["scopes"]
        answers.append(query(host.web.post(url, {"allow": "", "granted": granted})["Location"]))

    async def answer():
        return AuthorizationCodeResult(**answers[-1])

    async def read():
        metadata = OAuthClientMetadata(redirect_uris=[CALLBACK], token_endpoint_auth_method=method)
        auth = OAuthClientProvider(
            host.url + path,
            metadata,
            Storage(),
            lambda url: asyncio.to_thread(consent, url),
            answer,
        )
        async with (
            httpx2.AsyncClient(auth=auth, verify=False, timeout=20) as http,
            Client(streamable_http_client(host.url + path, http_client=http)) as client,
        ):
            assert (await client.read_resource("docs://pay")).contents[0].text == "figures"
            auth.context.token_expiry_time = 1
            assert [each.uri for each in (await client.list_resources()).resources] == [
                "docs://pay"
            ]

    asyncio.run(read())
    assert len(answers) == 1
    assert Secret.objects.filter(kind="refresh").count() == 2
