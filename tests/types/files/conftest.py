"""One empty folder per test, on each kind of back end. The servers last the whole session."""

from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any

import pytest

from mcp_resources.actions import connections
from mcp_resources.actions.permissions import SYSTEM
from mcp_resources.handlers import registry
from tests.support import catalogue, file_servers

EVERY = ("directory", "storage", "s3", "ftp", "ftps", "sftp")
ON_DISK = ("directory", "storage", "ftp", "sftp")
REMOTE = ("ftp", "ftps", "sftp")

_numbers = count()


def on(*kinds):
    """Run a test on these back ends only."""
    return pytest.mark.parametrize("place", kinds, indirect=True)


@dataclass
class Place:
    type: str
    config: dict
    path: Path
    running: Any = None
    s3: Any = None

    def put(self, files):
        for name, content in files.items():
            data = content.encode() if isinstance(content, str) else content
            if self.s3:
                self.s3.put_object(Bucket="files", Key=f"{self.path.name}/{name}", Body=data)
            else:
                (self.path / name).parent.mkdir(parents=True, exist_ok=True)
                (self.path / name).write_bytes(data)

    def remove(self, name):
        if self.s3:
            self.s3.delete_object(Bucket="files", Key=f"{self.path.name}/{name}")
        else:
            (self.path / name).unlink()

    def at(self, name):
        """The config for something inside the folder."""
        key = "prefix" if self.type == "storage" else "path"
        return self.config | {key: f"{self.config[key]}/{name}"}

    def publish(self, address="docs://{+path}", config=None, **fields):
        config = self.config | (config or {})
        return catalogue.publish(address, type=self.type, config=config, **fields)

    def folder(self, **config):
        handler = registry.find(self.type)
        valid = handler.Config.model_validate(self.config | config)
        return handler.folder(valid, handler.load(valid))


@pytest.fixture(scope="session")
def file_root(tmp_path_factory):
    return tmp_path_factory.mktemp("files")


@pytest.fixture(scope="session")
def started(file_root):
    starters = {
        "ftp": lambda: file_servers.ftp_server(file_root),
        "ftps": lambda: file_servers.ftp_server(file_root, tls=True),
        "sftp": lambda: file_servers.sftp_server(file_root),
        "s3": file_servers.s3_server,
    }
    with ExitStack() as stack:
        yield cache(lambda kind: stack.enter_context(starters[kind]()))


@pytest.fixture(params=EVERY)
def place(request, db, started, file_root, configure, settings):
    kind, name = request.param, f"folder{next(_numbers)}"
    (path := file_root / name).mkdir()
    configure(DIRECTORY_ROOTS=[file_root], STORAGES=["files"], PRIVATE_HOSTS=["127.0.0.1"])
    if kind == "directory":
        return Place(kind, {"path": str(path)}, path)
    if kind in REMOTE:
        running = started(kind)
        connections.save(running.connection, user=SYSTEM)
        return Place(kind.removesuffix("s"), {"connection": kind, "path": name}, path, running)
    on_disk = {"BACKEND": "django.core.files.storage.FileSystemStorage"}
    storage, s3 = started(kind) if kind == "s3" else (on_disk, None)
    storage = {"OPTIONS": {"location": file_root}} | storage
    settings.STORAGES = {**settings.STORAGES, "files": storage}
    return Place("storage", {"storage": "files", "prefix": name}, path, s3=s3)


@pytest.fixture
def client(db):
    from mcp_resources.testing import Client

    return Client(catalogue.user())
