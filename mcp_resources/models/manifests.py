"""What keeps the files of a bundle."""

from django.db import models

from mcp_resources.models.entries import Upload
from mcp_resources.models.server_state import InternalModel


class ManifestLink(InternalModel):
    """Says that one upload, a manifest, names another. That one is kept as long as it is named."""

    manifest = models.ForeignKey(Upload, models.CASCADE, related_name="+", db_index=False)
    upload = models.ForeignKey(Upload, models.PROTECT, related_name="named_by")

    class Meta(InternalModel.Meta):
        constraints = [
            models.UniqueConstraint(fields=["manifest", "upload"], name="mcp_manifest_link")
        ]
