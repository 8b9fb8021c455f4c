"""OAuth clients, from dynamic registration (RFC 7591) or from a client metadata document."""

import asyncio
import re
import secrets
from contextlib import suppress
from datetime import timedelta
from typing import Any
from urllib.parse import urlsplit

import httpx2
import orjson
from asgiref.sync import async_to_sync
from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from django.utils import timezone
from oauth2_provider.validators import AllowedURIValidator

from mcp_resources.auth.verification import digest
from mcp_resources.core import conf
from mcp_resources.core.exceptions import ReadError, TooLarge
from mcp_resources.oauth import grants
from mcp_resources.oauth.models import MAX_URL_LENGTH, Client
from mcp_resources.types import http_client

GRANT_TYPES = ["authorization_code", "refresh_token"]
AUTH_METHODS = ["none", "client_secret_basic", "client_secret_post"]
LOOPBACK = ("localhost", "127.0.0.1", "::1")
MAX_METADATA_BYTES = 16 * conf.KIB
MAX_UNUSED_PER_ADDRESS = 100
FETCH_SECONDS = 5
DEFAULT_AGE, MAX_AGE = 3600, 86_400

_well_formed = AllowedURIValidator(["https", "http"], "URL", allow_path=True, allow_query=True)
# RFC 3986's characters, less the fragment's. Parsers disagree on the host of a URL with others.
_URL = re.compile(rf"[\w.~:/?\[\]@!$&'()*+,;=%-]{{1,{MAX_URL_LENGTH}}}", re.ASCII)


class BadMetadata(Exception):
    """A client's metadata cannot be used. ``code`` is the error of RFC 7591."""

    def __init__(self, message: str, code: str = "invalid_client_metadata") -> None:
        super().__init__(message)
        self.code = code


def register(body: bytes, address: str) -> dict[str, Any]:
    """Register a client. The reply lists only the grant types that this server supports."""
    metadata = _parse(body)
    method = metadata.get("token_endpoint_auth_method") or "client_secret_basic"
    if method not in AUTH_METHODS:
        raise BadMetadata(f"token_endpoint_auth_method must be one of {', '.join(AUTH_METHODS)}.")
    secret = "" if method == "none" else grants.new_secret()
    client = _save(
        secrets.token_hex(16), metadata, address, secret_digest=secret and digest(secret.encode())
    )
    return {
        "client_id": client.client_id,
        "client_id_issued_at": int(timezone.now().timestamp()),
        **({"client_secret": secret, "client_secret_expires_at": 0} if secret else {}),
        **({"client_name": client.name} if client.name else {}),
        "redirect_uris": client.redirect_uris,
        "token_endpoint_auth_method": method,
        "grant_types": GRANT_TYPES,
        "response_types": ["code"],
    }


def find(client_id: str | None) -> Client | None:
    """The stored client with this id."""
    if not _URL.fullmatch(client_id or ""):
        return None
    return Client.objects.filter(client_id=client_id).first()


def discover(client_id: str, address: str) -> Client | None:
    """Like ``find``, and fetches a metadata document that is new or stale."""
    client = find(client_id)
    fresh = client and client.stale_at and client.stale_at > timezone.now()
    if fresh or not client_id.startswith("https://"):
        return client
    if (
        not _is_url(client_id)
        or not (path := urlsplit(client_id).path[1:])
        or http_client.climbs(path)
    ):
        raise BadMetadata("The client_id must be a plain HTTPS URL with a path.")
    body, age = async_to_sync(_fetch)(client_id)
    metadata = _parse(body)
    if metadata.get("client_id") != client_id:
        raise BadMetadata("The client_id in the client's metadata document is not its URL.")
    if not metadata.get("client_name"):
        raise BadMetadata("The client's metadata document has no client_name.")
    methods = _strings(metadata, "token_endpoint_auth_methods_supported", [])
    if "none" not in (metadata.get("token_endpoint_auth_method", "none"), *methods):
        raise BadMetadata('A metadata document needs the token_endpoint_auth_method "none".')
    return _save(client_id, metadata, address, stale_at=timezone.now() + timedelta(seconds=age))


def may_redirect(client: Client, uri: str) -> bool:
    """Whether a URI is registered, exactly. On loopback its port is free (RFC 8252, 7.3)."""
    return _is_redirect(uri) and _portless(uri) in map(_portless, client.redirect_uris)


async def _fetch(url: str) -> tuple[bytes, int]:
    try:
        async with (
            asyncio.timeout(FETCH_SECONDS),
            http_client.send("GET", url, None, {"Accept": "application/json"}) as response,
        ):
            if response.status_code != 200:
                raise ReadError(f"The server answered {response.status_code}.")
            caching = response.headers.get("cache-control", "").lower()
            return await http_client.body(response, MAX_METADATA_BYTES), _age(caching)
    except TooLarge:
        raise _too_large() from None
    except (ReadError, TimeoutError, httpx2.InvalidURL) as error:
        cause = str(error) or "The server did not answer in time."
        raise BadMetadata(f"The client's metadata document cannot be fetched. {cause}") from None


def _age(caching: str) -> int:
    if "no-store" in caching or "no-cache" in caching:
        return 0
    stated = re.search(r"max-age=(\d{1,10})", caching)
    return min(int(stated[1]), MAX_AGE) if stated else DEFAULT_AGE


def _too_large() -> BadMetadata:
    return BadMetadata(f"The client's metadata is longer than {MAX_METADATA_BYTES} bytes.")


def _parse(body: bytes) -> dict[str, Any]:
    if len(body) > MAX_METADATA_BYTES:
        raise _too_large()
    with suppress(ValueError):
        if isinstance(metadata := orjson.loads(body), dict):
            return metadata
    raise BadMetadata("The client's metadata must be a JSON object.")


def _strings(metadata: dict[str, Any], key: str, default: list[str]) -> list[str]:
    value = metadata.get(key) or default
    if not (isinstance(value, list) and all(isinstance(each, str) for each in value)):
        raise BadMetadata(f"{key} must be a list of strings.")
    return value


def _save(client_id: str, metadata: dict[str, Any], address: str, **fields: Any) -> Client:
    if "authorization_code" not in _strings(metadata, "grant_types", GRANT_TYPES):
        raise BadMetadata("grant_types must hold authorization_code: there is no other way in.")
    if not (uris := list(filter(_is_redirect, _strings(metadata, "redirect_uris", [])))):
        message = "redirect_uris needs an HTTPS or loopback URL, without a fragment."
        raise BadMetadata(message, "invalid_redirect_uri")
    if not isinstance(name := metadata.get("client_name") or "", str):
        raise BadMetadata("client_name must be a string.")
    # Drop control characters, which could reorder the text of the consent page.
    name = "".join(filter(str.isprintable, name)).strip()[:100]
    fields.update(name=name, redirect_uris=uris, address=address[:64])
    client, new = Client.objects.update_or_create(client_id=client_id, defaults=fields)
    if new:
        unused = Client.objects.filter(grants=None)
        _keep_newest(unused.filter(address=client.address), MAX_UNUSED_PER_ADDRESS)
        _keep_newest(unused, conf.current().OAUTH_MAX_UNUSED_CLIENTS)
    return client


def _keep_newest(clients: QuerySet[Client], count: int) -> None:
    # Refusing new clients instead would let one flood close registration for good.
    for newest_surplus in clients.order_by("-pk").values_list("pk", flat=True)[count : count + 1]:
        # One that a user has just consented to stays.
        with suppress(IntegrityError), transaction.atomic():
            clients.filter(pk__lte=newest_surplus).delete()


def _is_url(url: str) -> bool:
    with suppress(ValidationError, ValueError):
        if _URL.fullmatch(url) and (parts := urlsplit(url)).port != 0 and "@" not in parts.netloc:
            _well_formed(url)
            return True
    return False


def _is_redirect(uri: str) -> bool:
    return _is_url(uri) and (uri.startswith("https://") or urlsplit(uri).hostname in LOOPBACK)


def _portless(uri: str) -> str:
    parts = urlsplit(uri)
    return uri.replace(f":{parts.port}", "", 1) if parts.scheme == "http" else uri
