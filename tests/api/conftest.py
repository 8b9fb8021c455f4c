"""A client of the REST API."""

import json

import pytest
from django.test import Client

from tests.support import catalogue


class Api:
    """Calls ``/api/mcp/`` with a token, and with JSON bodies."""

    def __init__(self, token):
        self.token = token
        self.client = Client(enforce_csrf_checks=True, headers={"Authorization": f"Bearer {token}"})

    def send(self, method, path, body=None, *, content_type="application/json", **headers):
        data = b"" if body is None else body if isinstance(body, bytes) else json.dumps(body)
        url = path if path.startswith(("/", "http")) else f"/api/mcp/{path}"
        return self.client.generic(method, url, data, content_type, headers=headers)

    def __call__(self, method, path, body=None, status=200, **options):
        """The JSON of a reply that has this status."""
        response = self.send(method, path, body, **options)
        assert response.status_code == status, response.content
        return response.json() if response.content else None


@pytest.fixture
def api(db):
    """A superuser's client."""
    catalogue.user("root", is_superuser=True)
    return Api(catalogue.token("root", scopes=["catalogue:manage"]))


@pytest.fixture
def api_with(db):
    """Make the client of an operator who has these permissions."""

    def make(*permissions):
        name = "-".join(("operator", *permissions))[:150]
        catalogue.user(name, permissions=permissions)
        return Api(catalogue.token(name, scopes=["catalogue:manage"]))

    return make
