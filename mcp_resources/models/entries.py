"""Entries, their versions and their history."""

import hashlib
from typing import Any, ClassVar

from django.conf import settings
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from mcp_resources.models.access_control import AccessControlMixin
from mcp_resources.models.indexes import ListIndex
from mcp_resources.models.ownership import OwnerMixin
from mcp_resources.models.server_state import InternalModel
from mcp_resources.protocol import templates


class Tag(models.Model):
    """A label on entries. Collections select by it."""

    name = models.CharField(_("name"), max_length=100, unique=True)

    class Meta:
        ordering = ["name"]
        verbose_name = _("tag")
        verbose_name_plural = _("tags")

    def __str__(self) -> str:
        return self.name


class Upload(models.Model):
    """A file kept by its SHA-256: in ``data``, or else in the storage that ``storage`` names."""

    sha256 = models.CharField(max_length=64, primary_key=True)
    size = models.PositiveBigIntegerField()
    storage = models.CharField(max_length=100, blank=True)
    data = models.BinaryField(null=True)

    def __str__(self) -> str:
        return self.sha256


class DefinitionFields(models.Model):
    """The columns of a definition: an entry holds the draft, and a version a frozen copy."""

    name = models.CharField(_("name"), max_length=255)
    title = models.CharField(_("title"), max_length=255, blank=True)
    description = models.TextField(_("description"), blank=True)
    mime_type = models.CharField(_("MIME type"), max_length=255, blank=True)
    size = models.PositiveBigIntegerField(_("size"), null=True, blank=True)
    icons = models.JSONField(_("icons"), null=True, blank=True)
    annotations = models.JSONField(_("annotations"), null=True, blank=True)
    meta = models.JSONField(_("metadata"), null=True, blank=True)
    type = models.CharField(_("type"), max_length=64)
    version_label = models.CharField(_("version label"), max_length=64, blank=True)
    cache = models.JSONField(_("cache"), null=True, blank=True)
    timeout = models.FloatField(_("timeout"), null=True, blank=True)
    direct_fetch = models.BooleanField(_("clients fetch it themselves"), default=False)
    indexed = models.BooleanField(
        _("search its content"),
        null=True,
        blank=True,
        choices=[(None, _("As usual for its type")), (True, _("Yes")), (False, _("No"))],
        help_text=_(
            "Search keeps a copy of the text. That is usual for stored content, server folders "
            "and models, and not for other servers, which may be huge."
        ),
    )
    prompt = models.BooleanField(
        _("offer it as a prompt"),
        default=False,
        help_text=_(
            "Users pick it by its name, often as a slash command, and its content becomes their "
            "message. A template's variables are its arguments."
        ),
    )
    digest = models.CharField(max_length=64, editable=False)
    upload = models.ForeignKey(
        Upload, models.PROTECT, null=True, editable=False, related_name="%(class)s_set"
    )

    class Meta:
        abstract = True


class Entry(DefinitionFields, AccessControlMixin, OwnerMixin):
    """A resource or a resource template: its draft, its status, its tags and its access."""

    class Kind(models.TextChoices):
        RESOURCE = "resource", _("Resource")
        TEMPLATE = "template", _("Resource template")

    class Status(models.TextChoices):
        DRAFT = "draft", _("Draft")
        PUBLISHED = "published", _("Published")
        RETIRED = "retired", _("Retired")

    kind = models.CharField(_("kind"), max_length=8, choices=Kind)
    address = models.TextField(_("address"))
    # An address can be longer than PostgreSQL can index, so its digest is what is unique.
    address_key = models.CharField(max_length=64, unique=True, editable=False)
    status = models.CharField(_("status"), max_length=9, choices=Status, default=Status.DRAFT)
    live = models.OneToOneField(
        "Version",
        models.DO_NOTHING,
        null=True,
        editable=False,
        related_name="+",
        verbose_name=_("live version"),
    )
    tags = models.ManyToManyField(Tag, verbose_name=_("tags"), blank=True, related_name="entries")
    publish_at = models.DateTimeField(_("goes live"), null=True, blank=True)
    expires_at = models.DateTimeField(_("expires"), null=True, blank=True)
    # Whether a ``ScheduledVersion`` waits for ``publish_at``.
    is_scheduled = models.BooleanField(default=False, db_default=False, editable=False)
    # The digest of the draft that waits for a review, if one does.
    submitted_digest = models.CharField(max_length=64, default="", db_default="", editable=False)
    # Raised by every change, so that a writer can tell that someone else came first.
    edits = models.PositiveIntegerField(default=0, editable=False)
    updated_at = models.DateTimeField(_("last changed"), default=timezone.now, editable=False)
    # Last, because SQLite reads through a long value to reach the columns after it.
    config = models.JSONField(_("config"), default=dict, blank=True)

    class Meta:
        verbose_name = _("entry")
        verbose_name_plural = _("entries")
        permissions = [
            ("publish_entry", _("Can publish entries")),
            ("retire_entry", _("Can retire entries")),
            ("manage_all", _("Can manage what any team owns")),
        ]
        indexes = [
            ListIndex(
                fields=[
                    *("kind", "status", "type", "visibility", "live", "digest", "updated_at"),
                    "owner",
                    *ListIndex.TEXT,
                ],
                name="mcp_entry_lists",
            ),
            # Partial, or SQLite would prefer it for a team's list and then read every row.
            models.Index(
                fields=["owner"], condition=models.Q(owner__isnull=False), name="mcp_entry_owner"
            ),
            models.Index(
                fields=["expires_at"],
                condition=models.Q(expires_at__isnull=False),
                name="mcp_entry_expiry",
            ),
            models.Index(
                fields=["publish_at"],
                condition=models.Q(is_scheduled=True),
                name="mcp_entry_scheduled",
            ),
            models.Index(
                fields=["submitted_digest"],
                condition=models.Q(submitted_digest__gt=""),
                name="mcp_entry_submitted",
            ),
        ]
        constraints = [
            models.CheckConstraint(
                name="mcp_entry_only_a_draft_has_no_version",
                condition=models.Q(status="draft", live=None)
                | models.Q(status__in=["published", "retired"], live__isnull=False),
            )
        ]

    def __str__(self) -> str:
        return self.address

    @staticmethod
    def key_of(address: str) -> str:
        """The ``address_key`` of an address, however it is spelled."""
        return hashlib.sha256(templates.identity(address).encode()).hexdigest()

    @property
    def has_unpublished_changes(self) -> bool:
        """Whether the draft differs from the version that was last published."""
        return self.live is not None and self.live.digest != self.digest

    @property
    def is_pending(self) -> bool:
        """Whether publishing the draft would change anything."""
        return self.status != self.Status.PUBLISHED or self.has_unpublished_changes

    @property
    def is_submitted(self) -> bool:
        """Whether the draft waits for a review."""
        return bool(self.digest) and self.submitted_digest == self.digest

    @property
    def is_embargoed(self) -> bool:
        """Whether a version that is published now has to wait for ``publish_at``."""
        return self.publish_at is not None and self.publish_at > timezone.now()

    @property
    def has_expired(self) -> bool:
        """Whether ``expires_at`` has come."""
        return self.expires_at is not None and self.expires_at <= timezone.now()

    @staticmethod
    def with_unpublished_changes() -> models.Q:
        """Selects the entries that have them, from indexes alone."""
        outer = models.OuterRef
        # No version is newer than the live one. With "=", SQLite would pass over the index.
        live = Version.objects.filter(entry=outer("pk"), pk__gte=outer("live"))
        return models.Q(~models.Exists(live.filter(digest=outer("digest"))), live__isnull=False)


class _KindManager(models.Manager[Any]):
    def get_queryset(self) -> models.QuerySet[Any]:
        return super().get_queryset().filter(kind=self.model.KIND)


class Resource(Entry):
    """The entries with a fixed URI. They share the permissions of ``Entry``."""

    KIND = Entry.Kind.RESOURCE
    objects: ClassVar[models.Manager[Any]] = _KindManager()

    class Meta:
        proxy = True
        default_permissions = ()
        verbose_name = _("resource")
        verbose_name_plural = _("resources")


class ResourceTemplate(Entry):
    """The entries with a URI template. They share the permissions of ``Entry``."""

    KIND = Entry.Kind.TEMPLATE
    objects: ClassVar[models.Manager[Any]] = _KindManager()

    class Meta:
        proxy = True
        default_permissions = ()
        verbose_name = _("resource template")
        verbose_name_plural = _("resource templates")


class Version(DefinitionFields):
    """A definition as it was published. Only ``available`` ever changes."""

    entry = models.ForeignKey(Entry, models.CASCADE, related_name="versions", db_index=False)
    number = models.PositiveIntegerField(_("number"))
    # The operator's ``version_label``, or else a count.
    label = models.CharField(_("label"), max_length=64)
    available = models.BooleanField(_("kept available"), default=False)
    published_at = models.DateTimeField(_("published"), default=timezone.now)
    # What clients are shown, as JSON: the definition over its handler's defaults.
    descriptor = models.TextField(editable=False)
    config = models.JSONField(_("config"), default=dict)

    class Meta:
        default_permissions = ()
        verbose_name = _("version")
        verbose_name_plural = _("versions")
        constraints = [
            models.UniqueConstraint(fields=["entry", "number"], name="mcp_version_number"),
            models.UniqueConstraint(fields=["entry", "label"], name="mcp_version_label"),
        ]
        indexes = [
            models.Index(
                fields=["entry"], condition=models.Q(available=True), name="mcp_version_available"
            ),
            models.Index(fields=["entry", "digest"], name="mcp_version_digest"),
            # Saving a row of an allowed model looks up the entries of one type.
            models.Index(fields=["type"], name="mcp_version_type"),
        ]

    def __str__(self) -> str:
        return self.label

    def save(self, *args: Any, **kwargs: Any) -> None:
        if not self._state.adding:
            raise TypeError("A version cannot be changed. Publish a new one.")
        super().save(*args, **kwargs)


class DeferredEdit(InternalModel, DefinitionFields):
    """An imported edit that becomes the draft once the definition before it is published."""

    entry = models.OneToOneField(Entry, models.CASCADE, related_name="deferred_edit")
    author = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+", db_index=False
    )
    config = models.JSONField(_("config"), default=dict)

    def __str__(self) -> str:
        return self.name


class ScheduledVersion(InternalModel, DefinitionFields):
    """A definition that was published or approved, and waits for its entry's ``publish_at``."""

    entry = models.OneToOneField(Entry, models.CASCADE, related_name="scheduled_version")
    descriptor = models.TextField(editable=False)
    config = models.JSONField(_("config"), default=dict)

    def __str__(self) -> str:
        return self.name


class Event(InternalModel):
    """One line of an entry's history."""

    class Action(models.TextChoices):
        CREATED = "created", _("Created")
        EDITED = "edited", _("Edited")
        TAGGED = "tagged", _("Tags changed")
        RESTRICTED = "restricted", _("Access changed")
        REASSIGNED = "reassigned", _("Owner changed")
        PUBLISHED = "published", _("Published")
        ROLLED_BACK = "rolled_back", _("Rolled back")
        RETIRED = "retired", _("Retired")
        KEPT = "kept", _("Version kept available")
        WITHDRAWN = "withdrawn", _("Version withdrawn")
        SUBMITTED = "submitted", _("Submitted for review")
        APPROVED = "approved", _("Approved")
        REJECTED = "rejected", _("Rejected")
        UNSUBMITTED = "unsubmitted", _("Submission withdrawn")
        UNSENT = "unsent", _("E-mail not sent")
        TIMED = "timed", _("Times changed")
        SCHEDULED = "scheduled", _("Scheduled")
        UNSCHEDULED = "unscheduled", _("Schedule cancelled")

    entry = models.ForeignKey(Entry, models.CASCADE, related_name="events")
    action = models.CharField(_("action"), max_length=16, choices=Action)
    detail = models.TextField(_("detail"), blank=True)
    user = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+", db_index=False
    )
    # Outlives the user. Empty for a management command.
    username = models.CharField(_("user"), max_length=255, blank=True)
    at = models.DateTimeField(_("time"), default=timezone.now)
    # Set on a publish of something other than the draft, whose edits are then still unreviewed.
    spared_draft = models.BooleanField(default=False, db_default=False, editable=False)

    def __str__(self) -> str:
        return f"{self.get_action_display()} {self.detail}".strip()
