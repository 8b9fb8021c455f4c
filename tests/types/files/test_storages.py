"""Storages other than the disk and plain S3."""

import gzip
from contextlib import contextmanager
from contextvars import ContextVar

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import FileSystemStorage, InMemoryStorage, storages

from mcp_resources.testing import McpError
from tests.support.catalogue import publish, token
from tests.support.servers import eventually
from tests.types.files.conftest import on

TENANT = ContextVar("tenant", default="")


class Flat(InMemoryStorage):
    """Lists as django-storages does for Azure: whole names, at every depth."""

    location = ""

    def list_all(self, path):
        folders, files = super().listdir(path)
        deeper = (name for folder in folders for name in self.list_all(f"{path}/{folder}"))
        return [*(f"{path}/{name}" for name in files), *deeper]

    def listdir(self, path):
        return [], self.list_all(path)

    def path(self, name):
        return f"/{name}"

    def _relative_path(self, name):
        return name

    def _save(self, name, content):
        super()._save(name, content)
        return name


class PerTenant(FileSystemStorage):
    @property
    def location(self):
        return f"{self.base_location}/{TENANT.get()}"


@contextmanager
def as_tenant(ctx):
    mark = TENANT.set(ctx.user.username)
    try:
        yield
    finally:
        TENANT.reset(mark)


@pytest.fixture(params=["django.core.files.storage.InMemoryStorage", f"{__name__}.Flat"])
def storage(request, db, settings, configure):
    settings.STORAGES = {**settings.STORAGES, "files": {"BACKEND": request.param}}
    configure(STORAGES=["files"])
    for name in ("docs/a.md", "docs/sub/b.md", "other/c.md"):
        storages["files"].save(name, ContentFile(name.encode()))
    publish("docs://{+path}", type="storage", config={"storage": "files", "prefix": "docs/"})
    return storages["files"]


def test_any_storage_is_listed_and_read(storage, client):
    read = {uri: client.read(uri) for uri in client.resources()}
    assert read == {"docs://a.md": "docs/a.md", "docs://sub/b.md": "docs/sub/b.md"}
    assert not client.finds("docs://c.md")


def test_a_storages_error_reaches_the_client_without_its_text(storage, client, monkeypatch):
    def size(name):
        raise RuntimeError("https://blobs.test/?sig=hunter2")

    monkeypatch.setattr(storage, "size", size)
    with pytest.raises(McpError, match="The storage failed") as caught:
        client.read("docs://a.md")
    assert "hunter2" not in str(caught.value)


def test_tenants_of_one_storage_share_no_listing_or_copy(dial, settings, configure, tmp_path):
    files = {"BACKEND": f"{__name__}.PerTenant", "OPTIONS": {"location": tmp_path}}
    settings.STORAGES = {**settings.STORAGES, "files": files}
    configure(STORAGES=["files"], HANDLER_CONTEXT=as_tenant)
    cached = {"serverTtlMs": 60_000}
    publish("docs://{+path}", type="storage", config={"storage": "files"}, cache=cached)
    for tenant in ("north", "south"):
        (tmp_path / tenant).mkdir()
        for name in ("a.txt", tenant):
            (tmp_path / tenant / name).write_text(tenant)
        client = dial(token(tenant))
        assert client.text("docs://a.txt") == tenant
        assert list(eventually(client.resources)) == ["docs://a.txt", f"docs://{tenant}"]


@on("s3")
def test_a_compressed_object_is_unpacked_within_the_limit(place, client, configure):
    key, body = f"{place.path.name}/a.txt", gzip.compress(b"x" * 10_000)
    place.s3.put_object(Bucket="files", Key=key, Body=body, ContentEncoding="gzip")
    place.publish()
    assert client.read("docs://a.txt") == "x" * 10_000
    configure(MAX_CONTENT_BYTES=9_999)
    with pytest.raises(McpError, match="limit"):
        client.read("docs://a.txt")
