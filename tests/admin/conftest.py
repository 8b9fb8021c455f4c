import pytest
from django.test import Client

from tests.support import catalogue


@pytest.fixture
def operator(db):
    """A client that is signed in as staff with these permissions."""

    def operator(*permissions, name="operator"):
        client = Client()
        client.force_login(catalogue.user(name, permissions=permissions, is_staff=True))
        return client

    return operator
