import pytest

from tests.oauth.hosts import Host
from tests.support.catalogue import user


@pytest.fixture
def host(server):
    """A registered host, whose user is not staff and may connect."""
    return Host(server, user(permissions=["connect"], groups=["payroll"]))
