"""The client of the OpenID provider. Authlib loads when it is first needed."""

from functools import cache
from typing import Any

from django.conf import settings

OFFLINE_SCOPE = "offline_access"


def client() -> Any:
    """Authlib's client for the provider in the settings. Raises one of ``errors()``."""
    return _client(settings.OIDC_ISSUER, settings.OIDC_CLIENT_ID, settings.OIDC_CLIENT_SECRET)


def errors() -> tuple[type[Exception], ...]:
    """What an exchange with the provider raises when it fails."""
    from authlib.common.errors import AuthlibBaseError
    from joserfc.errors import JoseError
    from requests import RequestException

    return AuthlibBaseError, JoseError, RequestException, ValueError


def scope() -> str:
    """What a login asks for. Some providers refuse a login over a scope that they do not list."""
    scopes = dict.fromkeys(["openid", *settings.OIDC_SCOPES])
    if OFFLINE_SCOPE not in client().server_metadata.get("scopes_supported", [OFFLINE_SCOPE]):
        scopes.pop(OFFLINE_SCOPE, None)
    return " ".join(scopes)


def account_prompt() -> str:
    """The ``prompt`` that lets a user choose an account. Every provider must know ``login``."""
    supported = client().server_metadata.get("prompt_values_supported", ())
    return "select_account" if "select_account" in supported else "login"


def audience() -> dict[str, Any]:
    """Authlib's options for accepting only an ID token that is meant for this site."""
    return {"aud": {"essential": True, "value": settings.OIDC_CLIENT_ID}}


def claims_of(token: dict[str, Any]) -> dict[str, Any]:
    """The verified claims in a token's ``userinfo``, over those of the userinfo endpoint."""
    has_endpoint = client().server_metadata.get("userinfo_endpoint")
    return {**(client().userinfo(token=token) if has_endpoint else {}), **token["userinfo"]}


@cache
def _client(issuer: str, client_id: str, secret: str) -> Any:
    from authlib.integrations.django_client import OAuth

    provider = OAuth().register(
        "provider",
        client_id=client_id,
        client_secret=secret,
        server_metadata_url=f"{issuer.rstrip('/')}/.well-known/openid-configuration",
        client_kwargs={"code_challenge_method": "S256", "default_timeout": 10},
    )
    named = provider.load_server_metadata().get("issuer", "")
    if named.rstrip("/") != issuer.rstrip("/"):
        raise ValueError(f"OIDC_ISSUER is {issuer}, but the provider calls itself {named}.")
    return provider
