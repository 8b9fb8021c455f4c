"""Files kept by their SHA-256, in the database or in ``UPLOAD_STORAGE``."""

import hashlib
from collections.abc import Iterable
from functools import partial

from django.core.files.base import ContentFile
from django.core.files.storage import storages
from django.db import transaction

from mcp_resources import conf
from mcp_resources.exceptions import ReadError
from mcp_resources.models import Upload


def digest(data: bytes) -> str:
    """The name that a file is kept under."""
    return hashlib.sha256(data).hexdigest()


def store(files: Iterable[bytes]) -> None:
    """Keep each file that is not kept already. Call it in the transaction that refers to them."""
    alias = conf.current().UPLOAD_STORAGE
    for data in files:
        sha256 = digest(data)
        # The lock keeps discard() from deleting the row before the caller refers to it.
        if Upload.objects.filter(pk=sha256).select_for_update().values_list("pk"):
            continue
        if alias:
            # What a write that died left behind may be short.
            storages[alias].delete(_path(sha256))
            storages[alias].save(_path(sha256), ContentFile(data))
        upload = Upload(sha256, len(data), alias, None if alias else data)
        Upload.objects.bulk_create([upload], ignore_conflicts=True)


def load(sha256: str) -> bytes:
    """A kept file's bytes."""
    alias, data = Upload.objects.values_list("storage", "data").get(pk=sha256)
    if data is None:
        try:
            with storages[alias].open(_path(sha256)) as file:
                data = file.read()
        except OSError as error:
            raise ReadError(f'The file cannot be read from the storage "{alias}".') from error
        if digest(data) != sha256:
            raise ReadError(f'The file in the storage "{alias}" is not the one that was uploaded.')
    return bytes(data)


def discard(digests: Iterable[str | None]) -> None:
    """Delete those of the files that nothing refers to any more."""
    unused = {
        f"{relation.field.related_query_name()}__isnull": True
        for relation in Upload._meta.related_objects
    }
    for sha256 in filter(None, set(digests)):
        rows = Upload.objects.filter(pk=sha256)
        alias = rows.select_for_update().values_list("storage", flat=True).first()
        if rows.filter(**unused).only("pk").delete()[0] and alias:
            transaction.on_commit(partial(_delete_stored, alias, sha256), robust=True)


def _delete_stored(alias: str, sha256: str) -> None:
    if not Upload.objects.filter(pk=sha256).exists():
        storages[alias].delete(_path(sha256))


def _path(sha256: str) -> str:
    return f"mcp-resources/{sha256[:2]}/{sha256}"
