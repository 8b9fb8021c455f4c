"""How far the index has come with the content that entries serve from their back ends."""

import hashlib
import secrets
from collections.abc import Iterable

from django.db import models

from mcp_resources.models.server_state import InternalModel


class ContentIndex(InternalModel):
    """An entry whose content is in the index. It outlives the entry until that is removed."""

    entry_id = models.BigIntegerField(primary_key=True)
    # By these two, a change is traced to the entries that it may concern.
    type = models.CharField(max_length=64)
    prefix = models.TextField()
    # The version that the last sweep tried.
    version_id = models.BigIntegerField(null=True)
    # The extractor's stamp when its files were last checked for having been read otherwise.
    extracted_with = models.TextField(default="")
    due_at = models.DateTimeField(null=True)
    swept_at = models.DateTimeField(null=True)
    error = models.TextField()
    # Whether the last sweep's notes are still being read, and whether any sweep's all have been.
    is_reading = models.BooleanField(default=False)
    is_complete = models.BooleanField(default=False)
    # Raised by every write to the index.
    revision = models.BigIntegerField(default=0)


class ContentNote(InternalModel):
    """A URI that is to be read, or with an ``error`` one that could not be."""

    index = models.ForeignKey(
        ContentIndex, models.CASCADE, related_name="notes", db_index=False, db_constraint=False
    )
    # SHA-256 of the URI, which may be too long for an index.
    key = models.CharField(max_length=64)
    uri = models.TextField()
    # Whether the site announced the change, rather than a sweep finding it.
    urgent = models.BooleanField()
    # It changes each time that the URI is noted.
    token = models.CharField(max_length=16)
    error = models.TextField()

    class Meta(InternalModel.Meta):
        constraints = [models.UniqueConstraint(fields=["index", "key"], name="mcp_content_note")]
        indexes = [
            models.Index(fields=["index"], condition=models.Q(urgent=True), name="mcp_note_urgent")
        ]

    @classmethod
    def add(cls, entry_id: int, uris: Iterable[str], *, urgent: bool) -> None:
        """Note these URIs of an entry. An urgent note stays urgent."""
        token = secrets.token_hex(8)
        # In order, so that two writers cannot deadlock.
        keyed = sorted((hashlib.sha256(uri.encode()).hexdigest(), uri) for uri in set(uris))
        cls._default_manager.bulk_create(
            (
                cls(index_id=entry_id, key=k, uri=uri, urgent=urgent, token=token)
                for k, uri in keyed
            ),
            500,
            update_conflicts=True,
            unique_fields=["index", "key"],
            update_fields=["token", "error", *(["urgent"] if urgent else [])],
        )
