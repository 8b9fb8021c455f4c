"""How an entry stands with the repository that it follows."""

from django.db import models
from django.utils import timezone

from mcp_resources.models.entries import Entry
from mcp_resources.models.server_state import InternalModel


class SyncState(InternalModel):
    """The last look at an entry's repository, and the lease of the process that is looking now."""

    entry = models.OneToOneField(Entry, models.CASCADE, primary_key=True, related_name="+")
    due_at = models.DateTimeField(default=timezone.now)
    leased_until = models.DateTimeField(null=True)
    looked_at = models.DateTimeField(null=True)
    failure = models.TextField(blank=True)
    # The last commit that was dealt with. It is never new again, so a rollback holds.
    seen = models.CharField(max_length=64, blank=True)
    # A newer commit, which has to wait until an operator's own draft is out of the way.
    blocked = models.CharField(max_length=64, blank=True)
    # For some of the paths that the last fetch left out, the reason.
    skipped = models.JSONField(default=dict)
    skipped_count = models.PositiveIntegerField(default=0)
    inventory = models.BinaryField(default=b"")
