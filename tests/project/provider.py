"""An OpenID provider on a loopback port, which signs in whoever ``claims`` describes."""

import base64
import hashlib
import html
import json
import secrets
import threading
import time
from contextlib import contextmanager
from urllib.parse import urlencode

import httpx2
from django.contrib.auth import get_user
from django.test import Client
from joserfc import jwt
from joserfc.jwk import ECKey
from werkzeug import Request, Response
from werkzeug.serving import make_server

CLIENT_ID, CLIENT_SECRET = "site", "secret"


class Provider:
    def __init__(self):
        self.key = self.signing_key = ECKey.generate_key("P-256", {"kid": "1"})
        self.claims, self.userinfo = {"sub": "1"}, {}
        self.scopes = ["openid", "profile", "email", "offline_access"]
        self.is_down, self.refreshes_id_tokens = False, True
        # Each works once. Removing a user ends theirs.
        self.refresh_tokens = set()

    def answer(self, request):
        if self.is_down:
            return Response("Back soon", status=503)
        if (token := request.form.get("refresh_token")) and token not in self.refresh_tokens:
            return Response('{"error": "invalid_grant"}', 400, mimetype="application/json")
        if request.path == "/authorize":
            self.asked = request.args
            answer = urlencode({"code": "code", "state": self.asked["state"]})
            self.back = f"{self.asked['redirect_uri']}?{answer}"
            cancelled = self.back.replace("code=code", "error=access_denied")
            links = {"Go on": self.back, "Cancel": cancelled}
            page = " ".join(f'<a href="{html.escape(to)}">{name}</a>' for name, to in links.items())
            return Response(page, mimetype="text/html")
        documents = {
            "/.well-known/openid-configuration": self.metadata,
            "/keys": lambda: {"keys": [self.key.as_dict(private=False)]},
            "/token": lambda: self.tokens(request),
            "/userinfo": lambda: {"sub": self.claims["sub"], **self.userinfo},
        }
        if request.path not in documents:
            return Response(status=404)
        return Response(json.dumps(documents[request.path]()), mimetype="application/json")

    def metadata(self):
        return {
            "issuer": self.url,
            "authorization_endpoint": f"{self.url}/authorize",
            "token_endpoint": f"{self.url}/token",
            "userinfo_endpoint": f"{self.url}/userinfo",
            "jwks_uri": f"{self.url}/keys",
            "id_token_signing_alg_values_supported": ["ES256"],
            "scopes_supported": self.scopes,
        }

    def tokens(self, request):
        if is_refresh := request.form["grant_type"] == "refresh_token":
            self.refresh_tokens.remove(request.form["refresh_token"])
        else:
            proof = hashlib.sha256(request.form["code_verifier"].encode()).digest()
            assert base64.urlsafe_b64encode(proof).decode()[:-1] == self.asked["code_challenge"]
        assert request.authorization.password == CLIENT_SECRET
        now = int(time.time())
        usual = {"iss": self.url, "aud": CLIENT_ID, "iat": now, "exp": now + 60}
        claims = {**usual, "nonce": self.asked["nonce"], **self.claims}
        signed = jwt.encode({"alg": "ES256", "kid": "1"}, claims, self.signing_key)
        tokens = {"access_token": "access", "token_type": "Bearer"}
        if self.refreshes_id_tokens or not is_refresh:
            tokens["id_token"] = signed
        if "offline_access" in self.asked["scope"]:
            tokens["refresh_token"] = secrets.token_hex()
            self.refresh_tokens.add(tokens["refresh_token"])
        return tokens


@contextmanager
def openid_provider():
    provider = Provider()
    server = make_server("127.0.0.1", 0, Request.application(provider.answer), threaded=True)
    provider.url = f"http://127.0.0.1:{server.port}"
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    try:
        yield provider
    finally:
        server.shutdown()


def sign_in(provider, next="", **claims):
    """The callback's response, and who is signed in after it."""
    provider.claims, client = {"sub": "1", **claims}, Client()
    httpx2.get(client.get("/accounts/sso/", {"next": next})["Location"], verify=False)
    return client.get(provider.back), get_user(client)
