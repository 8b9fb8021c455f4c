"""Data sources, their documents, and the passages, figures and charts found in those."""

from django.db import models
from django.utils.translation import gettext_lazy as _

from mcp_resources.models.access_control import AccessControlMixin
from mcp_resources.models.entries import Entry, Upload
from mcp_resources.models.ownership import OwnerMixin


class DataSource(AccessControlMixin, OwnerMixin):
    """A set of documents, indexed for search. They are uploaded, or come from an entry."""

    Status = Entry.Status

    slug = models.SlugField(_("slug"), max_length=64, unique=True)
    title = models.CharField(_("title"), max_length=255, blank=True)
    description = models.TextField(_("description"), blank=True)
    status = models.CharField(_("status"), max_length=9, choices=Status, default=Status.DRAFT)
    encoding = models.CharField(_("encoding"), max_length=40, blank=True)
    # The extractor's stamp when its documents were last checked for having been read otherwise.
    extracted_with = models.TextField(blank=True, editable=False)

    follows = models.ForeignKey(
        Entry,
        models.SET_NULL,
        null=True,
        blank=True,
        related_name="data_sources",
        verbose_name=_("follows"),
    )
    sync_minutes = models.PositiveIntegerField(_("minutes between syncs"), default=60)
    sync_due_at = models.DateTimeField(_("next sync"), null=True, editable=False)
    synced_at = models.DateTimeField(_("last synced"), null=True, editable=False)
    # The version of the followed entry that the last sync tried, or 0 before the first.
    sync_version = models.BigIntegerField(null=True, editable=False)
    sync_error = models.TextField(_("sync error"), blank=True, editable=False)

    class Meta:
        ordering = ["slug"]
        verbose_name = _("data source")
        verbose_name_plural = _("data sources")
        permissions = [
            ("publish_datasource", _("Can publish data sources")),
            ("retire_datasource", _("Can retire data sources")),
        ]

    def __str__(self) -> str:
        return self.title or self.slug

    @property
    def has_lost_its_entry(self) -> bool:
        """Whether it followed an entry that has been deleted, and has had no other use since."""
        return self.follows_id is None and self.sync_version is not None


class Document(models.Model):
    """One file of a data source, and how far its indexing has come."""

    class State(models.TextChoices):
        QUEUED = "queued", _("Waiting")
        INDEXING = "indexing", _("Indexing")
        INDEXED = "indexed", _("Indexed")
        FAILED = "failed", _("Failed")

    # To the holder of the source's lease, one that is being indexed was left by a dead worker.
    WAITING = (State.QUEUED, State.INDEXING)
    NAME_LENGTH = 600

    source = models.ForeignKey(DataSource, models.CASCADE, related_name="documents", db_index=False)
    name = models.CharField(_("name"), max_length=NAME_LENGTH)
    state = models.CharField(_("state"), max_length=8, choices=State, default=State.QUEUED)
    error = models.TextField(_("error"), blank=True)
    attempts = models.PositiveSmallIntegerField(default=0)
    size = models.PositiveBigIntegerField(_("size"), null=True)
    pages = models.PositiveIntegerField(_("pages"), null=True)
    # Both describe the file that the parts came from, and are empty while there are none.
    sha256 = models.CharField(max_length=64, blank=True)
    indexed_at = models.DateTimeField(_("indexed"), null=True)
    # The extractor's stamp and the named encoding, and what that extraction left out.
    extracted_with = models.TextField(blank=True)
    unread = models.JSONField(_("not read"), default=list)
    hidden = models.JSONField(_("hidden"), default=list)

    upload = models.ForeignKey(Upload, models.PROTECT, null=True, related_name="documents")
    # For a followed file: its URI, the entry's version that showed it, and its size and time.
    origin = models.TextField(blank=True)
    origin_version = models.BigIntegerField(null=True)
    origin_stamp = models.CharField(max_length=255, blank=True)

    class Meta:
        default_permissions = ()
        verbose_name = _("document")
        verbose_name_plural = _("documents")
        constraints = [models.UniqueConstraint(fields=["source", "name"], name="mcp_document_name")]
        indexes = [models.Index(fields=["state", "source"], name="mcp_document_state")]

    def __str__(self) -> str:
        return self.name


class SkippedFile(models.Model):
    """A file of a followed folder that the last sync made no document of."""

    source = models.ForeignKey(DataSource, models.CASCADE, related_name="skipped_files")
    name = models.TextField(_("name"))
    reason = models.TextField(_("reason"))

    class Meta:
        default_permissions = ()
        verbose_name = _("skipped file")
        verbose_name_plural = _("skipped files")

    def __str__(self) -> str:
        return self.name


class Part(models.Model):
    """A passage, a figure or a chart. In order, a document's passages make up its text."""

    class Kind(models.TextChoices):
        PASSAGE = "passage", _("Passage")
        FIGURE = "figure", _("Figure")
        CHART = "chart", _("Chart")

    PICTURES = (Kind.FIGURE, Kind.CHART)

    document = models.ForeignKey(Document, models.CASCADE, related_name="parts")
    kind = models.CharField(_("kind"), max_length=7, choices=Kind)
    page = models.PositiveIntegerField(_("page"), null=True)
    # A passage's offset in the document's text, or a picture's place among the pictures.
    position = models.PositiveIntegerField()
    image = models.ForeignKey(Upload, models.PROTECT, null=True, related_name="parts")
    mime_type = models.CharField(_("MIME type"), max_length=32, blank=True)
    # A passage's text, or a picture's caption.
    text = models.TextField(_("text"), blank=True)

    class Meta:
        default_permissions = ()
        verbose_name = _("part")
        verbose_name_plural = _("parts")

    def __str__(self) -> str:
        return self.text[:80]
