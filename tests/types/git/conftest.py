import pytest

from mcp_resources.actions.permissions import SYSTEM
from mcp_resources.actions.syncing import looks, reports
from mcp_resources.models import Entry
from mcp_resources.testing import Client
from tests.support import catalogue
from tests.support.git_servers import NAME, Repository, over_http

ADDRESS = "book://{+path}"


@pytest.fixture
def repository(tmp_path, configure):
    configure(PRIVATE_HOSTS=["127.0.0.1"])
    return Repository(tmp_path / "git")


@pytest.fixture
def web(repository):
    with over_http(repository) as server:
        yield server


@pytest.fixture
def follow(web, db):
    """Publish an entry that follows the repository, and by default publishes new commits."""

    def follow(**config):
        config = {"url": f"{web.url}/{NAME}", "onNewCommit": "publish", **config}
        return catalogue.publish(ADDRESS, type="git", config=config)

    return follow


def entry():
    return Entry.objects.get(address=ADDRESS)


def sync():
    return looks.sync(entry(), user=SYSTEM)


def report():
    return reports.report(entry().pk)


def served():
    """What a client gets, by path."""
    client = Client(catalogue.user())
    uris = [uri for uri in client.resources() if uri.startswith("book://")]
    return {uri.removeprefix("book://"): client.read(uri) for uri in uris}
