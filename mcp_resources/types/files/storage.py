"""The ``storage`` type: objects in a Django storage that ``STORAGES`` allows."""

import gzip
import logging
import os
from collections.abc import Hashable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from typing import Annotated, Any

from django.conf import settings
from django.core.exceptions import SuspiciousOperation
from django.core.files.storage import FileSystemStorage, storages
from django.utils.translation import gettext as translate
from django.utils.translation import gettext_lazy as _
from pydantic import BaseModel, Field

from mcp_resources.core import conf
from mcp_resources.core.exceptions import NotFound, ReadError
from mcp_resources.handlers.config_fields import Choices
from mcp_resources.handlers.context import Context
from mcp_resources.handlers.registry import register
from mcp_resources.types.files import BackEnd, FileConfig, FileHandler, Item, Kind, RelativePath
from mcp_resources.types.files.backends import Denied, check_time, join
from mcp_resources.types.files.directory import Disk

logger = logging.getLogger(__name__)

_CHUNK = 1024 * 1024


@dataclass(frozen=True, slots=True)
class AnyStorage(BackEnd):
    """The objects under ``root``, through Django's storage API."""

    storage: Any
    location: str
    root: str

    def stat(self, ctx: Context, path: str) -> tuple[int, str]:
        name, modified = join(self.root, path), None
        with _translate_errors():
            size = self.storage.size(name)
            with suppress(NotImplementedError):
                modified = self.storage.get_modified_time(name).timestamp()
        return size, f"{size}:{modified}"

    def list(self, ctx: Context, path: str) -> Iterator[Item]:
        name = join(self.root, path)
        with _translate_errors():
            folders, files = self.storage.listdir(name)
        if hasattr(self.storage, "list_all"):
            # Azure gives the whole names of the objects at every depth.
            above = join(self.location, name)
            below = [each.removeprefix(above).lstrip("/").partition("/") for each in files]
            folders = {first for first, slash, _rest in below if slash}
            files = [first for first, slash, _rest in below if not slash]
        yield from (Item(each, Kind.FOLDER) for each in folders)
        yield from (Item(each, Kind.FILE) for each in files)

    def read(self, ctx: Context, path: str, limit: int) -> bytes:
        with _translate_errors(), self.storage.open(join(self.root, path), "rb") as file:
            return _read(ctx, file, limit)


@dataclass(frozen=True, slots=True)
class S3(BackEnd):
    """An ``S3Storage``, whose API takes five requests for a read and one per listed file."""

    exact = True

    storage: Any
    location: str
    root: str

    def stat(self, ctx: Context, path: str) -> tuple[int, str]:
        with _translate_errors():
            found = self.storage.bucket.meta.client.head_object(**self._object(path))
        return found["ContentLength"], found["ETag"]

    def list(self, ctx: Context, path: str) -> Iterator[Item]:
        above = f"{self._key(path)}/".lstrip("/")
        with _translate_errors():
            pages = self.storage.bucket.meta.client.get_paginator("list_objects_v2").paginate(
                Bucket=self.storage.bucket_name, Prefix=above, Delimiter="/"
            )
            for page in pages:
                for each in page.get("CommonPrefixes", ()):
                    yield Item(each["Prefix"][len(above) : -1], Kind.FOLDER)
                for each in page.get("Contents", ()):
                    yield Item(each["Key"][len(above) :], Kind.FILE, each["Size"], each["ETag"])

    def read(self, ctx: Context, path: str, limit: int) -> bytes:
        with _translate_errors():
            found = self.storage.bucket.meta.client.get_object(**self._object(path))
            with closing(found["Body"]) as body:
                packed = found.get("ContentEncoding") == "gzip"
                return _read(ctx, gzip.GzipFile(fileobj=body) if packed else body, limit)

    def _key(self, path: str) -> str:
        return join(self.location, join(self.root, path))

    def _object(self, path: str) -> dict[str, Any]:
        given = self.storage.get_object_parameters(join(self.root, path))
        kept = {k: v for k, v in given.items() if k.startswith(("SSECustomer", "RequestPayer"))}
        return {"Bucket": self.storage.bucket_name, "Key": self._key(path), **kept}


def _read(ctx: Context, file: Any, limit: int) -> bytes:
    chunks = []
    while limit > 0 and (chunk := file.read(min(limit, _CHUNK))):
        check_time(ctx)
        chunks.append(chunk)
        limit -= len(chunk)
    return b"".join(chunks)


@contextmanager
def _translate_errors() -> Iterator[None]:
    """Each vendor has exceptions of its own, and their text can hold a signed URL."""
    try:
        yield
    except ReadError:
        raise
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError, SuspiciousOperation):
        raise NotFound from None
    except Exception as error:
        status = getattr(error, "status_code", None) or getattr(error, "code", None)
        if isinstance(response := getattr(error, "response", None), dict):
            status = response.get("ResponseMetadata", {}).get("HTTPStatusCode")
        if status == 404:
            raise NotFound from None
        if status == 403:
            raise Denied from None
        logger.warning("A storage failed.", exc_info=error)
        raise ReadError(f"The storage failed, with {type(error).__name__}.") from None


def _allowed() -> list[tuple[str, str]]:
    return [(alias, alias) for alias in conf.current().STORAGES if alias in settings.STORAGES]


class _Location(BaseModel):
    storage: Annotated[str, Choices(_allowed)]
    prefix: RelativePath = Field(
        default="", description="An object's name, or for a template the folder that holds them."
    )


@register("storage", label=_("Object storage"), description=_("Files in S3, Azure or GCS."))
class StorageHandler(FileHandler):
    path_field = "prefix"

    class Config(FileConfig, _Location):
        pass

    @property
    def shared(self) -> bool:  # type: ignore[override]
        # A site's context can point one storage at another tenant's files for each caller.
        return not conf.current().HANDLER_CONTEXT

    def locate(self, config: Config, loaded: None, folder: str) -> tuple[BackEnd, str]:
        if (config.storage, config.storage) not in _allowed():
            raise ReadError(translate("The storage is not among those that STORAGES allows."))
        storage, folder = storages[config.storage], folder.lstrip("/")
        # A subclass with its own _open, such as one that decrypts, must be read through its API.
        opener = getattr(getattr(storage, "_open", None), "__module__", None)
        if opener == FileSystemStorage.__module__:
            # Its own methods would follow links, and wait on pipes.
            return Disk(os.path.realpath(storage.path(""))), folder
        # Listings and polls are kept by back end, and a location can be the tenant's.
        location = str(getattr(storage, "location", "")).strip("/")
        kind = S3 if opener == "storages.backends.s3" else AnyStorage
        return kind(storage, location, folder), ""

    def back_end(self, config: Config) -> Hashable:
        return config.storage
