"""The audit trail, and the owners of deleted things whose rows outlive them."""

import hashlib

from django.db import models
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from mcp_resources.models.server_state import InternalModel
from mcp_resources.protocol import uris


class Audit(models.Model):
    """Identical reads or searches in one minute. It has no foreign key, so no deletion takes it."""

    class Action(models.TextChoices):
        READ = "read", _("Read")
        FETCH = "fetch", _("Fetch")
        PROMPT = "prompt", _("Prompt")
        PAGE = "page", _("Citation page")
        SEARCH = "search", _("Search")

    class Outcome(models.TextChoices):
        OK = "ok", _("OK")
        REFUSED = "refused", _("Refused")
        NOT_FOUND = "not found", _("Not found")
        BAD_VALUE = "bad value", _("Bad value")
        CANCELLED = "cancelled", _("Cancelled")
        FAILED = "failed", _("Failed")

    # The minute and a digest of the rest, by which every process finds the row to add to.
    key = models.CharField(max_length=40, unique=True)
    at = models.DateTimeField(_("time"))
    last_at = models.DateTimeField()
    count = models.PositiveBigIntegerField(_("count"), default=1)

    username = models.CharField(_("user"), max_length=255, blank=True)
    # A token's first characters and name, or an OAuth client's id and name.
    credential = models.CharField(_("token or client id"), max_length=255, blank=True)
    client = models.CharField(_("client"), max_length=255, blank=True)
    address = models.CharField(_("IP address"), max_length=255, blank=True)
    collection = models.CharField(_("collection"), max_length=255, blank=True)

    action = models.CharField(_("action"), max_length=8, choices=Action)
    outcome = models.CharField(_("outcome"), max_length=12, choices=Outcome)
    uri = models.TextField(_("URI"), blank=True)
    # A URI can be longer than PostgreSQL's indexes allow.
    uri_key = models.CharField(max_length=16, blank=True)
    entry_id = models.BigIntegerField(null=True)
    source_id = models.BigIntegerField(null=True)
    version = models.CharField(_("version"), max_length=255, blank=True)

    query = models.TextField(_("query"), blank=True)
    # What a search gave, until the caller reads one of them: a ``uri_key`` or template's id each.
    unread_results = models.TextField(blank=True)

    class Meta:
        verbose_name = verbose_name_plural = _("audit trail")
        default_permissions = ("view",)
        indexes = [
            models.Index(fields=["at", "id"], name="mcp_audit_at"),
            models.Index(fields=["username", "at"], name="mcp_audit_user"),
            models.Index(fields=["credential", "at"], name="mcp_audit_credential"),
            models.Index(fields=["client", "at"], name="mcp_audit_client"),
            models.Index(fields=["uri_key", "at"], name="mcp_audit_uri"),
            models.Index(fields=["entry_id", "at"], name="mcp_audit_entry"),
            # Most rows are successful reads, which these two leave out.
            models.Index(
                fields=["outcome", "at"], name="mcp_audit_not_ok", condition=~Q(outcome="ok")
            ),
            models.Index(
                fields=["action", "at"], name="mcp_audit_not_read", condition=~Q(action="read")
            ),
        ]

    def __str__(self) -> str:
        return f"{self.action} {self.uri or self.query}"

    @staticmethod
    def key_of(uri: str) -> str:
        """The ``uri_key`` of a URI, in any of its spellings."""
        return hashlib.sha256(uris.normalise(uri).encode()).hexdigest()[:16]


class Tombstone(InternalModel):
    """Who owned a deleted entry or data source, and so who may see its usage and audit rows."""

    entry_id = models.BigIntegerField(null=True)
    source_id = models.BigIntegerField(null=True)
    # With no constraint, so that deleting the group leaves the rows hidden.
    owner = models.ForeignKey(
        "auth.Group", models.DO_NOTHING, null=True, db_constraint=False, related_name="+"
    )
    deleted_at = models.DateTimeField(auto_now_add=True, db_index=True)
