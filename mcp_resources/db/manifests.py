"""Uploads that name other uploads, and so keep them from being discarded."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from django.db.models import Exists, OuterRef

from mcp_resources.db import uploads
from mcp_resources.db.batching import BATCH, batches
from mcp_resources.models import ManifestLink, Upload


class Manifest(NamedTuple):
    """A manifest's bytes, and the digests of the uploads that it names."""

    data: bytes
    named: Collection[str]


def store(manifests: Sequence[Manifest]) -> None:
    """Keep the new manifests in the database. What each names must be stored, or among them."""
    new = {uploads.digest(manifest.data): manifest for manifest in manifests}
    for batch in batches(sorted(new)):
        # A file with a manifest's very bytes can be stored already, with no links.
        links = ManifestLink.objects.filter(manifest=OuterRef("pk"))
        for sha256 in uploads.locked(batch).filter(Exists(links)).values_list("pk", flat=True):
            del new[sha256]
    Upload.objects.bulk_create(
        (Upload(sha256, len(each.data), "", each.data) for sha256, each in new.items()),
        update_conflicts=True,
        unique_fields=["sha256"],
        update_fields=["storage", "data"],
    )
    ManifestLink.objects.bulk_create(
        (
            ManifestLink(manifest_id=sha256, upload_id=named)
            for sha256, each in new.items()
            for named in each.named
        ),
        batch_size=BATCH,
        ignore_conflicts=True,
    )
