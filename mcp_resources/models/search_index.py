"""The search index. All of it is derived, and only ``search.engine`` reads or writes it."""

from django.db import models

from mcp_resources.models.server_state import InternalModel


class SearchItem(InternalModel):
    """One thing that a search can find, such as an entry, a file or a row."""

    # SHA-256 of the source and the key, which may be too long for an index.
    identity = models.CharField(max_length=64, unique=True)
    source = models.CharField(max_length=64)
    key = models.TextField()
    stamp = models.TextField()
    data = models.JSONField()
    labels = models.JSONField()
    title = models.TextField()
    name = models.TextField()
    about = models.TextField()
    markup = models.BooleanField()
    # What the passages do not hold of the text: its front matter, or all of it if it is markup.
    original = models.TextField()
    size = models.PositiveBigIntegerField()
    # The version of the analysis that made the passages' terms, and then its languages.
    analysis = models.CharField(max_length=255)

    class Meta(InternalModel.Meta):
        indexes = [
            models.Index(fields=["source"], name="mcp_search_source"),
            models.Index(fields=["analysis"], name="mcp_search_analysis"),
        ]


class SearchPassage(InternalModel):
    """A section of an item's text, or a part of a long one. Every item has at least one."""

    # PostgreSQL would check the key row by row.
    item = models.ForeignKey(
        SearchItem, models.DO_NOTHING, related_name="passages", db_constraint=False
    )
    # Where ``text`` starts in the whole, in characters.
    offset = models.PositiveIntegerField()
    # The headings above it, outermost first, one on each line.
    headings = models.TextField()
    term_count = models.PositiveIntegerField()
    # A digest of the SEARCH_MODEL that made ``vectors``, or empty.
    embedded_by = models.CharField(max_length=16)
    # SQLite reads a row from its start, so what every process loads comes before the text.
    postings = models.BinaryField()
    vectors = models.BinaryField()
    text = models.TextField()

    class Meta(InternalModel.Meta):
        indexes = [models.Index(fields=["embedded_by"], name="mcp_search_embedded_by")]


class SearchModelFailure(InternalModel):
    """Why an embedding model last failed, for as long as it has not worked since."""

    model = models.CharField(max_length=16, primary_key=True)
    cause = models.TextField()
    at = models.DateTimeField()
