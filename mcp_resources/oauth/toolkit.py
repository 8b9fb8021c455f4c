"""django-oauth-toolkit's request handling, independent of the site's ``OAUTH2_PROVIDER``.

It supports two grant types: the authorization code and the refresh token.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from django.http import HttpRequest
from oauth2_provider.oauth2_backends import OAuthLibCore
from oauthlib import oauth2

from mcp_resources.core import conf
from mcp_resources.oauth import grants
from mcp_resources.oauth.validator import Validator

_serving = ContextVar("serving", default=False)


class _Server(oauth2.AuthorizationEndpoint, oauth2.TokenEndpoint, oauth2.RevocationEndpoint):  # type: ignore[misc]
    def __init__(self, validator: Validator) -> None:
        code = oauth2.AuthorizationCodeGrant(validator, post_auth=[validator.check_authorization])
        types = {"authorization_code": code, "refresh_token": oauth2.RefreshTokenGrant(validator)}
        seconds = conf.current().OAUTH_ACCESS_SECONDS
        bearer = oauth2.BearerToken(validator, grants.new_secret, seconds)
        oauth2.AuthorizationEndpoint.__init__(self, "code", bearer, {"code": code})
        oauth2.TokenEndpoint.__init__(self, "authorization_code", bearer, types)
        oauth2.RevocationEndpoint.__init__(self, validator)


class Core(OAuthLibCore):  # type: ignore[misc]
    """Serves one request."""

    def __init__(self, request: HttpRequest) -> None:
        # The parent would build the validator and server of the site's own settings.
        self.validator = Validator(request)
        self.server = _Server(self.validator)

    def extract_headers(self, request: HttpRequest) -> dict[str, str]:
        # The validator reads them from Django's request.
        return {}


@contextmanager
def serving(request: HttpRequest) -> Iterator[Core]:
    """Yield a ``Core`` and mute oauthlib meanwhile, since its debug log holds codes and tokens."""
    previous = _serving.set(True)
    try:
        yield Core(request)
    finally:
        _serving.reset(previous)


for _name in [each for each in list(logging.root.manager.loggerDict) if "oauthlib." in each]:
    logging.getLogger(_name).addFilter(lambda record: not _serving.get())
