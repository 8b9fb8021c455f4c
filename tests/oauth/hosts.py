"""A host that goes through OAuth step by step, with Django's test client as its user's browser."""

import base64
import hashlib
from urllib.parse import parse_qsl, urlencode, urlsplit

from django.contrib.auth.models import Group
from django.test import Client

from mcp_resources.oauth.models import GroupScopes

CALLBACK = "http://127.0.0.1:7777/callback"
VERIFIER = "v" * 50
CHALLENGE = base64.urlsafe_b64encode(hashlib.sha256(VERIFIER.encode()).digest()).decode()[:-1]


def give(group, *scopes):
    group = Group.objects.get_or_create(name=group)[0]
    GroupScopes.objects.update_or_create(group=group, defaults={"scopes": scopes})


def query(url):
    return dict(parse_qsl(urlsplit(url).query))


def form(**fields):
    return urlencode({name: value for name, value in fields.items() if value is not None})


class Host:
    def __init__(self, server, user):
        self.url, self.user = server.url, user
        self.web = Client(headers={"host": f"127.0.0.1:{server.port}"})
        self.web.force_login(user)
        self.client_id = self.register().json()["client_id"]

    def register(self, address="127.0.0.1", **metadata):
        usual = {
            "client_name": "Notebook",
            "redirect_uris": [CALLBACK],
            "token_endpoint_auth_method": "none",
        }
        body = usual | metadata
        return self.web.post("/mcp-oauth/register", body, "application/json", REMOTE_ADDR=address)

    def consent_url(self, **changes):
        usual = {
            "response_type": "code",
            "client_id": self.client_id,
            "redirect_uri": CALLBACK,
            "code_challenge": CHALLENGE,
            "code_challenge_method": "S256",
            "resource": f"{self.url}/mcp",
            "state": "s t&te",
        }
        return f"/mcp-oauth/authorize?{form(**usual | changes)}"

    def ask(self, **changes):
        return self.web.get(self.consent_url(**changes))

    def allow(self, granted=(), **changes):
        return self.web.post(self.consent_url(**changes), {"allow": "", "granted": granted})

    def code(self, granted=(), **changes):
        return query(self.allow(granted, **changes)["Location"])["code"]

    def post(self, endpoint="token", headers=None, **fields):
        body = form(**{"client_id": self.client_id} | fields)
        kind = "application/x-www-form-urlencoded"
        return self.web.post(f"/mcp-oauth/{endpoint}", body, kind, headers=headers)

    def redeem(self, code, **changes):
        usual = {"code_verifier": VERIFIER, "redirect_uri": CALLBACK}
        return self.post(grant_type="authorization_code", code=code, **usual | changes)

    def tokens(self, granted=(), **changes):
        return self.redeem(self.code(granted, **changes)).json()

    def refresh(self, tokens, **more):
        return self.post(grant_type="refresh_token", refresh_token=tokens["refresh_token"], **more)
