"""The search index. All of it is derived from entries and data sources."""

from typing import Any

from django.db import models
from django.utils import timezone

from mcp_resources.models.datasources import Document, Part
from mcp_resources.models.entries import Entry
from mcp_resources.models.server_state import InternalModel

# A search checks each row against the catalogue anyway, and PostgreSQL checks keys row by row.
_LOOSE: dict[str, Any] = {"on_delete": models.CASCADE, "db_constraint": False}


class Passage(InternalModel):
    """A stretch of an entry's or a document's text, or a figure's caption."""

    entry = models.ForeignKey(Entry, null=True, related_name="passages", **_LOOSE)
    version_id = models.BigIntegerField(null=True)
    document = models.ForeignKey(Document, null=True, related_name="passages", **_LOOSE)
    figure = models.ForeignKey(
        Part, models.DO_NOTHING, null=True, related_name="+", db_constraint=False, db_index=False
    )
    # Where ``text`` starts in the whole, in characters.
    position = models.PositiveIntegerField()
    title = models.TextField()
    # Whatever else describes the whole: its name, description and tags.
    about = models.TextField()
    text = models.TextField()

    def __str__(self) -> str:
        return self.title


class CodesField(models.TextField):
    """Numbers written as ``{1,2,3}``: an array to PostgreSQL, and words to SQLite's FTS5."""

    def db_type(self, connection: Any) -> str | None:
        return "integer[]" if connection.vendor == "postgresql" else super().db_type(connection)

    def from_db_value(self, value: str | list[int], *args: Any) -> str:
        return value if isinstance(value, str) else f"{{{','.join(map(str, value))}}}"


class Posting(InternalModel):
    """What a passage is found by. It is apart from the text, so that a search reads little."""

    passage = models.OneToOneField(Passage, primary_key=True, related_name="+", **_LOOSE)
    codes = CodesField()


class Unindexed(InternalModel):
    """An entry whose change has not reached the index yet."""

    entry_id = models.BigIntegerField(db_index=True)
    since = models.DateTimeField(default=timezone.now)


class IndexLease(InternalModel):
    """Which worker is indexing a source of the queue, or that a task has been enqueued for it."""

    kind = models.CharField(max_length=32)
    source_id = models.BigIntegerField()
    # The worker's random token. It is empty until the task starts.
    holder = models.CharField(max_length=16, blank=True)
    until = models.DateTimeField()

    class Meta(InternalModel.Meta):
        constraints = [
            models.UniqueConstraint(fields=["kind", "source_id"], name="mcp_index_lease")
        ]
