"""Files kept by their SHA-256, in the database or in ``UPLOAD_STORAGE``."""

import hashlib
from collections.abc import Iterable, Mapping
from functools import partial, update_wrapper

from django.core.files.base import ContentFile
from django.core.files.storage import InvalidStorageError, storages
from django.db import transaction
from django.db.models import QuerySet

from mcp_resources.core import conf
from mcp_resources.core.exceptions import ReadError
from mcp_resources.db.batching import batches, batches_by_size
from mcp_resources.models import ManifestLink, Upload

# The most that one query writes.
_BATCH_FILES, _BATCH_BYTES = 200, 4 * conf.MIB


def digest(data: bytes) -> str:
    """The name that a file is kept under."""
    return hashlib.sha256(data).hexdigest()


def store(files: Iterable[bytes]) -> None:
    """Keep each file that is new or was lost. Call it in the transaction that refers to them."""
    for held in batches_by_size(files, len, _BATCH_BYTES):
        for batch in batches(held, _BATCH_FILES):
            _store({digest(data): data for data in batch})


def _store(files: Mapping[str, bytes]) -> None:
    alias = conf.current().UPLOAD_STORAGE
    # The lock keeps discard() from deleting a row before the caller refers to it.
    known = dict(locked(files).values_list("pk", "storage"))
    wanted = {
        sha256: data
        for sha256, data in files.items()
        if sha256 not in known or _is_lost(known[sha256], sha256)
    }
    for sha256 in wanted if alias else ():
        # An interrupted write may have left a truncated file.
        storages[alias].delete(_path(sha256))
        storages[alias].save(_path(sha256), ContentFile(wanted[sha256]))
    Upload.objects.bulk_create(
        (Upload(key, len(data), alias, None if alias else data) for key, data in wanted.items()),
        update_conflicts=True,
        unique_fields=["sha256"],
        update_fields=["storage", "data"],
    )


def load(sha256: str) -> bytes:
    """A kept file's bytes."""
    alias, data = Upload.objects.values_list("storage", "data").get(pk=sha256)
    try:
        return _read(alias, sha256) if data is None else bytes(data)
    except OSError as error:
        raise ReadError(f'The file cannot be read from the storage "{alias}".') from error


def lost(digests: Iterable[str]) -> set[str]:
    """The digests of the files that are missing or damaged. ``store`` restores them."""
    outside = Upload.objects.exclude(storage="").values_list("pk", "storage")
    return {
        sha256
        for batch in batches(set(digests))
        for sha256, alias in outside.filter(pk__in=batch)
        if _is_lost(alias, sha256)
    }


def _is_lost(alias: str, sha256: str) -> bool:
    # Other errors propagate, since an unreachable storage may still hold the file.
    try:
        if alias:
            _read(alias, sha256)
    except ReadError:
        return True
    return False


def _read(alias: str, sha256: str) -> bytes:
    try:
        with storages[alias].open(_path(sha256)) as file:
            data: bytes = file.read()
    except InvalidStorageError as error:
        raise ReadError(f'The file is in the storage "{alias}", which is not set up.') from error
    except FileNotFoundError as error:
        message = f'The file is missing from the storage "{alias}". Upload it again.'
        raise ReadError(message) from error
    if digest(data) != sha256:
        message = f'The file in the storage "{alias}" is damaged. Upload it again.'
        raise ReadError(message)
    return data


def in_database(digests: Iterable[str]) -> dict[str, bytes]:
    """The bytes of those files that the database holds, in one query. ``load`` gets the rest."""
    rows = Upload.objects.filter(pk__in=digests, data__isnull=False).values_list("pk", "data")
    return {sha256: bytes(data or b"") for sha256, data in rows}


def discard(digests: Iterable[str | None]) -> None:
    """Delete those of the files that nothing refers to any more, and what only they named."""
    candidates = set(filter(None, digests))
    while candidates:
        candidates = _discard(candidates)


def _discard(digests: set[str]) -> set[str]:
    """Returns what the deleted manifests named."""
    named: set[str] = set()
    unused = {
        f"{relation.field.related_query_name()}__isnull": True
        for relation in Upload._meta.related_objects
    }
    for batch in batches(sorted(digests), _BATCH_FILES):
        aliases = dict(locked(batch).values_list("pk", "storage"))
        gone = list(Upload.objects.filter(pk__in=aliases, **unused).values_list("pk", flat=True))
        links = ManifestLink.objects.filter(manifest__in=gone)
        named.update(links.values_list("upload_id", flat=True))
        Upload.objects.filter(pk__in=gone).only("pk").delete()
        for sha256 in gone:
            if alias := aliases[sha256]:
                delete = partial(_delete_stored, alias, sha256)
                # Django logs a hook's failure under its __qualname__, which a partial lacks.
                transaction.on_commit(update_wrapper(delete, _delete_stored), robust=True)
    return named


def locked(digests: Iterable[str]) -> QuerySet[Upload]:
    """These files' rows, which ``discard`` cannot delete until the transaction ends."""
    return Upload.objects.filter(pk__in=digests).order_by("pk").select_for_update()


def _delete_stored(alias: str, sha256: str) -> None:
    if not Upload.objects.filter(pk=sha256).exists():
        storages[alias].delete(_path(sha256))


def _path(sha256: str) -> str:
    return f"mcp-resources/{sha256[:2]}/{sha256}"
